//! `lib/modules`, the file that holds every class and resource of a JDK, mapped and read in place unless it is compressed.
//!
//! ```text
//! header      magic, version, flags, resource count, table length, size of locations, size of strings (u32 each)
//! redirects   i32 per bucket  \ a minimal perfect hash of "/module/folder/base.extension"
//! offsets     u32 per entry   /  to a position in `locations`
//! locations   per entry, a run of attributes: the name's four parts, and where the content lies
//! strings     NUL-terminated
//! contents
//! ```
//!
//! Opening reads the header and two entries. Every later access is bounds-checked, so damage makes an entry absent.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;
use std::{fmt, io};

use memmap2::Mmap;

use crate::compression;

const MAGIC: u32 = 0xcafe_dada;
const VERSION_1_0: u32 = 0x0001_0000;
const HEADER_SIZE: usize = 28;
const HASH_MULTIPLIER: u32 = 0x0100_0193;

#[derive(Debug)]
pub struct Image {
    bytes: Mmap,
    table_length: usize,
    // Where each section starts.
    offsets: usize,
    locations: usize,
    strings: usize,
    contents: usize,
}

#[derive(Debug)]
pub enum ImageError {
    Io(io::Error),
    Damaged(&'static str),
    Version(u32),
}

/// An entry's attributes. The parts of its name are positions in the string table.
#[derive(Default)]
struct Location {
    module: usize,
    folder: usize,
    base: usize,
    extension: usize,
    offset: usize,
    compressed_size: usize,
    size: usize,
}

impl Image {
    pub fn open(path: &Path) -> Result<Image, ImageError> {
        let file = File::open(path).map_err(ImageError::Io)?;
        // SAFETY: a JDK's files are not written while it is in use; package managers replace them by renaming.
        let bytes = unsafe { Mmap::map(&file) }.map_err(ImageError::Io)?;
        let header = |index: usize| u32_at(&bytes, 4 * index).ok_or(ImageError::Damaged("it has no header"));
        if header(0)? != MAGIC {
            return Err(ImageError::Damaged("its magic number is wrong"));
        }
        if header(1)? != VERSION_1_0 {
            return Err(ImageError::Version(header(1)?));
        }
        let table_length = header(4)? as usize;
        let offsets = HEADER_SIZE + 4 * table_length;
        let locations = offsets + 4 * table_length;
        let strings = locations + header(5)? as usize;
        let contents = strings + header(6)? as usize;
        if table_length == 0 || contents > bytes.len() {
            return Err(ImageError::Damaged("its index is cut short"));
        }

        let image = Image { bytes, table_length, offsets, locations, strings, contents };
        let object = image.locate(b"/java.base/java/lang/Object.class".iter().copied());
        object.ok_or(ImageError::Damaged("java.lang.Object is missing"))?;
        // The lists of packages follow all classes, so a truncated file loses them first.
        image.module_of_package(b"java/lang").ok_or(ImageError::Damaged("it is cut short"))?;
        Ok(image)
    }

    /// The content of `path` (such as `java/lang/Object.class`) in `module`.
    pub fn find(&self, module: &[u8], path: &[u8]) -> Option<Cow<'_, [u8]>> {
        self.content([b"/", module, b"/", path].into_iter().flatten().copied())
    }

    /// The class file of `internal_name` (such as `java/lang/Object`) in `module`.
    pub fn find_class(&self, module: &[u8], internal_name: &[u8]) -> Option<Cow<'_, [u8]>> {
        self.content([b"/", module, b"/", internal_name, b".class"].into_iter().flatten().copied())
    }

    /// The module that has content in `internal_package` (such as `java/lang`), whichever loader defines it.
    pub fn module_of_package(&self, internal_package: &[u8]) -> Option<&[u8]> {
        let dotted = internal_package.iter().map(|&byte| if byte == b'/' { b'.' } else { byte });
        // Pairs of (has only subpackages, module name).
        let pairs = self.content(b"/packages/".iter().copied().chain(dotted))?;
        let pair = pairs.chunks_exact(8).find(|pair| u32_at(pair, 0) == Some(0))?;
        self.string(u32_at(pair, 4)? as usize)
    }

    fn content(&self, name: impl Iterator<Item = u8> + Clone) -> Option<Cow<'_, [u8]>> {
        let Location { offset, compressed_size, size, .. } = self.locate(name)?;
        let stored = self.bytes[self.contents..].get(offset..)?;
        if compressed_size == 0 {
            return stored.get(..size).map(Cow::Borrowed);
        }
        compression::unpack(stored.get(..compressed_size)?, size, &|position| self.string(position)).map(Cow::Owned)
    }

    fn locate(&self, name: impl Iterator<Item = u8> + Clone) -> Option<Location> {
        let slot = |seed: u32| {
            let hash = name.clone().fold(seed, |hash, byte| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte));
            (hash & 0x7fff_ffff) as usize % self.table_length
        };
        let entry = match u32_at(&self.bytes, HEADER_SIZE + 4 * slot(HASH_MULTIPLIER))? as i32 {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => slot(seed as u32),
        };
        let location = self.location(u32_at(&self.bytes[self.offsets..self.locations], 4 * entry)? as usize)?;

        // A perfect hash sends absent names to some entry too.
        let mut rest = name;
        let parts: [(&[u8], usize, &[u8]); 4] = [
            (b"/", location.module, b"/"),
            (b"", location.folder, b"/"),
            (b"", location.base, b""),
            (b".", location.extension, b""),
        ];
        for (before, part, after) in parts {
            let part = self.string(part)?;
            if !part.is_empty() && !before.iter().chain(part).chain(after).all(|&byte| rest.next() == Some(byte)) {
                return None;
            }
        }
        rest.next().is_none().then_some(location)
    }

    /// Decodes attributes: a byte with the kind (5 bits) and the length less one (3 bits), then a big-endian value.
    fn location(&self, position: usize) -> Option<Location> {
        let mut rest = self.bytes[self.locations..self.strings].get(position..)?;
        let mut location = Location::default();
        loop {
            let (&tag, tail) = rest.split_first()?;
            let attribute = match tag >> 3 {
                0 => return Some(location),
                1 => &mut location.module,
                2 => &mut location.folder,
                3 => &mut location.base,
                4 => &mut location.extension,
                5 => &mut location.offset,
                6 => &mut location.compressed_size,
                7 => &mut location.size,
                _ => return None,
            };
            let (value, tail) = tail.split_at_checked(usize::from(tag & 7) + 1)?;
            *attribute = value.iter().fold(0, |value, &byte| value << 8 | usize::from(byte));
            rest = tail;
        }
    }

    fn string(&self, position: usize) -> Option<&[u8]> {
        self.bytes[self.strings..self.contents].get(position..)?.split(|&byte| byte == 0).next()
    }
}

/// An image is written in the byte order of its platform.
fn u32_at(bytes: &[u8], position: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(position..)?.first_chunk()?))
}

impl fmt::Display for ImageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ImageError::Io(error) => error.fmt(f),
            ImageError::Damaged(how) => write!(f, "the file is damaged: {how}"),
            ImageError::Version(version) => write!(f, "format {}.{} is unknown", version >> 16, version & 0xffff),
        }
    }
}

impl std::error::Error for ImageError {}
