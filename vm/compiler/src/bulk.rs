//! Bulk routines: Rust functions that do all the work of a library method, however long that takes.
//!
//! One is tried at the entry of its method's code, before that has a frame. So it serves every caller once the method is
//! warm, and its pauses find the caller at an ordinary call: if that code is discarded meanwhile, nothing is done twice.
//! If it refuses, the code goes on into the method's own body. That is never optimized as a whole, since the new code
//! would lack the attempt, but its long loops are.

use crate::intrinsics::{Entry, Intrinsic};
use crate::tiers;
use rjava_runtime::{Method, Thread};

/// Finds its arguments in the thread's record, and answers the bits of the result. It may collect and throw, but not
/// before it refuses with `None`.
pub type BulkRoutine = fn(&mut Thread) -> Option<i64>;

/// The answer of a routine that refuses. No int or reference is this.
pub const REFUSED: i64 = i64::MIN;

pub fn routine_of(method: &Method) -> Option<BulkRoutine> {
    let Entry::Bulk(bulk) = Intrinsic::of(method).entry? else { return None };
    tiers::optimizer()?.bulk_routine(bulk)
}

pub(crate) extern "C" fn run(mut t: Thread, routine: &BulkRoutine) -> i64 {
    t.scope(routine).unwrap_or(REFUSED)
}
