//! The table of the write [barrier](crate::barrier): one byte for each 512 bytes of heap.
//!
//! A store makes the card of its slot, or (not for arrays) that of its object's start, *dirty*. Whoever scans a card
//! cleans it first, and leaves it *remembered* if it has a reference to a young object. So the card of each such reference
//! is one or the other, and so is that of each store that marking has yet to see.
//!
//! Clean is zero, so cards that were never written cost no memory. Young cards are never read.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use rjava_arch::address_map;

use crate::encoding::addresses;

pub const CARD_SHIFT: u32 = 9;
pub const CARD_DIRTY: u8 = 1;
const CLEAN: u8 = 0;
const REMEMBERED: u8 = 2;
pub(crate) const CARD: usize = 1 << CARD_SHIFT;
/// The part of the heap that one cache line of cards covers.
pub(crate) const STRIPE: usize = 64 * CARD;

static TABLE: AtomicUsize = AtomicUsize::new(0);
static TABLE_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The address of the card of address 0, below 2 GiB. It never changes while there is a heap.
#[inline(always)]
pub fn card_table() -> usize {
    TABLE.load(Relaxed)
}

pub(crate) fn reserve() -> io::Result<()> {
    let bytes = addresses().end / CARD;
    if TABLE_BYTES.load(Relaxed) < bytes {
        TABLE.store(address_map::reserve_low(bytes)?.start, Relaxed);
        TABLE_BYTES.store(bytes, Relaxed);
    }
    Ok(())
}

/// Commits the cards of whole huge pages of the heap.
pub(crate) fn commit(range: Range<usize>) -> io::Result<()> {
    address_map::commit(card_table() + range.start / CARD..card_table() + range.end / CARD)
}

/// Leaves the table clean for the next heap.
///
/// # Safety
/// Nothing uses a card any more.
pub(crate) unsafe fn uncommit() {
    // SAFETY: by the caller's word.
    let _ = unsafe { address_map::uncommit(card_table()..card_table() + TABLE_BYTES.load(Relaxed)) };
}

/// Follows every store of a reference into the heap. `address` is the slot's or, except in arrays, the object's.
#[inline]
pub(crate) fn mark_card(address: usize) {
    card(address).store(CARD_DIRTY, Release);
}

/// Follows a bulk copy of references into `range`.
#[inline]
pub(crate) fn mark_cards(range: Range<usize>) {
    if !range.is_empty() {
        (range.start >> CARD_SHIFT..=(range.end - 1) >> CARD_SHIFT).for_each(|index| mark_card(index << CARD_SHIFT));
    }
}

/// For a card that only a pause need look at.
#[inline]
pub(crate) fn remember(address: usize) {
    card(address).store(REMEMBERED, Relaxed);
}

pub(crate) fn is_clean(address: usize) -> bool {
    card(address).load(Relaxed) == CLEAN
}

/// Which cards to look for.
#[derive(Clone, Copy)]
pub(crate) enum Marked {
    Dirty = CARD_DIRTY as isize,
    DirtyOrRemembered = (CARD_DIRTY | REMEMBERED) as isize,
}

/// Cleans such cards of `range`, which is whole stripes, and adds their addresses to `taken`.
pub(crate) fn take(range: Range<usize>, which: Marked, taken: &mut Vec<usize>) {
    for stripe in range.step_by(STRIPE) {
        let mut left = find_in(stripe, which);
        while left != 0 {
            let address = stripe + left.trailing_zeros() as usize * CARD;
            // A wider store could undo a barrier's mark of a neighbour.
            card(address).store(CLEAN, Relaxed);
            taken.push(address);
            left &= left - 1;
        }
    }
}

pub(crate) fn count_dirty(stripe: usize) -> usize {
    find_in(stripe, Marked::Dirty).count_ones() as usize
}

/// A bit for each card of the stripe.
#[inline(always)]
fn find_in(stripe: usize, which: Marked) -> u64 {
    const ONES: u64 = u64::MAX / 0xff;
    // SAFETY: a stripe's cards are aligned and mapped.
    let words = unsafe { &*(card(stripe).as_ptr() as *const [AtomicU64; 8]) };
    let words = words.each_ref().map(|word| word.load(Relaxed));
    let wanted = which as u64 * ONES;
    if words.iter().fold(0, |all, word| all | word) & wanted == 0 {
        return 0;
    }
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |word: u64| ((word | word >> 1) & ONES).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    words.iter().rev().fold(0, |all, word| all << 8 | gather(word & wanted))
}

/// Cleans the cards of `range`, which is whole stripes, without touching pages that are clean already.
pub(crate) fn clean(range: Range<usize>) {
    for stripe in range.step_by(STRIPE).filter(|&stripe| find_in(stripe, Marked::DirtyOrRemembered) != 0) {
        (stripe..stripe + STRIPE).step_by(CARD).for_each(|address| card(address).store(CLEAN, Relaxed));
    }
}

#[inline(always)]
fn card(address: usize) -> &'static AtomicU8 {
    debug_assert!(address < addresses().end);
    // SAFETY: a card is committed before the part of the heap that it covers.
    unsafe { &*((card_table() + (address >> CARD_SHIFT)) as *const AtomicU8) }
}
