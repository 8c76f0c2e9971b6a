//! Options, environment variables and file names are bytes in the locale's encoding, which only the class library can
//! decode. Until then the VM keeps them in strings, and loses nothing: a byte that is not part of UTF-8 stands as one of
//! Unicode's last 128 code points, which are not for interchange.
//!
//! `OsString` throughout was turned down: it cannot be split, matched or formatted.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// A byte's stand-in is this plus its value.
const BASE: u32 = 0x10_ff00;

pub fn from_os(text: impl AsRef<OsStr>) -> String {
    from_bytes(text.as_ref().as_bytes())
}

pub fn from_bytes(bytes: &[u8]) -> String {
    let stand_in = |&byte: &u8| char::from_u32(BASE + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER);
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if u32::from(character) < BASE + 0x80 {
                text.push(character);
            } else {
                text.extend(character.encode_utf8(&mut [0; 4]).as_bytes().iter().map(stand_in));
            }
        }
        text.extend(chunk.invalid().iter().map(stand_in));
    }
    text
}

/// The bytes that a text was made from.
pub fn to_os(text: &(impl AsRef<[u8]> + ?Sized)) -> Cow<'_, [u8]> {
    let mut rest = text.as_ref();
    if !rest.contains(&0xf4) {
        return rest.into();
    }
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match *rest {
            [] => return bytes.into(),
            [0xf4, 0x8f, high @ 0xbe..=0xbf, low, ..] => (high << 6 | low & 0x3f, 4),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

pub fn to_os_string(text: &str) -> OsString {
    OsString::from_vec(to_os(text).into_owned())
}

/// The file that an option names.
pub fn to_path(text: &str) -> PathBuf {
    to_os_string(text).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::sample::select;
    use proptest::test_runner::TestRunner;

    #[test]
    fn utf8_stays_as_it_is() {
        assert_eq!(from_os("café 日本 😀"), "café 日本 😀");
    }

    #[test]
    fn any_bytes_come_back_even_from_pieces() {
        let bytes = select(b"a:\x80\x8f\xa9\xbe\xbf\xc3\xe9\xf4\xff".to_vec());
        let pieces = vec(proptest::prop_oneof![vec(bytes, 1), select(vec![b"\xf4\x8f\xbe".to_vec()])], 0..12);
        let outcome = TestRunner::deterministic().run(&pieces, |pieces| {
            let bytes = pieces.concat();
            let text = from_bytes(&bytes);
            assert_eq!(to_os(&text), bytes);
            assert!(text.split(':').map(to_os).eq(bytes.split(|&byte| byte == b':')));
            Ok(())
        });
        outcome.unwrap();
    }
}
