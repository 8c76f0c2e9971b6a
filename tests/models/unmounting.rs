//! Virtual threads on a single carrier, beside a platform thread and the unblocker.

use crate::continuations::Library;
use crate::continuations::Step::*;
use crate::threads::{JavaThread, Thread};
use crate::{Handle, check, field, increment, join, spawn};
use loom::thread::JoinHandle;

fn library() -> &'static Library {
    Box::leak(Box::default())
}

fn run(library: &'static Library, carrier: &'static JavaThread, threads: usize) -> [JoinHandle<()>; 2] {
    [spawn(carrier, move |t| library.carry(t, threads)), loom::thread::spawn(|| library.unblock())]
}

#[test]
fn a_thread_that_is_not_pinned_never_blocks_its_carrier() {
    check(3, |t, [_, carrier]| {
        let (library, monitor, count) = (library(), Handle::new_object(), field());
        library.start(monitor, false, &[Enter, Increment(count), Yield, Exit]);
        library.start(monitor, false, &[Enter, Increment(count), Exit]);
        let others = run(library, carrier, 2);
        t.synchronized(monitor, |_| increment(count));
        join(t, others);
        assert_eq!(count.get(), 3);
    });
}

#[test]
fn a_pinned_thread_does_not_wait_for_an_unmounted_heir() {
    check(3, |t, [_, carrier]| {
        let (library, monitor, count) = (library(), Handle::new_object(), field());
        for is_pinned in [false, true] {
            library.start(monitor, is_pinned, &[Enter, Increment(count), Exit]);
        }
        let others = t.synchronized(monitor, |_| run(library, carrier, 2));
        join(t, others);
        assert_eq!(count.get(), 2);
    });
}

#[test]
fn a_notification_reaches_a_thread_while_it_unmounts() {
    check(3, |t, [_, carrier]| {
        let (library, monitor, items) = (library(), Handle::new_object(), field());
        library.start(monitor, false, &[Enter, WaitFor(items), Increment(items), Exit]);
        let others = run(library, carrier, 1);
        t.synchronized(monitor, |t| produce(t, monitor, items));
        join(t, others);
        assert_eq!(items.get(), 2);
    });
}

#[test]
fn a_wait_that_ends_early_leaves_the_queues_whole() {
    check(2, |t, [_, carrier]| {
        let (library, monitor, items) = (library(), Handle::new_object(), field());
        let hasty = library.start(monitor, false, &[Enter, WaitFor(items), Notify, Exit]);
        library.start(monitor, false, &[Enter, WaitFor(items), Increment(items), Exit]);
        let others = run(library, carrier, 2);
        t.synchronized(monitor, |t| {
            hasty.end_wait_early();
            produce(t, monitor, items);
        });
        join(t, others);
        assert_eq!(items.get(), 2);
    });
}

fn produce(t: &mut Thread, monitor: Handle, items: &loom::cell::Cell<u32>) {
    increment(items);
    t.notify(monitor, false).unwrap();
}
