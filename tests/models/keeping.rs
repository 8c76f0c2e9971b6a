//! Monitors that one thread keeps and others want.

use crate::threads::Thread;
use crate::{Handle, check, field, increment, join, spawn};
use loom::cell::Cell;

/// The monitor can be taken from its keeper in the middle.
fn add_two(t: &mut Thread, monitor: Handle, count: &Cell<u32>) {
    t.synchronized_as_compiled(monitor, |t| {
        let before = count.get();
        t.synchronized_as_compiled(monitor, |t| t.poll().unwrap());
        count.set(before + 2);
    });
}

#[test]
fn a_monitor_is_taken_from_a_keeper_that_goes_on_entering() {
    check(4, |t, [_, taker]| {
        let (monitor, count) = (t.keep_new_monitor(), field());
        let other = spawn(taker, move |t| add_two(t, monitor, count));
        for _ in 0..2 {
            add_two(t, monitor, count);
            t.poll().unwrap();
        }
        join(t, [other]);
        assert_eq!(count.get(), 6);
    });
}

#[test]
fn two_threads_take_a_monitor_from_its_keeper() {
    check(2, |t, [_, second, third]| {
        let (monitor, count) = (t.keep_new_monitor(), field());
        let others =
            [second, third].map(|record| spawn(record, move |t| t.synchronized(monitor, |_| increment(count))));
        add_two(t, monitor, count);
        join(t, others);
        assert_eq!(count.get(), 4);
    });
}

#[test]
fn a_monitor_is_wanted_just_when_it_is_to_be_kept() {
    check(3, |t, [_, rival]| {
        let (monitor, count) = (Handle::new_object_without_hash(), field());
        let enter = move |t: &mut Thread| {
            t.end_period();
            add_two(t, monitor, count);
        };
        let other = spawn(rival, enter);
        enter(t);
        add_two(t, monitor, count);
        join(t, [other]);
        assert_eq!(count.get(), 6);
    });
}

#[test]
fn a_monitor_is_displaced_while_it_is_held_and_wanted() {
    check(4, |t, [_, taker]| {
        let (monitor, count) = (t.keep_new_monitor(), field());
        let other = spawn(taker, move |t| add_two(t, monitor, count));
        t.synchronized_as_compiled(monitor, |t| {
            t.keep_new_monitor();
            increment(count);
        });
        join(t, [other]);
        assert_eq!(count.get(), 3);
    });
}

/// For a moment it stands in the tables of both.
#[test]
fn a_monitor_is_wanted_while_it_passes_from_one_keeper_to_the_next() {
    check(3, |t, [_, next, taker]| {
        let (monitor, count) = (t.keep_new_monitor(), field());
        let enter = move |t: &mut Thread| t.synchronized(monitor, |_| increment(count));
        let keep = move |t: &mut Thread| {
            t.end_period();
            enter(t);
        };
        let others = [spawn(next, keep), spawn(taker, enter)];
        t.as_stopped().give_up_kept_locks();
        join(t, others);
        assert_eq!(count.get(), 2);
    });
}

#[test]
fn a_keeper_that_waits_is_notified() {
    check(2, |t, [_, notifier]| {
        let (monitor, is_open) = (t.keep_new_monitor(), field());
        let open = move |t: &mut Thread| {
            is_open.set(1);
            t.notify(monitor, false).unwrap();
        };
        let other = spawn(notifier, move |t| t.synchronized(monitor, open));
        t.synchronized_as_compiled(monitor, |t| {
            while is_open.get() == 0 {
                t.wait(monitor, None).unwrap();
            }
        });
        add_two(t, monitor, is_open);
        join(t, [other]);
        assert_eq!(is_open.get(), 3);
    });
}

#[test]
fn a_collection_ends_keeping_while_the_monitor_is_wanted() {
    check(3, |t, [_, collector, taker]| {
        let (monitor, count) = (t.keep_new_monitor(), field());
        let collect = |t: &mut Thread| {
            let world = t.stop_the_world("Model");
            world.threads().iter().for_each(|thread| world.stopped(thread).give_up_kept_locks());
        };
        let others = [spawn(collector, collect), spawn(taker, move |t| t.synchronized(monitor, |_| increment(count)))];
        add_two(t, monitor, count);
        join(t, others);
        assert_eq!(count.get(), 3);
    });
}
