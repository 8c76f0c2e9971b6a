//! The fake runtime's roots. A strong one settles as soon as it may.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rjava_heap::*;

const PARTS: usize = 3;

#[derive(Default)]
pub struct FakeRoots {
    pub strong: Vec<Slot>,
    pub weak: Vec<Slot>,
    pub loaders: Vec<Loader>,
    /// Keeps all strong roots recent, so that they pin nothing.
    pub never_settle: bool,
    /// For each strong root, the object with which it has settled.
    settled: Mutex<Vec<Option<Ref>>>,
}

/// `statics` is live as long as `object` is, whose class is watched.
#[derive(Default)]
pub struct Loader {
    pub object: Slot,
    pub statics: Slot,
    pub is_in_doubt: AtomicBool,
}

impl FakeRoots {
    pub fn of<'a>(&'a self, heap: &'a Heap) -> impl Roots {
        RootsOf(self, heap)
    }

    pub fn doubt(&self) {
        self.loaders.iter().for_each(|loader| loader.is_in_doubt.store(true, Relaxed));
    }

    pub fn settled_objects(&self) -> Vec<Ref> {
        self.settled.lock().unwrap().iter().flatten().copied().collect()
    }
}

struct RootsOf<'a>(&'a FakeRoots, &'a Heap);

impl Roots for RootsOf<'_> {
    fn recent_parts(&self) -> usize {
        PARTS
    }

    fn recent(&self, part: usize, _: bool, visit: &mut dyn FnMut(&Slot)) {
        let RootsOf(roots, heap) = self;
        let mut settled = roots.settled.lock().unwrap();
        settled.resize(roots.strong.len(), None);
        for (slot, settled) in roots.strong.iter().zip(settled.iter_mut()).skip(part).step_by(PARTS) {
            if slot.get() != *settled {
                *settled = slot.get().filter(|&object| heap.is_settled(object) && !roots.never_settle);
                visit(slot);
            }
        }
        let slots = roots.loaders.iter().skip(part).step_by(PARTS).flat_map(|loader| [&loader.object, &loader.statics]);
        slots.filter(|slot| slot.get().is_some_and(|object| !heap.is_settled(object))).for_each(visit);
    }

    fn all(&self, visit: &mut dyn FnMut(&Slot)) {
        self.0.settled.lock().unwrap().clear();
        self.0.strong.iter().for_each(visit);
        self.0.doubt();
    }

    fn dependent(&self, sighted: &[Ref], visit: &mut dyn FnMut(&Slot)) {
        for loader in self.0.loaders.iter().filter(|it| it.object.get().is_some_and(|it| sighted.contains(&it))) {
            if loader.is_in_doubt.swap(false, Relaxed) {
                visit(&loader.object);
                visit(&loader.statics);
            }
        }
    }

    fn weak(&self, which: WeakRoots, visit: &mut dyn FnMut(&Slot)) {
        // They stay recent, and so need not be pinned.
        let is_visited =
            |slot: &&Slot| which != WeakRoots::AtEndOfMarking || slot.get().is_some_and(|it| self.1.is_doomed(it));
        self.0.weak.iter().filter(is_visited).for_each(visit);
        for loader in self.0.loaders.iter().filter(|it| which != WeakRoots::Recent && it.is_in_doubt.load(Relaxed)) {
            loader.object.clear();
            loader.statics.clear();
        }
    }
}
