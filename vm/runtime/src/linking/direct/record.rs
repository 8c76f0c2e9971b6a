//! A record's `equals`, `hashCode` and `toString`: one static method in a nestmate, which reads the fields.

use super::Site;
use crate::errors::Exception::Linkage as LinkageError;
use crate::events;
use crate::linking::{pool, resolve_field};
use crate::meta::Linkage;
use crate::object::{boxes, strings};
use crate::{Class, Field, Result, Thread, loading};
use rjava_classfile::bytecode::op;
use rjava_classfile::writer::{ClassWriter, CodeWriter, Symbol};
use rjava_classfile::{Access, Constant, Kind, ReferenceKind};

const OBJECTS: &[u8] = b"java/util/Objects";
const BUILDER: &[u8] = b"java/lang/StringBuilder";

/// `ObjectMethods.bootstrap`, as a record calls it for itself.
pub(super) fn link(t: &mut Thread, site: &Site) -> Result<Option<Linkage>> {
    // A debugger would take our class, which lies in the record's package, for one of the program's.
    if events::is_wanted(events::Kind::ClassPrepare) {
        return Ok(None);
    }
    let record = site.user;
    let Some((names, fields)) = read(t, site)? else { return Ok(None) };
    let rest = site.descriptor.0.strip_prefix(&*[b"(L", record.name.0, b";"].concat());
    let mut class = ClassWriter::default();
    let mut add = |body: &dyn Fn(&mut CodeWriter<'_>)| class.method(Access::STATIC, &site.name, &site.descriptor, body);
    match (site.name.0, rest) {
        (b"equals", Some(b"Ljava/lang/Object;)Z")) => add(&|code| equals(code, record, &fields)),
        (b"hashCode", Some(b")I")) => add(&|code| hash_code(code, &fields)),
        (b"toString", Some(b")Ljava/lang/String;")) if names.len() == fields.len() => {
            let name = t.call_virtual(record.handle(t), "getSimpleName", "()Ljava/lang/String;", &[])?;
            let name = t.non_null(name.object()).map(|name| strings::to_mutf8(name.get(t)))?;
            add(&|code| to_string(code, &name, &names, &fields));
        }
        _ => return Ok(None),
    }
    let name = [record.name.0, b"$$ObjectMethods"].concat();
    let Some(bytes) = class.finish(Access::FINAL | Access::SUPER | Access::SYNTHETIC, &name, &[]) else {
        return Ok(None);
    };
    Ok(site.define_nestmate(t, &bytes)?.map(|class| Linkage { adapter: &class.methods[0], appendix: None }))
}

type Components = (Vec<&'static [u8]>, Vec<&'static Field>);

/// The components' names and fields.
fn read(t: &mut Thread, site: &Site) -> Result<Option<Components>> {
    let (record, version, mut arguments) = (site.user, site.version, site.arguments.clone());
    let is_record = |index| pool::resolved_class(version, index) == Some(record);
    let names = match (arguments.next(), arguments.next().and_then(|index| version.pool.get(index))) {
        (Some(class), Some(Constant::String(names))) if class == version.this_index && !record.is_hidden => {
            version.pool.utf8(names).0
        }
        _ => return Ok(None),
    };
    let mut fields = Vec::new();
    for index in arguments {
        let member = match version.pool.get(index) {
            Some(Constant::MethodHandle { kind: ReferenceKind::GetField, member }) => version.pool.member(member),
            _ => return Ok(None),
        };
        if !is_record(member.class) {
            return Ok(None);
        }
        loading::load_type(t, record, &member.descriptor)?;
        match resolve_field(t, Some(record), record, member.name, &member.descriptor) {
            Ok(field) if !field.access.is_static() && field.class() == record => fields.push(field),
            Ok(_) => return Ok(None),
            Err(thrown) => return t.catch_only(thrown, LinkageError).map(|_| None),
        }
    }
    Ok(Some((names.split(|&byte| byte == b';').filter(|name| !name.is_empty()).collect(), fields)))
}

/// Like the library, it compares the last component first.
fn equals(code: &mut CodeWriter<'_>, record: &'static Class, fields: &[&'static Field]) {
    (0..2).for_each(|local| code.load(Kind::Reference, local));
    code.return_unless(op::IF_ACMPNE, 2, true);
    code.load(Kind::Reference, 1);
    code.with_class(op::INSTANCEOF, &record.name);
    code.return_unless(op::IFNE, 1, false);
    code.load(Kind::Reference, 1);
    code.with_class(op::CHECKCAST, &record.name);
    code.store_reference(1);
    for field in fields.iter().rev() {
        (0..2).for_each(|local| load_field(code, local, field));
        let letter = field.kind.letter();
        match (field.kind, boxes::wrapper_name(field.kind)) {
            (Kind::Float | Kind::Double | Kind::Long, Some(wrapper)) => {
                call_static(code, wrapper.as_bytes(), b"compare", &[b'(', letter, letter, b')', b'I']);
                code.return_unless(op::IFEQ, 1, false);
            }
            (_, Some(_)) => code.return_unless(op::IF_ICMPEQ, 2, false),
            (_, None) => {
                call_static(code, OBJECTS, b"equals", b"(Ljava/lang/Object;Ljava/lang/Object;)Z");
                code.return_unless(op::IFNE, 1, false);
            }
        }
    }
    code.int(1);
}

fn hash_code(code: &mut CodeWriter<'_>, fields: &[&'static Field]) {
    code.int(0);
    for field in fields {
        code.int(31);
        code.simple(op::IMUL, -1);
        load_field(code, 0, field);
        match boxes::wrapper_name(field.kind) {
            Some(wrapper) => {
                call_static(code, wrapper.as_bytes(), b"hashCode", &[b'(', field.kind.letter(), b')', b'I'])
            }
            None => call_static(code, OBJECTS, b"hashCode", b"(Ljava/lang/Object;)I"),
        }
        code.simple(op::IADD, -1);
    }
}

fn to_string(code: &mut CodeWriter<'_>, simple_name: &[u8], names: &[&[u8]], fields: &[&'static Field]) {
    let append = |code: &mut CodeWriter<'_>, value: &[u8]| {
        let descriptor = [b"(", value, b")L", BUILDER, b";"].concat();
        code.invoke(op::INVOKEVIRTUAL, Symbol { class: BUILDER, name: b"append", descriptor: &descriptor }, false);
    };
    let append_text = |code: &mut CodeWriter<'_>, parts: &[&[u8]]| {
        code.string(&parts.concat());
        append(code, b"Ljava/lang/String;");
    };
    code.begin_new(BUILDER);
    code.construct(BUILDER, b"()V");
    append_text(code, &[simple_name, b"["]);
    for (index, (name, field)) in names.iter().zip(fields).enumerate() {
        append_text(code, &[if index == 0 { b"" } else { b", " }, name, b"="]);
        load_field(code, 0, field);
        let value: &[u8] = match field.kind {
            Kind::Reference => b"Ljava/lang/Object;",
            Kind::Byte | Kind::Short => b"I",
            _ => field.descriptor.0,
        };
        append(code, value);
    }
    append_text(code, &[b"]"]);
    let finish = Symbol { class: BUILDER, name: b"toString", descriptor: b"()Ljava/lang/String;" };
    code.invoke(op::INVOKEVIRTUAL, finish, false);
}

fn load_field(code: &mut CodeWriter<'_>, local: usize, field: &Field) {
    code.load(Kind::Reference, local);
    code.field(op::GETFIELD, Symbol { class: &field.class().name, name: &field.name, descriptor: &field.descriptor });
}

fn call_static(code: &mut CodeWriter<'_>, class: &[u8], name: &[u8], descriptor: &[u8]) {
    code.invoke(op::INVOKESTATIC, Symbol { class, name, descriptor }, false);
}
