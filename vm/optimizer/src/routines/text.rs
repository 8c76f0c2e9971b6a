//! Comparing, searching, hashing and recoding strings and arrays.
//!
//! Most strings are short, so these work on 8 or 16 bytes at a time with what every x86-64 has, and turn to AVX2 only
//! for long runs.

use super::answer;
use super::arrays::{Array, part, target, whole};
use crate::backend::cpu;
use std::arch::x86_64::*;

const LONG_RUN: usize = 64;

/// The bytes of a string's array, which spares the look at its class.
#[inline(always)]
fn bytes<'t>(array: Array<'t>) -> Option<&'t [u8]> {
    // SAFETY: every array has at least as many bytes as elements.
    array.map(|array| unsafe { std::slice::from_raw_parts(array.data().cast_const(), array.length()) })
}

/// The first of `count` bytes in which two arrays differ.
#[inline(always)]
fn mismatch_from_start(a: &[u8], b: &[u8], count: usize) -> Option<usize> {
    if count >= LONG_RUN {
        return mismatch(&a[..count], &b[..count]);
    }
    // SAFETY: an array's elements start at a multiple of 8, and it is padded to one.
    let word = |array: &[u8], at: usize| unsafe { array.as_ptr().add(at).cast::<u64>().read() };
    let mut at = 0;
    while at < count {
        let difference = word(a, at) ^ word(b, at);
        if difference != 0 {
            return Some(at + difference.trailing_zeros() as usize / 8).filter(|&at| at < count);
        }
        at += 8;
    }
    None
}

#[inline(never)]
fn mismatch(a: &[u8], b: &[u8]) -> Option<usize> {
    #[target_feature(enable = "avx2")]
    fn equal_vectors(a: &[u8], b: &[u8]) -> usize {
        // SAFETY: a chunk is as long as a vector.
        let load = |chunk: &[u8; 32]| unsafe { _mm256_loadu_si256(chunk.as_ptr().cast()) };
        let pairs = a.as_chunks().0.iter().zip(b.as_chunks().0);
        32 * pairs.take_while(|(a, b)| _mm256_movemask_epi8(_mm256_cmpeq_epi8(load(a), load(b))) == -1).count()
    }
    // SAFETY: the processor has AVX2.
    let start = if a.len() >= LONG_RUN && cpu().is_modern { unsafe { equal_vectors(a, b) } } else { 0 };
    let words = a[start..].as_chunks::<8>().0.iter().zip(b[start..].as_chunks().0);
    let start = start + 8 * words.take_while(|(a, b)| a == b).count();
    a[start..].iter().zip(&b[start..]).position(|(a, b)| a != b).map(|at| start + at)
}

pub extern "C" fn equals(a: Array, b: Array) -> i64 {
    answer(|| {
        let (a, b) = (bytes(a)?, bytes(b)?);
        Some((a.len() == b.len() && mismatch_from_start(a, b, a.len()).is_none()).into())
    })
}

pub extern "C" fn compare<T: Copy + Into<i32>>(a: Array, b: Array) -> i64 {
    answer(|| {
        let (a, b) = (bytes(a)?, bytes(b)?);
        // SAFETY: the index is that of a byte of both arrays, which are padded to whole elements.
        let unit =
            |array: &[u8], at: usize| unsafe { array.as_ptr().cast::<T>().add(at / size_of::<T>()).read().into() };
        Some(match mismatch_from_start(a, b, a.len().min(b.len())) {
            Some(at) => unit(a, at) - unit(b, at),
            None => (a.len() / size_of::<T>()) as i32 - (b.len() / size_of::<T>()) as i32,
        })
    })
}

/// The index of the first element that differs, or else the complement of how many were not compared: none.
pub extern "C" fn mismatch_in_memory(a: Array, a_at: usize, b: Array, b_at: usize, count: i32, scale: i32) -> i64 {
    answer(|| {
        let length = usize::try_from(count).ok()? << scale;
        // Memory outside the heap can fault, which only the bytecode's own accesses report.
        // SAFETY: the library has checked both ranges.
        let range =
            |base: Array, at| Some(unsafe { std::slice::from_raw_parts((base?.address() + at) as *const u8, length) });
        Some(mismatch(range(a, a_at)?, range(b, b_at)?).map_or(!0, |at| (at >> scale) as i32))
    })
}

pub extern "C" fn index_of_byte(array: Array, wanted: i32, from: i32, end: i32) -> i64 {
    answer(|| {
        let (text, wanted) = (bytes(array)?, wanted as u8);
        let range = if from < end { text.get(usize::try_from(from).ok()?..end as usize)? } else { &[] };
        let found = match range.len() {
            ..16 => range.iter().position(|&byte| byte == wanted),
            _ => memchr::memchr(wanted, range),
        };
        Some(found.map_or(-1, |at| from + at as i32))
    })
}

pub extern "C" fn index_of_bytes(array: Array, end: i32, wanted: Array, count: i32, from: i32) -> i64 {
    answer(|| {
        let (text, wanted) = (part::<u8>(array, 0, end)?, part::<u8>(wanted, 0, count).filter(|it| !it.is_empty())?);
        let range = text.get(usize::try_from(from).ok()?..).unwrap_or_default();
        let is_match = |&at: &usize| range[at..].starts_with(wanted);
        let found = match range.len() {
            ..32 => (0..range.len()).find(|at| range[*at] == wanted[0] && is_match(at)),
            32..512 => memchr::memchr_iter(wanted[0], range).find(is_match),
            _ => memchr::memmem::find(range, wanted),
        };
        Some(found.map_or(-1, |at| from + at as i32))
    })
}

#[inline(always)]
fn positives(range: &[u8]) -> usize {
    let is_positive = |word: &&[u8; 16]| u128::from_ne_bytes(**word) & u128::from_ne_bytes([0x80; 16]) == 0;
    let start = 16 * range.as_chunks().0.iter().take_while(is_positive).count();
    start + range[start..].iter().take_while(|byte| byte.is_ascii()).count()
}

pub extern "C" fn count_positives(array: Array, start: i32, count: i32) -> i64 {
    answer(|| Some(positives(part(array, start, count)?) as i32))
}

pub extern "C" fn has_negatives(array: Array, start: i32, count: i32) -> i64 {
    answer(|| Some((!part::<u8>(array, start, count)?.is_ascii()).into()))
}

pub extern "C" fn inflate(source: Array, from: i32, chars: Array, to: i32, count: i32) -> i64 {
    answer(|| {
        let (source, chars) = (part::<u8>(source, from, count)?, target::<u16>(chars, to, count)?);
        // SAFETY: the target has been checked to be as long. The last piece overlaps the one before.
        unsafe {
            let widen = |at: usize| {
                let piece = _mm_loadl_epi64(source.as_ptr().add(at).cast());
                _mm_storeu_si128(chars.add(at).cast(), _mm_unpacklo_epi8(piece, _mm_setzero_si128()));
            };
            match source.len().checked_sub(8) {
                Some(last) => (0..last.div_ceil(8)).map(|piece| 8 * piece).chain([last]).for_each(widen),
                None => source.iter().enumerate().for_each(|(at, &byte)| chars.add(at).write_volatile(byte.into())),
            }
        }
        Some(0)
    })
}

pub extern "C" fn copy_chars(source: Array, from: i32, end: i32, chars: Array, to: i32) -> i64 {
    answer(|| {
        let count = end.checked_sub(from)?;
        let (source, chars) = (part::<u16>(source, from, count)?, target::<u16>(chars, to, count)?);
        // SAFETY: as above.
        unsafe { chars.copy_from(source.as_ptr(), source.len()) };
        Some(0)
    })
}

/// Stores chars as bytes up to the first that exceeds `MOST`, and counts them.
pub extern "C" fn narrow<const MOST: u16>(chars: Array, from: i32, bytes: Array, to: i32, count: i32) -> i64 {
    answer(|| {
        let (chars, bytes) = (part::<u16>(chars, from, count)?, target::<u8>(bytes, to, count)?);
        let mut done = 0;
        while done < chars.len() && chars.len() >= 8 {
            // The last piece overlaps the one before.
            let at = done.min(chars.len() - 8);
            // SAFETY: the piece lies in the chars, and the target has a byte for each.
            unsafe {
                let vector = _mm_loadu_si128(chars.as_ptr().add(at).cast());
                let excess = _mm_and_si128(vector, _mm_set1_epi16(!MOST as i16));
                if _mm_movemask_epi8(_mm_cmpeq_epi8(excess, _mm_setzero_si128())) != 0xffff {
                    break;
                }
                _mm_storel_epi64(bytes.add(at).cast(), _mm_packus_epi16(vector, vector));
            }
            done = at + 8;
        }
        for &unit in chars[done..].iter().take_while(|&&unit| unit <= MOST) {
            // SAFETY: as above.
            unsafe { bytes.add(done).write(unit as u8) };
            done += 1;
        }
        Some(done as i32)
    })
}

/// Answers 0 unless every char fits.
pub extern "C" fn narrow_all(chars: Array, from: i32, bytes: Array, to: i32, count: i32) -> i64 {
    match narrow::<0xff>(chars, from, bytes, to, count) {
        done @ 0.. if done != count.into() => 0,
        done => done,
    }
}

/// `31 * hash + element`, over all elements.
#[inline(always)]
fn hash<T: Copy + Into<i32>>(start: i32, elements: &[T]) -> i32 {
    /// Each lane sums every `LANES`th element.
    #[inline(always)]
    fn by_lanes<T: Copy + Into<i32>, const LANES: usize>(start: i32, elements: &[T]) -> i32 {
        let ((chunks, rest), mut sums) = (elements.as_chunks::<LANES>(), [0i32; LANES]);
        sums[LANES - 1] = start;
        for chunk in chunks {
            for (sum, &element) in sums.iter_mut().zip(chunk) {
                *sum = sum.wrapping_mul(const { 31i32.wrapping_pow(LANES as u32) }).wrapping_add(element.into());
            }
        }
        one_by_one(one_by_one(0, &sums), rest)
    }
    #[inline(always)]
    fn one_by_one<T: Copy + Into<i32>>(start: i32, elements: &[T]) -> i32 {
        elements.iter().fold(start, |hash, &element| hash.wrapping_mul(31).wrapping_add(element.into()))
    }
    #[target_feature(enable = "avx2")]
    fn by_vectors<T: Copy + Into<i32>>(start: i32, elements: &[T]) -> i32 {
        by_lanes::<T, 32>(start, elements)
    }
    match elements.len() {
        ..16 => one_by_one(start, elements),
        // SAFETY: the processor has AVX2.
        256.. if cpu().is_modern => unsafe { by_vectors(start, elements) },
        _ => by_lanes::<T, 4>(start, elements),
    }
}

pub extern "C" fn hash_of_all<T: Copy + Into<i32>, const START: i32>(array: Array) -> i64 {
    answer(|| Some(hash(START, whole::<T>(array)?)))
}

/// The kind is an operand of `newarray`, in which boolean stands for bytes without sign.
pub extern "C" fn hash_of_range(array: Array, from: i32, count: i32, start: i32, kind: i32) -> i64 {
    answer(|| match kind {
        4 => Some(hash(start, part::<u8>(array, from, count)?)),
        5 => Some(hash(start, part::<u16>(array, from, count)?)),
        8 => Some(hash(start, part::<i8>(array, from, count)?)),
        9 => Some(hash(start, part::<i16>(array, from, count)?)),
        10 => Some(hash(start, part::<i32>(array, from, count)?)),
        _ => None,
    })
}
