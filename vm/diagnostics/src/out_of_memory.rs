//! What the user has asked to happen at the first `OutOfMemoryError`.

use crate::shell::Script;
use crate::{faults, hprof};
use rjava_locks::{Mutex, rank};
use rjava_runtime::{Thread, print, vm};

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
        hprof::automatic::on_exhaustion(t);
    }
    if !flags.on_out_of_memory_error.0.is_empty() {
        t.blocking(|| {
            print(format!("#\n# {error}\n").as_bytes());
            Script::new("OnOutOfMemoryError", &flags.on_out_of_memory_error.0).run(print);
        });
    }
    if flags.crash_on_out_of_memory_error {
        t.blocking(|| print(format!("Aborting due to {error}\n").as_bytes()));
        faults::crash(format_args!("{error}"), None);
    }
}
