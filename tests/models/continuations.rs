//! Stands in for continuations, and for the library's side of virtual threads: its states, a carrier and the unblocker.
//!
//! A virtual thread has no stack here. Its program is a list of steps, and its frozen frames are a step's number.

use crate::execution::Frame;
use crate::sync::{AtomicI32, AtomicU8};
use crate::threads::queues::Ticket;
use crate::threads::unmounting::state::*;
use crate::{Exception, Handle, Obj, Result, Thread};
use loom::cell::Cell;
use loom::sync::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

const RUNNABLE: i32 = 1;
const RUNNING: i32 = 2;
const FRAME: Frame = Frame(16);

#[derive(Clone, Copy)]
pub enum Step {
    Enter,
    Exit,
    Yield,
    /// Waits until the field is not 0, or gives up when a wait times out.
    WaitFor(&'static Cell<u32>),
    Notify,
    Increment(&'static Cell<u32>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Yielding,
    Locking,
    Waiting,
    WaitingInVain,
}

pub struct VirtualThread {
    pub is_pinned: bool,
    library: &'static Library,
    monitor: Handle,
    steps: Vec<Step>,
    next_step: Cell<usize>,
    frozen_locks: Cell<usize>,
    pause: Cell<Pause>,
    queue_state: Cell<u8>,
    ticket: Cell<Ticket>,
    state: AtomicI32,
    is_notified: AtomicU8,
    may_unblock: AtomicU8,
}

/// A queue for each of the library's threads. `None` ends the thread.
#[derive(Default)]
pub struct Library {
    runnable: Queue,
    heirs: Queue,
}

#[derive(Default)]
struct Queue(Mutex<VecDeque<Option<&'static VirtualThread>>>, Condvar);

impl Queue {
    fn put(&self, thread: Option<&'static VirtualThread>) {
        self.0.lock().unwrap().push_back(thread);
        self.1.notify_one();
    }

    fn take(&self) -> Option<&'static VirtualThread> {
        let mut threads = self.0.lock().unwrap();
        while threads.is_empty() {
            threads = self.1.wait(threads).unwrap();
        }
        threads.pop_front().unwrap()
    }
}

impl Library {
    pub fn start(&'static self, monitor: Handle, is_pinned: bool, steps: &[Step]) -> &'static VirtualThread {
        let thread = Box::leak(Box::new(VirtualThread {
            is_pinned,
            library: self,
            monitor,
            steps: steps.to_vec(),
            next_step: Cell::new(0),
            frozen_locks: Cell::new(0),
            pause: Cell::new(Pause::Yielding),
            queue_state: Cell::new(0),
            ticket: Cell::new(0),
            state: AtomicI32::default(),
            is_notified: AtomicU8::default(),
            may_unblock: AtomicU8::default(),
        }));
        self.runnable.put(Some(thread));
        thread
    }

    /// The life of the only carrier, until that many threads have ended.
    pub fn carry(&self, t: &mut Thread, mut alive: usize) {
        while alive > 0 {
            let thread = self.runnable.take().unwrap();
            thread.state.store(RUNNING, SeqCst);
            thread.may_unblock.store(0, SeqCst);
            t.mounted.set(Some(thread));
            let has_ended = thread.run(t).is_ok();
            t.mounted.set(None);
            if has_ended { alive -= 1 } else { thread.finish_unmounting() }
        }
        self.heirs.put(None);
    }

    /// The life of the unblocker.
    pub fn unblock(&self) {
        while let Some(thread) = self.heirs.take() {
            thread.may_unblock.store(1, SeqCst);
            thread.schedule_if(BLOCKED);
        }
    }
}

impl VirtualThread {
    /// What a timeout or an interrupt does.
    pub fn end_wait_early(&'static self) {
        self.schedule_if(WAIT);
    }

    fn schedule_if(&'static self, state: i32) {
        if self.state.compare_exchange(state, RUNNABLE, SeqCst, SeqCst).is_ok() {
            self.library.runnable.put(Some(self));
        }
    }

    fn finish_unmounting(&'static self) {
        let is_blocked = match self.state.load(SeqCst) {
            BLOCKING => {
                self.state.store(BLOCKED, SeqCst);
                true
            }
            WAITING => {
                self.state.store(WAIT, SeqCst);
                self.is_notified.load(SeqCst) != 0 && self.state.compare_exchange(WAIT, BLOCKED, SeqCst, SeqCst).is_ok()
            }
            _ => return self.schedule_if(RUNNING),
        };
        if is_blocked && self.may_unblock.load(SeqCst) != 0 {
            self.schedule_if(BLOCKED);
        }
    }

    fn run(&'static self, t: &mut Thread) -> Result<()> {
        if !t.reacquire(Chunk::of(self)) {
            return Err(Exception::Unmounted);
        }
        let (monitor, pause) = (self.monitor, self.pause.replace(Pause::Yielding));
        for _ in 0..self.frozen_locks.replace(0) + usize::from(pause == Pause::Locking) {
            t.locks.push(monitor.get(t), FRAME.lock_tag());
        }
        if matches!(pause, Pause::Locking | Pause::WaitingInVain) {
            self.next_step.set(self.next_step.get() + 1);
        }
        while let Some(&step) = self.steps.get(self.next_step.get()) {
            let raw = monitor.get(t).raw();
            match step {
                // SAFETY: nothing moves.
                Step::Enter => unsafe { t.lock_in_frame(raw, FRAME)? },
                Step::Exit => t.unlock_in_frame(raw, FRAME)?,
                Step::Notify => t.notify(monitor, false)?,
                Step::Increment(field) => crate::increment(field),
                Step::WaitFor(field) if field.get() == 0 => t.wait(monitor, None)?,
                Step::WaitFor(_) => {}
                Step::Yield => {
                    self.next_step.set(self.next_step.get() + 1);
                    return Err(Frozen(self).leave(t));
                }
            }
            self.next_step.set(self.next_step.get() + 1);
        }
        Ok(())
    }
}

impl Thread {
    pub fn can_unmount_for_monitors(&self) -> bool {
        self.mounted.get().is_some()
    }

    pub fn freeze_for(&mut self, _: Handle, pause: Pause) -> Result<Option<Frozen>> {
        let thread = self.mounted.get().filter(|thread| !thread.is_pinned);
        Ok(thread.inspect(|thread| thread.pause.set(pause)).map(Frozen))
    }
}

pub struct Frozen(&'static VirtualThread);

impl Frozen {
    pub fn chunk<'t>(&self, _: &'t Thread) -> Chunk<'t> {
        Chunk::of(self.0)
    }

    pub fn leave(self, t: &Thread) -> Exception {
        self.0.frozen_locks.set(t.locks.count());
        t.locks.forget_newest(t.locks.count());
        Exception::Unmounted
    }

    pub fn discard(self, _: &Thread) {
        self.0.pause.set(Pause::Yielding);
    }
}

#[derive(Clone, Copy)]
pub struct Chunk<'t>(&'static VirtualThread, std::marker::PhantomData<&'t ()>);

impl<'t> Chunk<'t> {
    fn of(thread: &'static VirtualThread) -> Chunk<'t> {
        Chunk(thread, std::marker::PhantomData)
    }

    pub fn monitor(self) -> Option<Obj<'t>> {
        // SAFETY: nothing moves.
        (self.0.pause.get() != Pause::Yielding).then(|| unsafe { Obj::from_raw(self.0.monitor.slot().get().unwrap()) })
    }

    pub fn set_pause(self, pause: Pause) {
        self.0.pause.set(pause);
    }

    pub fn queue_state(self) -> u8 {
        self.0.queue_state.get()
    }

    pub fn set_queue_state(self, state: u8) {
        self.0.queue_state.set(state);
    }

    pub fn ticket(self) -> Ticket {
        self.0.ticket.get()
    }

    pub fn set_ticket(self, ticket: Ticket) {
        self.0.ticket.set(ticket);
    }

    pub fn thread_state(self) -> &'t AtomicI32 {
        &self.0.state
    }

    pub fn thread_is_notified(self) -> &'t AtomicU8 {
        &self.0.is_notified
    }

    pub fn set_thread_timeout(self, _: Option<Duration>) {}

    pub fn root(self) -> RootedChunk {
        RootedChunk(self.0)
    }
}

pub struct RootedChunk(&'static VirtualThread);

impl RootedChunk {
    pub fn get<'t>(&self, _: &'t Thread) -> Chunk<'t> {
        Chunk::of(self.0)
    }

    pub fn hand_to_unblocker(self) {
        self.0.library.heirs.put(Some(self.0));
    }
}
