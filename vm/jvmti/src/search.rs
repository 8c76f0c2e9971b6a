//! Where classes and native methods are looked for.

use crate::arguments::Array;
use crate::environment::{Environment, environments};
use crate::error::{Error, Result, require};
use crate::phase::Phase;
use rjava_jdk::ClassPathEntry;
use rjava_locks::{Mutex, rank};
use rjava_natives::{jni, properties};
use rjava_runtime::loading::boot_loader;
use rjava_runtime::{Exception, Thread};
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const CLASS_PATH: &str = "java.class.path";

type Prefixes = Vec<Vec<u8>>;

/// By the address of their environment.
static PREFIXES: Mutex<rank::AgentInterests, Vec<(usize, Prefixes)>> = Mutex::new(Vec::new());

functions! {
    fn AddToBootstrapClassLoaderSearch(env, t; segment: &'static CStr) {
        if env.phase() == Phase::OnLoad {
            boot_loader::append_before_start(std::env::split_paths(path_of(segment)));
        } else {
            boot_loader::append(open_jar(t, segment)?);
        }
        Ok(())
    }

    fn AddToSystemClassLoaderSearch(env, t; segment: &'static CStr) {
        if env.phase() != Phase::OnLoad {
            return append_to_system_loader(t, segment);
        }
        let old = properties::get(CLASS_PATH).filter(|old| !old.is_empty()).map_or(String::new(), |old| old + ":");
        properties::replace(CLASS_PATH, old + &rjava_host::text::from_bytes(segment.to_bytes()));
        Ok(())
    }

    fn SetNativeMethodPrefix(env; prefix: Option<&'static CStr>) {
        set_prefixes(env, prefix.iter().map(|prefix| prefix.to_bytes().to_vec()).collect());
        Ok(())
    }

    fn SetNativeMethodPrefixes(env; count: i32, prefixes: Array<*const c_char>) {
        let read = |&prefix: &*const c_char| {
            require(!prefix.is_null(), Error::NullPointer)?;
            // SAFETY: the agent passes C strings.
            Ok(unsafe { CStr::from_ptr(prefix) }.to_bytes().to_vec())
        };
        set_prefixes(env, prefixes.with_length(count)?.iter().map(read).collect::<Result<_>>()?);
        Ok(())
    }
}

/// Those of all environments count, in the order in which their transformations apply.
pub(crate) fn set_prefixes(env: &Environment, prefixes: Prefixes) {
    let mut all = PREFIXES.lock();
    all.retain(|(owner, _)| *owner != env.address());
    all.extend((!prefixes.is_empty()).then_some((env.address(), prefixes)));
    let of = |env: &Environment| all.iter().find(|(owner, _)| *owner == env.address()).map(|(_, own)| own.clone());
    let (late, early): (Vec<_>, Vec<_>) = environments().partition(|env| env.retransforms());
    jni::set_native_prefixes(early.into_iter().chain(late).filter_map(of).flatten().collect());
}

fn append_to_system_loader(t: &mut Thread, segment: &CStr) -> Result {
    open_jar(t, segment)?;
    let loader = t.call_static("java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;", &[])?;
    let (loader, path) = (t.non_null(loader.object())?, t.new_string(&segment.to_string_lossy())?);
    match t.call_virtual(loader, "appendToClassPathForInstrumentation", "(Ljava/lang/String;)V", &[path.into()]) {
        Ok(_) => Ok(()),
        Err(_) if t.is_pending(Exception::NoSuchMethod) => Err(Error::ClassLoaderUnsupported),
        Err(thrown) => Err(thrown.into()),
    }
}

/// A running VM takes no folder.
fn open_jar(t: &mut Thread, segment: &CStr) -> Result<ClassPathEntry> {
    let path = path_of(segment);
    t.blocking(|| ClassPathEntry::open(path).ok().filter(|_| path.is_file())).ok_or(Error::IllegalArgument)
}

fn path_of(segment: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(segment.to_bytes()))
}
