//! Suspension, for `Thread.suspend` and for agents.
//!
//! A suspended thread stops itself, and only where it holds none of the VM's locks: at a poll, on its way out of native
//! code, and when a wait is over. It counts as blocked there. Whoever suspends it waits until it has *settled*, which
//! is when it has stopped or cannot get back to bytecode without passing such a place.
//!
//! A virtual thread and its carrier are suspended separately, and only the one whose code runs makes the kernel thread
//! stop. A carrier that is to mount a suspended thread waits before it begins, so the frames stay frozen.

use super::safepoint::SUSPEND;
use super::{Activity, JavaThread, StoppedThread, Thread, ThreadList, futex};
use rjava_locks::{Mutex, rank};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::*};

#[derive(Default)]
pub(crate) struct Suspension {
    is_requested: AtomicBool,
    has_stopped: AtomicBool,
}

/// The suspended virtual threads, by id. "All" includes those that start later.
pub struct SuspendedVirtualThreads {
    all: bool,
    exceptions: BTreeSet<i64>,
}

static VIRTUAL: Mutex<rank::Leaf, SuspendedVirtualThreads> =
    Mutex::new(SuspendedVirtualThreads { all: false, exceptions: BTreeSet::new() });
/// Spares mounts the lock.
static IS_ANY_VIRTUAL: AtomicBool = AtomicBool::new(false);

impl SuspendedVirtualThreads {
    fn contains(&self, id: i64) -> bool {
        self.all != self.exceptions.contains(&id)
    }

    /// Returns whether that is a change.
    pub fn set(&mut self, id: i64, suspended: bool) -> bool {
        if suspended == self.all { self.exceptions.remove(&id) } else { self.exceptions.insert(id) }
    }

    /// Those in `unchanged` stay as they are.
    pub fn set_all(&mut self, suspended: bool, unchanged: &[i64]) {
        self.exceptions = unchanged.iter().copied().filter(|&id| self.contains(id) != suspended).collect();
        self.all = suspended;
    }
}

pub fn is_virtual_thread_suspended(id: i64) -> bool {
    IS_ANY_VIRTUAL.load(SeqCst) && VIRTUAL.lock().contains(id)
}

impl ThreadList {
    /// To be followed by [`Thread::await_suspension`], if it suspends any.
    pub fn change_virtual_suspensions<R>(&self, change: impl FnOnce(&mut SuspendedVirtualThreads) -> R) -> R {
        let mut suspended = VIRTUAL.lock();
        let result = change(&mut suspended);
        IS_ANY_VIRTUAL.store(suspended.all || !suspended.exceptions.is_empty(), SeqCst);
        drop(suspended);
        for carrier in self.threads() {
            if carrier.runs_suspended_thread() {
                carrier.context.request(SUSPEND);
            } else if carrier.has_stopped_for_suspension() {
                carrier.wakeup.signal();
            }
        }
        result
    }
}

impl JavaThread {
    /// Returns whether that is a change. Suspending is to be followed by [`Thread::await_suspension`].
    pub fn set_suspended(&self, suspended: bool) -> bool {
        let was_suspended = self.details.suspension.is_requested.swap(suspended, SeqCst);
        if suspended {
            self.context.request(SUSPEND);
        } else {
            self.wakeup.signal();
        }
        was_suspended != suspended
    }

    /// Of the platform thread, whatever it carries.
    pub fn is_suspended(&self) -> bool {
        self.details.suspension.is_requested.load(SeqCst)
    }

    pub fn has_stopped_for_suspension(&self) -> bool {
        self.details.suspension.has_stopped.load(SeqCst)
    }

    /// A quick test that needs no running thread. It errs only towards yes.
    #[inline]
    pub fn may_be_suspended(&self) -> bool {
        self.context.poll.load(SeqCst) & SUSPEND != 0
    }

    /// For the thread itself. Inside a JNI critical section it would hold up collections.
    pub fn can_stop_now(&self) -> bool {
        !self.details.mount.defers_requests() && self.details.critical_depth.get() == 0
    }

    fn runs_suspended_thread(&self) -> bool {
        self.details.mount.thread_id().map_or_else(|| self.is_suspended(), is_virtual_thread_suspended)
    }
}

impl StoppedThread<'_> {
    fn has_settled(self) -> bool {
        let is_blocked = self.details.in_native.get() || self.details.activity.get() != Activity::Running;
        is_blocked || self.has_stopped_for_suspension() || !self.runs_suspended_thread()
    }
}

impl Thread {
    /// Waits until the chosen threads have settled, if they are suspended, and then for as long as this one is.
    pub fn await_suspension(&mut self, is_chosen: impl Fn(&JavaThread) -> bool) {
        for attempt in futex::FIRST_YIELD.. {
            let list = self.thread_list();
            let is_awaited = |other: &&JavaThread| {
                !std::ptr::eq(*other, self.record()) && is_chosen(other) && other.runs_suspended_thread()
            };
            let awaited: Vec<_> = list.threads().iter().copied().filter(is_awaited).collect();
            let mut have_settled = true;
            list.handshake_each(self, &awaited, |other| have_settled &= other.has_settled());
            drop(list);
            if have_settled {
                break;
            }
            // This counts as settled, so two threads can suspend each other.
            self.blocking_as(Activity::IdleInVm, || futex::back_off(attempt));
        }
        self.wait_while_suspended();
    }

    #[inline]
    pub fn wait_while_suspended(&mut self) {
        if self.may_be_suspended() {
            self.stop_while(Thread::must_stop);
        }
    }

    #[inline]
    pub(super) fn must_stop_for_suspension(&self) -> bool {
        self.may_be_suspended() && self.must_stop()
    }

    /// The bit in the poll word only asks the thread to look, and the thread alone clears it.
    #[cold]
    pub(crate) fn must_stop(&self) -> bool {
        self.context.poll.fetch_and(!SUSPEND, SeqCst);
        if !self.runs_suspended_thread() {
            return false;
        }
        self.context.request(SUSPEND);
        self.can_stop_now()
    }

    /// Whatever resumes a thread ends the wait for the next look.
    #[cold]
    pub(crate) fn stop_while(&mut self, condition: impl Fn(&Thread) -> bool) {
        let record = self.record();
        record.details.suspension.has_stopped.store(true, SeqCst);
        while condition(self) {
            self.blocking(|| record.wakeup.wait(None));
        }
        record.details.suspension.has_stopped.store(false, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_to_all_leaves_the_excepted_as_they_were() {
        let mut suspended = SuspendedVirtualThreads { all: false, exceptions: BTreeSet::new() };
        assert!(suspended.set(1, true) && !suspended.set(1, true));
        suspended.set_all(true, &[1, 2]);
        assert_eq!([1, 2, 3].map(|id| suspended.contains(id)), [true, false, true]);
        assert!(suspended.set(3, false) && !suspended.set(2, false));
        suspended.set_all(false, &[1, 3]);
        assert_eq!([1, 2, 3, 4].map(|id| suspended.contains(id)), [true, false, false, false]);
    }
}
