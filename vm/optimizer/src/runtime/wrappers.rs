//! Making an object of the Vector API for a frame that is deoptimized.

use crate::ir::{Purpose, Wrapper};
use rjava_classfile::Kind;
use rjava_heap::{ARRAY_BASE_OFFSET, Ref};
use rjava_runtime::object::Order;
use rjava_runtime::{Obj, Result, Thread, known};

/// `vector` starts with the lanes, as they were in their register.
pub fn make_wrapper(t: &mut Thread, wrapper: Wrapper, vector: &[u8]) -> Result<Ref> {
    let (class, lanes) = (known().primitive_array(wrapper.element_kind()), wrapper.lanes);
    let raw = t.new_raw_array(class, lanes.count.into())?;
    // SAFETY: there has been no safepoint since it was allocated.
    let array = t.handle(unsafe { Obj::from_raw(raw) });
    let (step, kept) = if wrapper.purpose == Purpose::Mask { (lanes.kind.bytes(), 1) } else { (1, u8::MAX) };
    for (index, byte) in vector[..lanes.bytes()].iter().step_by(step).enumerate() {
        // SAFETY: the array has that many bytes.
        unsafe { array.get(t).store_bits(ARRAY_BASE_OFFSET + index, Kind::Byte, Order::Plain, (byte & kept).into()) };
    }
    let raw = t.new_raw_instance(wrapper.class)?;
    let payload = wrapper.payload().typed().expect("a field that holds a reference");
    // SAFETY: as for the array.
    unsafe { Obj::from_raw(raw) }.set_reference(payload, Some(array.get(t)));
    Ok(raw)
}
