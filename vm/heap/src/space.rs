//! A stretch of the heap that is filled from the bottom. Up to its top it holds only objects and fillers.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use rjava_arch::address_map::{self, PAGE};

use crate::{HugePages, MIB, Pages, Ref, header, object_alignment};

pub(crate) const HUGE_PAGE: usize = 2 * MIB;

#[repr(align(64))]
pub(crate) struct BumpSpace {
    pub reserved: Range<usize>,
    top: AtomicUsize,
    /// Where allocation stops: the policy's choice.
    limit: AtomicUsize,
    /// Memory above both this and the top is untouched, and so zero.
    touched: AtomicUsize,
    /// Memory above this is only reserved. It lies beyond both the top and the limit.
    committed: AtomicUsize,
    /// Where huge pages begin.
    huge_start: usize,
    pre_touch: bool,
}

impl BumpSpace {
    /// Nothing is committed yet. `small_bytes` is the start that [`HugePages::BeyondStart`] leaves to ordinary pages.
    pub fn new(reserved: Range<usize>, small_bytes: usize, pages: Pages) -> BumpSpace {
        let start = reserved.start;
        let huge_start = match pages.huge {
            HugePages::Nowhere => reserved.end,
            HugePages::BeyondStart => start + small_bytes,
            HugePages::Everywhere => start,
        };
        let [top, limit, touched, committed] = [start; 4].map(AtomicUsize::new);
        let space = BumpSpace { reserved, top, limit, touched, committed, huge_start, pre_touch: pages.pre_touch };
        space.advise(space.reserved.clone());
        space
    }

    /// The memory that a space takes to hold so many bytes. Copying reads a little beyond the last object.
    #[inline]
    pub fn extent_for(bytes: usize) -> usize {
        (bytes + PAGE).next_multiple_of(HUGE_PAGE)
    }

    /// What has yet to be committed for it to hold so many bytes.
    #[inline]
    pub fn missing_for(&self, bytes: usize) -> Range<usize> {
        self.committed.load(Acquire)..(self.start() + BumpSpace::extent_for(bytes)).min(self.reserved.end)
    }

    /// Takes what `missing_for` has returned. Other threads may be using it already.
    pub fn commit(&self, missing: Range<usize>) -> io::Result<()> {
        address_map::commit(missing.clone())?;
        if self.pre_touch {
            for page in missing.clone().step_by(PAGE) {
                // SAFETY: the page is committed, and this write changes no value.
                let _ = unsafe { AtomicU8::from_ptr(page as *mut u8) }.compare_exchange(0, 0, Relaxed, Relaxed);
            }
        }
        self.committed.fetch_max(missing.end, Release);
        Ok(())
    }

    /// Keeps only what holds so many bytes, or the objects if those are more. The world is stopped.
    pub fn uncommit_beyond(&self, bytes: usize) {
        let surplus = self.start() + BumpSpace::extent_for(bytes.max(self.used()))..self.committed.load(Relaxed);
        // SAFETY: nothing lives above the top, and the limit follows at once.
        if !surplus.is_empty() && unsafe { address_map::uncommit(surplus.clone()) }.is_ok() {
            self.committed.store(surplus.start, Relaxed);
            self.touched.fetch_min(surplus.start, Relaxed);
            self.limit.fetch_min(surplus.start - PAGE, Relaxed);
            self.advise(surplus);
        }
    }

    fn advise(&self, range: Range<usize>) {
        let huge = range.start.max(self.huge_start)..range.end;
        if !huge.is_empty() {
            address_map::prefer_huge_pages(huge);
        }
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.reserved.start
    }

    #[inline]
    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    pub fn occupied(&self) -> Range<usize> {
        self.start()..self.top()
    }

    pub fn used(&self) -> usize {
        self.top() - self.start()
    }

    pub fn capacity(&self) -> usize {
        self.limit.load(Relaxed) - self.start()
    }

    pub fn set_capacity(&self, bytes: usize) {
        self.limit.store((self.start() + bytes).min(self.committed.load(Relaxed) - PAGE), Relaxed);
    }

    pub fn set_top(&self, top: usize) {
        self.touched.fetch_max(self.top.swap(top, Relaxed), Relaxed);
    }

    /// Takes `wanted` bytes, or all that is left if that is at least `needed`.
    #[inline]
    pub fn take(&self, needed: usize, wanted: usize) -> Option<Range<usize>> {
        self.take_below(self.limit.load(Relaxed), needed, wanted)
    }

    #[inline]
    pub fn take_below(&self, limit: usize, needed: usize, wanted: usize) -> Option<Range<usize>> {
        let end_from = |top: usize| top + wanted.min((limit - top) & !(object_alignment() - 1));
        let advance = |top: usize| (limit.checked_sub(top)? >= needed).then(|| end_from(top));
        self.top.fetch_update(Relaxed, Relaxed, advance).ok().map(|top| top..end_from(top))
    }

    /// Undoes the end of the last `take`, unless there has been another since.
    pub fn give_back(&self, rest: Range<usize>) -> bool {
        self.touched.fetch_max(rest.end, Relaxed);
        self.top.compare_exchange(rest.end, rest.start, Relaxed, Relaxed).is_ok()
    }

    /// Zeroes a block that the caller has just taken, leaving fresh pages untouched.
    #[inline]
    pub fn zero(&self, block: Range<usize>) {
        let stale = block.start..block.end.min(self.touched.load(Relaxed));
        // SAFETY: the block is mapped and the caller's alone.
        unsafe { std::ptr::write_bytes(stale.start as *mut u8, 0, stale.len()) };
    }

    /// Returns the free pages beyond the first `kept_bytes` to the system. The world is stopped.
    pub fn release_beyond(&self, kept_bytes: usize) {
        let from = (self.start() + kept_bytes).max(self.top()).next_multiple_of(PAGE);
        let touched = self.touched.load(Relaxed);
        if from < touched && !self.pre_touch {
            // SAFETY: nothing lives above the top, and memory is committed in whole huge pages.
            unsafe { address_map::discard(from..touched.next_multiple_of(HUGE_PAGE)) };
            self.touched.store(from, Relaxed);
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = Ref> {
        objects_in(self.occupied())
    }
}

/// The objects that start in `range`, which itself starts at an object or a filler.
#[inline]
pub(crate) fn objects_in(mut range: Range<usize>) -> impl Iterator<Item = Ref> {
    std::iter::from_fn(move || {
        while !range.is_empty() {
            let object = Ref::at(range.start);
            let filler = header::filler_bytes(object.header().load(Relaxed));
            range.start += filler.unwrap_or_else(|| object.size());
            if filler.is_none() {
                return Some(object);
            }
        }
        None
    })
}

/// Makes a gap that the caller owns walkable.
pub(crate) fn fill(gap: Range<usize>) {
    if !gap.is_empty() {
        Ref::at(gap.start).header().store(header::filler(gap.len()), Relaxed);
    }
}
