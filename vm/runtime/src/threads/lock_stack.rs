//! The monitors that a thread holds, in the order in which it entered them.
//!
//! An object's header says only that it is locked; the owner is whoever has it here. Compiled code pushes and pops
//! entries itself. The entries of frozen frames are with those frames. Below the first lies a sentinel, so the top can always be read.
//!
//! The storage moves when it grows, so entries are handed out only as copies.

use crate::Obj;
use crate::execution::Frame;
use rjava_heap::{Ref, Slot};
use std::cell::Cell;
use std::mem::offset_of;
use std::ops::Range;

#[repr(C)]
pub struct LockStack {
    /// Just past the last entry.
    top: Cell<*mut Entry>,
    /// There is room for an entry while `top` is below this.
    end: Cell<*mut Entry>,
    sentinel: Cell<*mut Entry>,
}

#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct Entry {
    pub object: Option<Ref>,
    /// The low half of the `rbp` of the frame that took it, or `UNFRAMED`; plus `RECURSIVE`.
    pub tag: u32,
}

/// An earlier entry holds the same object, or the thread [keeps](super::kept_locks) it, and leaving this one does not unlock it.
pub const RECURSIVE: u32 = 1;
/// Taken through JNI or by the VM. Frames are 16-aligned, so this is no frame's tag.
pub const UNFRAMED: u32 = 2;
const SENTINEL: Entry = Entry { object: None, tag: 4 };

impl Entry {
    pub fn owner(self) -> u32 {
        self.tag & !RECURSIVE
    }

    /// What JNI or the VM has locked counts as younger.
    pub(crate) fn is_younger_than(self, frame: Frame) -> bool {
        self.owner() == UNFRAMED || frame.lock_tag().wrapping_sub(self.owner()) as i32 > 0
    }
}

impl Frame {
    #[inline]
    pub fn lock_tag(self) -> u32 {
        self.base() as u32
    }
}

impl Default for LockStack {
    fn default() -> LockStack {
        let stack = LockStack { top: Cell::default(), end: Cell::default(), sentinel: Cell::default() };
        stack.adopt(vec![SENTINEL], 16);
        stack
    }
}

impl Drop for LockStack {
    fn drop(&mut self) {
        // SAFETY: the storage was leaked from a box of that length.
        drop(unsafe { Box::from_raw(self.storage()) });
    }
}

impl LockStack {
    /// For compiled code, like the next.
    pub const TOP_OFFSET: usize = offset_of!(LockStack, top);
    pub const END_OFFSET: usize = offset_of!(LockStack, end);

    /// `used` starts with the sentinel.
    fn adopt(&self, mut used: Vec<Entry>, capacity: usize) {
        let length = used.len();
        used.resize(capacity, SENTINEL);
        let bounds = Box::leak(used.into_boxed_slice()).as_mut_ptr_range();
        self.sentinel.set(bounds.start);
        self.top.set(bounds.start.wrapping_add(length));
        self.end.set(bounds.end);
    }

    fn storage(&self) -> *mut [Entry] {
        let (start, end) = (self.sentinel.get(), self.end.get());
        std::ptr::slice_from_raw_parts_mut(start, (end.addr() - start.addr()) / size_of::<Entry>())
    }

    /// The stack is full.
    #[cold]
    fn grow(&self) {
        // SAFETY: the storage was leaked from a box of that length, nothing borrows it, and `adopt` replaces it.
        let used = unsafe { Box::from_raw(self.storage()) }.into_vec();
        let capacity = 2 * used.len();
        self.adopt(used, capacity);
    }

    #[inline]
    pub fn count(&self) -> usize {
        (self.top.get().addr() - self.sentinel.get().addr()) / size_of::<Entry>() - 1
    }

    /// Good until the next push.
    #[inline]
    fn place(&self, index: usize) -> *mut Entry {
        assert!(index < self.count(), "no such entry on the lock stack");
        self.sentinel.get().wrapping_add(1 + index)
    }

    /// The oldest has index 0.
    #[inline]
    pub fn get(&self, index: usize) -> Entry {
        // SAFETY: the place lies between the sentinel and the top.
        unsafe { *self.place(index) }
    }

    #[inline]
    fn set(&self, index: usize, entry: Entry) {
        // SAFETY: as above, and nothing borrows the storage.
        unsafe { *self.place(index) = entry };
    }

    /// Oldest first.
    #[inline]
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry> + ExactSizeIterator + Clone {
        self.entries_from(0)
    }

    #[inline]
    pub fn entries_from(&self, first: usize) -> impl DoubleEndedIterator<Item = Entry> + ExactSizeIterator + Clone {
        (first..self.count()).map(|index| self.get(index))
    }

    /// Their objects stay locked: by frames that have left the thread, or by entries that will take their place.
    #[inline]
    pub fn forget_newest(&self, count: usize) {
        assert!(count <= self.count(), "too few entries on the lock stack");
        self.top.set(self.top.get().wrapping_sub(count));
    }

    /// The object is locked already.
    #[inline]
    pub fn push(&self, object: Obj<'_>, tag: u32) {
        // SAFETY: the object borrows a running thread.
        unsafe { self.push_entry(Entry { object: Some(object.raw()), tag }) };
    }

    /// # Safety
    /// The entry's reference is current.
    #[inline]
    pub unsafe fn push_entry(&self, entry: Entry) {
        if self.top.get() == self.end.get() {
            self.grow();
        }
        // SAFETY: there is room at the top.
        unsafe { self.top.replace(self.top.get().add(1)).write(entry) };
    }

    /// For frames that come back, of which `youngest` is the first. Their entries go below those of younger frames.
    pub(crate) fn insert_for<'t>(&self, youngest: Frame, locks: impl Iterator<Item = (Obj<'t>, u32)>) {
        let before = self.count();
        locks.for_each(|(object, tag)| self.push(object, tag));
        if self.count() == before {
            return;
        }
        let first = self.end_among(before, youngest);
        // SAFETY: those entries lie between the sentinel and the top, and nothing else borrows the storage.
        let newest = unsafe { std::slice::from_raw_parts_mut(self.place(first), self.count() - first) };
        newest.rotate_left(before - first);
    }

    /// Returns whether the thread no longer holds the entry's object.
    #[inline]
    pub(super) fn remove(&self, index: usize) -> bool {
        let removed = self.get(index);
        let mut lets_go = removed.tag & RECURSIVE == 0;
        for later in index + 1..self.count() {
            let mut entry = self.get(later);
            if lets_go && entry.object == removed.object {
                entry.tag &= !RECURSIVE;
                lets_go = false;
            }
            self.set(later - 1, entry);
        }
        self.forget_newest(1);
        lets_go
    }

    /// Makes the oldest entry for the object the one that unlocks it. Returns whether there is any.
    pub(super) fn make_outermost(&self, object: Ref) -> bool {
        let Some(index) = self.entries().position(|entry| entry.object == Some(object)) else { return false };
        self.set(index, Entry { object: Some(object), tag: self.get(index).owner() });
        true
    }

    pub fn contains(&self, object: Ref) -> bool {
        // A recursion usually enters again either what it took last, or what was taken at the very start.
        let is_at = |index| self.get(index).object == Some(object);
        let count = self.count();
        (0..count.div_ceil(2)).any(|distance| is_at(count - 1 - distance) || is_at(distance))
    }

    #[inline]
    pub fn is_topped_by(&self, frame: Frame) -> bool {
        // SAFETY: below the top is an entry or the sentinel.
        unsafe { *self.top.get().sub(1) }.owner() == frame.lock_tag()
    }

    /// The index after the last entry of the frames that are older than `youngest`.
    #[inline]
    pub fn start_of(&self, youngest: Frame) -> usize {
        let is_older = |entry: Entry| entry.owner() != UNFRAMED && entry.owner() != youngest.lock_tag();
        self.entries().rposition(is_older).map_or(0, |index| index + 1)
    }

    /// The index after the last entry of the frame and the older ones.
    pub(super) fn end_of(&self, frame: Frame) -> usize {
        self.end_among(self.count(), frame)
    }

    fn end_among(&self, count: usize, frame: Frame) -> usize {
        (0..count).rposition(|index| !self.get(index).is_younger_than(frame)).map_or(0, |index| index + 1)
    }

    /// Oldest first.
    pub fn taken_by(&self, youngest: Frame) -> impl Iterator<Item = Ref> {
        let own = self.entries_from(self.start_of(youngest)).filter(|entry| entry.owner() != UNFRAMED);
        own.filter_map(|entry| entry.object)
    }

    pub(super) fn visit(&self, indices: Range<usize>, visit: &mut dyn FnMut(&Slot)) {
        for index in indices {
            // SAFETY: an entry starts with its reference, and the thread is stopped, so it pushes nothing meanwhile.
            visit(unsafe { Slot::at(self.place(index).addr()) });
        }
    }
}
