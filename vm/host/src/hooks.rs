//! The options `exit`, `abort` and `vfprintf` of `JNI_CreateJavaVM`.

use crate::Stream;
use libc::{FILE, c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

/// The last parameter is a `va_list`.
pub type Printer = unsafe extern "C" fn(*mut FILE, *const c_char, *mut c_void) -> c_int;

// Atomics, since a crash must be able to read them.
static EXIT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static ABORT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static PRINT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// Does nothing if the option is not a hook.
///
/// # Safety
/// For a hook, `function` is null or of the type that the JNI specification gives, and stays loaded.
pub unsafe fn offer(option: &str, function: *mut c_void) {
    match option {
        "exit" => EXIT.store(function, SeqCst),
        "abort" => ABORT.store(function, SeqCst),
        "vfprintf" => PRINT.store(function, SeqCst),
        _ => {}
    }
}

// These two take their hook, so that one which ends the VM in its turn is not called again.
pub(crate) fn announce_exit(status: i32) {
    // SAFETY: by the word of `offer`'s caller.
    if let Some(hook) = unsafe { transmute::<*mut c_void, Option<extern "C" fn(i32)>>(EXIT.swap(null_mut(), SeqCst)) } {
        hook(status);
    }
}

pub(crate) fn announce_abort() {
    // SAFETY: by the word of `offer`'s caller.
    if let Some(hook) = unsafe { transmute::<*mut c_void, Option<extern "C" fn()>>(ABORT.swap(null_mut(), SeqCst)) } {
        hook();
    }
}

pub fn printer() -> Option<Printer> {
    // SAFETY: by the word of `offer`'s caller.
    unsafe { transmute::<*mut c_void, Option<Printer>>(PRINT.load(SeqCst)) }
}

pub(crate) fn print_with(printer: Printer, stream: Stream, text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut FILE;
        static stderr: *mut FILE;
    }
    /// The first word of an x86-64 `va_list` that has no register left, and so takes all from the address in its second.
    const REGISTERS_USED_UP: usize = 176 << 32 | 48;

    // Hooks tend to format into a buffer of a fixed size, so a dump goes line by line.
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let arguments = [line.len().min(c_int::MAX as usize), line.as_ptr().expose_provenance()];
        let mut list = [REGISTERS_USED_UP, arguments.as_ptr().expose_provenance(), 0];
        // SAFETY: the list holds what the format asks for, and the C library has set up its streams.
        unsafe {
            printer(if stream == Stream::Out { stdout } else { stderr }, c"%.*s".as_ptr(), list.as_mut_ptr().cast())
        };
    }
}
