//! Events that arise where no agent may be called, under a lock or in a pause. A hidden thread sends them, in order.

use super::EventType::{self, *};
use crate::environment::environments;
use crate::phase::Phase;
use rjava_locks::{Condvar, Mutex, rank};
use rjava_runtime::Thread;
use rjava_runtime::threads::Activity;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

const DEFERRED: [EventType; 5] =
    [CompiledMethodLoad, CompiledMethodUnload, DynamicCodeGenerated, ObjectFree, ClassUnload];

type Sending = Box<dyn FnOnce(&mut Thread) + Send>;

static WAITING: Mutex<rank::Leaf, VecDeque<Sending>> = Mutex::new(VecDeque::new());
static ARRIVED: Condvar = Condvar::new();

pub(crate) fn defer(sending: impl FnOnce(&mut Thread) + Send + 'static) {
    WAITING.lock().push_back(Box::new(sending));
    ARRIVED.notify_all();
}

/// Sends what waits from the calling thread, as before the VM dies.
pub(crate) fn flush(t: &mut Thread) {
    send_waiting(t);
    environments().for_each(|env| crate::heap::tags::settle_freed(t, env));
}

fn send_waiting(t: &mut Thread) {
    let next = || WAITING.lock().pop_front();
    while let Some(sending) = next() {
        t.scope(sending);
    }
}

pub(super) fn start_if_needed(t: &mut Thread) {
    static IS_STARTED: AtomicBool = AtomicBool::new(false);
    let is_needed =
        Phase::current() == Phase::Live && environments().any(|env| DEFERRED.iter().any(|&it| env.wants(it)));
    if !is_needed || IS_STARTED.swap(true, SeqCst) {
        return;
    }
    let started = t.start_service("Service Thread", true, |t| {
        loop {
            t.blocking_as(Activity::IdleInVm, || ARRIVED.wait_while(&mut WAITING.lock(), |waiting| waiting.is_empty()));
            send_waiting(t);
        }
    });
    if let Err(thrown) = started {
        t.catch(thrown);
        IS_STARTED.store(false, SeqCst);
    }
}
