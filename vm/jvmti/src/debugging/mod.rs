//! The functions that only debuggers use. The runtime's `debugger` does the work, and these check what is asked for.

pub(crate) mod exits;
pub(crate) mod jdwp;
pub(crate) mod locals;
pub(crate) mod points;

use crate::arguments::AnyThread;
use crate::capabilities::{Capability, was_ever_held};
use crate::environment::environments;
use crate::error::{Error, Result, require};
use crate::events::EventType;
use crate::threads::{Target, live_thread};
use rjava_runtime::continuations::transitions;
use rjava_runtime::debugger::{self, Following};
use rjava_runtime::threads::World;
use rjava_runtime::{Class, Thread};
use rustc_hash::FxHashMap;

/// Each can be had only if some agent has asked for it at start-up.
const NEED_DEBUGGER: [Capability; 10] = [
    Capability::GenerateFieldModificationEvents,
    Capability::GenerateFieldAccessEvents,
    Capability::GenerateSingleStepEvents,
    Capability::GenerateExceptionEvents,
    Capability::GenerateFramePopEvents,
    Capability::GenerateBreakpointEvents,
    Capability::GenerateMethodEntryEvents,
    Capability::GenerateMethodExitEvents,
    Capability::PopFrame,
    Capability::ForceEarlyReturn,
];

/// After any change to what an environment may do, or gets.
pub(crate) fn update(t: &mut Thread) {
    if NEED_DEBUGGER.into_iter().any(was_ever_held) {
        debugger::enable();
        transitions::observe(t);
        debugger::follow(t, &followed);
    }
}

fn followed() -> (Following, FxHashMap<i64, Following>) {
    let following = |thread| {
        let is_wanted = |event| environments().any(|env| env.wants_in(event, thread));
        let methods = is_wanted(EventType::MethodEntry) || is_wanted(EventType::MethodExit);
        Following { steps: is_wanted(EventType::SingleStep), methods }
    };
    let threads = environments().flat_map(|env| env.interests.threads());
    let by_thread = threads.map(|id| (id, following(Some(id)))).filter(|it| it.1 != Following::default());
    (following(None), by_thread.collect())
}

/// As `with_target`, for an action that may discard code.
fn with_target_in_pause<R>(
    t: &mut Thread,
    thread: Option<AnyThread>,
    action: impl FnOnce(&Thread, &World, &Target<'_>) -> Result<R>,
) -> Result<R> {
    let thread = live_thread(t, thread)?;
    let world = t.stop_the_world("GetOrSetLocal");
    let target = Target::in_pause(t, thread.get(t), &world).ok_or(Error::ThreadNotAlive)?;
    action(t, &world, &target)
}

fn require_still(target: &Target<'_>) -> Result {
    require(target.is_current || target.is_suspended(), Error::ThreadNotSuspended)
}

/// Whether the class is of the type with that descriptor. It goes by names, since the type may never have been loaded.
fn is_of_type(class: &'static Class, descriptor: &[u8]) -> bool {
    match (descriptor, class.component.get()) {
        ([b'[', element @ ..], Some(component)) => is_of_type(component, element),
        ([b'L', name @ .., b';'], _) if !class.is_primitive() => {
            name == b"java/lang/Object" || class.ancestry().chain(class.all_interfaces()).any(|it| it.name.0 == name)
        }
        _ => class.descriptor() == descriptor,
    }
}
