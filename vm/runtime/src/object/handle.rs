//! Rooted references. A handle is the address of a slot that the collector updates, and so is a JNI `jobject`.
//!
//! Local handles lie on a per-thread stack. They end with the enclosing [`Thread::scope`], native call or runtime call.

use super::{FieldOffset, Obj, Primitive};
use crate::{Class, Result, Thread};
use parking_lot::Mutex;
use rjava_heap::{Ref, Slot};
use std::cell::{Cell, UnsafeCell};
use std::ptr::NonNull;

/// Never null: Java's null is `None`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(NonNull<Slot>);

impl Handle {
    /// `None` if the root holds null. It must not become null while the handle is in use.
    #[inline]
    pub fn of_root(slot: &'static Slot) -> Option<Handle> {
        slot.get().map(|_| Handle(slot.into()))
    }

    #[inline]
    pub fn slot(self) -> &'static Slot {
        // SAFETY: slots of handles are never unmapped while their scope lasts.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn get(self, t: &Thread) -> Obj<'_> {
        t.load(self.slot()).expect("a live handle")
    }

    /// For uses that end before the caller goes on.
    #[inline]
    fn peek<'t>(self) -> Obj<'t> {
        // SAFETY: handles are used by running threads, and the callers below reach no safepoint.
        unsafe { Obj::from_raw(self.slot().get().expect("a live handle")) }
    }

    pub fn class(self) -> &'static Class {
        self.peek().class()
    }

    pub fn mirrored(self) -> &'static Class {
        self.peek().mirrored()
    }

    pub fn length(self) -> usize {
        self.peek().length()
    }

    pub fn is_same(self, other: Handle) -> bool {
        self.peek() == other.peek()
    }

    pub fn read<T: Primitive>(self, offset: FieldOffset) -> T {
        self.peek().read(offset)
    }

    pub fn write<T: Primitive>(self, offset: FieldOffset, value: T) {
        self.peek().write(offset, value);
    }

    pub fn field(self, t: &Thread, offset: FieldOffset) -> Option<Handle> {
        self.peek().reference(offset).map(|object| t.handle(object))
    }

    pub fn set_field(self, offset: FieldOffset, value: impl Into<Option<Handle>>) {
        self.peek().set_reference(offset, value.into().map(Handle::peek));
    }

    pub fn element(self, t: &Thread, index: usize) -> Option<Handle> {
        self.peek().element(index).map(|object| t.handle(object))
    }

    pub fn set_element(self, index: usize, value: impl Into<Option<Handle>>) {
        self.peek().set_element(index, value.into().map(Handle::peek));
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

fn holds(blocks: &[Block], slot: &Slot) -> bool {
    blocks.iter().any(|block| block.as_ptr_range().contains(&std::ptr::from_ref(slot)))
}

#[derive(Default)]
pub struct HandleStack {
    length: Cell<usize>,
    blocks: UnsafeCell<Vec<Block>>,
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

    #[inline]
    pub(crate) fn push(&self, object: Ref) -> Handle {
        let index = self.length.replace(self.length.get() + 1);
        // SAFETY: only the owner changes the vector, and others read it only while the owner is stopped.
        let blocks = unsafe { &mut *self.blocks.get() };
        if index / BLOCK == blocks.len() {
            blocks.push(new_block());
        }
        let slot = &blocks[index / BLOCK][index % BLOCK];
        slot.set(Some(object));
        Handle(slot.into())
    }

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

    pub fn visit(&self, visit: &mut dyn FnMut(&Slot)) {
        self.blocks().iter().flat_map(|block| block.iter()).take(self.length.get()).for_each(visit);
    }
}

/// Roots that any thread may add and remove.
pub struct GlobalTable(Mutex<Globals>);

struct Globals {
    blocks: Vec<Block>,
    free: Vec<&'static Slot>,
}

pub static STRONG_GLOBALS: GlobalTable = GlobalTable::new();
/// Cleared once their object is not even reachable from a finalizer.
pub static WEAK_GLOBALS: GlobalTable = GlobalTable::new();

impl GlobalTable {
    const fn new() -> GlobalTable {
        GlobalTable(Mutex::new(Globals { blocks: Vec::new(), free: Vec::new() }))
    }

    pub fn add(&self, object: Obj<'_>) -> &'static Slot {
        let mut globals = self.0.lock();
        loop {
            if let Some(slot) = globals.free.pop() {
                slot.set(Some(object.raw()));
                return slot;
            }
            let block = new_block();
            // SAFETY: blocks are never freed.
            globals.free.extend(block.iter().map(|slot| unsafe { &*std::ptr::from_ref(slot) }));
            globals.blocks.push(block);
        }
    }

    pub fn remove(&self, slot: &'static Slot) {
        slot.set(None);
        self.0.lock().free.push(slot);
    }

    pub fn count(&self) -> usize {
        let globals = self.0.lock();
        globals.blocks.len() * BLOCK - globals.free.len()
    }

    pub fn contains(&self, slot: &Slot) -> bool {
        holds(&self.0.lock().blocks, slot)
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&Slot)) {
        self.0.lock().blocks.iter().flat_map(|block| block.iter()).for_each(visit);
    }
}
