//! Loading a new class's supertypes, and checking that it may have them.

use super::{circularity, tables};
use crate::errors::Exception::{IllegalAccessError, IncompatibleClassChange};
use crate::meta::Origin;
use crate::{Class, Loader, Result, Thread, linking, throw, vm};
use rjava_classfile::ClassFile;

/// Direct and indirect. Tables grow with the square of it.
pub(super) const MAX_SUPERTYPES: usize = 4096;

pub(super) struct Supertypes {
    pub class: Option<&'static Class>,
    pub interfaces: Vec<&'static Class>,
}

impl Supertypes {
    /// Nothing can name a hidden class, so it is in no circle.
    #[inline]
    pub fn load(t: &mut Thread, loader: &'static Loader, file: &ClassFile<'_>, is_hidden: bool) -> Result<Supertypes> {
        let mut load = |index| {
            let name = file.pool().class_name(index);
            if is_hidden {
                super::load(t, loader, &name)
            } else {
                circularity::load_supertype(t, loader, file.name(), name)
            }
        };
        let mut interfaces = Vec::with_capacity(file.interfaces.len());
        for &index in &file.interfaces {
            interfaces.push(load(index)?);
        }
        let class = if file.super_class == 0 { None } else { Some(load(file.super_class)?) };
        Ok(Supertypes { class, interfaces })
    }

    pub fn direct(&self) -> impl Iterator<Item = &'static Class> {
        self.class.iter().chain(&self.interfaces).copied()
    }

    /// `None` if there are more than [`MAX_SUPERTYPES`], with the superclasses.
    pub fn all_interfaces(&self) -> Option<Vec<&'static Class>> {
        let superclasses = self.class.map_or(0, |parent| parent.depth as usize + 1);
        Some(tables::all_interfaces(self.class, &self.interfaces))
            .filter(|all| superclasses + all.len() <= MAX_SUPERTYPES)
    }
}

pub(super) fn check_supertypes(t: &mut Thread, class: &'static Class) -> Result<()> {
    if let Some(wrong) = class.interfaces.iter().find(|interface| !interface.is_interface()) {
        let place = linking::describe_place(t, wrong);
        throw!(
            t,
            IncompatibleClassChange,
            "class {class} can not implement {wrong}, because it is not an interface ({place})"
        );
    }
    let parent = class.super_class.get();
    if let Some(parent) = parent {
        if parent.is_interface() {
            throw!(t, IncompatibleClassChange, "class {class} has interface {parent} as super class");
        } else if parent.access.is_final() {
            throw!(t, IncompatibleClassChange, "class {class} cannot inherit from final class {parent}");
        }
    }
    if class.origin == Origin::Reflection || class.loader.is_boot() && class.module == vm().java_base {
        return Ok(());
    }
    for supertype in parent.into_iter().chain(class.interfaces.iter().copied()) {
        if !permits(supertype, class) {
            let verb = if !supertype.is_interface() {
                "inherit from"
            } else if class.is_interface() {
                "extend"
            } else {
                "implement"
            };
            throw!(
                t,
                IncompatibleClassChange,
                "class {class} cannot {verb} sealed {} {supertype}",
                supertype.keyword()
            );
        }
        // Reflection's accessors are exempt from access checks, so nothing else may become one.
        let is_accessor = supertype.library_name() == "jdk/internal/reflect/MagicAccessorImpl";
        if let Err(refusal) = linking::access::class_access(class, supertype).and(if is_accessor {
            Err(linking::access::Refusal::NotPublic)
        } else {
            Ok(())
        }) {
            let role = if supertype.is_interface() {
                "superinterface"
            } else if supertype.access.is_abstract() {
                "abstract superclass"
            } else {
                "superclass"
            };
            let message = match refusal.module_message(t, class, supertype) {
                Some(reason) => format!(
                    "{} check failed: {reason}",
                    if supertype.is_interface() { "superinterface" } else { "superclass access" }
                ),
                None => format!(
                    "class {class} cannot access its {role} {supertype} ({})",
                    linking::describe_places(t, class, supertype)
                ),
            };
            return Err(t.throw(IllegalAccessError, &message));
        }
    }
    Ok(())
}

fn permits(supertype: &'static Class, class: &'static Class) -> bool {
    let permitted =
        supertype.attributes().filter(|_| supertype.major_version >= 61).and_then(|it| it.permitted_subclasses());
    permitted.is_none_or(|mut permitted| {
        supertype.module == class.module
            && (class.access.is_public() || class.in_same_package(supertype))
            && permitted.any(|index| supertype.pool.class_name(index) == class.name)
    })
}
