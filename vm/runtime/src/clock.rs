//! The clocks of `java.lang.System`. Optimized code calls them directly.

use nix::time::{ClockId, clock_gettime};

/// `System.nanoTime`.
pub extern "C" fn nano_time() -> i64 {
    let (seconds, nanoseconds) = read(ClockId::CLOCK_MONOTONIC);
    seconds * 1_000_000_000 + nanoseconds
}

/// `System.currentTimeMillis`.
pub extern "C" fn current_time_millis() -> i64 {
    let (seconds, nanoseconds) = since_epoch();
    seconds * 1000 + nanoseconds / 1_000_000
}

/// Whole seconds, and the nanoseconds beyond them.
pub fn since_epoch() -> (i64, i64) {
    read(ClockId::CLOCK_REALTIME)
}

#[inline]
fn read(clock: ClockId) -> (i64, i64) {
    let time = clock_gettime(clock).expect("a clock that every kernel has");
    (time.tv_sec(), time.tv_nsec())
}
