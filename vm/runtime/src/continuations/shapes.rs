//! Where a frame holds references. Threads yield from few places, so each carrier remembers the frames that it has seen.

use super::{FrozenMark, is_bottom};
use crate::execution::{Frame, code};
use crate::meta::address_of;
use crate::{Class, Handle, Result, Thread, vm};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

const REMEMBERED: usize = 256;

/// How many pauses there have been, and how many blocks of code have been freed. After either, the address of a class or
/// of code may come to mean another.
type Era = (u64, u32);

#[derive(Clone, Default)]
pub(super) struct Shape {
    /// The return address and, for an interpreted frame, its method, bci and live slots. Zeros match no frame.
    key: (usize, [u32; 3]),
    era: Era,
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
    era: Era,
}

pub(super) fn with_shapes<R>(body: impl FnOnce(Shapes<'_>) -> R) -> R {
    let era = (vm().statistics.pauses.load(Relaxed), code::freed_blocks());
    SEEN.with_borrow_mut(|seen| body(Shapes { seen, era }))
}

impl Shapes<'_> {
    #[inline]
    pub fn of(&mut self, frame: Frame) -> &Shape {
        let interpreted = frame.code().is_none().then(|| frame.interpreted());
        let key = (frame.pc(), interpreted.map_or([0; 3], |it| [address_of(it.method), it.bci, it.live_slots]));
        let hash = (key.0 + key.1[0] as usize + key.1[1] as usize).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let shape = &mut self.seen[hash >> (usize::BITS - REMEMBERED.ilog2())];
        if shape.key != key || shape.era != self.era {
            *shape = Shape { key, era: self.era, ..survey(frame) };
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
