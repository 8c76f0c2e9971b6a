//! One block of SHA-1 and of SHA-256 (FIPS 180-4), with the processor's instructions for them.

use super::{Array, answer, offset_in, part, target};
use rjava_runtime::Obj;
use std::arch::x86_64::*;
use std::mem::transmute;

/// The first 32 bits of the fractions of the cube roots of the first 64 primes.
const ROUND_CONSTANTS: [u32; 64] = {
    let (mut constants, mut found, mut number) = ([0; 64], 0, 2u128);
    while found < 64 {
        let mut divisor = 2;
        while number % divisor != 0 {
            divisor += 1;
        }
        if divisor == number {
            let (mut root, mut bit) = (0u128, 1 << 35);
            while bit != 0 {
                root |= if (root | bit).pow(3) <= number << 96 { bit } else { 0 };
                bit >>= 1;
            }
            constants[found] = root as u32;
            found += 1;
        }
        number += 1;
    }
    constants
};

fn vector(words: [u32; 4]) -> __m128i {
    // SAFETY: any four words are a vector.
    unsafe { transmute(words) }
}

fn words(vector: __m128i) -> [u32; 4] {
    // SAFETY: and the other way round.
    unsafe { transmute(vector) }
}

/// The block's four rows, each with its bytes in the given order.
#[target_feature(enable = "avx2")]
#[inline]
fn message(block: Array, from: i32, order: [u32; 4]) -> Option<[__m128i; 4]> {
    let rows = part::<u8>(block, from, 64)?.as_ptr().cast::<__m128i>();
    // SAFETY: the block has four rows.
    let row = |index| _mm_shuffle_epi8(unsafe { _mm_loadu_si128(rows.add(index)) }, vector(order));
    Some([row(0), row(1), row(2), row(3)])
}

#[target_feature(enable = "avx2,sha")]
pub extern "C" fn sha256(digest: Obj<'_>, block: Array, from: i32) -> i64 {
    answer(|| {
        let state = target::<u32>(digest.reference(offset_in!(digest, b"state", b"[I")?), 0, 8)?.cast::<[u32; 8]>();
        // SAFETY: the state has eight words.
        let [a, b, c, d, e, f, g, h] = unsafe { state.read() };
        let start = [vector([f, e, b, a]), vector([h, g, d, c])];
        let mut w = message(block, from, [0x0001_0203, 0x0405_0607, 0x0809_0a0b, 0x0c0d_0e0f])?;
        let [mut abef, mut cdgh] = start;
        for constants in ROUND_CONSTANTS.as_chunks().0 {
            let summed = _mm_add_epi32(w[0], vector(*constants));
            cdgh = _mm_sha256rnds2_epu32(cdgh, abef, summed);
            abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_shuffle_epi32::<0x0e>(summed));
            let partial = _mm_add_epi32(_mm_sha256msg1_epu32(w[0], w[1]), _mm_alignr_epi8::<4>(w[3], w[2]));
            w = [w[1], w[2], w[3], _mm_sha256msg2_epu32(partial, w[3])];
        }
        let ([f, e, b, a], [h, g, d, c]) = (words(_mm_add_epi32(abef, start[0])), words(_mm_add_epi32(cdgh, start[1])));
        // SAFETY: as above.
        unsafe { state.write([a, b, c, d, e, f, g, h]) };
        Some(0)
    })
}

#[target_feature(enable = "avx2,sha")]
pub extern "C" fn sha1(digest: Obj<'_>, block: Array, from: i32) -> i64 {
    answer(|| {
        let state = target::<u32>(digest.reference(offset_in!(digest, b"state", b"[I")?), 0, 5)?.cast::<[u32; 5]>();
        // SAFETY: the state has five words.
        let [a, b, c, d, e] = unsafe { state.read() };
        let mut w = message(block, from, [0x0c0d_0e0f, 0x0809_0a0b, 0x0405_0607, 0x0001_0203])?;
        let (first, last) = (vector([d, c, b, a]), vector([0, 0, 0, e]));
        let (mut abcd, mut earlier) = (first, first);
        for group in 0..20 {
            let summed = if group == 0 { _mm_add_epi32(last, w[0]) } else { _mm_sha1nexte_epu32(earlier, w[0]) };
            earlier = abcd;
            abcd = match group / 5 {
                0 => _mm_sha1rnds4_epu32::<0>(abcd, summed),
                1 => _mm_sha1rnds4_epu32::<1>(abcd, summed),
                2 => _mm_sha1rnds4_epu32::<2>(abcd, summed),
                _ => _mm_sha1rnds4_epu32::<3>(abcd, summed),
            };
            w = [w[1], w[2], w[3], _mm_sha1msg2_epu32(_mm_xor_si128(_mm_sha1msg1_epu32(w[0], w[1]), w[2]), w[3])];
        }
        let ([d, c, b, a], [.., e]) = (words(_mm_add_epi32(abcd, first)), words(_mm_sha1nexte_epu32(earlier, last)));
        // SAFETY: as above.
        unsafe { state.write([a, b, c, d, e]) };
        Some(0)
    })
}
