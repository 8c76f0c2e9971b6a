//! Calls of the natives that the VM implements. The thread goes on running.

use super::{FUNCTION, begin_entry, end_with_call, enter_frame};
use crate::builtins::{Builtin, DECLINED};
use crate::jni::Binding;
use rjava_arch::assembler::{Alu, Assembler};
use rjava_arch::convention::ARGUMENTS;
use rjava_arch::operand::{Width::*, *};
use rjava_arch::stance::Stance;
use rjava_arch::stubs::set_anchor;
use rjava_classfile::Kind;
use rjava_runtime::{Method, vm};

pub fn entry(method: &Method, binding: &Binding, builtin: Builtin, body: usize) -> Assembler {
    let mut a = begin_if_still_bound(method, binding);
    a.mov_imm(FUNCTION, builtin as usize as i64);
    a.jump(body);
    a
}

/// For a [`leaf`](crate::builtins::leaf), which needs no body.
pub fn leaf_entry(method: &Method, binding: &Binding, function: *const ()) -> Assembler {
    let mut a = begin_if_still_bound(method, binding);
    set_anchor(&mut a);
    // The receiver and the `long`, and a third register to align the stack.
    let saved = &ARGUMENTS[..3];
    saved.iter().for_each(|&register| a.push(register));
    a.mov(W64, RDI, ARGUMENTS[1]);
    a.call_far(function as usize);
    saved.iter().rev().for_each(|&register| a.pop(register));
    a.note(Stance::Called);
    a.alu_imm(Alu::Cmp, W64, RAX, DECLINED);
    a.jump_if(Cond::Equal, vm().stubs.interpreter_entry);
    a.ret();
    a
}

/// `RegisterNatives` may yet give the method another binding, which the interpreter then follows.
fn begin_if_still_bound(method: &Method, binding: &Binding) -> Assembler {
    let mut a = begin_entry(method);
    a.mov_imm(RAX, method.data().native.as_ptr().expose_provenance() as i64);
    a.mov_imm(FUNCTION, std::ptr::from_ref(binding).addr() as i64);
    a.alu(Alu::Cmp, W64, FUNCTION, Mem::at(RAX, 0));
    a.jump_if(Cond::NotEqual, vm().stubs.interpreter_entry);
    a
}

pub fn body(slots: usize) -> Assembler {
    let mut a = enter_frame(std::iter::repeat_n(Kind::Int, slots), 0);
    a.mov(W64, RSI, FUNCTION);
    end_with_call(&mut a, crate::stubs::run_builtin as _);
    a
}
