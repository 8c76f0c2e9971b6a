//! Who holds up whom.

use std::cmp::Reverse;
use std::collections::HashMap;

use attach_protocol::dump::{Lock, LockAction, ThreadRef};

use super::{Observed, Snapshot};

/// A thread that others wait for.
pub struct Owner<'a> {
    pub reference: &'a ThreadRef,
    /// `None` if it has ended without releasing its lock.
    pub thread: Option<&'a Observed>,
    pub queues: Vec<Queue<'a>>,
    /// Those in its queues, and all who wait for them in turn.
    pub held_up: usize,
}

pub struct Queue<'a> {
    pub lock: &'a Lock,
    pub waiters: Vec<&'a Observed>,
}

/// Those who hold up any of `waiters`, the one who holds up the most first.
pub fn owners<'a>(snapshot: &'a Snapshot, waiters: &[&'a Observed]) -> Vec<Owner<'a>> {
    let by_key: HashMap<_, _> = snapshot.threads.iter().map(|thread| (thread.key(), thread)).collect();
    let mut owners = Vec::<Owner<'a>>::new();
    let mut positions = HashMap::new();
    // The last waiter that was counted for each owner: a cycle is walked once.
    let mut counted_last = Vec::new();
    for &waiter in waiters {
        let mut next = waiter.blocked_by.as_ref();
        while let Some(reference) = next {
            let key = (reference.id, reference.nid);
            let position = *positions.entry(key).or_insert_with(|| {
                owners.push(Owner { reference, thread: by_key.get(&key).copied(), queues: Vec::new(), held_up: 0 });
                counted_last.push(None);
                owners.len() - 1
            });
            if key == waiter.key() || counted_last[position].replace(waiter.key()) == Some(waiter.key()) {
                break;
            }
            owners[position].held_up += 1;
            next = owners[position].thread.and_then(|owner| owner.blocked_by.as_ref());
        }
    }
    for queue in queues(snapshot.threads.iter().filter(|thread| thread.blocked_by.is_some())) {
        let owner = queue.waiters[0].blocked_by.as_ref().and_then(|owner| positions.get(&(owner.id, owner.nid)));
        if let Some(&position) = owner {
            owners[position].queues.push(queue);
        }
    }
    owners.retain(|owner| owner.held_up > 0);
    owners.sort_by_key(|owner| Reverse(owner.held_up));
    owners
}

/// The locks that are wanted but whose owner the dump does not show. Waiting for a condition or for work is not that.
pub fn ownerless<'a>(waiters: &[&'a Observed]) -> Vec<Queue<'a>> {
    let is_a_lock = |lock: &Lock| {
        lock.action != LockAction::Parking || lock.class.contains("Lock") && !lock.class.contains("Condition")
    };
    queues(waiters.iter().copied().filter(|it| it.blocked_by.is_none() && it.wanted_lock().is_some_and(is_a_lock)))
}

/// The longest first.
fn queues<'a>(waiters: impl Iterator<Item = &'a Observed>) -> Vec<Queue<'a>> {
    let wanting = waiters.filter_map(|waiter| Some((waiter.wanted_lock()?, waiter)));
    let groups = grouped(wanting, |(lock, _)| (lock.address, &lock.class, lock.action == LockAction::Parking));
    let queue = |group: Vec<(&'a Lock, _)>| Queue { lock: group[0].0, waiters: group.iter().map(|it| it.1).collect() };
    groups.into_iter().map(queue).collect()
}

/// The largest group first, and otherwise in the order of appearance.
pub fn grouped<T, K: std::hash::Hash + Eq>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut positions) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups.sort_by_key(|group| Reverse(group.len()));
    groups
}
