//! Reading and writing local variables.

use super::{is_of_type, require_still, with_target_in_pause};
use crate::arguments::{AnyThread, Object, Out};
use crate::error::{Error, Result, require};
use crate::threads::{Place, Target, VisibleFrame, with_target};
use rjava_classfile::Kind;
use rjava_runtime::execution::Variable;
use rjava_runtime::{Handle, Thread, Value, vm};

functions! {
    fn GetLocalObject(env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: Out<Object>) {
        let object = get(t, thread, depth, slot, Kind::Reference)?.object();
        value.set(env.local(t, object.map(|object| object.get(t))))
    }

    fn GetLocalInt(_env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: Out<u32>) {
        value.set(get(t, thread, depth, slot, Kind::Int)?.to_bits() as u32)
    }

    fn GetLocalLong(_env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: Out<u64>) {
        value.set(get(t, thread, depth, slot, Kind::Long)?.to_bits())
    }

    fn GetLocalFloat(_env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: Out<u32>) {
        value.set(get(t, thread, depth, slot, Kind::Float)?.to_bits() as u32)
    }

    fn GetLocalDouble(_env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: Out<u64>) {
        value.set(get(t, thread, depth, slot, Kind::Double)?.to_bits())
    }

    fn GetLocalInstance(env, t; thread: Option<AnyThread>, depth: i32, value: Out<Object>) {
        let receiver = with_target(t, thread, |t, target| {
            let at = frame_at(target, depth)?;
            require(!at.activation.method.access.is_static(), Error::InvalidSlot)?;
            match at.frame.variable(t, at.level, 0) {
                Some(Variable::Reference(object)) => Ok(object.map(|object| t.handle(object))),
                _ => Err(Error::InvalidSlot),
            }
        })?;
        value.set(env.local(t, receiver.map(|object| object.get(t))))
    }

    fn SetLocalObject(_env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: Option<Handle>) {
        set(t, thread, depth, slot, Kind::Reference, value.into())
    }

    fn SetLocalInt(_env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: i32) {
        set(t, thread, depth, slot, Kind::Int, value.into())
    }

    fn SetLocalLong(_env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: i64) {
        set(t, thread, depth, slot, Kind::Long, value.into())
    }

    fn SetLocalFloat(_env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: f32) {
        set(t, thread, depth, slot, Kind::Float, value.into())
    }

    fn SetLocalDouble(_env, t; thread: Option<AnyThread>, depth: i32, slot: i32, value: f64) {
        set(t, thread, depth, slot, Kind::Double, value.into())
    }
}

fn get(t: &mut Thread, thread: Option<AnyThread>, depth: i32, slot: i32, kind: Kind) -> Result<Value> {
    with_target(t, thread, |t, target| {
        let (contents, _) = look_up(t, frame_at(target, depth)?, slot, kind)?;
        // SAFETY: the contents are a reference just if that is the kind, and have been read a moment ago.
        Ok(unsafe { Value::from_bits(t, kind, contents.bits()) })
    })
}

fn set(t: &mut Thread, thread: Option<AnyThread>, depth: i32, slot: i32, kind: Kind, value: Value) -> Result {
    with_target_in_pause(t, thread, |t, world, target| {
        let at = frame_at(target, depth)?;
        let (_, declared) = look_up(t, at, slot, kind)?;
        if let Some((object, declared)) = value.object().zip(declared) {
            require(is_of_type(object.class(t), declared), Error::TypeMismatch)?;
        }
        require(is_writable(target, at), Error::OpaqueFrame)?;
        // SAFETY: the frame stays where it is. Without a table of variables, the agent answers for an object's class.
        require(
            unsafe { at.frame.set_variable(world, at.level, slot as usize, Variable::of(t, value)) },
            Error::InvalidSlot,
        )
    })
}

fn frame_at(target: &Target<'_>, depth: i32) -> Result<VisibleFrame> {
    if vm().contract().agents.locals_need_suspension && depth >= 0 {
        require_still(target)?;
    }
    target.frame_at(depth)
}

/// A virtual thread's optimized frame could be frozen, and thawed elsewhere, before it gets its new value.
fn is_writable(target: &Target<'_>, at: VisibleFrame) -> bool {
    let is_optimized = at.frame.code().is_some_and(|code| code.is_optimized());
    match target.place {
        Place::Platform(_) | Place::Carrier(_) => true,
        Place::Mounted(_) => !is_optimized || target.machine_frames().next() == Some(at.frame),
        Place::Unmounted(..) => false,
    }
}

/// The contents of a variable of that kind, and its descriptor if the method declares its variables.
fn look_up(t: &Thread, at: VisibleFrame, slot: i32, kind: Kind) -> Result<(Variable<'_>, Option<&'static [u8]>)> {
    let code = at.activation.method.code().ok_or(Error::OpaqueFrame)?;
    let slot = u16::try_from(slot).map_err(|_| Error::InvalidSlot)?;
    require(usize::from(slot) + kind.slots() <= code.max_locals.into(), Error::InvalidSlot)?;
    let contents = |slot: u16| at.frame.variable(t, at.level, slot.into());
    require(kind.slots() == 1 || !contents(slot + 1).is_some_and(Variable::is_reference), Error::InvalidSlot)?;
    let contents = contents(slot).ok_or(Error::InvalidSlot)?;
    require(contents.is_reference() == (kind == Kind::Reference), Error::TypeMismatch)?;
    if code.local_variables().next().is_none() {
        return Ok((contents, None));
    }
    // As on HotSpot, a scope includes the index just past it, unless another begins there.
    let in_scope = code.local_variables().filter(|it| (it.start..=it.start + it.length).contains(&at.activation.bci));
    let variable = in_scope.filter(|it| it.slot == slot).max_by_key(|it| it.start).ok_or(Error::InvalidSlot)?;
    let declared = variable.descriptor.0;
    require(Kind::of_descriptor(declared).on_stack() == kind, Error::TypeMismatch)?;
    Ok((contents, Some(declared)))
}
