//! Finding the references that cards stand for, in a pause or beside the program.

use std::ops::Range;

use crate::bitmap::{Bits, bit_of};
use crate::cards::CARD;
use crate::object::Slots;
use crate::{Heap, Layout, Ref, Shape, WORD};

/// Cards are far apart, so their tables are fetched this many cards ahead, and their objects half as many.
const AHEAD: usize = 8;
const CACHE_LINE: usize = 64;

/// The part of an object that a card stands for.
pub(crate) struct Part {
    pub object: Ref,
    pub layout: &'static Layout,
    bounds: Range<usize>,
}

impl Part {
    /// Without a referent.
    #[inline(always)]
    pub fn for_each_run(&self, mut visit: impl FnMut(Slots)) {
        let Part { object, layout, bounds } = self;
        layout.reference_runs.iter().for_each(|run| visit(object.slots_of(run).within(bounds.clone())));
        if matches!(layout.shape, Shape::ReferenceArray | Shape::Mirror) {
            visit(object.variable_slots(layout).within(bounds.clone()));
        }
    }
}

/// A slot of an object that reaches into several cards can come twice.
#[inline(always)]
pub(crate) fn scan(heap: &Heap, cards: &[usize], mut visit: impl FnMut(Part)) {
    let (occupied, starts) = (heap.old.occupied(), &heap.old.starts);
    for (index, &card) in cards.iter().enumerate() {
        if let Some(&later) = cards.get(index + AHEAD) {
            occupied.prefetch(later);
            starts.prefetch(later);
        }
        if let Some(&later) = cards.get(index + AHEAD / 2) {
            rjava_arch::prefetch(starts.covering(later));
            (later..later + CARD).step_by(CACHE_LINE).for_each(rjava_arch::prefetch);
        }
        // It is read once, as an object may appear meanwhile.
        let words = occupied.block(card);
        let next_from = |address: usize| match address - card {
            0..CARD => address + (words >> bit_of(address)).trailing_zeros() as usize * WORD,
            _ => address,
        };
        let mut address = if words & 1 != 0 { starts.covering(card) } else { next_from(card) };
        while address < card + CARD {
            let object = Ref::at(address);
            let layout = object.layout();
            let stands_for_all = address >= card && layout.shape != Shape::ReferenceArray;
            address = next_from(address + object.size_with(layout));
            visit(Part { object, layout, bounds: card..if stands_for_all { usize::MAX } else { card + CARD } });
        }
    }
}
