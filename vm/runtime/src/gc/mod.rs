//! When to collect, and what follows a collection. The collector itself is `rjava_heap`.

mod allocation;
mod conductor;
mod critical;
mod domain_marking;
mod encoding;
mod exhaustion;
mod idle;
mod metadata;
mod pause;
mod pending;
mod roots;
mod sizing;
mod statistics;
mod unloading;
mod weak_map;

use crate::{Thread, vm};
use rjava_heap::Request;
use std::time::Duration;

pub use allocation::ALLOCATION_FAILURE;
pub(crate) use allocation::{allocate, stress};
pub use conductor::{CONDUCTOR_NAME, conductor_id};
pub(crate) use exhaustion::{throw_exhausted, throw_without_thread};
pub use idle::trim_c_heap;
pub use metadata::collect_to_unload;
pub(crate) use metadata::{collect_if_versions_abound, make_room_for_linking, note_version, reserve_class};
pub(crate) use pause::is_collecting;
pub use pending::await_pending_references;
pub(crate) use pending::push_pending_references;
pub use roots::own_roots;
pub(crate) use sizing::create_heap;
pub use statistics::{Collection, CollectionKind, Totals, totals};
pub use weak_map::WeakMap;

/// For tools that want only live objects.
pub fn collect_fully(t: &mut Thread, cause: &'static str) {
    if let Some(world) = critical::stop_when_movable(t, "GenCollectFull", || false) {
        pause::collect(t, &world, cause, Request { full: true, ..Request::default() });
    }
}

/// `System.gc` and its like.
pub fn collect_explicitly(t: &mut Thread, cause: &'static str) {
    if vm().options.flags.explicit_gc_invokes_concurrent {
        await_whole_cycle(t, cause, Request::default());
    } else {
        collect_fully(t, cause);
    }
}

/// Returns once all has been collected that was dead at the call.
fn await_whole_cycle(t: &mut Thread, cause: &'static str, request: Request) {
    // All that is young has to be old before the cycle begins, and one that is under way would count it as live.
    for _ in 0..2 {
        let Some(world) = critical::stop_when_movable(t, "GenCollectFull", || false) else { return };
        let was_under_way = vm().heap.cycle_in_progress().is_some();
        let outcome = pause::collect(t, &world, cause, Request { starts_cycle: true, ..request });
        drop(world);
        conductor::await_cycle(t, Duration::MAX);
        if !was_under_way || outcome.full {
            return;
        }
    }
}
