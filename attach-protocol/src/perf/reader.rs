//! Reads a copy of a perf file. The file may be anyone's, so every offset is checked.

use std::collections::BTreeMap;
use std::fmt;

use super::{MAGIC, MAJOR_VERSION, TYPE_BYTE, TYPE_LONG, entry, header};
use crate::wire::decode_text;

/// A VM's counters at one moment.
#[derive(Clone, Debug)]
pub struct PerfData {
    accessible: bool,
    values: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Long(i64),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PerfError {
    NotPerfData,
    UnsupportedVersion(u8),
    Damaged { offset: usize },
}

impl PerfData {
    pub fn parse(bytes: &[u8]) -> Result<Self, PerfError> {
        if bytes.len() < header::SIZE || !bytes.starts_with(&MAGIC) {
            return Err(PerfError::NotPerfData);
        }
        if bytes[header::MAJOR] != MAJOR_VERSION {
            return Err(PerfError::UnsupportedVersion(bytes[header::MAJOR]));
        }
        let file = Fields { bytes, little_endian: bytes[header::LITTLE_ENDIAN] == 1 };
        let field = |offset| file.size(offset).ok_or(PerfError::Damaged { offset });
        let mut offset = field(header::FIRST_ENTRY)?;
        let mut values = BTreeMap::new();
        for _ in 0..field(header::ENTRY_COUNT)? {
            let entry = file.entry(offset).ok_or(PerfError::Damaged { offset })?;
            let (name, value) = entry.name().zip(entry.value()).ok_or(PerfError::Damaged { offset })?;
            if let Some(value) = value {
                values.insert(name, value);
            }
            offset += entry.bytes.len();
        }
        Ok(Self { accessible: bytes[header::ACCESSIBLE] != 0, values })
    }

    /// Whether the VM has finished starting. Until then, counters may be missing.
    pub fn is_accessible(&self) -> bool {
        self.accessible
    }

    pub fn long(&self, name: &str) -> Option<i64> {
        match self.values.get(name)? {
            Value::Long(value) => Some(*value),
            Value::Text(_) => None,
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.values.get(name)? {
            Value::Text(value) => Some(value),
            Value::Long(_) => None,
        }
    }

    /// All counters, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value))
    }
}

/// The whole file or one entry of it.
#[derive(Clone, Copy)]
struct Fields<'a> {
    bytes: &'a [u8],
    little_endian: bool,
}

impl Fields<'_> {
    fn entry(self, offset: usize) -> Option<Self> {
        let length = self.size(offset + entry::LENGTH).filter(|&length| length >= entry::SIZE)?;
        Some(Self { bytes: self.bytes.get(offset..)?.get(..length)?, ..self })
    }

    fn name(self) -> Option<String> {
        Some(until_nul(self.bytes.get(self.size(entry::NAME_OFFSET)?..)?))
    }

    /// The inner `None` is a well-formed entry of a type that no VM is known to write.
    fn value(self) -> Option<Option<Value>> {
        let data = self.size(entry::DATA_OFFSET)?;
        Some(match (self.bytes[entry::TYPE], self.size(entry::VECTOR_LENGTH)?) {
            (TYPE_LONG, 0) => Some(Value::Long(i64::from_le_bytes(self.little(data)?))),
            (TYPE_BYTE, length @ 1..) => Some(Value::Text(until_nul(self.bytes.get(data..)?.get(..length)?))),
            _ => None,
        })
    }

    fn size(self, offset: usize) -> Option<usize> {
        usize::try_from(i32::from_le_bytes(self.little(offset)?)).ok()
    }

    fn little<const N: usize>(self, offset: usize) -> Option<[u8; N]> {
        let mut bytes = *self.bytes.get(offset..)?.first_chunk::<N>()?;
        if !self.little_endian {
            bytes.reverse();
        }
        Some(bytes)
    }
}

fn until_nul(bytes: &[u8]) -> String {
    decode_text(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

impl fmt::Display for PerfError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotPerfData => f.write_str("the perf file has no perf data header"),
            Self::UnsupportedVersion(major) => write!(f, "the perf file has the unknown version {major}"),
            Self::Damaged { offset } => write!(f, "the perf file is damaged at byte {offset}"),
        }
    }
}

impl std::error::Error for PerfError {}
