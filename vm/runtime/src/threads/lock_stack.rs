//! The monitors that a thread holds, in the order in which it entered them.
//!
//! An object's header says only that it is locked; the owner is whoever has it here. Compiled code pushes and pops
//! entries itself. Below the first lies a sentinel, so the top can always be read.

use crate::execution::Frame;
use rjava_heap::{Ref, Slot};
use std::cell::Cell;

#[repr(C)]
pub struct LockStack {
    /// Just past the last entry.
    pub top: Cell<*mut Entry>,
    /// There is room for an entry while `top` is below this.
    pub end: Cell<*mut Entry>,
    sentinel: Cell<*mut Entry>,
}

#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct Entry {
    pub object: Option<Ref>,
    /// The low half of the `rbp` of the frame that took it, or `UNFRAMED`; plus `RECURSIVE`.
    pub tag: u32,
}

/// An earlier entry holds the same object, and leaving this one does not unlock it.
pub const RECURSIVE: u32 = 1;
/// Taken through JNI or by the VM. Frames are 16-aligned, so this is no frame's tag.
pub const UNFRAMED: u32 = 2;
const SENTINEL: Entry = Entry { object: None, tag: 4 };

impl Entry {
    pub(crate) fn owner(self) -> u32 {
        self.tag & !RECURSIVE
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
        stack.move_to_new_storage(&[], 16);
        stack
    }
}

impl LockStack {
    fn move_to_new_storage(&self, entries: &[Entry], capacity: usize) {
        let storage = Box::leak(vec![SENTINEL; capacity].into_boxed_slice());
        storage[1..=entries.len()].copy_from_slice(entries);
        let bounds = storage.as_mut_ptr_range();
        let old = self.sentinel.replace(bounds.start)..self.end.replace(bounds.end);
        self.top.set(bounds.start.wrapping_add(1 + entries.len()));
        if !old.start.is_null() {
            // SAFETY: the old storage was leaked from a box of that length, and nothing points into it now.
            drop(unsafe {
                Box::from_raw(std::ptr::slice_from_raw_parts_mut(old.start, old.end.offset_from_unsigned(old.start)))
            });
        }
    }

    /// Oldest first. Not to be held while the stack changes.
    pub fn entries(&self) -> &[Entry] {
        // SAFETY: the entries lie between the sentinel and the top.
        unsafe {
            std::slice::from_raw_parts(
                self.sentinel.get().add(1),
                self.top.get().offset_from_unsigned(self.sentinel.get()) - 1,
            )
        }
    }

    /// Their objects stay locked, by frames that have left the thread.
    pub(crate) fn forget_newest(&self, count: usize) {
        self.top.set(self.top.get().wrapping_sub(count));
    }

    /// For rebuilding frames.
    pub fn replace_entries(&self, entries: &[Entry]) {
        self.top.set(self.sentinel.get().wrapping_add(1));
        entries.iter().for_each(|&entry| self.push(entry));
    }

    #[inline]
    pub(crate) fn push(&self, entry: Entry) {
        if self.top.get() == self.end.get() {
            self.move_to_new_storage(self.entries(), 2 * (self.entries().len() + 1));
        }
        // SAFETY: there is room at the top.
        unsafe { self.top.replace(self.top.get().add(1)).write(entry) };
    }

    /// Returns whether the thread no longer holds the entry's object.
    pub(super) fn remove(&self, index: usize) -> bool {
        let length = self.entries().len();
        // SAFETY: only the owner changes its stack, and it holds no other slice of it.
        let later = &mut unsafe { std::slice::from_raw_parts_mut(self.sentinel.get().add(1), length) }[index..];
        let removed = later[0];
        later.copy_within(1.., 0);
        self.top.set(self.top.get().wrapping_sub(1));
        let remaining = later.len() - 1;
        let is_first = removed.tag & RECURSIVE == 0;
        let heir = later[..remaining].iter_mut().find(|entry| is_first && entry.object == removed.object);
        is_first && heir.map(|entry| entry.tag &= !RECURSIVE).is_none()
    }

    /// Also true while the thread waits on the object, and so has let go of it.
    pub fn contains(&self, object: Ref) -> bool {
        self.entries().iter().rev().any(|entry| entry.object == Some(object))
    }

    #[inline]
    pub fn is_topped_by(&self, frame: Frame) -> bool {
        // SAFETY: below the top is an entry or the sentinel.
        unsafe { *self.top.get().sub(1) }.owner() == frame.lock_tag()
    }

    /// Oldest first.
    pub fn taken_by(&self, frame: Frame) -> impl Iterator<Item = Ref> {
        self.entries().iter().filter(move |entry| entry.owner() == frame.lock_tag()).filter_map(|entry| entry.object)
    }

    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Slot)) {
        for index in 1..=self.entries().len() {
            // SAFETY: an entry starts with its reference.
            visit(unsafe { Slot::at(self.sentinel.get().add(index).addr()) });
        }
    }
}
