//! A space of the young generation, which is filled from the bottom. Up to its top it holds only objects and fillers.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rjava_arch::address_map::{self, PAGE};

use crate::memory::{HUGE_PAGE, Memory};
use crate::{Ref, header, object_alignment};

#[repr(align(64))]
pub(crate) struct BumpSpace {
    pub memory: Memory,
    top: AtomicUsize,
    /// Where allocation stops: the policy's choice. Memory is committed beyond it.
    limit: AtomicUsize,
    /// Memory above both this and the top is untouched, and so zero.
    touched: AtomicUsize,
}

impl BumpSpace {
    pub fn new(memory: Memory) -> BumpSpace {
        let [top, limit, touched] = [memory.reserved.start; 3].map(AtomicUsize::new);
        BumpSpace { memory, top, limit, touched }
    }

    /// Keeps only what holds so many bytes, or the objects if those are more. The world is stopped.
    pub fn uncommit_beyond(&self, bytes: usize) {
        // SAFETY: nothing lives above the top, and the limit follows at once.
        if let Some(end) = unsafe { self.memory.uncommit_beyond(bytes.max(self.used())) } {
            self.touched.fetch_min(end, Relaxed);
            self.limit.fetch_min(self.memory.usable_end(), Relaxed);
        }
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.memory.reserved.start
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
        self.limit.store((self.start() + bytes).min(self.memory.usable_end()), Relaxed);
    }

    pub fn set_top(&self, top: usize) {
        self.touched.fetch_max(self.top.swap(top, Relaxed), Relaxed);
    }

    /// Takes `wanted` bytes, or all that is left if that is at least `needed`.
    #[inline]
    pub fn take(&self, needed: usize, wanted: usize) -> Option<Range<usize>> {
        let limit = self.limit.load(Relaxed);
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
        if from < touched && !self.memory.pre_touch {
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
