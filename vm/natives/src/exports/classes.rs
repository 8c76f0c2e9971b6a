//! What `Class` and the objects of core reflection ask about themselves.

use crate::bridge::Object;
use crate::reflection::members::{self, ComponentLayout, ConstructorLayout, FieldLayout, MethodLayout};
use crate::reflection::{
    annotations, calls, field_of, method_of, nesting, new_field_object, new_method_object, optional_string,
};
use rjava_classfile::{AnnotationTable, Attributes, Kind};
use rjava_runtime::Exception::Named;
use rjava_runtime::linking::pool;
use rjava_runtime::{Class, Handle, Result, Thread, known, vm};

exports! {
    /// The minor version in the upper half.
    fn JVM_GetClassFileVersion(_t, class: &'static Class) -> i32 {
        let (minor, major) = class.innermost().current().file_version();
        Ok(i32::from(minor) << 16 | i32::from(major))
    }

    fn JVM_InitClassName(t, class: &'static Class) -> Handle {
        class.name_string(t)
    }

    fn JVM_IsInterface(_t, class: &'static Class) -> bool {
        Ok(class.is_interface())
    }

    fn JVM_IsArrayClass(_t, class: &'static Class) -> bool {
        Ok(class.is_array())
    }

    fn JVM_IsPrimitiveClass(_t, class: &'static Class) -> bool {
        Ok(class.is_primitive())
    }

    fn JVM_IsHiddenClass(_t, class: &'static Class) -> bool {
        Ok(class.is_hidden)
    }

    fn JVM_IsRecord(_t, class: &'static Class) -> bool {
        Ok(class.is_record())
    }

    fn JVM_IsSameClassPackage(_t, first: &'static Class, second: &'static Class) -> bool {
        Ok(first.in_same_package(second))
    }

    fn JVM_GetClassModifiers(_t, class: &'static Class) -> i32 {
        Ok(i32::from(class.modifiers()))
    }

    fn JVM_GetClassAccessFlags(_t, class: &'static Class) -> i32 {
        Ok(class.access.0.into())
    }

    fn JVM_GetClassInterfaces(t, class: &'static Class) -> Handle {
        t.new_class_array(class.interfaces.iter().copied())
    }

    fn JVM_GetClassSigners(t, mirror: Handle) -> Option<Handle> {
        mirror.field(t, known().class.signers).map(|signers| t.clone_object(signers)).transpose()
    }

    fn JVM_SetClassSigners(t, class: &'static Class, signers: Option<Handle>) {
        if !class.is_array() && !class.is_primitive() {
            class.handle(t).set_field(t, known().class.signers, signers);
        }
        Ok(())
    }

    fn JVM_GetProtectionDomain(t, class: &'static Class) -> Option<Handle> {
        Ok(class.innermost().handle(t).field(t, known().class.protection_domain))
    }

    fn JVM_GetClassSignature(t, class: &'static Class) -> Option<Handle> {
        let version = class.hold_current(t);
        version.attributes().map_or(Ok(None), |attributes| members::signature(t, version, attributes))
    }

    fn JVM_GetClassAnnotations(t, class: &'static Class) -> Option<Handle> {
        class_annotations(t, class, AnnotationTable::Declaration)
    }

    fn JVM_GetClassTypeAnnotations(t, class: &'static Class) -> Option<Handle> {
        class_annotations(t, class, AnnotationTable::Types)
    }

    fn JVM_GetFieldTypeAnnotations(t, field: Handle) -> Option<Handle> {
        let field = field_of(t, field)?;
        let version = field.class().hold_current(t);
        annotations(t, version, field.attributes_in(version), AnnotationTable::Types)
    }

    fn JVM_GetMethodTypeAnnotations(t, executable: Handle) -> Option<Handle> {
        let method = method_of(t, executable)?.declaration(t);
        annotations(t, method.version(), method.attributes(), AnnotationTable::Types)
    }

    fn JVM_GetMethodParameters(t, executable: Handle) -> Option<Handle> {
        members::new_parameter_objects(t, executable)
    }

    fn JVM_GetClassDeclaredFields(t, class: &'static Class, public_only: bool) -> Handle {
        class.link(t)?;
        let fields = class.fields().iter().filter(|field| !public_only || field.access.is_public());
        let component = FieldLayout::get(t)?.class;
        t.new_array_from(component, fields, new_field_object)
    }

    fn JVM_GetClassDeclaredMethods(t, class: &'static Class, public_only: bool) -> Handle {
        declared_executables(t, class, false, public_only)
    }

    fn JVM_GetClassDeclaredConstructors(t, class: &'static Class, public_only: bool) -> Handle {
        declared_executables(t, class, true, public_only)
    }

    fn JVM_GetRecordComponents(t, class: &'static Class) -> Option<Handle> {
        let class = class.hold_current(t);
        let Some(components) = attributes_since(class, 60).and_then(Attributes::record_components) else { return Ok(None) };
        let element = ComponentLayout::get(t)?.class;
        t.new_array_from(element, components, |t, it| members::new_component_object(t, class, it)).map(Some)
    }

    fn JVM_InvokeMethod(t, method: Handle, receiver: Option<Handle>, arguments: Option<Handle>) -> Option<Handle> {
        calls::invoke(t, method, receiver, arguments)
    }

    fn JVM_NewInstanceFromConstructor(t, constructor: Handle, arguments: Option<Handle>) -> Handle {
        calls::construct(t, constructor, arguments)
    }

    fn JVM_GetDeclaredClasses(t, class: &'static Class) -> Handle {
        let members = nesting::member_classes(t, class)?;
        t.new_class_array(members)
    }

    fn JVM_GetDeclaringClass(t, class: &'static Class) -> Option<&'static Class> {
        nesting::declaring_class(t, class)
    }

    fn JVM_GetSimpleBinaryName(t, class: &'static Class) -> Option<Handle> {
        let class = class.hold_current(t);
        let entry = class.inner_class_entry().filter(|entry| entry.name != 0);
        entry.map(|entry| t.intern_mutf8(&class.pool.utf8(entry.name))).transpose()
    }

    fn JVM_GetEnclosingMethodInfo(t, class: &'static Class) -> Option<Handle> {
        let class = class.hold_current(t);
        let Some(enclosing) = attributes_since(class, 49).and_then(Attributes::enclosing_method) else { return Ok(None) };
        let outer = pool::class(t, class, enclosing.class)?.handle(t);
        let method = (enclosing.name_and_type != 0).then(|| class.pool.name_and_type(enclosing.name_and_type));
        let (name, descriptor) = method.unzip();
        let parts = [Some(outer), optional_string(t, name)?, optional_string(t, descriptor)?];
        t.new_array_from(known().object.class, parts, |_, part| Ok(part)).map(Some)
    }

    fn JVM_GetNestHost(t, class: &'static Class) -> &'static Class {
        class.nest_host(t)
    }

    fn JVM_AreNestMates(t, first: &'static Class, second: &'static Class) -> bool {
        Ok(first.nest_host(t)? == second.nest_host(t)?)
    }

    fn JVM_GetNestMembers(t, class: &'static Class) -> Handle {
        let host = class.nest_host(t)?;
        let mut members = vec![host];
        let listed = attributes_since(host, 55).filter(|_| !host.is_hidden).map(Attributes::nest_members);
        for member in loadable(t, host, listed.unwrap_or_default())? {
            if member.nest_host(t)? == host {
                members.push(member);
            }
        }
        t.new_class_array(members)
    }

    fn JVM_GetPermittedSubclasses(t, class: &'static Class) -> Option<Handle> {
        let Some(listed) = attributes_since(class, 61).and_then(Attributes::permitted_subclasses) else { return Ok(None) };
        let permitted = loadable(t, class, listed)?;
        t.new_class_array(permitted).map(Some)
    }

    fn JVM_DesiredAssertionStatus(_t, _unused: Object, class: &'static Class) -> bool {
        let has_code = !class.is_array() && !class.is_primitive();
        Ok(has_code && vm().options.assertions.enabled_for(&class.external_name(), class.loader.is_boot()))
    }

    fn JVM_AssertionStatusDirectives(t, _unused: Object) -> Handle {
        let (class, assertions) = (t.boot_class("java/lang/AssertionStatusDirectives")?, &vm().options.assertions);
        let directives = t.new_instance(class)?;
        let lists = [("classes", "classEnabled", &assertions.classes), ("packages", "packageEnabled", &assertions.packages)];
        for (names_field, enabled_field, settings) in lists {
            let names = t.new_array_from(known().string.class, settings, |t, setting| t.new_string(&setting.0))?;
            let offset = t.field_offset(class, names_field)?;
            directives.set_field(t, offset, names);
            let enabled: Vec<u8> = settings.iter().map(|setting| setting.1.into()).collect();
            let enabled = t.new_primitive_array(Kind::Boolean, &enabled)?;
            let offset = t.field_offset(class, enabled_field)?;
            directives.set_field(t, offset, enabled);
        }
        let offset = t.field_offset(class, "deflt")?;
        directives.write(t, offset, assertions.user_default);
        Ok(directives)
    }
}

/// An attribute means nothing in a class file that is older than its definition.
fn attributes_since(class: &Class, major_version: u16) -> Option<Attributes<'static>> {
    class.attributes().filter(|_| class.major_version >= major_version)
}

fn class_annotations(t: &mut Thread, class: &Class, table: AnnotationTable) -> Result<Option<Handle>> {
    let version = class.hold_current(t);
    attributes_since(version, 49).map_or(Ok(None), |attributes| annotations(t, version, attributes, table))
}

fn declared_executables(
    t: &mut Thread,
    class: &'static Class,
    constructors: bool,
    public_only: bool,
) -> Result<Handle> {
    class.link(t)?;
    let component = if constructors { ConstructorLayout::get(t)?.class } else { MethodLayout::get(t)?.class };
    let of_sort = class
        .declared_methods()
        .into_iter()
        .filter(|it| if constructors { it.is_constructor() } else { !it.name().starts_with(b"<") });
    t.new_array_from(component, of_sort.filter(|it| !public_only || it.access.is_public()), new_method_object)
}

/// The classes that these constants name, without those that fail to load.
fn loadable(t: &mut Thread, user: &'static Class, indices: impl Iterator<Item = u16>) -> Result<Vec<&'static Class>> {
    let mut classes = Vec::new();
    for index in indices {
        match pool::class(t, user, index) {
            Ok(class) => classes.extend((!class.is_array()).then_some(class)),
            Err(thrown) if t.is_pending(Named("java/lang/VirtualMachineError")) => return Err(thrown),
            Err(thrown) => _ = t.catch(thrown),
        }
    }
    Ok(classes)
}
