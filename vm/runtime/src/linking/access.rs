//! Access control (JVMS 5.4.4).

use super::{describe_places, pool};
use crate::errors::Exception::{IllegalAccessError, Named};
use crate::meta::Origin;
use crate::meta::modules::Module;
use crate::{Class, Result, Thread, errors};
use rjava_classfile::{Access, Utf8};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    NotPublic,
    NotRead,
    NotExported,
}

pub fn class_access(user: &'static Class, used: &'static Class) -> std::result::Result<(), Refusal> {
    let used = used.innermost();
    if user.origin == Origin::Reflection || used.is_primitive() {
        Ok(())
    } else if !used.access.is_public() {
        if user.in_same_package(used) { Ok(()) } else { Err(Refusal::NotPublic) }
    } else if user.module == used.module {
        Ok(())
    } else if !user.module.reads(used.module) {
        Err(Refusal::NotRead)
    } else if used.module.name.is_some() && !used.loader.exports(used.package(), user.module) {
        Err(Refusal::NotExported)
    } else {
        Ok(())
    }
}

impl Refusal {
    /// `None` unless modules are the reason.
    pub fn module_message(self, t: &Thread, user: &'static Class, used: &'static Class) -> Option<String> {
        let name = |module: &Module| match (&module.name, module.object(t)) {
            (None, Some(object)) => format!("unnamed module @{:#x}", object.identity_hash(t)),
            _ => module.describe(),
        };
        let (from, to) = (name(user.module), name(used.module));
        let reason = match self {
            Refusal::NotPublic => return None,
            Refusal::NotRead => format!("{from} does not read {to}"),
            Refusal::NotExported => {
                format!("{to} does not export {} to {from}", Utf8(used.package()).to_string().replace('/', "."))
            }
        };
        Some(format!("class {user} (in {from}) cannot access class {used} (in {to}) because {reason}"))
    }
}

pub fn check_class_access(t: &mut Thread, user: &'static Class, used: &'static Class) -> Result<()> {
    class_access(user, used).map_err(|refusal| {
        let used = used.innermost();
        let plain = || format!("failed to access class {used} from class {user} ({})", describe_places(t, used, user));
        let message = refusal.module_message(t, user, used).unwrap_or_else(plain);
        t.throw(IllegalAccessError, &message)
    })
}

/// Whether `user` may use a member of `holder` that it names through `referenced`.
pub fn can_access_member(
    t: &mut Thread,
    user: &'static Class,
    referenced: &'static Class,
    holder: &'static Class,
    access: Access,
) -> Result<bool> {
    if access.is_public() || user == holder || user.origin == Origin::Reflection {
        return Ok(true);
    } else if access.is_private() {
        return Ok(user.nest_host(t)? == holder.nest_host(t)?);
    }
    let extends = |class: &'static Class, other| !class.is_interface() && class.is_subtype_of(other);
    let is_related = || access.is_static() || extends(referenced, user) || extends(user, referenced);
    Ok(user.in_same_package(holder) || access.is_protected() && extends(user, holder) && is_related())
}

impl Class {
    /// Itself, unless it names a host that loads, lies in its package and lists it.
    pub fn nest_host(&'static self, t: &mut Thread) -> Result<&'static Class> {
        match self.nest_host.get() {
            Some(host) => Ok(host),
            None => Ok(self.nest_host.publish(claimed_host(t, self)?.unwrap_or(self))),
        }
    }
}

/// The inner error says why the class's claim is void.
fn claimed_host(t: &mut Thread, class: &'static Class) -> Result<std::result::Result<&'static Class, String>> {
    let nest_attributes = |class: &Class| class.attributes().filter(|_| class.major_version >= 55 && !class.is_hidden);
    let Some(index) = nest_attributes(class).and_then(|it| it.nest_host()) else { return Ok(Ok(class)) };
    let host = match pool::class(t, class, index) {
        Ok(host) => host,
        Err(thrown) if t.is_pending(Named("java/lang/VirtualMachineError")) => return Err(thrown),
        Err(thrown) => {
            let (name, cause) = (class.pool.class_name(index), t.scope(|t| errors::summary(t.catch(thrown).get(t))));
            return Ok(Err(format!("Nest host resolution of {class} with host {name} failed: {cause}")));
        }
    };
    let names_us = |index| host.pool.class_name(index) == class.name;
    let reason = if host.is_array() {
        "host is not an instance class"
    } else if !host.in_same_package(class) {
        "types are in different packages"
    } else if !nest_attributes(host).is_some_and(|it| it.nest_members().any(names_us)) {
        "current type is not listed as a nest member"
    } else {
        return Ok(Ok(host));
    };
    let (ours, theirs) = (class.loader.describe(t), host.loader.describe(t));
    Ok(Err(format!("Type {class} (loader: {ours}) is not a nest member of type {host} (loader: {theirs}): {reason}")))
}

/// The end of the message that refuses access to a member: where the classes are, and any fault in their nests.
pub(super) fn describe_refusal(
    t: &mut Thread,
    user: &'static Class,
    holder: &'static Class,
    access: Access,
) -> Result<String> {
    let mut text = format!("({})", describe_places(t, user, holder));
    for class in [user, holder].into_iter().filter(|_| access.is_private()) {
        if let Err(fault) = claimed_host(t, class)? {
            text += &format!(", ({fault})");
        }
    }
    Ok(text)
}
