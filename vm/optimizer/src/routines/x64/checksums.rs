//! CRC-32C and Adler-32.

use super::vector::*;
use super::{Carryless, Kernel, Vectors};
use std::arch::x86_64::{_mm_crc32_u8, _mm_crc32_u64};

/// Neither complements the remainder.
pub fn crc32c(cpu: Carryless, crc: u32, bytes: &[u8]) -> u32 {
    cpu.run(Crc32c(crc, bytes))
}

struct Crc32c<'b>(u32, &'b [u8]);

impl Kernel for Crc32c<'_> {
    type Output = u32;

    /// Long input is first folded into one vector with the same remainder, since the instruction waits for itself.
    #[inline(always)]
    unsafe fn run<V: Vector>(self) -> u32 {
        const GROUP: usize = 4;
        let Crc32c(mut crc, mut bytes) = self;
        // SAFETY: by the caller's word, and each group is as long as its vectors.
        unsafe {
            if bytes.len() >= 2 * GROUP * V::BYTES {
                let mut sums = [V::zero(); GROUP];
                let mut groups = bytes.chunks_exact(GROUP * V::BYTES);
                let mut start = V::in_first_lane(from_number(crc.into()));
                for group in &mut groups {
                    for (index, sum) in sums.iter_mut().enumerate() {
                        let next = V::xor(V::load(group.as_ptr().add(index * V::BYTES)), start);
                        (*sum, start) = (fold(*sum, const { factors(GROUP * V::BYTES) }, next), V::zero());
                    }
                }
                let mut all = sums[0];
                for &sum in &sums[1..] {
                    all = fold(all, const { factors(V::BYTES) }, sum);
                }
                let mut folded = [0; 64];
                V::store(folded.as_mut_ptr(), all);
                (crc, bytes) = (by_instruction(0, &folded[..V::BYTES]), groups.remainder());
            }
            by_instruction(crc, bytes)
        }
    }
}

#[inline]
#[target_feature(enable = "sse4.2")]
fn by_instruction(crc: u32, bytes: &[u8]) -> u32 {
    let (words, rest) = bytes.as_chunks();
    let crc = words.iter().fold(crc.into(), |crc, &word| _mm_crc32_u64(crc, u64::from_le_bytes(word)));
    rest.iter().fold(crc as u32, |crc, &byte| _mm_crc32_u8(crc, byte))
}

#[inline(always)]
unsafe fn fold<V: Vector>(earlier: V, factors: Xmm, later: V) -> V {
    // SAFETY: the caller has the instructions.
    unsafe {
        let factors = V::in_each_lane(factors);
        V::xor(V::xor(V::carryless_lows(earlier, factors), later), V::carryless_highs(earlier, factors))
    }
}

/// What moves the two halves of a lane that many bytes on.
const fn factors(bytes: usize) -> Xmm {
    /// x to that power, modulo Castagnoli's polynomial, with the highest term in the lowest bit.
    const fn power(mut exponent: usize) -> u128 {
        let mut remainder = 1u32 << 31;
        while exponent > 0 {
            remainder = remainder >> 1 ^ ((remainder & 1) * 0x82f6_3b78);
            exponent -= 1;
        }
        (remainder as u128) << 1
    }
    from_number(power(8 * bytes + 32) | power(8 * bytes - 32) << 64)
}

pub fn adler32(cpu: Vectors, adler: u32, bytes: &[u8]) -> u32 {
    cpu.run(Adler32(adler, bytes))
}

struct Adler32<'b>(u32, &'b [u8]);

impl Kernel for Adler32<'_> {
    type Output = u32;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) -> u32 {
        const PRIME: u64 = 65521;
        /// Few enough that no sum of sums outgrows a word.
        const VECTORS_AT_ONCE: usize = 1024;
        let (Adler32(adler, bytes), falling) = (self, bytes_by!(Zmm, index => 64 - index));
        let (mut sum, mut sum_of_sums) = (u64::from(adler & 0xffff), u64::from(adler >> 16));
        let (whole, rest) = bytes.split_at(bytes.len() / V::BYTES * V::BYTES);
        for run in whole.chunks(VECTORS_AT_ONCE * V::BYTES) {
            // SAFETY: by the caller's word, and each chunk is a vector.
            unsafe {
                let weights = V::load((&raw const falling).cast::<u8>().add(64 - V::BYTES));
                let [mut plain, mut earlier, mut weighted] = [V::zero(); 3];
                for chunk in run.chunks_exact(V::BYTES) {
                    let vector = V::load(chunk.as_ptr());
                    earlier = V::add32(earlier, plain);
                    plain = V::add32(plain, V::sums_of_8_bytes(vector));
                    let fours = V::weighted_pairs16(V::weighted_pairs8(vector, weights), V::splat32(0x1_0001));
                    weighted = V::add32(weighted, fours);
                }
                sum_of_sums += sum * run.len() as u64 + total(earlier) * V::BYTES as u64 + total(weighted);
                (sum, sum_of_sums) = ((sum + total(plain)) % PRIME, sum_of_sums % PRIME);
            }
        }
        for &byte in rest {
            sum += u64::from(byte);
            sum_of_sums += sum;
        }
        ((sum % PRIME) | (sum_of_sums % PRIME) << 16) as u32
    }
}

#[inline(always)]
unsafe fn total<V: Vector>(vector: V) -> u64 {
    let mut words = [0u32; 16];
    // SAFETY: the caller has the instructions, and the words have room.
    unsafe { V::store(words.as_mut_ptr().cast(), vector) };
    words.iter().map(|&word| u64::from(word)).sum()
}
