//! The natives of `Class` and its helpers that are called too often for a trip through C.

use crate::exports::arrays;
use rjava_runtime::{Class, Handle};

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
