//! What a site's state asks of the runtime, besides frames and objects. With these links, code can leave out work that
//! only a slow path or a deoptimization would miss.

use super::code::{Stopped, Value};
use crate::ir::Part;
use rjava_classfile::Kind;
use rjava_heap::{ARRAY_BASE_OFFSET, Ref};
use rjava_runtime::object::Order;
use rjava_runtime::threads::yielding::MOST_UNPOLLED_BYTES;
use rjava_runtime::{Class, Obj, Thread};

/// Whether the site is that of an allocation which belongs to another instruction.
pub fn is_replayed(stopped: Stopped) -> bool {
    links(stopped).any(|(part, _)| part == Part::Replay)
}

/// Does the stores and unlocking that the code has put off, since it will not go on.
pub fn catch_up(t: &mut Thread, stopped: Stopped) {
    for (part, values) in links(stopped) {
        match part {
            Part::Write(offset, kind) if bits(stopped, values[1], kind) != bits(stopped, values[2], kind) => {
                let (holder, value) = (object(stopped, values[0]), bits(stopped, values[1], kind));
                // SAFETY: the compiled code would have stored that value there.
                unsafe { Obj::from_raw(holder).store_bits(offset as usize, kind, Order::Plain, value) };
            }
            // Only a stray `MonitorExit` through JNI can have taken the lock away.
            Part::Unlock if t.unlock_in_frame(object(stopped, values[0]), stopped.frame).is_err() => {
                t.take_pending();
            }
            Part::Unfilled => {
                // SAFETY: no safepoint comes before it has been zeroed.
                let array = unsafe { Obj::from_raw(object(stopped, values[0])) };
                let bytes = array.length() << array.class().layout.element_shift;
                // SAFETY: those are its elements, which are primitives that no other thread knows of.
                unsafe { std::ptr::write_bytes((array.raw().address() + ARRAY_BASE_OFFSET) as *mut u8, 0, bytes) };
            }
            _ => {}
        }
    }
}

/// Allocates an array that the code will fill, if that takes no safepoint.
pub fn new_unfilled_array(t: &Thread, stopped: Stopped, class: &'static Class, length: i32) -> Option<Ref> {
    let (_, values) = links(stopped).find(|&(part, _)| part == Part::Filled)?;
    // A longer copy deoptimizes, and zeroing the array then would keep a pause waiting. So would zeroing its rest now.
    if (length as u32 as usize) << class.layout.element_shift > MOST_UNPOLLED_BYTES {
        return None;
    }
    // SAFETY: the code copies that many elements before its next safepoint, or else `catch_up` zeroes them.
    unsafe { t.new_unfilled_array(class, length, bits(stopped, values[0], Kind::Int) as i32) }
}

/// Whether a field that was read before a loop has been changed during this safepoint, or before it.
pub fn has_changed(stopped: Stopped) -> bool {
    links(stopped).any(|(part, values)| {
        let Part::Unchanged(offset) = part else { return false };
        // SAFETY: the compiled code has read that field.
        let now =
            unsafe { Obj::from_raw(object(stopped, values[0])).load_bits(offset as usize, Kind::Int, Order::Acquire) };
        u64::from(now as u32) != bits(stopped, values[1], Kind::Int)
    })
}

/// A collection may have made them old.
pub fn cover_new_objects(stopped: Stopped) {
    for (_, values) in links(stopped).filter(|&(part, _)| part == Part::Cover) {
        // SAFETY: no safepoint comes before the code goes on.
        rjava_runtime::vm().heap.cover(unsafe { object(stopped, values[0]).follow() });
    }
}

fn links(stopped: Stopped) -> impl Iterator<Item = (Part, &'static [u32])> {
    stopped.code.tables.chain(stopped.site).take_while(|(part, _)| !matches!(part, Part::Frame(_)))
}

fn bits(stopped: Stopped, home: u32, kind: Kind) -> u64 {
    let Value::Bits(bits) = stopped.value(home) else { unreachable!("these links come after escape analysis") };
    if kind.bytes() == 8 { bits } else { u64::from(bits as u32) }
}

/// Good until the next safepoint.
fn object(stopped: Stopped, home: u32) -> Ref {
    // SAFETY: the value is a reference, which collections keep current.
    unsafe { Ref::from_bits(bits(stopped, home, Kind::Reference) as u32) }.expect("an object that has been checked")
}
