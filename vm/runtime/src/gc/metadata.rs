//! Collecting for the sake of class metadata: when it has grown much, and before an `OutOfMemoryError`.

use super::{collect, critical, throw_exhausted};
use crate::events::Resource;
use crate::meta::budget::{self, Demand, Priority, Shortage, Storage};
use crate::meta::domains;
use crate::{Result, Thread, vm};
use rjava_heap::Request;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const CAUSE: &str = "Metadata GC Threshold";
const FIRST_THRESHOLD: usize = 64 << 20;
/// About what a domain and its loader take in the C heap.
const DOMAIN_BYTES: usize = 1 << 10;

/// New versions of classes make old ones dead, so less of them is worth a collection, unless the heap is large.
const VERSIONS_THRESHOLD: usize = 8 << 20;
const HEAP_BYTES_PER_VERSION_BYTE: usize = 16;

/// What the versions take that have been made since the last full collection.
static NEW_VERSIONS: AtomicUsize = AtomicUsize::new(0);
/// The [`footprint`] that the last full collection left.
static LIVE: AtomicUsize = AtomicUsize::new(0);

/// Memory for a new class, and the address of its record.
pub(crate) fn reserve_class(t: &mut Thread, demand: Demand) -> Result<(Storage, usize)> {
    if has_grown_much() {
        unload_unless(t, CAUSE, false, || !has_grown_much());
    }
    insist(t, || Storage::for_class(demand))
}

/// Comes before linking anything that adds a little metadata.
pub(crate) fn make_room_for_linking(t: &mut Thread) -> Result<()> {
    insist(t, || budget::check(0, Priority::Running))
}

/// A full collection for the sake of what dead classes hold outside the heap.
pub fn collect_to_unload(t: &mut Thread, cause: &'static str) {
    unload_unless(t, cause, false, || false);
}

/// Counts a version that takes the place of another later one. A first definition is never freed for that.
pub(crate) fn note_version(Demand { record, near, far, .. }: Demand) {
    NEW_VERSIONS.fetch_add(record + near + far + DOMAIN_BYTES, Relaxed);
}

pub(crate) fn collect_if_versions_abound(t: &mut Thread) {
    let exceeds = |bytes: usize| NEW_VERSIONS.load(Relaxed) > bytes;
    if exceeds(VERSIONS_THRESHOLD) && exceeds(vm().heap.usage().used() / HEAP_BYTES_PER_VERSION_BYTE) {
        unload_unless(t, CAUSE, false, || !exceeds(VERSIONS_THRESHOLD));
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
    unload_unless(t, CAUSE, true, || false);
    attempt().map_err(|Shortage(space)| throw_exhausted(t, Resource::Metadata, space))
}

fn footprint() -> usize {
    budget::used_bytes() + domains().len() * DOMAIN_BYTES
}

/// Dead classes may take only half of what a limit leaves, or they would keep live ones from being compiled.
fn has_grown_much() -> bool {
    let (live, limit) = (LIVE.load(Relaxed), budget::limit());
    let allowed = (limit.saturating_sub(live) / 2).max(limit / 16);
    footprint() > (2 * live).max(FIRST_THRESHOLD).min(live + allowed)
}

fn unload_unless(t: &mut Thread, cause: &'static str, clear_soft: bool, is_needless: impl FnMut() -> bool) {
    if crate::object::is_known()
        && let Some(world) = critical::stop_when_movable(t, "CollectForMetadataAllocation", is_needless)
    {
        // With a need, however small, the heap keeps its size.
        collect(t, &world, cause, Request { full: true, clear_soft, needed_bytes: 8, ..Request::default() });
    }
}
