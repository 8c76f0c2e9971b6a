//! The record of a field. Static fields lie in their class's mirror.

use super::{Class, Link};
use crate::object::Order;
use rjava_classfile::{Access, Attributes, AttributesAt, Kind, Utf8};

#[repr(C, align(8))]
pub struct Field {
    /// In bytes. [`Field::typed`] gives what the accessors take.
    pub offset: u32,
    pub class: Link<Class>,
    pub access: Access,
    pub kind: Kind,
    /// Added by the VM, and invisible to Java.
    pub is_injected: bool,
    pub(crate) attributes_at: AttributesAt,
    pub name: Utf8<'static>,
    pub descriptor: Utf8<'static>,
}

impl Field {
    #[inline]
    pub fn class(&self) -> &'static Class {
        self.class.get().expect("a field of a defined class")
    }

    #[inline]
    pub fn order(&self) -> Order {
        if self.access.is_volatile() { Order::Volatile } else { Order::Plain }
    }

    pub fn attributes(&self) -> Attributes<'static> {
        self.class().pool.attributes(self.attributes_at)
    }

    /// Final, and beyond the reach of reflection.
    pub fn is_trusted_final(&self) -> bool {
        self.access.is_final() && (self.access.is_static() || self.class().is_hidden || self.class().is_record())
    }

    /// The library promises that it changes at most once, from its default value.
    pub fn is_stable(&self) -> bool {
        self.class().loader.privileged
            && !self.is_injected
            && super::annotation_names(self.attributes()).any(|name| name == "jdk/internal/vm/annotation/Stable")
    }
}
