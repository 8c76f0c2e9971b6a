//! `Method`, `Constructor`, `Field`, `Parameter` and `RecordComponent` objects. A `slot` is a position in the class file.

use super::{optional_bytes, optional_string};
use rjava_classfile::{Attributes, Constant, RecordComponent, descriptor};
use rjava_runtime::Exception::{IllegalArgument, NoSuchField};
use rjava_runtime::{Class, Field, FieldOffset, Handle, Method, Result, Thread, known, loading, throw, vm};
use std::sync::OnceLock;

pub const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";
pub const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

/// Structs of field offsets, found when first needed.
macro_rules! layouts {
    ($($layout:ident = $class:literal { $($field:ident),* })*) => {$(
        pub struct $layout {
            pub class: &'static Class,
            $($field: FieldOffset,)*
        }

        impl $layout {
            pub fn get(t: &mut Thread) -> Result<&'static $layout> {
                static FOUND: OnceLock<$layout> = OnceLock::new();
                if let Some(layout) = FOUND.get() {
                    return Ok(layout);
                }
                let class = t.boot_class($class)?;
                let layout = $layout { class, $($field: offset_of(t, class, stringify!($field))?,)* };
                Ok(FOUND.get_or_init(|| layout))
            }
        }
    )*};
}

layouts! {
    MethodLayout = "java/lang/reflect/Method" {
        clazz, slot, name, returnType, parameterTypes, exceptionTypes, modifiers, signature, annotations,
        parameterAnnotations, annotationDefault
    }
    ConstructorLayout = "java/lang/reflect/Constructor" {
        clazz, slot, parameterTypes, exceptionTypes, modifiers, signature, annotations, parameterAnnotations
    }
    FieldLayout = "java/lang/reflect/Field" { clazz, slot, name, modifiers, trustedFinal, signature, annotations, r#type }
    ParameterLayout = "java/lang/reflect/Parameter" { name, modifiers, executable, index }
    ComponentLayout = "java/lang/reflect/RecordComponent" {
        clazz, name, accessor, signature, annotations, typeAnnotations, r#type
    }
}

pub fn offset_of(t: &mut Thread, class: &'static Class, name: &str) -> Result<FieldOffset> {
    let name = name.trim_start_matches("r#");
    match class.field_named(name) {
        Some(field) => Ok(field.offset),
        None => throw!(t, NoSuchField, "{class}.{name}"),
    }
}

/// A `Constructor` for `<init>`, else a `Method`.
pub fn new_method_object(t: &mut Thread, method: &'static Method) -> Result<Handle> {
    let (holder, attributes, descriptor) = (method.class(), method.attributes(), method.descriptor().0);
    let classes = known().class.class;
    t.scope_returning(|t| {
        let parameters =
            t.new_array_from(classes, descriptor::parameters(descriptor), |t, it| type_of(t, holder, it))?;
        let exceptions = t.new_array_from(classes, attributes.exceptions(), |t, index| {
            loading::load_for(t, holder, &holder.pool.class_name(index)).map(|class| class.handle(t))
        })?;
        macro_rules! executable {
            ($layout:ident) => {{
                let object = t.new_instance($layout.class)?;
                object.set_field($layout.clazz, holder.handle(t));
                object.write($layout.slot, method.index() as i32);
                object.write($layout.modifiers, i32::from(method.access.0));
                object.set_field($layout.parameterTypes, parameters);
                object.set_field($layout.exceptionTypes, exceptions);
                object.set_field($layout.signature, signature(t, holder, attributes)?);
                object.set_field($layout.annotations, optional_bytes(t, attributes.find(ANNOTATIONS))?);
                let of_parameters = attributes.find("RuntimeVisibleParameterAnnotations");
                object.set_field($layout.parameterAnnotations, optional_bytes(t, of_parameters)?);
                object
            }};
        }
        if method.is_constructor() {
            let layout = ConstructorLayout::get(t)?;
            return Ok(executable!(layout));
        }
        let layout = MethodLayout::get(t)?;
        let object = executable!(layout);
        object.set_field(layout.name, t.intern_mutf8(&method.name())?);
        object.set_field(layout.returnType, type_of(t, holder, descriptor::return_type(descriptor))?);
        object.set_field(layout.annotationDefault, optional_bytes(t, attributes.find("AnnotationDefault"))?);
        if holder.access.is_enum() && method.name() == "values" && method.argument_slots == 0 {
            call_without_handles(t, object)?;
        }
        Ok(object)
    })
}

/// The library calls an enum's `values` once by reflection, for the first `EnumMap`, `EnumSet` or stream. Setting up
/// method handles for that would be a third of a short program's life.
fn call_without_handles(t: &mut Thread, method: Handle) -> Result<()> {
    if let Some(name) = vm().contract().native_method_accessor {
        let class = t.boot_class(name)?;
        let accessor = t.construct(class, "(Ljava/lang/reflect/Method;)V", &[method.into()])?;
        method.set_field(offset_of(t, method.class(), "methodAccessor")?, accessor);
    }
    Ok(())
}

pub fn new_field_object(t: &mut Thread, field: &'static Field) -> Result<Handle> {
    let (layout, holder) = (FieldLayout::get(t)?, field.class());
    t.scope_returning(|t| {
        let object = t.new_instance(layout.class)?;
        object.set_field(layout.clazz, holder.handle(t));
        let slot = (std::ptr::from_ref(field).addr() - holder.fields().as_ptr().addr()) / size_of::<Field>();
        object.write(layout.slot, slot as i32);
        object.write(layout.modifiers, i32::from(field.access.0));
        object.write(layout.trustedFinal, u8::from(field.is_trusted_final()));
        object.set_field(layout.name, t.intern_mutf8(&field.name)?);
        object.set_field(layout.r#type, type_of(t, holder, &field.descriptor)?);
        object.set_field(layout.signature, signature(t, holder, field.attributes())?);
        object.set_field(layout.annotations, optional_bytes(t, field.attributes().find(ANNOTATIONS))?);
        Ok(object)
    })
}

pub fn new_component_object(t: &mut Thread, record: &'static Class, component: RecordComponent<'_>) -> Result<Handle> {
    let (layout, attributes) = (ComponentLayout::get(t)?, component.attributes);
    let (name, descriptor) = (record.pool.utf8(component.name), record.pool.utf8(component.descriptor));
    let object = t.new_instance(layout.class)?;
    object.set_field(layout.clazz, record.handle(t));
    object.set_field(layout.name, t.intern_mutf8(&name)?);
    object.set_field(layout.r#type, type_of(t, record, &descriptor)?);
    let accessor = record.find_method(&name, &[b"()", descriptor.0].concat());
    object.set_field(layout.accessor, accessor.map(|method| new_method_object(t, method)).transpose()?);
    object.set_field(layout.signature, signature(t, record, attributes)?);
    object.set_field(layout.annotations, optional_bytes(t, attributes.find(ANNOTATIONS))?);
    object.set_field(layout.typeAnnotations, optional_bytes(t, attributes.find(TYPE_ANNOTATIONS))?);
    Ok(object)
}

/// `None` if the class file does not describe the parameters.
pub fn new_parameter_objects(t: &mut Thread, executable: Handle) -> Result<Option<Handle>> {
    let method = method_of(t, executable)?;
    let Some(parameters) = method.attributes().method_parameters() else { return Ok(None) };
    let (layout, pool) = (ParameterLayout::get(t)?, method.class().pool);
    let array = t.new_array_from(layout.class, parameters.enumerate(), |t, (index, parameter)| {
        let name = match pool.get(parameter.name) {
            _ if parameter.name == 0 => None,
            Some(Constant::Utf8(name)) => Some(name),
            _ if usize::from(parameter.name) >= pool.len() => {
                throw!(t, IllegalArgument, "Constant pool index out of bounds")
            }
            _ => throw!(t, IllegalArgument, "Wrong type at constant pool index"),
        };
        let object = t.new_instance(layout.class)?;
        object.set_field(layout.name, optional_string(t, name)?);
        object.write(layout.modifiers, i32::from(parameter.access.0));
        object.set_field(layout.executable, executable);
        object.write(layout.index, index as i32);
        Ok(object)
    });
    array.map(Some)
}

/// What a `Method` or `Constructor` stands for.
pub fn method_of(t: &mut Thread, executable: Handle) -> Result<&'static Method> {
    let (method, constructor) = (MethodLayout::get(t)?, ConstructorLayout::get(t)?);
    let is_method = executable.class() == method.class;
    let place = if is_method {
        (method.class, method.clazz, method.slot)
    } else {
        (constructor.class, constructor.clazz, constructor.slot)
    };
    member_of(t, executable, place, |class| class.methods)
}

/// What a `Field` stands for.
pub fn field_of(t: &mut Thread, field: Handle) -> Result<&'static Field> {
    let layout = FieldLayout::get(t)?;
    member_of(t, field, (layout.class, layout.clazz, layout.slot), Class::fields)
}

fn member_of<T>(
    t: &mut Thread,
    object: Handle,
    (expected, holder, slot): (&'static Class, FieldOffset, FieldOffset),
    members: impl Fn(&'static Class) -> &'static [T],
) -> Result<&'static T> {
    let holder = (object.class() == expected).then(|| object.get(t).reference(holder)).flatten();
    match holder.and_then(|holder| members(holder.mirrored()).get(object.read::<u32>(slot) as usize)) {
        Some(member) => Ok(member),
        None => throw!(t, IllegalArgument, "this {} stands for no member", object.class()),
    }
}

/// The `Class[]` in a `Method` or `Constructor`.
pub fn parameter_types(t: &mut Thread, executable: Handle, method: &Method) -> Result<Handle> {
    let offset = if method.is_constructor() {
        ConstructorLayout::get(t)?.parameterTypes
    } else {
        MethodLayout::get(t)?.parameterTypes
    };
    let types = executable.field(t, offset);
    t.non_null(types)
}

/// Generics came with class file version 49.
pub fn signature(t: &mut Thread, holder: &Class, attributes: Attributes<'_>) -> Result<Option<Handle>> {
    attributes.signature().filter(|_| holder.major_version >= 49).map(|text| t.intern_mutf8(&text)).transpose()
}

fn type_of(t: &mut Thread, user: &'static Class, descriptor: &[u8]) -> Result<Handle> {
    loading::load_type(t, user, descriptor).map(|class| class.handle(t))
}
