//! Core reflection: the objects that stand for members, calls through them, and `MemberName`s.

pub mod calls;
pub mod member_name;
pub mod members;
pub mod nesting;

pub use members::{field_of, method_of, new_field_object, new_method_object};

use rjava_classfile::{Kind, Utf8};
use rjava_runtime::object::strings;
use rjava_runtime::{Handle, Result, Thread};

pub fn optional_string(t: &mut Thread, text: Option<Utf8<'_>>) -> Result<Option<Handle>> {
    text.map(|text| t.new_string_mutf8(&text)).transpose()
}

pub fn optional_bytes(t: &mut Thread, bytes: Option<&[u8]>) -> Result<Option<Handle>> {
    bytes.map(|bytes| t.new_primitive_array(Kind::Byte, bytes)).transpose()
}

/// A class's or package's name with slashes for its dots.
pub fn internal_name(t: &Thread, name: Handle) -> Vec<u8> {
    strings::to_mutf8(name.get(t)).into_iter().map(|byte| if byte == b'.' { b'/' } else { byte }).collect()
}
