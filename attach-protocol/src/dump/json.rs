//! The dump as JSON: the fields of [`ThreadDump`] beside a `schema_version`.
//!
//! Every key is always present, with `null` for what the VM does not tell. Adding a key keeps the version.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Address, ThreadDump};

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a> {
    schema_version: u32,
    #[serde(flatten)]
    dump: &'a ThreadDump,
}

#[derive(Deserialize)]
struct Version {
    schema_version: u32,
}

#[derive(Debug)]
pub enum JsonError {
    UnsupportedVersion(u32),
    Malformed(serde_json::Error),
}

impl ThreadDump {
    /// One line, without a line end.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&Versioned { schema_version: SCHEMA_VERSION, dump: self })
            .expect("a dump has only string keys")
    }

    pub fn from_json(json: &str) -> Result<Self, JsonError> {
        match serde_json::from_str(json).map_err(JsonError::Malformed)? {
            Version { schema_version: SCHEMA_VERSION } => serde_json::from_str(json).map_err(JsonError::Malformed),
            Version { schema_version } => Err(JsonError::UnsupportedVersion(schema_version)),
        }
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("expected 0x and hex digits"))
    }
}

impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnsupportedVersion(version) => {
                write!(f, "the dump has schema version {version}, but this program reads version {SCHEMA_VERSION}")
            }
            Self::Malformed(error) => write!(f, "not a thread dump in JSON: {error}"),
        }
    }
}

impl std::error::Error for JsonError {}
