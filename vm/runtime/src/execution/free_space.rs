//! Which parts of the code region are free: all above a top, and holes below it. Neighbouring holes are one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(super) struct FreeSpace {
    /// No hole ends where this starts.
    rest: Range<usize>,
    /// The end of each hole, by its start.
    holes: BTreeMap<usize, usize>,
    /// The size and start of each.
    by_size: BTreeSet<(usize, usize)>,
}

impl FreeSpace {
    pub const fn new(region: Range<usize>) -> FreeSpace {
        FreeSpace { rest: region, holes: BTreeMap::new(), by_size: BTreeSet::new() }
    }

    /// From the smallest hole that fits, or else from the top if that leaves `spared` bytes.
    pub fn take(&mut self, bytes: usize, spared: usize) -> Option<usize> {
        if let Some(&(size, start)) = self.by_size.range((bytes, 0)..).next() {
            self.remove_hole(start..start + size);
            if size > bytes {
                self.add_hole(start + bytes..start + size);
            }
            return Some(start);
        }
        if bytes + spared > self.rest.len() {
            return None;
        }
        self.rest.start += bytes;
        Some(self.rest.start - bytes)
    }

    pub fn give_back(&mut self, mut block: Range<usize>) {
        if let Some((&start, &end)) = self.holes.range(..block.start).next_back()
            && end == block.start
        {
            self.remove_hole(start..end);
            block.start = start;
        }
        if let Some(&end) = self.holes.get(&block.end) {
            self.remove_hole(block.end..end);
            block.end = end;
        }
        if block.end == self.rest.start {
            self.rest.start = block.start;
        } else {
            self.add_hole(block);
        }
    }

    fn add_hole(&mut self, hole: Range<usize>) {
        self.by_size.insert((hole.len(), hole.start));
        self.holes.insert(hole.start, hole.end);
    }

    fn remove_hole(&mut self, hole: Range<usize>) {
        self.by_size.remove(&(hole.len(), hole.start));
        self.holes.remove(&hole.start);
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
