//! Synchronous signals. A fault goes to the first of these that wants it: a claimant, `Unsafe`, the handler that the
//! process had before, the crash report.

mod instruction;
mod report;

pub(crate) use report::crash;

use crate::signals::{self, FAULTS};
use libc::{c_int, c_void, siginfo_t, ucontext_t};
use rjava_arch::address_map::CODE;
use rjava_runtime::JavaThread;
use rjava_runtime::execution::frames::{Frame, frames_on_stack};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

/// Runs in the signal handler. It returns true if it has dealt with the fault, usually by changing the registers.
pub type Claimant = fn(signal: c_int, context: &mut ucontext_t) -> bool;

static CLAIMANTS: [OnceLock<Claimant>; 4] = [const { OnceLock::new() }; _];
/// Parallel to `FAULTS`.
static PREVIOUS: [OnceLock<libc::sigaction>; FAULTS.len()] = [const { OnceLock::new() }; _];

pub fn add_claimant(claimant: Claimant) {
    assert!(CLAIMANTS.iter().any(|slot| slot.set(claimant).is_ok()), "too many claimants of faults");
}

pub(crate) fn install() {
    let handler = handle as *const () as usize;
    for (signal, slot) in FAULTS.into_iter().zip(&PREVIOUS) {
        let previous = signals::exchange_action(signal as c_int, Some((handler, libc::SA_SIGINFO | libc::SA_ONSTACK)));
        // The handler of Rust's own runtime would only end the process without a report.
        let is_foreign =
            |it: &libc::sigaction| it.sa_sigaction > libc::SIG_IGN && module_of(it.sa_sigaction) != module_of(handler);
        previous.filter(is_foreign).inspect(|previous| _ = slot.set(*previous));
    }
    if signals::exchange_action(libc::SIGABRT, None).is_some_and(|it| it.sa_sigaction == libc::SIG_DFL) {
        signals::exchange_action(libc::SIGABRT, Some((tidy_up as *const () as usize, libc::SA_RESETHAND)));
    }
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match JavaThread::current() {
        Some(thread) if is_compiler(thread) => print_panic(panic),
        _ => report::crash(format_args!("The VM {panic}"), None),
    }));
}

/// Whoever aborts has said why, and may hold the allocator's lock. So there is no report.
extern "C" fn tidy_up(signal: c_int) {
    crate::leftovers::remove_all();
    // SAFETY: `raise` may be called in a handler. The signal has its default action again.
    unsafe { libc::raise(signal) };
}

/// Such a thread catches its panics, and gives up on the method.
fn is_compiler(thread: &JavaThread) -> bool {
    thread.details.is_hidden.get() && thread.object.get().is_none()
}

extern "C" fn handle(signal: c_int, info: *mut siginfo_t, raw_context: *mut c_void) {
    // SAFETY: the kernel passes both, for this handler alone.
    let (info, context) = unsafe { (&mut *info, &mut *raw_context.cast::<ucontext_t>()) };
    let was_sent = info.si_code <= 0;
    if !was_sent && CLAIMANTS.iter().filter_map(OnceLock::get).any(|claim| claim(signal, context)) {
        return;
    }
    let pc = context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize;
    let running = JavaThread::current().filter(|thread| thread.running.load(Relaxed) != 0);
    if let Some(thread) = running.filter(|thread| signal == libc::SIGBUS && !was_sent && is_in_unsafe(thread, pc)) {
        // SAFETY: the processor has just decoded an instruction there.
        let length = instruction::length(|offset| unsafe { *((pc + offset) as *const u8) });
        context.uc_mcontext.gregs[libc::REG_RIP as usize] += length as i64;
        return thread.report_memory_fault();
    }
    let previous =
        FAULTS.iter().zip(&PREVIOUS).find(|(known, _)| **known as c_int == signal).and_then(|(_, slot)| slot.get());
    if let Some(previous) = previous.filter(|_| running.is_none()) {
        type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
        // SAFETY: it was installed as a handler. One that takes the signal alone ignores the other two registers.
        return unsafe { std::mem::transmute::<usize, Handler>(previous.sa_sigaction) }(signal, info, raw_context);
    }
    let name = signals::name_of(signal);
    // SAFETY: the field is a plain word whatever the signal.
    let address = unsafe { info.si_addr() }.addr();
    let cause = std::fmt::from_fn(|f| match was_sent {
        true => write!(f, "{name}, sent as a signal"),
        false => write!(f, "{name} at address {address:#x}"),
    });
    report::crash(format_args!("{cause}, pc {pc:#x}"), Some(context.uc_mcontext.gregs))
}

/// A mapped file that has shrunk is reached only through `Unsafe`, or through what a compiler has made of it.
fn is_in_unsafe(thread: &JavaThread, pc: usize) -> bool {
    let innermost = || frames_on_stack(thread).flat_map(Frame::activations).next();
    CODE.contains(&pc) || innermost().is_some_and(|top| top.method.class().library_name() == "jdk/internal/misc/Unsafe")
}

/// The base address of the executable or library that contains an address.
fn module_of(address: usize) -> Option<usize> {
    locate(address).map(|place| place.dli_fbase.addr())
}

fn locate(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: zeroes are a valid result, and `dladdr` takes any address.
    unsafe {
        let mut place = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut place) != 0).then_some(place)
    }
}
