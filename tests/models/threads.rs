//! Stands in for the runtime's `threads` module, around the real sources of its protocols.

#![allow(dead_code, reason = "the models run only a part of these sources")]

#[path = "../../vm/runtime/src/threads/dormancy.rs"]
mod dormancy;
#[path = "../../vm/runtime/src/threads/event.rs"]
mod event;
#[path = "../../vm/runtime/src/threads/kept_locks.rs"]
mod kept_locks;
#[path = "../../vm/runtime/src/threads/lock_stack.rs"]
pub mod lock_stack;
#[path = "../../vm/runtime/src/threads/monitor.rs"]
pub mod monitor;
#[path = "../../vm/runtime/src/threads/queues.rs"]
pub mod queues;
#[path = "../../vm/runtime/src/threads/safepoint.rs"]
mod safepoint;
#[path = "../../vm/runtime/src/threads/unmounting.rs"]
pub mod unmounting;

use crate::continuations::VirtualThread;
use crate::sync::{AtomicU8, AtomicU32, fences, futex};
use crate::{Exception, Handle, Result, Slot};
use loom::cell::Cell;
use safepoint::StoppedThread;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct JavaThread {
    context: Context,
    tlab: (),
    pub locks: lock_stack::LockStack,
    running: AtomicU32,
    blocked_on: Slot,
    stop_exception: Slot,
    queue_state: AtomicU8,
    wakeup: event::Event,
    details: Details,
    interrupted: AtomicU8,
    pub mounted: std::cell::Cell<Option<&'static VirtualThread>>,
}

#[derive(Default)]
struct Context {
    poll: AtomicU32,
}

impl Context {
    fn request(&self, bits: u32) {
        self.poll.fetch_or(bits, SeqCst);
    }
}

#[derive(Default)]
struct Details {
    activity: Cell<Activity>,
    in_native: std::cell::Cell<bool>,
    vain_spins: std::cell::Cell<u32>,
    mount: Mount,
    is_settled: std::sync::atomic::AtomicBool,
    /// With one place, each monitor that a thread keeps displaces the one before.
    kept_locks: kept_locks::KeptLocks<1>,
}

#[derive(Default)]
struct Mount;

impl Mount {
    fn defers_requests(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Activity {
    #[default]
    Running,
    EnteringMonitor,
    ReenteringMonitor,
    Waiting {
        timed: bool,
    },
}

pub struct Thread(&'static JavaThread);

/// None of them is running yet.
pub fn attach_all<const N: usize>() -> [&'static JavaThread; N] {
    let records = [(); N].map(|()| &*Box::<JavaThread>::leak(Box::default()));
    // Loom has to meet an atomic before a second thread does.
    records.iter().flat_map(|record| &record.details.kept_locks.objects).for_each(|place| place.store(0, Relaxed));
    let mut list = safepoint::ThreadList::from_outside();
    records.iter().for_each(|record| list.add(record));
    records
}

/// The lists outlast an execution.
pub fn detach_all(records: &[&'static JavaThread]) {
    let mut list = safepoint::ThreadList::from_outside();
    records.iter().for_each(|record| list.remove(record));
}

impl JavaThread {
    pub fn interrupt(&self) {
        self.interrupted.store(1, SeqCst);
        self.wakeup.signal();
    }

    /// What a collection does on finding all of its roots settled.
    pub fn settle(&self) {
        self.details.is_settled.store(true, Relaxed);
    }

    fn frozen_locks(&self) -> impl Iterator<Item = crate::Ref> {
        std::iter::empty()
    }

    fn set_activity(&self, _: &Thread, activity: Activity) {
        let could_unmount = self.mounted.get().is_some_and(|thread| !thread.is_pinned);
        assert!(activity == Activity::Running || !could_unmount, "a thread that is not pinned blocks its carrier");
        self.details.activity.set(activity);
    }
}

impl Thread {
    pub unsafe fn from_record(record: &'static JavaThread) -> Thread {
        Thread(record)
    }

    pub fn record(&self) -> &'static JavaThread {
        self.0
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(SeqCst) != 0
    }

    fn throw_if_interrupted(&mut self, _message: Option<&str>) -> Result<()> {
        if self.interrupted.swap(0, SeqCst) == 0 { Ok(()) } else { Err(Exception::Interrupted) }
    }

    fn block_until(&mut self, deadline: Option<Instant>, is_over: impl Fn() -> bool) {
        let record = self.record();
        while !is_over() && record.interrupted.load(SeqCst) == 0 {
            self.blocking(|| record.wakeup.wait(deadline));
        }
    }
}

/// What compiled code does. Nothing else leads a thread to keep a monitor.
impl Thread {
    pub fn end_period(&self) {
        self.details.kept_locks.countdown.set(-1);
    }

    /// Does not touch the header of a monitor that the thread keeps.
    pub fn synchronized_as_compiled(&mut self, monitor: Handle, body: impl FnOnce(&mut Thread)) {
        let object = monitor.get(self);
        if self.keeps(object.raw()) {
            self.locks.push(object, lock_stack::UNFRAMED | lock_stack::RECURSIVE);
        } else {
            self.lock(monitor);
        }
        body(self);
        self.unlock(monitor).unwrap();
    }

    pub fn keep_new_monitor(&mut self) -> Handle {
        let monitor = Handle::new_object_without_hash();
        self.end_period();
        self.synchronized_as_compiled(monitor, |_| ());
        assert!(self.keeps(monitor.get(self).raw()));
        monitor
    }
}

/// No agent listens, and no thread is suspended.
impl Thread {
    fn announce_contention(&mut self, _: Handle, _: Activity) {}

    fn announce_allocations(&mut self) {}

    fn must_end_frame(&self) -> bool {
        false
    }

    fn announce_entry(&mut self, _: Handle) {}

    fn announce_wait(&mut self, _: Handle, _: Option<Duration>) {}

    fn announce_end_of_wait(&mut self, _: Handle, _timed_out: bool) {}

    fn unmounting_for_monitor<R>(&mut self, leave: impl FnOnce(&mut Thread) -> Result<R>) -> Result<R> {
        leave(self)
    }

    fn must_stop_for_suspension(&self) -> bool {
        false
    }

    fn wait_while_suspended(&mut self) {}
}

impl std::ops::Deref for Thread {
    type Target = JavaThread;

    fn deref(&self) -> &JavaThread {
        self.0
    }
}

mod parking {
    pub fn deadline_after(_: std::time::Duration) -> Option<std::time::Instant> {
        None
    }
}
