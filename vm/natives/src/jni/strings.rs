//! Strings. Their characters are always copied, since most are not stored as UTF-16.

use super::{Text, copy_for_c};
use crate::bridge::{Env, Object, Opaque};
use rjava_classfile::mutf8;
use rjava_runtime::Exception::StringIndexOutOfBounds;
use rjava_runtime::object::strings;
use rjava_runtime::{Handle, Result, Thread, known};

c_functions! {
    fn GetStringUTFLengthAsLong(t, string: Handle) -> i64 {
        Ok(strings::to_mutf8(string.get(t)).len() as i64)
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
        let bytes = |unit| match unit {
            1..0x80 => 1,
            0 | 0x80..0x800 => 2,
            _ => 3,
        };
        Ok(strings::units(string.get(t)).map(bytes).fold(0, i32::saturating_add))
    }

    fn GetStringChars(t, string: Handle, is_copy: *mut u8) -> *mut u16 {
        if is_unconstructed(t, string) {
            return Ok(std::ptr::null_mut());
        }
        let units: Vec<u16> = strings::units(string.get(t)).chain([0]).collect();
        // SAFETY: the caller passes null or a flag.
        unsafe { copy_for_c(t, &units, is_copy) }
    }

    fn GetStringUTFChars(t, string: Handle, is_copy: *mut u8) -> *mut u8 {
        if is_unconstructed(t, string) {
            return Ok(std::ptr::null_mut());
        }
        let mut bytes = strings::to_mutf8(string.get(t));
        bytes.push(0);
        // SAFETY: the caller passes null or a flag.
        unsafe { copy_for_c(t, &bytes, is_copy) }
    }

    fn GetStringRegion(t, string: Handle, start: i32, length: i32, buffer: *mut u16) {
        for (index, unit) in region(t, string, start, length)?.enumerate() {
            // SAFETY: the caller passes room for `length` units.
            unsafe { buffer.add(index).write_unaligned(unit) };
        }
        Ok(())
    }

    fn GetStringUTFRegion(t, string: Handle, start: i32, length: i32, buffer: *mut u8) {
        let mut bytes = mutf8::encode(region(t, string, start, length)?);
        bytes.push(0);
        if !buffer.is_null() {
            // SAFETY: the caller passes room for the text and its NUL.
            unsafe { buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
        Ok(())
    }
}

pub(super) unsafe extern "C" fn ReleaseChars(_: Env, _: Object, characters: Opaque) {
    // SAFETY: the caller gives back what `copy_for_c` allocated.
    unsafe { libc::free(characters) }
}

/// As `AllocObject` makes it.
fn is_unconstructed(t: &Thread, string: Handle) -> bool {
    string.get(t).reference(known().string.value).is_none()
}

fn region(t: &mut Thread, string: Handle, start: i32, length: i32) -> Result<impl Iterator<Item = u16>> {
    if start < 0 || length < 0 || start as usize + length as usize > strings::length(string.get(t)) {
        return Err(t.throw_bare(StringIndexOutOfBounds));
    }
    Ok(strings::units_from(string.get(t), start as usize).take(length as usize))
}
