//! Bump allocation of zeroed metadata, freed an arena at a time.

use super::chunks::{self, Zone};
use std::ops::Range;

const LARGEST_SHARED_CHUNK: usize = 32 << 10;
/// A smaller rest of a chunk is not worth remembering.
const SMALLEST_GAP: usize = 32;
const MOST_GAPS: usize = 256;
const GAPS_TRIED: usize = 4;

/// What it hands out is `&'static`, but lives only as long as the arena or the one that absorbs it.
pub(crate) struct Arena {
    zone: Zone,
    free: Range<usize>,
    /// What is left of earlier chunks.
    gaps: Vec<Range<usize>>,
    chunks: Vec<Range<usize>>,
    held: usize,
}

impl Arena {
    pub fn new(zone: Zone) -> Arena {
        Arena { zone, free: 0..0, gaps: Vec::new(), chunks: Vec::new(), held: 0 }
    }

    /// Its first allocation starts a chunk. `None` if the zone has no room.
    pub fn with_room(zone: Zone, bytes: usize) -> Option<Arena> {
        let mut arena = Arena::new(zone);
        arena.free = zone.try_take(bytes.max(1).next_multiple_of(zone.granule()))?;
        arena.own(arena.free.clone());
        Some(arena)
    }

    /// Zeroed, and aligned to eight bytes.
    pub fn allocate(&mut self, bytes: usize) -> usize {
        let bytes = bytes.max(1).next_multiple_of(8);
        if let Some(at) = (0..self.gaps.len()).rev().take(GAPS_TRIED).find(|&at| self.gaps[at].len() >= bytes) {
            let gap = self.gaps.swap_remove(at);
            self.keep_gap(gap.start + bytes..gap.end);
            return gap.start;
        }
        if self.free.len() < bytes {
            let usual = (self.held / 16).clamp(64, LARGEST_SHARED_CHUNK);
            let chunk = self.zone.take(bytes.max(usual).next_multiple_of(self.zone.granule()));
            self.own(chunk.clone());
            let rest = std::mem::replace(&mut self.free, chunk);
            self.keep_gap(rest);
        }
        self.free.start += bytes;
        self.free.start - bytes
    }

    pub fn store_all<T>(&mut self, records: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> &'static [T] {
        const { assert!(!std::mem::needs_drop::<T>() && align_of::<T>() <= 8, "metadata is plain data") };
        let records = records.into_iter();
        let room = records.len();
        if room == 0 {
            return &[];
        }
        let start = self.allocate(room * size_of::<T>()) as *mut T;
        let mut length = 0;
        for record in records.take(room) {
            // SAFETY: there is room for `room` records, and nothing else knows this memory.
            unsafe { start.add(length).write(record) };
            length += 1;
        }
        // SAFETY: that many were just written.
        unsafe { std::slice::from_raw_parts(start, length) }
    }

    pub fn copy<T: Copy>(&mut self, records: &[T]) -> &'static [T] {
        const { assert!(align_of::<T>() <= 8) };
        if records.is_empty() {
            return &[];
        }
        let start = self.allocate(size_of_val(records)) as *mut T;
        // SAFETY: the memory is new, aligned and has room for them.
        unsafe {
            start.copy_from_nonoverlapping(records.as_ptr(), records.len());
            std::slice::from_raw_parts(start, records.len())
        }
    }

    /// Takes over all memory of another arena of the same zone.
    pub fn absorb(&mut self, other: &mut Arena) {
        debug_assert!(self.zone == other.zone);
        other.chunks.drain(..).for_each(|chunk| self.own(chunk));
        let rest = std::mem::take(&mut other.free);
        if self.free.is_empty() {
            self.free = rest
        } else {
            self.keep_gap(rest)
        }
        (other.gaps, other.held) = (Vec::new(), 0);
    }

    pub fn held_bytes(&self) -> usize {
        self.held
    }

    /// The part of those that it can still hand out.
    pub fn spare_bytes(&self) -> usize {
        self.free.len() + self.gaps.iter().map(Range::len).sum::<usize>()
    }

    fn own(&mut self, chunk: Range<usize>) {
        self.held += chunk.len();
        match self.chunks.last_mut() {
            Some(last) if last.end == chunk.start && chunks::may_join_at(chunk.start) => last.end = chunk.end,
            _ => self.chunks.push(chunk),
        }
    }

    fn keep_gap(&mut self, gap: Range<usize>) {
        if gap.len() < SMALLEST_GAP {
            return;
        }
        if self.gaps.len() == MOST_GAPS {
            self.gaps.drain(..MOST_GAPS / 2);
        }
        self.gaps.push(gap);
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: the arena's domain is dead, or its class was never made known.
        unsafe { chunks::give_back(self.zone, &mut self.chunks) };
    }
}
