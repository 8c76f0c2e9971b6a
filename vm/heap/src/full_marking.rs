//! The first half of a full collection: finds the live objects of both generations.

use crate::mark::Marker;
use crate::references::{self, Discovery, Traced};
use crate::tracing::{self, Tracer};
use crate::{Heap, Ref, Roots, Slot};

/// The strong roots, to be updated once the objects' new places are known.
pub(crate) struct Marked {
    pub roots: Vec<&'static Slot>,
}

pub(crate) fn mark(heap: &Heap, roots: &dyn Roots, discovery: Discovery) -> Marked {
    heap.old.prepare_compaction();
    let markers = (0..heap.workers.count()).map(|_| Marker::of_all(heap, discovery.fork())).collect();
    let mut marking = Marking { heap, roots, markers, marked: Marked { roots: Vec::new() } };
    let Marking { markers, marked, .. } = &mut marking;
    roots.all(&mut |slot| marked.push(&mut markers[0], slot));
    markers[0].push(heap.pending_references());
    marking.drain();

    let found: Vec<Ref> = marking.markers.iter_mut().flat_map(|marker| marker.discovery.close()).collect();
    references::process(&mut marking, &found, discovery.fields, heap.pending_references());
    marking.marked
}

impl Marked {
    fn push(&mut self, marker: &mut Marker<'_>, slot: &Slot) {
        if slot.get().is_some() {
            // SAFETY: `Roots` promises that its slots stay in place until the collection is over.
            self.roots.push(unsafe { Slot::at(slot.address()) });
            marker.push(slot);
        }
    }
}

struct Marking<'a> {
    heap: &'a Heap,
    roots: &'a dyn Roots,
    markers: Vec<Marker<'a>>,
    marked: Marked,
}

impl Marking<'_> {
    fn drain(&mut self) {
        let Marking { heap, roots, markers, marked } = self;
        loop {
            tracing::drain(&heap.workers, markers);
            let sighted: Vec<Ref> = markers.iter_mut().flat_map(|marker| marker.sighted.drain(..)).collect();
            roots.dependent(&sighted, &mut |slot| marked.push(&mut markers[0], slot));
            if markers[0].tasks().is_empty() {
                return;
            }
        }
    }
}

impl Traced for Marking<'_> {
    fn survivor(&self, object: Ref) -> Option<Ref> {
        self.heap.old.marks().has(object).then_some(object)
    }

    fn revive(&mut self, slots: &[&Slot]) {
        if !slots.is_empty() {
            slots.iter().for_each(|slot| self.markers[0].push(slot));
            self.drain();
        }
    }
}
