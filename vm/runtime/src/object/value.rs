//! Arguments and results as they pass between Rust and Java.

use super::{Handle, Obj};
use crate::Thread;
use rjava_classfile::Kind;
use rjava_heap::{Ref, mark_card};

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
    pub unsafe fn from_bits(t: &Thread, kind: Kind, bits: u64) -> Value {
        match kind {
            Kind::Void => Value::Void,
            Kind::Long => Value::Long(bits as i64),
            Kind::Float => Value::Float(f32::from_bits(bits as u32)),
            Kind::Double => Value::Double(f64::from_bits(bits)),
            Kind::Reference => Value::Reference(Ref::from_bits(bits as u32).map(|raw| t.handles.push(raw))),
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
            Value::Reference(handle) => handle.and_then(|it| it.slot().get()).map_or(0, |raw| raw.bits().into()),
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
    pub unsafe fn load_bits(self, offset: usize, kind: Kind) -> u64 {
        let address = self.address() + offset;
        // SAFETY: by the caller's word.
        unsafe {
            match kind {
                Kind::Boolean | Kind::Byte => (address as *const i8).read_volatile() as u64,
                Kind::Char => (address as *const u16).read_volatile().into(),
                Kind::Short => (address as *const i16).read_volatile() as u64,
                Kind::Long | Kind::Double => (address as *const u64).read_volatile(),
                _ => (address as *const u32).read_volatile().into(),
            }
        }
    }

    /// # Safety
    /// The object has a value of that kind at that offset, and `bits` is one.
    #[inline]
    pub unsafe fn store_bits(self, offset: usize, kind: Kind, bits: u64) {
        let address = self.address() + offset;
        // SAFETY: by the caller's word.
        unsafe {
            match kind {
                Kind::Boolean => (address as *mut u8).write_volatile(bits as u8 & 1),
                Kind::Byte => (address as *mut u8).write_volatile(bits as u8),
                Kind::Char | Kind::Short => (address as *mut u16).write_volatile(bits as u16),
                Kind::Long | Kind::Double => (address as *mut u64).write_volatile(bits),
                _ => (address as *mut u32).write_volatile(bits as u32),
            }
        }
        if kind == Kind::Reference {
            mark_card(address);
        }
    }

    /// A field of this object or, if this is its class's mirror, a static field.
    pub fn value(self, t: &Thread, field: &crate::Field) -> Value {
        // SAFETY: the field says what lies at its offset.
        unsafe { Value::from_bits(t, field.kind, self.load_bits(field.offset.bytes() as usize, field.kind)) }
    }

    /// The value must be of the field's type.
    pub fn set_value(self, field: &crate::Field, value: Value) {
        assert_eq!(field.kind == Kind::Reference, matches!(value, Value::Reference(_)));
        // SAFETY: the field says what lies at its offset.
        unsafe { self.store_bits(field.offset.bytes() as usize, field.kind, value.to_bits()) };
    }
}
