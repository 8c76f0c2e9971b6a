//! The natives of `Class` and its helpers that are called too often for a trip through C.

use crate::exports::arrays;
use crate::exports::loaders::hand_to_caller;
use rjava_runtime::execution::Arguments;
use rjava_runtime::object::strings;
use rjava_runtime::{Class, Handle, Loader, Result, Thread, Value};
use smallvec::SmallVec;

pub(super) const FOR_NAME: super::Table = (CLASS.0, &[("forName0", for_name)]);

/// Answers for a class that the loader knows already. The library's own function checks all other names.
fn for_name(t: &mut Thread, arguments: Arguments) -> Result<Value> {
    let loader = Loader::of(t, arguments.handle(2));
    let known = arguments.handle(0).and_then(|name| {
        let mut name = SmallVec::<[u8; 128]>::from_slice(&strings::as_mutf8(name.get(t)));
        let is_dotted = !name.contains(&b'/');
        name.iter_mut().for_each(|byte| *byte = if *byte == b'.' { b'/' } else { *byte });
        loader.find(&name).filter(|_| is_dotted)
    });
    let Some(class) = known else { return crate::jni::call_library(t, super::running(arguments), arguments) };
    hand_to_caller(t, class, loader, arguments.handle(3), arguments.bits(1) as u8 != 0)?;
    Ok(class.handle(t).into())
}

builtins! {
    CLASS = "java/lang/Class";

    fn isInstance(t, class: &'static Class, object: Option<Handle>) -> bool {
        Ok(object.is_some_and(|object| object.class(t).is_subtype_of(class)))
    }

    fn isAssignableFrom(t, class: &'static Class, other: &'static Class) -> bool {
        Ok(other.is_subtype_of(class))
    }

    fn isArray(t, class: &'static Class) -> bool {
        Ok(class.is_array())
    }

    fn isInterface(t, class: &'static Class) -> bool {
        Ok(class.is_interface())
    }

    fn isPrimitive(t, class: &'static Class) -> bool {
        Ok(class.is_primitive())
    }

    fn isHidden(t, class: &'static Class) -> bool {
        Ok(class.is_hidden)
    }

    fn getSuperclass(t, class: &'static Class) -> Option<Handle> {
        Ok(class.super_class.get().filter(|_| !class.is_interface()).map(|parent| parent.handle(t)))
    }

    fn getModifiers(t, class: &'static Class) -> i32 {
        Ok(i32::from(class.modifiers()))
    }
}

builtins! {
    REFLECTION = "jdk/internal/reflect/Reflection";

    fn getClassAccessFlags(t, class: &'static Class) -> i32 {
        Ok(class.access.0.into())
    }
}

builtins! {
    ARRAY = "java/lang/reflect/Array";

    fn newArray(t, component: &'static Class, length: i32) -> Handle {
        arrays::new_array(t, component, length)
    }

    fn getLength(t, array: Handle) -> i32 {
        arrays::component_of(t, array).map(|_| array.length(t) as i32)
    }
}
