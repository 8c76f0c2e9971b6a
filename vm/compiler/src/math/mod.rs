//! `Math`'s transcendental functions, [our own](fused) or the C library's: they are several times as fast as
//! `StrictMath`, and within the one unit in the last place that `Math` allows. They are the methods' entries from the
//! start, so a result does not change when a caller is compiled. So is `fma`, which the library would work out with
//! `BigDecimal`.

mod fused;
mod pairs;
mod x64;

pub(crate) use x64::entry;

use crate::intrinsics::{self, Function};
use rjava_runtime::Class;
use rjava_runtime::execution::code;
use std::ffi::CStr;
use std::sync::LazyLock;

/// Loaded when it is first needed, which most programs never pay for.
fn symbol(name: &CStr) -> *mut libc::c_void {
    // SAFETY: both names are C strings.
    let address = unsafe { libc::dlsym(libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY), name.as_ptr()) };
    assert!(!address.is_null(), "libm.so.6 has no {name:?}");
    address
}

macro_rules! from_c {
    ($name:literal, $($argument:ident),*) => { from_c!($name of f64, $($argument),*) };
    ($name:literal of $type:ty, $($argument:ident),*) => {{
        type Function = extern "C" fn($($argument: $type),*) -> $type;
        // SAFETY: C declares it so.
        static FUNCTION: LazyLock<Function> = LazyLock::new(|| unsafe { std::mem::transmute(symbol($name)) });
        extern "C" fn call($($argument: $type),*) -> $type {
            FUNCTION($($argument),*)
        }
        call
    }};
}

macro_rules! from_crate {
    ($name:ident) => {{
        extern "C" fn call(x: f64) -> f64 {
            libm::$name(x)
        }
        call
    }};
}

/// From about here on, the GNU library loses digits near the multiples of a right angle.
const HUGE_ANGLE: f64 = 1e8;

macro_rules! of_angle {
    ($name:literal, $exact:path) => {{
        extern "C" fn call(angle: f64) -> f64 {
            if angle.abs() < HUGE_ANGLE { from_c!($name, angle)(angle) } else { $exact(angle) }
        }
        call
    }};
}

/// Where `StrictMath` rounds correctly or C differs from Java, the answer is given here.
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    match exponent {
        2.0 => base * base,
        // C makes an exception of a signalling NaN.
        0.0 => 1.0,
        // The sum turns a negative zero into a positive one.
        0.5 if base != f64::NEG_INFINITY => (base + 0.0).sqrt(),
        -1.0 => 1.0 / base,
        // C makes these 1.
        _ if base.abs() == 1.0 && !exponent.is_finite() => f64::NAN,
        _ => from_c!(c"pow", base, exponent)(base, exponent),
    }
}

impl Function {
    pub fn address(self) -> *const () {
        x64::fused_version(self).unwrap_or(match self {
            Function::Sin => of_angle!(c"sin", libm::sin) as _,
            Function::Cos => of_angle!(c"cos", libm::cos) as _,
            Function::Tan => of_angle!(c"tan", libm::tan) as _,
            Function::Exp => from_c!(c"exp", x) as _,
            Function::Log => from_c!(c"log", x) as _,
            Function::Log10 => from_crate!(log10) as _,
            Function::Cbrt => from_crate!(cbrt) as _,
            Function::Pow => pow as _,
            Function::MultiplyAdd => from_c!(c"fma", a, b, c) as _,
            Function::MultiplyAddFloats => from_c!(c"fmaf" of f32, a, b, c) as _,
        })
    }
}

pub fn install_entries(class: &'static Class) {
    for (method, function) in intrinsics::functions_of(class) {
        let mut a = entry(function);
        if let Some(start) = code::install_stub(&mut a, code::Content::Entry(method)) {
            crate::installed::add(method, 0, start..start + a.offset() as usize, &[]);
        }
    }
}
