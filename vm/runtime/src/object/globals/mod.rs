//! Roots that any thread may add and remove: JNI's global references, and some of the VM's own.
//!
//! Slots lie in blocks, and blocks in segments that double in size and are never freed. Each stripe of threads fills a
//! block of its own, and any thread frees a slot by clearing its bit. A block that has been full is offered again once
//! a quarter of it is free. A list of free slots for each thread was turned down: it grows without end in a thread that
//! only deletes.
//!
//! Another bit says that a slot has been written since a pause last visited it, so young pauses skip the settled ones.

mod occupancy;

use super::Obj;
use crate::vm;
use occupancy::Occupancy;
use rjava_heap::{Heap, Ref, Slot};
use rjava_locks::striped::{Bag, Padded, STRIPES, bits, own_stripe};
use rjava_locks::{Mutex, rank};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// With its two words a block then has 256 bytes.
const SLOTS: usize = 60;
const BLOCKS_PER_PIECE: usize = 32;

pub static STRONG_GLOBALS: GlobalTable = GlobalTable::new();
/// Cleared once their object is not even reachable from a finalizer.
pub static WEAK_GLOBALS: GlobalTable = GlobalTable::new();

/// What a table asks of the heap.
pub trait Settling {
    fn is_settled(object: Ref) -> bool;
}

impl Settling for Heap {
    #[inline]
    fn is_settled(object: Ref) -> bool {
        Heap::is_settled(&vm().heap, object)
    }
}

pub struct GlobalTable<H = Heap> {
    /// Each has twice the blocks of the one before.
    segments: [OnceLock<&'static [Block]>; 32],
    block_count: AtomicUsize,
    being_filled: [Padded<Mutex<rank::GlobalRoots, Option<&'static Block>>>; STRIPES],
    offered: Bag<rank::Leaf, &'static Block>,
    /// Those with a bit in [`Block::written`].
    written: Bag<rank::Leaf, &'static Block>,
    /// Slots that have been visited, and whose objects may not be settled yet. Only collectors use it.
    in_doubt: Mutex<rank::Leaf, Vec<(&'static Block, u64)>>,
    heap: PhantomData<fn() -> H>,
}

struct Block {
    occupancy: Occupancy<SLOTS>,
    written: AtomicU64,
    slots: [Slot; SLOTS],
}

impl<H: Settling> GlobalTable<H> {
    const fn new() -> Self {
        GlobalTable {
            segments: [const { OnceLock::new() }; _],
            block_count: AtomicUsize::new(0),
            being_filled: [const { Padded(Mutex::new(None)) }; _],
            offered: Bag::new(),
            written: Bag::new(),
            in_doubt: Mutex::new(Vec::new()),
            heap: PhantomData,
        }
    }

    pub fn add(&self, object: Obj<'_>) -> &'static Slot {
        let (block, index) = self.claim();
        self.write(block, index, object);
        &block.slots[index]
    }

    /// The only way to store into a slot that [`add`](Self::add) has returned.
    pub fn replace(&self, slot: &Slot, object: Obj<'_>) {
        let (block, index) = self.place_of(slot).expect("a slot of this table");
        self.write(block, index, object);
    }

    /// Does nothing if the slot is free, or not this table's.
    pub fn remove(&self, slot: &Slot) {
        let Some((block, index)) = self.place_of(slot) else { return };
        slot.clear();
        if block.occupancy.free(index) {
            self.offered.push(block);
        }
    }

    pub fn count(&self) -> usize {
        self.blocks(0..usize::MAX).map(|block| block.occupancy.used().count_ones() as usize).sum()
    }

    pub fn contains(&self, slot: &Slot) -> bool {
        self.place_of(slot).is_some()
    }

    /// For dumps: this does not count as a visit.
    pub fn slots(&self) -> impl Iterator<Item = &'static Slot> {
        self.blocks(0..usize::MAX).flat_map(|block| bits(block.occupancy.used()).map(|index| &block.slots[index]))
    }

    /// In a pause: each slot that is not settled, once.
    pub fn visit_recent(&self, visit: &mut dyn FnMut(&Slot)) {
        let in_doubt = std::mem::take(&mut *self.in_doubt.lock());
        for (block, slots) in in_doubt {
            self.note_written(block, block.select(slots, Self::is_unsettled));
        }
        let visit_block = |block: &'static Block| {
            let recent = block.select(block.written.swap(0, Relaxed), |slot| slot.get().is_some());
            bits(recent).for_each(|index| visit(&block.slots[index]));
            (block, recent)
        };
        let visited: Vec<_> = self.written.take_all().into_iter().map(visit_block).collect();
        self.in_doubt.lock().extend(visited);
    }

    /// In a pause: each slot that holds an object, once. Those whose objects are not settled are recent afterwards.
    #[inline]
    pub fn visit_all(&self, visit: impl FnMut(&Slot)) {
        self.written.take_all().into_iter().for_each(|block| block.written.store(0, Relaxed));
        self.in_doubt.lock().clear();
        self.visit_blocks(0..usize::MAX, visit);
    }

    /// For a thread that reads all settled slots, and some recent ones, while the program runs.
    pub fn begin_reading(&self) -> GlobalsReading<'_, H> {
        GlobalsReading { table: self, blocks: 0..self.block_count.load(Relaxed) }
    }

    #[inline]
    fn visit_blocks(&self, numbers: Range<usize>, mut visit: impl FnMut(&Slot)) {
        let mut in_doubt = Vec::new();
        self.blocks(numbers).for_each(|block| {
            let unsettled = block.select(block.occupancy.used(), |slot| {
                slot.get().is_some() && {
                    visit(slot);
                    Self::is_unsettled(slot)
                }
            });
            if unsettled != 0 {
                in_doubt.push((block, unsettled));
            }
        });
        self.in_doubt.lock().append(&mut in_doubt);
    }

    #[inline]
    fn is_unsettled(slot: &Slot) -> bool {
        slot.get().is_some_and(|object| !H::is_settled(object))
    }

    fn write(&self, block: &'static Block, index: usize, object: Obj<'_>) {
        super::set_root(&block.slots[index], object);
        self.note_written(block, 1 << index);
    }

    fn note_written(&self, block: &'static Block, slots: u64) {
        if slots & !block.written.load(Relaxed) != 0 && block.written.fetch_or(slots, Relaxed) == 0 {
            self.written.push(block);
        }
    }

    fn claim(&self) -> (&'static Block, usize) {
        let mut own = self.being_filled[own_stripe()].lock();
        loop {
            let block = *own.get_or_insert_with(|| {
                let block = self.offered.pop().unwrap_or_else(|| self.new_block());
                block.occupancy.begin_filling();
                block
            });
            match block.occupancy.claim() {
                Some(index) => return (block, index),
                None => *own = None,
            }
        }
    }

    #[cold]
    fn new_block(&self) -> &'static Block {
        let position = self.block_count.fetch_add(1, Relaxed) + 1;
        let order = position.ilog2() as usize;
        // SAFETY: a block is atomic words. The system zeroes a large segment's pages as they are used.
        let allocate = || &*Box::leak(unsafe { Box::new_zeroed_slice(1 << order).assume_init() });
        &self.segments[order].get_or_init(allocate)[position - (1 << order)]
    }

    /// Each with the number of its first block.
    fn segments(&self) -> impl DoubleEndedIterator<Item = (usize, &'static [Block])> {
        let begun = usize::BITS - self.block_count.load(Relaxed).leading_zeros();
        let made = self.segments[..begun as usize].iter().filter_map(OnceLock::get);
        made.map(|&blocks| (blocks.len() - 1, blocks))
    }

    fn blocks(&self, numbers: Range<usize>) -> impl Iterator<Item = &'static Block> {
        let end = numbers.end.min(self.block_count.load(Relaxed));
        self.segments().flat_map(move |(first, blocks)| {
            let within = |number: usize| number.saturating_sub(first).min(blocks.len());
            &blocks[within(numbers.start)..within(end)]
        })
    }

    fn place_of(&self, slot: &Slot) -> Option<(&'static Block, usize)> {
        fn index_in<T>(items: &[T], slot: &Slot) -> Option<usize> {
            Some(slot.address().wrapping_sub(items.as_ptr().addr()) / size_of::<T>()).filter(|&it| it < items.len())
        }
        let block = self.segments().rev().find_map(|(_, blocks)| Some(&blocks[index_in(blocks, slot)?]))?;
        Some((block, index_in(&block.slots, slot)?))
    }
}

impl Block {
    #[inline]
    fn select(&self, slots: u64, mut is_chosen: impl FnMut(&Slot) -> bool) -> u64 {
        bits(slots).fold(0, |chosen, index| chosen | u64::from(is_chosen(&self.slots[index])) << index)
    }
}

/// What is left to read.
pub struct GlobalsReading<'t, H = Heap> {
    table: &'t GlobalTable<H>,
    blocks: Range<usize>,
}

impl<H: Settling> GlobalsReading<'_, H> {
    /// Passes on up to 2,000 objects, and returns whether more are left. No collection may run meanwhile. A slot whose
    /// object has ceased to be settled becomes recent.
    pub fn read_piece(&mut self, mut read: impl FnMut(Ref)) -> bool {
        let end = self.blocks.end.min(self.blocks.start + BLOCKS_PER_PIECE);
        self.table.visit_blocks(self.blocks.start..end, |slot| slot.get().into_iter().for_each(&mut read));
        self.blocks.start = end;
        !self.blocks.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    thread_local! {
        static SETTLED_BELOW: Cell<u32> = const { Cell::new(1000) };
    }

    struct FakeHeap;

    impl Settling for FakeHeap {
        fn is_settled(object: Ref) -> bool {
            object.bits() < SETTLED_BELOW.get()
        }
    }

    fn table() -> GlobalTable<FakeHeap> {
        GlobalTable::new()
    }

    fn object(bits: u32) -> Obj<'static> {
        // SAFETY: nothing follows the reference.
        unsafe { Obj::from_bits(bits.into()) }.unwrap()
    }

    fn recent(table: &GlobalTable<FakeHeap>) -> Vec<u32> {
        let mut visited = Vec::new();
        table.visit_recent(&mut |slot| visited.extend(slot.get().map(Ref::bits)));
        visited.sort_unstable();
        visited
    }

    #[test]
    fn a_slot_is_recent_from_each_write_until_it_has_been_visited_and_its_object_is_settled() {
        let table = table();
        let (old, young) = (table.add(object(1)), table.add(object(2000)));
        assert_eq!(recent(&table), [1, 2000]);
        assert_eq!(recent(&table), [2000]);
        table.replace(old, object(2));
        table.replace(young, object(2001));
        assert_eq!(recent(&table), [2, 2001]);
        crate::set_root(young, object(3));
        assert_eq!(recent(&table), []);
    }

    #[test]
    fn reading_finds_every_slot_and_revives_those_that_are_no_longer_settled() {
        let table = table();
        (0..9990).for_each(|number| _ = table.add(object(1 + number % 999)));
        table.visit_all(|_| {});
        assert_eq!(recent(&table), []);
        SETTLED_BELOW.set(999);
        let (mut reading, mut count) = (table.begin_reading(), 0);
        while reading.read_piece(|_| count += 1) {}
        assert_eq!(count, 9990);
        assert_eq!(recent(&table), [999; 10]);
    }

    #[test]
    fn slots_that_other_threads_free_are_used_again() {
        let table = table();
        let (sender, receiver) = std::sync::mpsc::sync_channel(100);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                let (sender, table) = (sender.clone(), &table);
                scope.spawn(move || (1..20_000).for_each(|bits| sender.send((table.add(object(bits)), bits)).unwrap()));
            }
            drop(sender);
            for (slot, bits) in receiver {
                assert_eq!(slot.get().map(Ref::bits), Some(bits));
                table.remove(slot);
            }
        });
        assert_eq!(table.count(), 0);
        assert!(table.block_count.load(Relaxed) < 20);
    }

    #[test]
    fn removing_a_free_or_foreign_slot_changes_nothing() {
        let (table, other) = (table(), table());
        let (slot, foreign) = (table.add(object(1)), other.add(object(2)));
        [slot, slot, foreign].into_iter().for_each(|slot| table.remove(slot));
        assert!(!std::ptr::eq(table.add(object(3)), table.add(object(4))));
        assert_eq!((table.count(), recent(&other)), (2, vec![2]));
    }
}
