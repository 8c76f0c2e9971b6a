//! The constant pool (JVMS 4.4), read in place through a table of offsets.

use crate::bytes::{slice_at, u8_at, u16_at, u32_at, u64_at};
use crate::{Attributes, AttributesAt, Utf8};

pub(crate) mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

#[derive(Clone, Copy)]
pub struct Pool<'a> {
    pub(crate) bytes: &'a [u8],
    /// Where each entry's tag is. Unusable indices have 0, where the magic number is no tag.
    offsets: &'a [u32],
}

/// A pool entry. Its `u16`s are pool indices, except `bootstrap`, which counts bootstrap methods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Utf8(Utf8<'a>),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(u16),
    String(u16),
    Field { class: u16, name_and_type: u16 },
    Method { class: u16, name_and_type: u16 },
    InterfaceMethod { class: u16, name_and_type: u16 },
    NameAndType { name: u16, descriptor: u16 },
    MethodHandle { kind: ReferenceKind, member: u16 },
    MethodType(u16),
    Dynamic { bootstrap: u16, name_and_type: u16 },
    InvokeDynamic { bootstrap: u16, name_and_type: u16 },
    Module(u16),
    Package(u16),
}

/// What a method handle does (JVMS 5.4.3.5).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ReferenceKind {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

impl ReferenceKind {
    pub fn from_code(code: u8) -> Option<Self> {
        Some(match code {
            1 => Self::GetField,
            2 => Self::GetStatic,
            3 => Self::PutField,
            4 => Self::PutStatic,
            5 => Self::InvokeVirtual,
            6 => Self::InvokeStatic,
            7 => Self::InvokeSpecial,
            8 => Self::NewInvokeSpecial,
            9 => Self::InvokeInterface,
            _ => return None,
        })
    }

    pub fn is_field(self) -> bool {
        self as u8 <= Self::PutStatic as u8
    }
}

/// A symbolic reference to a field or method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    pub class: u16,
    pub name: Utf8<'a>,
    pub descriptor: Utf8<'a>,
    pub is_interface: bool,
}

impl<'a> Pool<'a> {
    /// `bytes` is the whole class file and `offsets` its [`ClassFile::pool_offsets`](crate::ClassFile).
    #[inline]
    pub fn new(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        Self { bytes, offsets }
    }

    /// One more than the highest index.
    #[inline]
    pub fn len(self) -> usize {
        self.offsets.len()
    }

    pub fn is_empty(self) -> bool {
        self.offsets.is_empty()
    }

    pub fn get(self, index: u16) -> Option<Constant<'a>> {
        let at = self.offset(index) + 1;
        let (first, second) = (u16_at(self.bytes, at), u16_at(self.bytes, at + 2));
        Some(match self.tag(index) {
            tag::UTF8 => Constant::Utf8(self.utf8(index)),
            tag::INTEGER => Constant::Integer(u32_at(self.bytes, at) as i32),
            tag::FLOAT => Constant::Float(f32::from_bits(u32_at(self.bytes, at))),
            tag::LONG => Constant::Long(u64_at(self.bytes, at) as i64),
            tag::DOUBLE => Constant::Double(f64::from_bits(u64_at(self.bytes, at))),
            tag::CLASS => Constant::Class(first),
            tag::STRING => Constant::String(first),
            tag::FIELD => Constant::Field { class: first, name_and_type: second },
            tag::METHOD => Constant::Method { class: first, name_and_type: second },
            tag::INTERFACE_METHOD => Constant::InterfaceMethod { class: first, name_and_type: second },
            tag::NAME_AND_TYPE => Constant::NameAndType { name: first, descriptor: second },
            tag::METHOD_HANDLE => Constant::MethodHandle {
                kind: ReferenceKind::from_code(u8_at(self.bytes, at))?,
                member: u16_at(self.bytes, at + 1),
            },
            tag::METHOD_TYPE => Constant::MethodType(first),
            tag::DYNAMIC => Constant::Dynamic { bootstrap: first, name_and_type: second },
            tag::INVOKE_DYNAMIC => Constant::InvokeDynamic { bootstrap: first, name_and_type: second },
            tag::MODULE => Constant::Module(first),
            tag::PACKAGE => Constant::Package(first),
            _ => return None,
        })
    }

    /// The text of a Utf8 entry; empty for any other index.
    #[inline]
    pub fn utf8(self, index: u16) -> Utf8<'a> {
        let at = self.offset(index);
        match self.bytes.get(at..at + 3) {
            Some(&[tag::UTF8, high, low]) => Utf8(slice_at(self.bytes, at + 3, u16::from_be_bytes([high, low]).into())),
            _ => Utf8::default(),
        }
    }

    /// The bytes, from the tag on, of a text or a number: the entries that name no others.
    pub fn plain_entry(self, index: u16) -> Option<&'a [u8]> {
        let length = match self.tag(index) {
            tag::UTF8 => 2 + self.utf8(index).len(),
            tag::INTEGER | tag::FLOAT => 4,
            tag::LONG | tag::DOUBLE => 8,
            _ => return None,
        };
        Some(slice_at(self.bytes, self.offset(index), 1 + length))
    }

    /// All entries, as the class file has them.
    pub fn entries(self) -> &'a [u8] {
        let Some(last) = self.offsets.iter().rposition(|&offset| offset != 0).map(|last| last as u16) else {
            return &[];
        };
        let length = match self.tag(last) {
            tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 3,
            tag::METHOD_HANDLE => 4,
            _ => self.plain_entry(last).map_or(5, <[u8]>::len),
        };
        slice_at(self.bytes, self.offset(1), self.offset(last) + length - self.offset(1))
    }

    /// The name in a Class entry.
    #[inline]
    pub fn class_name(self, index: u16) -> Utf8<'a> {
        self.utf8(self.operands(index).0)
    }

    #[inline]
    pub fn name_and_type(self, index: u16) -> (Utf8<'a>, Utf8<'a>) {
        let (name, descriptor) = self.operands(index);
        (self.utf8(name), self.utf8(descriptor))
    }

    /// A Field, Method or InterfaceMethod entry.
    #[inline]
    pub fn member(self, index: u16) -> MemberRef<'a> {
        let (class, name_and_type) = self.operands(index);
        let (name, descriptor) = self.name_and_type(name_and_type);
        MemberRef { class, name, descriptor, is_interface: self.tag(index) == tag::INTERFACE_METHOD }
    }

    /// The descriptor of a Field, Method, InterfaceMethod, Dynamic or InvokeDynamic entry.
    #[inline]
    pub fn descriptor_of(self, index: u16) -> Utf8<'a> {
        self.utf8(self.operands(self.operands(index).1).1)
    }

    #[inline]
    pub fn attributes(self, at: AttributesAt) -> Attributes<'a> {
        Attributes::new(self, self.bytes.get(at.0 as usize..).unwrap_or_default())
    }

    #[inline]
    pub fn tag(self, index: u16) -> u8 {
        u8_at(self.bytes, self.offset(index))
    }

    #[inline]
    pub(crate) fn operands(self, index: u16) -> (u16, u16) {
        let at = self.offset(index);
        (u16_at(self.bytes, at + 1), u16_at(self.bytes, at + 3))
    }

    #[inline]
    fn offset(self, index: u16) -> usize {
        self.offsets.get(usize::from(index)).map_or(0, |&at| at as usize)
    }
}
