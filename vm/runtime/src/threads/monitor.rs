//! Monitors (JVMS 2.11.10, JLS 17.2).
//!
//! Four bits of the header hold the state, so a monitor takes no memory and needs no deflation. Threads that want or
//! wait on an object stand in its [`Queues`].
//!
//! - `LOCKED` is set by an atomic operation, and cleared by a plain store: only the owner changes the header's first byte.
//! - `CONTENDED` is set, while the object is locked, by whoever queues a thread for entry. A thread that finds it after
//!   unlocking clears it and wakes one *heir*. The heir competes with everyone else, and sets the bit again for the
//!   threads behind it. An unmounted heir may never find a carrier, so a blocked thread cannot rely on it: each of the
//!   two kinds has an heir of its own.
//! - `WAITERS` is changed by the owner alone. It spares `notify` the queues when nobody waits.
//! - `KEPT` marks a lock that its last owner has [kept](super::kept_locks).
//!
//! No fence lies between unlocking and looking for `CONTENDED`, so an owner can miss a bit that is set just then. Whoever
//! has set it looks again, and wakes the heir in the owner's stead ([`Thread::confirm_announcement`]).

use super::futex::{PATIENCE, SPINS};
use super::lock_stack::{Entry, RECURSIVE, UNFRAMED};
use super::parking::deadline_after;
use super::queues::{Line, Queues, Waiter};
use super::{Activity, JavaThread, Thread, fences, unmounting};
use crate::errors::Exception::IllegalMonitorState;
use crate::execution::Frame;
use crate::{Handle, Obj, Result, set_root, throw};
use rjava_heap::Ref;
use std::sync::atomic::Ordering::*;
use std::time::{Duration, Instant};

pub const LOCKED: u64 = 1;
pub const WAITERS: u64 = 2;
pub(crate) const KEPT: u64 = 4;
pub const CONTENDED: u64 = 1 << 8;

/// Where a waiter stands.
pub(crate) const UNQUEUED: u8 = 0;
pub(crate) const WAITING: u8 = 1;
pub(crate) const ENTERING: u8 = 2;

/// Tells the owner that a thread is about to queue, unless the object has just been unlocked. Gives whether another
/// has told it before, and so sees to it that the owner hears.
pub(super) fn announce_if_locked(object: Obj<'_>) -> Option<bool> {
    let announce = |word| (word & LOCKED != 0).then_some(word | CONTENDED);
    object.header().fetch_update(SeqCst, SeqCst, announce).ok().map(|before| before & CONTENDED != 0)
}

/// Tries for the lock for a moment. Each look takes the header's cache line from the owner, so they are far apart, and
/// only an heir, who knows that the lock has been let go, looks at once.
///
/// With more threads than processors the owner is often not running. A thread that keeps spinning in vain seldom tries.
pub(super) fn spin(t: &Thread, object: Obj<'_>, inherited: u64) -> bool {
    const PAUSES_BETWEEN_LOOKS: u32 = 128;
    const PERIOD: u32 = 8;
    let vain_spins = t.details.vain_spins.get();
    let is_hopeful = vain_spins < PERIOD || vain_spins.is_multiple_of(PERIOD);
    let has_lock = (0..if is_hopeful { SPINS } else { 1 }).any(|round| {
        if is_hopeful && (round > 0 || inherited == 0) {
            (0..PAUSES_BETWEEN_LOOKS).for_each(|_| std::hint::spin_loop());
        }
        try_lock(object, inherited)
    });
    t.details.vain_spins.set(if has_lock && is_hopeful { 0 } else { vain_spins.wrapping_add(1) });
    has_lock
}

pub(super) fn try_lock(object: Obj<'_>, also: u64) -> bool {
    object.header().fetch_update(Acquire, Relaxed, |word| (word & LOCKED == 0).then_some(word | LOCKED | also)).is_ok()
}

impl JavaThread {
    /// The monitors that it owns now, once for each entry. Another thread must be stopped.
    pub fn held_locks(&self) -> impl Iterator<Item = Ref> {
        // A thread is blocked on an object that it has entered only if `wait` has let go of it.
        let released = self.blocked_on.get();
        self.locks
            .entries()
            .filter_map(|entry| entry.object)
            .chain(self.frozen_locks())
            .filter(move |object| Some(*object) != released)
    }

    /// Also true while the thread waits on the object, and so has let go of it.
    pub fn has_entered(&self, object: Ref) -> bool {
        self.locks.contains(object) || self.frozen_locks().any(|held| held == object)
    }
}

impl Thread {
    /// Enters a monitor for the anchor's frame, which has the shared layout. A virtual thread may leave its carrier
    /// instead of waiting, which looks like an exception; the frame goes on once it has the lock.
    ///
    /// # Safety
    /// `raw` is current. It is rooted here if the thread has to wait.
    #[inline]
    pub unsafe fn lock_in_frame(&mut self, raw: Ref, frame: Frame) -> Result<()> {
        // SAFETY: by the caller's word; it is not used once a safepoint may have come.
        let object = unsafe { Obj::from_raw(raw) };
        if self.lock_at_once(object, frame.lock_tag()) {
            return Ok(());
        }
        self.scope(|t| {
            let monitor = t.handle(object);
            if t.lock_if_only_kept(monitor, frame.lock_tag()) {
                return Ok(());
            }
            t.announce_contention(monitor, Activity::EnteringMonitor);
            if !t.lock_or_unmount(monitor, frame.lock_tag())? {
                t.block_for_lock(monitor, frame.lock_tag());
            }
            t.announce_entry(monitor);
            Ok(())
        })
    }

    /// For JNI and the VM itself.
    pub fn lock(&mut self, object: Handle) {
        // SAFETY: the reference has just been read from a root.
        unsafe { self.lock_tagged(object.get(self).raw(), UNFRAMED) };
    }

    /// Like [`Thread::lock`], but fails where that would wait.
    pub fn try_lock(&mut self, object: Handle) -> bool {
        self.lock_at_once(object.get(self), UNFRAMED) || self.lock_if_only_kept(object, UNFRAMED)
    }

    /// # Safety
    /// As for [`Thread::lock_in_frame`].
    #[inline]
    pub unsafe fn lock_tagged(&mut self, raw: Ref, tag: u32) {
        // SAFETY: by the caller's word; it is not used once the thread has blocked.
        let object = unsafe { Obj::from_raw(raw) };
        if !self.lock_at_once(object, tag) {
            self.scope(|t| {
                let monitor = t.handle(object);
                if t.lock_if_only_kept(monitor, tag) {
                    return;
                }
                t.announce_contention(monitor, Activity::EnteringMonitor);
                t.block_for_lock(monitor, tag);
                t.announce_entry(monitor);
            });
        }
    }

    /// Enters a monitor that is free, or its own. Reaches no safepoint.
    #[inline]
    pub fn lock_at_once(&self, object: Obj<'_>, tag: u32) -> bool {
        let stays_locked = if try_lock(object, 0) {
            self.keep_if_due(object)
        } else if self.keeps(object.raw()) || self.has_entered(object.raw()) {
            true
        } else {
            return false;
        };
        self.locks.push(object, if stays_locked { tag | RECURSIVE } else { tag });
        true
    }

    /// Comes before any waiting for a monitor. One that another thread has merely kept does not count as contended.
    fn lock_if_only_kept(&mut self, monitor: Handle, tag: u32) -> bool {
        self.take_from_keeper(monitor);
        self.lock_at_once(monitor.get(self), tag)
    }

    #[cold]
    fn block_for_lock(&mut self, monitor: Handle, tag: u32) {
        let record = self.record();
        record.locks.push(self.contend(monitor, Activity::EnteringMonitor, 0), tag);
    }

    fn await_turn(&mut self) {
        let record = self.record();
        while record.queue_state.load(Acquire) == ENTERING {
            self.blocking(|| record.wakeup.wait(None));
        }
    }

    /// The thread has just queued. A missed announcement nearly always shows at once, so making sure can wait.
    fn see_announcement_through(&mut self, monitor: Handle) {
        if let Some(deadline) = PATIENCE.and_then(deadline_after) {
            let (record, object) = (self.record(), monitor.get(self));
            self.wake_heir_if_unlocked(object, object.header().load(SeqCst));
            while Instant::now() < deadline {
                if record.queue_state.load(Acquire) != ENTERING {
                    return;
                }
                self.blocking(|| record.wakeup.wait(Some(deadline)));
            }
        }
        self.confirm_announcement(monitor.get(self));
    }

    /// Follows [`announce_if_locked`], once the queues are unlocked. Afterwards an heir has been woken, or will be.
    pub(super) fn confirm_announcement(&self, object: Obj<'_>) {
        self.wake_heir_if_unlocked(object, fences::heavy_then_load(object.header()));
    }

    fn wake_heir_if_unlocked(&self, object: Obj<'_>, header: u64) {
        if header & (LOCKED | CONTENDED) == CONTENDED {
            self.wake_heir(object);
        }
    }

    /// Gets the lock, and returns its object. `inherited` is `CONTENDED` for an heir.
    #[cold]
    fn contend(&mut self, monitor: Handle, activity: Activity, mut inherited: u64) -> Obj<'_> {
        let record = self.record();
        set_root(&record.blocked_on, monitor.get(self));
        loop {
            self.await_turn();
            let object = monitor.get(self);
            if spin(self, object, inherited) {
                if !self.must_stop_for_suspension() {
                    break;
                }
                // Taking it for a moment has passed the turn on to the next in line.
                self.let_go(object);
                self.wait_while_suspended();
                inherited = 0;
                continue;
            }
            let mut queues = Queues::of(self, object);
            if announce_if_locked(object).is_some() {
                queues.join(Line::Blocked, Waiter::Blocked(record), inherited != 0);
                if record.details.activity.get() != activity {
                    record.set_activity(self, activity);
                }
                record.queue_state.store(ENTERING, Release);
                inherited = CONTENDED;
                drop(queues);
                self.see_announcement_through(monitor);
            }
        }
        if record.details.activity.get() != Activity::Running {
            record.set_activity(self, Activity::Running);
        }
        record.blocked_on.clear();
        monitor.get(self)
    }

    /// `monitorexit`.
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
        if fences::clear_then_load(object.header(), LOCKED as u8) & CONTENDED != 0 {
            self.wake_heir(object);
        }
    }

    /// Follows an unlock that found `CONTENDED`. Reaches no safepoint.
    #[cold]
    pub fn wake_heir(&self, object: Obj<'_>) {
        if object.header().fetch_and(!CONTENDED, SeqCst) & CONTENDED == 0 {
            return;
        }
        let mut queues = Queues::of(self, object);
        let heirs = [Line::Blocked, Line::Unmounted].map(|line| queues.take_first(line));
        if let [_, Some(Waiter::Unmounted(heir))] = &heirs {
            heir.get(self).set_queue_state(UNQUEUED);
        }
        drop(queues);
        for heir in heirs.into_iter().flatten() {
            match heir {
                Waiter::Blocked(heir) => {
                    heir.queue_state.store(UNQUEUED, Release);
                    heir.wakeup.signal();
                }
                Waiter::Unmounted(heir) => heir.hand_to_unblocker(),
            }
        }
    }

    /// For an heir that is not going to try for the lock soon: the next in line is woken instead.
    pub(crate) fn pass_turn_on(&self, object: Obj<'_>) {
        while announce_if_locked(object).is_none() {
            if try_lock(object, CONTENDED) {
                return self.let_go(object);
            }
        }
        self.confirm_announcement(object);
    }

    /// Runs `body` in the object's monitor.
    pub fn synchronized<R>(&mut self, object: Handle, body: impl FnOnce(&mut Thread) -> R) -> R {
        self.lock(object);
        let result = body(self);
        let is_ours = |entry: Entry| entry.object == object.slot().get() && entry.owner() == UNFRAMED;
        self.locks.entries().rposition(is_ours).inspect(|&index| self.unlock_entry(index));
        result
    }

    /// `Thread.holdsLock`.
    pub fn holds_lock(&self, object: Obj<'_>) -> bool {
        object.header().load(Relaxed) & LOCKED != 0 && self.has_entered(object.raw())
    }

    fn check_owner(&mut self, object: Handle) -> Result<()> {
        if !self.holds_lock(object.get(self)) {
            throw!(self, IllegalMonitorState, "current thread is not owner");
        }
        Ok(())
    }

    /// `Object.wait`. The thread's entries for the object stay on its lock stack meanwhile.
    pub fn wait(&mut self, handle: Handle, timeout: Option<Duration>) -> Result<()> {
        self.check_owner(handle)?;
        self.announce_wait(handle, timeout);
        if let Err(thrown) = self.throw_if_interrupted(None) {
            self.announce_end_of_wait(handle, false);
            return Err(thrown);
        }
        self.stop_keeping_held_locks();
        self.wait_unmounted(handle, timeout)?;
        let (record, object) = (self.record(), handle.get(self));
        set_root(&record.blocked_on, object);
        record.set_activity(self, Activity::Waiting { timed: timeout.is_some() });
        record.queue_state.store(WAITING, Release);
        let ticket = Queues::of(self, object).join(Line::Waiting, Waiter::Blocked(record), false);
        object.header().fetch_or(WAITERS, Relaxed);
        self.let_go(object);

        self.block_until(timeout.and_then(deadline_after), || record.queue_state.load(Acquire) != WAITING);

        let mut queues = Queues::of(self, handle.get(self));
        let was_notified = record.queue_state.load(Acquire) != WAITING;
        if !was_notified {
            queues.leave(Line::Waiting, ticket);
            record.queue_state.store(UNQUEUED, Release);
        }
        drop(queues);
        self.await_turn();
        self.announce_end_of_wait(handle, !was_notified && !self.is_interrupted() && !self.must_throw());
        let is_contended = !was_notified && handle.get(self).header().load(Relaxed) & LOCKED != 0;
        if is_contended {
            self.announce_contention(handle, Activity::ReenteringMonitor);
        }
        self.contend(handle, Activity::ReenteringMonitor, if was_notified { CONTENDED } else { 0 });
        if is_contended {
            self.announce_entry(handle);
        }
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
        let mut queues = Queues::of(self, object);
        while let Some(waiter) = queues.take_first(Line::Waiting) {
            match waiter {
                Waiter::Blocked(thread) => {
                    thread.set_activity(self, Activity::ReenteringMonitor);
                    thread.queue_state.store(ENTERING, Release);
                    queues.join(Line::Blocked, waiter, false);
                }
                Waiter::Unmounted(root) => unmounting::notify(self, &mut queues, root),
            }
            object.header().fetch_or(CONTENDED, SeqCst);
            if !all {
                return Ok(());
            }
        }
        object.header().fetch_and(!WAITERS, Relaxed);
        Ok(())
    }
}
