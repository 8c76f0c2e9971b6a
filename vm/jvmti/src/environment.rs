//! A `jvmtiEnv`: one agent's capabilities, callbacks and storage.

use crate::arguments::Out;
use crate::capabilities::{Capability, Held};
use crate::error::{self, Error};
use crate::events::enabling::{self, Interests};
use crate::heap::tags::Tags;
use crate::memory::text_for_agent;
use crate::phase::Phase;
use rjava_runtime::log::{self, Verbose};
use rjava_runtime::vm;
use std::ffi::{c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

const INTERFACE_MASK: i32 = 0x7000_0000;
const INTERFACE_JVMTI: i32 = 0x3000_0000;
/// `JVMTI_JLOCATION_JVMBCI`.
const LOCATIONS_ARE_BCIS: i32 = 1;

/// Never freed, since an event may be on its way when the agent disposes of it.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Environment {
    /// First, so that the record's address is a `jvmtiEnv *`.
    functions: usize,
    /// The one that the agent has asked for, without the interface's bits.
    pub version: i32,
    is_disposed: AtomicBool,
    storage: AtomicUsize,
    pub capabilities: Held,
    pub interests: Interests,
    pub tags: Tags,
    pub settled_to_retransform: OnceLock<bool>,
    next: OnceLock<&'static Environment>,
}

static FIRST: OnceLock<&'static Environment> = OnceLock::new();

/// What `GetEnv` gives for a version that is not one of JNI's. `None` if we do not offer it.
pub fn new_environment(version: i32) -> Option<*mut c_void> {
    let (major, minor) = (version >> 16 & 0xfff, version >> 8 & 0xff);
    let is_offered = match major {
        1 => minor <= 2,
        9 | 11 => minor == 0,
        _ => major >= 13,
    };
    let is_too_new = version & !0xff > newest_version() | 0xff00;
    if version & INTERFACE_MASK != INTERFACE_JVMTI || !is_offered || is_too_new || Phase::current() == Phase::Dead {
        return None;
    }
    let functions = crate::table::function_table().as_ptr().expose_provenance();
    let created = Environment { functions, version: version & !INTERFACE_MASK, ..Environment::default() };
    let (created, mut link): (&'static Environment, _) = (Box::leak(Box::new(created)), &FIRST);
    while link.set(created).is_err() {
        link = &link.wait().next;
    }
    Some(created.address() as *mut c_void)
}

fn newest_version() -> i32 {
    INTERFACE_JVMTI | vm().jdk.release().newest_jvmti_version()
}

/// Those in use, oldest first.
pub(crate) fn environments() -> impl Iterator<Item = &'static Environment> + Clone {
    std::iter::successors(FIRST.get(), |env| env.next.get()).copied().filter(|env| !env.is_disposed.load(SeqCst))
}

impl Environment {
    /// `None` unless the address is that of an environment in use.
    pub(crate) fn at(address: usize) -> Option<&'static Environment> {
        environments().find(|env| env.address() == address)
    }

    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// The phase as this agent sees it.
    pub(crate) fn phase(&self) -> Phase {
        match Phase::current() {
            Phase::EarlyStart if !self.can(Capability::GenerateEarlyVmstart) => Phase::Primordial,
            phase => phase,
        }
    }
}

functions! {
    fn DisposeEnvironment(env, t;) {
        env.is_disposed.store(true, SeqCst);
        crate::search::set_prefixes(env, Vec::new());
        env.tags.forget();
        enabling::update(t);
        Ok(())
    }

    fn GetEnvironmentLocalStorage(env; data: Out<usize>) {
        data.set(env.storage.load(SeqCst))
    }

    fn SetEnvironmentLocalStorage(env; data: usize) {
        env.storage.store(data, SeqCst);
        Ok(())
    }

    fn GetPhase(env; phase: Out<i32>) {
        phase.set(env.phase().code())
    }

    fn GetVersionNumber(_env; version: Out<i32>) {
        version.set(newest_version())
    }

    fn GetErrorName(_env; code: i32, name: Out<*mut c_char>) {
        name.set(text_for_agent(error::name_of(code).ok_or(Error::IllegalArgument)?.as_bytes())?)
    }

    fn GetJLocationFormat(_env; format: Out<i32>) {
        format.set(LOCATIONS_ARE_BCIS)
    }

    fn SetVerboseFlag(_env; flag: i32, is_on: bool) {
        match flag {
            1 => _ = log::set_verbose(Verbose::Gc, is_on),
            2 => _ = log::set_verbose(Verbose::Class, is_on),
            4 => _ = log::set_verbose(Verbose::Jni, is_on),
            // There is no other output.
            0 => {}
            _ => return Err(Error::IllegalArgument),
        }
        Ok(())
    }
}
