//! The types that functions can take, each with the error that a wrong argument gives.

use crate::error::{Error, Result, require};
use rjava_heap::Slot;
use rjava_runtime::{Class, Handle, Thread, known};
use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

/// A `jobject`: null, or the address of a root.
pub(crate) type Object = *const Slot;

/// An argument that can be read without a thread.
pub(crate) trait Plain: Sized {
    type Raw: Copy;

    /// # Safety
    /// A pointer is null or valid for the rest of the call.
    unsafe fn from_c(raw: Self::Raw) -> Result<Self>;
}

pub(crate) trait Argument: Sized {
    type Raw: Copy;

    /// # Safety
    /// As for [`Plain::from_c`].
    unsafe fn from_c(t: &Thread, raw: Self::Raw) -> Result<Self>;
}

impl<T: Plain> Argument for T {
    type Raw = T::Raw;

    unsafe fn from_c(_: &Thread, raw: T::Raw) -> Result<T> {
        // SAFETY: by the caller's word.
        unsafe { <T as Plain>::from_c(raw) }
    }
}

macro_rules! passed_as_they_are {
    ($([$($generic:tt)*] $kind:ty),*) => {$(
        impl<$($generic)*> Plain for $kind {
            type Raw = $kind;

            unsafe fn from_c(raw: $kind) -> Result<$kind> {
                Ok(raw)
            }
        }
    )*};
}

passed_as_they_are!([] i32, [] i64, [] usize, [] f32, [] f64, [T] *const T, [T] *mut T);

impl Plain for bool {
    type Raw = u8;

    unsafe fn from_c(raw: u8) -> Result<bool> {
        Ok(raw != 0)
    }
}

/// Where a result goes.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// Never fails; the result lets it end a function.
    pub(crate) fn set(&self, value: T) -> Result {
        // SAFETY: `from_c`'s caller has vouched for the place.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// # Safety
    /// It is the start of an array that has such an element.
    pub(crate) unsafe fn at(&self, index: usize) -> Out<T> {
        // SAFETY: by the caller's word.
        Out(unsafe { self.0.add(index) })
    }
}

impl<T> Plain for Option<Out<T>> {
    type Raw = *mut T;

    unsafe fn from_c(raw: *mut T) -> Result<Self> {
        Ok(NonNull::new(raw).map(Out))
    }
}

impl<T> Plain for Out<T> {
    type Raw = *mut T;

    unsafe fn from_c(raw: *mut T) -> Result<Self> {
        NonNull::new(raw).map(Out).ok_or(Error::NullPointer)
    }
}

impl<T, const N: usize> Plain for &'static [T; N] {
    type Raw = *const [T; N];

    unsafe fn from_c(raw: Self::Raw) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { raw.as_ref() }.ok_or(Error::NullPointer)
    }
}

/// An array whose length is another argument.
pub(crate) struct Array<T>(*const T);

impl<T> Array<T> {
    /// `length` is the one that the agent has passed with it.
    pub(crate) fn with_length(&self, length: i32) -> Result<&[T]> {
        let length = usize::try_from(length).map_err(|_| Error::IllegalArgument)?;
        require(!self.0.is_null(), Error::NullPointer)?;
        // SAFETY: `from_c`'s caller has vouched for the array, which is as long as it says.
        Ok(unsafe { std::slice::from_raw_parts(self.0, length) })
    }
}

impl<T> Plain for Array<T> {
    type Raw = *const T;

    unsafe fn from_c(raw: *const T) -> Result<Self> {
        Ok(Array(raw))
    }
}

/// For the length of the call.
impl Plain for Option<&'static CStr> {
    type Raw = *const c_char;

    unsafe fn from_c(raw: *const c_char) -> Result<Self> {
        // SAFETY: by the caller's word.
        Ok((!raw.is_null()).then(|| unsafe { CStr::from_ptr(raw) }))
    }
}

impl Plain for &'static CStr {
    type Raw = *const c_char;

    unsafe fn from_c(raw: *const c_char) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { <Option<&CStr> as Plain>::from_c(raw) }?.ok_or(Error::NullPointer)
    }
}

impl Argument for Option<Handle> {
    type Raw = Object;

    unsafe fn from_c(t: &Thread, raw: Object) -> Result<Self> {
        // A copy, since a weak global could be cleared while the handle is in use.
        // SAFETY: by the caller's word.
        let slot = unsafe { raw.as_ref() };
        // Agents do pass what is no reference at all, and expect an error.
        let is_in_heap = |slot: &&Slot| slot.get().is_some_and(|it| rjava_runtime::vm().heap.contains(it.address()));
        Ok(slot.filter(is_in_heap).and_then(|slot| t.load(slot)).map(|object| t.handle(object)))
    }
}

impl Argument for Handle {
    type Raw = Object;

    unsafe fn from_c(t: &Thread, raw: Object) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { Option::<Handle>::from_c(t, raw) }?.ok_or(Error::InvalidObject)
    }
}

/// # Safety
/// `raw` is a `jobject`.
pub(crate) unsafe fn instance_of(t: &Thread, raw: Object, class: &Class, otherwise: Error) -> Result<Handle> {
    // SAFETY: by the caller's word.
    unsafe { Option::<Handle>::from_c(t, raw) }?.filter(|object| object.class(t).is_subtype_of(class)).ok_or(otherwise)
}

/// A `jclass`, which may be a primitive type's. It stays loaded during the call.
impl Argument for &'static Class {
    type Raw = Object;

    unsafe fn from_c(t: &Thread, raw: Object) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { instance_of(t, raw, known().class.class, Error::InvalidClass) }.map(|mirror| mirror.mirrored(t))
    }
}

/// A `java.lang.Thread`, platform or virtual, in any state.
#[derive(Clone, Copy)]
pub(crate) struct AnyThread(pub Handle);

impl Argument for AnyThread {
    type Raw = Object;

    unsafe fn from_c(t: &Thread, raw: Object) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { instance_of(t, raw, known().thread.class, Error::InvalidThread) }.map(AnyThread)
    }
}

impl Argument for Option<AnyThread> {
    type Raw = Object;

    unsafe fn from_c(t: &Thread, raw: Object) -> Result<Self> {
        // SAFETY: by the caller's word.
        if raw.is_null() { Ok(None) } else { unsafe { AnyThread::from_c(t, raw) }.map(Some) }
    }
}
