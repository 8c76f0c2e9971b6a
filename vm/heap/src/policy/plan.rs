//! The capacities of the spaces until the next collection.

use std::time::Instant;

use rjava_arch::address_map::{self, PAGE};

use super::retention::Retention;
use super::{LEAST_ROOM, Policy};
use crate::allocation::is_large;
use crate::{Goals, WORD};

/// Bytes in use outside eden.
#[derive(Clone, Copy)]
pub(crate) struct Occupancy {
    pub old: usize,
    /// The same with the holes between the objects.
    pub held: usize,
    pub survivor: usize,
}

pub(crate) fn survivor_bytes(eden: usize) -> usize {
    eden / 4 / WORD * WORD
}

/// Together they are within the maximum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plan {
    pub eden: usize,
    pub survivor: usize,
    pub old: usize,
}

impl Plan {
    /// With half of the room that it has beyond `least`.
    pub fn halved(self, least: Occupancy, least_eden: usize) -> Plan {
        let eden = (self.eden / 2 / WORD * WORD).max(least_eden.min(self.eden));
        let old = least.old + self.old.saturating_sub(least.old) / 2 / PAGE * PAGE;
        Plan { eden, survivor: survivor_bytes(eden).max(least.survivor), old }
    }
}

impl Policy {
    /// Shares out what is free, so that `needed` bytes can be allocated if they fit at all.
    pub fn plan(&mut self, occupancy: Occupancy, needed: usize) -> Plan {
        let free = self.free(occupancy);
        self.free_after_collection = free;
        let large = if needed <= free && is_large(needed, self.eden_within(free)) { needed } else { 0 };
        let eden = self.eden_within(free - large);
        let survivor = survivor_bytes(eden).max(occupancy.survivor);
        let beside_young = |heap_bytes: usize| heap_bytes.saturating_sub(eden + survivor);
        let wanted_old = self.cycle.map_or(self.old_limit, |cycle| cycle.ceiling).min(beside_young(self.budget()));
        let needed_old = (occupancy.old + large).max(occupancy.held).max(beside_young(self.least_bytes));
        Plan { eden, survivor, old: wanted_old.max(needed_old).min(beside_young(self.max_bytes)) }
    }

    /// The memory that the spaces keep. It is just the plan's for whoever has asked for a small heap.
    pub fn retain(&mut self, plan: Plan, tidies_up: bool) -> Plan {
        let Goals { soft_max_bytes, max_free_percent, .. } = self.options.goals;
        if tidies_up || max_free_percent < 100 || address_map::is_commit_limited() {
            self.retention = Retention::default();
        }
        self.retention.keep(plan, soft_max_bytes.min(self.max_bytes), Instant::now())
    }

    fn free(&self, occupancy: Occupancy) -> usize {
        self.max_bytes.saturating_sub(occupancy.held + occupancy.survivor)
    }

    /// Leaves a fifth of `free` for the survivor space.
    fn eden_within(&self, free: usize) -> usize {
        let within_budget = free.saturating_sub(self.max_bytes - self.budget()).max(LEAST_ROOM);
        self.eden.size.min(free.min(within_budget) / 5 / WORD * 4 * WORD)
    }
}
