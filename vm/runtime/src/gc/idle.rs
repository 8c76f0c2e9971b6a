//! Giving memory back when a program that has been busy falls idle.
//!
//! Only a collection starts the watch, and the idle collection ends it, so a VM that stays idle is not woken again.

use super::Totals;
use crate::vm;
use rjava_heap::processor_time;
use std::time::{Duration, Instant};

pub(super) const CAUSE: &str = "Idle";
/// The process is idle while it uses less than this share of one processor.
const IDLE_SHARE: f64 = 0.02;
/// Each such part of the heap makes the wait a third longer, which keeps the pause a small part of it.
const BYTES_PER_STEP: usize = 64 << 20;

/// A stretch of time in which the process may turn out to have been idle.
pub(super) struct Watch {
    pub ends: Instant,
    length: Duration,
    processor_time_before: Duration,
}

impl Watch {
    /// `None` if there has been no work for the collector since it last gave memory back.
    pub fn start(totals: &[Totals; 2]) -> Option<Watch> {
        let last = totals.iter().filter_map(|kind| kind.last).max_by_key(|it| it.number)?;
        let delay = Duration::from_millis(vm().options.flags.idle_collection_delay.into());
        let length = delay + delay / 3 * (last.after.used() / BYTES_PER_STEP) as u32;
        let watch = || Watch { ends: Instant::now() + length, length, processor_time_before: processor_time() };
        (last.cause != CAUSE && !delay.is_zero()).then(watch)
    }

    pub fn was_idle(&self) -> bool {
        Instant::now() >= self.ends && processor_time() - self.processor_time_before < self.length.mul_f64(IDLE_SHARE)
    }
}

/// The compilers and the collector leave free memory in the C heap too.
pub fn trim_c_heap() {
    // SAFETY: it only releases free memory.
    unsafe { libc::malloc_trim(0) };
}
