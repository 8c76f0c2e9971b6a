//! For each card of the old generation, the object that covers the card's first byte, if one does.
//!
//! Four bytes a card find it in one step, even in the middle of a huge array.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::Ref;
use crate::cards::CARD;
use crate::encoding::addresses;
use crate::table::Table;

pub(crate) struct Starts(Table<AtomicU32>);

impl Starts {
    /// It has huge pages for the heap below `huge_end`.
    pub fn new(old_end: usize, huge_end: usize) -> io::Result<Starts> {
        let [all, huge] = [old_end, huge_end].map(|end| cards_starting_in(end..end).end);
        Ok(Starts(Table::new(all)?.with_huge_pages_for(huge)))
    }

    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        self.0.commit(cards_starting_in(range))
    }

    /// Notes a new object.
    #[inline(always)]
    pub fn record(&self, block: Range<usize>) {
        if (block.start - 1) ^ (block.end - 1) >= CARD {
            self.0[cards_starting_in(block.clone())]
                .iter()
                .for_each(|entry| entry.store(Ref::bits_at(block.start), Relaxed));
        }
    }

    #[inline]
    pub fn prefetch(&self, card: usize) {
        rjava_arch::prefetch(self.0[(card - addresses().start) / CARD].as_ptr().addr());
    }

    #[inline]
    pub fn covering(&self, card: usize) -> usize {
        Ref::address_of(self.0[(card - addresses().start) / CARD].load(Relaxed))
    }
}

#[inline(always)]
fn cards_starting_in(range: Range<usize>) -> Range<usize> {
    (range.start - addresses().start).div_ceil(CARD)..(range.end - addresses().start).div_ceil(CARD)
}
