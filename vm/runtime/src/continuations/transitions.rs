//! Mounting and unmounting as agents see them: in one step.
//!
//! The library says where each *transition* begins and ends. In between, a thread is neither quite the carrier nor the
//! virtual thread, so it posts no events, and is not suspended or stopped. Until an agent needs this, the natives that
//! say so are intrinsics that do nothing.

use super::{Pause, Unmounted, VirtualThreads};
use crate::events::{self, Event, Kind};
use crate::execution::code;
use crate::threads::ThreadObject;
use crate::threads::suspension::is_virtual_thread_suspended;
use crate::{Handle, Method, Thread, vm};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::*};

/// What a carrier knows of its virtual thread, while transitions are observed.
#[derive(Default)]
pub struct Mount {
    /// From the start of the mount to the end of the unmount, and 0 otherwise.
    thread_id: AtomicI64,
    is_in_transition: Cell<bool>,
    /// The library holds a lock that transitions need.
    is_in_critical_section: Cell<bool>,
}

const VIRTUAL_THREAD: &str = "java/lang/VirtualThread";

static ARE_OBSERVED: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn are_observed() -> bool {
    ARE_OBSERVED.load(Relaxed)
}

/// Whether it is one of the natives through which the library tells of transitions.
pub fn is_notification(method: &Method) -> bool {
    method.name().0.starts_with(b"notifyJvmti") && method.class().name == VIRTUAL_THREAD
}

/// From now on, and for good.
pub fn observe(t: &mut Thread) {
    if ARE_OBSERVED.swap(true, SeqCst) || vm().boot_loader.find(VIRTUAL_THREAD.as_bytes()).is_none() {
        return;
    }
    // Until this pause, a thread may have told of one end of a transition and not of the other.
    code::discard(t, &is_notification, &mut |t, world| {
        for carrier in world.threads() {
            let mounted = t.load(&carrier.current).filter(|_| carrier.carries_virtual_thread());
            let mount = &carrier.details.mount;
            mount.thread_id.store(mounted.map_or(0, |thread| ThreadObject(thread).id()), SeqCst);
            mount.is_in_transition.set(false);
            mount.is_in_critical_section.set(false);
        }
    });
}

impl Mount {
    pub fn thread_id(&self) -> Option<i64> {
        Some(self.thread_id.load(SeqCst)).filter(|&id| id != 0)
    }

    #[inline]
    pub fn is_in_transition(&self) -> bool {
        self.is_in_transition.get()
    }

    pub(crate) fn defers_requests(&self) -> bool {
        self.is_in_transition.get() || self.is_in_critical_section.get()
    }
}

impl Thread {
    pub fn begin_mount(&mut self, thread: Handle) {
        let (id, mount) = (ThreadObject(thread.get(self)).id(), &self.record().details.mount);
        loop {
            // First, so that either this thread sees a suspension, or whoever suspends sees the mount.
            mount.thread_id.store(id, SeqCst);
            if !self.is_suspended() && !is_virtual_thread_suspended(id) {
                return mount.is_in_transition.set(true);
            }
            mount.thread_id.store(0, SeqCst);
            let unmounted = VirtualThreads::find(self).and_then(|reader| reader.unmounted(thread.get(self)));
            if let Some(monitor) = unmounted.and_then(Unmounted::monitor) {
                self.pass_turn_on(monitor);
            }
            self.stop_while(|t| t.is_suspended() || is_virtual_thread_suspended(id));
        }
    }

    /// Also after an unmount that has failed.
    pub fn finish_mount(&mut self, is_first: bool) {
        let id = self.load(&self.current).map_or(0, |thread| ThreadObject(thread).id());
        self.finish_transition(id);
        if is_first && events::is_wanted(Kind::VirtualThreadStart) {
            events::post(self, Event::VirtualThreadStart);
        }
        if events::is_wanted(Kind::VirtualThreadMount) {
            events::post(self, Event::VirtualThreadMount);
        }
    }

    pub fn begin_unmount(&mut self, is_last: bool) {
        if events::is_wanted(Kind::VirtualThreadUnmount) {
            events::post(self, Event::VirtualThreadUnmount);
        }
        if is_last && events::is_wanted(Kind::VirtualThreadEnd) {
            events::post(self, Event::VirtualThreadEnd);
        }
        self.wait_while_suspended();
        self.details.mount.is_in_transition.set(true);
    }

    pub fn finish_unmount(&mut self) {
        self.finish_transition(0);
    }

    fn finish_transition(&mut self, thread_id: i64) {
        self.details.mount.thread_id.store(thread_id, SeqCst);
        self.details.mount.is_in_transition.set(false);
        crate::debugger::note_current_thread(self);
        self.stop_while(Thread::must_stop);
    }

    /// JDK 21's virtual threads pose as their carrier for a moment, without leaving it.
    pub fn pose_as_carrier(&mut self, begins: bool) {
        self.details.mount.is_in_transition.set(begins);
        self.wait_while_suspended();
    }

    pub fn defer_suspension(&mut self, begins: bool) {
        self.details.mount.is_in_critical_section.set(begins);
        self.wait_while_suspended();
    }

    /// The library does not know when a thread leaves for a monitor, so this stands in for it. `leave` returns an error
    /// if the thread does leave.
    pub(crate) fn unmounting_for_monitor<R>(
        &mut self,
        leave: impl FnOnce(&mut Thread) -> crate::Result<R>,
    ) -> crate::Result<R> {
        if !are_observed() || self.details.mount.is_in_transition() || self.pinned_reason().is_some() {
            return leave(self);
        }
        self.begin_unmount(false);
        let result = leave(self)?;
        self.finish_mount(false);
        Ok(result)
    }

    /// The frames of a thread that left for a monitor are back, and it has the lock.
    pub(super) fn announce_return_with(&mut self, monitor: Handle, pause: Pause, is_interrupted: bool) {
        if are_observed() {
            self.finish_mount(false);
        }
        match pause {
            Pause::Locking => self.announce_entry(monitor),
            _ => self.announce_end_of_wait(monitor, pause == Pause::WaitingInVain && !is_interrupted),
        }
    }
}
