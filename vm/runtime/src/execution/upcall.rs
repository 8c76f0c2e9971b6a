//! Calling Java from Rust.

use crate::errors::Exception::NoSuchMethod;
use crate::{Class, Handle, JavaThread, Method, Result, Thread, Value, linking, throw, vm};
use rjava_classfile::Utf8;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Acquire;

impl Thread {
    /// Calls exactly that method. Its class is initialized, and the arguments, receiver first, fit its descriptor.
    pub fn call(&mut self, method: &'static Method, arguments: &[Value]) -> Result<Value> {
        let mut slot = 0;
        for argument in arguments {
            self.arguments.0[slot].set(argument.to_bits());
            slot += argument.slots();
        }
        assert_eq!(slot, usize::from(method.argument_slots), "the arguments of {method:?}");
        // SAFETY: the arguments have just been stored, and the method's result is of its kind.
        unsafe { self.call_with_stored_arguments(method).map(|bits| Value::from_bits(self, method.result, bits)) }
    }

    /// [`Thread::call`], with the result as the bits of a frame's slot.
    ///
    /// # Safety
    /// The thread's argument slots hold values that fit the method, and no safepoint has come since they were stored.
    #[inline]
    pub unsafe fn call_with_stored_arguments(&mut self, method: &'static Method) -> Result<u64> {
        let (body, entry) = match self.is_followed() {
            true => (method.current(), vm().stubs.interpreter_entry),
            false => (method, method.entry.load(Acquire)),
        };
        // SAFETY: the stub has this signature and preserves what C callers expect.
        let bits = unsafe {
            let upcall: extern "C" fn(&JavaThread, &Method, usize) -> u64 = std::mem::transmute(vm().stubs.upcall);
            upcall(self.record(), body, entry)
        };
        self.check().map(|()| bits)
    }

    /// Calls a static method of a boot class, which it loads and initializes if need be.
    pub fn call_static(&mut self, class: &str, name: &str, descriptor: &str, arguments: &[Value]) -> Result<Value> {
        let class = self.boot_class(class)?;
        class.initialize(self)?;
        let method = self.find_method(class, name, descriptor)?;
        self.call(method, arguments)
    }

    /// Calls the method that the receiver's class declares or inherits from a superclass.
    pub fn call_virtual(
        &mut self,
        receiver: Handle,
        name: &str,
        descriptor: &str,
        arguments: &[Value],
    ) -> Result<Value> {
        let method = self.find_method(receiver.class(self), name, descriptor)?;
        self.call_on(receiver, method, arguments)
    }

    /// Calls exactly that method on the receiver.
    pub fn call_on(&mut self, receiver: Handle, method: &'static Method, arguments: &[Value]) -> Result<Value> {
        let all: SmallVec<[Value; 8]> = [receiver.into()].into_iter().chain(arguments.iter().copied()).collect();
        self.call(method, &all)
    }

    /// `new`, without access checks.
    pub fn construct(&mut self, class: &'static Class, descriptor: &str, arguments: &[Value]) -> Result<Handle> {
        let object = self.new_instance(class)?;
        let Some(constructor) = class.declared_method(b"<init>", descriptor.as_bytes()) else {
            throw!(self, NoSuchMethod, "{class}: method '{}' not found", describe(None, "<init>", descriptor));
        };
        self.call_on(object, constructor, arguments).map(|_| object)
    }

    /// In the class or a superclass.
    pub fn find_method(&mut self, class: &'static Class, name: &str, descriptor: &str) -> Result<&'static Method> {
        match class.find_method(name.as_bytes(), descriptor.as_bytes()) {
            Some(method) => Ok(method),
            None => throw!(self, NoSuchMethod, "'{}'", describe(Some(class), name, descriptor)),
        }
    }
}

fn describe(class: Option<&'static Class>, name: &str, descriptor: &str) -> String {
    linking::describe_method(class, Utf8(name.as_bytes()), descriptor.as_bytes())
}
