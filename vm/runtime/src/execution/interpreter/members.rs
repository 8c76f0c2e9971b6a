//! The instructions that use a field or call a method.

use super::cursor::Cursor;
use crate::linking::pool::{self, Callee};
use crate::linking::{self, dynamic};
use crate::meta::{Linkage, address_of};
use crate::{Field, Method, Obj, Result, Thread, vm};
use rjava_arch::stubs::Transfer;
use rjava_classfile::bytecode::op;

#[inline(always)]
pub(super) fn get_field(t: &mut Thread, c: &mut Cursor) -> Result<()> {
    let field = match c.resolved().field_to_get(false) {
        Some(field) => field,
        None => pool::field_to_get(t, c.method.version(), c.short(1), false)?,
    };
    let holder = t.non_null(c.pop_object())?;
    get(c, holder, field);
    Ok(())
}

#[inline(always)]
pub(super) fn get_static(t: &mut Thread, c: &mut Cursor) -> Result<()> {
    let field = match c.resolved().field_to_get(true) {
        Some(field) => field,
        None => pool::field_to_get(t, c.method.version(), c.short(1), true)?,
    };
    get(c, field.class().mirror(t), field);
    Ok(())
}

#[inline(always)]
pub(super) fn put_field(t: &mut Thread, c: &mut Cursor) -> Result<()> {
    let field = match c.resolved().field_to_put(c.method, false) {
        Some(field) => field,
        None => pool::field_to_put(t, c.method, c.short(1), false)?,
    };
    let bits = c.pop_bits(field.kind.slots());
    put(t.non_null(c.pop_object())?, field, bits);
    Ok(())
}

#[inline(always)]
pub(super) fn put_static(t: &mut Thread, c: &mut Cursor) -> Result<()> {
    let field = match c.resolved().field_to_put(c.method, true) {
        Some(field) => field,
        None => pool::field_to_put(t, c.method, c.short(1), true)?,
    };
    put(field.class().mirror(t), field, c.pop_bits(field.kind.slots()));
    Ok(())
}

#[inline(always)]
fn get(c: &mut Cursor, holder: Obj<'_>, field: &Field) {
    // SAFETY: verification has shown that the holder has the field.
    c.push_bits(unsafe { holder.field_bits(field) }, field.kind.slots());
}

#[inline(always)]
fn put(holder: Obj<'_>, field: &Field, bits: u64) {
    // SAFETY: verification has shown that the holder has the field, and that the value fits it.
    unsafe { holder.set_field_bits(field, bits) };
}

#[inline(always)]
pub(super) fn invoke_virtual(t: &mut Thread, c: &mut Cursor) -> Result<Transfer> {
    let callee = match c.resolved().virtual_callee() {
        Some(callee) => callee,
        None => pool::virtual_callee(t, c.method.version(), c.short(1), c.byte(0) == op::INVOKEINTERFACE)?,
    };
    let (method, must_check) = match callee {
        Callee::Method(method) => (method, false),
        Callee::ViaSubinterface(method) => (method, true),
        Callee::Handle(linkage) => {
            t.non_null(c.peek_root(linkage.argument_slots()).get())?;
            return Ok(call_linkage(t, c, linkage));
        }
    };
    let receiver = t.load(c.peek_root(method.argument_slots.into())).map(Obj::class);
    let receiver = t.non_null(receiver)?;
    if must_check {
        pool::check_receiver(t, c.method.version(), c.short(1), receiver)?;
    }
    let selected = linking::select(t, receiver, method)?;
    Ok(call(t, c, selected, method.argument_slots.into()))
}

#[inline(always)]
pub(super) fn invoke_special(t: &mut Thread, c: &mut Cursor) -> Result<Transfer> {
    let method = match c.resolved().special_callee() {
        Some(method) => method,
        None => pool::special_callee(t, c.method.version(), c.short(1))?,
    };
    let receiver = t.load(c.peek_root(method.argument_slots.into())).map(Obj::class);
    let receiver = t.non_null(receiver)?;
    if c.method.class().is_interface() && !method.is_constructor() {
        linking::check_special_receiver(t, c.method.class(), receiver)?;
    }
    Ok(call(t, c, method, method.argument_slots.into()))
}

#[inline(always)]
pub(super) fn invoke_static(t: &mut Thread, c: &mut Cursor) -> Result<Transfer> {
    let method = match c.resolved().static_callee() {
        Some(method) => method,
        None => pool::static_callee(t, c.method.version(), c.short(1))?,
    };
    Ok(call(t, c, method, method.argument_slots.into()))
}

#[inline(always)]
pub(super) fn invoke_dynamic(t: &mut Thread, c: &mut Cursor) -> Result<Transfer> {
    let linkage = dynamic::call_site(t, c.method, c.bci as u32, c.short(1))?;
    Ok(call_linkage(t, c, linkage))
}

#[inline(always)]
fn call_linkage(t: &Thread, c: &mut Cursor, linkage: &Linkage) -> Transfer {
    if let Some(appendix) = linkage.appendix {
        t.arguments.0[linkage.argument_slots()].set(appendix.get().map_or(0, |raw| raw.bits().into()));
    }
    call(t, c, linkage.adapter, linkage.argument_slots())
}

#[inline(always)]
pub(super) fn call(t: &Thread, c: &mut Cursor, method: &Method, slots: usize) -> Transfer {
    for (index, argument) in t.arguments.0[..slots].iter().enumerate() {
        argument.set(c.peek_bits(slots - index));
    }
    c.discard(slots);
    c.expect_result(method.result.slots());
    Transfer { value: address_of(method).into(), target: vm().stubs.call_method }
}
