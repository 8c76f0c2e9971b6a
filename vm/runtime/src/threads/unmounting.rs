//! Virtual threads that leave their carrier to wait for, or on, a monitor.
//!
//! Such a thread's chunk stands in the monitor's queue. As an heir it is handed to the library's unblocker thread,
//! and tries for the lock when it is next mounted. The library may also mount it for a timeout, for an interrupt, or
//! for no reason.

use super::Thread;
use super::monitor::{self, CONTENDED, ENTERING, UNQUEUED, WAITERS, WAITING};
use super::queues::{Line, Queues, Waiter};
use crate::continuations::{Chunk, Pause, RootedChunk};
use crate::{Handle, Result};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

/// Values of `VirtualThread.state`. The VM sets those in -ING, and the library the others once the thread is unmounted.
pub mod state {
    pub const BLOCKING: i32 = 12;
    pub const BLOCKED: i32 = 13;
    pub const WAITING: i32 = 15;
    pub const WAIT: i32 = 16;
    pub const TIMED_WAITING: i32 = 17;
    pub const TIMED_WAIT: i32 = 18;
}

impl Thread {
    /// Enters a monitor that another thread held a moment ago. `Ok(false)` if this thread has to block where it is.
    #[cold]
    pub(super) fn lock_or_unmount(&mut self, monitor: Handle, tag: u32) -> Result<bool> {
        if !self.can_unmount_for_monitors() {
            return Ok(false);
        }
        // Spinning is for an owner that is about to leave. This one has stayed while another thread spun and queued.
        let has_queue = monitor.get(self).header().load(Relaxed) & CONTENDED != 0;
        if !has_queue && monitor::spin(self, monitor.get(self), 0) {
            self.locks.push(monitor.get(self), tag);
            return Ok(true);
        }
        self.unmounting_for_monitor(|t| {
            let Some(frozen) = t.freeze_for(monitor, Pause::Locking)? else { return Ok(false) };
            if !lock_or_queue(t, frozen.chunk(t), 0) {
                return Err(frozen.leave(t));
            }
            frozen.discard(t);
            t.locks.push(monitor.get(t), tag);
            Ok(true)
        })
    }

    /// `Object.wait` away from the carrier. It returns only if this thread has to block where it is.
    pub(super) fn wait_unmounted(&mut self, monitor: Handle, timeout: Option<Duration>) -> Result<()> {
        if !self.can_unmount_for_monitors() {
            return Ok(());
        }
        self.unmounting_for_monitor(|t| t.leave_to_wait(monitor, timeout))
    }

    fn leave_to_wait(&mut self, monitor: Handle, timeout: Option<Duration>) -> Result<()> {
        let Some(frozen) = self.freeze_for(monitor, Pause::Waiting)? else { return Ok(()) };
        let (chunk, object) = (frozen.chunk(self), monitor.get(self));
        chunk.thread_is_notified().store(0, Relaxed);
        chunk.set_thread_timeout(timeout);
        chunk.thread_state().store(if timeout.is_some() { state::TIMED_WAITING } else { state::WAITING }, SeqCst);
        chunk.set_queue_state(WAITING);
        chunk.set_ticket(Queues::of(self, object).join(Line::Waiting, Waiter::Unmounted(chunk.root()), false));
        object.header().fetch_or(WAITERS, Relaxed);
        self.let_go(object);
        Err(frozen.leave(self))
    }

    /// Whether a thread that has just been mounted can go on: it wants no monitor, or has it now.
    pub(crate) fn reacquire(&self, chunk: Chunk<'_>) -> bool {
        let Some(object) = chunk.monitor() else { return true };
        let mut queues = Queues::of(self, object);
        if chunk.queue_state() == WAITING {
            chunk.set_pause(Pause::WaitingInVain);
            queues.leave(Line::Waiting, chunk.ticket());
        } else if chunk.queue_state() == ENTERING {
            queues.leave(Line::Unmounted, chunk.ticket());
        }
        chunk.set_queue_state(UNQUEUED);
        drop(queues);
        lock_or_queue(self, chunk, CONTENDED)
    }
}

/// Whether it has the lock.
fn lock_or_queue(t: &Thread, chunk: Chunk<'_>, inherited: u64) -> bool {
    let object = chunk.monitor().expect("a wanted monitor");
    while !monitor::try_lock(object, inherited) {
        let mut queues = Queues::of(t, object);
        if let Some(was_announced) = monitor::announce_if_locked(object) {
            chunk.set_queue_state(ENTERING);
            chunk.set_ticket(queues.join(Line::Unmounted, Waiter::Unmounted(chunk.root()), inherited != 0));
            chunk.thread_state().store(state::BLOCKING, SeqCst);
            drop(queues);
            if !was_announced {
                t.confirm_announcement(object);
            }
            return false;
        }
    }
    true
}

/// Queues a waiter for entry. If it has yet to leave its carrier, the library finds the mark and changes the state.
pub(super) fn notify(t: &Thread, queues: &mut Queues<'_>, root: RootedChunk) {
    let chunk = root.get(t);
    chunk.set_queue_state(ENTERING);
    chunk.set_ticket(queues.join(Line::Unmounted, Waiter::Unmounted(root), false));
    chunk.thread_is_notified().store(1, SeqCst);
    let blocked = |now| matches!(now, state::WAIT | state::TIMED_WAIT).then_some(state::BLOCKED);
    let _ = chunk.thread_state().fetch_update(SeqCst, SeqCst, blocked);
}
