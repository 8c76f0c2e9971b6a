//! The thread that does the collector's [chores](rjava_heap::Chore) beside the program. It starts when there first are any.
//!
//! It is attached and polls like any other, so no chore touches an object during a pause. A full collection ends the cycle and may
//! free domains, so after each poll it checks that its cycle is still in progress.

use super::{critical, domain_marking, metadata, pause, statistics, unloading};
use crate::meta::domains;
use crate::object::{STRONG_GLOBALS, strings::InternedSweep};
use crate::threads::lifecycle;
use crate::{Thread, vm};
use rjava_heap::{Chore, CycleId, Ref, Request};
use rjava_locks::{Condvar, Mutex, rank};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub const CONDUCTOR_NAME: &str = "GC Conductor";
pub(super) const END_OF_MARKING: &str = "End of Marking";
pub(super) const EVACUATION: &str = "Evacuation";
const POLITE_ATTEMPTS: u32 = 20;
const STACK_BYTES: usize = 1 << 20;
/// How long a thread that waits for a cycle sleeps at a time.
const NAP: Duration = Duration::from_micros(500);

static STATE: Mutex<rank::Leaf, State> = Mutex::new(State { exists: false, is_called: false });
static CALLED: Condvar = Condvar::new();
static KERNEL_ID: AtomicI32 = AtomicI32::new(0);

struct State {
    exists: bool,
    is_called: bool,
}

pub fn conductor_id() -> Option<i32> {
    Some(KERNEL_ID.load(Relaxed)).filter(|&id| id != 0)
}

/// Reaches no safepoint.
#[inline]
pub(super) fn wake_if_called() {
    if vm().heap.take_call_for_worker() {
        wake();
    }
}

#[cold]
fn wake() {
    let mut state = STATE.lock();
    state.is_called = true;
    // If the system has no thread to spare, the heap fills and is collected fully.
    let builder = || std::thread::Builder::new().name(CONDUCTOR_NAME.into()).stack_size(STACK_BYTES);
    state.exists = state.exists || builder().spawn(serve).is_ok();
    CALLED.notify_one();
}

/// Blocks until the cycle that is in progress has ended, or for `at_most`.
pub(super) fn await_cycle(t: &mut Thread, at_most: Duration) {
    wake_if_called();
    let (began, cycle) = (Instant::now(), vm().heap.cycle_in_progress());
    // A critical section would keep the cycle from its pauses.
    if cycle.is_some() && t.details.critical_depth.get() == 0 && STATE.lock().exists {
        t.blocking(|| {
            while vm().heap.cycle_in_progress() == cycle && began.elapsed() < at_most {
                std::thread::sleep(NAP.min(at_most.saturating_sub(began.elapsed())));
            }
        });
    }
}

fn serve() {
    KERNEL_ID.store(nix::unistd::gettid().as_raw(), Relaxed);
    let (t, heap) = (&mut lifecycle::attach(), &vm().heap);
    t.details.is_hidden.set(true);
    let poll = &t.record().context.poll;
    loop {
        // SAFETY: only this thread does chores, and it is running.
        let chore = unsafe { heap.work(&domain_marking::visit_dependent, &|| poll.load(Relaxed) != 0) };
        match chore {
            Chore::Continue => {}
            Chore::Rest(time) => rest(t, time),
            Chore::EndMarking => collect_young(t, END_OF_MARKING),
            Chore::Evacuate => collect_young(t, EVACUATION),
            Chore::DoubtClasses(id) => _ = doubt_classes(t, id),
            Chore::FindRoots(id) => _ = find_roots(t, id),
            Chore::SweepRoots(id) => _ = sweep_roots(t, id),
            Chore::Populate(pages) => t.blocking(|| rjava_arch::address_map::populate(pages)),
            Chore::Report(report) => {
                statistics::note_cycle(&report);
                if report.has_tidied_up {
                    t.blocking(super::trim_c_heap);
                }
            }
        }
        t.let_pause_in();
    }
}

fn rest(t: &mut Thread, time: Option<Duration>) {
    t.blocking(|| {
        let mut state = STATE.lock();
        match time {
            Some(time) => CALLED.wait_while_until(&mut state, |state| !state.is_called, Instant::now() + time),
            None => CALLED.wait_while(&mut state, |state| !state.is_called),
        }
        state.is_called = false;
    });
}

/// Unless another thread's collection comes first. Nothing is short yet, so critical sections are first left to end by themselves.
fn collect_young(t: &mut Thread, cause: &'static str) {
    let number = statistics::next_number();
    let is_needless = || statistics::next_number() != number;
    for attempt in 0..=POLITE_ATTEMPTS {
        let world = if attempt < POLITE_ATTEMPTS {
            critical::stop_if_movable(t, "GenCollectForAllocation", is_needless)
        } else {
            critical::stop_when_movable(t, "GenCollectForAllocation", is_needless)
        };
        if let Some(world) = world {
            pause::collect(t, &world, cause, Request::default());
        }
        if is_needless() {
            return;
        }
        rest(t, Some(NAP * (attempt + 1)));
    }
}

fn doubt_classes(t: &mut Thread, id: CycleId) -> Option<()> {
    let all = domains().clone();
    for domain in all {
        domain_marking::doubt(domain);
        go_on(t, id)?;
    }
    vm().heap.finish_chore(id);
    Some(())
}

fn find_roots(t: &mut Thread, id: CycleId) -> Option<()> {
    // SAFETY: this is the thread for chores, and it has just read the objects from roots.
    let keep = |objects: &mut Vec<Ref>| unsafe { vm().heap.keep(id, objects.drain(..)) };
    let (mut objects, all) = (Vec::new(), domains().clone());
    for domain in all {
        if domain.is_live() {
            domain_marking::visit_roots(domain, &mut |slot| objects.extend(slot.get()));
            keep(&mut objects);
        }
        go_on(t, id)?;
    }
    let (mut globals, mut has_more) = (STRONG_GLOBALS.begin_reading(), true);
    while has_more {
        has_more = globals.read_piece(|object| objects.push(object));
        keep(&mut objects);
        go_on(t, id)?;
    }
    let threads = t.thread_list().threads().to_vec();
    for thread in threads {
        t.read_settled_roots(thread, |_, mut roots| {
            if vm().heap.cycle_in_progress() == Some(id) {
                roots.classes.into_iter().for_each(|class| domain_marking::reach(class.domain));
                keep(&mut roots.objects);
            }
        });
        go_on(t, id)?;
    }
    vm().heap.finish_chore(id);
    Some(())
}

fn sweep_roots(t: &mut Thread, id: CycleId) -> Option<()> {
    let mut interned = InternedSweep::begin();
    while interned.sweep_piece(&mut |slot| vm().heap.sweep_weak_root(slot)) {
        go_on(t, id)?;
    }
    while unloading::continue_unloading(t) {
        go_on(t, id)?;
    }
    metadata::note_unloading();
    vm().heap.finish_chore(id);
    Some(())
}

/// `None` if a full collection has ended the cycle.
fn go_on(t: &mut Thread, id: CycleId) -> Option<()> {
    t.let_pause_in();
    (vm().heap.cycle_in_progress() == Some(id)).then_some(())
}
