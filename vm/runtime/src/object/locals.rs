//! JNI local references: handles that native code may delete in any order, in frames that it may push and pop.

use super::{HandleMark, Obj, set_root};
use crate::execution::Frame;
use crate::{JavaThread, Thread};
use rjava_heap::Slot;

#[derive(Default)]
pub(crate) struct Locals {
    frames: Vec<LocalFrame>,
    /// Deleted references, whose slots are used again. Those of the youngest frame come last.
    holes: Vec<&'static Slot>,
}

#[derive(Clone, Copy, Default)]
struct LocalFrame {
    floor: HandleMark,
    first_hole: usize,
    /// By `PushLocalFrame`, rather than by the call of a native method.
    is_pushed: bool,
    /// The lock tag of the Java frame that was youngest, or 0.
    caller: u32,
}

impl Locals {
    fn youngest(&self) -> LocalFrame {
        self.frames.last().copied().unwrap_or_default()
    }
}

impl JavaThread {
    /// Each handle of a stopped thread, with the lock tag of the Java frame whose native code has made it.
    pub fn visit_handles(&self, visit: &mut dyn FnMut(Option<u32>, &Slot)) {
        let frames = self.details.locals.borrow().frames.clone();
        for (after, slot) in self.handles.slots_from(HandleMark::default()) {
            visit(frames.iter().rfind(|frame| frame.floor < after).map(|frame| frame.caller), slot);
        }
    }
}

impl Thread {
    /// Runs a call into native code in a frame of its own, and ends whatever frames that code leaves pushed.
    #[inline]
    pub fn with_local_frame<R>(&mut self, body: impl FnOnce(&mut Thread) -> R) -> R {
        let depth = self.open_local_frame(false);
        let result = body(self);
        self.close_local_frames(depth);
        result
    }

    pub fn push_local_frame(&self) {
        self.open_local_frame(true);
    }

    /// Does nothing if no frame was pushed.
    pub fn pop_local_frame(&self) {
        let locals = self.details.locals.borrow();
        let depth = locals.youngest().is_pushed.then(|| locals.frames.len() - 1);
        drop(locals);
        depth.into_iter().for_each(|depth| self.close_local_frames(depth));
    }

    #[inline]
    pub fn new_local(&self, object: Obj<'_>) -> &'static Slot {
        let mut locals = self.details.locals.borrow_mut();
        let first_hole = locals.youngest().first_hole;
        let hole = if locals.holes.len() > first_hole { locals.holes.pop() } else { None };
        hole.inspect(|slot| set_root(slot, object)).unwrap_or_else(|| self.handle(object).slot())
    }

    pub fn delete_local(&self, slot: &'static Slot) {
        let mut locals = self.details.locals.borrow_mut();
        if slot.get().is_some() && self.handles.position(slot).is_some_and(|it| it >= locals.youngest().floor) {
            locals.holes.push(slot);
        }
        slot.clear();
    }

    /// Ends the handles made since the mark, but for some, which stay as local references.
    pub fn release_handles_except(&self, mark: HandleMark, kept: &[&'static Slot]) {
        let kept: rustc_hash::FxHashSet<_> = kept.iter().map(|&slot| std::ptr::from_ref(slot)).collect();
        let is_kept = |slot: &Slot| kept.contains(&std::ptr::from_ref(slot));
        self.handles.release(self.handles.slots_from(mark).rfind(|it| is_kept(it.1)).map_or(mark, |it| it.0));
        for (_, slot) in self.handles.slots_from(mark).filter(|it| !is_kept(it.1)) {
            slot.clear();
            self.details.locals.borrow_mut().holes.push(slot);
        }
    }

    #[inline]
    fn open_local_frame(&self, is_pushed: bool) -> usize {
        let mut locals = self.details.locals.borrow_mut();
        let caller = Frame::anchored(self).lock_tag();
        let frame = LocalFrame { floor: self.handles.mark(), first_hole: locals.holes.len(), is_pushed, caller };
        locals.frames.push(frame);
        locals.frames.len() - 1
    }

    #[inline]
    fn close_local_frames(&self, depth: usize) {
        let mut locals = self.details.locals.borrow_mut();
        let frame = locals.frames[depth];
        locals.frames.truncate(depth);
        locals.holes.truncate(frame.first_hole);
        self.handles.release(frame.floor);
    }
}
