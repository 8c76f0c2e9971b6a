//! Core reflection: the objects that stand for members, calls through them, and `MemberName`s.

pub mod calls;
pub mod member_name;
pub mod members;
pub mod nesting;

pub use members::{field_of, method_of, new_field_object, new_method_object};

use rjava_classfile::{AnnotationTable, Attributes, Kind, Utf8};
use rjava_runtime::object::strings;
use rjava_runtime::{Class, Handle, Result, Thread};

pub fn optional_string(t: &mut Thread, text: Option<Utf8<'_>>) -> Result<Option<Handle>> {
    text.map(|text| t.new_string_mutf8(&text)).transpose()
}

/// The attributes are part of that version of a class.
pub fn annotations(
    t: &mut Thread,
    version: &Class,
    attributes: Attributes<'_>,
    table: AnnotationTable,
) -> Result<Option<Handle>> {
    version.reflected_annotations(attributes, table).map(|bytes| t.new_primitive_array(Kind::Byte, &bytes)).transpose()
}

/// A class's or package's name with slashes for its dots.
pub fn internal_name(t: &Thread, name: Handle) -> Vec<u8> {
    strings::to_mutf8(name.get(t)).into_iter().map(|byte| if byte == b'.' { b'/' } else { byte }).collect()
}
