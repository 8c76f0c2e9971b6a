//! Native methods that the VM implements itself. They run in the running state, with no change to native code.
//!
//! A few that the JDK's libraries do implement, by calling straight back, are here too, for speed.

/// Defines the natives of one boot class as `pub(crate) const $table`. A function has the method's name; its
/// parameters, after the thread and starting with any receiver, are [`Argument`]s; its result is `Into<Value>`.
macro_rules! builtins {
    ($table:ident = $class:literal; $($(#[$meta:meta])* fn $name:ident($t:ident $(, $argument:ident: $kind:ty)* $(,)?) $(-> $result:ty)? $body:block)*) => {
        #[allow(unused_parens, unused_variables, unused_mut)]
        pub(crate) const $table: $crate::builtins::Table = ($class, &[$($(#[$meta])* (stringify!($name), |$t, arguments| {
            let mut slot = 0;
            $(let $argument = <$kind as $crate::builtins::Argument>::take($t, arguments, &mut slot)?;)*
            let result: rjava_runtime::Result<($($result)?)> = $crate::builtins::call(|| $body);
            result.map(Into::into)
        })),*]);
    };
}

mod classes;
mod method_handles;
mod modules;
pub mod object;
mod older_libraries;
mod perf;
mod raw_memory;
mod shared_arenas;
pub mod stack_walker;
mod unsafe_services;
mod virtual_threads;

pub use perf::new_direct_buffer;
pub(crate) use raw_memory::{DECLINED, leaf};

use rjava_runtime::execution::Arguments;
use rjava_runtime::{Class, Handle, Method, Result, Thread, Value};

pub type Builtin = fn(&mut Thread, Arguments) -> Result<Value>;
/// A class's internal name, and its natives by name.
pub(crate) type Table = (&'static str, &'static [(&'static str, Builtin)]);

const TABLES: &[Table] = &[
    perf::PERF,
    crate::foreign::incubator::DOWNCALLS,
    crate::foreign::incubator::UPCALLS,
    classes::CLASS,
    classes::FOR_NAME,
    classes::REFLECTION,
    classes::ARRAY,
    method_handles::NATIVES,
    method_handles::RESOLVER,
    method_handles::METHOD_HANDLE,
    modules::MODULE,
    older_libraries::ACCESS_CONTROLLER,
    older_libraries::CLASS,
    older_libraries::METHOD_HANDLES,
    older_libraries::SECURITY_MANAGER,
    older_libraries::THREAD,
    older_libraries::THROWABLE,
    older_libraries::UNSAFE,
    object::OBJECT,
    object::SYSTEM,
    object::THREAD,
    object::THROWABLE,
    object::STRING,
    object::REFERENCE,
    object::CALLER,
    object::FLOAT,
    object::DOUBLE,
    object::STRICT_MATH,
    object::PHANTOM_REFERENCE,
    stack_walker::WALKER,
    stack_walker::FRAME,
    virtual_threads::CONTINUATION,
    virtual_threads::THREAD,
    virtual_threads::UNBLOCKER,
    virtual_threads::EVENTS,
    crate::foreign::downcall::ENTRY_POINT,
    crate::foreign::downcall::LINKER,
    crate::foreign::upcall::LINKER,
    crate::foreign::upcall::STUBS,
    raw_memory::ACCESSORS,
    raw_memory::BLOCKS,
    raw_memory::BITS,
    unsafe_services::UNSAFE,
    shared_arenas::SCOPED_MEMORY,
    unsafe_services::VECTORS,
];

/// It takes the place of whatever a library offers or registers.
pub fn find(method: &Method) -> Option<&'static Builtin> {
    let (class, name) = (method.class().library_name(), method.library_name());
    let overloads = method.descriptor().starts_with(b"(J").then_some(&raw_memory::ABSOLUTE_ACCESSORS);
    let tables = overloads.into_iter().chain(TABLES).filter(|table| class == table.0);
    tables.flat_map(|table| table.1).find(|entry| name == entry.0).map(|entry| &entry.1)
}

/// The native that these arguments are for.
fn running(arguments: Arguments) -> &'static Method {
    arguments.0.interpreted().method
}

/// Gives a body a function of its own to return from.
#[inline(always)]
pub(crate) fn call<R>(body: impl FnOnce() -> R) -> R {
    body()
}

pub(crate) trait Argument: Sized {
    fn take(t: &mut Thread, arguments: Arguments, slot: &mut usize) -> Result<Self>;
}

macro_rules! arguments {
    ($($kind:ty, $slots:literal, |$t:pat_param, $arguments:ident, $slot:ident| $value:expr;)*) => {$(
        impl Argument for $kind {
            #[inline(always)]
            fn take($t: &mut Thread, $arguments: Arguments, next: &mut usize) -> Result<Self> {
                let $slot = std::mem::replace(next, *next + $slots);
                Ok($value)
            }
        }
    )*};
}

// A null `Handle` or class is a `NullPointerException`; `()` skips a one-slot argument.
arguments! {
    (), 1, |_, _arguments, _slot| ();
    bool, 1, |_, arguments, slot| arguments.bits(slot) as u8 != 0;
    i8, 1, |_, arguments, slot| arguments.bits(slot) as i8;
    u16, 1, |_, arguments, slot| arguments.bits(slot) as u16;
    i16, 1, |_, arguments, slot| arguments.bits(slot) as i16;
    i32, 1, |_, arguments, slot| arguments.bits(slot) as i32;
    i64, 2, |_, arguments, slot| arguments.bits(slot) as i64;
    f32, 1, |_, arguments, slot| f32::from_bits(arguments.bits(slot) as u32);
    f64, 2, |_, arguments, slot| f64::from_bits(arguments.bits(slot));
    Option<Handle>, 1, |_, arguments, slot| arguments.handle(slot);
    Handle, 1, |t, arguments, slot| t.non_null(arguments.handle(slot))?;
    &'static Class, 1, |t, arguments, slot| t.non_null(arguments.handle(slot))?.mirrored(t);
    Option<&'static Class>, 1, |t, arguments, slot| arguments.handle(slot).map(|mirror| mirror.mirrored(t));
}
