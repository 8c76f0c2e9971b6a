//! Classes for code that only looks at their records, such as the optimizer's passes, to be tested without a VM.
//!
//! They have no class file, mirror or instances, and are never freed.

use super::{arrays, tables};
use crate::meta::{Class, Field, Link, Loader, Method};
use rjava_classfile::{Access, AttributesAt, Kind, Member, Pool, Utf8};
use rjava_heap::{Layout, Shape};
use std::sync::OnceLock;

/// No attributes, then the name and descriptor of the method.
const POOL: &[u8] = b"\0\0\x01\0\x03run\x01\0\x03()V";

/// It has those fields after its parent's, and one method, `run`.
pub fn class(name: &'static str, parent: Option<&'static Class>, fields: &[(&'static str, Kind)]) -> &'static Class {
    let mut end = parent.map_or(8, |parent| parent.fields_end);
    let field = |&(name, kind): &(&'static str, Kind)| {
        let offset = end.next_multiple_of(kind.bytes() as u32);
        end = offset + kind.bytes() as u32;
        let (class, access, attributes_at) = (Link::default(), Access(Access::PUBLIC), AttributesAt(0));
        let (name, descriptor) = (Utf8(name.as_bytes()), Utf8(vec![kind.letter()].leak()));
        Field { offset, class, access, kind, is_injected: false, attributes_at, name, descriptor }
    };
    let all_fields = fields.iter().map(field).collect::<Vec<_>>().leak();
    let pool = Pool::new(POOL, &[0, 2, 8]);
    let member = Member { access: Access(Access::STATIC), name: 1, descriptor: 2, attributes: AttributesAt(0) };
    let class = place(Class {
        access: Access(Access::PUBLIC),
        super_class: Link::new(parent),
        depth: parent.map_or(0, |parent| parent.depth + 1),
        fields_end: end,
        all_fields,
        pool,
        methods: vec![Method::without_entry(pool, &member)].leak(),
        ..blank(name.as_bytes())
    });
    class.all_fields.iter().for_each(|field| field.class.set(Some(class)));
    class.methods[0].version.set(Some(class));
    class
}

pub fn primitive(kind: Kind) -> &'static Class {
    place(Class { kind, ..blank(kind.name().as_bytes()) })
}

pub fn array(component: &'static Class, object: &'static Class) -> &'static Class {
    let blank = blank([b"[", &component.descriptor()[..]].concat().leak());
    let shape = if component.is_primitive() { Shape::PrimitiveArray } else { Shape::ReferenceArray };
    place(Class {
        layout: Layout { shape, element_shift: component.kind.bytes().ilog2() as u8, ..blank.layout },
        component: Link::new(Some(component)),
        super_class: Link::new(Some(object)),
        depth: 1,
        ..blank
    })
}

fn blank(name: &'static [u8]) -> Class {
    static LOADER: OnceLock<&Loader> = OnceLock::new();
    let loader = *LOADER.get_or_init(|| Loader::create(None, true, false));
    arrays::blank_in(loader, loader.unnamed_module, name, Access::PUBLIC)
}

fn place(record: Class) -> &'static Class {
    let (rights, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_32BIT);
    // SAFETY: a new mapping takes nothing away.
    let address = unsafe { libc::mmap(std::ptr::null_mut(), tables::record_bytes(0), rights, flags, -1, 0) };
    assert_ne!(address, libc::MAP_FAILED, "no room for a class below 2 GiB");
    // SAFETY: mapped here, for no vtable.
    unsafe { tables::place_class(address.expose_provenance(), record, std::iter::empty()) }
}
