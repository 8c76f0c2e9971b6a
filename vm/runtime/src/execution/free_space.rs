//! Which parts of the code region are free: all above a top, and holes below it. Neighbouring holes are one.

use crate::holes::Holes;
use std::ops::Range;

pub(super) struct FreeSpace {
    /// No hole ends where this starts.
    rest: Range<usize>,
    holes: Holes,
}

impl FreeSpace {
    pub const fn new(region: Range<usize>) -> FreeSpace {
        FreeSpace { rest: region, holes: Holes::new() }
    }

    /// From the smallest hole that fits, or else from the top if that leaves `spared` bytes.
    pub fn take(&mut self, bytes: usize, spared: usize) -> Option<usize> {
        if let Some(block) = self.holes.take(bytes) {
            return Some(block.start);
        }
        if bytes + spared > self.rest.len() {
            return None;
        }
        self.rest.start += bytes;
        Some(self.rest.start - bytes)
    }

    pub fn give_back(&mut self, block: Range<usize>) {
        let hole = self.holes.add(block);
        if hole.end == self.rest.start {
            self.rest.start = hole.start;
            self.holes.remove(hole);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::FreeSpace;

    #[test]
    fn holes_merge_with_both_neighbours_and_with_the_top() {
        let mut space = FreeSpace::new(0..50);
        assert_eq!([10; 6].map(|bytes| space.take(bytes, 0)), [Some(0), Some(10), Some(20), Some(30), Some(40), None]);
        space.give_back(0..10);
        space.give_back(20..30);
        assert_eq!(space.take(20, 0), None);
        space.give_back(10..20);
        assert_eq!(space.take(25, 0), Some(0));
        space.give_back(30..40);
        space.give_back(40..50);
        assert_eq!((space.take(25, 1), space.take(25, 0)), (None, Some(25)));
    }
}
