//! Breakpoints and watchpoints.

use crate::error::{Error, Result, require};
use rjava_classfile::bytecode::instructions;
use rjava_runtime::debugger::breakpoints;
use rjava_runtime::debugger::watchpoints::{self, Usage};
use rjava_runtime::{Class, Field, Method, Thread};

functions! {
    fn SetBreakpoint(_env, t; method: &'static Method, location: i64) {
        change_breakpoint(t, method, location, true)
    }

    fn ClearBreakpoint(_env, t; method: &'static Method, location: i64) {
        change_breakpoint(t, method, location, false)
    }

    fn SetFieldAccessWatch(_env, t; class: &'static Class, field: &'static Field) {
        change_watch(t, class, field, Usage::Access, true)
    }

    fn ClearFieldAccessWatch(_env, t; class: &'static Class, field: &'static Field) {
        change_watch(t, class, field, Usage::Access, false)
    }

    fn SetFieldModificationWatch(_env, t; class: &'static Class, field: &'static Field) {
        change_watch(t, class, field, Usage::Modification, true)
    }

    fn ClearFieldModificationWatch(_env, t; class: &'static Class, field: &'static Field) {
        change_watch(t, class, field, Usage::Modification, false)
    }
}

fn change_breakpoint(t: &mut Thread, method: &'static Method, location: i64, is_set: bool) -> Result {
    // Linking checks the code, and may rewrite it.
    method.class().link(t)?;
    let code = method.code().map_or(&[][..], |code| code.bytes);
    let bci =
        instructions(code).map(|it| it.0).find(|&bci| i64::from(bci) == location).ok_or(Error::InvalidLocation)?;
    require(breakpoints::change(t, method, bci, is_set), refusal(is_set))
}

fn change_watch(t: &mut Thread, class: &'static Class, field: &'static Field, usage: Usage, is_set: bool) -> Result {
    require(!class.is_primitive(), Error::InvalidClass)?;
    require(field.access.is_static() || class.is_subtype_of(field.class()), Error::InvalidFieldid)?;
    require(watchpoints::change(t, field, usage, is_set), refusal(is_set))
}

fn refusal(is_set: bool) -> Error {
    if is_set { Error::Duplicate } else { Error::NotFound }
}
