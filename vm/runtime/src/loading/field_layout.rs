//! Where fields lie: references together, then the other fields from wide to narrow, with gaps filled.

use crate::meta::{Domain, Link};
use crate::object::injected_fields;
use crate::{Class, Field};
use rjava_classfile::{Access, AttributesAt, ClassFile, Kind, Pool, Utf8};
use rjava_heap::{Layout, REFERENCE_BYTES, Run, Shape};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const HEADER_BYTES: u32 = 8;

/// The size of a `java.lang.Class`, after which static fields start. No class with any is loaded before that one.
static MIRROR_BYTES: AtomicU32 = AtomicU32::new(0);

pub(super) struct Fields {
    pub all: &'static [Field],
    pub layout: Layout,
    pub end: u32,
}

pub(super) fn lay_out(
    domain: &Domain,
    pool: Pool<'static>,
    file: &ClassFile<'_>,
    is_boot: bool,
    parent: Option<&Class>,
) -> Fields {
    let boot_name = if is_boot { file.name().0 } else { b"" };
    let field = |access, name, descriptor: Utf8<'static>, attributes_at, is_injected| {
        let kind = Kind::of_descriptor(&descriptor);
        Field { offset: 0, class: Link::default(), access, kind, is_injected, attributes_at, name, descriptor }
    };
    let declared = file
        .fields
        .iter()
        .map(|it| field(it.access, pool.utf8(it.name), pool.utf8(it.descriptor), it.attributes, false));
    let is_missing = |(name, _): &&(&str, &str)| !file.fields.iter().any(|it| pool.utf8(it.name) == *name);
    let injected = injected_fields(boot_name).iter().filter(is_missing).map(|(name, descriptor)| {
        field(Access(Access::PRIVATE), Utf8(name.as_bytes()), Utf8(descriptor.as_bytes()), AttributesAt(0), true)
    });
    let mut all: Vec<Field> = declared.chain(injected).collect();

    let end = place(
        all.iter_mut().filter(|field| !field.access.is_static()),
        parent.map_or(HEADER_BYTES, |it| it.fields_end),
    );
    let instance_bytes = end.next_multiple_of(8);
    let shape = match boot_name {
        b"java/lang/Class" => Shape::Mirror,
        b"java/lang/ref/SoftReference" => Shape::SoftReference,
        b"java/lang/ref/WeakReference" => Shape::WeakReference,
        b"java/lang/ref/FinalReference" => Shape::FinalReference,
        b"java/lang/ref/PhantomReference" => Shape::PhantomReference,
        _ => parent.map_or(Shape::Instance, |parent| parent.layout.shape),
    };
    if shape == Shape::Mirror {
        MIRROR_BYTES.store(instance_bytes, Relaxed);
    }
    place(all.iter_mut().filter(|field| field.access.is_static()), MIRROR_BYTES.load(Relaxed));

    let is_strong = |field: &&Field| {
        field.kind == Kind::Reference
            && !field.access.is_static()
            && !(boot_name == b"java/lang/ref/Reference" && field.name == "referent")
    };
    let inherited = parent.map_or(&[][..], |parent| parent.layout.reference_runs);
    let mut offsets: Vec<u32> = all.iter().filter(is_strong).map(|field| field.offset).collect();
    offsets.sort_unstable();
    let mut runs = inherited.to_vec();
    for &offset in &offsets {
        match runs.last_mut() {
            Some(last) if last.offset + REFERENCE_BYTES as u32 * last.count == offset => last.count += 1,
            _ => runs.push(Run { offset, count: 1 }),
        }
    }
    let reference_runs = if offsets.is_empty() { inherited } else { domain.copy(&runs) };
    let layout = Layout { shape, element_shift: 0, seen: false.into(), instance_bytes, reference_runs };
    Fields { all: domain.store_all(all), layout, end }
}

/// Returns the end of the last field.
fn place<'a>(fields: impl Iterator<Item = &'a mut Field>, mut end: u32) -> u32 {
    let mut fields: Vec<&mut Field> = fields.collect();
    fields.sort_by_key(|field| match field.kind {
        _ if field.is_injected => 0,
        Kind::Reference => 1,
        kind => 16 - kind.bytes(),
    });
    let mut gaps: Vec<Range<u32>> = Vec::new();
    for field in fields {
        let size = field.kind.bytes() as u32;
        let fits = |gap: &&mut Range<u32>| {
            field.kind != Kind::Reference && gap.len() as u32 >= size && gap.end.is_multiple_of(size)
        };
        field.offset = if let Some(gap) = gaps.iter_mut().find(fits) {
            gap.end -= size;
            gap.end
        } else {
            let start = end.next_multiple_of(size);
            gaps.extend((start > end).then_some(end..start));
            end = start + size;
            start
        };
    }
    end
}
