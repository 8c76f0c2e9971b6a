//! `CRC32`, `CRC32C` and `Adler32`, of arrays and of memory outside the heap.

use super::arrays::{Array, part};
use super::bulk::{Arguments, Span, try_in_pieces};
use super::x64::{self, Carryless, Vectors};
use rjava_runtime::Thread;

pub trait Checksum {
    /// Whether its methods take where the bytes end, and not how many there are.
    const TAKES_END: bool = false;

    /// `None`, whatever the bytes, if the processor lacks the instructions.
    fn update(sum: u32, bytes: &[u8]) -> Option<u32>;
}

pub enum Crc32 {}
pub enum Crc32c {}
pub enum Adler32 {}

impl Checksum for Crc32 {
    fn update(sum: u32, bytes: &[u8]) -> Option<u32> {
        let mut hasher = crc32fast::Hasher::new_with_initial(sum);
        hasher.update(bytes);
        Some(hasher.finalize())
    }
}

impl Checksum for Crc32c {
    const TAKES_END: bool = true;

    #[inline]
    fn update(sum: u32, bytes: &[u8]) -> Option<u32> {
        Some(x64::checksums::crc32c(Carryless::detect()?, sum, bytes))
    }
}

impl Checksum for Adler32 {
    fn update(sum: u32, bytes: &[u8]) -> Option<u32> {
        Some(x64::checksums::adler32(Vectors::detect()?, sum, bytes))
    }
}

pub extern "C" fn of_byte<C: Checksum>(sum: u32, byte: i32) -> i64 {
    super::answer(|| C::update(sum, &[byte as u8]).map(|sum| sum as i32))
}

pub extern "C" fn of_few<C: Checksum>(sum: u32, array: Array, from: i32, last: i32) -> i64 {
    super::answer(|| C::update(sum, part(array, from, count::<C>(from, last)?)?).map(|sum| sum as i32))
}

pub fn of_array<C: Checksum>(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (mut sum, array, from, last) = (a.int() as u32, a.object()?, a.int(), a.int());
    let bytes = Span::<u8>::new(t, array, from, count::<C>(from, last)?)?;
    try_in_pieces(t, bytes.length(), |t, piece| C::update(sum, &bytes.slice(t)[piece]).map(|next| sum = next))?;
    Some(sum.into())
}

pub fn of_memory<C: Checksum>(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (mut sum, address, from, last) = (a.int() as u32, a.long() as usize, a.int(), a.int());
    let (from, count) = (usize::try_from(from).ok()?, usize::try_from(count::<C>(from, last)?).ok()?);
    let start = std::ptr::NonNull::new((address + from) as *mut u8)?;
    // SAFETY: the library has checked the range, and keeps the buffer's memory until the call is over.
    let bytes = unsafe { std::slice::from_raw_parts(start.as_ptr(), count) };
    try_in_pieces(t, count, |_, piece| C::update(sum, &bytes[piece]).map(|next| sum = next))?;
    Some(sum.into())
}

fn count<C: Checksum>(from: i32, last_argument: i32) -> Option<i32> {
    if C::TAKES_END { last_argument.checked_sub(from) } else { Some(last_argument) }
}
