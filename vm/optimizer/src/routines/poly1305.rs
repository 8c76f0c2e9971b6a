//! Poly1305 (RFC 8439), in the field of 2^130 - 5. Nothing branches on the key or the data.

use super::arrays::{part, target};
use super::bulk::{Arguments, Span, in_pieces};
use super::x64::{self, Avx512, poly1305::GROUP_BYTES};
use rjava_runtime::Thread;

/// Limbs of 44, 44 and 42 bits, each of which may be a few bits longer.
pub type Residue = [u64; 3];

pub const LIMB_MASKS: Residue = [(1 << 44) - 1, (1 << 44) - 1, (1 << 42) - 1];

/// The library's five limbs have this many bits, and a sign.
const LIBRARY_BITS: u32 = 26;

pub fn process_blocks(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::after_receiver(t);
    let (input, from, count, sum_limbs, key_limbs) = (a.object()?, a.int(), a.int(), a.object()?, a.object()?);
    let input = Span::<u8>::new(t, input, from, count)?;
    let [mut sum, key] = [sum_limbs, key_limbs].map(|it| part(Some(it.get(t)), 0, 5).map(from_library));
    let (sum, key) = (sum.as_mut()?, key?);
    in_pieces(t, input.length(), |t, piece| *sum = absorb(*sum, key, &input.slice(t)[piece]));
    // SAFETY: the array has five limbs.
    unsafe { target::<i64>(Some(sum_limbs.get(t)), 0, 5)?.cast::<[i64; 5]>().write(to_library(*sum)) };
    Some(0)
}

fn absorb(mut sum: Residue, key: Residue, mut bytes: &[u8]) -> Residue {
    if let Some(cpu) = Avx512::detect().filter(|_| bytes.len() >= 2 * GROUP_BYTES) {
        let mut powers = [key; 16];
        for exponent in 2..=16 {
            powers[16 - exponent] = product(powers[16 - exponent / 2], powers[16 - exponent.div_ceil(2)]);
        }
        let (groups, rest) = bytes.as_chunks();
        (sum, bytes) = (carried(x64::poly1305::absorb(cpu, sum, &powers, groups).map(u128::from)), rest);
    }
    bytes.as_chunks().0.iter().fold(sum, |[a, b, c], &block| {
        let block = u128::from_le_bytes(block);
        let (low, middle) = (block as u64 & LIMB_MASKS[0], (block >> 44) as u64 & LIMB_MASKS[1]);
        product([a + low, b + middle, c + ((block >> 88) as u64 | 1 << 40)], key)
    })
}

#[inline(always)]
fn product(a: Residue, [b0, b1, b2]: Residue) -> Residue {
    let column = |factors: Residue| (0..3).map(|limb| u128::from(a[limb]) * u128::from(factors[limb])).sum();
    // 2^132 is 20 in the field.
    carried([column([b0, 20 * b2, 20 * b1]), column([b1, b0, 20 * b2]), column([b2, b1, b0])])
}

#[inline(always)]
fn carried([a, b, c]: [u128; 3]) -> Residue {
    let b = b + (a >> 44);
    let c = c + (b >> 44);
    let a = (a as u64 & LIMB_MASKS[0]) + 5 * (c >> 42) as u64;
    [a & LIMB_MASKS[0], (b as u64 & LIMB_MASKS[1]) + (a >> 44), c as u64 & LIMB_MASKS[2]]
}

fn from_library(limbs: &[i64]) -> Residue {
    // A multiple of the prime, limb by limb, outweighs any sign.
    let positive = |index: usize| {
        let of_prime = (1 << LIBRARY_BITS) - if index == 0 { 5 } else { 1 };
        u128::from(limbs[index].wrapping_add(of_prime << 8) as u64 & ((1 << 40) - 1))
    };
    carried([positive(0) + (positive(1) << 26), (positive(2) << 8) + (positive(3) << 34), positive(4) << 16])
}

fn to_library([a, b, c]: Residue) -> [i64; 5] {
    let low = u128::from(a) + (u128::from(b) << 44);
    let high = (low >> (3 * LIBRARY_BITS)) + (u128::from(c) << 10);
    let limb = |bits: u128| bits as i64 & ((1 << LIBRARY_BITS) - 1);
    [limb(low), limb(low >> 26), limb(low >> 52), limb(high), (high >> 26) as i64]
}
