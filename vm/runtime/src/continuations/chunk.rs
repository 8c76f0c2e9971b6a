//! The library's side of a continuation. `Continuation.tail` holds one `StackChunk`, to which the VM adds its own fields.

use super::segment::{FrozenCopy, Segment};
use crate::object::STRONG_GLOBALS;
use crate::threads::{Activity, Ticket};
use crate::{Class, FieldOffset, Handle, Method, Obj, Result, Thread, known};
use crossbeam_channel::{Receiver, Sender};
use rjava_heap::Slot;
use std::sync::atomic::{AtomicI32, AtomicU8};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

#[derive(Clone, Copy)]
pub(crate) struct Chunk<'t>(pub(super) Obj<'t>);

/// Keeps an unmounted thread alive while it stands in a monitor's queue.
pub(crate) struct RootedChunk(&'static Slot);

/// What the top frame was doing when it was frozen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    Yielding,
    Locking,
    /// In `Object.wait`, and notified unless the chunk says otherwise.
    Waiting,
    WaitingInVain,
}

pub(super) struct Library {
    pub enter: &'static Method,
    pub chunk_class: &'static Class,
    pub tail: FieldOffset,
    /// Not 0 while the chunk holds frames, which is how the library tells.
    chunk_top: FieldOffset<u32>,
    frames: FieldOffset,
    pause: FieldOffset<u32>,
    monitor: FieldOffset,
    queue_state: FieldOffset<u8>,
    ticket: FieldOffset<Ticket>,
    thread: FieldOffset,
}

/// Of `VirtualThread`, in the releases whose threads unmount for monitors.
struct ThreadFields {
    continuation: FieldOffset,
    state: FieldOffset<i32>,
    notified: FieldOffset<bool>,
    timeout: FieldOffset<i64>,
    is_listed: FieldOffset<bool>,
}

pub(super) static LIBRARY: OnceLock<Library> = OnceLock::new();
static THREAD_FIELDS: OnceLock<ThreadFields> = OnceLock::new();
static HEIRS: LazyLock<(Sender<RootedChunk>, Receiver<RootedChunk>)> = LazyLock::new(crossbeam_channel::unbounded);

pub(super) fn library() -> &'static Library {
    LIBRARY.get().expect("an entered continuation")
}

fn thread_fields() -> &'static ThreadFields {
    THREAD_FIELDS.get().expect("a virtual thread that has blocked")
}

pub(super) fn load_library(t: &mut Thread, continuation: &'static Class) -> Result<()> {
    let chunk_class = t.boot_class("jdk/internal/vm/StackChunk")?;
    let found = Library {
        enter: t.find_method(continuation, "enter", "(Ljdk/internal/vm/Continuation;Z)V")?,
        chunk_class,
        tail: t.field_offset(continuation, "tail")?,
        chunk_top: t.field_offset(chunk_class, "sp")?,
        frames: t.field_offset(chunk_class, "vm_frames")?,
        pause: t.field_offset(chunk_class, "vm_pause")?,
        monitor: t.field_offset(chunk_class, "vm_monitor")?,
        queue_state: t.field_offset(chunk_class, "vm_queue_state")?,
        ticket: t.field_offset(chunk_class, "vm_ticket")?,
        thread: t.field_offset(chunk_class, "vm_thread")?,
    };
    LIBRARY.get_or_init(|| found);
    Ok(())
}

pub(super) fn load_thread_fields(t: &mut Thread, virtual_thread: &'static Class) -> Result<()> {
    if THREAD_FIELDS.get().is_none() {
        let found = ThreadFields {
            continuation: t.field_offset(virtual_thread, "cont")?,
            state: t.field_offset(virtual_thread, "state")?,
            notified: t.field_offset(virtual_thread, "notified")?,
            timeout: t.field_offset(virtual_thread, "timeout")?,
            is_listed: t.field_offset(virtual_thread, "onWaitingList")?,
        };
        THREAD_FIELDS.get_or_init(|| found);
    }
    Ok(())
}

/// The arrays that hold frames, if the object is a chunk. Java knows nothing of them.
pub fn arrays_of_frozen_frames(object: Obj<'_>) -> impl Iterator<Item = Obj<'_>> {
    let chunk = LIBRARY.get().filter(|library| object.class() == library.chunk_class).map(|_| Chunk(object));
    chunk.and_then(Chunk::spare_segment).into_iter().flat_map(Segment::arrays)
}

impl<'t> Chunk<'t> {
    /// `None` before the continuation has first run, and after its end.
    pub(super) fn of(continuation: Obj<'t>) -> Option<Chunk<'t>> {
        continuation.reference(LIBRARY.get()?.tail).map(Chunk)
    }

    /// Of the innermost continuation that the thread has mounted.
    pub(super) fn current(t: &'t Thread) -> Option<Chunk<'t>> {
        Chunk::of(t.load(&t.object)?.reference(known().thread.continuation?)?)
    }

    /// Whether it is a virtual thread's own, and not that of a continuation which the thread runs.
    pub(super) fn belongs_to(self, thread: Obj<'t>) -> bool {
        thread.reference(thread_fields().continuation).and_then(Chunk::of).is_some_and(|own| own.0 == self.0)
    }

    /// `None` while the continuation is mounted.
    pub(super) fn youngest_segment(self) -> Option<Segment<'t>> {
        self.spare_segment().filter(|_| self.0.read(library().chunk_top) != 0)
    }

    /// The bytes of stack that its frames need.
    pub(super) fn depth(self) -> usize {
        self.youngest_segment().map_or(0, Segment::depth)
    }

    /// No stack trace shows the frame of `doYield`.
    pub(super) fn copy_frames(self) -> Option<FrozenCopy<'t>> {
        Some(FrozenCopy::of(self.youngest_segment()?, self.pause() == Pause::Yielding))
    }

    /// The arrays of the youngest segment are used again at the next yield.
    pub(super) fn spare_segment(self) -> Option<Segment<'t>> {
        self.0.reference(library().frames).map(Segment)
    }

    pub(super) fn fill(self, youngest: Segment<'_>, pause: Pause) {
        self.0.set_reference(library().frames, Some(youngest.0));
        self.0.write(library().chunk_top, 1u32);
        self.set_pause(pause);
    }

    pub(super) fn empty(self) {
        self.0.write(library().chunk_top, 0u32);
        if let Some(segment) = self.spare_segment() {
            segment.forget_objects();
        }
        if self.monitor().is_some() {
            self.0.set_reference(library().monitor, None);
        }
    }

    pub fn pause(self) -> Pause {
        [Pause::Yielding, Pause::Locking, Pause::Waiting, Pause::WaitingInVain][self.0.read(library().pause) as usize]
    }

    pub fn set_pause(self, pause: Pause) {
        self.0.write(library().pause, pause as u32);
    }

    /// The monitor that its thread wants or waits on.
    pub fn monitor(self) -> Option<Obj<'t>> {
        self.0.reference(library().monitor)
    }

    pub(super) fn set_monitor(self, monitor: Obj<'_>, thread: Obj<'_>) {
        self.0.set_reference(library().monitor, Some(monitor));
        self.0.set_reference(library().thread, Some(thread));
    }

    /// Like the ticket, it is guarded by the monitor's queues.
    pub fn queue_state(self) -> u8 {
        self.0.read(library().queue_state)
    }

    pub fn set_queue_state(self, state: u8) {
        self.0.write(library().queue_state, state);
    }

    pub fn ticket(self) -> Ticket {
        self.0.read(library().ticket)
    }

    pub fn set_ticket(self, ticket: Ticket) {
        self.0.write(library().ticket, ticket);
    }

    pub fn root(self) -> RootedChunk {
        RootedChunk(STRONG_GLOBALS.add(self.0))
    }

    fn thread(self) -> Obj<'t> {
        self.0.reference(library().thread).expect("the chunk of a blocked thread")
    }

    pub fn thread_state(self) -> &'t AtomicI32 {
        self.thread().atomic(thread_fields().state)
    }

    pub fn thread_is_notified(self) -> &'t AtomicU8 {
        self.thread().atomic(thread_fields().notified)
    }

    pub fn set_thread_timeout(self, timeout: Option<Duration>) {
        self.thread().write(thread_fields().timeout, timeout.map_or(0, |timeout| timeout.as_millis() as i64));
    }
}

impl RootedChunk {
    pub fn get<'t>(&self, t: &'t Thread) -> Chunk<'t> {
        Chunk(t.load(self.0).expect("a rooted chunk"))
    }

    pub fn hand_to_unblocker(self) {
        HEIRS.0.send(self).expect("a channel that is never closed");
    }
}

impl Drop for RootedChunk {
    fn drop(&mut self) {
        STRONG_GLOBALS.remove(self.0);
    }
}

/// Blocks the library's unblocker thread until there is a virtual thread for it to schedule.
pub fn next_to_unblock(t: &mut Thread) -> Option<Handle> {
    let heir = HEIRS.1.try_recv().or_else(|_| t.blocking_as(Activity::IdleInVm, || HEIRS.1.recv())).ok()?;
    let thread = heir.get(t).thread();
    thread.write(thread_fields().is_listed, true);
    Some(t.handle(thread))
}
