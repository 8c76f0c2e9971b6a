//! The young collection: copies what is live in eden, the occupied survivor space and the old regions that are leaving,
//! depth first.
//!
//! A task is a slot that refers to an object not yet known to be copied. The copy goes to the empty survivor space, or
//! to the old generation once it is old enough or that space is full, and the original's header then leads to it.
//! Workers race to install that header, and the winner copies.
//!
//! Other old objects are taken to be live, and the referent of an old `Reference` with them. During a
//! [cycle](crate::cycle), each worker passes the references to them that it comes across to a [`Marker`].

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::cards::{CARD, Cards};
use crate::cycle::Cycle;
use crate::mark::Marker;
use crate::object::Slots;
use crate::old::Promoter;
use crate::policy::Ages;
use crate::references::{self, Discovery, Traced};
use crate::tracing::{self, Task, Tracer};
use crate::{Heap, KIB, Layout, MIB, Ref, Roots, Shape, Slot, WORD, WeakRoots, card_scan, header, space};

/// What a worker takes from the survivor space at a time.
const BUFFER: usize = 32 * KIB;
/// A larger object is placed there by itself, which bounds the rest that is wasted at the end of a buffer.
const LARGEST_BUFFERED: usize = BUFFER / 32;
/// Objects are copied in steps of this size, with no regard for where they end.
const COPY_STEP: usize = 32;
/// The part of the old generation whose cards a worker takes at a time.
const SPAN: usize = 2 * MIB;

/// So many slots of an array are passed over at a time.
const VECTOR_SLOTS: usize = 16;

/// What a young collection has done.
#[derive(Clone, Copy, Default)]
pub(crate) struct Copied {
    pub ages: Ages,
    pub promoted_bytes: usize,
}

pub(crate) fn collect(
    heap: &Heap,
    roots: &dyn Roots,
    discovery: Discovery,
    cycle: &mut Cycle,
    tenure: usize,
) -> Copied {
    let sources = Sources { roots, parts: roots.recent_parts(), old: heap.old.extent(), next: AtomicUsize::new(0) };
    let copier = |_| Copier::new(heap, &sources, discovery.fork(), cycle.marker(heap), tenure);
    let mut young = Young { heap, copiers: (0..heap.workers.count()).map(copier).collect() };
    young.revive(&[heap.pending_references()]);

    let found: Vec<Ref> = young.copiers.iter_mut().flat_map(|copier| copier.discovery.close()).collect();
    references::process(&mut young, &found, discovery.fields, heap.pending_references());
    roots.weak(WeakRoots::Recent, &mut |slot| slot.put(slot.get().and_then(|object| young.survivor(object))));
    young.finish(cycle)
}

/// The roots and the cards, in parts that workers take one by one.
struct Sources<'a> {
    roots: &'a dyn Roots,
    parts: usize,
    old: Range<usize>,
    next: AtomicUsize,
}

struct Young<'h> {
    heap: &'h Heap,
    copiers: Vec<Copier<'h>>,
}

impl Young<'_> {
    fn finish(self, cycle: &mut Cycle) -> Copied {
        let mut copied = Copied::default();
        for mut copier in self.copiers {
            copier.retire_survivor_buffer();
            copier.promoter.finish(copier.buffers[Destination::Old as usize].clone());
            copier.remembered.into_iter().for_each(|card| Cards::Young.mark(card));
            for (age, (kept, promoted)) in copier.ages[0].into_iter().zip(copier.ages[1]).enumerate() {
                copied.ages.kept[age] += kept;
                copied.ages.copied[age] += kept + promoted;
                copied.promoted_bytes += promoted;
            }
            cycle.absorb(copier.marker);
        }
        for space in [&self.heap.eden, self.heap.survivor()] {
            space.set_top(space.start());
        }
        self.heap.occupied_survivor.fetch_xor(1, Relaxed);
        copied
    }
}

impl Traced for Young<'_> {
    fn survivor(&self, object: Ref) -> Option<Ref> {
        if !self.copiers[0].is_condemned(object) {
            return Some(object);
        }
        let header = object.header().load(Relaxed);
        header::forwardee(header).filter(|_| header::is_forwarded(header))
    }

    fn revive(&mut self, slots: &[&Slot]) {
        slots.iter().for_each(|slot| self.copiers[0].push(slot));
        tracing::drain(&self.heap.workers, &mut self.copiers);
    }
}

/// The generations' borders, in the units of a reference's bits.
#[derive(Clone, Copy)]
struct Bounds {
    /// References below this need no attention: null, and outside a cycle those to old objects.
    first_noted: u32,
    young_start: u32,
    condemned_start: u32,
    condemned_length: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Survivor,
    Old,
}

#[repr(align(128))]
struct Copier<'h> {
    heap: &'h Heap,
    sources: &'h Sources<'h>,
    tasks: Vec<Task>,
    bounds: Bounds,
    old: Range<usize>,
    /// The unused part of the buffer in each [`Destination`].
    buffers: [Range<usize>; 2],
    promoter: Promoter<'h>,
    /// Falls to zero when the survivor space is full.
    tenuring_threshold: usize,
    /// The bytes copied to each [`Destination`], by their age before.
    ages: [[usize; 16]; 2],
    discovery: Discovery,
    marker: Marker<'h>,
    /// The cards that are being scanned.
    taken: Vec<usize>,
    /// Cards with references to survivors. They are marked at the end, when no worker cleans cards any more.
    remembered: Vec<usize>,
}

impl Tracer for Copier<'_> {
    fn tasks(&mut self) -> &mut Vec<Task> {
        &mut self.tasks
    }

    #[inline(always)]
    fn push(&mut self, slot: &Slot) {
        if let Some(object) = Ref::decode(slot.bits()).filter(|object| object.bits() >= self.bounds.first_noted) {
            if object.bits() >= self.bounds.young_start {
                push_moving(&mut self.tasks, slot, object);
            } else {
                self.push_old(slot, object);
            }
        }
    }

    #[inline(always)]
    fn follow<const SHARED: bool>(&mut self, address: usize) {
        // SAFETY: the task was made from a slot, and neither roots nor copies move during the collection.
        self.evacuate::<SHARED>(unsafe { Slot::at(address) });
    }

    #[inline(never)]
    fn take_roots(&mut self) -> Option<usize> {
        let Sources { roots, parts, old, next } = self.sources;
        let part = next.fetch_add(1, Relaxed);
        let mut work = 4;
        if let Some(span) = part.checked_sub(*parts) {
            let start = Some(old.start + span * SPAN).filter(|start| old.contains(start))?;
            work += 4 * self.scan_cards(start..old.end.min(start + SPAN));
        } else {
            roots.recent(part, self.marker.is_marking(), &mut |slot| {
                work += 1;
                self.push(slot);
            });
        }
        self.tasks.reverse();
        Some(work)
    }
}

#[inline(always)]
fn push_moving(tasks: &mut Vec<Task>, slot: &Slot, object: Ref) {
    object.prefetch();
    tasks.push(Task::single(slot.address()));
}

impl<'h> Copier<'h> {
    fn new(
        heap: &'h Heap,
        sources: &'h Sources,
        discovery: Discovery,
        marker: Marker<'h>,
        tenure: usize,
    ) -> Copier<'h> {
        let (eden, survivor) = (&heap.eden.memory.reserved, &heap.survivor().memory.reserved);
        let bounds = Bounds {
            first_noted: if marker.is_active() { 1 } else { heap.young_start() },
            young_start: heap.young_start(),
            condemned_start: Ref::bits_at(eden.start.min(survivor.start)),
            condemned_length: Ref::bits_at(eden.len() + survivor.len()),
        };
        Copier {
            heap,
            sources,
            tasks: Vec::new(),
            bounds,
            old: heap.old.memory.reserved.clone(),
            buffers: [0..0, 0..0],
            promoter: Promoter::new(heap, marker.is_marking()),
            tenuring_threshold: tenure,
            ages: Default::default(),
            discovery,
            marker,
            taken: Vec::new(),
            remembered: Vec::new(),
        }
    }

    /// Returns how many were dirty.
    fn scan_cards(&mut self, span: Range<usize>) -> usize {
        let (heap, young_start) = (self.heap, self.bounds.young_start);
        // The barrier has seen to the old objects that stay.
        if !heap.is_evacuating() {
            return self.push_from_cards(Cards::Young, span, young_start, |_| true);
        }
        let moves = |object: Ref| object.bits() >= young_start || heap.is_leaving(object);
        self.push_from_cards(Cards::Young, span.clone(), 1, moves)
            + self.push_from_cards(Cards::Tracked, span, 1, |_| true)
    }

    /// Pushes the slots with references from `least` on that are `wanted`.
    #[inline(always)]
    fn push_from_cards(&mut self, cards: Cards, span: Range<usize>, least: u32, wanted: impl Fn(Ref) -> bool) -> usize {
        let (mut taken, referent) = (std::mem::take(&mut self.taken), self.discovery.fields.referent);
        taken.clear();
        cards.take(span, |card| taken.push(card));
        card_scan::scan(self.heap, &taken, |part| {
            let mut visit = |slot: &Slot| {
                if slot.get().is_some_and(|object| object.bits() >= least && wanted(object)) {
                    self.push(slot);
                }
            };
            part.for_each_run(|slots| {
                if slots.all().len() < VECTOR_SLOTS {
                    return slots.all().iter().for_each(&mut visit);
                }
                let chunks = slots.chunks(VECTOR_SLOTS).filter(|chunk| chunk.has_any_from(least));
                chunks.flat_map(Slots::all).for_each(&mut visit);
            });
            if part.layout.shape.is_reference() {
                visit(part.object.slot(referent));
            }
        });
        self.taken = taken;
        self.taken.len()
    }

    #[inline(always)]
    fn is_condemned(&self, object: Ref) -> bool {
        object.bits().wrapping_sub(self.bounds.condemned_start) < self.bounds.condemned_length
            || self.heap.is_leaving(object)
    }

    #[inline(never)]
    fn push_old(&mut self, slot: &Slot, object: Ref) {
        if self.heap.is_leaving(object) { push_moving(&mut self.tasks, slot, object) } else { self.marker.push(slot) }
    }

    #[inline(always)]
    fn evacuate<const SHARED: bool>(&mut self, slot: &Slot) {
        let Some(mut object) = slot.get() else { return };
        if self.is_condemned(object) {
            let header = object.header().load(Acquire);
            object =
                if header::is_forwarded(header) { await_copy(object) } else { self.copy::<SHARED>(object, header) };
            slot.put(Some(object));
        }
        if object.bits() >= self.bounds.young_start && self.old.contains(&slot.address()) {
            let card = slot.address() / CARD * CARD;
            if self.remembered.last() != Some(&card) {
                self.remembered.push(card);
            }
        }
    }

    #[inline(always)]
    fn copy<const SHARED: bool>(&mut self, object: Ref, header: u64) -> Ref {
        let layout = Layout::of(header);
        let size = object.size_with(layout);
        let destination = self.destination(object, header);
        let Range { start, end } = self.buffers[destination as usize];
        if size > LARGEST_BUFFERED || start + size + COPY_STEP > end {
            return self.copy_slowly::<SHARED>(object, header, size);
        }
        let copy = Ref::at(start);
        let forwarding = header::forwarding_to(copy);
        if !SHARED {
            // SAFETY: the buffer has room for a step more than the object, and the heap is mapped beyond any object.
            unsafe { copy_in_steps(object.address(), start, size) };
            object.header().store(forwarding, Relaxed);
        } else if object.header().compare_exchange(header, forwarding, AcqRel, Acquire).is_ok() {
            // Others only store the copy's address, so it need not be filled in before they learn it.
            // SAFETY: as above.
            unsafe { copy_in_steps(object.address(), start, size) };
        } else {
            return await_copy(object);
        }
        self.buffers[destination as usize].start = start + size;
        self.adopt(copy, header, size, destination);
        copy
    }

    /// Claims the object before it takes space, which could not be given back after a lost race.
    #[inline(never)]
    fn copy_slowly<const SHARED: bool>(&mut self, object: Ref, header: u64, size: usize) -> Ref {
        if SHARED && object.header().compare_exchange(header, header::CLAIMED, AcqRel, Acquire).is_err() {
            return await_copy(object);
        }
        let stays_young = self.destination(object, header) == Destination::Survivor;
        let (address, destination) = match stays_young.then(|| self.place_survivor(size)).flatten() {
            Some(address) => (address, Destination::Survivor),
            None => (self.promoter.place(&mut self.buffers[Destination::Old as usize], size), Destination::Old),
        };
        let copy = Ref::at(address);
        object.header().store(header::forwarding_to(copy), Release);
        // SAFETY: the destination is newly taken, and nothing but the header of the original changes.
        unsafe { std::ptr::copy_nonoverlapping(object.address() as *const u8, address as *mut u8, size) };
        self.adopt(copy, header, size, destination);
        copy
    }

    #[inline(always)]
    fn destination(&self, object: Ref, header: u64) -> Destination {
        let is_young = header::age(header) < self.tenuring_threshold && object.bits() >= self.bounds.young_start;
        if is_young { Destination::Survivor } else { Destination::Old }
    }

    /// Gives a copy its header and pushes its slots.
    #[inline(always)]
    fn adopt(&mut self, copy: Ref, header: u64, size: usize, destination: Destination) {
        self.ages[destination as usize][header::age(header)] += size;
        if destination == Destination::Survivor {
            copy.header().store(header + (1 << header::AGE_SHIFT), Relaxed);
        } else {
            self.heap.old.starts.record(copy.address()..copy.address() + size);
            copy.header().store(header, Relaxed);
        }
        let layout = Layout::of(header);
        if self.marker.is_marking() {
            self.marker.sight(copy, layout);
        }
        for run in layout.reference_runs.iter().rev() {
            self.push_all(copy.slots_of(run));
        }
        if !matches!(layout.shape, Shape::Instance | Shape::PrimitiveArray) {
            self.push_special(copy, layout);
        }
    }

    #[inline(never)]
    fn push_special(&mut self, copy: Ref, layout: &Layout) {
        if !layout.shape.is_reference() {
            return self.push_sliced(copy.variable_slots(layout));
        }
        let slot = copy.slot(self.discovery.fields.referent);
        match slot.get() {
            Some(referent) if self.is_condemned(referent) && self.discovery.discover(copy, layout.shape) => {}
            Some(referent) if !self.is_condemned(referent) && self.old.contains(&copy.address()) => {
                self.marker.push_referent(copy, layout.shape);
            }
            _ => self.push(slot),
        }
    }

    fn place_survivor(&mut self, size: usize) -> Option<usize> {
        let space = self.heap.empty_survivor();
        if self.buffers[Destination::Survivor as usize].len() < size {
            if size > LARGEST_BUFFERED {
                return space.take(size, size).map(|block| block.start);
            }
            self.retire_survivor_buffer();
            let Some(buffer) = space.take(size, BUFFER) else {
                self.tenuring_threshold = 0;
                return None;
            };
            self.buffers[Destination::Survivor as usize] = buffer;
        }
        let buffer = &mut self.buffers[Destination::Survivor as usize];
        buffer.start += size;
        Some(buffer.start - size)
    }

    fn retire_survivor_buffer(&mut self) {
        let rest = std::mem::take(&mut self.buffers[Destination::Survivor as usize]);
        if !rest.is_empty() && !self.heap.empty_survivor().give_back(rest.clone()) {
            space::fill(rest);
        }
    }
}

/// The copy of an object that is forwarded, or claimed by another worker.
#[inline(always)]
fn await_copy(object: Ref) -> Ref {
    loop {
        match header::forwardee(object.header().load(Acquire)) {
            Some(copy) => return copy,
            None => std::thread::yield_now(),
        }
    }
}

/// Most objects take one step, with no branch on their exact size.
///
/// # Safety
/// Both places are mapped for `size` rounded up to a step, and the destination is the caller's for that length.
#[inline(always)]
unsafe fn copy_in_steps(from: usize, to: usize, size: usize) {
    type Step = std::mem::MaybeUninit<[u64; COPY_STEP / WORD]>;
    let mut done = 0;
    loop {
        // SAFETY: the caller's promise. What is read beyond the object is never looked at.
        unsafe { *((to + done) as *mut Step) = *((from + done) as *const Step) };
        done += COPY_STEP;
        if done >= size {
            return;
        }
    }
}
