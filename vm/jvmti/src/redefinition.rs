//! Redefining and retransforming classes.

use crate::arguments::{Argument, Array, Object, Out};
use crate::error::{Error, Result, require};
use rjava_runtime::redefinition::{self, Refusal, Source};
use rjava_runtime::{Class, Method, Thread};

/// `jvmtiClassDefinition`.
#[repr(C)]
struct Definition {
    class: Object,
    length: i32,
    bytes: *const u8,
}

functions! {
    fn IsModifiableClass(_env, _t; class: &'static Class, answer: Out<bool>) {
        answer.set(class.is_modifiable())
    }

    fn RedefineClasses(_env, t; count: i32, definitions: Array<Definition>) {
        let requests = definitions.with_length(count)?.iter().map(|it| read(t, it)).collect::<Result<Vec<_>>>()?;
        redefinition::redefine(t, &requests).map_err(error_for)
    }

    fn RetransformClasses(_env, t; count: i32, classes: Array<Object>) {
        let request = |&class| Ok((modifiable_class(t, class)?, Source::Retransformation));
        let requests = classes.with_length(count)?.iter().map(request).collect::<Result<Vec<_>>>()?;
        redefinition::redefine(t, &requests).map_err(error_for)
    }

    fn IsMethodObsolete(_env, _t; method: &'static Method, answer: Out<bool>) {
        answer.set(method.is_obsolete() || method.is_deleted())
    }
}

fn read<'a>(t: &Thread, definition: &'a Definition) -> Result<(&'static Class, Source<'a>)> {
    require(!definition.class.is_null(), Error::InvalidClass)?;
    require(definition.length != 0, Error::InvalidClassFormat)?;
    require(!definition.bytes.is_null(), Error::NullPointer)?;
    let class = modifiable_class(t, definition.class)?;
    let length = usize::try_from(definition.length).map_err(|_| Error::InvalidClassFormat)?;
    // SAFETY: the agent has said how many bytes there are.
    Ok((class, Source::Bytes(unsafe { std::slice::from_raw_parts(definition.bytes, length) })))
}

fn modifiable_class(t: &Thread, class: Object) -> Result<&'static Class> {
    // SAFETY: the agent has passed it as a `jclass`.
    let class = unsafe { <&Class>::from_c(t, class) }?;
    require(class.is_modifiable(), Error::UnmodifiableClass).map(|()| class)
}

fn error_for(refusal: Refusal) -> Error {
    match refusal {
        Refusal::Unusable => Error::InvalidClass,
        Refusal::Malformed => Error::InvalidClassFormat,
        Refusal::UnsupportedVersion => Error::UnsupportedVersion,
        Refusal::Circular => Error::CircularClassDefinition,
        Refusal::WrongName => Error::NamesDontMatch,
        Refusal::Unverifiable => Error::FailsVerification,
        Refusal::HierarchyChanged => Error::UnsupportedRedefinitionHierarchyChanged,
        Refusal::ClassAttributeChanged => Error::UnsupportedRedefinitionClassAttributeChanged,
        Refusal::ClassModifiersChanged => Error::UnsupportedRedefinitionClassModifiersChanged,
        Refusal::FieldsChanged => Error::UnsupportedRedefinitionSchemaChanged,
        Refusal::MethodAdded => Error::UnsupportedRedefinitionMethodAdded,
        Refusal::MethodDeleted => Error::UnsupportedRedefinitionMethodDeleted,
        Refusal::MethodModifiersChanged => Error::UnsupportedRedefinitionMethodModifiersChanged,
        Refusal::OutOfMemory => Error::OutOfMemory,
        Refusal::Interrupted => Error::Internal,
    }
}
