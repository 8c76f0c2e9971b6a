//! The machine code between Rust and Java frames.
//!
//! No Rust frame lies between two Java frames: the interpreter returns a `Transfer` to its stub in order to call,
//! return or throw, and only an upcall nests Rust.

use crate::assembler::{Alu, Assembler, Label};
use crate::convention::*;
use crate::operand::{Width::*, *};
use crate::stance::Stance;

/// Tells a stub to jump to `target` with `value` in `rax`.
#[repr(C)]
pub struct Transfer {
    pub value: u64,
    pub target: usize,
}

/// Why the interpreter gets control of a frame.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resumption {
    /// The frame is new, and its arguments are in the thread's record.
    Entered,
    /// A callee has returned the value.
    Returned,
    /// Go on at the header's `bci`. The value is the first free slot.
    AtBci,
}

/// The addresses of the Rust functions that the stubs call.
pub struct Callbacks {
    /// `fn(thread, value: u64, Resumption) -> Transfer`
    pub interpret: usize,
    /// `fn(thread) -> Transfer`: moves the anchor to the frame that goes on after the pending exception.
    pub unwind: usize,
    /// `fn(thread) -> bool`: whether the stack's limit has been lowered. Reaches no safepoint.
    pub open_reserved_stack: usize,
    /// `fn(thread, result: u64) -> Transfer`: moves the anchor to the frame that gets the result.
    pub return_to_barrier: usize,
    /// `fn(thread)`
    pub throw_stack_overflow: usize,
}

/// Where an upcall's frame keeps the anchor of the Java frames before it.
pub const SAVED_ANCHOR_OFFSET: isize = -56;

macro_rules! stubs {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        pub struct Stubs<T = usize> {
            $($(#[$doc])* pub $name: T,)*
        }

        impl Stubs<Label> {
            fn unbound(a: &mut Assembler) -> Self {
                Stubs { $($name: a.label(),)* }
            }

            pub fn placed_at(&self, base: usize, a: &Assembler) -> Stubs {
                Stubs { $($name: base + a.offset_of(self.$name).expect("a bound stub") as usize,)* }
            }
        }
    };
}

stubs! {
    /// `extern "C" fn(thread, method, entry) -> u64`, with all arguments in the thread's record.
    upcall,
    /// The return address of a method that an upcall started.
    upcall_return,
    /// Called with a function in `rax` and its `RUNTIME_ARGUMENTS`. Sets the anchor, passes the thread first, and
    /// returns `rax` and `rdx`, or unwinds if an exception is pending.
    call_runtime,
    /// Jumped to with a return address on the stack and an exception pending: throws it at that address.
    throw_pending,
    /// Jumped to by a prologue that has left the stack, the arguments and `METHOD` as it found them. Enters the method
    /// again if it may use the reserved stack, and otherwise throws.
    stack_exhausted,
    /// The entry of every method that has no compiled code.
    interpreter_entry,
    /// Jumped to with `rbp` and `rsp` of a complete interpreter frame, and its first free slot in `rax`.
    interpreter_resume,
    /// The return address in an interpreted frame while it calls a method.
    interpreter_called,
    /// The return address in an interpreted frame while the interpreter runs it.
    interpreter_running,
    /// The return address of a frame whose caller is still frozen.
    frozen_caller,
    /// The return address of a frame whose caller has its thread's watermark.
    settled_caller,
    /// Transfer target: call the method in `rax`, with all arguments in the thread's record.
    call_method,
    /// Transfer target: the same in place of the current frame.
    tail_call_method,
    /// Transfer targets: those two, but to the interpreter whatever the method's entry.
    call_interpreted,
    tail_call_interpreted,
    /// Transfer target: return `rax`.
    return_value,
    /// The same by another address, for a return that a debugger has been told of.
    return_reported,
    /// Transfer target: throw the pending exception in the anchor's frame.
    unwind,
}

pub fn generate(a: &mut Assembler, callbacks: &Callbacks) -> Stubs<Label> {
    let stubs = Stubs::unbound(a);
    upcall(a, &stubs);
    runtime_calls(a, &stubs, callbacks);
    interpreter(a, &stubs, callbacks);
    stubs
}

fn upcall(a: &mut Assembler, stubs: &Stubs<Label>) {
    const CALLEE_SAVED: [Reg; 5] = [RBX, R12, R13, R14, R15];
    let saved_anchor = Mem::at(RBP, SAVED_ANCHOR_OFFSET as i32);
    a.bind(stubs.upcall);
    a.note(Stance::Anchored);
    a.push(RBP);
    a.mov(W64, RBP, RSP);
    CALLEE_SAVED.into_iter().for_each(|register| a.push(register));
    a.alu_imm(Alu::Sub, W64, RSP, 24);
    a.mov(W64, THREAD, RDI);
    a.mov(W32, METHOD, RSI);
    a.mov(W64, RAX, RDX);
    copy_anchor(a, saved_anchor, ANCHOR_FRAME);
    load_arguments(a);
    a.call_indirect(RAX);
    a.bind(stubs.upcall_return);
    a.note(Stance::InUpcall);
    copy_anchor(a, ANCHOR_FRAME, saved_anchor);
    a.note(Stance::Anchored);
    a.alu_imm(Alu::Add, W64, RSP, 24);
    CALLEE_SAVED.into_iter().rev().for_each(|register| a.pop(register));
    a.pop(RBP);
    a.ret();
}

fn runtime_calls(a: &mut Assembler, stubs: &Stubs<Label>, callbacks: &Callbacks) {
    let overflow = a.label();
    a.bind(stubs.stack_exhausted);
    set_anchor(a);
    // One more than the arguments, which aligns the stack.
    let saved = || ARGUMENTS.into_iter().chain([METHOD]);
    saved().for_each(|register| a.push(register));
    a.mov(W64, RDI, THREAD);
    a.call_far(callbacks.open_reserved_stack);
    saved().rev().for_each(|register| a.pop(register));
    a.test(W8, RAX, RAX);
    a.skip_if(Cond::Equal, overflow);
    a.jump_indirect(Mem::at(METHOD, METHOD_ENTRY_OFFSET));
    a.bind(overflow);
    a.mov_imm(RAX, callbacks.throw_stack_overflow as i64);
    a.align(16);
    a.bind(stubs.call_runtime);
    set_anchor(a);
    a.mov(W64, RDI, THREAD);
    a.push(RAX);
    a.call_indirect(RAX);
    a.pop(RCX);
    a.alu_imm(Alu::Cmp, W32, PENDING_EXCEPTION, 0);
    a.skip_if(Cond::NotEqual, stubs.unwind);
    a.ret();

    a.bind(stubs.throw_pending);
    set_anchor(a);
    a.bind(stubs.unwind);
    a.mov(W64, RSP, ANCHOR_RETURN_SLOT);
    a.push(RAX);
    a.mov(W64, RDI, THREAD);
    a.call_far(callbacks.unwind);
    let transfer_to_anchor = a.here();
    a.mov(W64, RBP, ANCHOR_FRAME);
    a.mov(W64, RSP, ANCHOR_RETURN_SLOT);
    // Popping leaves the return address in the red zone, where another round of unwinding still finds it.
    a.pop(RCX);
    a.jump_indirect(RDX);

    a.bind(stubs.settled_caller);
    a.note(Stance::Returned);
    a.jump(stubs.frozen_caller);
    a.bind(stubs.frozen_caller);
    a.alu_imm(Alu::Sub, W64, RSP, 8);
    set_anchor(a);
    a.push(RAX);
    a.mov(W64, RDI, THREAD);
    a.mov(W64, RSI, RAX);
    a.call_far(callbacks.return_to_barrier);
    a.jump(transfer_to_anchor);
}

fn interpreter(a: &mut Assembler, stubs: &Stubs<Label>, callbacks: &Callbacks) {
    let (run, anchored_call) = (a.label(), a.label());
    a.align(16);
    a.bind(stubs.interpreter_entry);
    a.note(Stance::Called);
    a.mov(W32, RAX, Mem::at(METHOD, METHOD_FRAME_BYTES_OFFSET));
    a.lea(W64, R12, Mem::at(RSP, -8));
    a.alu(Alu::Sub, W64, R12, RAX);
    a.alu(Alu::Cmp, W64, R12, STACK_LIMIT);
    a.jump_if(Cond::Below, stubs.stack_exhausted);
    a.push(RBP);
    a.note(Stance::Linking);
    a.mov(W64, RBP, RSP);
    a.note(Stance::Unsettled);
    a.mov(W64, RSP, R12);
    // One store sets the header's method and clears its bci.
    a.store(W64, Mem::at(RBP, FRAME_HEADER_OFFSET + std::mem::offset_of!(FrameHeader, method) as i32), METHOD);
    a.note(Stance::Interpreted);
    for (slot, register) in (0..).zip(ARGUMENTS) {
        a.store(W64, argument_in_memory(slot), register);
    }
    a.mov_imm(RDX, Resumption::Entered as i64);
    a.bind(run);
    a.mov(W64, RSI, RAX);
    a.call(anchored_call);
    a.bind(stubs.interpreter_running);
    a.jump_indirect(RDX);

    a.bind(anchored_call);
    set_anchor(a);
    a.mov(W64, RDI, THREAD);
    a.push(RAX);
    a.call_far(callbacks.interpret);
    a.pop(RCX);
    a.ret();

    a.bind(stubs.call_method);
    a.note(Stance::Interpreted);
    a.mov(W32, METHOD, RAX);
    a.mov(W64, RAX, Mem::at(METHOD, METHOD_ENTRY_OFFSET));
    let call = a.here();
    load_arguments(a);
    a.call_indirect(RAX);
    a.bind(stubs.interpreter_called);
    a.mov_imm(RDX, Resumption::Returned as i64);
    a.jump(run);

    a.bind(stubs.interpreter_resume);
    a.mov_imm(RDX, Resumption::AtBci as i64);
    a.jump(run);

    a.bind(stubs.tail_call_method);
    leave_for_tail_call(a);
    a.jump_indirect(Mem::at(METHOD, METHOD_ENTRY_OFFSET));

    for stub in [stubs.return_value, stubs.return_reported] {
        a.bind(stub);
        a.note(Stance::Unsettled);
        a.leave();
        a.note(Stance::Called);
        a.ret();
    }

    a.bind(stubs.call_interpreted);
    a.note(Stance::Interpreted);
    a.mov(W32, METHOD, RAX);
    a.mov_label(RAX, stubs.interpreter_entry);
    a.jump(call);

    a.bind(stubs.tail_call_interpreted);
    leave_for_tail_call(a);
    a.jump(stubs.interpreter_entry);
}

/// The callee is in `rax`.
fn leave_for_tail_call(a: &mut Assembler) {
    a.note(Stance::Unsettled);
    a.mov(W32, METHOD, RAX);
    load_arguments(a);
    a.leave();
    a.note(Stance::Called);
}

/// For a stub that has just been called from a Java frame.
pub fn set_anchor(a: &mut Assembler) {
    a.note(Stance::Called);
    a.store(W64, ANCHOR_FRAME, RBP);
    a.store(W64, ANCHOR_RETURN_SLOT, RSP);
    a.note(Stance::Anchored);
}

/// A compiled method's call of a C function that reaches no safepoint. Only profilers need the anchor there.
pub fn call_leaf(a: &mut Assembler, function: usize) {
    a.lea(W64, RAX, Mem::at(RSP, -8));
    a.store(W64, ANCHOR_FRAME, RBP);
    a.store(W64, ANCHOR_RETURN_SLOT, RAX);
    a.call_far(function);
}

fn copy_anchor(a: &mut Assembler, to: Mem, from: Mem) {
    for offset in [0, 8] {
        a.mov(W64, RCX, from.plus(offset));
        a.store(W64, to.plus(offset), RCX);
    }
}

fn load_arguments(a: &mut Assembler) {
    for (slot, register) in (0..).zip(ARGUMENTS) {
        a.mov(W64, register, argument_in_memory(slot));
    }
}

/// The entry of a method that stands for another. That one's record is named at the second offset of what the pointer at
/// the first offset of this one's leads to.
pub fn forwarder(data_offset: usize, target_offset: usize) -> Assembler {
    let mut a = Assembler::new();
    a.mov(W64, METHOD, Mem::at(METHOD, data_offset as i32));
    a.mov(W32, METHOD, Mem::at(METHOD, target_offset as i32));
    a.jump_indirect(Mem::at(METHOD, METHOD_ENTRY_OFFSET));
    a
}
