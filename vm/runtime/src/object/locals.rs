//! JNI local references: handles that native code may delete in any order, in frames that it may push and pop.
//!
//! Most calls of native methods make none, so a call gets its frame only when it first needs one.

use super::{HandleMark, Obj, set_root};
use crate::execution::Frame;
use crate::{JavaThread, Thread};
use rjava_heap::{Shape, Slot};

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
    /// The base of the Java frame that was youngest, or 0.
    caller: usize,
}

impl Locals {
    #[inline]
    fn youngest(&self) -> LocalFrame {
        self.frames.last().copied().unwrap_or_default()
    }
}

impl JavaThread {
    /// Each handle of a stopped thread, with the base of the Java frame whose native code has made it.
    pub fn visit_handles(&self, visit: &mut dyn FnMut(Option<usize>, &Slot)) {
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

    /// Gives the running native method its frame, unless it has one. The VM holds no handles for the current function yet.
    #[inline]
    pub fn ensure_local_frame(&self) {
        let frame = Frame::anchored(self);
        if frame.base() != self.details.locals_owner.get() && frame.is_native() {
            self.open_local_frame(false);
        }
    }

    /// The running native method has returned.
    #[inline]
    pub fn end_local_frames(&self) {
        let base = Frame::anchored(self).base();
        if base == self.details.locals_owner.get() {
            self.close_local_frames_of(base);
        }
    }

    #[inline(never)]
    fn close_local_frames_of(&self, base: usize) {
        let older = self.details.locals.borrow().frames.iter().rposition(|frame| frame.caller != base);
        self.close_local_frames(older.map_or(0, |index| index + 1));
    }

    pub fn push_local_frame(&self) {
        self.ensure_local_frame();
        self.open_local_frame(true);
    }

    /// Does nothing if no frame was pushed.
    pub fn pop_local_frame(&self) {
        self.ensure_local_frame();
        let locals = self.details.locals.borrow();
        let depth = locals.youngest().is_pushed.then(|| locals.frames.len() - 1);
        drop(locals);
        depth.into_iter().for_each(|depth| self.close_local_frames(depth));
    }

    #[inline]
    pub fn new_local(&self, object: Obj<'_>) -> &'static Slot {
        let mut locals = self.details.locals.borrow_mut();
        let frame = locals.youngest();
        let hole = if locals.holes.len() > frame.first_hole { locals.holes.pop() } else { None };
        let Some(slot) = hole else { return self.handle(object).slot() };
        self.handles.unsettle_from(frame.floor);
        set_root(slot, object);
        slot
    }

    /// A static native method gets its class's own root as its `jclass`. That counts as local, but cannot be deleted.
    pub fn is_root_of_class(&self, slot: &Slot) -> bool {
        let mirror = self.load(slot).filter(|object| object.layout().shape == Shape::Mirror);
        mirror.is_some_and(|mirror| std::ptr::eq(&mirror.mirrored().mirror, slot))
    }

    /// Deletes the reference if it is the last that the running native method has made, which leaves no hole.
    #[inline]
    pub fn delete_youngest_local(&self, slot: &Slot) -> bool {
        let frame = self.details.locals.borrow().youngest();
        let is_own = frame.caller == Frame::anchored(self).base() && frame.floor < self.handles.mark();
        is_own && slot.get().is_some() && self.handles.pop_if_last(slot)
    }

    pub fn delete_local(&self, slot: &'static Slot) {
        if self.is_root_of_class(slot) {
            return;
        }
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
        let caller = Frame::anchored(self).base();
        let frame = LocalFrame { floor: self.handles.mark(), first_hole: locals.holes.len(), is_pushed, caller };
        locals.frames.push(frame);
        self.details.locals_owner.set(caller);
        locals.frames.len() - 1
    }

    #[inline]
    fn close_local_frames(&self, depth: usize) {
        let mut locals = self.details.locals.borrow_mut();
        let Some(&frame) = locals.frames.get(depth) else { return };
        locals.frames.truncate(depth);
        locals.holes.truncate(frame.first_hole);
        self.details.locals_owner.set(locals.youngest().caller);
        self.handles.release(frame.floor.min(self.handles.mark()));
    }
}
