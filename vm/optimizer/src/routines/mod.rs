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
use rjava_runtime::{Method, Obj};
use std::is_x86_feature_detected as has;

/// No int is this.
pub const REFUSED: i64 = i64::MIN;

#[derive(Clone, Copy)]
pub struct Routine {
    /// Returns an `i64`.
    pub function: *const (),
    /// The kind of array whose elements it writes: `Void` for none, and `None` if it writes fields too.
    pub writes: Option<Kind>,
    /// The argument that the method returns, if it returns an array.
    pub returns: Option<usize>,
}

/// The method belongs to the boot loader.
pub fn find(method: &Method) -> Option<Routine> {
    let (class, name, descriptor) = (method.class().name.0, method.name().0, method.descriptor().0);
    let routine = |function, kind| Routine { function, writes: Some(kind), returns: None };
    let (reads, fills) = (|function| routine(function, Kind::Void), |function| routine(function, Kind::Byte));
    let returning = |function, argument| Routine { returns: Some(argument), ..routine(function, Kind::Int) };
    let is_modern = cpu().is_modern;
    let (has_aes, has_sha) = (is_modern && has!("aes") && has!("pclmulqdq"), is_modern && has!("sha"));
    // `compress` came to count what it did, and not to answer 0, together with its form for code points.
    let is_for_code_points = |it: &Method| it.name() == "compress" && it.descriptor() == "([III)[B";
    let counts_compressed = || method.class().methods.iter().any(is_for_code_points);
    Some(match (class, name, descriptor) {
        (b"java/lang/StringLatin1" | b"java/lang/StringUTF16", b"equals", b"([B[B)Z") => reads(text::equals as _),
        (b"java/lang/StringLatin1", b"compareTo", b"([B[B)I") => reads(text::compare::<u8> as _),
        (b"java/lang/StringUTF16", b"compareTo", b"([B[B)I") => reads(text::compare::<u16> as _),
        (b"java/lang/StringLatin1", b"indexOfChar", b"([BIII)I") => reads(text::index_of_byte as _),
        (b"java/lang/StringLatin1", b"indexOf", b"([BI[BII)I") => reads(text::index_of_bytes as _),
        (b"java/lang/StringLatin1", b"hashCode", b"([B)I") => reads(text::hash_of_all::<u8, 0> as _),
        (b"java/lang/StringUTF16", b"hashCode", b"([B)I") => reads(text::hash_of_all::<u16, 0> as _),
        (b"java/lang/StringLatin1", b"inflate", b"([BI[CII)V") => routine(text::inflate as _, Kind::Char),
        (b"java/lang/StringLatin1", b"inflate", b"([BI[BII)V") => fills(text::inflate as _),
        (b"java/lang/StringUTF16", b"getChars", b"([BII[CI)V") => routine(text::copy_chars as _, Kind::Char),
        (b"java/lang/StringUTF16", b"compress", b"([CI[BII)I" | b"([BI[BII)I") => {
            fills(if counts_compressed() { text::narrow::<0xff> as _ } else { text::narrow_all as _ })
        }
        (b"java/lang/StringCoding" | b"sun/nio/cs/ISO_8859_1$Encoder", b"implEncodeISOArray", _) => {
            fills(text::narrow::<0xff> as _)
        }
        (b"java/lang/StringCoding", b"implEncodeAsciiArray", b"([CI[BII)I") => fills(text::narrow::<0x7f> as _),
        (b"java/lang/StringCoding", b"hasNegatives", b"([BII)Z") => reads(text::has_negatives as _),
        (b"java/lang/StringCoding", b"countPositives", b"([BII)I") => reads(text::count_positives as _),
        (b"java/util/Arrays", b"hashCode", b"([B)I") => reads(text::hash_of_all::<i8, 1> as _),
        (b"java/util/Arrays", b"hashCode", b"([C)I") => reads(text::hash_of_all::<u16, 1> as _),
        (b"java/util/Arrays", b"hashCode", b"([I)I") => reads(text::hash_of_all::<i32, 1> as _),
        (b"jdk/internal/util/ArraysSupport", b"vectorizedHashCode", b"(Ljava/lang/Object;IIII)I") => {
            reads(text::hash_of_range as _)
        }
        (b"jdk/internal/util/ArraysSupport", b"vectorizedMismatch", _) => reads(text::mismatch_in_memory as _),

        (b"java/math/BigInteger", b"implMultiplyToLen", b"([II[II[I)[I") => returning(big_integer::multiply as _, 4),
        (b"java/math/BigInteger", b"implSquareToLen", b"([II[II)[I") => returning(big_integer::square as _, 2),
        (b"java/math/BigInteger", b"implMontgomeryMultiply", _) => returning(big_integer::montgomery_multiply as _, 5),
        (b"java/math/BigInteger", b"implMontgomerySquare", _) => returning(big_integer::montgomery_square as _, 4),

        (b"java/util/zip/CRC32", b"update", b"(II)I") => reads(checksums::crc32_of_byte as _),
        (b"java/util/zip/CRC32", b"updateBytes0", b"(I[BII)I") => reads(checksums::crc32 as _),
        (b"java/util/zip/CRC32C", b"updateBytes", b"(I[BII)I") if is_modern => reads(checksums::crc32c as _),

        (b"com/sun/crypto/provider/AESCrypt", b"implEncryptBlock", _) if has_aes => fills(ciphers::encrypt as _),
        (b"com/sun/crypto/provider/AESCrypt", b"implDecryptBlock", _) if has_aes => fills(ciphers::decrypt as _),
        (b"com/sun/crypto/provider/CounterMode", b"implCrypt", b"([BII[BI)I") if has_aes => {
            Routine { writes: None, ..fills(ciphers::counter_mode as _) }
        }
        (b"com/sun/crypto/provider/GHASH", b"processBlocks", b"([BII[J[J)V") if has_aes => {
            routine(ciphers::ghash as _, Kind::Long)
        }
        (b"sun/security/provider/SHA", b"implCompress0", _) if has_sha => routine(digests::sha1 as _, Kind::Int),
        (b"sun/security/provider/SHA2", b"implCompress0", _) if has_sha => routine(digests::sha256 as _, Kind::Int),
        _ => return None,
    })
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
