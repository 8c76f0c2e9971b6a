//! Call sites that are linked without running their bootstrap method: lambdas, string concatenation, and the methods
//! of records.
//!
//! The library links these by building method handles and classes in code that is itself cold, which is most of a short
//! program's life. What these bootstrap methods do is specified, so the VM writes the one class that a site needs.
//! It does so only for sites that are plainly valid. Every other goes to the library, which also words every error.

mod concatenation;
mod lambda;
mod lambda_class;
mod record;

use super::access::check_class_access;
use crate::errors::Exception::Linkage as LinkageError;
use crate::events::{self, Kind};
use crate::loading::{Definition, Hidden, define};
use crate::meta::Linkage;
use crate::{Class, Result, Thread, known, loading, vm};
use rjava_classfile::{Constant, Indices, ReferenceKind, Utf8, descriptor};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// With these the library links differently, or writes its classes to files.
const LIBRARY_PROPERTIES: [&str; 3] = ["jdk.internal.lambda.", "jdk.invoke.", "java.lang.invoke."];
const LOOKUP_AND_NAME: &[u8] = b"(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;";

/// A class, a method, the rest of its descriptor, and what stands in for it.
type Bootstrap = (&'static str, &'static str, &'static str, Linker);

const BOOTSTRAPS: [Bootstrap; 4] = [
    (
        "java/lang/invoke/LambdaMetafactory",
        "metafactory",
        "Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodHandle;\
         Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/CallSite;",
        lambda::link_plain,
    ),
    (
        "java/lang/invoke/LambdaMetafactory",
        "altMetafactory",
        "Ljava/lang/invoke/MethodType;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;",
        lambda::link_with_flags,
    ),
    (
        "java/lang/invoke/StringConcatFactory",
        "makeConcatWithConstants",
        "Ljava/lang/invoke/MethodType;Ljava/lang/String;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;",
        concatenation::link,
    ),
    (
        "java/lang/runtime/ObjectMethods",
        "bootstrap",
        "Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/invoke/MethodHandle;)\
         Ljava/lang/Object;",
        record::link,
    ),
];

const LAMBDA_CLASS_WRITER: &str = "java/lang/invoke/InnerClassLambdaMetafactory";

/// A bit for each of `BOOTSTRAPS` that an agent has changed.
static ALTERED: AtomicU8 = AtomicU8::new(0);
static IS_ALLOWED: LazyLock<bool> = LazyLock::new(|| {
    let is_set = |prefix: &str| vm().options.properties.iter().any(|(key, _)| key.starts_with(prefix));
    vm().options.flags.link_call_sites_directly && !LIBRARY_PROPERTIES.into_iter().any(is_set)
});

/// An `invokedynamic` constant.
struct Site {
    user: &'static Class,
    /// The version of the user that has the constant.
    version: &'static Class,
    name: Utf8<'static>,
    descriptor: Utf8<'static>,
    arguments: Indices<'static>,
}

/// `None` leaves the site to the library.
pub(super) fn link(t: &mut Thread, user: &'static Class, index: u16) -> Result<Option<Linkage>> {
    let Some((bootstrap, site)) = recognize(user, index).filter(|_| *IS_ALLOWED) else { return Ok(None) };
    t.check_stack()?;
    if events::is_wanted(Kind::ClassFile) {
        // An agent can change only what gets loaded.
        implementation_of(bootstrap)
            .try_for_each(|name| loading::try_load(t, vm().boot_loader, name.as_bytes()).map(drop))?;
    }
    if ALTERED.load(Relaxed) & 1 << bootstrap != 0 {
        return Ok(None);
    }
    BOOTSTRAPS[bootstrap].3(t, &site)
}

/// An agent has changed a method of this class of the boot loader's. If that is part of a bootstrap method, sites go to
/// the library from now on.
pub(crate) fn note_altered(class: &Class) {
    for bootstrap in (0..BOOTSTRAPS.len()).filter(|&it| implementation_of(it).any(|name| class.name == name)) {
        ALTERED.fetch_or(1 << bootstrap, Relaxed);
    }
}

fn implementation_of(bootstrap: usize) -> impl Iterator<Item = &'static str> {
    let class = BOOTSTRAPS[bootstrap].0;
    [class].into_iter().chain(class.ends_with("/LambdaMetafactory").then_some(LAMBDA_CLASS_WRITER))
}

type Linker = fn(&mut Thread, &Site) -> Result<Option<Linkage>>;

/// Also gives the position in `BOOTSTRAPS`.
fn recognize(user: &'static Class, index: u16) -> Option<(usize, Site)> {
    let Constant::InvokeDynamic { bootstrap, name_and_type } = user.pool.get(index)? else { return None };
    let specifier = user.attributes()?.bootstrap_method(bootstrap)?;
    let Constant::MethodHandle { kind: ReferenceKind::InvokeStatic, member } = user.pool.get(specifier.handle)? else {
        return None;
    };
    let method = Some(user.pool.member(member)).filter(|method| !method.is_interface)?;
    let (class, rest) = (user.pool.class_name(method.class).0, method.descriptor.0.strip_prefix(LOOKUP_AND_NAME)?);
    let is_named = |it: &Bootstrap| it.0.as_bytes() == class && method.name == it.1 && it.2.as_bytes() == rest;
    let position = BOOTSTRAPS.iter().position(is_named)?;
    let (name, descriptor) = user.pool.name_and_type(name_and_type);
    Some((position, Site { user: user.real(), version: user, name, descriptor, arguments: specifier.arguments }))
}

/// A method descriptor with its classes loaded.
struct Signature {
    descriptor: Utf8<'static>,
    parameters: Vec<&'static Class>,
    result: &'static Class,
}

impl Site {
    /// `None` if the class cannot be linked to its supertypes.
    fn define_nestmate(&self, t: &mut Thread, bytes: &[u8]) -> Result<Option<&'static Class>> {
        // That of a later version goes when the version does.
        let is_strong = !self.version.is_later_version();
        let hidden = Hidden { nest_host: Some(self.user.nest_host(t)?), is_strong, class_data: None };
        let domain = self.user.handle(t).field(t, known().class.protection_domain);
        match define(t, self.user.loader, bytes, Definition::generated(domain, hidden)) {
            Ok(class) => Ok(Some(class)),
            Err(thrown) => t.catch_only(thrown, LinkageError).map(|_| None),
        }
    }

    /// Loads and fails as the resolution of a method type does.
    fn resolve(&self, t: &mut Thread, descriptor: Utf8<'static>) -> Result<Signature> {
        let mut load = |name| {
            let class = loading::load_type(t, self.user, name)?;
            check_class_access(t, self.user, class).map(|()| class)
        };
        let parameters = descriptor::parameters(descriptor.0).map(&mut load).collect::<Result<_>>()?;
        Ok(Signature { descriptor, parameters, result: load(descriptor::return_type(descriptor.0))? })
    }
}
