//! What a new definition may not change: all that layouts, tables and earlier access checks have relied on.

use super::Refusal;
use crate::{Class, vm};
use rjava_classfile::{Access, Attributes, ClassFile, Indices, Pool, Utf8};
use rustc_hash::FxHashMap;

/// Reaches no safepoint.
pub(super) fn compare(class: &'static Class, file: &ClassFile<'_>) -> Result<(), Refusal> {
    let (old, pool) = (class.current(), file.pool());
    if !has_same_supertypes(class, file) {
        return Err(Refusal::HierarchyChanged);
    }
    let old_relations = old.attributes().map(|attributes| Relations::read(old.pool, attributes, old.major_version));
    if old_relations != Some(Relations::read(pool, pool.attributes(file.attributes), file.major)) {
        return Err(Refusal::ClassAttributeChanged);
    }
    if class.access != file.access {
        return Err(Refusal::ClassModifiersChanged);
    }
    let fields = file.fields.iter().map(|field| (field.access, pool.utf8(field.name), pool.utf8(field.descriptor)));
    if !class.fields().iter().map(|field| (field.access, field.name, field.descriptor)).eq(fields) {
        return Err(Refusal::FieldsChanged);
    }
    compare_methods(old, file)
}

pub(crate) fn has_same_supertypes(class: &Class, file: &ClassFile<'_>) -> bool {
    let name = |index| file.pool().class_name(index);
    class.super_class.get().map(|parent| parent.name) == (file.super_class != 0).then(|| name(file.super_class))
        && class.interfaces.iter().map(|it| it.name).eq(file.interfaces.iter().copied().map(name))
}

/// A native method may become a wrapper of one, and back.
pub(super) fn has_same_modifiers(old: Access, new: Access) -> bool {
    (old.0 ^ new.0) & !Access::NATIVE == 0
}

fn compare_methods(old: &Class, file: &ClassFile<'_>) -> Result<(), Refusal> {
    let is_allowed =
        vm().contract().redefinition_adds_methods || vm().options.flags.allow_redefinition_to_add_delete_methods;
    // No table holds such a method.
    let may_come_or_go =
        |access: Access| is_allowed && access.is_private() && (access.is_static() || access.is_final());
    let pool = file.pool();
    let mut left: FxHashMap<_, _> =
        old.methods.iter().map(|it| ((it.name().0, it.descriptor().0), it.access)).collect();
    let mut is_any_added = false;
    for method in &file.methods {
        match left.remove(&(pool.utf8(method.name).0, pool.utf8(method.descriptor).0)) {
            Some(access) if !has_same_modifiers(access, method.access) => return Err(Refusal::MethodModifiersChanged),
            Some(_) => {}
            None => is_any_added |= !may_come_or_go(method.access),
        }
    }
    if is_any_added {
        Err(Refusal::MethodAdded)
    } else if !left.into_values().all(may_come_or_go) {
        Err(Refusal::MethodDeleted)
    } else {
        Ok(())
    }
}

/// What the attributes say that must stay. The order of a nest's members and of permitted subclasses means nothing.
#[derive(PartialEq)]
struct Relations<'a> {
    nest_host: Option<Utf8<'a>>,
    nest_members: Vec<&'a [u8]>,
    /// The name, descriptor and generic signature of each.
    record_components: Option<Vec<(Utf8<'a>, Utf8<'a>, Option<Utf8<'a>>)>>,
    permitted_subclasses: Option<Vec<&'a [u8]>>,
}

impl<'a> Relations<'a> {
    fn read(pool: Pool<'a>, attributes: Attributes<'a>, major: u16) -> Self {
        let since = |version| Some(attributes).filter(|_| major >= version);
        let sorted_names = |classes: Indices<'_>| {
            let mut names: Vec<_> = classes.map(|index| pool.class_name(index).0).collect();
            names.sort_unstable();
            names
        };
        let components = since(60).and_then(Attributes::record_components);
        Relations {
            nest_host: since(55).and_then(Attributes::nest_host).map(|index| pool.class_name(index)),
            nest_members: sorted_names(since(55).map(Attributes::nest_members).unwrap_or_default()),
            record_components: components.map(|all| {
                all.map(|it| (pool.utf8(it.name), pool.utf8(it.descriptor), it.attributes.signature())).collect()
            }),
            permitted_subclasses: since(61).and_then(Attributes::permitted_subclasses).map(sorted_names),
        }
    }
}
