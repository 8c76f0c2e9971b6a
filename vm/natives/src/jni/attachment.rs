//! Threads that native code has started: what changes when one comes into the VM, and is put back when it leaves.
//!
//! Libraries often start their threads with every signal blocked, and the kernel ends a process whose fault it cannot
//! deliver. Compiled code faults on null, so those signals are unblocked for as long as the thread is attached.

use nix::sys::signal::{SigSet, SigmaskHow};
use rjava_arch::float_mode::DefaultMode;
use rjava_diagnostics::signals::FAULTS;
use rjava_runtime::execution::frames::frames;
use rjava_runtime::threads::lifecycle;
use rjava_runtime::{JavaThread, Result, Thread};
use std::cell::Cell;

thread_local! {
    /// Those of `FAULTS` that the thread had blocked. It needs no destructor, so a thread can detach in one.
    static UNBLOCKED: Cell<Option<SigSet>> = const { Cell::new(None) };
}

/// Attaches the calling thread by `attach`, and leaves it in native code.
pub fn attach_with(attach: impl FnOnce() -> Thread) -> &'static JavaThread {
    let _mode = DefaultMode::enter();
    unblock_faults();
    return_to_native(attach())
}

/// The same for a VM that is up. `introduce` gives the thread its `java.lang.Thread`; if it fails, so does this.
pub(crate) fn attach(introduce: impl FnOnce(&mut Thread) -> Result<()>) -> Option<&'static JavaThread> {
    let mut is_introduced = true;
    let record = attach_with(|| {
        let mut t = lifecycle::attach();
        if let Err(thrown) = t.scope(introduce) {
            t.catch(thrown);
            is_introduced = false;
        }
        t
    });
    if !is_introduced {
        detach(record);
        return None;
    }
    Some(record)
}

/// Returns false, with the thread still attached, if Java code has called the native code that asks.
pub(super) fn detach(record: &'static JavaThread) -> bool {
    let _mode = DefaultMode::enter();
    let Some(t) = leave_native_for_good(record) else { return false };
    t.detach();
    if let Some(signals) = UNBLOCKED.take() {
        let _ = signals.thread_block();
    }
    true
}

/// `None`, with the thread still in native code, if Java code has called that code.
pub(super) fn leave_native_for_good(record: &'static JavaThread) -> Option<Thread> {
    // SAFETY: callers pass the current thread's record. Without a Java frame it has no other `Thread`, and with one
    // this one ends at once.
    let t = unsafe { Thread::resume(record) };
    if frames(record).next().is_some() {
        return_to_native(t);
        return None;
    }
    record.details.in_native.set(false);
    Some(t)
}

pub(super) fn return_to_native(t: Thread) -> &'static JavaThread {
    let record = t.record();
    record.details.in_native.set(true);
    // SAFETY: the thread has been given up.
    unsafe { record.stop_running() };
    record
}

fn unblock_faults() {
    let Ok(before) = SigSet::from_iter(FAULTS).thread_swap_mask(SigmaskHow::SIG_UNBLOCK) else { return };
    if FAULTS.iter().any(|&signal| before.contains(signal)) {
        UNBLOCKED.set(Some(FAULTS.into_iter().filter(|&signal| before.contains(signal)).collect()));
    }
}
