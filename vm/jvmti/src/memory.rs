//! Memory that an agent gives back through `Deallocate`.

use crate::arguments::Out;
use crate::error::{Error, Result, require};
use std::ffi::c_char;

functions! {
    fn Allocate(_env; bytes: i64, memory: Out<*mut u8>) {
        memory.set(allocate(usize::try_from(bytes).map_err(|_| Error::IllegalArgument)?)?)
    }

    fn Deallocate(_env; memory: *mut u8) {
        // SAFETY: the agent passes null, or what `allocate` has returned.
        unsafe { libc::free(memory.cast()) };
        Ok(())
    }
}

/// Null for no bytes.
pub(crate) fn allocate(bytes: usize) -> Result<*mut u8> {
    if bytes == 0 {
        return Ok(std::ptr::null_mut());
    }
    // SAFETY: any size may be asked for.
    let memory = unsafe { libc::malloc(bytes) };
    require(!memory.is_null(), Error::OutOfMemory).map(|()| memory.cast())
}

pub(crate) fn copy_for_agent<T: Copy>(values: &[T]) -> Result<*mut T> {
    let copy = allocate(size_of_val(values))?.cast::<T>();
    if !copy.is_null() {
        // SAFETY: the memory is new, has their size, and is aligned for any C type.
        unsafe { copy.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    }
    Ok(copy)
}

/// Adds the NUL. Agents expect modified UTF-8.
pub(crate) fn text_for_agent(text: &[u8]) -> Result<*mut c_char> {
    copy_for_agent(&[text, &[0]].concat()).map(<*mut u8>::cast)
}

/// A result that the agent may not want, and that may be null.
pub(crate) fn give_text(place: Option<Out<*mut c_char>>, text: Option<&[u8]>) -> Result {
    place.map_or(Ok(()), |place| place.set(text.map(text_for_agent).transpose()?.unwrap_or_default()))
}

/// The usual pair of results: a count and an array.
pub(crate) fn give_array<T: Copy>(count: Out<i32>, array: Out<*mut T>, values: &[T]) -> Result {
    array.set(copy_for_agent(values)?)?;
    count.set(values.len() as i32)
}
