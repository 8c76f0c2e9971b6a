//! Marking: in a full collection of both generations, and in a [cycle](crate::cycle) of the old one.
//!
//! A task is an object that was unmarked when a slot led to it. It is marked only when its turn comes, as that needs
//! its size, and by then a prefetch has had time to bring its header.

use std::sync::atomic::Ordering::Relaxed;

use crate::bitmap::Bitmap;
use crate::cycle::{CardPass, Incoming};
use crate::destinations::CHUNK;
use crate::references::Discovery;
use crate::tracing::{BATCH, Task, Tracer};
use crate::{Heap, Layout, Ref, Shape, Slot, card_scan};

const WAITING: usize = 16;

#[repr(align(128))]
pub(crate) struct Marker<'h> {
    heap: &'h Heap,
    marks: &'h Bitmap,
    /// It marks the objects whose references are below this.
    limit: u32,
    /// It notes the slots that refer into regions that are to be evacuated.
    has_candidates: bool,
    pass: Option<&'h CardPass>,
    pub tasks: Vec<Task>,
    /// For [`Roots::dependent`](crate::Roots::dependent).
    pub sighted: Vec<Ref>,
    pub discovery: Discovery,
    pub incoming: Vec<Incoming>,
    pub marked_bytes: usize,
}

impl Tracer for Marker<'_> {
    fn tasks(&mut self) -> &mut Vec<Task> {
        &mut self.tasks
    }

    #[inline(always)]
    fn push(&mut self, slot: &Slot) {
        if let Some(object) = self.look_at(slot) {
            self.push_object(object);
        }
    }

    #[inline(always)]
    fn follow<const SHARED: bool>(&mut self, address: usize) {
        let object = Ref::at(address);
        let layout = object.layout();
        let size = object.size_with(layout);
        if !self.marks.mark::<SHARED>(address, size) {
            return;
        }
        self.marked_bytes += size;
        if address ^ (address + size) >= CHUNK && self.limit == u32::MAX {
            self.heap.destinations.note_overhang(address..address + size);
        }
        self.sight(object, layout);
        for run in layout.reference_runs.iter().rev() {
            self.push_all(object.slots_of(run));
        }
        if !matches!(layout.shape, Shape::Instance | Shape::PrimitiveArray) {
            self.push_special(object, layout);
        }
    }

    /// An object waits in a short queue while it is fetched, so that the misses of several overlap.
    fn run<const SHARED: bool>(&mut self) -> usize {
        let (mut waiting, mut entered, mut done) = ([0; WAITING], 0, 0);
        let mut work = 0;
        loop {
            while entered - done < WAITING
                && work < BATCH
                && let Some(task) = self.tasks.pop()
            {
                if let Some(address) = self.open(task) {
                    Ref::at(address).prefetch();
                    waiting[entered % WAITING] = address;
                    entered += 1;
                }
                work += task.work();
            }
            if entered == done {
                return work;
            }
            self.follow::<SHARED>(waiting[done % WAITING]);
            done += 1;
        }
    }

    #[inline(never)]
    fn take_roots(&mut self) -> Option<usize> {
        let cards = self.pass?.take_some(self.heap)?;
        // It will see the slots of an unmarked object anyway, if that is live.
        card_scan::scan(self.heap, &cards, |part| {
            if self.marks.has(part.object) {
                part.for_each_run(|slots| self.push_all(slots));
                if part.layout.shape.is_reference() {
                    self.push_referent(part.object, part.layout.shape);
                }
            }
        });
        Some(1 + 4 * cards.len())
    }
}

impl<'h> Marker<'h> {
    pub fn of_all(heap: &'h Heap, discovery: Discovery) -> Marker<'h> {
        Marker { limit: u32::MAX, ..Marker::of_none(heap) }.with(discovery)
    }

    pub fn of_old(heap: &'h Heap, discovery: Discovery) -> Marker<'h> {
        Marker { limit: heap.young_start(), ..Marker::of_none(heap) }.with(discovery)
    }

    /// It only notes slots, if there are candidates.
    pub fn of_none(heap: &'h Heap) -> Marker<'h> {
        let (pass, tasks, sighted, discovery, incoming) = Default::default();
        let (marks, has_candidates) = (heap.old.marks(), heap.candidates.any());
        Marker { heap, marks, limit: 0, has_candidates, pass, tasks, sighted, discovery, incoming, marked_bytes: 0 }
    }

    fn with(self, discovery: Discovery) -> Marker<'h> {
        Marker { discovery, ..self }
    }

    #[inline(always)]
    pub fn is_marking(&self) -> bool {
        self.limit != 0
    }

    /// Whether it wants to hear of references to old objects.
    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.is_marking() || self.has_candidates
    }

    /// Lets it take its turn at the cards of tracked stores.
    pub fn with_pass(self, pass: Option<&'h CardPass>) -> Marker<'h> {
        Marker { pass, ..self }
    }

    /// For the object of a root that pauses do not visit.
    pub fn keep_in_place(&mut self, object: Ref) {
        self.heap.pin(object);
        if self.is_unmarked(object) {
            self.push_object(object);
        }
    }

    /// For a live object that is not marked in the ordinary way.
    #[inline(always)]
    pub fn sight(&mut self, object: Ref, layout: &Layout) {
        if !layout.seen.load(Relaxed) {
            self.sight_first(object, layout);
        }
    }

    pub fn push_referent(&mut self, reference: Ref, shape: Shape) {
        if let Some(referent) = self.look_at(reference.slot(self.heap.reference_fields().referent))
            && !self.discovery.discover(reference, shape)
        {
            self.push_object(referent);
        }
    }

    /// The slot's object, if that has to be marked.
    #[inline(always)]
    fn look_at(&mut self, slot: &Slot) -> Option<Ref> {
        let object = slot.get()?;
        if self.has_candidates
            && let Some(incoming) = self.heap.incoming(slot, object)
            && self.incoming.last() != Some(&incoming)
        {
            self.incoming.push(incoming);
        }
        self.is_unmarked(object).then_some(object)
    }

    #[inline(always)]
    fn is_unmarked(&self, object: Ref) -> bool {
        object.bits() < self.limit && !self.marks.has(object)
    }

    #[inline(always)]
    fn push_object(&mut self, object: Ref) {
        self.tasks.push(Task::single(object.address()));
    }

    #[cold]
    fn sight_first(&mut self, object: Ref, layout: &Layout) {
        self.sighted.push(object);
        if !layout.is_watched {
            layout.seen.store(true, Relaxed);
        }
    }

    #[inline(never)]
    fn push_special(&mut self, object: Ref, layout: &Layout) {
        if layout.shape.is_reference() {
            self.push_referent(object, layout.shape);
        } else {
            self.push_sliced(object.variable_slots(layout));
        }
    }
}
