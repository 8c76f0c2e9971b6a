//! From an agent's call to a function's body: the checks that all have in common, and the change of the thread's state.

use crate::arguments::Object;
use crate::environment::Environment;
use crate::error::{Error, Result, require};
use crate::table::Needs;
use rjava_arch::float_mode::DefaultMode;
use rjava_heap::Slot;
use rjava_runtime::{Exception, JavaThread, Obj, Thread};
use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

/// Defines functions of the table, and `FUNCTIONS`, which `table::FAMILIES` lists. A body returns `Result`.
///
/// `fn Name(env, t; ...)` runs as Java code does: `env` is a [`Call`], and the others are `Argument`s.
/// `fn Name(env; ...)` takes `Plain` arguments and leaves the heap alone, so any thread can call it, even in a pause.
macro_rules! functions {
    ($($(#[$meta:meta])* fn $name:ident($env:ident $(, $t:ident)?; $($argument:ident: $kind:ty),* $(,)?) $body:block)*) => {
        pub(crate) const FUNCTIONS: $crate::table::Family = &[$(($crate::table::Function::$name, $name as *const ()),)*];

        $(function! { $(#[$meta])* fn $name($env $(, $t)?; $($argument: $kind),*) $body })*
    };
}

macro_rules! function {
    ($(#[$meta:meta])* fn $name:ident($env:ident, $t:ident; $($argument:ident: $kind:ty),*) $body:block) => {
        $(#[$meta])*
        unsafe extern "C" fn $name(env: usize, $($argument: <$kind as $crate::arguments::Argument>::Raw),*) -> i32 {
            $crate::bridge::enter(env, $crate::table::Function::$name.needs(), &mut |$env, $t| {
                // SAFETY: the agent passes what the function's contract says.
                $(let $argument = unsafe { <$kind as $crate::arguments::Argument>::from_c($t, $argument) }?;)*
                $body
            })
        }
    };
    ($(#[$meta:meta])* fn $name:ident($env:ident; $($argument:ident: $kind:ty),*) $body:block) => {
        $(#[$meta])*
        unsafe extern "C" fn $name(env: usize, $($argument: <$kind as $crate::arguments::Plain>::Raw),*) -> i32 {
            $crate::bridge::enter_plainly(env, $crate::table::Function::$name.needs(), |$env| {
                // SAFETY: the agent passes what the function's contract says.
                $(let $argument = unsafe { <$kind as $crate::arguments::Plain>::from_c($argument) }?;)*
                $body
            })
        }
    };
}

/// An environment, while one of its functions runs.
pub(crate) struct Call {
    pub environment: &'static Environment,
    given: RefCell<Vec<&'static Slot>>,
}

impl Call {
    /// A local reference for the agent, which outlasts the body's handles. Not for use inside `Thread::scope`.
    pub(crate) fn local<'t>(&self, t: &'t Thread, object: impl Into<Option<Obj<'t>>>) -> Object {
        let Some(object) = object.into() else { return std::ptr::null() };
        let slot = t.new_local(object);
        self.given.borrow_mut().push(slot);
        slot
    }
}

impl std::ops::Deref for Call {
    type Target = Environment;

    fn deref(&self) -> &Environment {
        self.environment
    }
}

pub(crate) fn enter_plainly(env: usize, needs: Needs, body: impl FnOnce(&'static Environment) -> Result) -> i32 {
    code_of(admit(env, needs).and_then(body))
}

pub(crate) fn enter(env: usize, needs: Needs, body: &mut dyn FnMut(&Call, &mut Thread) -> Result) -> i32 {
    enter_plainly(env, needs, |environment| {
        let record = JavaThread::current().ok_or(Error::UnattachedThread)?;
        // Callbacks of collections and heap walks run inside the pause.
        let is_in_pause = record.running.load(Relaxed) != 0;
        // SAFETY: the record is this thread's, and the code that called the agent holds no unrooted object.
        let mut t = unsafe { if is_in_pause { Thread::from_record(record) } else { Thread::resume(record) } };
        let was_native = t.details.in_native.replace(false);
        if !is_in_pause {
            t.ensure_local_frame();
        }
        let result = run(&mut t, environment, body);
        t.details.in_native.set(was_native);
        if !is_in_pause {
            // SAFETY: this returns to the agent.
            unsafe { t.stop_running() };
        }
        result
    })
}

fn admit(env: usize, (phases, capabilities): Needs) -> Result<&'static Environment> {
    let environment = Environment::at(env).ok_or(Error::InvalidEnvironment)?;
    require(phases.include(environment.phase()), Error::WrongPhase)?;
    require(environment.capabilities.get().include(capabilities), Error::MustPossessCapability)?;
    Ok(environment)
}

/// A function neither sees nor changes the exception that is pending.
fn run(
    t: &mut Thread,
    environment: &'static Environment,
    body: &mut dyn FnMut(&Call, &mut Thread) -> Result,
) -> Result {
    let _mode = DefaultMode::enter();
    let (call, mark) = (Call { environment, given: RefCell::default() }, t.handles.mark());
    let earlier = t.take_pending();
    let mut result = body(&call, t);
    if result == Err(Error::Internal) && t.is_pending(Exception::OutOfMemory) {
        result = Err(Error::OutOfMemory);
    }
    t.take_pending();
    if let Some(exception) = earlier {
        t.rethrow(exception);
    }
    t.release_handles_except(mark, &call.given.into_inner());
    result
}

pub(crate) fn code_of(result: Result) -> i32 {
    result.map_or_else(|error| error as i32, |()| 0)
}
