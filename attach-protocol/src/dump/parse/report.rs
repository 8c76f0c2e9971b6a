//! The deadlock report after a dump. Cycles are found from the stacks; the report adds only what they lack without
//! `-l`, the owners of synchronizers.

use std::collections::{HashMap, HashSet};

use crate::dump::{Address, LockAction, Thread};

#[derive(Default)]
pub(super) struct Report {
    /// What the threads in the report wait for, and the name of its owner once that has been read.
    waits: Vec<(Address, Option<String>)>,
}

impl Report {
    /// Returns whether the report goes on.
    pub fn read(&mut self, line: &str) -> bool {
        let wanted = line.split_once("waiting for ownable synchronizer ").or_else(|| line.split_once(" (object "));
        if let Some(address) = wanted.and_then(|(_, rest)| Address::parse(rest.split(',').next()?)) {
            self.waits.push((address, None));
        } else if let Some((_, name)) = line.split_once("which is held by \"")
            && let Some((_, owner @ None)) = self.waits.last_mut()
        {
            *owner = name.strip_suffix('"').map(Into::into);
        }
        !(line.contains("Found ") && (line.ends_with(" deadlock.") || line.ends_with(" deadlocks.")))
    }

    pub fn name_owners(self, threads: &mut [Thread]) {
        let wanted = |thread: &Thread| thread.wanted_lock()?.address;
        let reported: HashSet<_> = self.waits.iter().map(|&(address, _)| address).collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for thread in threads.iter().filter(|thread| wanted(thread).is_some_and(|lock| reported.contains(&lock))) {
            by_name.entry(thread.name.as_str()).or_default().push(thread);
        }
        let owner = |(index, (address, name)): (usize, &(Address, Option<String>))| {
            // Names need not be unique, but the owner is listed next, or else closes the cycle.
            let next = self.waits.get(index + 1).map(|&(address, _)| address);
            let namesakes = by_name.get(name.as_deref()?)?.iter();
            let owner = namesakes.min_by_key(|thread| (wanted(thread) != next, wanted(thread) == Some(*address)))?;
            Some((*address, owner.reference()))
        };
        let owners: HashMap<_, _> = self.waits.iter().enumerate().filter_map(owner).collect();
        let has_lists = threads.iter().any(|thread| thread.synchronizers.is_some());
        for thread in threads.iter_mut().filter(|_| !has_lists) {
            let parked_on = thread.wanted_lock().filter(|lock| lock.action == LockAction::Parking);
            thread.blocked_by = parked_on.and_then(|lock| owners.get(&lock.address?)).cloned();
        }
    }
}
