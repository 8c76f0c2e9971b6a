//! Checking the class file of a later [version](crate::meta::versions) of a class, and building its records.

use super::arrays::blank;
use super::create::resolvable_length;
use super::link::{self, Rewritten};
use super::supertypes::Supertypes;
use super::{define, tables};
use crate::errors::Exception::NoClassDefFound;
use crate::meta::budget::{Demand, Priority};
use crate::meta::{Domain, Link, Origin, Resolved};
use crate::{Class, Field, Method, Result, Thread, gc, known, linking, throw, vm};
use rjava_classfile::{ClassFile, Pool};
use rustc_hash::FxHashMap;

/// A class file that is well-formed, and has the name of a class.
pub(crate) struct Candidate<'a> {
    class: &'static Class,
    pub file: ClassFile<'a>,
    /// Unlike first definitions, even those of the library are checked.
    is_trusted: bool,
    transcript: Option<&'static [u8]>,
}

pub(crate) struct CheckedFile {
    pub bytes: Vec<u8>,
    pub rewritten: Rewritten,
}

impl<'a> Candidate<'a> {
    pub fn parse(t: &mut Thread, class: &'static Class, bytes: &'a [u8]) -> Result<Candidate<'a>> {
        let is_known = bytes == class.bytes || bytes == class.current().bytes;
        let is_trusted = is_known || class.origin == Origin::Reflection || !vm().options.flags.verifies();
        let transcript = if is_trusted { None } else { vm().hooks.verified_classes.find(bytes) };
        let origin = if is_known || transcript.is_some() { Origin::Trusted } else { Origin::Application };
        let file = define::parse(t, bytes, Some(&class.name), origin)?;
        if file.name() != class.name {
            throw!(t, NoClassDefFound, "{} (wrong name: {})", class.name, file.name());
        }
        // It will be refused, but a supertype that cannot be loaded is the first reason.
        if !crate::redefinition::has_same_supertypes(class, &file) {
            Supertypes::load(t, class.loader, &file, false)?;
        }
        Ok(Candidate { class, file, is_trusted, transcript })
    }

    pub fn verify(&self, t: &mut Thread) -> Result<Rewritten> {
        let &Candidate { class, ref file, is_trusted, transcript } = self;
        let (bytes, pool, major_version) = (file.bytes, file.pool(), file.major);
        link::check_code(
            t,
            &link::Subject { class, bytes, pool, major_version, is_trusted, transcript },
            file.methods.iter().copied(),
        )
    }
}

/// Leaves a handle that keeps it.
pub(crate) fn create_version(t: &mut Thread, class: &'static Class, checked: &CheckedFile) -> Result<&'static Class> {
    let file = define::parse(t, &checked.bytes, None, Origin::Trusted)?;
    let demand = Demand {
        record: tables::record_bytes(0),
        near: file.methods.len() * size_of::<Method>(),
        far: file.bytes.len()
            + size_of_val(&*file.pool_offsets)
            + resolvable_length(file.pool()) * size_of::<Resolved>()
            + size_of_val(class.fields()),
        priority: Priority::Growth,
    };
    let (mut storage, address) = gc::reserve_class(t, demand)?;
    if class.current() != class {
        gc::note_version(demand);
    }
    let bytes = storage.far.copy(file.bytes);
    let pool = Pool::new(bytes, storage.far.copy(&file.pool_offsets));
    let table_indices: FxHashMap<_, _> =
        class.methods.iter().map(|it| ((it.name(), it.descriptor()), it.table_index)).collect();
    let methods = storage.near.store_all(file.methods.iter().map(|member| {
        let mut method = Method::new(pool, member);
        let listed = table_indices.get(&(pool.utf8(member.name), pool.utf8(member.descriptor)));
        method.table_index = listed.copied().unwrap_or(Method::UNLISTED);
        method
    }));
    checked.rewritten.iter().for_each(|(index, body)| methods[*index].replace_code(storage.far.copy(body)));
    let fields = class.fields().iter().zip(&file.fields);
    let domain = Domain::create(false);
    let record = Class {
        access: class.access,
        super_class: Link::new(class.super_class.get()),
        real: Link::new(Some(class)),
        depth: class.depth,
        attributes_at: file.attributes,
        pool,
        resolved: storage.far.store_all((0..resolvable_length(pool)).map(|_| Resolved::default())),
        methods,
        all_fields: storage.far.store_all(fields.map(|(field, member)| Field {
            class: Link::new(Some(class)),
            attributes_at: member.attributes,
            ..*field
        })),
        loader: class.loader,
        domain,
        module: class.module,
        bytes,
        this_index: file.this_class,
        major_version: file.major,
        origin: class.origin,
        ..blank(class.name.0, 0)
    };
    // SAFETY: the demand was for a record without a vtable.
    let version = unsafe { tables::place_class(address, record, std::iter::empty()) };
    methods.iter().for_each(|method| method.version.set(Some(version)));
    linking::pool::set_own_class(version);
    let mirror = t.allocate_mirror(version, known().class.class.layout.instance_bytes, 0);
    if let Ok(mirror) = mirror {
        domain.adopt(version, storage, Some(mirror.get(t)));
        domain.keep_alive(t, class);
    }
    domain.unpin();
    mirror.map(|_| version)
}
