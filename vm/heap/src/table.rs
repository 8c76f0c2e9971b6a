//! Memory from the system: fixed mappings, and side tables that cost only the pages they touch.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};
use rjava_arch::address_map;

/// A region of the address map, unmapped on drop.
pub(crate) struct Mapping(Range<usize>);

impl Mapping {
    pub fn new(range: Range<usize>) -> io::Result<Mapping> {
        address_map::map_fixed(range.clone(), false).map(|()| Mapping(range))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range was mapped by `new`, and the heap that used it is going.
        unsafe { address_map::unmap(self.0.clone()) };
    }
}

/// Atomic integers: zero is a value, and they may change behind a shared reference.
pub(crate) trait Entry {}
impl Entry for AtomicU32 {}
impl Entry for AtomicU64 {}

/// An array that starts as zeros.
pub(crate) struct Table<T> {
    memory: MmapRaw,
    entries: PhantomData<T>,
}

impl<T: Entry> Table<T> {
    pub fn new(length: usize) -> io::Result<Table<T>> {
        let memory = MmapOptions::new().len(length * size_of::<T>()).no_reserve_swap().map_anon()?;
        Ok(Table { memory: memory.into(), entries: PhantomData })
    }

    /// Zeroes the table by giving its pages back.
    pub fn clear(&self) {
        let start = self.memory.as_ptr() as usize;
        // SAFETY: the memory is our own anonymous mapping, and entries may change under their readers.
        unsafe { address_map::discard(start..start + self.memory.len()) };
    }
}

impl<T: Entry> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned, and any bits are a valid entry.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.memory.len() / size_of::<T>()) }
    }
}
