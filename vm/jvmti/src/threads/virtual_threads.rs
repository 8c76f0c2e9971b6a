//! When mounts have to be observed, what of them is hidden, and HotSpot's extension functions for virtual threads.

use super::named_thread;
use crate::arguments::{AnyThread, Argument, Object, Out};
use crate::bridge::enter;
use crate::capabilities::Capabilities;
use crate::capabilities::Capability::{self, *};
use crate::environment::Environment;
use crate::error::{Error, Result, require};
use crate::phase::Phases;
use rjava_runtime::continuations::transitions;
use rjava_runtime::events::Event;
use rjava_runtime::meta::Annotation;
use rjava_runtime::threads::ThreadObject;
use rjava_runtime::{Handle, JavaThread, Method, Obj, Thread};

/// An agent with one of these could be told of a thread, or stop it, in the middle of a mount. Java agents have none.
const SEEING_TRANSITIONS: [Capability; 12] = [
    SupportVirtualThreads,
    Suspend,
    SignalThread,
    GenerateBreakpointEvents,
    GenerateSingleStepEvents,
    GenerateExceptionEvents,
    GenerateFramePopEvents,
    GenerateMethodEntryEvents,
    GenerateMethodExitEvents,
    GenerateFieldAccessEvents,
    GenerateFieldModificationEvents,
    GenerateMonitorEvents,
];

pub(crate) fn observe_if_needed(t: &mut Thread, env: &Environment) {
    if SEEING_TRANSITIONS.iter().any(|&capability| env.can(capability)) {
        transitions::observe(t);
    }
}

/// Whether the library asks that agents get no events from the method, and do not see it at the top of a stack.
pub(super) fn is_plumbing(method: &Method) -> bool {
    method.is_annotated(Annotation::JvmtiMountTransition) || method.is_annotated(Annotation::JvmtiHideEvents)
}

pub(crate) fn hides(event: &Event<'_>) -> bool {
    match event {
        Event::MethodEntry { method } | Event::MethodExit { method, .. } => is_plumbing(method),
        Event::SingleStep { at } => is_plumbing(at.method),
        _ => false,
    }
}

/// The one that a platform thread carries, or null.
pub(crate) unsafe extern "C" fn GetVirtualThread(env: usize, thread: Object, answer: *mut Object) -> i32 {
    // SAFETY: the agent passes a reference, and the place for one.
    unsafe {
        find_partner(env, thread, answer, |t, thread| {
            require(!ThreadObject(thread.get(t)).is_virtual(), Error::InvalidThread)?;
            let carrier = JavaThread::of(thread.get(t)).ok_or(Error::ThreadNotAlive)?;
            Ok(t.load(&carrier.current).filter(|&current| current != thread.get(t)))
        })
    }
}

/// Null for a thread that is not mounted.
pub(crate) unsafe extern "C" fn GetCarrierThread(env: usize, thread: Object, answer: *mut Object) -> i32 {
    // SAFETY: as above.
    unsafe {
        find_partner(env, thread, answer, |t, thread| {
            require(ThreadObject(thread.get(t)).is_virtual(), Error::InvalidThread)?;
            let carrier = thread.class(t).field_offset("carrierThread").ok_or(Error::InvalidThread)?;
            Ok(thread.get(t).reference(carrier))
        })
    }
}

/// # Safety
/// `thread` is a `jthread`, and `answer` null or the place for one.
unsafe fn find_partner(
    env: usize,
    thread: Object,
    answer: *mut Object,
    find: fn(&Thread, Handle) -> Result<Option<Obj<'_>>>,
) -> i32 {
    enter(env, (Phases::Live, Capabilities::of(&[SupportVirtualThreads])), &mut |env, t| {
        // SAFETY: by the caller's word.
        let (thread, answer) = unsafe { (Option::<AnyThread>::from_c(t, thread)?, Out::from_c(t, answer)?) };
        let (thread, _list) = (named_thread(t, thread)?, t.thread_list());
        answer.set(env.local(t, find(t, thread)?))
    })
}
