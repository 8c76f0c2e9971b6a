//! What has been collected so far, for those who watch.

use crate::log;
use rjava_heap::{CycleReport, Usage};
use rjava_locks::{Mutex, rank};
use std::time::{Duration, Instant};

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

pub fn totals(full: bool) -> Totals {
    TOTALS.lock()[usize::from(full)]
}

pub(super) fn next_number() -> u64 {
    TOTALS.lock().iter().map(|kind| kind.count).sum()
}

pub(super) fn note_collection(collection: Collection) {
    let kind = &mut TOTALS.lock()[usize::from(collection.full)];
    *kind = Totals { count: kind.count + 1, time: kind.time + collection.duration, last: Some(collection) };
}

pub(super) fn note_cycle(report: &CycleReport) {
    let [before, after] = [report.used_before, report.used_after].map(|bytes| bytes >> 20);
    let [marking, all] = [report.marking, report.started.elapsed()].map(|time| time.as_secs_f64() * 1e3);
    log!(Gc, "Concurrent Cycle {before}M->{after}M {all:.3}ms, marking {marking:.3}ms");
}
