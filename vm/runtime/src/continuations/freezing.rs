//! Whether a continuation can leave its thread, and how its frames are divided into segments when it does.

use super::chunk::{self, Chunk, Pause};
use super::segment::{Piece, Segment};
use super::shapes::{Kept, with_shapes};
use super::{Pinned, Switch};
use crate::execution::Frame;
use crate::threads::lock_stack::{Entry, RECURSIVE, UNFRAMED};
use crate::{Handle, Result, Thread, Thrown, vm};
use smallvec::SmallVec;

/// The least stack that a segment holds, unless it is the only one. Most threads then need just one.
const SEGMENT_BYTES: usize = 1024;

/// What there is to freeze.
pub(super) struct Survey {
    /// The continuation's bottom frame, or the barrier before it.
    last: Frame,
    /// The address after the last word to copy.
    end: usize,
    /// Youngest first.
    cuts: SmallVec<[Cut; 2]>,
    /// Addresses.
    roots: SmallVec<[usize; 32]>,
    kept: SmallVec<[Kept; 8]>,
    locks: usize,
}

/// Where a segment begins: its top frame, and its first root and first thing to keep.
#[derive(Clone, Copy)]
struct Cut {
    top: Frame,
    roots: usize,
    kept: usize,
}

pub(super) fn survey(t: &Thread) -> std::result::Result<Survey, Pinned> {
    if t.details.pins.get() > 0 {
        return Err(Pinned::CriticalSection);
    }
    let top = Frame::anchored(t);
    let mut survey =
        Survey { last: top, end: 0, cuts: SmallVec::new(), roots: SmallVec::new(), kept: SmallVec::new(), locks: 0 };
    survey.walk()?;
    let depth = survey.last.base() - top.base();
    let is_inside = |entry: &Entry| entry.owner().wrapping_sub(top.lock_tag()) as usize <= depth;
    survey.locks = t.locks.entries().rev().take_while(is_inside).count();
    let outer = || t.locks.entries().take(t.locks.count() - survey.locks);
    let is_shared = |entry: Entry| entry.tag & RECURSIVE != 0 && outer().any(|other| other.object == entry.object);
    let shares_any = || outer().len() > 0 && t.locks.entries_from(outer().len()).any(is_shared);
    let can_move = survey.locks == 0 || vm().contract().monitors_unmount && !shares_any();
    if !can_move || outer().next_back().is_some_and(|entry| entry.owner() == UNFRAMED) {
        return Err(Pinned::Monitor);
    }
    Ok(survey)
}

impl Survey {
    /// Moves `last` from the top frame to the end.
    fn walk(&mut self) -> std::result::Result<(), Pinned> {
        let mut cut = Cut { top: self.last, roots: 0, kept: 0 };
        with_shapes(|mut shapes| {
            while self.last.frozen_callers().is_none() {
                let frame = self.last;
                if frame.is_upcall() {
                    return Err(Pinned::Native);
                }
                if frame.anchor().return_slot - cut.top.anchor().return_slot >= SEGMENT_BYTES {
                    self.cuts.push(cut);
                    cut = Cut { top: frame, roots: self.roots.len(), kept: self.kept.len() };
                }
                let shape = shapes.of(frame);
                self.roots.extend(shape.references.iter().map(|&at| frame.base().wrapping_add_signed(at as isize)));
                for &kept in &shape.kept {
                    if !self.kept[cut.kept..].contains(&kept) {
                        self.kept.push(kept);
                    }
                }
                if shape.is_bottom {
                    break;
                }
                self.last = frame.caller();
            }
            Ok(())
        })?;
        self.end = if self.last.frozen_callers().is_some() { self.last.anchor().return_slot } else { self.last.base() };
        // A short rest joins the segment before it.
        if self.cuts.is_empty() || self.end - cut.top.anchor().return_slot >= SEGMENT_BYTES {
            self.cuts.push(cut);
        }
        Ok(())
    }

    /// Returns the youngest segment.
    fn freeze(&self, t: &mut Thread, spare: Option<Handle>) -> Result<Handle> {
        let mut older = self.last.frozen_callers().and_then(|root| t.load(root)).map(|segment| t.handle(segment));
        let mut kept = SmallVec::<[Handle; 8]>::new();
        for what in &self.kept {
            kept.push(what.object(t)?);
        }
        let (mut end, mut roots, mut kept) = (self.end, &self.roots[..], &kept[..]);
        let mut first_lock = t.locks.count() - self.locks;
        for (index, cut) in self.cuts.iter().enumerate().rev() {
            let (top, bottom, spare) = (cut.top, self.last.base(), spare.filter(|_| index == 0));
            let lock_count = t.locks.entries_from(first_lock).take_while(|entry| !entry.is_younger_than(top)).count();
            let locks = first_lock..first_lock + lock_count;
            first_lock = locks.end;
            let piece = Piece { top, end, bottom, roots: &roots[cut.roots..], kept: &kept[cut.kept..], locks };
            older = Some(piece.freeze(t, older, spare)?);
            (end, roots, kept) = (top.anchor().return_slot, &roots[..cut.roots], &kept[..cut.kept]);
        }
        Ok(older.expect("at least one segment"))
    }
}

/// The frames have been copied, and are still on the stack. No safepoint may come before `leave` or `discard`.
pub(crate) struct Frozen {
    chunk: Handle,
    last: Frame,
    locks: usize,
}

impl Frozen {
    pub fn chunk<'t>(&self, t: &'t Thread) -> Chunk<'t> {
        Chunk(self.chunk.get(t))
    }

    pub fn leave(self, t: &Thread) -> Thrown {
        t.locks.forget_newest(self.locks);
        t.switch(Switch::Leave(self.last), self.chunk)
    }

    pub fn discard(self, t: &Thread) {
        self.chunk(t).empty();
    }
}

impl Thread {
    pub(super) fn freeze(&mut self, pause: Pause) -> Result<std::result::Result<Frozen, Pinned>> {
        let Some(chunk) = Chunk::current(self) else { return Ok(Err(Pinned::Native)) };
        self.stop_keeping_held_locks();
        let (chunk, spare) = (self.handle(chunk.0), chunk.spare_segment().map(|spare| self.handle(spare.0)));
        loop {
            let barrier = self.details.barrier.get();
            let survey = match survey(self) {
                Ok(survey) => survey,
                Err(reason) => return Ok(Err(reason)),
            };
            let youngest = survey.freeze(self, spare);
            self.withdraw_allocations();
            let youngest = youngest?;
            // While this thread was allocating, another may have walked its stack, and so thawed more frames and locks.
            if self.details.barrier.get() == barrier {
                Chunk(chunk.get(self)).fill(Segment(youngest.get(self)), pause);
                return Ok(Ok(Frozen { chunk, last: survey.last, locks: survey.locks }));
            }
        }
    }

    pub fn can_unmount_for_monitors(&self) -> bool {
        self.carries_virtual_thread() && vm().contract().monitors_unmount
    }

    /// Freezes the current virtual thread for the sake of a monitor, unless it is pinned.
    pub(crate) fn freeze_for(&mut self, monitor: Handle, pause: Pause) -> Result<Option<Frozen>> {
        let thread = Handle::of_root(&self.record().current).expect("a mounted thread");
        chunk::load_thread_fields(self, thread.class(self))?;
        if !Chunk::current(self).is_some_and(|innermost| innermost.belongs_to(thread.get(self))) {
            return Ok(None);
        }
        match self.freeze(pause) {
            Ok(Ok(frozen)) => {
                frozen.chunk(self).set_monitor(monitor.get(self), thread.get(self));
                Ok(Some(frozen))
            }
            Ok(Err(_)) => Ok(None),
            // A failure to allocate only pins the thread.
            Err(thrown) => {
                self.catch(thrown);
                Ok(None)
            }
        }
    }
}
