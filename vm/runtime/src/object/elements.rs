//! Reading and writing the elements of arrays. An index out of bounds, or the wrong kind of array, is a panic.

use super::{Obj, Primitive, Shared};
use rjava_heap::{ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET, Shape, Slot, barrier};
use std::ops::Range;

impl<'t> Obj<'t> {
    /// Of an array.
    #[inline]
    pub fn length(self) -> usize {
        debug_assert!(self.class().is_array(), "a {} has no length", self.class());
        // SAFETY: an array has its length there, which never changes.
        unsafe { *((self.address() + ARRAY_LENGTH_OFFSET) as *const u32) as usize }
    }

    /// The address of an array's first element.
    #[inline]
    pub fn data(self) -> *mut u8 {
        (self.address() + ARRAY_BASE_OFFSET) as *mut u8
    }

    /// The contents of a primitive array, taken as `T`s.
    ///
    /// ```compile_fail,E0308
    /// fn borrow<'t>(array: rjava_runtime::Obj<'t>) -> &'t [u8] { array.elements::<u8>() }
    /// ```
    #[inline]
    pub fn elements<T: Primitive>(self) -> &'t [Shared<T>] {
        assert!(self.layout().shape == Shape::PrimitiveArray, "not a primitive array");
        let bytes = self.length() << self.layout().element_shift;
        // SAFETY: those bytes lie in the array, 8-aligned, and do not move during `'t`.
        unsafe { std::slice::from_raw_parts(self.data().cast(), bytes / size_of::<T>()) }
    }

    /// The same as a plain slice.
    ///
    /// # Safety
    /// Nothing writes the array while the slice is in use, and `T` is not `bool`.
    #[inline]
    pub unsafe fn settled_elements<T: Primitive>(self) -> &'t [T] {
        let elements = self.elements::<T>();
        // SAFETY: a `Shared<T>` has the layout of a `T`; the rest is the caller's word.
        unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), elements.len()) }
    }

    /// A copy of a primitive array's contents.
    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        self.elements().iter().map(Shared::get).collect()
    }

    pub fn set_elements<T: Primitive>(self, start: usize, values: &[T]) {
        self.elements()[start..][..values.len()].iter().zip(values).for_each(|(element, &value)| element.set(value));
    }

    /// Of a reference array.
    #[inline]
    pub fn element(self, index: usize) -> Option<Obj<'t>> {
        self.load_from(&self.slots()[index])
    }

    /// All elements of a reference array.
    #[inline]
    pub fn references(self) -> impl ExactSizeIterator<Item = Option<Obj<'t>>> {
        self.slots().iter().map(move |slot| self.load_from(slot))
    }

    /// Makes no store check.
    #[inline]
    pub fn set_element(self, index: usize, value: Option<Obj<'_>>) {
        // SAFETY: the slot is this array's, and both objects borrow a running thread.
        unsafe { barrier::store(&self.slots()[index], value.map(Obj::raw)) };
    }

    /// Fills a range of a reference array, or as much of it as there are values for. Makes no store check.
    #[inline]
    pub fn set_references<'v>(self, range: Range<usize>, values: impl IntoIterator<Item = Option<Obj<'v>>>) {
        // SAFETY: the slots are this array's, and all the objects borrow a running thread.
        unsafe { barrier::store_all(&self.slots()[range], values.into_iter().map(|value| value.map(Obj::raw))) };
    }

    /// Fills a reference array with null.
    #[inline]
    pub fn clear_references(self) {
        barrier::clear(self.slots());
    }

    #[inline]
    fn slots(self) -> &'t [Slot] {
        assert!(self.layout().shape == Shape::ReferenceArray, "not a reference array");
        // SAFETY: those are its elements, which do not move during `'t`.
        unsafe { std::slice::from_raw_parts(self.data().cast(), self.length()) }
    }
}
