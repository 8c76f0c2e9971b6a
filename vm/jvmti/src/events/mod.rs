//! From the runtime's events to the agents' callbacks.

mod callback;
mod class_file;
pub(crate) mod code;
pub(crate) mod deferred;
pub(crate) mod enabling;
mod types;

pub(crate) use callback::{Word, run_agent, send, send_plainly, send_to};
pub(crate) use types::EventType;

use crate::environment::environments;
use rjava_runtime::events::{Event, Report};
use rjava_runtime::{Handle, Thread};

/// Sends an event whose callback takes the `JNIEnv *`, the thread, and then these.
macro_rules! send_in_thread {
    ($t:ident, $event:ident $(, $word:expr)*) => {{
        let words = [Word::Jni, Word::Current, $(Word::from($word)),*];
        send($t, EventType::$event, &words)
    }};
}

pub fn deliver(t: &mut Thread, event: Event<'_>) {
    if crate::threads::virtual_threads::hides(&event) {
        return;
    }
    match event {
        Event::ThreadStart => send_in_thread!(t, ThreadStart),
        Event::ThreadEnd => {
            send_in_thread!(t, ThreadEnd);
            crate::threads::forget_current(t);
        }
        Event::VirtualThreadStart => send_in_thread!(t, VirtualThreadStart),
        Event::VirtualThreadEnd => {
            send_in_thread!(t, VirtualThreadEnd);
            crate::threads::forget_current(t);
        }
        Event::VirtualThreadMount => send_in_thread!(t, VirtualThreadMount),
        Event::VirtualThreadUnmount => send_in_thread!(t, VirtualThreadUnmount),
        Event::MonitorContended { object } => send_in_thread!(t, MonitorContendedEnter, object),
        Event::MonitorEntered { object } => send_in_thread!(t, MonitorContendedEntered, object),
        Event::MonitorWait { object, milliseconds } => send_in_thread!(t, MonitorWait, object, milliseconds),
        Event::MonitorWaited { object, timed_out } => send_in_thread!(t, MonitorWaited, object, timed_out),

        Event::ClassFile { file } => class_file::send(t, file),
        Event::ClassLoad { class } => send_in_thread!(t, ClassLoad, class),
        Event::ClassPrepare { class } => send_in_thread!(t, ClassPrepare, class),
        Event::NativeBind { method, function } => {
            send_in_thread!(t, NativeMethodBind, method, function.get(), Word::address(function.as_ptr()))
        }

        Event::SingleStep { at } => send_in_thread!(t, SingleStep, at.method, at.bci),
        Event::Breakpoint { at } => send_in_thread!(t, Breakpoint, at.method, at.bci),
        Event::MethodEntry { method } => send_in_thread!(t, MethodEntry, method),
        Event::MethodExit { method, result } => {
            send_in_thread!(t, MethodExit, method, result.is_none(), result.map_or(Word::Bits(0), Word::from))
        }
        Event::FramePop { method, by_exception, listener } => {
            if let Some(env) = crate::environment::Environment::at(listener) {
                send_to(t, env, EventType::FramePop, &[Word::Jni, Word::Current, method.into(), by_exception.into()]);
            }
        }
        Event::Exception { at, exception, handler } => {
            let (method, bci) = handler.map_or((Word::Bits(0), 0), |it| (it.method.into(), it.bci));
            send_in_thread!(t, Exception, at.method, at.bci, exception, method, bci)
        }
        Event::ExceptionCatch { at, exception } => send_in_thread!(t, ExceptionCatch, at.method, at.bci, exception),
        Event::FieldAccess { at, holder, field } => {
            send_in_thread!(t, FieldAccess, at.method, at.bci, field.class(), holder, field)
        }
        Event::FieldModification { at, holder, field, value } => {
            let letter = u32::from(if field.descriptor[0] == b'[' { b'L' } else { field.descriptor[0] });
            send_in_thread!(t, FieldModification, at.method, at.bci, field.class(), holder, field, letter, value)
        }

        Event::VmAllocation { object } => send_allocation(t, EventType::VmObjectAlloc, object),
        Event::SampledAllocation { object } => send_allocation(t, EventType::SampledObjectAlloc, object),
        Event::Exhaustion { resource, description } => crate::heap::send_exhaustion(t, resource, description),
        Event::DumpRequest => send(t, EventType::DataDumpRequest, &[]),
    }
}

pub fn deliver_report(report: Report) {
    let send_to_all = |event| environments().for_each(|env| send_plainly(env, event, &[]));
    match report {
        Report::CollectionStart { .. } => send_to_all(EventType::GarbageCollectionStart),
        Report::CollectionFinish => send_to_all(EventType::GarbageCollectionFinish),
        Report::PauseStart { .. } | Report::PauseEnd { .. } => {}
        Report::ClassUnload { class } => crate::extensions::announce_unloading(class),
        Report::CodeLoad { block } | Report::StubLoad { block } => code::loaded(block),
        Report::CodeUnload { method, start } => code::unloaded(method, start),
    }
}

fn send_allocation(t: &mut Thread, event: EventType, object: Handle) {
    let words = [Word::Jni, Word::Current, object.into(), object.class(t).into(), object.get(t).size().into()];
    send(t, event, &words);
}
