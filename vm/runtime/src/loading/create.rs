//! Building the records of a class from its class file, in storage of its own until its definition has succeeded.

use super::supertypes::{MAX_SUPERTYPES, Supertypes, check_supertypes};
use super::{Definition, field_layout, tables};
use crate::errors::Exception::{IncompatibleClassChange, Linkage};
use crate::meta::budget::{Demand, Priority, Storage};
use crate::meta::{ClassState, Domain, Link, Origin, Resolved};
use crate::threads::yielding::MOST_UNPOLLED_ELEMENTS;
use crate::{Class, Loader, Method, Result, Thread, gc, linking, throw, vm};
use rjava_classfile::bytecode::op;
use rjava_classfile::{ClassFile, Constant, Kind, Pool, Utf8};
use std::sync::atomic::Ordering::Relaxed;

/// What a hidden class has after its name.
const SUFFIX_BYTES: usize = "+0x0123456789abcdef".len();

/// Where a new class goes.
pub(super) struct Site<'a> {
    pub loader: &'static Loader,
    pub domain: &'static Domain,
    pub origin: Origin,
    pub name: Utf8<'a>,
    pub transcript: Option<&'static [u8]>,
}

/// The class lives as long as the storage.
pub(super) fn create(
    t: &mut Thread,
    site: Site<'_>,
    file: &ClassFile<'_>,
    supertypes: &Supertypes,
    definition: &Definition<'_>,
) -> Result<(&'static Class, Storage)> {
    let Site { loader, domain, origin, name, transcript } = site;
    let Some(interfaces) = supertypes.all_interfaces() else {
        throw!(t, Linkage, "class {name} has more than {MAX_SUPERTYPES} superclasses and interfaces");
    };
    let (mut storage, address) = gc::reserve_class(t, demand(&site, file, supertypes, &interfaces, definition))?;
    let bytes = if definition.is_mapped {
        // SAFETY: the image stays mapped for the rest of the process.
        unsafe { &*std::ptr::from_ref(file.bytes) }
    } else {
        storage.far.copy(file.bytes)
    };
    let pool = Pool::new(bytes, storage.far.copy(&file.pool_offsets));
    let parent = supertypes.class;
    let module = loader.module_for(&name);
    // Each method is compared with each inherited one.
    let is_long = file.methods.len() * parent.map_or(0, |it| it.vtable().len()) > MOST_UNPOLLED_ELEMENTS;
    let (methods, vtable) = t.blocking_if(is_long, || {
        let mut methods: Vec<Method> = file.methods.iter().map(|member| Method::new(pool, member)).collect();
        let vtable = tables::plan_vtable(loader, name, file, &mut methods, parent);
        (methods, vtable)
    });
    if vtable.len() >= usize::from(Method::UNLISTED) {
        throw!(t, Linkage, "class {name} has more than {} virtual methods", Method::UNLISTED - 1);
    }
    let methods = storage.near.store_all(methods);
    let fields = field_layout::lay_out(&mut storage, pool, file, loader, parent);
    let is_hidden = definition.hidden.is_some();
    let record = Class {
        layout: fields.layout,
        mirror: Default::default(),
        state: (ClassState::Loaded as u8).into(),
        kind: Kind::Reference,
        access: file.access,
        display: Default::default(),
        itables: tables::itables(&mut storage.near, &interfaces, !file.access.is_abstract()),
        component: Link::default(),
        super_class: Link::new(parent),
        array: Link::default(),
        nest_host: Link::new(definition.hidden.and_then(|hidden| hidden.nest_host)),
        real: Link::default(),
        successor: Link::default(),
        depth: parent.map_or(0, |parent| parent.depth + 1),
        vtable_length: vtable.len() as u32,
        fields_end: fields.end,
        attributes_at: file.attributes,
        name: if is_hidden {
            Utf8(storage.far.copy(&[&name, format!("+{address:#018x}").as_bytes()].concat()))
        } else {
            pool.class_name(file.this_class)
        },
        pool,
        resolved: storage.far.store_all((0..resolvable_length(pool)).map(|_| Resolved::default())),
        interfaces: storage.far.copy(&supertypes.interfaces),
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
        has_finalizer: (!vm().options.skips_finalizers && has_finalizer(pool, file, parent)).into(),
        has_subclasses: false.into(),
    };
    // SAFETY: the demand was for a vtable of at least that length.
    let class = unsafe { tables::place_class(address, record, vtable.iter().map(|entry| entry.method(methods))) };
    methods.iter().for_each(|method| method.version.set(Some(class)));
    fields.all.iter().for_each(|field| field.class.set(Some(class)));
    if let Some(parent) = parent.filter(|parent| !parent.has_subclasses.load(Relaxed)) {
        parent.has_subclasses.store(true, Relaxed);
    }
    linking::pool::set_own_class(class);
    check_supertypes(t, class)?;
    if let Some(overridden) = tables::overridden_final(class) {
        let (holder, name, descriptor) = (overridden.class(), overridden.name(), overridden.descriptor());
        throw!(t, IncompatibleClassChange, "class {class} overrides final method {holder}.{name}{descriptor}");
    }
    Ok((class, storage))
}

/// The record's size is an upper bound. The rest is close, and the storage grows if it must.
fn demand(
    site: &Site<'_>,
    file: &ClassFile<'_>,
    supertypes: &Supertypes,
    interfaces: &[&'static Class],
    definition: &Definition<'_>,
) -> Demand {
    let inherited = supertypes.class.map_or(0, |parent| parent.vtable().len());
    let virtuals = file.methods.iter().filter(|it| !it.access.is_static() && !it.access.is_private()).count();
    let (field_bytes, run_bytes) = field_layout::bytes_needed(file, site.loader, supertypes.class);
    let far = [
        if definition.is_mapped { 0 } else { file.bytes.len() },
        size_of_val(&*file.pool_offsets),
        resolvable_length(file.pool()) * size_of::<Resolved>(),
        size_of_val(&*supertypes.interfaces),
        if definition.hidden.is_some() { site.name.len() + SUFFIX_BYTES } else { 0 },
        run_bytes,
    ];
    let is_needed_to_run = site.loader.is_boot() || definition.is_generated;
    Demand {
        record: tables::record_bytes(inherited + virtuals),
        near: file.methods.len() * size_of::<Method>()
            + field_bytes
            + tables::itable_bytes(interfaces, !file.access.is_abstract()),
        far: far.iter().map(|bytes| bytes.next_multiple_of(8)).sum(),
        priority: if is_needed_to_run { Priority::Running } else { Priority::Growth },
    }
}

/// A pool usually ends in a run of names, which no instruction can refer to.
pub(super) fn resolvable_length(pool: Pool<'_>) -> usize {
    let is_name = |index| matches!(pool.get(index as u16), Some(Constant::Utf8(_) | Constant::NameAndType { .. }));
    (1..pool.len()).rfind(|&index| !is_name(index)).map_or(0, |last| last + 1)
}

/// An empty `finalize` needs no finalization.
fn has_finalizer(pool: Pool<'_>, file: &ClassFile<'_>, parent: Option<&Class>) -> bool {
    let is_finalize = |name, descriptor| pool.utf8(name) == "finalize" && pool.utf8(descriptor) == "()V";
    match file.methods.iter().find(|method| !method.access.is_static() && is_finalize(method.name, method.descriptor)) {
        Some(own) => pool.attributes(own.attributes).code().is_none_or(|code| code.bytes != [op::RETURN]),
        None => parent.is_some_and(Class::has_finalizer),
    }
}
