//! Virtual threads that leave their carrier to wait for, or on, a monitor.
//!
//! Such a thread's chunk stands in the monitor's queue. As an heir it is handed to the library's unblocker thread,
//! and tries for the lock when it is next mounted. The library may also mount it for a timeout, for an interrupt, or
//! for no reason.

use super::{Pause, library};
use crate::execution::Frame;
use crate::object::STRONG_GLOBALS;
use crate::threads::Activity;
use crate::threads::lock_stack::Entry;
use crate::threads::monitor::{self, CONTENDED, ENTERING, UNQUEUED, WAITERS, WAITING, Waiter};
use crate::{FieldOffset, Handle, Obj, Result, Thread, vm};
use parking_lot::{Condvar, Mutex};
use rjava_arch::stubs::Transfer;
use rjava_heap::{Ref, Slot};
use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{Ordering::*, fence};
use std::time::Duration;

/// Values of `VirtualThread.state`.
mod state {
    pub const BLOCKING: i32 = 12;
    pub const BLOCKED: i32 = 13;
    pub const WAITING: i32 = 15;
    pub const WAIT: i32 = 16;
    pub const TIMED_WAITING: i32 = 17;
    pub const TIMED_WAIT: i32 = 18;
}

struct ThreadFields {
    state: FieldOffset<i32>,
    notified: FieldOffset<bool>,
    timeout: FieldOffset<i64>,
    is_listed: FieldOffset<bool>,
}

static FIELDS: OnceLock<ThreadFields> = OnceLock::new();
/// Roots of the chunks of heirs.
static TO_UNBLOCK: Mutex<VecDeque<&'static Slot>> = Mutex::new(VecDeque::new());
static HAS_HEIRS: Condvar = Condvar::new();

fn fields() -> &'static ThreadFields {
    FIELDS.get().expect("a virtual thread that has blocked")
}

fn thread_of(chunk: Obj<'_>) -> Obj<'_> {
    chunk.reference(library().thread).expect("the chunk of a blocked thread")
}

impl Thread {
    /// Freezes the current virtual thread for the sake of a monitor, if it can leave its carrier.
    fn freeze_for(&mut self, monitor: Handle, pause: Pause) -> Result<Option<super::frozen::Frozen>> {
        let Some(thread) = Handle::of_root(&self.record().current).filter(|_| self.can_unmount_for_monitors()) else {
            return Ok(None);
        };
        if FIELDS.get().is_none() {
            let class = thread.class(self);
            let found = ThreadFields {
                state: self.field_offset(class, "state")?,
                notified: self.field_offset(class, "notified")?,
                timeout: self.field_offset(class, "timeout")?,
                is_listed: self.field_offset(class, "onWaitingList")?,
            };
            FIELDS.get_or_init(|| found);
        }
        // A failure to allocate only pins the thread.
        let frozen = self.freeze(pause).map_err(|thrown| self.catch(thrown)).ok().and_then(std::result::Result::ok);
        Ok(frozen.inspect(|frozen| {
            frozen.chunk.set_field(self, library().monitor, monitor);
            frozen.chunk.set_field(self, library().thread, thread);
        }))
    }

    pub fn can_unmount_for_monitors(&self) -> bool {
        self.carries_virtual_thread() && vm().contract().monitors_unmount
    }

    /// Enters a monitor that another thread holds. `Ok(false)` if this thread has to block where it is.
    #[cold]
    pub(crate) fn lock_or_unmount(&mut self, monitor: Handle, tag: u32) -> Result<bool> {
        if !monitor::spin(monitor.get(self), 0) {
            let Some(frozen) = self.freeze_for(monitor, Pause::Locking)? else { return Ok(false) };
            if !lock_or_queue(self, frozen.chunk.get(self), 0) {
                return Err(frozen.leave(self));
            }
            frozen.chunk.set_field(self, library().monitor, None);
            frozen.discard(self);
        }
        self.locks.push(Entry { object: monitor.slot().get(), tag });
        Ok(true)
    }

    /// `Object.wait` away from the carrier. It returns only if this thread has to block where it is.
    pub(crate) fn wait_unmounted(&mut self, monitor: Handle, timeout: Option<Duration>) -> Result<()> {
        let Some(frozen) = self.freeze_for(monitor, Pause::Waiting)? else { return Ok(()) };
        let (chunk, object) = (frozen.chunk.get(self), monitor.get(self));
        let thread = thread_of(chunk);
        thread.write(fields().notified, false);
        thread.write(fields().timeout, timeout.map_or(0, |timeout| timeout.as_millis() as i64));
        thread.write(fields().state, if timeout.is_some() { state::TIMED_WAITING } else { state::WAITING });
        chunk.write(library().queue_state, WAITING);
        monitor::bucket_of(self, object).waiting.push_back(Waiter::Virtual(STRONG_GLOBALS.add(chunk)));
        object.header().fetch_or(WAITERS, Relaxed);
        self.let_go(object);
        Err(frozen.leave(self))
    }
}

/// Whether it has the lock.
fn lock_or_queue(t: &Thread, chunk: Obj<'_>, inherited: u64) -> bool {
    let object = chunk.reference(library().monitor).expect("a wanted monitor");
    while !monitor::try_lock(object, inherited) {
        let mut bucket = monitor::bucket_of(t, object);
        if bucket.join_if_locked(object, inherited, || Waiter::Virtual(STRONG_GLOBALS.add(chunk))) {
            chunk.write(library().queue_state, ENTERING);
            thread_of(chunk).write(fields().state, state::BLOCKING);
            return false;
        }
    }
    true
}

/// Whether a mounted thread can go on: it wants no monitor, or has it now.
pub(super) fn reacquire(t: &Thread, chunk: Handle) -> bool {
    let chunk = chunk.get(t);
    let Some(object) = chunk.reference(library().monitor) else { return true };
    let mut bucket = monitor::bucket_of(t, object);
    let queue = match chunk.read(library().queue_state) {
        WAITING => {
            Pause::WaitingInVain.store(chunk);
            Some(&mut bucket.waiting)
        }
        ENTERING => Some(&mut bucket.entering),
        _ => None,
    };
    let is_ours = |waiter: &Waiter| matches!(waiter, Waiter::Virtual(root) if root.get() == Some(chunk.raw()));
    if let Some(Waiter::Virtual(root)) = queue.and_then(|queue| queue.remove(queue.iter().position(is_ours)?)) {
        STRONG_GLOBALS.remove(root);
    }
    chunk.write(library().queue_state, UNQUEUED);
    drop(bucket);
    let has_lock = lock_or_queue(t, chunk, CONTENDED);
    if has_lock && Pause::of(chunk) != Pause::Locking {
        chunk.set_reference(library().monitor, None);
    }
    has_lock
}

/// The top frame goes on as if its `monitorenter`, or the entry of its synchronized method, had never blocked.
pub(super) fn finish_locking(t: &Thread, chunk: Obj<'_>, top: Frame) -> Transfer {
    t.locks.push(Entry { object: chunk.reference(library().monitor).map(Obj::raw), tag: top.lock_tag() });
    chunk.set_reference(library().monitor, None);
    match top.code() {
        Some(_) => Transfer { value: 0, target: top.pc() },
        None => top.interpreted().resume_after_locking(),
    }
}

pub(crate) fn wanted_monitor(t: &Thread, root: &Slot) -> Option<Ref> {
    t.load(root)?.reference(library().monitor).map(Obj::raw)
}

/// The bucket is locked.
pub(crate) fn make_heir(t: &Thread, root: &'static Slot) {
    t.load(root).inspect(|chunk| chunk.write(library().queue_state, UNQUEUED));
    TO_UNBLOCK.lock().push_back(root);
    HAS_HEIRS.notify_one();
}

/// The bucket is locked.
pub(crate) fn notify(t: &Thread, root: &Slot) {
    let Some(chunk) = t.load(root) else { return };
    chunk.write(library().queue_state, ENTERING);
    let thread = thread_of(chunk);
    thread.write(fields().notified, true);
    fence(SeqCst);
    let _ = thread
        .atomic(fields().state)
        .fetch_update(SeqCst, SeqCst, |now| matches!(now, state::WAIT | state::TIMED_WAIT).then_some(state::BLOCKED));
}

/// Blocks the library's unblocker thread until there is a virtual thread for it to schedule.
pub fn next_to_unblock(t: &mut Thread) -> Option<Handle> {
    let root = t.blocking_as(Activity::IdleInVm, || {
        let mut heirs = TO_UNBLOCK.lock();
        HAS_HEIRS.wait_while(&mut heirs, |heirs| heirs.is_empty());
        heirs.pop_front()
    })?;
    let thread = t.handle(thread_of(t.load(root)?));
    STRONG_GLOBALS.remove(root);
    thread.write(t, fields().is_listed, true);
    Some(thread)
}
