//! Deriving a class from its bytes (JVMS 5.3.5).

use super::{built_in, constraints, field_layout, mirror, package_of, tables};
use crate::errors::Exception::{self, *};
use crate::meta::{ClassState, Domain, Link, Origin, Resolved, address_of};
use crate::object::is_known;
use crate::{Class, Handle, Loader, Method, Result, Thread, linking, set_root, throw, vm};
use rjava_classfile::bytecode::op;
use rjava_classfile::{Checks, ClassFile, FormatError, Kind, Pool, Utf8};
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Direct and indirect. Tables grow with the square of it.
const MAX_SUPERTYPES: usize = 4096;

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
    t.check_stack()?;
    super::check_name_length(t, definition.name.unwrap_or_default())?;
    // The VM defines such classes too, and does not take the loader's lock for it.
    let definition = Definition { may_race: definition.may_race || definition.is_from_image(loader), ..definition };
    let origin = origin_of(t, loader, &definition);
    let transcript = (origin == Origin::Application).then(|| vm().hooks.verified_classes.find(bytes)).flatten();
    let file = parse(t, bytes, definition.name, if transcript.is_some() { Origin::Trusted } else { origin })?;
    let name = match definition.name {
        Some(name) if definition.hidden.is_some() => Utf8(name),
        Some(name) if file.name().0 != name => {
            throw!(t, NoClassDefFound, "{} (wrong name: {})", Utf8(name), file.name())
        }
        _ => file.name(),
    };
    if !loader.privileged && !definition.is_unchecked && name.starts_with(b"java/") {
        throw!(t, Security, "Prohibited package name: {}", Utf8(package_of(&name)).to_string().replace('/', "."));
    }
    let supertypes = load_supertypes(t, loader, &file)?;
    if let Some(domain) = definition.protection_domain.filter(|_| !loader.is_boot()) {
        for &supertype in supertypes.class.iter().chain(&supertypes.interfaces) {
            t.scope(|t| super::check_package_access_once(t, loader, supertype, domain, definition.hidden.is_some()))?;
        }
    }
    if supertypes.are_too_many() {
        throw!(t, Linkage, "class {name} has more than {MAX_SUPERTYPES} superclasses and interfaces");
    }
    crate::gc::make_room_for_metadata(t, 4 * bytes.len())?;
    let is_weak = definition.hidden.is_some_and(|hidden| !hidden.is_strong);
    let domain = if is_weak { Domain::create(false) } else { loader.domain };
    let started = Instant::now();
    let created = create(t, Site { loader, domain, origin, name, transcript }, &file, &supertypes, &definition);
    let class = created.and_then(|class| publish(t, class, &definition));
    if is_weak {
        domain.unpin();
    }
    vm().statistics.class_definition_time.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
    class
}

fn origin_of(t: &Thread, loader: &Loader, definition: &Definition<'_>) -> Origin {
    let is_accessors =
        |loader: crate::Obj<'_>| loader.class().library_name() == "jdk/internal/reflect/DelegatingClassLoader";
    if definition.is_unchecked || loader.object(t).is_some_and(is_accessors) {
        Origin::Reflection
    } else if loader.is_boot()
        || definition.is_generated
        || definition.is_from_image(loader)
        || !vm().options.flags.verifies()
    {
        Origin::Trusted
    } else {
        Origin::Application
    }
}

/// The internal name that a class file gives itself.
pub fn name_in(t: &mut Thread, bytes: &[u8]) -> Result<Vec<u8>> {
    parse(t, bytes, None, Origin::Trusted).map(|file| file.name().to_vec())
}

pub(super) fn parse<'a>(t: &mut Thread, bytes: &'a [u8], name: Option<&[u8]>, origin: Origin) -> Result<ClassFile<'a>> {
    let (newest_major, preview) = (vm().jdk.release().newest_class_major, vm().options.enable_preview);
    let checks = Checks { trusted: origin != Origin::Application, name, newest_major, preview };
    rjava_classfile::parse(bytes, &checks).map_err(|error| throw_format_error(t, &error))
}

pub(super) fn throw_format_error(t: &mut Thread, error: &FormatError) -> crate::Thrown {
    t.throw(Exception::Named(error.exception_class()), &error.message)
}

struct Supertypes {
    class: Option<&'static Class>,
    interfaces: Vec<&'static Class>,
}

impl Supertypes {
    fn are_too_many(&self) -> bool {
        let superclasses = self.class.map_or(0, |parent| parent.depth as usize + 1);
        let indirect = || self.class.iter().chain(&self.interfaces).flat_map(|it| it.all_interfaces());
        let interfaces = || indirect().chain(self.interfaces.iter().copied());
        superclasses + interfaces().count() > MAX_SUPERTYPES
            && superclasses + interfaces().map(address_of).collect::<FxHashSet<_>>().len() > MAX_SUPERTYPES
    }
}

fn load_supertypes(t: &mut Thread, loader: &'static Loader, file: &ClassFile<'_>) -> Result<Supertypes> {
    let key = (std::ptr::from_ref(loader).addr(), file.name().to_vec());
    if t.details.defining.borrow().contains(&key) {
        throw!(t, ClassCircularity, "{}", file.name());
    }
    t.details.defining.borrow_mut().push(key);
    let mut load = |index| super::load(t, loader, &file.pool().class_name(index));
    let loaded = file.interfaces.iter().map(|&index| load(index)).collect::<Result<_>>().and_then(|interfaces| {
        Ok(Supertypes { interfaces, class: (file.super_class != 0).then(|| load(file.super_class)).transpose()? })
    });
    t.details.defining.borrow_mut().pop();
    loaded
}

/// Where a new class goes.
struct Site<'a> {
    loader: &'static Loader,
    domain: &'static Domain,
    origin: Origin,
    name: Utf8<'a>,
    transcript: Option<&'static [u8]>,
}

fn create(
    t: &mut Thread,
    site: Site<'_>,
    file: &ClassFile<'_>,
    supertypes: &Supertypes,
    definition: &Definition<'_>,
) -> Result<&'static Class> {
    let Site { loader, domain, origin, name, transcript } = site;
    let bytes = if definition.is_mapped {
        // SAFETY: the image stays mapped for the rest of the process.
        unsafe { &*std::ptr::from_ref(file.bytes) }
    } else {
        domain.copy(file.bytes)
    };
    let pool = Pool::new(bytes, domain.copy(&file.pool_offsets));
    let parent = supertypes.class;
    let module = match loader.named_module_of(package_of(&name)) {
        Some(module) => module,
        None if loader.is_boot() && vm().java_base.details.get().is_none() => vm().java_base,
        None => loader.unnamed_module,
    };
    let mut methods: Vec<Method> = file.methods.iter().map(|member| Method::new(pool, member)).collect();
    let vtable = tables::plan_vtable(loader, name, file, &mut methods, parent);
    if vtable.len() >= usize::from(Method::UNLISTED) {
        throw!(t, Linkage, "class {name} has more than {} virtual methods", Method::UNLISTED - 1);
    }
    let methods = domain.store_all(methods);
    let fields = field_layout::lay_out(domain, pool, file, loader.is_boot(), parent);
    let address = tables::allocate_class(domain, vtable.len());
    let is_hidden = definition.hidden.is_some();
    let record = Class {
        layout: fields.layout,
        mirror: Default::default(),
        state: (ClassState::Loaded as u8).into(),
        kind: Kind::Reference,
        access: file.access,
        display: Default::default(),
        itables: tables::itables(domain, parent, &supertypes.interfaces, !file.access.is_abstract()),
        component: Link::default(),
        super_class: Link::new(parent),
        array: Link::default(),
        nest_host: Link::new(definition.hidden.and_then(|hidden| hidden.nest_host)),
        depth: parent.map_or(0, |parent| parent.depth + 1),
        vtable_length: vtable.len() as u32,
        fields_end: fields.end,
        attributes_at: file.attributes,
        name: if is_hidden {
            Utf8(domain.copy(&[&name, format!("+{address:#018x}").as_bytes()].concat()))
        } else {
            pool.class_name(file.this_class)
        },
        pool,
        // SAFETY: zeroed memory is unresolved entries.
        resolved: unsafe {
            std::slice::from_raw_parts(domain.allocate(pool.len() * size_of::<Resolved>(), 8) as *const _, pool.len())
        },
        interfaces: domain.copy(&supertypes.interfaces),
        methods,
        all_fields: fields.all,
        loader,
        domain,
        module,
        initializer: 0.into(),
        bytes,
        transcript,
        this_index: file.this_class,
        major_version: file.major,
        origin,
        is_hidden,
        known_modifiers: 0.into(),
        reassigns_finals: 0.into(),
        has_finalizer: !vm().options.skips_finalizers && has_finalizer(pool, file, parent),
    };
    // SAFETY: the memory was allocated for it, with that vtable.
    let class = unsafe { tables::place_class(address, record, vtable.iter().map(|entry| entry.method(methods))) };
    methods.iter().for_each(|method| method.class.set(Some(class)));
    fields.all.iter().for_each(|field| field.class.set(Some(class)));
    linking::pool::set_own_class(class);
    check_supertypes(t, class)?;
    if let Some(overridden) = tables::overridden_final(class) {
        let (holder, name, descriptor) = (overridden.class(), overridden.name(), overridden.descriptor());
        throw!(t, IncompatibleClassChange, "class {class} overrides final method {holder}.{name}{descriptor}");
    }
    Ok(class)
}

/// An empty `finalize` needs no finalization.
fn has_finalizer(pool: Pool<'_>, file: &ClassFile<'_>, parent: Option<&Class>) -> bool {
    let is_finalize = |name, descriptor| pool.utf8(name) == "finalize" && pool.utf8(descriptor) == "()V";
    match file.methods.iter().find(|method| !method.access.is_static() && is_finalize(method.name, method.descriptor)) {
        Some(own) => pool.attributes(own.attributes).code().is_none_or(|code| code.bytes != [op::RETURN]),
        None => parent.is_some_and(|parent| parent.has_finalizer),
    }
}

fn check_supertypes(t: &mut Thread, class: &'static Class) -> Result<()> {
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

/// Gives the class its mirror and makes it known.
fn publish(t: &mut Thread, class: &'static Class, definition: &Definition<'_>) -> Result<&'static Class> {
    let loader = class.loader;
    let mirror = is_known().then(|| mirror::create(t, class, definition.protection_domain)).transpose()?;
    if let (Some(mirror), Some(hidden)) = (mirror, definition.hidden) {
        mirror.set_field(t, crate::known().class.class_data, hidden.class_data);
    }
    // No safepoint lies between here and the class's place among the roots.
    set_root(&class.mirror, mirror.map(|mirror| mirror.get(t)));
    if !class.is_hidden {
        match constraints::record(loader, class) {
            Ok(()) => {}
            Err(constraints::Conflict::Duplicate(winner)) if definition.may_race => return Ok(winner),
            Err(conflict) => return Err(conflict.throw(t, loader, class)),
        }
    }
    class.domain.contents.lock().classes.push(class);
    class.nest_host.get().inspect(|host| class.domain.keep_alive(t, host));
    vm().statistics.classes_loaded.fetch_add(1, Relaxed);
    vm().statistics.class_bytes_loaded.fetch_add(class.bytes.len() as u64, Relaxed);
    t.details.defined_classes.fetch_add(1, Relaxed);
    if vm().verbose_class.is_on() {
        let source =
            definition.source.map(str::to_owned).or_else(|| Some(format!("instance of {}", loader.object(t)?.class())));
        vm().log("class,load", format_args!("{class} source: {}", source.unwrap_or_default()));
    }
    if let Some(object) = Handle::of_root(loader.object).filter(|_| !class.is_hidden) {
        let add = t.find_method(crate::known().class_loader.class, "addClass", "(Ljava/lang/Class;)V")?;
        t.call_on(object, add, &[mirror.into()])?;
        if definition.is_from_image(loader) && !definition.is_mapped {
            built_in::note_defined(class);
        }
    }
    Ok(class)
}
