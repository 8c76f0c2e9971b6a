//! Powers modulo an odd number, with the 52-bit multiplier.
//!
//! Products are Montgomery's, without the last subtraction: the radix is over four times the modulus, so that all values
//! stay below twice that. The window is fixed and each look at the table reads all of it, so that time and addresses
//! depend only on the lengths. An exponent of one limb is taken to be public.

use super::{Avx512, opaque};
use crate::routines::limbs::{self, Limbs};
use std::arch::x86_64::*;
use std::mem::transmute;

const BITS: usize = 52;
const MASK: u64 = (1 << BITS) - 1;

pub const LONGEST_MODULUS_BITS: usize = 10 * 8 * BITS - 2;

/// The base is no longer than the modulus, which has no leading zero, and the exponent is not zero.
pub fn mod_pow(_: Avx512, base: &[u64], exponent: &[u64], modulus: &[u64]) -> Limbs {
    let length = (limbs::bit_length(modulus) + 2).div_ceil(BITS);
    let power = match length.div_ceil(8) {
        1 => power::<1>,
        2 => power::<2>,
        3 => power::<3>,
        4 => power::<4>,
        5 => power::<5>,
        6..=8 => power::<8>,
        _ => power::<10>,
    };
    // SAFETY: the processor has the instructions.
    unsafe { power(base, exponent, modulus, length) }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Number<const N: usize>([[u64; 8]; N]);

impl<const N: usize> Number<N> {
    const ZERO: Self = Number([[0; 8]; N]);

    fn of(limbs: &[u64]) -> Self {
        let mut number = Self::ZERO;
        for (index, digit) in number.0.as_flattened_mut().iter_mut().enumerate() {
            *digit = limbs::bits_at(limbs, index * BITS, BITS);
        }
        number
    }

    fn limbs(&self) -> Limbs {
        let mut limbs: Limbs = vec![0; 8 * N];
        for (index, &digit) in self.0.as_flattened().iter().enumerate() {
            let (at, bits) = (index * BITS / 64, u128::from(digit) << (index * BITS % 64));
            limbs[at] |= bits as u64;
            limbs[at + 1] |= (bits >> 64) as u64;
        }
        limbs
    }

    #[inline(always)]
    fn vector(&self, index: usize) -> __m512i {
        // SAFETY: any eight digits are a vector.
        unsafe { transmute(self.0[index]) }
    }
}

struct Modulus<const N: usize> {
    value: Number<N>,
    /// In digits.
    length: usize,
    /// Minus the inverse of its lowest digit.
    inverse: u64,
}

#[target_feature(enable = "avx512ifma,avx512vl,avx512dq,bmi2")]
fn power<const N: usize>(base: &[u64], exponent: &[u64], modulus: &[u64], length: usize) -> Limbs {
    // Each of Newton's steps doubles the bits that are right.
    let inverse = (0..6).fold(1u64, |it, _| it.wrapping_mul(2u64.wrapping_sub(it.wrapping_mul(modulus[0]))));
    let m = Modulus::<N> { value: Number::of(modulus), length, inverse: inverse.wrapping_neg() };
    let mut radix_squared: Limbs = vec![0; 2 * length * BITS / 64];
    radix_squared.extend([1 << (2 * length * BITS % 64), 0]);
    let mut quotient = vec![0; radix_squared.len() - modulus.len()];
    limbs::divide(&mut radix_squared, &mut modulus.to_vec(), &mut quotient);
    let (one, radix_squared) = (Number::of(&[1]), Number::of(&radix_squared));
    let (base, bits) = (m.product(&Number::of(base), &radix_squared), limbs::bit_length(exponent));
    let mut result = base;
    if bits <= 64 {
        for place in (0..bits - 1).rev() {
            result = m.product(&result, &result);
            if exponent[0] >> place & 1 != 0 {
                result = m.product(&result, &base);
            }
        }
    } else {
        let window = if bits < 400 { 4 } else { 5 };
        let mut table = vec![m.product(&one, &radix_squared); 1 << window];
        (1..table.len()).for_each(|index| table[index] = m.product(&table[index - 1], &base));
        let entry = |index: usize| look_up(&table, limbs::bits_at(exponent, index * window, window));
        result = entry((bits - 1) / window);
        for index in (0..(bits - 1) / window).rev() {
            (0..window).for_each(|_| result = m.product(&result, &result));
            result = m.product(&result, &entry(index));
        }
    }
    // This is at most the modulus.
    let mut result = m.product(&result, &one).limbs();
    let difference = result.iter().zip(modulus).fold(0, |all, (a, b)| all | a ^ b);
    let keep = opaque(u64::from(difference != 0)).wrapping_neg();
    result.iter_mut().for_each(|limb| *limb &= keep);
    result
}

#[target_feature(enable = "avx512f")]
fn look_up<const N: usize>(table: &[Number<N>], wanted: u64) -> Number<N> {
    let mut found = Number::ZERO;
    for (index, entry) in (0..).zip(table) {
        let mask = opaque(u64::from(index == wanted).wrapping_neg());
        for (digit, other) in found.0.as_flattened_mut().iter_mut().zip(entry.0.as_flattened()) {
            *digit |= other & mask;
        }
    }
    found
}

impl<const N: usize> Modulus<N> {
    /// Each step adds `a` times a digit of `b` and the multiple of the modulus that clears the lowest digit, and drops
    /// that. The next multiple waits for the new lowest digit, which is therefore worked out apart from the vectors.
    #[inline(never)]
    #[target_feature(enable = "avx512ifma,avx512vl,avx512dq,bmi2")]
    fn product(&self, a: &Number<N>, b: &Number<N>) -> Number<N> {
        let (digits, zero) = (&b.0.as_flattened()[..self.length], _mm512_setzero_si512());
        let (a0, [m0, m1, ..]) = (a.0[0][0], self.value.0[0]);
        let mut factors = _mm512_set1_epi64(digits[0] as i64);
        let mut sums = [zero; N];
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = _mm512_madd52lo_epu64(zero, a.vector(index), factors);
        }
        let mut lowest = a0.wrapping_mul(digits[0]) & MASK;
        for (step, &digit) in digits.iter().enumerate() {
            let next_digit = digits.get(step + 1).copied().unwrap_or(0);
            let next_factors = _mm512_set1_epi64(next_digit as i64);
            let multiple = lowest.wrapping_mul(self.inverse) & MASK;
            let multiples = _mm512_set1_epi64(multiple as i64);
            let of_a = ((u128::from(a0) * u128::from(digit)) >> BITS) as u64 + (a0.wrapping_mul(next_digit) & MASK);
            let second = _mm_extract_epi64::<1>(_mm512_castsi512_si128(sums[0])) as u64;
            let carry = ((u128::from(lowest) + u128::from(m0) * u128::from(multiple)) >> BITS) as u64;
            lowest = opaque(of_a + second) + (m1.wrapping_mul(multiple) & MASK) + carry;
            for (index, sum) in sums.iter_mut().enumerate() {
                *sum = _mm512_madd52lo_epu64(*sum, self.value.vector(index), multiples);
            }
            for index in 0..N {
                let dropped = _mm512_alignr_epi64::<1>(if index + 1 < N { sums[index + 1] } else { zero }, sums[index]);
                let of_a = _mm512_madd52hi_epu64(zero, a.vector(index), factors);
                let of_a = _mm512_madd52lo_epu64(of_a, a.vector(index), next_factors);
                sums[index] =
                    _mm512_add_epi64(dropped, _mm512_madd52hi_epu64(of_a, self.value.vector(index), multiples));
            }
            factors = next_factors;
        }
        sums[0] = _mm512_mask_set1_epi64(sums[0], 1, lowest as i64);
        carried(sums)
    }
}

/// After one round of carries a digit can pass on only 1, and where those go is a sum of two masks.
#[inline]
#[target_feature(enable = "avx512dq")]
fn carried<const N: usize>(mut sums: [__m512i; N]) -> Number<N> {
    let (mask, mut below) = (_mm512_set1_epi64(MASK as i64), _mm512_setzero_si512());
    let (mut overflowing, mut full) = (0u128, 0u128);
    for (index, sum) in sums.iter_mut().enumerate() {
        let carries = _mm512_srli_epi64::<52>(*sum);
        *sum = _mm512_add_epi64(_mm512_and_si512(*sum, mask), _mm512_alignr_epi64::<7>(carries, below));
        below = carries;
        overflowing |= u128::from(_mm512_cmpgt_epu64_mask(*sum, mask)) << (8 * index);
        full |= u128::from(_mm512_cmpeq_epu64_mask(*sum, mask)) << (8 * index);
    }
    let (raised, mut number) = (((overflowing << 1) + full) ^ full, Number::ZERO);
    for (index, &sum) in sums.iter().enumerate() {
        let sum = _mm512_mask_add_epi64(sum, (raised >> (8 * index)) as u8, sum, _mm512_set1_epi64(1));
        // SAFETY: any vector is eight digits.
        number.0[index] = unsafe { transmute::<__m512i, [u64; 8]>(_mm512_and_si512(sum, mask)) };
    }
    number
}
