//! Following references until none is left, alone or with the workers.
//!
//! Each tracer has a private stack. Tracing starts alone and without atomic operations, and wakes the workers only
//! once it has proved long. From then on a tracer looks at one flag between batches, and hands over half of its stack
//! if another is idle. Work-stealing deques were turned down: they put a fence into every pop.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rjava_locks::{Condvar, Mutex, MutexGuard, rank};

use crate::Slot;
use crate::object::{REFERENCE_BYTES, Slots};
use crate::workers::Workers;

/// The work between two looks at the flag, in objects.
const BATCH: usize = 256;
/// About the time that waking the workers takes, several times over.
const BATCHES_ALONE: usize = 48;
/// Longer runs of slots are split, so that the stack stays short and a large array is shared.
const SLICE: usize = 256;
const IDLE_SPINS: usize = 400;

pub(crate) trait Tracer: Send {
    fn tasks(&mut self) -> &mut Vec<Task>;

    /// Makes a [`Task::single`] if the slot needs one.
    fn push(&mut self, slot: &Slot);

    /// Does a task that `push` made. `SHARED` says that other tracers are running.
    fn follow<const SHARED: bool>(&mut self, address: usize);

    /// Does a [`Task::stripe`], and says how much work that was.
    fn scan_cards(&mut self, stripe: usize) -> usize;

    /// Last first, so that the stack yields them, and copies come to lie, in the order of the fields.
    #[inline(always)]
    fn push_all(&mut self, slots: Slots) {
        slots.all().iter().rev().for_each(|slot| self.push(slot));
    }

    #[inline(always)]
    fn push_sliced(&mut self, slots: Slots) {
        if slots.all().len() <= SLICE { self.push_all(slots) } else { self.tasks().extend(Task::slices(slots)) }
    }

    /// Does about a [`BATCH`] of work.
    fn run<const SHARED: bool>(&mut self) {
        let mut done = 0;
        while done < BATCH {
            let Some(task) = self.tasks().pop() else { return };
            done += match task.work() {
                Work::Single(address) => {
                    self.follow::<SHARED>(address);
                    1
                }
                Work::Slice(slots) => {
                    self.push_all(slots);
                    SLICE / 16
                }
                Work::Stripe(stripe) => self.scan_cards(stripe),
            };
        }
    }
}

/// An address, with the kind of work above it.
#[derive(Clone, Copy)]
pub(crate) struct Task(usize);

enum Work {
    /// A slot to a young collection; an object to marking.
    Single(usize),
    Slice(Slots),
    /// The dirty cards of the stripe at this address.
    Stripe(usize),
}

impl Task {
    const KIND_SHIFT: u32 = 48;
    const STRIPE: usize = SLICE + 1;

    #[inline(always)]
    pub fn single(address: usize) -> Task {
        Task(address)
    }

    pub fn stripe(address: usize) -> Task {
        Task(Task::STRIPE << Task::KIND_SHIFT | address)
    }

    /// Last first, so that a stack yields them in order.
    fn slices(slots: Slots) -> impl Iterator<Item = Task> {
        slots.all().chunks(SLICE).rev().map(|slice| Task(slice.len() << Task::KIND_SHIFT | slice.as_ptr() as usize))
    }

    #[inline(always)]
    fn work(self) -> Work {
        let address = self.0 & ((1 << Task::KIND_SHIFT) - REFERENCE_BYTES);
        match self.0 >> Task::KIND_SHIFT {
            0 => Work::Single(self.0),
            Task::STRIPE => Work::Stripe(address),
            count => Work::Slice(Slots::new(address, count)),
        }
    }
}

/// Runs the first tracer's tasks and all that they lead to.
pub(crate) fn drain<T: Tracer>(workers: &Workers, tracers: &mut [T]) {
    let (first, others) = tracers.split_first_mut().expect("there is a tracer for the thread that asks");
    let mut batches = 0;
    while batches < BATCHES_ALONE || others.is_empty() || first.tasks().len() < 2 {
        if first.tasks().is_empty() {
            return;
        }
        first.run::<false>();
        batches += 1;
    }
    let pool = Pool { state: Mutex::new(PoolState { busy: 1, ..PoolState::default() }), ..Pool::default() };
    let others = Mutex::<rank::Leaf, _>::new(others.iter_mut());
    let help = || {
        let tracer = others.lock().next().expect("there is a tracer for each worker");
        if pool.refill(pool.state.lock(), tracer.tasks()) {
            pool.work(tracer);
        }
    };
    workers.run(&help, || pool.work(first));
}

#[derive(Default)]
#[repr(align(64))]
struct Pool {
    state: Mutex<rank::Leaf, PoolState>,
    changed: Condvar,
    /// An idle tracer has nothing to take.
    hungry: AtomicBool,
}

#[derive(Default)]
struct PoolState {
    packets: Vec<Vec<Task>>,
    busy: usize,
    idle: usize,
}

impl Pool {
    fn work(&self, tracer: &mut impl Tracer) {
        loop {
            while !tracer.tasks().is_empty() {
                if self.hungry.load(Relaxed) && tracer.tasks().len() >= 2 {
                    self.share(tracer.tasks());
                }
                tracer.run::<true>();
            }
            let mut state = self.state.lock();
            state.busy -= 1;
            if !self.refill(state, tracer.tasks()) {
                return;
            }
        }
    }

    /// In a tree each task leads to as much as all those above it, so a short stack is dealt out in turn. A long one
    /// lists neighbours, which are better kept together.
    fn share(&self, tasks: &mut Vec<Task>) {
        let packet = if tasks.len() > 64 {
            tasks.drain(..tasks.len() / 2).collect()
        } else {
            let mut turn = false;
            let every_other = |_: &mut Task| {
                turn = !turn;
                turn
            };
            tasks.extract_if(.., every_other).collect()
        };
        let mut state = self.state.lock();
        state.packets.push(packet);
        self.hungry.store(state.idle > state.packets.len(), Relaxed);
        drop(state);
        self.changed.notify_one();
    }

    /// Waits for tasks. False when there will be no more.
    fn refill(&self, mut state: MutexGuard<'_, PoolState>, tasks: &mut Vec<Task>) -> bool {
        state.idle += 1;
        let mut has_spun = false;
        loop {
            if let Some(packet) = state.packets.pop() {
                tasks.extend(packet);
                state.idle -= 1;
                state.busy += 1;
                self.hungry.store(state.idle > state.packets.len(), Relaxed);
                return true;
            }
            self.hungry.store(state.busy > 0, Relaxed);
            if state.busy == 0 {
                self.changed.notify_all();
                return false;
            }
            if std::mem::replace(&mut has_spun, true) {
                self.changed.wait(&mut state);
            } else {
                // The answer usually comes within a batch, sooner than a sleep would end.
                let spins = (0..IDLE_SPINS).take_while(|_| self.hungry.load(Relaxed));
                state.unlocked(|| spins.for_each(|_| std::hint::spin_loop()));
            }
        }
    }
}
