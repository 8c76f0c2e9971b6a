//! Raw monitors: locks for agents, which work before there is a VM, in a pause, and in threads that are not attached.
//!
//! The owner is a kernel thread. A callback in a pause may want any raw monitor, so a thread never comes into the VM,
//! where it would wait for the pause to end, while it has the one that it enters or waits on.

use crate::arguments::Out;
use crate::error::{Error, Result, require};
use rjava_locks::{Condvar, Mutex, RwLock, rank};
use rjava_runtime::threads::Event;
use rjava_runtime::{JavaThread, Thread};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

/// A `jrawMonitorID` is a number that is never used again, so that a stale one is known for what it is.
static MONITORS: LazyLock<RwLock<rank::Leaf, FxHashMap<usize, Arc<RawMonitor>>>> = LazyLock::new(RwLock::default);
static NEXT_ID: AtomicUsize = AtomicUsize::new(1 << 48);

#[derive(Default)]
struct RawMonitor {
    state: Mutex<rank::Leaf, State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    owner: Option<usize>,
    entries: usize,
    waiters: VecDeque<Arc<Waiter>>,
}

struct Waiter {
    is_notified: AtomicBool,
    /// An attached thread sleeps on its record's event, which an interrupt signals too.
    thread: Option<&'static JavaThread>,
    own_event: Event,
}

functions! {
    fn CreateRawMonitor(_env; _name: &'static CStr, monitor: Out<usize>) {
        let id = NEXT_ID.fetch_add(1, Relaxed);
        MONITORS.write().insert(id, Arc::default());
        monitor.set(id)
    }

    fn DestroyRawMonitor(_env; id: usize) {
        let monitor = RawMonitor::with_id(id)?;
        let mut state = monitor.state.lock();
        require(state.owner.is_none_or(|owner| owner == caller()), Error::NotMonitorOwner)?;
        monitor.release(&mut state);
        drop(state);
        MONITORS.write().remove(&id);
        Ok(())
    }

    fn RawMonitorEnter(_env; id: usize) {
        RawMonitor::with_id(id).map(|monitor| monitor.enter(1))
    }

    fn RawMonitorExit(_env; id: usize) {
        RawMonitor::with_id(id)?.exit()
    }

    fn RawMonitorWait(_env; id: usize, milliseconds: i64) {
        let timeout = u64::try_from(milliseconds).ok().filter(|&it| it > 0).map(Duration::from_millis);
        RawMonitor::with_id(id)?.wait(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    fn RawMonitorNotify(_env; id: usize) {
        RawMonitor::with_id(id)?.notify(1)
    }

    fn RawMonitorNotifyAll(_env; id: usize) {
        RawMonitor::with_id(id)?.notify(usize::MAX)
    }
}

impl RawMonitor {
    fn with_id(id: usize) -> Result<Arc<RawMonitor>> {
        MONITORS.read().get(&id).cloned().ok_or(Error::InvalidMonitor)
    }

    fn enter(&self, entries: usize) {
        let thread = native_thread();
        let mut state = self.state.lock();
        if state.owner == Some(caller()) {
            state.entries += entries;
            return;
        }
        loop {
            if state.owner.is_some() {
                shown_as_blocked(thread, || self.released.wait_while(&mut state, |state| state.owner.is_some()));
            }
            // A debugger takes its locks before it suspends a thread, and relies on getting them again afterwards.
            let Some(thread) = thread.filter(|thread| thread.may_be_suspended() && thread.can_stop_now()) else {
                break;
            };
            self.released.notify_one();
            state.unlocked(|| in_vm(thread, |_| ()));
        }
        (state.owner, state.entries) = (Some(caller()), entries);
    }

    fn exit(&self) -> Result {
        let mut state = self.owned()?;
        state.entries -= 1;
        if state.entries == 0 {
            self.release(&mut state);
        }
        Ok(())
    }

    fn wait(&self, deadline: Option<Instant>) -> Result {
        let (mut state, thread) = (self.owned()?, native_thread());
        let waiter = Arc::new(Waiter { is_notified: false.into(), thread, own_event: Event::new() });
        state.waiters.push_back(waiter.clone());
        let entries = state.entries;
        self.release(&mut state);
        drop(state);
        let was_interrupted = shown_as_blocked(thread, || waiter.sleep(deadline));
        self.state.lock().waiters.retain(|other| !Arc::ptr_eq(other, &waiter));
        self.enter(entries);
        require(!was_interrupted, Error::Interrupt)
    }

    fn notify(&self, most: usize) -> Result {
        let mut state = self.owned()?;
        let count = most.min(state.waiters.len());
        for waiter in state.waiters.drain(..count) {
            waiter.is_notified.store(true, SeqCst);
            waiter.event().signal();
        }
        Ok(())
    }

    fn owned(&self) -> Result<rjava_locks::MutexGuard<'_, State>> {
        Some(self.state.lock()).filter(|state| state.owner == Some(caller())).ok_or(Error::NotMonitorOwner)
    }

    fn release(&self, state: &mut State) {
        (state.owner, state.entries) = (None, 0);
        self.released.notify_one();
    }
}

impl Waiter {
    fn event(&self) -> &Event {
        self.thread.map_or(&self.own_event, |thread| &thread.wakeup)
    }

    /// Returns whether it was interrupted, and clears that status.
    fn sleep(&self, deadline: Option<Instant>) -> bool {
        loop {
            if self.thread.is_some_and(|thread| in_vm(thread, Thread::take_interrupt)) {
                return true;
            }
            if self.is_notified.load(SeqCst) || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return false;
            }
            self.event().wait(deadline);
        }
    }
}

fn caller() -> usize {
    nix::sys::pthread::pthread_self() as usize
}

/// The caller, unless it is not attached or is making a pause.
fn native_thread() -> Option<&'static JavaThread> {
    JavaThread::current().filter(|thread| thread.running.load(Relaxed) == 0)
}

/// Waits for the end of any pause, and of the thread's suspension.
fn in_vm<R>(thread: &'static JavaThread, body: impl FnOnce(&Thread) -> R) -> R {
    // SAFETY: the record is the caller's, which is in an agent's code and so holds no unrooted object.
    let t = unsafe { Thread::resume(thread) };
    let result = body(&t);
    // SAFETY: this returns to the agent.
    unsafe { t.stop_running() };
    result
}

fn shown_as_blocked<R>(thread: Option<&JavaThread>, body: impl FnOnce() -> R) -> R {
    let show = |is_blocked| thread.inspect(|thread| thread.details.awaits_raw_monitor.store(is_blocked, Relaxed));
    show(true);
    let result = body();
    show(false);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    /// HotSpot crashes in the wait, so no program can be compared with it.
    #[test]
    fn threads_that_are_not_attached_take_turns() {
        let (monitor, turn) = (RawMonitor::default(), AtomicUsize::new(0));
        let play = |parity| {
            monitor.enter(2);
            for _ in 0..500 {
                while turn.load(Relaxed) % 2 != parity {
                    assert_eq!(monitor.wait(None), Ok(()));
                }
                turn.store(turn.load(Relaxed) + 1, Relaxed);
                assert_eq!(monitor.notify(1), Ok(()));
            }
            assert_eq!([(); 3].map(|()| monitor.exit()), [Ok(()), Ok(()), Err(Error::NotMonitorOwner)]);
        };
        std::thread::scope(|scope| {
            scope.spawn(|| play(1));
            play(0);
        });
        assert_eq!(turn.into_inner(), 1000);
    }
}
