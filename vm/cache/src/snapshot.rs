//! A graph of objects, in a form that holds no address.
//!
//! Objects lie as in the heap, identity hashes included, so hash tables stay valid. A header holds an index into
//! `classes`, and a reference a [`Pointer`]. What has an identity outside the graph is named instead of copied.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Snapshot<'a> {
    #[serde(borrow)]
    pub classes: Vec<ClassEntry<'a>>,
    /// Each with its identity hash, or 0 if it has none.
    pub shared: Vec<(Shared<'a>, u32)>,
    pub objects: &'a [u8],
    pub roots: Vec<(StaticField<'a>, Pointer)>,
    pub modules: Vec<ModuleEntry<'a>>,
}

/// A class of the boot loader.
#[derive(Serialize, Deserialize)]
pub(crate) struct ClassEntry<'a> {
    pub name: &'a [u8],
    pub instance_bytes: u32,
    pub has_instances: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Shared<'a> {
    /// In modified UTF-8.
    Interned(&'a [u8]),
    Mirror(u32),
    /// The value of a final or stable field, such as an enum's constant or an empty collection.
    Constant(#[serde(borrow)] StaticField<'a>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StaticField<'a> {
    pub class: u32,
    pub name: &'a [u8],
}

/// What the VM itself knows about a module. Other modules are named by their index.
#[derive(Serialize, Deserialize)]
pub(crate) struct ModuleEntry<'a> {
    pub object: Pointer,
    pub name: &'a str,
    pub version: Option<&'a str>,
    pub location: Option<&'a str>,
    pub is_open: bool,
    /// `None` stands for every unnamed module.
    pub reads: Vec<Option<u32>>,
    pub packages: Vec<(&'a [u8], Vec<Reader>)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reader {
    All,
    AllUnnamed,
    One(u32),
}

/// The bits of a reference in `objects`. Null is 0.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Pointer(pub u32);

pub(crate) enum Target {
    Null,
    /// A byte offset into `objects`.
    Own(usize),
    Shared(usize),
}

impl Pointer {
    pub fn to(target: Target) -> Pointer {
        Pointer(match target {
            Target::Null => 0,
            Target::Own(offset) => offset as u32 | 1,
            Target::Shared(index) => (index as u32 + 1) << 1,
        })
    }

    pub fn target(self) -> Target {
        match self.0 as usize {
            0 => Target::Null,
            bits if bits & 1 == 1 => Target::Own(bits - 1),
            bits => Target::Shared((bits >> 1) - 1),
        }
    }
}
