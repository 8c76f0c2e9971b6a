//! Library methods that optimized code replaces by a call of a Rust leaf function.
//!
//! A routine takes the method's arguments and checks them itself. If the method would throw, or the case is one that
//! it does not cover, it changes nothing and answers [`REFUSED`]; the caller then deoptimizes, and from there on runs
//! the method's bytecode.

mod big_integer;
mod checksums;
mod ciphers;
mod digests;
mod text;

use crate::backend::cpu;
use rjava_classfile::Kind;
use rjava_compiler::intrinsics::Routine;
use rjava_runtime::{Method, Obj};
use std::is_x86_feature_detected as has;

/// No int is this.
pub const REFUSED: i64 = i64::MIN;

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

        Routine::Crc32OfByte => reads(checksums::crc32_of_byte as _),
        Routine::Crc32 => reads(checksums::crc32 as _),
        Routine::Crc32c => reads(checksums::crc32c as _),

        Routine::AesEncrypt => fills(ciphers::encrypt as _),
        Routine::AesDecrypt => fills(ciphers::decrypt as _),
        Routine::CounterMode => Leaf { writes: None, ..fills(ciphers::counter_mode as _) },
        Routine::Ghash => writing(ciphers::ghash as _, Kind::Long),
        Routine::Sha1 => writing(digests::sha1 as _, Kind::Int),
        Routine::Sha256 => writing(digests::sha256 as _, Kind::Int),
    })
}

fn is_supported(routine: Routine) -> bool {
    match routine {
        Routine::Crc32c => cpu().is_modern,
        Routine::AesEncrypt | Routine::AesDecrypt | Routine::CounterMode | Routine::Ghash => {
            cpu().is_modern && has!("aes") && has!("pclmulqdq")
        }
        Routine::Sha1 | Routine::Sha256 => cpu().is_modern && has!("sha"),
        _ => true,
    }
}

/// `compress` came to count what it did, and not to answer 0, together with its form for code points.
fn counts_compressed(compress: &Method) -> bool {
    compress.class().declared_method(b"compress", b"([III)[B").is_some()
}

type Array<'t> = Option<Obj<'t>>;

#[inline(always)]
fn answer(body: impl FnOnce() -> Option<i32>) -> i64 {
    body().map_or(REFUSED, i64::from)
}

/// All of a primitive array, taken as integers of type `T`.
#[inline(always)]
fn whole<'t, T>(array: Array<'t>) -> Option<&'t [T]> {
    let array = array?;
    let bytes = array.length() << array.class().layout.element_shift;
    // SAFETY: those bytes lie in the array, 8-aligned, and a leaf reaches no safepoint.
    Some(unsafe { std::slice::from_raw_parts(array.data().cast(), bytes / size_of::<T>()) })
}

#[inline(always)]
fn part<'t, T>(array: Array<'t>, start: i32, count: i32) -> Option<&'t [T]> {
    whole(array)?.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(count).ok()?)
}

/// A part that is written. It may overlap one that is read.
#[inline(always)]
fn target<T>(array: Array<'_>, start: i32, count: i32) -> Option<*mut T> {
    part::<T>(array, start, count)?;
    Some(array?.data().cast::<T>().wrapping_add(start as usize))
}

/// The offset of a field of a library class, which is looked up once.
macro_rules! offset_in {
    ($object:expr, $name:literal, $descriptor:literal $(, $kind:ty)?) => {{
        static OFFSET: std::sync::OnceLock<Option<rjava_runtime::FieldOffset$(<$kind>)?>> = std::sync::OnceLock::new();
        let find = || $object.class().ancestry().find_map(|class| class.declared_field($name, $descriptor));
        *OFFSET.get_or_init(|| find()?.typed())
    }};
}
use offset_in;
