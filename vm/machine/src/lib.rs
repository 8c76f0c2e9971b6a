//! `JNI_CreateJavaVM`: where the crates are put together. This one holds only what concerns several of them: the
//! runtime's hooks, the order of start-up, who hears of which event, and the allocator.

mod native_memory;

use jni_sys::{JNI_EEXIST, JNI_ERR, JNI_EVERSION, JNI_OK, JNI_VERSION_1_2, JavaVM, JavaVMInitArgs, jint};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rjava_host::Stream;
use rjava_jdk::Jdk;
use rjava_jvmti::lifecycle as agents;
use rjava_natives::{jni, load_libjava, management};
use rjava_options::{OptionError, VmOptions};
use rjava_runtime::events::{Event, Report};
use rjava_runtime::gc::Collection;
use rjava_runtime::hooks::Observer;
use rjava_runtime::threads::World;
use rjava_runtime::{Hooks, Thread, boot, log, vm};
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Optional. Does what is quick only while the process has a single thread.
pub fn prepare_process() {
    rjava_runtime::threads::fences::register();
}

/// # Safety
/// The arguments are as the JNI specification describes them.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_CreateJavaVM(
    java_vm: *mut *mut JavaVM,
    env: *mut *mut c_void,
    arguments: *mut c_void,
) -> jint {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    // SAFETY: by the caller's word.
    let arguments = unsafe { &*arguments.cast::<JavaVMInitArgs>() };
    if arguments.version < JNI_VERSION_1_2 {
        return JNI_EVERSION;
    } else if IS_TAKEN.swap(true, SeqCst) {
        return if jni::is_destroyed() { JNI_ERR } else { JNI_EEXIST };
    }
    let word = |index| {
        // SAFETY: by the caller's word.
        unsafe {
            let option = &*arguments.options.add(index);
            let word = rjava_host::text::from_bytes(CStr::from_ptr(option.optionString).to_bytes());
            rjava_host::hooks::offer(&word, option.extraInfo);
            word
        }
    };
    let words: Vec<String> = (0..arguments.nOptions.max(0) as usize).map(word).collect();
    let (options, jdk) = match read_options(&words, arguments.ignoreUnrecognized) {
        Ok(read) => read,
        Err(error) => {
            error.report();
            IS_TAKEN.store(false, SeqCst);
            return JNI_ERR;
        }
    };
    let record = jni::attach_with(|| start(options, jdk));
    // SAFETY: by the caller's word.
    unsafe { (*java_vm, *env) = (jni::java_vm(), record.address() as *mut c_void) };
    JNI_OK
}

fn read_options(words: &[String], ignore_unrecognized: bool) -> Result<(VmOptions, Jdk), OptionError> {
    let (mut options, jdk) = VmOptions::read(words, ignore_unrecognized)?;
    if options.flags.display_vm_output_to_stdout {
        rjava_host::send_messages_to(Stream::Out);
    } else if options.flags.display_vm_output_to_stderr {
        rjava_host::send_messages_to(Stream::Err);
    }
    options.print_warnings();
    log::open(&mut options, jdk.release().contract.logs)?;
    Ok((options, jdk))
}

/// Like `java`, it ends the process if the VM cannot start.
fn start(options: VmOptions, jdk: Jdk) -> Thread {
    if options.flags.max_fd_limit {
        // Shells and service managers leave the soft limit at 1024 for the sake of `select`, which Java does not use.
        let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
    }
    let compiles = options.flags.compiles();
    rjava_diagnostics::faults::add_claimant(rjava_optimizer::claim_fault);
    jni::offer_other_interfaces(rjava_jvmti::new_environment);
    let hooks = Hooks {
        call_native: jni::call_native,
        native_entry: rjava_natives::stubs::entry,
        observer: &Listeners,
        compiler: compiles.then(|| rjava_compiler::compiler(Some(rjava_optimizer::optimizer()))),
        install_entries: rjava_compiler::install_entries,
        verified_classes: rjava_cache::verified_classes(),
        visit_weak_roots: rjava_jvmti::sweep_tags,
        jni_functions: jni::function_table(),
    };
    let mut t = boot::create(options, jdk, hooks).unwrap_or_else(|reason| boot::fail(&reason));
    native_memory::set_reserve_aside();
    rjava_diagnostics::install_signal_handlers();
    rjava_diagnostics::output_log::open();
    rjava_runtime::print(vm().options.announcement().as_bytes());
    if vm().options.flags.print_flags_initial {
        rjava_host::exit(0);
    }
    log::begin();
    load_libjava().unwrap_or_else(|reason| boot::fail(&reason));
    agents::load_agents(&mut t);
    boot::load_core_classes(&mut t).unwrap_or_else(|reason| boot::fail(&reason));
    rjava_cache::open_application();
    let phases = [
        agents::start_early,
        boot::start_system,
        rjava_diagnostics::start,
        rjava_cache::start_modules,
        agents::start,
        boot::start_system_loader,
        agents::go_live,
        management::agent::start,
        rjava_diagnostics::started,
    ];
    if phases.iter().try_for_each(|phase| t.scope(phase)).is_err() {
        boot::fail_with_pending(&mut t);
    }
    t
}

struct Listeners;

impl Observer for Listeners {
    fn event(&self, t: &mut Thread, event: Event<'_>) {
        rjava_jvmti::events::deliver(t, event);
    }

    fn report(&self, report: Report) {
        log::hear(&report);
        rjava_jvmti::events::deliver_report(report);
    }

    fn collected(&self, collection: &Collection) {
        log::collected(collection);
        management::record_collection(collection);
        rjava_diagnostics::perf::record_collection(collection);
    }

    fn heap_dump_due(&self, t: &Thread, world: &World) {
        rjava_diagnostics::hprof::automatic::at_full_collection(t, world);
    }

    fn printed(&self, text: &[u8]) {
        rjava_diagnostics::output_log::copy(text);
    }

    fn heap_exhausted(&self, t: &mut Thread, what: &str) {
        rjava_diagnostics::out_of_memory::react(t, what);
    }

    fn dying(&self, t: &mut Thread) {
        agents::die(t);
        log::end();
    }

    fn exiting(&self) {
        rjava_cache::close_application();
        rjava_diagnostics::finish();
        log::LOGS.flush();
    }
}
