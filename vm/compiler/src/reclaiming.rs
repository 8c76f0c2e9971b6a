//! When to make room in the code cache.
//!
//! Code goes with its class, and only a collection of the whole heap finds dead classes, which a calm program may never
//! need. So code asks for one: when that of unloadable classes has grown much, and when the cache is nearly full.

use crate::sweeping::{call_sweeper, sweep};
use rjava_runtime::execution::code;
use rjava_runtime::{Thread, gc, vm};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// Attempts that free little are ever farther apart, up to this many milliseconds.
const LONGEST_REST: u64 = 60_000;
/// But they never take more than about one part in this many of the time.
const REST_PER_WORK: u64 = 20;

/// The code of unloadable classes that was left when they were last looked at.
static SURVIVING_BYTES: AtomicUsize = AtomicUsize::new(0);
static IS_RECLAIMING: AtomicBool = AtomicBool::new(false);
/// The sweeper is to do it.
static IS_ASKED_FOR: AtomicBool = AtomicBool::new(false);
/// In milliseconds: the latest rest, and when it ends.
static REST: AtomicU64 = AtomicU64::new(0);
static REST_ENDS: AtomicU64 = AtomicU64::new(0);

/// What is left is kept for methods that are more than warm.
pub fn is_crowded() -> bool {
    code::has_refused() || code::used_bytes() > code::limit() / 8 * 7
}

pub(crate) fn is_due() -> bool {
    let surviving = SURVIVING_BYTES.load(Relaxed);
    let has_grown = code::unloadable_bytes() > surviving + surviving.max(code::limit() / 6);
    has_grown || is_crowded() && now() >= REST_ENDS.load(Relaxed)
}

/// May reach a safepoint. The program goes on meanwhile, unless it is to wait for its compilations.
pub(crate) fn reclaim_if_due(t: &mut Thread) {
    if !is_due() || IS_RECLAIMING.swap(true, Acquire) {
        return;
    }
    IS_ASKED_FOR.store(true, Release);
    if !vm().options.flags.background_compilation || !call_sweeper() {
        reclaim_if_asked(t);
    }
}

pub(crate) fn reclaim_if_asked(t: &mut Thread) {
    if !IS_ASKED_FOR.swap(false, Acquire) {
        return;
    }
    let (began, used_before) = (now(), code::used_bytes());
    let has_frozen_frames = sweep(t);
    // Code that has merely grown can wait for a cycle, and its thread need not.
    let is_urgent = has_frozen_frames || is_crowded();
    if has_frozen_frames || code::unloadable_bytes() > 0 {
        gc::collect_to_unload(t, "CodeCache GC Threshold", is_urgent);
    }
    if has_frozen_frames {
        sweep(t);
    }
    note_survivors();
    let was_worthwhile = used_before.saturating_sub(code::used_bytes()) > code::limit() / 16;
    let longer = (2 * REST.load(Relaxed)).clamp(1, LONGEST_REST).max(REST_PER_WORK * (now() - began));
    let rest = if was_worthwhile || !is_urgent { 0 } else { longer };
    REST.store(rest, Relaxed);
    REST_ENDS.store(now() + rest, Relaxed);
    IS_RECLAIMING.store(false, Release);
}

/// Dead classes' code has just been freed.
pub(crate) fn note_survivors() {
    SURVIVING_BYTES.store(code::unloadable_bytes(), Relaxed);
}

fn now() -> u64 {
    vm().started.elapsed().as_millis() as u64
}
