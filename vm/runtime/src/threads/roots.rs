//! A thread's roots, as collections see them.
//!
//! A root is *settled* once a collection has visited it and found null or a settled object, until it is written again.
//! The others are *recent*. Each of a thread's three stacks has its settled roots at the bottom:
//!
//! | Stack | Settled |
//! |---|---|
//! | Frames | From the [watermark](crate::execution::watermark) down |
//! | Locks | From the newest entry of those frames down |
//! | Handles | Below a count, which falls when a slot is used again |
//!
//! The few other roots are recent, unless the thread is [dormant](super::dormancy). Then it has no recent ones.

use super::lock_stack::{Entry, UNFRAMED};
use super::{FRAMES_IN_A_PIECE, JavaThread, StoppedThread, Thread, World};
use crate::execution::Frame;
use crate::execution::frames::{frames_and_barriers, frames_and_barriers_from};
use crate::{Class, vm};
use rjava_heap::{Ref, Slot};
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;

/// Some of what a thread's settled roots hold. The objects are current until the reader's next safepoint.
#[derive(Default)]
pub struct SettledRoots {
    pub objects: Vec<Ref>,
    /// Those that the frames keep loaded.
    pub classes: FxHashSet<&'static Class>,
}

impl JavaThread {
    pub fn own_roots(&self) -> [&Slot; 7] {
        [
            &self.object,
            &self.current,
            &self.scoped_value_cache,
            &self.blocked_on,
            &self.stop_exception,
            &self.details.debuggee.in_flight,
            self.pending_slot(),
        ]
    }

    /// All of them, for a full collection. Those that are settled stay so.
    pub(crate) fn visit_roots(&self, visit: &mut dyn FnMut(&Slot)) {
        self.visit_unstacked_roots(visit);
        self.handles.visit(visit);
        self.locks.visit(0..self.locks.count(), visit);
        frames_and_barriers(self).for_each(|frame| frame.visit_roots_or_segment(visit));
    }

    /// For a young collection, which has retired the thread's buffer and taken its kept locks. Any thread may call it,
    /// and several at once for different ones. `running` gets the classes of the frames that are visited.
    pub(crate) fn visit_recent_roots(
        &self,
        visit: &mut dyn FnMut(&Slot),
        mut running: Option<&mut dyn FnMut(&'static Class)>,
    ) {
        let recent_locks = self.settled_lock_count()..self.locks.count();
        let hindering_lock = self.lock_that_hinders_watermark(recent_locks.start);
        let mut check = Check { visit, unsettled: 0 };
        self.visit_unstacked_roots(&mut |slot| _ = check.settles(slot));
        self.locks.visit(recent_locks, &mut |slot| _ = check.settles(slot));
        self.handles.visit_recent(|slot| check.settles(slot));
        self.raise_watermark(|frame| {
            if let Some(running) = &mut running {
                frame.classes_unless_barrier().for_each(running);
            }
            let before = check.unsettled;
            frame.visit_roots_or_segment(&mut |slot| _ = check.settles(slot));
            check.unsettled == before && hindering_lock.is_none_or(|entry| entry.is_younger_than(frame))
        });
        // Signal handlers and stack walks read and thaw frozen frames without rousing the thread.
        let can_be_dormant = self.running.load(Relaxed) == 0 && self.details.barrier.get().is_none();
        self.details.is_settled.store(can_be_dormant && check.unsettled == 0, Relaxed);
    }

    fn visit_unstacked_roots(&self, visit: &mut dyn FnMut(&Slot)) {
        self.own_roots().into_iter().for_each(&mut *visit);
        self.visit_unannounced(visit);
    }

    fn settled_lock_count(&self) -> usize {
        self.details.watermark.marked().map_or(0, |marked| self.locks.end_of(marked))
    }

    /// The oldest entry that a frame has made and that has an unsettled object in or below it.
    fn lock_that_hinders_watermark(&self, first: usize) -> Option<Entry> {
        let mut from_unsettled = self.locks.entries_from(first).skip_while(|entry| is_settled(entry.object));
        from_unsettled.find(|entry| entry.owner() != UNFRAMED)
    }
}

struct Check<'a> {
    visit: &'a mut dyn FnMut(&Slot),
    unsettled: usize,
}

impl Check<'_> {
    /// Judges before the visit, which may or may not update the slot at once.
    #[inline]
    fn settles(&mut self, slot: &Slot) -> bool {
        let settles = is_settled(slot.get());
        self.unsettled += usize::from(!settles);
        (self.visit)(slot);
        settles
    }
}

#[inline]
fn is_settled(object: Option<Ref>) -> bool {
    object.is_none_or(|object| vm().heap.is_settled(object))
}

impl Thread {
    /// Reads the settled roots of another thread, which is stopped for one piece at a time. Pauses may come between the
    /// pieces. A root that is left out has become recent meanwhile, or has ended. Only one thread may do this at a time.
    pub fn read_settled_roots(&mut self, other: &'static JavaThread, mut take: impl FnMut(&Thread, SettledRoots)) {
        let mut is_first = true;
        while let Some((piece, has_more)) = self.handshake_unless_ended(other, |other| other.read_piece(is_first)) {
            take(self, piece);
            if !has_more {
                return;
            }
            is_first = false;
            self.let_list_go_round();
        }
    }
}

impl StoppedThread<'_> {
    /// Also returns whether there are more.
    fn read_piece(self, is_first: bool) -> (SettledRoots, bool) {
        let (watermark, mut piece) = (&self.details.watermark, SettledRoots::default());
        if is_first {
            watermark.unread.set(watermark.marked());
            let read = &mut |slot: &Slot| piece.objects.extend(slot.get());
            self.handles.visit_settled(read);
            if self.is_dormant() {
                self.visit_unstacked_roots(read);
                self.locks.visit(0..self.locks.count(), read);
                self.frames_above_watermark().for_each(|frame| piece.read(frame));
            } else {
                self.locks.visit(0..self.settled_lock_count(), read);
            }
        }
        let mut frames = watermark.unread.get().into_iter().flat_map(frames_and_barriers_from);
        frames.by_ref().take(FRAMES_IN_A_PIECE).for_each(|frame| piece.read(frame));
        watermark.unread.set(frames.next());
        (piece, watermark.unread.get().is_some())
    }
}

impl SettledRoots {
    fn read(&mut self, frame: Frame) {
        frame.visit_roots_or_segment(&mut |slot| self.objects.extend(slot.get()));
        self.classes.extend(frame.classes_unless_barrier());
    }
}

impl World {
    /// Follows a full collection, which has visited every root, so that the next young one need not.
    pub(crate) fn settle_threads(&self) {
        self.awake_threads().iter().for_each(|thread| thread.visit_recent_roots(&mut |_| (), None));
    }

    /// Follows a write into a frame that is not running.
    pub(crate) fn unsettle(&self, frame: Frame) {
        let has_frame = |(low, high)| (low..high).contains(&frame.base());
        for thread in self.threads().iter().filter(|thread| has_frame(thread.details.stack.get())) {
            thread.details.watermark.remove();
            thread.rouse();
        }
    }

    /// For `-XX:+VerifyHeap`: checks the threads' roots that a young collection is about to skip.
    pub(crate) fn verify_settled_roots(&self) {
        for &thread in self.threads() {
            thread.verify_watermark();
            let reading_in_progress = thread.details.watermark.unread.get();
            for index in 0.. {
                let (piece, has_more) = self.stopped(thread).read_piece(index == 0);
                let unsettled = piece.objects.into_iter().find(|&object| !vm().heap.is_settled(object));
                assert_eq!(unsettled, None, "a settled root of a thread holds an object that is not settled");
                if !has_more {
                    break;
                }
            }
            thread.details.watermark.unread.set(reading_in_progress);
        }
    }
}
