//! `jdk.internal.vm.ThreadSnapshot`, from which JDK 25's library writes `Thread.dump_to_file`.

use rjava_diagnostics::snapshot::{self, FrameSnapshot, Monitor};
use rjava_runtime::continuations::{VirtualThreads, runner_of};
use rjava_runtime::threads::{Activity, StoppedThread, ThreadObject};
use rjava_runtime::{Handle, Method, Obj, Result, Thread, backtrace, known};

/// What is read while the thread is stopped.
#[derive(Default)]
struct Facts {
    activity: Activity,
    blocker: Option<Handle>,
    carrier: Option<Handle>,
    frames: Vec<(&'static Method, u32)>,
    locks: Vec<Lock>,
}

struct Lock {
    depth: i32,
    is_eliminated: bool,
    /// Its class, if it is eliminated.
    object: Handle,
}

exports! {
    fn JVM_CreateThreadSnapshot(t, thread: Handle) -> Option<Handle> {
        Facts::of(t, thread).map(|facts| facts.into_snapshot(t, thread)).transpose()
    }
}

impl Facts {
    /// `None` if the thread is not alive.
    fn of(t: &mut Thread, thread: Handle) -> Option<Facts> {
        let list = t.thread_list();
        let thread = thread.get(t);
        let runner = runner_of(t, list.threads(), thread);
        let facts = runner.and_then(|runner| list.handshake(t, runner, |runner| Facts::on(t, thread, runner)));
        if facts.is_some() || !ThreadObject(thread).is_virtual() {
            return facts;
        }
        // Only a pause keeps every carrier from mounting it.
        let world = list.stop(t, "ThreadDump");
        if let Some(carrier) = world.threads().iter().find(|it| snapshot::mounted_on(t, it) == Some(thread)) {
            return Facts::on(t, thread, world.stopped(carrier));
        }
        let it = VirtualThreads::find(t)?.unmounted(thread)?;
        Some(Facts::new(t, it.activity, it.blocker, &snapshot::unmounted_stack(t, it, usize::MAX)))
    }

    /// `None` if a virtual thread has left that carrier.
    fn on<'t>(t: &'t Thread, thread: Obj<'t>, runner: StoppedThread<'_>) -> Option<Facts> {
        let it = snapshot::platform_thread(t, runner, usize::MAX)?;
        if it.object == thread {
            let it = it.without_mounted_thread();
            return Some(Facts::new(t, it.activity, it.blocker.filter(|_| it.mounted.is_none()), &it.frames));
        }
        if it.mounted != Some(thread) {
            return None;
        }
        let facts = Facts::new(t, it.activity, it.blocker, &it.frames[..it.mounted_frames]);
        Some(Facts { carrier: Some(t.handle(it.object)), ..facts })
    }

    fn new(t: &Thread, activity: Activity, blocker: Option<Obj<'_>>, frames: &[FrameSnapshot<'_>]) -> Facts {
        let mut facts = Facts { activity, blocker: blocker.map(|it| t.handle(it)), ..Facts::default() };
        for frame in frames {
            let (depth, method) = (facts.frames.len() as i32, frame.activation.method);
            facts.locks.extend(frame.monitors.iter().map(|monitor| match *monitor {
                Monitor::Locked(object) => Lock { depth, is_eliminated: false, object: t.handle(object) },
                Monitor::Eliminated(object) => Lock { depth, is_eliminated: true, object: object.class().handle(t) },
                Monitor::ScalarReplaced(class) => Lock { depth, is_eliminated: true, object: class.handle(t) },
            }));
            if !method.is_hidden() && method.linker.is_none() {
                // The frame may be gone, and its class with it, by the time that its element is made.
                method.version().handle(t);
                facts.frames.push((method, frame.activation.bci));
            }
        }
        facts
    }

    fn into_snapshot(self, t: &mut Thread, thread: Handle) -> Result<Handle> {
        let lock_class = t.boot_class("jdk/internal/vm/ThreadSnapshot$ThreadLock")?;
        lock_class.initialize(t)?;
        let locks = t.new_array_from(lock_class, self.locks, |t, Lock { depth, is_eliminated, object }| {
            let lock = t.new_instance(lock_class)?;
            fill(t, lock, &[("depth", depth), ("typeOrdinal", is_eliminated.into())], &[("obj", Some(object))])
        })?;
        let stack = backtrace::new_elements(t, &self.frames)?;
        // This decides which of a frame's loader and module are printed.
        let descriptor = "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;";
        t.call_static("java/lang/StackTraceElement", "of", descriptor, &[stack.into()])?;
        let blocker_type = match self.activity {
            Activity::Parked { .. } => 0,
            Activity::EnteringMonitor | Activity::ReenteringMonitor => 1,
            _ => 2,
        };
        let class = t.boot_class("jdk/internal/vm/ThreadSnapshot")?;
        let snapshot = t.new_instance(class)?;
        let references = [
            ("name", thread.field(t, known().thread.name)),
            ("carrierThread", self.carrier),
            ("stackTrace", Some(stack)),
            ("locks", Some(locks)),
            ("blockerObject", self.blocker),
        ];
        fill(
            t,
            snapshot,
            &[("threadStatus", self.activity.status()), ("blockerTypeOrdinal", blocker_type)],
            &references,
        )
    }
}

fn fill(t: &mut Thread, object: Handle, ints: &[(&str, i32)], references: &[(&str, Option<Handle>)]) -> Result<Handle> {
    for &(name, value) in ints {
        let offset = t.field_offset(object.class(t), name)?;
        object.write(t, offset, value);
    }
    for &(name, value) in references {
        let offset = t.field_offset(object.class(t), name)?;
        object.set_field(t, offset, value);
    }
    Ok(object)
}
