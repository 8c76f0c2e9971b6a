//! `Object`'s natives, and the hot ones of `System`, `Thread` and their neighbours.

use crate::exports::callers::{caller_class, class_at_depth};
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::clock::{current_time_millis, nano_time};
use rjava_runtime::object::strings;
use rjava_runtime::{Handle, Result, Thread, backtrace, known};
use std::time::Duration;

pub fn refers_to(t: &Thread, reference: Handle, object: Option<Handle>) -> bool {
    reference.get(t).reference(known().reference.referent) == object.map(|object| object.get(t))
}

fn duration(t: &mut Thread, amount: i64, unit: fn(u64) -> Duration) -> Result<Duration> {
    u64::try_from(amount).map(unit).map_err(|_| t.throw(IllegalArgument, "timeout value is negative"))
}

fn wait(t: &mut Thread, object: Handle, milliseconds: i64) -> Result<()> {
    let timeout = duration(t, milliseconds, Duration::from_millis)?;
    t.wait(object, Some(timeout).filter(|timeout| !timeout.is_zero()))
}

builtins! {
    OBJECT = "java/lang/Object";

    fn getClass(t, this: Handle) -> Handle {
        Ok(this.class(t).handle(t))
    }

    fn hashCode(t, this: Handle) -> i32 {
        Ok(this.get(t).identity_hash(t))
    }

    fn clone(t, this: Handle) -> Handle {
        t.clone_object(this)
    }

    fn notify(t, this: Handle) {
        t.notify(this, false)
    }

    fn notifyAll(t, this: Handle) {
        t.notify(this, true)
    }

    fn wait(t, this: Handle, milliseconds: i64) {
        wait(t, this, milliseconds)
    }

    fn wait0(t, this: Handle, milliseconds: i64) {
        wait(t, this, milliseconds)
    }
}

builtins! {
    SYSTEM = "java/lang/System";

    fn arraycopy(t, source: Handle, from: i32, target: Handle, to: i32, count: i32) {
        t.copy_array(source, from, target, to, count)
    }

    fn identityHashCode(t, object: Option<Handle>) -> i32 {
        Ok(object.map_or(0, |object| object.get(t).identity_hash(t)))
    }

    fn nanoTime(t) -> i64 {
        Ok(nano_time())
    }

    fn currentTimeMillis(t) -> i64 {
        Ok(current_time_millis())
    }
}

builtins! {
    THREAD = "java/lang/Thread";

    fn currentThread(t) -> Option<Handle> {
        Ok(Handle::of_root(&t.record().current))
    }

    fn sleep(t, milliseconds: i64) {
        let duration = duration(t, milliseconds, Duration::from_millis)?;
        t.sleep(duration)
    }

    fn sleep0(t, nanoseconds: i64) {
        let duration = duration(t, nanoseconds, Duration::from_nanos)?;
        t.sleep(duration)
    }

    fn sleepNanos0(t, nanoseconds: i64) {
        let duration = duration(t, nanoseconds, Duration::from_nanos)?;
        t.sleep(duration)
    }

    fn holdsLock(t, object: Handle) -> bool {
        Ok(t.holds_lock(object.get(t)))
    }
}

builtins! {
    THROWABLE = "java/lang/Throwable";

    fn fillInStackTrace(t, this: Handle) -> Handle {
        backtrace::fill_in(t, this).map(|()| this)
    }
}

builtins! {
    STRING = "java/lang/String";

    fn intern(t, this: Handle) -> Handle {
        Ok(t.handle(strings::intern(t, this.get(t))))
    }
}

builtins! {
    REFERENCE = "java/lang/ref/Reference";

    fn refersTo0(t, this: Handle, object: Option<Handle>) -> bool {
        Ok(refers_to(t, this, object))
    }

    fn clear0(t, this: Handle) {
        this.set_field(t, known().reference.referent, None);
        Ok(())
    }
}

pub(super) const PHANTOM_REFERENCE: super::Table = ("java/lang/ref/PhantomReference", REFERENCE.1);

pub(super) const CALLER: super::Table = (
    "jdk/internal/reflect/Reflection",
    &[("getCallerClass", |t, arguments| {
        let class = match super::running(arguments).argument_slots {
            0 => caller_class(t)?,
            _ => class_at_depth(t, arguments.bits(0) as u32 as usize),
        };
        Ok(class.map(|class| class.handle(t)).into())
    })],
);

builtins! {
    FLOAT = "java/lang/Float";

    fn floatToRawIntBits(t, bits: i32) -> i32 {
        Ok(bits)
    }

    fn intBitsToFloat(t, value: f32) -> f32 {
        Ok(value)
    }
}

builtins! {
    DOUBLE = "java/lang/Double";

    fn doubleToRawLongBits(t, bits: i64) -> i64 {
        Ok(bits)
    }

    fn longBitsToDouble(t, value: f64) -> f64 {
        Ok(value)
    }
}

builtins! {
    STRICT_MATH = "java/lang/StrictMath";

    fn sqrt(t, value: f64) -> f64 {
        Ok(value.sqrt())
    }
}
