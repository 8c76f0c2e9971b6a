//! The interpreter. It runs one frame until that calls, returns or throws, and then hands control back to its stub.
//!
//! Until an instruction can reach no more safepoints, it leaves its operands in the frame as they were: the collector
//! takes the frame to be in the state before the instruction.
//!
//! It is compiled twice. With `OBSERVED` it serves a [debugger](crate::debugger).

mod cursor;
mod dispatch;
mod members;
mod observed;

use super::{Arguments, Frame};
use crate::debugger::{self, exits};
use crate::errors::Exception::{AbstractMethod, IllegalMonitorState, NoSuchMethod};
use crate::meta::address_of;
use crate::{Method, Result, Thread, linking, throw, vm};
use cursor::Cursor;
use rjava_arch::stubs::{Resumption, Transfer};
use rjava_classfile::bytecode::{Instruction, InvokeKind, decode};
use std::sync::atomic::Ordering::Relaxed;

pub(super) extern "C" fn interpret(mut t: Thread, value: u64, resumption: Resumption) -> Transfer {
    let t = &mut t;
    let outcome = if debugger::is_enabled() { observed::run(t, value, resumption) } else { run(t, value, resumption) };
    outcome.unwrap_or_else(|_| Transfer { value: 0, target: vm().stubs.unwind })
}

#[inline(always)]
fn run(t: &mut Thread, value: u64, resumption: Resumption) -> Result<Transfer> {
    let frame = Frame::anchored(t);
    let method = frame.interpreted().method;
    if resumption == Resumption::Entered
        && let Some(transfer) = enter::<false>(t, frame, method)?
    {
        return Ok(transfer);
    }
    // SAFETY: the frame is the method's, and only linked methods run, whose code is verified or trusted.
    unsafe { dispatch::run::<false>(t, Cursor::resume(frame, method, value, resumption)) }
}

/// Fills the frame. Returns a transfer unless there is bytecode to interpret.
#[inline(always)]
fn enter<const OBSERVED: bool>(t: &mut Thread, frame: Frame, method: &'static Method) -> Result<Option<Transfer>> {
    let mut behindhand = None;
    if !(OBSERVED && t.is_followed()) && is_warm(method) {
        behindhand = vm().hooks.compiler.filter(|compiler| !compiler.warmed_up(t, method));
        // These have entries that hand their rare cases back to the interpreter.
        let is_rare_case = method.access.is_native() || method.is_root_constructor();
        if method.entry.load(Relaxed) != vm().stubs.interpreter_entry && !is_rare_case {
            return Ok(Some(tail_call(method)));
        }
    }
    if let Some(linker) = method.linker {
        return linking::handles::linker_target(t, method, linker).map(|target| Some(tail_call(target)));
    }
    for (slot, argument) in t.arguments.0[..method.argument_slots.into()].iter().enumerate() {
        // SAFETY: a frame has room for its method's arguments.
        unsafe { *frame.slot(slot) = argument.get() };
    }
    if method.access.is_synchronized() {
        let holder = if method.access.is_static() { &method.class().mirror } else { frame.root(0) };
        let holder = holder.get().expect("a receiver");
        // SAFETY: the reference has just been read from a root.
        unsafe {
            if method.access.is_native() {
                t.lock_tagged(holder, frame.lock_tag())
            } else {
                t.lock_in_frame(holder, frame)?
            }
        }
    }
    if method.is_root_constructor() {
        t.register_if_finalizable(frame.root(0).get().expect("a receiver"))?;
    }
    if method.locals_and_bytecode().is_none() {
        if OBSERVED {
            exits::announce_entry(t, method);
        }
        return t.scope(|t| run_without_code(t, frame, method)).map(Some);
    }
    if let Some(compiler) = behindhand {
        compiler.catch_up(t, method);
    }
    t.poll().map(|()| None)
}

fn run_without_code(t: &mut Thread, frame: Frame, method: &'static Method) -> Result<Transfer> {
    let arguments = Arguments(frame);
    if method.access.is_abstract() {
        if method.is_deleted() {
            throw!(t, NoSuchMethod, "'{}'", method.describe());
        }
        let receiver = arguments.handle(0).map_or(method.class(), |receiver| receiver.class(t));
        let named = callee_named_by_caller(t).filter(|named| named.name() == method.name());
        throw!(t, AbstractMethod, "{}", linking::describe_missing(receiver, named.unwrap_or(method), Some(method)));
    }
    let result = (vm().hooks.call_native)(t, method, arguments)?;
    t.poll()?;
    if method.access.is_synchronized() {
        t.release_locks_of(frame);
    }
    if t.uses_reserved_stack() {
        t.throw_delayed_overflow(method)?;
    }
    Ok(Transfer { value: result.to_bits(), target: vm().stubs.return_value })
}

/// What the `invokevirtual` below the top frame has resolved to.
fn callee_named_by_caller(t: &Thread) -> Option<&'static Method> {
    let caller = super::frames::activations(t).nth(1)?;
    let (Instruction::Invoke(InvokeKind::Virtual, index), _) = decode(caller.method.code()?.bytes, caller.bci) else {
        return None;
    };
    match caller.method.version().resolved[usize::from(index)].virtual_callee()? {
        linking::pool::Callee::Method(method) => Some(method),
        _ => None,
    }
}

/// Counts an entry or an iteration. True once in each threshold's worth.
#[inline(always)]
fn is_warm(method: &Method) -> bool {
    let count = method.counter.load(Relaxed) + 1;
    let is_warm = count >= vm().options.flags.baseline_threshold;
    method.counter.store(if is_warm { 0 } else { count }, Relaxed);
    is_warm
}

fn tail_call(method: &Method) -> Transfer {
    Transfer { value: address_of(method).into(), target: vm().stubs.tail_call_method }
}

impl Thread {
    /// What a return does about locks: releases a synchronized method's, and insists that there are no others.
    pub fn unlock_at_return(&mut self, frame: Frame, method: &Method) -> Result<()> {
        if self.locks.taken_by(frame).count() != usize::from(method.access.is_synchronized()) {
            return Err(self.throw_bare(IllegalMonitorState));
        }
        self.release_locks_of(frame);
        Ok(())
    }
}
