//! Monitors (JVMS 2.11.10, JLS 17.2).
//!
//! Three bits of the header hold the state, so a monitor takes no memory and needs no deflation. Threads that want or
//! wait on an object queue in a bucket chosen by its identity hash.
//!
//! - `LOCKED` is set and cleared by the owner, with one atomic operation each.
//! - `CONTENDED` is set, while the object is locked, by whoever queues a thread for entry. A thread that finds it after
//!   unlocking clears it and wakes one *heir*. The heir competes with everyone else, and sets the bit again for the
//!   threads behind it.
//! - `WAITERS` is changed by the owner alone. It spares `notify` the bucket when nobody waits.

use super::futex::SPINS;
use super::lock_stack::{Entry, RECURSIVE, UNFRAMED};
use super::parking::deadline_after;
use super::{Activity, JavaThread, Thread};
use crate::continuations::monitors as unmounted;
use crate::errors::Exception::IllegalMonitorState;
use crate::execution::Frame;
use crate::{Handle, Obj, Result, set_root, throw};
use parking_lot::{Mutex, MutexGuard};
use rjava_heap::{Ref, Slot};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::*;
use std::time::Duration;

pub const LOCKED: u64 = 1;
pub const CONTENDED: u64 = 2;
pub const WAITERS: u64 = 4;

/// Where a waiter stands.
pub(crate) const UNQUEUED: u8 = 0;
pub(crate) const WAITING: u8 = 1;
pub(crate) const ENTERING: u8 = 2;

#[derive(Clone, Copy)]
pub(crate) enum Waiter {
    Platform(&'static JavaThread),
    /// The root of an unmounted virtual thread's chunk.
    Virtual(&'static Slot),
}

pub(crate) struct Bucket {
    pub entering: VecDeque<Waiter>,
    pub waiting: VecDeque<Waiter>,
}

impl Bucket {
    /// Queues for entry, unless the object has just been unlocked. An heir that lost the race keeps its place.
    pub fn join_if_locked(&mut self, object: Obj<'_>, inherited: u64, waiter: impl FnOnce() -> Waiter) -> bool {
        let announce = |word| (word & LOCKED != 0).then_some(word | CONTENDED);
        let is_locked = object.header().fetch_update(SeqCst, SeqCst, announce).is_ok();
        match (is_locked, inherited) {
            (false, _) => {}
            (true, 0) => self.entering.push_back(waiter()),
            (true, _) => self.entering.push_front(waiter()),
        }
        is_locked
    }
}

static BUCKETS: [Mutex<Bucket>; 256] =
    [const { Mutex::new(Bucket { entering: VecDeque::new(), waiting: VecDeque::new() }) }; _];

pub(crate) fn bucket_of(t: &Thread, object: Obj<'_>) -> MutexGuard<'static, Bucket> {
    BUCKETS[object.identity_hash(t) as usize % BUCKETS.len()].lock()
}

fn take_first(t: &Thread, queue: &mut VecDeque<Waiter>, object: Obj<'_>) -> Option<Waiter> {
    let wanted = |waiter: &Waiter| match waiter {
        Waiter::Platform(thread) => thread.blocked_on.get(),
        Waiter::Virtual(root) => unmounted::wanted_monitor(t, root),
    };
    queue.remove(queue.iter().position(|waiter| wanted(waiter) == Some(object.raw()))?)
}

/// Tries for the lock for a moment. Each look takes the header's cache line from the owner, so they are far apart, and
/// only an heir, who knows that the lock has been let go, looks at once.
pub(crate) fn spin(object: Obj<'_>, inherited: u64) -> bool {
    const PAUSES_BETWEEN_LOOKS: u32 = 128;
    (0..SPINS).any(|round| {
        if round > 0 || inherited == 0 {
            (0..PAUSES_BETWEEN_LOOKS).for_each(|_| std::hint::spin_loop());
        }
        try_lock(object, inherited)
    })
}

pub(crate) fn try_lock(object: Obj<'_>, also: u64) -> bool {
    object.header().fetch_update(Acquire, Relaxed, |word| (word & LOCKED == 0).then_some(word | LOCKED | also)).is_ok()
}

impl JavaThread {
    /// Whether it owns the monitor now. For another thread, the world must be stopped.
    pub fn holds_lock(&self, object: Ref) -> bool {
        self.held_locks().any(|held| held == object)
    }

    /// The monitors that it owns now, once for each entry.
    pub fn held_locks(&self) -> impl Iterator<Item = Ref> {
        // A thread is blocked on an object that it has entered only if `wait` has let go of it.
        let released = self.blocked_on.get();
        self.locks.entries().filter_map(|entry| entry.object).filter(move |object| Some(*object) != released)
    }
}

impl Thread {
    /// Enters a monitor for the anchor's frame, which has the shared layout. `raw` is current. A virtual thread may
    /// leave its carrier instead of waiting, which looks like an exception; the frame goes on once it has the lock.
    #[inline]
    pub fn lock_in_frame(&mut self, mut raw: Ref, frame: Frame) -> Result<()> {
        // SAFETY: the reference is current.
        let is_locked = || unsafe { Obj::from_raw(raw) }.header().load(Relaxed) & LOCKED != 0;
        if self.can_unmount_for_monitors() && is_locked() && !self.locks.contains(raw) {
            let outcome;
            (outcome, raw) = self.scope(|t| {
                let monitor = t.handles.push(raw);
                (t.lock_or_unmount(monitor, frame.lock_tag()), monitor.get(t).raw())
            });
            if outcome? {
                return Ok(());
            }
        }
        self.lock_tagged(raw, frame.lock_tag());
        Ok(())
    }

    /// For JNI and the VM itself.
    pub fn lock(&mut self, object: Handle) {
        self.lock_tagged(object.get(self).raw(), UNFRAMED);
    }

    /// `raw` is current. It is rooted here if the thread has to wait.
    #[inline]
    pub fn lock_tagged(&mut self, raw: Ref, tag: u32) {
        // SAFETY: the reference is current, and not used once the thread has blocked.
        let object = unsafe { Obj::from_raw(raw) };
        let entry = if try_lock(object, 0) {
            Entry { object: Some(raw), tag }
        } else if self.locks.contains(raw) {
            Entry { object: Some(raw), tag: tag | RECURSIVE }
        } else {
            set_root(&self.blocked_on, object);
            Entry { object: self.contend(Activity::EnteringMonitor, 0), tag }
        };
        self.locks.push(entry);
    }

    /// Gets the lock of `blocked_on`, and returns that object. `inherited` is `CONTENDED` for an heir.
    #[cold]
    fn contend(&mut self, activity: Activity, mut inherited: u64) -> Option<Ref> {
        let record = self.record();
        loop {
            while record.queue_state.load(Acquire) == ENTERING {
                self.blocking(|| record.wakeup.wait(None));
            }
            let object = self.load(&record.blocked_on).expect("an object to lock");
            if spin(object, inherited) {
                break;
            }
            let mut bucket = bucket_of(self, object);
            if bucket.join_if_locked(object, inherited, || Waiter::Platform(record)) {
                if record.details.activity.get() != activity {
                    record.set_activity(self, activity);
                }
                record.queue_state.store(ENTERING, Release);
                inherited = CONTENDED;
            }
        }
        if record.details.activity.get() != Activity::Running {
            record.set_activity(self, Activity::Running);
        }
        let object = record.blocked_on.get();
        record.blocked_on.clear();
        object
    }

    /// `monitorexit`. `raw` is current.
    #[inline]
    pub fn unlock_in_frame(&mut self, raw: Ref, frame: Frame) -> Result<()> {
        self.unlock_where(|entry| entry.object == Some(raw) && entry.owner() == frame.lock_tag())
    }

    /// Undoes [`Thread::lock`].
    pub fn unlock(&mut self, object: Handle) -> Result<()> {
        let raw = object.slot().get();
        self.unlock_where(|entry| entry.object == raw && entry.owner() == UNFRAMED)
    }

    #[inline]
    fn unlock_where(&mut self, matches: impl Fn(&Entry) -> bool) -> Result<()> {
        let Some(index) = self.locks.entries().rposition(|entry| matches(&entry)) else {
            throw!(self, IllegalMonitorState, "current thread is not owner");
        };
        self.unlock_entry(index);
        Ok(())
    }

    /// Returns how many there were. The frame is the youngest. Reaches no safepoint.
    pub fn release_locks_of(&self, frame: Frame) -> usize {
        let mut released = 0;
        for index in (0..self.locks.count()).rev() {
            match self.locks.get(index).owner() {
                UNFRAMED => {}
                owner if owner == frame.lock_tag() => {
                    self.unlock_entry(index);
                    released += 1;
                }
                _ => break,
            }
        }
        released
    }

    pub(super) fn unlock_entry(&self, index: usize) {
        let raw = self.locks.get(index).object.expect("a locked object");
        if self.locks.remove(index) {
            // SAFETY: the lock stack is a root.
            self.let_go(unsafe { Obj::from_raw(raw) });
        }
    }

    #[inline]
    pub(crate) fn let_go(&self, object: Obj<'_>) {
        if object.header().fetch_sub(LOCKED, SeqCst) & CONTENDED != 0 {
            self.wake_heir(object);
        }
    }

    /// Follows an unlock that found `CONTENDED`. Reaches no safepoint.
    #[cold]
    pub fn wake_heir(&self, object: Obj<'_>) {
        if object.header().fetch_and(!CONTENDED, SeqCst) & CONTENDED == 0 {
            return;
        }
        let mut bucket = bucket_of(self, object);
        match take_first(self, &mut bucket.entering, object) {
            Some(Waiter::Platform(heir)) => {
                drop(bucket);
                heir.queue_state.store(UNQUEUED, Release);
                heir.wakeup.signal();
            }
            Some(Waiter::Virtual(heir)) => unmounted::make_heir(self, heir),
            None => {}
        }
    }

    /// Runs `body` in the object's monitor.
    pub fn synchronized<R>(&mut self, object: Handle, body: impl FnOnce(&mut Thread) -> R) -> R {
        self.lock(object);
        let result = body(self);
        let is_ours = |entry: Entry| entry.object == object.slot().get() && entry.owner() == UNFRAMED;
        self.locks.entries().rposition(is_ours).inspect(|&index| self.unlock_entry(index));
        result
    }

    fn check_owner(&mut self, object: Handle) -> Result<()> {
        if !self.locks.contains(object.get(self).raw()) {
            throw!(self, IllegalMonitorState, "current thread is not owner");
        }
        Ok(())
    }

    /// `Object.wait`. The thread's entries for the object stay on its lock stack meanwhile.
    pub fn wait(&mut self, handle: Handle, timeout: Option<Duration>) -> Result<()> {
        self.check_owner(handle)?;
        self.throw_if_interrupted(None)?;
        self.wait_unmounted(handle, timeout)?;
        let (record, object) = (self.record(), handle.get(self));
        set_root(&record.blocked_on, object);
        record.set_activity(self, Activity::Waiting { timed: timeout.is_some() });
        record.queue_state.store(WAITING, Release);
        bucket_of(self, object).waiting.push_back(Waiter::Platform(record));
        object.header().fetch_or(WAITERS, Relaxed);
        self.let_go(object);

        self.block_until(timeout.and_then(deadline_after), || record.queue_state.load(Acquire) != WAITING);

        let mut bucket = bucket_of(self, handle.get(self));
        let was_notified = record.queue_state.load(Acquire) != WAITING;
        if !was_notified {
            bucket.waiting.retain(|other| !matches!(other, Waiter::Platform(other) if std::ptr::eq(*other, record)));
            record.queue_state.store(UNQUEUED, Release);
        }
        drop(bucket);
        self.contend(Activity::ReenteringMonitor, if was_notified { CONTENDED } else { 0 });
        // A notification must not be lost to an interrupt, which stays set instead.
        if was_notified { Ok(()) } else { self.throw_if_interrupted(None) }
    }

    /// `Object.notify` or `notifyAll`.
    pub fn notify(&mut self, handle: Handle, all: bool) -> Result<()> {
        self.check_owner(handle)?;
        let object = handle.get(self);
        if object.header().load(Relaxed) & WAITERS == 0 {
            return Ok(());
        }
        let mut bucket = bucket_of(self, object);
        while let Some(waiter) = take_first(self, &mut bucket.waiting, object) {
            match waiter {
                Waiter::Platform(thread) => {
                    thread.set_activity(self, Activity::ReenteringMonitor);
                    thread.queue_state.store(ENTERING, Release);
                }
                Waiter::Virtual(root) => unmounted::notify(self, root),
            }
            bucket.entering.push_back(waiter);
            object.header().fetch_or(CONTENDED, SeqCst);
            if !all {
                return Ok(());
            }
        }
        object.header().fetch_and(!WAITERS, Relaxed);
        Ok(())
    }
}
