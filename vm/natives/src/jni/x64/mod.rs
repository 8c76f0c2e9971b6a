//! C's variable arguments on x86-64 System V, which stable Rust can neither receive nor read.

/// Defines a C-variadic function with `$fixed` integer parameters. It calls `$target` with them and, in the next
/// argument register, a `va_list` of the rest.
macro_rules! variadic {
    ($(#[$meta:meta])* fn $name:ident($fixed:literal, ... in $register:literal) = $target:path) => {
        $(#[$meta])*
        #[unsafe(naked)]
        pub(super) unsafe extern "C" fn $name() {
            // The list lies at 0, the integer registers at 32 and the vector registers at 80.
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 216",
                ".cfi_adjust_cfa_offset 216",
                "mov [rsp + 48], rdx", "mov [rsp + 56], rcx", "mov [rsp + 64], r8", "mov [rsp + 72], r9",
                "movaps [rsp + 80], xmm0", "movaps [rsp + 96], xmm1", "movaps [rsp + 112], xmm2",
                "movaps [rsp + 128], xmm3", "movaps [rsp + 144], xmm4", "movaps [rsp + 160], xmm5",
                "movaps [rsp + 176], xmm6", "movaps [rsp + 192], xmm7",
                "mov dword ptr [rsp], {fixed_bytes}",
                "mov dword ptr [rsp + 4], 48",
                "lea rax, [rsp + 224]",
                "mov [rsp + 8], rax",
                "lea rax, [rsp + 32]",
                "mov [rsp + 16], rax",
                concat!("mov ", $register, ", rsp"),
                "call {target}",
                "add rsp, 216",
                ".cfi_adjust_cfa_offset -216",
                "ret",
                ".cfi_endproc",
                fixed_bytes = const $fixed * 8,
                target = sym $target,
            )
        }
    };
}

/// What a `va_list` points to.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u64,
}

const INTEGERS_END: u32 = 48;
const FLOATS_END: u32 = 176;

impl VaList {
    /// The bits of the next argument: a `double` if `is_float`, else an integer or a pointer.
    ///
    /// # Safety
    /// There is such an argument.
    pub(super) unsafe fn next(&mut self, is_float: bool) -> u64 {
        let (offset, end, step) = if is_float {
            (&mut self.float_offset, FLOATS_END, 16)
        } else {
            (&mut self.integer_offset, INTEGERS_END, 8)
        };
        // SAFETY: by the caller's word, the argument is where the convention puts it.
        unsafe {
            if *offset < end {
                *offset += step;
                *self.registers.byte_add((*offset - step) as usize)
            } else {
                self.stack = self.stack.add(1);
                *self.stack.sub(1)
            }
        }
    }
}
