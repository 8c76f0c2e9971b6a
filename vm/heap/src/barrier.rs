//! Every way in which Rust stores a reference into an object. Compiled code has its own, in one emitter.
//!
//! The barrier [may mark](crate::tracking) a card after the store. Plain stores are relaxed: ordering is the caller's business.

use crate::cards::Cards;
use crate::tracking::Tracking;
use crate::{Heap, Object, REFERENCE_BYTES, Ref, Shape, Slot, WORD, copy_elements};
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;

/// # Safety
/// `slot` is a field or element of an object, `value` is current, and no collection is under way but the caller's.
#[inline]
pub unsafe fn store(slot: &Slot, value: Option<Ref>) {
    slot.put(value);
    Tracking::get().note(slot.address(), value);
}

/// For an object of a block that is being [imported](crate::Heap::import). References within the block are all old.
///
/// # Safety
/// As for [`store`].
#[inline]
pub unsafe fn store_imported(slot: &Slot, value: Option<Ref>, block: Range<usize>) {
    slot.put(value);
    if value.is_some_and(|value| !block.contains(&value.address())) {
        Tracking::get().note(slot.address(), value);
    }
}

/// Sequentially consistent. Returns what the slot held, which is `expected` if it has been replaced.
///
/// # Safety
/// As for [`store`].
#[inline]
pub unsafe fn compare_and_exchange(slot: &Slot, expected: Option<Ref>, new: Option<Ref>) -> Option<Ref> {
    let (Ok(old) | Err(old)) = slot.atomic().compare_exchange(Ref::encode(expected), Ref::encode(new), SeqCst, SeqCst);
    Tracking::get().note(slot.address(), new);
    Ref::decode(old)
}

/// Fills slots, from the first on, until either they or the values run out.
///
/// # Safety
/// As for [`store`], for each slot and value.
#[inline]
pub unsafe fn store_all(slots: &[Slot], values: impl IntoIterator<Item = Option<Ref>>) {
    let mut unfilled = slots.iter();
    values.into_iter().map_while(|value| Some((unfilled.next()?, value))).for_each(|(slot, value)| slot.put(value));
    cover_slots(slots.as_ptr(), slots.len() - unfilled.len());
}

/// Stores null into slots of an object.
#[inline]
pub fn clear(slots: &[Slot]) {
    slots.iter().for_each(Slot::clear);
}

/// The ranges may overlap.
///
/// # Safety
/// Both ranges are `count` elements of reference arrays, and no collection is under way.
#[inline]
pub unsafe fn copy(from: *const Slot, to: *const Slot, count: usize) {
    // SAFETY: by the caller's word; slots are atomic, and so may be written through a shared pointer.
    unsafe { copy_elements(from.cast(), to.cast_mut().cast(), count * REFERENCE_BYTES, REFERENCE_BYTES.ilog2() as u8) };
    cover_slots(to, count);
}

/// Copies all but the header of an object of `bytes` bytes to a new object that was cut from a [`Tlab`](crate::Tlab).
///
/// # Safety
/// `copy` has that size and the original's class, and no other thread knows it yet.
#[inline]
pub unsafe fn clone_into_young(original: Object<'_>, copy: Ref, bytes: usize) {
    let (from, to) = (original.raw().address() + WORD, copy.address() + WORD);
    // SAFETY: both objects have that many bytes, and are aligned to words.
    unsafe { copy_elements(from as *const u8, to as *mut u8, bytes - WORD, WORD.ilog2() as u8) };
}

/// The same for a new object that may be old.
///
/// # Safety
/// As for [`clone_into_young`].
#[inline]
pub unsafe fn clone_into(original: Object<'_>, copy: Ref, bytes: usize) {
    // SAFETY: by the caller's word.
    unsafe { clone_into_young(original, copy, bytes) };
    if original.layout().shape != Shape::PrimitiveArray {
        Tracking::get().note_all(copy.address()..copy.address() + bytes);
    }
}

impl Heap {
    /// Takes the place of the barrier for all stores into a small, new object until the next safepoint.
    ///
    /// Marking its cards now would not do, as they may be cleaned before the stores. The next pause marks them.
    #[inline]
    pub fn cover(&self, object: Object<'_>) {
        let start = object.raw().address();
        if self.old.contains(start) && object.layout().shape != Shape::PrimitiveArray {
            let (mut covered, block) = (self.covered.lock(), start..start + object.size());
            if !covered.iter().rev().take(8).any(|earlier| *earlier == block) {
                covered.push(block);
            }
        }
    }

    /// The world is stopped.
    pub(crate) fn mark_covered_cards(&self) {
        for block in std::mem::take(&mut *self.covered.lock()) {
            Cards::Young.mark_all(block.clone());
            Cards::Tracked.mark_all(block);
        }
    }
}

#[inline]
fn cover_slots(first: *const Slot, count: usize) {
    Tracking::get().note_all(first.addr()..first.addr() + count * REFERENCE_BYTES);
}
