//! What a class file says of a field or a method. Bytecode and locations are those that run: without subroutines.

use crate::arguments::{Argument, Object, Out};
use crate::error::{Error, Result, require};
use crate::ids::MethodId;
use crate::memory::{give_array, give_text, text_for_agent};
use rjava_classfile::{Access, Attributes, Code, LocalVariable};
use rjava_runtime::{Class, Field, Method, Thread};
use std::ffi::c_char;

type Text = Option<Out<*mut c_char>>;

/// `jvmtiLineNumberEntry`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Line {
    start: i64,
    number: i32,
}

/// `jvmtiLocalVariableEntry`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Variable {
    start: i64,
    length: i32,
    name: *mut c_char,
    signature: *mut c_char,
    generic_signature: *mut c_char,
    slot: i32,
}

/// The class that is given with a field.
struct Holder(&'static Class);

/// A method that has bytecode or is abstract.
struct NotNative(&'static Method);

functions! {
    fn GetFieldName(_env, _t; class: Holder, field: &'static Field, name: Text, signature: Text, generic: Text) {
        let attributes = class.attributes_of(field)?;
        give_text(name, Some(&field.name))?;
        give_text(signature, Some(&field.descriptor))?;
        give_text(generic, attributes.signature().map(|it| it.0))
    }

    fn GetFieldDeclaringClass(env, t; class: Holder, field: &'static Field, answer: Out<Object>) {
        class.attributes_of(field)?;
        answer.set(env.local(t, field.class().mirror(t)))
    }

    fn GetFieldModifiers(_env, _t; class: Holder, field: &'static Field, modifiers: Out<i32>) {
        class.attributes_of(field)?;
        modifiers.set((field.access.0 & Access::FIELD_BITS).into())
    }

    fn IsFieldSynthetic(_env, _t; class: Holder, field: &'static Field, answer: Out<bool>) {
        answer.set(is_synthetic(field.access, class.attributes_of(field)?))
    }

    fn GetMethodName(_env, t; method: &'static Method, name: Text, signature: Text, generic: Text) {
        give_text(name, Some(&method.name()))?;
        give_text(signature, Some(&method.descriptor()))?;
        give_text(generic, declaration(t, method).attributes().signature().map(|it| it.0))
    }

    fn GetMethodDeclaringClass(env, t; method: &'static Method, class: Out<Object>) {
        class.set(env.local(t, method.class().mirror(t)))
    }

    fn GetMethodModifiers(_env, _t; method: &'static Method, modifiers: Out<i32>) {
        modifiers.set((method.access.0 & Access::METHOD_BITS).into())
    }

    fn GetMaxLocals(_env, _t; method: NotNative, slots: Out<i32>) {
        slots.set(method.0.code().map_or(0, |code| code.max_locals.into()))
    }

    fn GetArgumentsSize(_env, _t; method: NotNative, slots: Out<i32>) {
        slots.set(method.0.argument_slots.into())
    }

    fn GetLineNumberTable(_env, _t; method: NotNative, count: Out<i32>, table: Out<*mut Line>) {
        let lines = method.0.code().into_iter().flat_map(Code::lines);
        let lines: Vec<_> = lines.map(|(start, number)| Line { start: start.into(), number: number.into() }).collect();
        require(!lines.is_empty(), Error::AbsentInformation)?;
        give_array(count, table, &lines)
    }

    fn GetMethodLocation(_env, _t; method: NotNative, start: Out<i64>, end: Out<i64>) {
        let (first, last) = method.0.code().map_or((-1, -1), |code| (0, code.bytes.len() as i64 - 1));
        start.set(first)?;
        end.set(last)
    }

    /// A method without a table has no variables, if others of its class show that it was compiled with them.
    fn GetLocalVariableTable(_env, _t; method: NotNative, count: Out<i32>, table: Out<*mut Variable>) {
        let has_variables = |method: &Method| method.code().is_some_and(|code| code.local_variables().next().is_some());
        require(method.0.version().methods.iter().any(has_variables), Error::AbsentInformation)?;
        let variables = method.0.code().into_iter().flat_map(|code| code.local_variables().map(move |it| describe(code, it)));
        give_array(count, table, &variables.collect::<Result<Vec<_>>>()?)
    }

    fn GetBytecodes(_env, _t; method: NotNative, count: Out<i32>, bytes: Out<*mut u8>) {
        give_array(count, bytes, method.0.code().map_or(&[], |code| code.bytes))
    }

    fn IsMethodNative(_env, _t; method: &'static Method, answer: Out<bool>) {
        answer.set(method.access.is_native())
    }

    fn IsMethodSynthetic(_env, t; method: &'static Method, answer: Out<bool>) {
        answer.set(is_synthetic(method.access, declaration(t, method).attributes()))
    }
}

fn declaration(t: &Thread, method: &'static Method) -> &'static Method {
    if method.code().is_some() { method } else { method.declaration(t) }
}

fn is_synthetic(access: Access, attributes: Attributes<'_>) -> bool {
    access.is_synthetic() || attributes.find("Synthetic").is_some()
}

fn describe(code: Code<'_>, variable: LocalVariable<'_>) -> Result<Variable> {
    let generic = code.generic_signature_of(variable).map(|signature| text_for_agent(&signature)).transpose()?;
    Ok(Variable {
        start: variable.start.into(),
        length: variable.length as i32,
        name: text_for_agent(&variable.name)?,
        signature: text_for_agent(&variable.descriptor)?,
        generic_signature: generic.unwrap_or_default(),
        slot: variable.slot.into(),
    })
}

impl Holder {
    /// Fails unless the field is a member of the class, or static.
    fn attributes_of(&self, field: &'static Field) -> Result<Attributes<'static>> {
        require(field.access.is_static() || self.0.is_subtype_of(field.class()), Error::InvalidFieldid)?;
        Ok(field.attributes_in(field.class().current()))
    }
}

impl Argument for Holder {
    type Raw = Object;

    unsafe fn from_c(t: &Thread, raw: Object) -> Result<Self> {
        // SAFETY: by the caller's word.
        let class = unsafe { <&Class>::from_c(t, raw) }?;
        require(!class.is_primitive(), Error::InvalidClass).map(|()| Holder(class))
    }
}

impl Argument for NotNative {
    type Raw = MethodId;

    unsafe fn from_c(t: &Thread, raw: MethodId) -> Result<Self> {
        // SAFETY: any ID will do.
        let method = unsafe { <&Method>::from_c(t, raw) }?;
        require(!method.access.is_native(), Error::NativeMethod).map(|()| NotNative(method))
    }
}
