//! Continuations, on which virtual threads run.
//!
//! A continuation's frames lie on its carrier's stack, from `Continuation.enter` upwards. Yielding copies them into
//! arrays (`frozen`) and returns from that bottom frame; continuing copies them back in place of the frame of
//! `enterSpecial`. The collector sees only arrays, so a parked thread costs it no more than any other object.
//!
//! Rust code cannot change the stack that it runs on. It notes a [`Switch`] and returns as if it had thrown; the
//! unwinder then makes the switch instead of looking for a handler.

mod frozen;
pub(crate) mod monitors;
mod shapes;
mod unmounted;

pub use frozen::{FrozenCopy, frozen_activations, has_ever_frozen};
pub use monitors::next_to_unblock;
pub use unmounted::{Unmounted, VirtualThreads};

use crate::errors::Exception::{IllegalState, Interrupted};
use crate::execution::frames::{activations, frames};
use crate::execution::{Activation, Frame};
use crate::meta::address_of;
use crate::{Class, FieldOffset, Handle, JavaThread, Method, Obj, Result, Thread, Thrown, known, throw, vm};
use rjava_arch::convention::Anchor;
use rjava_arch::stubs::Transfer;
use std::sync::OnceLock;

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
    /// Return from the bottom frame.
    Leave(Frame),
    /// Move `rsp` below where the frozen frames will go.
    MakeRoom,
    /// Copy them in, with the bottom one at this base.
    Thaw(usize),
}

/// What the top frame was doing when it was frozen.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pause {
    Yielding,
    Locking,
    /// In `Object.wait`, and notified unless the chunk says otherwise.
    Waiting,
    WaitingInVain,
}

/// The library's side. `Continuation.tail` holds one `StackChunk`, to which the VM adds its own fields.
struct Library {
    enter: &'static Method,
    chunk_class: &'static Class,
    tail: FieldOffset,
    /// Not 0 while the chunk holds frames, which is how the library tells.
    chunk_top: FieldOffset<u32>,
    words: FieldOffset,
    references: FieldOffset,
    pause: FieldOffset<u32>,
    monitor: FieldOffset,
    queue_state: FieldOffset<u8>,
    thread: FieldOffset,
}

static LIBRARY: OnceLock<Library> = OnceLock::new();

fn library() -> &'static Library {
    LIBRARY.get().expect("an entered continuation")
}

fn load_library(t: &mut Thread, continuation: &'static Class) -> Result<()> {
    let chunk_class = t.boot_class("jdk/internal/vm/StackChunk")?;
    let enter = t.find_method(continuation, "enter", "(Ljdk/internal/vm/Continuation;Z)V")?;
    let found = Library {
        enter,
        chunk_class,
        tail: t.field_offset(continuation, "tail")?,
        chunk_top: t.field_offset(chunk_class, "sp")?,
        words: t.field_offset(chunk_class, "vm_words")?,
        references: t.field_offset(chunk_class, "vm_references")?,
        pause: t.field_offset(chunk_class, "vm_pause")?,
        monitor: t.field_offset(chunk_class, "vm_monitor")?,
        queue_state: t.field_offset(chunk_class, "vm_queue_state")?,
        thread: t.field_offset(chunk_class, "vm_thread")?,
    };
    LIBRARY.get_or_init(|| found);
    Ok(())
}

impl Pause {
    fn of(chunk: Obj<'_>) -> Pause {
        [Pause::Yielding, Pause::Locking, Pause::Waiting, Pause::WaitingInVain][chunk.read(library().pause) as usize]
    }

    fn store(self, chunk: Obj<'_>) {
        chunk.write(library().pause, self as u32);
    }
}

impl Thread {
    /// `Continuation.enterSpecial`.
    pub fn enter_continuation(&mut self, continuation: Handle) -> Result<()> {
        if LIBRARY.get().is_none() {
            load_library(self, Frame::anchored(self).activations().next().expect("a native's frame").method.class())?;
        }
        let Some(chunk) = continuation.field(self, library().tail) else {
            let chunk = self.new_instance(library().chunk_class)?;
            continuation.set_field(self, library().tail, chunk);
            return Err(self.switch(Switch::Start, continuation));
        };
        if Frame::anchored(self).base().saturating_sub(frozen::stack_bytes(chunk.get(self)))
            < self.context.stack_limit.get() - crate::execution::reserved_stack::RESERVED_BYTES
        {
            return Err(self.throw_stack_overflow());
        }
        if monitors::reacquire(self, chunk) { Err(self.switch(Switch::MakeRoom, chunk)) } else { Ok(()) }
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
        self.current_chunk().and_then(|_| frozen::survey(self).err())
    }

    /// `Continuation.pin` and `unpin`.
    pub fn change_pins(&mut self, by: i32) -> Result<()> {
        if self.current_chunk().is_some() {
            let Some(pins) = self.details.pins.get().checked_add_signed(by) else {
                throw!(self, IllegalState, "Not pinned")
            };
            self.details.pins.set(pins);
        }
        Ok(())
    }

    fn current_chunk(&self) -> Option<Obj<'_>> {
        self.load(&self.object)?.reference(known().thread.continuation?)?.reference(LIBRARY.get()?.tail)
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
            t.context.anchor.set(bottom.anchor());
            t.pending_slot().clear();
            Transfer { value: 0, target: stubs.return_value }
        }
        Switch::MakeRoom => {
            t.context.anchor.set(Anchor { return_slot: frame.base() - frozen::stack_bytes(object), ..frame.anchor() });
            t.details.switch.set(Some(Switch::Thaw(frame.base())));
            Transfer { value: 0, target: stubs.unwind }
        }
        Switch::Thaw(bottom) => {
            // SAFETY: the previous round has moved `rsp` below that space, and the frame that was there is finished.
            let top = unsafe { frozen::thaw(t, object, bottom) };
            t.pending_slot().clear();
            let is_interrupted = t.load(&t.current).is_some_and(|thread| thread.read(known().thread.interrupted));
            match Pause::of(object) {
                Pause::Locking => monitors::finish_locking(t, object, top),
                Pause::WaitingInVain if is_interrupted => {
                    t.throw_bare(Interrupted);
                    Transfer { value: 0, target: stubs.unwind }
                }
                _ => Transfer { value: 0, target: stubs.return_value },
            }
        }
    }
}

fn is_bottom(activation: &Activation) -> bool {
    LIBRARY.get().is_some_and(|library| activation.method == library.enter)
}

impl JavaThread {
    pub fn carries_virtual_thread(&self) -> bool {
        self.current.get() != self.object.get()
    }

    /// The activations of whatever `Thread.currentThread` returns: without a carrier's, if that is a virtual thread.
    pub fn current_activations(&self) -> impl Iterator<Item = Activation> + use<> {
        let is_virtual = self.carries_virtual_thread();
        activations(self).take_while(move |activation| !(is_virtual && is_bottom(activation)))
    }

    /// How many of the youngest frames belong to a mounted virtual thread.
    pub fn virtual_frame_count(&self) -> usize {
        let bottom = || frames(self).position(|frame| frame.activations().any(|it| is_bottom(&it)));
        self.carries_virtual_thread().then(bottom).flatten().map_or(0, |index| index + 1)
    }
}
