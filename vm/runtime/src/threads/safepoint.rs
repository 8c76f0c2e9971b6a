//! Stopping threads: all at once for a pause, or each by itself for a handshake.
//!
//! Whoever holds the thread list sets `STOP` in a thread's poll word, then waits until that thread is not running. A
//! thread sets `running` before it reads its poll word, so one of the two always sees the other. For a thread that
//! comes from native code, the requester supplies the fence between those two steps (see [`fences`]).
//!
//! The requester does a handshake's work, whether the other thread waits at its next poll or was blocked anyway. Having
//! that thread do it was turned down: the work could then use neither the requester's handles nor its objects.

use super::{AtomicU32, JavaThread, Thread, dormancy, fences, futex};
use crate::events::{self, Kind, Report};
use crate::{Obj, Result, set_root, vm};
use rjava_locks::{Mutex, MutexGuard, Rank, assert_may_stop, rank};
use std::marker::PhantomData;
use std::sync::atomic::Ordering::*;
use std::time::Instant;

pub const STOP: u32 = 1;
const THROW: u32 = 2;
pub(super) const SUSPEND: u32 = 4;
const MEMORY_FAULT: u32 = 8;
/// Comes with `STOP` for a handshake, which is usually over sooner than a sleeper could be woken.
const BRIEFLY: u32 = 16;
/// The thread must not run before it is [awake](dormancy) again.
pub(super) const DORMANT: u32 = 32;
/// The thread has allocated objects that listeners are to hear of.
pub(crate) const ANNOUNCE: u32 = 1 << 8;

static THREADS: Mutex<rank::Threads, Vec<&'static JavaThread>> = Mutex::new(Vec::new());
/// Counts the times that stopped threads have been let go. They sleep on it.
static RESUMPTIONS: AtomicU32 = AtomicU32::new(0);

/// All threads, oldest first. While it is held, none comes or goes and no other thread stops any.
pub struct ThreadList(MutexGuard<'static, Vec<&'static JavaThread>>);

/// Every thread but the holder is stopped, until this is dropped. The holder must reach no safepoint meanwhile.
pub struct World {
    list: ThreadList,
    reason: &'static str,
    began: Instant,
    stopped: Instant,
}

/// A thread whose stack and record can be read, since it is stopped or is the reader itself.
#[derive(Clone, Copy)]
pub struct StoppedThread<'a>(&'static JavaThread, PhantomData<&'a ThreadList>);

impl ThreadList {
    /// For a thread that is not attached.
    pub(super) fn from_outside() -> ThreadList {
        ThreadList(THREADS.lock())
    }

    pub fn threads(&self) -> &[&'static JavaThread] {
        &self.0
    }

    pub(super) fn add(&mut self, thread: &'static JavaThread) {
        self.0.push(thread);
        dormancy::add(thread);
    }

    pub(super) fn remove(&mut self, thread: &JavaThread) {
        self.0.retain(|other| !std::ptr::eq(*other, thread));
        dormancy::remove(thread);
    }

    /// Logs show the reason. Where HotSpot has such a pause, it is the name that readers of logs know it by.
    pub fn stop(self, t: &Thread, reason: &'static str) -> World {
        if events::is_wanted(Kind::PauseStart) {
            events::report(Report::PauseStart { reason });
        }
        let began = Instant::now();
        let awake = dormancy::begin_pause();
        let others = || awake.iter().filter(|other| !std::ptr::eq(**other, t.record()));
        others().for_each(|other| other.context.request(STOP));
        fences::heavy();
        for other in others() {
            (0..).take_while(|_| other.running.load(SeqCst) != 0).for_each(futex::back_off);
        }
        let stopped = Instant::now();
        vm().statistics.pauses.fetch_add(1, Relaxed);
        vm().statistics.pause_sync_time.fetch_add((stopped - began).as_nanos() as u64, Relaxed);
        World { list: self, reason, began, stopped }
    }

    /// Runs `action` while one listed thread is stopped. The others go on, but no object moves.
    pub fn handshake<R>(
        &self,
        t: &Thread,
        other: &'static JavaThread,
        action: impl FnOnce(StoppedThread<'_>) -> R,
    ) -> R {
        let (mut action, mut result) = (Some(action), None);
        self.handshake_each(t, &[other], |stopped| result = action.take().map(|action| action(stopped)));
        result.expect("one turn for one thread")
    }

    /// A handshake with each of some listed threads, in the order in which they stop. None waits for another.
    pub fn handshake_each(
        &self,
        t: &Thread,
        others: &[&'static JavaThread],
        mut action: impl FnMut(StoppedThread<'_>),
    ) {
        let is_requester = |other: &JavaThread| std::ptr::eq(other, t.record());
        let mut awaited = others.to_vec();
        awaited.iter().filter(|other| !is_requester(other)).for_each(|other| other.context.request(STOP | BRIEFLY));
        fences::heavy();
        let mut attempts = 0;
        while !awaited.is_empty() {
            let before = awaited.len();
            for other in awaited.extract_if(.., |other| is_requester(other) || other.running.load(SeqCst) == 0) {
                action(StoppedThread(other, PhantomData));
                other.context.poll.fetch_and(!(STOP | BRIEFLY), SeqCst);
            }
            if awaited.len() < before {
                wake_stopped_threads();
            } else {
                futex::back_off(attempts);
                attempts = attempts.saturating_add(1);
            }
        }
    }
}

fn wake_stopped_threads() {
    RESUMPTIONS.fetch_add(1, SeqCst);
    futex::wake_all(&RESUMPTIONS);
}

impl StoppedThread<'_> {
    pub fn record(self) -> &'static JavaThread {
        self.0
    }
}

impl std::ops::Deref for StoppedThread<'_> {
    type Target = JavaThread;

    fn deref(&self) -> &JavaThread {
        self.0
    }
}

impl World {
    pub fn threads(&self) -> &[&'static JavaThread] {
        self.list.threads()
    }

    /// The others are dormant: they have no buffer, kept lock, critical section or recent root.
    pub(crate) fn awake_threads(&self) -> Vec<&'static JavaThread> {
        dormancy::awake_threads()
    }

    pub fn stopped(&self, thread: &'static JavaThread) -> StoppedThread<'_> {
        StoppedThread(thread, PhantomData)
    }

    /// Visits every object, dead ones too.
    pub fn for_each_object<'t>(&self, _: &'t Thread, mut visit: impl FnMut(Obj<'t>)) {
        self.retire_buffers();
        let mut visit = |object: Obj<'t>| {
            if !object.stands_for_version() {
                visit(object);
            }
        };
        // SAFETY: the world is stopped and the buffers are retired, so the objects are whole and stay where they are.
        unsafe { vm().heap.for_each_object(|raw| visit(Obj::from_raw(raw))) };
    }

    pub(crate) fn retire_buffers(&self) {
        self.awake_threads().iter().for_each(|thread| vm().heap.retire(&thread.tlab));
    }
}

impl Drop for World {
    fn drop(&mut self) {
        dormancy::end_pause();
        wake_stopped_threads();
        vm().statistics.pause_time.fetch_add(self.began.elapsed().as_nanos() as u64, Relaxed);
        if events::is_wanted(Kind::PauseEnd) {
            events::report(Report::PauseEnd { reason: self.reason, began: self.began, stopped: self.stopped });
        }
    }
}

impl JavaThread {
    /// # Safety
    /// This is the calling thread's record. It uses no object, handle or `Thread` until it starts running again.
    #[inline]
    pub unsafe fn stop_running(&self) {
        self.running.store(0, Release);
    }

    /// Waits for the end of any pause or handshake.
    #[inline]
    pub(super) fn start_running(&self) {
        assert_may_stop();
        self.running.swap(1, SeqCst);
        if self.context.poll.load(SeqCst) & (STOP | DORMANT) != 0 {
            self.wait_while_stopped();
        }
    }

    #[cold]
    fn wait_while_stopped(&self) {
        loop {
            let resumptions = RESUMPTIONS.load(SeqCst);
            let poll = self.context.poll.load(SeqCst);
            if poll & DORMANT != 0 {
                self.rouse();
                continue;
            }
            if poll & STOP == 0 {
                return;
            }
            self.running.store(0, Release);
            if self.context.poll.load(Relaxed) & BRIEFLY == 0 || !futex::changes_soon(&RESUMPTIONS, resumptions) {
                futex::wait(&RESUMPTIONS, resumptions, None);
            }
            self.running.swap(1, SeqCst);
        }
    }

    /// `Thread.stop`.
    pub fn throw_later(&self, exception: Obj<'_>) {
        set_root(&self.stop_exception, exception);
        self.rouse();
        self.context.request(THROW);
        self.wakeup.signal();
    }

    /// For its own signal handlers: runs `body` while no other thread can stop it, and no object moves. `None` if a pause
    /// or a handshake has begun.
    pub(crate) fn undisturbed<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        let was_running = self.running.swap(1, SeqCst);
        let is_disturbed = self.context.poll.load(SeqCst) & (STOP | DORMANT) != 0 || crate::gc::is_collecting();
        let result = (!is_disturbed).then(body);
        self.running.store(was_running, Release);
        result
    }

    /// Makes its next poll throw an `InternalError`. Safe to call in a signal handler.
    pub fn report_memory_fault(&self) {
        self.context.request(MEMORY_FAULT);
    }

    pub fn has_memory_fault(&self) -> bool {
        self.context.poll.load(SeqCst) & MEMORY_FAULT != 0
    }

    pub(super) fn must_throw(&self) -> bool {
        self.context.poll.load(Relaxed) & THROW != 0 && !self.details.mount.defers_requests()
    }
}

impl Thread {
    /// Lets a thread that is in native code touch the heap, once any pause is over and it is not suspended.
    ///
    /// # Safety
    /// As for [`Thread::from_record`].
    #[inline]
    pub unsafe fn resume(record: &'static JavaThread) -> Thread {
        // SAFETY: by the caller's word.
        let mut t = unsafe { Thread::from_record(record) };
        t.leave_native_code();
        t
    }

    /// For a thread in native code: runs `body`, which reaches no safepoint, unless something has been asked of the thread.
    ///
    /// # Safety
    /// As for [`Thread::from_record`].
    #[inline(always)]
    pub unsafe fn briefly<R>(record: &'static JavaThread, body: impl FnOnce(&Thread) -> Option<R>) -> Option<R> {
        record.running.store(1, Relaxed);
        fences::light();
        // SAFETY: by the caller's word.
        unsafe {
            let result = if record.context.poll.load(Acquire) == 0 { body(&Thread::from_record(record)) } else { None };
            record.stop_running();
            result
        }
    }

    /// Runs a native library's code, or an agent's.
    #[inline]
    pub fn natively<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.details.in_native.set(true);
        // SAFETY: objects borrow the thread and handles need it, and the body cannot have it.
        unsafe { self.stop_running() };
        let result = body();
        self.return_from_native_code();
        result
    }

    /// The end of [`Thread::natively`], for a stub that does the rest. The thread may be running already.
    #[inline]
    pub fn return_from_native_code(&mut self) {
        self.leave_native_code();
        self.details.in_native.set(false);
    }

    #[inline]
    fn leave_native_code(&mut self) {
        #[cold]
        fn wait(mut t: Thread) {
            t.wait_while_stopped();
            t.wait_while_suspended();
        }

        assert_may_stop();
        self.running.store(1, Relaxed);
        fences::light();
        if self.context.poll.load(Acquire) & (STOP | DORMANT | SUSPEND) != 0 {
            // SAFETY: this thread is borrowed meanwhile. A copy lets the caller's stay in a register.
            wait(unsafe { Thread::from_record(self.record()) });
        }
    }

    /// A thread can always read its own stack.
    pub fn as_stopped(&self) -> StoppedThread<'_> {
        StoppedThread(self.record(), PhantomData)
    }

    /// Runs code that may take long and does not touch the heap.
    #[inline]
    pub fn blocking<R>(&mut self, body: impl FnOnce() -> R) -> R {
        struct RunsAgain(&'static JavaThread);

        impl Drop for RunsAgain {
            #[inline]
            fn drop(&mut self) {
                self.0.start_running();
            }
        }

        // SAFETY: objects borrow the thread and handles need it, and the body cannot have it.
        unsafe { self.stop_running() };
        let _even_after_a_panic = RunsAgain(self.record());
        body()
    }

    /// Takes a lock whose holder may reach a safepoint. The collector must not need it.
    pub fn acquire<'m, R: Rank, T>(&mut self, mutex: &'m Mutex<R, T>) -> MutexGuard<'m, T> {
        mutex.try_lock().unwrap_or_else(|| self.blocking(|| mutex.lock()))
    }

    pub fn thread_list(&mut self) -> ThreadList {
        ThreadList(self.acquire(&THREADS))
    }

    pub fn stop_the_world(&mut self, reason: &'static str) -> World {
        self.thread_list().stop(self, reason)
    }

    /// Does what other threads have asked for.
    #[inline]
    pub fn poll(&mut self) -> Result<()> {
        assert_may_stop();
        if self.context.poll.load(Relaxed) == 0 { Ok(()) } else { self.serve_requests() }
    }

    #[cold]
    fn serve_requests(&mut self) -> Result<()> {
        self.wait_while_suspended();
        self.wait_while_stopped();
        if self.details.mount.defers_requests() {
            return Ok(());
        }
        self.announce_allocations();
        // Ending a frame by force drops what is pending, so the exception waits for the next poll.
        let may_throw = !self.must_end_frame() && self.context.poll.fetch_and(!THROW, SeqCst) & THROW != 0;
        if may_throw && self.stop_exception.get().is_some() {
            set_root(self.pending_slot(), self.load(&self.stop_exception));
            self.stop_exception.clear();
        }
        self.check()?;
        if self.context.poll.fetch_and(!MEMORY_FAULT, SeqCst) & MEMORY_FAULT != 0 {
            return Err(self.throw(crate::Exception::Internal, "a fault occurred in an unsafe memory access operation"));
        }
        Ok(())
    }
}
