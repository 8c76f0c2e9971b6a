//! The rest of `Unsafe`: layouts, classes and parking.

use crate::reflection::{field_of, internal_name};
use rjava_heap::ARRAY_BASE_OFFSET;
use rjava_runtime::Exception::{ArrayIndexOutOfBounds, IllegalArgument, Internal, Named};
use rjava_runtime::clock::current_time_millis;
use rjava_runtime::loading::{Definition, define};
use rjava_runtime::object::strings;
use rjava_runtime::{Class, Field, Handle, JavaThread, Loader, Result, Thread};
use std::time::Duration;

fn field(t: &mut Thread, reflected: Handle, is_static: bool) -> Result<&'static Field> {
    let field = field_of(t, reflected)?;
    if field.access.is_static() == is_static { Ok(field) } else { Err(t.throw_bare(IllegalArgument)) }
}

fn element_bytes(t: &mut Thread, array: &Class) -> Result<i32> {
    array
        .element_kind()
        .map(|kind| kind.bytes() as i32)
        .ok_or_else(|| t.throw_bare(Named("java/io/InvalidClassException")))
}

fn patience(is_absolute: bool, time: i64) -> Option<Duration> {
    match time {
        _ if is_absolute => Some(Duration::from_millis(time.saturating_sub(current_time_millis()).max(0) as u64)),
        0 => None,
        _ => Some(Duration::from_nanos(time.max(0) as u64)),
    }
}

c_functions! {
    fn park_through_jni(t, _this: crate::bridge::Object, is_absolute: bool, time: i64) {
        t.park(patience(is_absolute, time));
        Ok(())
    }
}

builtins! {
    UNSAFE = "jdk/internal/misc/Unsafe";

    // Built-in natives are found by name, but profilers get the address of `park` here in order to wrap it.
    fn registerNatives(t) {
        crate::jni::offer_to_wrapper(t, c"park", c"(ZJ)V", park_through_jni as *const ());
        Ok(())
    }

    fn objectFieldOffset0(t, this: (), reflected: Handle) -> i64 {
        Ok(field(t, reflected, false)?.offset.into())
    }

    fn staticFieldOffset0(t, this: (), reflected: Handle) -> i64 {
        Ok(field(t, reflected, true)?.offset.into())
    }

    fn staticFieldBase0(t, this: (), reflected: Handle) -> Handle {
        Ok(field(t, reflected, true)?.class().handle(t))
    }

    fn objectFieldOffset1(t, this: (), class: &'static Class, name: Handle) -> i64 {
        let name = strings::to_mutf8(name.get(t));
        let field = class.fields().iter().find(|field| field.name.0 == name);
        field.map(|field| field.offset.into()).ok_or_else(|| t.throw_bare(Internal))
    }

    fn arrayBaseOffset0(t, this: (), class: &'static Class) -> i32 {
        element_bytes(t, class).map(|_| ARRAY_BASE_OFFSET as i32)
    }

    fn arrayIndexScale0(t, this: (), class: &'static Class) -> i32 {
        element_bytes(t, class)
    }

    fn shouldBeInitialized0(t, this: (), class: &'static Class) -> bool {
        Ok(!class.is_initialized())
    }

    fn ensureClassInitialized0(t, this: (), class: &'static Class) {
        class.initialize(t)
    }

    fn allocateInstance(t, this: (), class: &'static Class) -> Handle {
        t.new_instance(class)
    }

    fn defineClass0(t, this: (), name: Option<Handle>, array: Handle, start: i32, length: i32, loader: Option<Handle>, domain: Option<Handle>) -> Handle {
        let bytes = array.get(t).elements::<u8>().get(start as usize..).and_then(|rest| rest.get(..length as usize)).map(|bytes| bytes.iter().map(|byte| byte.get()).collect::<Vec<_>>());
        let bytes = bytes.ok_or_else(|| t.throw_bare(ArrayIndexOutOfBounds))?;
        let (name, loader) = (name.map(|name| internal_name(t, name)), Loader::of(t, loader));
        Ok(define(t, loader, &bytes, Definition::new(name.as_deref(), None, domain, None))?.handle(t))
    }

    fn throwException(t, this: (), exception: Handle) {
        Err(t.rethrow(exception))
    }

    fn park(t, this: (), is_absolute: bool, time: i64) {
        t.park(patience(is_absolute, time));
        Ok(())
    }

    fn unpark(t, this: (), thread: Option<Handle>) {
        thread.and_then(|thread| JavaThread::of(thread.get(t))).inspect(|record| record.unpark());
        Ok(())
    }

    fn getLoadAverage0(t, this: (), results: Handle, count: i32) -> i32 {
        let mut averages = [0.0; 3];
        // SAFETY: there is room for three.
        let found = unsafe { libc::getloadavg(averages.as_mut_ptr(), count.min(3)) };
        results.get(t).set_elements(0, &averages[..found.max(0) as usize]);
        Ok(found)
    }
}

builtins! {
    VECTORS = "jdk/internal/vm/vector/VectorSupport";

    fn registerNatives(t) -> i32 {
        Ok(0)
    }

    fn getMaxLaneCount(t, element: &'static Class) -> i32 {
        let lanes = || rjava_runtime::vm().options.flags.vector_bytes() / element.kind.bytes().max(1);
        Ok(if element.is_primitive() { lanes() as i32 } else { -1 })
    }

    // The library asks only in order to choose among the routines of a library that is never loaded.
    fn getCPUFeatures(t) -> Handle {
        t.new_string("")
    }
}
