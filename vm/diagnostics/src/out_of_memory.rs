//! What the user has asked to happen at the first `OutOfMemoryError`.

use crate::{faults, hprof, with_pid};
use rjava_locks::{Mutex, rank};
use rjava_runtime::{Thread, print, vm};
use std::process::Command;

/// Threads that meet later errors wait until this is done.
pub fn react(t: &mut Thread, what: &str) {
    static HAS_REACTED: Mutex<rank::Exhaustion, bool> = Mutex::new(false);
    let mut has_reacted = t.acquire(&HAS_REACTED);
    if std::mem::replace(&mut *has_reacted, true) {
        return;
    }
    // A JNI function may be allocating.
    let _mode = rjava_arch::float_mode::DefaultMode::enter();
    let (flags, error) = (&vm().options.flags, format!("java.lang.OutOfMemoryError: {what}"));
    if flags.heap_dump_on_out_of_memory_error.get() {
        t.blocking(|| print(format!("{error}\n").as_bytes()));
        hprof::dump_on_exhaustion(t);
    }
    if !flags.on_out_of_memory_error.0.is_empty() {
        t.blocking(|| run(&with_pid(&flags.on_out_of_memory_error.0), &error));
    }
    if flags.crash_on_out_of_memory_error {
        t.blocking(|| print(format!("Aborting due to {error}\n").as_bytes()));
        faults::crash(format_args!("{error}"), None);
    }
}

fn run(script: &str, error: &str) {
    print(format!("#\n# {error}\n#   Executing /bin/sh -c \"{script}\"...\n").as_bytes());
    if let Err(cause) = Command::new("/bin/sh").args(["-c", script]).status() {
        print(format!("# It could not be run: {cause}\n").as_bytes());
    }
}
