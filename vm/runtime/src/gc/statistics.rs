//! What has been collected so far, for those who watch. All times are those of pauses.

use crate::log;
use rjava_heap::{CycleReport, Outcome, Usage};
use rjava_locks::{Mutex, rank};
use std::time::{Duration, Instant};

/// One pause's work.
#[derive(Clone, Copy)]
pub struct Collection {
    /// Counts from 0, over all kinds.
    pub number: u64,
    pub kind: CollectionKind,
    pub cause: &'static str,
    pub started: Instant,
    pub duration: Duration,
    pub before: Usage,
    pub after: Usage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CollectionKind {
    Young,
    /// A young collection in which a cycle's marking has ended, so that what is dead no longer counts as used.
    EndOfMarking,
    Full,
}

#[derive(Clone, Copy)]
pub struct Totals {
    pub count: u64,
    pub time: Duration,
    pub last: Option<Collection>,
}

const NOTHING: Totals = Totals { count: 0, time: Duration::ZERO, last: None };
/// Indexed by [`CollectionKind`].
static TOTALS: Mutex<rank::CollectionTotals, [Totals; 3]> = Mutex::new([NOTHING; _]);

pub fn totals(kinds: &[CollectionKind]) -> Totals {
    let all = TOTALS.lock();
    kinds.iter().map(|&kind| all[kind as usize]).fold(NOTHING, Totals::plus)
}

pub(super) fn next_number() -> u64 {
    TOTALS.lock().iter().map(|kind| kind.count).sum()
}

pub(super) fn note_collection(collection: Collection) {
    let kind = &mut TOTALS.lock()[collection.kind as usize];
    *kind = kind.plus(Totals { count: 1, time: collection.duration, last: Some(collection) });
}

/// It goes by the number of the collection that has ended its marking.
pub(super) fn note_cycle(report: &CycleReport) {
    if let Some(last) = totals(&[CollectionKind::EndOfMarking]).last {
        log::cycle_ended(last.number, report);
    }
}

impl Collection {
    pub fn is_full(&self) -> bool {
        self.kind == CollectionKind::Full
    }
}

impl CollectionKind {
    /// Those that find out what is live in the old generation.
    pub const OF_WHOLE_HEAP: &[CollectionKind] = &[CollectionKind::EndOfMarking, CollectionKind::Full];

    pub(super) fn of(outcome: &Outcome) -> CollectionKind {
        if outcome.full {
            CollectionKind::Full
        } else if outcome.has_ended_marking {
            CollectionKind::EndOfMarking
        } else {
            CollectionKind::Young
        }
    }
}

impl Totals {
    fn plus(self, other: Totals) -> Totals {
        let last = self.last.into_iter().chain(other.last).max_by_key(|collection| collection.number);
        Totals { count: self.count + other.count, time: self.time + other.time, last }
    }
}
