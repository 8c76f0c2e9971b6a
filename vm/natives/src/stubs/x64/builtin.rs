//! Calls of the natives that the VM implements. The thread goes on running.

use super::{FUNCTION, begin_entry, end_with_call, enter_frame};
use crate::builtins::Builtin;
use crate::jni::Binding;
use rjava_arch::assembler::{Alu, Assembler};
use rjava_arch::convention::ARGUMENTS;
use rjava_arch::operand::{Width::*, *};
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
    a.push(RAX);
    a.mov(W64, RDI, ARGUMENTS[1]);
    a.call_far(function as usize);
    a.pop(RCX);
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
