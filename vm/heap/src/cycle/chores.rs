//! What the collector does beside the program, in steps between which the world may stop.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::marking::{Dependent, Marking};
use super::{Cycle, CycleId, Stage};
use crate::policy::thread_time;
use crate::{Heap, MIB, Ref, Request, Slot};

const LONGEST_STEP: Duration = Duration::from_millis(2);
const REGIONS_IN_A_STEP: usize = 64;
/// Pauses that only evacuate are so many times their goal apart.
const EVACUATION_SPACING: u32 = 8;
/// The old generation keeps up to this much beyond its plan, to spare small calls to the system.
const LEEWAY: usize = 2 * MIB;

/// What the runtime's thread is to do before it calls [`Heap::work`] again. It may stop for pauses in between.
#[derive(Clone, Debug)]
pub enum Chore {
    Continue,
    /// For so long, or until there is a [call](Heap::take_call_for_worker) for it.
    Rest(Option<Duration>),
    /// A young collection that needs nothing, so that marking can end.
    EndMarking,
    /// The same, so that some regions are evacuated.
    Evacuate,
    /// Forget which classes have been `seen`, and call [`Heap::finish_chore`].
    DoubtClasses(CycleId),
    /// Pass the objects of all settled, strong roots to [`Heap::keep`], and call [`Heap::finish_chore`].
    FindRoots(CycleId),
    /// Pass the weak roots that the end of marking has left out to [`Heap::sweep_weak_root`], and call [`Heap::finish_chore`].
    SweepRoots(CycleId),
    /// Fault in these pages, which a pause would else have to. Pauses need not wait for that.
    Populate(Range<usize>),
    /// A cycle has freed its memory.
    Report(CycleReport),
}

#[derive(Clone, Copy, Debug)]
pub struct CycleReport {
    pub started: Instant,
    pub marking: Duration,
    /// Of the old generation, at the start and when marking ended.
    pub used_before: usize,
    pub used_after: usize,
    pub has_tidied_up: bool,
}

impl CycleReport {
    pub(super) fn begin(heap: &Heap) -> CycleReport {
        let (marking, used_after, has_tidied_up) = Default::default();
        CycleReport { started: Instant::now(), marking, used_before: heap.old.used(), used_after, has_tidied_up }
    }

    pub(super) fn with_marking_ended(self, heap: &Heap) -> CycleReport {
        CycleReport { marking: self.started.elapsed(), used_after: heap.old.used(), ..self }
    }
}

impl Heap {
    /// Works for a few milliseconds at most, and for much less once it `must_yield`.
    ///
    /// # Safety
    /// One thread calls this and the functions that its chores name, and no pause is under way during a call.
    pub unsafe fn work(&self, dependent: Dependent<'_>, must_yield: &(dyn Fn() -> bool + Sync)) -> Chore {
        let cycle = &mut *self.cycle.lock();
        if let Some(pages) = cycle.ready_pages(self) {
            return Chore::Populate(pages);
        } else if cycle.release_pages(self) && self.cycle_in_progress().is_none() {
            return Chore::Continue;
        }
        cycle.step(self, dependent, must_yield)
    }

    /// Does nothing if a full collection has ended that cycle.
    pub fn finish_chore(&self, id: CycleId) {
        let cycle = &mut *self.cycle.lock();
        cycle.stage = match cycle.stage {
            _ if self.cycle_in_progress() != Some(id) => return,
            Stage::Doubting => {
                let request = Request { soft_clock_ms: cycle.soft_clock_ms, ..Request::default() };
                cycle.marking = Marking::new(self.discovery(request));
                Stage::Rooting
            }
            Stage::Rooting => Stage::Marking,
            Stage::Clearing => Stage::Sweeping { next_region: 0 },
            _ => panic!("the cycle has asked for nothing"),
        };
        if let Stage::Rooting = cycle.stage {
            // A store whose barrier has missed this comes before anything that marking reads.
            cycle.update_barrier(self);
            (self.heavy_fence)();
        }
    }

    /// Marks objects, and keeps them from moving in this cycle. Young ones are passed over.
    ///
    /// # Safety
    /// As for [`Heap::work`], and roots have held the objects during [`Chore::FindRoots`] of that cycle.
    pub unsafe fn keep(&self, id: CycleId, objects: impl IntoIterator<Item = Ref>) {
        let cycle = &mut *self.cycle.lock();
        if self.cycle_in_progress() == Some(id) {
            let mut marker = cycle.marker(self);
            for object in objects {
                assert!(
                    !(self.verify && self.is_in_hole(object)),
                    "a settled root holds {object:?}, which is no object"
                );
                marker.keep_in_place(object);
            }
            cycle.absorb(marker);
        }
    }

    /// Whether marking has found the object dead. Only a weak root that has yet to be swept can hold such an object.
    #[inline]
    pub fn is_doomed(&self, object: Ref) -> bool {
        self.old.is_unswept() && self.is_in_hole(object)
    }

    #[inline]
    pub(crate) fn is_in_hole(&self, object: Ref) -> bool {
        object.bits() < self.young_start() && !self.old.occupied().has(object)
    }

    /// Clears the slot if its object is doomed, and else keeps that from moving in this cycle.
    #[inline]
    pub fn sweep_weak_root(&self, slot: &Slot) {
        match slot.get() {
            Some(object) if self.is_doomed(object) => slot.clear(),
            Some(object) => self.pin(object),
            None => {}
        }
    }
}

impl Cycle {
    pub(super) fn has_chores(&self, heap: &Heap) -> bool {
        let spare = heap.old.spare();
        !matches!(self.stage, Stage::Resting)
            || spare < self.ready_bytes
            || spare > 0 && heap.old.held() + spare > self.kept_bytes + LEEWAY
    }

    fn ready_pages(&mut self, heap: &Heap) -> Option<Range<usize>> {
        let (spare, held) = (heap.old.spare(), heap.old.held());
        let is_wanted = spare < self.ready_bytes && held + spare < self.kept_bytes;
        let pages = is_wanted.then(|| heap.old.reclaim_some(|end| heap.commit_old(end))).flatten();
        if pages.is_none() {
            self.ready_bytes = 0;
        }
        pages
    }

    fn release_pages(&self, heap: &Heap) -> bool {
        heap.old.release_some(if self.kept_bytes == 0 { 0 } else { self.kept_bytes + LEEWAY })
    }

    fn step(&mut self, heap: &Heap, dependent: Dependent<'_>, must_yield: &(dyn Fn() -> bool + Sync)) -> Chore {
        let Some(id) = heap.cycle_in_progress() else { return self.step_between_cycles(heap) };
        match self.stage {
            // They are left from the cycle before.
            Stage::Choosing(choice) if !choice.has_begun && !self.candidates.is_empty() => {
                self.candidates.dismiss(heap, 16 * REGIONS_IN_A_STEP);
            }
            Stage::Choosing(choice) => {
                self.stage =
                    choice.step(heap, &mut self.candidates, self.count).map_or(Stage::Doubting, Stage::Choosing);
            }
            Stage::Doubting => return Chore::DoubtClasses(id),
            Stage::Rooting => return Chore::FindRoots(id),
            Stage::Marking => self.mark(heap, dependent, must_yield),
            Stage::Dry => return Chore::EndMarking,
            Stage::Clearing => return Chore::SweepRoots(id),
            Stage::Sweeping { next_region } => return self.sweep(heap, next_region, must_yield),
            Stage::Resting | Stage::Evacuating => unreachable!("a cycle is in progress"),
        }
        Chore::Continue
    }

    fn step_between_cycles(&mut self, heap: &Heap) -> Chore {
        let is_evacuating = !self.candidates.is_empty();
        if heap.is_cycle_due(0) && !(is_evacuating && heap.stresses_cycles) {
            self.tidying = 0;
            self.start(heap, Request::default());
        } else if is_evacuating {
            let spacing = if heap.stresses_cycles { Duration::ZERO } else { EVACUATION_SPACING * heap.pause_goal };
            let wait = self.last_pause.map_or(Duration::ZERO, |last| spacing.saturating_sub(last.elapsed()));
            return if wait.is_zero() { Chore::Evacuate } else { Chore::Rest(Some(wait)) };
        } else if matches!(self.stage, Stage::Evacuating) {
            let had_candidates = self.is_repeating();
            let gain = self.held_before_evacuation.saturating_sub(heap.old.held());
            self.tidying =
                if had_candidates && gain < heap.old.held() / 16 { 0 } else { self.tidying.saturating_sub(1) };
            if self.is_tidying() && heap.policy.lock().excess(heap.occupancy(), true) > 0 {
                self.start(heap, Request::default());
            } else {
                (self.stage, self.tidying) = (Stage::Resting, 0);
            }
        } else {
            return Chore::Rest(None);
        }
        Chore::Continue
    }

    fn mark(&mut self, heap: &Heap, dependent: Dependent<'_>, must_yield: &(dyn Fn() -> bool + Sync)) {
        let (began, workers) = (Instant::now(), heap.workers.count());
        let processor_time = || thread_time() + heap.workers.processor_time();
        let used_before = processor_time();
        let threads = if heap.pace.take_has_delayed() { workers } else { heap.concurrent_workers.min(workers) };
        let must_stop = || must_yield() || began.elapsed() >= LONGEST_STEP;
        if self.marking.advance(heap, dependent, &mut self.candidates, threads, &must_stop)
            && !self.marking.pass_again()
            && self.marking.recheck_references(heap)
        {
            self.stage = Stage::Dry;
        }
        self.marking.totals.work += processor_time().saturating_sub(used_before);
        let (room, time) = heap.policy.lock().forecast(heap.old.used(), self.marking.totals.traced);
        heap.pace.spread(room, time);
    }

    fn sweep(&mut self, heap: &Heap, mut next_region: usize, must_yield: &dyn Fn() -> bool) -> Chore {
        let began = Instant::now();
        while heap.old.sweep(next_region..next_region + REGIONS_IN_A_STEP, self.is_tidying()) {
            next_region += REGIONS_IN_A_STEP;
            if must_yield() || began.elapsed() >= LONGEST_STEP {
                self.stage = Stage::Sweeping { next_region };
                return Chore::Continue;
            }
        }
        (self.stage, self.held_before_evacuation) = (Stage::Evacuating, heap.old.held());
        heap.policy.lock().after_sweeping(heap.occupancy());
        heap.notices.in_progress.store(0, Relaxed);
        heap.pace.lift();
        let has_tidied_up = self.is_tidying();
        self.report.take().map_or(Chore::Continue, |report| Chore::Report(CycleReport { has_tidied_up, ..report }))
    }
}
