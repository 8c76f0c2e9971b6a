//! The Rust functions that compiled code calls.
//!
//! Those that take a [`Thread`] go through `stubs.call_runtime` (see [`emit::call_runtime`](crate::emit::call_runtime)):
//! they may collect, and throw by leaving an exception pending. The others are leaves, called as C functions.

use rjava_classfile::Kind;
use rjava_heap::{ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET, Ref, Shape, array_bytes, header, mark_cards};
use rjava_runtime::execution::Frame;
use rjava_runtime::meta::address_of;
use rjava_runtime::object::arrays::copy_elements;
use rjava_runtime::{Class, Method, Obj, Result, Thread, known, linking};

/// Runs the body of an entry point in a handle scope. What it returns with an exception pending is never used.
#[inline(always)]
pub fn entry<R: Default>(mut t: Thread, body: impl FnOnce(&mut Thread) -> Result<R>) -> R {
    t.scope(body).unwrap_or_default()
}

/// The class is initialized and concrete.
pub extern "C" fn new_instance(t: Thread, class: &'static Class) -> Option<Ref> {
    entry(t, |t| t.new_raw_instance(class).map(Some))
}

pub extern "C" fn new_array(t: Thread, array_class: &'static Class, length: i32) -> Option<Ref> {
    entry(t, |t| t.new_raw_array(array_class, length).map(Some))
}

/// The lengths, outermost first, are in the thread's argument slots from 0 on.
pub extern "C" fn new_multi_array(t: Thread, array_class: &'static Class, dimensions: u32) -> Option<Ref> {
    entry(t, |t| {
        let lengths: Vec<i32> = t.arguments.0[..dimensions as usize].iter().map(|slot| slot.get() as i32).collect();
        multi_array(t, array_class, &lengths)
    })
}

pub fn multi_array(t: &mut Thread, class: &'static Class, lengths: &[i32]) -> Result<Option<Ref>> {
    matrix_in_buffer(t, class, lengths)
        .map_or_else(|| t.new_multi_array(class, lengths).map(|array| array.slot().get()), |matrix| Ok(Some(matrix)))
}

/// Two dimensions, if the thread's buffer has room for all rows.
fn matrix_in_buffer(t: &Thread, class: &'static Class, lengths: &[i32]) -> Option<Ref> {
    let (&[rows @ 0..4096, columns @ 0..4096], Some(row_class)) = (lengths, class.component.get()) else { return None };
    let (start, row_bytes) = (t.tlab.top.get(), array_bytes(&row_class.layout, columns as usize));
    let row_at = |row: usize| start + array_bytes(&class.layout, rows as usize) + row * row_bytes;
    t.tlab.top.set(Some(row_at(rows as usize)).filter(|&end| end <= t.tlab.end.get())?);
    // SAFETY: the arrays lie in what has just been taken from the buffer, which is zeroed and young.
    unsafe {
        let begin = |at: usize, class: &Class, length: i32| {
            (at as *mut u64).write(header::new(address_of(class) as usize));
            ((at + ARRAY_LENGTH_OFFSET) as *mut i32).write(length);
            Ref::from_address(at)
        };
        for row in 0..rows as usize {
            ((start + ARRAY_BASE_OFFSET) as *mut Ref).add(row).write(begin(row_at(row), row_class, columns));
        }
        Some(begin(start, class, rows))
    }
}

pub extern "C" fn initialize(t: Thread, class: &'static Class) {
    entry(t, |t| class.initialize(t));
}

pub extern "C" fn poll(t: Thread) {
    entry(t, Thread::poll);
}

/// The slow path of [`emit::lock`](crate::emit::lock).
pub extern "C" fn lock(t: Thread, object: Option<Ref>) {
    entry(t, |t| t.non_null(object).and_then(|object| t.lock_in_frame(object, Frame::anchored(t))));
}

/// The slow path of [`emit::unlock`](crate::emit::unlock). It reaches a safepoint only to throw.
pub extern "C" fn unlock(t: Thread, object: Option<Ref>) {
    entry(t, |t| t.non_null(object).and_then(|object| t.unlock_in_frame(object, Frame::anchored(t))));
}

/// The address of the method that a call selects. It reaches a safepoint only to throw.
pub extern "C" fn select(t: Thread, receiver: &'static Class, resolved: &'static Method) -> u32 {
    entry(t, |t| linking::select(t, receiver, resolved).map(address_of))
}

pub extern "C" fn throw_null_pointer(t: Thread) {
    entry(t, |t| Err(t.throw_null_pointer()))
}

pub extern "C" fn throw_division_by_zero(t: Thread) {
    entry(t, |t| Err(t.throw_division_by_zero()))
}

pub extern "C" fn throw_bad_index(t: Thread, index: i32, length: u32) {
    entry(t, |t| Err(t.throw_bad_index(index, length as usize)))
}

pub extern "C" fn throw_bad_store(t: Thread, stored: &'static Class) {
    entry(t, |t| Err(t.throw_bad_store(stored)))
}

pub extern "C" fn throw_bad_cast(t: Thread, from: &'static Class, to: &'static Class) {
    entry(t, |t| Err(t.throw_bad_cast(from, to)))
}

pub extern "C" fn float_remainder(dividend: f32, divisor: f32) -> f32 {
    double_remainder(dividend.into(), divisor.into()) as f32
}

/// Scripting languages keep their integers in doubles, and the general way takes a step for each bit of the quotient.
pub extern "C" fn double_remainder(dividend: f64, divisor: f64) -> f64 {
    let whole = |value: f64| Some(value.abs() as i64).filter(|&it| it < i64::MAX && it as f64 == value.abs());
    match (whole(dividend), whole(divisor)) {
        (Some(a), Some(b @ 1..)) => ((a % b) as f64).copysign(dividend),
        _ => dividend % divisor,
    }
}

/// A leaf.
pub extern "C" fn identity_hash(t: Thread, object: Obj) -> i32 {
    object.identity_hash(&t)
}

/// `Object.clone` as a leaf. `None` if that takes more than room in the thread's buffer.
pub extern "C" fn try_clone(t: Thread, original: Obj) -> Option<Ref> {
    clone_in_buffer(&t, original)
}

#[inline]
pub fn clone_in_buffer(t: &Thread, original: Obj) -> Option<Ref> {
    let class = original.class();
    let is_plain = class.layout.shape == Shape::Instance && !class.has_finalizer;
    if !(class.is_array() || is_plain && class.is_subtype_of(known().cloneable.class)) {
        return None;
    }
    let (start, bytes) = (t.tlab.top.get(), original.raw().size());
    if bytes > t.tlab.end.get() - start {
        return None;
    }
    t.tlab.top.set(start + bytes);
    // SAFETY: both objects have `bytes` bytes, of which the first 8 are the header. The copy is young.
    unsafe {
        (start as *mut u64).write(header::new(address_of(class) as usize));
        copy_elements((original.address() + 8) as *const u8, (start + 8) as *mut u8, bytes - 8, 3);
    }
    Some(Ref::from_address(start))
}

/// `System.arraycopy` as a leaf: 1, or 0 if it must throw. The native method, called next, then has the whole effect.
pub extern "C" fn array_copy(source: Option<Obj>, from: i32, target: Option<Obj>, to: i32, count: i32) -> u32 {
    try_copy(source, from, target, to, count).into()
}

#[inline(always)]
fn try_copy(source: Option<Obj>, from: i32, target: Option<Obj>, to: i32, count: i32) -> bool {
    let (Some(source), Some(target)) = (source, target) else { return false };
    let (Some(given), Some(wanted)) = (source.class().component.get(), target.class().component.get()) else {
        return false;
    };
    if from | to | count < 0 {
        return false;
    }
    let (from, to, count) = (from as usize, to as usize, count as usize);
    if from + count > source.length() || to + count > target.length() {
        return false;
    }
    if !given.is_subtype_of(wanted) {
        return given.kind == wanted.kind && copy_checking(source, from, target, to, count, wanted);
    }
    let shift = source.class().layout.element_shift;
    let (start, bytes) = (target.data().wrapping_add(to << shift), count << shift);
    // SAFETY: both ranges were checked above.
    unsafe { copy_elements(source.data().add(from << shift), start, bytes, shift) };
    if given.kind == Kind::Reference {
        mark_cards(start.addr()..start.addr() + bytes);
    }
    true
}

#[inline(never)]
fn copy_checking(source: Obj, from: usize, target: Obj, to: usize, count: usize, wanted: &Class) -> bool {
    (0..count).all(|index| {
        let element = source.element(from + index);
        let fits = element.is_none_or(|element| element.is_instance_of(wanted));
        fits.then(|| target.set_element(to + index, element)).is_some()
    })
}
