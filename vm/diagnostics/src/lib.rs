//! How the VM shows itself to the outside: signals, perf data, the attach listener, dumps and crash reports.
//!
//! The formats are `attach_protocol`'s. Start-up calls [`install_signal_handlers`], [`start`] and [`started`] in turn.

mod attach;
mod chaining;
pub mod commands;
mod dispatcher;
pub mod dump;
pub mod faults;
mod histogram;
pub mod hprof;
mod leftovers;
pub mod out_of_memory;
pub mod output_log;
pub mod perf;
mod printer;
pub mod roots;
mod shell;
pub mod signals;
pub mod snapshot;
mod tasks;

pub use attach::operations::load_agents_with;
pub use leftovers::remove_all as remove_leftovers;

use rjava_log::local_time;
use rjava_runtime::{Result, Thread, known};

/// To be called as soon as the VM exists. Signals that arrive before [`start`] are kept for it.
pub fn install_signal_handlers() {
    let faults = signals::FAULTS.map(|signal| (signal, faults::handle as chaining::Handler));
    let harmless = signals::HARMLESS.map(|signal| (signal, signals::pass_on_or_ignore as chaining::Handler));
    faults::prepare();
    chaining::claim(faults.into_iter().chain(harmless));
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

/// To be called when the process is about to end in good order.
pub fn finish() {
    perf::save_if_asked();
    output_log::close();
    leftovers::remove_all();
}

/// In names and commands that the user gives, `%p` stands for the pid, and `%%` for `%`.
fn with_pid(pattern: &str) -> String {
    let pid = std::process::id().to_string();
    pattern.split("%%").map(|part| part.replace("%p", &pid)).collect::<Vec<_>>().join("%")
}

fn path_with_pid(pattern: &str) -> std::path::PathBuf {
    rjava_host::text::to_path(&with_pid(pattern))
}
