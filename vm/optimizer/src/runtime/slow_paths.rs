//! What the runtime does when optimized code calls the slow-path stub.
//!
//! Slow paths have no exception edges. If one throws, or the code has become invalid meanwhile, the frame is
//! deoptimized and the interpreter takes it from there.

use super::code::{OptimizedCode, Stopped};
use super::deoptimization::{Replacement, Resume, deoptimize, leave_frame};
use super::links::{self, is_replayed};
use super::tables::Action;
use crate::backend::Register;
use crate::backend::stubs::saved;
use crate::ir::Reason;
use rjava_arch::stubs::Transfer;
use rjava_classfile::bytecode::{Instruction, decode};
use rjava_heap::Ref;
use rjava_runtime::execution::Frame;
use rjava_runtime::{Result, Thread, vm};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed, Ordering::SeqCst};

#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Arrival {
    SlowPath,
    Returned,
    Unwinding,
}

/// Returns null to go back to the optimized code.
pub extern "C" fn serve(mut t: Thread, arrival: Arrival, result: u64) -> *const Replacement {
    let frame = Frame::anchored(&t);
    let stopped = OptimizedCode::at(frame.pc()).expect("a call from optimized code").stopped(frame);
    stopped.convert_addresses(|address| Ref::bits_at(address as usize).into());
    let return_reason = if stopped.code.is_invalid() { Reason::Invalidated } else { Reason::Unsupported };
    let (resume, reason) = match (arrival, stopped.site.action) {
        (Arrival::Unwinding, _) if stopped.code.is_invalid() => (Resume::Throwing, Reason::Invalidated),
        (Arrival::Unwinding, _) => (Resume::Throwing, Reason::UnexpectedException),
        (Arrival::Returned, Action::Call { repeats: false, .. }) => {
            (Resume::Returned { result, operands: 0 }, return_reason)
        }
        (Arrival::Returned, _) => (Resume::Before, return_reason),
        (_, Action::Trap(trap) | Action::Fault(trap)) => {
            stopped.code.has_trapped(trap);
            (Resume::Before, trap.reason)
        }
        (_, Action::NewArray { class, length, to }) if make_unfilled(&t, stopped, class, [length, to]) => {
            return go_back(stopped);
        }
        (_, Action::Entry) if frame.anchor().return_slot < t.context.stack_limit.get() && !t.open_reserved_stack() => {
            t.throw_stack_overflow();
            return leave_frame(&mut t, frame);
        }
        (_, Action::Lock(register)) if lock_at_once(&t, frame, register) => return go_back(stopped),
        // The saved registers lie outside the frame, so a virtual thread can leave its carrier only from the interpreter.
        (_, Action::Lock(_)) if t.can_unmount_for_monitors() => (Resume::Locking, Reason::Unsupported),
        (_, action) => match t.scope(|t| carry_out(t, stopped, action)) {
            // It reaches no safepoint, and has no state.
            _ if stopped.site.state.is_none() => return go_back(stopped),
            // The error belongs to an instruction that allocates, so the interpreter must come to one.
            Err(_) if is_replayed(stopped) => {
                super::registry::retire(stopped.code);
                (Resume::Before, Reason::Unsupported)
            }
            Err(_) => (Resume::Throwing, Reason::Unsupported),
            Ok(()) if stopped.code.is_invalid() => (resume_after_action(stopped), Reason::Invalidated),
            Ok(()) if stopped.code.may_owe_overflow(&t, stopped.site) || links::has_changed(stopped) => {
                (resume_after_action(stopped), Reason::Unsupported)
            }
            Ok(()) if matches!(action, Action::Poll) && stopped.code.progress.should_leave_loop() => {
                (Resume::Before, Reason::Outgrown)
            }
            Ok(()) if is_stress_due() => (resume_after_action(stopped), Reason::Stress),
            Ok(()) => return go_back(stopped),
        },
    };
    t.scope(|t| deoptimize(t, stopped, resume, reason))
}

/// An agent may have heard of a new object, so an instruction that only allocates is not run again.
fn resume_after_action(stopped: Stopped) -> Resume {
    let (at, _) = stopped.frames().next().expect("a state has a frame");
    let instruction = decode(at.method.locals_and_bytecode().unwrap_or_default().1, at.bci).0;
    let (to, operands) = match (stopped.site.action, instruction) {
        _ if is_replayed(stopped) => return Resume::Before,
        (Action::New { to, .. }, Instruction::New(_)) => (to, 0),
        (Action::NewArray { to, .. }, Instruction::NewArray(_) | Instruction::NewReferenceArray(_)) => (to, 1),
        _ => return Resume::Before,
    };
    Resume::Returned { result: object_in(stopped.frame, to).bits().into(), operands }
}

/// Whether the array could be made without zeroing what the code will fill.
fn make_unfilled(t: &Thread, stopped: Stopped, class: &'static rjava_runtime::Class, registers: [Register; 2]) -> bool {
    let [length, to] = registers.map(|register| saved(stopped.frame, register));
    // SAFETY: the stub has saved the registers there.
    unsafe {
        links::new_unfilled_array(t, stopped, class, *length as i32).map(|array| *to = array.bits().into()).is_some()
    }
}

fn go_back(stopped: Stopped) -> *const Replacement {
    links::cover_new_objects(stopped);
    stopped.convert_addresses(|reference| Ref::address_of(reference as u32) as u64);
    std::ptr::null()
}

fn carry_out(t: &mut Thread, Stopped { code, frame, .. }: Stopped, action: Action) -> Result<()> {
    // SAFETY: the stub has saved the registers there.
    let read = |register| unsafe { *saved(frame, register) } as u32;
    let object = |register| object_in(frame, register);
    if matches!(action, Action::New { .. } | Action::NewArray { .. } | Action::Poll | Action::Entry) {
        rjava_compiler::stress_discarding(t);
    }
    let (allocated, to) = match action {
        Action::New { class, to } => {
            // The code leaves out the barriers of its first stores, but in a full heap a new object can be old.
            let object = t.execute_new(class)?;
            // SAFETY: just allocated.
            rjava_runtime::vm().heap.cover(unsafe { object.follow() });
            (object, to)
        }
        Action::NewArray { class, length, to } => {
            let array = t.execute_new_array(class, read(length) as i32)?;
            if i64::from(read(length)) <= crate::passes::LONGEST_COVERED {
                // SAFETY: just allocated.
                rjava_runtime::vm().heap.cover(unsafe { array.follow() });
            }
            (array, to)
        }
        Action::Lock(register) => {
            // SAFETY: the saved register is a root.
            unsafe { t.lock_tagged(object(register), frame.lock_tag()) };
            return Ok(());
        }
        // Only a stray `MonitorExit` through JNI can have taken the lock away, and then there is nothing to do.
        Action::Unlock(register) if !t.locks.is_topped_by(frame) && !t.locks.contains(object(register)) => {
            return Ok(());
        }
        Action::Unlock(register) => return t.unlock_in_frame(object(register), frame),
        _ => {
            t.context.entry_limit.store(t.context.stack_limit.get(), SeqCst);
            crate::tiering::take_sample(t, code, matches!(action, Action::Entry));
            return t.poll();
        }
    };
    // SAFETY: as above.
    unsafe { *saved(frame, to) = allocated.bits().into() };
    Ok(())
}

fn object_in(frame: Frame, register: Register) -> Ref {
    // SAFETY: the stub has saved the registers there.
    unsafe { Ref::from_bits(*saved(frame, register) as u32) }.expect("an object that is not null")
}

fn lock_at_once(t: &Thread, frame: Frame, register: Register) -> bool {
    // SAFETY: no safepoint has come since the register was saved.
    t.lock_at_once(unsafe { rjava_runtime::Obj::from_raw(object_in(frame, register)) }, frame.lock_tag())
}

/// Takes the lock that a frame was deoptimized for.
pub extern "C" fn lock_in_interpreter(mut t: Thread, monitor: Ref) -> Transfer {
    let frame = Frame::anchored(&t);
    // SAFETY: there has been no safepoint since the frame was rebuilt.
    match unsafe { t.lock_in_frame(monitor, frame) } {
        Ok(()) => frame.interpreted().resume_after_locking(),
        Err(_) => Transfer { value: 0, target: vm().stubs.unwind },
    }
}

fn is_stress_due() -> bool {
    static OPPORTUNITIES: AtomicU32 = AtomicU32::new(1);
    let period = vm().options.flags.stress_deopt;
    period != 0 && OPPORTUNITIES.fetch_add(1, Relaxed).is_multiple_of(period)
}
