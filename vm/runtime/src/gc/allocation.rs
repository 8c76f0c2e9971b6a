//! Allocation beyond a thread's buffer, which may have to wait or collect.

use super::{conductor, critical, idle, pause, pending, throw_exhausted};
use crate::events::Resource;
use crate::meta::address_of;
use crate::object::allocate::begin_object;
use crate::{Class, Result, Thread, vm};
use rjava_heap::{Ref, Request, Room, header};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

pub const ALLOCATION_FAILURE: &str = "Allocation Failure";
/// Pauses do not wait for so much to be zeroed.
const LONG_ZEROING_BYTES: usize = 1 << 20;

/// A zeroed object with its header set. The caller sets whatever else gives its size before the next safepoint.
#[inline]
pub(crate) fn allocate(t: &mut Thread, class: &'static Class, bytes: usize) -> Result<Ref> {
    let delay = vm().heap.delay_for(&t.tlab, bytes);
    let room = if delay.is_none() { vm().heap.allocate(&t.tlab, bytes) } else { None };
    conductor::wake_if_called();
    match room {
        // SAFETY: the heap has just given this thread that memory.
        Some(Room::Young(address)) => Ok(unsafe { begin_object(address, class) }),
        room => t.scope(|t| allocate_slowly(t, class, bytes, delay, room)),
    }
}

#[cold]
fn allocate_slowly(
    t: &mut Thread,
    class: &'static Class,
    bytes: usize,
    delay: Option<Duration>,
    mut room: Option<Room>,
) -> Result<Ref> {
    let _keep_loaded = t.load(&class.mirror).map(|mirror| t.handle(mirror));
    if let Some(delay) = delay {
        conductor::await_cycle(t, delay);
    }
    // A compaction undoes what was zeroed while it could come, so the second attempt lets none in.
    let mut lets_pauses_in = bytes >= LONG_ZEROING_BYTES;
    loop {
        let mut claim = match room.take().or_else(|| find_room(t, bytes)) {
            // SAFETY: the heap has just given this thread that memory.
            Some(Room::Young(address)) => return Ok(unsafe { begin_object(address, class) }),
            Some(Room::Old(claim)) => claim,
            None => return Err(throw_exhausted(t, Resource::Heap, "Java heap space")),
        };
        if std::mem::take(&mut lets_pauses_in) {
            t.blocking(|| vm().heap.prepare(&mut claim));
        } else {
            vm().heap.prepare(&mut claim);
        }
        // SAFETY: the size is that of an object of this class, and the thread is running.
        if let Some(object) = unsafe { vm().heap.publish(claim, header::new(address_of(class) as usize)) } {
            conductor::wake_if_called();
            if idle::note_old_allocation() {
                pending::wake_handler_if_needed();
            }
            return Ok(object);
        }
    }
}

/// Tries ever harder: as the policy likes, then the whole heap, then without what soft references hold.
fn find_room(t: &mut Thread, needed_bytes: usize) -> Option<Room> {
    let record = t.record();
    let allocate = || match vm().heap.allocate(&record.tlab, needed_bytes) {
        None if record.details.is_deoptimizing.get() => vm().heap.allocate_in_reserve(needed_bytes),
        room => room,
    };
    let mut room = allocate();
    if room.is_some() || record.details.is_reporting_exhaustion.get() {
        return room;
    } else if vm().heap.start_cycle_for(needed_bytes) {
        conductor::await_cycle(t, Duration::MAX);
    }
    // Another thread may have collected while this one waited for its turn.
    let has_succeeded = || {
        room = allocate();
        room.is_some()
    };
    let Some(world) = critical::stop_when_movable(t, "GenCollectForAllocation", has_succeeded) else { return room };
    let mut request = Request { needed_bytes, ..Request::default() };
    loop {
        let outcome = pause::collect(t, &world, ALLOCATION_FAILURE, request);
        let is_futile = outcome.is_futile && vm().options.flags.use_gc_overhead_limit;
        let room = if is_futile && !record.details.is_deoptimizing.get() { None } else { allocate() };
        if room.is_some() || request.clear_soft {
            return room;
        }
        request = Request { full: true, clear_soft: outcome.full, ..request };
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
            let full = (count / period).is_multiple_of(8);
            pause::collect(t, &world, "Stress", Request { full, ..Request::default() });
        }
    }
}
