//! What a virtual thread without a carrier is doing, for dumps. The world is stopped.

use super::{Chunk, FrozenCopy, Pause};
use crate::threads::Activity;
use crate::threads::monitor::WAITING;
use crate::{Class, FieldOffset, Obj, Thread, known, vm};

/// How to read the library's `VirtualThread`.
pub struct VirtualThreads {
    class: &'static Class,
    continuation: FieldOffset,
    state: FieldOffset<i32>,
    /// The values of the state, which differ between updates of one release.
    not_alive: [Option<i32>; 2],
    parked: [Option<i32>; 2],
    timed: [Option<i32>; 4],
}

#[derive(Clone, Copy)]
pub struct Unmounted<'t> {
    /// Its `java.lang.Thread`.
    pub object: Obj<'t>,
    pub activity: Activity,
    /// The monitor that it wants or waits on, or what it is parked for.
    pub blocker: Option<Obj<'t>>,
    /// `None` before it has first run.
    chunk: Option<Chunk<'t>>,
}

impl VirtualThreads {
    /// `None` while there can be none.
    pub fn find(t: &Thread) -> Option<VirtualThreads> {
        let class = vm().boot_loader.find(b"java/lang/VirtualThread").filter(|class| class.is_initialized())?;
        let integer = |name: &str| class.field_offset::<i32>(name);
        let constant = |name: &str| Some(class.mirror(t).read(integer(name)?));
        Some(VirtualThreads {
            class,
            continuation: class.declared_field(b"cont", b"Ljdk/internal/vm/Continuation;")?.typed()?,
            state: integer("state")?,
            not_alive: ["NEW", "TERMINATED"].map(constant),
            parked: ["PARKING", "PARKED"].map(constant),
            timed: ["TIMED_PARKING", "TIMED_PARKED", "TIMED_WAITING", "TIMED_WAIT"].map(constant),
        })
    }

    /// Takes any object but a mounted thread. `None` unless it is a virtual thread that has started and not ended.
    pub fn unmounted<'t>(&self, object: Obj<'t>) -> Option<Unmounted<'t>> {
        let state = Some((object.class() == self.class).then(|| object.read(self.state))?);
        if self.not_alive.contains(&state) {
            return None;
        }
        let chunk =
            object.reference(self.continuation).and_then(Chunk::of).filter(|it| it.youngest_segment().is_some());
        let (monitor, timed) = (chunk.and_then(Chunk::monitor), self.timed.contains(&state));
        let (activity, blocker) = match chunk.filter(|_| monitor.is_some()) {
            Some(chunk) if chunk.queue_state() == WAITING => (Activity::Waiting { timed }, monitor),
            Some(chunk) if chunk.pause() == Pause::Locking => (Activity::EnteringMonitor, monitor),
            Some(_) => (Activity::ReenteringMonitor, monitor),
            None if timed || self.parked.contains(&state) => {
                (Activity::Parked { timed }, object.reference(known().thread.park_blocker))
            }
            None => (Activity::Running, None),
        };
        Some(Unmounted { object, activity, blocker, chunk })
    }
}

impl<'t> Unmounted<'t> {
    /// The one that it wants or waits on.
    pub fn monitor(self) -> Option<Obj<'t>> {
        self.chunk?.monitor()
    }

    /// The monitors that it owns now.
    pub fn held_locks(self) -> impl Iterator<Item = Obj<'t>> {
        let released = self.monitor();
        let youngest = self.chunk.and_then(Chunk::youngest_segment);
        youngest.into_iter().flat_map(|it| it.locked_objects()).filter(move |object| Some(*object) != released)
    }

    pub fn stack(self) -> Option<FrozenCopy<'t>> {
        self.chunk?.copy_frames()
    }
}
