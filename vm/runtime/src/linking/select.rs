//! From a resolved method to the one that runs (JVMS 5.4.6, and `invokespecial`).

use super::{describe_method, describe_missing};
use crate::errors::Exception::{AbstractMethod, IllegalAccessError, IncompatibleClassChange};
use crate::meta::{Dispatch, Link};
use crate::{Class, Method, Result, Thread, Thrown, throw};
use rjava_classfile::Utf8;
use smallvec::SmallVec;

/// The receiver's class is a subclass of the method's, unless that is an interface. An abstract method may be
/// selected; it throws when it is called.
#[inline]
pub fn select(t: &mut Thread, receiver: &'static Class, resolved: &'static Method) -> Result<&'static Method> {
    let selected = match resolved.dispatch() {
        Dispatch::Direct => Some(resolved),
        Dispatch::Vtable(index) => receiver.vtable()[usize::from(index)].get(),
        Dispatch::Itable(_) => itable_slot(receiver, resolved).and_then(Link::get),
    };
    selected.map_or_else(|| fill_itable(t, receiver, resolved), Ok)
}

/// `None` unless the class has instances and implements the method's interface. The slot is null until `select` has
/// filled it.
#[inline]
pub fn itable_slot(receiver: &Class, resolved: &Method) -> Option<&'static Link<Method>> {
    let itable = receiver.itables.iter().find(|itable| itable.interface.get() == resolved.version.get())?;
    // SAFETY: an itable has a slot for each of its interface's listed methods.
    itable.methods.get().map(|first| unsafe { &*std::ptr::from_ref(first).add(resolved.table_index.into()) })
}

#[cold]
fn fill_itable(t: &mut Thread, receiver: &'static Class, resolved: &'static Method) -> Result<&'static Method> {
    let Some(slot) = itable_slot(receiver, resolved) else {
        throw!(
            t,
            IncompatibleClassChange,
            "Class {receiver} does not implement the requested interface {}",
            resolved.class()
        );
    };
    let found = find_implementation(receiver, resolved);
    // That a method is not public is reported before that it is abstract (JVMS 6.5, `invokeinterface`).
    if let Ok(method) | Err(Unselectable::Abstract(method)) = found
        && !method.access.is_public()
    {
        throw!(t, IllegalAccessError, "'{}'", describe_method(Some(receiver), method.name(), &method.descriptor()));
    }
    let selected = found.map_err(|reason| reason.throw(t, receiver, resolved))?;
    slot.set(Some(selected));
    Ok(selected)
}

pub enum Unselectable {
    Missing,
    /// A class declares it abstract.
    Abstract(&'static Method),
    Conflicting(Vec<&'static Method>),
}

impl Unselectable {
    fn throw(self, t: &mut Thread, receiver: &'static Class, resolved: &Method) -> Thrown {
        let (name, descriptor) = (resolved.name(), resolved.descriptor());
        let mut declared = receiver.all_interfaces().filter_map(|it| it.declared_method(&name, &descriptor));
        match self {
            // An interface has made a default method abstract again.
            Unselectable::Missing
                if declared.any(|it| it.table_index != Method::UNLISTED && !it.access.is_abstract()) =>
            {
                t.throw(AbstractMethod, &format!("Method {}.{name}{descriptor} is abstract", receiver.name))
            }
            Unselectable::Missing => t.throw(AbstractMethod, &describe_missing(receiver, resolved, None)),
            Unselectable::Abstract(method) => {
                t.throw(AbstractMethod, &describe_missing(receiver, resolved, Some(method)))
            }
            Unselectable::Conflicting(methods) => {
                let names: String =
                    methods.iter().map(|method| format!(" {}.{}", method.class().name, method.name())).collect();
                t.throw(IncompatibleClassChange, &format!("Conflicting default methods:{names}"))
            }
        }
    }
}

/// What an interface's method means in a class. Loads nothing and reaches no safepoint.
pub fn find_implementation(
    class: &'static Class,
    resolved: &Method,
) -> std::result::Result<&'static Method, Unselectable> {
    let (name, descriptor) = (resolved.name().0, resolved.descriptor().0);
    let can_override = |method: &&Method| !method.access.is_static() && !method.access.is_private();
    match class.ancestry().find_map(|class| class.declared_method(name, descriptor).filter(can_override)) {
        Some(method) if method.access.is_abstract() => Err(Unselectable::Abstract(method)),
        Some(method) => Ok(method),
        None => sole_default(class, name, descriptor),
    }
}

fn sole_default(class: &Class, name: &[u8], descriptor: &[u8]) -> std::result::Result<&'static Method, Unselectable> {
    let mut defaults = maximally_specific(class, name, descriptor);
    defaults.retain(|method| !method.access.is_abstract());
    match defaults[..] {
        [] => Err(Unselectable::Missing),
        [method] => Ok(method),
        _ => Err(Unselectable::Conflicting(defaults.to_vec())),
    }
}

/// JVMS 5.4.3.3.
pub(super) fn maximally_specific(class: &Class, name: &[u8], descriptor: &[u8]) -> SmallVec<[&'static Method; 4]> {
    let declared = class.all_interfaces().filter_map(|interface| interface.declared_method(name, descriptor));
    let all: SmallVec<[&'static Method; 4]> =
        declared.filter(|method| method.table_index != Method::UNLISTED).collect();
    let is_overridden =
        |method: &Method| all.iter().any(|other| *other != method && other.class().is_subtype_of(method.class()));
    all.iter().copied().filter(|method| !is_overridden(method)).collect()
}

/// What `invokespecial` in `user` runs.
pub fn select_special(
    t: &mut Thread,
    user: &'static Class,
    referenced: &'static Class,
    resolved: &'static Method,
) -> Result<&'static Method> {
    if resolved.is_constructor() {
        return Ok(resolved);
    }
    let is_super_call = !referenced.is_interface() && user != referenced && user.is_subtype_of(referenced);
    let start = user.super_class.get().filter(|_| is_super_call).unwrap_or(referenced);
    let (name, descriptor) = (resolved.name().0, resolved.descriptor().0);
    let in_classes = start.ancestry().find_map(|class| {
        let is_inherited = |method: &&Method| class == start || !start.is_interface() || method.access.is_public();
        class.declared_method(name, descriptor).filter(|method| !method.access.is_static()).filter(is_inherited)
    });
    match in_classes.map_or_else(|| sole_default(start, name, descriptor), Ok) {
        Ok(method) if !method.access.is_abstract() => Ok(method),
        Err(conflict @ Unselectable::Conflicting(_)) => Err(conflict.throw(t, start, resolved)),
        _ => throw!(t, AbstractMethod, "'{}'", describe_method(Some(referenced), Utf8(name), descriptor)),
    }
}

/// The verifier lets any object pass for an interface, so `invokespecial` in one checks its receiver.
pub fn check_special_receiver(t: &mut Thread, user: &'static Class, receiver: &'static Class) -> Result<()> {
    if !receiver.is_subtype_of(user) {
        throw!(
            t,
            IllegalAccessError,
            "Receiver class {receiver} must be the current class or a subtype of interface {user}"
        );
    }
    Ok(())
}
