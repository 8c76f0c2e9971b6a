//! The files that must not outlive the process.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

pub struct Leftover(OnceLock<CString>);

pub static PERF_FILE: Leftover = Leftover(OnceLock::new());
pub static SOCKET: Leftover = Leftover(OnceLock::new());

impl Leftover {
    pub fn is_at(&self, path: &Path) {
        self.0.get_or_init(|| CString::new(path.as_os_str().as_bytes()).unwrap_or_default());
    }
}

/// Safe to call in a signal handler.
pub fn remove_all() {
    for path in [&PERF_FILE, &SOCKET].into_iter().filter_map(|leftover| leftover.0.get()) {
        let _ = nix::unistd::unlink(path.as_c_str());
    }
}
