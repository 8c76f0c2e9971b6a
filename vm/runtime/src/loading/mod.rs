//! Loading, linking and initializing classes (JVMS 5.3 to 5.5).

mod arrays;
pub mod boot_loader;
mod built_in;
pub(crate) mod constraints;
mod define;
mod field_layout;
mod initialize;
mod link;
pub(crate) mod mirror;
mod tables;

pub(crate) use arrays::{create_array, create_primitive};
pub use define::{Definition, Hidden, define, name_in};

use crate::errors::Exception::{ClassNotFound, NoClassDefFound};
use crate::meta::{Approvals, address_of};
use crate::{Class, Handle, Loader, Result, Thread, known, throw, vm};
use rjava_classfile::{Kind, Utf8};

/// The package of an internal class name: empty for the unnamed one.
pub fn package_of(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

/// Refuses a name that no class file could hold.
pub fn check_name_length(t: &mut Thread, name: &[u8]) -> Result<()> {
    if name.len() > usize::from(u16::MAX) {
        throw!(t, NoClassDefFound, "Class name exceeds maximum length of {}: {}", u16::MAX, Utf8(name));
    }
    Ok(())
}

/// Has the loader find a class or array by its internal name. `None` if the boot loader has none, or another returns
/// the wrong one; what a loader throws is passed on. The caller keeps the loader alive.
pub fn try_load(t: &mut Thread, loader: &'static Loader, name: &[u8]) -> Result<Option<&'static Class>> {
    if let Some(class) = loader.find(name) {
        return Ok(Some(class));
    }
    if name.starts_with(b"[") {
        let dimensions = name.iter().take_while(|&&byte| byte == b'[').count();
        let element = match &name[dimensions..] {
            _ if dimensions > 255 => None,
            [b'L', inner @ .., b';'] if !inner.starts_with(b"[") => try_load(t, loader, inner)?,
            &[letter] => {
                Kind::PRIMITIVES.into_iter().find(|kind| kind.letter() == letter).map(|it| known().primitive(it))
            }
            _ => None,
        };
        return element.map(|element| (0..dimensions).try_fold(element, |class, _| class.array_class(t))).transpose();
    }
    t.scope(|t| match Handle::of_root(loader.object) {
        None => boot_loader::load(t, name),
        Some(object) if object.get(t).reference(known().class_loader.parallel_lock_map).is_some() => {
            ask(t, loader, object, name)
        }
        Some(object) => t.synchronized(object, |t| {
            loader.find(name).map_or_else(|| ask(t, loader, object, name), |it| Ok(Some(it)))
        }),
    })
}

fn ask(t: &mut Thread, loader: &'static Loader, object: Handle, name: &[u8]) -> Result<Option<&'static Class>> {
    let answer = match built_in::load(t, loader, name)? {
        None => call_loader(t, object, name)?,
        found => found,
    };
    let Some(class) = answer.filter(|class| class.name.0 == name && !class.is_primitive()) else { return Ok(None) };
    if loader.find(name) != Some(class) {
        loader.domain.keep_alive(t, class);
        if let Err(conflict) = constraints::record(loader, class) {
            return Err(conflict.throw(t, loader, class));
        }
    }
    Ok(Some(class))
}

fn call_loader(t: &mut Thread, object: Handle, name: &[u8]) -> Result<Option<&'static Class>> {
    let dotted: Vec<u8> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
    let dotted = t.new_string_mutf8(&dotted)?;
    let declared = t.find_method(known().class_loader.class, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;")?;
    let selected = crate::linking::select(t, object.class(t), declared)?;
    Ok(t.call_on(object, selected, &[dotted.into()])?.object().map(|mirror| mirror.mirrored(t)))
}

/// Like [`try_load`], but a class that is not found is a `NoClassDefFoundError`.
pub fn load(t: &mut Thread, loader: &'static Loader, name: &[u8]) -> Result<&'static Class> {
    match try_load(t, loader, name) {
        Ok(Some(class)) => Ok(class),
        Ok(None) => throw!(t, NoClassDefFound, "{}", Utf8(name)),
        Err(thrown) => t.scope(|t| {
            let cause = t.catch_only(thrown, ClassNotFound)?;
            Err(t.throw_caused(NoClassDefFound, Some(&Utf8(name).to_string()), Some(cause)))
        }),
    }
}

/// Loads a class that `user` names, and lets a security manager object.
pub fn load_for(t: &mut Thread, user: &'static Class, name: &[u8]) -> Result<&'static Class> {
    let class = load(t, user.loader, name)?;
    if !user.loader.is_boot() {
        t.scope(|t| {
            let domain = user.handle(t).field(t, known().class.protection_domain);
            domain.map_or(Ok(()), |domain| check_package_access_once(t, user.loader, class, domain, user.is_hidden))
        })?;
    }
    Ok(class)
}

/// The class of a field descriptor or `V`, as `user` sees it.
pub fn load_type(t: &mut Thread, user: &'static Class, descriptor: &[u8]) -> Result<&'static Class> {
    match descriptor {
        [b'L', name @ .., b';'] => load_for(t, user, name),
        [b'[', ..] => load_for(t, user, descriptor),
        _ => Ok(known().primitive(Kind::of_descriptor(descriptor))),
    }
}

/// Asks the security manager, if there is one, whether code of that protection domain may use the class.
pub fn check_package_access(
    t: &mut Thread,
    loader: &Loader,
    class: &'static Class,
    domain: Option<Handle>,
) -> Result<()> {
    let class = class.innermost();
    let is_foreign = |domain: Handle| class.mirror(t).reference(known().class.protection_domain) != Some(domain.get(t));
    let must_ask = has_security_manager(t) && !class.is_primitive() && domain.is_some_and(is_foreign);
    if let Some(object) = Handle::of_root(loader.object).filter(|_| must_ask) {
        let descriptor = "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V";
        let check = t.find_method(known().class_loader.class, "checkPackageAccess", descriptor)?;
        let mirror = class.handle(t);
        t.call_on(object, check, &[mirror.into(), domain.into()])?;
    }
    Ok(())
}

/// What one class has been allowed, even before there was a manager, holds for all of its loader and protection domain.
/// A hidden class may die before its loader, so it adds no protection domain to the record.
fn check_package_access_once(
    t: &mut Thread,
    loader: &Loader,
    class: &'static Class,
    domain: Handle,
    for_hidden: bool,
) -> Result<()> {
    let class = class.innermost();
    let is_ours = |approvals: &&mut Approvals| approvals.protection_domain.get() == domain.slot().get();
    if has_security_manager(t)
        && !loader.approvals.lock().iter_mut().rfind(is_ours).is_some_and(|it| it.classes.contains(&address_of(class)))
    {
        check_package_access(t, loader, class, Some(domain))?;
    }
    // A loader's own classes are many, and no manager is known to restrict them.
    if class.loader != loader {
        let mut all = loader.approvals.lock();
        if let Some(approvals) = all.iter_mut().rfind(is_ours) {
            approvals.classes.insert(address_of(class));
        } else if !for_hidden {
            let protection_domain = loader.domain.new_root(Some(domain.get(t)));
            all.push(Approvals { protection_domain, classes: [address_of(class)].into_iter().collect() });
        }
    }
    Ok(())
}

fn has_security_manager(t: &Thread) -> bool {
    let system = &known().system;
    system.security.is_some_and(|offset| system.class.mirror(t).reference(offset).is_some())
}

pub(crate) fn load_core_class(t: &mut Thread, name: &str) -> std::result::Result<&'static Class, String> {
    let found = try_load(t, vm().boot_loader, name.as_bytes()).ok().flatten();
    found.ok_or_else(|| format!("the class library has no {name}"))
}

impl Thread {
    /// Loads a class of the boot loader by its internal name in today's library.
    pub fn boot_class(&mut self, name: &str) -> Result<&'static Class> {
        let name = rjava_jdk::renames::former_name(vm().contract().renamed_classes, name);
        load(self, vm().boot_loader, name.as_bytes())
    }
}
