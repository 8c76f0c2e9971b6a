//! Collections under the `gc` tags.

use super::{LOGS, Level, Topic, habits, heap, is_on};
use crate::gc::Collection;
use crate::meta::budget;
use crate::{VM_NAME, VM_VERSION, boot, log, vm};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rjava_heap::{CycleReport, MAX_TENURING_THRESHOLD, Space};
use rjava_locks::{Mutex, rank};

/// What only logs want to know of the start of a collection.
#[derive(Clone, Copy)]
pub(super) struct Start {
    number: u64,
    pub metadata_bytes: usize,
    /// Only if a log wants them, since the kernel adds up the times of all threads.
    processor_seconds: Option<[f64; 2]>,
}

static LATEST: Mutex<rank::Leaf, Option<Start>> = Mutex::new(None);

impl Start {
    /// `None` if nobody listened when it began.
    pub fn of(collection: &Collection) -> Option<Start> {
        LATEST.lock().filter(|start| start.number == collection.number)
    }

    /// What the process has used since, in user mode and in the kernel.
    pub fn processor_seconds(&self) -> Option<[f64; 2]> {
        let (then, now) = (self.processor_seconds?, processor_seconds());
        Some([0, 1].map(|mode| now[mode] - then[mode]))
    }
}

fn processor_seconds() -> [f64; 2] {
    let times = getrusage(UsageWho::RUSAGE_SELF).map(|usage| [usage.user_time(), usage.system_time()]);
    times.map_or([0.0; 2], |times| times.map(|time| time.num_microseconds() as f64 / 1e6))
}

pub(super) fn describe_setting() {
    // Readers choose their grammar by this line.
    log!(Gc, "Using Serial");
    if !is_on(Topic::GcInit) {
        return;
    }
    let total = nix::unistd::sysconf(nix::unistd::SysconfVar::_NPROCESSORS_ONLN).ok().flatten().unwrap_or(1);
    log!(GcInit, "Version: {} ({VM_NAME} {VM_VERSION})", vm().jdk.release().java_version);
    log!(GcInit, "CPUs: {total} total, {} available", boot::available_processors(&vm().options));
    log!(GcInit, "Memory: {}M", super::memory() >> 20);
    log!(GcInit, "Heap Initial Capacity: {}M", vm().heap.usage().committed() >> 20);
    log!(GcInit, "Heap Max Capacity: {}M", vm().heap.max_bytes() >> 20);
    log!(GcInit, "Compressed Oops: Enabled (Zero based), Oop shift amount: {}", rjava_heap::reference_shift());
}

pub(super) fn started(number: u64, full: bool, cause: &str) {
    log!(GcStart, "GC({number}) Pause {} ({cause})", kind(full));
    let is_timed = if habits().is_unified { is_on(Topic::GcCpu) } else { vm().options.flags.print_gc_details.get() };
    let processor_seconds = is_timed.then(processor_seconds);
    *LATEST.lock() = Some(Start { number, metadata_bytes: budget::used_bytes(), processor_seconds });
}

pub(super) fn finished(collection: &Collection) {
    let Collection { number, cause, duration, before, after, .. } = *collection;
    let full = collection.is_full();
    if !full && is_on(Topic::GcAge) {
        log!(GcAge, "GC({number}) {}", heap::describe_threshold(after, "max threshold"));
        let threshold = vm().heap.tenuring_threshold();
        let title = format!("Age table with threshold {threshold} (max threshold {MAX_TENURING_THRESHOLD})");
        for line in std::iter::once(title).chain(heap::describe_ages()) {
            LOGS.write(Topic::GcAge, Level::Trace, format_args!("GC({number}) {line}"));
        }
    }
    if is_on(Topic::GcHeap) {
        describe_generations(collection);
    }
    let start = Start::of(collection);
    if let Some(start) = start {
        log!(GcMetaspace, "GC({number}) Metaspace: {}", heap::metadata_change(start.metadata_bytes));
    }
    let [before, after, committed] = [before.used(), after.used(), after.committed()].map(|bytes| bytes >> 20);
    let seconds = duration.as_secs_f64();
    log!(Gc, "GC({number}) Pause {} ({cause}) {before}M->{after}M({committed}M) {:.3}ms", kind(full), seconds * 1e3);
    if let Some([user, system]) = start.and_then(|start| start.processor_seconds()) {
        log!(GcCpu, "GC({number}) User={user:.2}s Sys={system:.2}s Real={seconds:.2}s");
    }
}

/// Readers know the second line from G1, and take nothing but a time in it.
pub(super) fn cycle_ended(number: u64, report: &CycleReport) {
    let [before, after] = [report.used_before, report.used_after].map(|bytes| bytes >> 20);
    let [marking, all] = [report.marking, report.started.elapsed()].map(|time| time.as_secs_f64() * 1e3);
    log!(GcMarking, "GC({number}) Old generation {before}M->{after}M, marked in {marking:.3}ms");
    log!(Gc, "GC({number}) Concurrent Cycle {all:.3}ms");
}

fn describe_generations(&Collection { number, before, after, .. }: &Collection) {
    let (young_before, young_after) = (heap::young(before), heap::young(after));
    if habits().shows_each_space {
        let size = |space: Space| format!("{}K({}K)", space.used >> 10, space.committed >> 10);
        let change = |before, after| format!("{}->{}", size(before), size(after));
        let (eden, from) = (change(before.eden, after.eden), change(before.survivor, after.survivor));
        log!(GcHeap, "GC({number}) DefNew: {} Eden: {eden} From: {from}", change(young_before, young_after));
        log!(GcHeap, "GC({number}) Tenured: {}", change(before.old, after.old));
    } else {
        log!(GcHeap, "GC({number}) DefNew: {}", heap::change(young_before, young_after));
        log!(GcHeap, "GC({number}) Tenured: {}", heap::change(before.old, after.old));
    }
}

fn kind(full: bool) -> &'static str {
    if full { "Full" } else { "Young" }
}
