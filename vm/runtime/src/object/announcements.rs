//! Telling listeners of new objects: a sample of all, and those that native methods of the VM make.
//!
//! Sampling leaves every fast path as it is. It ends the thread's buffer at the next byte to be sampled, so that the
//! allocation which takes that byte comes to the runtime. The distances are drawn from an exponential distribution,
//! so every byte has the same chance.
//!
//! The VM allocates where no listener could run, and fills its objects afterwards. So an allocation only notes the
//! object. A bytecode announces it at once; otherwise the thread's next poll does, as at the end of a native method.

use crate::events::{self, Event, Kind};
use crate::execution::Frame;
use crate::threads::safepoint::ANNOUNCE;
use crate::{Class, JavaThread, Obj, Result, Thread, known, set_root};
use rjava_heap::{Ref, Slot};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, Ordering::*};

/// The mean distance between samples, in bytes. With 0, every object is one.
static INTERVAL: AtomicU32 = AtomicU32::new(512 << 10);

#[derive(Default)]
pub(crate) struct Announcements {
    waiting: RefCell<Vec<(Kind, Slot)>>,
    /// The interval that it was drawn for, and the count of allocated bytes beyond which the next sample lies.
    next_sample: Cell<Option<(u32, u64)>>,
    /// What a listener allocates is not announced.
    is_announcing: Cell<bool>,
}

impl Thread {
    /// `new`, for an initialized and concrete class.
    #[inline]
    pub fn execute_new(&mut self, class: &'static Class) -> Result<Ref> {
        self.new_raw_instance(class).map(|raw| self.announce_with(raw))
    }

    /// `newarray` and `anewarray`.
    #[inline]
    pub fn execute_new_array(&mut self, array_class: &'static Class, length: i32) -> Result<Ref> {
        self.new_raw_array(array_class, length).map(|raw| self.announce_with(raw))
    }

    /// Ends an instruction that has just allocated the object. May run Java code, and returns where the object is then.
    #[inline]
    pub fn announce_with(&mut self, raw: Ref) -> Ref {
        #[cold]
        fn announce(t: &mut Thread, raw: Ref) -> Ref {
            t.scope(|t| {
                let object = t.handles.push(raw);
                t.announce_waiting();
                object.get(t).raw()
            })
        }
        if events::is_wanted(Kind::SampledAllocation) { announce(self, raw) } else { raw }
    }

    /// Ends a call from native code. May run Java code.
    #[inline]
    pub fn announce_allocations(&mut self) {
        if self.context.poll.load(Relaxed) & ANNOUNCE != 0 {
            self.announce_waiting();
        }
    }

    /// For JNI's functions, whose objects agents find by wrapping them.
    #[inline]
    pub fn withdraw_vm_allocations(&self) {
        if events::is_wanted(Kind::VmAllocation) {
            self.details.announcements.waiting.borrow_mut().retain(|(kind, _)| *kind != Kind::VmAllocation);
        }
    }

    /// For objects that are the VM's own.
    #[inline]
    pub(crate) fn withdraw_allocations(&self) {
        self.details.announcements.waiting.borrow_mut().clear();
    }

    /// Other threads follow by the end of their present buffers.
    pub fn set_sampling_interval(&self, bytes: u32) {
        INTERVAL.store(bytes, Relaxed);
        self.tlab.end_within(0);
    }

    /// Follows each allocation that the thread's buffer had no room for.
    pub(super) fn sample(&self, raw: Ref, bytes: usize) {
        let next_sample = &self.details.announcements.next_sample;
        if !events::is_wanted(Kind::SampledAllocation) {
            return next_sample.set(None);
        }
        let (interval, allocated) = (INTERVAL.load(Relaxed), self.tlab.allocated_bytes());
        let mut next = match next_sample.get() {
            Some((drawn_for, next)) if drawn_for == interval => next,
            _ => allocated.saturating_sub(bytes as u64) + self.draw_distance(interval),
        };
        if allocated > next {
            self.note_allocation(Kind::SampledAllocation, raw);
            next = allocated + self.draw_distance(interval);
        }
        next_sample.set(Some((interval, next)));
        self.tlab.end_within((next - allocated) as usize);
    }

    #[cold]
    pub(super) fn note_vm_allocation(&self, raw: Ref) {
        if Frame::anchored(self).is_native() {
            self.note_allocation(Kind::VmAllocation, raw);
        }
    }

    fn draw_distance(&self, mean: u32) -> u64 {
        let uniform = f64::from(self.next_random()) / f64::from(u32::MAX);
        (-uniform.ln() * f64::from(mean)) as u64
    }

    /// A mirror may never come to stand for a class, and has an event of its own if it does.
    fn note_allocation(&self, kind: Kind, raw: Ref) {
        // SAFETY: it has just been allocated, and only its header is read.
        let object = unsafe { Obj::from_raw(raw) };
        if self.details.announcements.is_announcing.get() || object.class() == known().class.class {
            return;
        }
        let root = Slot::null();
        set_root(&root, object);
        self.details.announcements.waiting.borrow_mut().push((kind, root));
        self.context.request(ANNOUNCE);
    }

    #[cold]
    pub(crate) fn announce_waiting(&mut self) {
        if self.context.poll.fetch_and(!ANNOUNCE, SeqCst) & ANNOUNCE == 0 {
            return;
        }
        self.scope(|t| {
            let waiting = t.details.announcements.waiting.take();
            let objects: Vec<_> =
                waiting.iter().filter_map(|(kind, it)| Some((*kind, t.handle(t.load(it)?)))).collect();
            t.details.announcements.is_announcing.set(true);
            for (kind, object) in objects {
                let is_sample = kind == Kind::SampledAllocation;
                events::post(
                    t,
                    if is_sample { Event::SampledAllocation { object } } else { Event::VmAllocation { object } },
                );
            }
            t.details.announcements.is_announcing.set(false);
        });
    }
}

impl JavaThread {
    pub(crate) fn visit_unannounced(&self, visit: &mut dyn FnMut(&Slot)) {
        self.details.announcements.waiting.borrow().iter().for_each(|(_, root)| visit(root));
    }
}
