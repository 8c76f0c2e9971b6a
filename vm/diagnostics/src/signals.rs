//! Asynchronous signals. A handler only counts its signal and wakes the dispatcher, which does the work.
//!
//! No signal is blocked or ignored on the VM's behalf, since child processes would inherit that.
//!
//! Signals are plain numbers, and actions go through `libc`: `nix` has no real-time signals, and cannot read an action.

use libc::{SIG_IGN, SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int, sighandler_t};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{SigSet, Signal};
use rjava_runtime::threads::Event;
use rjava_runtime::vm;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Instant;

/// What `jdk.internal.misc.Signal` passes, and gets back, for "call `Signal.dispatch`".
const DISPATCH_TO_JAVA: sighandler_t = 2;
const SHUTDOWN: [c_int; 3] = [SIGHUP, SIGINT, SIGTERM];
/// A thread that runs Java code must not have these blocked.
pub const FAULTS: [Signal; 4] = [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE];
/// The failed call's error code says all there is to say about these.
pub(crate) const HARMLESS: [Signal; 2] = [Signal::SIGPIPE, Signal::SIGXFSZ];

/// By signal number.
static PENDING: [AtomicU32; 65] = [const { AtomicU32::new(0) }; _];
static ARRIVED: Event = Event::new();

pub(crate) fn install() {
    if !vm().options.flags.reduce_signal_usage {
        set_handler(SIGQUIT, queueing_handler());
    }
    map_marker();
}

pub(crate) extern "C" fn pass_on_or_ignore(signal: c_int, info: *mut libc::siginfo_t, context: *mut libc::c_void) {
    crate::chaining::pass_on(signal, info, context);
}

/// Shows in `/proc/PID/maps` that this process is a JVM, and that its signal dispositions are final.
fn map_marker() {
    if let Ok(file) = memfd_create(attach_protocol::RJAVA_MARKER, MFdFlags::MFD_CLOEXEC) {
        // SAFETY: the mapping is never read.
        std::mem::forget(unsafe { memmap2::MmapOptions::new().len(1).map(&file) });
    }
}

/// The number of a signal such as `TERM`.
pub fn number_of(name: &[u8]) -> Option<c_int> {
    let name = str::from_utf8(name).ok()?;
    let signal = match name.strip_prefix("SIG").unwrap_or(name) {
        "IOT" => Signal::SIGABRT,
        "POLL" => Signal::SIGIO,
        name => format!("SIG{name}").parse().ok()?,
    };
    Some(signal as c_int)
}

pub(crate) fn name_of(signal: c_int) -> &'static str {
    Signal::try_from(signal).map_or("a signal", Signal::as_str)
}

/// `Signal.handle`. Returns the previous handler, or `None` if Java code may not have this signal.
///
/// # Safety
/// `handler` is 0, 1, 2 or the address of a signal handler.
pub unsafe fn register(signal: c_int, handler: sighandler_t) -> Option<sighandler_t> {
    let is_shutdown = SHUTDOWN.contains(&signal);
    let is_fault = FAULTS.iter().any(|&fault| fault as c_int == signal);
    if signal == SIGQUIT || is_fault || is_shutdown && vm().options.flags.reduce_signal_usage {
        return None;
    }
    // As under `nohup`.
    if is_shutdown && is_ignored(signal) {
        return Some(SIG_IGN);
    }
    let previous = set_handler(signal, if handler == DISPATCH_TO_JAVA { queueing_handler() } else { handler })?;
    Some(if previous == queueing_handler() { DISPATCH_TO_JAVA } else { previous })
}

/// `Signal.raise`. Refuses a signal that the VM was told to leave alone.
pub fn raise(signal: c_int) -> bool {
    let is_shutdown = SHUTDOWN.contains(&signal);
    if (is_shutdown || signal == SIGQUIT) && vm().options.flags.reduce_signal_usage || is_shutdown && is_ignored(signal)
    {
        return false;
    }
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(signal) == 0 }
}

/// Returns early, perhaps without a reason, when a signal arrives.
pub(crate) fn await_arrival(deadline: Option<Instant>) {
    ARRIVED.wait(deadline);
}

pub(crate) fn take_pending() -> Option<c_int> {
    let take = |count: &AtomicU32| count.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)).is_ok();
    PENDING.iter().position(take).map(|signal| signal as c_int)
}

/// Lets the calling thread receive these signals, even if the parent process had them blocked.
pub(crate) fn unblock(signals: impl IntoIterator<Item = Signal>) {
    let _ = SigSet::from_iter(signals).thread_unblock();
}

fn queueing_handler() -> sighandler_t {
    // Never inlined or duplicated, since it is recognized by its address.
    static HANDLER: extern "C" fn(c_int) = queue;

    extern "C" fn queue(signal: c_int) {
        PENDING[signal as usize].fetch_add(1, SeqCst);
        // Waking a futex cannot fail, so `errno` is safe.
        ARRIVED.signal();
    }
    HANDLER as sighandler_t
}

fn is_ignored(signal: c_int) -> bool {
    exchange_action(signal, None).is_some_and(|action| action.sa_sigaction == SIG_IGN)
}

pub(crate) fn set_handler(signal: c_int, handler: sighandler_t) -> Option<sighandler_t> {
    exchange_action(signal, Some((handler, libc::SA_RESTART))).map(|previous| previous.sa_sigaction)
}

/// Sets a handler and its flags, if given, and returns what was in place.
pub(crate) fn exchange_action(signal: c_int, new: Option<(sighandler_t, c_int)>) -> Option<libc::sigaction> {
    // SAFETY: zeroes are a valid action. Callers pass a handler that fits the flags.
    unsafe {
        let mut previous: libc::sigaction = std::mem::zeroed();
        // A profiler's handler could make nothing of the registers of one of ours.
        let sa_mask = *SigSet::from_iter([Signal::SIGPROF, Signal::SIGVTALRM]).as_ref();
        let new = new.map(|(sa_sigaction, sa_flags)| libc::sigaction { sa_sigaction, sa_flags, sa_mask, ..previous });
        let new = new.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        (libc::sigaction(signal, new, &mut previous) == 0).then_some(previous)
    }
}
