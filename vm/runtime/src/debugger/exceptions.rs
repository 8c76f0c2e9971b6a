//! The unwinder's rounds under a debugger.
//!
//! An exception is reported in the first frame that sees it. It is then *in flight* until a handler or the JNI takes it,
//! so it is not news again beyond a native method, but is when a `finally` block throws it on.

use super::attention::{self, FORCED, FRAME_POPS, METHODS, STEPS};
use super::exits;
use crate::events::{self, Event, Kind};
use crate::execution::unwind::{catch_or_leave, leave_anchored_frame};
use crate::execution::{Activation, Frame, SharedFrame};
use crate::linking::pool::resolved_class;
use crate::{Class, Thread, set_root, vm};
use rjava_arch::stubs::Transfer;

/// An exception is pending in the frame, which is the thread's anchor.
pub(crate) fn unwind(t: &mut Thread, frame: Frame) -> Transfer {
    t.details.debuggee.retry.take();
    let is_observed = events::is_wanted(Kind::Exception) || events::is_wanted(Kind::ExceptionCatch);
    if !is_observed && !t.needs_attention(STEPS | METHODS | FRAME_POPS | FORCED) {
        t.forget_reported_exception();
        return catch_or_leave(t, frame);
    }
    t.scope(|t| unwind_observed(t, frame))
}

fn unwind_observed(t: &mut Thread, frame: Frame) -> Transfer {
    let (Some(top), Some(exception)) = (frame.activations().next(), t.pending_exception().map(|it| t.handle(it)))
    else {
        return catch_or_leave(t, frame);
    };
    if top.method.linker.is_some() || top.method.access.is_abstract() {
        // As far as a program can tell, it is the call that has failed.
        return leave(t, frame);
    }
    // Listeners and loaders may throw and catch meanwhile, so the record is written last.
    let debuggee = &t.record().details.debuggee;
    let is_news = debuggee.in_flight.get() != t.pending_slot().get();
    if is_news && events::is_wanted(Kind::Exception) {
        let handler = t.current_activations().find_map(|at| handler_in(at, exception.class(t)));
        events::post(t, Event::Exception { at: top, exception, handler });
    }
    let is_caught = frame.activations().any(|at| handler_in(at, exception.class(t)).is_some());
    let transfer = end_if_forced(t, frame, top).unwrap_or_else(|| {
        match (is_caught, has_shared_layout(frame)) {
            (true, true) if events::is_wanted(Kind::ExceptionCatch) => return catch_and_announce(t, frame, top),
            (true, false) if events::is_wanted(Kind::ExceptionCatch) => attention::interpret_frame(t, 0),
            (false, true) => exits::announce_exit(t, top.method, None),
            _ => {}
        }
        end_if_forced(t, frame, top)
            .unwrap_or_else(|| if is_caught { catch_or_leave(t, frame) } else { leave(t, frame) })
    });
    let is_in_flight = t.pending_exception() == Some(exception.get(t));
    set_root(&debuggee.in_flight, is_in_flight.then(|| exception.get(t)));
    transfer
}

/// The listener must find the frame at its handler, so the interpreter takes the frame over first.
fn catch_and_announce(t: &mut Thread, frame: Frame, top: Activation) -> Transfer {
    let shared = SharedFrame { frame, method: top.method, bci: top.bci, live_slots: 0 };
    let Some(bci) = shared.catch(t) else { return leave_anchored_frame(t) };
    let (transfer, exception) = shared.wait_at_handler(t, bci);
    events::post(t, Event::ExceptionCatch { at: Activation { bci, ..top }, exception });
    transfer
}

fn leave(t: &mut Thread, frame: Frame) -> Transfer {
    if t.is_followed() {
        attention::interpret_frame(t, 1);
    }
    catch_or_leave(t, frame)
}

/// An optimized frame that matters has been discarded, and each of its activations will get a round of its own.
fn has_shared_layout(frame: Frame) -> bool {
    frame.code().is_none_or(|code| !code.is_optimized())
}

fn end_if_forced(t: &mut Thread, frame: Frame, top: Activation) -> Option<Transfer> {
    if !has_shared_layout(frame) {
        return None;
    }
    exits::end_if_forced(t, frame, top.method).unwrap_or(Some(Transfer { value: 0, target: vm().stubs.unwind }))
}

/// Loads no class: a catch type that is not resolved yet is taken for the superclass of its name.
fn handler_in(at: Activation, thrown: &'static Class) -> Option<Activation> {
    let version = at.method.version();
    let catches = |index: u16| match resolved_class(version, index) {
        Some(class) => thrown.is_subtype_of(class),
        None => thrown.ancestry().any(|class| class.name == version.pool.class_name(index)),
    };
    let mut handlers = at.method.code()?.handlers();
    let entry = handlers.find(|it| it.covers(at.bci) && (it.catch_type == 0 || catches(it.catch_type)))?;
    Some(Activation { bci: entry.handler, ..at })
}
