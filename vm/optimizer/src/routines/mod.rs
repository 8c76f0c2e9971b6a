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
mod lattices;
mod limbs;
mod poly1305;
mod sorting;
mod text;
mod x64;

use arrays::Array;
use checksums::{Adler32, Crc32, Crc32c};
use rjava_classfile::Kind;
use rjava_compiler::bulk::{BulkRoutine, REFUSED};
use rjava_compiler::intrinsics::Coder::{Latin1, Utf16};
use rjava_compiler::intrinsics::{Bulk, Routine};
use rjava_runtime::Method;
use x64::{Avx512, Carryless, Sha, Vectors, with_scanner};

pub use text::UNCHANGED;

#[derive(Clone, Copy)]
pub struct Leaf {
    /// Returns an `i64`.
    pub function: *const (),
    /// The kind of array whose elements it writes: `Void` for none, and `None` if it writes fields too.
    pub writes: Option<Kind>,
    /// The argument that the method returns, if it returns an array.
    pub returns: Option<usize>,
    /// For a method whose result is new bytes, or a string of them. `function` then answers their number or
    /// [`UNCHANGED`], and this leaf takes the same arguments and the array.
    pub fills: Option<*const ()>,
}

/// `None` if the processor lacks the instructions. `last` is the last argument, if that is a constant.
pub fn leaf_for(routine: Routine, method: &Method, last: Option<i64>) -> Option<Leaf> {
    let writing = |function, kind| Leaf { function, writes: Some(kind), returns: None, fills: None };
    let (reads, fills) = (|function| writing(function, Kind::Void), |function| writing(function, Kind::Byte));
    let returning = |function, argument| Leaf { returns: Some(argument), ..writing(function, Kind::Int) };
    let making = |measure, fill| Leaf { fills: Some(fill), ..reads(measure) };
    if !is_supported(routine) {
        return None;
    }
    // One for each list of parameters, in which A is an array and I an int.
    macro_rules! of {
        (A $f:expr) => { with_scanner!($f, a: Array) };
        (AA $f:expr) => { with_scanner!($f, a: Array, b: Array) };
        (AAA $f:expr) => { with_scanner!($f, a: Array, b: Array, c: Array) };
        (AAAA $f:expr) => { with_scanner!($f, a: Array, b: Array, c: Array, d: Array) };
        (AIA $f:expr) => { with_scanner!($f, a: Array, b: i32, c: Array) };
        (AII $f:expr) => { with_scanner!($f, a: Array, b: i32, c: i32) };
        (AIIA $f:expr) => { with_scanner!($f, a: Array, b: i32, c: i32, d: Array) };
        (AIII $f:expr) => { with_scanner!($f, a: Array, b: i32, c: i32, d: i32) };
        (AIAII $f:expr) => { with_scanner!($f, a: Array, b: i32, c: Array, d: i32, e: i32) };
        (AIIAI $f:expr) => { with_scanner!($f, a: Array, b: i32, c: i32, d: Array, e: i32) };
    }
    Some(match routine {
        Routine::Equals => reads(of!(AA text::equals::<u8>)),
        Routine::EqualsChars => reads(of!(AA text::equals::<u16>)),
        Routine::EqualsInts => reads(of!(AA text::equals::<i32>)),
        Routine::Compare(Latin1, Latin1) => reads(of!(AA text::compare::<u8, u8>)),
        Routine::Compare(Latin1, Utf16) => reads(of!(AA text::compare::<u8, u16>)),
        Routine::Compare(Utf16, Latin1) => reads(of!(AA text::compare::<u16, u8>)),
        Routine::Compare(Utf16, Utf16) => reads(of!(AA text::compare::<u16, u16>)),
        Routine::MatchesIgnoringCase => reads(of!(AIAII text::matches_ignoring_case)),
        Routine::Mismatch => {
            reads(with_scanner!(text::mismatch_in_memory, a: Array, b: usize, c: Array, d: usize, e: i32, f: i32))
        }

        Routine::IndexOfChar(Latin1) => reads(of!(AIII text::index_of_char::<u8>)),
        Routine::IndexOfChar(Utf16) => reads(of!(AIII text::index_of_char::<u16>)),
        Routine::IndexOf(Latin1, _) => reads(of!(AIAII text::index_of::<u8, u8>)),
        Routine::IndexOf(Utf16, Latin1) => reads(of!(AIAII text::index_of::<u16, u8>)),
        Routine::IndexOf(Utf16, Utf16) => reads(of!(AIAII text::index_of::<u16, u16>)),
        Routine::LastIndexOfChar(Latin1) => reads(of!(AII text::last_index_of_char::<u8>)),
        Routine::LastIndexOfChar(Utf16) => reads(of!(AII text::last_index_of_char::<u16>)),
        Routine::LastIndexOf(Latin1, _) => reads(of!(AIAII text::last_index_of::<u8, u8>)),
        Routine::LastIndexOf(Utf16, Latin1) => reads(of!(AIAII text::last_index_of::<u16, u8>)),
        Routine::LastIndexOf(Utf16, Utf16) => reads(of!(AIAII text::last_index_of::<u16, u16>)),
        Routine::HasNegatives => reads(of!(AII text::has_negatives)),
        Routine::CountPositives => reads(of!(AII text::count_positives)),

        Routine::InflateToChars => writing(of!(AIAII text::inflate), Kind::Char),
        Routine::InflateToBytes => fills(of!(AIAII text::inflate)),
        Routine::CopyChars => writing(text::copy_chars as _, Kind::Char),
        Routine::Compress if !counts_compressed(method) => fills(of!(AIAII text::narrow_all)),
        Routine::Compress | Routine::EncodeLatin1 => fills(of!(AIAII text::narrow::<0xff>)),
        Routine::EncodeAscii => fills(of!(AIAII text::narrow::<0x7f>)),
        Routine::DecodeUtf8 => fills(of!(AIIAI text::decode_utf8)),
        Routine::EncodeUtf8 => making(of!(A text::measure_utf8), of!(AIA text::encode_utf8)),
        Routine::CharsToBytes => making(of!(AII text::measure_chars), text::chars_to_bytes as _),
        Routine::Replace => making(of!(AII text::measure_replaced), of!(AIIA text::replace)),
        Routine::ToLowerCase => making(of!(AAA text::measure_case::<true>), of!(AAAA text::leave_case::<true>)),
        Routine::ToUpperCase => making(of!(AAA text::measure_case::<false>), of!(AAAA text::leave_case::<false>)),

        Routine::HashLatin1 => reads(of!(A text::hash_of_all::<u8, u8, 0>)),
        Routine::HashUtf16 => reads(of!(A text::hash_of_all::<u8, u16, 0>)),
        Routine::HashBytes => reads(of!(A text::hash_of_all::<i8, i8, 1>)),
        Routine::HashChars => reads(of!(A text::hash_of_all::<u16, u16, 1>)),
        Routine::HashInts => reads(of!(A text::hash_of_all::<i32, i32, 1>)),
        // An operand of `newarray`, in which boolean stands for bytes without sign.
        Routine::HashRange => reads(match last? {
            4 => of!(AIII text::hash_of_range::<u8>),
            5 => of!(AIII text::hash_of_range::<u16>),
            8 => of!(AIII text::hash_of_range::<i8>),
            9 => of!(AIII text::hash_of_range::<i16>),
            10 => of!(AIII text::hash_of_range::<i32>),
            _ => return None,
        }),

        Routine::Multiply => returning(big_integer::multiply as _, 4),
        Routine::Square => returning(big_integer::square as _, 2),
        Routine::MontgomeryMultiply => returning(big_integer::montgomery_multiply as _, 5),
        Routine::MontgomerySquare => returning(big_integer::montgomery_square as _, 4),
        Routine::ShiftLeft => writing(big_integer::shift::<true> as _, Kind::Int),
        Routine::ShiftRight => writing(big_integer::shift::<false> as _, Kind::Int),
        Routine::MlDsaProduct => writing(lattices::product as _, Kind::Int),
        Routine::MlDsaScale => writing(lattices::scale as _, Kind::Int),
        Routine::MlDsaTransform => writing(lattices::transform as _, Kind::Int),
        Routine::MlDsaTransformBack => writing(lattices::transform_back as _, Kind::Int),
        Routine::P256Product => writing(curves::p256_product as _, Kind::Long),

        Routine::Adler32OfByte => reads(checksums::of_byte::<Adler32> as _),
        Routine::Adler32 => reads(checksums::of_few::<Adler32> as _),
        Routine::Crc32 => reads(checksums::of_few::<Crc32> as _),
        Routine::Crc32c => reads(checksums::of_few::<Crc32c> as _),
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
        AesEncrypt | AesDecrypt | Crc32c => Carryless::detect().is_some(),
        Sha1 | Sha256 => Sha::detect().is_some(),
        Adler32 | Adler32OfByte | Keccak | P256Product | Sha3 | Sha512 | ShiftLeft | ShiftRight => {
            Vectors::detect().is_some()
        }
        MlDsaProduct | MlDsaScale | MlDsaTransform | MlDsaTransformBack => Vectors::detect().is_some(),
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
        Bulk::X25519 => (vectors, curves::x25519),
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
