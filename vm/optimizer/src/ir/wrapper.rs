//! The objects of the Vector API: vectors, masks and shuffles, each of which wraps an array.
//!
//! They have no identity that a program may rely on. So `Op::Wrap` only names the object that would hold a vector, and
//! a later pass decides where, and how often, one is made.

use super::Lanes;
use rjava_classfile::Kind;
use rjava_runtime::{Class, Field, known, vm};
use std::fmt::{Debug, Formatter};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Wrapper {
    pub class: &'static Class,
    pub array_class: &'static Class,
    pub purpose: Purpose,
    /// As they are in a register. Those of a mask or a shuffle are integers.
    pub lanes: Lanes,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Purpose {
    Vector,
    /// Its array holds booleans.
    Mask,
    Shuffle,
}

impl Purpose {
    fn element_kind(self, lanes: Lanes) -> Kind {
        if self == Purpose::Mask { Kind::Boolean } else { lanes.kind }
    }
}

pub fn is_in_vector_api(class: &Class) -> bool {
    class.loader.is_boot() && class.name.starts_with(PACKAGE.as_bytes())
}

/// Whether the method takes or gives an object of the Vector API.
pub fn is_vector_signature(descriptor: &[u8]) -> bool {
    memchr::memmem::find(descriptor, PACKAGE.as_bytes()).is_some()
}

const PACKAGE: &str = "jdk/incubator/vector/";

impl Wrapper {
    /// For classes with names such as `Int256Vector` and `FloatMaxVector$FloatMaxMask`.
    pub fn of(class: &'static Class) -> Option<Wrapper> {
        use Kind::*;
        let name = str::from_utf8(class.name.0).ok().filter(|_| is_in_vector_api(class))?;
        let name = name.rsplit(['/', '$']).next()?;
        let kinds =
            [("Byte", Byte), ("Short", Short), ("Int", Int), ("Long", Long), ("Float", Float), ("Double", Double)];
        let (kind, rest) = kinds.into_iter().find_map(|(start, kind)| Some((kind, name.strip_prefix(start)?)))?;
        let purposes = [("Vector", Purpose::Vector), ("Mask", Purpose::Mask), ("Shuffle", Purpose::Shuffle)];
        let (purpose, bits) =
            purposes.into_iter().find_map(|(end, purpose)| Some((purpose, rest.strip_suffix(end)?)))?;
        let bytes = if bits == "Max" { vm().options.flags.vector_bytes() } else { bits.parse::<usize>().ok()? / 8 };
        let lanes = Lanes::new(kind, bytes / kind.bytes());
        // Up to JDK 23 a shuffle's indices are bytes, whatever its lanes.
        let has_byte_indices = || !class.methods.iter().any(|method| method.name() == "toBitsVector");
        let lanes = match purpose {
            Purpose::Vector => lanes,
            Purpose::Shuffle if has_byte_indices() => lanes.of(Byte),
            Purpose::Mask | Purpose::Shuffle => lanes.integral(),
        };
        Some(Wrapper { class, array_class: known().primitive_array(purpose.element_kind(lanes)), purpose, lanes })
    }

    /// Of the array.
    pub fn element_kind(self) -> Kind {
        self.purpose.element_kind(self.lanes)
    }

    /// The field that holds the array.
    pub fn payload(self) -> &'static Field {
        let mut fields = self.class.ancestry().flat_map(|class| class.fields());
        fields.find(|field| field.name == "payload").expect("a subclass of VectorPayload")
    }
}

impl Debug for Wrapper {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} of {:?}", self.purpose, self.lanes)
    }
}
