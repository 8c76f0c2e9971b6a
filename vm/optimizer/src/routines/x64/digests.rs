//! SHA-1 and SHA-256 (FIPS 180-4) with the processor's instructions for them, SHA-512's schedule, and Keccak in vector registers.

use super::vector::*;
use super::{Avx512, Kernel, Sha, Vectors};
use crate::routines::hashes::{self, CUBE_ROOTS, Lane};
use crate::routines::unrolled;
use std::arch::x86_64::*;
use std::mem::transmute;

const SHA256_CONSTANTS: [[u32; 4]; 16] = {
    let (mut constants, mut index) = ([[0; 4]; 16], 0);
    while index < 64 {
        constants[index / 4][index % 4] = (CUBE_ROOTS[index] >> 32) as u32;
        index += 1;
    }
    constants
};

impl Sha {
    pub fn sha1(self, state: &mut [u32; 5], blocks: &[[u8; 64]]) {
        // SAFETY: the processor has the instructions.
        unsafe { sha1(state, blocks) }
    }

    pub fn sha256(self, state: &mut [u32; 8], blocks: &[[u8; 64]]) {
        // SAFETY: as above.
        unsafe { sha256(state, blocks) }
    }
}

#[inline]
fn vector(words: [u32; 4]) -> Xmm {
    // SAFETY: any four words are a vector.
    unsafe { transmute(words) }
}

#[inline]
fn words(vector: Xmm) -> [u32; 4] {
    // SAFETY: and the other way round.
    unsafe { transmute(vector) }
}

/// The block's four rows, each with its bytes in the given order.
#[inline]
#[target_feature(enable = "ssse3")]
fn message(block: &[u8; 64], order: Xmm) -> [Xmm; 4] {
    let row = |index: usize| _mm_shuffle_epi8(from_number(u128::from_le_bytes(block.as_chunks().0[index])), order);
    [row(0), row(1), row(2), row(3)]
}

#[target_feature(enable = "sse4.1,sha")]
fn sha256(state: &mut [u32; 8], blocks: &[[u8; 64]]) {
    let [a, b, c, d, e, f, g, h] = *state;
    let (mut abef, mut cdgh) = (vector([f, e, b, a]), vector([h, g, d, c]));
    for block in blocks {
        let (start, mut w) = ((abef, cdgh), message(block, WORDS_REVERSED));
        unrolled!(group in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] {
            let summed = _mm_add_epi32(w[0], vector(SHA256_CONSTANTS[group]));
            cdgh = _mm_sha256rnds2_epu32(cdgh, abef, summed);
            abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_shuffle_epi32::<0x0e>(summed));
            let partial = _mm_add_epi32(_mm_sha256msg1_epu32(w[0], w[1]), _mm_alignr_epi8::<4>(w[3], w[2]));
            w[0] = _mm_sha256msg2_epu32(partial, w[3]);
            rotate(&mut w);
        });
        (abef, cdgh) = (_mm_add_epi32(abef, start.0), _mm_add_epi32(cdgh, start.1));
    }
    let ([f, e, b, a], [h, g, d, c]) = (words(abef), words(cdgh));
    *state = [a, b, c, d, e, f, g, h];
}

#[inline(always)]
fn rotate(rows: &mut [Xmm; 4]) {
    *rows = [rows[1], rows[2], rows[3], rows[0]];
}

#[target_feature(enable = "sse4.1,sha")]
fn sha1(state: &mut [u32; 5], blocks: &[[u8; 64]]) {
    let [a, b, c, d, e] = *state;
    let (mut abcd, mut last) = (vector([d, c, b, a]), vector([0, 0, 0, e]));
    for block in blocks {
        let (start, mut w) = (abcd, message(block, REVERSED));
        let mut earlier = abcd;
        unrolled!(group in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19] {
            let summed = if group == 0 { _mm_add_epi32(last, w[0]) } else { _mm_sha1nexte_epu32(earlier, w[0]) };
            earlier = abcd;
            abcd = match group / 5 {
                0 => _mm_sha1rnds4_epu32::<0>(abcd, summed),
                1 => _mm_sha1rnds4_epu32::<1>(abcd, summed),
                2 => _mm_sha1rnds4_epu32::<2>(abcd, summed),
                _ => _mm_sha1rnds4_epu32::<3>(abcd, summed),
            };
            w[0] = _mm_sha1msg2_epu32(_mm_xor_si128(_mm_sha1msg1_epu32(w[0], w[1]), w[2]), w[3]);
            rotate(&mut w);
        });
        (abcd, last) = (_mm_add_epi32(abcd, start), _mm_sha1nexte_epu32(earlier, last));
    }
    let ([d, c, b, a], [.., e]) = (words(abcd), words(last));
    *state = [a, b, c, d, e];
}

impl Vectors {
    pub fn sha512(self, state: &mut [u64; 8], blocks: &[[u8; 128]]) {
        self.run(Sha512(state, blocks));
    }
}

struct Sha512<'a>(&'a mut [u64; 8], &'a [[u8; 128]]);

impl Kernel for Sha512<'_> {
    type Output = ();

    /// A vector holds the same word of several blocks' schedules.
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Sha512(state, blocks) = self;
        if blocks.len() < 3 {
            for block in blocks {
                hashes::sha512_alone(state, block);
            }
            return;
        }
        let mut w = [[0u64; 8]; 80];
        for group in blocks.chunks(V::BYTES / 8) {
            for (column, block) in group.iter().enumerate() {
                for (index, &word) in block.as_chunks().0.iter().enumerate() {
                    w[index][column % 8] = super::opaque(u64::from_be_bytes(word));
                }
            }
            let rows = w.as_mut_ptr();
            // SAFETY: by the caller's word, and each of the 80 rows has room for a vector.
            unsafe {
                // A word gets its constant once no later word needs it.
                for (index, &constant) in CUBE_ROOTS.iter().enumerate() {
                    let row = rows.add(index);
                    let oldest = V::load(row.cast());
                    if index < 64 {
                        let first = mixed(V::load(row.add(1).cast()), [1, 8, 7]);
                        let second = mixed(V::load(row.add(14).cast()), [19, 61, 6]);
                        let early = V::add64(V::add64(oldest, V::load(row.add(9).cast())), first);
                        V::store(row.add(16).cast(), V::add64(early, second));
                    }
                    V::store(row.cast(), V::add64(oldest, V::splat64(constant)));
                }
            }
            for column in 0..group.len() {
                hashes::sha512_rounds(
                    state,
                    #[inline(always)]
                    |index| w[index][column % 8],
                );
            }
        }
    }
}

#[inline(always)]
unsafe fn mixed<V: Vector>(words: V, [first, second, shift]: [u64; 3]) -> V {
    // SAFETY: the caller has the instructions.
    unsafe {
        V::xor(
            V::xor(V::rotate_right64(words, first), V::rotate_right64(words, second)),
            V::shift_right64(words, shift),
        )
    }
}

impl Avx512 {
    /// Permutes two states for the price of one: there are registers for all lanes, and three operands to an instruction.
    pub fn keccak_twice(self, states: &mut [[u64; 2]; 25]) {
        #[target_feature(enable = "avx512vl")]
        fn permute(states: &mut [[u64; 2]; 25]) {
            // SAFETY: any two words are a vector, and the other way round.
            *states = unsafe {
                transmute::<[Pair; 25], [[u64; 2]; 25]>(hashes::keccak(transmute::<[[u64; 2]; 25], [Pair; 25]>(
                    *states,
                )))
            };
        }
        // SAFETY: the processor has the instructions.
        unsafe { permute(states) }
    }
}

/// Only `keccak_twice` has any.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Pair(Xmm);

impl Lane for Pair {
    #[inline(always)]
    fn splat(word: u64) -> Pair {
        // SAFETY: every x86-64 has the instruction.
        Pair(unsafe { _mm_set1_epi64x(word as i64) })
    }

    #[inline(always)]
    fn xor(self, other: Pair) -> Pair {
        // SAFETY: as above.
        Pair(unsafe { _mm_xor_si128(self.0, other.0) })
    }

    #[inline(always)]
    fn unless(self, other: Pair) -> Pair {
        // SAFETY: as above.
        Pair(unsafe { _mm_andnot_si128(other.0, self.0) })
    }

    #[inline(always)]
    fn rotated(self, distance: u32) -> Pair {
        // SAFETY: there is a pair only where the processor has AVX-512.
        Pair(unsafe { _mm_rolv_epi64(self.0, Pair::splat(distance.into()).0) })
    }
}
