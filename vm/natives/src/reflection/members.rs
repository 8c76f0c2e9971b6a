//! `Method`, `Constructor`, `Field`, `Parameter` and `RecordComponent` objects.

use super::{annotations, optional_string};
use rjava_classfile::{AnnotationTable, Attributes, Constant, RecordComponent, descriptor};
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::{Class, Field, FieldOffset, Handle, Method, Result, Thread, known, loading, throw, vm};
use std::sync::OnceLock;

/// Structs of field offsets, found when first needed. A field without a type is a reference.
macro_rules! layouts {
    ($($layout:ident = $class:literal { $($field:ident $(: $kind:ty)?),* })*) => {$(
        pub struct $layout {
            pub class: &'static Class,
            $($field: FieldOffset$(<$kind>)?,)*
        }

        impl $layout {
            pub fn get(t: &mut Thread) -> Result<&'static $layout> {
                static FOUND: OnceLock<$layout> = OnceLock::new();
                if let Some(layout) = FOUND.get() {
                    return Ok(layout);
                }
                let class = t.boot_class($class)?;
                let layout = $layout { class, $($field: t.field_offset(class, stringify!($field).trim_start_matches("r#"))?,)* };
                Ok(FOUND.get_or_init(|| layout))
            }
        }
    )*};
}

layouts! {
    MethodLayout = "java/lang/reflect/Method" {
        clazz, slot: i32, name, returnType, parameterTypes, exceptionTypes, modifiers: i32, signature, annotations,
        parameterAnnotations, annotationDefault
    }
    ConstructorLayout = "java/lang/reflect/Constructor" {
        clazz, slot: i32, parameterTypes, exceptionTypes, modifiers: i32, signature, annotations, parameterAnnotations
    }
    FieldLayout = "java/lang/reflect/Field" { clazz, slot: i32, name, modifiers: i32, trustedFinal: bool, signature, annotations, r#type }
    ParameterLayout = "java/lang/reflect/Parameter" { name, modifiers: i32, executable, index: i32 }
    ComponentLayout = "java/lang/reflect/RecordComponent" {
        clazz, name, accessor, signature, annotations, typeAnnotations, r#type
    }
}

/// A `Constructor` for `<init>`, else a `Method`.
pub fn new_method_object(t: &mut Thread, method: &'static Method) -> Result<Handle> {
    let (holder, classes) = (method.class(), known().class.class);
    t.scope_returning(|t| {
        let method = method.declaration(t);
        let (version, attributes, descriptor) = (method.version(), method.attributes(), method.descriptor().0);
        let parameters =
            t.new_array_from(classes, descriptor::parameters(descriptor), |t, it| type_of(t, holder, it))?;
        let exceptions = t.new_array_from(classes, attributes.exceptions(), |t, index| {
            loading::load_for(t, holder, &version.pool.class_name(index)).map(|class| class.handle(t))
        })?;
        macro_rules! executable {
            ($layout:ident) => {{
                let object = t.new_instance($layout.class)?;
                let references = [
                    ($layout.clazz, Some(holder.handle(t))),
                    ($layout.parameterTypes, Some(parameters)),
                    ($layout.exceptionTypes, Some(exceptions)),
                    ($layout.signature, signature(t, version, attributes)?),
                    ($layout.annotations, annotations(t, version, attributes, AnnotationTable::Declaration)?),
                    ($layout.parameterAnnotations, annotations(t, version, attributes, AnnotationTable::Parameters)?),
                ];
                object.set_fields(t, &references);
                object.write(t, $layout.slot, method.slot() as i32);
                object.write(t, $layout.modifiers, i32::from(method.access.0));
                object
            }};
        }
        if method.is_constructor() {
            let layout = ConstructorLayout::get(t)?;
            return Ok(executable!(layout));
        }
        let layout = MethodLayout::get(t)?;
        let object = executable!(layout);
        let references = [
            (layout.name, Some(t.intern_mutf8(&method.name())?)),
            (layout.returnType, Some(type_of(t, holder, descriptor::return_type(descriptor))?)),
            (layout.annotationDefault, annotations(t, version, attributes, AnnotationTable::Default)?),
        ];
        object.set_fields(t, &references);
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
        let offset = t.field_offset(method.class(t), "methodAccessor")?;
        method.set_field(t, offset, accessor);
    }
    Ok(())
}

pub fn new_field_object(t: &mut Thread, field: &'static Field) -> Result<Handle> {
    let (layout, holder) = (FieldLayout::get(t)?, field.class());
    t.scope_returning(|t| {
        let object = t.new_instance(layout.class)?;
        let version = holder.hold_current(t);
        let attributes = field.attributes_in(version);
        object.write(t, layout.slot, field.index() as i32);
        object.write(t, layout.modifiers, i32::from(field.access.0));
        object.write(t, layout.trustedFinal, field.is_trusted_final());
        let references = [
            (layout.clazz, Some(holder.handle(t))),
            (layout.name, Some(t.intern_mutf8(&field.name)?)),
            (layout.r#type, Some(type_of(t, holder, &field.descriptor)?)),
            (layout.signature, signature(t, version, attributes)?),
            (layout.annotations, annotations(t, version, attributes, AnnotationTable::Declaration)?),
        ];
        object.set_fields(t, &references);
        Ok(object)
    })
}

pub fn new_component_object(t: &mut Thread, version: &'static Class, component: RecordComponent<'_>) -> Result<Handle> {
    let (layout, record, attributes) = (ComponentLayout::get(t)?, version.real(), component.attributes);
    let (name, descriptor) = (version.pool.utf8(component.name), version.pool.utf8(component.descriptor));
    let object = t.new_instance(layout.class)?;
    let accessor = record.find_method(&name, &[b"()", descriptor.0].concat());
    let references = [
        (layout.clazz, Some(record.handle(t))),
        (layout.name, Some(t.intern_mutf8(&name)?)),
        (layout.r#type, Some(type_of(t, record, &descriptor)?)),
        (layout.accessor, accessor.map(|method| new_method_object(t, method)).transpose()?),
        (layout.signature, signature(t, version, attributes)?),
        (layout.annotations, annotations(t, version, attributes, AnnotationTable::Declaration)?),
        (layout.typeAnnotations, annotations(t, version, attributes, AnnotationTable::Types)?),
    ];
    object.set_fields(t, &references);
    Ok(object)
}

/// `None` if the class file does not describe the parameters.
pub fn new_parameter_objects(t: &mut Thread, executable: Handle) -> Result<Option<Handle>> {
    let method = method_of(t, executable)?.declaration(t);
    let Some(parameters) = method.attributes().method_parameters() else { return Ok(None) };
    let (layout, pool) = (ParameterLayout::get(t)?, method.version().pool);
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
        let name = optional_string(t, name)?;
        object.set_field(t, layout.name, name);
        object.write(t, layout.modifiers, i32::from(parameter.access.0));
        object.set_field(t, layout.executable, executable);
        object.write(t, layout.index, index as i32);
        Ok(object)
    });
    array.map(Some)
}

/// What a `Method` or `Constructor` stands for.
pub fn method_of(t: &mut Thread, executable: Handle) -> Result<&'static Method> {
    let (method, constructor) = (MethodLayout::get(t)?, ConstructorLayout::get(t)?);
    let is_method = executable.class(t) == method.class;
    let place = if is_method {
        (method.class, method.clazz, method.slot)
    } else {
        (constructor.class, constructor.clazz, constructor.slot)
    };
    member_of(t, executable, place, Class::method_in_slot)
}

/// What a `Field` stands for.
pub fn field_of(t: &mut Thread, field: Handle) -> Result<&'static Field> {
    let layout = FieldLayout::get(t)?;
    member_of(t, field, (layout.class, layout.clazz, layout.slot), |class, slot| class.fields().get(slot))
}

fn member_of<T>(
    t: &mut Thread,
    object: Handle,
    (expected, holder, slot): (&'static Class, FieldOffset, FieldOffset<i32>),
    in_slot: impl Fn(&'static Class, usize) -> Option<&'static T>,
) -> Result<&'static T> {
    let holder = (object.class(t) == expected).then(|| object.get(t).reference(holder)).flatten();
    match holder.and_then(|holder| in_slot(holder.mirrored(), object.read(t, slot) as usize)) {
        Some(member) => Ok(member),
        None => throw!(t, IllegalArgument, "this {} stands for no member", object.class(t)),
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
