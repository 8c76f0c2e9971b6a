//! Arguments and results as they pass between Rust and Java.

use super::{Handle, Obj, Order, Primitive, Shared};
use crate::{Field, Thread};
use rjava_classfile::Kind;
use rjava_heap::{Ref, Slot, barrier};

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Void,
    /// Also booleans, bytes, chars and shorts.
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Handle>),
}

impl Value {
    pub const NULL: Value = Value::Reference(None);

    /// Takes the low bits that `kind` has.
    ///
    /// # Safety
    /// If `kind` is `Reference`, the low half of `bits` is null or a current reference.
    #[inline]
    pub unsafe fn from_bits(t: &Thread, kind: Kind, bits: u64) -> Value {
        match kind {
            Kind::Void => Value::Void,
            Kind::Long => Value::Long(bits as i64),
            Kind::Float => Value::Float(f32::from_bits(bits as u32)),
            Kind::Double => Value::Double(f64::from_bits(bits)),
            // SAFETY: by the caller's word.
            Kind::Reference => Value::Reference(unsafe { Obj::from_bits(bits) }.map(|object| t.handle(object))),
            _ => Value::Int(narrow(kind, bits as i32)),
        }
    }

    /// As in a frame's slot. A reference is valid until the next safepoint.
    #[inline]
    pub fn to_bits(self) -> u64 {
        match self {
            Value::Void => 0,
            Value::Int(value) => u64::from(value as u32),
            Value::Long(value) => value as u64,
            Value::Float(value) => value.to_bits().into(),
            Value::Double(value) => value.to_bits(),
            Value::Reference(handle) => Ref::encode(handle.and_then(|it| it.slot().get())).into(),
        }
    }

    pub fn slots(self) -> usize {
        match self {
            Value::Void => 0,
            Value::Long(_) | Value::Double(_) => 2,
            _ => 1,
        }
    }

    /// `None` for null, and for anything but a reference.
    pub fn object(self) -> Option<Handle> {
        if let Value::Reference(handle) = self { handle } else { None }
    }
}

/// What an int becomes when it is stored as, or returned as, `kind`.
#[inline]
pub fn narrow(kind: Kind, value: i32) -> i32 {
    match kind {
        Kind::Boolean => value & 1,
        Kind::Byte => (value as i8).into(),
        Kind::Char => (value as u16).into(),
        Kind::Short => (value as i16).into(),
        _ => value,
    }
}

/// The same for the bits of a frame's slot, of any kind.
#[inline]
pub fn narrow_bits(kind: Kind, bits: u64) -> u64 {
    if kind.bytes() < 4 { narrow(kind, bits as i32) as u64 } else { bits }
}

macro_rules! conversions {
    ($($from:ty => $variant:ident,)*) => {$(
        impl From<$from> for Value {
            #[inline]
            fn from(value: $from) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}

conversions! {
    bool => Int, i8 => Int, u16 => Int, i16 => Int, i32 => Int, i64 => Long, f32 => Float, f64 => Double,
    Handle => Reference, Option<Handle> => Reference,
}

impl From<()> for Value {
    #[inline]
    fn from((): ()) -> Value {
        Value::Void
    }
}

impl Obj<'_> {
    /// Reads a field or element of any kind as the bits of a frame's slot.
    ///
    /// # Safety
    /// The object has a value of that kind at that offset.
    #[inline]
    pub unsafe fn load_bits(self, offset: usize, kind: Kind, order: Order) -> u64 {
        // SAFETY: by the caller's word.
        order.load(|| unsafe {
            match kind {
                Kind::Boolean | Kind::Byte => self.place::<i8>(offset).get() as u64,
                Kind::Char => self.place::<u16>(offset).get().into(),
                Kind::Short => self.place::<i16>(offset).get() as u64,
                Kind::Long | Kind::Double => self.place::<u64>(offset).get(),
                _ => self.place::<u32>(offset).get().into(),
            }
        })
    }

    /// # Safety
    /// The object has a value of that kind at that offset, and `bits` is one.
    #[inline]
    pub unsafe fn store_bits(self, offset: usize, kind: Kind, order: Order, bits: u64) {
        // SAFETY: by the caller's word.
        order.store(|| unsafe {
            match kind {
                Kind::Boolean => self.place(offset).set(bits as u8 & 1),
                Kind::Byte => self.place(offset).set(bits as u8),
                Kind::Char | Kind::Short => self.place(offset).set(bits as u16),
                Kind::Long | Kind::Double => self.place(offset).set(bits),
                Kind::Reference => barrier::store(Slot::at(self.address() + offset), Ref::from_bits(bits as u32)),
                _ => self.place(offset).set(bits as u32),
            }
        });
    }

    /// Reads a field as its declaration orders.
    ///
    /// # Safety
    /// This is an instance that has the field or, if that is static, its class's mirror.
    #[inline]
    pub unsafe fn field_bits(self, field: &Field) -> u64 {
        // SAFETY: by the caller's word.
        unsafe { self.load_bits(field.offset as usize, field.kind, field.order()) }
    }

    /// # Safety
    /// As for [`Obj::field_bits`], and `bits` is a value of the field's type.
    #[inline]
    pub unsafe fn set_field_bits(self, field: &Field, bits: u64) {
        // SAFETY: by the caller's word.
        unsafe { self.store_bits(field.offset as usize, field.kind, field.order(), bits) }
    }

    /// A field of this object or, if this is its class's mirror, a static field.
    pub fn value(self, t: &Thread, field: &Field) -> Value {
        self.assert_has(field);
        // SAFETY: the field says what lies at its offset.
        unsafe { Value::from_bits(t, field.kind, self.field_bits(field)) }
    }

    /// The value must be of the field's type.
    pub fn set_value(self, field: &Field, value: Value) {
        self.assert_has(field);
        assert_eq!(field.kind == Kind::Reference, matches!(value, Value::Reference(_)));
        // SAFETY: the field says what lies at its offset.
        unsafe { self.set_field_bits(field, value.to_bits()) };
    }

    /// # Safety
    /// The object has a `T` at that offset.
    #[inline(always)]
    unsafe fn place<T: Primitive>(&self, offset: usize) -> &Shared<T> {
        // SAFETY: by the caller's word.
        unsafe { &*((self.address() + offset) as *const Shared<T>) }
    }
}
