//! What the three kinds of stub share: the frame, and the way into native code and back.
//!
//! ```text
//! rbp - 16             FrameHeader
//! rbp - 24             the arguments, downwards by slot
//! rbp - frame_bytes    where the interpreter's rsp would be
//!   - 8                the interpreter's return address, which the anchor points to
//! rsp                  the C function's stack arguments
//! ```

pub mod builtin;
pub mod downcall;
pub mod jni;

use rjava_arch::assembler::{Alu, Assembler};
use rjava_arch::convention::*;
use rjava_arch::operand::{Width::*, *};
use rjava_arch::stance::Stance;
use rjava_classfile::Kind;
use rjava_runtime::meta::address_of;
use rjava_runtime::threads::fences;
use rjava_runtime::{JavaThread, Method, vm};
use std::mem::offset_of;

/// What an entry hands to a body: the function to call. C preserves it, and no Java argument is in it.
const FUNCTION: Reg = R13;

const RUNNING: Mem = Mem::at(THREAD, offset_of!(JavaThread, running) as i32);
const IN_NATIVE: Mem = Mem::at(THREAD, offset_of!(JavaThread, details.in_native) as i32);
const LOCALS_OWNER: Mem = Mem::at(THREAD, offset_of!(JavaThread, details.locals_owner) as i32);

// One comparison tests both.
const _: () = assert!(PENDING_EXCEPTION.offset == POLL.offset + 4 && POLL.offset % 8 == 0);

fn begin_entry(method: &Method) -> Assembler {
    let mut a = Assembler::new();
    a.mov_imm(METHOD, address_of(method).into());
    a
}

/// Where an argument is when a method is entered.
fn incoming(slot: u32) -> Rm {
    ARGUMENTS.get(slot as usize).map_or(argument_in_memory(slot).into(), |&register| register.into())
}

/// Starts a body. Leaves the arguments of these kinds in the frame, and `rsp` below room for so many words.
fn enter_frame(arguments: impl Iterator<Item = Kind> + Clone, stack_words: usize) -> Assembler {
    let mut a = Assembler::new();
    let interpreted_bytes = frame_bytes(arguments.clone().map(Kind::slots).sum::<usize>() as u32) as i32;
    let bytes = interpreted_bytes + (8 + 8 * stack_words).next_multiple_of(16) as i32;
    a.lea(W64, RAX, Mem::at(RSP, -8 - bytes));
    a.alu(Alu::Cmp, W64, RAX, STACK_LIMIT);
    a.jump_if(Cond::Below, vm().stubs.stack_exhausted);
    a.push(RBP);
    a.note(Stance::Linking);
    a.mov(W64, RBP, RSP);
    a.note(Stance::Unsettled);
    a.mov(W64, RSP, RAX);
    // One store sets the header's method and clears its bci.
    a.store(W64, Mem::at(RBP, FRAME_HEADER_OFFSET + offset_of!(FrameHeader, method) as i32), METHOD);
    a.note(Stance::Interpreted);
    for (index, _) in with_slots(arguments) {
        let register = ARGUMENTS.get(index as usize).copied().unwrap_or_else(|| {
            a.mov(W64, RAX, incoming(index));
            RAX
        });
        a.store(W64, slot(index), register);
    }
    a.lea(W64, RAX, Mem::at(RBP, -interpreted_bytes - 8));
    a.store_imm(W64, Mem::at(RAX, 0), vm().stubs.interpreter_running as i32);
    a.store(W64, ANCHOR_FRAME, RBP);
    a.store(W64, ANCHOR_RETURN_SLOT, RAX);
    a
}

fn with_slots(kinds: impl Iterator<Item = Kind>) -> impl Iterator<Item = (u32, Kind)> {
    kinds.scan(0, |next, kind| Some((std::mem::replace(next, *next + kind.slots() as u32), kind)))
}

fn leave_frame(a: &mut Assembler) {
    a.leave();
    a.note(Stance::Called);
    a.ret();
    a.note(Stance::Interpreted);
}

/// Ends a body with a Rust function that takes the thread, then `rsi` and `rdx`, and gives the result or throws.
fn end_with_call(a: &mut Assembler, function: *const ()) {
    a.mov(W64, RDI, THREAD);
    a.call_far(function as usize);
    a.alu_imm(Alu::Cmp, W32, PENDING_EXCEPTION, 0);
    a.jump_if(Cond::NotEqual, vm().stubs.unwind);
    leave_frame(a);
}

/// As in `Thread::natively`. From here on, a collection may change the frame.
fn stop_running(a: &mut Assembler) {
    a.store_imm(W8, IN_NATIVE, 1);
    a.store_imm(W32, RUNNING, 0);
}

/// Ends a body whose C function has returned a value of that kind.
fn return_from_c(a: &mut Assembler, result: Kind, has_stopped_running: bool) {
    let (null, slow) = (a.label(), a.label());
    match result {
        Kind::Boolean => {
            a.test(W8, RAX, RAX);
            a.set(Cond::NotEqual, RAX);
            a.movzx(W8, RAX, RAX);
        }
        Kind::Byte => a.movsx(W8, RAX, RAX),
        Kind::Char => a.movzx(W16, RAX, RAX),
        Kind::Short => a.movsx(W16, RAX, RAX),
        Kind::Float | Kind::Double => a.mov_from_xmm(W64, RAX, Xmm(0)),
        Kind::Int | Kind::Long | Kind::Reference | Kind::Void => {}
    }
    if has_stopped_running {
        a.store_imm(W32, RUNNING, 1);
        if !fences::is_light_free() {
            a.full_fence();
        }
    }
    a.alu_imm(Alu::Cmp, W64, POLL, 0);
    a.skip_if(Cond::NotEqual, slow);
    a.alu(Alu::Cmp, W64, RBP, LOCALS_OWNER);
    a.skip_if(Cond::Equal, slow);
    if has_stopped_running {
        a.store_imm(W8, IN_NATIVE, 0);
    }
    if result == Kind::Reference {
        a.test(W64, RAX, RAX);
        a.skip_if(Cond::Equal, null);
        a.mov(W32, RAX, Mem::at(RAX, 0));
    }
    a.bind(null);
    leave_frame(a);

    a.bind(slow);
    a.mov(W64, RSI, RAX);
    a.mov_imm(RDX, result as i64);
    end_with_call(a, super::finish_call as _);
}
