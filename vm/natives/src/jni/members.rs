//! Finding methods and fields, and reading and writing fields.

use super::shortcuts::field_bits;
use super::{Text, undisturbed};
use crate::bridge::Object;
use crate::reflection;
use rjava_classfile::Utf8;
use rjava_runtime::Exception::{NoSuchField, NoSuchMethod};
use rjava_runtime::debugger::watchpoints::{self, Usage};
use rjava_runtime::{Class, Field, Handle, Method, Result, Thread, Value, linking, throw};

c_functions! {
    fn GetMethodID(t, class: &'static Class, name: Text, descriptor: Text) -> &'static Method {
        find_method(t, class, name.unwrap_or(b"<init>"), descriptor.unwrap_or_default(), false)
    }

    fn GetStaticMethodID(t, class: &'static Class, name: Text, descriptor: Text) -> &'static Method {
        find_method(t, class, name.unwrap_or_default(), descriptor.unwrap_or_default(), true)
    }

    fn GetFieldID(t, class: &'static Class, name: Text, descriptor: Text) -> &'static Field {
        let (name, descriptor) = (name.unwrap_or_default(), descriptor.unwrap_or_default());
        undisturbed(t, |t| class.initialize(t))?;
        let declared = |class: &'static Class| class.declared_field(name, descriptor).filter(|it| !it.access.is_static());
        let Some(field) = class.ancestry().find_map(declared) else {
            throw!(t, NoSuchField, "{class}.{} {}", Utf8(name), Utf8(descriptor));
        };
        Ok(field)
    }

    fn GetStaticFieldID(t, class: &'static Class, name: Text, descriptor: Text) -> &'static Field {
        let (name, descriptor) = (name.unwrap_or_default(), descriptor.unwrap_or_default());
        undisturbed(t, |t| class.initialize(t))?;
        let declared = |class: &'static Class| class.declared_field(name, descriptor).filter(|it| it.access.is_static());
        let inherited = linking::find_field(class, name, descriptor).filter(|field| field.access.is_static());
        let Some(field) = inherited.or_else(|| class.ancestry().find_map(declared)) else {
            throw!(t, NoSuchField, "{}", Utf8(name));
        };
        Ok(field)
    }

    fn FromReflectedMethod(t, executable: Handle) -> &'static Method {
        undisturbed(t, |t| reflection::method_of(t, executable).and_then(|it| it.class().initialize(t).map(|()| it)))
    }

    fn FromReflectedField(t, field: Handle) -> &'static Field {
        undisturbed(t, |t| reflection::field_of(t, field).and_then(|it| it.class().initialize(t).map(|()| it)))
    }

    fn ToReflectedMethod(t, _class: Object, method: &'static Method, _is_static: bool) -> Handle {
        undisturbed(t, |t| reflection::new_method_object(t, method))
    }

    fn ToReflectedField(t, _class: Object, field: &'static Field, _is_static: bool) -> Handle {
        undisturbed(t, |t| reflection::new_field_object(t, field))
    }

    fn GetField(t, object: Handle, field: &'static Field) -> Value {
        watchpoints::announce(t, Some(object), field, None);
        Ok(object.get(t).value(t, field))
    }

    fn GetStaticField(t, _class: Object, field: &'static Field) -> Value {
        watchpoints::announce(t, None, field, None);
        Ok(field.class().mirror(t).value(t, field))
    }

    fn SetField(t, object: Handle, field: &'static Field, integer: u64, float: f64) {
        store(t, Some(object), field, integer, float);
        Ok(())
    }

    fn SetStaticField(t, _class: Object, field: &'static Field, integer: u64, float: f64) {
        store(t, None, field, integer, float);
        Ok(())
    }
}

fn find_method(
    t: &mut Thread,
    class: &'static Class,
    name: &[u8],
    descriptor: &[u8],
    is_static: bool,
) -> Result<&'static Method> {
    undisturbed(t, |t| class.initialize(t))?;
    let found = match name {
        [b'<', ..] => class.declared_method(name, descriptor),
        _ => linking::find_inherited_method(class, name, descriptor).filter(|it| !it.is_signature_polymorphic()),
    };
    match found {
        Some(method) if method.access.is_static() == is_static => Ok(method),
        _ => {
            let prefix = if is_static { "static " } else { "" };
            throw!(t, NoSuchMethod, "{prefix}{}.{}{}", Utf8(&class.descriptor()), Utf8(name), Utf8(descriptor))
        }
    }
}

#[inline]
fn store(t: &mut Thread, holder: Option<Handle>, field: &'static Field, integer: u64, float: f64) {
    // SAFETY: the C caller passes a value of the field's type.
    let bits = || unsafe { field_bits(field.kind, integer, float) };
    if watchpoints::is_wanted(Usage::Modification, field) {
        // SAFETY: as above.
        let value = unsafe { Value::from_bits(t, field.kind, bits()) };
        watchpoints::announce(t, holder, field, Some(value));
    }
    let holder = holder.map_or_else(|| field.class().mirror(t), |holder| holder.get(t));
    // SAFETY: and it passes a holder of the field.
    unsafe { holder.set_field_bits(field, bits()) };
}
