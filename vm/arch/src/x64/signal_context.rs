//! The registers that the kernel hands to a signal's handler, in `uc_mcontext.gregs`.

pub type Registers = [i64; 23];

pub const FRAME_POINTER: usize = 10;
pub const STACK_POINTER: usize = 15;
pub const PC: usize = 16;

/// The names of the first ones.
pub fn names() -> impl Iterator<Item = &'static str> {
    "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip flags".split(' ')
}
