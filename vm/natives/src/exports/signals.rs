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

/// For a program whose own handler has replaced the VM's, and asks the VM first. Returns whether the signal was the VM's.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_handle_linux_signal(
    signal: c_int,
    info: *mut libc::siginfo_t,
    context: *mut libc::c_void,
    crashes_otherwise: c_int,
) -> c_int {
    // SAFETY: the caller passes on what the kernel gave its handler.
    unsafe { rjava_diagnostics::faults::offer(signal, info, context, crashes_otherwise != 0) }.into()
}
