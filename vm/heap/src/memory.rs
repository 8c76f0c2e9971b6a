//! The addresses of one space, and how much of them is committed.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use rjava_arch::address_map::{self, PAGE};

use crate::{HugePages, MIB, Pages};

pub(crate) const HUGE_PAGE: usize = 2 * MIB;

pub(crate) struct Memory {
    pub reserved: Range<usize>,
    pub pre_touch: bool,
    /// Memory above this is only reserved.
    committed: AtomicUsize,
    /// Where huge pages begin.
    huge_start: usize,
}

impl Memory {
    /// Nothing is committed yet. `small_bytes` is the start that [`HugePages::BeyondStart`] leaves to ordinary pages.
    pub fn new(reserved: Range<usize>, small_bytes: usize, pages: Pages) -> Memory {
        let start = reserved.start;
        let huge_start = match pages.huge {
            HugePages::Nowhere => reserved.end,
            HugePages::BeyondStart => start + small_bytes,
            HugePages::Everywhere => start,
        };
        let memory = Memory { reserved, committed: start.into(), huge_start, pre_touch: pages.pre_touch };
        memory.advise(memory.reserved.clone());
        memory
    }

    /// The memory that a space takes to hold so many bytes. Copying reads a little beyond the last object.
    #[inline]
    pub fn extent_for(bytes: usize) -> usize {
        (bytes + PAGE).next_multiple_of(HUGE_PAGE)
    }

    pub fn has_huge_pages(&self) -> bool {
        self.huge_start < self.reserved.end
    }

    /// How far objects may reach with what is committed.
    pub fn usable_end(&self) -> usize {
        self.committed.load(Relaxed) - PAGE
    }

    /// What has yet to be committed for it to hold so many bytes.
    #[inline]
    pub fn missing_for(&self, bytes: usize) -> Range<usize> {
        self.committed.load(Acquire)..(self.reserved.start + Memory::extent_for(bytes)).min(self.reserved.end)
    }

    /// Takes what `missing_for` has returned. Other threads may be using it already.
    pub fn commit(&self, missing: Range<usize>) -> io::Result<()> {
        address_map::commit(missing.clone())?;
        self.committed.fetch_max(missing.end, Release);
        if self.pre_touch {
            for page in missing.step_by(PAGE) {
                // SAFETY: the page is committed, and this write changes no value.
                let _ = unsafe { AtomicU8::from_ptr(page as *mut u8) }.compare_exchange(0, 0, Relaxed, Relaxed);
            }
        }
        Ok(())
    }

    /// Keeps only what holds so many bytes, and returns where that ends if it is less than before.
    ///
    /// # Safety
    /// Nothing uses the memory beyond those bytes.
    pub unsafe fn uncommit_beyond(&self, bytes: usize) -> Option<usize> {
        let surplus = self.reserved.start + Memory::extent_for(bytes)..self.committed.load(Relaxed);
        // SAFETY: by the caller's word.
        (!surplus.is_empty() && unsafe { address_map::uncommit(surplus.clone()) }.is_ok()).then(|| {
            self.committed.store(surplus.start, Relaxed);
            self.advise(surplus.clone());
            surplus.start
        })
    }

    fn advise(&self, range: Range<usize>) {
        let huge = range.start.max(self.huge_start)..range.end;
        if !huge.is_empty() {
            address_map::prefer_huge_pages(huge);
        }
    }
}
