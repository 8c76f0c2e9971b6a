//! `Call<Type>Method` and `NewObject`, in their three forms each.

use super::native_call::java_bits;
use super::undisturbed;
use super::x64::VaList;
use crate::bridge::{FromC, Object};
use rjava_classfile::{Kind, descriptor};
use rjava_runtime::object::narrow_bits;
use rjava_runtime::{Class, Handle, Method, Result, Thread, Value, linking};

variadic!(fn CallMethod(3, ... in "rcx") = CallMethodV);
variadic!(fn CallNonvirtualMethod(4, ... in "r8") = CallNonvirtualMethodV);
variadic!(fn CallStaticMethod(3, ... in "rcx") = CallStaticMethodV);
variadic!(fn NewObject(3, ... in "rcx") = NewObjectV);

c_functions! {
    fn CallMethodV(t, receiver: Handle, method: &'static Method, list: VaList) -> Value {
        invoke(t, Target::Virtual(receiver), method, Source::List(list))
    }

    fn CallMethodA(t, receiver: Handle, method: &'static Method, array: *const u64) -> Value {
        invoke(t, Target::Virtual(receiver), method, Source::Array(array))
    }

    fn CallNonvirtualMethodV(t, receiver: Handle, _class: Object, method: &'static Method, list: VaList) -> Value {
        invoke(t, Target::Exact(receiver), method, Source::List(list))
    }

    fn CallNonvirtualMethodA(t, receiver: Handle, _class: Object, method: &'static Method, array: *const u64) -> Value {
        invoke(t, Target::Exact(receiver), method, Source::Array(array))
    }

    fn CallStaticMethodV(t, _class: Object, method: &'static Method, list: VaList) -> Value {
        invoke(t, Target::Static, method, Source::List(list))
    }

    fn CallStaticMethodA(t, _class: Object, method: &'static Method, array: *const u64) -> Value {
        invoke(t, Target::Static, method, Source::Array(array))
    }

    fn NewObjectV(t, class: &'static Class, constructor: &'static Method, list: VaList) -> Handle {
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
    List(VaList),
    Array(*const u64),
}

fn allocate(t: &mut Thread, class: &'static Class) -> Result<Handle> {
    undisturbed(t, |t| t.new_instance(class)).inspect(|_| t.withdraw_vm_allocations())
}

fn invoke(t: &mut Thread, target: Target, method: &'static Method, mut source: Source) -> Result<Value> {
    undisturbed(t, |t| {
        let (receiver, selected) = match target {
            // Libraries get away with calling a static method through an instance.
            // Getting the id has initialized the class, or another thread is at it and may be waiting for this call.
            _ if method.access.is_static() => (None, method),
            Target::Static => return Err(t.throw_null_pointer()),
            Target::Exact(receiver) => (Some(receiver), method),
            Target::Virtual(receiver) => (Some(receiver), linking::select(t, receiver.class(t), method)?),
        };
        let slots = &t.record().arguments.0;
        let mut next = usize::from(receiver.is_some());
        slots[0].set(Value::from(receiver).to_bits());
        // SAFETY: the caller passes one argument of each parameter's type, and no safepoint comes before the call.
        unsafe {
            for kind in descriptor::parameters(method.descriptor().0).map(Kind::of_descriptor) {
                slots[next].set(narrow_bits(kind, java_bits(kind, source.next(kind))));
                next += kind.slots();
            }
            t.call_with_stored_arguments(selected).map(|bits| Value::from_bits(t, selected.result, bits))
        }
    })
}

impl Source {
    /// # Safety
    /// The C caller has passed another argument, of that kind.
    #[inline]
    unsafe fn next(&mut self, kind: Kind) -> u64 {
        // SAFETY: by the caller's word.
        unsafe {
            match self {
                Source::Array(array) => *std::mem::replace(array, array.add(1)),
                Source::List(list) if kind == Kind::Float => (f64::from_bits(list.next(true)) as f32).to_bits().into(),
                Source::List(list) => list.next(kind == Kind::Double),
            }
        }
    }
}

/// A copy, so the caller's own list stays where it was.
impl FromC for VaList {
    type Raw = *const VaList;

    #[inline]
    unsafe fn from_c(_: &mut Thread, raw: Self::Raw) -> Result<Self> {
        // SAFETY: by the caller's word; a list is never null.
        Ok(unsafe { *raw })
    }
}
