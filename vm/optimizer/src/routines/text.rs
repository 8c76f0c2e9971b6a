//! Comparing, searching, hashing and recoding strings and arrays.
//!
//! The type parameters say what an array's elements are taken for: a string's bytes may be chars.

use super::arrays::{Array, bounded, offset_in, part, range, target};
use super::x64::{Scanner, Unit, Units};
use rjava_runtime::threads::safepoint::STOP;
use rjava_runtime::threads::yielding::MOST_UNPOLLED_BYTES;
use rjava_runtime::{JavaThread, Obj, known};
use std::sync::atomic::Ordering::Relaxed;

/// The answer of a measure if there is nothing to make.
pub const UNCHANGED: i32 = -1;
/// UTF-8 beyond ASCII goes one char at a time, so a leaf takes fewer bytes or chars of it at once.
const MOST_RECODED: usize = MOST_UNPOLLED_BYTES / 4;

/// The elements of an array of `E`, which spares the look at its class.
#[inline(always)]
fn elements<'t, E, T>(array: Array<'t>) -> Option<&'t [T]> {
    let count = array?.length() * size_of::<E>() / size_of::<T>();
    // SAFETY: the table gives a routine only to methods whose arrays have elements of that size.
    Some(unsafe { std::slice::from_raw_parts(array?.data().cast_const().cast(), count) })
}

#[inline(always)]
fn text<'t, T>(array: Array<'t>) -> Option<&'t [T]> {
    elements::<u8, T>(array)
}

/// An array that has just been made for a result.
#[inline(always)]
fn fresh<'t>(array: Array<'t>) -> Option<&'t mut [u8]> {
    // SAFETY: nothing else refers to it yet.
    Some(unsafe { std::slice::from_raw_parts_mut(array?.data(), array?.length()) })
}

#[inline(always)]
fn index(found: Option<usize>, from: i32) -> Option<i32> {
    Some(if let Some(at) = found { from + at as i32 } else { -1 })
}

#[inline(always)]
pub fn equals<E>(s: Scanner<impl Units>, a: Array, b: Array) -> Option<i32> {
    let (a, b) = (bounded(elements::<E, u8>(a)?)?, elements::<E, u8>(b)?);
    Some((a.len() == b.len() && s.mismatch(a, b).is_none()).into())
}

#[inline(always)]
pub fn compare<A: Unit, B: Unit>(s: Scanner<impl Units>, a: Array, b: Array) -> Option<i32> {
    let (a, b) = (bounded(text::<A>(a)?)?, text::<B>(b)?);
    Some(match if size_of::<A>() <= size_of::<B>() { s.mismatch(a, b) } else { s.mismatch(b, a) } {
        Some(at) => (*a.get(at)?).into() - (*b.get(at)?).into(),
        None => a.len() as i32 - b.len() as i32,
    })
}

#[inline(always)]
pub fn matches_ignoring_case(
    s: Scanner<impl Units>,
    a: Array,
    a_at: i32,
    b: Array,
    b_at: i32,
    count: i32,
) -> Option<i32> {
    let (a, b) = (bounded(range(text(a)?, a_at, count)?)?, range(text(b)?, b_at, count)?);
    Some(s.mismatch_ignoring_case(a, b).is_none().into())
}

/// The index of the first element that differs, or else the complement of how many were not compared: none.
#[inline(always)]
pub fn mismatch_in_memory(
    s: Scanner<impl Units>,
    a: Array,
    a_at: usize,
    b: Array,
    b_at: usize,
    count: i32,
    scale: i32,
) -> Option<i32> {
    let length = usize::try_from(count).ok()? << scale;
    // Memory outside the heap can fault, which only the bytecode's own accesses report.
    let [a, b] = [a?.address() + a_at, b?.address() + b_at];
    // SAFETY: the library has checked both ranges.
    let (a, b) = unsafe {
        (std::slice::from_raw_parts(a as *const u8, length), std::slice::from_raw_parts(b as *const u8, length))
    };
    Some(if let Some(at) = s.mismatch(bounded(a)?, b) { (at >> scale) as i32 } else { !0 })
}

/// A leaf whose bytecode is far slower goes on with another piece of work unless another thread waits for this one.
#[cold]
fn is_awaited() -> bool {
    JavaThread::current().is_none_or(|thread| thread.context.poll.load(Relaxed) & STOP != 0)
}

/// The part that a search forwards may go through at once, and whether that is all.
#[inline(always)]
fn searched<'t, T>(array: Array<'t>, from: i32, end: i32) -> Option<(&'t [T], bool)> {
    let all = range(text::<T>(array)?, from, end.max(from).wrapping_sub(from))?;
    let most = MOST_UNPOLLED_BYTES / size_of::<T>();
    Some((&all[..all.len().min(most)], all.len() <= most))
}

#[inline(always)]
pub fn index_of_char<T: Unit>(s: Scanner<impl Units>, array: Array, wanted: i32, from: i32, end: i32) -> Option<i32> {
    let (text, is_all) = searched::<T>(array, from, end)?;
    let found = s.find(text, u16::try_from(wanted).ok()?);
    index(found, from).filter(|_| is_all || found.is_some())
}

#[inline(always)]
pub fn index_of<T: Unit, W: Unit>(
    s: Scanner<impl Units>,
    array: Array,
    end: i32,
    wanted: Array,
    count: i32,
    mut from: i32,
) -> Option<i32> {
    let wanted = range(text::<W>(wanted)?, 0, count)?;
    loop {
        let (searched, is_all) = searched::<T>(array, from, end)?;
        let found = s.find_run::<T, W, false>(searched, wanted, MOST_UNPOLLED_BYTES)?;
        if is_all || found.is_some() {
            return index(found, from);
        } else if 2 * wanted.len() > searched.len() || is_awaited() {
            return None;
        }
        from += (searched.len() + 1 - wanted.len()) as i32;
    }
}

#[inline(always)]
pub fn last_index_of_char<T: Unit>(s: Scanner<impl Units>, array: Array, wanted: i32, last: i32) -> Option<i32> {
    let all = text::<T>(array)?;
    let searched = bounded(&all[..all.len().min((i64::from(last) + 1).max(0) as usize)])?;
    match wanted {
        0x100.. if size_of::<T>() == 1 => Some(-1),
        _ => index(s.find_last(searched, u16::try_from(wanted).ok()?), 0),
    }
}

#[inline(always)]
pub fn last_index_of<T: Unit, W: Unit>(
    s: Scanner<impl Units>,
    array: Array,
    _: i32,
    wanted: Array,
    count: i32,
    last: i32,
) -> Option<i32> {
    let (searched, wanted) =
        (range(text::<T>(array)?, 0, last.checked_add(count)?)?, range(text::<W>(wanted)?, 0, count)?);
    index(s.find_run::<T, W, true>(bounded(searched)?, wanted, MOST_UNPOLLED_BYTES)?, 0)
}

#[inline(always)]
pub fn count_positives(s: Scanner<impl Units>, array: Array, start: i32, count: i32) -> Option<i32> {
    Some(s.count_up_to(bounded(range(text::<u8>(array)?, start, count)?)?, 0x7f) as i32)
}

#[inline(always)]
pub fn has_negatives(s: Scanner<impl Units>, array: Array, start: i32, count: i32) -> Option<i32> {
    Some((count_positives(s, array, start, count)? < count).into())
}

#[inline(always)]
pub fn inflate(s: Scanner<impl Units>, source: Array, from: i32, chars: Array, to: i32, count: i32) -> Option<i32> {
    let (source, chars) = (range(text(source)?, from, count)?, target::<u16>(chars, to, count)?);
    // SAFETY: the target has been checked to be as long.
    unsafe { s.widen::<false>(source, chars) };
    Some(0)
}

pub extern "C" fn copy_chars(source: Array, from: i32, end: i32, chars: Array, to: i32) -> i64 {
    super::answer(|| {
        let count = end.checked_sub(from)?;
        let (source, chars) = (part::<u16>(source, from, count)?, target::<u16>(chars, to, count)?);
        // SAFETY: as above.
        unsafe { chars.copy_from(source.as_ptr(), source.len()) };
        Some(0)
    })
}

#[inline(always)]
pub fn measure_chars(_: Scanner<impl Units>, chars: Array, from: i32, count: i32) -> Option<i32> {
    Some(size_of_val(part::<u16>(chars, from, count)?) as i32)
}

pub extern "C" fn chars_to_bytes(chars: Array, from: i32, count: i32, result: Array) -> i64 {
    copy_chars(chars, from, from + count, result, 0)
}

/// Stores chars as bytes up to the first that exceeds `MOST`, and counts them.
#[inline(always)]
pub fn narrow<const MOST: u16>(
    s: Scanner<impl Units>,
    chars: Array,
    from: i32,
    bytes: Array,
    to: i32,
    count: i32,
) -> Option<i32> {
    let (chars, room) = (part::<u16>(chars, from, count)?, range(text::<u8>(bytes)?, to, count).and(bytes)?);
    // SAFETY: as above.
    Some(unsafe { s.narrow(chars, room.data().add(to as usize), MOST) } as i32)
}

/// Answers 0 unless every char fits.
#[inline(always)]
pub fn narrow_all(s: Scanner<impl Units>, chars: Array, from: i32, bytes: Array, to: i32, count: i32) -> Option<i32> {
    Some(if narrow::<0xff>(s, chars, from, bytes, to, count)? == count { count } else { 0 })
}

#[inline(always)]
pub fn hash_of_all<E, T: Unit, const START: i32>(s: Scanner<impl Units>, array: Array) -> Option<i32> {
    Some(s.hash(START, bounded(elements::<E, T>(array)?)?))
}

#[inline(always)]
pub fn hash_of_range<T: Unit>(s: Scanner<impl Units>, array: Array, from: i32, count: i32, start: i32) -> Option<i32> {
    Some(s.hash(start, part::<T>(array, from, count)?))
}

/// Whether the locale's rules for the cases of Latin-1 are the usual ones.
fn has_usual_cases(locale: Obj<'_>) -> Option<bool> {
    let base = locale.reference(offset_in!(locale, "baseLocale")?)?;
    let language = text::<u8>(base.reference(offset_in!(base, "language")?)?.reference(known().string.value))?;
    Some(!matches!(language, b"tr" | b"az" | b"lt"))
}

/// The length of a Latin-1 string whose letters have left that case.
#[inline(always)]
pub fn measure_case<const UPPER: bool>(s: Scanner<impl Units>, _: Array, value: Array, locale: Array) -> Option<i32> {
    let (value, locale) = (bounded(text::<u8>(value)?)?, locale?);
    // The capitals of these are longer, or beyond Latin-1.
    let is_odd = |byte: &u8| matches!(byte, 0xb5 | 0xdf | 0xff);
    if !UPPER && value[s.count_up_to(value, 0x7f)..].iter().any(is_odd) {
        return None;
    }
    if s.has_case::<UPPER>(value) { has_usual_cases(locale)?.then_some(value.len() as i32) } else { Some(UNCHANGED) }
}

#[inline(always)]
pub fn leave_case<const UPPER: bool>(
    s: Scanner<impl Units>,
    _: Array,
    value: Array,
    _: Array,
    result: Array,
) -> Option<i32> {
    s.leave_case::<UPPER>(text(value)?, fresh(result)?);
    Some(0)
}

#[inline(always)]
pub fn measure_replaced(s: Scanner<impl Units>, value: Array, old: i32, new: i32) -> Option<i32> {
    let (value, old) = (bounded(text::<u8>(value)?)?, u8::try_from(old | new).ok().and(Some(old as u16))?);
    Some(if s.find(value, old).is_some() { value.len() as i32 } else { UNCHANGED })
}

#[inline(always)]
pub fn replace(s: Scanner<impl Units>, value: Array, old: i32, new: i32, result: Array) -> Option<i32> {
    s.replace(text(value)?, old as u8, new as u8, fresh(result)?);
    Some(0)
}

/// Refuses a surrogate without its partner.
#[inline(always)]
pub fn measure_utf8(s: Scanner<impl Units>, value: Array) -> Option<i32> {
    let chars = text::<u16>(value).filter(|chars| chars.len() <= MOST_RECODED)?;
    match s.utf8_length(chars) {
        (length, false) => Some(length as i32),
        _ => char::decode_utf16(chars.iter().copied()).map(|it| Some(it.ok()?.len_utf8() as i32)).sum(),
    }
}

/// Runs of ASCII go by vectors.
#[inline(always)]
pub fn encode_utf8(s: Scanner<impl Units>, value: Array, _: i32, result: Array) -> Option<i32> {
    let (mut chars, mut bytes) = (text::<u16>(value)?, fresh(result)?);
    while let Some(&first) = chars.first() {
        let (read, written) = match *chars {
            [..0x80, ..0x80, ..] => {
                // SAFETY: no more chars are given than there is room for.
                let count = unsafe { s.narrow(chars.get(..chars.len().min(bytes.len()))?, bytes.as_mut_ptr(), 0x7f) };
                (count.max(1), count)
            }
            [0xd800..0xdc00, second, ..] => {
                let both = char::decode_utf16([first, second]).next()?.ok()?;
                (2, both.encode_utf8(bytes.get_mut(..4)?).len())
            }
            _ => {
                let single = char::from_u32(first.into())?;
                (1, single.encode_utf8(bytes.get_mut(..single.len_utf8())?).len())
            }
        };
        (chars, bytes) = (chars.get(read..)?, bytes.get_mut(written..)?);
    }
    Some(0)
}

/// Answers where the chars end. Refuses what is malformed.
#[inline(always)]
pub fn decode_utf8(s: Scanner<impl Units>, source: Array, from: i32, end: i32, chars: Array, to: i32) -> Option<i32> {
    let count = end.checked_sub(from).filter(|_| source != chars)?;
    let (mut bytes, start) = (range(text::<u8>(source)?, from, count)?, target::<u16>(chars, to, count)?);
    let mut done = 0;
    loop {
        let is_last = bytes.len() <= MOST_RECODED;
        let starts_char = |&at: &usize| !matches!(bytes.get(at), Some(0x80..0xc0));
        let length = if is_last { bytes.len() } else { (MOST_RECODED - 3..=MOST_RECODED).rfind(starts_char)? };
        let (piece, rest) = bytes.split_at_checked(length)?;
        // SAFETY: there is room for a char for each byte, and no more chars have been made than bytes read.
        done += unsafe { decode_piece(s, piece, start.add(done)) }?;
        if is_last {
            return Some(to + done as i32);
        } else if is_awaited() {
            return None;
        }
        bytes = rest;
    }
}

/// Counts the chars.
///
/// # Safety
/// There is room for a char for each byte.
#[inline(always)]
unsafe fn decode_piece(s: Scanner<impl Units>, mut bytes: &[u8], start: *mut u16) -> Option<usize> {
    let (mut done, bits) = (0, |byte: u8| u32::from(byte & 0x3f));
    while !bytes.is_empty() {
        let (read, point) = match *bytes {
            [..0x80, ..0x80, ..] => {
                // SAFETY: by the caller's word, and no more chars have been made than bytes read.
                let count = unsafe { s.widen::<true>(bytes, start.add(done)) };
                (bytes, done) = (bytes.get(count..)?, done + count);
                continue;
            }
            [a @ ..0x80, ..] => (1, a.into()),
            [a @ 0xc2..0xe0, b @ 0x80..0xc0, ..] => (2, (bits(a) << 6 | bits(b)) & 0x7ff),
            [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => {
                let point = bits(a & 0xf) << 12 | bits(b) << 6 | bits(c);
                (3, Some(point).filter(|&it| it >= 0x800)?)
            }
            [a @ 0xf0..0xf5, b @ 0x80..0xc0, c @ 0x80..0xc0, d @ 0x80..0xc0, ..] => {
                let point = bits(a & 7) << 18 | bits(b) << 12 | bits(c) << 6 | bits(d);
                (4, Some(point).filter(|&it| it >= 0x1_0000)?)
            }
            _ => return None,
        };
        // SAFETY: as above, and only four bytes make two chars.
        let room = unsafe { std::slice::from_raw_parts_mut(start.add(done), read.min(2)) };
        (bytes, done) = (bytes.get(read..)?, done + char::from_u32(point)?.encode_utf16(room).len());
    }
    Some(done)
}
