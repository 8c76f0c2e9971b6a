//! Deriving a class from its bytes (JVMS 5.3.5).

use super::create::{Site, create};
use super::supertypes::Supertypes;
use super::{built_in, constraints, mirror, package_access, package_of};
use crate::errors::Exception::{self, NoClassDefFound, Security};
use crate::events::{self, Kind};
use crate::meta::budget::Storage;
use crate::meta::{Domain, Origin};
use crate::object::is_known;
use crate::redefinition::{self, transformation};
use crate::threads::yielding::MOST_UNPOLLED_ELEMENTS;
use crate::{Class, Handle, Loader, Result, Thread, set_root, throw, vm};
use rjava_classfile::{Checks, ClassFile, FormatError, Rules, Utf8};
use rjava_jdk::Contract;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    /// The internal name that the class must have or, if it is hidden, will have before its suffix.
    pub name: Option<&'a [u8]>,
    /// For `-verbose:class`. A `jrt:` source of a built-in loader is trusted.
    pub source: Option<&'a str>,
    pub protection_domain: Option<Handle>,
    pub hidden: Option<Hidden>,
    /// The bytes are in the JDK's image, and so are trusted and stay mapped.
    pub(crate) is_mapped: bool,
    /// The VM wrote the bytes, and so trusts them.
    pub(crate) is_generated: bool,
    /// If another thread defines the class first, that one is returned.
    pub(crate) may_race: bool,
    pub(crate) is_unchecked: bool,
    pub(crate) transformed: Option<&'a Transformed<'a>>,
}

/// What a class file was before listeners changed it.
pub(crate) struct Transformed<'a> {
    original: &'a [u8],
    retransformation_base: Option<&'a [u8]>,
}

#[derive(Clone, Copy)]
pub struct Hidden {
    /// The host of the nest that it joins.
    pub nest_host: Option<&'static Class>,
    /// It lives as long as its loader.
    pub is_strong: bool,
    pub class_data: Option<Handle>,
}

impl<'a> Definition<'a> {
    pub fn new(
        name: Option<&'a [u8]>,
        source: Option<&'a str>,
        protection_domain: Option<Handle>,
        hidden: Option<Hidden>,
    ) -> Self {
        Definition { name, source, protection_domain, hidden, ..Definition::default() }
    }

    pub(crate) fn generated(protection_domain: Option<Handle>, hidden: Hidden) -> Self {
        Definition { is_generated: true, ..Definition::new(None, Some("the VM"), protection_domain, Some(hidden)) }
    }

    fn is_from_image(&self, loader: &Loader) -> bool {
        loader.domain.permanent && self.source.is_some_and(|source| source.starts_with("jrt:/"))
    }

    /// The class is to be neither verified nor access-checked.
    pub fn unchecked(self) -> Self {
        Definition { is_unchecked: true, ..self }
    }
}

/// The caller keeps the loader alive. A local handle to the class is left in the caller's scope.
pub fn define(
    t: &mut Thread,
    loader: &'static Loader,
    bytes: &[u8],
    definition: Definition<'_>,
) -> Result<&'static Class> {
    if events::is_wanted(Kind::ClassFile) && definition.hidden.is_none() {
        return define_after_listeners(t, loader, bytes, &definition);
    }
    define_as_is(t, loader, bytes, &definition)
}

#[cold]
fn define_after_listeners(
    t: &mut Thread,
    loader: &'static Loader,
    original: &[u8],
    definition: &Definition<'_>,
) -> Result<&'static Class> {
    t.check_stack()?;
    let outcome = transformation::offer(t, loader, original, definition);
    let Some(bytes) = outcome.bytes.filter(|bytes| bytes != original || outcome.retransformable_from.is_some()) else {
        return define_as_is(t, loader, original, definition);
    };
    let name = definition.name.map_or_else(|| name_in(t, &bytes), |name| Ok(name.to_vec()))?;
    transformation::let_read_agents(t, loader.module_for(&name))?;
    let transformed = Transformed { original, retransformation_base: outcome.retransformable_from.as_deref() };
    define_as_is(t, loader, &bytes, &Definition { is_mapped: false, transformed: Some(&transformed), ..*definition })
}

#[inline(always)]
fn define_as_is(
    t: &mut Thread,
    loader: &'static Loader,
    bytes: &[u8],
    definition: &Definition<'_>,
) -> Result<&'static Class> {
    // Supertypes are loaded by recursion, so all else is kept out of this frame.
    let parsed = Parsed::new(t, loader, bytes, definition)?;
    let supertypes = Supertypes::load(t, loader, &parsed.file, definition.hidden.is_some())?;
    derive(t, loader, &parsed, &supertypes, definition)
}

struct Parsed<'a> {
    file: ClassFile<'a>,
    origin: Origin,
    transcript: Option<&'static [u8]>,
}

impl<'a> Parsed<'a> {
    #[inline(never)]
    fn new(t: &mut Thread, loader: &Loader, bytes: &'a [u8], definition: &Definition<'_>) -> Result<Box<Parsed<'a>>> {
        t.check_stack()?;
        super::check_name_length(t, definition.name.unwrap_or_default())?;
        let origin = origin_of(t, loader, definition);
        let transcript = (origin == Origin::Application)
            .then(|| t.blocking_if(is_long(bytes), || vm().hooks.verified_classes.find(bytes)))
            .flatten();
        let file = parse(t, bytes, definition.name, if transcript.is_some() { Origin::Trusted } else { origin })?;
        let name = definition.name.map_or(file.name(), Utf8);
        if definition.hidden.is_none() && name != file.name() {
            throw!(t, NoClassDefFound, "{name} (wrong name: {})", file.name());
        }
        if !loader.privileged && !definition.is_unchecked && name.starts_with(b"java/") {
            throw!(t, Security, "Prohibited package name: {}", Utf8(package_of(&name)).to_string().replace('/', "."));
        }
        Ok(Box::new(Parsed { file, origin, transcript }))
    }
}

#[inline(never)]
fn derive(
    t: &mut Thread,
    loader: &'static Loader,
    parsed: &Parsed<'_>,
    supertypes: &Supertypes,
    definition: &Definition<'_>,
) -> Result<&'static Class> {
    let protection_domain = definition.protection_domain.filter(|_| !loader.is_boot());
    if let Some(domain) = protection_domain {
        supertypes.direct().try_for_each(|it| package_access::check_unless_approved(t, loader, it, domain))?;
    }
    let is_weak = definition.hidden.is_some_and(|hidden| !hidden.is_strong);
    let domain = if is_weak { Domain::create(false) } else { loader.domain };
    let (started, &Parsed { ref file, origin, transcript }) = (Instant::now(), parsed);
    let site = Site { loader, domain, origin, name: definition.name.map_or(file.name(), Utf8), transcript };
    let created = create(t, site, file, supertypes, definition);
    let published = created.and_then(|(class, storage)| publish(t, class, storage, definition));
    if is_weak {
        domain.unpin();
    }
    vm().statistics.class_definition_time.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
    let class = published?;
    if let Some(domain) = protection_domain {
        supertypes.direct().for_each(|supertype| package_access::approve(t, class, supertype, domain));
    }
    Ok(class)
}

fn origin_of(t: &Thread, loader: &Loader, definition: &Definition<'_>) -> Origin {
    let is_accessors =
        |loader: crate::Obj<'_>| loader.class().library_name() == "jdk/internal/reflect/DelegatingClassLoader";
    if definition.is_unchecked || loader.object(t).is_some_and(is_accessors) {
        Origin::Reflection
    } else if loader.is_boot()
        || definition.is_generated
        || definition.is_from_image(loader) && definition.transformed.is_none()
        || !vm().options.flags.verifies()
    {
        Origin::Trusted
    } else {
        Origin::Application
    }
}

/// Whether going through a class file once would keep a pause waiting.
pub(super) fn is_long(class_file: &[u8]) -> bool {
    class_file.len() > MOST_UNPOLLED_ELEMENTS
}

/// The internal name that a class file gives itself.
pub fn name_in(t: &mut Thread, bytes: &[u8]) -> Result<Vec<u8>> {
    parse(t, bytes, None, Origin::Trusted).map(|file| file.name().to_vec())
}

pub(super) fn parse<'a>(t: &mut Thread, bytes: &'a [u8], name: Option<&[u8]>, origin: Origin) -> Result<ClassFile<'a>> {
    t.blocking_if(is_long(bytes), || parse_quietly(bytes, name, origin)).map_err(|error| throw_format_error(t, &error))
}

pub(crate) fn parse_quietly<'a>(
    bytes: &'a [u8],
    name: Option<&[u8]>,
    origin: Origin,
) -> std::result::Result<ClassFile<'a>, FormatError> {
    let (newest_major, preview) = (vm().jdk.release().newest_class_major, vm().options.enable_preview);
    let &Contract { allows_any_initializer_type, refuses_trailing_slash, inspects_special_targets, .. } =
        vm().contract();
    let rules = Rules { allows_any_initializer_type, refuses_trailing_slash, inspects_special_targets };
    let checks = Checks { trusted: origin != Origin::Application, name, newest_major, preview, rules };
    rjava_classfile::parse(bytes, &checks)
}

pub(super) fn throw_format_error(t: &mut Thread, error: &FormatError) -> crate::Thrown {
    t.throw(Exception::Named(error.exception_class()), &error.message)
}

/// Gives the class its mirror and makes it known. Unless that succeeds, nothing is left of it.
fn publish(
    t: &mut Thread,
    class: &'static Class,
    storage: Storage,
    definition: &Definition<'_>,
) -> Result<&'static Class> {
    let loader = class.loader;
    let mirror = is_known().then(|| mirror::create(t, class, definition.protection_domain)).transpose()?;
    if let (Some(mirror), Some(hidden)) = (mirror, definition.hidden) {
        mirror.set_field(t, crate::known().class.class_data, hidden.class_data);
    }
    if let Some(transformed) = definition.transformed.filter(|_| loader.is_boot()) {
        transformation::mark_altered_methods(class, transformed.original);
    }
    // Other threads can use the class once it is recorded, and no safepoint lies between that and its adoption.
    set_root(&class.mirror, mirror.map(|mirror| mirror.get(t)));
    if !class.is_hidden
        && let Err(conflict) = constraints::record(loader, class)
    {
        if let Some(mirror) = mirror {
            t.disown_mirror(mirror);
        }
        // The VM defines the image's classes too, and does not take the loader's lock for it.
        let may_race = definition.may_race || definition.is_from_image(loader);
        return match conflict {
            constraints::Conflict::Duplicate(winner) if may_race => Ok(winner),
            _ => Err(conflict.throw(t, loader, class)),
        };
    }
    if let Some(base) = definition.transformed.and_then(|transformed| transformed.retransformation_base) {
        redefinition::keep_retransformation_base(class, base);
    }
    class.domain.adopt(class, storage, mirror.map(|mirror| mirror.get(t)));
    if let Some(host) = class.nest_host.get() {
        class.domain.keep_alive(t, host);
    }
    vm().statistics.classes_loaded.fetch_add(1, Relaxed);
    vm().statistics.class_bytes_loaded.fetch_add(class.bytes.len() as u64, Relaxed);
    t.details.defined_classes.fetch_add(1, Relaxed);
    if crate::log::is_on(crate::log::Topic::ClassLoad) {
        let source =
            definition.source.map(str::to_owned).or_else(|| Some(format!("instance of {}", loader.object(t)?.class())));
        crate::log::loaded(class, &source.unwrap_or_default());
    }
    if let Some(object) = Handle::of_root(loader.object).filter(|_| !class.is_hidden) {
        let add = t.find_method(crate::known().class_loader.class, "addClass", "(Ljava/lang/Class;)V")?;
        t.call_on(object, add, &[mirror.into()])?;
        if definition.is_from_image(loader) && !definition.is_mapped {
            built_in::note_defined(class);
        }
    }
    super::announce_load(t, class);
    Ok(class)
}
