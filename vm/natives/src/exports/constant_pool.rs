//! `jdk.internal.reflect.ConstantPool`, through which annotations are parsed. Its opaque object is the class's mirror.

use crate::bridge::Object;
use crate::reflection::{new_field_object, new_method_object};
use rjava_classfile::{Constant, Utf8};
use rjava_runtime::Exception::{IllegalArgument, Named};
use rjava_runtime::linking::{self, pool};
use rjava_runtime::{Class, Handle, Result, Thread, Thrown, known, throw};

/// Defines functions of one constant that matches a pattern.
macro_rules! accessors {
    ($t:ident, $class:ident, $index:ident; $($name:ident($pattern:pat) -> $result:ty = $body:expr;)*) => {
        exports! {$(
            fn $name($t, _unused: Object, $class: &'static Class, $index: i32) -> $result {
                let $index = checked($t, $class, $index)?;
                let Some((_, $pattern)) = $class.reflected_constant($index) else { return Err(wrong_type($t)) };
                $body
            }
        )*}
    };
}

accessors! {
    t, class, index;
    JVM_ConstantPoolGetIntAt(Constant::Integer(value)) -> i32 = Ok(value);
    JVM_ConstantPoolGetLongAt(Constant::Long(value)) -> i64 = Ok(value);
    JVM_ConstantPoolGetFloatAt(Constant::Float(value)) -> f32 = Ok(value);
    JVM_ConstantPoolGetDoubleAt(Constant::Double(value)) -> f64 = Ok(value);
    JVM_ConstantPoolGetUTF8At(Constant::Utf8(text)) -> Handle = t.new_string_mutf8(&text);
    JVM_ConstantPoolGetStringAt(Constant::String(text)) -> Handle = t.intern_mutf8(&class.pool.utf8(text));
    JVM_ConstantPoolGetClassAt(Constant::Class(_)) -> &'static Class = pool::class(t, class, index);
    JVM_ConstantPoolGetClassAtIfLoaded(Constant::Class(_)) -> Option<&'static Class> = Ok(if_loaded(class, index));
    JVM_ConstantPoolGetFieldAt(Constant::Field { .. }) -> Option<Handle> = member(t, class, index, true);
    JVM_ConstantPoolGetFieldAtIfLoaded(Constant::Field { .. }) -> Option<Handle> = member(t, class, index, false);
    JVM_ConstantPoolGetMethodAt(Constant::Method { .. } | Constant::InterfaceMethod { .. }) -> Option<Handle> =
        member(t, class, index, true);
    JVM_ConstantPoolGetMethodAtIfLoaded(Constant::Method { .. } | Constant::InterfaceMethod { .. }) -> Option<Handle> =
        member(t, class, index, false);
    JVM_ConstantPoolGetClassRefIndexAt(
        Constant::Field { .. } | Constant::Method { .. } | Constant::InterfaceMethod { .. }
    ) -> i32 = Ok(class.pool.member(index).class.into());
    JVM_ConstantPoolGetMemberRefInfoAt(
        Constant::Field { .. } | Constant::Method { .. } | Constant::InterfaceMethod { .. }
    ) -> Handle = {
        let member = class.pool.member(index);
        strings(t, &[class.pool.class_name(member.class), member.name, member.descriptor])
    };
    JVM_ConstantPoolGetNameAndTypeRefIndexAt(
        Constant::Field { name_and_type, .. }
        | Constant::Method { name_and_type, .. }
        | Constant::InterfaceMethod { name_and_type, .. }
        | Constant::InvokeDynamic { name_and_type, .. }
    ) -> i32 = Ok(name_and_type.into());
    JVM_ConstantPoolGetNameAndTypeRefInfoAt(Constant::NameAndType { name, descriptor }) -> Handle =
        strings(t, &[class.pool.utf8(name), class.pool.utf8(descriptor)]);
}

exports! {
    fn JVM_GetClassConstantPool(t, class: &'static Class) -> Option<Handle> {
        if class.is_array() || class.is_primitive() {
            return Ok(None);
        }
        let pools = t.boot_class("jdk/internal/reflect/ConstantPool")?;
        let object = t.new_instance(pools)?;
        let offset = t.field_offset(pools, "constantPoolOop")?;
        object.set_field(t, offset, class.handle(t));
        Ok(Some(object))
    }

    fn JVM_ConstantPoolGetSize(_t, _unused: Object, class: &'static Class) -> i32 {
        Ok(class.reflected_pool_length() as i32)
    }

    fn JVM_ConstantPoolGetTagAt(t, _unused: Object, class: &'static Class, index: i32) -> u8 {
        let index = checked(t, class, index)?;
        Ok(class.reflected_constant(index).map_or(0, |(tag, _)| tag))
    }
}

fn checked(t: &mut Thread, class: &Class, index: i32) -> Result<u16> {
    let index =
        u16::try_from(index).ok().filter(|&index| index != 0 && usize::from(index) < class.reflected_pool_length());
    index.ok_or_else(|| t.throw(IllegalArgument, "Constant pool index out of bounds"))
}

fn wrong_type(t: &mut Thread) -> Thrown {
    t.throw(IllegalArgument, "Wrong type at constant pool index")
}

fn strings(t: &mut Thread, texts: &[Utf8<'_>]) -> Result<Handle> {
    t.new_array_from(known().string.class, texts, |t, text| t.new_string_mutf8(text))
}

fn if_loaded(class: &Class, index: u16) -> Option<&'static Class> {
    pool::resolved_class(class, index).or_else(|| class.loader.find(&class.pool.class_name(index)))
}

fn member(t: &mut Thread, class: &'static Class, index: u16, may_load: bool) -> Result<Option<Handle>> {
    let member = class.pool.member(index);
    let holder = if may_load { Some(pool::class(t, class, member.class)?) } else { if_loaded(class, member.class) };
    let Some(holder) = holder else { return Ok(None) };
    let (sort, object) = if member.descriptor.starts_with(b"(") {
        let method = linking::find_inherited_method(holder, &member.name, &member.descriptor);
        ("method", method.map(|method| new_method_object(t, method)))
    } else {
        ("field", linking::find_field(holder, &member.name, &member.descriptor).map(|it| new_field_object(t, it)))
    };
    let Some(object) = object else {
        throw!(t, Named("java/lang/RuntimeException"), "Unable to look up {sort} in target class");
    };
    object.map(Some)
}
