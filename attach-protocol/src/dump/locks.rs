//! Who waits for whom.
//!
//! A thread wants at most one lock and a lock has at most one owner, so following owners from any thread ends or
//! enters a cycle, and one visit to each thread finds all deadlocks.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Address, Lock, LockAction, NativeId, State, Thread, ThreadDump, ThreadId, ThreadRef};

/// A cycle: each link's owner is the next link's thread. Threads that merely wait behind it are not part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadlock {
    pub cycle: Vec<DeadlockLink>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeadlockLink {
    pub thread: ThreadRef,
    pub lock: Lock,
    pub owner: ThreadRef,
}

impl Deadlock {
    /// HotSpot does not see such a cycle, so the classic text leaves it out.
    pub fn involves_class_init(&self) -> bool {
        self.cycle.iter().any(|link| link.lock.action == LockAction::WaitingForClassInit)
    }
}

impl ThreadDump {
    /// Completes each thread's `blocked_by` and finds the `deadlocks`.
    pub fn analyze(&mut self) {
        let owners = owners(&self.threads);
        for (waiter, owner) in owners.iter().enumerate() {
            if let Some(owner) = *owner {
                self.threads[waiter].blocked_by = Some(self.threads[owner].reference());
            }
        }
        let link = |waiter: usize| {
            let thread = &self.threads[waiter];
            let (lock, owner) = (thread.wanted_lock()?.clone(), thread.blocked_by.clone()?);
            Some(DeadlockLink { thread: thread.reference(), lock, owner })
        };
        let deadlock = |cycle: Vec<usize>| Deadlock { cycle: cycle.into_iter().filter_map(link).collect() };
        self.deadlocks = cycles(&owners).into_iter().map(deadlock).collect();
    }
}

impl Thread {
    /// What it must get before it can go on: a monitor, a park blocker or a class's initialisation.
    pub fn wanted_lock(&self) -> Option<&Lock> {
        self.frames.first()?.locks.iter().find(|lock| match lock.action {
            LockAction::Locked | LockAction::Eliminated => false,
            // HotSpot 8 says this of a notified thread too.
            LockAction::WaitingOn => self.state == Some(State::Blocked),
            LockAction::WaitingToRelock => !matches!(self.state, Some(State::Waiting | State::TimedWaiting)),
            LockAction::WaitingToLock | LockAction::Parking | LockAction::WaitingForClassInit => true,
        })
    }

    /// The monitors that it owns: those entered, except the one that `wait()` has released.
    pub fn held_monitors(&self) -> impl Iterator<Item = &Lock> {
        let locks = || self.frames.iter().flat_map(|frame| &frame.locks);
        let waited = locks().filter(|lock| {
            matches!(lock.action, LockAction::WaitingOn | LockAction::WaitingToRelock | LockAction::WaitingToLock)
        });
        let released = waited.filter_map(|lock| lock.address).next().or_else(|| {
            // Compiled code may have lost the object waited on; it is nearly always the last one entered.
            let in_wait = locks().any(|lock| lock.action == LockAction::WaitingOn);
            locks().find(|lock| in_wait && lock.action == LockAction::Locked)?.address
        });
        locks().filter(move |lock| lock.action == LockAction::Locked && lock.address != released)
    }
}

/// Finds the position of the thread that a [`ThreadRef`] names, or of its carrier.
pub struct ThreadFinder {
    by_id: HashMap<ThreadId, usize>,
    by_nid: HashMap<NativeId, usize>,
}

impl ThreadFinder {
    pub fn new(threads: &[Thread]) -> Self {
        let numbered = || threads.iter().enumerate();
        let mounted = numbered().filter_map(|(index, thread)| Some((thread.mounted.as_ref()?.thread.id?, index)));
        Self {
            by_id: numbered().filter_map(|(index, thread)| Some((thread.id?, index))).chain(mounted).collect(),
            by_nid: numbered().filter_map(|(index, thread)| Some((thread.nid?, index))).collect(),
        }
    }

    pub fn position(&self, thread: &ThreadRef) -> Option<usize> {
        match thread.id {
            Some(id) => self.by_id.get(&id).copied(),
            None => self.by_nid.get(&thread.nid?).copied(),
        }
    }
}

/// For each thread, the position of the one that holds it up.
fn owners(threads: &[Thread]) -> Vec<Option<usize>> {
    let finder = ThreadFinder::new(threads);
    // An object can be a monitor and a synchronizer at once, with different owners.
    let mut monitors = HashMap::<Address, usize>::new();
    let mut synchronizers = HashMap::<Address, usize>::new();
    let mut initialisers = HashMap::<&str, usize>::new();
    for (index, thread) in threads.iter().enumerate() {
        monitors.extend(thread.held_monitors().filter_map(|lock| Some((lock.address?, index))));
        synchronizers.extend(thread.synchronizers.iter().flatten().map(|object| (object.address, index)));
        let initialising = thread.frames.iter().filter(|frame| frame.method == "<clinit>");
        initialisers.extend(initialising.map(|frame| (frame.class.as_str(), index)));
    }
    // What is known of one waiter holds for all who want the same synchronizer.
    for thread in threads {
        if let Some(Lock { action: LockAction::Parking, address: Some(address), .. }) = thread.wanted_lock()
            && let Some(owner) = thread.blocked_by.as_ref().and_then(|owner| finder.position(owner))
        {
            synchronizers.insert(*address, owner);
        }
    }
    let owner = |(index, thread): (usize, &Thread)| {
        let lock = thread.wanted_lock()?;
        match (&thread.blocked_by, lock.action) {
            (Some(known), _) => finder.position(known),
            (None, LockAction::Parking) => synchronizers.get(&lock.address?).copied(),
            (None, LockAction::WaitingForClassInit) => initialisers.get(lock.class.as_str()).copied(),
            (None, _) => monitors.get(&lock.address?).copied(),
        }
        // Only a synchronizer that is not reentrant can keep its own owner waiting.
        .filter(|&owner| owner != index || lock.action == LockAction::Parking)
    };
    threads.iter().enumerate().map(owner).collect()
}

fn cycles(next: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut visited = vec![false; next.len()];
    let mut found = Vec::new();
    for start in 0..next.len() {
        let mut path = Vec::new();
        let mut at = Some(start);
        while let Some(thread) = at.filter(|&thread| !visited[thread]) {
            visited[thread] = true;
            path.push(thread);
            at = next[thread];
        }
        if let Some(entry) = path.iter().position(|&thread| Some(thread) == at) {
            found.push(path.split_off(entry));
        }
    }
    found
}
