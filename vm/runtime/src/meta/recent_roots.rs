//! The roots and mirrors of domains that a young pause has to visit.
//!
//! Each domain lists its own, under the lock that making a root takes anyway, and a bag has the domains that list any.

use super::Domain;
use crate::vm;
use rjava_heap::Slot;
use rjava_locks::rank;
use rjava_locks::striped::Bag;

/// A shorter list is not searched for repetitions before a pause.
const LONG_LIST: usize = 8192;

static DOMAINS_WITH_ANY: Bag<rank::Leaf, &'static Domain> = Bag::new();

#[derive(Default)]
pub(crate) struct RecentRoots {
    /// Since the last pause. A slot may be here twice.
    written: Vec<&'static Slot>,
    /// By the last pause. Their objects may have settled in it.
    visited: Vec<&'static Slot>,
}

impl RecentRoots {
    pub fn add(&mut self, owner: &'static Domain, slot: &'static Slot) {
        if self.written.is_empty() && self.visited.is_empty() {
            DOMAINS_WITH_ANY.push(owner);
        }
        if self.written.len() == self.written.capacity() && self.written.len() >= LONG_LIST {
            remove_repetitions(&mut self.written);
            self.written.reserve(self.written.len());
        }
        self.written.push(slot);
    }
}

/// In a pause: each root of a domain that is not settled, once.
pub(crate) fn visit_recent_roots(visit: &mut dyn FnMut(&Slot)) {
    for domain in DOMAINS_WITH_ANY.take_all() {
        let recent = &mut domain.contents.lock().recent_roots;
        let RecentRoots { mut written, visited } = std::mem::take(recent);
        written.retain(|slot| slot.get().is_some());
        written.extend(visited.into_iter().filter(|slot| slot.get().is_some_and(|it| !vm().heap.is_settled(it))));
        if written.is_empty() {
            continue;
        }
        remove_repetitions(&mut written);
        written.iter().for_each(|slot| visit(slot));
        recent.visited = written;
        DOMAINS_WITH_ANY.push(domain);
    }
}

/// For a full collection, which visits all roots and leaves all objects settled.
pub(crate) fn forget_recent_roots() {
    for domain in DOMAINS_WITH_ANY.take_all() {
        domain.contents.lock().recent_roots = RecentRoots::default();
    }
}

pub(crate) fn forget_dead_recent_roots() {
    let live = DOMAINS_WITH_ANY.take_all().into_iter().filter(|domain| !domain.is_dead());
    live.for_each(|domain| DOMAINS_WITH_ANY.push(domain));
}

fn remove_repetitions(slots: &mut Vec<&'static Slot>) {
    slots.sort_unstable_by_key(|slot| slot.address());
    slots.dedup_by_key(|slot| slot.address());
}
