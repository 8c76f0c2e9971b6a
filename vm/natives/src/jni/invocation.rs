//! The invocation interface: what a `JavaVM *` offers.

use super::attachment::{self, leave_native_for_good};
use crate::bridge::{Env, FromC, Opaque};
use jni_sys::*;
use rjava_arch::float_mode::DefaultMode;
use rjava_classfile::Utf8;
use rjava_host::LoadedFile;
use rjava_runtime::{Handle, JavaThread, Result, Thread, boot, vm};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

type Attach = unsafe extern "C" fn(Opaque, *mut Env, *const JavaVMAttachArgs) -> i32;
type List = unsafe extern "C" fn(*mut *mut JavaVM, i32, *mut i32) -> i32;

#[repr(C)]
struct Interface {
    reserved: [usize; 3],
    destroy: extern "C" fn() -> i32,
    attach: Attach,
    detach: extern "C" fn() -> i32,
    get_env: unsafe extern "C" fn(Opaque, *mut Env, i32) -> i32,
    attach_as_daemon: Attach,
}

static JAVA_VM: &Interface = &Interface {
    reserved: [0; 3],
    destroy: DestroyJavaVM,
    attach: AttachCurrentThread::<false>,
    detach: DetachCurrentThread,
    get_env: GetEnv,
    attach_as_daemon: AttachCurrentThread::<true>,
};

static OTHER_INTERFACES: std::sync::OnceLock<fn(i32) -> Option<Opaque>> = std::sync::OnceLock::new();
static IS_DESTROYED: AtomicBool = AtomicBool::new(false);

pub fn java_vm() -> *mut JavaVM {
    (&raw const JAVA_VM).cast_mut().cast()
}

pub(super) extern "C" fn GetVersion() -> i32 {
    vm().contract().newest_jni_version
}

pub(super) unsafe extern "C" fn GetJavaVM(_: Env, answer: *mut *mut JavaVM) -> i32 {
    // SAFETY: the caller passes a place for the answer.
    unsafe { answer.write(java_vm()) };
    JNI_OK
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetCreatedJavaVMs(machines: *mut *mut JavaVM, room: i32, count: *mut i32) -> i32 {
    if !exists()
        && let Some(other) = listing_of_another_copy()
    {
        // SAFETY: it has this function's contract.
        return unsafe { other(machines, room, count) };
    }
    // SAFETY: the caller passes `room` places, and null or a place for the count.
    unsafe {
        if exists() && room > 0 {
            machines.write(java_vm());
        }
        count.as_mut().into_iter().for_each(|count| *count = exists().into());
    }
    JNI_OK
}

/// Native code under `rjava` may open the home's `libjvm.so` by its path, and so load a second, idle copy of the VM.
fn listing_of_another_copy() -> Option<List> {
    let first = crate::Library::executable().symbol("JNI_GetCreatedJavaVMs")?;
    let is_another = LoadedFile::at(first)?.base != LoadedFile::own()?.base;
    // SAFETY: JNI gives the function of that name this type.
    is_another.then(|| unsafe { std::mem::transmute::<usize, List>(first) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetDefaultJavaVMInitArgs(arguments: *const JavaVMInitArgs) -> i32 {
    // SAFETY: the caller passes the structure with its version set.
    if unsafe { (*arguments).version } >= JNI_VERSION_1_2 { JNI_OK } else { JNI_ERR }
}

pub fn is_destroyed() -> bool {
    IS_DESTROYED.load(SeqCst)
}

fn exists() -> bool {
    boot::has_core_classes() && !is_destroyed()
}

fn is_alive() -> bool {
    exists() && !boot::is_halted()
}

fn current() -> Option<&'static JavaThread> {
    JavaThread::current().filter(|_| is_alive())
}

/// Has `GetEnv` ask that function about the versions that are not JNI's.
pub fn offer_other_interfaces(create: fn(i32) -> Option<Opaque>) {
    OTHER_INTERFACES.get_or_init(|| create);
}

unsafe extern "C" fn GetEnv(_: Opaque, env: *mut Env, version: i32) -> i32 {
    let is_jni = || vm().jdk.release().supports_jni(version);
    // An agent that is being loaded gets the other interfaces before there is a JNI.
    // JDWP's threads take a refusal for a fatal error. They stop anyway when they next enter the VM.
    let is_stopped_agent = |record: &JavaThread| record.details.runs_agent.get() && record.running.load(SeqCst) == 0;
    let thread = JavaThread::current().filter(|it| !is_destroyed() && !boot::is_halted() || is_stopped_agent(it));
    let (answer, status) = match thread {
        None => (std::ptr::null(), JNI_EDETACHED),
        Some(record) if is_jni() && boot::has_core_classes() => (record as Env, JNI_OK),
        Some(_) if is_jni() => (std::ptr::null(), JNI_EDETACHED),
        Some(_) if let Some(other) = OTHER_INTERFACES.get().and_then(|create| create(version)) => {
            (other as Env, JNI_OK)
        }
        Some(_) => (std::ptr::null(), JNI_EVERSION),
    };
    // SAFETY: the caller passes a place for the answer.
    unsafe { env.write(answer) };
    status
}

unsafe extern "C" fn AttachCurrentThread<const AS_DAEMON: bool>(
    _: Opaque,
    env: *mut Env,
    arguments: *const JavaVMAttachArgs,
) -> i32 {
    // SAFETY: the caller passes a place for the answer, and null or arguments with a C string and a reference.
    unsafe {
        let arguments = arguments.as_ref().filter(|arguments| arguments.version >= JNI_VERSION_1_2);
        let introduce = |t: &mut Thread| {
            let Some(arguments) = arguments else { return t.create_java_object(None, None, AS_DAEMON) };
            let name = super::Text::from_c(t, arguments.name)?.map(|name| Utf8(name).to_string());
            let group = Option::<Handle>::from_c(t, arguments.group.cast())?;
            t.create_java_object(name.as_deref(), group, AS_DAEMON)
        };
        let Some(record) = current_or_attached(introduce) else { return JNI_ERR };
        env.write(record);
    }
    JNI_OK
}

/// Leaves the thread in native code.
fn current_or_attached(introduce: impl FnOnce(&mut Thread) -> Result<()>) -> Option<&'static JavaThread> {
    if !is_alive() || current().is_some() {
        return current();
    }
    attachment::attach(introduce)
}

/// Attaches a thread that calls Java without having asked, as a daemon.
pub(crate) fn attach_until_thread_ends() -> Option<&'static JavaThread> {
    struct Detacher;

    impl Drop for Detacher {
        fn drop(&mut self) {
            DetachCurrentThread();
        }
    }

    thread_local! {
        static DETACHER: Detacher = const { Detacher };
    }
    // A call from a later destructor of the thread finds it gone, and the thread then stays attached.
    let _ = DETACHER.try_with(|_| ());
    attachment::attach(|t| t.create_java_object(None, None, true))
}

extern "C" fn DetachCurrentThread() -> i32 {
    let Some(record) = current() else { return if is_alive() { JNI_OK } else { JNI_ERR } };
    if attachment::detach(record) { JNI_OK } else { JNI_ERR }
}

extern "C" fn DestroyJavaVM() -> i32 {
    let _mode = DefaultMode::enter();
    let record = current_or_attached(|t| t.create_java_object(Some("DestroyJavaVM"), None, false));
    let Some(mut t) = record.and_then(leave_native_for_good) else { return JNI_ERR };
    t.await_other_non_daemons();
    t.take_pending();
    let _ = t.call_static("java/lang/Shutdown", "shutdown", "()V", &[]);
    t.take_pending();
    vm().hooks.observer.dying(&mut t);
    vm().hooks.observer.exiting();
    // Daemons must not run on while the process takes its libraries down.
    std::mem::forget(t.stop_the_world("Exit"));
    IS_DESTROYED.store(true, SeqCst);
    attachment::return_to_native(t);
    JNI_OK
}
