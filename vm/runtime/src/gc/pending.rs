//! Handing the references that collections have found due to the library.

use super::idle;
use crate::threads::Activity;
use crate::{Result, Thread, known, vm};
use rjava_locks::{Condvar, Mutex, rank};

/// Whether the reference handler will wake by itself, to see whether the VM is idle.
static IS_WATCHING: Mutex<rank::CollectionTotals, bool> = Mutex::new(false);
static REFERENCES_PENDING: Condvar = Condvar::new();

pub(super) fn wake_handler_if_needed() {
    if !*IS_WATCHING.lock() || are_any_pending() {
        REFERENCES_PENDING.notify_all();
    }
}

fn are_any_pending() -> bool {
    vm().heap.pending_references().get().is_some()
}

/// Blocks the reference handler until a collection has found references for it. Meanwhile it looks out for idleness.
pub fn await_pending_references(t: &mut Thread) {
    while !are_any_pending() {
        let watch = t.blocking_as(Activity::IdleInVm, || {
            let mut is_watching = IS_WATCHING.lock();
            let watch = idle::Watch::start();
            *is_watching = watch.is_some();
            match &watch {
                Some(watch) => {
                    REFERENCES_PENDING.wait_while_until(&mut is_watching, |_| !are_any_pending(), watch.ends)
                }
                None if !are_any_pending() => REFERENCES_PENDING.wait(&mut is_watching),
                None => {}
            }
            watch
        });
        if watch.is_some_and(|watch| watch.was_idle()) {
            idle::give_memory_back(t);
        }
    }
}

/// The life of the thread that puts due references before those in `Reference.pending`, under the library's lock.
pub(crate) fn push_pending_references(t: &mut Thread) -> Result<()> {
    let class = known().reference.class;
    let (lock, head) = (t.field_offset(class, "lock")?, t.field_offset(class, "pending")?);
    loop {
        await_pending_references(t);
        t.scope(|t| {
            let lock = t.non_null(class.handle(t).field(t, lock))?;
            t.synchronized(lock, |t| {
                let (pending, link) = (vm().heap.pending_references(), known().reference.discovered);
                let first = t.load(pending);
                if let Some(last) = std::iter::successors(first, |it| it.reference(link)).last() {
                    last.set_reference(link, class.mirror(t).reference(head));
                    class.mirror(t).set_reference(head, first);
                    pending.clear();
                }
                t.notify(lock, true)
            })
        })?;
    }
}
