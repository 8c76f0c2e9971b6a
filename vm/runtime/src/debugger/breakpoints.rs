//! Breakpoints. A body that has had one has a bit for each bci, which goes with its class. The bytecode stays as it is.

use crate::execution::code;
use crate::{Class, Method, Thread};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Sets or clears one at an index of its code, in the body and in those that are equivalent to it. Returns false
/// if it is so already.
pub fn change(t: &mut Thread, body: &'static Method, bci: u32, is_set: bool) -> bool {
    let mut has_changed = false;
    code::discard(t, &|it| is_set && it.identity() == body.identity() && has_any(it), &mut |_, _| {
        let bodies = if body.is_obsolete() { vec![body] } else { body.equivalent_bodies() };
        for body in bodies.into_iter().filter(|&body| is_at(body, bci) != is_set) {
            marks(body).unwrap_or_else(|| add_marks(body))[bci as usize / 8].fetch_xor(1 << (bci % 8), Relaxed);
            super::choose_tier(body);
            has_changed = true;
        }
    });
    has_changed
}

pub(crate) fn is_at(body: &Method, bci: u32) -> bool {
    marks(body).is_some_and(|marks| marks[bci as usize / 8].load(Relaxed) & 1 << (bci % 8) != 0)
}

pub(super) fn has_any(body: &Method) -> bool {
    marks(body).is_some_and(|marks| marks.iter().any(|byte| byte.load(Relaxed) != 0))
}

/// For each version of a class that is being redefined. The world is stopped.
pub(crate) fn clear_all(version: &'static Class) {
    for body in version.methods.iter().filter(|body| has_any(body)) {
        marks(body).into_iter().flatten().for_each(|byte| byte.store(0, Relaxed));
        super::choose_tier(body);
    }
}

fn marks(body: &Method) -> Option<&'static [AtomicU8]> {
    let start = body.data_if_made()?.breakpoints.get()?;
    let bytes = body.code()?.bytes.len().div_ceil(8);
    // SAFETY: only `add_marks` sets the link, and it has made that many.
    Some(unsafe { std::slice::from_raw_parts(start, bytes) })
}

fn add_marks(body: &Method) -> &'static [AtomicU8] {
    let bytes = body.code().map_or(0, |code| code.bytes.len().div_ceil(8));
    let marks = body.version().domain.store_all((0..bytes).map(|_| AtomicU8::new(0)));
    body.data().breakpoints.set(marks.first());
    marks
}
