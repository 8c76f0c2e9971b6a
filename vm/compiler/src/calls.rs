//! The Rust functions that compiled code calls.
//!
//! Those that take a [`Thread`] go through `stubs.call_runtime` (see [`emit::call_runtime`](crate::emit::call_runtime)):
//! they may collect, and throw by leaving an exception pending. The others are leaves, called as C functions.

use crate::discarding;
use rjava_heap::Ref;
use rjava_runtime::execution::Frame;
use rjava_runtime::meta::address_of;
use rjava_runtime::object::arrays::{ArrayCopy, Refusal};
use rjava_runtime::{Class, Method, Obj, Result, Thread, linking};

/// Runs the body of an entry point in a handle scope. What it returns with an exception pending is never used.
#[inline(always)]
pub fn entry<R: Default>(mut t: Thread, body: impl FnOnce(&mut Thread) -> Result<R>) -> R {
    t.scope(body).unwrap_or_default()
}

/// The class is initialized and concrete.
pub extern "C" fn new_instance(t: Thread, class: &'static Class) -> Option<Ref> {
    entry(t, |t| {
        discarding::stress(t);
        t.execute_new(class).map(Some)
    })
}

pub extern "C" fn new_array(t: Thread, array_class: &'static Class, length: i32) -> Option<Ref> {
    entry(t, |t| {
        discarding::stress(t);
        t.execute_new_array(array_class, length).map(Some)
    })
}

/// The lengths, outermost first, are in the thread's argument slots from 0 on.
pub extern "C" fn new_multi_array(t: Thread, array_class: &'static Class, dimensions: u32) -> Option<Ref> {
    entry(t, |t| {
        let lengths: Vec<i32> = t.arguments.0[..dimensions as usize].iter().map(|slot| slot.get() as i32).collect();
        multi_array(t, array_class, &lengths)
    })
}

pub fn multi_array(t: &mut Thread, class: &'static Class, lengths: &[i32]) -> Result<Option<Ref>> {
    if let Some(matrix) = t.matrix_in_buffer(class, lengths) {
        return Ok(Some(matrix));
    }
    let array = t.new_multi_array(class, lengths)?.get(t).raw();
    Ok(Some(t.announce_with(array)))
}

pub extern "C" fn initialize(t: Thread, class: &'static Class) {
    entry(t, |t| class.initialize(t));
}

pub extern "C" fn poll(t: Thread) {
    entry(t, Thread::poll);
}

/// The slow path of [`emit::lock`](crate::emit::lock).
pub extern "C" fn lock(t: Thread, object: Option<Ref>) {
    // SAFETY: compiled code has just passed the reference.
    entry(t, |t| t.non_null(object).and_then(|object| unsafe { t.lock_in_frame(object, Frame::anchored(t)) }));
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
    t.clone_in_buffer(original)
}

/// What [`array_copy`] answers if the copy would keep a pause waiting. It is even, like every refusal.
pub const LONG_COPY: u32 = 2;

/// `System.arraycopy` as a leaf: 1, or 0 if it must throw, or [`LONG_COPY`]. After a refusal the native method, called
/// next, has the whole effect.
pub extern "C" fn array_copy(source: Option<Obj>, from: i32, target: Option<Obj>, to: i32, count: i32) -> u32 {
    let (Some(source), Some(target)) = (source, target) else { return 0 };
    match (ArrayCopy { source, from, target, to, count }).run() {
        Ok(()) => 1,
        Err(Refusal::Long { .. }) => LONG_COPY,
        Err(_) => 0,
    }
}
