//! Breakpoints and watchpoints.

use crate::error::{Error, Result, require};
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
    // As on HotSpot, a location inside an instruction is accepted, though it is never reached.
    let bci = u32::try_from(location).ok().filter(|&bci| (bci as usize) < code.len()).ok_or(Error::InvalidLocation)?;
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
