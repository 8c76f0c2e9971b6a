//! `CRC32` and `CRC32C`.

use super::{Array, answer, part};
use std::arch::x86_64::{_mm_crc32_u8, _mm_crc32_u64};

fn update(crc: u32, bytes: &[u8]) -> i32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc);
    hasher.update(bytes);
    hasher.finalize() as i32
}

pub extern "C" fn crc32_of_byte(crc: u32, byte: i32) -> i64 {
    update(crc, &[byte as u8]).into()
}

pub extern "C" fn crc32(crc: u32, array: Array, start: i32, count: i32) -> i64 {
    answer(|| Some(update(crc, part(array, start, count)?)))
}

#[target_feature(enable = "sse4.2")]
pub extern "C" fn crc32c(crc: u32, array: Array, start: i32, end: i32) -> i64 {
    answer(|| {
        let (words, rest) = part::<u8>(array, start, end.checked_sub(start)?)?.as_chunks();
        let crc = words.iter().fold(crc.into(), |crc, &word| _mm_crc32_u64(crc, u64::from_le_bytes(word)));
        Some(rest.iter().fold(crc as u32, |crc, &byte| _mm_crc32_u8(crc, byte)) as i32)
    })
}
