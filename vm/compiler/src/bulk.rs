//! Bulk routines: Rust functions that do all the work of a library method, however long that takes.
//!
//! One is tried at the entry of its method's code, before that has a frame. So it serves every caller once the method is
//! warm, and its pauses find the caller at an ordinary call: if that code is discarded meanwhile, nothing is done twice.
//! If it refuses, the code goes on into the method's own body. That is never optimized as a whole, since the new code
//! would lack the attempt, but its long loops are.

use crate::intrinsics::{Entry, Intrinsic};
use crate::stubs::{call_anchored, restore_arguments, save_arguments};
use crate::tiers;
use rjava_arch::assembler::{Alu, Assembler};
use rjava_arch::operand::{Cond, R12, RAX, RDX, RSI, Width::W64};
use rjava_runtime::execution::code::{self, Content};
use rjava_runtime::meta::address_of;
use rjava_runtime::{Method, Thread};
use std::sync::LazyLock;

/// Finds its arguments in the thread's record, and answers the bits of the result. It may collect and throw, but not
/// before it refuses with `None`.
pub type BulkRoutine = fn(&mut Thread) -> Option<i64>;

/// The answer of a routine that refuses. No int or reference is this.
pub const REFUSED: i64 = i64::MIN;

pub fn routine_of(method: &Method) -> Option<BulkRoutine> {
    let Entry::Bulk(bulk) = Intrinsic::of(method).entry? else { return None };
    tiers::optimizer()?.bulk_routine(bulk)
}

/// The first instructions of a method's code. Emits nothing and returns `None` if the method has no routine.
pub(crate) fn attempt(a: &mut Assembler, method: &Method) -> Option<()> {
    static STUB: LazyLock<Option<usize>> =
        LazyLock::new(|| code::install_stub(&mut stub(), Content::Stub("bulk routine")));
    let (routine, stub, body) = (routine_of(method)?, (*STUB)?, a.label());
    a.mov_imm(RAX, address_of(method.version().domain.store(routine)).into());
    a.mov_label(R12, body);
    a.jump(stub);
    a.bind(body);
    Some(())
}

/// All routines share it, since a thread must not stop in code that can be freed. C preserves `r12` and `METHOD`.
fn stub() -> Assembler {
    let mut a = Assembler::new();
    let refused = a.label();
    save_arguments(&mut a);
    a.mov(W64, RSI, RAX);
    call_anchored(&mut a, run as _);
    a.mov_imm(RDX, REFUSED);
    a.alu(Alu::Cmp, W64, RAX, RDX);
    a.skip_if(Cond::Equal, refused);
    a.ret();
    a.bind(refused);
    restore_arguments(&mut a);
    a.jump_indirect(R12);
    a
}

extern "C" fn run(mut t: Thread, routine: &BulkRoutine) -> i64 {
    t.scope(routine).unwrap_or(REFUSED)
}
