//! The record of a field. Static fields lie in their class's mirror.

use super::{Class, Link, Method};
use crate::object::Order;
use rjava_classfile::bytecode::{Instruction, instructions};
use rjava_classfile::{Access, Attributes, AttributesAt, Kind, Utf8};
use std::sync::atomic::Ordering::Relaxed;

/// From this version on, only initializers may assign a final field.
pub const STRICT_FINALS_VERSION: u16 = 53;

/// Values of `Class::reassigns_finals`.
const UNKNOWN: u8 = 0;
const NEVER: u8 = 1;
const SOMETIMES: u8 = 2;
const IN_LATER_VERSION: u8 = 3;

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

    /// Its position in its class file.
    pub fn index(&self) -> usize {
        (std::ptr::from_ref(self).addr() - self.class().all_fields.as_ptr().addr()) / size_of::<Field>()
    }

    /// In its class's first definition.
    pub fn attributes(&self) -> Attributes<'static> {
        self.class().pool.attributes(self.attributes_at)
    }

    /// Final, and beyond the reach of reflection.
    pub fn is_trusted_final(&self) -> bool {
        self.access.is_final() && (self.access.is_static() || self.class().is_hidden || self.class().is_record())
    }

    /// Final, and no instruction outside an initializer assigns it. The class is linked.
    pub fn is_set_once(&self) -> bool {
        let class = self.class();
        if class.reassigns_finals.load(Relaxed) == IN_LATER_VERSION {
            return false;
        }
        if !self.access.is_final() || class.major_version >= STRICT_FINALS_VERSION {
            return self.access.is_final();
        }
        if class.reassigns_finals.load(Relaxed) == UNKNOWN {
            let verdict = if reassigned_finals(class).next().is_some() { SOMETIMES } else { NEVER };
            class.reassigns_finals.store(verdict, Relaxed);
        }
        class.reassigns_finals.load(Relaxed) == NEVER || !reassigned_finals(class).any(|it| std::ptr::eq(it, self))
    }

    /// The library promises that it changes at most once, from its default value.
    pub fn is_stable(&self) -> bool {
        self.class().loader.privileged
            && !self.is_injected
            && super::annotation_names(self.attributes()).any(|name| name == "jdk/internal/vm/annotation/Stable")
    }
}

impl Class {
    /// Takes a later version. Returns whether it is the first of them to assign a final field outside an initializer.
    pub(crate) fn forfeit_trust_in_finals(&'static self) -> bool {
        self.major_version < STRICT_FINALS_VERSION
            && reassigned_finals(self).next().is_some()
            && self.real().reassigns_finals.swap(IN_LATER_VERSION, Relaxed) != IN_LATER_VERSION
    }
}

/// Goes by names alone, so it loads nothing. Only a field's own class may assign it.
fn reassigned_finals(class: &'static Class) -> impl Iterator<Item = &'static Field> {
    let assigned_in = move |method: &'static Method| {
        let code = method.code().map_or(&[][..], |code| code.bytes);
        instructions(code).filter_map(move |(_, instruction)| match instruction {
            Instruction::PutStatic(index) if method.name() != "<clinit>" => Some(index),
            Instruction::PutField(index) if !method.is_constructor() => Some(index),
            _ => None,
        })
    };
    class.methods.iter().flat_map(assigned_in).filter_map(move |index| {
        let member = class.pool.member(index);
        let is_named = |field: &&Field| field.name == member.name && field.descriptor == member.descriptor;
        class.fields().iter().filter(|field| field.access.is_final()).find(is_named)
    })
}
