//! The word that starts every object.
//!
//! ```text
//!  63  62         41 40            10      9         8          7     6   3 2       0
//! | 0 | class index | identity hash  | collector | runtime | collector | age | runtime |
//! ```
//!
//! Classes are 512-aligned and lie below 2 GiB, so the upper half of the word, less its low nine bits, is the class's
//! address. The collector changes only the age of a live object; its own two bits are zero whenever Java code runs.

use crate::{Ref, WORD};

pub const AGE_SHIFT: u32 = 3;
pub const AGE_MASK: u64 = 0xf << AGE_SHIFT;
pub const COLLECTOR_MASK: u64 = FILLER | FORWARDED;
pub const HASH_SHIFT: u32 = 10;
pub const HASH_BITS: u32 = 31;
/// In place, not shifted down. A hash of zero means that the object has none yet.
pub const HASH_MASK: u64 = ((1 << HASH_BITS) - 1) << HASH_SHIFT;
pub const CLASS_SHIFT: u32 = 41;
pub const CLASS_ALIGNMENT: usize = 512;
/// Where the upper half of the header lies in an object.
pub const CLASS_WORD_OFFSET: usize = 4;
/// Turns the upper half of the header into the class's address.
pub const CLASS_WORD_MASK: u32 = !(CLASS_ALIGNMENT as u32 - 1);

/// Not an object but a gap, whose length in words is in the upper half.
const FILLER: u64 = 1 << 7;
/// The object has been copied, and the upper half refers to the copy.
const FORWARDED: u64 = 1 << 9;
/// A worker is copying the object and will forward it shortly.
pub(crate) const CLAIMED: u64 = FORWARDED;

/// The header of a new object of the class whose [`Layout`](crate::Layout) is at `layout_address`.
#[inline]
pub const fn new(layout_address: usize) -> u64 {
    debug_assert!(layout_address.is_multiple_of(CLASS_ALIGNMENT) && layout_address < 1 << 31);
    (layout_address as u64) << 32
}

#[inline]
pub const fn layout_address(header: u64) -> usize {
    ((header >> 32) as u32 & CLASS_WORD_MASK) as usize
}

#[inline]
pub const fn hash(header: u64) -> u32 {
    ((header & HASH_MASK) >> HASH_SHIFT) as u32
}

/// How many young collections the object has survived.
#[inline]
pub const fn age(header: u64) -> usize {
    ((header & AGE_MASK) >> AGE_SHIFT) as usize
}

#[inline]
pub(crate) const fn filler(bytes: usize) -> u64 {
    ((bytes / WORD) as u64) << 32 | FILLER
}

#[inline]
pub(crate) fn filler_bytes(header: u64) -> Option<usize> {
    (header & FILLER != 0).then_some((header >> 32) as usize * WORD)
}

#[inline]
pub(crate) fn forwarding_to(copy: Ref) -> u64 {
    u64::from(copy.bits()) << 32 | FORWARDED
}

#[inline]
pub(crate) fn is_forwarded(header: u64) -> bool {
    header & FORWARDED != 0
}

/// The copy that a forwarded header leads to, or `None` while it is only [`CLAIMED`].
#[inline]
pub(crate) fn forwardee(header: u64) -> Option<Ref> {
    Ref::decode((header >> 32) as u32)
}
