//! Reading and writing fields by typed offsets.
//!
//! An offset comes only from a [`Field`], whose kind is checked then. Debug builds also check, at each access, that the
//! object has that field. The class of a stored reference is the caller's to get right.

use super::{Obj, Primitive, Shared};
use crate::{Class, Exception, Field, Result, Thread};
use rjava_classfile::Kind;
use rjava_heap::{REFERENCE_BYTES, Shape, Slot, barrier};
use std::marker::PhantomData;

/// What a field can hold: a [`Primitive`] or a [`Reference`].
pub trait FieldType: 'static {
    const KIND: Kind;
}

/// Stands for all reference types.
pub enum Reference {}

const _: () = assert!(Kind::Reference.bytes() == REFERENCE_BYTES);

impl FieldType for Reference {
    const KIND: Kind = Kind::Reference;
}

/// Where a field of type `T` lies in an instance or, if it is static, in its class's mirror.
///
/// ```compile_fail,E0308
/// fn forge(string: rjava_runtime::Obj) { string.write(rjava_runtime::known().string.value, 1u32) }
/// ```
/// ```compile_fail,E0308
/// fn forge(thread: rjava_runtime::Obj) { thread.reference(rjava_runtime::known().thread.id); }
/// ```
pub struct FieldOffset<T = Reference> {
    bytes: u32,
    #[cfg(debug_assertions)]
    field: &'static Field,
    holds: PhantomData<fn(T) -> T>,
}

impl<T> Clone for FieldOffset<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for FieldOffset<T> {}

impl<T> FieldOffset<T> {
    pub fn bytes(self) -> u32 {
        self.bytes
    }

    #[inline]
    #[track_caller]
    fn address_in(self, holder: Obj<'_>) -> usize {
        #[cfg(debug_assertions)]
        holder.assert_has(self.field);
        holder.address() + self.bytes as usize
    }
}

impl Field {
    /// `None` unless the field holds a `T`.
    pub fn typed<T: FieldType>(&'static self) -> Option<FieldOffset<T>> {
        (self.kind == T::KIND).then_some(FieldOffset {
            bytes: self.offset,
            #[cfg(debug_assertions)]
            field: self,
            holds: PhantomData,
        })
    }
}

impl Class {
    /// `None` unless the class or a superclass has a field of that name, which holds a `T`.
    pub fn field_offset<T: FieldType>(&'static self, name: &str) -> Option<FieldOffset<T>> {
        self.field_named(name)?.typed()
    }

    pub(super) fn library_field<T: FieldType>(
        &'static self,
        name: &str,
    ) -> std::result::Result<FieldOffset<T>, String> {
        let missing = || format!("the class library's {self} has no {} field {name}", T::KIND.name());
        self.field_offset(name).ok_or_else(missing)
    }
}

impl Thread {
    /// For a library field that is needed too seldom, or too late, to be [`Known`](super::Known).
    pub fn field_offset<T: FieldType>(&mut self, class: &'static Class, name: &str) -> Result<FieldOffset<T>> {
        class.library_field(name).map_err(|message| self.throw(Exception::NoSuchField, &message))
    }
}

impl<'t> Obj<'t> {
    /// A plain read, even of a volatile field.
    #[inline]
    #[track_caller]
    pub fn read<T: Primitive>(self, offset: FieldOffset<T>) -> T {
        self.shared(offset).get()
    }

    /// A plain write, even of a volatile field.
    #[inline]
    #[track_caller]
    pub fn write<T: Primitive>(self, offset: FieldOffset<T>, value: T) {
        self.shared(offset).set(value);
    }

    /// The field itself, for ordered accesses and for updates. `SeqCst` is what Java calls volatile.
    #[inline]
    #[track_caller]
    pub fn atomic<T: Primitive>(self, offset: FieldOffset<T>) -> &'t T::Atomic {
        &self.shared(offset).0
    }

    #[inline]
    #[track_caller]
    pub fn reference(self, offset: FieldOffset) -> Option<Obj<'t>> {
        self.load_from(self.slot(offset))
    }

    #[inline]
    #[track_caller]
    pub fn set_reference(self, offset: FieldOffset, value: Option<Obj<'_>>) {
        // SAFETY: the slot is this object's, and both objects borrow a running thread.
        unsafe { barrier::store(self.slot(offset), value.map(Obj::raw)) };
    }

    #[inline]
    #[track_caller]
    fn shared<T: Primitive>(self, offset: FieldOffset<T>) -> &'t Shared<T> {
        // SAFETY: the object has an aligned `T` there, and does not move during `'t`.
        unsafe { &*(offset.address_in(self) as *const Shared<T>) }
    }

    #[inline]
    #[track_caller]
    fn slot(self, offset: FieldOffset) -> &'t Slot {
        // SAFETY: the object has a reference there, and does not move during `'t`.
        unsafe { Slot::at(offset.address_in(self)) }
    }

    /// Does nothing in a release build.
    #[inline]
    #[track_caller]
    pub(super) fn assert_has(self, field: &Field) {
        let has_field = || match field.access.is_static() {
            true => self.layout().shape == Shape::Mirror && self.mirrored() == field.class(),
            false => self.is_instance_of(field.class()),
        };
        debug_assert!(has_field(), "a {} has no field {}.{}", self.class(), field.class(), field.name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rjava_classfile::{Access, AttributesAt, Utf8};

    #[test]
    fn a_field_has_an_offset_only_for_its_own_kind() {
        let field: &Field = Box::leak(Box::new(Field {
            offset: 12,
            class: Default::default(),
            access: Access(Access::PRIVATE),
            kind: Kind::Int,
            is_injected: false,
            attributes_at: AttributesAt(0),
            name: Utf8(b"count"),
            descriptor: Utf8(b"I"),
        }));
        assert_eq!(field.typed::<i32>().map(FieldOffset::bytes), Some(12));
        assert!(
            field.typed::<Reference>().is_none() && field.typed::<i64>().is_none() && field.typed::<f32>().is_none()
        );
    }
}
