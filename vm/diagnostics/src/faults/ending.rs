//! What follows a crash report, however far that got: `-XX:OnError`, and the end of the process.

use super::destination::Descriptor;
use crate::shell::Script;
use crate::{leftovers, signals};
use nix::sys::signal::Signal;
use nix::unistd::alarm;
use rjava_runtime::vm;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

static ON_ERROR: OnceLock<Script> = OnceLock::new();

pub(super) fn prepare() {
    let flags = &vm().options.flags;
    if !flags.on_error.0.is_empty() && !flags.suppress_fatal_error_message {
        ON_ERROR.get_or_init(|| Script::new("OnError", &flags.on_error.0));
    }
}

/// Has [`end`] called after that time, by whichever thread can.
pub(super) fn end_within(seconds: u32) {
    extern "C" fn on_alarm(_: libc::c_int) {
        end()
    }
    signals::exchange_action(libc::SIGALRM, Some((on_alarm as *const () as usize, 0)));
    signals::unblock([Signal::SIGALRM]);
    alarm::set(seconds);
}

/// Allocates nothing. The commands may take as long as they like: one may be a debugger.
pub(super) fn end() -> ! {
    /// The kernel's id of the thread that came first.
    static ENDER: AtomicI32 = AtomicI32::new(0);
    let own_id = nix::unistd::gettid().as_raw();
    let is_first = match ENDER.compare_exchange(0, own_id, SeqCst, SeqCst) {
        Ok(_) => true,
        Err(first) if first == own_id => false,
        Err(_) => wait_for_end(),
    };
    alarm::cancel();
    // The commands would inherit the mask of a signal handler.
    signals::unblock(Signal::iterator());
    if let Some(script) = ON_ERROR.get().filter(|_| is_first) {
        script.run(|text| _ = { Descriptor::OUT }.write_all(text));
    }
    // A command may have attached.
    leftovers::remove_all();
    signals::exchange_action(libc::SIGABRT, Some((libc::SIG_DFL, 0)));
    if vm().options.flags.create_coredump_on_crash { rjava_host::abort() } else { rjava_host::fail_at_once() }
}

pub(super) fn wait_for_end() -> ! {
    loop {
        nix::unistd::pause();
    }
}
