//! A full collection's side tables: a bit for each live word, and where each block of 64 words moves to.
//!
//! An object's new address is its block's plus the live words before it in the block. No object has to be read for
//! that, so references can be updated in any order, even while their targets are being moved.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::encoding::addresses;
use crate::table::Table;
use crate::{KIB, Ref, WORD};

const BLOCK: usize = 64 * WORD;
/// The unit in which compaction is shared out.
pub(crate) const CHUNK: usize = 128 * KIB;

pub(crate) struct LiveMap {
    bits: Table<AtomicU64>,
    /// For each block, the new place of its first live word, as a reference's bits.
    destinations: Table<AtomicU32>,
    /// For each chunk that a live object reaches into from below, where that object ends, as a reference's bits.
    overhangs: Table<AtomicU32>,
}

impl LiveMap {
    pub fn new(heap_end: usize) -> io::Result<LiveMap> {
        let blocks = locate(heap_end).0 + 1;
        let overhangs = Table::new(chunk_index(heap_end) + 1)?;
        overhangs.commit(0..overhangs.len())?;
        Ok(LiveMap { bits: Table::new(blocks)?, destinations: Table::new(blocks)?, overhangs })
    }

    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        self.bits.commit(blocks_of(range.clone()))?;
        self.destinations.commit(blocks_of(range))
    }

    #[inline(always)]
    pub fn is_marked(&self, object: Ref) -> bool {
        let (block, bit) = locate(object.address());
        self.bits[block].load(Relaxed) >> bit & 1 != 0
    }

    /// Marks all words of an object. False if it was marked already.
    #[inline(always)]
    pub fn mark<const SHARED: bool>(&self, object: Ref, size: usize) -> bool {
        let (block, bit) = locate(object.address());
        let words = size / WORD;
        let mask = u64::MAX >> (64 - words.min(64)) << bit;
        let entry = &self.bits[block];
        let mut before = entry.load(Relaxed);
        loop {
            if before >> bit & 1 != 0 {
                return false;
            }
            if !SHARED {
                entry.store(before | mask, Relaxed);
                break;
            }
            match entry.compare_exchange_weak(before, before | mask, Relaxed, Relaxed) {
                Ok(_) => break,
                Err(now) => before = now,
            }
        }
        if bit + words > 64 {
            self.mark_later_blocks(object.address()..object.address() + size);
        }
        true
    }

    #[inline(never)]
    fn mark_later_blocks(&self, object: Range<usize>) {
        let (first, _) = locate(object.start);
        let (last, last_bit) = locate(object.end - WORD);
        self.bits[first + 1..last].iter().for_each(|entry| entry.store(u64::MAX, Relaxed));
        self.bits[last].fetch_or(u64::MAX >> (63 - last_bit), Relaxed);
        for entry in &self.overhangs[chunk_index(object.start) + 1..chunk_index(object.end - WORD) + 1] {
            entry.store(Ref::bits_at(object.end), Relaxed);
        }
    }

    /// The first address from the start of `chunk` on that is not inside an earlier chunk's live object.
    pub fn own_start(&self, chunk: usize) -> usize {
        chunk.max(Ref::address_of(self.overhangs[chunk_index(chunk)].load(Relaxed)))
    }

    /// Assigns the live words of `space` their places from `destination` on, and returns where they end.
    pub fn assign(&self, space: Range<usize>, destination: usize) -> usize {
        let blocks = blocks_of(space);
        let mut next = destination;
        for (bits, entry) in self.bits[blocks.clone()].iter().zip(&self.destinations[blocks]) {
            let bits = bits.load(Relaxed);
            if bits != 0 {
                entry.store(Ref::bits_at(next), Relaxed);
                next += bits.count_ones() as usize * WORD;
            }
        }
        next
    }

    /// Where a marked object goes.
    #[inline(always)]
    pub fn destination(&self, object: Ref) -> Ref {
        let (block, bit) = locate(object.address());
        let words_before = (self.bits[block].load(Relaxed) & ((1 << bit) - 1)).count_ones();
        let bits = self.destinations[block].load(Relaxed) + Ref::bits_at(words_before as usize * WORD);
        Ref::decode(bits).expect("a marked object has a place")
    }

    /// The unbroken stretches of live objects in `range`.
    #[inline]
    pub fn runs(&self, mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = self.first_with(true, range.clone());
            range.start = self.first_with(false, start..range.end);
            (start < range.start).then_some(start..range.start)
        })
    }

    /// The first word of `range` that is live, or that is dead; else the range's end.
    #[inline]
    pub fn first_with(&self, live: bool, range: Range<usize>) -> usize {
        let flip = if live { 0 } else { u64::MAX };
        let mut address = range.start;
        while address < range.end {
            let (block, bit) = locate(address);
            let matches = (self.bits[block].load(Relaxed) ^ flip) >> bit;
            if matches != 0 {
                return range.end.min(address + matches.trailing_zeros() as usize * WORD);
            }
            address += (64 - bit) * WORD;
        }
        range.end
    }

    /// Takes all parts of the heap that held objects when marking began.
    pub fn clear(&self, occupied: impl IntoIterator<Item = Range<usize>>) {
        for range in occupied.into_iter().filter(|range| !range.is_empty()) {
            self.bits.clear(blocks_of(range.clone()));
            self.destinations.clear(blocks_of(range));
        }
        self.overhangs.clear(0..self.overhangs.len());
    }
}

fn blocks_of(range: Range<usize>) -> Range<usize> {
    locate(range.start).0..locate(range.end.next_multiple_of(BLOCK)).0
}

/// The block of an address, and its word in the block.
#[inline(always)]
fn locate(address: usize) -> (usize, usize) {
    ((address - addresses().start) / BLOCK, address / WORD % 64)
}

fn chunk_index(address: usize) -> usize {
    (address - addresses().start) / CHUNK
}
