//! ChaCha20's key stream (RFC 8439). A vector holds the same word of as many blocks as it has words.

use super::vector::*;
use super::{Kernel, Vectors};

/// Returns how many bytes it has made, for the block that the state counts and those after it.
pub fn key_stream(cpu: Vectors, state: [u32; 16], stream: &mut [u8; 1024]) -> usize {
    cpu.run(KeyStream(state, stream))
}

struct KeyStream<'s>([u32; 16], &'s mut [u8; 1024]);

impl Kernel for KeyStream<'_> {
    type Output = usize;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) -> usize {
        const COUNTER: usize = 12;
        const BLOCK_NUMBERS: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        let KeyStream(state, stream) = self;
        // SAFETY: by the caller's word, and the stream has room for the 16 blocks of the widest vectors.
        unsafe {
            let mut start = [V::zero(); 16];
            for (index, vector) in start.iter_mut().enumerate() {
                *vector = V::splat32(state[index]);
            }
            start[COUNTER] = V::add32(start[COUNTER], V::load(BLOCK_NUMBERS.as_ptr().cast()));
            let mut x = start;
            for _ in 0..10 {
                round::<V, 0>(&mut x);
                round::<V, 1>(&mut x);
            }
            for (index, vector) in x.iter_mut().enumerate() {
                *vector = V::add32(*vector, start[index]);
            }
            crate::routines::unrolled!(row in [0, 1, 2, 3] {
                let ([a, b], [c, d]) = (V::zip32(x[4 * row], x[4 * row + 1]), V::zip32(x[4 * row + 2], x[4 * row + 3]));
                let ([a, c], [b, d]) = (V::zip64(a, c), V::zip64(b, d));
                for (block, &rows) in [a, c, b, d].iter().enumerate() {
                    for (lane, &words) in V::lanes(rows)[..V::LANES].iter().enumerate() {
                        Xmm::store(stream.as_mut_ptr().add(64 * (4 * lane + block) + 16 * row), words);
                    }
                }
            });
        }
        16 * V::BYTES
    }
}

/// On the columns, or with a slope of 1 on the diagonals.
#[inline(always)]
unsafe fn round<V: Vector, const SLOPE: usize>(x: &mut [V; 16]) {
    crate::routines::unrolled!(column in [0, 1, 2, 3] {
        let (a, b) = (column, 4 + (column + SLOPE) % 4);
        let (c, d) = (8 + (column + 2 * SLOPE) % 4, 12 + (column + 3 * SLOPE) % 4);
        crate::routines::unrolled!(step in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
            let (sum, addend, rotated, distance) = step;
            // SAFETY: the caller has the instructions.
            unsafe {
                x[sum] = V::add32(x[sum], x[addend]);
                x[rotated] = V::rotate32(V::xor(x[rotated], x[sum]), distance);
            }
        });
    });
}
