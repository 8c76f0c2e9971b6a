//! The crash report.
//!
//! Nothing can be trusted by now. So the files that must go are removed first, an alarm bounds the whole, and each
//! section is written by a thread of its own, which may hang or fault without costing the rest.

use super::destination::{self, Descriptor};
use super::ending;
use crate::{leftovers, signals, tasks};
use nix::unistd;
use rjava_arch::convention::Anchor;
use rjava_arch::signal_context::{self, FRAME_POINTER, PC, Registers};
use rjava_runtime::execution::code_region;
use rjava_runtime::execution::{code, frames};
use rjava_runtime::{JavaThread, VM_NAME, VM_VERSION, vm};
use std::backtrace::Backtrace;
use std::ffi::CStr;
use std::fmt;
use std::fs;
use std::io::{self, Write};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const ALARM_SECONDS: u32 = 60;
const SECTION_PATIENCE: Duration = Duration::from_secs(10);
const FRAMES_IN_SUMMARY: usize = 12;
const FRAMES_IN_FILE: usize = 1000;

/// The kernel's id of the thread that crashed first.
static CRASHED: AtomicI32 = AtomicI32::new(0);
static OUTPUT: OnceLock<Descriptor> = OnceLock::new();

/// The cause is not yet a string, since the allocator may be what has crashed.
pub(crate) fn crash(cause: fmt::Arguments<'_>, registers: Option<Registers>) -> ! {
    let own_id = unistd::gettid().as_raw();
    match CRASHED.compare_exchange(0, own_id, SeqCst, SeqCst) {
        Ok(_) => on_spare_stack(&|| write_report(own_id, cause, registers)),
        // The report has crashed in its turn.
        Err(first) if first == own_id => on_spare_stack(&|| {}),
        Err(_) => ending::wait_for_end(),
    }
}

/// A signal stack that Rust or a library has set up is far too small for a report. Only the thread that crashed first
/// may call this, and the process ends after the work.
fn on_spare_stack(work: &dyn Fn()) -> ! {
    const WORDS: usize = (1 << 20) / size_of::<u128>();
    static mut STACK: [u128; WORDS] = [0; _];
    extern "C" fn run(work: &&dyn Fn()) {
        work();
        ending::end()
    }
    // SAFETY: the stack is aligned, and whatever has used it before never goes on.
    unsafe { rjava_arch::switch_stack(&work, run, (&raw mut STACK).cast::<u128>().add(WORDS)) }
}

fn write_report(own_id: i32, cause: fmt::Arguments<'_>, registers: Option<Registers>) {
    leftovers::remove_all();
    if vm().options.flags.suppress_fatal_error_message {
        return;
    }
    ending::end_within(ALARM_SECONDS);
    signals::unblock(signals::FAULTS);

    let thread = JavaThread::current();
    let place = registers.map(|registers| format!("\n# In {}", describe_code(registers[PC] as usize)));
    let heading = format!(
        "#\n# A fatal error has been detected by {VM_NAME} {VM_VERSION}:\n# {}{}\n# Process {}, thread {own_id} \"{}\"\n#\n",
        cause.to_string().replace('\n', "\n# "),
        place.unwrap_or_default(),
        std::process::id(),
        kernel_name(own_id),
    );
    let mut stderr = Descriptor::ERR;
    let _ = stderr.write_all(heading.as_bytes());
    let destination = destination::open();
    if let Some((descriptor, _)) = destination.as_ref().filter(|(descriptor, _)| *descriptor != stderr) {
        OUTPUT.get_or_init(|| *descriptor);
        let _ = output().write_all(heading.as_bytes());
    }

    if let Some(thread) = thread {
        isolated(move || {
            registers.inspect(|registers| anchor_at_caller(thread, registers));
            write_java_stack(&mut { stderr }, thread, if output() == stderr { 0 } else { FRAMES_IN_SUMMARY })
        });
        section("Java stack", move |out| write_java_stack(out, thread, FRAMES_IN_FILE));
    }
    if let Some(registers) = registers {
        section("Registers", move |out| write_registers(out, &registers));
    }
    section("Threads", write_threads);
    section("VM", write_vm);
    // Copied as it is, for people to read.
    section("Memory map", |out| out.write_all(&fs::read("/proc/self/maps")?));
    let _ = match destination {
        Some((_, Some(path))) => writeln!(stderr, "# The full report is in {}", path.display()),
        Some((_, None)) => Ok(()),
        None => writeln!(stderr, "# No report file could be created, so the report is here"),
    };
    isolated(|| {
        crate::perf::save_if_asked();
        Ok(())
    });
    // Last, since only the crashed thread can unwind itself, and doing so may fault.
    let native = Backtrace::force_capture();
    section("Native stack", move |out| write!(out, "{native}"));
}

fn output() -> Descriptor {
    OUTPUT.get().copied().unwrap_or(Descriptor::ERR)
}

fn section(title: &str, write: impl Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'static) {
    let _ = writeln!(output(), "\n{title}:");
    if !isolated(move || write(&mut output())) {
        let _ = writeln!(output(), "[this section could not be finished]");
    }
}

/// Returns whether the work was done in time. Without a thread to spare, this one has to risk it.
fn isolated(work: impl Fn() -> io::Result<()> + Send + Sync + 'static) -> bool {
    let (work, (done, outcome)) = (Arc::new(work), crossbeam_channel::bounded(1));
    let shared = Arc::clone(&work);
    let reporter = std::thread::Builder::new().name("Crash Reporter".into()).spawn(move || {
        signals::unblock(signals::FAULTS);
        done.send(shared())
    });
    match reporter {
        Ok(_) => matches!(outcome.recv_timeout(SECTION_PATIENCE), Ok(Ok(()))),
        Err(_) => work().is_ok(),
    }
}

fn describe_code(pc: usize) -> String {
    if let Some(code) = code::at(pc) {
        let tier = if code.is_optimized() { "optimized" } else { "baseline" };
        return format!("{tier} code of {}", code.compiled_method().describe());
    }
    // SAFETY: `dladdr` gives null or C strings.
    let text = |name: *const libc::c_char| (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy());
    match super::locate(pc) {
        Some(place) => {
            let (file, symbol) = (text(place.dli_fname).unwrap_or_default(), text(place.dli_sname).unwrap_or_default());
            format!("{file}+{:#x} {symbol}", pc - place.dli_fbase.addr())
        }
        None if code_region::contains(pc) => "a stub".into(),
        None => "no known code".into(),
    }
}

/// Compiled code can be walked only where it makes a call, so the walk starts one frame out.
fn anchor_at_caller(thread: &JavaThread, registers: &Registers) {
    if code_region::contains(registers[PC] as usize) {
        let base = registers[FRAME_POINTER] as usize;
        // SAFETY: a Java frame starts with its caller's `rbp`. If this is none, the fault ends only this thread.
        thread.context.anchor.set(Anchor { frame: unsafe { *(base as *const usize) }, return_slot: base + 8 });
    }
}

fn write_java_stack(out: &mut dyn Write, thread: &JavaThread, limit: usize) -> io::Result<()> {
    frames::frames_on_stack(thread).flat_map(frames::Frame::activations).take(limit).try_for_each(|activation| {
        let line = format!("\tat {} bci {}\n", crate::dump::describe_frame(activation), activation.bci);
        out.write_all(line.as_bytes())
    })
}

fn write_registers(out: &mut dyn Write, registers: &Registers) -> io::Result<()> {
    signal_context::names().zip(registers).try_for_each(|(name, value)| writeln!(out, "{name:>6} {value:#018x}"))?;
    let pc = registers[PC] as usize;
    if code_region::contains(pc.wrapping_sub(48)) && code_region::contains(pc + 32) {
        // SAFETY: those bytes are committed.
        let (before, after) = unsafe { std::slice::from_raw_parts((pc - 48) as *const u8, 80) }.split_at(48);
        writeln!(out, "code before rip: {before:02x?}\ncode from rip: {after:02x?}")?;
    }
    Ok(())
}

/// From the kernel, since the VM's own list may be locked for good.
fn write_threads(out: &mut dyn Write) -> io::Result<()> {
    tasks::ids().into_iter().try_for_each(|id| writeln!(out, "{id:>9} \"{}\"", kernel_name(id)))
}

fn kernel_name(id: i32) -> String {
    tasks::read(id).map(|task| task.name).unwrap_or_default()
}

fn write_vm(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "JDK {} in {}", vm().jdk.release().java_version, vm().jdk.home().display())?;
    writeln!(out, "Up for {:.3} s, in {}", vm().started.elapsed().as_secs_f64(), vm().mode())?;
    out.write_all(crate::commands::describe_command_line().as_bytes())
}
