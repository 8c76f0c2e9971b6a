//! Where fields lie: references together, then the other fields from wide to narrow, with gaps filled.
//!
//! Fields that are `@Contended` follow in groups, with padding between them and after the last.

use crate::meta::budget::Storage;
use crate::meta::{Link, annotation_name};
use crate::object::injected_fields;
use crate::{Class, Field, Loader, vm};
use rjava_classfile::{Access, AttributesAt, ClassFile, Kind, Pool, Utf8};
use rjava_heap::{Layout, REFERENCE_BYTES, Run, Shape, align_object};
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

/// About what [`lay_out`] stores: near, then far.
pub(super) fn bytes_needed(file: &ClassFile<'_>, loader: &Loader, parent: Option<&Class>) -> (usize, usize) {
    let fields = file.fields.len() + injected_fields(boot_name(file, loader)).len();
    let runs = if fields == 0 { 0 } else { 2 + parent.map_or(0, |parent| parent.layout.reference_runs.len()) };
    (fields * size_of::<Field>(), runs * size_of::<Run>())
}

fn boot_name<'f>(file: &'f ClassFile<'_>, loader: &Loader) -> &'f [u8] {
    if loader.is_boot() { file.name().0 } else { b"" }
}

pub(super) fn lay_out(
    storage: &mut Storage,
    pool: Pool<'static>,
    file: &ClassFile<'_>,
    loader: &Loader,
    parent: Option<&Class>,
) -> Fields {
    let boot_name = boot_name(file, loader);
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

    let start = parent.map_or(HEADER_BYTES, |it| it.fields_end);
    let end = place_instance_fields(&mut all, pool, file.attributes, loader, start);
    let instance_bytes = align_object(end as usize) as u32;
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
    let reference_runs = if offsets.is_empty() { inherited } else { storage.far.copy(&runs) };
    // Each of these keeps a domain alive.
    let is_watched = matches!(boot_name, b"java/lang/Class" | b"java/lang/ClassLoader")
        || parent.is_some_and(|it| it.layout.is_watched);
    let layout = Layout { shape, element_shift: 0, seen: false.into(), is_watched, instance_bytes, reference_runs };
    Fields { all: storage.near.store_all(all), layout, end }
}

/// Returns where a subclass's fields may start.
fn place_instance_fields(all: &mut [Field], pool: Pool<'_>, class: AttributesAt, loader: &Loader, start: u32) -> u32 {
    let flags = &vm().options.flags;
    let fields = all.iter_mut().filter(|field| !field.access.is_static());
    if !flags.enable_contended || flags.restrict_contended && !loader.privileged {
        return place(fields, start);
    }
    let (mut plain, mut groups) = (Vec::new(), Vec::<(Utf8<'_>, Vec<&mut Field>)>::new());
    for field in fields {
        let group = if field.is_injected { None } else { contention_group(pool, field.attributes_at) };
        let Some(name) = group else {
            plain.push(field);
            continue;
        };
        match groups.iter_mut().find(|(other, _)| !name.is_empty() && *other == name) {
            Some((_, members)) => members.push(field),
            None => groups.push((name, vec![field])),
        }
    }
    let padding = flags.contended_padding_width.next_multiple_of(8);
    let is_contended = contention_group(pool, class).is_some();
    let trailing = if is_contended || !groups.is_empty() { padding } else { 0 };
    let end = place(plain.into_iter(), if is_contended { start + padding } else { start });
    groups.into_iter().fold(end, |end, (_, members)| place(members.into_iter(), end + padding)) + trailing
}

/// `None` unless it is `@Contended`. With the empty name, a field is in a group of its own.
fn contention_group(pool: Pool<'_>, attributes: AttributesAt) -> Option<Utf8<'_>> {
    let is_contended = |name: Utf8<'_>| name == "jdk/internal/vm/annotation/Contended";
    let annotation =
        pool.attributes(attributes).annotations().find(|&it| annotation_name(it).is_some_and(is_contended))?;
    Some(annotation.text.unwrap_or(Utf8(b"")))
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
