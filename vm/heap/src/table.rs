//! Reserved address space, and side tables that are committed along with the parts of the heap that they describe.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU32, AtomicU64};

use rjava_arch::address_map::{self, PAGE};

use crate::memory::HUGE_PAGE;

/// A reserved range, unmapped on drop.
pub(crate) struct Reservation(Range<usize>);

impl Reservation {
    pub fn for_heap(bytes: usize) -> io::Result<Reservation> {
        address_map::reserve_heap(crate::encoding::addresses(), bytes).map(Reservation)
    }

    pub fn start(&self) -> usize {
        self.0.start
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the range was reserved for this value, and the heap that used it is going.
        unsafe { address_map::unmap(self.0.clone()) };
    }
}

/// Atomic integers: zero is a value, and they may change behind a shared reference.
pub(crate) trait Entry {}
impl Entry for AtomicU32 {}
impl Entry for AtomicU64 {}

/// An array that starts as zeros. Using an entry before it is committed faults.
pub(crate) struct Table<T> {
    memory: Reservation,
    length: usize,
    huge: Range<usize>,
    entries: PhantomData<T>,
}

impl<T: Entry> Table<T> {
    pub fn new(length: usize) -> io::Result<Table<T>> {
        let memory = Reservation(address_map::reserve_anywhere((length * size_of::<T>()).next_multiple_of(PAGE))?);
        Ok(Table { memory, length, huge: 0..0, entries: PhantomData })
    }

    /// For so many entries that are used at random. The first of them keep ordinary pages, so that a small heap pays nothing.
    pub fn with_huge_pages_for(self, count: usize) -> Table<T> {
        let pages = self.pages_of(0..count);
        let huge = (pages.start + HUGE_PAGE / 2).next_multiple_of(HUGE_PAGE)..pages.end / HUGE_PAGE * HUGE_PAGE;
        if !huge.is_empty() {
            address_map::prefer_huge_pages(huge.clone());
        }
        Table { huge, ..self }
    }

    pub fn commit(&self, indexes: Range<usize>) -> io::Result<()> {
        let Range { start, end } = self.pages_of(indexes);
        address_map::commit(start..if self.huge.contains(&end) { end.next_multiple_of(HUGE_PAGE) } else { end })
    }

    /// Zeroes these committed entries, and those that share their pages, by giving the pages back.
    pub fn clear(&self, indexes: Range<usize>) {
        // SAFETY: the pages are the table's own, and entries may change under their readers.
        unsafe { address_map::discard(self.pages_of(indexes)) };
    }

    fn pages_of(&self, indexes: Range<usize>) -> Range<usize> {
        let entries = self[indexes].as_ptr_range();
        entries.start.addr() / PAGE * PAGE..entries.end.addr().next_multiple_of(PAGE)
    }
}

impl<T: Entry> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned, any bits are a valid entry, and atomics are read only when asked for.
        unsafe { std::slice::from_raw_parts(self.memory.start() as *const T, self.length) }
    }
}
