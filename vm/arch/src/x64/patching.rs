//! Changes to code that has been installed.

pub const CALL_BYTES: usize = 5;

/// # Safety
/// [`CALL_BYTES`] of code lie there, which no thread is running.
pub unsafe fn write_call(at: usize, target: usize) {
    // SAFETY: by the caller's word.
    unsafe {
        (at as *mut u8).write(0xe8);
        ((at + 1) as *mut u32).write_unaligned(target.wrapping_sub(at + CALL_BYTES) as u32);
    }
}

/// Changes the target of the call that returns to `site`, which other threads may be running.
///
/// # Safety
/// The call is live code, and its last four bytes lie in one cache line.
pub unsafe fn redirect_call(site: usize, target: usize) {
    // SAFETY: by the caller's word. A processor fetches either the old target or the new one.
    unsafe { std::arch::asm!("mov [{}], {:e}", in(reg) site - 4, in(reg) target.wrapping_sub(site), options(nostack)) };
}
