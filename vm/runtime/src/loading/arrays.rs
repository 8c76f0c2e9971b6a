//! The classes that have no class file: arrays (JVMS 5.3.3) and primitive types.

use super::{mirror, tables};
use crate::errors::Exception::IllegalArgument;
use crate::meta::{ClassState, Link, Origin};
use crate::object::Known;
use crate::{Class, Result, Thread, known, set_root, vm};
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
        let class = array_record(known(), self);
        set_root(&class.mirror, mirror::create(t, class, None)?.get(t));
        let winner = self.array.publish(class);
        if winner == class {
            self.domain.contents.lock().classes.push(class);
        }
        Ok(winner)
    }
}

/// While the VM starts, before there are mirrors.
pub(crate) fn create_array(known: &Known, component: &'static Class) -> &'static Class {
    let class = component.array.publish(array_record(known, component));
    class.domain.contents.lock().classes.push(class);
    class
}

/// While the VM starts, before there are mirrors.
pub(crate) fn create_primitive(kind: Kind) -> &'static Class {
    let record = Class { kind, ..blank(kind.name().as_bytes(), Access::PUBLIC) };
    let domain = record.domain;
    // SAFETY: allocated here, for no vtable.
    let class = unsafe { tables::place_class(tables::allocate_class(domain, 0), record, std::iter::empty()) };
    domain.contents.lock().classes.push(class);
    class
}

fn array_record(known: &Known, component: &'static Class) -> &'static Class {
    let (object, domain) = (known.object.class, component.domain);
    let interfaces = domain.copy(&[known.cloneable.class, known.serializable.class]);
    let blank = blank(domain.copy(&[b"[", &component.descriptor()[..]].concat()), component.access.0 & Access::PUBLIC);
    let shape = if component.is_primitive() { Shape::PrimitiveArray } else { Shape::ReferenceArray };
    let record = Class {
        layout: Layout { shape, element_shift: component.kind.bytes().ilog2() as u8, ..blank.layout },
        itables: tables::itables(domain, None, interfaces, true),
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
    let address = tables::allocate_class(domain, object.vtable().len());
    // SAFETY: allocated here, for that vtable.
    unsafe { tables::place_class(address, record, object.vtable().iter().filter_map(Link::get)) }
}

fn blank(name: &'static [u8], visibility: u16) -> Class {
    let instance_bytes = ARRAY_BASE_OFFSET as u32;
    Class {
        layout: Layout {
            shape: Shape::Instance,
            element_shift: 0,
            seen: false.into(),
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
        loader: vm().boot_loader,
        domain: vm().boot_loader.domain,
        module: vm().java_base,
        initializer: 0.into(),
        bytes: &[],
        this_index: 0,
        major_version: 0,
        origin: Origin::Trusted,
        is_hidden: false,
        known_modifiers: 0.into(),
        reassigns_finals: 0.into(),
        has_finalizer: false,
        transcript: None,
    }
}
