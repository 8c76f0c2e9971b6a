//! Between Java's strings and the system's text (see `rjava_host::text`). `libjava.so` converts, in the locale's encoding.

use crate::bridge::{Env, FromC, IntoC, Object};
use crate::exports::libraries::java_symbol;
use rjava_host::text;
use rjava_runtime::object::strings;
use rjava_runtime::{Handle, Result, Thread};
use std::ffi::{CStr, CString, c_char};
use std::mem::transmute;

pub(crate) fn to_java(t: &mut Thread, text: &str) -> Result<Handle> {
    type Decode = unsafe extern "C" fn(Env, *const c_char) -> Object;
    let conversion = || Some((java_symbol("JNU_NewStringPlatform")?, CString::new(text::to_os(text)).ok()?));
    let Some((decode, bytes)) = (!text.is_ascii()).then(conversion).flatten() else { return t.new_string(text) };
    let env: Env = t.record();
    // SAFETY: that is the function's type, and it gives a local reference unless it throws.
    let string = t.with_local_frame(|t| unsafe {
        let string = t.natively(|| transmute::<usize, Decode>(decode)(env, bytes.as_ptr()));
        t.check().and_then(|()| Handle::from_c(t, string))
    })?;
    // Not `get`, since the handle has just ended with its frame.
    let string = t.load(string.slot()).map(|string| t.handle(string));
    t.non_null(string)
}

pub(crate) fn from_java(t: &mut Thread, string: Handle) -> Result<String> {
    type Encode = unsafe extern "C" fn(Env, Object, *mut u8) -> *mut c_char;
    let plain = strings::to_string(string.get(t));
    let Some(encode) = java_symbol("JNU_GetStringPlatformChars").filter(|_| !plain.is_ascii()) else {
        return Ok(plain);
    };
    // SAFETY: that is the function's type, and it gives null or a C string from `malloc`.
    t.with_local_frame(|t| unsafe {
        let (env, string): (Env, _) = (t.record(), string.into_c(t));
        let bytes = t.natively(|| transmute::<usize, Encode>(encode)(env, string, std::ptr::null_mut()));
        let encoded = if bytes.is_null() { plain } else { text::from_bytes(CStr::from_ptr(bytes).to_bytes()) };
        libc::free(bytes.cast());
        t.check().map(|()| encoded)
    })
}
