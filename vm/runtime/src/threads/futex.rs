//! Waiting for a word of memory to change. The model checks replace this file, and run the protocols on top of it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How often to look at a locked object before sleeping.
pub(super) const SPINS: u32 = 4;

/// How long a thread that has queued for a monitor sleeps before it makes sure that the owner knows.
pub(super) const PATIENCE: Option<Duration> = Some(Duration::from_millis(10));

/// Returns at once unless the word is `expected`, and may return early.
pub(super) fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout
        .map(|it| libc::timespec { tv_sec: it.as_secs().min(1 << 40) as i64, tv_nsec: it.subsec_nanos().into() });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: both pointers are valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, expected, timeout) };
}

/// Watches the word for a moment, without sleeping.
pub(super) fn changes_soon(word: &AtomicU32, from: u32) -> bool {
    const MOMENT: Duration = Duration::from_micros(100);
    let began = Instant::now();
    while word.load(Relaxed) == from {
        if began.elapsed() > MOMENT {
            return false;
        }
        std::thread::yield_now();
    }
    true
}

pub(super) fn wake_all(word: &AtomicU32) {
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, i32::MAX) };
}

/// The attempt from which [`back_off`] gives up the processor.
pub(super) const FIRST_YIELD: u32 = 200;

/// Passes the time between two looks at a word whose writer wakes nobody.
pub(super) fn back_off(attempt: u32) {
    match attempt {
        ..FIRST_YIELD => std::hint::spin_loop(),
        FIRST_YIELD..300 => std::thread::yield_now(),
        _ => std::thread::sleep(Duration::from_micros(20)),
    }
}
