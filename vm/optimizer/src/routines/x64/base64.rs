//! Base64 on vectors. Both directions do as many whole units as suits them, and say how many.

use super::Vectors;
use super::vector::*;
use crate::routines::base64::Alphabet;
use std::arch::x86_64::*;

pub fn encode(cpu: Vectors, alphabet: &Alphabet, bytes: &[[u8; 3]], text: &mut [[u8; 4]]) -> usize {
    let text = &mut text[..bytes.len()];
    // SAFETY: the processor has the instructions, and both have as many units.
    unsafe { if cpu.avx512.is_some() { encode_zmm(alphabet, bytes, text) } else { encode_ymm(alphabet, bytes, text) } }
}

/// Stops before any unit that has a byte outside the alphabet.
pub fn decode(cpu: Vectors, alphabet: &Alphabet, text: &[[u8; 4]], bytes: &mut [[u8; 3]]) -> usize {
    let bytes = &mut bytes[..text.len()];
    // SAFETY: as above.
    unsafe { if cpu.avx512.is_some() { decode_zmm(alphabet, text, bytes) } else { decode_ymm(alphabet, text, bytes) } }
}

/// Which of three bytes go into a word, so that each digit's six bits lie together in one of its halves.
const SPREAD: [usize; 4] = [1, 0, 2, 1];

#[target_feature(enable = "avx512vbmi,avx512bw,bmi2")]
unsafe fn encode_zmm(alphabet: &Alphabet, bytes: &[[u8; 3]], text: &mut [[u8; 4]]) -> usize {
    let spread = bytes_by!(Zmm, at => at / 4 * 3 + SPREAD[at % 4]);
    let first_bits = bytes_by!(Zmm, at => at % 8 / 4 * 32 + [10, 4, 22, 16][at % 4]);
    // SAFETY: the alphabet has 64 digits.
    let digits = unsafe { Zmm::load(alphabet.digits.as_ptr()) };
    for (index, bytes) in bytes.chunks(16).enumerate() {
        let units = bytes.len() as u32;
        // SAFETY: the masks leave out what lies beyond the chunks.
        unsafe {
            let loaded = _mm512_maskz_loadu_epi8(_bzhi_u64(!0, 3 * units), bytes.as_ptr().cast());
            let values = _mm512_multishift_epi64_epi8(first_bits, _mm512_permutexvar_epi8(spread, loaded));
            let encoded = _mm512_permutexvar_epi8(values, digits);
            _mm512_mask_storeu_epi8(text.as_mut_ptr().add(16 * index).cast(), _bzhi_u64(!0, 4 * units), encoded);
        }
    }
    bytes.len()
}

#[target_feature(enable = "avx512vbmi,avx512bw,bmi1,bmi2")]
unsafe fn decode_zmm(alphabet: &Alphabet, text: &[[u8; 4]], bytes: &mut [[u8; 3]]) -> usize {
    let packed = bytes_by!(Zmm, at => at / 3 * 4 + 2 - at % 3);
    // SAFETY: the table has a value for each byte.
    let [low, high] = unsafe { [Zmm::load(alphabet.values.as_ptr()), Zmm::load(alphabet.values[64..].as_ptr())] };
    let mut done = 0;
    loop {
        let left = (text.len() - done).min(16) as u32;
        // SAFETY: the masks leave out what lies beyond the slices. A byte that is left out is 0, and so no digit.
        unsafe {
            let loaded = _mm512_maskz_loadu_epi8(_bzhi_u64(!0, 4 * left), text.as_ptr().add(done).cast());
            let values = _mm512_permutex2var_epi8(low, loaded, high);
            let strangers = _mm512_movepi8_mask(_mm512_or_si512(values, loaded));
            let (decoded, to) = (_mm512_permutexvar_epi8(packed, joined(values)), bytes.as_mut_ptr().add(done).cast());
            if strangers != 0 {
                let units = strangers.trailing_zeros() / 4;
                _mm512_mask_storeu_epi8(to, _bzhi_u64(!0, 3 * units), decoded);
                return done + units as usize;
            }
            _mm512_mask_storeu_epi8(to, (1 << 48) - 1, decoded);
        }
        done += 16;
    }
}

/// The four values in each word as one number.
#[inline(always)]
unsafe fn joined<V: Vector>(values: V) -> V {
    // SAFETY: the caller has the instructions.
    unsafe { V::weighted_pairs16(V::weighted_pairs8(values, V::splat32(0x0140_0140)), V::splat32(0x0001_1000)) }
}

/// The runs of digits that both alphabets have: the first digit, its value, and their number.
const RUNS: [(u8, u8, u8); 3] = [(b'A', 0, 26), (b'a', 26, 26), (b'0', 52, 10)];

#[inline]
#[target_feature(enable = "avx2")]
fn all(byte: u8) -> Ymm {
    _mm256_set1_epi8(byte as i8)
}

#[target_feature(enable = "avx2")]
unsafe fn encode_ymm(alphabet: &Alphabet, bytes: &[[u8; 3]], text: &mut [[u8; 4]]) -> usize {
    // The second lane is loaded four bytes early, so that it ends with its units.
    let spread = bytes_by!(Ymm, at => at / 16 * 4 + at % 16 / 4 * 3 + SPREAD[at % 4]);
    // The values from 51 on get an entry each, which the lowercase letters share with the last of them.
    let mut distances: [u8; 16] =
        std::array::from_fn(|at| alphabet.digits[(51 + at).min(63)].wrapping_sub(51 + at as u8));
    distances[13] = b'A';
    let distances = _mm256_broadcastsi128_si256(from_number(u128::from_le_bytes(distances)));
    for (bytes, text) in bytes.as_chunks::<8>().0.iter().zip(text.as_chunks_mut::<8>().0) {
        let start = bytes.as_ptr().cast::<u8>();
        // SAFETY: both lanes lie in the 24 bytes.
        let words = _mm256_shuffle_epi8(unsafe { _mm256_loadu2_m128i(start.add(8).cast(), start.cast()) }, spread);
        let part = |mask| _mm256_and_si256(words, _mm256_set1_epi32(mask));
        let even = _mm256_mulhi_epu16(part(0x0fc0_fc00), _mm256_set1_epi32(0x0400_0040));
        let values = _mm256_or_si256(even, _mm256_mullo_epi16(part(0x003f_03f0), _mm256_set1_epi32(0x0100_0010)));
        let uppercase = _mm256_and_si256(_mm256_cmpgt_epi8(all(26), values), all(13));
        let entries = _mm256_or_si256(_mm256_subs_epu8(values, all(51)), uppercase);
        // SAFETY: eight units are a vector.
        unsafe {
            Ymm::store(text.as_mut_ptr().cast(), _mm256_add_epi8(values, _mm256_shuffle_epi8(distances, entries)))
        };
    }
    bytes.len() & !7
}

#[target_feature(enable = "avx2")]
unsafe fn decode_ymm(alphabet: &Alphabet, text: &[[u8; 4]], bytes: &mut [[u8; 3]]) -> usize {
    let packed = bytes_by!(Ymm, at => (at % 16 / 3 * 4 + 2 - at % 16 % 3) % 16);
    let runs = [RUNS[0], RUNS[1], RUNS[2], (alphabet.digits[62], 62, 1), (alphabet.digits[63], 63, 1)];
    let mut done = 0;
    for (text, bytes) in text.as_chunks::<8>().0.iter().zip(bytes.as_chunks_mut::<8>().0) {
        // SAFETY: eight units are a vector.
        let loaded = unsafe { Ymm::load(text.as_ptr().cast()) };
        let (mut values, mut known) = (loaded, all(0));
        for (first, value, count) in runs {
            let biased = _mm256_sub_epi8(loaded, all(first ^ 0x80));
            let is_in_run = _mm256_cmpgt_epi8(all(count ^ 0x80), biased);
            values = _mm256_add_epi8(values, _mm256_and_si256(is_in_run, all(value.wrapping_sub(first))));
            known = _mm256_or_si256(known, is_in_run);
        }
        if _mm256_movemask_epi8(known) != -1 {
            break;
        }
        // SAFETY: this function has the instructions, and eight units are the vector's first 24 bytes.
        unsafe {
            let lanes = _mm256_shuffle_epi8(joined(values), packed);
            let decoded = _mm256_permutevar8x32_epi32(lanes, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
            *bytes = std::mem::transmute_copy(&decoded);
        }
        done += 8;
    }
    done
}
