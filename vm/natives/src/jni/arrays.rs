//! Arrays and direct buffers.

use super::{allocate_for_c, throw_out_of_c_heap, undisturbed};
use crate::bridge::{Env, Object, Opaque, enter};
use jni_sys::{JNI_ABORT, JNI_COMMIT};
use rjava_classfile::Kind;
use rjava_heap::copy_elements;
use rjava_runtime::Exception::{ArrayIndexOutOfBounds, ArrayStore, IllegalArgument};
use rjava_runtime::threads::yielding::{MOST_UNPOLLED_BYTES, MOST_UNPOLLED_ELEMENTS, Pieces};
use rjava_runtime::{Class, FieldOffset, Handle, Result, Thread, known, throw, vm};
use std::ops::Range;
use std::sync::OnceLock;

c_functions! {
    fn GetArrayLength(t, array: Handle) -> i32 {
        Ok(array.length(t) as i32)
    }

    fn NewObjectArray(t, length: i32, component: &'static Class, initial: Option<Handle>) -> Handle {
        undisturbed(t, |t| component.innermost().initialize(t))?;
        let class = component.array_class(t)?;
        let array = new_array(t, class, length)?;
        if initial.is_some() {
            t.in_pieces(Pieces::new(array.length(t), MOST_UNPOLLED_ELEMENTS), |t, piece| {
                array.get(t).set_references(piece, std::iter::repeat(initial.map(|it| it.get(t))));
            });
        }
        Ok(array)
    }

    fn GetObjectArrayElement(t, array: Handle, index: i32) -> Option<Handle> {
        element_index(t, array, index).map(|index| array.element(t, index))
    }

    fn SetObjectArrayElement(t, array: Handle, index: i32, value: Option<Handle>) {
        let index = element_index(t, array, index)?;
        if let (Some(value), Some(component)) = (value, array.class(t).component.get())
            && !value.class(t).is_subtype_of(component)
        {
            let inner = "[]".repeat(component.name.iter().take_while(|&&byte| byte == b'[').count());
            throw!(t, ArrayStore, "type mismatch: can not store {} to {}[{index}]{inner}", value.class(t), component.innermost());
        }
        array.set_element(t, index, value);
        Ok(())
    }

    fn GetArrayElements(t, array: Handle, is_copy: *mut u8) -> *mut u8 {
        let bytes = region(t, array, 0, array.length(t) as i32)?;
        // SAFETY: the caller passes null or a flag.
        let copy = unsafe { allocate_for_c(bytes.len(), is_copy) }.ok_or_else(|| throw_out_of_c_heap(t))?;
        // SAFETY: the copy has room for all bytes.
        copy_bytes(t, array, bytes, |data, at, count| unsafe { data.copy_to_nonoverlapping(copy.add(at), count) });
        Ok(copy)
    }

    fn ReleaseArrayElements(t, array: Handle, elements: *mut u8, mode: i32) {
        let (bytes, shift) = (region(t, array, 0, array.length(t) as i32)?, array.class(t).layout.element_shift);
        let is_long = bytes.len() > MOST_UNPOLLED_BYTES;
        // SAFETY: the caller gives back the copy that it got for this array.
        unsafe {
            if mode != JNI_ABORT {
                copy_bytes(t, array, bytes, |data, at, count| copy_elements(elements.add(at), data, count, shift));
            }
            if mode != JNI_COMMIT {
                t.blocking_if(is_long, || libc::free(elements.cast()));
            }
        }
        Ok(())
    }

    fn GetArrayRegion(t, array: Handle, start: i32, length: i32, buffer: *mut u8) {
        let bytes = region(t, array, start, length)?;
        // SAFETY: the caller passes room for `length` elements.
        copy_bytes(t, array, bytes, |data, at, count| unsafe { data.copy_to(buffer.add(at), count) });
        Ok(())
    }

    fn SetArrayRegion(t, array: Handle, start: i32, length: i32, buffer: *const u8) {
        let bytes = region(t, array, start, length)?;
        // SAFETY: the caller passes `length` elements.
        copy_bytes(t, array, bytes, |data, at, count| unsafe { data.copy_from(buffer.add(at), count) });
        Ok(())
    }

    fn GetPrimitiveArrayCritical(t, array: Handle, is_copy: *mut u8) -> *mut u8 {
        t.enter_critical();
        // SAFETY: the caller passes null or a flag.
        unsafe { is_copy.as_mut() }.into_iter().for_each(|flag| *flag = 0);
        Ok(array.get(t).data())
    }

    fn ReleasePrimitiveArrayCritical(t, _array: Object, _elements: Opaque, _mode: i32) {
        t.leave_critical();
        Ok(())
    }

    fn NewDirectByteBuffer(t, address: i64, capacity: i64) -> Handle {
        undisturbed(t, |t| crate::builtins::new_direct_buffer(t, address as usize, capacity as usize))
    }

    fn GetDirectBufferAddress(t, buffer: Option<Handle>) -> usize {
        Ok(direct(t, buffer).map_or(0, |(buffer, fields)| buffer.read(t, fields.address)))
    }

    fn GetDirectBufferCapacity(t, buffer: Option<Handle>) -> i64 {
        Ok(direct(t, buffer).map_or(-1, |(buffer, fields)| buffer.read(t, fields.capacity).into()))
    }
}

/// `New<Type>Array`, for the type with that descriptor.
pub(super) unsafe extern "C" fn NewArray<const LETTER: u8>(env: Env, length: i32) -> Object {
    // SAFETY: the caller passes its own `JNIEnv *`.
    unsafe { enter(env, |t| new_array(t, known().primitive_array(Kind::of(LETTER)), length)) }
}

fn new_array(t: &mut Thread, class: &'static Class, length: i32) -> Result<Handle> {
    let raw = t.new_raw_array(class, length)?;
    t.withdraw_vm_allocations();
    // SAFETY: just allocated.
    Ok(t.handle(unsafe { rjava_runtime::Obj::from_raw(raw) }))
}

fn element_index(t: &mut Thread, array: Handle, index: i32) -> Result<usize> {
    let length = array.length(t);
    usize::try_from(index).ok().filter(|&index| index < length).ok_or_else(|| t.throw_bad_index(index, length))
}

/// Has `copy` do each piece of an array's bytes: it gets their address, their place in the range and their number.
#[inline]
fn copy_bytes(t: &mut Thread, array: Handle, bytes: Range<usize>, copy: impl Fn(*mut u8, usize, usize)) {
    t.in_pieces(Pieces::new(bytes.len(), MOST_UNPOLLED_BYTES), |t, piece| {
        copy(array.get(t).data().wrapping_add(bytes.start + piece.start), piece.start, piece.len());
    });
}

/// The bytes of some of a primitive array's elements.
#[inline]
fn region(t: &mut Thread, array: Handle, start: i32, length: i32) -> Result<Range<usize>> {
    let end = i64::from(start) + i64::from(length);
    if array.class(t).element_kind().is_none_or(|kind| kind == Kind::Reference) {
        throw!(t, IllegalArgument, "{} is not an array of a primitive type", array.class(t));
    } else if length < 0 {
        throw!(t, ArrayIndexOutOfBounds, "Length {length} is negative");
    } else if start < 0 || end > array.length(t) as i64 {
        throw!(t, ArrayIndexOutOfBounds, "Array region {start}..{end} out of bounds for length {}", array.length(t));
    }
    let shift = array.class(t).layout.element_shift;
    Ok((start as usize) << shift..(end as usize) << shift)
}

struct BufferFields {
    direct: &'static Class,
    address: FieldOffset<usize>,
    capacity: FieldOffset<i32>,
}

/// `None` unless the object is a direct buffer. There is none until those classes are loaded.
fn direct(t: &Thread, buffer: Option<Handle>) -> Option<(Handle, &'static BufferFields)> {
    static FIELDS: OnceLock<BufferFields> = OnceLock::new();
    let fields = FIELDS.get().or_else(|| {
        let (direct, base) =
            (vm().boot_loader.find(b"sun/nio/ch/DirectBuffer")?, vm().boot_loader.find(b"java/nio/Buffer")?);
        let (address, capacity) = (base.field_offset("address")?, base.field_offset("capacity")?);
        Some(FIELDS.get_or_init(|| BufferFields { direct, address, capacity }))
    })?;
    buffer.filter(|buffer| buffer.class(t).is_subtype_of(fields.direct)).map(|buffer| (buffer, fields))
}
