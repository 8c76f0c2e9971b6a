//! The tables of the write [barrier](crate::barrier), with one byte for each 512 bytes of heap.
//!
//! A dirty card stands for the slots that lie in it, and (not for arrays) for all slots of the objects that start in it.
//! Clean is zero, so cards that were never written cost no memory. The cards of young objects are never read.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use rjava_arch::address_map::{self, PAGE};

use crate::encoding::addresses;

pub const CARD_SHIFT: u32 = 9;
pub const CARD_DIRTY: u8 = 1;
const CLEAN: u8 = 0;
pub(crate) const CARD: usize = 1 << CARD_SHIFT;
/// The part of the heap that one cache line of cards covers.
const STRIPE: usize = 64 * CARD;

static TABLES: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];
static TABLE_BYTES: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub enum Cards {
    /// Has each slot of an old object that refers to a young one. Only pauses clean it. It lies below 2 GiB.
    Young,
    /// Has each store that a cycle has yet to see.
    Tracked,
}

pub(crate) fn reserve() -> io::Result<()> {
    let bytes = addresses().end / CARD;
    if TABLE_BYTES.load(Relaxed) < bytes {
        TABLES[Cards::Young as usize].store(address_map::reserve_low(bytes)?.start, Relaxed);
        TABLES[Cards::Tracked as usize].store(address_map::reserve_anywhere(bytes)?.start, Relaxed);
        TABLE_BYTES.store(bytes, Relaxed);
    }
    // No heap lies that low, so the barrier keeps its settings there.
    address_map::commit(Cards::Young.table()..Cards::Young.table() + PAGE)
}

/// Leaves the tables clean for the next heap.
///
/// # Safety
/// Nothing uses a card any more.
pub(crate) unsafe fn uncommit() {
    for table in [Cards::Young, Cards::Tracked].map(Cards::table) {
        // SAFETY: by the caller's word.
        let _ = unsafe { address_map::uncommit(table..table + TABLE_BYTES.load(Relaxed)) };
    }
}

impl Cards {
    /// The address of the card of address 0. It never changes while there is a heap.
    #[inline(always)]
    pub fn table(self) -> usize {
        TABLES[self as usize].load(Relaxed)
    }

    /// For whole huge pages of the heap.
    pub(crate) fn commit(self, range: Range<usize>) -> io::Result<()> {
        address_map::commit(self.table() + range.start / CARD..self.table() + range.end / CARD)
    }

    /// Whoever finds it dirty sees the stores before this.
    #[inline]
    pub(crate) fn mark(self, address: usize) {
        self.card(address).store(CARD_DIRTY, Release);
    }

    #[inline]
    pub(crate) fn mark_all(self, range: Range<usize>) {
        (range.start / CARD..range.end.div_ceil(CARD)).for_each(|index| self.mark(index * CARD));
    }

    #[inline]
    pub(crate) fn is_dirty(self, address: usize) -> bool {
        self.card(address).load(Relaxed) != CLEAN
    }

    /// Cleans the cards of `range`, which is whole stripes, and passes on the addresses of those that were dirty.
    #[inline]
    pub(crate) fn take(self, range: Range<usize>, mut taken: impl FnMut(usize)) {
        for stripe in range.step_by(STRIPE) {
            let mut left = self.dirty_in(stripe);
            while left != 0 {
                let address = stripe + left.trailing_zeros() as usize * CARD;
                // A wider store could undo a barrier's mark of a neighbour.
                self.card(address).store(CLEAN, Relaxed);
                taken(address);
                left &= left - 1;
            }
        }
    }

    /// A bit for each card of the stripe.
    #[inline(always)]
    fn dirty_in(self, stripe: usize) -> u64 {
        // SAFETY: a stripe's cards are aligned and mapped.
        let words = unsafe { &*(self.card(stripe).as_ptr() as *const [AtomicU64; 8]) };
        let words = words.each_ref().map(|word| word.load(Relaxed));
        if words.iter().fold(0, |all, word| all | word) == 0 {
            return 0;
        }
        // The product gathers the low bits of eight bytes in its top byte.
        words.iter().rev().fold(0, |all, word| all << 8 | word.wrapping_mul(0x0102_0408_1020_4080) >> 56)
    }

    #[inline(always)]
    fn card(self, address: usize) -> &'static AtomicU8 {
        debug_assert!(addresses().contains(&address));
        // SAFETY: a card is committed before the part of the heap that it covers.
        unsafe { &*((self.table() + (address >> CARD_SHIFT)) as *const AtomicU8) }
    }
}
