//! Calls of a library's JNI functions. A `jobject` is the address of the argument's slot in the frame.

use super::{FUNCTION, begin_entry, enter_frame, return_from_c, stop_running, with_slots};
use crate::jni::Binding;
use rjava_arch::assembler::{Alu, Assembler};
use rjava_arch::convention::{THREAD, slot};
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::Kind;
use rjava_runtime::meta::address_of;
use rjava_runtime::{Method, vm};

/// What the entry of a static method hands to the body: the `jclass`.
const CLASS: Reg = R12;

/// The function is read at each call, since it can be registered anew. The interpreter looks for one that is missing.
pub fn entry(method: &Method, binding: &Binding, body: usize) -> Assembler {
    let mut a = begin_entry(method);
    a.mov_imm(RAX, binding.function.as_ptr().expose_provenance() as i64);
    a.mov(W64, FUNCTION, Mem::at(RAX, 0));
    a.test(W64, FUNCTION, FUNCTION);
    a.jump_if(Cond::Equal, vm().stubs.interpreter_entry);
    if method.access.is_static() {
        a.mov_imm(CLASS, address_of(&method.class().mirror).into());
    }
    a.jump(body);
    a
}

pub fn body(is_static: bool, arguments: &[Kind], result: Kind) -> Assembler {
    let mut integers = [RSI, RDX, RCX, R8, R9].into_iter().skip(is_static.into());
    let mut vectors = (0..8).map(Xmm);
    let is_float = |kind: Kind| matches!(kind, Kind::Float | Kind::Double);
    let floats = arguments.iter().filter(|&&kind| is_float(kind)).count();
    let stack_words = floats.saturating_sub(vectors.len()) + (arguments.len() - floats).saturating_sub(integers.len());
    let mut stack = (0..stack_words as i32).map(|word| Mem::at(RSP, 8 * word));

    let mut a = enter_frame(arguments.iter().copied(), stack_words);
    for (index, kind) in with_slots(arguments.iter().copied()) {
        if is_float(kind)
            && let Some(vector) = vectors.next()
        {
            a.mov_to_xmm(W64, vector, slot(index));
        } else if !is_float(kind)
            && let Some(register) = integers.next()
        {
            load_argument(&mut a, register, index, kind);
        } else {
            load_argument(&mut a, RAX, index, kind);
            a.store(W64, stack.next().expect("room for every argument"), RAX);
        }
    }
    a.mov(W64, RDI, THREAD);
    if is_static {
        a.mov(W32, RSI, CLASS);
    }
    stop_running(&mut a);
    a.call_indirect(FUNCTION);
    return_from_c(&mut a, result, true);
    a
}

fn load_argument(a: &mut Assembler, to: Reg, index: u32, kind: Kind) {
    if kind != Kind::Reference {
        return a.mov(W64, to, slot(index));
    }
    a.mov(W32, to, slot(index));
    a.lea(W64, R10, slot(index));
    a.alu_imm(Alu::Cmp, W32, to, 0);
    a.cmov(Cond::NotEqual, W64, to, R10);
}
