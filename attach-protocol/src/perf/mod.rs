//! Perf data: the counters that a VM keeps in the shared file `/tmp/hsperfdata_<user>/<pid>`.
//!
//! The file is a 32-byte header and a list of entries, each 20 bytes of description, a name and a value. Nothing is
//! locked: a writer finishes an entry before it raises the count, and from then on overwrites only the value.

mod reader;
mod writer;

pub use reader::{PerfData, PerfError, Value};
pub use writer::{Counter, Full, PerfWriter, Text, Unit, Variability};

/// The size of HotSpot's file.
pub const DEFAULT_SIZE: usize = 32 * 1024;
/// The folder in `/tmp` is this and the user's name.
pub const FOLDER_PREFIX: &str = "hsperfdata_";
/// A string value is cut at this many bytes.
pub const MAX_TEXT: usize = 1024;

const MAGIC: [u8; 4] = [0xCA, 0xFE, 0xC0, 0xC0];
const MAJOR_VERSION: u8 = 2;
const TYPE_LONG: u8 = b'J';
const TYPE_BYTE: u8 = b'B';

/// Offsets in the header.
mod header {
    pub const LITTLE_ENDIAN: usize = 4;
    pub const MAJOR: usize = 5;
    pub const ACCESSIBLE: usize = 7;
    pub const USED: usize = 8;
    pub const OVERFLOW: usize = 12;
    pub const MODIFIED: usize = 16;
    pub const FIRST_ENTRY: usize = 24;
    pub const ENTRY_COUNT: usize = 28;
    pub const SIZE: usize = 32;
}

/// Offsets in an entry.
mod entry {
    pub const LENGTH: usize = 0;
    pub const NAME_OFFSET: usize = 4;
    pub const VECTOR_LENGTH: usize = 8;
    pub const TYPE: usize = 12;
    pub const SUPPORTED: usize = 13;
    pub const UNIT: usize = 14;
    pub const VARIABILITY: usize = 15;
    pub const DATA_OFFSET: usize = 16;
    pub const SIZE: usize = 20;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[repr(align(8))]
    struct Memory([u8; 256]);

    fn sample() -> Memory {
        let mut memory = Memory([0xAA; 256]);
        let mut writer = PerfWriter::new(&mut memory.0);
        let threads = writer.counter("java.threads.live", Unit::None, Variability::Variable, 1).unwrap();
        writer.constant_text("sun.rt.javaCommand", "Main one").unwrap();
        let cause = writer.text("sun.gc.cause", 8, "System.gc()").unwrap();
        assert!(writer.text("too.big", 200, "").is_err());
        writer.set_accessible();
        threads.add(41);
        cause.set("No GC");
        memory
    }

    #[test]
    fn values_are_updated_in_place() {
        let data = PerfData::parse(&sample().0).unwrap();
        assert!(data.is_accessible());
        assert_eq!(data.long("java.threads.live"), Some(42));
        assert_eq!(data.text("sun.rt.javaCommand"), Some("Main one"));
        assert_eq!(data.text("sun.gc.cause"), Some("No GC"));
        assert_eq!(data.iter().count(), 3);
    }

    #[test]
    fn text_is_cut_between_characters() {
        let mut memory = Memory([0; 256]);
        PerfWriter::new(&mut memory.0).text("cut", 3, "éé").unwrap();
        let data = PerfData::parse(&memory.0).unwrap();
        assert_eq!((data.text("cut"), data.is_accessible()), (Some("é"), false));
    }

    #[test]
    fn damage_never_panics_and_a_short_file_is_an_error() {
        let good = sample().0;
        for at in 0..good.len() {
            for byte in [0, 1, 0x7F, 0xFF] {
                let mut damaged = good;
                damaged[at] = byte;
                assert!(PerfData::parse(&damaged).map_or(0, |data| data.iter().count()) <= 3);
            }
        }
        let used = i32::from_ne_bytes(good[header::USED..][..4].try_into().unwrap()) as usize;
        assert!((0..used).all(|length| PerfData::parse(&good[..length]).is_err()));
    }
}
