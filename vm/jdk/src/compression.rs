//! The entries of an image that was made with `jlink --compress`.
//!
//! Each method that was applied wraps the content in one more header:
//!
//! ```text
//! magic (u32), packed size, unpacked size (u64 each), the method's name (u32, in the strings), 5 bytes of no use here
//! ```
//!
//! `zip` is a zlib stream. `compact-cp` is a class file whose texts have moved to the image's strings.

use std::borrow::Cow;
use std::io::Read;

use flate2::bufread::ZlibDecoder;

const MAGIC: [u8; 4] = 0xcafe_fafa_u32.to_ne_bytes();
const HEADER_SIZE: usize = 29;
/// There are two methods.
const MAX_LAYERS: usize = 2;
const MAX_SIZE: usize = 64 << 20;

const TEXT: u8 = 1;
const SHARED_TEXT: u8 = 23;
const SHARED_DESCRIPTOR: u8 = 25;

/// Gives the string at a position of the image's table.
pub(crate) type Strings<'a> = &'a dyn Fn(usize) -> Option<&'a [u8]>;

/// `None` if the entry is damaged, which includes not having `size` bytes in the end.
pub(crate) fn unpack(packed: &[u8], size: usize, strings: Strings<'_>) -> Option<Vec<u8>> {
    let mut content = Cow::Borrowed(packed);
    for _ in 0..MAX_LAYERS {
        let Some((header, body)) = content.split_at_checked(HEADER_SIZE).filter(|it| it.0.starts_with(&MAGIC)) else {
            break;
        };
        content = Cow::Owned(match strings(u32::from_ne_bytes(*header[20..].first_chunk()?) as usize)? {
            b"zip" => inflate(body)?,
            b"compact-cp" => restore_texts(Reader(body), strings)?,
            _ => return None,
        });
    }
    (content.len() == size).then(|| content.into_owned())
}

fn inflate(stream: &[u8]) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    ZlibDecoder::new(stream).take(MAX_SIZE as u64).read_to_end(&mut content).ok()?;
    Some(content)
}

fn restore_texts(mut packed: Reader<'_>, strings: Strings<'_>) -> Option<Vec<u8>> {
    let mut class = packed.take(8)?.to_vec();
    let count = packed.u16()?;
    class.extend(count.to_be_bytes());
    let mut slots_left = count.checked_sub(1)?;
    while slots_left > 0 && class.len() <= MAX_SIZE {
        let tag = packed.take(1)?[0];
        let slots = match tag {
            TEXT | SHARED_TEXT | SHARED_DESCRIPTOR => {
                let text = text_of(tag, &mut packed, strings)?;
                class.push(TEXT);
                class.extend(u16::try_from(text.len()).ok()?.to_be_bytes());
                class.extend(&*text);
                1
            }
            _ => {
                let size = size_of_constant(tag)?;
                class.push(tag);
                class.extend(packed.take(size)?);
                if size == 8 { 2 } else { 1 }
            }
        };
        slots_left = slots_left.checked_sub(slots)?;
    }
    class.extend(packed.0);
    (class.len() <= MAX_SIZE).then_some(class)
}

/// JVMS 4.4.
fn size_of_constant(tag: u8) -> Option<usize> {
    match tag {
        7 | 8 | 16 | 19 | 20 => Some(2),
        15 => Some(3),
        3 | 4 | 9..=12 | 17 | 18 => Some(4),
        5 | 6 => Some(8),
        _ => None,
    }
}

fn text_of<'a: 'text, 's: 'text, 'text>(
    tag: u8,
    packed: &mut Reader<'a>,
    strings: Strings<'s>,
) -> Option<Cow<'text, [u8]>> {
    if tag == TEXT {
        let length = packed.u16()?;
        return packed.take(length.into()).map(Cow::Borrowed);
    }
    let shared = strings(packed.number()?)?;
    if tag == SHARED_TEXT {
        return Some(shared.into());
    }
    // A descriptor has a gap after each `L`, for which a package and a class are listed.
    let length = packed.number()?;
    let mut names = Reader(packed.take(length)?);
    let mut text = Vec::new();
    for piece in shared.split_inclusive(|&byte| byte == b'L') {
        text.extend(piece);
        if piece.ends_with(b"L") {
            let (package, class) = (strings(names.number()?)?, strings(names.number()?)?);
            text.extend([package, if package.is_empty() { b"" } else { b"/" }, class].concat());
        }
        u16::try_from(text.len()).ok()?;
    }
    Some(text.into())
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn u16(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes(*self.take(2)?.first_chunk()?))
    }

    /// Four big-endian bytes. If the top bit is set, there are fewer, and the next two bits say how many.
    fn number(&mut self) -> Option<usize> {
        let first = usize::from(self.take(1)?[0]);
        let (length, top) = if first < 0x80 { (4, first) } else { (first >> 5 & 3, first & 0x1f) };
        Some(self.take(length.checked_sub(1)?)?.iter().fold(top, |value, &byte| value << 8 | usize::from(byte)))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use flate2::{Compression, bufread::ZlibEncoder};
    use proptest::collection::vec;
    use proptest::prelude::any;
    use proptest::test_runner::{Config, TestRunner};

    use super::*;

    const STRINGS: [&[u8]; 7] = [b"zip", b"compact-cp", b"(L;IL;)V", b"java/util", b"List", b"", b"Local"];
    const SHARED: &[u8] = b"CAFE0061\0\x06\x01\0\x01a\x17\0\0\0\x04\x05longlong\x19\xa2\xa5\xa3\xc0\x04\xa5\xa6rest";
    const CLASS: &[u8] =
        b"CAFE0061\0\x06\x01\0\x01a\x01\0\x04List\x05longlong\x01\0\x1b(Ljava/util/List;ILLocal;)Vrest";

    fn wrap(method: u32, body: &[u8]) -> Vec<u8> {
        [&MAGIC[..], &[0; 16], &method.to_ne_bytes(), &[0; 5], body].concat()
    }

    fn zip(content: &[u8]) -> Vec<u8> {
        let mut stream = Vec::new();
        ZlibEncoder::new(content, Compression::fast()).read_to_end(&mut stream).unwrap();
        wrap(0, &stream)
    }

    fn unpacked(packed: &[u8], size: usize) -> Option<Vec<u8>> {
        unpack(packed, size, &|index| STRINGS.get(index).copied())
    }

    #[test]
    fn each_method_is_undone_and_so_are_both() {
        for packed in [zip(CLASS), wrap(1, SHARED), zip(&wrap(1, SHARED))] {
            assert_eq!(unpacked(&packed, CLASS.len()).as_deref(), Some(CLASS));
        }
        assert_eq!(unpacked(&wrap(2, CLASS), CLASS.len()), None);
    }

    #[test]
    fn an_entry_cannot_grow_past_the_limit() {
        assert_eq!(unpacked(&zip(&vec![0; MAX_SIZE + 1]), MAX_SIZE + 1), None);
    }

    #[test]
    fn a_damaged_entry_is_refused_or_has_the_promised_size() {
        let (entries, refused) = ([zip(CLASS), wrap(1, SHARED)], Cell::new(0));
        let config = Config { failure_persistence: None, ..Config::with_cases(20_000) };
        let outcome = TestRunner::new(config).run(&(0..2_usize, vec(any::<(usize, u8)>(), 1..4)), |(which, damage)| {
            let mut packed = entries[which].clone();
            let length = packed.len();
            damage.iter().for_each(|&(at, byte)| packed[at % length] = byte);
            match unpacked(&packed, CLASS.len()) {
                Some(content) => assert_eq!(content.len(), CLASS.len()),
                None => refused.set(refused.get() + 1),
            }
            Ok(())
        });
        outcome.unwrap();
        assert!((5000..19_000).contains(&refused.get()), "{refused:?} were refused");
    }
}
