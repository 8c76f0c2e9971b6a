//! What a thread sleeps on.

use super::{AtomicU32, futex};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

/// Tells one thread to look again at whatever it is waiting for. A signal that comes early is kept.
#[derive(Default)]
pub struct Event(AtomicU32);

const IDLE: u32 = 0;
const SIGNALLED: u32 = 1;
const ASLEEP: u32 = 2;

impl Event {
    pub const fn new() -> Event {
        Event(AtomicU32::new(IDLE))
    }

    /// Safe to call in a signal handler.
    pub fn signal(&self) {
        if self.0.swap(SIGNALLED, SeqCst) == ASLEEP {
            futex::wake_all(&self.0);
        }
    }

    pub fn wait(&self, deadline: Option<Instant>) {
        if self.0.compare_exchange(IDLE, ASLEEP, SeqCst, SeqCst).is_ok() {
            futex::wait(&self.0, ASLEEP, deadline.map(|it| it.saturating_duration_since(Instant::now())));
        }
        self.0.swap(IDLE, SeqCst);
    }
}
