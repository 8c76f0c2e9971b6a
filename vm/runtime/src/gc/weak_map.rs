//! A map whose keys are objects that it does not keep alive.
//!
//! It hashes addresses, so an object needs no identity hash, and an entry moves when its object does. The young
//! objects have a table of their own: a young collection looks only at that.

use crate::{Obj, Thread, vm};
use rjava_heap::{Ref, Slot};
use rustc_hash::FxHashMap;

/// Its owner calls [`WeakMap::sweep`] in every collection.
#[derive(Default)]
pub struct WeakMap<V> {
    young: FxHashMap<Ref, V>,
    old: FxHashMap<Ref, V>,
}

impl<V: Copy> WeakMap<V> {
    pub fn get(&self, object: Obj<'_>) -> Option<V> {
        let table = if vm().heap.is_settled(object.raw()) { &self.old } else { &self.young };
        table.get(&object.raw()).copied()
    }

    pub fn insert(&mut self, object: Obj<'_>, value: V) {
        self.table_of(object.raw()).insert(object.raw(), value);
    }

    pub fn remove(&mut self, object: Obj<'_>) {
        self.table_of(object.raw()).remove(&object.raw());
    }

    pub fn entries<'t>(&self, _: &'t Thread) -> impl Iterator<Item = (Obj<'t>, V)> {
        // SAFETY: sweeping keeps the keys current, and no collection runs while the thread is borrowed.
        self.old.iter().chain(&self.young).map(|(&raw, &value)| (unsafe { Obj::from_raw(raw) }, value))
    }

    /// Takes what a collection passes to its weak roots. `lost` gets the values of the objects that have died.
    pub fn sweep(&mut self, full: bool, visit: &mut dyn FnMut(&Slot), mut lost: impl FnMut(V)) {
        let mut moved = Vec::new();
        let mut stays = |&object: &Ref, &mut value: &mut V| {
            let slot = Slot::null();
            // SAFETY: the key was current when this collection began, and the collection visits the slot at once.
            unsafe { slot.set(Some(object)) };
            visit(&slot);
            match slot.get() {
                Some(same) if same == object => return true,
                Some(copy) => moved.push((copy, value)),
                None => lost(value),
            }
            false
        };
        // Every young object moves or dies.
        std::mem::take(&mut self.young).retain(&mut stays);
        if full {
            self.old.retain(&mut stays);
            self.old.shrink_to(2 * (self.old.len() + moved.len()));
        }
        let old_count = moved.iter().filter(|(object, _)| vm().heap.is_settled(*object)).count();
        self.old.reserve(old_count);
        self.young.reserve(moved.len() - old_count);
        for (object, value) in moved {
            self.table_of(object).insert(object, value);
        }
    }

    fn table_of(&mut self, object: Ref) -> &mut FxHashMap<Ref, V> {
        if vm().heap.is_settled(object) { &mut self.old } else { &mut self.young }
    }
}
