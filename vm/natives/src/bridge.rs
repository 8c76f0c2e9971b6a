//! Functions that C calls: their arguments and results, and the change from native code to the running state.

use rjava_heap::Slot;
use rjava_runtime::threads::yielding::MOST_UNPOLLED_BYTES;
use rjava_runtime::{Class, Handle, JavaThread, Obj, Result, Thread};
use std::ffi::{CStr, c_char, c_void};

/// A `JNIEnv *`: the address of the calling thread's record.
pub type Env = *const JavaThread;
/// A `jobject`: null, or the address of a root.
pub type Object = *const Slot;

/// Defines exported C functions. `t` stands in the place of the `JNIEnv *`; the other parameters are [`FromC`] and the
/// result is [`IntoC`]. The body returns `Result`, and runs in a handle scope.
macro_rules! exports {
    ($($(#[$meta:meta])* fn $name:ident($t:ident $(, $argument:ident: $kind:ty)* $(,)?) $(-> $result:ty)? $body:block)*) => {
        c_functions! { $(#[unsafe(no_mangle)] $(#[$meta])* fn $name($t $(, $argument: $kind)*) $(-> $result)? $body)* }
    };
}

/// Like `exports!`, for functions that are reached through a table.
macro_rules! c_functions {
    ($($(#[$meta:meta])* fn $name:ident($t:ident $(, $argument:ident: $kind:ty)* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$meta])*
        #[allow(unused_parens)]
        pub(crate) unsafe extern "C" fn $name(
            env: $crate::bridge::Env,
            $($argument: <$kind as $crate::bridge::FromC>::Raw,)*
        ) -> <($($result)?) as $crate::bridge::IntoC>::Raw {
            let body = |$t: &mut rjava_runtime::Thread| -> rjava_runtime::Result<($($result)?)> {
                // SAFETY: the C caller passes what the function's contract says.
                $(let $argument = unsafe { <$kind as $crate::bridge::FromC>::from_c($t, $argument) }?;)*
                $body
            };
            // SAFETY: the C caller passes its own `JNIEnv *`.
            unsafe { $crate::bridge::enter(env, body) }
        }
    )*};
}

/// Runs VM code for a thread that is in native code.
///
/// # Safety
/// `env` is the calling thread's, and the thread is not running.
#[inline]
pub unsafe fn enter<R: IntoC>(env: Env, body: impl FnOnce(&mut Thread) -> Result<R>) -> R::Raw {
    // SAFETY: by the caller's word; records are never freed.
    let mut t = unsafe { Thread::resume(&*env) };
    let was_native = t.details.in_native.replace(false);
    let mark = t.handles.mark();
    let result = body(&mut t);
    t.announce_allocations();
    t.handles.release(mark);
    let raw = result.map_or(R::FAILED, |value| value.into_c(&t));
    t.details.in_native.set(was_native);
    // SAFETY: this returns to the native code.
    unsafe { t.stop_running() };
    raw
}

/// [`enter`] for a function that gets no `JNIEnv *`. The calling thread is in a native method.
pub fn enter_current<R: IntoC>(body: impl FnOnce(&mut Thread) -> Result<R>) -> R::Raw {
    // SAFETY: the record is this thread's, and C code does not run in the running state.
    JavaThread::current().map_or(R::FAILED, |record| unsafe { enter(record, body) })
}

pub trait FromC: Sized {
    type Raw: Copy;

    /// # Safety
    /// A pointer is null or valid for the rest of the call.
    unsafe fn from_c(t: &mut Thread, raw: Self::Raw) -> Result<Self>;
}

pub trait IntoC {
    type Raw;
    /// What C gets when an exception is pending.
    const FAILED: Self::Raw;

    /// Called right after the body's handles were released, while their slots are still intact.
    fn into_c(self, t: &Thread) -> Self::Raw;
}

macro_rules! passed_as_they_are {
    ($([$($generic:tt)*] $kind:ty = $failed:expr),*) => {$(
        impl<$($generic)*> FromC for $kind {
            type Raw = $kind;

            #[inline]
            unsafe fn from_c(_: &mut Thread, raw: $kind) -> Result<$kind> {
                Ok(raw)
            }
        }

        impl<$($generic)*> IntoC for $kind {
            type Raw = $kind;
            const FAILED: $kind = $failed;

            #[inline]
            fn into_c(self, _: &Thread) -> $kind {
                self
            }
        }
    )*};
}

passed_as_they_are!(
    [] () = (), [] u8 = 0, [] i8 = 0, [] u16 = 0, [] i16 = 0, [] i32 = 0, [] i64 = 0, [] u64 = 0, [] usize = 0, [] f32 = 0.0,
    [] f64 = 0.0, [T] *const T = std::ptr::null(), [T] *mut T = std::ptr::null_mut()
);

impl FromC for bool {
    type Raw = u8;

    unsafe fn from_c(_: &mut Thread, raw: u8) -> Result<bool> {
        Ok(raw != 0)
    }
}

impl IntoC for bool {
    type Raw = u8;
    const FAILED: u8 = 0;

    fn into_c(self, _: &Thread) -> u8 {
        self.into()
    }
}

impl FromC for Option<Handle> {
    type Raw = Object;

    #[inline]
    unsafe fn from_c(t: &mut Thread, raw: Object) -> Result<Self> {
        // A copy, since a weak global could be cleared while the handle is in use.
        // SAFETY: by the caller's word.
        Ok(unsafe { raw.as_ref() }.and_then(|slot| t.load(slot)).map(|object| t.handle(object)))
    }
}

/// Null is a `NullPointerException`.
impl FromC for Handle {
    type Raw = Object;

    #[inline]
    unsafe fn from_c(t: &mut Thread, raw: Object) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { Option::<Handle>::from_c(t, raw) }.and_then(|handle| t.non_null(handle))
    }
}

/// A `jclass`. Null is a `NullPointerException`.
impl FromC for &'static Class {
    type Raw = Object;

    #[inline]
    unsafe fn from_c(t: &mut Thread, raw: Object) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { Handle::from_c(t, raw) }.map(|mirror| mirror.mirrored(t))
    }
}

/// A C string without its NUL, for the length of the call.
impl FromC for Option<&'static [u8]> {
    type Raw = *const c_char;

    unsafe fn from_c(t: &mut Thread, raw: *const c_char) -> Result<Self> {
        // SAFETY: by the caller's word.
        Ok((!raw.is_null()).then(|| unsafe {
            match libc::strnlen(raw, MOST_UNPOLLED_BYTES) {
                MOST_UNPOLLED_BYTES => t.blocking(|| CStr::from_ptr(raw).to_bytes()),
                length => std::slice::from_raw_parts(raw.cast(), length),
            }
        }))
    }
}

impl IntoC for Handle {
    type Raw = Object;
    const FAILED: Object = std::ptr::null();

    #[inline]
    fn into_c(self, t: &Thread) -> Object {
        // Not `get`, since the handle has just been released.
        t.load(self.slot()).map_or(Self::FAILED, |object| give_to_c(t, object))
    }
}

impl IntoC for &'static Class {
    type Raw = Object;
    const FAILED: Object = std::ptr::null();

    fn into_c(self, t: &Thread) -> Object {
        give_to_c(t, self.mirror(t))
    }
}

impl<T: IntoC<Raw = Object>> IntoC for Option<T> {
    type Raw = Object;
    const FAILED: Object = std::ptr::null();

    #[inline]
    fn into_c(self, t: &Thread) -> Object {
        self.map_or(Self::FAILED, |value| value.into_c(t))
    }
}

#[inline]
pub fn give_to_c(t: &Thread, object: Obj<'_>) -> Object {
    t.ensure_local_frame();
    t.new_local(object)
}

pub type Opaque = *mut c_void;
