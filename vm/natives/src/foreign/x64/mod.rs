//! The machine code on either side of a foreign call.

use rjava_arch::assembler::Assembler;
use rjava_arch::operand::{R10, R11};
use std::arch::naked_asm;

/// Integer registers by their number in an instruction, and the low words of xmm0 to xmm7.
#[repr(C)]
#[derive(Default)]
pub struct Registers {
    pub integers: [u64; 16],
    pub vectors: [u64; 8],
}

/// Calls the function in r10 with those argument registers and stack words, and stores the result registers.
///
/// # Safety
/// They are what the function takes, and `words` is even.
#[unsafe(naked)]
pub unsafe extern "C" fn call(registers: &mut Registers, stack: *const u64, words: usize) {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "push rbx",
        "push rbx",
        "mov rbx, rdi",
        "2:",
        "sub rdx, 1",
        "jb 3f",
        "push qword ptr [rsi + 8 * rdx]",
        "jmp 2b",
        "3:",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, qword ptr [rbx + 128 + 8 * \\n]",
        ".endr",
        "mov rax, [rbx]",
        "mov rcx, [rbx + 8]",
        "mov rdx, [rbx + 16]",
        "mov rsi, [rbx + 48]",
        "mov rdi, [rbx + 56]",
        "mov r8, [rbx + 64]",
        "mov r9, [rbx + 72]",
        "call qword ptr [rbx + 80]",
        "mov [rbx], rax",
        "mov [rbx + 16], rdx",
        "movq qword ptr [rbx + 128], xmm0",
        "movq qword ptr [rbx + 136], xmm1",
        "mov rbx, [rbp - 8]",
        "leave",
        "ret",
    )
}

/// Jumped to from C with a plan in r10. Has `upcall::serve` turn the argument registers into result registers.
#[unsafe(naked)]
pub unsafe extern "C" fn receive() {
    naked_asm!(
        "push rbp", "mov rbp, rsp", "sub rsp, {size}",
        "mov [rsp + 8], rcx", "mov [rsp + 16], rdx", "mov [rsp + 48], rsi", "mov [rsp + 56], rdi", "mov [rsp + 64], r8",
        "mov [rsp + 72], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movq qword ptr [rsp + 128 + 8 * \\n], xmm\\n", ".endr",
        "mov rdi, r10", "mov rsi, rsp", "lea rdx, [rbp + 16]", "call {serve}",
        "mov rax, [rsp]", "mov rdx, [rsp + 16]", "movq xmm0, qword ptr [rsp + 128]", "movq xmm1, qword ptr [rsp + 136]",
        "leave", "ret",
        size = const size_of::<Registers>(),
        serve = sym super::upcall::serve,
    )
}

/// Leads to [`receive`] with the address of a plan.
pub fn upcall_stub(plan: usize) -> Assembler {
    let mut stub = Assembler::new();
    stub.note(rjava_arch::stance::Stance::Anchored);
    stub.mov_imm(R10, plan as i64);
    stub.mov_imm(R11, receive as *const () as i64);
    stub.jump_indirect(R11);
    stub
}
