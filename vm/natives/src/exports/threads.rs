//! The natives of `java.lang.Thread`.

use crate::bridge::Object;
use rjava_runtime::continuations::runner_of;
use rjava_runtime::execution::frames::frames;
use rjava_runtime::execution::{Activation, Frame};
use rjava_runtime::threads::{StoppedThread, ThreadObject};
use rjava_runtime::{Handle, JavaThread, Method, Obj, Result, Thread, backtrace, known, vm};

/// Runs `action` on a live thread's record, which stays that thread's meanwhile.
fn if_alive(t: &mut Thread, thread: Handle, action: impl FnOnce(&Thread, &'static JavaThread)) -> bool {
    let _list = t.thread_list();
    JavaThread::of(thread.get(t)).map(|record| action(t, record)).is_some()
}

/// The traces of several threads are of one instant.
fn stack_traces(t: &mut Thread, threads: Handle) -> Result<Handle> {
    let objects: Vec<_> = (0..threads.length(t)).map(|index| threads.element(t, index)).collect();
    let traces: Vec<_> = if let [Some(only)] = objects[..] {
        let list = t.thread_list();
        let runner = runner_of(t, list.threads(), only.get(t));
        vec![runner.and_then(|runner| list.handshake(t, runner, |runner| trace_of(t, only.get(t), runner)))]
    } else {
        let world = t.stop_the_world("ThreadDump");
        let capture = |object: Handle| {
            let runner = runner_of(t, world.threads(), object.get(t))?;
            trace_of(t, object.get(t), world.stopped(runner))
        };
        objects.iter().map(|&object| capture(object?)).collect()
    };
    let class = known().stack_trace_element.class.array_class(t)?;
    t.new_array_from(class, traces, |t, trace| trace.map(|frames| backtrace::new_elements(t, &frames)).transpose())
}

/// `None` if a virtual thread's frames have left that carrier, or have yet to arrive.
fn trace_of(t: &Thread, thread: Obj<'_>, runner: StoppedThread<'_>) -> Option<Vec<(&'static Method, u32)>> {
    let all: Box<dyn Iterator<Item = Activation>> = if t.load(&runner.object) == Some(thread) {
        Box::new(frames(&runner).skip(runner.virtual_frame_count()).flat_map(Frame::activations))
    } else if t.load(&runner.current) == Some(thread) && runner.virtual_frame_count() > 0 {
        Box::new(runner.current_activations())
    } else {
        return None;
    };
    let shown = all
        .filter(|it| vm().contract().thread_traces_show_hidden || !it.method.is_hidden())
        .filter(|it| it.method.linker.is_none());
    let limit =
        vm().options.flags.max_java_stack_trace_depth.checked_sub(1).map_or(usize::MAX, |limit| limit as usize + 1);
    let mut trace = Vec::new();
    for Activation { method, bci } in shown.take(limit) {
        // The frame may be gone, and its class with it, by the time that its element is made.
        if !method.version().domain.permanent {
            method.version().handle(t);
        }
        trace.push((method, bci));
    }
    Some(trace)
}

exports! {
    fn JVM_StartThread(t, thread: Handle) {
        t.start(thread)
    }

    /// If the thread ends meanwhile, its record's next one may wake once for nothing, as after `unpark`.
    fn JVM_Interrupt(t, thread: Handle) {
        if let Some(record) = JavaThread::of(thread.get(t)) {
            if vm().contract().vm_marks_interrupts {
                thread.write(t, known().thread.interrupted, true);
            }
            record.interrupt();
        }
        Ok(())
    }

    /// As in HotSpot by default, the kernel is not told.
    fn JVM_SetThreadPriority(t, thread: Handle, priority: i32) {
        ThreadObject(thread.get(t)).set_priority(priority);
        Ok(())
    }

    fn JVM_SetNativeThreadName(t, thread: Handle) {
        if t.java_object().is_some_and(|own| own.is_same(t, thread)) {
            t.publish_name();
        }
        Ok(())
    }

    fn JVM_StopThread(t, thread: Handle, exception: Handle) {
        if !if_alive(t, thread, |t, record| record.throw_later(exception.get(t))) {
            known().thread.stillborn.inspect(|&offset| thread.write(t, offset, true));
        }
        t.poll()
    }

    fn JVM_SuspendThread(t, thread: Handle) {
        let mut suspended = None;
        if_alive(t, thread, |_, record| suspended = record.set_suspended(true).then(|| record.address()));
        t.await_suspension(|other| Some(other.address()) == suspended);
        t.poll()
    }

    fn JVM_ResumeThread(t, thread: Handle) {
        if_alive(t, thread, |_, record| _ = record.set_suspended(false));
        Ok(())
    }

    fn JVM_GetAllThreads(t) -> Handle {
        let list = t.thread_list();
        let objects = list.threads().iter().filter(|it| !it.details.is_hidden.get()).filter_map(|it| t.load(&it.object));
        let alive: Vec<Handle> = objects.filter(|&object| JavaThread::of(object).is_some()).map(|object| t.handle(object)).collect();
        drop(list);
        t.new_array_from(known().thread.class, alive, |_, thread| Ok(thread))
    }

    fn JVM_GetStackTrace(t, thread: Handle) -> Option<Handle> {
        let threads = t.new_array_from(known().thread.class, [thread], |_, thread| Ok(thread))?;
        Ok(stack_traces(t, threads)?.element(t, 0))
    }

    fn JVM_DumpThreads(t, _class: Object, threads: Handle) -> Handle {
        stack_traces(t, threads)
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_Yield() {
    std::thread::yield_now();
}
