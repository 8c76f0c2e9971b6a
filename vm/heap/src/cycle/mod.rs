//! A cycle frees the old generation while the program runs.
//!
//! It marks by incremental update. The program may store any reference anywhere, but a store of an unmarked object into
//! an old one [leaves a card](crate::tracking). Each young collection marks what it promotes, and passes on what the recent
//! roots and the survivors refer to. So marking is complete when, in one pause, a young collection has been followed by a
//! pass over those cards and by marking that ran dry. A snapshot at the beginning was turned down: it needs a second
//! barrier before each store, and one in `Reference.get`.
//!
//! The runtime lends a thread, which asks for [chores](chores) and stops for pauses like any other.

mod candidates;
mod card_pass;
mod choice;
mod chores;
mod marking;
mod pace;

use std::num::NonZeroU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

pub(crate) use candidates::{CandidateTable, Incoming};
pub(crate) use card_pass::CardPass;
pub use chores::{Chore, CycleReport};
pub use marking::Dependent;
pub(crate) use pace::Pace;

use crate::mark::Marker;
use crate::policy::Marked;
use crate::{Heap, Request, Roots, WeakRoots};
use candidates::{Candidates, MOST_BYTES_OF_A_CANDIDATE};
use choice::Choice;
use marking::Marking;

/// Tidying up repeats while there is much to evacuate, but no more often than this.
const TIDYING_CYCLES: u32 = 6;

/// Tells a cycle from earlier ones, which a full collection may have cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CycleId(NonZeroU64);

/// What other threads may ask without the lock.
#[derive(Default)]
pub(crate) struct Notices {
    /// Of the cycle that has yet to free its memory, or zero.
    in_progress: AtomicU64,
    wants_worker: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Cycle {
    stage: Stage,
    count: u64,
    /// How many cycles, with this one, may still go into giving memory back.
    tidying: u32,
    marking: Marking,
    candidates: Candidates,
    held_before_evacuation: usize,
    report: Option<CycleReport>,
    last_pause: Option<Instant>,
    /// The clock that soft references take their timestamps from, at that pause.
    soft_clock_ms: i64,
    /// The memory that the old generation keeps, and how much of it is best kept ready for promotion.
    pub kept_bytes: usize,
    pub ready_bytes: usize,
}

#[derive(Clone, Copy, Default)]
enum Stage {
    #[default]
    Resting,
    Choosing(Choice),
    /// The runtime does [`Chore::DoubtClasses`].
    Doubting,
    /// Marking has begun, and the runtime does [`Chore::FindRoots`].
    Rooting,
    Marking,
    /// Nothing was left to mark, so the next pause tries to end marking.
    Dry,
    /// The runtime does [`Chore::SweepRoots`].
    Clearing,
    Sweeping {
        next_region: usize,
    },
    Evacuating,
}

impl Heap {
    /// The cycle that has begun and has yet to free its memory.
    pub fn cycle_in_progress(&self) -> Option<CycleId> {
        NonZeroU64::new(self.notices.in_progress.load(Relaxed)).map(CycleId)
    }

    /// Whether a settled root may hold an object that is not, since the cycle has yet to find it.
    pub fn is_finding_roots(&self) -> bool {
        matches!(self.cycle.lock().stage, Stage::Choosing(_) | Stage::Doubting | Stage::Rooting)
    }

    /// Whether the thread that does the [chores](Heap::work) should be woken. It says so once.
    #[inline]
    pub fn take_call_for_worker(&self) -> bool {
        self.notices.wants_worker.load(Relaxed) && self.notices.wants_worker.swap(false, Relaxed)
    }

    pub(crate) fn call_for_worker(&self) {
        self.notices.wants_worker.store(true, Relaxed);
    }
}

impl Cycle {
    pub fn is_tidying(&self) -> bool {
        self.tidying > 0
    }

    fn is_marking(&self) -> bool {
        matches!(self.stage, Stage::Rooting | Stage::Marking | Stage::Dry)
    }

    fn update_barrier(&self, heap: &Heap) {
        let has_recorded = !self.candidates.is_empty() && !matches!(self.stage, Stage::Choosing(_) | Stage::Doubting);
        heap.track_stores(if self.is_marking() {
            Some(heap.old.marks())
        } else {
            has_recorded.then(|| heap.old.occupied())
        });
    }

    /// Unless one is in progress.
    pub fn start(&mut self, heap: &Heap, request: Request) {
        if request.tidies_up() {
            self.tidying = TIDYING_CYCLES;
        }
        if heap.cycle_in_progress().is_some() {
            return;
        }
        self.count += 1;
        heap.pace.lift();
        heap.notices.in_progress.store(self.count, Relaxed);
        let (mut policy, occupancy) = (heap.policy.lock(), heap.occupancy());
        let ceiling = policy.begin_cycle(occupancy, request.needed_bytes);
        let excess = policy.excess(occupancy, self.is_repeating());
        drop(policy);
        heap.old.raise_capacity(ceiling);
        self.stage = Stage::Choosing(Choice::new(heap, excess, self.is_tidying()));
        self.report = Some(CycleReport::begin(heap));
        heap.call_for_worker();
    }

    /// Of the cycles that tidy up, only those after the first know what is live.
    fn is_repeating(&self) -> bool {
        (1..TIDYING_CYCLES).contains(&self.tidying)
    }

    /// Before a full collection.
    pub fn abandon(&mut self, heap: &Heap) {
        self.candidates.dismiss(heap, usize::MAX);
        (self.stage, self.tidying, self.marking, self.report) = Default::default();
        heap.notices.in_progress.store(0, Relaxed);
        heap.pace.lift();
    }

    /// For whoever scans cards or copies objects, and then lets the cycle [`absorb`](Cycle::absorb) it.
    pub fn marker<'h>(&self, heap: &'h Heap) -> Marker<'h> {
        if self.is_marking() { self.marking.marker(heap) } else { Marker::of_none(heap) }
    }

    pub fn absorb(&mut self, marker: Marker<'_>) {
        self.marking.absorb(marker, &mut self.candidates);
    }

    /// Condemns the old regions that this pause evacuates too. Returns whether there are any.
    pub fn before_young(&mut self, heap: &Heap, time: Duration, most_bytes: usize) -> bool {
        let evacuates = matches!(self.stage, Stage::Evacuating) && !self.candidates.is_empty();
        if evacuates && most_bytes < MOST_BYTES_OF_A_CANDIDATE {
            self.candidates.dismiss(heap, usize::MAX);
        } else if evacuates {
            self.candidates.begin_evacuation(heap, time, most_bytes);
        }
        evacuates
    }

    pub fn note_cost_of_evacuation(&mut self, cost: Duration) {
        self.candidates.note_cost(cost);
    }

    /// Ends marking if that can be done by about the deadline.
    pub fn after_young(
        &mut self,
        heap: &Heap,
        roots: &dyn Roots,
        promoted: usize,
        deadline: Instant,
    ) -> Option<Marked> {
        self.candidates.finish_evacuation(heap);
        if !self.is_marking() {
            return None;
        }
        let dependent: Dependent<'_> = &|sighted, visit| roots.dependent(sighted, visit);
        self.marking.add_promoted(heap, promoted, dependent, &mut self.candidates);
        if !matches!(self.stage, Stage::Dry) {
            return None;
        }
        self.stage = Stage::Marking;
        let marked = self.marking.try_to_finish(heap, dependent, &mut self.candidates, deadline)?;
        heap.old.adopt_marks(marked.traced + marked.promoted);
        roots.weak(WeakRoots::AtEndOfMarking, &mut |slot| heap.sweep_weak_root(slot));
        (self.stage, self.marking) = (Stage::Clearing, Marking::default());
        self.report = self.report.map(|report| report.with_marking_ended(heap));
        Some(marked)
    }

    pub fn after_pause(&mut self, heap: &Heap, soft_clock_ms: i64) {
        (self.last_pause, self.soft_clock_ms) = (Some(Instant::now()), soft_clock_ms);
        self.update_barrier(heap);
        if self.has_chores(heap) {
            heap.call_for_worker();
        }
    }
}
