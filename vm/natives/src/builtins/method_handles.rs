//! The natives of `java.lang.invoke`.

use crate::reflection::member_name::{self, CALLER_SENSITIVE, IS_CONSTRUCTOR, IS_METHOD, KIND_SHIFT, TRUSTED_FINAL};
use crate::reflection::members::FieldLayout;
use crate::reflection::{field_of, method_of};
use rjava_classfile::{Kind, ReferenceKind};
use rjava_runtime::Exception::{Internal, Linkage, UnsupportedOperation};
use rjava_runtime::execution::Arguments;
use rjava_runtime::linking::handles::{self, IS_FIELD};
use rjava_runtime::object::boxes;
use rjava_runtime::{Field, Handle, Result, Thread, Value, known, throw, vm};
use std::sync::atomic::{Ordering, fence};

/// The mode of `MethodHandles.publicLookup()`, which speaks for no loader.
const UNCONDITIONAL: i32 = 0x20;

/// With assertions enabled, the library compares these with its own.
const SHARED_CONSTANTS: [(&str, i32); 6] = [
    ("MN_IS_METHOD", IS_METHOD),
    ("MN_IS_CONSTRUCTOR", IS_CONSTRUCTOR),
    ("MN_IS_FIELD", IS_FIELD),
    ("MN_CALLER_SENSITIVE", CALLER_SENSITIVE),
    ("MN_TRUSTED_FINAL", TRUSTED_FINAL),
    ("MN_REFERENCE_KIND_SHIFT", KIND_SHIFT),
];

builtins! {
    NATIVES = "java/lang/invoke/MethodHandleNatives";

    fn registerNatives(t) {
        Ok(())
    }

    fn init(t, member: Handle, reflected: Handle) {
        if reflected.class(t) == FieldLayout::get(t)?.class {
            let field = field_of(t, reflected)?;
            member_name::set_field(t, member, field, false);
        } else {
            let method = method_of(t, reflected)?;
            if !method.is_signature_polymorphic() {
                member_name::set_method(t, member, method);
            }
        }
        Ok(())
    }

    fn expand(t, member: Handle) {
        member_name::expand(t, member)
    }

    fn objectFieldOffset(t, member: Handle) -> i64 {
        Ok(target_field(t, member, false)?.offset.into())
    }

    fn staticFieldOffset(t, member: Handle) -> i64 {
        Ok(target_field(t, member, true)?.offset.into())
    }

    fn staticFieldBase(t, member: Handle) -> Handle {
        Ok(target_field(t, member, true)?.class().handle(t))
    }

    // For the library's assertions: an offset and a class, or a table index and the member.
    fn getMemberVMInfo(t, member: Handle) -> Handle {
        let kind = member_name::reference_kind(t, member);
        let dispatches = matches!(kind, Some(ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface));
        let (index, target) = match handles::target_field(member.get(t)) {
            Some(field) => (field.offset.into(), field.class().handle(t)),
            None => (handles::target_method(member.get(t)).filter(|_| dispatches).map_or(-1, |it| it.table_index.into()), member),
        };
        let index = boxes::wrap(t, Kind::Long, Value::Long(index))?;
        t.new_array_from(known().object.class, [index, Some(target)], |_, element| Ok(element))
    }

    fn getNamedCon(t, which: i32, name_box: Handle) -> i32 {
        let Some(&(name, value)) = SHARED_CONSTANTS.get(which as usize) else { return Ok(0) };
        let name = t.new_string(name)?;
        name_box.set_element(t, 0, name);
        Ok(value)
    }

    fn setCallSiteTargetNormal(t, site: Handle, target: Option<Handle>) {
        set_target(t, site, target);
        Ok(())
    }

    fn setCallSiteTargetVolatile(t, site: Handle, target: Option<Handle>) {
        set_target(t, site, target);
        fence(Ordering::SeqCst);
        Ok(())
    }

    // The VM keeps nothing in a call site's context.
    fn clearCallSiteContext(t, context: ()) {
        Ok(())
    }
}

pub(super) const RESOLVER: super::Table = (NATIVES.0, &[("resolve", resolve)]);

/// After the member and the caller, newer libraries pass a lookup mode, and whether a failure is to be quiet.
fn resolve(t: &mut Thread, arguments: Arguments) -> Result<Value> {
    let (member, caller) = (t.non_null(arguments.handle(0))?, arguments.handle(1).map(|mirror| mirror.mirrored(t)));
    let slots = usize::from(super::running(arguments).argument_slots);
    let mode = if slots == 4 { arguments.bits(2) as i32 } else { -1 };
    let is_speculative = slots > 2 && arguments.bits(slots - 1) as u8 != 0;
    match member_name::resolve(t, member, caller, mode == -1 || mode & UNCONDITIONAL == 0) {
        Err(thrown) if is_speculative => t.catch_only(thrown, Linkage).map(|_| Value::Reference(None)),
        outcome => outcome.map(|()| member.into()),
    }
}

// Only reflection and JNI get here: bytecode is linked to an adapter.
builtins! {
    METHOD_HANDLE = "java/lang/invoke/MethodHandle";

    fn invoke(t) {
        throw!(t, UnsupportedOperation, "MethodHandle.invoke cannot be invoked reflectively")
    }

    fn invokeExact(t) {
        throw!(t, UnsupportedOperation, "MethodHandle.invokeExact cannot be invoked reflectively")
    }
}

fn target_field(t: &mut Thread, member: Handle, is_static: bool) -> Result<&'static Field> {
    match handles::target_field(member.get(t)).filter(|field| field.access.is_static() == is_static) {
        Some(field) => Ok(field),
        None => throw!(t, Internal, "{} field required", if is_static { "static" } else { "non-static" }),
    }
}

fn set_target(t: &mut Thread, site: Handle, target: Option<Handle>) {
    let mut store = |t: &mut Thread| site.set_field(t, known().call_site.target, target);
    match vm().hooks.compiler {
        Some(compiler) => compiler.change_call_site(t, site, &mut store),
        None => store(t),
    }
}
