//! Wrapper objects of primitive values.

use crate::{Field, Handle, Obj, Result, Thread, Value};
use rjava_classfile::Kind;

const WRAPPERS: [(Kind, &str); 8] = [
    (Kind::Int, "java/lang/Integer"),
    (Kind::Long, "java/lang/Long"),
    (Kind::Boolean, "java/lang/Boolean"),
    (Kind::Char, "java/lang/Character"),
    (Kind::Double, "java/lang/Double"),
    (Kind::Float, "java/lang/Float"),
    (Kind::Byte, "java/lang/Byte"),
    (Kind::Short, "java/lang/Short"),
];

/// `None` for references and void.
pub fn wrapper_name(kind: Kind) -> Option<&'static str> {
    WRAPPERS.iter().find(|wrapper| wrapper.0 == kind).map(|wrapper| wrapper.1)
}

/// A new wrapper for a primitive value. References are returned as they are, and void as null.
pub fn wrap(t: &mut Thread, kind: Kind, value: Value) -> Result<Option<Handle>> {
    let Some(name) = wrapper_name(kind) else { return Ok(value.object()) };
    let class = t.boot_class(name)?;
    let wrapper = t.new_instance(class)?;
    if let Some(field) = value_field(wrapper.get(t)) {
        wrapper.get(t).set_value(field, value);
    }
    Ok(Some(wrapper))
}

/// `None` unless the object is a wrapper.
pub fn unwrap(t: &Thread, object: Obj<'_>) -> Option<(Kind, Value)> {
    value_field(object).map(|field| (field.kind, object.value(t, field)))
}

fn value_field(object: Obj<'_>) -> Option<&'static Field> {
    let class = object.class();
    let (kind, _) = WRAPPERS.iter().find(|wrapper| class.name == wrapper.1)?;
    class.declared_field(b"value", &[kind.letter()])
}
