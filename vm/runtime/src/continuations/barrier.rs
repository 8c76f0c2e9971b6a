//! The frames of a mounted continuation that are still frozen.
//!
//! They keep their room on the stack, so a stack overflows at one depth whether or not it has yielded on the way. A
//! *barrier* stands in for them: a frame with the continuation's bottom as its base, a stub as its return address and
//! the next segment as its only root. Whatever reaches it, a return, an exception or a stack walk, thaws that segment in
//! place, and puts its locks on the lock stack.
//!
//! A thread has at most one barrier, since it thaws everything before it enters a nested continuation.

use super::segment::{Segment, link_callee_to};
use crate::execution::Frame;
use crate::{JavaThread, Obj, vm};
use rjava_arch::convention::Anchor;
use rjava_heap::{Ref, Slot};
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::sync::atomic::compiler_fence;

impl Frame {
    /// For a barrier, the root of the segment that it stands for.
    #[inline]
    pub(crate) fn frozen_callers(self) -> Option<&'static Slot> {
        // SAFETY: a barrier has that root above its return address.
        (self.pc() == vm().stubs.frozen_caller).then(|| unsafe { Slot::at(self.anchor().return_slot + 8) })
    }
}

/// These are for the thread itself, or for another while it is stopped, but not for a collection.
impl JavaThread {
    /// The frame itself or, for the barrier, the frame that now takes its place.
    #[inline]
    pub(crate) fn thawed(&self, frame: Frame) -> Frame {
        if frame.frozen_callers().is_some() { self.thaw_barrier().expect("the thread's barrier") } else { frame }
    }

    /// Afterwards the stack and the lock stack are whole.
    pub fn thaw_all(&self) {
        while self.thaw_barrier().is_some() {}
    }

    /// The monitors that it has entered in frames that are still frozen, once for each entry.
    pub(crate) fn frozen_locks(&self) -> impl Iterator<Item = Ref> {
        self.frozen_segment().into_iter().flat_map(Segment::locked_objects).map(Obj::raw)
    }

    /// As [`Segment::frames_in_place`].
    pub(crate) fn frozen_frames_in_place(&self) -> impl Iterator<Item = (usize, usize, std::ops::Range<usize>)> {
        self.frozen_segment().into_iter().flat_map(Segment::frames_in_place)
    }

    fn frozen_segment(&self) -> Option<Segment<'_>> {
        let root = self.details.barrier.get()?.frozen_callers()?;
        // SAFETY: the root is current, and the callers reach no safepoint.
        root.get().map(|raw| Segment(unsafe { Obj::from_raw(raw) }))
    }

    #[cold]
    fn thaw_barrier(&self) -> Option<Frame> {
        let (segment, barrier) = (self.frozen_segment()?, self.details.barrier.get()?);
        self.details.watermark.remove();
        self.set_thawing_below(barrier.base());
        // SAFETY: a barrier keeps the room of its segments, and follows a callee's link or a word that is unused.
        let top = unsafe {
            let top = self.thaw(segment, barrier.base());
            link_callee_to(top.anchor());
            top
        };
        if Frame::anchored(self) == barrier {
            self.context.anchor.set(top.anchor());
        }
        self.set_thawing_below(0);
        Some(top)
    }

    /// Keeps the thread's signal handlers from the stack below that base, until it is set to 0.
    pub(super) fn set_thawing_below(&self, bottom: usize) {
        self.details.thawing_below.store(bottom, Release);
        compiler_fence(SeqCst);
    }

    /// Puts a segment's frames and locks back, with a barrier for any older ones, and returns its top frame.
    ///
    /// # Safety
    /// The stack below `bottom` is the segment's, down to its depth.
    pub(super) unsafe fn thaw(&self, segment: Segment<'_>, bottom: usize) -> Frame {
        // SAFETY: by the caller's word.
        let top = unsafe { segment.thaw(bottom) };
        self.locks.insert_for(top, segment.lock_entries(bottom));
        // SAFETY: the older segment's room follows, and is far larger than the two words that a barrier needs.
        self.details.barrier.set(segment.older().map(|older| unsafe {
            let anchor = Anchor { frame: bottom, return_slot: segment.end(bottom) };
            *(anchor.return_slot as *mut usize) = vm().stubs.frozen_caller;
            link_callee_to(anchor);
            let barrier = Frame::from_anchor(anchor);
            barrier.frozen_callers().expect("a barrier").set(Some(older.0.raw()));
            barrier
        }));
        top
    }
}
