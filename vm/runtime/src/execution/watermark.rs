//! The frames that young collections need not look at.
//!
//! A frame does not change while it waits for its callee. So once a collection has found only settled objects in a
//! frame and in all older ones, it *marks* that frame, and later collections stop there. The return address into the
//! marked frame is replaced by a stub's. When a return or an exception comes to it, the mark moves some frames down.
//! Calls, returns and polls do nothing for this.
//!
//! The displaced address lies in the marked frame itself (see `DISPLACED_RETURN_OFFSET`), so [`Frame::pc`] finds it
//! without the thread, and walkers see no difference. Whoever writes or copies frames that are not running takes the mark
//! away first.

use super::Frame;
use super::frames::{frames_and_barriers, frames_and_barriers_from};
use crate::{JavaThread, vm};
use rjava_arch::convention::DISPLACED_RETURN_OFFSET;
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed, Ordering::Release};

/// For its thread, or for another while that is stopped.
#[derive(Default)]
pub(crate) struct Watermark {
    /// The youngest settled frame.
    marked: Cell<Option<Frame>>,
    /// The youngest settled frame that a reading in pieces has yet to come to.
    pub unread: Cell<Option<Frame>>,
    /// The same for a [search for code](super::code_in_use), which must miss no frame: `None` once the mark has passed it.
    pub unsearched: Cell<Option<Frame>>,
}

/// In frames.
struct Distances {
    /// A shallower stack gets no mark.
    least_depth: usize,
    /// From the top to the mark at least, so that a thread which works there does not keep running into it.
    clearance: usize,
    /// How far the mark moves down at a time.
    retreat: usize,
}

fn distances() -> Distances {
    match vm().options.flags.stress_gc {
        0 => Distances { least_depth: 32, clearance: 6, retreat: 12 },
        _ => Distances { least_depth: 2, clearance: 1, retreat: 2 },
    }
}

impl JavaThread {
    /// Visits the frames above the mark, youngest first, and raises it over those for which `visit` returns true.
    pub(crate) fn raise_watermark(&self, mut visit: impl FnMut(Frame) -> bool) {
        let (watermark, distances) = (&self.details.watermark, distances());
        let (mut highest, mut callee, mut depth) = (None, None, 0);
        for frame in self.frames_above_watermark() {
            if !visit(frame) {
                highest = None;
            } else if highest.is_none() && depth >= distances.clearance && callee.is_some_and(|it| can_mark(frame, it))
            {
                highest = Some(frame);
            }
            (callee, depth) = (Some(frame), depth + 1);
        }
        if highest.is_some() && (depth >= distances.least_depth || watermark.marked().is_some()) {
            watermark.move_to(highest);
        }
    }

    pub(crate) fn frames_above_watermark(&self) -> impl Iterator<Item = Frame> + use<> {
        let marked = self.details.watermark.marked();
        frames_and_barriers(self).take_while(move |&frame| Some(frame) != marked)
    }

    /// For `-XX:+VerifyHeap`.
    pub(crate) fn verify_watermark(&self) {
        let found: Vec<Frame> = frames_and_barriers(self).filter(|frame| frame.is_marked()).collect();
        assert_eq!(found, self.details.watermark.marked().as_slice(), "a thread has passed its watermark unnoticed");
    }
}

impl Watermark {
    #[inline]
    pub fn marked(&self) -> Option<Frame> {
        self.marked.get()
    }

    /// The marked frame is about to go on.
    #[cold]
    pub(super) fn lower(&self, reached: Frame) {
        let calls = frames_and_barriers_from(reached).zip(frames_and_barriers_from(reached).skip(1));
        let lower = calls.skip(distances().retreat - 1).find(|&(callee, frame)| can_mark(frame, callee));
        self.move_to(lower.map(|(_, frame)| frame));
    }

    /// All frames are recent again.
    #[inline]
    pub fn remove(&self) {
        if self.marked().is_some() {
            self.move_to(None);
        }
    }

    /// The order of the stores lets the thread's signal handlers find each return address at any time.
    fn move_to(&self, frame: Option<Frame>) {
        if let Some(old) = self.marked.replace(frame) {
            old.return_word().store(old.displaced_word().load(Relaxed), Release);
            old.displaced_word().store(0, Release);
        }
        if let Some(new) = frame {
            new.displaced_word().store(new.return_word().load(Relaxed), Release);
            new.return_word().store(vm().stubs.settled_caller as u32, Release);
        }
        let is_settled = |place: &Frame| frame.is_some_and(|marked| place.base() >= marked.base());
        self.unsearched.set(self.unsearched.get().filter(is_settled));
        let both = self.unread.get().zip(frame);
        self.unread.set(both.map(|(unread, marked)| if unread.base() > marked.base() { unread } else { marked }));
    }
}

/// A frame that has called the runtime instead may be written by it, and may go on without a return.
fn can_mark(frame: Frame, callee: Frame) -> bool {
    callee.caller() == frame && frame.frozen_callers().is_none()
}

impl Frame {
    /// The return address into it.
    #[inline]
    pub fn pc(self) -> usize {
        let word = if self.is_marked() { self.displaced_word() } else { self.return_word() };
        word.load(Relaxed) as usize
    }

    #[inline]
    pub(super) fn is_marked(self) -> bool {
        self.return_word().load(Relaxed) as usize == vm().stubs.settled_caller
    }

    #[inline]
    fn return_word(&self) -> &AtomicU32 {
        // SAFETY: a frame's return slot is on its thread's stack.
        unsafe { AtomicU32::from_ptr(self.anchor().return_slot as *mut u32) }
    }

    #[inline]
    fn displaced_word(&self) -> &AtomicU32 {
        // SAFETY: every frame has a return address of its own, of which this is the unused half.
        unsafe { AtomicU32::from_ptr((self.base() + DISPLACED_RETURN_OFFSET) as *mut u32) }
    }
}
