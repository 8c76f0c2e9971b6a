//! An unrooted reference, valid while its thread cannot reach a safepoint.
//!
//! Accessors trust that an offset belongs to the object's class, as the verifier or the caller's signature ensures.

use crate::meta::record_at;
use crate::{Class, Thread};
use rjava_heap::{ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET, Ref, Shape, Slot, mark_card};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Obj<'t>(Ref, PhantomData<&'t Thread>);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct FieldOffset(pub(crate) u32);

impl FieldOffset {
    pub fn bytes(self) -> u32 {
        self.0
    }
}

/// Where a mirror holds the address of its class.
pub const MIRROR_CLASS_OFFSET: FieldOffset = FieldOffset(16);

const HASH_SHIFT: u32 = 10;
const HASH_MASK: u64 = 0x7fff_ffff;

/// A type for which every bit pattern is a value.
pub trait Primitive: Copy + 'static {}

macro_rules! primitives {
    ($($name:ty),*) => { $(impl Primitive for $name {})* };
}
primitives!(u8, i8, u16, i16, u32, i32, u64, i64, usize, f32, f64);

impl Thread {
    /// The object in a root.
    #[inline]
    pub fn load(&self, slot: &Slot) -> Option<Obj<'_>> {
        slot.get().map(|raw| Obj(raw, PhantomData))
    }
}

impl<'t> Obj<'t> {
    /// # Safety
    /// `raw` is a live object's current reference, and the thread reaches no safepoint during `'t`.
    #[inline]
    pub unsafe fn from_raw(raw: Ref) -> Obj<'t> {
        Obj(raw, PhantomData)
    }

    #[inline]
    pub fn raw(self) -> Ref {
        self.0
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.address()
    }

    #[inline]
    pub fn header(self) -> &'t AtomicU64 {
        // SAFETY: the object does not move during `'t`, and starts with its header.
        unsafe { &*(self.address() as *const AtomicU64) }
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        // SAFETY: a class's record starts with its layout.
        unsafe { record_at(crate::meta::address_of(self.0.layout())) }
    }

    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The class that this `java.lang.Class` stands for.
    #[inline]
    pub fn mirrored(self) -> &'static Class {
        assert!(matches!(self.0.layout().shape, Shape::Mirror), "not a java.lang.Class");
        // SAFETY: mirrors are made with their class's address there, and keep the class alive.
        unsafe { record_at(self.read(MIRROR_CLASS_OFFSET)) }
    }

    #[inline]
    pub fn read<T: Primitive>(self, offset: FieldOffset) -> T {
        // SAFETY: a field is aligned and inside its object. Volatile access makes races yield some written value.
        unsafe { ((self.address() + offset.0 as usize) as *const T).read_volatile() }
    }

    #[inline]
    pub fn write<T: Primitive>(self, offset: FieldOffset, value: T) {
        // SAFETY: as in `read`.
        unsafe { ((self.address() + offset.0 as usize) as *mut T).write_volatile(value) }
    }

    pub fn flag(self, offset: FieldOffset) -> bool {
        self.read::<u8>(offset) != 0
    }

    #[inline]
    pub fn reference(self, offset: FieldOffset) -> Option<Obj<'t>> {
        Ref::from_bits(self.read(offset)).map(|raw| Obj(raw, PhantomData))
    }

    #[inline]
    pub fn set_reference(self, offset: FieldOffset, value: Option<Obj<'_>>) {
        self.write(offset, value.map_or(0, |object| object.0.bits()));
        mark_card(self.address() + offset.0 as usize);
    }

    /// Of an array.
    #[inline]
    pub fn length(self) -> usize {
        self.read::<u32>(FieldOffset(ARRAY_LENGTH_OFFSET as u32)) as usize
    }

    /// The address of an array's first element.
    #[inline]
    pub fn data(self) -> *mut u8 {
        (self.address() + ARRAY_BASE_OFFSET) as *mut u8
    }

    /// The contents of a primitive array, taken as `T`s. Java code that races with the reader sees no protection.
    pub fn elements<T: Primitive>(self) -> &'t [T] {
        assert!(matches!(self.0.layout().shape, Shape::PrimitiveArray), "not a primitive array");
        let bytes = self.length() << self.0.layout().element_shift;
        // SAFETY: those bytes lie in the array, 8-aligned, and do not move during `'t`.
        unsafe { std::slice::from_raw_parts(self.data().cast(), bytes / size_of::<T>()) }
    }

    pub fn set_elements<T: Primitive>(self, start: usize, values: &[T]) {
        let target = &self.elements::<T>()[start..start + values.len()];
        // SAFETY: the slicing has checked the bounds.
        unsafe { std::ptr::copy(values.as_ptr(), self.data().cast::<T>().add(start), target.len()) }
    }

    fn element_slot(self, index: usize) -> &'t Slot {
        assert!(matches!(self.0.layout().shape, Shape::ReferenceArray) && index < self.length(), "no such element");
        // SAFETY: just checked.
        unsafe { Slot::at(self.data().addr() + 4 * index) }
    }

    /// Of a reference array.
    #[inline]
    pub fn element(self, index: usize) -> Option<Obj<'t>> {
        self.element_slot(index).get().map(|raw| Obj(raw, PhantomData))
    }

    /// Makes no store check.
    #[inline]
    pub fn set_element(self, index: usize, value: Option<Obj<'_>>) {
        self.element_slot(index).set(value.map(Obj::raw));
        mark_card(self.data().addr() + 4 * index);
    }

    pub fn identity_hash(self, t: &Thread) -> i32 {
        let hash_of = |header: u64| (header >> HASH_SHIFT & HASH_MASK) as i32;
        let mut assigned = 0;
        let outcome = self.header().fetch_update(Ordering::Relaxed, Ordering::Relaxed, |header| {
            (hash_of(header) == 0).then(|| {
                assigned = header | (u64::from(t.next_random()) & HASH_MASK).max(1) << HASH_SHIFT;
                assigned
            })
        });
        hash_of(outcome.map_or_else(|hashed| hashed, |_| assigned))
    }
}
