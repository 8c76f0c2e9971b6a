//! Collecting for the sake of class metadata: when it has grown much, and before an `OutOfMemoryError`.

use super::{await_whole_cycle, conductor, critical, pause, throw_exhausted};
use crate::events::Resource;
use crate::meta::Domain;
use crate::meta::budget::{self, Demand, Priority, Shortage, Storage};
use crate::{Result, Thread, vm};
use rjava_heap::Request;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const CAUSE: &str = "Metadata GC Threshold";
/// With a need, however small, the heap keeps its size.
const UNLOADING: Request =
    Request { needed_bytes: 8, full: false, starts_cycle: false, clear_soft: false, soft_clock_ms: 0 };
const FIRST_THRESHOLD: usize = 64 << 20;
/// About what a domain and its loader take in the C heap.
const DOMAIN_BYTES: usize = 1 << 10;

/// New versions of classes make old ones dead, so less of them is worth a collection, unless the heap is large.
const VERSIONS_THRESHOLD: usize = 8 << 20;
const HEAP_BYTES_PER_VERSION_BYTE: usize = 16;

/// What the versions take that have been made since the last unloading.
static NEW_VERSIONS: AtomicUsize = AtomicUsize::new(0);
/// The [`footprint`] that the last unloading left.
static LIVE: AtomicUsize = AtomicUsize::new(0);

/// Memory for a new class, and the address of its record.
pub(crate) fn reserve_class(t: &mut Thread, demand: Demand) -> Result<(Storage, usize)> {
    if footprint() > threshold() {
        start_unloading_unless(t, CAUSE, || footprint() <= threshold());
        // Nothing else slows a program that defines classes faster than cycles unload them.
        if footprint() > 4 * threshold() {
            conductor::await_cycle(t, Duration::MAX);
        }
    }
    insist(t, || Storage::for_class(demand))
}

/// Comes before linking anything that adds a little metadata.
pub(crate) fn make_room_for_linking(t: &mut Thread) -> Result<()> {
    insist(t, || budget::check(0, Priority::Running))
}

/// Collects the whole heap for the sake of what dead classes hold outside it. That may go on after the call, unless it `waits`.
pub fn collect_to_unload(t: &mut Thread, cause: &'static str, waits: bool) {
    if !waits {
        start_unloading_unless(t, cause, || false);
    } else if crate::object::is_known() {
        await_whole_cycle(t, cause, UNLOADING);
    }
}

/// Counts a version that takes the place of another later one. A first definition is never freed for that.
pub(crate) fn note_version(Demand { record, near, far, .. }: Demand) {
    NEW_VERSIONS.fetch_add(record + near + far + DOMAIN_BYTES, Relaxed);
}

pub(crate) fn collect_if_versions_abound(t: &mut Thread) {
    let exceeds = |bytes: usize| NEW_VERSIONS.load(Relaxed) > bytes;
    if exceeds(VERSIONS_THRESHOLD) && exceeds(vm().heap.usage().used() / HEAP_BYTES_PER_VERSION_BYTE) {
        start_unloading_unless(t, CAUSE, || !exceeds(VERSIONS_THRESHOLD));
    }
}

pub(super) fn note_unloading() {
    NEW_VERSIONS.store(0, Relaxed);
    LIVE.store(footprint(), Relaxed);
}

fn insist<T>(t: &mut Thread, attempt: impl Fn() -> std::result::Result<T, Shortage>) -> Result<T> {
    if let Ok(granted) = attempt() {
        return Ok(granted);
    }
    collect_unless(t, CAUSE, Request { full: true, clear_soft: true, ..UNLOADING }, || false);
    attempt().map_err(|Shortage(space)| throw_exhausted(t, Resource::Metadata, space))
}

fn footprint() -> usize {
    budget::used_bytes() + Domain::count() * DOMAIN_BYTES
}

/// Dead classes may take only half of what a limit leaves, or they would keep live ones from being compiled.
fn threshold() -> usize {
    let (live, limit) = (LIVE.load(Relaxed), budget::limit());
    let allowed = (limit.saturating_sub(live) / 2).max(limit / 16);
    (2 * live).max(FIRST_THRESHOLD).min(live + allowed)
}

fn start_unloading_unless(t: &mut Thread, cause: &'static str, is_needless: impl Fn() -> bool) {
    let is_needless = || vm().heap.cycle_in_progress().is_some() || is_needless();
    if !is_needless() {
        collect_unless(t, cause, Request { starts_cycle: true, ..UNLOADING }, is_needless);
    }
}

fn collect_unless(t: &mut Thread, cause: &'static str, request: Request, is_needless: impl FnMut() -> bool) {
    if crate::object::is_known()
        && let Some(world) = critical::stop_when_movable(t, "CollectForMetadataAllocation", is_needless)
    {
        pause::collect(t, &world, cause, request);
    }
}
