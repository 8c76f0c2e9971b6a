//! The locals that a debugger has written in optimized frames.
//!
//! Such a frame may hold one value for several locals, or none for a constant. So its code is discarded, and the new
//! values wait here until the interpreter's frames take its place.

use rjava_heap::Slot;
use rjava_locks::{Mutex, rank};
use rjava_runtime::execution::{Frame, Variable};
use rjava_runtime::object::STRONG_GLOBALS;

static WRITES: Mutex<rank::DeferredWrites, Vec<Write>> = Mutex::new(Vec::new());

pub struct Write {
    frame_base: usize,
    /// How many levels out from the innermost inlined method.
    pub depth: usize,
    pub slot: usize,
    value: Held,
}

enum Held {
    Bits(u64),
    Object(&'static Slot),
}

impl Write {
    /// Good until the next safepoint.
    pub fn bits(&self) -> u64 {
        match self.value {
            Held::Bits(bits) => bits,
            Held::Object(root) => root.get().map_or(0, |raw| raw.bits().into()),
        }
    }

    fn is_to(&self, frame: Frame, depth: usize, slot: usize) -> bool {
        (self.frame_base, self.depth, self.slot) == (frame.base(), depth, slot)
    }
}

impl Drop for Write {
    fn drop(&mut self) {
        if let Held::Object(root) = self.value {
            STRONG_GLOBALS.remove(root);
        }
    }
}

pub fn add(frame: Frame, depth: usize, slot: usize, value: Variable<'_>) {
    let value = match value {
        Variable::Reference(Some(object)) => Held::Object(STRONG_GLOBALS.add(object)),
        _ => Held::Bits(value.bits()),
    };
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
