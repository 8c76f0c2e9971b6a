//! The thread dump: a snapshot in the names and numbers that tools know.

use crate::snapshot::{self, Everyone, FrameSnapshot, Monitor, ThreadSnapshot, UnmountedSnapshot};
use crate::tasks::{self, Task};
use attach_protocol::dump::{self, Address, Lock, LockAction, NativeId, ThreadId, ThreadRef};
use rjava_runtime::events::{self, Event};
use rjava_runtime::execution::Activation;
use rjava_runtime::object::{STRONG_GLOBALS, WEAK_GLOBALS};
use rjava_runtime::threads::{Activity, ThreadObject, cpu_time_of};
use rjava_runtime::{Class, Obj, Thread, VM_NAME, VM_VERSION, known, vm};
use rustc_hash::FxHashSet;
use std::time::Duration;

pub use attach_protocol::dump::{DumpOptions, ThreadDump};

/// A million threads would take gigabytes to describe.
const UNMOUNTED_LIMIT: usize = 10_000;

/// Stops the world for a time that is linear in the number of frames, or of objects if synchronizers or virtual threads
/// are wanted.
pub fn capture(t: &mut Thread, options: DumpOptions) -> ThreadDump {
    let depth = match vm().options.flags.max_java_stack_trace_depth {
        0 => usize::MAX,
        limit => limit as usize,
    };
    let kernel_ids = t.blocking(tasks::ids);
    let world = t.stop_the_world("PrintThreads");
    let Everyone { platform, unmounted, omitted } = if options.virtual_threads {
        snapshot::everyone(t, &world, depth, UNMOUNTED_LIMIT)
    } else {
        Everyone { platform: snapshot::threads(t, &world, depth, |_| true), unmounted: Vec::new(), omitted: 0 }
    };
    let mut synchronizers = options.synchronizers.then(|| snapshot::owned_synchronizers(t, &world));
    drop(world);

    let described = platform.iter().map(|it| (describe_thread(it), [Some(it.object), it.mounted]));
    let described =
        described.chain(unmounted.iter().map(|it| (describe_unmounted(it), [Some(it.thread.object), None])));
    let add_synchronizers = |(thread, owners): (dump::Thread, [Option<Obj<'_>>; 2])| {
        let synchronizers = synchronizers.as_mut().map(|all| {
            let owned = owners.into_iter().filter_map(|owner| all.remove(&owner?.address()));
            owned.flatten().map(describe_object).collect()
        });
        dump::Thread { synchronizers, ..thread }
    };
    let mut dump = ThreadDump {
        time: Some(crate::local_time(c"%Y-%m-%d %H:%M:%S")),
        vm: Some(dump::VmInfo { name: VM_NAME.into(), version: VM_VERSION.into(), info: vm().mode().into() }),
        threads: described.map(add_synchronizers).collect(),
        omitted_virtual_threads: omitted as u64,
        jni_references: Some(dump::JniReferences {
            global: STRONG_GLOBALS.count() as u64,
            weak: Some(WEAK_GLOBALS.count() as u64),
        }),
        ..ThreadDump::default()
    };
    let in_java: FxHashSet<_> = platform.iter().map(|snapshot| snapshot.kernel_id).collect();
    t.blocking(|| {
        dump.vm_threads =
            kernel_ids.into_iter().filter(|id| !in_java.contains(id)).filter_map(describe_other).collect();
        dump.analyze();
    });
    dump
}

pub(crate) fn as_text(t: &mut Thread, options: DumpOptions) -> String {
    let dump = capture(t, options);
    t.blocking(move || dump.to_text(options))
}

/// What SIGQUIT does.
pub(crate) fn print(t: &mut Thread) {
    let flags = &vm().options.flags;
    let (synchronizers, extended) = (flags.print_concurrent_locks.get(), flags.print_extended_thread_info);
    let mut text = as_text(t, DumpOptions { synchronizers, extended, ..DumpOptions::default() });
    if flags.print_heap_at_sigbreak {
        text += &format!("Heap\n{}\n", crate::commands::describe_heap());
    }
    if flags.print_class_histogram.get() {
        text += &crate::histogram::take(t, true);
    }
    crate::printer::print(t, text);
    events::post(t, Event::DumpRequest);
}

fn describe_thread(snapshot: &ThreadSnapshot<'_>) -> dump::Thread {
    let object = ThreadObject(snapshot.object);
    let ThreadRef { name, id, .. } = refer_to(snapshot.object);
    let mut thread = dump::Thread {
        name,
        id,
        daemon: object.is_daemon(),
        priority: Some(object.priority()),
        elapsed_ms: Some(milliseconds(snapshot.age)),
        allocated_bytes: Some(snapshot.allocated_bytes),
        defined_classes: Some(snapshot.defined_classes),
        address: Some(Address(snapshot.record.address() as u64)),
        stack_page: snapshot.stack_top.map(|top| Address(top as u64 & !0xfff)),
        mounted: snapshot.mounted.map(|it| dump::Mounted { thread: refer_to(it), frames: snapshot.mounted_frames }),
        frames: snapshot.frames.iter().map(describe_locking_frame).collect(),
        waiting_ms: snapshot.activity_time.map(|time| time.as_millis() as u64),
        ..describe_kernel_thread(snapshot.kernel_id)
    };
    describe_activity(&mut thread, snapshot.activity, snapshot.blocker, snapshot.blocked_by);
    thread
}

fn describe_unmounted(
    UnmountedSnapshot { thread: unmounted, blocked_by, frames }: &UnmountedSnapshot<'_>,
) -> dump::Thread {
    let ThreadRef { name, id, .. } = refer_to(unmounted.object);
    let mut thread = dump::Thread {
        name,
        id,
        is_virtual: true,
        daemon: true,
        address: Some(Address(unmounted.object.address() as u64)),
        frames: frames.iter().map(describe_locking_frame).collect(),
        ..dump::Thread::default()
    };
    describe_activity(&mut thread, unmounted.activity, unmounted.blocker, *blocked_by);
    thread
}

fn describe_activity(thread: &mut dump::Thread, doing: Activity, blocker: Option<Obj<'_>>, owner: Option<Obj<'_>>) {
    let wanting = |action| blocker.map(|blocker| Lock::new(action, describe_object(blocker)));
    let (activity, wanted) = match doing {
        Activity::Running => (dump::Activity::Running, None),
        Activity::IdleInVm => (dump::Activity::IdleInVm, None),
        Activity::Sleeping => (dump::Activity::Sleeping, None),
        Activity::AwaitingClassInit(class) => {
            (dump::Activity::AwaitingClassInit, Some(Lock::class_init(class.external_name())))
        }
        Activity::EnteringMonitor => (dump::Activity::EnteringMonitor, wanting(LockAction::WaitingToLock)),
        Activity::ReenteringMonitor => (dump::Activity::ReenteringMonitor, wanting(LockAction::WaitingToRelock)),
        Activity::Waiting { timed } => (dump::Activity::Waiting { timed }, wanting(LockAction::WaitingOn)),
        Activity::Parked { timed } => (dump::Activity::Parked { timed }, wanting(LockAction::Parking)),
    };
    thread.set_activity(activity);
    // A thread in `wait` is not held up by whoever has the monitor meanwhile.
    if !matches!(doing, Activity::Waiting { .. }) {
        thread.blocked_by = owner.map(refer_to);
    }
    if let Some((top, wanted)) = thread.frames.first_mut().zip(wanted) {
        top.locks.insert(0, wanted);
    }
}

/// A collector's, a compiler's or a native library's: whatever `top -H` shows is in the dump.
fn describe_other(kernel_id: i32) -> Option<dump::Thread> {
    let Task { name, is_runnable, age } = tasks::read(kernel_id)?;
    let status = if is_runnable { "runnable" } else { "waiting on condition" }.into();
    Some(dump::Thread { name, status, elapsed_ms: Some(milliseconds(age)), ..describe_kernel_thread(kernel_id) })
}

fn describe_kernel_thread(kernel_id: i32) -> dump::Thread {
    dump::Thread {
        nid: Some(NativeId(kernel_id as u32 as u64)),
        os_priority: Some(tasks::niceness(kernel_id).unwrap_or(0)),
        // The thread may have ended since the pause.
        cpu_ms: Some(cpu_time_of(kernel_id).map_or(0.0, milliseconds)),
        ..dump::Thread::default()
    }
}

fn refer_to(thread: Obj<'_>) -> ThreadRef {
    let thread = ThreadObject(thread);
    let (name, id) = (thread.name(), thread.id() as u64);
    // Most virtual threads have no name. This is how they print themselves.
    let name = if name.is_empty() && thread.is_virtual() { format!("VirtualThread[#{id}]") } else { name };
    ThreadRef { name, id: Some(ThreadId(id)), nid: None }
}

fn describe_locking_frame(frame: &FrameSnapshot<'_>) -> dump::Frame {
    let describe = |monitor: &Monitor<'_>| match *monitor {
        Monitor::Locked(object) => Lock::new(LockAction::Locked, describe_object(object)),
        Monitor::Eliminated(object) => Lock::new(LockAction::Eliminated, describe_object(object)),
        Monitor::ScalarReplaced(class) => {
            Lock { action: LockAction::Eliminated, address: None, class: class.external_name() }
        }
    };
    dump::Frame {
        locks: frame.monitors.iter().map(describe).collect(),
        tier: Some(frame.tier),
        ..describe_frame(frame.activation)
    }
}

pub(crate) fn describe_frame(Activation { method, bci }: Activation) -> dump::Frame {
    let (class, native) = (method.class(), method.access.is_native());
    dump::Frame {
        class: class.external_name(),
        method: method.name().to_string(),
        module: describe_module(class),
        file: method.version().source_file().map(|file| file.to_string()),
        line: method.line_of(bci).try_into().ok(),
        native,
        bci: (!native).then_some(bci),
        ..dump::Frame::default()
    }
}

/// As `java.base@17.0.15`. `None` for an unnamed module.
pub(crate) fn describe_module(class: &Class) -> Option<String> {
    let name = class.module.name.as_ref()?;
    Some(class.module.version().map_or_else(|| name.clone(), |version| format!("{name}@{version}")))
}

fn describe_object(object: Obj<'_>) -> dump::Object {
    let class = match object.class() {
        class if class == known().class.class => format!("{class} for {}", object.mirrored()),
        class => class.external_name(),
    };
    dump::Object { address: Address(object.address() as u64), class }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
