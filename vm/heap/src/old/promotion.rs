//! Places for the objects that one worker promotes.
//!
//! It has a region to itself and bumps a pointer through one hole after another. A larger object that does not fit the
//! present hole would waste all small ones on its way, so each tier of sizes has a region of its own for those.
//! The largest get a [claimed](super::claims) block, which may reach across regions.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::regions::{REGION, State, TIERS};
use crate::Heap;
use crate::bitmap::Bits;

/// What a worker takes at a time for objects that are too large for any tier.
const CLAIMED_BYTES: usize = 8 * REGION;

/// The most new memory that promoting `young_bytes` can take.
pub(crate) fn promotion_room(young_bytes: usize, workers: usize) -> usize {
    2 * young_bytes + workers * (TIERS.len() * REGION + CLAIMED_BYTES)
}

pub(crate) struct Promoter<'h> {
    heap: &'h Heap,
    /// Marking is under way, and counts what is promoted as live.
    marks: bool,
    cursors: [Cursor; TIERS.len()],
    /// For objects that are too large for any tier, and how far it is filled.
    claimed: Range<usize>,
    claimed_top: usize,
}

#[derive(Default)]
struct Cursor {
    /// The hole is filled from here up to `free`.
    hole_start: usize,
    free: Range<usize>,
    /// Zero if it has no region.
    region_end: usize,
    filled_bytes: usize,
}

impl<'h> Promoter<'h> {
    pub fn new(heap: &'h Heap, marks: bool) -> Promoter<'h> {
        Promoter { heap, marks, cursors: Default::default(), claimed: 0..0, claimed_top: 0 }
    }

    /// `buffer` is the rest of the smallest tier's hole, which the caller may also fill by itself. All objects that have
    /// been placed are whole by now.
    pub fn place(&mut self, buffer: &mut Range<usize>, size: usize) -> usize {
        self.cursors[0].free = buffer.clone();
        let tier = if size <= buffer.len() { Some(0) } else { TIERS.iter().position(|&tier| size <= tier) };
        let Some(tier) = tier else { return self.place_large(size) };
        if self.cursors[tier].free.len() < size {
            self.advance(tier, size);
        }
        let address = self.cursors[tier].free.start;
        self.cursors[tier].free.start += size;
        *buffer = self.cursors[0].free.clone();
        address
    }

    pub fn finish(&mut self, buffer: Range<usize>) {
        self.cursors[0].free = buffer;
        for tier in 0..TIERS.len() {
            self.leave_hole(tier);
            self.leave_region(tier);
        }
        self.publish_claimed();
    }

    fn advance(&mut self, tier: usize, size: usize) {
        self.leave_hole(tier);
        let old = &self.heap.old;
        let blocked = old.blocked();
        loop {
            let cursor = &mut self.cursors[tier];
            if let Some(hole) = blocked.runs(false, cursor.free.end..cursor.region_end).find(|hole| hole.len() >= size)
            {
                (cursor.hole_start, cursor.free) = (hole.start, hole);
                return;
            }
            self.leave_region(tier);
            let region = old.change(|index| {
                let region = index.regions.best_for(tier);
                self.heap.commit_old_or_give_up(old.region(region).end);
                index.regions.set(region, State::Taken);
                region
            });
            let Range { start, end } = old.region(region);
            self.cursors[tier] = Cursor { hole_start: start, free: start..start, region_end: end, filled_bytes: 0 };
        }
    }

    fn leave_hole(&mut self, tier: usize) {
        let cursor = &mut self.cursors[tier];
        let filled = cursor.hole_start..cursor.free.start;
        cursor.filled_bytes += filled.len();
        if self.marks {
            self.heap.old.marks().set(filled.clone());
        }
        self.heap.old.occupied().set(filled);
    }

    fn leave_region(&mut self, tier: usize) {
        let (old, cursor) = (&self.heap.old, std::mem::take(&mut self.cursors[tier]));
        if cursor.region_end != 0 {
            old.used.fetch_add(cursor.filled_bytes, Relaxed);
            old.give_up(old.region_of(cursor.region_end - REGION));
        }
    }

    fn place_large(&mut self, size: usize) -> usize {
        if self.claimed.end - self.claimed_top < size {
            self.publish_claimed();
            let claim = self.heap.old.claim(size, size.max(CLAIMED_BYTES), |block| {
                self.heap.commit_old_or_give_up(block.end);
                true
            });
            self.claimed = claim.expect("the block was admitted").block;
            self.claimed_top = self.claimed.start;
        }
        self.claimed_top += size;
        self.claimed_top - size
    }

    fn publish_claimed(&mut self) {
        let (block, top) = (std::mem::take(&mut self.claimed), std::mem::take(&mut self.claimed_top));
        if !block.is_empty() {
            if self.marks {
                self.heap.old.marks().set(block.start..top);
            }
            self.heap.old.occupy(block, top);
        }
    }
}
