//! The compression functions of MD5 (RFC 1321), SHA-512 (FIPS 180-4) and SHA-3 (FIPS 202), for any processor.

use super::unrolled;
use super::x64::{opaque, opaque_word};

/// The first 32 bits of the fractions of the absolute sines of 1 to 64.
#[rustfmt::skip]
const SINES: [u32; 64] = [
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
];

/// The first 64 bits of the fractions of the cube roots of the first 80 primes.
#[rustfmt::skip]
pub static CUBE_ROOTS: [u64; 80] = [
    0x428a2f98d728ae22, 0x7137449123ef65cd, 0xb5c0fbcfec4d3b2f, 0xe9b5dba58189dbbc, 0x3956c25bf348b538,
    0x59f111f1b605d019, 0x923f82a4af194f9b, 0xab1c5ed5da6d8118, 0xd807aa98a3030242, 0x12835b0145706fbe,
    0x243185be4ee4b28c, 0x550c7dc3d5ffb4e2, 0x72be5d74f27b896f, 0x80deb1fe3b1696b1, 0x9bdc06a725c71235,
    0xc19bf174cf692694, 0xe49b69c19ef14ad2, 0xefbe4786384f25e3, 0x0fc19dc68b8cd5b5, 0x240ca1cc77ac9c65,
    0x2de92c6f592b0275, 0x4a7484aa6ea6e483, 0x5cb0a9dcbd41fbd4, 0x76f988da831153b5, 0x983e5152ee66dfab,
    0xa831c66d2db43210, 0xb00327c898fb213f, 0xbf597fc7beef0ee4, 0xc6e00bf33da88fc2, 0xd5a79147930aa725,
    0x06ca6351e003826f, 0x142929670a0e6e70, 0x27b70a8546d22ffc, 0x2e1b21385c26c926, 0x4d2c6dfc5ac42aed,
    0x53380d139d95b3df, 0x650a73548baf63de, 0x766a0abb3c77b2a8, 0x81c2c92e47edaee6, 0x92722c851482353b,
    0xa2bfe8a14cf10364, 0xa81a664bbc423001, 0xc24b8b70d0f89791, 0xc76c51a30654be30, 0xd192e819d6ef5218,
    0xd69906245565a910, 0xf40e35855771202a, 0x106aa07032bbd1b8, 0x19a4c116b8d2d0c8, 0x1e376c085141ab53,
    0x2748774cdf8eeb99, 0x34b0bcb5e19b48a8, 0x391c0cb3c5c95a63, 0x4ed8aa4ae3418acb, 0x5b9cca4f7763e373,
    0x682e6ff3d6b2b8a3, 0x748f82ee5defb2fc, 0x78a5636f43172f60, 0x84c87814a1f0ab72, 0x8cc702081a6439ec,
    0x90befffa23631e28, 0xa4506cebde82bde9, 0xbef9a3f7b2c67915, 0xc67178f2e372532b, 0xca273eceea26619c,
    0xd186b8c721c0c207, 0xeada7dd6cde0eb1e, 0xf57d4f7fee6ed178, 0x06f067aa72176fba, 0x0a637dc5a2c898a6,
    0x113f9804bef90dae, 0x1b710b35131c471b, 0x28db77f523047d84, 0x32caab7b40c72493, 0x3c9ebe0a15c9bebc,
    0x431d67c49c100d4c, 0x4cc5d4becb3e42b6, 0x597f299cfc657e2a, 0x5fcb6fab3ad6faec, 0x6c44198c4a475817,
];

/// Each step waits for the one before, so all that does not depend on `b` is summed first.
#[inline(always)]
pub fn md5(state: &mut [u32; 4], blocks: &[[u8; 64]]) {
    const ROTATIONS: [[u32; 4]; 4] = [[7, 12, 17, 22], [5, 9, 14, 20], [4, 11, 16, 23], [6, 10, 15, 21]];
    let [mut a, mut b, mut c, mut d] = *state;
    for block in blocks {
        let (words, before) = (block.as_chunks().0, [a, b, c, d]);
        unrolled!(round in [0, 1, 2, 3] {
            unrolled!(step in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] {
                let word = u32::from_le_bytes(words[[step, 5 * step + 1, 3 * step + 5, 7 * step][round] % 16]);
                let (early, late) = match round {
                    0 => (0, d ^ b & opaque_word(c ^ d)),
                    1 => (c & !d, b & d),
                    2 => (0, b ^ opaque_word(c ^ d)),
                    _ => (0, c ^ (b | opaque_word(!d))),
                };
                let sum = opaque_word(opaque_word(a.wrapping_add(word).wrapping_add(SINES[16 * round + step])).wrapping_add(early));
                (a, b, c, d) = (d, sum.wrapping_add(late).rotate_left(ROTATIONS[round][step % 4]).wrapping_add(b), b, c);
            });
        });
        [a, b, c, d] = [
            a.wrapping_add(before[0]),
            b.wrapping_add(before[1]),
            c.wrapping_add(before[2]),
            d.wrapping_add(before[3]),
        ];
    }
    *state = [a, b, c, d];
}

/// One block, whose schedule is made as the rounds go.
#[inline(always)]
pub fn sha512_alone(state: &mut [u64; 8], block: &[u8; 128]) {
    let mut w = [0; 80];
    for (index, &word) in block.as_chunks().0.iter().enumerate() {
        w[index] = opaque(u64::from_be_bytes(word));
    }
    sha512_rounds(
        state,
        #[inline(always)]
        |index| {
            if index < 64 {
                let (old, recent) = (w[index + 1], w[index + 14]);
                let first = old.rotate_right(1) ^ old.rotate_right(8) ^ old >> 7;
                let second = recent.rotate_right(19) ^ recent.rotate_right(61) ^ recent >> 6;
                w[index + 16] = w[index].wrapping_add(w[index + 9]).wrapping_add(first).wrapping_add(second);
            }
            w[index].wrapping_add(CUBE_ROOTS[index])
        },
    );
}

/// `word` gives each round's word of the schedule, with its constant added.
#[inline(always)]
pub fn sha512_rounds(state: &mut [u64; 8], mut word: impl FnMut(usize) -> u64) {
    let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = *state;
    for eighth in 0..10 {
        unrolled!(step in [0, 1, 2, 3, 4, 5, 6, 7] {
            let chosen = opaque(opaque(h.wrapping_add(word(8 * eighth + step))).wrapping_add(g ^ e & (f ^ g)));
            let first = opaque(chosen.wrapping_add(e.rotate_right(14) ^ e.rotate_right(18) ^ e.rotate_right(41)));
            let majority = opaque(first.wrapping_add(b ^ (a ^ b) & (b ^ c)));
            let second = majority.wrapping_add(a.rotate_right(28) ^ a.rotate_right(34) ^ a.rotate_right(39));
            (a, b, c, d, e, f, g, h) = (second, a, b, c, d.wrapping_add(first), e, f, g);
        });
    }
    for (index, &addend) in [a, b, c, d, e, f, g, h].iter().enumerate() {
        state[index] = state[index].wrapping_add(addend);
    }
}

/// One of the 25 words of Keccak's state, or that of several states.
pub trait Lane: Copy {
    fn splat(word: u64) -> Self;
    fn xor(self, other: Self) -> Self;
    fn unless(self, other: Self) -> Self;
    fn rotated(self, distance: u32) -> Self;
}

impl Lane for u64 {
    #[inline(always)]
    fn splat(word: u64) -> u64 {
        word
    }

    #[inline(always)]
    fn xor(self, other: u64) -> u64 {
        self ^ other
    }

    #[inline(always)]
    fn unless(self, other: u64) -> u64 {
        self & !other
    }

    #[inline(always)]
    fn rotated(self, distance: u32) -> u64 {
        self.rotate_left(distance)
    }
}

/// The bits of a linear feedback shift register, seven to a round.
const KECCAK_ROUNDS: [u64; 24] = {
    let (mut constants, mut register, mut index) = ([0; 24], 1u8, 0);
    while index < 7 * 24 {
        constants[index / 7] |= (register as u64 & 1) << ((1 << (index % 7)) - 1);
        register = register << 1 ^ ((register >> 7) * 0x71);
        index += 1;
    }
    constants
};

/// The triangular numbers, along the path on which the lanes move.
const KECCAK_ROTATIONS: [u32; 25] = {
    let (mut rotations, mut x, mut y, mut step) = ([0; 25], 1, 0, 1);
    while step < 25 {
        rotations[x + 5 * y] = step * (step + 1) / 2 % 64;
        (x, y, step) = (y, (2 * x + 3 * y) % 5, step + 1);
    }
    rotations
};

#[inline(always)]
pub fn keccak<L: Lane>(mut a: [L; 25]) -> [L; 25] {
    for constant in KECCAK_ROUNDS {
        let (mut parities, mut moved) = ([a[0]; 5], a);
        unrolled!(x in [0, 1, 2, 3, 4] {
            parities[x] = a[x].xor(a[x + 5]).xor(a[x + 10]).xor(a[x + 15]).xor(a[x + 20]);
        });
        unrolled!(x in [0, 1, 2, 3, 4] {
            let neighbours = parities[(x + 4) % 5].xor(parities[(x + 1) % 5].rotated(1));
            unrolled!(y in [0, 1, 2, 3, 4] {
                moved[y + 5 * ((2 * x + 3 * y) % 5)] = a[x + 5 * y].xor(neighbours).rotated(KECCAK_ROTATIONS[x + 5 * y]);
            });
        });
        unrolled!(row in [0, 5, 10, 15, 20] {
            unrolled!(x in [0, 1, 2, 3, 4] {
                a[row + x] = moved[row + x].xor(moved[row + (x + 2) % 5].unless(moved[row + (x + 1) % 5]));
            });
        });
        a[0] = a[0].xor(L::splat(constant));
    }
    a
}
