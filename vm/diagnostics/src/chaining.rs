//! Native code's handlers for the signals that the VM needs: those that were there before it, and those that the JDK's
//! `libjsig.so` has held back since. That library, if it is preloaded, stands in for `sigaction`.

use crate::faults::module_of;
use crate::signals;
use libc::{SIG_DFL, SIG_IGN, c_int, c_void, sigaction, sighandler_t, siginfo_t};
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use rjava_runtime::vm;
use std::ffi::CStr;
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

pub(crate) type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// By signal number, with whether the handler is that of Rust's own runtime, which would only end the process.
static PREVIOUS: [OnceLock<(sigaction, bool)>; 32] = [const { OnceLock::new() }; _];
static HELD_BACK: OnceLock<extern "C" fn(c_int) -> Option<&'static sigaction>> = OnceLock::new();

/// Installs a handler that native code cannot replace while `libjsig.so` is there. To be called once.
pub(crate) fn claim(handlers: impl Iterator<Item = (Signal, Handler)>) {
    let interposer = find(c"JVM_begin_signal_setting")
        .and_then(|begin| Some([begin, find(c"JVM_end_signal_setting")?, find(c"JVM_get_signal_action")?]));
    // SAFETY: the first two take nothing, and the third has the type of `HELD_BACK`.
    let call = |function| unsafe { transmute::<usize, extern "C" fn()>(function)() };
    if let Some([begin, _, held_back]) = interposer {
        // SAFETY: as above.
        HELD_BACK.get_or_init(|| unsafe {
            transmute::<usize, extern "C" fn(c_int) -> Option<&'static sigaction>>(held_back)
        });
        call(begin);
    }
    for (signal, handler) in handlers {
        let flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        if let Some(previous) = signals::exchange_action(signal as c_int, Some((handler as sighandler_t, flags))) {
            let is_own =
                previous.sa_sigaction > SIG_IGN && module_of(previous.sa_sigaction) == module_of(handler as usize);
            PREVIOUS[signal as usize].get_or_init(|| (previous, is_own));
        }
    }
    if let Some([_, end, _]) = interposer {
        call(end);
    }
}

/// Runs native code's handler, as the kernel would have. Returns whether there is one.
pub(crate) fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) -> bool {
    let Some(action) = foreign_action(signal) else { return false };
    // SAFETY: the set is initialized.
    let mut blocked = unsafe { SigSet::from_sigset_t_unchecked(action.sa_mask) };
    let own = Signal::try_from(signal).ok();
    if action.sa_flags & libc::SA_NODEFER == 0 {
        blocked.extend(own);
    } else {
        signals::unblock(own);
    }
    let before = blocked.thread_swap_mask(SigmaskHow::SIG_BLOCK);
    // SAFETY: it was given as a handler. One that takes the signal alone ignores the other two registers.
    let handler = unsafe { transmute::<usize, Handler>(action.sa_sigaction) };
    handler(signal, info, context);
    let _ = before.map(|mask| mask.thread_set_mask());
    true
}

fn foreign_action(signal: c_int) -> Option<sigaction> {
    /// A bit for each signal whose handler has asked to run only once, and has.
    static SPENT: AtomicU32 = AtomicU32::new(0);
    let (previous, is_own) = PREVIOUS.get(signal as usize)?.get().filter(|_| vm().options.flags.use_signal_chaining)?;
    let action = *HELD_BACK.get().and_then(|held_back| held_back(signal)).unwrap_or(previous);
    if matches!(action.sa_sigaction, SIG_DFL | SIG_IGN) || *is_own && action.sa_sigaction == previous.sa_sigaction {
        return None;
    }
    let is_spent = action.sa_flags & libc::SA_RESETHAND != 0 && SPENT.fetch_or(1 << signal, SeqCst) & 1 << signal != 0;
    (!is_spent).then_some(action)
}

/// The executable's calls of `signal` are linked to this. Rust's runtime makes one before `main`, and `libjsig.so` would
/// print a warning about it.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    signals::set_handler(signal, handler).unwrap_or(libc::SIG_ERR)
}

fn find(name: &CStr) -> Option<usize> {
    // SAFETY: the name is a C string.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address.expose_provenance())
}
