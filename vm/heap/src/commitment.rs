//! Memory for the spaces: each has committed what its capacity needs, and the side tables follow.
//!
//! A collection cannot stop halfway, and it may move all that is young into the old generation. Where the system may
//! refuse memory, that room is committed beforehand, and a refusal makes the spaces smaller until allocation fails in
//! the ordinary way. Elsewhere it is committed when it is used, so that `mlockall` does not pay for it.

use std::io;
use std::ops::Range;

use rjava_arch::address_map;

use crate::memory::Memory;
use crate::old::promotion_room;
use crate::policy::{Occupancy, Plan};
use crate::{Cards, Heap, KIB, MIB};

/// What a growing heap leaves under a limit, for classes, code and the C heap.
const SPARED_BYTES: usize = 16 * MIB;
/// The old generation is committed in such steps while a collection takes it beyond its capacity.
const PROMOTION_STEP: usize = 8 * MIB;
/// A smaller eden would only put off the `OutOfMemoryError` with ever more collections.
const LEAST_REDUCED_EDEN: usize = 512 * KIB;

impl Heap {
    /// Gives the spaces the capacities of the plan, if the system grants the memory. Eden is empty.
    pub(crate) fn provide(&self, plan: Plan) -> io::Result<()> {
        self.provide_keeping(plan, plan)
    }

    /// The same, but memory within the sizes of `kept` stays committed.
    pub(crate) fn provide_keeping(&self, plan: Plan, kept: Plan) -> io::Result<()> {
        let is_limited = address_map::is_commit_limited();
        let old = plan.old.max(self.old.extent().len()) + self.room_kept_for(plan.eden + plan.survivor);
        let sizes = [plan.survivor, plan.eden, plan.survivor, old];
        for (space, bytes) in self.young_spaces().into_iter().zip([kept.survivor, kept.eden, kept.survivor]) {
            space.uncommit_beyond(bytes);
        }
        // SAFETY: the old generation uses nothing beyond its extent, and takes no more without committing it.
        unsafe { self.old.memory.uncommit_beyond(old.max(kept.old)) };
        let memories = self.young_spaces().map(|space| &space.memory);
        let spaces = || memories.into_iter().chain([&self.old.memory]).zip(sizes);
        let growth: usize = spaces().map(|(memory, bytes)| memory.missing_for(bytes).len()).sum();
        if is_limited && growth > 0 && !address_map::has_room_for(growth + SPARED_BYTES) {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        spaces().try_for_each(|(memory, bytes)| self.commit(memory, bytes))?;
        self.set_capacities(plan);
        Ok(())
    }

    /// Provides as much as can be had of a plan that was refused: with room for `needed_bytes`, or else without.
    pub(crate) fn provide_less(&self, refused: Plan, occupancy: Occupancy, needed_bytes: usize) {
        for least_old in [(occupancy.old + needed_bytes).min(refused.old), occupancy.old] {
            let mut plan = refused;
            loop {
                let smaller = plan.halved(Occupancy { old: least_old, ..occupancy }, LEAST_REDUCED_EDEN);
                if smaller == std::mem::replace(&mut plan, smaller) {
                    break;
                } else if self.provide(plan).is_ok() {
                    return;
                }
            }
        }
        // The room that was kept for the last collection holds these, and the next collection is full.
        self.set_capacities(Plan { eden: 0, survivor: 0, old: occupancy.old });
    }

    /// For a collection that is about to fill the old generation up to `end`.
    #[inline]
    pub(crate) fn commit_old_or_give_up(&self, end: usize) {
        let (memory, bytes) = (&self.old.memory, end - self.old.start());
        assert!(end < memory.reserved.end, "the old generation has addresses for all that a collection moves");
        if !memory.missing_for(bytes).is_empty() {
            let committed = self.commit(memory, bytes + PROMOTION_STEP).or_else(|_| self.commit(memory, bytes));
            committed.unwrap_or_else(|error| (self.give_up)(error));
        }
    }

    /// Whether the old generation can be used up to `end` between collections.
    pub(crate) fn commit_old(&self, end: usize) -> bool {
        let bytes = end - self.old.start() + self.room_kept_for(self.eden.capacity() + self.survivor().capacity());
        end + MIB <= self.old.memory.reserved.end && self.commit(&self.old.memory, bytes).is_ok()
    }

    fn room_kept_for(&self, young_bytes: usize) -> usize {
        if address_map::is_commit_limited() { promotion_room(young_bytes, self.workers.count()) } else { 0 }
    }

    fn set_capacities(&self, plan: Plan) {
        self.eden.set_capacity(plan.eden);
        self.old.set_capacity(plan.old);
        self.survivors.iter().for_each(|space| space.set_capacity(plan.survivor));
    }

    /// Threads may do this side by side, since committing twice does no harm.
    fn commit(&self, memory: &Memory, bytes: usize) -> io::Result<()> {
        let missing = memory.missing_for(bytes);
        if missing.is_empty() {
            return Ok(());
        }
        self.commit_tables(missing.clone())?;
        memory.commit(missing)
    }

    /// They stay committed when a space shrinks: together they are a twentieth of it.
    fn commit_tables(&self, range: Range<usize>) -> io::Result<()> {
        Cards::Young.commit(range.clone())?;
        self.destinations.commit(range.clone())?;
        self.old.commit_tables(range)
    }
}
