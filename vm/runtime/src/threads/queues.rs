//! The threads that want or wait on a monitor.
//!
//! They stand in a few shared trees, ordered by the object's identity hash, which a collection does not change. So an
//! object needs no record of its own, and each step is logarithmic however the waiters are spread over monitors.

use super::{JavaThread, Thread};
use crate::Obj;
use crate::continuations::RootedChunk;
use rjava_locks::{Mutex, MutexGuard, rank};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Line {
    /// In `Object.wait`.
    Waiting,
    /// For entry, each with a kernel thread: platform threads, and virtual ones that are pinned.
    Blocked,
    /// For entry, without a carrier.
    Unmounted,
}

pub(super) enum Waiter {
    Blocked(&'static JavaThread),
    Unmounted(RootedChunk),
}

/// A place in a line. Lower ones are served first.
pub(crate) type Ticket = i64;

/// Alone in a pair of cache lines, which processors fetch together.
#[repr(align(128))]
struct Bucket(Mutex<rank::MonitorQueues, Waiters>);

struct Waiters {
    by_place: BTreeMap<(i32, Line, Ticket), Waiter>,
    issued: Ticket,
}

static BUCKETS: [Bucket; 256] = [const { Bucket(Mutex::new(Waiters { by_place: BTreeMap::new(), issued: 0 })) }; _];

/// The lines of one object, locked.
pub(super) struct Queues<'t> {
    t: &'t Thread,
    object: Obj<'t>,
    hash: i32,
    waiters: MutexGuard<'static, Waiters>,
}

impl<'t> Queues<'t> {
    pub fn of(t: &'t Thread, object: Obj<'t>) -> Queues<'t> {
        let hash = object.identity_hash(t);
        Queues { t, object, hash, waiters: BUCKETS[hash as usize % BUCKETS.len()].0.lock() }
    }

    /// An heir that has lost the race goes back to the front.
    pub fn join(&mut self, line: Line, waiter: Waiter, at_front: bool) -> Ticket {
        self.waiters.issued += 1;
        let ticket = if at_front { -self.waiters.issued } else { self.waiters.issued };
        self.waiters.by_place.insert((self.hash, line, ticket), waiter);
        ticket
    }

    pub fn leave(&mut self, line: Line, ticket: Ticket) -> Option<Waiter> {
        self.waiters.by_place.remove(&(self.hash, line, ticket))
    }

    pub fn take_first(&mut self, line: Line) -> Option<Waiter> {
        let mut with_same_hash =
            self.waiters.by_place.range((self.hash, line, Ticket::MIN)..=(self.hash, line, Ticket::MAX));
        let (&(.., ticket), _) = with_same_hash.find(|(_, waiter)| self.is_ours(waiter))?;
        self.leave(line, ticket)
    }

    fn is_ours(&self, waiter: &Waiter) -> bool {
        let wanted = match waiter {
            Waiter::Blocked(thread) => self.t.load(&thread.blocked_on),
            Waiter::Unmounted(root) => root.get(self.t).monitor(),
        };
        wanted == Some(self.object)
    }
}
