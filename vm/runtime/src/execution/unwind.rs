//! Finding an exception's handler.
//!
//! Each round deals with one frame and returns to the stub, which moves `rsp` up. So a loader that must be asked for a
//! catch type has stack to run on, even when the exception is a `StackOverflowError`.

use super::{Frame, SharedFrame};
use crate::errors::Exception::IllegalMonitorState;
use crate::log::{self, Topic};
use crate::{Handle, Method, Result, Thread, debugger, linking, set_root, vm};
use rjava_arch::convention::FrameHeader;
use rjava_arch::stubs::Transfer;

pub(super) extern "C" fn unwind_one_frame(mut t: Thread) -> Transfer {
    if let Some(switch) = t.details.switch.take() {
        return crate::continuations::make_switch(&mut t, switch);
    }
    // Optimized code leaves its own frame before it throws.
    let frame = t.ready_anchor();
    if frame.is_upcall() {
        return Transfer { value: 0, target: frame.pc() };
    }
    if log::is_on(Topic::Exceptions) {
        log::unwinding(&t, frame);
    }
    if debugger::is_enabled() { debugger::exceptions::unwind(&mut t, frame) } else { catch_or_leave(&mut t, frame) }
}

#[inline]
pub(crate) fn catch_or_leave(t: &mut Thread, frame: Frame) -> Transfer {
    let caught = match frame.code() {
        Some(code) => code.catch(t, frame),
        None => frame.interpreted().catch(t).map(|handler| frame.interpreted().resume_in_interpreter(handler)),
    };
    caught.unwrap_or_else(|| leave_anchored_frame(t))
}

/// Not a given frame, since looking for a handler may have rebuilt it.
#[inline]
pub(crate) fn leave_anchored_frame(t: &mut Thread) -> Transfer {
    let frame = Frame::anchored(t);
    t.release_locks_of(frame);
    if t.uses_reserved_stack()
        && let Some(left) = frame.activations().last()
    {
        let _ = t.throw_delayed_overflow(left.method);
    }
    t.anchor_at_caller_of(frame);
    Transfer { value: 0, target: vm().stubs.unwind }
}

impl SharedFrame {
    /// The bci of the pending exception's handler, if the method has one. The exception is then no longer pending, but
    /// the only operand on the frame's stack.
    pub fn catch(self, t: &mut Thread) -> Option<u32> {
        let Some(handler) = self.find_handler_and_poll(t) else {
            let is_locking = self.method.access.is_synchronized() && !self.method.access.is_native();
            if !self.method.access.is_native() && t.release_locks_of(self.frame) != usize::from(is_locking) {
                t.pending_slot().clear();
                t.throw_bare(IllegalMonitorState);
            }
            return None;
        };
        set_root(self.frame.root(self.max_locals() as usize), t.load(t.pending_slot()));
        t.pending_slot().clear();
        Some(handler)
    }

    /// A handler that lies no further on may close a loop. What the poll throws takes the exception's place.
    fn find_handler_and_poll(self, t: &mut Thread) -> Option<u32> {
        loop {
            let handler = find_handler(t, self.method, self.bci)?;
            if handler > self.bci || t.scope(poll_while_throwing).is_ok() {
                return Some(handler);
            }
        }
    }

    /// After [`SharedFrame::catch`].
    pub fn resume_in_interpreter(self, handler: u32) -> Transfer {
        // SAFETY: every frame of this layout has room for the header.
        let header = unsafe { &mut *self.frame.header() };
        (header.method, header.bci) = (crate::meta::address_of(self.method), handler);
        Transfer { value: u64::from(self.max_locals()) + 1, target: vm().stubs.interpreter_resume }
    }

    /// The same, but until it goes on the frame counts as an interpreted one at its handler. Also gives the exception.
    pub(crate) fn wait_at_handler(self, t: &Thread, handler: u32) -> (Transfer, Handle) {
        let transfer = self.resume_in_interpreter(handler);
        // SAFETY: the call will not return, and the frame now has the header that goes with this address.
        unsafe { *(self.frame.anchor().return_slot as *mut usize) = vm().stubs.interpreter_running };
        (transfer, t.handle(t.load(self.frame.root(self.max_locals() as usize)).expect("a caught exception")))
    }

    /// For a compiled frame that has all of its instruction's operands.
    pub fn resume_at_instruction(self) -> Transfer {
        Transfer { value: self.live_slots.into(), ..self.resume_in_interpreter(self.bci) }
    }

    /// For a compiled frame whose instruction has taken its operands, and has a result of that many slots.
    pub fn resume_with_result(self, result: u64, slots: u32) -> Transfer {
        let (method, bci) = (crate::meta::address_of(self.method), self.bci);
        // SAFETY: every frame of this layout has room for the header.
        unsafe {
            *self.frame.header() = FrameHeader { result_slot: self.live_slots, result_slots: slots, method, bci }
        };
        Transfer { value: result, target: vm().stubs.interpreter_called }
    }

    /// For a frame that stopped at a `monitorenter`, or at the entry of its synchronized method, and has the lock now.
    pub fn resume_after_locking(self) -> Transfer {
        let depth = self.method.flow().at(self.bci).map_or(0, |state| state.depth()) as u32;
        let is_instruction = u32::from(depth > 0);
        let transfer = self.resume_in_interpreter(self.bci + is_instruction);
        Transfer { value: (self.max_locals() + depth - is_instruction).into(), ..transfer }
    }

    fn max_locals(self) -> u32 {
        self.method.locals_and_bytecode().map_or(0, |(locals, _)| locals)
    }
}

fn poll_while_throwing(t: &mut Thread) -> Result<()> {
    let exception = t.take_pending().expect("an exception that is being thrown");
    t.poll()?;
    t.rethrow(exception);
    Ok(())
}

/// The handler for the pending exception, which stays pending. The error of a catch type that cannot be resolved
/// takes its place.
pub fn find_handler(t: &mut Thread, method: &'static Method, bci: u32) -> Option<u32> {
    for entry in method.code()?.handlers().filter(|entry| entry.covers(bci)) {
        if entry.catch_type == 0 {
            return Some(entry.handler);
        }
        let caught = linking::pool::resolved_class(method.version(), entry.catch_type).or_else(|| {
            t.scope(|t| {
                let exception = t.take_pending()?;
                let class = linking::pool::class(t, method.version(), entry.catch_type).ok()?;
                t.rethrow(exception);
                Some(class)
            })
        });
        if caught.is_some_and(|class| t.pending_exception().is_some_and(|pending| pending.is_instance_of(class))) {
            return Some(entry.handler);
        }
    }
    None
}
