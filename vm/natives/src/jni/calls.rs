//! `Call<Type>Method` and `NewObject`, in their three forms each.

use super::native_call::java_bits;
use super::undisturbed;
use super::variadic::VaList;
use crate::bridge::Object;
use rjava_classfile::{Kind, descriptor};
use rjava_runtime::{Class, Handle, Method, Result, Thread, Value, linking};
use smallvec::SmallVec;

variadic!(fn CallMethod(3, ... in "rcx") = CallMethodV);
variadic!(fn CallNonvirtualMethod(4, ... in "r8") = CallNonvirtualMethodV);
variadic!(fn CallStaticMethod(3, ... in "rcx") = CallStaticMethodV);
variadic!(fn NewObject(3, ... in "rcx") = NewObjectV);

c_functions! {
    fn CallMethodV(t, receiver: Handle, method: &'static Method, list: *const VaList) -> Value {
        invoke(t, Target::Virtual(receiver), method, Source::List(list))
    }

    fn CallMethodA(t, receiver: Handle, method: &'static Method, array: *const u64) -> Value {
        invoke(t, Target::Virtual(receiver), method, Source::Array(array))
    }

    fn CallNonvirtualMethodV(t, receiver: Handle, _class: Object, method: &'static Method, list: *const VaList) -> Value {
        invoke(t, Target::Exact(receiver), method, Source::List(list))
    }

    fn CallNonvirtualMethodA(t, receiver: Handle, _class: Object, method: &'static Method, array: *const u64) -> Value {
        invoke(t, Target::Exact(receiver), method, Source::Array(array))
    }

    fn CallStaticMethodV(t, _class: Object, method: &'static Method, list: *const VaList) -> Value {
        invoke(t, Target::Static, method, Source::List(list))
    }

    fn CallStaticMethodA(t, _class: Object, method: &'static Method, array: *const u64) -> Value {
        invoke(t, Target::Static, method, Source::Array(array))
    }

    fn NewObjectV(t, class: &'static Class, constructor: &'static Method, list: *const VaList) -> Handle {
        let object = allocate(t, class)?;
        invoke(t, Target::Exact(object), constructor, Source::List(list)).map(|_| object)
    }

    fn NewObjectA(t, class: &'static Class, constructor: &'static Method, array: *const u64) -> Handle {
        let object = allocate(t, class)?;
        invoke(t, Target::Exact(object), constructor, Source::Array(array)).map(|_| object)
    }

    fn AllocObject(t, class: &'static Class) -> Handle {
        allocate(t, class)
    }
}

enum Target {
    Static,
    Exact(Handle),
    Virtual(Handle),
}

/// Where a C caller has put the arguments that the method's descriptor asks for.
enum Source {
    List(*const VaList),
    Array(*const u64),
}

fn allocate(t: &mut Thread, class: &'static Class) -> Result<Handle> {
    undisturbed(t, |t| t.new_instance(class)).inspect(|_| t.withdraw_vm_allocations())
}

fn invoke(t: &mut Thread, target: Target, method: &'static Method, source: Source) -> Result<Value> {
    undisturbed(t, |t| {
        let (receiver, selected) = match target {
            // Libraries get away with calling a static method through an instance.
            // Getting the id has initialized the class, or another thread is at it and may be waiting for this call.
            _ if method.access.is_static() => (None, method),
            Target::Static => return Err(t.throw_null_pointer()),
            Target::Exact(receiver) => (Some(receiver), method),
            Target::Virtual(receiver) => (Some(receiver), linking::select(t, receiver.class(t), method)?),
        };
        let mut arguments: SmallVec<[Value; 8]> = receiver.into_iter().map(Value::from).collect();
        let kinds = descriptor::parameters(method.descriptor().0).map(Kind::of_descriptor);
        // SAFETY: the caller passes one argument of each parameter's type.
        unsafe {
            let value = |kind, raw| Value::from_bits(t, kind, java_bits(kind, raw));
            match source {
                Source::Array(array) => {
                    arguments.extend(kinds.enumerate().map(|(at, kind)| value(kind, *array.add(at))))
                }
                Source::List(list) => {
                    let mut list = *list;
                    arguments.extend(kinds.map(|kind| match kind {
                        Kind::Float => Value::Float(f64::from_bits(list.next(true)) as f32),
                        _ => value(kind, list.next(kind == Kind::Double)),
                    }));
                }
            }
        }
        t.call(selected, &arguments)
    })
}
