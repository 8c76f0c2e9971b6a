//! An unrooted reference, valid while its thread cannot reach a safepoint.

use crate::meta::{address_of, record_at};
use crate::{Class, Thread};
use rjava_heap::{Layout, Object, Ref, Shape, Slot, header};
use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// It borrows the thread, so it cannot be used once objects may have moved.
///
/// ```compile_fail,E0502
/// fn stale(t: &mut rjava_runtime::Thread, handle: rjava_runtime::Handle) -> usize {
///     let array = handle.get(t);
///     let _ = t.new_string("this may collect");
///     array.length()
/// }
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Obj<'t>(Object<'t>, PhantomData<&'t Thread>);

/// Where a mirror holds the address of its class, a `u32`.
pub const MIRROR_CLASS_OFFSET: usize = 16;

impl Thread {
    /// The object in a root.
    #[inline]
    pub fn load(&self, root: &Slot) -> Option<Obj<'_>> {
        // SAFETY: collections keep roots current, and none runs while the thread is borrowed.
        root.get().map(|raw| unsafe { Obj::from_raw(raw) })
    }
}

/// Puts an object in a root: a slot that every collection visits, and that is not part of an object.
#[inline]
pub fn set_root<'t>(root: &Slot, object: impl Into<Option<Obj<'t>>>) {
    // SAFETY: the object borrows a running thread.
    unsafe { root.set(object.into().map(Obj::raw)) };
}

impl<'t> Obj<'t> {
    /// # Safety
    /// `raw` is a live object's current reference, and the thread reaches no safepoint during `'t`.
    #[inline]
    pub unsafe fn from_raw(raw: Ref) -> Obj<'t> {
        // SAFETY: by the caller's word.
        Obj(unsafe { raw.follow() }, PhantomData)
    }

    /// The object, or null, in the low half of a frame's slot or of a register.
    ///
    /// # Safety
    /// As for [`Obj::from_raw`].
    #[inline]
    pub unsafe fn from_bits(bits: u64) -> Option<Obj<'t>> {
        // SAFETY: by the caller's word.
        unsafe { Ref::from_bits(bits as u32).map(|raw| Obj::from_raw(raw)) }
    }

    /// For comparing, and for compiled code. Only `unsafe` code can get from a [`Ref`] back to the object.
    #[inline]
    pub fn raw(self) -> Ref {
        self.0.raw()
    }

    #[inline]
    pub fn address(self) -> usize {
        self.raw().address()
    }

    /// In bytes.
    #[inline]
    pub fn size(self) -> usize {
        self.0.size()
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        // SAFETY: a class's record starts with its layout.
        unsafe { record_at(address_of(self.layout())) }
    }

    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The class that this `java.lang.Class` stands for.
    #[inline]
    pub fn mirrored(self) -> &'static Class {
        assert!(self.layout().shape == Shape::Mirror, "not a java.lang.Class");
        // SAFETY: mirrors are made with their class's address there, and keep the class alive.
        unsafe { record_at(*((self.address() + MIRROR_CLASS_OFFSET) as *const u32)) }
    }

    /// The offset and the value of each reference in the object but a referent.
    pub fn strong_references(self) -> impl Iterator<Item = (usize, Option<Obj<'t>>)> {
        self.0.strong_slots().map(move |slot| (slot.address() - self.address(), self.load_from(slot)))
    }

    pub fn identity_hash(self, t: &Thread) -> i32 {
        match self.assigned_hash() {
            0 => self.offer_hash((t.next_random() & MAX_HASH).max(1)) as i32,
            hash => hash as i32,
        }
    }

    /// Its identity hash, or 0 if nobody has asked for one.
    #[inline]
    pub fn assigned_hash(self) -> u32 {
        header::hash(self.header().load(Relaxed))
    }

    /// Gives it this identity hash unless it has one, and returns the one that it has now.
    pub fn offer_hash(self, hash: u32) -> u32 {
        let hash = hash & MAX_HASH;
        let assign = |word| (header::hash(word) == 0).then_some(word | u64::from(hash) << header::HASH_SHIFT);
        self.header().fetch_update(Relaxed, Relaxed, assign).map_or_else(header::hash, |_| hash)
    }

    /// Whether some thread [keeps](crate::threads::kept_locks) its monitor.
    pub(crate) fn is_kept(self) -> bool {
        self.header().load(Acquire) & crate::threads::monitor::KEPT != 0
    }

    #[inline]
    pub(crate) fn header(self) -> &'t AtomicU64 {
        self.0.header()
    }

    #[inline]
    pub(super) fn in_heap(self) -> Object<'t> {
        self.0
    }

    #[inline]
    pub(super) fn layout(self) -> &'static Layout {
        self.0.layout()
    }

    /// Takes one of this object's slots.
    #[inline]
    pub(super) fn load_from(self, slot: &Slot) -> Option<Obj<'t>> {
        // SAFETY: what a live object refers to stays in place for as long as it does.
        slot.get().map(|raw| unsafe { Obj::from_raw(raw) })
    }
}

const MAX_HASH: u32 = (1 << header::HASH_BITS) - 1;
