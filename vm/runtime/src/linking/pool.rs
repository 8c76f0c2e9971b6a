//! Resolving constants once, and keeping the result where every tier can read it.
//!
//! Each word of a [`Resolved`] is 0, or an address with a [`tag`] in its low three bits:
//!
//! ```text
//!                first                                   second
//! class          the Class                               the Class, once `new` needs no more checks
//! field          the Field, for getting                  the Field, for putting
//! method         the Method or Linkage                   the Method that `invokespecial` selects
//! any other      the Slot that holds the object
//! ```
//!
//! The `user` of a constant is the version of a class whose pool has it.
//!
//! The methods of `Resolved` only read. The functions of the same names resolve, and so may reach a safepoint.

use super::access::check_class_access;
use super::outcome::{Place, resolve_once};
use super::{dynamic, handles, resolve_field, resolve_method, select_special};
use crate::errors::Exception::{IllegalAccessError, IncompatibleClassChange};
use crate::meta::{Linkage, Resolved, address_of, record_at};
use crate::object::boxes;
use crate::{Class, Field, Method, Result, Thread, gc, loading, throw};
use rjava_classfile::{Constant, Kind};
use rjava_heap::Slot;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

pub mod tag {
    pub const MASK: u32 = 7;
    /// An instance field or method.
    pub const INSTANCE: u32 = 1;
    /// A static member of an initialized class.
    pub const STATIC: u32 = 2;
    /// A static member of a class that was still being initialized.
    pub const STATIC_PENDING: u32 = 3;
    /// A final instance field, which only a constructor may put.
    pub const FINAL: u32 = 4;
    /// For `invokeinterface`, a method whose dispatch does not prove that the receiver implements the named interface.
    pub const VIA_SUBINTERFACE: u32 = 4;
    /// The `Linkage` of a signature-polymorphic call.
    pub const HANDLE: u32 = 5;
}

/// What `invokevirtual` or `invokeinterface` has resolved to.
#[derive(Clone, Copy)]
pub enum Callee {
    Method(&'static Method),
    /// The receiver needs [`check_receiver`] first.
    ViaSubinterface(&'static Method),
    Handle(&'static Linkage),
}

#[inline(always)]
fn tagged<T>(word: &AtomicU32, wanted: u32) -> Option<&'static T> {
    let bits = word.load(Acquire);
    // SAFETY: the tag, with the kind of constant that the instruction names, tells the type of the record.
    (bits & tag::MASK == wanted && bits != 0).then(|| unsafe { record_at(bits - wanted) })
}

fn keep<T>(word: &AtomicU32, record: &'static T, tag: u32) {
    word.store(address_of(record) | tag, Release);
}

fn member_tag(is_static: bool) -> u32 {
    if is_static { tag::STATIC } else { tag::INSTANCE }
}

impl Resolved {
    #[inline(always)]
    pub fn field_to_get(&self, is_static: bool) -> Option<&'static Field> {
        tagged(&self.first, member_tag(is_static))
    }

    #[inline(always)]
    pub fn field_to_put(&self, user: &Method, is_static: bool) -> Option<&'static Field> {
        let if_constructing = || tagged(&self.second, tag::FINAL).filter(|_| !is_static && user.is_constructor());
        tagged(&self.second, member_tag(is_static)).or_else(if_constructing)
    }

    /// A static field whose class was still being initialized when it was last used.
    pub fn pending_field(&self) -> Option<&'static Field> {
        tagged(&self.first, tag::STATIC_PENDING)
    }

    #[inline(always)]
    pub fn virtual_callee(&self) -> Option<Callee> {
        let word = &self.first;
        tagged(word, tag::INSTANCE)
            .map(Callee::Method)
            .or_else(|| tagged(word, tag::VIA_SUBINTERFACE).map(Callee::ViaSubinterface))
            .or_else(|| tagged(word, tag::HANDLE).map(Callee::Handle))
    }

    #[inline(always)]
    pub fn special_callee(&self) -> Option<&'static Method> {
        tagged(&self.second, tag::INSTANCE)
    }

    #[inline(always)]
    pub fn static_callee(&self) -> Option<&'static Method> {
        tagged(&self.first, tag::STATIC)
    }

    /// A static method whose class was still being initialized when it was last called.
    pub fn pending_callee(&self) -> Option<&'static Method> {
        tagged(&self.first, tag::STATIC_PENDING)
    }

    /// Of a class constant.
    #[inline(always)]
    pub fn class(&self) -> Option<&'static Class> {
        tagged(&self.first, 0)
    }

    #[inline(always)]
    pub fn class_to_instantiate(&self) -> Option<&'static Class> {
        tagged(&self.second, 0)
    }

    /// Of a string, method type, method handle or dynamic constant. A primitive one is boxed.
    #[inline(always)]
    pub fn root(&self) -> Option<&'static Slot> {
        // SAFETY: the word is 0 or the address of a root, which has no tag.
        unsafe { (self.first.load(Acquire) as usize as *const Slot).as_ref() }
    }
}

#[inline(always)]
fn entry(user: &Class, index: u16) -> &'static Resolved {
    &user.resolved[usize::from(index)]
}

/// A class's own name means itself, even if it is hidden.
pub(crate) fn set_own_class(class: &'static Class) {
    keep(&entry(class, class.this_index).first, class.real(), 0);
}

#[inline]
pub fn resolved_class(user: &Class, index: u16) -> Option<&'static Class> {
    entry(user, index).class()
}

#[inline]
pub fn class(t: &mut Thread, user: &'static Class, index: u16) -> Result<&'static Class> {
    resolved_class(user, index).map_or_else(|| resolve_class(t, user, index), Ok)
}

#[cold]
fn resolve_class(t: &mut Thread, user: &'static Class, index: u16) -> Result<&'static Class> {
    resolve_once(t, user, entry(user, index), index, |t| {
        let class = loading::load_for(t, user.real(), &user.pool.class_name(index))?;
        check_class_access(t, user.real(), class).map(|()| class)
    })
}

impl Place<&'static Class> for Resolved {
    fn success(&self) -> Option<&'static Class> {
        self.class()
    }

    fn set_success(&self, class: &'static Class) {
        keep(&self.first, class, 0);
    }
}

impl Place<&'static Slot> for Resolved {
    fn success(&self) -> Option<&'static Slot> {
        self.root()
    }

    fn set_success(&self, root: &'static Slot) {
        keep(&self.first, root, 0);
    }
}

#[inline]
pub fn class_to_instantiate(t: &mut Thread, user: &'static Class, index: u16) -> Result<&'static Class> {
    if let Some(class) = entry(user, index).class_to_instantiate() {
        return Ok(class);
    }
    let class = class(t, user, index)?;
    t.prepare_new(class)?;
    if class.is_initialized() {
        keep(&entry(user, index).second, class, 0);
    }
    Ok(class)
}

/// Initializes the holder, and gives the tag that one of its static members can have now.
fn prepare_static(t: &mut Thread, holder: &'static Class) -> Result<u32> {
    holder.initialize(t).map(|()| if holder.is_initialized() { tag::STATIC } else { tag::STATIC_PENDING })
}

fn field(t: &mut Thread, user: &'static Class, index: u16, is_static: bool) -> Result<&'static Field> {
    let known = entry(user, index).field_to_get(is_static).or(entry(user, index).pending_field().filter(|_| is_static));
    if let Some(field) = known {
        return Ok(field);
    }
    let member = user.pool.member(index);
    let referenced = class(t, user, member.class)?;
    let field = resolve_field(t, Some(user.real()), referenced, member.name, &member.descriptor)?;
    if field.access.is_static() != is_static {
        let expected = if is_static { "static" } else { "non-static" };
        throw!(t, IncompatibleClassChange, "Expected {expected} field {referenced}.{}", member.name);
    }
    Ok(field)
}

#[cold]
pub fn field_to_get(t: &mut Thread, user: &'static Class, index: u16, is_static: bool) -> Result<&'static Field> {
    let field = field(t, user, index, is_static)?;
    keep(&entry(user, index).first, field, if is_static { prepare_static(t, field.class())? } else { tag::INSTANCE });
    Ok(field)
}

#[cold]
pub fn field_to_put(t: &mut Thread, user: &'static Method, index: u16, is_static: bool) -> Result<&'static Field> {
    let (class, version) = (user.class(), user.version());
    let field = field(t, version, index, is_static)?;
    let is_restricted = field.access.is_final() && version.major_version >= crate::meta::STRICT_FINALS_VERSION;
    let (kind, initializer) = if is_static { ("static", "<clinit>") } else { ("non-static", "<init>") };
    let attempt =
        || format!("Update to {kind} final field {}.{} attempted from a different", field.class(), field.name);
    if field.access.is_final() && field.class() != class {
        throw!(t, IllegalAccessError, "{} class ({class}) than the field's declaring class", attempt());
    } else if is_restricted && user.name() != initializer {
        throw!(
            t,
            IllegalAccessError,
            "{} method ({}) than the initializer method {initializer} ",
            attempt(),
            user.name()
        );
    }
    let tag = if is_static { prepare_static(t, field.class())? } else { tag::INSTANCE };
    keep(&entry(version, index).first, field, tag);
    match (is_restricted, is_static) {
        (false, _) => keep(&entry(version, index).second, field, tag),
        (true, false) => keep(&entry(version, index).second, field, tag::FINAL),
        (true, true) => {}
    }
    Ok(field)
}

/// The class that a method constant names, and the method as resolved.
fn method(
    t: &mut Thread,
    user: &'static Class,
    index: u16,
    is_static: bool,
) -> Result<(&'static Class, &'static Method)> {
    let member = user.pool.member(index);
    let referenced = class(t, user, member.class)?;
    let method =
        resolve_method(t, Some(user.real()), referenced, (member.name, &member.descriptor), member.is_interface)?;
    if method.access.is_static() != is_static {
        let expected = if is_static { "Expected static" } else { "Expecting non-static" };
        throw!(t, IncompatibleClassChange, "{expected} method '{}'", method.describe());
    }
    if method.is_signature_polymorphic() && member.name == "linkToNative" {
        return Ok((referenced, handles::native_linker(t, &member.descriptor)?));
    }
    Ok((referenced, handles::linker_for(method, &member.descriptor).unwrap_or(method)))
}

#[cold]
pub fn virtual_callee(t: &mut Thread, user: &'static Class, index: u16, is_interface: bool) -> Result<Callee> {
    let (referenced, method) = method(t, user, index, false)?;
    let word = &entry(user, index).first;
    if method.is_signature_polymorphic() {
        let linkage = dynamic::link_handle_call(t, user, referenced, user.pool.member(index))?;
        keep(word, linkage, tag::HANDLE);
        Ok(Callee::Handle(linkage))
    } else if is_interface && (method.class() != referenced || method.table_index == Method::UNLISTED) {
        keep(word, method, tag::VIA_SUBINTERFACE);
        Ok(Callee::ViaSubinterface(method))
    } else {
        keep(word, method, tag::INSTANCE);
        Ok(Callee::Method(method))
    }
}

/// Checks that the receiver implements the interface that a resolved `invokeinterface` names.
#[inline]
pub fn check_receiver(t: &mut Thread, user: &'static Class, index: u16, receiver: &'static Class) -> Result<()> {
    let interface = class(t, user, user.pool.member(index).class)?;
    if !receiver.is_subtype_of(interface) {
        throw!(t, IncompatibleClassChange, "Class {receiver} does not implement the requested interface {interface}");
    }
    Ok(())
}

#[cold]
pub fn special_callee(t: &mut Thread, user: &'static Class, index: u16) -> Result<&'static Method> {
    let (referenced, resolved) = method(t, user, index, false)?;
    let selected = select_special(t, user.real(), referenced, resolved)?;
    keep(&entry(user, index).second, selected, tag::INSTANCE);
    Ok(selected)
}

#[cold]
pub fn static_callee(t: &mut Thread, user: &'static Class, index: u16) -> Result<&'static Method> {
    let method = entry(user, index).pending_callee().map_or_else(|| method(t, user, index, true).map(|it| it.1), Ok)?;
    keep(&entry(user, index).first, method, prepare_static(t, method.class())?);
    Ok(method)
}

/// What `ldc` pushes. A reference is valid until the next safepoint.
#[inline]
pub fn constant_bits(t: &mut Thread, user: &'static Class, index: u16) -> Result<u64> {
    Ok(match user.pool.get(index) {
        Some(Constant::Integer(value)) => u64::from(value as u32),
        Some(Constant::Float(value)) => value.to_bits().into(),
        Some(Constant::Long(value)) => value as u64,
        Some(Constant::Double(value)) => value.to_bits(),
        Some(Constant::Class(_)) => class(t, user, index)?.mirror(t).raw().bits().into(),
        constant => {
            let is_primitive = matches!(constant, Some(Constant::Dynamic { .. }))
                && Kind::of_descriptor(&user.pool.descriptor_of(index)) != Kind::Reference;
            let root = constant_root(t, user, index)?;
            let unboxed = t.load(root).filter(|_| is_primitive).and_then(|wrapper| boxes::unwrap(t, wrapper));
            unboxed.map_or(root.get().map_or(0, |raw| raw.bits().into()), |(_, value)| value.to_bits())
        }
    })
}

/// The root of a string, method type, method handle or dynamic constant.
#[inline]
pub fn constant_root(t: &mut Thread, user: &'static Class, index: u16) -> Result<&'static Slot> {
    entry(user, index).root().map_or_else(|| resolve_constant(t, user, index), Ok)
}

#[cold]
fn resolve_constant(t: &mut Thread, user: &'static Class, index: u16) -> Result<&'static Slot> {
    resolve_once(t, user, entry(user, index), index, |t| {
        gc::make_room_for_linking(t)?;
        let object = match user.pool.get(index) {
            Some(Constant::String(text)) => Some(t.intern_mutf8(&user.pool.utf8(text))?),
            _ => dynamic::create_constant(t, user, index)?,
        };
        Ok(user.domain.new_root(object.map(|object| object.get(t))))
    })
}

/// Makes a string constant that is not yet resolved stand for any object.
pub fn replace_constant(user: &'static Class, index: u16, object: crate::Obj<'_>) {
    keep(&entry(user, index).first, user.domain.new_root(Some(object)), 0);
}
