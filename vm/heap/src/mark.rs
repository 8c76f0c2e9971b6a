//! The first half of a full collection: finds the live objects of both generations.
//!
//! A task is an object that was unmarked when a slot led to it. It is marked only when its turn comes, as that needs
//! its size, and by then a prefetch has had time to bring its header.

use std::sync::atomic::Ordering::Relaxed;

use crate::bitmap::LiveMap;
use crate::references::{self, Discovery, Traced};
use crate::tracing::{self, Task, Tracer};
use crate::{Heap, Layout, Ref, Roots, Shape, Slot};

/// The strong roots, to be updated once the objects' new places are known.
pub(crate) struct Marked {
    pub roots: Vec<&'static Slot>,
}

pub(crate) fn mark(heap: &Heap, roots: &mut dyn Roots, discovery: Discovery) -> Marked {
    let marker = |_| Marker { live: &heap.live, tasks: Vec::new(), sighted: Vec::new(), discovery: discovery.clone() };
    let markers = (0..heap.workers.count()).map(marker).collect();
    let mut marking = Marking { heap, roots, markers, marked: Marked { roots: Vec::new() } };
    let Marking { roots, markers, marked, .. } = &mut marking;
    roots.strong(true, &mut |slot| markers[0].push_root(slot, marked));
    markers[0].push(heap.pending_references());
    marking.drain();

    let found: Vec<Ref> = marking.markers.iter_mut().flat_map(|marker| marker.discovery.close()).collect();
    references::process(&mut marking, &found, discovery.fields, heap.pending_references());
    marking.marked
}

struct Marking<'a> {
    heap: &'a Heap,
    roots: &'a mut dyn Roots,
    markers: Vec<Marker<'a>>,
    marked: Marked,
}

impl Marking<'_> {
    fn drain(&mut self) {
        let Marking { heap, roots, markers, marked } = self;
        loop {
            tracing::drain(&heap.workers, markers);
            let sighted: Vec<Ref> = markers.iter_mut().flat_map(|marker| marker.sighted.drain(..)).collect();
            if sighted.is_empty() {
                return;
            }
            roots.dependent(&sighted, &mut |slot| markers[0].push_root(slot, marked));
        }
    }
}

impl Traced for Marking<'_> {
    fn survivor(&self, object: Ref) -> Option<Ref> {
        self.heap.live.is_marked(object).then_some(object)
    }

    fn revive(&mut self, slots: &[&'static Slot]) {
        if !slots.is_empty() {
            slots.iter().for_each(|slot| self.markers[0].push(slot));
            self.drain();
        }
    }
}

#[repr(align(128))]
struct Marker<'a> {
    live: &'a LiveMap,
    tasks: Vec<Task>,
    /// For [`Roots::dependent`].
    sighted: Vec<Ref>,
    discovery: Discovery,
}

impl Tracer for Marker<'_> {
    fn tasks(&mut self) -> &mut Vec<Task> {
        &mut self.tasks
    }

    #[inline(always)]
    fn push(&mut self, slot: &Slot) {
        if let Some(object) = slot.get().filter(|&object| !self.live.is_marked(object)) {
            object.prefetch();
            self.tasks.push(Task::single(object.address()));
        }
    }

    #[inline(always)]
    fn follow<const SHARED: bool>(&mut self, address: usize) {
        let object = Ref::at(address);
        let layout = object.layout();
        if !self.live.mark::<SHARED>(object, object.size_with(layout)) {
            return;
        }
        if !layout.seen.load(Relaxed) {
            self.sight(object, layout);
        }
        for run in layout.reference_runs.iter().rev() {
            self.push_all(object.slots_of(run));
        }
        if !matches!(layout.shape, Shape::Instance | Shape::PrimitiveArray) {
            self.push_special(object, layout);
        }
    }

    fn scan_cards(&mut self, _: usize) -> usize {
        unreachable!("marking does not use cards")
    }
}

impl Marker<'_> {
    fn push_root(&mut self, slot: &Slot, marked: &mut Marked) {
        if slot.get().is_some() {
            // SAFETY: `Roots` promises that its slots stay in place until the collection is over.
            marked.roots.push(unsafe { Slot::at(slot.address()) });
            self.push(slot);
        }
    }

    #[cold]
    fn sight(&mut self, object: Ref, layout: &Layout) {
        self.sighted.push(object);
        if !layout.is_watched {
            layout.seen.store(true, Relaxed);
        }
    }

    #[inline(never)]
    fn push_special(&mut self, object: Ref, layout: &Layout) {
        if layout.shape.is_reference() {
            let referent = object.slot(self.discovery.fields.referent);
            let in_doubt = referent.get().is_some_and(|referent| !self.live.is_marked(referent));
            if in_doubt && !self.discovery.discover(object, layout.shape) {
                self.push(referent);
            }
            return;
        }
        self.push_sliced(object.variable_slots(layout));
    }
}
