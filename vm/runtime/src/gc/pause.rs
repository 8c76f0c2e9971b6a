//! What the runtime does around a collection, while the world is stopped.

use super::statistics::{self, Collection, CollectionKind};
use super::{conductor, idle, metadata, pending, roots, sizing, unloading};
use crate::events::{self, Kind, Report};
use crate::threads::World;
use crate::{Thread, known, vm};
use rjava_heap::{Outcome, Request};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

static IS_COLLECTING: AtomicBool = AtomicBool::new(false);

/// For signal handlers.
pub(crate) fn is_collecting() -> bool {
    IS_COLLECTING.load(SeqCst)
}

pub(super) fn collect(t: &Thread, world: &World, cause: &'static str, request: Request) -> Outcome {
    // A JNI function may be allocating.
    let _mode = rjava_arch::float_mode::DefaultMode::enter();
    let (heap, flags, number) = (&vm().heap, &vm().options.flags, statistics::next_number());
    world.retire_buffers();
    heap.set_goals(sizing::goals(flags));
    // An idle VM would fill the disk with dumps.
    let may_dump = cause != idle::CAUSE;
    if may_dump && flags.heap_dump_before_full_gc.get() && heap.would_be_full(request) {
        vm().hooks.observer.heap_dump_due(t, world);
    }
    if events::is_wanted(Kind::CollectionStart) {
        events::report(Report::CollectionStart { number, full: heap.would_be_full(request), cause });
    }
    let (started, before) = (Instant::now(), heap.usage());
    let outcome = collect_and_unload(t, world, request);
    let (kind, duration, after) = (CollectionKind::of(&outcome), started.elapsed(), heap.usage());
    let collection = Collection { number, kind, cause, started, duration, before, after };
    statistics::note_collection(collection);
    idle::note_collection(cause);
    pending::wake_handler_if_needed();
    conductor::wake_if_called();
    vm().hooks.observer.collected(&collection);
    if events::is_wanted(Kind::CollectionFinish) {
        events::report(Report::CollectionFinish);
    }
    if may_dump && outcome.full && flags.heap_dump_after_full_gc.get() {
        vm().hooks.observer.heap_dump_due(t, world);
    }
    outcome
}

fn collect_and_unload(t: &Thread, world: &World, request: Request) -> Outcome {
    world.awake_threads().iter().for_each(|thread| world.stopped(thread).give_up_kept_locks());
    // A cycle may have chosen regions to evacuate, and not yet found the settled roots that refer to them.
    if vm().options.flags.verify_heap && !vm().heap.is_finding_roots() {
        world.verify_settled_roots();
    }
    // The clock stands at the last collection, so a referent that has been used since then counts as just used.
    let soft = &known().soft_reference;
    let soft_clock_ms = t.load(&soft.class.mirror).map_or(0, |statics| statics.read(soft.clock));
    IS_COLLECTING.store(true, SeqCst);
    // SAFETY: the world is stopped, the buffers are retired, and these are all the roots.
    let outcome = unsafe { vm().heap.collect(&roots::AllRoots::of(world), Request { soft_clock_ms, ..request }) };
    IS_COLLECTING.store(false, SeqCst);
    if outcome.full {
        world.settle_threads();
        unloading::unload_dead_domains(world);
        metadata::note_unloading();
    } else if outcome.has_ended_marking {
        unloading::begin_unloading(world);
    }
    if let Some(statics) = t.load(&soft.class.mirror) {
        statics.write(soft.clock, vm().started.elapsed().as_millis() as i64);
    }
    outcome
}
