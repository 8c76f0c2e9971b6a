//! Resolving a `MemberName`: the library's symbolic reference, which then points to a method or field.

use rjava_classfile::{ReferenceKind, Utf8};
use rjava_runtime::Exception::{IncompatibleClassChange, Internal, NoSuchMethod};
use rjava_runtime::linking::handles::{self, IS_FIELD};
use rjava_runtime::meta::{Annotation, Dispatch, address_of};
use rjava_runtime::object::strings;
use rjava_runtime::{Class, Field, Handle, Method, Obj, Result, Thread, known, linking, throw};

pub const IS_METHOD: i32 = 0x1_0000;
pub const IS_CONSTRUCTOR: i32 = 0x2_0000;
pub const CALLER_SENSITIVE: i32 = 0x10_0000;
pub const TRUSTED_FINAL: i32 = 0x20_0000;
pub const KIND_SHIFT: i32 = 24;

/// Points the member to the method, to be called as the method's own class would.
pub fn set_method(t: &Thread, member: Handle, method: &'static Method) {
    let kind = match method.dispatch() {
        _ if method.access.is_static() => ReferenceKind::InvokeStatic,
        Dispatch::Direct => ReferenceKind::InvokeSpecial,
        Dispatch::Vtable(_) => ReferenceKind::InvokeVirtual,
        Dispatch::Itable(_) => ReferenceKind::InvokeInterface,
    };
    set_call(t, member, method, method.class(), kind);
}

fn set_call(t: &Thread, member: Handle, method: &'static Method, holder: &Class, kind: ReferenceKind) {
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let declaration = method.declaration(t);
    let sensitivity = if declaration.is_annotated(Annotation::CallerSensitive) { CALLER_SENSITIVE } else { 0 };
    set_target(t, member, holder, address_of(method), i32::from(declaration.access.0) | sort | sensitivity, kind);
}

pub fn set_field(t: &Thread, member: Handle, field: &'static Field, is_setter: bool) {
    let kind = match (field.access.is_static(), is_setter) {
        (false, false) => ReferenceKind::GetField,
        (true, false) => ReferenceKind::GetStatic,
        (false, true) => ReferenceKind::PutField,
        (true, true) => ReferenceKind::PutStatic,
    };
    let trust = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    set_target(t, member, field.class(), address_of(field), i32::from(field.access.0) | IS_FIELD | trust, kind);
}

fn set_target(t: &Thread, member: Handle, holder: &Class, target: u32, flags: i32, kind: ReferenceKind) {
    let (fields, member) = (&known().member_name, member.get(t));
    member.set_reference(fields.holder, Some(holder.mirror(t)));
    member.write(fields.flags, flags | (kind as i32) << KIND_SHIFT);
    member.write(fields.vm_target, target);
}

pub fn reference_kind(t: &Thread, member: Handle) -> Option<ReferenceKind> {
    ReferenceKind::from_code((member.read(t, known().member_name.flags) >> KIND_SHIFT & 0xf) as u8)
}

/// Access and loader constraints are checked for the caller, if there is one and `is_checked`.
pub fn resolve(t: &mut Thread, member: Handle, caller: Option<&'static Class>, is_checked: bool) -> Result<()> {
    let (fields, object) = (&known().member_name, member.get(t));
    if object.read(fields.vm_target) != 0 {
        return Ok(());
    }
    let class = object.reference(fields.holder).map(Obj::mirrored);
    let name = object.reference(fields.name).map(strings::to_mutf8);
    let descriptor = object.reference(fields.member_type).map(descriptor_of);
    let (Some(class), Some(name), Some(descriptor), Some(kind)) = (class, name, descriptor, reference_kind(t, member))
    else {
        throw!(t, Internal, "nothing to resolve");
    };
    let (name, user) = (Utf8(&name), caller.filter(|_| is_checked));
    class.link(t)?;
    if kind.is_field() {
        // The library words its own refusals of access to fields.
        let field = linking::resolve_field(t, None, class, name, &descriptor)?;
        user.map_or(Ok(()), |user| linking::constrain_field(t, user, field))?;
        set_field(t, member, field, matches!(kind, ReferenceKind::PutField | ReferenceKind::PutStatic));
        return Ok(());
    }
    let is_interface = match kind {
        ReferenceKind::InvokeVirtual => false,
        ReferenceKind::InvokeInterface => true,
        _ => class.is_interface(),
    };
    let method = linking::resolve_method(t, user, class, (name, &descriptor), is_interface)?;
    let is_static = kind == ReferenceKind::InvokeStatic;
    if method.access.is_static() != is_static {
        let expected = if is_static { "Expected static" } else { "Expecting non-static" };
        throw!(t, IncompatibleClassChange, "{expected} method '{}'", method.describe());
    }
    if method.is_signature_polymorphic() {
        // The library itself provides those that are not linkers.
        let Some(linker) = handles::linker_for(method, &descriptor).or((name == "linkToNative").then_some(method))
        else {
            throw!(t, NoSuchMethod, "method resolution failed");
        };
        set_method(t, member, linker);
    } else if kind == ReferenceKind::InvokeSpecial {
        let selected = linking::select_special(t, caller.unwrap_or(class), class, method)?;
        set_call(t, member, selected, selected.class(), kind);
    } else if kind == ReferenceKind::InvokeVirtual && method.class().is_interface() {
        set_call(t, member, method, class, kind);
    } else {
        set_method(t, member, method);
    }
    Ok(())
}

/// Of a `MethodType`, a `Class`, or a `String` that is one already.
fn descriptor_of(object: Obj<'_>) -> Vec<u8> {
    let fields = &known().method_type;
    if object.class() == known().class.class {
        object.mirrored().descriptor()
    } else if object.class() == fields.class {
        let parameters = object.reference(fields.parameters).into_iter();
        let parameters = parameters.flat_map(|array| (0..array.length()).filter_map(move |index| array.element(index)));
        let result = object.reference(fields.result).into_iter().flat_map(descriptor_of);
        [b'('].into_iter().chain(parameters.flat_map(descriptor_of)).chain([b')']).chain(result).collect()
    } else if object.class() == known().string.class {
        strings::to_mutf8(object)
    } else {
        Vec::new()
    }
}

/// Fills in the name and type of a resolved member. The library parses the descriptor when it needs to.
pub fn expand(t: &mut Thread, member: Handle) -> Result<()> {
    let of_method = handles::target_method(member.get(t)).map(|method| (method.name(), method.descriptor()));
    let of_field = handles::target_field(member.get(t)).map(|field| (field.name, field.descriptor));
    let Some((name, descriptor)) = of_method.or(of_field) else { throw!(t, Internal, "nothing to expand") };
    for (offset, text) in [(known().member_name.name, name), (known().member_name.member_type, descriptor)] {
        if member.get(t).reference(offset).is_none() {
            let text = t.intern_mutf8(&text)?;
            member.set_field(t, offset, text);
        }
    }
    Ok(())
}
