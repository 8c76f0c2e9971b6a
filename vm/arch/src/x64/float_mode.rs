//! How the processor rounds, whether it flushes tiny numbers to zero, and which floating-point faults trap.
//!
//! Java and Rust both need the default. Native code may change it, and a new thread inherits its creator's.

use std::arch::asm;

/// MXCSR: round to nearest, keep subnormal numbers, mask all traps.
const DEFAULT: u32 = 0x1f80;
/// These only record what has happened.
const STATUS_BITS: u32 = 0x3f;

/// Keeps this thread in the default mode, and gives it the earlier one back when dropped.
pub struct DefaultMode {
    replaced: Option<u32>,
}

impl DefaultMode {
    #[inline]
    pub fn enter() -> DefaultMode {
        DefaultMode { replaced: replace_unless_default() }
    }
}

impl Drop for DefaultMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(mode) = self.replaced {
            write(mode);
        }
    }
}

/// Undoes whatever a native function has left behind.
#[inline]
pub fn reset() {
    replace_unless_default();
}

#[inline]
fn replace_unless_default() -> Option<u32> {
    let mut mode = 0u32;
    // SAFETY: it only stores the register in `mode`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
    if mode & !STATUS_BITS == DEFAULT {
        return None;
    }
    write(DEFAULT);
    Some(mode)
}

#[cold]
fn write(mode: u32) {
    // SAFETY: the value is the default, or was read from the register and is for the native code that had set it.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
}
