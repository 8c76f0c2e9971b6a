//! JNI critical sections, in which native code holds a pointer into the heap. They delay collections, but no other pause.

use crate::Thread;
use crate::threads::World;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

/// Threads that want to collect. While there are any, no new section starts.
static COLLECTORS_WAITING: AtomicU32 = AtomicU32::new(0);

impl Thread {
    /// Nothing moves from the return of this call until the matching [`Thread::leave_critical`].
    pub fn enter_critical(&mut self) {
        while self.details.critical_depth.get() == 0 && COLLECTORS_WAITING.load(SeqCst) > 0 {
            self.nap();
        }
        self.details.critical_depth.update(|depth| depth + 1);
    }

    pub fn leave_critical(&self) {
        self.details.critical_depth.update(|depth| depth.saturating_sub(1));
    }

    fn nap(&mut self) {
        self.blocking(|| std::thread::sleep(Duration::from_micros(100)));
    }
}

/// Stops the world at a moment when objects may move. `None` if there is no more need, or if this thread is itself in
/// a critical section.
pub(super) fn stop_when_movable(
    t: &mut Thread,
    reason: &'static str,
    mut is_needless: impl FnMut() -> bool,
) -> Option<World> {
    let mut is_waiting = false;
    let world = loop {
        let mut gives_up = t.details.critical_depth.get() > 0;
        let world = stop_if_movable(t, reason, || {
            gives_up = gives_up || is_needless();
            gives_up
        });
        if world.is_some() || gives_up {
            break world;
        } else if !std::mem::replace(&mut is_waiting, true) {
            COLLECTORS_WAITING.fetch_add(1, SeqCst);
        }
        t.nap();
    };
    COLLECTORS_WAITING.fetch_sub(is_waiting.into(), SeqCst);
    world
}

/// The same with one attempt.
pub(super) fn stop_if_movable(
    t: &mut Thread,
    reason: &'static str,
    is_needless: impl FnOnce() -> bool,
) -> Option<World> {
    let list = t.thread_list();
    let world = (!is_needless()).then(|| list.stop(t, reason))?;
    world.awake_threads().iter().all(|thread| thread.details.critical_depth.get() == 0).then_some(world)
}
