//! One collection from start to end: which kind it is, and the sizes of the spaces afterwards.

use crate::clock::Moment;
use crate::policy::{Occupancy, Plan};
use crate::references::Discovery;
use crate::verify::{self, CheckedRoots};
use crate::{Heap, Ref, Slot, compact, mark, young};

/// The references into the heap from outside it. Slots may be null; each is visited once in a collection.
pub trait Roots {
    /// Called once. The slots stay where they are until the collection is over.
    fn strong(&mut self, full: bool, visit: &mut dyn FnMut(&Slot));

    /// More strong slots, given some objects that have been found live: one of each class whose [`Layout`](crate::Layout)
    /// was not `seen`, and all of a class that `is_watched`. A full collection calls it whenever marking has run dry
    /// and there are such objects. The slots stay where they are until the collection is over.
    fn dependent(&mut self, sighted: &[Ref], visit: &mut dyn FnMut(&Slot));

    /// Called once, when all that survives is known. `visit` clears or updates a slot at once, but the object may not
    /// be at its new address until the collection is over.
    fn weak(&mut self, full: bool, visit: &mut dyn FnMut(&Slot));
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub full: bool,
    /// Clear every soft reference whose referent is not strongly reachable.
    pub clear_soft: bool,
    /// The allocation that failed. A full collection that needs nothing also returns all free memory to the system.
    pub needed_bytes: usize,
    /// The clock that soft references take their timestamps from.
    pub soft_clock_ms: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub full: bool,
    /// The heap is all but full and still filling: further collections would only put off the end.
    pub is_futile: bool,
    pub used_before: usize,
    pub used_after: usize,
    pub committed: usize,
}

impl Heap {
    /// Collects the young generation or the whole heap, and makes room for `request.needed_bytes` if there is any.
    /// The kind is chosen beforehand: full if asked for, if the old generation is at its limit, or if a young
    /// collection might not free enough.
    ///
    /// # Safety
    /// The world is stopped, every `Tlab` is retired, and `roots` gives every reference that will be used again.
    pub unsafe fn collect(&self, roots: &mut impl Roots, request: Request) -> Outcome {
        let used_before = self.used();
        let full = self.would_be_full(request);
        self.run(roots, request, full);
        let tidies_up = request.full && request.needed_bytes == 0;
        let kept = self.resize(request.needed_bytes, tidies_up);
        self.release_memory(full, (!tidies_up).then_some(kept));
        let is_futile = full && self.policy.lock().judge_futility(self.used(), request);
        Outcome { full, is_futile, used_before, used_after: self.used(), committed: self.usage().committed() }
    }

    pub fn would_be_full(&self, request: Request) -> bool {
        let used = self.used();
        request.full || self.policy.lock().needs_full(self.old.used(), used, request.needed_bytes)
    }

    /// The bytes that the last collection has left in the survivor space, from the age of 1 on.
    pub fn survivors_by_age(&self) -> [usize; 16] {
        self.policy.lock().last_ages.kept
    }

    fn run(&self, roots: &mut dyn Roots, request: Request, full: bool) {
        let mut checked;
        let roots = if self.verify {
            checked = CheckedRoots { objects: verify::check(self, "before"), roots };
            &mut checked
        } else {
            roots
        };
        let free = self.policy.lock().free_after_collection;
        let discovery = Discovery::new(self.reference_fields(), request, free, self.soft_ms_per_free_mib);
        let (started, before) = (Moment::now(), self.occupancy());
        if full {
            let marked = mark::mark(self, roots, discovery);
            compact::compact(self, roots, marked);
            self.policy.lock().after_full(started..Moment::now(), before, self.old.used(), request);
        } else {
            let eden_used = self.eden.used();
            let ages = young::collect(self, roots, discovery);
            self.policy.lock().after_young(started..Moment::now(), eden_used, ages);
        }
        if self.verify {
            verify::check(self, "after");
        }
    }

    /// Sets the spaces' limits while eden is empty. Returns the memory that they keep.
    fn resize(&self, needed_bytes: usize, tidies_up: bool) -> Plan {
        let plan = self.policy.lock().plan(self.occupancy(), needed_bytes);
        let kept = self.policy.lock().retain(plan, tidies_up);
        let is_refused = self.provide_keeping(plan, kept).is_err();
        if is_refused {
            self.provide_less(plan, self.occupancy(), needed_bytes);
        }
        self.policy.lock().is_short_of_memory = is_refused && self.eden.capacity() <= plan.eden / 4;
        kept
    }

    /// Pages that will soon be filled again are kept, unless the program has asked to tidy up.
    fn release_memory(&self, full: bool, kept: Option<Plan>) {
        let kept = kept.unwrap_or(Plan { eden: 0, survivor: 0, old: 0 });
        self.eden.release_beyond(kept.eden);
        self.survivors.iter().for_each(|space| space.release_beyond(kept.survivor));
        if full {
            self.old.release_beyond(kept.old);
        }
    }

    pub(crate) fn occupancy(&self) -> Occupancy {
        Occupancy { old: self.old.used(), survivor: self.survivor().used() }
    }
}
