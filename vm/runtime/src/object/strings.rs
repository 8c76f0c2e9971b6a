//! Making, reading and interning `java.lang.String`s.

use super::string_table::{Shard, StringTable};
use crate::threads::yielding::MOST_UNPOLLED_ELEMENTS;
use crate::{Handle, Obj, Result, Thread, known, vm};
use rjava_classfile::{Kind, Utf8, mutf8};
use rjava_heap::Slot;
use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const LATIN1: u8 = 0;
const UTF16: u8 = 1;

static INTERNED: StringTable = StringTable::new();

/// Hashes and references of what has been looked up since the last collection. Finding those again takes no lock.
static FOUND: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

impl Thread {
    pub fn new_string(&mut self, text: &str) -> Result<Handle> {
        if text.is_ascii() && are_compact() {
            return self.new_coded_string(text.as_bytes(), LATIN1);
        }
        self.new_string_utf16(&text.encode_utf16().collect::<Vec<_>>())
    }

    /// From modified UTF-8.
    pub fn new_string_mutf8(&mut self, text: &[u8]) -> Result<Handle> {
        let decode = || (!text.is_ascii() || !are_compact()).then(|| Utf8(text).utf16().collect::<Vec<_>>());
        match self.blocking_if(text.len() > MOST_UNPOLLED_ELEMENTS, decode) {
            Some(units) => self.new_string_utf16(&units).inspect(|_| self.free_memory_of(units)),
            None => self.new_coded_string(text, LATIN1),
        }
    }

    pub fn new_string_utf16(&mut self, units: &[u16]) -> Result<Handle> {
        let (bytes, coder): (Vec<u8>, _) = self.blocking_if(units.len() > MOST_UNPOLLED_ELEMENTS, || {
            if are_compact() && units.iter().all(|&unit| unit <= 0xff) {
                (units.iter().map(|&unit| unit as u8).collect(), LATIN1)
            } else {
                (units.iter().flat_map(|unit| unit.to_ne_bytes()).collect(), UTF16)
            }
        });
        self.new_coded_string(&bytes, coder).inspect(|_| self.free_memory_of(bytes))
    }

    fn free_memory_of<T>(&mut self, buffer: Vec<T>) {
        self.blocking_if(buffer.len() > MOST_UNPOLLED_ELEMENTS, || drop(buffer));
    }

    fn new_coded_string(&mut self, bytes: &[u8], coder: u8) -> Result<Handle> {
        self.scope_returning(|t| {
            let fields = &known().string;
            let value = match fields.coder {
                Some(_) => t.new_primitive_array(Kind::Byte, bytes)?,
                // A char array takes its bytes as they are.
                None => t.new_primitive_array(Kind::Char, bytes)?,
            };
            let string = t.new_raw_instance(fields.class).map(|raw| t.handles.push(raw))?;
            string.set_field(t, fields.value, value);
            fields.coder.inspect(|&offset| string.write(t, offset, coder));
            Ok(string)
        })
    }

    /// The interned string with this modified UTF-8 text.
    pub fn intern_mutf8(&mut self, text: &[u8]) -> Result<Handle> {
        if text.is_ascii()
            && let Some(found) =
                remembering(self, text, LATIN1, |hash| find(self, &INTERNED.shard_of(hash), hash, text, LATIN1))
        {
            return Ok(self.handle(found));
        }
        self.scope_returning(|t| t.new_string_mutf8(text).map(|string| t.handle(intern(t, string.get(t)))))
    }
}

/// In JDK 8 a string is always a `char[]`.
fn are_compact() -> bool {
    known().string.coder.is_some()
}

pub fn intern<'t>(t: &'t Thread, string: Obj<'t>) -> Obj<'t> {
    let (bytes, coder) = contents(string);
    let find_or_add = |hash| {
        let mut shard = INTERNED.shard_of(hash);
        find(t, &shard, hash, bytes, coder).or_else(|| {
            shard.add(hash, string);
            Some(string)
        })
    };
    remembering(t, bytes, coder, find_or_add).unwrap_or(string)
}

pub fn is_interned(t: &Thread, string: Obj<'_>) -> bool {
    let (bytes, coder) = contents(string);
    let hash = digest(bytes);
    find(t, &INTERNED.shard_of(hash), hash, bytes, coder).is_some_and(|found| found.raw() == string.raw())
}

/// Asks `look_up`, with the text's hash, unless the answer is remembered.
#[inline]
fn remembering<'t>(
    _: &'t Thread,
    bytes: &[u8],
    coder: u8,
    look_up: impl FnOnce(u32) -> Option<Obj<'t>>,
) -> Option<Obj<'t>> {
    let hash = digest(bytes);
    let place = &FOUND[hash as usize % FOUND.len()];
    let entry = place.load(Acquire);
    // SAFETY: each collection empties the entries, and none runs while the thread is borrowed.
    let remembered = unsafe { Obj::from_bits(entry) };
    remembered.filter(|&string| (entry >> 32) as u32 == hash && is_answer(string, bytes, coder)).or_else(|| {
        look_up(hash).inspect(|found| place.store(u64::from(hash) << 32 | u64::from(found.raw().bits()), Release))
    })
}

fn find<'t>(t: &'t Thread, shard: &Shard, hash: u32, bytes: &[u8], coder: u8) -> Option<Obj<'t>> {
    shard.find(hash, |slot| t.load(slot).filter(|&string| is_answer(string, bytes, coder)))
}

/// Every lookup accepts an entry here.
#[inline]
fn is_answer(string: Obj<'_>, bytes: &[u8], coder: u8) -> bool {
    !vm().heap.is_doomed(string.raw()) && contents(string) == (bytes, coder)
}

fn digest(bytes: &[u8]) -> u32 {
    rustc_hash::FxBuildHasher.hash_one(bytes) as u32
}

/// In a pause. Forgets the strings whose slots `visit` clears.
pub(crate) fn visit_interned(full: bool, visit: &mut dyn FnMut(&Slot)) {
    let is_settled = |string| vm().heap.is_settled(string);
    if full {
        let mut sweep = InternedSweep::begin();
        while sweep.sweep_piece(visit) {}
        return INTERNED.visit_recent(&mut |_| {}, is_settled);
    }
    forget_found();
    INTERNED.visit_recent(visit, is_settled);
}

/// Visits once each string that is interned when it begins, recent ones too. The program and its collections may go on
/// between the pieces.
pub struct InternedSweep {
    next_hash: Option<u32>,
}

impl InternedSweep {
    /// Lookups accept no string any more that the sweep will clear.
    pub fn begin() -> InternedSweep {
        forget_found();
        InternedSweep { next_hash: Some(0) }
    }

    /// Visits at most 3,600 slots, and returns whether more are left. Forgets the strings whose slots `visit` clears, and
    /// makes those recent that are not settled. No other collection may run meanwhile.
    pub fn sweep_piece(&mut self, visit: &mut dyn FnMut(&Slot)) -> bool {
        let is_settled = |string| vm().heap.is_settled(string);
        self.next_hash = self.next_hash.and_then(|from| INTERNED.sweep_piece(from, visit, is_settled));
        self.next_hash.is_some()
    }
}

fn forget_found() {
    FOUND.iter().for_each(|entry| entry.store(0, Relaxed));
}

#[inline]
fn contents(string: Obj<'_>) -> (&[u8], u8) {
    let fields = &known().string;
    (
        // SAFETY: a string's array never changes.
        string.reference(fields.value).map_or(&[], |value| unsafe { value.settled_elements() }),
        fields.coder.map_or(UTF16, |offset| string.read(offset)),
    )
}

/// In UTF-16 units.
#[inline]
pub fn length(string: Obj<'_>) -> usize {
    let (bytes, coder) = contents(string);
    bytes.len() >> coder
}

pub fn units(string: Obj<'_>) -> impl ExactSizeIterator<Item = u16> + Clone {
    units_from(string, 0)
}

/// `start` is at most the length.
pub fn units_from(string: Obj<'_>, start: usize) -> impl ExactSizeIterator<Item = u16> + Clone {
    let (bytes, coder) = contents(string);
    bytes[start << coder..]
        .chunks_exact(1 << coder)
        .map(|unit| u16::from_le_bytes([unit[0], unit.get(1).copied().unwrap_or(0)]))
}

/// Fills `to` with the units from `start` on, of which there are that many.
pub fn copy_units(string: Obj<'_>, start: usize, to: &mut [[u8; 2]]) {
    let (bytes, coder) = contents(string);
    if coder == LATIN1 {
        to.iter_mut().zip(&bytes[start..]).for_each(|(unit, &byte)| *unit = u16::from(byte).to_ne_bytes());
    } else {
        to.copy_from_slice(&bytes.as_chunks().0[start..][..to.len()]);
    }
}

/// A range of the units in modified UTF-8, which most strings hold already.
#[inline]
pub fn mutf8_of(string: Obj<'_>, range: Range<usize>) -> Cow<'_, [u8]> {
    // Without an early end, so that it is vectorized.
    let is_plain = |bytes: &[u8]| bytes.iter().fold(0, |all, &byte| all | byte | byte.wrapping_sub(1)) < 0x80;
    match contents(string) {
        (bytes, LATIN1) if is_plain(&bytes[range.clone()]) => Cow::Borrowed(&bytes[range]),
        _ => Cow::Owned(mutf8::encode(units_from(string, range.start).take(range.len()))),
    }
}

#[inline]
pub fn as_mutf8(string: Obj<'_>) -> Cow<'_, [u8]> {
    mutf8_of(string, 0..length(string))
}

pub fn to_mutf8(string: Obj<'_>) -> Vec<u8> {
    as_mutf8(string).into_owned()
}

/// Unpaired surrogates are replaced.
pub fn to_string(string: Obj<'_>) -> String {
    char::decode_utf16(units(string)).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}
