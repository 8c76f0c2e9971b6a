//! `BigInteger`'s multiplications, on 64-bit limbs. Its arrays hold 32-bit digits, the most significant first.

use super::{Array, answer, part, target};
use crate::backend::cpu;
use smallvec::{SmallVec, smallvec};
use std::sync::LazyLock;

/// The least significant first.
type Limbs = SmallVec<[u64; 128]>;

fn limbs(array: Array, count: i32) -> Option<Limbs> {
    let (odd, pairs) = part::<u32>(array, 0, count)?.as_rchunks();
    let mut limbs: Limbs = pairs.iter().rev().map(|&[high, low]| u64::from(high) << 32 | u64::from(low)).collect();
    odd.iter().for_each(|&digit| limbs.push(digit.into()));
    Some(limbs)
}

fn store(limbs: &[u64], array: Array, count: i32) -> Option<i32> {
    let digits = target::<u32>(array, 0, count)?;
    for (place, at) in (0..count as usize).rev().enumerate() {
        // SAFETY: the array has that many digits.
        unsafe { digits.add(at).write((limbs[place / 2] >> (32 * (place % 2))) as u32) };
    }
    Some(0)
}

/// Adds `a * factor` to the start of `sum`, and returns the carry.
#[inline(always)]
fn add_multiple(sum: &mut [u64], a: &[u64], factor: u64) -> u64 {
    static HAS_TWO_CARRIES: LazyLock<bool> = LazyLock::new(|| cpu().is_modern && std::is_x86_feature_detected!("adx"));
    let sum = &mut sum[..a.len()];
    let single = if *HAS_TWO_CARRIES { a.len() % 4 } else { a.len() };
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

fn product(a: &[u64], b: &[u64]) -> Limbs {
    let mut sum: Limbs = smallvec![0; a.len() + b.len()];
    for (place, &factor) in b.iter().enumerate() {
        sum[place + a.len()] = add_multiple(&mut sum[place..], a, factor);
    }
    sum
}

/// Each product of two different limbs is made once, and doubled.
fn squared(a: &[u64]) -> Limbs {
    let mut sum: Limbs = smallvec![0; 2 * a.len()];
    for (place, &factor) in a.iter().enumerate() {
        sum[place + a.len()] = add_multiple(&mut sum[2 * place + 1..], &a[place + 1..], factor);
    }
    let mut carry = 0;
    for (pair, &limb) in sum.as_chunks_mut::<2>().0.iter_mut().zip(a) {
        let square = u128::from(limb) * u128::from(limb);
        for (half, diagonal) in pair.iter_mut().zip([square as u64, (square >> 64) as u64]) {
            let total = 2 * u128::from(*half) + u128::from(diagonal) + carry;
            (*half, carry) = (total as u64, total >> 64);
        }
    }
    sum
}

pub extern "C" fn multiply(x: Array, x_count: i32, y: Array, y_count: i32, z: Array) -> i64 {
    answer(|| store(&product(&limbs(x, x_count)?, &limbs(y, y_count)?), z, x_count.checked_add(y_count)?))
}

pub extern "C" fn square(x: Array, count: i32, z: Array, z_count: i32) -> i64 {
    answer(|| store(&squared(&limbs(x, count)?), z, count.checked_mul(2).filter(|&it| it == z_count)?))
}

pub extern "C" fn montgomery_multiply(a: Array, b: Array, modulus: Array, count: i32, inverse: u64, z: Array) -> i64 {
    answer(|| reduce(product(&limbs(a, count)?, &limbs(b, count)?), modulus, count, inverse, z))
}

pub extern "C" fn montgomery_square(a: Array, modulus: Array, count: i32, inverse: u64, z: Array) -> i64 {
    answer(|| reduce(squared(&limbs(a, count)?), modulus, count, inverse, z))
}

/// Divides by the radix to the power of `count`, modulo the modulus. `inverse` is minus that of its lowest limb.
fn reduce(mut value: Limbs, modulus: Array, count: i32, inverse: u64, z: Array) -> Option<i32> {
    let modulus = limbs(modulus, count).filter(|it| count % 2 == 0 && it.iter().any(|&limb| limb != 0))?;
    let (length, mut overflow) = (modulus.len(), 0);
    for place in 0..length {
        let factor = value[place].wrapping_mul(inverse);
        let carry = add_multiple(&mut value[place..], &modulus, factor);
        let total = u128::from(value[place + length]) + u128::from(carry) + overflow;
        (value[place + length], overflow) = (total as u64, total >> 64);
    }
    let result = &mut value[length..];
    while overflow != 0 || result.iter().rev().ge(modulus.iter().rev()) {
        let borrow = result.iter_mut().zip(&modulus).fold(false, |mut borrow, (limb, &other)| {
            (*limb, borrow) = limb.borrowing_sub(other, borrow);
            borrow
        });
        overflow -= u128::from(borrow);
    }
    store(result, z, count)
}
