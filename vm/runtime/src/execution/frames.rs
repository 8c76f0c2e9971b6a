//! The one stack walker, for the collector, exceptions, stack traces and dumps.
//!
//! A thread's stack may be walked by the thread itself, or by another while it is stopped.

use super::code::{self, CompiledCode, LockKind};
use crate::meta::record_at;
use crate::threads::World;
use crate::{Class, JavaThread, Method, Thread, vm};
use rjava_arch::convention::{Anchor, FRAME_HEADER_OFFSET, FrameHeader, slot_offset};
use rjava_arch::stubs::SAVED_ANCHOR_OFFSET;
use rjava_classfile::Kind;
use rjava_heap::{Ref, Slot};

/// A machine frame that has made a call. Valid until it returns or is unwound.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Frame(Anchor);

/// A method in progress. An optimized frame can hold several.
#[derive(Clone, Copy, Debug)]
pub struct Activation {
    pub method: &'static Method,
    pub bci: u32,
}

/// A frame in the layout that the interpreter and the baseline tier share.
#[derive(Clone, Copy)]
pub struct SharedFrame {
    pub frame: Frame,
    pub method: &'static Method,
    pub bci: u32,
    /// Slots from here on were passed to a callee and are dead. The others hold what they held before `bci`.
    pub live_slots: u32,
}

/// A lock as dumps show it.
#[derive(Clone, Copy)]
pub enum HeldLock {
    Taken(Ref),
    Eliminated(Ref),
    ScalarReplaced(&'static Class),
}

impl Frame {
    /// The frame that has called the runtime. It may be an upcall's.
    #[inline]
    pub fn anchored(thread: &JavaThread) -> Frame {
        Frame(thread.context.anchor.get())
    }

    /// # Safety
    /// The anchor describes a complete frame.
    pub(crate) unsafe fn from_anchor(anchor: Anchor) -> Frame {
        Frame(anchor)
    }

    #[inline]
    pub fn anchor(self) -> Anchor {
        self.0
    }

    /// Its `rbp`.
    #[inline]
    pub fn base(self) -> usize {
        self.0.frame
    }

    #[inline]
    pub fn caller(self) -> Frame {
        // SAFETY: every frame starts with its caller's rbp, below the return address.
        Frame(Anchor { frame: unsafe { *(self.base() as *const usize) }, return_slot: self.base() + 8 })
    }

    #[inline]
    pub fn is_upcall(self) -> bool {
        self.pc() == vm().stubs.upcall_return
    }

    /// Whether it is a native method's.
    #[inline]
    pub fn is_native(self) -> bool {
        self.base() != 0 && self.pc() == vm().stubs.interpreter_running && self.interpreted().method.access.is_native()
    }

    /// `None` for an interpreted or native method's frame.
    #[inline]
    pub fn code(self) -> Option<&'static dyn CompiledCode> {
        code::at(self.pc())
    }

    /// Only interpreted frames have a valid one.
    #[inline]
    pub fn header(self) -> *mut FrameHeader {
        self.base().wrapping_add_signed(FRAME_HEADER_OFFSET as isize) as *mut FrameHeader
    }

    /// The address of a slot in the shared layout.
    #[inline]
    pub fn slot(self, index: usize) -> *mut u64 {
        self.base().wrapping_add_signed(slot_offset(index as u32) as isize) as *mut u64
    }

    #[inline]
    pub fn read(self, index: usize) -> u64 {
        // SAFETY: callers name slots that the frame's method has.
        unsafe { *self.slot(index) }
    }

    #[inline]
    pub fn root(self, index: usize) -> &'static Slot {
        // SAFETY: a slot's reference is its low half, and callers name slots that hold one.
        unsafe { Slot::at(self.slot(index).addr()) }
    }

    /// For a frame that has no compiled code.
    #[inline]
    pub fn interpreted(self) -> SharedFrame {
        // SAFETY: the entry stub and the interpreter keep the header current.
        let (header, method) = unsafe { (&*self.header(), record_at((*self.header()).method)) };
        let live_slots = if self.pc() == vm().stubs.interpreter_called { header.result_slot } else { u32::MAX };
        SharedFrame { frame: self, method, bci: header.bci, live_slots }
    }

    /// Innermost first.
    #[inline]
    pub fn activations(self) -> impl Iterator<Item = Activation> {
        let (code, mut cursor) = (self.code(), Some(0));
        std::iter::from_fn(move || {
            let activation;
            (activation, cursor) = match (code, cursor?) {
                (Some(code), cursor) => code.activation(self, cursor),
                (None, _) => (self.interpreted().activation(), None),
            };
            Some(activation)
        })
    }

    /// Has the frame, which may be a copy of a frozen one, go on in the interpreter before it runs another instruction:
    /// one frame for each activation. Until control returns to it, by a return or an exception, it stays as it is.
    ///
    /// A frame that was making a call is then at its invoke instruction, and gets the result as any interpreted one.
    pub fn leave_compiled_code(self, world: &World) {
        if let Some(code) = self.code() {
            code.discard(world);
        }
    }

    /// The classes, and versions of classes, that it keeps loaded.
    pub fn classes(self) -> impl Iterator<Item = &'static Class> {
        let mentioned = self.code().map_or(&[][..], CompiledCode::unloadable_classes);
        self.activations().map(|activation| activation.method.version()).chain(mentioned.iter().copied())
    }

    pub fn visit_roots(self, visit: &mut dyn FnMut(&Slot)) {
        match self.code() {
            Some(code) => code.visit_roots(self, visit),
            None => self.interpreted().visit_roots(visit),
        }
    }

    /// For what may be a barrier, like the next.
    pub(crate) fn visit_roots_or_segment(self, visit: &mut dyn FnMut(&Slot)) {
        match self.frozen_callers() {
            Some(segment) => visit(segment),
            None => self.visit_roots(visit),
        }
    }

    pub(crate) fn classes_unless_barrier(self) -> impl Iterator<Item = &'static Class> {
        self.frozen_callers().is_none().then(|| self.classes()).into_iter().flatten()
    }

    /// Whether one activation, `depth` levels out from the innermost, will use that object again.
    pub fn refers_to(self, depth: usize, object: Ref) -> bool {
        if let Some(answer) = self.code().and_then(|code| code.inlined_refers_to(self, depth, object)) {
            return answer;
        }
        let mut is_found = false;
        self.visit_roots(&mut |slot| is_found |= slot.get() == Some(object));
        is_found
    }

    /// Each activation with the locks that it has taken, oldest lock first. `taken` are the frame's on the lock stack.
    pub fn activations_with_locks(self, taken: Vec<Ref>) -> Vec<(Activation, Vec<HeldLock>)> {
        let mut all: Vec<_> = self.activations().map(|activation| (activation, Vec::new())).collect();
        let mut taken = taken.into_iter().map(HeldLock::Taken);
        for lock in self.code().and_then(|code| code.locks(self)).unwrap_or_default() {
            all[lock.depth].1.extend(match lock.kind {
                LockKind::Taken => taken.next(),
                LockKind::Eliminated(object) => Some(HeldLock::Eliminated(object)),
                LockKind::ScalarReplaced(class) => Some(HeldLock::ScalarReplaced(class)),
            });
        }
        if let Some((_, locks)) = all.first_mut() {
            locks.extend(taken);
        }
        all
    }
}

impl Thread {
    /// Gives up a frame, and all that are younger, without a return.
    pub fn anchor_at_caller_of(&self, frame: Frame) {
        self.context.anchor.set(frame.caller().anchor());
        self.ready_anchor();
    }

    /// Once a frame has been left, the anchor may be a barrier, or have the watermark. Returns the frame that goes on.
    #[inline]
    pub(crate) fn ready_anchor(&self) -> Frame {
        let frame = self.thawed(Frame::anchored(self));
        self.context.anchor.set(frame.anchor());
        if frame.is_marked() {
            self.details.watermark.lower(frame);
        }
        frame
    }
}

impl SharedFrame {
    #[inline]
    pub fn activation(self) -> Activation {
        Activation { method: self.method, bci: self.bci }
    }

    pub fn visit_roots(self, visit: &mut dyn FnMut(&Slot)) {
        if self.method.locals_and_bytecode().is_some() {
            let state = self.method.flow().at(self.bci).expect("a frame at an instruction");
            let live = state.references().take_while(|&slot| slot < self.live_slots as usize);
            live.for_each(|slot| visit(self.frame.root(slot)));
        } else if self.method.linker.is_none() {
            let references = super::argument_kinds(self.method).filter(|(_, kind)| *kind == Kind::Reference);
            references.for_each(|(slot, _)| visit(self.frame.root(slot)));
        }
    }
}

/// The thread's Java frames, youngest first. It thaws those of a mounted continuation as it reaches them, so it is not
/// for use during a collection.
pub fn frames(thread: &JavaThread) -> impl Iterator<Item = Frame> + Clone + use<> {
    // SAFETY: records are never freed.
    let thread: &'static JavaThread = unsafe { &*std::ptr::from_ref(thread) };
    let from = move |frame| skip_upcalls(frame).map(|frame| thread.thawed(frame));
    std::iter::successors(from(Frame::anchored(thread)), move |frame| from(frame.caller()))
}

/// Without those that are still frozen, which keep their own classes and code alive. It changes nothing.
pub fn frames_on_stack(thread: &JavaThread) -> impl Iterator<Item = Frame> + use<> {
    frames_and_barriers(thread).filter(|frame| frame.frozen_callers().is_none())
}

pub(crate) fn frames_and_barriers(thread: &JavaThread) -> impl Iterator<Item = Frame> + use<> {
    frames_and_barriers_from(Frame::anchored(thread))
}

pub(crate) fn frames_and_barriers_from(youngest: Frame) -> impl Iterator<Item = Frame> {
    std::iter::successors(skip_upcalls(youngest), |frame| skip_upcalls(frame.caller()))
}

#[inline]
fn skip_upcalls(mut frame: Frame) -> Option<Frame> {
    while frame.base() != 0 && frame.is_upcall() {
        // SAFETY: the upcall stub saves the previous anchor there.
        frame = Frame(unsafe { *(frame.base().wrapping_add_signed(SAVED_ANCHOR_OFFSET) as *const Anchor) });
    }
    (frame.base() != 0).then_some(frame)
}

/// The thread's methods in progress, innermost first.
pub fn activations(thread: &JavaThread) -> impl Iterator<Item = Activation> + use<> {
    let mut frames = frames(thread);
    // Written out, since `flat_map` is slow when it is stepped.
    let mut unfinished: Option<(Frame, &'static dyn CompiledCode, u32)> = None;
    std::iter::from_fn(move || {
        let (frame, code, cursor) = match unfinished {
            Some(place) => place,
            None => {
                let frame = frames.next()?;
                let Some(code) = frame.code() else { return Some(frame.interpreted().activation()) };
                (frame, code, 0)
            }
        };
        let (activation, outer) = code.activation(frame, cursor);
        unfinished = outer.map(|cursor| (frame, code, cursor));
        Some(activation)
    })
}
