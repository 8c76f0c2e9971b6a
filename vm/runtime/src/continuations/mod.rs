//! Continuations, on which virtual threads run.
//!
//! A continuation's frames lie on its carrier's stack, from `Continuation.enter` upwards. Yielding copies them into
//! arrays (`segment`) and returns from that bottom frame; continuing copies them back in place of the frame of
//! `enterSpecial`. The collector sees only arrays, so a parked thread costs it no more than any other object.
//!
//! Rust code cannot change the stack that it runs on. It notes a [`Switch`] and returns as if it had thrown; the
//! unwinder then makes the switch instead of looking for a handler.

mod barrier;
mod chunk;
mod freezing;
mod frozen_mark;
mod segment;
mod shapes;
pub mod transitions;
mod unmounted;

pub(crate) use chunk::{Chunk, Pause, RootedChunk};
pub use chunk::{arrays_of_frozen_frames, next_to_unblock};
pub use frozen_mark::{FrozenMark, Unfrozen};
pub use segment::FrozenCopy;
pub use unmounted::{Unmounted, VirtualThreads};

use crate::errors::Exception::{IllegalState, Interrupted};
use crate::execution::frames::{activations, frames};
use crate::execution::reserved_stack::RESERVED_BYTES;
use crate::execution::{Activation, Frame};
use crate::meta::address_of;
use crate::threads::ThreadObject;
use crate::{Handle, JavaThread, Obj, Result, Thread, Thrown, known, throw, vm};
use chunk::{LIBRARY, library, load_library};
use rjava_arch::convention::Anchor;
use rjava_arch::stubs::Transfer;

/// Why a continuation cannot yield, as the library numbers the reasons.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

#[derive(Clone, Copy)]
pub(crate) enum Switch {
    /// Replace the frame of `enterSpecial` with one of `enter`.
    Start,
    /// Return from the bottom frame, or from the barrier that has its base.
    Leave(Frame),
    /// Move `rsp` below where the frozen frames will go.
    MakeRoom,
    /// Copy them in, with the bottom one at this base.
    Thaw(usize),
}

impl Thread {
    /// `Continuation.enterSpecial`.
    pub fn enter_continuation(&mut self, continuation: Handle) -> Result<()> {
        if LIBRARY.get().is_none() {
            load_library(self, Frame::anchored(self).activations().next().expect("a native's frame").method.class())?;
        }
        self.thaw_all();
        let Some(chunk) = continuation.field(self, library().tail) else {
            let chunk = self.new_instance(library().chunk_class)?;
            continuation.set_field(self, library().tail, chunk);
            return Err(self.switch(Switch::Start, continuation));
        };
        let lowest = self.context.stack_limit.get() - RESERVED_BYTES;
        if Frame::anchored(self).base().saturating_sub(Chunk(chunk.get(self)).depth()) < lowest {
            return Err(self.throw_stack_overflow());
        }
        if self.reacquire(Chunk(chunk.get(self))) { Err(self.switch(Switch::MakeRoom, chunk)) } else { Ok(()) }
    }

    /// `Continuation.doYield`. It returns only if the continuation is pinned.
    pub fn yield_continuation(&mut self) -> Result<Pinned> {
        match self.freeze(Pause::Yielding)? {
            Ok(frozen) => Err(frozen.leave(self)),
            Err(reason) => Ok(reason),
        }
    }

    /// Why the current continuation could not yield now.
    pub fn pinned_reason(&self) -> Option<Pinned> {
        Chunk::current(self).and_then(|_| freezing::survey(self).err())
    }

    /// `Continuation.pin` and `unpin`.
    pub fn change_pins(&mut self, by: i32) -> Result<()> {
        if Chunk::current(self).is_some() {
            let Some(pins) = self.details.pins.get().checked_add_signed(by) else {
                throw!(self, IllegalState, "Not pinned")
            };
            self.details.pins.set(pins);
        }
        Ok(())
    }

    /// The object travels in the place of an exception.
    fn switch(&self, switch: Switch, object: Handle) -> Thrown {
        self.details.switch.set(Some(switch));
        self.rethrow(object)
    }
}

pub(crate) fn make_switch(t: &mut Thread, switch: Switch) -> Transfer {
    let (stubs, frame) = (&vm().stubs, Frame::anchored(t));
    let object = t.pending_exception().expect("the object of a switch");
    match switch {
        Switch::Start => {
            t.arguments.0[0].set(object.raw().bits().into());
            t.arguments.0[1].set(0);
            t.pending_slot().clear();
            Transfer { value: address_of(library().enter).into(), target: stubs.tail_call_method }
        }
        Switch::Leave(bottom) => {
            t.close_reserved_stack();
            // In this order, a signal handler finds all of the frames or none.
            t.context.anchor.set(bottom.anchor());
            t.details.barrier.set(None);
            t.pending_slot().clear();
            Transfer { value: 0, target: stubs.return_value }
        }
        Switch::MakeRoom => {
            t.set_thawing_below(frame.base());
            t.context.anchor.set(Anchor { return_slot: frame.base() - Chunk(object).depth(), ..frame.anchor() });
            t.details.switch.set(Some(Switch::Thaw(frame.base())));
            Transfer { value: 0, target: stubs.unwind }
        }
        Switch::Thaw(bottom) => {
            let chunk = Chunk(object);
            let (youngest, monitor) = (chunk.youngest_segment().expect("frozen frames"), chunk.monitor());
            // SAFETY: the previous round has moved `rsp` below that space, and the frame that was there is finished.
            let top = unsafe { t.thaw(youngest, bottom) };
            t.context.anchor.set(top.anchor());
            t.set_thawing_below(0);
            t.pending_slot().clear();
            chunk.empty();
            let Some(monitor) = monitor else { return Transfer { value: 0, target: stubs.return_value } };
            let (pause, monitor) = (chunk.pause(), monitor.raw());
            // SAFETY: no safepoint has come since the reference was read.
            t.scope(|t| go_on_with(t, t.handle(unsafe { Obj::from_raw(monitor) }), pause))
        }
    }
}

/// The top frame goes on as if its `Object.wait`, its `monitorenter` or the entry of its synchronized method had
/// blocked where it was.
fn go_on_with(t: &mut Thread, monitor: Handle, pause: Pause) -> Transfer {
    let (stubs, top) = (&vm().stubs, Frame::anchored(t));
    if pause == Pause::Locking {
        t.locks.push(monitor.get(t), top.lock_tag());
    }
    let is_interrupted = t.load(&t.current).is_some_and(|thread| thread.read(known().thread.interrupted));
    t.announce_return_with(monitor, pause, is_interrupted);
    match pause {
        Pause::Locking if top.code().is_some() => Transfer { value: 0, target: top.pc() },
        Pause::Locking => {
            // No `monitorenter` can be a method's first instruction.
            if top.interpreted().bci == 0 {
                crate::debugger::exits::announce_entry(t, top.interpreted().method);
            }
            top.interpreted().resume_after_locking()
        }
        Pause::WaitingInVain if is_interrupted => {
            t.throw_bare(Interrupted);
            Transfer { value: 0, target: stubs.unwind }
        }
        // The interpreter is to see the native method return.
        _ if crate::debugger::is_enabled() => Transfer { value: 0, target: stubs.interpreter_called },
        _ => Transfer { value: 0, target: stubs.return_value },
    }
}

/// The activations of a continuation that is not mounted, innermost first, without the bottom one.
pub fn frozen_activations(continuation: Obj<'_>) -> Vec<Activation> {
    let copy = Chunk::of(continuation).and_then(Chunk::copy_frames);
    let activations = copy.iter().flat_map(FrozenCopy::frames).flat_map(Frame::activations);
    activations.filter(|activation| !is_bottom(activation)).collect()
}

/// Whether it is the oldest of a continuation.
pub fn is_bottom(activation: &Activation) -> bool {
    LIBRARY.get().is_some_and(|library| activation.method == library.enter)
}

impl JavaThread {
    pub fn carries_virtual_thread(&self) -> bool {
        self.current.get() != self.object.get()
    }

    /// Whether that virtual thread is mounted on it, or on its way in or out.
    pub fn carries(&self, t: &Thread, thread: Obj<'_>) -> bool {
        t.load(&self.current) == Some(thread) || self.details.mount.thread_id() == Some(ThreadObject(thread).id())
    }

    /// The activations of whatever `Thread.currentThread` returns: without a carrier's, if that is a virtual thread.
    pub fn current_activations(&self) -> impl Iterator<Item = Activation> + use<> {
        let is_virtual = self.carries_virtual_thread();
        activations(self).take_while(move |activation| !(is_virtual && is_bottom(activation)))
    }

    /// How many of the youngest frames belong to a mounted virtual thread.
    pub fn virtual_frame_count(&self) -> usize {
        let bottom = || frames(self).position(|frame| frame.activations().any(|it| is_bottom(&it)));
        let is_carrier = self.carries_virtual_thread() || self.details.mount.thread_id().is_some();
        is_carrier.then(bottom).flatten().map_or(0, |index| index + 1)
    }
}

/// A platform thread's record, or that of a virtual thread's carrier, which may change until it is stopped.
pub fn runner_of(t: &Thread, all: &[&'static JavaThread], thread: Obj<'_>) -> Option<&'static JavaThread> {
    if !ThreadObject(thread).is_virtual() {
        return JavaThread::of(thread);
    }
    all.iter().copied().find(|carrier| carrier.carries(t, thread))
}
