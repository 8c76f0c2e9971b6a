//! A map whose keys are objects that it does not keep alive.
//!
//! It hashes addresses, so an object needs no identity hash, and an entry moves when its object does. The recent
//! entries have a table of their own: a young collection looks only at that. Whether an object is settled can change
//! while it stays where it is, so lookups ask both tables.

use crate::{Obj, Thread, vm};
use rjava_heap::{Ref, Slot};
use rustc_hash::FxHashMap;

/// Its owner calls [`WeakMap::sweep`] in every collection.
#[derive(Default)]
pub struct WeakMap<V> {
    recent: FxHashMap<Ref, V>,
    settled: FxHashMap<Ref, V>,
}

impl<V: Copy> WeakMap<V> {
    pub fn get(&self, object: Obj<'_>) -> Option<V> {
        self.settled.get(&object.raw()).or_else(|| self.recent.get(&object.raw())).copied()
    }

    pub fn insert(&mut self, object: Obj<'_>, value: V) {
        match self.settled.get_mut(&object.raw()) {
            Some(held) => *held = value,
            None => _ = self.recent.insert(object.raw(), value),
        }
    }

    pub fn remove(&mut self, object: Obj<'_>) {
        self.settled.remove(&object.raw()).or_else(|| self.recent.remove(&object.raw()));
    }

    pub fn entries<'t>(&self, _: &'t Thread) -> impl Iterator<Item = (Obj<'t>, V)> {
        // SAFETY: sweeping keeps the keys current, and no collection runs while the thread is borrowed.
        self.settled.iter().chain(&self.recent).map(|(&raw, &value)| (unsafe { Obj::from_raw(raw) }, value))
    }

    /// Takes what a collection passes to its weak roots. `lost` gets the values of the objects that have died. With `all`
    /// it visits the settled entries too, and makes those recent whose objects are not settled any more.
    pub fn sweep(&mut self, all: bool, visit: &mut dyn FnMut(&Slot), lost: impl FnMut(V)) {
        self.sweep_by(|object| vm().heap.is_settled(object), all, visit, lost);
    }

    fn sweep_by(
        &mut self,
        is_settled: impl Fn(Ref) -> bool,
        all: bool,
        visit: &mut dyn FnMut(&Slot),
        mut lost: impl FnMut(V),
    ) {
        let mut survivor = |object: Ref, value: V| {
            let slot = Slot::null();
            // SAFETY: the key was current when this collection began, and the collection visits the slot at once.
            unsafe { slot.set(Some(object)) };
            visit(&slot);
            if slot.get().is_none() {
                lost(value);
            }
            slot.get().map(|object| (object, value))
        };
        let recent = std::mem::take(&mut self.recent).into_iter();
        let mut unplaced: Vec<_> = recent.filter_map(|(object, value)| survivor(object, value)).collect();
        if all {
            self.settled.retain(|&object, &mut value| {
                let entry = survivor(object, value);
                let stays = entry.is_some_and(|(now, _)| now == object && is_settled(now));
                unplaced.extend(entry.filter(|_| !stays));
                stays
            });
            self.settled.shrink_to(2 * (self.settled.len() + unplaced.len()));
        }
        let settled_count = unplaced.iter().filter(|(object, _)| is_settled(*object)).count();
        self.settled.reserve(settled_count);
        self.recent.reserve(unplaced.len() - settled_count);
        for (object, value) in unplaced {
            let table = if is_settled(object) { &mut self.settled } else { &mut self.recent };
            table.insert(object, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_found_while_its_object_settles_and_unsettles_in_place() {
        // SAFETY: nothing follows the reference.
        let object = unsafe { Obj::from_bits(8) }.unwrap();
        let mut map = WeakMap::default();
        map.insert(object, 0);
        // Whether the object is settled, whether all entries are swept, and whether this one must be visited.
        let pauses = [(false, false, true), (true, false, true), (true, false, false), (false, true, true)];
        for (number, (is_settled, all, is_due)) in pauses.into_iter().cycle().take(8).enumerate() {
            let mut visits = 0;
            map.sweep_by(|_| is_settled, all, &mut |_| visits += 1, |_| panic!("it lives"));
            assert_eq!((visits, map.get(object)), (usize::from(is_due), Some(number)));
            map.insert(object, number + 1);
        }
        map.remove(object);
        assert_eq!(map.get(object), None);
    }
}
