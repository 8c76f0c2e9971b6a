//! `jdk.internal.misc.Signal`.

use rjava_diagnostics::signals;
use std::ffi::{CStr, c_char, c_int};

/// -1 for an unknown name.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindSignal(name: *const c_char) -> c_int {
    // SAFETY: the library passes a C string.
    signals::number_of(unsafe { CStr::from_ptr(name) }.to_bytes()).unwrap_or(-1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RegisterSignal(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the library passes one of its three codes, or a handler that it got from here.
    unsafe { signals::register(signal, handler) }.unwrap_or(libc::SIG_ERR)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RaiseSignal(signal: c_int) -> u8 {
    signals::raise(signal).into()
}
