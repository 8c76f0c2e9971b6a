//! The Java Native Interface.
//!
//! A `jmethodID` or `jfieldID` holds the address of the member's record in its lower half. Since the record gives the member's type, one
//! function serves a whole family such as `Get<Type>Field`: it answers in both result registers (see [`Registers`]).

#[macro_use]
mod x64;

mod arrays;
mod attachment;
mod binding;
mod calls;
mod classes;
mod exceptions;
mod invocation;
mod members;
mod native_call;
mod prefixes;
mod printf;
mod references;
mod shortcuts;
mod strings;
mod table;

pub use attachment::attach_with;
pub(crate) use binding::{Binding, offer_to_wrapper};
pub(crate) use invocation::attach_until_thread_ends;
pub use invocation::{is_destroyed, java_vm, offer_other_interfaces};
pub use native_call::call_native;
pub(crate) use native_call::{call_builtin, call_library, take_result};
pub use prefixes::set_native_prefixes;
pub use table::{function_table, replaceable_functions};

use crate::bridge::{FromC, IntoC};
use rjava_arch::float_mode::DefaultMode;
use rjava_runtime::{Field, Method, Result, Thread, Thrown, Value};

/// `rax` and `xmm0`, which is how the C convention returns this structure.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Registers {
    integer: u64,
    float: f64,
}

impl IntoC for Value {
    type Raw = Registers;
    const FAILED: Registers = Registers { integer: 0, float: 0.0 };

    #[inline]
    fn into_c(self, t: &Thread) -> Registers {
        let bits = match self {
            Value::Reference(object) => object.into_c(t).expose_provenance() as u64,
            Value::Int(value) => i64::from(value) as u64,
            _ => self.to_bits(),
        };
        Registers { integer: bits, float: f64::from_bits(bits) }
    }
}

/// # Safety
/// It is null, a `jmethodID` or a `jfieldID`.
#[inline(always)]
unsafe fn record_of<T>(id: *const T) -> Option<&'static T> {
    // SAFETY: by the caller's word.
    unsafe { (id.addr() as u32 as usize as *const T).as_ref() }
}

macro_rules! passed_by_address {
    ($($record:ty => $id:expr),*) => {$(
        impl FromC for &'static $record {
            type Raw = *const $record;

            #[inline]
            unsafe fn from_c(t: &mut Thread, raw: Self::Raw) -> Result<Self> {
                // SAFETY: by the caller's word.
                t.non_null(unsafe { record_of(raw) })
            }
        }

        impl IntoC for &'static $record {
            type Raw = *const $record;
            const FAILED: Self::Raw = std::ptr::null();

            fn into_c(self, _: &Thread) -> Self::Raw {
                std::ptr::without_provenance($id(self) as usize)
            }
        }
    )*};
}

passed_by_address!(Method => Method::id, Field => rjava_runtime::meta::address_of);

/// A C string that may be null.
type Text = Option<&'static [u8]>;

/// Runs what may run Java code with any pending exception set aside, since libraries do make such calls against the
/// rules. That exception is pending again afterwards, unless a new one is. The caller's floating-point mode is set aside
/// too; reading that is as slow as a simple JNI function, so those do without.
#[inline]
fn undisturbed<R>(t: &mut Thread, body: impl FnOnce(&mut Thread) -> Result<R>) -> Result<R> {
    let _mode = DefaultMode::enter();
    let earlier = t.take_pending();
    body(t).inspect(|_| _ = earlier.map(|exception| t.rethrow(exception)))
}

/// The `int` result of functions that report failure both by -1 and by an exception.
fn status(outcome: Result<()>) -> Result<i32> {
    Ok(outcome.map_or(jni_sys::JNI_ERR, |()| jni_sys::JNI_OK))
}

/// Memory that C gives back through a `Release...` function, which frees it.
///
/// # Safety
/// `is_copy` is null or valid.
unsafe fn allocate_for_c(bytes: usize, is_copy: *mut u8) -> Option<*mut u8> {
    // SAFETY: any size may be asked for; `is_copy` is the caller's.
    unsafe {
        let memory = Some(libc::malloc(bytes.max(1)).cast::<u8>()).filter(|memory| !memory.is_null())?;
        is_copy.as_mut().into_iter().for_each(|flag| *flag = 1);
        Some(memory)
    }
}

fn throw_out_of_c_heap(t: &mut Thread) -> Thrown {
    t.throw(rjava_runtime::Exception::OutOfMemory, "C heap space")
}
