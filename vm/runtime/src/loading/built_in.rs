//! What the platform and application loaders would answer for a class of the JDK's image, found without asking them.
//!
//! They would read the class file into the heap, and the VM would copy it from there. Here it is used where it lies.
//! The first class of each package still goes through the loader, which notes the package and makes its protection
//! domain. The others are defined like that one.

use super::package_access::has_security_manager;
use super::{Definition, define, package_of};
use crate::{Class, Loader, Method, Result, Thread, known, vm};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static ARE_LOADERS_ALTERED: AtomicBool = AtomicBool::new(false);

/// An agent has changed this method of the boot loader's. If it is part of the built-in loaders, they are asked from
/// now on.
pub(crate) fn note_altered(method: &Method) {
    let class = method.class().name;
    if class == "java/lang/ClassLoader"
        || class == "java/security/SecureClassLoader"
        || class == "jdk/internal/loader/BuiltinClassLoader"
        || class.starts_with(b"jdk/internal/loader/ClassLoaders$")
    {
        ARE_LOADERS_ALTERED.store(true, Relaxed);
    }
}

/// `None` if the loader has to be asked after all.
pub(super) fn load(t: &mut Thread, loader: &'static Loader, name: &[u8]) -> Result<Option<&'static Class>> {
    let may_differ = ARE_LOADERS_ALTERED.load(Relaxed) || !vm().options.patch_modules.is_empty();
    if !loader.domain.permanent || has_security_manager(t) || may_differ {
        return Ok(None);
    }
    let package = package_of(name);
    let Some(sibling) = loader.packages.read().get(package).and_then(|it| it.first_from_image.get().copied()) else {
        let is_boot = vm().boot_loader.named_module_of(package).is_some();
        return if is_boot { super::try_load(t, vm().boot_loader, name) } else { Ok(None) };
    };
    let module = sibling.module.name.as_deref().unwrap_or_default();
    let Some(bytes) = vm().jdk.image().and_then(|image| image.find_class(module.as_bytes(), name)) else {
        return Ok(None);
    };
    let protection_domain = sibling.handle(t).field(t, known().class.protection_domain);
    let source = ["jrt:/", module].concat();
    let definition = Definition::new(Some(name), Some(&source), protection_domain, None);
    let is_mapped = matches!(bytes, std::borrow::Cow::Borrowed(_));
    define(t, loader, &bytes, Definition { is_mapped, ..definition }).map(Some)
}

/// The loader has defined a class of the image.
pub(super) fn note_defined(class: &'static Class) {
    if let Some(package) = class.loader.packages.read().get(class.package()) {
        package.first_from_image.get_or_init(|| class);
    }
}
