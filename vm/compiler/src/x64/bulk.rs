//! The way from a method's entry to its [bulk routine](crate::bulk).

use super::stubs::{call_anchored, restore_arguments, save_arguments};
use crate::bulk::{REFUSED, routine_of, run};
use rjava_arch::assembler::{Alu, Assembler};
use rjava_arch::operand::{Cond, R12, RAX, RDX, RSI, Width::W64};
use rjava_runtime::Method;
use rjava_runtime::execution::code::{self, Content};
use rjava_runtime::meta::address_of;
use std::sync::LazyLock;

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
