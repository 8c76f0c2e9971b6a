//! Which slots of a block of global references are in use, and who may hand out the others.
//!
//! Only the block's *filler* claims slots, and any thread frees them. The filler gives the block up when it is full. From
//! then on its count can only fall, so exactly one thread sees it pass a mark, and offers the block to the next filler.

use super::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

const HAS_FILLER: u64 = 1 << 63;

/// A bit for each slot, and [`HAS_FILLER`]. It starts as 0.
#[derive(Default)]
pub struct Occupancy<const SLOTS: usize>(AtomicU64);

impl<const SLOTS: usize> Occupancy<SLOTS> {
    const ALL: u64 = (1 << SLOTS) - 1;
    const USED_WHEN_OFFERED: u32 = SLOTS as u32 * 3 / 4;

    /// The block is new or has been offered, and the caller becomes its filler.
    pub fn begin_filling(&self) {
        self.0.fetch_or(HAS_FILLER, Relaxed);
    }

    /// For the filler. `None` means that it has given the block up.
    pub fn claim(&self) -> Option<usize> {
        loop {
            let index = self.0.load(Acquire).trailing_ones() as usize;
            if index < SLOTS {
                self.0.fetch_or(1 << index, Relaxed);
                return Some(index);
            }
            if self.0.compare_exchange(HAS_FILLER | Self::ALL, Self::ALL, Relaxed, Relaxed).is_ok() {
                return None;
            }
        }
    }

    /// Returns whether the caller is to offer the block. The slot may be free already.
    pub fn free(&self, index: usize) -> bool {
        let before = self.0.fetch_and(!(1 << index), AcqRel);
        before & (HAS_FILLER | 1 << index) == 1 << index && before.count_ones() == Self::USED_WHEN_OFFERED + 1
    }

    #[inline]
    pub fn used(&self) -> u64 {
        self.0.load(Relaxed) & Self::ALL
    }
}
