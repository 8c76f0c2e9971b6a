//! A bit for each word of the heap. All words of an object are set, so the gaps can be found without reading an object.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crate::encoding::addresses;
use crate::table::Table;
use crate::{Ref, WORD};

/// The part of the heap that one entry stands for.
pub(crate) const BLOCK: usize = 64 * WORD;

pub(crate) struct Bitmap(Table<AtomicU64>);

/// Bits that can be searched.
pub(crate) trait Bits {
    /// Those of the block that holds `address`.
    fn block(&self, address: usize) -> u64;

    /// The first word of `range` that is set, or that is not; else the range's end.
    #[inline]
    fn first_with(&self, set: bool, range: Range<usize>) -> usize {
        let flip = if set { 0 } else { u64::MAX };
        let mut address = range.start;
        while address < range.end {
            let matches = (self.block(address) ^ flip) >> bit_of(address);
            if matches != 0 {
                return range.end.min(address + matches.trailing_zeros() as usize * WORD);
            }
            address = (address | (BLOCK - 1)) + 1;
        }
        range.end
    }

    /// The unbroken stretches of `range` that are set, or that are not.
    #[inline]
    fn runs(&self, set: bool, mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = self.first_with(set, range.clone());
            range.start = self.first_with(!set, start..range.end);
            (start < range.start).then_some(start..range.start)
        })
    }
}

impl Bits for Bitmap {
    #[inline(always)]
    fn block(&self, address: usize) -> u64 {
        self.0[block_of(address)].load(Acquire)
    }
}

impl Bitmap {
    /// It has huge pages for the heap below `huge_end`.
    pub fn new(heap_end: usize, huge_end: usize) -> io::Result<Bitmap> {
        Ok(Bitmap(Table::new(block_of(heap_end) + 1)?.with_huge_pages_for(block_of(huge_end))))
    }

    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        self.0.commit(blocks_of(range))
    }

    /// Where the entry for address 0 would be.
    pub fn origin(&self) -> usize {
        self.0.as_ptr().addr().wrapping_sub(addresses().start / BLOCK * size_of::<u64>())
    }

    #[inline(always)]
    pub fn has(&self, object: Ref) -> bool {
        self.0[block_of(object.address())].load(Relaxed) >> bit_of(object.address()) & 1 != 0
    }

    #[inline(always)]
    pub fn prefetch(&self, address: usize) {
        rjava_arch::prefetch(self.0[block_of(address)].as_ptr().addr());
    }

    /// Sets all words of an object. False if they were set already.
    #[inline(always)]
    pub fn mark<const SHARED: bool>(&self, address: usize, size: usize) -> bool {
        let (bit, words) = (bit_of(address), size / WORD);
        let mask = u64::MAX >> (64 - words.min(64)) << bit;
        let entry = &self.0[block_of(address)];
        let mut before = entry.load(Relaxed);
        loop {
            if before >> bit & 1 != 0 {
                return false;
            }
            if !SHARED {
                entry.store(before | mask, Relaxed);
                break;
            }
            // A card pass may have just passed over the object, so its slots must be read after this.
            match entry.compare_exchange_weak(before, before | mask, SeqCst, Relaxed) {
                Ok(_) => break,
                Err(now) => before = now,
            }
        }
        if bit + words > 64 {
            self.mark_later_blocks::<SHARED>(address..address + size);
        }
        true
    }

    #[inline(never)]
    fn mark_later_blocks<const SHARED: bool>(&self, object: Range<usize>) {
        let (first, last) = (block_of(object.start), block_of(object.end - WORD));
        self.0[first + 1..last].iter().for_each(|entry| entry.store(u64::MAX, Relaxed));
        let (entry, mask) = (&self.0[last], u64::MAX >> (63 - bit_of(object.end - WORD)));
        if SHARED {
            entry.fetch_or(mask, Relaxed);
        } else {
            entry.store(entry.load(Relaxed) | mask, Relaxed);
        }
    }

    /// No other thread may be changing these blocks. Whoever reads a bit sees what was written before.
    #[inline]
    pub fn set(&self, range: Range<usize>) {
        self.change(range, |entry, mask| entry.store(entry.load(Relaxed) | mask, Release));
    }

    /// No other thread may be changing these blocks. Pages of the table that are clear stay untouched.
    pub fn unset(&self, range: Range<usize>) {
        self.change(range, |entry, mask| {
            let before = entry.load(Relaxed);
            if before & mask != 0 {
                entry.store(before & !mask, Relaxed);
            }
        });
    }

    #[inline(always)]
    fn change(&self, range: Range<usize>, change: impl Fn(&AtomicU64, u64)) {
        if range.is_empty() {
            return;
        }
        let (head, tail) = (u64::MAX << bit_of(range.start), u64::MAX >> (63 - bit_of(range.end - WORD)));
        match &self.0[blocks_of(range)] {
            [first, middle @ .., last] => {
                change(first, head);
                middle.iter().for_each(|entry| change(entry, u64::MAX));
                change(last, tail);
            }
            only => change(&only[0], head & tail),
        }
    }

    /// The bytes that are set in whole blocks.
    pub fn count(&self, range: Range<usize>) -> usize {
        self.0[blocks_of(range)].iter().map(|entry| entry.load(Relaxed).count_ones() as usize * WORD).sum()
    }

    /// Unsets `range`, and all that shares a page of the table with it, by giving the pages back.
    pub fn discard(&self, range: Range<usize>) {
        if !range.is_empty() {
            self.0.clear(blocks_of(range));
        }
    }
}

#[inline(always)]
pub(crate) fn blocks_of(range: Range<usize>) -> Range<usize> {
    block_of(range.start)..block_of(range.end.next_multiple_of(BLOCK))
}

#[inline(always)]
pub(crate) fn block_of(address: usize) -> usize {
    (address - addresses().start) / BLOCK
}

#[inline(always)]
pub(crate) fn bit_of(address: usize) -> usize {
    address / WORD % 64
}
