//! HotSpot's extension functions and events, which agents find by name.

use crate::arguments::{Out, Plain};
use crate::bridge::enter_plainly;
use crate::capabilities::{Capabilities, Capability};
use crate::environment::environments;
use crate::error::{Error, Result};
use crate::events::{EventType, Word, deferred, enabling, send};
use crate::memory::{copy_for_agent, give_array, text_for_agent};
use crate::phase::Phases;
use crate::threads::virtual_threads;
use rjava_runtime::{Class, vm};
use std::ffi::c_char;

struct Extension<T> {
    /// The address of a function, or the type of an event.
    subject: T,
    id: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
    errors: &'static [Error],
    /// It is listed in the releases that define this.
    comes_with: Option<Capability>,
}

/// Its name, `jvmtiParamKind` and `jvmtiParamTypes`.
struct Parameter(&'static str, i32, i32);

const IN: i32 = 91;
const IN_POINTER: i32 = 92;
const OUT: i32 = 96;
const BOOLEAN: i32 = 108;
const THREAD: i32 = 110;
const CHARACTER: i32 = 115;
const JNI_ENVIRONMENT: Parameter = Parameter("JNI Environment", IN_POINTER, 117);

const EXTENSION_FUNCTIONS: &[Extension<*const ()>] = &[
    Extension {
        subject: IsClassUnloadingEnabled as *const (),
        id: "com.sun.hotspot.functions.IsClassUnloadingEnabled",
        description: "Whether unused classes are unloaded",
        parameters: &[Parameter("IsClassUnloadingEnabled", OUT, BOOLEAN)],
        errors: &[],
        comes_with: None,
    },
    Extension {
        subject: virtual_threads::GetVirtualThread as *const (),
        id: "com.sun.hotspot.functions.GetVirtualThread",
        description: "The virtual thread that a platform thread carries",
        parameters: &[Parameter("GetVirtualThread", IN, THREAD), Parameter("GetVirtualThread", OUT, THREAD)],
        errors: &[Error::MustPossessCapability, Error::InvalidThread],
        comes_with: Some(Capability::SupportVirtualThreads),
    },
    Extension {
        subject: virtual_threads::GetCarrierThread as *const (),
        id: "com.sun.hotspot.functions.GetCarrierThread",
        description: "The platform thread that carries a virtual thread",
        parameters: &[Parameter("GetCarrierThread", IN, THREAD), Parameter("GetCarrierThread", OUT, THREAD)],
        errors: &[Error::MustPossessCapability, Error::InvalidThread],
        comes_with: Some(Capability::SupportVirtualThreads),
    },
];

const EXTENSION_EVENTS: &[Extension<EventType>] = &[
    Extension {
        subject: EventType::ClassUnload,
        id: "com.sun.hotspot.events.ClassUnload",
        description: "The class of this name has been unloaded",
        parameters: &[JNI_ENVIRONMENT, Parameter("Class", IN_POINTER, CHARACTER)],
        errors: &[],
        comes_with: None,
    },
    Extension {
        subject: EventType::VirtualThreadMount,
        id: "com.sun.hotspot.events.VirtualThreadMount",
        description: "A virtual thread has got a carrier",
        parameters: &[JNI_ENVIRONMENT, Parameter("Virtual Thread", IN, THREAD)],
        errors: &[],
        comes_with: Some(Capability::SupportVirtualThreads),
    },
    Extension {
        subject: EventType::VirtualThreadUnmount,
        id: "com.sun.hotspot.events.VirtualThreadUnmount",
        description: "A virtual thread is about to leave its carrier",
        parameters: &[JNI_ENVIRONMENT, Parameter("Virtual Thread", IN, THREAD)],
        errors: &[],
        comes_with: Some(Capability::SupportVirtualThreads),
    },
];

/// A `jvmtiExtensionFunctionInfo`.
#[repr(C)]
#[derive(Clone, Copy)]
struct FunctionInfo {
    common: Info<*const ()>,
    error_count: i32,
    errors: *mut i32,
}

/// With an `i32`, a `jvmtiExtensionEventInfo`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Info<T> {
    subject: T,
    id: *mut c_char,
    description: *mut c_char,
    parameter_count: i32,
    parameters: *mut ParameterInfo,
}

/// A `jvmtiParamInfo`.
#[repr(C)]
#[derive(Clone, Copy)]
struct ParameterInfo {
    name: *mut c_char,
    kind: i32,
    base_type: i32,
    may_be_null: bool,
}

functions! {
    fn GetExtensionFunctions(_env; count: Out<i32>, functions: Out<*mut FunctionInfo>) {
        let describe = |function: &Extension<*const ()>| {
            let codes: Vec<i32> = function.errors.iter().map(|&error| error as i32).collect();
            let (common, errors) = (function.info(function.subject)?, copy_for_agent(&codes)?);
            Ok(FunctionInfo { common, error_count: codes.len() as i32, errors })
        };
        give_array(count, functions, &offered(EXTENSION_FUNCTIONS).map(describe).collect::<Result<Vec<_>>>()?)
    }

    fn GetExtensionEvents(_env; count: Out<i32>, events: Out<*mut Info<i32>>) {
        let described = offered(EXTENSION_EVENTS).map(|event| event.info(event.subject as i32));
        give_array(count, events, &described.collect::<Result<Vec<_>>>()?)
    }

    fn SetExtensionEventCallback(env, t; number: i32, callback: usize) {
        let mut events = offered(EXTENSION_EVENTS).map(|event| event.subject);
        let event = events.find(|&event| event as i32 == number).ok_or(Error::IllegalArgument)?;
        env.interests.set_callback(event, callback);
        // The others must be enabled like standard events.
        if event == EventType::ClassUnload {
            env.interests.set_enabled(event, None, callback != 0);
        }
        enabling::update(t);
        Ok(())
    }
}

unsafe extern "C" fn IsClassUnloadingEnabled(env: usize, answer: *mut u8) -> i32 {
    // SAFETY: the agent passes null, or the place for a `jboolean`.
    enter_plainly(env, (Phases::Any, Capabilities::default()), |_| unsafe { Out::from_c(answer) }?.set(1))
}

/// The class is about to be freed, in a pause.
pub(crate) fn announce_unloading(class: &Class) {
    if environments().any(|env| env.wants(EventType::ClassUnload)) {
        let name = [class.name.0, &[0]].concat();
        deferred::defer(move |t| send(t, EventType::ClassUnload, &[Word::Jni, Word::address(name.as_ptr())]));
    }
}

fn offered<T>(all: &[Extension<T>]) -> impl Iterator<Item = &Extension<T>> {
    all.iter().filter(|it| it.comes_with.is_none_or(|it| (it as u32) < vm().contract().agent_capabilities))
}

impl<T> Extension<T> {
    fn info<S>(&self, subject: S) -> Result<Info<S>> {
        let describe = |&Parameter(name, kind, base_type): &Parameter| {
            Ok(ParameterInfo { name: text_for_agent(name.as_bytes())?, kind, base_type, may_be_null: false })
        };
        let parameters = self.parameters.iter().map(describe).collect::<Result<Vec<_>>>()?;
        Ok(Info {
            subject,
            id: text_for_agent(self.id.as_bytes())?,
            description: text_for_agent(self.description.as_bytes())?,
            parameter_count: parameters.len() as i32,
            parameters: copy_for_agent(&parameters)?,
        })
    }
}
