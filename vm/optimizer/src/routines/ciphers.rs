//! AES, its counter mode, and GCM's hash, with the processor's instructions for them.

use super::{Array, answer, offset_in, part, target, whole};
use rjava_runtime::Obj;
use std::arch::x86_64::*;
use std::mem::transmute;

const BLOCK: i32 = 16;
/// Enough blocks in flight to hide the latency of a round.
const LANES: usize = 8;

fn vector(bytes: [u8; 16]) -> __m128i {
    // SAFETY: any 16 bytes are a vector.
    unsafe { transmute(bytes) }
}

fn bytes(vector: __m128i) -> [u8; 16] {
    // SAFETY: and the other way round.
    unsafe { transmute(vector) }
}

/// The round keys of an `AESCrypt`, as big-endian words.
fn schedule(cipher: Obj<'_>) -> Option<&[[u8; 16]]> {
    whole(cipher.reference(offset_in!(cipher, b"K", b"[I")?)).filter(|keys| keys.len() > 2)
}

#[target_feature(enable = "avx2,aes")]
fn key(words: &[u8; 16]) -> __m128i {
    _mm_shuffle_epi8(vector(*words), vector([3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12]))
}

#[target_feature(enable = "avx2,aes")]
fn encrypted<const N: usize>(keys: &[[u8; 16]], mut blocks: [__m128i; N]) -> [__m128i; N] {
    let (first, last) = (key(&keys[0]), key(&keys[keys.len() - 1]));
    blocks.iter_mut().for_each(|block| *block = _mm_xor_si128(*block, first));
    for words in &keys[1..keys.len() - 1] {
        let round = key(words);
        blocks.iter_mut().for_each(|block| *block = _mm_aesenc_si128(*block, round));
    }
    blocks.iter_mut().for_each(|block| *block = _mm_aesenclast_si128(*block, last));
    blocks
}

#[inline(always)]
fn one_block(input: Array, from: i32, output: Array, to: i32, apply: impl FnOnce(__m128i) -> __m128i) -> Option<i32> {
    let (block, output) = (*part::<u8>(input, from, BLOCK)?.first_chunk()?, target::<u8>(output, to, BLOCK)?);
    // SAFETY: the output has room for a block.
    unsafe { _mm_storeu_si128(output.cast(), apply(vector(block))) };
    Some(0)
}

#[target_feature(enable = "avx2,aes")]
pub extern "C" fn encrypt(cipher: Obj<'_>, input: Array, from: i32, output: Array, to: i32) -> i64 {
    answer(|| schedule(cipher).and_then(|keys| one_block(input, from, output, to, |it| encrypted(keys, [it])[0])))
}

/// The schedule for decryption has its last key first.
#[target_feature(enable = "avx2,aes")]
pub extern "C" fn decrypt(cipher: Obj<'_>, input: Array, from: i32, output: Array, to: i32) -> i64 {
    answer(|| {
        let [last, first, rounds @ ..] = schedule(cipher)? else { return None };
        one_block(input, from, output, to, |block| {
            let block = _mm_xor_si128(block, key(first));
            _mm_aesdeclast_si128(rounds.iter().fold(block, |block, it| _mm_aesdec_si128(block, key(it))), key(last))
        })
    })
}

#[target_feature(enable = "avx2,aes")]
pub extern "C" fn counter_mode(mode: Obj<'_>, input: Array, from: i32, count: i32, output: Array, to: i32) -> i64 {
    answer(|| {
        let cipher =
            mode.reference(offset_in!(mode, b"embeddedCipher", b"Lcom/sun/crypto/provider/SymmetricCipher;")?)?;
        let keys = schedule(Some(cipher).filter(|it| it.class().name == "com/sun/crypto/provider/AESCrypt")?)?;
        let block_in = |offset| target::<u8>(mode.reference(offset), 0, BLOCK).map(<*mut u8>::cast::<[u8; 16]>);
        let counter_at = block_in(offset_in!(mode, b"counter", b"[B")?)?;
        let pad_at = block_in(offset_in!(mode, b"encryptedCounter", b"[B")?)?;
        let used_at = offset_in!(mode, b"used", b"I", u32)?;
        let (input, output) = (target::<u8>(input, from, count)?, target::<u8>(output, to, count)?);
        let (length, mut used, mut done) = (count as usize, mode.read(used_at) as usize, 0);
        // SAFETY: the two blocks and both ranges have been checked, and `done` stays within the ranges.
        unsafe {
            let (mut counter, mut pad) = (u128::from_be_bytes(*counter_at), *pad_at);
            let mut next = || {
                counter = counter.wrapping_add(1);
                vector(counter.wrapping_sub(1).to_be_bytes())
            };
            while done < length {
                if used < pad.len() {
                    *output.add(done) = *input.add(done) ^ pad[used];
                    (done, used) = (done + 1, used + 1);
                    continue;
                }
                let whole_blocks = (length - done) / 16;
                let pads: &[__m128i] = match whole_blocks {
                    LANES.. => &encrypted::<LANES>(keys, std::array::from_fn(|_| next())),
                    _ => &encrypted(keys, [next()]),
                };
                for &mask in pads.iter().take(whole_blocks) {
                    let block = _mm_xor_si128(_mm_loadu_si128(input.add(done).cast()), mask);
                    _mm_storeu_si128(output.add(done).cast(), block);
                    done += 16;
                }
                (pad, used) = (bytes(pads[pads.len() - 1]), if whole_blocks == 0 { 0 } else { 16 });
            }
            (*counter_at, *pad_at) = (counter.to_be_bytes(), pad);
        }
        mode.write(used_at, used as u32);
        Some(count)
    })
}

/// The sum of the products in GCM's field, whose elements have the lowest power in the highest bit.
#[target_feature(enable = "avx2,pclmulqdq")]
#[inline]
fn sum_of_products<const N: usize>(left: [u128; N], right: [u128; N]) -> u128 {
    let [mut low, mut middle, mut high] = [_mm_setzero_si128(); 3];
    for (a, b) in left.into_iter().zip(right) {
        let (a, b) = (vector(a.to_le_bytes()), vector(b.to_le_bytes()));
        let crossed = _mm_xor_si128(_mm_clmulepi64_si128::<0x01>(a, b), _mm_clmulepi64_si128::<0x10>(a, b));
        low = _mm_xor_si128(low, _mm_clmulepi64_si128::<0x00>(a, b));
        middle = _mm_xor_si128(middle, crossed);
        high = _mm_xor_si128(high, _mm_clmulepi64_si128::<0x11>(a, b));
    }
    let [low, middle, high] = [low, middle, high].map(|it| u128::from_le_bytes(bytes(it)));
    let (low, high) = (low ^ middle << 64, high ^ middle >> 64);
    // Mirrored factors give a product that is one place short. Then x^128 is replaced by x^7 + x^2 + x + 1.
    let (low, high) = (low << 1, high << 1 | low >> 127);
    let excess = low ^ low << 127 ^ low << 126 ^ low << 121;
    high ^ excess ^ excess >> 1 ^ excess >> 2 ^ excess >> 7
}

#[target_feature(enable = "avx2,pclmulqdq")]
pub extern "C" fn ghash(data: Array, from: i32, blocks: i32, state: Array, key: Array) -> i64 {
    answer(|| {
        let element = |array| part::<u64>(array, 0, 2).map(|it| u128::from(it[0]) << 64 | u128::from(it[1]));
        let (mut hash, key, state) = (element(state)?, element(key)?, target::<u64>(state, 0, 2)?);
        let mut blocks = part::<u8>(data, from, blocks.checked_mul(BLOCK)?)?.as_chunks::<16>().0;
        if blocks.len() >= 2 * LANES {
            let (mut powers, groups) = ([key; LANES], blocks.as_chunks::<LANES>());
            (1..LANES).rev().for_each(|at| powers[at - 1] = sum_of_products([powers[at]], [key]));
            for group in groups.0 {
                let mut terms = group.map(u128::from_be_bytes);
                terms[0] ^= hash;
                hash = sum_of_products(terms, powers);
            }
            blocks = groups.1;
        }
        hash = blocks.iter().fold(hash, |hash, &block| sum_of_products([hash ^ u128::from_be_bytes(block)], [key]));
        // SAFETY: the state has two elements.
        unsafe { state.cast::<[u64; 2]>().write([(hash >> 64) as u64, hash as u64]) };
        Some(0)
    })
}
