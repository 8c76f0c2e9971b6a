//! Sleeping, parking and interrupts, and what a waiting thread shows of itself.

use super::{JavaThread, Thread, ThreadObject};
use crate::errors::Exception::Interrupted;
use crate::{Class, Result, known};
use std::sync::atomic::Ordering::*;
use std::sync::atomic::fence;
use std::time::{Duration, Instant};

/// About what it takes to wake a thread on an idle processor, and to be woken by it in turn.
const WATCH: Duration = Duration::from_micros(30);
/// After the permit has been watched in vain.
const UNWATCHED_PARKS: u8 = 63;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Activity {
    /// In Java or native code, blocking I/O included.
    #[default]
    Running,
    /// A service thread that waits inside the VM for work.
    IdleInVm,
    AwaitingClassInit(&'static Class),
    EnteringMonitor,
    /// Notified, and waiting to get the monitor back.
    ReenteringMonitor,
    Waiting {
        timed: bool,
    },
    Parked {
        timed: bool,
    },
    Sleeping,
}

/// `Thread.threadStatus` of a thread that has ended.
pub(super) const TERMINATED: i32 = 2;

impl Activity {
    /// The value of `Thread.threadStatus`: JVMTI's thread state bits.
    pub fn status(self) -> i32 {
        let waiting = |timed| if timed { 0xa1 } else { 0x91 };
        match self {
            Activity::Running | Activity::IdleInVm | Activity::AwaitingClassInit(_) => 0x5,
            Activity::EnteringMonitor | Activity::ReenteringMonitor => 0x401,
            Activity::Waiting { timed } => waiting(timed) | 0x100,
            Activity::Parked { timed } => waiting(timed) | 0x200,
            Activity::Sleeping => waiting(true) | 0x40,
        }
    }
}

impl JavaThread {
    /// Called by the running thread `t`, which is this one or holds the lock of the queue that this one is in.
    pub(crate) fn set_activity(&self, t: &Thread, activity: Activity) {
        let tally_of = |activity| match activity {
            Activity::EnteringMonitor | Activity::ReenteringMonitor => Some(&self.details.blocked),
            Activity::Waiting { .. } | Activity::Parked { .. } | Activity::Sleeping => Some(&self.details.waited),
            _ => None,
        };
        let (previous, now) = (self.details.activity.replace(activity), Instant::now());
        let since = self.details.activity_since.replace((activity != Activity::Running).then_some(now));
        if let (Some(tally), Some(since)) = (tally_of(previous), since) {
            tally.nanoseconds.fetch_add((now - since).as_nanos() as u64, Relaxed);
        }
        if let Some(tally) = tally_of(activity) {
            tally.count.fetch_add(1, Relaxed);
        }
        if let Some(object) = t.load(&self.object).map(ThreadObject).filter(|it| it.status() != TERMINATED) {
            object.set_status(activity.status());
        }
    }

    pub fn unpark(&self) {
        if !self.permit.swap(true, SeqCst) {
            self.wakeup.signal();
        }
    }

    /// The library has set the thread's `interrupted` field.
    pub fn interrupt(&self) {
        self.permit.store(true, SeqCst);
        self.wakeup.signal();
    }
}

pub(super) fn deadline_after(timeout: Duration) -> Option<Instant> {
    Instant::now().checked_add(timeout)
}

impl Thread {
    pub fn is_interrupted(&self) -> bool {
        self.load(&self.object).is_some_and(|object| object.read(known().thread.interrupted))
    }

    /// Clears the interrupt status, also that of a mounted virtual thread, and returns what it was.
    pub fn take_interrupt(&self) -> bool {
        if !self.is_interrupted() {
            return false;
        }
        for thread in [&self.object, &self.current].into_iter().filter_map(|root| self.load(root)) {
            thread.write(known().thread.interrupted, false);
        }
        fence(SeqCst);
        true
    }

    pub(super) fn throw_if_interrupted(&mut self, message: Option<&str>) -> Result<()> {
        self.poll()?;
        if !self.is_interrupted() {
            return Ok(());
        }
        self.load(&self.object).inspect(|object| object.write(known().thread.interrupted, false));
        fence(SeqCst);
        Err(self.throw_caused(Interrupted, message, None))
    }

    /// Runs blocking code while dumps show the activity.
    pub fn blocking_as<R>(&mut self, activity: Activity, body: impl FnOnce() -> R) -> R {
        self.set_activity(self, activity);
        let result = self.blocking(body);
        self.end_activity();
        result
    }

    fn end_activity(&mut self) {
        self.wait_while_suspended();
        self.set_activity(self, Activity::Running);
    }

    /// Blocks until `is_over`, an interrupt, `Thread.stop` or the deadline.
    pub(super) fn block_until(&mut self, deadline: Option<Instant>, is_over: impl Fn() -> bool) {
        let record = self.record();
        while !is_over()
            && !self.is_interrupted()
            && !self.must_throw()
            && deadline.is_none_or(|it| Instant::now() < it)
        {
            self.blocking(|| record.wakeup.wait(deadline));
        }
    }

    pub fn sleep(&mut self, duration: Duration) -> Result<()> {
        self.throw_if_interrupted(Some("sleep interrupted"))?;
        self.set_activity(self, Activity::Sleeping);
        if duration.is_zero() {
            self.blocking(std::thread::yield_now);
        }
        self.block_until(deadline_after(duration), || false);
        self.end_activity();
        self.throw_if_interrupted(Some("sleep interrupted"))
    }

    /// `LockSupport.park`.
    pub fn park(&mut self, timeout: Option<Duration>) {
        let record = self.record();
        if record.permit.swap(false, SeqCst) {
            return;
        }
        self.set_activity(self, Activity::Parked { timed: timeout.is_some() });
        let began = record.details.activity_since.get().expect("parking has a start");
        let deadline = timeout.and_then(|timeout| began.checked_add(timeout));
        if timeout.is_none_or(|timeout| timeout > WATCH) {
            self.watch_permit(began);
        }
        self.block_until(deadline, || record.permit.load(SeqCst));
        record.permit.swap(false, SeqCst);
        self.end_activity();
    }

    /// Threads that hand work back and forth are spared the sleep. Others seldom try.
    fn watch_permit(&mut self, began: Instant) {
        let record = self.record();
        if let Some(left) = record.details.unwatched_parks.get().checked_sub(1) {
            return record.details.unwatched_parks.set(left);
        }
        self.blocking(|| {
            while !record.permit.load(Relaxed) && began.elapsed() < WATCH {
                std::thread::yield_now();
            }
        });
        // On a busy processor a yield may take far longer than a sleep would have.
        if began.elapsed() >= WATCH {
            record.details.unwatched_parks.set(UNWATCHED_PARKS);
        }
    }
}
