//! The classes that have no class file: arrays (JVMS 5.3.3) and primitive types.

use super::{mirror, tables};
use crate::errors::Exception::IllegalArgument;
use crate::meta::budget::{Demand, Priority, Shortage, Storage};
use crate::meta::modules::Module;
use crate::meta::{ClassState, Link, Loader, Origin};
use crate::object::Known;
use crate::{Class, Result, Thread, gc, known, set_root, vm};
use rjava_classfile::{Access, AttributesAt, Kind, Pool, Utf8};
use rjava_heap::{ARRAY_BASE_OFFSET, Layout, Shape};

impl Class {
    /// The class of arrays of this class.
    #[inline]
    pub fn array_class(&'static self, t: &mut Thread) -> Result<&'static Class> {
        self.array.get().map_or_else(|| t.scope(|t| self.create_array_class(t)), Ok)
    }

    #[cold]
    fn create_array_class(&'static self, t: &mut Thread) -> Result<&'static Class> {
        if self.kind == Kind::Void || self.name.iter().take_while(|&&byte| byte == b'[').count() >= 255 {
            return Err(t.throw_bare(IllegalArgument));
        }
        let _keep_loaded = self.handle(t);
        let (mut storage, address) = gc::reserve_class(t, array_demand(known(), self))?;
        let class = array_record(known(), self, &mut storage, address);
        let mirror = mirror::create(t, class, None)?;
        // Other threads can use the class from the moment that it is published.
        set_root(&class.mirror, mirror.get(t));
        let winner = self.array.publish(class);
        if winner == class {
            self.domain.adopt(class, storage, Some(mirror.get(t)));
        } else {
            t.disown_mirror(mirror);
        }
        Ok(winner)
    }
}

/// While the VM starts, before there are mirrors.
pub(crate) fn create_array(known: &Known, component: &'static Class) -> &'static Class {
    let (mut storage, address) = reserve_at_start(array_demand(known, component));
    let class = component.array.publish(array_record(known, component, &mut storage, address));
    class.domain.adopt(class, storage, None);
    class
}

/// While the VM starts, before there are mirrors.
pub(crate) fn create_primitive(kind: Kind) -> &'static Class {
    let record = Class { kind, ..blank(kind.name().as_bytes(), Access::PUBLIC) };
    let demand = Demand { record: tables::record_bytes(0), near: 0, far: 0, priority: Priority::Running };
    let (storage, address) = reserve_at_start(demand);
    // SAFETY: reserved here, for no vtable.
    let class = unsafe { tables::place_class(address, record, std::iter::empty()) };
    class.domain.adopt(class, storage, None);
    class
}

fn reserve_at_start(demand: Demand) -> (Storage, usize) {
    let fail = |Shortage(space)| crate::boot::fail(&format!("java.lang.OutOfMemoryError: {space}"));
    Storage::for_class(demand).unwrap_or_else(fail)
}

fn array_demand(known: &Known, component: &Class) -> Demand {
    let interfaces = [known.cloneable.class, known.serializable.class];
    Demand {
        record: tables::record_bytes(known.object.class.vtable().len()),
        near: tables::itable_bytes(&interfaces, true),
        far: size_of_val(&interfaces) + component.name.len() + "[L;".len(),
        priority: Priority::Running,
    }
}

/// The storage and the address are for its [`array_demand`].
fn array_record(known: &Known, component: &'static Class, storage: &mut Storage, address: usize) -> &'static Class {
    let (object, domain) = (known.object.class, component.domain);
    let interfaces = storage.far.copy(&[known.cloneable.class, known.serializable.class]);
    let name = storage.far.copy(&[b"[", &component.descriptor()[..]].concat());
    let blank = blank(name, component.access.0 & Access::PUBLIC);
    let shape = if component.is_primitive() { Shape::PrimitiveArray } else { Shape::ReferenceArray };
    let record = Class {
        layout: Layout { shape, element_shift: component.kind.bytes().ilog2() as u8, ..blank.layout },
        itables: tables::itables(&mut storage.near, interfaces, true),
        component: Link::new(Some(component)),
        super_class: Link::new(Some(object)),
        depth: 1,
        vtable_length: object.vtable_length,
        interfaces,
        loader: component.loader,
        domain,
        module: component.module,
        ..blank
    };
    // SAFETY: the demand was for that vtable.
    unsafe { tables::place_class(address, record, object.vtable().iter().filter_map(Link::get)) }
}

pub(super) fn blank(name: &'static [u8], visibility: u16) -> Class {
    blank_in(vm().boot_loader, vm().java_base, name, visibility)
}

pub(super) fn blank_in(
    loader: &'static Loader,
    module: &'static Module,
    name: &'static [u8],
    visibility: u16,
) -> Class {
    let instance_bytes = ARRAY_BASE_OFFSET as u32;
    Class {
        layout: Layout {
            shape: Shape::Instance,
            element_shift: 0,
            seen: false.into(),
            is_watched: false,
            instance_bytes,
            reference_runs: &[],
        },
        mirror: Default::default(),
        state: (ClassState::Initialized as u8).into(),
        kind: Kind::Reference,
        access: Access(visibility | Access::ABSTRACT | Access::FINAL),
        display: Default::default(),
        itables: &[],
        component: Link::default(),
        super_class: Link::default(),
        array: Link::default(),
        nest_host: Link::default(),
        real: Link::default(),
        successor: Link::default(),
        depth: 0,
        vtable_length: 0,
        fields_end: 0,
        attributes_at: AttributesAt(0),
        name: Utf8(name),
        pool: Pool::new(&[], &[]),
        resolved: &[],
        interfaces: &[],
        methods: &[],
        all_fields: &[],
        loader,
        domain: loader.domain,
        module,
        initializer: 0.into(),
        bytes: &[],
        this_index: 0,
        major_version: 0,
        origin: Origin::Trusted,
        is_hidden: false,
        known_modifiers: 0.into(),
        reassigns_finals: 0.into(),
        has_finalizer: false.into(),
        has_subclasses: false.into(),
        transcript: None,
    }
}
