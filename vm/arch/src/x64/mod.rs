//! x86-64 Linux.

pub mod assembler;
pub mod convention;
pub mod float_mode;
pub mod instruction;
pub mod operand;
pub mod patching;
pub mod signal_context;
pub mod stance;
pub mod stubs;

/// Into every level of the cache. Any address will do.
#[inline(always)]
pub fn prefetch(address: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch is only a hint and cannot fault.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
}

/// Calls `run`, which must not return, on another stack.
///
/// # Safety
/// `top` is the end of memory that nothing else uses.
#[unsafe(naked)]
pub unsafe extern "C" fn switch_stack(work: &&dyn Fn(), run: extern "C" fn(&&dyn Fn()), top: *mut u128) -> ! {
    // The directives let the native stack trace lead back to the crashed code.
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        "mov rbp, rsp",
        ".cfi_def_cfa rbp, 16",
        ".cfi_offset rbp, -16",
        "mov rsp, rdx",
        "call rsi",
        "ud2",
        ".cfi_endproc",
    )
}
