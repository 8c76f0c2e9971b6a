//! Giving memory back when a program that has been busy falls idle.
//!
//! Only a collection or a large array starts the watch, and the idle collection ends it, so a VM that stays idle is not woken again.

use super::{conductor, critical, pause};
use crate::{Thread, vm};
use rjava_heap::{Request, processor_time};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub(super) const CAUSE: &str = "Idle";
/// The process is idle while it uses less than this share of one processor.
const IDLE_SHARE: f64 = 0.02;
/// Each such part of the heap makes the wait a third longer, which keeps the work a small part of it.
const BYTES_PER_STEP: usize = 64 << 20;

/// The program has made work for the collector since that last gave memory back.
static HAS_WORKED: AtomicBool = AtomicBool::new(false);

/// A stretch of time in which the process may turn out to have been idle.
pub(super) struct Watch {
    pub ends: Instant,
    length: Duration,
    processor_time_before: Duration,
}

impl Watch {
    pub fn start() -> Option<Watch> {
        let delay = Duration::from_millis(vm().options.flags.idle_collection_delay.into());
        (HAS_WORKED.load(Relaxed) && !delay.is_zero()).then(|| {
            let usage = vm().heap.usage();
            let length = delay + delay / 3 * ((usage.used() - usage.eden.used) / BYTES_PER_STEP) as u32;
            Watch { ends: Instant::now() + length, length, processor_time_before: processor_time() }
        })
    }

    pub fn was_idle(&self) -> bool {
        Instant::now() >= self.ends
            && processor_time().saturating_sub(self.processor_time_before) < self.length.mul_f64(IDLE_SHARE)
    }
}

pub(super) fn note_collection(cause: &str) {
    if ![conductor::END_OF_MARKING, conductor::EVACUATION].contains(&cause) {
        HAS_WORKED.store(cause != CAUSE, Relaxed);
    }
}

/// A large array takes memory without any collection. Returns whether the watch has to start for it.
pub(super) fn note_old_allocation() -> bool {
    !HAS_WORKED.swap(true, Relaxed)
}

pub(super) fn give_memory_back(t: &mut Thread) {
    // It is not worth waiting for a JNI critical section to end.
    if let Some(world) = critical::stop_if_movable(t, "GenCollectFull", || false) {
        pause::collect(t, &world, CAUSE, Request { starts_cycle: true, ..Request::default() });
    }
    t.blocking(trim_c_heap);
}

/// The compilers and the collector leave free memory in the C heap too.
pub fn trim_c_heap() {
    // SAFETY: it only releases free memory.
    unsafe { libc::malloc_trim(0) };
}
