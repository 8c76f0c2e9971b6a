//! The runtime's own monitor and safepoint sources, compiled against a fake VM and run by loom in every interleaving.
//!
//! Loom fails a check if threads deadlock, which is how a lost wake-up shows, or if two touch a `Cell` unordered.

// The sources under test name these two crates.
extern crate self as rjava_heap;
extern crate self as rjava_locks;

mod continuations;
mod fake;
mod globals;
mod keeping;
mod sync;
mod threads;
mod unmounting;

use fake::*;
use loom::cell::Cell;
use loom::thread::JoinHandle;
use sync::{Mutex, MutexGuard, Rank, assert_may_stop, rank};
use threads::{JavaThread, Thread};

/// Runs `scene` on the first of `N` threads, with at most that many preemptions, or `LOOM_MAX_PREEMPTIONS`.
#[expect(clippy::print_stdout, reason = "the count shows how deep the search went")]
fn check<const N: usize>(preemptions: usize, scene: fn(&mut Thread, [&'static JavaThread; N])) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    let executions = sync::explore(model, move || {
        let records = threads::attach_all();
        // SAFETY: each record is used by one thread.
        let mut t = unsafe { Thread::resume(records[0]) };
        // Makes the statics of the safepoint code before there is a second thread.
        drop(t.stop_the_world("Model"));
        scene(&mut t, records);
        threads::detach_all(&records);
    });
    println!("{executions} executions");
    assert!(executions > 1);
}

fn spawn(record: &'static JavaThread, body: impl FnOnce(&mut Thread) + 'static) -> JoinHandle<()> {
    loom::thread::spawn(move || {
        // SAFETY: each record is used by one thread, which ends here.
        unsafe {
            body(&mut Thread::resume(record));
            record.stop_running();
        }
    })
}

fn join<const N: usize>(t: &mut Thread, others: [JoinHandle<()>; N]) {
    t.blocking(|| others.into_iter().for_each(|other| other.join().unwrap()));
}

/// A field in the heap.
fn field() -> &'static Cell<u32> {
    Box::leak(Box::new(Cell::new(0)))
}

fn increment(field: &Cell<u32>) {
    field.set(field.get() + 1);
}

fn increment_around_safepoints(t: &mut Thread, field: &Cell<u32>) {
    increment(field);
    t.poll().unwrap();
    increment(field);
    t.blocking(|| ());
    increment(field);
}

#[test]
fn a_monitor_excludes_and_forgets_nobody() {
    check(3, |t, [_, second, third]| {
        let (monitor, count) = (Handle::new_object(), field());
        let enter = move |t: &mut Thread| t.synchronized(monitor, |t| t.synchronized(monitor, |_| increment(count)));
        let others = [second, third].map(|record| spawn(record, enter));
        enter(t);
        join(t, others);
        assert_eq!(count.get(), 3);
    });
}

#[test]
fn an_heir_that_loses_the_race_is_woken_again() {
    check(2, |t, [_, second, third]| {
        let (monitor, count) = (Handle::new_object(), field());
        let enter = move |t: &mut Thread| t.synchronized(monitor, |_| increment(count));
        let others = t.synchronized(monitor, |_| [second, third].map(|record| spawn(record, enter)));
        enter(t);
        join(t, others);
        assert_eq!(count.get(), 3);
    });
}

#[test]
fn notify_all_reaches_every_waiter() {
    check(3, |t, [_, second, third]| {
        let (monitor, is_open) = (Handle::new_object(), field());
        let pass = move |t: &mut Thread| {
            while is_open.get() == 0 {
                t.wait(monitor, None).unwrap();
            }
        };
        let others = [second, third].map(|record| spawn(record, move |t| t.synchronized(monitor, pass)));
        t.synchronized(monitor, |t| {
            t.notify(monitor, true).unwrap();
            is_open.set(1);
        });
        join(t, others);
    });
}

/// JLS 17.2.4: an interrupted waiter either takes the notification, or leaves it to another. A timeout takes that path.
#[test]
fn a_notification_is_not_lost_to_an_interrupt() {
    check(3, |t, [_, hasty, patient]| {
        let (monitor, items) = (Handle::new_object(), field());
        let take = move |t: &mut Thread| -> Result<()> {
            while items.get() == 0 {
                t.wait(monitor, None)?;
            }
            // For the other waiter, which must end too.
            t.notify(monitor, false)
        };
        let others = [hasty, patient].map(|record| spawn(record, move |t| _ = t.synchronized(monitor, take)));
        t.synchronized(monitor, |t| {
            hasty.interrupt();
            items.set(1);
            t.notify(monitor, false).unwrap();
        });
        join(t, others);
    });
}

#[test]
fn no_thread_runs_during_a_pause() {
    check(4, |t, [_, other]| {
        let count = field();
        let mutator = spawn(other, |t| increment_around_safepoints(t, count));
        for _ in 0..2 {
            let _world = t.stop_the_world("Model");
            increment(count);
        }
        join(t, [mutator]);
        assert_eq!(count.get(), 5);
    });
}

#[test]
fn native_code_touches_the_heap_only_outside_pauses() {
    check(4, |t, [_, other]| {
        let count = field();
        let mutator = spawn(other, move |t| {
            // SAFETY: it is this thread's record, and the thread is in native code.
            t.natively(|| unsafe { Thread::briefly(other, |_| Some(count.replace(count.get()))) });
            increment(count);
        });
        let world = t.stop_the_world("Model");
        increment(count);
        drop(world);
        join(t, [mutator]);
        assert_eq!(count.get(), 2);
    });
}

#[test]
fn a_dormant_thread_runs_only_between_pauses_and_the_next_knows_of_it() {
    check(3, |t, [_, other]| {
        let (count, mut seen) = (field(), 0);
        let mutator = spawn(other, move |t| {
            increment_around_safepoints(t, count);
            // SAFETY: it is this thread's record, and the thread is in native code.
            t.natively(|| unsafe { Thread::briefly(other, |_| Some(count.replace(count.get()))) });
            increment(count);
        });
        for _ in 0..3 {
            let world = t.stop_the_world("Model");
            assert!(count.get() == seen || world.awake_threads().len() == 2);
            seen = count.get();
            other.settle();
        }
        join(t, [mutator]);
        assert_eq!(count.get(), 4);
    });
}

#[test]
fn two_threads_stop_the_world_in_turn() {
    check(2, |t, [_, rival, other]| {
        let count = field();
        let collect = move |t: &mut Thread| {
            let _world = t.stop_the_world("Model");
            increment(count);
        };
        let others = [spawn(rival, collect), spawn(other, move |_| increment(count))];
        collect(t);
        join(t, others);
        assert_eq!(count.get(), 3);
    });
}

#[test]
fn a_pause_comes_through_while_a_monitor_is_handed_over() {
    check(3, |t, [_, second, third]| {
        let (monitor, count) = (Handle::new_object(), field());
        let enter = move |t: &mut Thread| {
            t.synchronized(monitor, |t| {
                t.poll().unwrap();
                increment(count);
            })
        };
        let others = [second, third].map(|record| spawn(record, enter));
        let world = t.stop_the_world("Model");
        let raw = monitor.get(t).raw();
        assert!(world.threads().iter().filter(|thread| thread.held_locks().any(|held| held == raw)).count() <= 1);
        increment(count);
        drop(world);
        join(t, others);
        assert_eq!(count.get(), 3);
    });
}

#[test]
fn a_thread_stands_still_during_its_handshake() {
    check(4, |t, [_, other]| {
        let count = field();
        let mutator = spawn(other, |t| increment_around_safepoints(t, count));
        for _ in 0..2 {
            t.thread_list().handshake(t, other, |_| increment(count));
        }
        join(t, [mutator]);
        assert_eq!(count.get(), 5);
    });
}

#[test]
fn a_handshake_with_each_thread_and_a_pause_take_turns() {
    check(2, |t, all @ [_, collector, other]| {
        let counts = [field(), field(), field()];
        let collect = move |t: &mut Thread| {
            increment(counts[1]);
            let _world = t.stop_the_world("Model");
            counts.into_iter().for_each(increment);
        };
        let mutate = move |t: &mut Thread| {
            t.poll().unwrap();
            increment(counts[2]);
        };
        let others = [spawn(collector, collect), spawn(other, mutate)];
        t.thread_list().handshake_each(t, &all, |stopped| {
            increment(counts[all.iter().position(|it| std::ptr::eq(*it, stopped.record())).unwrap()]);
        });
        join(t, others);
        assert_eq!(counts.map(Cell::get), [2, 3, 3]);
    });
}
