//! What a heap dump holds, in the order that readers expect: classes, stacks, then the heap with its roots.

use super::records::Records;
use crate::roots::{self, Root};
use rjava_classfile::Kind;
use rjava_heap::{Ref, Slot};
use rjava_runtime::execution::frames::activations;
use rjava_runtime::meta::domains;
use rjava_runtime::threads::World;
use rjava_runtime::{Class, Field, JavaThread, Obj, Thread, VM_NAME, known};
use rustc_hash::FxHashMap;

const LOAD_CLASS: u8 = 0x02;
const FRAME: u8 = 0x04;
const TRACE: u8 = 0x05;

const ROOT_JNI_GLOBAL: u8 = 0x01;
const ROOT_JNI_LOCAL: u8 = 0x02;
const ROOT_FRAME: u8 = 0x03;
const ROOT_CLASS: u8 = 0x05;
const ROOT_MONITOR: u8 = 0x07;
const ROOT_THREAD: u8 = 0x08;
const ROOT_UNKNOWN: u8 = 0xff;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;

/// An empty trace, for where each object was allocated. A thread's trace is its serial number plus this.
const NO_TRACE: u32 = 1;
const NATIVE_LINE: i32 = -3;
/// The name of the static fields that stand for what a loader's code has resolved: strings, call sites and so on.
const CONSTANT: &[u8] = b"<constant>";

/// Returns a warning for each array that it had to cut.
pub(super) fn write(t: &Thread, world: &World, out: &mut Records<'_>) -> Vec<String> {
    let domains = domains().clone();
    let is_dumped = |class: &&Class| class.mirror.get().is_some() && !class.is_primitive();
    let classes: Vec<Vec<_>> =
        domains.iter().map(|domain| domain.classes().into_iter().filter(is_dumped).collect()).collect();
    let serials: FxHashMap<&Class, u32> = classes.iter().flatten().copied().zip(1..).collect();
    let threads = || (1..).zip(world.threads().iter().copied().filter(|thread| thread.object.get().is_some()));

    out.text(CONSTANT);
    for &class in classes.iter().flatten() {
        class.fields().iter().chain(hidden_references(class)).for_each(|field| _ = out.text(field.name.0));
        let name = out.text(class.name.0);
        out.record(LOAD_CLASS, 24).u32(serials[class]).u64(class_id(class)).u32(NO_TRACE).u64(name);
    }
    out.record(TRACE, 12).u32(NO_TRACE).u32(0).u32(0);
    threads().for_each(|(serial, thread)| write_trace(out, serial, thread, &serials));

    for (domain, classes) in domains.iter().zip(&classes) {
        // Those of a permanent domain are roots.
        let mut constants: Vec<_> =
            domain.roots().into_iter().filter(|_| !domain.permanent).filter_map(Slot::get).collect();
        for class in classes {
            let room = usize::from(u16::MAX) - class.fields().len();
            write_class(t, out, class, &constants.split_off(constants.len().saturating_sub(room)));
        }
    }
    let primitives: Vec<_> =
        Kind::PRIMITIVES.into_iter().chain([Kind::Void]).map(|kind| known().primitive(kind).mirror(t)).collect();
    let mut warnings = Vec::new();
    world.for_each_object(t, |object| match object.class().element_kind() {
        Some(kind) => warnings.extend(write_array(out, object, kind)),
        None if object.class() == known().class.class && !primitives.contains(&object) => {}
        None => write_instance(out, object),
    });
    for (serial, thread) in threads() {
        roots::visit_thread_roots(t, thread, &mut |root, object| write_root(out, serial, root, object));
    }
    roots::visit_global_roots(t, &mut |root, object| write_root(out, 0, root, object));
    warnings
}

fn write_trace(out: &mut Records<'_>, serial: u32, thread: &JavaThread, class_serials: &FxHashMap<&Class, u32>) {
    let frame_id = |depth: u32| u64::from(serial) << 32 | u64::from(depth);
    let mut depth = 0;
    for activation in activations(thread) {
        let (method, class) = (activation.method, activation.method.class());
        let names = [method.name(), method.descriptor()].map(|name| out.text(name.0));
        let file = out.text(method.version().source_file().map_or(b"Unknown Source", |file| file.0));
        let line = if method.access.is_native() { NATIVE_LINE } else { method.line_of(activation.bci) };
        out.record(FRAME, 40).u64(frame_id(depth)).u64(names[0]).u64(names[1]).u64(file);
        out.u32(class_serials.get(class).copied().unwrap_or(0)).u32(line as u32);
        depth += 1;
    }
    out.record(TRACE, 12 + 8 * depth as usize).u32(NO_TRACE + serial).u32(serial).u32(depth);
    (0..depth).for_each(|depth| _ = out.u64(frame_id(depth)));
}

/// `serial` is that of the root's thread, if it has one.
fn write_root(out: &mut Records<'_>, serial: u32, root: Root, object: Obj<'_>) {
    if object.stands_for_version() {
        return;
    }
    let id = id(Some(object.raw()));
    match root {
        Root::JniGlobal(address) => out.item(ROOT_JNI_GLOBAL).u64(id).u64(address as u64),
        Root::Class(class) if !class.is_primitive() => out.item(ROOT_CLASS).u64(id),
        Root::Class(_) | Root::Constant | Root::Other => out.item(ROOT_UNKNOWN).u64(id),
        Root::Thread => out.item(ROOT_THREAD).u64(id).u32(serial).u32(NO_TRACE + serial),
        Root::Monitor => out.item(ROOT_MONITOR).u64(id),
        Root::Variable { at, .. } => out.item(ROOT_FRAME).u64(id).u32(serial).u32(at.depth),
        Root::JniLocal { at } => out.item(ROOT_JNI_LOCAL).u64(id).u32(serial).u32(at.map_or(u32::MAX, |at| at.depth)),
    };
}

fn write_class(t: &Thread, out: &mut Records<'_>, class: &'static Class, constants: &[Ref]) {
    let (mirror, fields) = (class.mirror(t), &known().class);
    let held = |offset| id(mirror.reference(offset).map(Obj::raw));
    out.item(CLASS).u64(class_id(class)).u32(NO_TRACE).u64(class.super_class.get().map_or(0, class_id));
    out.u64(held(fields.class_loader)).u64(held(fields.signers)).u64(held(fields.protection_domain)).u64(0).u64(0);
    // No constant pool follows the size.
    out.u32(instance_bytes(class)).u16(0);

    let statics = || class.fields().iter().filter(|field| field.access.is_static());
    out.u16((statics().count() + constants.len()) as u16);
    for field in statics() {
        declare(out, field.name.0, field.kind);
        write_field(out, mirror, field);
    }
    for &constant in constants {
        declare(out, CONSTANT, Kind::Reference);
        out.u64(id(Some(constant)));
    }
    out.u16(instance_fields(class).count() as u16);
    instance_fields(class).for_each(|field| declare(out, field.name.0, field.kind));
}

fn declare(out: &mut Records<'_>, name: &'static [u8], kind: Kind) {
    let name = out.text(name);
    out.u64(name).u8(type_code(kind));
}

fn write_instance(out: &mut Records<'_>, object: Obj<'_>) {
    let class = object.class();
    out.item(INSTANCE).u64(id(Some(object.raw()))).u32(NO_TRACE).u64(class_id(class)).u32(instance_bytes(class));
    class.ancestry().flat_map(instance_fields).for_each(|field| write_field(out, object, field));
}

fn write_field(out: &mut Records<'_>, object: Obj<'_>, field: &Field) {
    // SAFETY: the callers pass the fields of the object's own classes.
    let bits = unsafe { object.field_bits(field) };
    match field.kind.bytes() {
        _ if field.kind == Kind::Reference => out.u64(Ref::address_of(bits as u32) as u64),
        1 => out.u8(bits as u8),
        2 => out.u16(bits as u16),
        4 => out.u32(bits as u32),
        _ => out.u64(bits),
    };
}

/// Returns a warning if the array is cut.
fn write_array(out: &mut Records<'_>, array: Obj<'_>, kind: Kind) -> Option<String> {
    const PIECE: usize = 1 << 16;
    let (tag, header_bytes) = if kind == Kind::Reference { (OBJECT_ARRAY, 24) } else { (PRIMITIVE_ARRAY, 17) };
    // A record's length has 32 bits, so the format cannot hold more.
    let length = array.length().min((u32::MAX as usize - 1 - header_bytes) / dumped_bytes(kind));
    out.array_item(tag, header_bytes + length * dumped_bytes(kind));
    out.u64(id(Some(array.raw()))).u32(NO_TRACE).u32(length as u32);
    match kind {
        Kind::Reference => out.u64(class_id(array.class())),
        primitive => out.u8(type_code(primitive)),
    };
    for piece in (0..length).step_by(PIECE).map(|start| start..length.min(start + PIECE)) {
        match kind.bytes() {
            _ if kind == Kind::Reference => piece.for_each(|index| _ = out.u64(id(array.element(index).map(Obj::raw)))),
            // SAFETY: the world is stopped.
            1 => _ = out.bytes(&unsafe { array.settled_elements() }[piece]),
            2 => array.elements()[piece].iter().for_each(|value| _ = out.u16(value.get())),
            4 => array.elements()[piece].iter().for_each(|value| _ = out.u32(value.get())),
            _ => array.elements()[piece].iter().for_each(|value| _ = out.u64(value.get())),
        }
        out.flush_long_item();
    }
    (length < array.length()).then(|| {
        let (element, whole) = (if kind == Kind::Reference { "object" } else { kind.name() }, array.length());
        format!("{VM_NAME} warning: cannot dump array of type {element}[] with length {whole}; truncating to length {length}")
    })
}

fn instance_fields(class: &'static Class) -> impl Iterator<Item = &'static Field> {
    class.fields().iter().filter(|field| !field.access.is_static()).chain(hidden_references(class))
}

/// The VM's own fields keep objects alive too, such as those in the frames of an unmounted virtual thread.
fn hidden_references(class: &'static Class) -> impl Iterator<Item = &'static Field> {
    class.injected_fields().iter().filter(|field| field.kind == Kind::Reference)
}

fn instance_bytes(class: &'static Class) -> u32 {
    class.ancestry().flat_map(instance_fields).map(|field| dumped_bytes(field.kind) as u32).sum()
}

fn dumped_bytes(kind: Kind) -> usize {
    if kind == Kind::Reference { size_of::<u64>() } else { kind.bytes() }
}

/// Primitive types have the codes of `newarray`.
fn type_code(kind: Kind) -> u8 {
    if kind == Kind::Reference { 2 } else { kind as u8 }
}

fn id(object: Option<Ref>) -> u64 {
    object.map_or(0, Ref::address) as u64
}

fn class_id(class: &Class) -> u64 {
    id(class.mirror.get())
}
