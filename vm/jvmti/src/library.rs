//! Finding an agent's library, and calling its entry points.

use jni_sys::JavaVM;
use rjava_host::text;
use rjava_natives::{Library, jni, properties};
use rjava_options::AgentOption;
use rjava_runtime::Thread;
use std::ffi::{CString, c_char, c_void};
use std::path::Path;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct AgentLibrary {
    pub library: Library,
    /// What the names of its entry points end in: `_L` if it is linked into the executable as `L`.
    suffix: String,
}

impl AgentLibrary {
    /// An agent that is part of the executable is known by having one of `entries`. An error is the system's message.
    pub(crate) fn open(agent: &AgentOption, entries: &[&str]) -> Result<AgentLibrary, String> {
        let linked = AgentLibrary { library: Library::executable(), suffix: format!("_{}", bare_name(agent)) };
        if entries.iter().any(|entry| linked.has(entry)) {
            return Ok(linked);
        }
        let library =
            if agent.is_path { Library::open(&text::to_path(&agent.library)) } else { search(&agent.library) }?;
        Ok(AgentLibrary { library, suffix: String::new() })
    }

    pub(crate) fn has(&self, entry: &str) -> bool {
        self.find(entry).is_some()
    }

    /// Calls `Agent_OnLoad` or its like. `None` if there is no such function.
    pub(crate) fn call(&self, t: &mut Thread, entry: &str, options: Option<&str>) -> Option<i32> {
        type Entry = unsafe extern "C" fn(*mut JavaVM, *mut c_char, *mut c_void) -> i32;
        let function = self.find(entry)?;
        // Agents keep the text, and write into it.
        let options =
            options.and_then(|it| CString::new(text::to_os(it)).ok()).map_or(std::ptr::null_mut(), CString::into_raw);
        // SAFETY: a function of such a name takes these arguments, or the first alone.
        let call =
            || unsafe { std::mem::transmute::<usize, Entry>(function)(jni::java_vm(), options, std::ptr::null_mut()) };
        Some(t.scope(|t| crate::events::run_agent(t, |t| t.natively(call))))
    }

    fn find(&self, entry: &str) -> Option<usize> {
        self.library.symbol(&format!("{entry}{}", self.suffix))
    }
}

/// The JDK's libraries come before those that the system's loader finds.
fn search(name: &str) -> Result<Library, String> {
    let (file, folders) = (format!("lib{name}.so"), properties::get("sun.boot.library.path").unwrap_or_default());
    let (file, folders) = (text::to_path(&file), text::to_os_string(&folders));
    let in_jdk = std::env::split_paths(&folders).find_map(|folder| Library::open(&folder.join(&file)).ok());
    in_jdk.map_or_else(|| Library::open(&file), Ok)
}

fn bare_name(agent: &AgentOption) -> &str {
    let file = Path::new(&agent.library).file_name().and_then(|file| file.to_str()).filter(|_| agent.is_path);
    file.and_then(|file| file.strip_prefix("lib")?.strip_suffix(".so")).unwrap_or(&agent.library)
}
