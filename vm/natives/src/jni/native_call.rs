//! Calling a native method from the interpreter. A warm one has a [stub](crate::stubs) instead.
//!
//! The System V convention fills integer registers, vector registers and the stack independently, and the caller
//! cleans up. So every C function can be called as one that takes all the registers and a block of stack words.

use super::Registers;
use super::binding::Binding;
use crate::builtins::Builtin;
use rjava_arch::float_mode;
use rjava_classfile::Kind;
use rjava_heap::Slot;
use rjava_runtime::execution::Arguments;
use rjava_runtime::{Method, Result, Thread, Value};

/// Room for the stack arguments of nearly all methods, and of all.
const FEW_WORDS: usize = 8;
const MOST_WORDS: usize = 256;
/// What the integer registers hold besides the `JNIEnv *` and a class.
const FREE_REGISTERS: usize = 4;

pub fn call_native(t: &mut Thread, method: &'static Method, arguments: Arguments) -> Result<Value> {
    let binding = Binding::of(method);
    match binding.builtin {
        Some(builtin) => call_builtin(t, builtin, arguments),
        None => call_library(t, method, arguments),
    }
}

/// Calls the method's C function. A built-in native may leave its rare cases to that.
#[inline]
pub(crate) fn call_library(t: &mut Thread, method: &'static Method, arguments: Arguments) -> Result<Value> {
    let binding = Binding::of(method);
    let function = binding.function(t, method)?;
    let result = if binding.kinds.len() <= FREE_REGISTERS + FEW_WORDS {
        call::<FEW_WORDS>(t, function, method, binding.kinds, arguments)
    } else {
        call_with_many(t, function, method, binding.kinds, arguments)
    };
    if binding.resets_float_mode {
        float_mode::reset();
    }
    let raw = if matches!(method.result, Kind::Float | Kind::Double) { result.float.to_bits() } else { result.integer };
    // SAFETY: the library declares the function as the method's descriptor says.
    unsafe { take_result(t, method.result, raw).map(|bits| Value::from_bits(t, method.result, bits)) }
}

/// It may call C code, which may make local references.
#[inline]
pub(crate) fn call_builtin(t: &mut Thread, builtin: Builtin, arguments: Arguments) -> Result<Value> {
    let result = builtin(t, arguments);
    t.end_local_frames();
    result
}

/// Ends the call of a C function, and with it the function's local references. Gives the bits of a frame's slot.
///
/// # Safety
/// `raw` is what it has returned: a value of that kind, or anything if an exception is pending.
#[inline]
pub(crate) unsafe fn take_result(t: &mut Thread, kind: Kind, raw: u64) -> Result<u64> {
    // SAFETY: by the caller's word.
    let bits = t.check().map(|()| unsafe { java_bits(kind, raw) });
    t.end_local_frames();
    bits
}

/// A C value as the bits of a frame's slot. Any nonzero `jboolean` is true.
///
/// # Safety
/// If `kind` is `Reference`, `raw` is a `jobject`.
#[inline]
pub(super) unsafe fn java_bits(kind: Kind, raw: u64) -> u64 {
    match kind {
        Kind::Boolean => (raw as u8 != 0).into(),
        Kind::Reference => {
            // SAFETY: by the caller's word.
            unsafe { (raw as *const Slot).as_ref() }.and_then(Slot::get).map_or(0, |it| it.bits().into())
        }
        _ => raw,
    }
}

/// Too large for registers, so it is passed on the stack.
#[repr(C)]
struct Stack<const WORDS: usize>([u64; WORDS]);

#[rustfmt::skip]
type Function<const WORDS: usize> = unsafe extern "C" fn(
    u64, u64, u64, u64, u64, u64, f64, f64, f64, f64, f64, f64, f64, f64, Stack<WORDS>,
) -> Registers;

/// Apart, or its kibibytes of stack would be taken at every level of a recursion through native code or a loader.
#[inline(never)]
fn call_with_many(t: &mut Thread, function: usize, method: &Method, kinds: &[Kind], arguments: Arguments) -> Registers {
    call::<MOST_WORDS>(t, function, method, kinds, arguments)
}

#[inline(always)]
fn call<const WORDS: usize>(
    t: &mut Thread,
    function: usize,
    method: &Method,
    kinds: &[Kind],
    arguments: Arguments,
) -> Registers {
    let address = |slot: &Slot| std::ptr::from_ref(slot).expose_provenance() as u64;
    let (mut integers, mut floats, mut stack) = ([t.address() as u64; 6], [0; 8], [0; WORDS]);
    if method.access.is_static() {
        integers[1] = address(&method.class().mirror);
    }
    let mut free_integers = integers[1 + usize::from(method.access.is_static())..].iter_mut();
    let (mut free_floats, mut free_stack, mut slot) = (floats.iter_mut(), stack.iter_mut(), 0);
    for &kind in kinds {
        let (register, bits) = match kind {
            Kind::Float | Kind::Double => (free_floats.next(), arguments.bits(slot)),
            Kind::Reference => (free_integers.next(), arguments.handle(slot).map_or(0, |it| address(it.slot()))),
            _ => (free_integers.next(), arguments.bits(slot)),
        };
        *register.or_else(|| free_stack.next()).expect("room for every argument") = bits;
        slot += kind.slots();
    }
    let (i, f) = (integers, floats.map(f64::from_bits));
    // SAFETY: the library declares the function as the method's descriptor says, and it ignores what else it is given.
    t.natively(|| unsafe {
        let function = std::mem::transmute::<usize, Function<WORDS>>(function);
        function(i[0], i[1], i[2], i[3], i[4], i[5], f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], Stack(stack))
    })
}
