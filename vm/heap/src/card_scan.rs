//! Finding the references that cards stand for, in a pause or beside the program.

use std::ops::Range;

use crate::bitmap::{Bits, bit_of};
use crate::cards::CARD;
use crate::mark::Marker;
use crate::object::Slots;
use crate::tracing::Tracer;
use crate::{Heap, Ref, Shape, Slot, WORD};

/// Cards are far apart, so their tables are fetched this many cards ahead, and their objects half as many.
const AHEAD: usize = 8;
const CACHE_LINE: usize = 64;

/// Passes the slots whose objects a young collection would move to `moving`, and the others to the marker if it wants them.
///
/// A slot of an object that reaches into several cards can come twice.
pub(crate) fn scan(heap: &Heap, cards: &[usize], marker: &mut Marker<'_>, mut moving: impl FnMut(&Slot, Ref)) {
    let (old, young_start, referent_offset) = (&heap.old, heap.young_start(), heap.reference_fields().referent);
    for (index, &card) in cards.iter().enumerate() {
        if let Some(&later) = cards.get(index + AHEAD) {
            old.occupied().prefetch(later);
            old.starts.prefetch(later);
        }
        if let Some(&later) = cards.get(index + AHEAD / 2) {
            rjava_arch::prefetch(old.starts.covering(later));
            (later..later + CARD).step_by(CACHE_LINE).for_each(rjava_arch::prefetch);
        }
        for (object, bounds) in objects_of(heap, card) {
            let layout = object.layout();
            let threshold = if marker.has_passed(object) { 1 } else { young_start };
            let mut is_left_to_marker = |slot: &Slot| match Ref::decode(slot.bits()) {
                Some(target) if target.bits() >= threshold => {
                    let moves = target.bits() >= young_start || heap.is_leaving(target);
                    if moves {
                        moving(slot, target);
                    }
                    !moves
                }
                _ => false,
            };
            let mut visit = |slots: Slots| {
                slots
                    .within(bounds.clone())
                    .all()
                    .iter()
                    .filter(|it| is_left_to_marker(it))
                    .for_each(|it| marker.push(it));
            };
            layout.reference_runs.iter().for_each(|run| visit(object.slots_of(run)));
            if !layout.shape.is_reference() {
                visit(object.variable_slots(layout));
            } else if is_left_to_marker(object.slot(referent_offset)) {
                marker.push_referent(object, layout.shape);
            }
        }
    }
}

/// The objects that a card touches, each with the addresses that the card stands for in it.
#[inline(always)]
fn objects_of(heap: &Heap, card: usize) -> impl Iterator<Item = (Ref, Range<usize>)> {
    // It is read once, as an object may appear meanwhile.
    let occupied = heap.old.occupied().block(card);
    let next_from = move |address: usize| match address - card {
        0..CARD => address + (occupied >> bit_of(address)).trailing_zeros() as usize * WORD,
        _ => address,
    };
    let mut address = if occupied & 1 != 0 { heap.old.starts.covering(card) } else { next_from(card) };
    std::iter::from_fn(move || {
        let object = (address < card + CARD).then(|| Ref::at(address))?;
        let layout = object.layout();
        let stands_for_all = address >= card && layout.shape != Shape::ReferenceArray;
        address = next_from(address + object.size_with(layout));
        Some((object, card..if stands_for_all { usize::MAX } else { card + CARD }))
    })
}
