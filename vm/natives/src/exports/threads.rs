//! The natives of `java.lang.Thread`.

use crate::bridge::Object;
use rjava_runtime::execution::frames::frames;
use rjava_runtime::threads::ThreadObject;
use rjava_runtime::{Handle, JavaThread, Method, Result, Thread, backtrace, known, vm};

/// Runs `action` on a live thread's record, which stays that thread's meanwhile.
fn if_alive(t: &mut Thread, thread: Handle, action: impl FnOnce(&Thread, &'static JavaThread)) -> bool {
    let _list = t.thread_list();
    JavaThread::of(thread.get(t)).map(|record| action(t, record)).is_some()
}

fn stack_traces(t: &mut Thread, threads: Handle) -> Result<Handle> {
    let objects: Vec<_> = (0..threads.length(t)).map(|index| threads.element(t, index)).collect();
    let world = t.stop_the_world();
    let limit =
        vm().options.flags.max_java_stack_trace_depth.checked_sub(1).map_or(usize::MAX, |limit| limit as usize + 1);
    let capture = |object: &Option<Handle>| -> Option<Vec<(&'static Method, u32)>> {
        let object = (*object)?.get(t);
        let all: Vec<_> = match JavaThread::of(object) {
            Some(platform) => {
                frames(platform).skip(platform.virtual_frame_count()).flat_map(|it| it.activations()).collect()
            }
            None => {
                world.threads().iter().find(|it| t.load(&it.current) == Some(object))?.current_activations().collect()
            }
        };
        let shown = all
            .into_iter()
            .filter(|it| vm().contract().thread_traces_show_hidden || !it.method.is_hidden())
            .filter(|it| it.method.linker.is_none())
            .take(limit);
        let keep_loaded = |method: &Method| (!method.class().domain.permanent).then(|| method.class().handle(t));
        Some(shown.inspect(|it| _ = keep_loaded(it.method)).map(|it| (it.method, it.bci)).collect())
    };
    let traces: Vec<_> = objects.iter().map(capture).collect();
    drop(world);
    let class = known().stack_trace_element.class.array_class(t)?;
    t.new_array_from(class, traces, |t, trace| trace.map(|frames| backtrace::new_elements(t, &frames)).transpose())
}

exports! {
    fn JVM_StartThread(t, thread: Handle) {
        t.start(thread)
    }

    fn JVM_Interrupt(t, thread: Handle) {
        if_alive(t, thread, |t, record| {
            if vm().contract().vm_marks_interrupts {
                thread.write(t, known().thread.interrupted, true);
            }
            record.interrupt();
        });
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
        // The pause sees to it that the thread runs no more Java code once this has returned.
        let world = t.stop_the_world();
        JavaThread::of(thread.get(t)).inspect(|record| record.set_suspended(true));
        drop(world);
        t.poll()
    }

    fn JVM_ResumeThread(t, thread: Handle) {
        if_alive(t, thread, |_, record| record.set_suspended(false));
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
