//! Finding the field or method that a name stands for (JVMS 5.4.3.2 to 5.4.3.4).
//!
//! Access and loader constraints are checked on behalf of `user`, if there is one.

use super::access::{can_access_member, describe_refusal};
use super::select::maximally_specific;
use super::{describe_lineage, describe_method};
use crate::errors::Exception::*;
use crate::loading::constraints;
use crate::meta::Visit;
use crate::{Class, Field, Method, Result, Thread, known, throw};
use rjava_classfile::{Access, Utf8, descriptor};

pub fn find_field(class: &'static Class, name: &[u8], descriptor: &[u8]) -> Option<&'static Field> {
    class.ancestry().find_map(|class| {
        let in_interfaces = || {
            let mut entered = class.walk_interfaces().filter(|(visit, _)| *visit == Visit::Enter);
            entered.find_map(|(_, interface)| interface.declared_field(name, descriptor))
        };
        class.declared_field(name, descriptor).or_else(in_interfaces)
    })
}

pub fn resolve_field(
    t: &mut Thread,
    user: Option<&'static Class>,
    class: &'static Class,
    name: Utf8<'_>,
    descriptor: &[u8],
) -> Result<&'static Field> {
    let Some(field) = find_field(class, &name, descriptor) else {
        if crate::vm().contract().describes_missing_fields {
            throw!(
                t,
                NoSuchField,
                "Class {class} does not have member field '{} {name}'",
                descriptor::external_name(descriptor)
            );
        }
        throw!(t, NoSuchField, "{name}")
    };
    let (Some(user), holder) = (user, field.class()) else { return Ok(field) };
    if !can_access_member(t, user, class, holder, field.access)? {
        let (modifier, places) = (visibility(field.access), describe_refusal(t, user, holder, field.access)?);
        throw!(t, IllegalAccessError, "class {user} tried to access {modifier}field {holder}.{name} {places}");
    }
    constrain_field(t, user, field).map(|()| field)
}

/// Makes the loaders of a field's user and holder agree on its type.
pub fn constrain_field(t: &mut Thread, user: &'static Class, field: &Field) -> Result<()> {
    let (holder, name, descriptor) = (field.class(), field.name, field.descriptor.0);
    if constraints::require(user.loader, holder.loader, descriptor).is_err() {
        let (ours, theirs, kind) =
            (user.loader.describe(t), holder.loader.describe(t), descriptor::external_name(descriptor));
        throw!(
            t,
            Linkage,
            "loader constraint violation: when resolving field \"{name}\" of type {kind}, the class loader {ours} of the current class, {user}, and the class loader {theirs} for the field's defining {}, {holder}, have different Class objects for type {kind} ({}; {})",
            holder.keyword(),
            describe_lineage(t, user),
            describe_lineage(t, holder)
        );
    }
    Ok(())
}

/// The method that a class or interface declares or inherits. A signature-polymorphic one matches any descriptor.
pub fn find_inherited_method(class: &'static Class, name: &[u8], descriptor: &[u8]) -> Option<&'static Method> {
    let in_classes = if class.is_interface() {
        let is_inherited = |method: &&Method| method.access.is_public() && !method.access.is_static();
        let in_object = || known().object.class.declared_method(name, descriptor).filter(is_inherited);
        class.declared_method(name, descriptor).or_else(in_object)
    } else {
        let polymorphic = |class: &'static Class| {
            let is_handle = class == known().method_handle.class || class.name == "java/lang/invoke/VarHandle";
            class
                .methods
                .iter()
                .take_while(|_| is_handle)
                .find(|it| it.is_signature_polymorphic() && it.name().0 == name)
        };
        class.find_method(name, descriptor).or_else(|| class.ancestry().find_map(polymorphic))
    };
    in_classes.or_else(|| {
        let candidates = maximally_specific(class, name, descriptor);
        candidates.iter().find(|method| !method.access.is_abstract()).or(candidates.first()).copied()
    })
}

pub fn resolve_method(
    t: &mut Thread,
    user: Option<&'static Class>,
    class: &'static Class,
    (name, descriptor): (Utf8<'_>, &[u8]),
    is_interface: bool,
) -> Result<&'static Method> {
    if class.is_interface() != is_interface {
        let (found, expected) = if is_interface { ("class", "interface") } else { ("interface", "class") };
        throw!(t, IncompatibleClassChange, "Found {found} {class}, but {expected} was expected");
    }
    let Some(method) = find_inherited_method(class, &name, descriptor) else {
        throw!(t, NoSuchMethod, "'{}'", describe_method(Some(class), name, descriptor));
    };
    if method.is_constructor() && method.class() != class {
        throw!(t, NoSuchMethod, "{class}: method '{}' not found", describe_method(None, name, descriptor));
    }
    let (Some(user), holder) = (user, method.class()) else { return Ok(method) };
    let is_array_clone = class.is_array() && name == "clone";
    if !is_array_clone && !can_access_member(t, user, class, holder, method.access)? {
        let modifiers =
            [if method.access.is_abstract() { "abstract " } else { "" }, visibility(method.access)].concat();
        let places = describe_refusal(t, user, holder, method.access)?;
        throw!(
            t,
            IllegalAccessError,
            "class {user} tried to access {modifiers}method '{}' {places}",
            method.describe()
        );
    }
    if let Err(kind) = constraints::require(user.loader, holder.loader, &method.descriptor()) {
        let (ours, theirs) = (user.loader.describe(t), holder.loader.describe(t));
        throw!(
            t,
            Linkage,
            "loader constraint violation: when resolving {}method '{}' the class loader {ours} of the current class, {}, and the class loader {theirs} for the method's defining class, {}, have different Class objects for the type {} used in the signature ({}; {})",
            if is_interface { "interface " } else { "" },
            describe_method(Some(class), name, descriptor),
            user.name,
            holder.name,
            Utf8(kind),
            describe_lineage(t, user),
            describe_lineage(t, holder)
        );
    }
    Ok(method)
}

fn visibility(access: Access) -> &'static str {
    match (access.is_private(), access.is_protected()) {
        (true, _) => "private ",
        (_, true) => "protected ",
        _ => "",
    }
}
