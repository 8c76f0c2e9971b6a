//! Bringing the VM and the class library up, and ending the process.

use crate::errors::{self, Exception, SPARE_OUT_OF_MEMORY};
use crate::meta::modules::Module;
use crate::object::load_known;
use crate::vm::VM;
use crate::{Hooks, Loader, Result, Thread, Value, Vm, execution, known, loading, set_root, threads, vm};
use rjava_arch::address_map::PAGE;
use rjava_heap::{ReferenceFields, Slot};
use rjava_jdk::Jdk;
use rjava_locks::{Mutex, rank};
use rjava_options::VmOptions;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant, SystemTime};

pub static SYSTEM_GROUP: Slot = Slot::null();
pub(crate) static MAIN_GROUP: Slot = Slot::null();
static IS_HALTED: AtomicBool = AtomicBool::new(false);

/// Creates the VM and attaches the calling thread. No class is loaded yet.
pub fn create(mut options: VmOptions, jdk: Jdk, hooks: Hooks) -> std::result::Result<Thread, String> {
    let (started, started_at) = (Instant::now(), SystemTime::now());
    let no_space = |what: &str, error| format!("Could not reserve space for {what}: {error}");
    execution::code_region::reserve().map_err(|error| no_space("compiled code", error))?;
    crate::meta::set_reserve_aside().map_err(|error| no_space("class metadata", error))?;
    let processors = available_processors(&options);
    let heap = crate::gc::create_heap(&mut options.flags, processors)?;
    let boot_loader = Loader::create(None, true, true);
    let java_base = Module::create(boot_loader.domain, jdk.release().contract.has_modules.then(|| "java.base".into()));
    let (stubs, statistics) = (execution::generate_stubs(), Default::default());
    let created = Vm { options, jdk, heap, stubs, hooks, boot_loader, java_base, started, started_at, statistics };
    VM.set(created).map_err(|_| "a process can have only one VM")?;
    threads::fences::register_in_background();
    Ok(threads::lifecycle::attach())
}

/// Loads the classes that the VM cannot do without. No Java code runs.
pub fn load_core_classes(t: &mut Thread) -> std::result::Result<(), String> {
    load_known(t)?;
    let (reference, timestamp) = (&known().reference, known().soft_reference.timestamp.bytes());
    let (referent, next, discovered) =
        (reference.referent.bytes(), reference.next.bytes(), reference.discovered.bytes());
    vm().heap.set_reference_fields(ReferenceFields { referent, next, discovered, timestamp });
    for class in vm().boot_loader.domain.classes() {
        t.scope(|t| {
            loading::mirror::create(t, class, None)
                .map(|mirror| class.domain.set_root(&class.mirror, Some(mirror.get(t))))
        })
        .map_err(|_| "the heap is too small")?;
    }
    Ok(())
}

pub fn has_core_classes() -> bool {
    crate::object::is_known()
}

pub fn available_processors(options: &VmOptions) -> usize {
    match options.flags.active_processor_count {
        0 => usable_processors(options.flags.use_container_support),
        chosen => chosen as usize,
    }
}

/// The answer can change, but finding it takes several files, and some libraries ask on their hot paths.
fn usable_processors(obeys_container: bool) -> usize {
    const VALIDITY: Duration = Duration::from_millis(100);
    static LATEST: Mutex<rank::Leaf, Option<(Instant, usize)>> = Mutex::new(None);
    let mut latest = LATEST.lock();
    latest.take_if(|(when, _)| when.elapsed() > VALIDITY);
    latest.get_or_insert_with(|| (Instant::now(), rjava_container::processors(obeys_container))).1
}

/// Makes the main thread and runs the library's first phase, after which threads can be started.
pub fn start_system(t: &mut Thread) -> Result<()> {
    t.scope(|t| {
        initialize(t, &["java/lang/String", "java/lang/System", "java/lang/Class"])?;
        let (groups, name) = (known().thread_group.class, t.new_string("main")?);
        let system = t.construct(groups, "()V", &[])?;
        set_root(&SYSTEM_GROUP, system.get(t));
        let descriptor = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        let main = t.construct(groups, descriptor, &[system.into(), name.into()])?;
        set_root(&MAIN_GROUP, main.get(t));
        t.create_unlisted_java_object(Some("main"), main, false)?;
        set_unsafe_constants(t)?;
        let has_modules = vm().contract().has_modules;
        initialize(t, if has_modules { &["java/lang/Module"] } else { &[] })?;
        initialize(t, &["java/lang/reflect/Method", "java/lang/ref/Finalizer"])?;
        t.call_static(
            "java/lang/System",
            if has_modules { "initPhase1" } else { "initializeSystemClass" },
            "()V",
            &[],
        )?;
        if vm().contract().pushes_pending_references {
            t.start_service("Reference Mover", true, crate::gc::push_pending_references)?;
        }
        // These must be at hand when there is no stack or heap left to load them with.
        initialize(t, &[Exception::StackOverflow.class_name(), Exception::OutOfMemory.class_name()])?;
        let class = t.boot_class(Exception::OutOfMemory.class_name())?;
        let spare = t.new_instance(class)?;
        let message = t.new_string("Java heap space")?;
        spare.set_field(t, known().throwable.message, message);
        set_root(&SPARE_OUT_OF_MEMORY, spare.get(t));
        Ok(())
    })
}

/// Runs the library's second phase, which builds the boot layer.
pub fn start_modules(t: &mut Thread) -> Result<()> {
    t.scope(|t| {
        // Initializing these in any other order, from two threads, can deadlock.
        initialize(
            t,
            &["java/lang/invoke/MethodHandle", "java/lang/invoke/MemberName", "java/lang/invoke/MethodHandleNatives"],
        )?;
        if !vm().contract().has_modules {
            return Ok(());
        }
        // The library has printed the reason.
        if !matches!(
            t.call_static("java/lang/System", "initPhase2", "(ZZ)I", &[false.into(), false.into()])?,
            Value::Int(0)
        ) {
            abandon("");
        }
        Ok(())
    })
}

/// Runs the library's last phase: the security manager and the system loader.
pub fn start_system_loader(t: &mut Thread) -> Result<()> {
    if vm().contract().has_modules {
        t.call_static("java/lang/System", "initPhase3", "()V", &[]).map(drop)
    } else {
        t.call_static("java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;", &[]).map(drop)
    }
}

fn initialize(t: &mut Thread, classes: &[&str]) -> Result<()> {
    classes.iter().try_for_each(|name| t.boot_class(name)?.initialize(t))
}

fn set_unsafe_constants(t: &mut Thread) -> Result<()> {
    // Older libraries ask natives.
    let Some(class) = loading::try_load(t, vm().boot_loader, b"jdk/internal/misc/UnsafeConstants")? else {
        return Ok(());
    };
    class.initialize(t)?;
    for (name, value) in [("ADDRESS_SIZE0", 8), ("PAGE_SIZE", PAGE as i32), ("UNALIGNED_ACCESS", 1)] {
        let field = class.fields().iter().find(|field| field.name == name);
        field.inspect(|field| class.mirror(t).set_value(field, value.into()));
    }
    Ok(())
}

/// Ends the process over the exception that is pending.
pub fn fail_with_pending(t: &mut Thread) -> ! {
    let mut report = String::new();
    let mut next = t.pending_exception();
    for heading in ["", "\nCaused by: ", "\nCaused by: ", "\nCaused by: "] {
        let Some(exception) = next else { break };
        report += &[heading, &errors::summary(exception)].concat();
        for (method, bci) in crate::backtrace::frames(exception) {
            let file = method.version().source_file().unwrap_or_default();
            report += &format!("\n\tat {}.{}({file}:{})", method.class(), method.name(), method.line_of(bci));
        }
        next = exception.reference(known().throwable.cause).filter(|cause| *cause != exception);
    }
    fail(&report)
}

/// Ends the process because the VM cannot start.
pub fn fail(reason: &str) -> ! {
    abandon(&format!("Error occurred during initialization of VM\n{reason}\n"))
}

/// Ends the process without running any Java code.
pub(crate) fn abandon(report: &str) -> ! {
    crate::print(report.as_bytes());
    if let Some(vm) = VM.get() {
        vm.hooks.observer.exiting();
    }
    rjava_host::fail()
}

/// `Runtime.halt`. Other threads are stopped first, so that none runs Java code on libraries that are shutting down.
pub fn halt(t: &mut Thread, status: i32) -> ! {
    let _for_ever = t.stop_the_world("Halt");
    IS_HALTED.store(true, SeqCst);
    vm().hooks.observer.exiting();
    rjava_host::exit(status)
}

/// Whether [`halt`] has stopped the world for good. C's exit handlers run after that, and must not enter the VM.
pub fn is_halted() -> bool {
    IS_HALTED.load(SeqCst)
}
