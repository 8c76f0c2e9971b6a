//! The x86-64 target.
//!
//! The [`Selector`](selector::Selector) turns each node into instructions. It states their operands, and leaves for each
//! a closure that the [`Emitter`](emitter::Emitter) runs once those have their places, so constraints and encoding
//! stand side by side. `rax` and `xmm15` are never allocated: any instruction may use them.

mod addresses;
mod arithmetic;
mod calls;
mod conditions;
mod control;
mod emitter;
mod floats;
mod interfaces;
mod memory;
mod moves;
mod objects;
mod selector;
pub mod stubs;
pub mod vector;
mod vectors;

pub(super) use emitter::write;
pub use interfaces::purge_dead_classes;
pub(super) use selector::select;

use super::lir::Register;
use rjava_arch::operand::{RAX, Xmm};
use rjava_runtime::vm;
use std::sync::LazyLock;

/// General registers have their own numbers, and `xmm0` is this.
const FIRST_XMM: Register = 16;
const SCRATCH_XMM: Xmm = Xmm(15);

/// Those that C preserves come first, then those that are rarely arguments.
pub(super) const GENERAL: &[Register] = &[3, 12, 13, 14, 11, 10, 7, 9, 8, 1, 2, 6];
pub(super) const VECTOR: &[Register] = &[16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30];
/// Of each class.
pub(super) const SCRATCH: [Register; 2] = [RAX.0, FIRST_XMM + SCRATCH_XMM.0];

pub(super) fn name_of(register: Register) -> String {
    match register {
        ..8 => ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"][usize::from(register)].to_owned(),
        8..FIRST_XMM => format!("r{register}"),
        _ => format!("xmm{}", register - FIRST_XMM),
    }
}

#[derive(Clone, Copy)]
pub struct Cpu {
    /// AVX2, and what came with it: FMA, BMI, LZCNT, POPCNT and SSE4. Otherwise only SSE2 is used.
    pub is_modern: bool,
    /// `pext` and `pdep`, which AMD's processors before Zen 3 run in microcode. Those lack VAES.
    pub packs_bits_quickly: bool,
}

pub fn cpu() -> Cpu {
    static CPU: LazyLock<Cpu> = LazyLock::new(|| {
        use std::is_x86_feature_detected as has;
        let is_modern = vm().options.flags.avx_level() >= 2;
        Cpu { is_modern, packs_bits_quickly: is_modern && (!has!("sse4a") || has!("vaes")) }
    });
    *CPU
}
