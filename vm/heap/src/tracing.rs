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
use crate::workers::{IDLE_SPINS, Workers};

/// The work between two looks at the flag, in objects.
pub(crate) const BATCH: usize = 256;
/// About the time that waking the workers takes, several times over.
const BATCHES_ALONE: usize = 48;
/// Longer runs of slots are split, so that the stack stays short and a large array is shared.
const SLICE: usize = 256;
/// The longest runs are split in two steps, so that neither takes long.
const LONG_SLICE: usize = 128 * SLICE;
/// The most tasks that are handed over at a time.
const PACKET: usize = 8192;

/// Tasks that no tracer has.
pub(crate) type Backlog = Vec<Vec<Task>>;

pub(crate) trait Tracer: Send {
    fn tasks(&mut self) -> &mut Vec<Task>;

    /// Makes a [`Task::single`] if the slot needs one.
    fn push(&mut self, slot: &Slot);

    /// Does a task that `push` made. `SHARED` says that other tracers are running.
    fn follow<const SHARED: bool>(&mut self, address: usize);

    /// Takes on a part of the roots that no tracer has taken, if there is one, and says how much work that was.
    fn take_roots(&mut self) -> Option<usize> {
        None
    }

    /// Last first, so that the stack yields them, and copies come to lie, in the order of the fields.
    #[inline(always)]
    fn push_all(&mut self, slots: Slots) {
        slots.all().iter().rev().for_each(|slot| self.push(slot));
    }

    #[inline(always)]
    fn push_sliced(&mut self, slots: Slots) {
        if slots.all().len() <= SLICE { self.push_all(slots) } else { self.tasks().extend(Task::slices(slots)) }
    }

    /// Gives the address of a [`Task::single`], and does any other task.
    #[inline(always)]
    fn open(&mut self, task: Task) -> Option<usize> {
        let Some(slots) = task.slice() else { return Some(task.0) };
        self.push_sliced(slots);
        None
    }

    /// Does about a [`BATCH`] of work, or all that there is, and says how much that was.
    fn run<const SHARED: bool>(&mut self) -> usize {
        let mut done = 0;
        while done < BATCH {
            let Some(task) = self.tasks().pop() else { break };
            if let Some(address) = self.open(task) {
                self.follow::<SHARED>(address);
            }
            done += task.work();
        }
        done
    }
}

/// An address: of a slot to a young collection, and of an object to marking. Or of some slots, with their number above it.
#[derive(Clone, Copy)]
pub(crate) struct Task(usize);

impl Task {
    const COUNT_SHIFT: u32 = 48;

    #[inline(always)]
    pub fn single(address: usize) -> Task {
        Task(address)
    }

    /// Last first, so that a stack yields them in order.
    fn slices(slots: Slots) -> impl Iterator<Item = Task> {
        let length = if slots.all().len() > LONG_SLICE { LONG_SLICE } else { SLICE };
        slots.all().chunks(length).rev().map(|slice| Task(slice.len() << Task::COUNT_SHIFT | slice.as_ptr() as usize))
    }

    /// In objects.
    #[inline(always)]
    pub fn work(self) -> usize {
        if self.0 >> Task::COUNT_SHIFT == 0 { 1 } else { SLICE / 16 }
    }

    #[inline(always)]
    fn slice(self) -> Option<Slots> {
        let count = self.0 >> Task::COUNT_SHIFT;
        (count != 0).then(|| Slots::new(self.0 & ((1 << Task::COUNT_SHIFT) - REFERENCE_BYTES), count))
    }
}

/// Runs the first tracer's tasks, the roots that are left, and all that they lead to.
pub(crate) fn drain<T: Tracer>(workers: &Workers, tracers: &mut [T]) {
    drain_until(workers, tracers, &mut Vec::new(), &|| false);
}

/// The same with the tasks of `backlog`, until it `must_stop`. What is left then is in the backlog.
pub(crate) fn drain_until<T: Tracer>(
    workers: &Workers,
    tracers: &mut [T],
    backlog: &mut Backlog,
    must_stop: &(dyn Fn() -> bool + Sync),
) {
    let (first, others) = tracers.split_first_mut().expect("there is a tracer for the thread that asks");
    let mut done = 0;
    while done < BATCHES_ALONE * BATCH || others.is_empty() || first.tasks().len() == 1 {
        if done > 0 && must_stop() {
            return backlog.push(std::mem::take(first.tasks()));
        } else if !first.tasks().is_empty() {
            done += first.run::<false>();
        } else if let Some(work) = first.take_roots() {
            done += work;
        } else if let Some(packet) = backlog.pop() {
            *first.tasks() = packet;
        } else {
            return;
        }
    }
    let state = PoolState { packets: std::mem::take(backlog), busy: 1, idle: 0 };
    let mut pool = Pool { state: Mutex::new(state), ..Pool::default() };
    let others = Mutex::<rank::Leaf, _>::new(others.iter_mut());
    let help = || {
        let tracer = others.lock().next();
        if let Some(tracer) = tracer.filter(|_| pool.join()) {
            pool.work(tracer, must_stop);
        }
    };
    workers.run(&help, || pool.work(first, must_stop));
    *backlog = std::mem::take(&mut pool.state.get_mut().packets);
}

#[derive(Default)]
#[repr(align(64))]
struct Pool {
    state: Mutex<rank::Leaf, PoolState>,
    changed: Condvar,
    /// An idle tracer has nothing to take.
    hungry: AtomicBool,
    is_stopped: AtomicBool,
}

#[derive(Default)]
struct PoolState {
    packets: Backlog,
    busy: usize,
    idle: usize,
}

impl Pool {
    /// False if the work is over.
    fn join(&self) -> bool {
        let mut state = self.state.lock();
        let is_in_time = state.busy > 0;
        state.busy += usize::from(is_in_time);
        is_in_time
    }

    fn work(&self, tracer: &mut impl Tracer, must_stop: &dyn Fn() -> bool) {
        loop {
            while !tracer.tasks().is_empty() || tracer.take_roots().is_some() {
                if self.is_stopped.load(Relaxed) || must_stop() {
                    return self.stop(std::mem::take(tracer.tasks()));
                } else if self.hungry.load(Relaxed) && tracer.tasks().len() >= 2 {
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

    fn stop(&self, tasks: Vec<Task>) {
        self.is_stopped.store(true, Relaxed);
        let mut state = self.state.lock();
        state.packets.push(tasks);
        state.busy -= 1;
        self.changed.notify_all();
    }

    /// In a tree each task leads to as much as all those above it, so a short stack is dealt out in turn. A long one
    /// lists neighbours, which are better kept together.
    fn share(&self, tasks: &mut Vec<Task>) {
        let packet = if tasks.len() > 2 * PACKET {
            tasks.split_off(tasks.len() - PACKET)
        } else if tasks.len() > 64 {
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
            if self.is_stopped.load(Relaxed) {
                return false;
            } else if let Some(packet) = state.packets.pop() {
                if packet.len() > tasks.capacity() {
                    *tasks = packet
                } else {
                    tasks.extend(packet)
                }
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
