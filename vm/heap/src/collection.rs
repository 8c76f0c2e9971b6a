//! One pause from start to end: which kind of collection it has, and the sizes of the spaces afterwards.

use std::time::Instant;

use crate::cycle::Cycle;
use crate::memory::HUGE_PAGE;
use crate::old::promotion_room;
use crate::policy::{Moment, Occupancy, Plan};
use crate::references::Discovery;
use crate::verify::{self, CheckedRoots};
use crate::{Heap, MIB, Ref, Slot, Tracking, compact, full_marking, young};

/// Pages are faulted in ahead of promotion once the old generation has this size.
const LEAST_READIED_BYTES: usize = 32 * MIB;
/// Copying reads a little beyond the last object.
const OVERREAD_BYTES: usize = MIB;

/// The references into the heap from outside it. Slots may be null, and stay where they are until the pause is over.
///
/// A root is *settled* once a pause has visited it while its object [`is_settled`](Heap::is_settled), and until it is
/// written again. The others are *recent*.
pub trait Roots: Sync {
    fn recent_parts(&self) -> usize;

    /// One part of the recent, strong roots, for a young collection. Workers call it side by side, once for each part.
    /// While it `is_marking`, the classes that those roots depend on count as sighted.
    fn recent(&self, part: usize, is_marking: bool, visit: &mut dyn FnMut(&Slot));

    /// All strong roots that depend on nothing, each once, for a full collection.
    fn all(&self, visit: &mut dyn FnMut(&Slot));

    /// More strong slots, given some objects that have been found live: one of each class whose [`Layout`](crate::Layout)
    /// was not `seen`, and all of a class that `is_watched`. Marking calls it whenever it has run dry, and now and then before.
    fn dependent(&self, sighted: &[Ref], visit: &mut dyn FnMut(&Slot));

    /// Called when all that survives is known. `visit` clears or updates a slot at once, but the object may not be at its
    /// new address until the collection is over.
    fn weak(&self, which: WeakRoots, visit: &mut dyn FnMut(&Slot));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WeakRoots {
    Recent,
    /// All that [`Chore::SweepRoots`](crate::Chore::SweepRoots) will not see to. No object moves.
    AtEndOfMarking,
    All,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub full: bool,
    /// Promote all that is young and start a cycle, unless a full collection is better.
    pub starts_cycle: bool,
    /// Clear every soft reference whose referent is not strongly reachable.
    pub clear_soft: bool,
    /// The allocation that failed.
    pub needed_bytes: usize,
    /// The clock that soft references take their timestamps from.
    pub soft_clock_ms: i64,
}

impl Request {
    /// A collection of the whole heap that needs nothing also returns all free memory to the system.
    pub(crate) fn tidies_up(self) -> bool {
        (self.full || self.starts_cycle) && self.needed_bytes == 0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub full: bool,
    /// A cycle's marking has ended in this pause, so it is known which classes are dead.
    pub has_ended_marking: bool,
    /// The heap is all but full and still filling: further collections would only put off the end.
    pub is_futile: bool,
    pub used_before: usize,
    pub used_after: usize,
    pub committed: usize,
}

impl Heap {
    /// Collects the young generation or the whole heap, and makes room for `request.needed_bytes` if there is any.
    /// The kind is chosen beforehand: see [`Heap::would_be_full`].
    ///
    /// # Safety
    /// The world is stopped, every `Tlab` is retired, and `roots` gives every reference that will be used again.
    pub unsafe fn collect(&self, roots: &impl Roots, request: Request) -> Outcome {
        let (used_before, full) = (self.used(), self.would_be_full(request));
        let cycle = &mut *self.cycle.lock();
        self.mark_covered_cards();
        Tracking::get().after_pause();
        let checked = self.verify.then(|| CheckedRoots::new(self, verify::check(self, "before"), roots));
        let copied_roots: &dyn Roots = checked.as_ref().map_or(roots, |checked| checked);
        let has_ended_marking = if full {
            self.collect_fully(copied_roots, cycle, request);
            false
        } else {
            self.collect_young([copied_roots, roots], cycle, request)
        };
        if self.verify {
            verify::check(self, "after");
        }
        if !full && (request.starts_cycle || !self.stresses_cycles && self.is_cycle_due(request.needed_bytes)) {
            cycle.start(self, request);
        }
        let tidies_up = request.tidies_up() || cycle.is_tidying() && request.needed_bytes == 0;
        self.resize(cycle, request.needed_bytes, full, tidies_up);
        cycle.after_pause(self, request.soft_clock_ms);
        let is_futile = full && self.policy.lock().judge_futility(self.used(), request);
        let (used_after, committed) = (self.used(), self.usage().committed());
        Outcome { full, has_ended_marking, is_futile, used_before, used_after, committed }
    }

    /// If asked for, if a young collection might not free enough, or if the old generation is due and a cycle no better.
    pub fn would_be_full(&self, request: Request) -> bool {
        request.full
            || self.promotable().is_none()
            || self.policy.lock().needs_full(self.occupancy(), self.eden.used(), request)
    }

    /// Whether an allocation that has failed should wait for a cycle to end before it asks for a collection. It starts one
    /// if it has to.
    pub fn start_cycle_for(&self, needed_bytes: usize) -> bool {
        let should_wait = || self.policy.lock().should_await_cycle(self.occupancy(), self.eden.used(), needed_bytes);
        // A cycle may end while this thread waits for the lock.
        let cycle = should_wait().then(|| self.cycle.lock()).filter(|_| should_wait());
        cycle.map(|mut cycle| cycle.start(self, Request { needed_bytes, ..Request::default() })).is_some()
    }

    /// The bytes that the last collection has left in the survivor space, from the age of 1 on.
    pub fn survivors_by_age(&self) -> [usize; 16] {
        self.policy.lock().eden.last_ages.kept
    }

    fn collect_fully(&self, roots: &dyn Roots, cycle: &mut Cycle, request: Request) {
        let (started, before) = (self.now(), self.occupancy());
        cycle.abandon(self);
        let marked = full_marking::mark(self, roots, self.discovery(request));
        compact::compact(self, roots, marked);
        self.policy.lock().after_full(started..self.now(), before, self.old.used(), request);
    }

    /// The first roots are for copying, the second for marking. Returns whether that has ended.
    fn collect_young(&self, roots: [&dyn Roots; 2], cycle: &mut Cycle, request: Request) -> bool {
        let budget = self.pause_goal.mul_f64(0.8);
        let (started, deadline) = (self.now(), Instant::now() + budget);
        let (eden_used, held) = (self.eden.used(), self.old.held());
        let young_time = self.policy.lock().eden.expected_pause(eden_used);
        let time = budget.saturating_sub(young_time).max(self.pause_goal / 8);
        let free = self.max_bytes().saturating_sub(held + eden_used + self.survivor().used());
        let evacuates = cycle.before_young(self, time, self.promotable().unwrap_or(0).min(free));
        let tenure = if request.starts_cycle { 0 } else { self.tenuring_threshold() };
        let copied = young::collect(self, roots[0], self.discovery(request), cycle, tenure);
        let is_typical = !evacuates && !request.starts_cycle;
        let pause = started..self.now();
        if evacuates {
            cycle.note_cost_of_evacuation(Moment::length_of(&pause).saturating_sub(young_time));
        }
        self.policy.lock().after_young(pause, eden_used, copied, is_typical);
        if is_typical && request.needed_bytes != 0 {
            self.pace.note_promotion(copied.promoted_bytes, eden_used);
            let growth = self.old.held().saturating_sub(held);
            cycle.ready_bytes = if held >= LEAST_READIED_BYTES && growth >= MIB { 3 * growth } else { 0 };
        }
        let used = self.old.used();
        let marked = cycle.after_young(self, roots[1], copied.promoted_bytes, deadline);
        marked.inspect(|&marked| self.policy.lock().after_marking(marked, used, cycle.is_tidying())).is_some()
    }

    /// How much can be evacuated beside all that is young. `None` if even that might find no addresses.
    fn promotable(&self) -> Option<usize> {
        let young = self.eden.used() + self.survivor().used();
        let unused = (self.old.memory.reserved.end - OVERREAD_BYTES).saturating_sub(self.old.extent().end);
        unused.checked_sub(promotion_room(young, self.workers.count())).map(|room| room / 2)
    }

    fn now(&self) -> Moment {
        Moment::now(self.workers.processor_time())
    }

    pub(crate) fn is_cycle_due(&self, needed_bytes: usize) -> bool {
        self.policy.lock().is_cycle_due(self.occupancy(), needed_bytes)
    }

    pub(crate) fn discovery(&self, request: Request) -> Discovery {
        let free = self.policy.lock().free_after_collection;
        Discovery::new(self.reference_fields(), request, free, self.soft_ms_per_free_mib)
    }

    /// Sets the spaces' limits while eden is empty. Pages that will soon be filled again are kept, unless it `tidies_up`.
    fn resize(&self, cycle: &mut Cycle, needed_bytes: usize, full: bool, tidies_up: bool) {
        let plan = self.policy.lock().plan(self.occupancy(), needed_bytes);
        let retained = self.policy.lock().retain(plan, tidies_up);
        let kept =
            if tidies_up && !self.old.memory.pre_touch { Plan { eden: 0, survivor: 0, old: 0 } } else { retained };
        cycle.kept_bytes = kept.old;
        // Otherwise it is a chore. The next young collection must find unused addresses.
        if full {
            let room = promotion_room(plan.eden + plan.survivor, self.workers.count()) + OVERREAD_BYTES + HUGE_PAGE;
            self.old.release_beyond(kept.old.min(self.old.memory.reserved.len().saturating_sub(room)));
        }
        let is_refused = self.provide_keeping(plan, retained).is_err();
        if is_refused {
            self.provide_less(plan, self.occupancy(), needed_bytes);
        }
        self.policy.lock().is_short_of_memory = is_refused && self.eden.capacity() <= plan.eden / 4;
        self.eden.release_beyond(kept.eden);
        self.survivors.iter().for_each(|space| space.release_beyond(kept.survivor));
    }

    pub(crate) fn occupancy(&self) -> Occupancy {
        Occupancy { old: self.old.used(), held: self.old.held(), survivor: self.survivor().used() }
    }
}
