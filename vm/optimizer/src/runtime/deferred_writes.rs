//! The locals that a debugger has written in optimized frames.
//!
//! Such a frame may hold one value for several locals, or none for a constant. So its code is discarded, and the new
//! values wait here until the interpreter's frames take its place.

use rjava_locks::{Mutex, rank};
use rjava_runtime::execution::{Frame, HeldVariable, Variable};

static WRITES: Mutex<rank::DeferredWrites, Vec<Write>> = Mutex::new(Vec::new());

pub struct Write {
    frame_base: usize,
    /// How many levels out from the innermost inlined method.
    pub depth: usize,
    pub slot: usize,
    value: HeldVariable,
}

impl Write {
    /// Good until the next safepoint.
    pub fn bits(&self) -> u64 {
        self.value.bits()
    }

    fn is_to(&self, frame: Frame, depth: usize, slot: usize) -> bool {
        (self.frame_base, self.depth, self.slot) == (frame.base(), depth, slot)
    }
}

pub fn add(frame: Frame, depth: usize, slot: usize, value: Variable<'_>) {
    let value = value.hold();
    let mut writes = WRITES.lock();
    writes.retain(|write| !write.is_to(frame, depth, slot));
    writes.push(Write { frame_base: frame.base(), depth, slot, value });
}

pub fn find(frame: Frame, depth: usize, slot: usize) -> Option<u64> {
    WRITES.lock().iter().find(|write| write.is_to(frame, depth, slot)).map(Write::bits)
}

/// For a frame that is going.
pub fn take(frame: Frame) -> Vec<Write> {
    WRITES.lock().extract_if(.., |write| write.frame_base == frame.base()).collect()
}
