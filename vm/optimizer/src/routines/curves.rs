//! Arithmetic for elliptic curves. Nothing branches on a value, or takes it as an index.

use super::answer;
use super::arrays::{Array, front};
use super::x64::{Vectors, opaque};

/// Montgomery's product modulo P-256's prime, on five limbs of 52 bits that have been reduced.
pub extern "C" fn p256_product(_: Array, a: Array, b: Array, result: Array) -> i64 {
    answer(|| {
        let [a, b, result] = [front::<[u64; 5]>(a)?, front(b)?, front(result)?];
        Vectors::detect()?.widely(
            #[inline(always)]
            // SAFETY: each array has five limbs, and the factors are copied before the result is written.
            || unsafe { result.write(p256(a.read(), b.read())) },
        );
        Some(0)
    })
}

#[inline(always)]
fn p256(a: [u64; 5], b: [u64; 5]) -> [u64; 5] {
    const MASK: u64 = (1 << 52) - 1;
    /// 2^256 - 2^224 + 2^192 + 2^96 - 1.
    const PRIME: [u64; 5] = [MASK, (1 << 44) - 1, 0, 1 << 36, (1 << 48) - (1 << 16)];
    let times = |a: u64, b: u64| u128::from(a) * u128::from(b);
    let (mut limbs, mut carry) = ([0; 10], 0);
    // The prime is -1 modulo the radix, so each of the first five columns is itself the multiple that clears it.
    super::unrolled!(column in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
        let mut sum = 0;
        super::unrolled!(index in [0, 1, 2, 3, 4] {
            if let Some(other @ 0..5) = usize::checked_sub(column, index) {
                sum += times(a[index], b[other]) + times(limbs[index], [0, 1 << 44, 0, PRIME[3], PRIME[4]][other]);
            }
        });
        sum += u128::from(carry);
        (limbs[column], carry) = (sum as u64 & MASK, (sum >> 52) as u64);
    });
    limbs[9] = carry;
    let (mut lowered, mut borrow) = ([0; 5], 0);
    for index in 0..5 {
        let difference = limbs[5 + index].wrapping_sub(PRIME[index]).wrapping_add(borrow);
        lowered[index] = if index < 4 { difference & MASK } else { difference };
        borrow = (difference as i64 >> 63) as u64;
    }
    let keeps = opaque(borrow);
    std::array::from_fn(|index| limbs[5 + index] & keeps | lowered[index] & !keeps)
}
