//! Synchronous signals. A fault goes to the first of these that wants it: a claimant, `Unsafe`, native code's
//! handler, the crash report.

mod destination;
mod ending;
mod report;

pub(crate) use report::crash;

use crate::{chaining, signals};
use libc::{c_int, c_void, siginfo_t, ucontext_t};
use nix::sys::signal::Signal;
use rjava_arch::instruction;
use rjava_arch::signal_context::PC;
use rjava_runtime::JavaThread;
use rjava_runtime::execution::code_region;
use rjava_runtime::execution::frames::{Frame, frames_on_stack};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

/// Runs in the signal handler. It returns true if it has dealt with the fault, usually by changing the registers.
pub type Claimant = fn(signal: c_int, context: &mut ucontext_t) -> bool;

static CLAIMANTS: [OnceLock<Claimant>; 4] = [const { OnceLock::new() }; _];

pub fn add_claimant(claimant: Claimant) {
    assert!(CLAIMANTS.iter().any(|slot| slot.set(claimant).is_ok()), "too many claimants of faults");
}

pub(crate) fn prepare() {
    ending::prepare();
    if signals::exchange_action(libc::SIGABRT, None).is_some_and(|it| it.sa_sigaction == libc::SIG_DFL) {
        signals::exchange_action(libc::SIGABRT, Some((tidy_up as *const () as usize, libc::SA_RESETHAND)));
    }
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match JavaThread::current() {
        Some(thread) if thread.details.catches_panics.get() => print_panic(panic),
        _ => report::crash(format_args!("The VM {panic}"), None),
    }));
}

/// Whoever aborts has said why, and may hold the allocator's lock. So there is no report.
extern "C" fn tidy_up(signal: c_int) {
    crate::leftovers::remove_all();
    // SAFETY: `raise` may be called in a handler. The signal has its default action again.
    unsafe { libc::raise(signal) };
}

pub(crate) extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both, for this handler alone.
    unsafe {
        if !recover(signal, &*info, &mut *context.cast())
            && (running_thread().is_some() || !chaining::pass_on(signal, info, context))
        {
            crash_at(signal, &*info, &*context.cast());
        }
    }
}

/// Takes a signal from a handler that is not the VM's. Returns whether it has been dealt with.
///
/// # Safety
/// The pointers are those that the kernel has passed to that handler.
pub unsafe fn offer(signal: c_int, info: *mut siginfo_t, context: *mut c_void, crashes_otherwise: bool) -> bool {
    let is_among = |signals: &[Signal]| signals.iter().any(|&known| known as c_int == signal);
    if is_among(&signals::HARMLESS) {
        return true;
    }
    // SAFETY: by the caller's word.
    let (Some(info), Some(context)) = (unsafe { (info.as_ref(), context.cast::<ucontext_t>().as_mut()) }) else {
        return false;
    };
    let is_done = is_among(&signals::FAULTS) && recover(signal, info, context);
    if !is_done && crashes_otherwise {
        crash_at(signal, info, context);
    }
    is_done
}

/// Deals with the faults that the VM expects.
fn recover(signal: c_int, info: &siginfo_t, context: &mut ucontext_t) -> bool {
    if was_sent(info) {
        return false;
    } else if CLAIMANTS.iter().filter_map(OnceLock::get).any(|claim| claim(signal, context)) {
        return true;
    }
    let pc = context.uc_mcontext.gregs[PC] as usize;
    let Some(thread) = running_thread().filter(|thread| signal == libc::SIGBUS && is_in_unsafe(thread, pc)) else {
        return false;
    };
    // SAFETY: the processor has just decoded an instruction there.
    let length = instruction::length(|offset| unsafe { *((pc + offset) as *const u8) });
    context.uc_mcontext.gregs[PC] += length as i64;
    thread.report_memory_fault();
    true
}

fn crash_at(signal: c_int, info: &siginfo_t, context: &ucontext_t) -> ! {
    let (name, registers) = (signals::name_of(signal), context.uc_mcontext.gregs);
    // SAFETY: the field is a plain word whatever the signal.
    let address = unsafe { info.si_addr() }.addr();
    let cause = std::fmt::from_fn(|f| match was_sent(info) {
        true => write!(f, "{name}, sent as a signal"),
        false => write!(f, "{name} at address {address:#x}"),
    });
    report::crash(format_args!("{cause}, pc {:#x}", registers[PC]), Some(registers))
}

fn was_sent(info: &siginfo_t) -> bool {
    info.si_code <= 0
}

/// This thread, unless it is blocked or in native code.
fn running_thread() -> Option<&'static JavaThread> {
    JavaThread::current().filter(|thread| thread.running.load(Relaxed) != 0)
}

/// A mapped file that has shrunk is reached only through `Unsafe`, through what a compiler has made of it, or by the
/// routine of a checksum.
fn is_in_unsafe(thread: &JavaThread, pc: usize) -> bool {
    const READERS: [&str; 4] =
        ["jdk/internal/misc/Unsafe", "java/util/zip/Adler32", "java/util/zip/CRC32", "java/util/zip/CRC32C"];
    let innermost = || frames_on_stack(thread).flat_map(Frame::activations).next();
    code_region::contains(pc)
        || innermost().is_some_and(|top| READERS.iter().any(|&name| top.method.class().library_name() == name))
}

/// The base address of the executable or library that contains an address.
pub(crate) fn module_of(address: usize) -> Option<usize> {
    locate(address).map(|place| place.dli_fbase.addr())
}

fn locate(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: zeroes are a valid result, and `dladdr` takes any address.
    unsafe {
        let mut place = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut place) != 0).then_some(place)
    }
}
