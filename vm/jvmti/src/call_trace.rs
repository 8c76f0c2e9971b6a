//! `AsyncGetCallTrace`, which is no part of JVMTI. Profilers find it by name, and call it in signal handlers.

use crate::ids::{MethodId, identity_id};
use libc::ucontext_t;
use rjava_arch::signal_context::{FRAME_POINTER, PC, STACK_POINTER};
use rjava_runtime::JavaThread;
use rjava_runtime::execution::Activation;
use rjava_runtime::execution::sampling::{self, Obstacle, Registers};

// What HotSpot gives in place of a count.
const COLLECTING: i32 = -2;
const UNKNOWN_JAVA_FRAME: i32 = -5;
const THREAD_HAS_EXITED: i32 = -8;
const DEOPTIMIZING: i32 = -9;

// What it gives in place of a bci.
const NO_POSITION: i32 = -1;
const NATIVE: i32 = -3;

#[repr(C)]
struct Trace {
    /// The interrupted thread's `JNIEnv *`.
    thread: *const JavaThread,
    count: i32,
    frames: *mut TraceFrame,
}

#[repr(C)]
struct TraceFrame {
    bci: i32,
    method: MethodId,
}

/// # Safety
/// The trace has room for `depth` frames, and names the calling thread or none. `context` is null or a signal's.
#[unsafe(no_mangle)]
unsafe extern "C" fn AsyncGetCallTrace(trace: *mut Trace, depth: i32, context: *const ucontext_t) {
    // SAFETY: by the caller's word.
    let (Some(trace), context) = (unsafe { (trace.as_mut(), context.as_ref()) }) else { return };
    // SAFETY: records are never freed.
    let Some(thread) = (unsafe { trace.thread.as_ref() }) else { return trace.count = THREAD_HAS_EXITED };
    let registers = context.map(|context| {
        let [pc, stack_pointer, frame_pointer] =
            [PC, STACK_POINTER, FRAME_POINTER].map(|register| context.uc_mcontext.gregs[register] as usize);
        Registers { pc, stack_pointer, frame_pointer }
    });
    let mut count = 0;
    let mut add = |activation| {
        if count < depth {
            // SAFETY: there is room for that many.
            unsafe { trace.frames.add(count as usize).write(describe(activation)) };
            count += 1;
        }
        count < depth
    };
    // SAFETY: by the caller's word.
    trace.count = match unsafe { sampling::sample(thread, registers, &mut add) } {
        Ok(()) => count,
        Err(Obstacle::Pause) => COLLECTING,
        Err(Obstacle::Deoptimization) => DEOPTIMIZING,
        Err(Obstacle::Lost) => UNKNOWN_JAVA_FRAME,
    };
}

/// Making an ID for an obsolete body takes a lock, so its frame names the method but no place in it.
fn describe(Activation { method, bci }: Activation) -> TraceFrame {
    let bci = if method.is_obsolete() { NO_POSITION } else { bci as i32 };
    TraceFrame { bci: if method.access.is_native() { NATIVE } else { bci }, method: identity_id(method) }
}
