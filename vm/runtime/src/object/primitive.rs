//! The Rust types of Java's primitive fields and elements.
//!
//! Java programs may race, which Rust may not: so every such place is an atomic, and a plain access is a relaxed one.

use super::FieldType;
use rjava_classfile::Kind;
use std::sync::atomic::{Ordering::Relaxed, *};

/// # Safety
/// The type and its `Atomic` have the size of `KIND`, and every bit pattern is a value of the latter.
pub unsafe trait Primitive: FieldType + Copy {
    type Atomic;

    fn load(place: &Self::Atomic) -> Self;
    fn store(self, place: &Self::Atomic);
}

/// A field or element that other threads may read and write at any time.
#[repr(transparent)]
pub struct Shared<T: Primitive>(pub(super) T::Atomic);

impl<T: Primitive> Shared<T> {
    #[inline]
    pub fn get(&self) -> T {
        T::load(&self.0)
    }

    #[inline]
    pub fn set(&self, value: T) {
        value.store(&self.0);
    }
}

macro_rules! primitives {
    ($($name:ty: $kind:ident in $atomic:ty, $decode:expr, $encode:expr;)*) => {$(
        impl FieldType for $name {
            const KIND: Kind = Kind::$kind;
        }

        // SAFETY: each line of the table pairs types of one size, and the atomics are integers.
        unsafe impl Primitive for $name {
            type Atomic = $atomic;

            #[inline]
            fn load(place: &$atomic) -> $name {
                $decode(place.load(Relaxed))
            }

            #[inline]
            fn store(self, place: &$atomic) {
                place.store($encode(self), Relaxed);
            }
        }
    )*};
}

primitives! {
    bool: Boolean in AtomicU8, |byte| byte != 0, u8::from;
    i8: Byte in AtomicI8, i8::from, i8::from;
    u8: Byte in AtomicU8, u8::from, u8::from;
    u16: Char in AtomicU16, u16::from, u16::from;
    i16: Short in AtomicI16, i16::from, i16::from;
    i32: Int in AtomicI32, i32::from, i32::from;
    u32: Int in AtomicU32, u32::from, u32::from;
    i64: Long in AtomicI64, i64::from, i64::from;
    u64: Long in AtomicU64, u64::from, u64::from;
    usize: Long in AtomicUsize, usize::from, usize::from;
    f32: Float in AtomicU32, f32::from_bits, f32::to_bits;
    f64: Double in AtomicU64, f64::from_bits, f64::to_bits;
}
