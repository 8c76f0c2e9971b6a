//! What classes there are, and what their class files say. That is read from a class's current version.

use crate::arguments::{Object, Out};
use crate::bridge::Call;
use crate::error::{Error, Result, require};
use crate::ids::{MethodId, identity_id};
use crate::memory::{copy_for_agent, give_array, give_text, text_for_agent};
use rjava_classfile::{Access, Attributes, Kind};
use rjava_runtime::meta::{ClassState, domains};
use rjava_runtime::{Class, Field, Handle, Loader, Thread, known, vm};
use std::ffi::c_char;

/// The bits of `GetClassStatus`.
mod status {
    pub const VERIFIED_AND_PREPARED: i32 = 3;
    pub const INITIALIZED: i32 = 4;
    pub const ERROR: i32 = 8;
    pub const ARRAY: i32 = 16;
    pub const PRIMITIVE: i32 = 32;
}

functions! {
    fn GetLoadedClasses(env, t; count: Out<i32>, classes: Out<*mut Object>) {
        let all: Vec<_> = domains().iter().flat_map(|domain| domain.classes()).collect();
        give_array(count, classes, &mirrors(env, t, all.into_iter().filter(|class| !class.is_primitive())))
    }

    fn GetClassLoaderClasses(env, t; loader: Option<Handle>, count: Out<i32>, classes: Out<*mut Object>) {
        let named = loader_of(t, loader, Error::InvalidObject)?.classes();
        let elements = named.into_iter().chain(Kind::PRIMITIVES.map(|kind| known().primitive_array(kind)));
        let with_arrays = elements.flat_map(|class| std::iter::successors(Some(class), |class| class.array.get()));
        give_array(count, classes, &mirrors(env, t, with_arrays))
    }

    fn GetClassSignature(_env, _t; class: &'static Class, signature: Option<Out<*mut c_char>>, generic: Option<Out<*mut c_char>>) {
        give_text(signature, Some(&signature_of(class)))?;
        give_text(generic, class.current().attributes().and_then(Attributes::signature).map(|it| it.0))
    }

    fn GetClassStatus(_env, _t; class: &'static Class, answer: Out<i32>) {
        answer.set(match class.state() {
            _ if class.is_primitive() => status::PRIMITIVE,
            _ if class.is_array() => status::ARRAY,
            ClassState::Loaded => 0,
            ClassState::Linked | ClassState::Initializing => status::VERIFIED_AND_PREPARED,
            ClassState::Initialized => status::VERIFIED_AND_PREPARED | status::INITIALIZED,
            ClassState::Failed => status::VERIFIED_AND_PREPARED | status::ERROR,
        })
    }

    fn GetSourceFileName(_env, _t; class: &'static Class, name: Out<*mut c_char>) {
        name.set(text_for_agent(&attributes_of(class)?.source_file().ok_or(Error::AbsentInformation)?)?)
    }

    fn GetSourceDebugExtension(_env, _t; class: &'static Class, text: Out<*mut c_char>) {
        text.set(text_for_agent(attributes_of(class)?.find("SourceDebugExtension").ok_or(Error::AbsentInformation)?)?)
    }

    fn GetClassModifiers(_env, _t; class: &'static Class, modifiers: Out<i32>) {
        modifiers.set((class.modifiers() | class.access.0 & Access::SUPER).into())
    }

    fn GetClassMethods(_env, _t; class: &'static Class, count: Out<i32>, methods: Out<*mut MethodId>) {
        give_array(count, methods, &prepared(class)?.declared_methods().into_iter().map(identity_id).collect::<Vec<_>>())
    }

    fn GetClassFields(_env, _t; class: &'static Class, count: Out<i32>, fields: Out<*mut *const Field>) {
        give_array(count, fields, &prepared(class)?.fields().iter().map(std::ptr::from_ref).collect::<Vec<_>>())
    }

    fn GetImplementedInterfaces(env, t; class: &'static Class, count: Out<i32>, interfaces: Out<*mut Object>) {
        let declared = if class.is_array() { &[] } else { prepared(class)?.interfaces };
        give_array(count, interfaces, &mirrors(env, t, declared.iter().copied()))
    }

    fn GetClassVersionNumbers(_env, _t; class: &'static Class, minor: Out<i32>, major: Out<i32>) {
        let version = usable_version(class)?.file_version();
        minor.set(version.0.into())?;
        major.set(version.1.into())
    }

    fn GetConstantPool(_env, _t; class: &'static Class, count: Out<i32>, length: Out<i32>, bytes: Out<*mut u8>) {
        let pool = usable_version(class)?.pool;
        bytes.set(copy_for_agent(pool.entries())?)?;
        length.set(pool.entries().len() as i32)?;
        count.set(pool.len() as i32)
    }

    fn IsInterface(_env, _t; class: &'static Class, answer: Out<bool>) {
        answer.set(class.is_interface())
    }

    fn IsArrayClass(_env, _t; class: &'static Class, answer: Out<bool>) {
        answer.set(class.is_array())
    }

    fn GetClassLoader(env, t; class: &'static Class, loader: Out<Object>) {
        loader.set(env.local(t, class.loader.object(t)))
    }

    fn GetObjectSize(_env, t; object: Handle, bytes: Out<i64>) {
        bytes.set(object.get(t).size() as i64)
    }

    fn GetObjectHashCode(_env, t; object: Handle, hash: Out<i32>) {
        hash.set(object.get(t).identity_hash(t))
    }
}

/// As a descriptor, but a hidden class's has a mark before its suffix that no name in a class file can have there.
pub(crate) fn signature_of(class: &'static Class) -> Vec<u8> {
    let mut signature = class.descriptor();
    if let Some(plus) = signature.iter().rposition(|&byte| byte == b'+').filter(|_| class.innermost().is_hidden) {
        signature[plus] = vm().contract().agents.hidden_name_mark;
    }
    signature
}

/// Null is the boot loader.
pub(crate) fn loader_of(t: &Thread, object: Option<Handle>, otherwise: Error) -> Result<&'static Loader> {
    require(object.is_none_or(|object| object.class(t).is_subtype_of(known().class_loader.class)), otherwise)?;
    Ok(Loader::of(t, object))
}

fn mirrors(env: &Call, t: &Thread, classes: impl Iterator<Item = &'static Class>) -> Vec<Object> {
    classes.map(|class| env.local(t, class.mirror(t))).collect()
}

fn attributes_of(class: &'static Class) -> Result<Attributes<'static>> {
    class.current().attributes().ok_or(Error::AbsentInformation)
}

fn usable_version(class: &'static Class) -> Result<&'static Class> {
    attributes_of(class)?;
    require(class.state() != ClassState::Failed, Error::InvalidClass).map(|()| class.current())
}

fn prepared(class: &'static Class) -> Result<&'static Class> {
    require(class.state() != ClassState::Loaded, Error::ClassNotPrepared).map(|()| class)
}
