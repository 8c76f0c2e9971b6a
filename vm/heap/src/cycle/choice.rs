//! Which regions a cycle evacuates.
//!
//! New objects fill most holes. A region that is still sparse when the next cycle begins has holes that are too small, or
//! that nobody needs. The highest of those are taken, so that whole huge pages come free.

use super::candidates::Candidates;
use crate::old::REGION;
use crate::{Heap, MIB};

/// What a cycle moves at most. The cards that it notes take about a tenth as much.
const MOST_MOVED_BYTES: usize = 64 * MIB;
const MOST_MOVED_BYTES_IN_TIDYING: usize = 256 * MIB;
const DENSEST: usize = REGION / 8 * 7;
const REGIONS_IN_A_STEP: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Choice {
    /// The regions below this have yet to be looked at.
    end: usize,
    pub has_begun: bool,
    /// The most that a candidate holds.
    densest: usize,
    wanted_gain: usize,
    movable: usize,
}

impl Choice {
    /// It tries to free `excess` bytes.
    pub fn new(heap: &Heap, excess: usize, is_tidying: bool) -> Choice {
        let old = &heap.old;
        let average = REGION * old.used() / old.held().max(1);
        Choice {
            end: old.extent().len() / REGION,
            has_begun: false,
            densest: if heap.stresses_cycles { REGION } else { (average + REGION / 8).min(DENSEST) },
            wanted_gain: excess,
            movable: if is_tidying { MOST_MOVED_BYTES_IN_TIDYING } else { MOST_MOVED_BYTES },
        }
    }

    /// Returns what is left of it.
    pub fn step(mut self, heap: &Heap, candidates: &mut Candidates, cycle: u64) -> Option<Choice> {
        let regions = self.end.saturating_sub(REGIONS_IN_A_STEP)..self.end;
        (self.end, self.has_begun) = (regions.start, true);
        // Under stress, each cycle takes another half.
        for region in regions.rev().filter(|&region| !heap.stresses_cycles || region >> (cycle % 3) & 1 == 0) {
            if self.wanted_gain == 0 || self.movable == 0 {
                return None;
            }
            let used = heap.old.occupied().count(heap.old.region(region));
            if used <= self.densest && candidates.add(heap, region) {
                self.wanted_gain = self.wanted_gain.saturating_sub(REGION - used);
                self.movable = self.movable.saturating_sub(used);
            }
        }
        (self.end > 0).then_some(self)
    }
}
