//! What the interpreter does besides, when it runs for a [debugger](crate::debugger).

use super::cursor::Cursor;
use super::{dispatch, enter, members};
use crate::debugger::attention::{FORCED, FRAME_POPS, METHODS, STEPS};
use crate::debugger::breakpoints;
use crate::debugger::exits::{self, Retry};
use crate::debugger::watchpoints::{self, Usage};
use crate::events::{self, Event, Kind};
use crate::execution::{Activation, Frame};
use crate::linking::{dynamic, pool};
use crate::meta::{address_of, record_at};
use crate::{Field, Method, Result, Thread, Value, vm};
use rjava_arch::stubs::{Resumption, Transfer};
use rjava_classfile::bytecode::op::*;

#[inline(never)]
pub(super) fn run(t: &mut Thread, value: u64, resumption: Resumption) -> Result<Transfer> {
    let frame = Frame::anchored(t);
    let method = frame.interpreted().method;
    let transfer = run_frame(t, frame, method, value, resumption)?;
    if t.needs_attention(STEPS | METHODS | FRAME_POPS | FORCED) {
        divert(t, frame, method, transfer)
    } else {
        Ok(transfer)
    }
}

#[inline(always)]
fn run_frame(
    t: &mut Thread,
    frame: Frame,
    method: &'static Method,
    mut value: u64,
    mut resumption: Resumption,
) -> Result<Transfer> {
    if resumption == Resumption::Entered {
        if let Some(transfer) = enter::<true>(t, frame, method)? {
            return Ok(transfer);
        }
        exits::announce_entry(t, method);
    } else if method.access.is_native() {
        // Its virtual thread has been mounted again.
        return Ok(Transfer { value, target: vm().stubs.return_value });
    } else if let Some(retry) = t.details.debuggee.retry.take().filter(|_| resumption == Resumption::Returned) {
        (value, resumption) = (restore_arguments(frame, &retry), Resumption::AtBci);
        if let Some(transfer) = retry_without_linker(t, frame, retry.callee, value)? {
            return Ok(transfer);
        }
    }
    // SAFETY: the frame is the method's, and only linked methods run, whose code is verified or trusted.
    unsafe { dispatch::run::<true>(t, Cursor::resume(frame, method, value, resumption)) }
}

/// Reports a return, or keeps a callee out of compiled code.
#[cold]
fn divert(t: &mut Thread, frame: Frame, method: &'static Method, transfer: Transfer) -> Result<Transfer> {
    let stubs = &vm().stubs;
    if let Some(forced) = exits::end_if_forced(t, frame, method)? {
        return Ok(forced);
    }
    let target = match transfer.target {
        target if target == stubs.return_value => return Ok(exits::return_from(t, frame, method, transfer.value)),
        _ if !t.is_followed() => return Ok(transfer),
        target if target == stubs.call_method => stubs.call_interpreted,
        target if target == stubs.tail_call_method => stubs.tail_call_interpreted,
        _ => return Ok(transfer),
    };
    // SAFETY: those two targets take a method.
    let callee: &Method = unsafe { record_at(transfer.value as u32) };
    Ok(Transfer { value: address_of(callee.current()).into(), target })
}

/// Returns the first free slot. Operands that the callee never got, such as a linker's `MemberName`, become null.
#[cold]
fn restore_arguments(frame: Frame, retry: &Retry) -> u64 {
    let Activation { method, bci } = frame.interpreted().activation();
    let locals = method.locals_and_bytecode().unwrap_or_default().0 as usize;
    let free = locals + method.flow().at(bci).expect("a frame at a call").depth();
    for (index, slot) in (first_argument(frame)..free).enumerate() {
        // SAFETY: the operands of the call lay there.
        unsafe { *frame.slot(slot) = retry.arguments.get(index).map_or(0, |it| it.bits()) };
    }
    free as u64
}

fn first_argument(caller: Frame) -> usize {
    // SAFETY: an interpreted frame has a header.
    unsafe { (*caller.header()).result_slot as usize }
}

/// A `linkTo` method cannot be called again without its `MemberName`, so its target is called in its place.
#[cold]
fn retry_without_linker(t: &mut Thread, frame: Frame, callee: &'static Method, free: u64) -> Result<Option<Transfer>> {
    let slots = usize::from(callee.argument_slots);
    let missing = (free as usize - first_argument(frame)).saturating_sub(slots);
    if missing == 0 {
        return Ok(None);
    }
    // SAFETY: the frame has just been put at that instruction.
    let mut c = unsafe { Cursor::resume(frame, frame.interpreted().method, free, Resumption::AtBci) };
    if let Some(transfer) = before_instruction(t, c.clone())? {
        return Ok(Some(transfer));
    }
    c.discard(missing);
    Ok(Some(members::call(t, &mut c, callee, slots)))
}

#[inline(always)]
pub(super) fn is_interesting(t: &Thread, c: &Cursor) -> bool {
    t.needs_attention(STEPS | FORCED) | c.method.is_kept_for_debugger()
}

/// Posts the instruction's events in their order. Returns a transfer if the frame has been made to end.
#[cold]
#[inline(never)]
pub(super) fn before_instruction(t: &mut Thread, c: Cursor) -> Result<Option<Transfer>> {
    for stage in [|_: &mut Thread, _: &Cursor| Ok(()), step, stop_at_breakpoint, link_unseen, watch_field] {
        stage(t, &c)?;
        if let Some(transfer) = exits::end_if_forced(t, c.frame, c.method)? {
            return Ok(Some(transfer));
        }
    }
    Ok(None)
}

fn place(c: &Cursor) -> Activation {
    Activation { method: c.method, bci: c.bci as u32 }
}

fn is_stepping(t: &Thread) -> bool {
    t.needs_attention(STEPS) && !t.details.debuggee.hides_steps.get()
}

fn step(t: &mut Thread, c: &Cursor) -> Result<()> {
    if !is_stepping(t) || !t.details.debuggee.step_to(place(c)) {
        return Ok(());
    }
    events::post(t, Event::SingleStep { at: place(c) });
    t.poll()
}

fn stop_at_breakpoint(t: &mut Thread, c: &Cursor) -> Result<()> {
    if !events::is_wanted(Kind::Breakpoint) || !breakpoints::is_at(c.method, c.bci as u32) {
        return Ok(());
    }
    events::post(t, Event::Breakpoint { at: place(c) });
    t.poll()
}

/// As on HotSpot, there are no steps in the loaders, initializers and bootstrap methods that a member needs.
fn link_unseen(t: &mut Thread, c: &Cursor) -> Result<()> {
    if !is_stepping(t) || !(GETSTATIC..=INVOKEDYNAMIC).contains(&c.byte(0)) {
        return Ok(());
    }
    let (user, index) = (c.method.version(), c.short(1));
    t.details.debuggee.hides_steps.set(true);
    let linked = match c.byte(0) {
        INVOKEVIRTUAL | INVOKEINTERFACE => pool::virtual_callee(t, user, index, c.byte(0) == INVOKEINTERFACE).map(drop),
        INVOKESPECIAL => pool::special_callee(t, user, index).map(drop),
        INVOKESTATIC => pool::static_callee(t, user, index).map(drop),
        INVOKEDYNAMIC => dynamic::call_site(t, c.method, c.bci as u32, index).map(drop),
        _ => field_of(t, c).map(drop),
    };
    t.details.debuggee.hides_steps.set(false);
    linked
}

fn field_of(t: &mut Thread, c: &Cursor) -> Result<&'static Field> {
    match c.byte(0) {
        opcode @ (GETSTATIC | GETFIELD) => pool::field_to_get(t, c.method.version(), c.short(1), opcode == GETSTATIC),
        opcode => pool::field_to_put(t, c.method, c.short(1), opcode == PUTSTATIC),
    }
}

fn watch_field(t: &mut Thread, c: &Cursor) -> Result<()> {
    let usage = match c.byte(0) {
        GETSTATIC | GETFIELD if events::is_wanted(Kind::FieldAccess) => Usage::Access,
        PUTSTATIC | PUTFIELD if events::is_wanted(Kind::FieldModification) => Usage::Modification,
        _ => return Ok(()),
    };
    let field = field_of(t, c)?;
    if !watchpoints::is_wanted(usage, field) {
        return Ok(());
    }
    t.scope(|t| {
        let slots = if usage == Usage::Modification { field.kind.slots() } else { 0 };
        // SAFETY: the operand is a value for the field.
        let value = (slots > 0).then(|| unsafe { Value::from_bits(t, field.kind, c.peek_bits(slots)) });
        if field.access.is_static() {
            watchpoints::announce(t, None, field, value);
        } else if let Some(holder) = t.load(c.peek_root(slots + 1)).map(|holder| t.handle(holder)) {
            watchpoints::announce(t, Some(holder), field, value);
        }
    });
    t.poll()
}
