//! Where a frame holds references. Threads yield from few places, so each carrier remembers the frames that it has seen.

use super::{has_ever_frozen, is_bottom};
use crate::Class;
use crate::execution::Frame;
use crate::meta::address_of;
use smallvec::SmallVec;
use std::cell::RefCell;

const REMEMBERED: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Shape {
    /// The return address and, for an interpreted frame, its method, bci and live slots. Zeros match no frame.
    key: (usize, [u32; 3]),
    /// From the frame's base.
    pub references: SmallVec<[i32; 16]>,
    pub unloadable: Vec<&'static Class>,
    pub is_bottom: bool,
}

thread_local! {
    static SEEN: RefCell<Vec<Shape>> = RefCell::new(vec![Shape::default(); REMEMBERED]);
}

pub(super) struct Shapes<'a>(&'a mut [Shape]);

pub(super) fn with_shapes<R>(body: impl FnOnce(Shapes<'_>) -> R) -> R {
    SEEN.with_borrow_mut(|seen| body(Shapes(seen)))
}

impl Shapes<'_> {
    #[inline]
    pub fn of(&mut self, frame: Frame) -> &Shape {
        let interpreted = frame.code().is_none().then(|| frame.interpreted());
        let key = (frame.pc(), interpreted.map_or([0; 3], |it| [address_of(it.method), it.bci, it.live_slots]));
        let hash = (key.0 + key.1[0] as usize + key.1[1] as usize).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let shape = &mut self.0[hash >> (usize::BITS - REMEMBERED.ilog2())];
        if shape.key != key {
            *shape = survey(frame);
            // Otherwise the addresses may come to mean something else.
            if shape.unloadable.is_empty() && has_ever_frozen() {
                shape.key = key;
            }
        }
        shape
    }
}

#[cold]
fn survey(frame: Frame) -> Shape {
    let mut references = SmallVec::new();
    frame.visit_roots(&mut |slot| references.push(slot.address().wrapping_sub(frame.base()) as i32));
    Shape {
        references,
        unloadable: frame.classes().filter(|class| !class.domain.permanent).collect(),
        is_bottom: frame.activations().last().is_some_and(|outermost| is_bottom(&outermost)),
        ..Shape::default()
    }
}
