//! The table of the write [barrier](crate::barrier): one byte for each 512 bytes of heap.
//!
//! If an old object refers to a young one, the card of that slot is dirty, or (not for arrays) the card of the
//! object's start. Clean is zero, so cards that were never written cost no memory. Young cards are never read.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use rjava_arch::address_map;

use crate::encoding::addresses;

pub const CARD_SHIFT: u32 = 9;
pub const CARD_DIRTY: u8 = 1;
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
    card(address).store(CARD_DIRTY, Relaxed);
}

/// Follows a bulk copy of references into `range`.
#[inline]
pub(crate) fn mark_cards(range: Range<usize>) {
    if !range.is_empty() {
        (range.start >> CARD_SHIFT..=(range.end - 1) >> CARD_SHIFT).for_each(|index| mark_card(index << CARD_SHIFT));
    }
}

pub(crate) fn is_dirty(address: usize) -> bool {
    card(address).load(Relaxed) == CARD_DIRTY
}

#[inline]
pub(crate) fn any_dirty(stripe: usize) -> bool {
    // SAFETY: a stripe's cards are aligned and mapped, and no worker is writing cards when this is asked.
    let words = unsafe { *(card(stripe).as_ptr() as *const [u64; 8]) };
    words.iter().fold(0, |all, word| all | word) != 0
}

/// Cleans the cards of `range`, which is card-aligned and lies in one stripe. Yields the parts that were dirty.
#[inline]
pub(crate) fn take_dirty(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    // SAFETY: a stripe's cards are aligned and mapped.
    let words = unsafe { &*(card(range.start).as_ptr() as *const [AtomicU64; 8]) };
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |word: &AtomicU64| word.load(Relaxed).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let mut dirty = words.iter().rev().fold(0, |all, word| all << 8 | gather(word));
    dirty &= u64::MAX >> (64 - range.len() / CARD);
    let mut left = dirty;
    while left != 0 {
        card(range.start + left.trailing_zeros() as usize * CARD).store(0, Relaxed);
        left &= left - 1;
    }
    std::iter::from_fn(move || {
        let first = dirty.trailing_zeros();
        let count = dirty.checked_shr(first)?.trailing_ones();
        dirty &= u64::MAX.checked_shl(first + count).unwrap_or(0);
        Some(range.start + first as usize * CARD..range.start + (first + count) as usize * CARD)
    })
}

/// Cleans the cards of `range`, which starts at a stripe, without touching pages that are clean already.
pub(crate) fn clean(range: Range<usize>) {
    for stripe in range.step_by(STRIPE).filter(|&stripe| any_dirty(stripe)) {
        (stripe..stripe + STRIPE).step_by(CARD).for_each(|address| card(address).store(0, Relaxed));
    }
}

#[inline(always)]
fn card(address: usize) -> &'static AtomicU8 {
    debug_assert!(address < addresses().end);
    // SAFETY: a card is committed before the part of the heap that it covers.
    unsafe { &*((card_table() + (address >> CARD_SHIFT)) as *const AtomicU8) }
}
