//! Stopping the world.
//!
//! Whoever holds the thread list sets `STOP` in each thread's poll word, then waits until none is running. A thread
//! sets `running` before it reads its poll word, so one of the two always sees the other.

use super::{AtomicU32, JavaThread, Thread, futex};
use crate::{Obj, Result, set_root, vm};
use parking_lot::{Mutex, MutexGuard};
use std::sync::atomic::Ordering::*;
use std::time::Instant;

pub const STOP: u32 = 1;
const THROW: u32 = 2;
const SUSPEND: u32 = 4;
const MEMORY_FAULT: u32 = 8;

static THREADS: Mutex<Vec<&'static JavaThread>> = Mutex::new(Vec::new());
/// 1 during a pause.
static PAUSED: AtomicU32 = AtomicU32::new(0);

/// All threads, oldest first. While it is held, none comes or goes and no other thread stops the world.
pub struct ThreadList(pub(super) MutexGuard<'static, Vec<&'static JavaThread>>);

/// Every thread but the holder is stopped, until this is dropped. The holder must reach no safepoint meanwhile.
pub struct World {
    list: ThreadList,
    since: Instant,
}

impl ThreadList {
    /// For a thread that is not attached.
    pub(super) fn from_outside() -> ThreadList {
        ThreadList(THREADS.lock())
    }

    pub fn threads(&self) -> &[&'static JavaThread] {
        &self.0
    }

    pub fn stop(self, t: &Thread) -> World {
        let since = Instant::now();
        let others = || self.0.iter().filter(|other| !std::ptr::eq(**other, t.record()));
        PAUSED.store(1, SeqCst);
        others().for_each(|other| other.context.request(STOP));
        for other in others() {
            (0..).take_while(|_| other.running.load(SeqCst) != 0).for_each(futex::back_off);
        }
        vm().statistics.pauses.fetch_add(1, Relaxed);
        vm().statistics.pause_sync_time.fetch_add(since.elapsed().as_nanos() as u64, Relaxed);
        World { list: self, since }
    }
}

impl World {
    pub fn threads(&self) -> &[&'static JavaThread] {
        self.list.threads()
    }

    /// Visits every object, dead ones too.
    pub fn for_each_object<'t>(&self, _: &'t Thread, mut visit: impl FnMut(Obj<'t>)) {
        self.retire_buffers();
        // SAFETY: the world is stopped and the buffers are retired, so the objects are whole and stay where they are.
        unsafe { vm().heap.for_each_object(|raw| visit(Obj::from_raw(raw))) };
    }

    pub(crate) fn retire_buffers(&self) {
        self.threads().iter().for_each(|thread| vm().heap.retire(&thread.tlab));
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.threads().iter().for_each(|thread| _ = thread.context.poll.fetch_and(!STOP, SeqCst));
        PAUSED.store(0, SeqCst);
        futex::wake_all(&PAUSED);
        vm().statistics.pause_time.fetch_add(self.since.elapsed().as_nanos() as u64, Relaxed);
    }
}

impl JavaThread {
    /// From here on the thread must not touch the heap.
    #[inline]
    pub fn stop_running(&self) {
        self.running.store(0, Release);
    }

    /// Waits for the end of any pause.
    #[inline]
    pub fn start_running(&self) {
        self.running.swap(1, SeqCst);
        if self.context.poll.load(SeqCst) & STOP != 0 {
            self.sit_out_pause();
        }
    }

    #[cold]
    fn sit_out_pause(&self) {
        while self.context.poll.load(SeqCst) & STOP != 0 {
            self.stop_running();
            futex::wait(&PAUSED, 1, None);
            self.running.swap(1, SeqCst);
        }
    }

    /// `Thread.suspend` and `Thread.resume`. The thread stops when it next runs Java code.
    pub fn set_suspended(&self, suspended: bool) {
        if suspended {
            self.context.request(SUSPEND);
        } else {
            self.context.poll.fetch_and(!SUSPEND, SeqCst);
            self.wakeup.signal();
        }
    }

    pub fn is_suspended(&self) -> bool {
        self.context.poll.load(Relaxed) & SUSPEND != 0
    }

    /// `Thread.stop`.
    pub fn throw_later(&self, exception: Obj<'_>) {
        set_root(&self.stop_exception, exception);
        self.context.request(THROW);
        self.wakeup.signal();
    }

    /// Makes its next poll throw an `InternalError`. Safe to call in a signal handler.
    pub fn report_memory_fault(&self) {
        self.context.request(MEMORY_FAULT);
    }

    pub fn has_memory_fault(&self) -> bool {
        self.context.poll.load(SeqCst) & MEMORY_FAULT != 0
    }

    pub(super) fn must_throw(&self) -> bool {
        self.context.poll.load(Relaxed) & THROW != 0
    }
}

impl Thread {
    /// Runs code that may take long and does not touch the heap.
    #[inline]
    pub fn blocking<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.stop_running();
        let result = body();
        self.start_running();
        result
    }

    /// Takes a lock whose holder may reach a safepoint. The collector must not need it.
    pub fn acquire<'m, T>(&mut self, mutex: &'m Mutex<T>) -> MutexGuard<'m, T> {
        mutex.try_lock().unwrap_or_else(|| self.blocking(|| mutex.lock()))
    }

    pub fn thread_list(&mut self) -> ThreadList {
        ThreadList(self.acquire(&THREADS))
    }

    pub fn stop_the_world(&mut self) -> World {
        self.thread_list().stop(self)
    }

    /// Does what other threads have asked for.
    #[inline]
    pub fn poll(&mut self) -> Result<()> {
        if self.context.poll.load(Relaxed) == 0 { Ok(()) } else { self.serve_requests() }
    }

    #[cold]
    fn serve_requests(&mut self) -> Result<()> {
        self.sit_out_pause();
        let record = self.record();
        while self.is_suspended() {
            self.blocking(|| record.wakeup.wait(None));
        }
        if self.context.poll.fetch_and(!THROW, SeqCst) & THROW != 0 && self.stop_exception.get().is_some() {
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
