//! Loading native libraries, and the small services that the JDK's own ask for.

use crate::bridge::{Opaque, enter_current};
use crate::platform_text;
use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;
use rjava_host::text::from_bytes;
use rjava_locks::{Mutex, rank};
use rjava_runtime::Exception::UnsatisfiedLink;
use rjava_runtime::object::strings;
use rjava_runtime::{throw, vm};
use std::ffi::{CStr, CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

static LIBJAVA: OnceLock<Library> = OnceLock::new();
static AGENTS: Mutex<rank::Leaf, Vec<Library>> = Mutex::new(Vec::new());

/// A library that stays open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Library(usize);

impl Library {
    /// An error is the system's message.
    pub fn open(path: &Path) -> Result<Library, String> {
        open(&c_path(path)?).map(|handle| Library(handle.expose_provenance()))
    }

    /// The program and what it is linked with.
    pub fn executable() -> Library {
        // SAFETY: null names the program, which is loaded.
        Library(unsafe { libc::dlopen(std::ptr::null(), libc::RTLD_LAZY) }.expose_provenance())
    }

    pub fn symbol(self, name: &str) -> Option<usize> {
        let name = CString::new(name).ok()?;
        // SAFETY: the handle is open for good, and the name is NUL-terminated.
        let address = unsafe { libc::dlsym(self.0 as Opaque, name.as_ptr()) };
        (!address.is_null()).then_some(address.expose_provenance())
    }

    /// As an agent's library does: to the classes of every loader.
    pub fn offer_native_methods(self) {
        AGENTS.lock().push(self);
    }
}

/// Loads the JDK's `libjava.so`, whose natives the library uses before it can load anything itself.
pub fn load_libjava() -> Result<(), String> {
    open_own("java").map(|library| _ = LIBJAVA.set(library))
}

fn open_own(name: &str) -> Result<Library, String> {
    Library::open(&vm().jdk.library_path(name))
}

pub fn java_symbol(name: &str) -> Option<usize> {
    LIBJAVA.get()?.symbol(name)
}

pub fn agent_symbol(name: &str) -> Option<usize> {
    let agents = AGENTS.lock().clone();
    agents.iter().find_map(|library| library.symbol(name))
}

/// `java` carries the JDK's library folder as its run path, so any library may need those in it by name alone. Here the
/// JDK is not known until the VM runs. So what the loader misses is loaded from there, and is then found by its soname.
fn open(path: &CStr) -> Result<Opaque, String> {
    // The Vector API then does without it, and the optimizer has formulas of its own.
    if path.to_bytes().ends_with(b"/libjsvml.so") {
        return Err("this library is a part of HotSpot".into());
    }
    let mut supplied = Vec::new();
    loop {
        let error = match open_directly(path) {
            Ok(handle) => return Ok(handle),
            Err(error) => error,
        };
        // In any language, the message starts with the name of the file at fault.
        let name = error.split_once(": ").map(|(name, _)| name).filter(|name| !name.contains('/'));
        let in_jdk = name.map(|name| vm().jdk.native_libraries().join(name)).filter(|file| file.is_file());
        let Some(file) = in_jdk.filter(|file| !supplied.contains(file)) else { return Err(error) };
        open_directly(&c_path(&file)?)?;
        supplied.push(file);
    }
}

fn c_path(path: &Path) -> Result<CString, String> {
    CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())
}

fn open_directly(path: &CStr) -> Result<Opaque, String> {
    // SAFETY: running a library's initializers is what the program asked for. A failure leaves a message.
    unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        if handle.is_null() { Err(from_bytes(CStr::from_ptr(libc::dlerror()).to_bytes())) } else { Ok(handle) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, should_throw: u8) -> Opaque {
    // SAFETY: the caller passes a C string.
    let path = unsafe { CStr::from_ptr(path) };
    match open(path) {
        Ok(handle) => handle,
        Err(_) if should_throw == 0 && vm().contract().library_loads_may_be_quiet => std::ptr::null_mut(),
        Err(reason) => enter_current::<Opaque>(|t| {
            let message = platform_text::to_java(t, &format!("{}: {reason}", from_bytes(path.to_bytes())))?;
            let message = strings::to_string(message.get(t));
            throw!(t, UnsatisfiedLink, "{message}")
        }),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(handle: Opaque) {
    // SAFETY: the caller passes a handle from `JVM_LoadLibrary`, once.
    unsafe { libc::dlclose(handle) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(handle: Opaque, name: *const c_char) -> Opaque {
    // SAFETY: the caller passes an open handle and a C string.
    unsafe { libc::dlsym(handle, name) }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> u8 {
    vm().jdk.release().supports_jni(version).into()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> Opaque {
    open_own("zip").map_or(0, |library| library.0) as Opaque
}

/// Paths need no conversion on Linux.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_: Box<RawMutex>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the caller has entered it.
    unsafe { monitor.unlock() };
}
