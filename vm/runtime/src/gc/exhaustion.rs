//! Throwing an `OutOfMemoryError`, and what the options want to happen first.

use crate::errors::Exception::OutOfMemory;
use crate::errors::SPARE_OUT_OF_MEMORY;
use crate::events::{self, Event, Kind, Resource};
use crate::{Handle, Thread, Thrown, vm};

pub(crate) fn throw_exhausted(t: &mut Thread, resource: Resource, what: &str) -> Thrown {
    let Some(spare) = Handle::of_root(&SPARE_OUT_OF_MEMORY) else {
        crate::boot::fail(&format!("java.lang.OutOfMemoryError: {what}"));
    };
    if t.details.is_reporting_exhaustion.replace(true) {
        return t.rethrow(spare);
    }
    vm().hooks.observer.heap_exhausted(t, what);
    if vm().options.flags.exit_on_out_of_memory_error {
        crate::print(format!("Terminating due to java.lang.OutOfMemoryError: {what}\n").as_bytes());
        crate::boot::halt(t, 3);
    }
    if events::is_wanted(Kind::Exhaustion) {
        events::post(t, Event::Exhaustion { resource, description: what });
    }
    let thrown = t.throw_unconstructed(OutOfMemory, Some(what));
    t.details.is_reporting_exhaustion.set(false);
    thrown
}

pub(crate) fn throw_without_thread(t: &mut Thread) -> Thrown {
    let description = "unable to create native thread: possibly out of memory or process/resource limits reached";
    if events::is_wanted(Kind::Exhaustion) {
        events::post(t, Event::Exhaustion { resource: Resource::Threads, description });
    }
    t.throw(OutOfMemory, description)
}
