//! How 32 bits name an object: a reference is the address shifted right, and null is zero.
//!
//! Objects are aligned to what the shift drops. A shift of 3 wastes nothing, and an x86-64 operand undoes it for free, but
//! it ends at 32 GiB. A larger heap has 4 or 5. A base address was turned down: it would add just the 2 GiB below the heap.
//!
//! The heap chooses when it is made, and the choice is a plain static, so that a loop need read it only once.

use std::ops::{Range, RangeInclusive};

use rjava_arch::address_map::LOW;

use crate::GIB;

const SHIFTS: RangeInclusive<u8> = 3..=5;
/// The addresses that a heap needs beyond its maximum, most of them for the young generation.
const SPARE_BYTES: usize = 2 * GIB;
/// All the addresses of a heap that lies [`at_the_top`](Encoding::at_the_top).
const TOP_BYTES: usize = 6 * GIB;

static mut CURRENT: Encoding = Encoding::NARROWEST;

/// A reference is its object's address, shifted right by this much.
#[inline(always)]
pub fn reference_shift() -> u8 {
    current().shift
}

/// Of every object's address and size.
#[inline(always)]
pub fn object_alignment() -> usize {
    current().alignment()
}

/// The size of an object whose contents end after so many bytes.
#[inline(always)]
pub fn align_object(bytes: usize) -> usize {
    let mask = current().alignment_mask;
    (bytes + mask) & !mask
}

/// Where the heap may lie.
#[inline(always)]
pub(crate) fn addresses() -> Range<usize> {
    current().addresses()
}

#[inline(always)]
fn current() -> Encoding {
    // SAFETY: it is written only while nothing else uses it; see `install`.
    unsafe { CURRENT }
}

/// A shift, and the addresses that a heap with that shift may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    shift: u8,
    alignment_mask: usize,
    start: usize,
}

impl Encoding {
    pub const NARROWEST: Encoding = Encoding::with_shift(*SHIFTS.start());
    pub const WIDEST: Encoding = Encoding::with_shift(*SHIFTS.end());

    /// The narrowest that holds such a heap and aligns objects at least so far, or else the widest.
    pub fn for_heap(max_bytes: usize, least_alignment: usize) -> Encoding {
        let suits =
            |encoding: &Encoding| encoding.max_heap_bytes() >= max_bytes && encoding.alignment() >= least_alignment;
        SHIFTS.map(Encoding::with_shift).find(suits).unwrap_or(Encoding::WIDEST)
    }

    /// With only the last few gibibytes of its addresses, where a reference is negative if it is taken for signed.
    pub const fn at_the_top(self) -> Encoding {
        Encoding { start: self.reach() - TOP_BYTES, ..self }
    }

    #[inline(always)]
    pub const fn alignment(self) -> usize {
        self.alignment_mask + 1
    }

    /// The first address that no reference stands for.
    #[inline(always)]
    pub const fn reach(self) -> usize {
        1 << u32::BITS << self.shift
    }

    #[inline(always)]
    pub const fn addresses(self) -> Range<usize> {
        self.start..self.reach()
    }

    pub const fn max_heap_bytes(self) -> usize {
        self.reach() - self.start - SPARE_BYTES
    }

    /// Makes this the encoding of the process.
    ///
    /// # Safety
    /// There is no heap, and no other thread uses this crate meanwhile.
    pub(crate) unsafe fn install(self) {
        // SAFETY: by the caller's word.
        unsafe { CURRENT = self };
    }

    const fn with_shift(shift: u8) -> Encoding {
        Encoding { shift, alignment_mask: (1 << shift) - 1, start: LOW.end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_alignment_is_the_least_that_holds_the_heap() {
        let sizes = [1, 28 * GIB, 28 * GIB + 1, 60 * GIB, 60 * GIB + 1, 128 * GIB];
        assert_eq!(sizes.map(|bytes| Encoding::for_heap(bytes, 8).alignment()), [8, 8, 16, 16, 32, 32]);
        assert_eq!(sizes.map(|bytes| Encoding::for_heap(bytes, 16).alignment()), [16, 16, 16, 16, 32, 32]);
        assert_eq!(Encoding::WIDEST.max_heap_bytes(), 124 * GIB);
    }
}
