//! Free ranges of address space, for code and for metadata: handed out by best fit, and merged when they return.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// No two of them touch.
pub(crate) struct Holes {
    end_by_start: BTreeMap<usize, usize>,
    /// The size, then the start.
    by_size: BTreeSet<(usize, usize)>,
}

impl Holes {
    pub const fn new() -> Holes {
        Holes { end_by_start: BTreeMap::new(), by_size: BTreeSet::new() }
    }

    pub fn best_fit(&self, bytes: usize) -> Option<Range<usize>> {
        self.by_size.range((bytes, 0)..).next().map(|&(size, start)| start..start + size)
    }

    pub fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        let hole = self.best_fit(bytes)?;
        self.remove(hole.clone());
        if hole.len() > bytes {
            self.insert(hole.start + bytes..hole.end);
        }
        Some(hole.start..hole.start + bytes)
    }

    /// Returns the hole that the range has become a part of.
    pub fn add(&mut self, mut range: Range<usize>) -> Range<usize> {
        if let Some((&start, &end)) = self.end_by_start.range(..range.start).next_back()
            && end == range.start
        {
            self.remove(start..end);
            range.start = start;
        }
        if let Some(&end) = self.end_by_start.get(&range.end) {
            self.remove(range.end..end);
            range.end = end;
        }
        self.insert(range.clone());
        range
    }

    fn insert(&mut self, hole: Range<usize>) {
        self.end_by_start.insert(hole.start, hole.end);
        self.by_size.insert((hole.len(), hole.start));
    }

    pub fn remove(&mut self, hole: Range<usize>) {
        self.end_by_start.remove(&hole.start);
        self.by_size.remove(&(hole.len(), hole.start));
    }
}
