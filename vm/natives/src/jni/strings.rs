//! Strings. Their characters are always copied, since most are not stored as UTF-16.

use super::{Text, allocate_for_c, throw_out_of_c_heap};
use crate::bridge::{Env, Object, Opaque};
use rjava_runtime::Exception::StringIndexOutOfBounds;
use rjava_runtime::object::strings;
use rjava_runtime::threads::yielding::{MOST_UNPOLLED_ELEMENTS, Pieces};
use rjava_runtime::{Handle, Result, Thread, known};
use std::ops::Range;

c_functions! {
    fn GetStringUTFLengthAsLong(t, string: Handle) -> i64 {
        Ok(utf_length(t, string) as i64)
    }

    fn NewString(t, units: *const u16, length: i32) -> Handle {
        // SAFETY: the caller passes that many units.
        let units = if length > 0 { unsafe { std::slice::from_raw_parts(units, length as usize) } } else { &[] };
        t.new_string_utf16(units).inspect(|_| t.withdraw_vm_allocations())
    }

    fn NewStringUTF(t, text: Text) -> Option<Handle> {
        text.map(|text| t.new_string_mutf8(text)).transpose().inspect(|_| t.withdraw_vm_allocations())
    }

    fn GetStringLength(t, string: Handle) -> i32 {
        Ok(strings::length(string.get(t)) as i32)
    }

    fn GetStringUTFLength(t, string: Handle) -> i32 {
        Ok(utf_length(t, string).try_into().unwrap_or(i32::MAX))
    }

    fn GetStringChars(t, string: Handle, is_copy: *mut u8) -> *mut u8 {
        if is_unconstructed(t, string) {
            return Ok(std::ptr::null_mut());
        }
        let length = strings::length(string.get(t));
        // SAFETY: the caller passes null or a flag, and the memory has room for the units and a NUL.
        unsafe {
            let copy = allocate_for_c(2 * length + 2, is_copy).ok_or_else(|| throw_out_of_c_heap(t))?;
            copy_units(t, string, 0, std::slice::from_raw_parts_mut(copy.cast(), length));
            copy.add(2 * length).write_bytes(0, 2);
            Ok(copy)
        }
    }

    fn GetStringUTFChars(t, string: Handle, is_copy: *mut u8) -> *mut u8 {
        if is_unconstructed(t, string) {
            return Ok(std::ptr::null_mut());
        }
        let length = strings::length(string.get(t));
        // SAFETY: the caller passes null or a flag, and the memory has room for the text and a NUL.
        let copy = unsafe {
            if length <= MOST_UNPOLLED_ELEMENTS {
                let text = strings::as_mutf8(string.get(t));
                allocate_for_c(text.len() + 1, is_copy).inspect(|&copy| append(&text, copy).write(0))
            } else {
                allocate_for_c(utf_length(t, string) + 1, is_copy).inspect(|&copy| write_c_string(t, string, 0..length, copy))
            }
        };
        copy.ok_or_else(|| throw_out_of_c_heap(t))
    }

    fn GetStringRegion(t, string: Handle, start: i32, length: i32, buffer: *mut [u8; 2]) {
        let range = region(t, string, start, length)?;
        if !range.is_empty() {
            // SAFETY: the caller passes room for `length` units.
            copy_units(t, string, range.start, unsafe { std::slice::from_raw_parts_mut(buffer, range.len()) });
        }
        Ok(())
    }

    fn GetStringUTFRegion(t, string: Handle, start: i32, length: i32, buffer: *mut u8) {
        let range = region(t, string, start, length)?;
        if !buffer.is_null() {
            // SAFETY: the caller passes room for the text and its NUL.
            unsafe { write_c_string(t, string, range, buffer) };
        }
        Ok(())
    }
}

fn copy_units(t: &mut Thread, string: Handle, start: usize, to: &mut [[u8; 2]]) {
    t.in_pieces(Pieces::new(to.len(), MOST_UNPOLLED_ELEMENTS), |t, piece| {
        strings::copy_units(string.get(t), start + piece.start, &mut to[piece]);
    });
}

/// Gives `take` a range of the units in modified UTF-8, piece by piece. That encodes each unit on its own.
fn encode(t: &mut Thread, string: Handle, units: Range<usize>, mut take: impl FnMut(&[u8])) {
    t.in_pieces(Pieces::new(units.len(), MOST_UNPOLLED_ELEMENTS), |t, piece| {
        take(&strings::mutf8_of(string.get(t), units.start + piece.start..units.start + piece.end));
    });
}

fn utf_length(t: &mut Thread, string: Handle) -> usize {
    let mut length = 0;
    encode(t, string, 0..strings::length(string.get(t)), |text| length += text.len());
    length
}

/// # Safety
/// There is room for the text and a NUL.
unsafe fn write_c_string(t: &mut Thread, string: Handle, units: Range<usize>, mut to: *mut u8) {
    // SAFETY: by the caller's word.
    unsafe {
        encode(t, string, units, |text| to = append(text, to));
        to.write(0);
    }
}

/// Returns where the text ends.
///
/// # Safety
/// There is room for it.
unsafe fn append(text: &[u8], to: *mut u8) -> *mut u8 {
    // SAFETY: by the caller's word.
    unsafe {
        to.copy_from_nonoverlapping(text.as_ptr(), text.len());
        to.add(text.len())
    }
}

pub(super) unsafe extern "C" fn ReleaseChars(_: Env, _: Object, characters: Opaque) {
    // SAFETY: the caller gives back what `allocate_for_c` gave.
    unsafe { libc::free(characters) }
}

/// As `AllocObject` makes it.
fn is_unconstructed(t: &Thread, string: Handle) -> bool {
    string.get(t).reference(known().string.value).is_none()
}

fn region(t: &mut Thread, string: Handle, start: i32, length: i32) -> Result<Range<usize>> {
    if start < 0 || length < 0 || start as usize + length as usize > strings::length(string.get(t)) {
        return Err(t.throw_bare(StringIndexOutOfBounds));
    }
    Ok(start as usize..start as usize + length as usize)
}
