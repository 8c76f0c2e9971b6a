//! The tests of a running rjava that need what not every machine has: other JDKs, much memory, or namespaces.
//! One that cannot run is reported as ignored, which the standard harness could decide only when compiling.

mod container;
mod each_jdk;
#[path = "../hprof.rs"]
mod hprof;
#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../lab.rs"]
mod lab;
mod large_heap;
mod locked_memory;
#[path = "../logged.rs"]
mod logged;
mod logs;
mod own_tmp;
#[path = "../../support/mod.rs"]
mod support;
mod virtual_threads;

use lab::*;
use libtest_mimic::{Arguments, Trial};
use std::path::Path;
use std::process::ExitCode;
use support::EACH_JDK;

fn main() -> ExitCode {
    let trials = each_jdk::trials()
        .into_iter()
        .chain(large_heap::trials())
        .chain(container::trials())
        .chain(locked_memory::trials())
        .chain(logs::trials())
        .chain(own_tmp::trials())
        .chain(virtual_threads::trials());
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// Ignored if there is no test to run.
fn trial(name: String, test: Option<impl FnOnce() + Send + 'static>) -> Trial {
    let is_ignored = test.is_none();
    Trial::test(name, || test.map(|test| test()).ok_or("it cannot run here".into())).with_ignored_flag(is_ignored)
}

/// A trial for each of these releases. The test gets the release and the JDK's home.
fn on_releases(name: &str, releases: &[u32], test: fn(u32, &Path)) -> Vec<Trial> {
    let on = |&release: &u32| {
        let jdk = EACH_JDK.iter().find(|(installed, _)| *installed == release);
        trial(format!("{name} on {release}"), jdk.map(|(_, home)| move || test(release, home)))
    };
    releases.iter().map(on).collect()
}
