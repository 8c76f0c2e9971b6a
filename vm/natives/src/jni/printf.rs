//! The formatting functions that the JDK's libraries take from the VM.

use super::x64::VaList;
use std::ffi::{c_char, c_int, c_void};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: *mut VaList) -> c_int;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, arguments: *mut c_void) -> c_int;
}

variadic!(#[unsafe(no_mangle)] fn jio_snprintf(3, ... in "rcx") = format_into);
variadic!(#[unsafe(no_mangle)] fn jio_fprintf(2, ... in "rdx") = format_to);

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: isize,
    format: *const c_char,
    list: *mut VaList,
) -> c_int {
    // SAFETY: the contracts are the same.
    unsafe { format_into(buffer, size, format, list) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut libc::FILE, format: *const c_char, list: *mut VaList) -> c_int {
    // SAFETY: the contracts are the same.
    unsafe { format_to(file, format, list) }
}

/// Like `vsnprintf`, but -1 if the text was cut short.
unsafe extern "C" fn format_into(buffer: *mut c_char, size: isize, format: *const c_char, list: *mut VaList) -> c_int {
    if size <= 0 {
        return -1;
    }
    // SAFETY: the caller passes what `vsnprintf` needs.
    let length = unsafe { vsnprintf(buffer, size as usize, format, list) };
    if length as isize >= size { -1 } else { length }
}

unsafe extern "C" fn format_to(file: *mut libc::FILE, format: *const c_char, list: *mut VaList) -> c_int {
    // SAFETY: the caller passes what `vfprintf` needs.
    unsafe { rjava_host::hooks::printer().unwrap_or(vfprintf)(file, format, list.cast()) }
}
