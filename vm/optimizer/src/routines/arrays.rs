//! Checked views of the arrays and fields that routines are given.

use rjava_runtime::Obj;
use rjava_runtime::threads::yielding::MOST_UNPOLLED_BYTES;

pub type Array<'t> = Option<Obj<'t>>;

/// All of a primitive array, taken as integers of type `T`.
#[inline(always)]
pub fn whole<'t, T>(array: Array<'t>) -> Option<&'t [T]> {
    let array = array?;
    let bytes = array.length() << array.class().layout.element_shift;
    // SAFETY: those bytes lie in the array, 8-aligned, and an object that is in use does not move.
    Some(unsafe { std::slice::from_raw_parts(array.data().cast(), bytes / size_of::<T>()) })
}

#[inline(always)]
pub fn part<'t, T>(array: Array<'t>, start: i32, count: i32) -> Option<&'t [T]> {
    bounded(range(whole(array)?, start, count)?)
}

#[inline(always)]
pub fn range<T>(all: &[T], start: i32, count: i32) -> Option<&[T]> {
    // A negative number becomes too large.
    let start = start as u32 as usize;
    all.get(start..start + count as u32 as usize).filter(|_| (start as i32 | count) >= 0)
}

/// A leaf refuses to go through more, since a pause would have to wait for it.
#[inline(always)]
pub fn bounded<T>(elements: &[T]) -> Option<&[T]> {
    (size_of_val(elements) <= MOST_UNPOLLED_BYTES).then_some(elements)
}

/// A part that is written. It may overlap one that is read.
#[inline(always)]
pub fn target<T>(array: Array<'_>, start: i32, count: i32) -> Option<*mut T> {
    part::<T>(array, start, count)?;
    Some(array?.data().cast::<T>().wrapping_add(start as usize))
}

/// The first bytes of an array as one value, such as the state of a digest.
#[inline(always)]
pub fn front<T>(array: Array<'_>) -> Option<*mut T> {
    const { assert!(align_of::<T>() <= 8) };
    target(array, 0, 1)
}

/// The offset of a field of a library class, which is looked up once: each use must be for one class.
macro_rules! offset_in {
    ($object:expr, $name:literal $(, $kind:ty)?) => {{
        static OFFSET: std::sync::OnceLock<Option<rjava_runtime::FieldOffset$(<$kind>)?>> = std::sync::OnceLock::new();
        let find = || $object.class().ancestry().find_map(|class| class.fields().iter().find(|it| it.name == $name));
        *OFFSET.get_or_init(|| find()?.typed())
    }};
}
pub(super) use offset_in;
