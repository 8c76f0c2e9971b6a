//! Loading, linking and initializing classes (JVMS 5.3 to 5.5).

mod arrays;
pub mod boot_loader;
mod built_in;
mod circularity;
pub(crate) mod constraints;
mod create;
mod define;
mod field_layout;
mod initialize;
mod link;
pub(crate) mod mirror;
mod package_access;
pub mod stand_ins;
mod supertypes;
mod tables;
mod version;

pub(crate) use arrays::{create_array, create_primitive};
pub(crate) use built_in::note_altered;
pub(crate) use define::parse_quietly;
pub use define::{Definition, Hidden, define, name_in};
pub(crate) use package_access::Approvals;
pub use package_access::check_package_access;
pub(crate) use version::{Candidate, CheckedFile, create_version};

use crate::errors::Exception::{ClassNotFound, NoClassDefFound};
use crate::events::{self, Event};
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
        announce_load(t, class);
    }
    Ok(Some(class))
}

/// Once for the loader that defines the class, and once for each other that the VM gets it from.
fn announce_load(t: &mut Thread, class: &'static Class) {
    if events::is_wanted(events::Kind::ClassLoad) {
        events::post(t, Event::ClassLoad { class });
    }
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
            let Some(domain) = user.handle(t).field(t, known().class.protection_domain) else { return Ok(()) };
            package_access::check_unless_approved(t, user.loader, class, domain)?;
            package_access::approve(t, user, class, domain);
            Ok(())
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
