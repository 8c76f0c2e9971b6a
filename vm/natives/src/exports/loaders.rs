//! Finding and defining classes, and the boot loader's packages.

use crate::reflection::internal_name;
use rjava_classfile::{Kind, Utf8};
use rjava_runtime::Exception::ClassNotFound;
use rjava_runtime::loading::{self, Definition, Hidden, boot_loader};
use rjava_runtime::meta::modules;
use rjava_runtime::{Class, Handle, Loader, Result, Thread, known, throw, vm};

type CText = Option<&'static [u8]>;

/// The flags of `Lookup.ClassDefiner`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;

exports! {
    fn JVM_FindPrimitiveClass(t, name: CText) -> &'static Class {
        let name = Utf8(name.unwrap_or_default());
        match Kind::PRIMITIVES.into_iter().chain([Kind::Void]).find(|kind| name == kind.name()) {
            Some(kind) => Ok(known().primitive(kind)),
            None => throw!(t, ClassNotFound, "{name}"),
        }
    }

    fn JVM_FindClassFromBootLoader(t, name: CText) -> Option<&'static Class> {
        loading::try_load(t, vm().boot_loader, name.unwrap_or_default())
    }

    fn JVM_FindClassFromCaller(t, name: CText, initialize: bool, loader: Option<Handle>, caller: Option<Handle>) -> &'static Class {
        let (loader, name) = (Loader::of(t, loader), name.unwrap_or_default());
        let Some(class) = loading::try_load(t, loader, name)? else { throw!(t, ClassNotFound, "{}", Utf8(name)) };
        hand_to_caller(t, class, loader, caller, initialize).map(|()| class)
    }

    fn JVM_FindClassFromClass(t, name: CText, initialize: bool, user: &'static Class) -> &'static Class {
        let class = loading::load_for(t, user, name.unwrap_or_default())?;
        if initialize { class.initialize(t).map(|()| class) } else { Ok(class) }
    }

    fn JVM_FindLoadedClass(t, loader: Option<Handle>, name: Option<Handle>) -> Option<&'static Class> {
        Ok(name.and_then(|name| Loader::of(t, loader).find(&internal_name(t, name))))
    }

    fn JVM_DefineClassWithSource(
        t, name: CText, loader: Option<Handle>, bytes: *const u8, length: i32, domain: Option<Handle>, source: CText,
    ) -> &'static Class {
        let (loader, source) = (Loader::of(t, loader), source.map(|source| Utf8(source).to_string()));
        // SAFETY: the library passes its copy of the class file.
        let bytes = unsafe { c_bytes(bytes, length) };
        loading::define(t, loader, bytes, Definition::new(name, source.as_deref(), domain, None))
    }

    fn JVM_LookupDefineClass(
        t, lookup: &'static Class, name: CText, bytes: *const u8, length: i32, domain: Option<Handle>, initialize: bool,
        flags: i32, class_data: Option<Handle>,
    ) -> &'static Class {
        let nest_host = (flags & NESTMATE != 0).then(|| lookup.nest_host(t)).transpose()?;
        let hidden = (flags & HIDDEN != 0).then_some(Hidden { nest_host, is_strong: flags & STRONG != 0, class_data });
        let source = nest_host.map_or_else(|| "__JVM_LookupDefineClass__".into(), Class::external_name);
        // SAFETY: the library passes its copy of the class file.
        let bytes = unsafe { c_bytes(bytes, length) };
        let class = loading::define(t, lookup.loader, bytes, Definition::new(name, Some(&source), domain, hidden))?;
        if initialize { class.initialize(t) } else { class.link(t) }.map(|()| class)
    }

    fn JVM_GetSystemPackage(t, name: Handle) -> Option<Handle> {
        let name = internal_name(t, name);
        let location = name.strip_suffix(package_ending()).and_then(boot_loader::package_location);
        location.map(|location| t.new_string(&location)).transpose()
    }

    fn JVM_GetSystemPackages(t) -> Handle {
        t.new_array_from(known().string.class, boot_loader::packages(), |t, it| t.new_string_mutf8(&[it, package_ending()].concat()))
    }

    fn JVM_SetBootLoaderUnnamedModule(t, module: Handle) {
        modules::set_boot_unnamed_module(t, module.get(t));
        Ok(())
    }
}

/// What `Class.forName` does with the class that it has found.
pub fn hand_to_caller(
    t: &mut Thread,
    class: &'static Class,
    loader: &Loader,
    caller: Option<Handle>,
    initialize: bool,
) -> Result<()> {
    let domain = caller.and_then(|caller| caller.field(t, known().class.protection_domain));
    loading::check_package_access(t, loader, class, domain)?;
    if initialize { class.initialize(t) } else { Ok(()) }
}

/// Before modules, the library named a package as a folder.
fn package_ending() -> &'static [u8] {
    if vm().contract().has_modules { b"" } else { b"/" }
}

/// # Safety
/// If `length` is positive, that many bytes can be read for `'a`.
unsafe fn c_bytes<'a>(start: *const u8, length: i32) -> &'a [u8] {
    // SAFETY: by the caller's word.
    if length <= 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length as usize) } }
}
