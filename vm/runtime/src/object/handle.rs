//! Rooted references. A handle is the address of a slot that the collector updates, and so is a JNI `jobject`.
//!
//! Local handles lie on a per-thread stack. They end with the enclosing [`Thread::scope`], native call or runtime call.
//! A lifetime for that was turned down, since it would be in nearly every signature. Debug builds number the handles
//! instead, and panic when one is used after its end.

use super::{FieldOffset, Obj, Primitive};
use crate::{Class, Result, Thread};
use rjava_heap::{Ref, Slot};
use std::cell::{Cell, UnsafeCell};
use std::ptr::NonNull;

/// Never null: Java's null is `None`. Every access takes the thread, so there is none while it counts as stopped.
///
/// ```compile_fail,E0502
/// fn racing(t: &mut rjava_runtime::Thread, array: rjava_runtime::Handle) -> usize {
///     t.blocking(|| array.length(t))
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    slot: NonNull<Slot>,
    /// `None` unless the slot is on the thread's stack of handles.
    #[cfg(debug_assertions)]
    ticket: Option<Ticket>,
}

/// Which of the handles that have had a place on the stack this is.
#[cfg(debug_assertions)]
#[derive(Clone, Copy, Debug)]
struct Ticket {
    index: u32,
    serial: u32,
}

impl Handle {
    /// `None` if the root holds null. It must not become null while the handle is in use.
    #[inline]
    pub fn of_root(slot: &'static Slot) -> Option<Handle> {
        slot.get().map(|_| Handle {
            slot: slot.into(),
            #[cfg(debug_assertions)]
            ticket: None,
        })
    }

    /// What C knows as a `jobject`.
    #[inline]
    pub fn slot(self) -> &'static Slot {
        // SAFETY: slots of handles are never unmapped while their scope lasts.
        unsafe { self.slot.as_ref() }
    }

    #[inline]
    #[track_caller]
    pub fn get(self, t: &Thread) -> Obj<'_> {
        debug_assert!(t.handles.is_current(self), "a handle has outlived its scope");
        t.load(self.slot()).expect("a live handle")
    }

    #[inline]
    #[track_caller]
    pub fn class(self, t: &Thread) -> &'static Class {
        self.get(t).class()
    }

    #[inline]
    #[track_caller]
    pub fn mirrored(self, t: &Thread) -> &'static Class {
        self.get(t).mirrored()
    }

    #[inline]
    #[track_caller]
    pub fn length(self, t: &Thread) -> usize {
        self.get(t).length()
    }

    #[track_caller]
    pub fn is_same(self, t: &Thread, other: Handle) -> bool {
        self.get(t) == other.get(t)
    }

    #[track_caller]
    pub fn read<T: Primitive>(self, t: &Thread, offset: FieldOffset<T>) -> T {
        self.get(t).read(offset)
    }

    #[track_caller]
    pub fn write<T: Primitive>(self, t: &Thread, offset: FieldOffset<T>, value: T) {
        self.get(t).write(offset, value);
    }

    #[track_caller]
    pub fn field(self, t: &Thread, offset: FieldOffset) -> Option<Handle> {
        self.get(t).reference(offset).map(|object| t.handle(object))
    }

    #[track_caller]
    pub fn set_field(self, t: &Thread, offset: FieldOffset, value: impl Into<Option<Handle>>) {
        self.get(t).set_reference(offset, value.into().map(|value| value.get(t)));
    }

    pub fn set_fields(self, t: &Thread, fields: &[(FieldOffset, Option<Handle>)]) {
        fields.iter().for_each(|&(offset, value)| self.set_field(t, offset, value));
    }

    #[track_caller]
    pub fn element(self, t: &Thread, index: usize) -> Option<Handle> {
        self.get(t).element(index).map(|object| t.handle(object))
    }

    #[track_caller]
    pub fn set_element(self, t: &Thread, index: usize, value: impl Into<Option<Handle>>) {
        self.get(t).set_element(index, value.into().map(|value| value.get(t)));
    }
}

impl Class {
    /// A local handle to the mirror, which keeps the class loaded.
    pub fn handle(&self, t: &Thread) -> Handle {
        t.handle(self.mirror(t))
    }
}

impl Thread {
    #[inline]
    pub fn handle(&self, object: Obj<'_>) -> Handle {
        self.handles.push(object.raw())
    }

    /// Releases the handles that `body` makes.
    #[inline]
    pub fn scope<R>(&mut self, body: impl FnOnce(&mut Thread) -> R) -> R {
        let mark = self.handles.mark();
        let result = body(self);
        self.handles.release(mark);
        result
    }

    /// Releases the handles that `body` makes, except the one that it returns.
    pub fn scope_returning(&mut self, body: impl FnOnce(&mut Thread) -> Result<Handle>) -> Result<Handle> {
        let raw = self.scope(|t| body(t).map(|handle| handle.get(t).raw()))?;
        Ok(self.handles.push(raw))
    }
}

const BLOCK: usize = 64;
type Block = Box<[Slot; BLOCK]>;

fn new_block() -> Block {
    Box::new([const { Slot::null() }; BLOCK])
}

#[cold]
fn add_block(blocks: &mut Vec<Block>) {
    blocks.push(new_block());
}

#[derive(Default)]
pub struct HandleStack {
    length: Cell<usize>,
    /// So many of the first slots are settled roots, as far as they are in use.
    settled: Cell<usize>,
    blocks: UnsafeCell<Vec<Block>>,
    /// How many handles each place has had.
    #[cfg(debug_assertions)]
    serials: std::cell::RefCell<Vec<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct HandleMark(usize);

impl HandleStack {
    #[inline]
    pub fn mark(&self) -> HandleMark {
        HandleMark(self.length.get())
    }

    #[inline]
    pub fn release(&self, mark: HandleMark) {
        self.length.set(mark.0);
    }

    /// The reference must be current.
    #[inline]
    pub(crate) fn push(&self, object: Ref) -> Handle {
        let index = self.length.replace(self.length.get() + 1);
        self.unsettle_from(HandleMark(index));
        // SAFETY: only the owner changes the vector, and others read it only while the owner is stopped.
        let blocks = unsafe { &mut *self.blocks.get() };
        if index / BLOCK == blocks.len() {
            add_block(blocks);
        }
        let slot = &blocks[index / BLOCK][index % BLOCK];
        // SAFETY: the reference is current, and collections visit the stack.
        unsafe { slot.set(Some(object)) };
        Handle {
            slot: slot.into(),
            #[cfg(debug_assertions)]
            ticket: Some(self.new_ticket(index)),
        }
    }

    /// An object is about to be stored in one of the slots after the mark.
    #[inline]
    pub(super) fn unsettle_from(&self, mark: HandleMark) {
        self.settled.set(self.settled.get().min(mark.0));
    }

    /// There is a handle.
    #[inline]
    pub(super) fn pop_if_last(&self, slot: &Slot) -> bool {
        let last = self.length.get() - 1;
        let is_last = std::ptr::eq(slot, &self.blocks()[last / BLOCK][last % BLOCK]);
        if is_last {
            slot.clear();
            self.length.set(last);
        }
        is_last
    }

    #[cfg(debug_assertions)]
    fn new_ticket(&self, index: usize) -> Ticket {
        let mut serials = self.serials.borrow_mut();
        if index == serials.len() {
            serials.push(0);
        }
        serials[index] = serials[index].wrapping_add(1);
        Ticket { index: index as u32, serial: serials[index] }
    }

    /// Only debug builds can tell that it is not.
    #[cfg_attr(not(debug_assertions), allow(unused_variables))]
    fn is_current(&self, handle: Handle) -> bool {
        #[cfg(debug_assertions)]
        if let Some(Ticket { index, serial }) = handle.ticket {
            return (index as usize) < self.length.get() && self.serials.borrow()[index as usize] == serial;
        }
        true
    }

    #[inline]
    fn blocks(&self) -> &[Block] {
        // SAFETY: as in `push`, which no caller runs while it holds the slice.
        unsafe { &*self.blocks.get() }
    }

    /// The mark from just before the handle with this slot was made, if it is one of this stack's.
    pub fn position(&self, slot: &Slot) -> Option<HandleMark> {
        let used = &self.blocks()[..self.length.get().div_ceil(BLOCK)];
        let index = used.iter().enumerate().rev().find_map(|(number, block)| {
            let within = std::ptr::from_ref(slot).addr().wrapping_sub(block.as_ptr().addr()) / size_of::<Slot>();
            (within < BLOCK).then(|| number * BLOCK + within)
        });
        index.filter(|&index| index < self.length.get()).map(HandleMark)
    }

    /// Those that were made since the mark.
    pub(super) fn slots_from(&self, mark: HandleMark) -> impl DoubleEndedIterator<Item = (HandleMark, &'static Slot)> {
        let slot = |index: usize| std::ptr::from_ref(&self.blocks()[index / BLOCK][index % BLOCK]);
        // SAFETY: blocks are never freed, and each slot comes with the mark that would release all after it.
        (mark.0..self.length.get()).map(move |index| (HandleMark(index + 1), unsafe { &*slot(index) }))
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&Slot)) {
        self.blocks().iter().flat_map(|block| block.iter()).take(self.length.get()).for_each(visit);
    }

    pub(crate) fn visit_settled(&self, visit: &mut dyn FnMut(&Slot)) {
        self.slots_from(HandleMark(0)).take(self.settled.get()).for_each(|(_, slot)| visit(slot));
    }

    /// `visit` returns whether the slot is settled.
    pub(crate) fn visit_recent(&self, mut visit: impl FnMut(&Slot) -> bool) {
        self.unsettle_from(self.mark());
        for (after, slot) in self.slots_from(HandleMark(self.settled.get())) {
            if visit(slot) && after.0 == self.settled.get() + 1 {
                self.settled.set(after.0);
            }
        }
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    fn a_handle_ends_with_its_scope_even_if_its_slot_is_used_again() {
        // SAFETY: nothing follows the reference.
        let object = unsafe { Ref::from_address(1 << 31) };
        let stack = HandleStack::default();
        let (outer, mark) = (stack.push(object), stack.mark());
        let inner = stack.push(object);
        assert!(stack.is_current(inner));
        stack.release(mark);
        assert!(!stack.is_current(inner));
        let successor = stack.push(object);
        assert_eq!(successor.slot, inner.slot);
        assert_eq!([outer, inner, successor].map(|handle| stack.is_current(handle)), [true, false, true]);
    }
}
