//! The inner loop of long multiplication and division.

use super::Vectors;
use std::sync::LazyLock;

/// Adds `a * factor` to the start of `sum`, and returns the carry.
#[inline(always)]
pub fn add_multiple(sum: &mut [u64], a: &[u64], factor: u64) -> u64 {
    static HAS_TWO_CARRIES: LazyLock<bool> =
        LazyLock::new(|| Vectors::detect().is_some() && std::is_x86_feature_detected!("adx"));
    let sum = &mut sum[..a.len()];
    let single = if a.len() >= 4 && *HAS_TWO_CARRIES { a.len() % 4 } else { a.len() };
    let mut carry = 0;
    for at in 0..single {
        (sum[at], carry) = a[at].carrying_mul_add(factor, sum[at], carry);
    }
    if single < a.len() {
        // SAFETY: the processor has the instructions, and both slices have that many groups of four limbs left.
        // The carry flag links the halves of the products, and the overflow flag the additions to the sum.
        unsafe {
            std::arch::asm!(
                "xor {low:e}, {low:e}",
                "2:",
                ".irp at, 0, 16",
                "mulx {high}, {low}, [{a} + \\at]",
                "adcx {low}, {carry}",
                "adox {low}, [{sum} + \\at]",
                "mov [{sum} + \\at], {low}",
                "mulx {carry}, {low}, [{a} + \\at + 8]",
                "adcx {low}, {high}",
                "adox {low}, [{sum} + \\at + 8]",
                "mov [{sum} + \\at + 8], {low}",
                ".endr",
                "lea {a}, [{a} + 32]",
                "lea {sum}, [{sum} + 32]",
                "lea rcx, [rcx - 1]",
                "jrcxz 3f",
                "jmp 2b",
                "3:",
                "adcx {carry}, rcx",
                "adox {carry}, rcx",
                a = inout(reg) a.as_ptr().add(single) => _,
                sum = inout(reg) sum.as_mut_ptr().add(single) => _,
                carry = inout(reg) carry,
                low = out(reg) _,
                high = out(reg) _,
                inout("rcx") a.len() / 4 => _,
                in("rdx") factor,
                options(nostack),
            );
        }
    }
    carry
}
