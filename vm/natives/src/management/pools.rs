//! The memory pools and their managers, and what is remembered of them from one collection to the next.
//!
//! They bear the names of HotSpot's serial collector, which has the same spaces, since monitoring libraries tell
//! young from old by name. For the same reason cycles have no collector of their own: the pause that ends their marking
//! counts for that of the old generation, where those libraries look for the size of the live data.

use rjava_heap::{Space, Usage};
use rjava_locks::{Mutex, rank};
use rjava_runtime::execution::code;
use rjava_runtime::gc::{self, Collection, CollectionKind, Totals};
use rjava_runtime::meta::budget;
use rjava_runtime::vm;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pool {
    Eden,
    Survivor,
    Old,
    Metadata,
    Code,
}

pub(super) const POOLS: [Pool; 5] = [Pool::Eden, Pool::Survivor, Pool::Old, Pool::Metadata, Pool::Code];

pub(super) struct Manager {
    pub name: &'static str,
    pub pools: &'static [Pool],
}

/// The collectors come first: of the young generation, then of the whole heap.
pub(super) const MANAGERS: [Manager; 4] = [
    Manager { name: "Copy", pools: &[Pool::Eden, Pool::Survivor] },
    Manager { name: "MarkSweepCompact", pools: &[Pool::Eden, Pool::Survivor, Pool::Old] },
    Manager { name: "Metaspace Manager", pools: &[Pool::Metadata] },
    Manager { name: "CodeCacheManager", pools: &[Pool::Code] },
];
pub(super) const COLLECTORS: usize = 2;
/// What each collector counts.
const KINDS: [&[CollectionKind]; COLLECTORS] = [&[CollectionKind::Young], CollectionKind::OF_WHOLE_HEAP];

/// Indexed by [`Pool`].
pub(super) type Spaces = [Space; POOLS.len()];

#[derive(Clone, Copy)]
pub(super) struct Report {
    pub collection: Collection,
    /// Its place in [`MANAGERS`].
    pub collector: usize,
    /// Counts from 1, within its collector.
    pub index: u64,
    pub before: Spaces,
    pub after: Spaces,
}

struct History {
    initial: Option<Spaces>,
    peaks: Spaces,
    after_collection: Spaces,
    last: [Option<Report>; COLLECTORS],
}

const EMPTY: Spaces = [Space { used: 0, committed: 0, max: 0 }; _];
/// Taken during collections, so no safepoint is reached while it is held.
static HISTORY: Mutex<rank::MemoryHistory, History> =
    Mutex::new(History { initial: None, peaks: EMPTY, after_collection: EMPTY, last: [None; _] });

impl Pool {
    pub fn name(self) -> &'static str {
        ["Eden Space", "Survivor Space", "Tenured Gen", "Metaspace", "CodeCache"][self as usize]
    }

    pub fn is_heap(self) -> bool {
        matches!(self, Pool::Eden | Pool::Survivor | Pool::Old)
    }

    /// The young spaces fill up as a matter of course, so a threshold on them would say nothing.
    pub fn has_usage_threshold(self) -> bool {
        !matches!(self, Pool::Eden | Pool::Survivor)
    }
}

/// To be called after each collection, with the world still stopped.
pub fn record_collection(collection: &Collection) {
    let (before, after) = (with_heap(collection.before), with_heap(collection.after));
    let collector = KINDS.iter().position(|kinds| kinds.contains(&collection.kind)).expect("a collector for each kind");
    let report = Report { collection: *collection, collector, index: totals(collector).count, before, after };
    let mut history = HISTORY.lock();
    history.note(before);
    history.note(after);
    history.last[collector] = Some(report);
    for &pool in MANAGERS[collector].pools {
        history.after_collection[pool as usize] = after[pool as usize];
    }
    drop(history);
    super::notifications::collected(report);
}

pub(super) fn current() -> Spaces {
    let spaces = with_heap(vm().heap.usage());
    HISTORY.lock().note(spaces);
    spaces
}

/// What the pool had committed before the first collection.
pub(super) fn initial_bytes(pool: Pool) -> usize {
    HISTORY.lock().initial.filter(|_| pool.is_heap()).map_or(0, |spaces| spaces[pool as usize].committed)
}

pub(super) fn peak(pool: Pool) -> Space {
    current();
    HISTORY.lock().peaks[pool as usize]
}

pub(super) fn reset_peak(pool: Pool) {
    let now = current()[pool as usize];
    HISTORY.lock().peaks[pool as usize] = now;
}

pub(super) fn after_collection(pool: Pool) -> Space {
    let max = current()[pool as usize].max;
    Space { max, ..HISTORY.lock().after_collection[pool as usize] }
}

pub(super) fn last_report(collector: usize) -> Option<Report> {
    HISTORY.lock().last[collector]
}

pub(super) fn totals(collector: usize) -> Totals {
    gc::totals(KINDS[collector])
}

fn with_heap(heap: Usage) -> Spaces {
    let used = budget::used_bytes().min(budget::limit());
    let metadata = Space { used, committed: used, max: budget::limit() };
    // Stubs and holes may take the cache beyond its limit.
    let (used, committed) = (code::used_bytes(), code::committed_bytes());
    let code = Space { used, committed, max: code::limit().max(committed) };
    // The old generation may take the whole heap. So, as with G1, the young pools have no limit to add to its own.
    let [eden, survivor] = [heap.eden, heap.survivor].map(|space| Space { max: usize::MAX, ..space });
    [eden, survivor, heap.old, metadata, code]
}

impl History {
    fn note(&mut self, spaces: Spaces) {
        self.initial.get_or_insert(spaces);
        for (peak, now) in self.peaks.iter_mut().zip(spaces) {
            *peak = Space { used: peak.used.max(now.used), committed: peak.committed.max(now.committed), ..now };
        }
    }
}
