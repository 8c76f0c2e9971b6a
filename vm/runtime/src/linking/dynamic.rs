//! What the library links for us: call sites, signature-polymorphic calls, method types and handles, and dynamic
//! constants (JVMS 5.4.3.5, 5.4.3.6).

use super::access::check_class_access;
use super::outcome::{Place, resolve_once};
use super::{direct, handles, pool, resolve_field, resolve_method};
use crate::errors::Exception::Internal;
use crate::meta::{DynamicSite, Linkage};
use crate::object::boxes;
use crate::{Class, Handle, Method, Result, Thread, Value, gc, known, loading, throw};
use rjava_classfile::{Constant, Kind, MemberRef, ReferenceKind, descriptor};

const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";

/// The linkage of the `invokedynamic` at `bci`, whose constant is `index`.
#[inline]
pub fn call_site(t: &mut Thread, method: &'static Method, bci: u32, index: u16) -> Result<&'static Linkage> {
    let site = method.dynamic_site(bci);
    if let Some(linkage) = site.linkage.get() {
        return Ok(linkage);
    }
    resolve_once(t, method.version(), site, index, |t| link_call_site(t, method.version(), index))
}

impl Place<&'static Linkage> for DynamicSite {
    fn success(&self) -> Option<&'static Linkage> {
        self.linkage.get()
    }

    fn set_success(&self, linkage: &'static Linkage) {
        self.linkage.set(Some(linkage));
    }
}

#[cold]
fn link_call_site(t: &mut Thread, user: &'static Class, index: u16) -> Result<&'static Linkage> {
    gc::make_room_for_linking(t)?;
    if let Some(linkage) = direct::link(t, user, index)? {
        linkage.adapter.class().initialize(t)?;
        user.domain.keep_alive(t, linkage.adapter.class());
        return Ok(user.domain.store(linkage));
    }
    let appendix = t.new_array(known().object.class, 1)?;
    let adapter = call_bootstrap(t, user, index, Some(appendix))?;
    new_linkage(t, user, adapter, appendix)
}

pub(super) fn link_handle_call(
    t: &mut Thread,
    user: &'static Class,
    referenced: &'static Class,
    member: MemberRef<'_>,
) -> Result<&'static Linkage> {
    t.scope(|t| {
        gc::make_room_for_linking(t)?;
        let (name, kind) = (t.intern_mutf8(&member.name)?, method_type(t, user, &member.descriptor)?);
        let appendix = t.new_array(known().object.class, 1)?;
        let descriptor = "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        let how = Value::Int(ReferenceKind::InvokeVirtual as i32);
        let arguments = [user.real().handle(t).into(), how, referenced.handle(t).into(), name.into(), kind.into(), appendix.into()];
        let adapter = t.call_static(NATIVES, "linkMethod", descriptor, &arguments)?;
        new_linkage(t, user, adapter, appendix)
    })
}

fn new_linkage(t: &mut Thread, user: &Class, adapter: Value, appendix: Handle) -> Result<&'static Linkage> {
    let Some(adapter) = adapter.object().and_then(|member| handles::target_method(member.get(t))) else {
        throw!(t, Internal, "the library linked a call to no method");
    };
    adapter.class().initialize(t)?;
    user.domain.keep_alive(t, adapter.class());
    let appendix = appendix.get(t).element(0).map(|object| user.domain.new_root(Some(object)));
    Ok(user.domain.store(Linkage { adapter, appendix }))
}

/// Has the library run the bootstrap method of a call site, which has an appendix, or of a dynamic constant.
fn call_bootstrap(t: &mut Thread, user: &'static Class, index: u16, appendix: Option<Handle>) -> Result<Value> {
    // Constants can be each other's arguments, even in a circle.
    t.check_stack()?;
    let (Some(Constant::InvokeDynamic { bootstrap, name_and_type })
    | Some(Constant::Dynamic { bootstrap, name_and_type })) = user.pool.get(index)
    else {
        throw!(t, Internal, "constant {index} of {user} is not dynamic");
    };
    let Some(specifier) = user.attributes().and_then(|attributes| attributes.bootstrap_method(bootstrap)) else {
        throw!(t, Internal, "{user} has no bootstrap method {bootstrap}");
    };
    let method = boxed_constant(t, user, specifier.handle)?;
    let (name, descriptor) = user.pool.name_and_type(name_and_type);
    let name = t.intern_mutf8(&name)?;
    let kind = type_object(t, user, &descriptor)?;
    let arguments = match specifier.arguments.len() {
        0 => None,
        _ => Some(
            t.new_array_from(known().object.class, specifier.arguments, |t, index| boxed_constant(t, user, index))?,
        ),
    };
    let position = crate::vm().contract().bootstrap_takes_index.then_some(Value::Int(index.into()));
    let rest = [method, Some(name), Some(kind), arguments].into_iter().chain(appendix.map(Some)).map(Value::from);
    let values: Vec<Value> = [user.real().handle(t).into()].into_iter().chain(position).chain(rest).collect();
    let (name, ending) = match appendix {
        Some(_) => ("linkCallSite", "[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;"),
        None => ("linkDynamicConstant", ")Ljava/lang/Object;"),
    };
    let descriptor =
        ["(Ljava/lang/Object;", position.map_or("", |_| "I"), &"Ljava/lang/Object;".repeat(4), ending].concat();
    t.call_static(NATIVES, name, &descriptor, &values)
}

/// Any loadable constant as an object.
pub fn boxed_constant(t: &mut Thread, user: &'static Class, index: u16) -> Result<Option<Handle>> {
    match user.pool.get(index) {
        Some(Constant::Integer(value)) => boxes::wrap(t, Kind::Int, value.into()),
        Some(Constant::Float(value)) => boxes::wrap(t, Kind::Float, value.into()),
        Some(Constant::Long(value)) => boxes::wrap(t, Kind::Long, value.into()),
        Some(Constant::Double(value)) => boxes::wrap(t, Kind::Double, value.into()),
        Some(Constant::Class(_)) => pool::class(t, user, index).map(|class| Some(class.handle(t))),
        _ => pool::constant_root(t, user, index).map(Handle::of_root),
    }
}

/// A method type, method handle or dynamic constant.
pub(super) fn create_constant(t: &mut Thread, user: &'static Class, index: u16) -> Result<Option<Handle>> {
    match user.pool.get(index) {
        Some(Constant::MethodType(descriptor)) => method_type(t, user, &user.pool.utf8(descriptor)).map(Some),
        Some(Constant::MethodHandle { kind, member }) => method_handle(t, user, kind, user.pool.member(member)),
        _ => call_bootstrap(t, user, index, None).map(Value::object),
    }
}

fn method_handle(
    t: &mut Thread,
    user: &'static Class,
    how: ReferenceKind,
    member: MemberRef<'_>,
) -> Result<Option<Handle>> {
    let holder = pool::class(t, user, member.class)?;
    // The member is looked for before the classes of its type are loaded (JVMS 5.4.3.5).
    if how.is_field() {
        resolve_field(t, None, holder, member.name, &member.descriptor)?;
    } else {
        resolve_method(t, None, holder, (member.name, &member.descriptor), member.is_interface)?;
    }
    let (name, kind) = (t.intern_mutf8(&member.name)?, type_object(t, user, &member.descriptor)?);
    let descriptor =
        "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;";
    let arguments =
        [user.real().handle(t).into(), Value::Int(how as i32), holder.handle(t).into(), name.into(), kind.into()];
    t.call_static(NATIVES, "linkMethodHandleConstant", descriptor, &arguments).map(Value::object)
}

/// A `MethodType` for a method descriptor, a `Class` for a field descriptor.
fn type_object(t: &mut Thread, user: &'static Class, descriptor: &[u8]) -> Result<Handle> {
    if descriptor.starts_with(b"(") { method_type(t, user, descriptor) } else { accessible_type(t, user, descriptor) }
}

pub fn method_type(t: &mut Thread, user: &'static Class, descriptor: &[u8]) -> Result<Handle> {
    let parameters = t.new_array_from(known().class.class, descriptor::parameters(descriptor), |t, it| {
        accessible_type(t, user, it)
    })?;
    let result = accessible_type(t, user, descriptor::return_type(descriptor))?;
    let descriptor = "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
    let found = t.call_static(NATIVES, "findMethodHandleType", descriptor, &[result.into(), parameters.into()])?;
    t.non_null(found.object())
}

fn accessible_type(t: &mut Thread, user: &'static Class, descriptor: &[u8]) -> Result<Handle> {
    let class = loading::load_type(t, user.real(), descriptor)?;
    check_class_access(t, user.real(), class).map(|()| class.handle(t))
}
