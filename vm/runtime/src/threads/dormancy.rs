//! Threads that pauses need not touch at all.
//!
//! A thread becomes *dormant* at the end of a collection that has found all of its roots settled. It leaves the list of
//! those that are *awake*, and keeps `DORMANT` in its poll word. Whatever would let it run again sees that bit where it
//! would see `STOP`, and first puts it back on the list: stopped, if a pause has begun. So only the threads that have run
//! lately are stopped, let go, and asked for their buffers, kept locks and roots.

use super::JavaThread;
use super::safepoint::{DORMANT, STOP};
use rjava_locks::{Mutex, rank};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

static AWAKE: Mutex<rank::Leaf, Awake> = Mutex::new(Awake { threads: Vec::new(), are_stopped: false });

struct Awake {
    threads: Vec<&'static JavaThread>,
    are_stopped: bool,
}

pub(super) fn add(thread: &'static JavaThread) {
    AWAKE.lock().threads.push(thread);
}

pub(super) fn remove(thread: &JavaThread) {
    AWAKE.lock().threads.retain(|other| !std::ptr::eq(*other, thread));
}

pub(super) fn awake_threads() -> Vec<&'static JavaThread> {
    AWAKE.lock().threads.clone()
}

/// Returns the threads that may be running. Any other will stop by itself.
pub(super) fn begin_pause() -> Vec<&'static JavaThread> {
    let mut awake = AWAKE.lock();
    awake.are_stopped = true;
    awake.threads.clone()
}

/// Takes back `STOP` from all threads.
pub(super) fn end_pause() {
    let mut awake = AWAKE.lock();
    awake.are_stopped = false;
    awake.threads.retain(|thread| {
        let is_settled = thread.details.is_settled.load(Relaxed);
        if is_settled {
            thread.details.is_settled.store(false, Relaxed);
            thread.context.poll.fetch_or(DORMANT, SeqCst);
        }
        thread.context.poll.fetch_and(!STOP, SeqCst);
        !is_settled
    });
}

impl JavaThread {
    pub(super) fn is_dormant(&self) -> bool {
        self.context.poll.load(SeqCst) & DORMANT != 0
    }

    /// For the thread itself, or for a running one that writes a root of it.
    #[cold]
    pub(super) fn rouse(&self) {
        let mut awake = AWAKE.lock();
        self.details.is_settled.store(false, Relaxed);
        if !self.is_dormant() {
            return;
        }
        // SAFETY: records are never freed.
        awake.threads.push(unsafe { &*std::ptr::from_ref(self) });
        if awake.are_stopped {
            self.context.request(STOP);
        }
        self.context.poll.fetch_and(!DORMANT, SeqCst);
    }
}
