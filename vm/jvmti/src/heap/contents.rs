//! What an object holds, as the Java language sees it: without the VM's own fields and objects.

use rjava_classfile::{Constant, Kind};
use rjava_runtime::meta::ClassState;
use rjava_runtime::{Class, Field, Obj, Thread, known};
use rustc_hash::FxHashMap;
use std::ops::ControlFlow;
use std::rc::Rc;

/// How one object refers to another. The numbers are indices.
#[derive(Clone, Copy)]
pub(super) enum Link {
    Class,
    Field(u32),
    Element(u32),
    Loader,
    Signers,
    ProtectionDomain,
    Interface,
    StaticField(u32),
    Constant(u32),
    Superclass,
}

#[derive(Clone, Copy)]
pub(super) enum Part<'t> {
    Reference(Link, Obj<'t>),
    Primitive(Primitive),
}

#[derive(Clone, Copy)]
pub(super) enum Primitive {
    Field {
        link: Link,
        kind: Kind,
        bits: u64,
    },
    /// The object is an array of them.
    Elements(Kind),
    /// The object is a string.
    Characters,
}

type NumberedFields = Rc<[(u32, &'static Field)]>;

/// Remembers each class's fields for the length of a pause.
#[derive(Default)]
pub(super) struct Reader {
    instance_fields: FxHashMap<&'static Class, NumberedFields>,
}

type Visit<'v, 't> = &'v mut dyn FnMut(Part<'t>) -> ControlFlow<()>;

impl Link {
    /// As a `jvmtiHeapReferenceKind`, and the index if it has one.
    pub(super) fn code(self) -> (i32, Option<u32>) {
        match self {
            Link::Class => (1, None),
            Link::Field(index) => (2, Some(index)),
            Link::Element(index) => (3, Some(index)),
            Link::Loader => (4, None),
            Link::Signers => (5, None),
            Link::ProtectionDomain => (6, None),
            Link::Interface => (7, None),
            Link::StaticField(index) => (8, Some(index)),
            Link::Constant(index) => (9, Some(index)),
            Link::Superclass => (10, None),
        }
    }
}

/// The mirror of a later version of a class, or of a definition that has not succeeded.
pub(super) fn is_private_mirror(object: Obj<'_>) -> bool {
    object.class() == known().class.class
        && (object.mirrored().is_later_version() || object.mirrored().mirror.get() != Some(object.raw()))
}

impl Reader {
    pub(super) fn visit<'t>(&mut self, t: &'t Thread, object: Obj<'t>, visit: Visit<'_, 't>) -> ControlFlow<()> {
        let class = object.class();
        if class == known().class.class {
            return visit_class(t, object.mirrored(), visit);
        }
        visit_reference(Link::Class, t.load(&class.mirror), visit)?;
        match class.element_kind() {
            Some(Kind::Reference) => {
                (0..).zip(object.references()).try_for_each(|(at, it)| visit_reference(Link::Element(at), it, visit))
            }
            Some(kind) => visit(Part::Primitive(Primitive::Elements(kind))),
            None => {
                let numbered = || numbered_fields(class).filter(|(_, field)| !field.access.is_static()).collect();
                for &(index, field) in Rc::clone(self.instance_fields.entry(class).or_insert_with(numbered)).iter() {
                    visit_field(Link::Field(index), object, field, visit)?;
                }
                if class == known().string.class && object.reference(known().string.value).is_some() {
                    visit(Part::Primitive(Primitive::Characters))?;
                }
                ControlFlow::Continue(())
            }
        }
    }
}

/// As on HotSpot, only a prepared class or interface holds anything.
fn visit_class<'t>(t: &'t Thread, class: &'static Class, visit: Visit<'_, 't>) -> ControlFlow<()> {
    if class.is_array() || class.is_primitive() || class.state() == ClassState::Loaded {
        return ControlFlow::Continue(());
    }
    let (mirror, fields) = (class.mirror(t), &known().class);
    let parent = class.super_class.get().filter(|&parent| parent != known().object.class);
    visit_reference(Link::Superclass, parent.map(|parent| parent.mirror(t)), visit)?;
    visit_reference(Link::Loader, class.loader.object(t), visit)?;
    visit_reference(Link::ProtectionDomain, mirror.reference(fields.protection_domain), visit)?;
    visit_reference(Link::Signers, mirror.reference(fields.signers), visit)?;

    let version = class.current();
    for (index, entry) in (0..=u16::MAX).zip(version.resolved) {
        let root = match version.pool.get(index) {
            Some(Constant::Class(_)) => entry.class().map(|class| &class.mirror),
            Some(
                Constant::String(_)
                | Constant::MethodType(_)
                | Constant::MethodHandle { .. }
                | Constant::Dynamic { .. },
            ) => entry.root(),
            _ => None,
        };
        visit_reference(Link::Constant(index.into()), root.and_then(|root| t.load(root)), visit)?;
    }
    for interface in class.interfaces {
        visit_reference(Link::Interface, t.load(&interface.mirror), visit)?;
    }
    let mut statics = numbered_fields(class).filter(|(_, field)| field.access.is_static() && field.class() == class);
    statics.try_for_each(|(index, field)| visit_field(Link::StaticField(index), mirror, field, visit))
}

/// Those of the class and its superclasses, oldest class first. The numbers start after those of all its interfaces.
fn numbered_fields(class: &'static Class) -> impl Iterator<Item = (u32, &'static Field)> {
    let first: usize = class.all_interfaces().map(|interface| interface.fields().len()).sum();
    let ancestry: Vec<_> = class.ancestry().collect();
    (first as u32..).zip(ancestry.into_iter().rev().flat_map(Class::fields))
}

fn visit_field<'t>(link: Link, holder: Obj<'t>, field: &'static Field, visit: Visit<'_, 't>) -> ControlFlow<()> {
    if let Some(offset) = field.typed() {
        return visit_reference(link, holder.reference(offset), visit);
    }
    // SAFETY: the callers pass the holder's own fields.
    let bits = unsafe { holder.field_bits(field) };
    visit(Part::Primitive(Primitive::Field { link, kind: field.kind, bits }))
}

fn visit_reference<'t>(link: Link, target: Option<Obj<'t>>, visit: Visit<'_, 't>) -> ControlFlow<()> {
    target.map_or(ControlFlow::Continue(()), |target| visit(Part::Reference(link, target)))
}
