//! The young collection: copies what is live in eden and the occupied survivor space, depth first.
//!
//! A task is a slot that refers to an object not yet known to be copied. The copy goes to the empty survivor space, or
//! to the old generation once it is old enough or that space is full, and the original's header then leads to it.
//! Workers race to install that header, and the winner copies.
//!
//! Old objects are taken to be live, and the referent of an old `Reference` with them.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::cards::{self, CARD, STRIPE};
use crate::policy::Ages;
use crate::references::{self, Discovery, Traced};
use crate::space::{self, BumpSpace};
use crate::tracing::{self, Task, Tracer};
use crate::{Heap, KIB, Layout, Ref, Roots, Shape, Slot, WORD, header};

/// What a worker takes from a space at a time.
const BUFFER: usize = 32 * KIB;
/// A larger object is placed by itself, which bounds the rest that is wasted at the end of a buffer.
const LARGEST_BUFFERED: usize = BUFFER / 32;
/// Objects are copied in steps of this size, with no regard for where they end.
const COPY_STEP: usize = 32;

/// The most that promoting `young_bytes` can take beyond their own size.
pub(crate) fn promotion_waste(young_bytes: usize, workers: usize) -> usize {
    young_bytes / 16 + (workers + 1) * BUFFER
}

pub(crate) fn collect(heap: &Heap, roots: &mut dyn Roots, discovery: Discovery) -> Ages {
    // Scanning cleans cards and promotion dirties them, so the two must not share one.
    let old_top = heap.old.top();
    let scanned_end = old_top.next_multiple_of(CARD);
    heap.old.set_top(scanned_end);
    fill_old(heap, old_top..scanned_end);

    let fields = discovery.fields;
    let copiers = (0..heap.workers.count()).map(|_| Copier::new(heap, scanned_end, discovery.clone())).collect();
    let mut young = Young { heap, copiers };
    let first = &mut young.copiers[0];
    let stripes = (heap.old.start()..scanned_end).step_by(STRIPE);
    first.tasks.extend(stripes.filter(|&stripe| cards::any_dirty(stripe)).map(Task::stripe));
    first.push(heap.pending_references());
    roots.strong(false, &mut |slot| first.push(slot));
    first.tasks.reverse();
    tracing::drain(&heap.workers, &mut young.copiers);

    let found: Vec<Ref> = young.copiers.iter_mut().flat_map(|copier| copier.discovery.close()).collect();
    references::process(&mut young, &found, fields, heap.pending_references());
    roots.weak(false, &mut |slot| slot.put(slot.get().and_then(|object| young.survivor(object))));
    young.finish()
}

struct Young<'h> {
    heap: &'h Heap,
    copiers: Vec<Copier<'h>>,
}

impl Young<'_> {
    fn finish(mut self) -> Ages {
        let mut ages = Ages::default();
        for copier in &mut self.copiers {
            copier.retire(Destination::Survivor);
            copier.retire(Destination::Old);
            for (age, (kept, promoted)) in copier.ages[0].into_iter().zip(copier.ages[1]).enumerate() {
                ages.kept[age] += kept;
                ages.copied[age] += kept + promoted;
            }
        }
        for space in [&self.heap.eden, self.heap.survivor()] {
            space.set_top(space.start());
        }
        self.heap.occupied_survivor.fetch_xor(1, Relaxed);
        ages
    }
}

impl Traced for Young<'_> {
    fn survivor(&self, object: Ref) -> Option<Ref> {
        if !self.copiers[0].bounds.is_condemned(object.bits()) {
            return Some(object);
        }
        let header = object.header().load(Relaxed);
        header::forwardee(header).filter(|_| header::is_forwarded(header))
    }

    fn revive(&mut self, slots: &[&'static Slot]) {
        slots.iter().for_each(|slot| self.copiers[0].push(slot));
        tracing::drain(&self.heap.workers, &mut self.copiers);
    }
}

/// The generations' borders, in the units of a reference's bits.
#[derive(Clone, Copy)]
struct Bounds {
    old_start: u32,
    young_start: u32,
    condemned_start: u32,
    condemned_length: u32,
}

impl Bounds {
    #[inline(always)]
    fn is_condemned(self, bits: u32) -> bool {
        bits.wrapping_sub(self.condemned_start) < self.condemned_length
    }

    /// Dirties the card of a slot that is old and refers to a young object.
    #[inline(always)]
    fn remember(self, slot: &Slot, bits: u32) {
        let old = Ref::address_of(self.old_start)..Ref::address_of(self.young_start);
        if bits >= self.young_start && old.contains(&slot.address()) {
            cards::mark_card(slot.address());
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Survivor,
    Old,
}

#[repr(align(128))]
struct Copier<'h> {
    heap: &'h Heap,
    tasks: Vec<Task>,
    bounds: Bounds,
    /// The unused part of the buffer in each [`Destination`].
    buffers: [Range<usize>; 2],
    /// Falls to zero when the survivor space is full.
    tenuring_threshold: usize,
    /// The old generation's top before any promotion.
    scanned_end: usize,
    /// The bytes copied to each [`Destination`], by their age before.
    ages: [[usize; 16]; 2],
    discovery: Discovery,
}

impl Tracer for Copier<'_> {
    fn tasks(&mut self) -> &mut Vec<Task> {
        &mut self.tasks
    }

    #[inline(always)]
    fn push(&mut self, slot: &Slot) {
        if let Some(object) = slot.get().filter(|object| object.bits() >= self.bounds.young_start) {
            object.prefetch();
            self.tasks.push(Task::single(slot.address()));
        }
    }

    #[inline(always)]
    fn follow<const SHARED: bool>(&mut self, address: usize) {
        // SAFETY: the task was made from a slot, and neither roots nor copies move during the collection.
        self.evacuate::<SHARED>(unsafe { Slot::at(address) });
    }

    /// Pushes the slots that a stripe's dirty cards stand for.
    ///
    /// A slot of an object that straddles two stripes can be pushed for both. Whoever cleans its card sees it
    /// afterwards, so the card ends dirty if it should.
    #[inline(never)]
    fn scan_cards(&mut self, stripe: usize) -> usize {
        let mut work = 1;
        for dirty in cards::take_dirty(stripe..self.scanned_end.min(stripe + STRIPE)) {
            work += 4 * dirty.len() / CARD;
            for object in space::objects_in(self.heap.starts.covering(dirty.start)..dirty.end) {
                let layout = object.layout();
                let card_stands_for_all = object.address() >= dirty.start && layout.shape != Shape::ReferenceArray;
                let end = if card_stands_for_all { usize::MAX } else { dirty.end };
                let referent = self.discovery.fields.referent;
                object.for_each_run(layout, referent, |slots| self.push_all(slots.within(dirty.start..end)));
            }
        }
        work
    }
}

impl<'h> Copier<'h> {
    fn new(heap: &'h Heap, scanned_end: usize, discovery: Discovery) -> Copier<'h> {
        let bits = Ref::bits_at;
        let (eden, survivor) = (&heap.eden.reserved, &heap.survivor().reserved);
        let bounds = Bounds {
            old_start: bits(heap.old.start()),
            young_start: bits(heap.old.reserved.end),
            condemned_start: bits(eden.start.min(survivor.start)),
            condemned_length: bits(eden.len() + survivor.len()),
        };
        Copier {
            heap,
            tasks: Vec::new(),
            bounds,
            buffers: [0..0, 0..0],
            tenuring_threshold: heap.tenuring_threshold(),
            scanned_end,
            ages: Default::default(),
            discovery,
        }
    }

    #[inline(always)]
    fn evacuate<const SHARED: bool>(&mut self, slot: &Slot) {
        let Some(mut object) = slot.get() else { return };
        if self.bounds.is_condemned(object.bits()) {
            let header = object.header().load(Acquire);
            object =
                if header::is_forwarded(header) { await_copy(object) } else { self.copy::<SHARED>(object, header) };
            slot.put(Some(object));
        }
        self.bounds.remember(slot, object.bits());
    }

    #[inline(always)]
    fn copy<const SHARED: bool>(&mut self, object: Ref, header: u64) -> Ref {
        let layout = Layout::of(header);
        let size = object.size_with(layout);
        let destination = self.destination(header);
        let Range { start, end } = self.buffers[destination as usize];
        if size > LARGEST_BUFFERED || start + size + COPY_STEP > end {
            return self.copy_slowly(object, header, size);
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
    fn copy_slowly(&mut self, object: Ref, header: u64, size: usize) -> Ref {
        if object.header().compare_exchange(header, header::CLAIMED, AcqRel, Acquire).is_err() {
            return await_copy(object);
        }
        let preferred = self.destination(header);
        let (address, destination) = [preferred, Destination::Old]
            .into_iter()
            .find_map(|destination| Some((self.place(destination, size)?, destination)))
            .expect("the old generation has address space for all young objects");
        let copy = Ref::at(address);
        object.header().store(header::forwarding_to(copy), Release);
        // SAFETY: the destination is newly taken, and nothing but the header of the original changes.
        unsafe { std::ptr::copy_nonoverlapping(object.address() as *const u8, address as *mut u8, size) };
        self.adopt(copy, header, size, destination);
        copy
    }

    #[inline(always)]
    fn destination(&self, header: u64) -> Destination {
        if header::age(header) < self.tenuring_threshold { Destination::Survivor } else { Destination::Old }
    }

    /// Gives a copy its header and pushes its slots.
    #[inline(always)]
    fn adopt(&mut self, copy: Ref, header: u64, size: usize, destination: Destination) {
        self.ages[destination as usize][header::age(header)] += size;
        if destination == Destination::Survivor {
            copy.header().store(header + (1 << header::AGE_SHIFT), Relaxed);
        } else {
            self.heap.starts.record(copy.address()..copy.address() + size);
            copy.header().store(header, Relaxed);
        }
        let layout = Layout::of(header);
        for run in layout.reference_runs.iter().rev() {
            self.push_all(copy.slots_of(run));
        }
        if !matches!(layout.shape, Shape::Instance | Shape::PrimitiveArray) {
            self.push_special(copy, layout);
        }
    }

    #[inline(never)]
    fn push_special(&mut self, copy: Ref, layout: &Layout) {
        if layout.shape.is_reference() {
            let referent = copy.slot(self.discovery.fields.referent);
            if self.bounds.is_condemned(referent.bits()) && !self.discovery.discover(copy, layout.shape) {
                self.push(referent);
            }
            return;
        }
        self.push_sliced(copy.variable_slots(layout));
    }

    fn place(&mut self, destination: Destination, size: usize) -> Option<usize> {
        let (heap, space) = (self.heap, self.space(destination));
        let take = |needed, wanted| match destination {
            Destination::Survivor => space.take(needed, wanted),
            Destination::Old => {
                let block = space.take_below(space.reserved.end, needed, wanted)?;
                heap.commit_old_or_give_up(block.end);
                Some(block)
            }
        };
        if self.buffers[destination as usize].len() < size {
            if size > LARGEST_BUFFERED {
                return take(size, size).map(|block| block.start);
            }
            self.retire(destination);
            let Some(buffer) = take(size, BUFFER) else {
                self.tenuring_threshold = 0;
                return None;
            };
            self.buffers[destination as usize] = buffer;
        }
        let buffer = &mut self.buffers[destination as usize];
        buffer.start += size;
        Some(buffer.start - size)
    }

    fn retire(&mut self, destination: Destination) {
        let rest = std::mem::take(&mut self.buffers[destination as usize]);
        if !rest.is_empty() && !self.space(destination).give_back(rest.clone()) {
            match destination {
                Destination::Survivor => space::fill(rest),
                Destination::Old => fill_old(self.heap, rest),
            }
        }
    }

    fn space(&self, destination: Destination) -> &'h BumpSpace {
        match destination {
            Destination::Survivor => self.heap.empty_survivor(),
            Destination::Old => &self.heap.old,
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

fn fill_old(heap: &Heap, gap: Range<usize>) {
    heap.starts.record(gap.clone());
    space::fill(gap);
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
