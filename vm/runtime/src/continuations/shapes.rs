//! Where a frame holds references. Threads yield from few places, so each carrier remembers the frames that it has seen.

use super::{FrozenMark, is_bottom};
use crate::execution::Frame;
use crate::meta::address_of;
use crate::{Class, Handle, Result, Thread, vm};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

const REMEMBERED: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Shape {
    /// The return address and, for an interpreted frame, its method, bci and live slots. Zeros match no frame.
    key: (usize, [u32; 3]),
    /// How many pauses there had been. Each may free code or classes, whose addresses then come to mean others.
    pauses: u64,
    /// From the frame's base.
    pub references: SmallVec<[i32; 16]>,
    pub kept: SmallVec<[Kept; 2]>,
    pub is_bottom: bool,
}

/// What must not be freed while a frame is frozen.
#[derive(Clone, Copy)]
pub(super) enum Kept {
    Class(&'static Class),
    Code(&'static FrozenMark),
}

impl Kept {
    /// The object that keeps it.
    pub fn object(self, t: &mut Thread) -> Result<Handle> {
        match self {
            Kept::Class(class) => Ok(class.handle(t)),
            Kept::Code(mark) => mark.object(t),
        }
    }
}

impl PartialEq for Kept {
    fn eq(&self, other: &Kept) -> bool {
        match (*self, *other) {
            (Kept::Class(one), Kept::Class(other)) => one.domain == other.domain,
            (Kept::Code(one), Kept::Code(other)) => std::ptr::eq(one, other),
            _ => false,
        }
    }
}

thread_local! {
    static SEEN: RefCell<Vec<Shape>> = RefCell::new(vec![Shape::default(); REMEMBERED]);
}

pub(super) struct Shapes<'a> {
    seen: &'a mut [Shape],
    pauses: u64,
}

pub(super) fn with_shapes<R>(body: impl FnOnce(Shapes<'_>) -> R) -> R {
    SEEN.with_borrow_mut(|seen| body(Shapes { seen, pauses: vm().statistics.pauses.load(Relaxed) }))
}

impl Shapes<'_> {
    #[inline]
    pub fn of(&mut self, frame: Frame) -> &Shape {
        let interpreted = frame.code().is_none().then(|| frame.interpreted());
        let key = (frame.pc(), interpreted.map_or([0; 3], |it| [address_of(it.method), it.bci, it.live_slots]));
        let hash = (key.0 + key.1[0] as usize + key.1[1] as usize).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let shape = &mut self.seen[hash >> (usize::BITS - REMEMBERED.ilog2())];
        if shape.key != key || shape.pauses != self.pauses {
            *shape = Shape { key, pauses: self.pauses, ..survey(frame) };
        }
        shape
    }
}

#[cold]
fn survey(frame: Frame) -> Shape {
    let mut references = SmallVec::new();
    frame.visit_roots(&mut |slot| references.push(slot.address().wrapping_sub(frame.base()) as i32));
    let unloadable = frame.classes().filter(|class| !class.domain.permanent).map(Kept::Class);
    Shape {
        references,
        kept: unloadable.chain(frame.code().map(|code| Kept::Code(code.frozen_mark()))).collect(),
        is_bottom: frame.activations().last().is_some_and(|outermost| is_bottom(&outermost)),
        ..Shape::default()
    }
}
