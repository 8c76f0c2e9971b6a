//! `System.arraycopy`.

use crate::errors::Exception::{self, ArrayIndexOutOfBounds, ArrayStore};
use crate::{Class, Obj};
use rjava_classfile::Kind;
use rjava_heap::mark_cards;

/// Copies what it can, and says which exception follows. Reaches no safepoint.
pub fn copy(source: Obj<'_>, from: i32, target: Obj<'_>, to: i32, count: i32) -> Result<(), (Exception, String)> {
    let mismatch = |text: String| Err((ArrayStore, format!("arraycopy: {text}")));
    let Some(given) = source.class().component.get() else {
        return mismatch(format!("source type {} is not an array", source.class()));
    };
    let Some(wanted) = target.class().component.get() else {
        return mismatch(format!("destination type {} is not an array", target.class()));
    };
    if given.kind != wanted.kind {
        return mismatch(format!("type mismatch: can not copy {}[] into {}[]", label(given), label(wanted)));
    }
    let fits = |array: Obj<'_>, start: i32| start >= 0 && start as usize + count as usize <= array.length();
    if count < 0 || !fits(source, from) || !fits(target, to) {
        return Err((ArrayIndexOutOfBounds, bounds_message(label(given), source, from, target, to, count)));
    }
    let (from, to, count) = (from as usize, to as usize, count as usize);
    if !given.is_subtype_of(wanted) {
        for index in 0..count {
            let element = source.element(from + index);
            if element.is_some_and(|element| !element.is_instance_of(wanted)) {
                return mismatch(if wanted.is_subtype_of(given) {
                    format!(
                        "element type mismatch: can not cast one of the elements of {given}[] to the type of the destination array, {wanted}"
                    )
                } else {
                    format!("type mismatch: can not copy {given}[] into {wanted}[]")
                });
            }
            target.set_element(to + index, element);
        }
        return Ok(());
    }
    let shift = source.class().layout.element_shift;
    let (start, bytes) = (target.data().wrapping_add(to << shift), count << shift);
    // SAFETY: both ranges were checked above.
    unsafe { copy_elements(source.data().add(from << shift), start, bytes, shift) };
    if given.kind == Kind::Reference && count > 0 {
        mark_cards(start.addr()..start.addr() + bytes);
    }
    Ok(())
}

/// Like `memmove`, but a racing reader never sees half an element, which for a reference would be fatal.
///
/// # Safety
/// Both ranges are valid, and aligned to `1 << shift` bytes.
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

fn label(component: &Class) -> &'static str {
    if component.is_primitive() { component.kind.name() } else { "object array" }
}

#[cold]
fn bounds_message(label: &str, source: Obj<'_>, from: i32, target: Obj<'_>, to: i32, count: i32) -> String {
    let outside = |which: &str, index: i64, array: Obj<'_>| {
        format!("arraycopy: {which} index {index} out of bounds for {label}[{}]", array.length())
    };
    let (from, to, count) = (i64::from(from), i64::from(to), i64::from(count));
    if from < 0 {
        outside("source", from, source)
    } else if to < 0 {
        outside("destination", to, target)
    } else if count < 0 {
        format!("arraycopy: length {count} is negative")
    } else if from + count > source.length() as i64 {
        outside("last source", from + count, source)
    } else {
        outside("last destination", to + count, target)
    }
}
