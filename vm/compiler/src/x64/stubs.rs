//! Machine code that all compiled methods share. It is made when it is first needed.

use crate::{calls, emit, log, member};
use rjava_arch::assembler::{Alu, Assembler, Label};
use rjava_arch::convention::{ARGUMENTS, METHOD, METHOD_ENTRY_OFFSET, PENDING_EXCEPTION, THREAD, argument_in_memory};
use rjava_arch::operand::{Cond, Mem, R12, R13, R14, RAX, RBX, RDI, RDX, RSI, Reg, Width::*};
use rjava_arch::stance::Stance;
use rjava_arch::stubs::set_anchor;
use rjava_classfile::Access;
use rjava_runtime::execution::code;
use rjava_runtime::meta::{Itable, VTABLE_OFFSET};
use rjava_runtime::{Class, Method, vm};
use std::sync::LazyLock;

/// A byte that is not 0 while the thread uses its reserved stack.
pub const USES_RESERVED_STACK: Mem = member!(THREAD, rjava_runtime::JavaThread, details.uses_reserved_stack);

pub struct Stubs {
    /// Called like the resolved method in `METHOD`, with a receiver that is not null: selects, and jumps. If selection
    /// fails, the exception is thrown at the call.
    pub dispatch: usize,
    /// Called with classes in `rax` and `rbx`: sets the zero flag if the first is a subtype of the second. It changes
    /// those two and `r12`.
    pub is_subtype: usize,
}

pub fn stubs() -> &'static Stubs {
    static STUBS: LazyLock<Stubs> = LazyLock::new(|| Stubs {
        dispatch: install("dispatch", dispatch),
        is_subtype: install("is_subtype", |a| {
            emit::test_subtype_of(a, RAX, RBX, R12);
            a.ret();
        }),
    });
    &STUBS
}

/// For the stubs that are made before any method is compiled.
pub(crate) fn install(name: &'static str, generate: impl FnOnce(&mut Assembler)) -> usize {
    let mut a = Assembler::new();
    generate(&mut a);
    let start =
        code::install_stub(&mut a, code::Content::Stub(name)).expect("room in a code cache that holds no methods");
    log::name_code(start..start + a.offset() as usize, format_args!("{name} [Stub]"));
    start
}

fn dispatch(a: &mut Assembler) {
    let slow = a.label();
    emit::load_class(a, RAX, ARGUMENTS[0]);
    select(a, RAX, METHOD, slow, jump_to_method);
    a.bind(slow);
    save_arguments(a);
    emit::load_class(a, RSI, ARGUMENTS[0]);
    a.mov(W32, RDX, METHOD);
    link_and_jump(a, calls::select as _);
}

/// Puts into `METHOD` what `class` selects for the method in `resolved`, and emits `done`, which must not fall through.
/// Changes `class`, `r13` and `r14`. `slow` finds `METHOD` unchanged.
pub(crate) fn select(a: &mut Assembler, class: Reg, resolved: Reg, slow: Label, done: impl Fn(&mut Assembler)) {
    let (direct, in_class) = (a.label(), a.label());
    let index = member!(resolved, Method, table_index);
    a.movzx(W16, R13, index);
    a.alu_imm(Alu::Cmp, W32, R13, Method::UNLISTED.into());
    a.jump_if(Cond::Equal, direct);
    a.mov(W32, R14, member!(resolved, Method, version));
    a.test_imm(W32, member!(R14, Class, access), Access::INTERFACE.into());
    a.skip_if(Cond::Equal, in_class);
    emit::search_itables(a, class, R13, slow, |a, held| a.alu(Alu::Cmp, W32, R14, held));
    a.mov(W32, class, member!(class, Itable, methods));
    a.movzx(W16, R13, index);
    a.mov(W32, class, Mem::indexed(class, R13, 2, 0));
    a.test(W32, class, class);
    a.jump_if(Cond::Equal, slow);
    a.mov(W32, METHOD, class);
    done(a);
    a.bind(in_class);
    a.mov(W32, METHOD, Mem::indexed(class, R13, 2, VTABLE_OFFSET as i32));
    done(a);
    a.bind(direct);
    a.mov(W32, METHOD, resolved);
    done(a);
}

pub(crate) fn jump_to_method(a: &mut Assembler) {
    a.jump_indirect(Mem::at(METHOD, METHOD_ENTRY_OFFSET));
}

pub(crate) fn save_arguments(a: &mut Assembler) {
    (0..).zip(ARGUMENTS).for_each(|(slot, register)| a.store(W64, argument_in_memory(slot), register));
}

pub(crate) fn restore_arguments(a: &mut Assembler) {
    (0..).zip(ARGUMENTS).for_each(|(slot, register)| a.mov(W64, register, argument_in_memory(slot)));
}

/// In a stub that a Java frame has just called: like `stubs.call_runtime`, but the stub goes on afterwards.
pub(crate) fn call_anchored(a: &mut Assembler, function: *const ()) {
    set_anchor(a);
    a.mov(W64, RDI, THREAD);
    a.push(RAX);
    a.call_far(function as usize);
    a.pop(RDX);
    a.note(Stance::Called);
    a.alu_imm(Alu::Cmp, W32, PENDING_EXCEPTION, 0);
    a.jump_if(Cond::NotEqual, vm().stubs.unwind);
}

/// In a stub that was called like a method and has saved the arguments: asks `function` where the call goes.
pub(crate) fn link_and_jump(a: &mut Assembler, function: *const ()) {
    call_anchored(a, function);
    a.mov(W32, METHOD, RAX);
    restore_arguments(a);
    jump_to_method(a);
}
