//! When to collect, and what follows a collection. The collector itself is `rjava_heap`.

mod critical;
mod encoding;
mod idle;
mod metadata;
mod roots;
mod sizing;
mod unloading;
mod weak_map;

use crate::errors::Exception::OutOfMemory;
use crate::errors::SPARE_OUT_OF_MEMORY;
use crate::events::{self, Event, Kind, Report, Resource};
use crate::threads::{Activity, World};
use crate::{Class, Handle, Result, Thread, Thrown, known, vm};
use rjava_heap::{Outcome, Request, Usage};
use rjava_locks::{Condvar, Mutex, rank};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};

pub use idle::trim_c_heap;
pub use metadata::collect_to_unload;
pub(crate) use metadata::{collect_if_versions_abound, make_room_for_linking, note_version, reserve_class};
pub use roots::own_roots;
pub(crate) use sizing::create_heap;
pub use unloading::{begin_unloading, continue_unloading};
pub use weak_map::WeakMap;

pub const ALLOCATION_FAILURE: &str = "Allocation Failure";

#[derive(Clone, Copy)]
pub struct Collection {
    /// Counts from 0, over both kinds.
    pub number: u64,
    pub full: bool,
    pub cause: &'static str,
    pub started: Instant,
    pub duration: Duration,
    pub before: Usage,
    pub after: Usage,
}

/// Of one kind of collection.
#[derive(Clone, Copy)]
pub struct Totals {
    pub count: u64,
    pub time: Duration,
    pub last: Option<Collection>,
}

static TOTALS: Mutex<rank::CollectionTotals, [Totals; 2]> =
    Mutex::new([Totals { count: 0, time: Duration::ZERO, last: None }; 2]);
static REFERENCES_PENDING: Condvar = Condvar::new();
/// The reference handler will wake by itself to see whether the VM is idle.
static IS_WATCHING: AtomicBool = AtomicBool::new(false);
static IS_COLLECTING: AtomicBool = AtomicBool::new(false);

/// For signal handlers.
pub(crate) fn is_collecting() -> bool {
    IS_COLLECTING.load(SeqCst)
}

pub fn totals(full: bool) -> Totals {
    TOTALS.lock()[usize::from(full)]
}

/// `System.gc` and its like.
pub fn collect_fully(t: &mut Thread, cause: &'static str) {
    if let Some(world) = critical::stop_when_movable(t, "GenCollectFull", || false) {
        collect(t, &world, cause, Request { full: true, ..Request::default() });
    }
}

/// `-XX:StressGC`.
#[cold]
pub(crate) fn stress(t: &mut Thread, class: &'static Class) {
    static ALLOCATIONS: AtomicU32 = AtomicU32::new(1);
    let (count, period) = (ALLOCATIONS.fetch_add(1, Relaxed), vm().options.flags.stress_gc);
    if count.is_multiple_of(period) {
        let _keep_loaded = t.load(&class.mirror).map(|mirror| t.handle(mirror));
        if let Some(world) = critical::stop_when_movable(t, "GenCollectForAllocation", || false) {
            collect(t, &world, "Stress", Request { full: (count / period).is_multiple_of(8), ..Request::default() });
        }
    }
}

#[cold]
pub(crate) fn allocate_slowly(t: &mut Thread, class: &'static Class, needed_bytes: usize) -> Result<usize> {
    let _keep_loaded = t.load(&class.mirror).map(|mirror| t.handle(mirror));
    let address = collect_and_allocate(t, needed_bytes);
    address.ok_or_else(|| throw_exhausted(t, Resource::Heap, "Java heap space"))
}

/// Tries ever harder: as the policy likes, then the whole heap, then without what soft references hold.
fn collect_and_allocate(t: &mut Thread, needed_bytes: usize) -> Option<usize> {
    if t.details.is_reporting_exhaustion.get() {
        return None;
    }
    let (record, mut address) = (t.record(), None);
    let allocate = || match vm().heap.allocate(&record.tlab, needed_bytes) {
        None if record.details.is_deoptimizing.get() => vm().heap.allocate_in_reserve(needed_bytes),
        address => address,
    };
    // Another thread may have collected while this one waited for its turn.
    let has_succeeded = || {
        address = allocate();
        address.is_some()
    };
    let Some(world) = critical::stop_when_movable(t, "GenCollectForAllocation", has_succeeded) else { return address };
    let mut request = Request { needed_bytes, ..Request::default() };
    loop {
        let outcome = collect(t, &world, ALLOCATION_FAILURE, request);
        let is_futile = outcome.is_futile && vm().options.flags.use_gc_overhead_limit;
        let address = if is_futile && !record.details.is_deoptimizing.get() { None } else { allocate() };
        if address.is_some() || request.clear_soft {
            return address;
        }
        request = Request { full: true, clear_soft: outcome.full, ..request };
    }
}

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

fn collect(t: &Thread, world: &World, cause: &'static str, request: Request) -> Outcome {
    // A JNI function may be allocating.
    let _mode = rjava_arch::float_mode::DefaultMode::enter();
    // An idle VM would fill the disk with dumps.
    let (flags, may_dump) = (&vm().options.flags, cause != idle::CAUSE);
    if may_dump && flags.heap_dump_before_full_gc.get() {
        world.retire_buffers();
        if vm().heap.would_be_full(request) {
            vm().hooks.observer.heap_dump_due(t, world);
        }
    }
    let (heap, number) = (&vm().heap, TOTALS.lock().iter().map(|kind| kind.count).sum());
    world.retire_buffers();
    if events::is_wanted(Kind::CollectionStart) {
        events::report(Report::CollectionStart { number, full: heap.would_be_full(request), cause });
    }
    let started = Instant::now();
    world.awake_threads().iter().for_each(|thread| world.stopped(thread).give_up_kept_locks());
    let before = heap.usage();
    // The clock stands at the last collection, so a referent that has been used since then counts as just used.
    let soft = &known().soft_reference;
    let soft_clock_ms = t.load(&soft.class.mirror).map_or(0, |statics| statics.read(soft.clock));
    heap.set_goals(sizing::goals(&vm().options.flags));
    IS_COLLECTING.store(true, SeqCst);
    // SAFETY: the world is stopped, the buffers are retired, and these are all the roots.
    let outcome = unsafe { heap.collect(&mut roots::AllRoots(world), Request { soft_clock_ms, ..request }) };
    IS_COLLECTING.store(false, SeqCst);
    let full = outcome.full;
    if full {
        world.settle_threads();
        unloading::unload_dead_domains(world);
        metadata::note_unloading();
    }
    if let Some(statics) = t.load(&soft.class.mirror) {
        statics.write(soft.clock, vm().started.elapsed().as_millis() as i64);
    }

    let mut totals = TOTALS.lock();
    let (duration, after) = (started.elapsed(), heap.usage());
    let collection = Collection { number, full, cause, started, duration, before, after };
    let kind = &mut totals[usize::from(full)];
    *kind = Totals { count: kind.count + 1, time: kind.time + duration, last: Some(collection) };
    drop(totals);
    if heap.pending_references().get().is_some() || !IS_WATCHING.load(Relaxed) {
        REFERENCES_PENDING.notify_all();
    }
    vm().hooks.observer.collected(&collection);
    if events::is_wanted(Kind::CollectionFinish) {
        events::report(Report::CollectionFinish);
    }
    if may_dump && full && flags.heap_dump_after_full_gc.get() {
        vm().hooks.observer.heap_dump_due(t, world);
    }
    outcome
}

/// Blocks the reference handler until a collection has found references for it. Meanwhile it looks out for idleness.
pub fn await_pending_references(t: &mut Thread) {
    let has_work = || vm().heap.pending_references().get().is_some();
    while !has_work() {
        let watch = t.blocking_as(Activity::IdleInVm, || {
            let mut totals = TOTALS.lock();
            let watch = idle::Watch::start(&totals);
            IS_WATCHING.store(watch.is_some(), Relaxed);
            match &watch {
                Some(watch) => REFERENCES_PENDING.wait_while_until(&mut totals, |_| !has_work(), watch.ends),
                None if !has_work() => REFERENCES_PENDING.wait(&mut totals),
                None => {}
            }
            watch
        });
        if watch.is_some_and(|watch| watch.was_idle()) {
            // It is not worth waiting for a JNI critical section to end.
            let mut has_tried = false;
            if let Some(world) =
                critical::stop_when_movable(t, "GenCollectFull", || std::mem::replace(&mut has_tried, true))
            {
                collect(t, &world, idle::CAUSE, Request { full: true, ..Request::default() });
            }
            t.blocking(trim_c_heap);
        }
    }
}

/// The life of the thread that puts due references before those in `Reference.pending`, under the library's lock.
pub(crate) fn push_pending_references(t: &mut Thread) -> Result<()> {
    let class = known().reference.class;
    let (lock, head) = (t.field_offset(class, "lock")?, t.field_offset(class, "pending")?);
    loop {
        await_pending_references(t);
        t.scope(|t| {
            let lock = t.non_null(class.handle(t).field(t, lock))?;
            t.synchronized(lock, |t| {
                let (pending, link) = (vm().heap.pending_references(), known().reference.discovered);
                let first = t.load(pending);
                if let Some(last) = std::iter::successors(first, |it| it.reference(link)).last() {
                    last.set_reference(link, class.mirror(t).reference(head));
                    class.mirror(t).set_reference(head, first);
                    pending.clear();
                }
                t.notify(lock, true)
            })
        })?;
    }
}
