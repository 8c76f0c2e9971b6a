//! What a debugger needs of the code that runs.
//!
//! Agents get the capabilities behind these switches only while they are loaded with the VM, so each is settled before
//! any method is analysed or compiled.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static KEEPS_LOCALS: AtomicBool = AtomicBool::new(false);
static REPORTS_THROWS: AtomicBool = AtomicBool::new(false);

/// In every tier a local keeps its value for as long as it has one, whether or not the method reads it again, and
/// every object is really allocated.
#[inline]
pub fn keeps_locals() -> bool {
    KEEPS_LOCALS.load(Relaxed)
}

/// For agents that may access locals or pop frames. No method has run yet.
pub fn keep_locals() {
    KEEPS_LOCALS.store(true, Relaxed);
}

/// Every exception comes to the unwinder in the frame and at the instruction that has thrown it, and optimized code
/// gets it back only if the frame will catch it.
#[inline]
pub fn reports_throws() -> bool {
    REPORTS_THROWS.load(Relaxed)
}

/// For agents that may ask for the events of exceptions. No method has run yet.
pub fn report_throws() {
    REPORTS_THROWS.store(true, Relaxed);
}
