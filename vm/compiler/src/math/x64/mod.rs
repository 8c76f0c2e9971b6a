//! The functions' entries, and their versions for processors with FMA.

use super::{HUGE_ANGLE, fused};
use crate::intrinsics::Function;
use rjava_arch::assembler::Assembler;
use rjava_arch::convention::ARGUMENTS;
use rjava_arch::operand::{RAX, Width::W64, Xmm};

/// `None` if it has no such version, or the processor cannot run it.
pub(super) fn fused_version(function: Function) -> Option<*const ()> {
    macro_rules! version {
        ($name:ident for $magnitude:expr, $range:expr) => {{
            #[target_feature(enable = "fma")]
            extern "C" fn call(x: f64) -> f64 {
                if $range.contains(&$magnitude(x)) { fused::$name(x) } else { libm::$name(x) }
            }
            call as *const ()
        }};
    }
    let version = match function {
        Function::Sin => version!(sin for f64::abs, ..HUGE_ANGLE),
        Function::Cos => version!(cos for f64::abs, ..HUGE_ANGLE),
        Function::Tan => version!(tan for f64::abs, ..HUGE_ANGLE),
        Function::Log10 => version!(log10 for f64::from, f64::MIN_POSITIVE..=f64::MAX),
        Function::Cbrt => version!(cbrt for f64::abs, 1e-270..1e270),
        _ => return None,
    };
    (rjava_runtime::vm().options.flags.avx_level() >= 2).then_some(version)
}

pub(crate) fn entry(function: Function) -> Assembler {
    let mut a = Assembler::new();
    let slots = if function == Function::MultiplyAddFloats { 1 } else { 2 };
    (0..3).for_each(|index| a.mov_to_xmm(W64, Xmm(index), ARGUMENTS[slots * usize::from(index)]));
    rjava_arch::stubs::set_anchor(&mut a);
    a.push(RAX);
    a.call_far(function.address() as usize);
    a.pop(RAX);
    a.mov_from_xmm(W64, RAX, Xmm(0));
    a.ret();
    a
}
