//! The atomic types, each of which is a [`Place`] during a race.

use std::rc::Rc;
use std::sync::atomic as real;
pub use std::sync::atomic::Ordering;
use std::sync::atomic::Ordering::Relaxed;

use crate::model::{Place, is_racing};

pub fn fence(order: Ordering) {
    if is_racing() {
        loom::sync::atomic::fence(order);
    }
}

/// It is the light half of a pair of fences. In relation to each other, both are full ones.
pub use fence as compiler_fence;

macro_rules! atomic {
    ($name:ident $word:ty, $decode:expr, $($method:ident $operation:expr),*) => {
        #[derive(Debug, Default)]
        #[repr(transparent)]
        pub struct $name(real::$name);

        impl From<$word> for $name {
            fn from(value: $word) -> Self {
                Self::new(value)
            }
        }

        impl $name {
            pub const fn new(value: $word) -> Self {
                Self(real::$name::new(value))
            }

            /// # Safety
            /// As for the real one.
            pub unsafe fn from_ptr<'a>(pointer: *mut $word) -> &'a Self {
                // SAFETY: by the caller's word, and the layout is the same.
                unsafe { &*pointer.cast() }
            }

            pub fn as_ptr(&self) -> *mut $word {
                self.0.as_ptr()
            }

            pub fn get_mut(&mut self) -> &mut $word {
                self.0.get_mut()
            }

            pub fn into_inner(self) -> $word {
                self.0.into_inner()
            }

            fn place(&self) -> Option<Rc<Place>> {
                Place::at(self.as_ptr().addr(), size_of::<Self>(), self.0.load(Relaxed) as u64)
            }

            pub fn load(&self, order: Ordering) -> $word {
                let content = self.0.load(Relaxed);
                if !is_racing() {
                    return content;
                }
                let bytes = (size_of::<Self>() == 8).then(|| Place::load_bytes(self.as_ptr().addr(), content as u64, order));
                bytes.flatten().or_else(|| Some(self.place()?.load(order))).map_or(content, $decode)
            }

            pub fn store(&self, value: $word, order: Ordering) {
                if let Some(place) = self.place() {
                    place.store(value as u64, order);
                }
                self.0.store(value, Relaxed);
            }

            pub fn compare_exchange(&self, old: $word, new: $word, set: Ordering, get: Ordering) -> Result<$word, $word> {
                let Some(place) = self.place() else { return self.0.compare_exchange(old, new, set, get) };
                place.compare_exchange(old as u64, new as u64, set, get).map_err($decode)?;
                self.0.store(new, Relaxed);
                Ok(old)
            }

            pub fn compare_exchange_weak(&self, old: $word, new: $word, set: Ordering, get: Ordering) -> Result<$word, $word> {
                self.compare_exchange(old, new, set, get)
            }

            pub fn fetch_update(
                &self,
                set: Ordering,
                get: Ordering,
                mut update: impl FnMut($word) -> Option<$word>,
            ) -> Result<$word, $word> {
                let mut old = self.load(get);
                while let Err(now) = self.compare_exchange(old, update(old).ok_or(old)?, set, get) {
                    old = now;
                }
                Ok(old)
            }

            $(pub fn $method(&self, value: $word, order: Ordering) -> $word {
                let (operation, mut old): (fn($word, $word) -> $word, _) = ($operation, self.0.load(Relaxed));
                while let Err(now) = self.compare_exchange(old, operation(old, value), order, Relaxed) {
                    old = now;
                }
                old
            })*
        }
    };
}

macro_rules! integers {
    ($($name:ident $word:ty),*) => {$(
        atomic!(
            $name $word, |bits| bits as $word,
            swap |_, new| new, fetch_or |a, b| a | b, fetch_and |a, b| a & b, fetch_xor |a, b| a ^ b,
            fetch_add <$word>::wrapping_add, fetch_sub <$word>::wrapping_sub, fetch_max Ord::max, fetch_min Ord::min
        );
    )*};
}

atomic!(AtomicBool bool, |bits| bits != 0, swap |_, new| new, fetch_or |a, b| a | b, fetch_and |a, b| a & b);
integers!(AtomicU8 u8, AtomicU16 u16, AtomicI32 i32, AtomicU32 u32, AtomicI64 i64, AtomicU64 u64, AtomicUsize usize);
