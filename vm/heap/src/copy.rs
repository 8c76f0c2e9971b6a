//! Copying fields and elements that other threads may be reading.

/// Like `memmove`, but a racing reader never sees half an element, which for a reference would be fatal.
///
/// # Safety
/// Both ranges are valid, and aligned to `1 << shift` bytes. References are copied by the [barrier](crate::barrier).
#[inline]
pub unsafe fn copy_elements(from: *const u8, to: *mut u8, bytes: usize, shift: u8) {
    // The C library moves whole vectors at the ends' alignment, which splits no element, until it turns to the byte
    // string instruction for long ranges. Pieces below that threshold stay clear of it.
    const PIECE: usize = 2048;
    // SAFETY: every piece lies within the caller's ranges.
    unsafe {
        match bytes {
            0 => return,
            1 => return *to = *from,
            2..4 => return copy_ends::<u16>(from, to, bytes),
            4..8 => return copy_ends::<u32>(from, to, bytes),
            8..=16 => return copy_ends::<u64>(from, to, bytes),
            17..=32 => return copy_ends::<u128>(from, to, bytes),
            _ => {}
        }
        if shift == 0 || bytes <= PIECE {
            return std::ptr::copy(from, to, bytes);
        }
        let piece = |start: usize| std::ptr::copy(from.add(start), to.add(start), PIECE.min(bytes - start));
        if to.addr().wrapping_sub(from.addr()) >= bytes {
            (0..bytes).step_by(PIECE).for_each(piece);
        } else {
            (0..bytes).step_by(PIECE).rev().for_each(piece);
        }
    }
}

/// Copies from one to two `T`s' worth of bytes, as a first and a last `T` that may overlap.
///
/// # Safety
/// Both ranges are valid.
#[inline(always)]
unsafe fn copy_ends<T>(from: *const u8, to: *mut u8, bytes: usize) {
    let last = bytes - size_of::<T>();
    // SAFETY: both pieces lie in the ranges.
    unsafe {
        let pieces = (from.cast::<T>().read_unaligned(), from.add(last).cast::<T>().read_unaligned());
        to.cast::<T>().write_unaligned(pieces.0);
        to.add(last).cast::<T>().write_unaligned(pieces.1);
    }
}
