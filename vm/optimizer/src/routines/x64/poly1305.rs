//! Poly1305 on sixteen blocks at a time, with the 52-bit multiplier. Each of sixteen sums takes every sixteenth block
//! and the key's sixteenth power, and at the end the power that its place calls for.

use super::Avx512;
use crate::routines::poly1305::{LIMB_MASKS, Residue};
use std::arch::x86_64::*;
use std::mem::transmute;

pub const GROUP_BYTES: usize = 256;

/// The three limbs of eight residues.
type Residues = [__m512i; 3];

/// The powers of the key start with the sixteenth. The result's limbs have not been carried.
pub fn absorb(_: Avx512, sum: Residue, powers: &[Residue; 16], groups: &[[u8; GROUP_BYTES]]) -> Residue {
    // SAFETY: the processor has the instructions.
    unsafe { absorb_groups(sum, powers, groups) }
}

#[target_feature(enable = "avx512ifma")]
fn absorb_groups(sum: Residue, powers: &[Residue; 16], groups: &[[u8; GROUP_BYTES]]) -> Residue {
    let Some((last, earlier)) = groups.split_last() else { return sum };
    let sixteenth = gathered(&[powers[0]; 8]);
    let mut starts = [[0; 3]; 8];
    let mut second = gathered(&starts);
    starts[0] = sum;
    let mut first = gathered(&starts);
    for group in earlier {
        first = product(with_blocks(first, group, 0), sixteenth);
        second = product(with_blocks(second, group, 1), sixteenth);
    }
    first = product(with_blocks(first, last, 0), gathered(&powers[..8]));
    second = product(with_blocks(second, last, 1), gathered(&powers[8..]));
    [0, 1, 2].map(|limb| _mm512_reduce_add_epi64(_mm512_add_epi64(first[limb], second[limb])) as u64)
}

#[inline]
fn gathered(residues: &[Residue]) -> Residues {
    let limbs: [[u64; 8]; 3] = std::array::from_fn(|limb| std::array::from_fn(|lane| residues[lane][limb]));
    // SAFETY: any eight limbs are a vector.
    unsafe { transmute(limbs) }
}

#[inline]
#[target_feature(enable = "avx512ifma")]
fn low_bits(vector: __m512i, limb: usize) -> __m512i {
    _mm512_and_si512(vector, _mm512_set1_epi64(LIMB_MASKS[limb] as i64))
}

/// Adds the eight blocks of one half of the group.
#[inline]
#[target_feature(enable = "avx512ifma")]
fn with_blocks(sums: Residues, group: &[u8; GROUP_BYTES], half: usize) -> Residues {
    // SAFETY: any bytes are vectors.
    let [a, b] = unsafe { transmute::<[u8; GROUP_BYTES], [[__m512i; 2]; 2]>(*group) }[half];
    let low = _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b);
    let high = _mm512_permutex2var_epi64(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b);
    let middle = _mm512_or_si512(_mm512_srli_epi64::<44>(low), _mm512_slli_epi64::<20>(high));
    let top = _mm512_or_si512(_mm512_srli_epi64::<24>(high), _mm512_set1_epi64(1 << 40));
    let add = _mm512_add_epi64;
    [add(sums[0], low_bits(low, 0)), add(sums[1], low_bits(middle, 1)), add(sums[2], top)]
}

#[inline]
#[target_feature(enable = "avx512ifma")]
fn product(a: Residues, [b0, b1, b2]: Residues) -> Residues {
    let add = |a, b| _mm512_add_epi64(a, b);
    let times_5 = |a| add(a, _mm512_slli_epi64::<2>(a));
    let column = |factors: Residues| {
        let (mut low, mut high) = (_mm512_setzero_si512(), _mm512_setzero_si512());
        for limb in 0..3 {
            low = _mm512_madd52lo_epu64(low, a[limb], factors[limb]);
            high = _mm512_madd52hi_epu64(high, a[limb], factors[limb]);
        }
        (low, high)
    };
    // 2^132 is 20 in the field.
    let (wrapped1, wrapped2) = (_mm512_slli_epi64::<2>(times_5(b1)), _mm512_slli_epi64::<2>(times_5(b2)));
    let (low0, high0) = column([b0, wrapped2, wrapped1]);
    let (low1, high1) = column([b1, b0, wrapped2]);
    let (low2, high2) = column([b2, b1, b0]);
    let c0 = add(low0, _mm512_slli_epi64::<10>(times_5(high2)));
    let (c1, c2) = (add(low1, _mm512_slli_epi64::<8>(high0)), add(low2, _mm512_slli_epi64::<8>(high1)));
    [
        add(low_bits(c0, 0), times_5(_mm512_srli_epi64::<42>(c2))),
        add(low_bits(c1, 1), _mm512_srli_epi64::<44>(c0)),
        add(low_bits(c2, 2), _mm512_srli_epi64::<44>(c1)),
    ]
}
