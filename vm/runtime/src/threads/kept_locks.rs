//! Monitors that a thread keeps locked after it has left them, so that it can enter again without an atomic operation.
//!
//! Most monitors are only ever used by one thread. A kept one is `LOCKED | KEPT` and stands in its keeper's table, which
//! takes the place of an outermost entry: all its entries on the lock stack are `RECURSIVE`. Java code cannot tell.
//!
//! Compiled code counts the locks that it takes atomically, and the one that ends a period is kept. So the hot objects
//! are found without a word in the header or a policy for each class.
//!
//! Another thread that wants a kept monitor takes it from the keeper in a handshake. It first gives the object an
//! identity hash, as queueing would, and an object with a hash is never kept. So that happens once for each object at
//! most, and the rest of the monitor code never meets a kept one. It also lengthens the keeper's period, which bounds
//! the cost where objects pass from thread to thread. A collection ends all keeping, so the tables are no roots.

use super::monitor::{KEPT, LOCKED};
use super::{AtomicU32, JavaThread, StoppedThread, Thread};
use crate::{Handle, Obj};
use rjava_heap::{Ref, header};
use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

const SHORTEST_PERIOD: i32 = 256;
const LONGEST_PERIOD: i32 = 1 << 22;

/// The model checks have fewer places.
pub struct KeptLocks<const PLACES: usize = 256> {
    /// References, each at the index of its low byte, or 0. Other threads read them to find a keeper.
    pub objects: [AtomicU32; PLACES],
    /// Compiled code takes its slow path once it has made this negative.
    pub countdown: Cell<i32>,
    period: Cell<i32>,
    is_used: Cell<bool>,
}

impl<const PLACES: usize> Default for KeptLocks<PLACES> {
    fn default() -> Self {
        let (countdown, period) = (SHORTEST_PERIOD.into(), SHORTEST_PERIOD.into());
        KeptLocks { objects: [const { AtomicU32::new(0) }; _], countdown, period, is_used: false.into() }
    }
}

impl JavaThread {
    #[inline]
    fn place_to_keep(&self, object: Ref) -> &AtomicU32 {
        let places = &self.details.kept_locks.objects;
        &places[object.bits() as usize % places.len()]
    }

    #[inline]
    pub(super) fn keeps(&self, object: Ref) -> bool {
        self.place_to_keep(object).load(Acquire) == object.bits()
    }
}

impl StoppedThread<'_> {
    /// Before objects move, and when the thread ends.
    pub(crate) fn give_up_kept_locks(self) {
        if self.details.kept_locks.is_used.replace(false) {
            self.details.kept_locks.objects.iter().for_each(|place| self.give_up(place));
        }
    }

    /// Afterwards the object is locked as usual if the thread is in its monitor, and otherwise free.
    fn give_up(self, place: &AtomicU32) {
        // SAFETY: the tables are emptied before each collection, and none begins while the thread is stopped.
        let Some(object) = (unsafe { Obj::from_bits(place.load(Relaxed).into()) }) else { return };
        let is_held = self.locks.make_outermost(object.raw());
        // A thread that finds no keeper relies on the header being changed already.
        object.header().fetch_and(!if is_held { KEPT } else { KEPT | LOCKED }, SeqCst);
        place.store(0, Release);
    }
}

impl Thread {
    /// The thread has just locked the object, and has no entry for it yet. Returns whether it is kept from now on.
    #[inline]
    pub(super) fn keep_if_due(&self, object: Obj<'_>) -> bool {
        self.details.kept_locks.countdown.get() < 0 && self.keep(object)
    }

    #[cold]
    fn keep(&self, object: Obj<'_>) -> bool {
        let (kept, place) = (&self.details.kept_locks, self.place_to_keep(object.raw()));
        kept.period.update(|period| (period - period / 128).max(SHORTEST_PERIOD));
        kept.countdown.set(kept.period.get());
        if object.assigned_hash() != 0 {
            return false;
        }
        self.as_stopped().give_up(place);
        // Whoever sees the bit must find the keeper.
        place.store(object.raw().bits(), Relaxed);
        let mark = |word| (header::hash(word) == 0).then_some(word | KEPT);
        let is_kept = object.header().fetch_update(SeqCst, Relaxed, mark).is_ok();
        if !is_kept {
            place.store(0, Relaxed);
        }
        kept.is_used.set(true);
        is_kept
    }

    /// For a thread whose entries are about to leave it, or to stand for monitors that it has let go of.
    pub(crate) fn stop_keeping_held_locks(&self) {
        let held = self.locks.entries().filter_map(|entry| entry.object);
        held.filter(|&object| self.keeps(object))
            .for_each(|object| self.as_stopped().give_up(self.place_to_keep(object)));
    }

    /// For a monitor that another thread has locked. Afterwards it is not kept, and never will be.
    pub(super) fn take_from_keeper(&mut self, monitor: Handle) {
        monitor.get(self).identity_hash(self);
        if !monitor.get(self).is_kept() {
            return;
        }
        let list = self.thread_list();
        let object = monitor.get(self).raw();
        // A thread that is giving it up can still have it in its table when the next one keeps it already.
        for keeper in list.threads().iter().filter(|thread| thread.keeps(object)) {
            list.handshake(self, keeper, |keeper| {
                if keeper.keeps(object) {
                    keeper.give_up(keeper.place_to_keep(object));
                    keeper.details.kept_locks.period.update(|period| (4 * period).min(LONGEST_PERIOD));
                }
            });
        }
    }
}
