//! Memory for the spaces: each has committed what its capacity needs, and the side tables follow.
//!
//! A collection cannot stop halfway, and it may move all that is young into the old generation. Where the system may
//! refuse memory, that room is committed beforehand, and a refusal makes the spaces smaller until allocation fails in
//! the ordinary way. Elsewhere it is committed when it is used, so that `mlockall` does not pay for it.

use std::io;
use std::ops::Range;

use rjava_arch::address_map;

use crate::policy::{Occupancy, Plan};
use crate::space::BumpSpace;
use crate::{Heap, KIB, MIB, cards, young};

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
        let promoted = if is_limited { self.promotion_room(plan.eden + plan.survivor) } else { 0 };
        let sizes = [plan.eden, plan.survivor, plan.survivor, plan.old.max(self.old.used()) + promoted];
        let spaces = || [&self.eden, &self.survivors[0], &self.survivors[1], &self.old].into_iter().zip(sizes);
        let kept = [kept.eden, kept.survivor, kept.survivor, kept.old];
        spaces().zip(kept).for_each(|((space, bytes), kept)| space.uncommit_beyond(bytes.max(kept)));
        let growth: usize = spaces().map(|(space, bytes)| space.missing_for(bytes).len()).sum();
        if is_limited && growth > 0 && !address_map::has_room_for(growth + SPARED_BYTES) {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        spaces().try_for_each(|(space, bytes)| self.commit(space, bytes))?;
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
        let bytes = end - self.old.start();
        if !self.old.missing_for(bytes).is_empty() {
            let committed = self.commit(&self.old, bytes + PROMOTION_STEP).or_else(|_| self.commit(&self.old, bytes));
            committed.unwrap_or_else(|error| (self.give_up)(error));
        }
    }

    /// For an object beyond the old generation's capacity. Returns the address up to which it may be placed.
    pub(crate) fn commit_old_for(&self, bytes: usize) -> io::Result<usize> {
        let wanted = self.old.used() + bytes + MIB;
        self.commit(&self.old, wanted + self.promotion_room(self.eden.capacity() + self.survivor().used()))?;
        Ok(self.old.start() + wanted)
    }

    fn promotion_room(&self, young_bytes: usize) -> usize {
        young_bytes + young::promotion_waste(young_bytes, self.workers.count())
    }

    fn set_capacities(&self, plan: Plan) {
        self.eden.set_capacity(plan.eden);
        self.old.set_capacity(plan.old);
        self.survivors.iter().for_each(|space| space.set_capacity(plan.survivor));
    }

    /// Threads may do this side by side, since committing twice does no harm.
    fn commit(&self, space: &BumpSpace, bytes: usize) -> io::Result<()> {
        let missing = space.missing_for(bytes);
        if missing.is_empty() {
            return Ok(());
        }
        self.commit_tables(missing.clone())?;
        space.commit(missing)
    }

    /// They stay committed when a space shrinks: together they are a thirtieth of it.
    fn commit_tables(&self, range: Range<usize>) -> io::Result<()> {
        if range.start < self.old.reserved.end {
            self.starts.commit(range.clone())?;
        }
        cards::commit(range.clone())?;
        self.live.commit(range)
    }
}
