//! Learning of a frame's end, and forcing it.

use super::{is_of_type, require_still, with_target_in_pause};
use crate::arguments::AnyThread;
use crate::error::{Error, Result, require};
use crate::threads::{Target, VisibleFrame};
use rjava_classfile::{Kind, descriptor};
use rjava_runtime::continuations::is_bottom;
use rjava_runtime::debugger::exits::{self, Ending, Level};
use rjava_runtime::execution::{Frame, Variable};
use rjava_runtime::threads::Activity;
use rjava_runtime::{Handle, Thread, Value, vm};

functions! {
    fn NotifyFramePop(env, t; thread: Option<AnyThread>, depth: i32) {
        require(depth >= 0, Error::IllegalArgument)?;
        with_target_in_pause(t, thread, |t, world, target| {
            require_still(target)?;
            let at = target.frame_at(depth)?;
            require(!at.activation.method.access.is_native(), Error::OpaqueFrame)?;
            let is_new = exits::notify(t, world, target.id(), locate(target, at), env.address());
            require(is_new || !vm().contract().agents.refuses_second_frame_pop, Error::Duplicate)
        })
    }

    fn ClearAllFramePops(env, t; thread: Option<AnyThread>) {
        with_target_in_pause(t, thread, |t, world, target| {
            require_still(target)?;
            exits::cancel_notices(t, world, target.id(), env.address());
            Ok(())
        })
    }

    fn PopFrame(_env, t; thread: AnyThread) {
        with_target_in_pause(t, Some(thread), |t, world, target| {
            require_still(target)?;
            let caller = target.frame_at(1)?;
            let top = top_frame(target)?;
            let is_called_directly = caller.frame == top.frame || !top.frame.caller().is_upcall();
            require(is_called_directly && !caller.activation.method.access.is_native(), Error::OpaqueFrame)?;
            require(exits::has_arguments(t, top.frame, top.activation.method), Error::OpaqueFrame)?;
            require(exits::force(t, world, target.id(), locate(target, top), Ending::Pop), Error::Internal)
        })
    }

    fn ForceEarlyReturnObject(_env, t; thread: Option<AnyThread>, value: Option<Handle>) {
        force_return(t, thread, Kind::Reference, value.into())
    }

    fn ForceEarlyReturnInt(_env, t; thread: Option<AnyThread>, value: i32) {
        force_return(t, thread, Kind::Int, value.into())
    }

    fn ForceEarlyReturnLong(_env, t; thread: Option<AnyThread>, value: i64) {
        force_return(t, thread, Kind::Long, value.into())
    }

    fn ForceEarlyReturnFloat(_env, t; thread: Option<AnyThread>, value: f32) {
        force_return(t, thread, Kind::Float, value.into())
    }

    fn ForceEarlyReturnDouble(_env, t; thread: Option<AnyThread>, value: f64) {
        force_return(t, thread, Kind::Double, value.into())
    }

    fn ForceEarlyReturnVoid(_env, t; thread: Option<AnyThread>) {
        force_return(t, thread, Kind::Void, Value::Void)
    }
}

fn force_return(t: &mut Thread, thread: Option<AnyThread>, kind: Kind, value: Value) -> Result {
    with_target_in_pause(t, thread, |t, world, target| {
        require_still(target)?;
        let top = top_frame(target)?;
        let method = top.activation.method;
        let declared = descriptor::return_type(method.descriptor().0);
        let fits = value.object().is_none_or(|object| is_of_type(object.class(t), declared));
        require(method.result.on_stack() == kind && fits, Error::TypeMismatch)?;
        let ending = Ending::Return(Variable::of(t, value).hold());
        require(exits::force(t, world, target.id(), locate(target, top), ending), Error::Internal)
    })
}

/// A frame that can be made to end.
fn top_frame(target: &Target<'_>) -> Result<VisibleFrame> {
    let top = target.frame_at(0)?;
    let activity = target.runner().ok_or(Error::OpaqueFrame)?.details.activity.get();
    // JDWP waits for a pop to happen, while the thread that this one waits for stays suspended.
    let is_blocked = matches!(activity, Activity::EnteringMonitor | Activity::AwaitingClassInit(_));
    require(!is_blocked && !top.activation.method.access.is_native(), Error::OpaqueFrame)?;
    // Above it may be frames that agents do not see.
    require(target.machine_frames().next() == Some(top.frame) && top.level == 0, Error::OpaqueFrame)?;
    Ok(top)
}

fn locate(target: &Target<'_>, at: VisibleFrame) -> (Frame, Level) {
    let outwards = target.machine_frames().skip_while(|&frame| frame != at.frame).flat_map(Frame::activations);
    let height = outwards.skip(at.level).take_while(|it| !(target.is_virtual() && is_bottom(it))).count();
    (at.frame, Level::new(at.activation.method, height))
}
