//! The second half of a full collection: slides all live objects, in order, to the bottom of the old generation.
//!
//! Workers take chunks in address order. Each updates the slots of its chunk's objects where they lie, waits until the
//! chunks that occupy its destination have left, and moves whole runs of objects while they are still in the cache.
//! So the heap is passed over once, and the costly part, updating, never waits.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::bitmap::{Bitmap, Bits};
use crate::destinations::CHUNK;
use crate::full_marking::Marked;
use crate::{Cards, Heap, MIB, Ref, Roots, Slot, WeakRoots};

/// Less live data than this is not worth waking the workers for.
const LEAST_SHARED_BYTES: usize = MIB;

pub(crate) fn compact(heap: &Heap, roots: &dyn Roots, marked: Marked) {
    let (marks, destinations, extents) = (heap.old.marks(), &heap.destinations, heap.extents());
    let new_top = extents.iter().fold(heap.old.start(), |next, space| destinations.assign(marks, space.clone(), next));
    heap.commit_old_or_give_up(new_top);
    let compaction = Compaction {
        heap,
        marks,
        first_moved: Ref::bits_at(marks.first_with(false, heap.old.extent())),
        referent_offset: heap.reference_fields().referent,
        chunks: chunks(heap),
        next_chunk: AtomicUsize::new(0),
    };
    marked.roots.into_iter().chain([heap.pending_references()]).for_each(|slot| compaction.update(slot));
    roots.weak(WeakRoots::All, &mut |slot| {
        slot.put(slot.get().filter(|&object| marks.has(object)).map(|object| destinations.of(marks, object)));
    });
    if new_top - heap.old.start() < LEAST_SHARED_BYTES {
        compaction.work();
    } else {
        heap.workers.run(&|| compaction.work(), || compaction.work());
    }

    destinations.clear(extents.clone());
    extents.into_iter().for_each(|extent| marks.discard(extent));
    // No young object is left for an old one to refer to.
    [Cards::Young, Cards::Tracked].into_iter().for_each(|cards| cards.take(heap.old.extent(), drop));
    heap.old.finish_compaction(new_top);
    heap.young_spaces().iter().for_each(|space| space.set_top(space.start()));
}

struct Compaction<'h> {
    heap: &'h Heap,
    marks: &'h Bitmap,
    /// References below this, to the unbroken live data at the bottom, stay as they are.
    first_moved: u32,
    referent_offset: u32,
    chunks: Vec<Chunk>,
    next_chunk: AtomicUsize,
}

struct Chunk {
    /// Starts with a live object and cuts none in two.
    source: Range<usize>,
    vacated: AtomicBool,
}

fn chunks(heap: &Heap) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    let own_start = |chunk| heap.destinations.own_start(chunk);
    for space in heap.extents() {
        for start in space.clone().step_by(CHUNK) {
            let end = if start + CHUNK < space.end { own_start(start + CHUNK) } else { space.end };
            let first = heap.old.marks().first_with(true, own_start(start)..end);
            if first < end {
                chunks.push(Chunk { source: first..end, vacated: AtomicBool::new(false) });
            }
        }
    }
    chunks
}

impl Compaction<'_> {
    fn work(&self) {
        let mut runs = Vec::new();
        loop {
            let index = self.next_chunk.fetch_add(1, Relaxed);
            let Some(chunk) = self.chunks.get(index) else { return };
            runs.extend(self.marks.runs(true, chunk.source.clone()));
            let start = self.heap.destinations.of(self.marks, Ref::at(chunk.source.start)).address();
            let end = runs.iter().fold(start, |destination, run| self.update_run(run.clone(), destination));
            self.await_vacancy(start..end, &self.chunks[..index]);
            let mut destination = start;
            for run in runs.drain(..) {
                if destination != run.start {
                    // SAFETY: what lay at the destination is dead or has been moved, by this worker or one awaited.
                    unsafe { std::ptr::copy(run.start as *const u8, destination as *mut u8, run.len()) };
                }
                destination += run.len();
            }
            chunk.vacated.store(true, Release);
        }
    }

    /// Prepares the objects of `run` for their move to `destination`, and returns where they will end.
    #[inline]
    fn update_run(&self, mut run: Range<usize>, mut destination: usize) -> usize {
        while !run.is_empty() {
            let object = Ref::at(run.start);
            let layout = object.layout();
            let size = object.size_with(layout);
            object.for_each_run(layout, self.referent_offset, |slots| {
                slots.all().iter().for_each(|slot| self.update(slot));
            });
            self.heap.old.starts.record(destination..destination + size);
            run.start += size;
            destination += size;
        }
        destination
    }

    #[inline(always)]
    fn update(&self, slot: &Slot) {
        if let Some(object) = slot.get().filter(|object| object.bits() >= self.first_moved) {
            slot.put(Some(self.heap.destinations.of(self.marks, object)));
        }
    }

    /// The lowest chunk in progress never waits, so all of them get their turn.
    fn await_vacancy(&self, destination: Range<usize>, earlier: &[Chunk]) {
        let first = earlier.partition_point(|chunk| chunk.source.end <= destination.start);
        for chunk in earlier[first..].iter().take_while(|chunk| chunk.source.start < destination.end) {
            while !chunk.vacated.load(Acquire) {
                std::thread::yield_now();
            }
        }
    }
}
