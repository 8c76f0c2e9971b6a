//! Modified UTF-8 (JVMS 4.4.7): each UTF-16 unit is encoded on its own, and NUL takes two bytes.

use std::fmt::{self, Write};
use std::ops::Deref;

/// Text in modified UTF-8.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Utf8<'a>(pub &'a [u8]);

impl<'a> Utf8<'a> {
    /// The UTF-16 units. A byte that starts no sequence stands for itself.
    pub fn utf16(self) -> impl Iterator<Item = u16> + Clone + use<'a> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let low = |byte: u8| u16::from(byte & 0x3f);
            let (unit, length) = match *rest {
                [] => return None,
                [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => (low(a) << 6 | low(b), 2),
                [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => (low(a) << 12 | low(b) << 6 | low(c), 3),
                [a, ..] => (u16::from(a), 1),
            };
            rest = &rest[length..];
            Some(unit)
        })
    }
}

pub fn encode(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let units = units.into_iter();
    let mut bytes = Vec::with_capacity(units.size_hint().0);
    let tail = |bits: u16| 0x80 | (bits & 0x3f) as u8;
    for unit in units {
        match unit {
            1..=0x7f => bytes.push(unit as u8),
            0 | 0x80..=0x7ff => bytes.extend([0xc0 | (unit >> 6) as u8, tail(unit)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(unit >> 6), tail(unit)]),
        }
    }
    bytes
}

pub fn from_str(text: &str) -> Vec<u8> {
    encode(text.encode_utf16())
}

impl Deref for Utf8<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.0
    }
}

/// Compares bytes, which is exact for text without NUL or supplementary characters.
impl PartialEq<str> for Utf8<'_> {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl PartialEq<&str> for Utf8<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl fmt::Display for Utf8<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        char::decode_utf16(self.utf16()).try_for_each(|c| f.write_char(c.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

impl fmt::Debug for Utf8<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nul_and_surrogates_have_their_own_encodings() {
        let bytes = from_str("a\0é😀");
        assert_eq!(bytes, b"a\xc0\x80\xc3\xa9\xed\xa0\xbd\xed\xb8\x80");
        assert_eq!(Utf8(&bytes).to_string(), "a\0é😀");
    }

    #[test]
    fn every_unit_survives_a_round_trip() {
        assert!(Utf8(&encode(0..=u16::MAX)).utf16().eq(0..=u16::MAX));
    }
}
