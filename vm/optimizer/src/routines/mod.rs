//! Library methods that Rust functions stand in for. There are two kinds.
//!
//! A *leaf* is called by optimized code in place of the method. It reaches no safepoint, so its work must be short. A
//! [*bulk routine*](rjava_compiler::bulk) is tried at the entry of the method's own code. It costs a little more to call,
//! but may pause and allocate.
//!
//! Both check the method's arguments themselves. If the method would throw, or the case is one that they do not cover,
//! they refuse, and the method runs as it is written. Whatever they have changed by then, it will overwrite.

mod arrays;
mod base64;
mod big_integer;
mod bulk;
mod checksums;
mod ciphers;
mod curves;
mod digests;
mod hashes;
mod limbs;
mod poly1305;
mod sorting;
mod text;
mod x64;

use checksums::{Adler32, Crc32, Crc32c};
use rjava_classfile::Kind;
use rjava_compiler::bulk::{BulkRoutine, REFUSED};
use rjava_compiler::intrinsics::{Bulk, Routine};
use rjava_runtime::Method;
use x64::{Avx512, Carryless, Sha, Vectors};

#[derive(Clone, Copy)]
pub struct Leaf {
    /// Returns an `i64`.
    pub function: *const (),
    /// The kind of array whose elements it writes: `Void` for none, and `None` if it writes fields too.
    pub writes: Option<Kind>,
    /// The argument that the method returns, if it returns an array.
    pub returns: Option<usize>,
}

/// `None` if the processor lacks the instructions.
pub fn leaf_for(routine: Routine, method: &Method) -> Option<Leaf> {
    let writing = |function, kind| Leaf { function, writes: Some(kind), returns: None };
    let (reads, fills) = (|function| writing(function, Kind::Void), |function| writing(function, Kind::Byte));
    let returning = |function, argument| Leaf { returns: Some(argument), ..writing(function, Kind::Int) };
    is_supported(routine).then(|| match routine {
        Routine::Equals => reads(text::equals as _),
        Routine::CompareLatin1 => reads(text::compare::<u8> as _),
        Routine::CompareUtf16 => reads(text::compare::<u16> as _),
        Routine::IndexOfByte => reads(text::index_of_byte as _),
        Routine::IndexOfBytes => reads(text::index_of_bytes as _),
        Routine::InflateToChars => writing(text::inflate as _, Kind::Char),
        Routine::InflateToBytes => fills(text::inflate as _),
        Routine::CopyChars => writing(text::copy_chars as _, Kind::Char),
        Routine::Compress if counts_compressed(method) => fills(text::narrow::<0xff> as _),
        Routine::Compress => fills(text::narrow_all as _),
        Routine::EncodeLatin1 => fills(text::narrow::<0xff> as _),
        Routine::EncodeAscii => fills(text::narrow::<0x7f> as _),
        Routine::HasNegatives => reads(text::has_negatives as _),
        Routine::CountPositives => reads(text::count_positives as _),
        Routine::HashLatin1 => reads(text::hash_of_all::<u8, 0> as _),
        Routine::HashUtf16 => reads(text::hash_of_all::<u16, 0> as _),
        Routine::HashBytes => reads(text::hash_of_all::<i8, 1> as _),
        Routine::HashChars => reads(text::hash_of_all::<u16, 1> as _),
        Routine::HashInts => reads(text::hash_of_all::<i32, 1> as _),
        Routine::HashRange => reads(text::hash_of_range as _),
        Routine::Mismatch => reads(text::mismatch_in_memory as _),

        Routine::Multiply => returning(big_integer::multiply as _, 4),
        Routine::Square => returning(big_integer::square as _, 2),
        Routine::MontgomeryMultiply => returning(big_integer::montgomery_multiply as _, 5),
        Routine::MontgomerySquare => returning(big_integer::montgomery_square as _, 4),
        Routine::ShiftLeft => writing(big_integer::shift::<true> as _, Kind::Int),
        Routine::ShiftRight => writing(big_integer::shift::<false> as _, Kind::Int),
        Routine::P256Product => writing(curves::p256_product as _, Kind::Long),

        Routine::Adler32OfByte => reads(checksums::of_byte::<Adler32> as _),
        Routine::Crc32OfByte => reads(checksums::of_byte::<Crc32> as _),
        Routine::AesEncrypt => fills(ciphers::one_block::<false> as _),
        Routine::AesDecrypt => fills(ciphers::one_block::<true> as _),
        Routine::Md5 => writing(digests::one_block::<digests::Md5> as _, Kind::Int),
        Routine::Sha1 => writing(digests::one_block::<digests::Sha1> as _, Kind::Int),
        Routine::Sha256 => writing(digests::one_block::<digests::Sha256> as _, Kind::Int),
        Routine::Sha512 => writing(digests::one_block::<digests::Sha512> as _, Kind::Long),
        Routine::Sha3 => Leaf { writes: None, ..reads(digests::one_block::<digests::Sha3> as _) },
        Routine::Keccak => writing(digests::keccak as _, Kind::Long),
        Routine::KeccakTwice => writing(digests::keccak_twice as _, Kind::Long),
    })
}

fn is_supported(routine: Routine) -> bool {
    use Routine::*;
    match routine {
        AesEncrypt | AesDecrypt => Carryless::detect().is_some(),
        Sha1 | Sha256 => Sha::detect().is_some(),
        Adler32OfByte | Keccak | P256Product | Sha3 | Sha512 | ShiftLeft | ShiftRight => Vectors::detect().is_some(),
        KeccakTwice => Avx512::detect().is_some(),
        _ => true,
    }
}

/// `None` if the processor lacks the instructions.
pub fn bulk_routine(bulk: Bulk) -> Option<BulkRoutine> {
    let (vectors, carryless) = (Vectors::detect().is_some(), Carryless::detect().is_some());
    let (is_supported, routine): (bool, BulkRoutine) = match bulk {
        Bulk::SortRange(Kind::Int) => (vectors, sorting::sort_range::<i32, false>),
        Bulk::SortRange(Kind::Float) => (vectors, sorting::sort_range::<i32, true>),
        Bulk::SortRange(Kind::Long) => (vectors, sorting::sort_range::<i64, false>),
        Bulk::SortRange(_) => (vectors, sorting::sort_range::<i64, true>),
        Bulk::SortBetween(Kind::Int) => (vectors, sorting::sort_between::<i32, false>),
        Bulk::SortBetween(Kind::Float) => (vectors, sorting::sort_between::<i32, true>),
        Bulk::SortBetween(Kind::Long) => (vectors, sorting::sort_between::<i64, false>),
        Bulk::SortBetween(_) => (vectors, sorting::sort_between::<i64, true>),

        Bulk::Divide => (true, big_integer::divide),
        Bulk::OddModPow => (Avx512::detect().is_some(), big_integer::odd_mod_pow),
        Bulk::ToDecimal => (true, big_integer::to_decimal),

        Bulk::Adler32OfArray => (vectors, checksums::of_array::<Adler32>),
        Bulk::Adler32OfMemory => (vectors, checksums::of_memory::<Adler32>),
        Bulk::Crc32OfArray => (true, checksums::of_array::<Crc32>),
        Bulk::Crc32OfMemory => (true, checksums::of_memory::<Crc32>),
        Bulk::Crc32cOfArray => (carryless, checksums::of_array::<Crc32c>),
        Bulk::Crc32cOfMemory => (carryless, checksums::of_memory::<Crc32c>),
        Bulk::Base64Decode => (vectors, base64::decode),
        Bulk::Base64Encode => (vectors, base64::encode),

        Bulk::AddKeyStream => (vectors, ciphers::add_key_stream),
        Bulk::ChaChaBlocks => (vectors, ciphers::chacha_blocks),
        Bulk::ChainedDecrypt => (carryless, ciphers::chained::<true>),
        Bulk::ChainedEncrypt => (carryless, ciphers::chained::<false>),
        Bulk::CodeBookDecrypt => (carryless, ciphers::code_book::<true>),
        Bulk::CodeBookEncrypt => (carryless, ciphers::code_book::<false>),
        Bulk::CounterMode => (carryless, ciphers::counter_mode),
        Bulk::DigestBlocks => (vectors, digests::blocks),
        Bulk::Ghash => (carryless, ciphers::ghash),
        Bulk::Poly1305 => (true, poly1305::process_blocks),
    };
    is_supported.then_some(routine)
}

/// `compress` came to count what it did, and not to answer 0, together with its form for code points.
fn counts_compressed(compress: &Method) -> bool {
    compress.class().declared_method(b"compress", b"([III)[B").is_some()
}

#[inline(always)]
fn answer(body: impl FnOnce() -> Option<i32>) -> i64 {
    body().map_or(REFUSED, i64::from)
}

/// A loop that is sure to be written out, so that each round knows its value.
macro_rules! unrolled {
    ($name:ident in [$($value:expr),*] $body:block) => {$({
        let $name = $value;
        $body
    })*};
}
use unrolled;
