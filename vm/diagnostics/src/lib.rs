//! How the VM shows itself to the outside: signals, perf data, the attach listener, dumps and crash reports.
//!
//! The formats are `attach_protocol`'s. Start-up calls [`install_signal_handlers`], [`start`] and [`started`] in turn.

mod attach;
pub mod commands;
mod dispatcher;
pub mod dump;
pub mod faults;
mod histogram;
pub mod hprof;
mod leftovers;
pub mod out_of_memory;
pub mod perf;
mod printer;
pub mod roots;
pub mod signals;
pub mod snapshot;
mod tasks;

pub use attach::operations::load_agents_with;
pub use leftovers::remove_all as remove_leftovers;

use rjava_runtime::{Result, Thread, known};
use std::ffi::CStr;
use std::time::{SystemTime, UNIX_EPOCH};

/// To be called as soon as the VM exists. Signals that arrive before [`start`] are kept for it.
pub fn install_signal_handlers() {
    faults::install();
    attach::remove_stale_socket();
    signals::install();
}

/// To be called once threads can be started.
pub fn start(t: &mut Thread) -> Result<()> {
    if known().thread.continuation.is_some() {
        commands::register(&commands::DUMP_TO_FILE);
    }
    perf::publish(t);
    dispatcher::start(t)
}

/// To be called once the library is fully up.
pub fn started(t: &mut Thread) -> Result<()> {
    attach::listen_if_asked(t);
    perf::announce_ready();
    Ok(())
}

/// In names and commands that the user gives, `%p` stands for the pid.
fn with_pid(pattern: &str) -> String {
    pattern.replace("%p", &std::process::id().to_string())
}

/// Now, in a format of `strftime`, with `MMM` for the milliseconds.
fn local_time(format: &CStr) -> String {
    let (now, mut text) = (SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(), [0u8; 64]);
    // SAFETY: zeroes are a valid time, and `strftime` is told the buffer's size.
    let length = unsafe {
        let mut parts = std::mem::zeroed();
        libc::localtime_r(&(now.as_secs() as libc::time_t), &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &parts)
    };
    String::from_utf8_lossy(&text[..length]).replace("MMM", &format!("{:03}", now.subsec_millis()))
}
