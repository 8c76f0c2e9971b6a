//! The weak table of interned strings. It knows their hashes and references, and nothing of their text.
//!
//! The hashes are divided among shards with a lock each. A shard keeps its recent entries apart from the settled ones,
//! and both in *leaves*: small hash tables for a range of hashes each, which split when they are full. So no step
//! moves more than one leaf, and a sweep's position is a hash, which stays good however the table changes.

use crate::Obj;
use hashbrown::HashTable;
use rjava_heap::{Ref, Slot};
use rjava_locks::striped::{Padded, STRIPES};
use rjava_locks::{Mutex, MutexGuard, rank};
use std::ops::RangeInclusive;

/// What a table of 2,048 places holds.
const LEAF_ENTRIES: usize = 1792;
const HASHES_PER_SHARD: u32 = u32::MAX / STRIPES as u32 + 1;

pub(super) struct StringTable([Padded<Mutex<rank::InternedStrings, Shard>>; STRIPES]);

pub(super) struct Shard {
    recent: Leaves,
    settled: Leaves,
}

/// Ascending. The first also has all hashes below its own.
struct Leaves(Vec<Leaf>);

struct Leaf {
    first_hash: u32,
    entries: HashTable<Entry>,
}

struct Entry {
    hash: u32,
    slot: Slot,
}

impl StringTable {
    pub const fn new() -> StringTable {
        StringTable(
            [const { Padded(Mutex::new(Shard { recent: Leaves(Vec::new()), settled: Leaves(Vec::new()) })) }; _],
        )
    }

    pub fn shard_of(&self, hash: u32) -> MutexGuard<'_, Shard> {
        self.0[(hash / HASHES_PER_SHARD) as usize].lock()
    }

    /// In a pause. Drops the entries that `visit` clears.
    pub fn visit_recent(&self, visit: &mut dyn FnMut(&Slot), is_settled: impl Fn(Ref) -> bool) {
        for shard in &self.0 {
            let Shard { recent, settled } = &mut *shard.lock();
            let mut from = Some(0);
            while let Some(first) = from {
                let last = recent.last_hash_beside(first);
                recent.prefetch_strings_beside(first);
                recent.sift(first..=last, visit, |object| !is_settled(object), |entry| settled.insert(entry));
                from = last.checked_add(1);
            }
        }
    }

    /// Visits at most two leaves' entries, from that hash on, and returns the hash to go on with. Drops those that `visit`
    /// clears, and makes those recent that are not settled any more.
    pub fn sweep_piece(
        &self,
        from: u32,
        visit: &mut dyn FnMut(&Slot),
        is_settled: impl Fn(Ref) -> bool,
    ) -> Option<u32> {
        let Shard { recent, settled } = &mut *self.shard_of(from);
        let last =
            (from | (HASHES_PER_SHARD - 1)).min(recent.last_hash_beside(from)).min(settled.last_hash_beside(from));
        recent.sift(from..=last, visit, |_| true, drop);
        settled.sift(from..=last, visit, is_settled, |entry| recent.insert(entry));
        last.checked_add(1)
    }
}

impl Shard {
    /// The first answer that `accept` gives for an entry with that hash.
    #[inline]
    pub fn find<T>(&self, hash: u32, accept: impl Fn(&Slot) -> Option<T>) -> Option<T> {
        [&self.settled, &self.recent].into_iter().find_map(|leaves| {
            let candidates = leaves.0.get(leaves.index_of(hash))?.entries.iter_hash(spread(hash));
            candidates.filter(|entry| entry.hash == hash).find_map(|entry| accept(&entry.slot))
        })
    }

    pub fn add(&mut self, hash: u32, string: Obj<'_>) {
        let slot = Slot::null();
        super::set_root(&slot, string);
        self.recent.insert(Entry { hash, slot });
    }
}

impl Leaves {
    #[inline]
    fn index_of(&self, hash: u32) -> usize {
        self.0.partition_point(|leaf| leaf.first_hash <= hash).saturating_sub(1)
    }

    /// The last one that belongs in the same leaf.
    fn last_hash_beside(&self, hash: u32) -> u32 {
        self.0.get(self.index_of(hash) + 1).map_or(u32::MAX, |next| next.first_hash - 1)
    }

    /// A young pause reads their headers, which lie in no order.
    fn prefetch_strings_beside(&self, hash: u32) {
        let entries = self.0.get(self.index_of(hash)).into_iter().flat_map(|leaf| &leaf.entries);
        entries.filter_map(|entry| entry.slot.get()).for_each(|string| rjava_arch::prefetch(string.address()));
    }

    fn insert(&mut self, entry: Entry) {
        if self.0.is_empty() {
            self.0 = vec![Leaf { first_hash: 0, entries: HashTable::new() }];
        }
        let mut index = self.index_of(entry.hash);
        let leaf = &mut self.0[index];
        // The places of removed entries count too, and a table that is more than half full would double to clear them.
        let would_outgrow = leaf.entries.len() == leaf.entries.capacity() && leaf.entries.len() >= LEAF_ENTRIES / 2;
        if would_outgrow
            && leaf.entries.allocation_size() > LEAF_ENTRIES * size_of::<Entry>()
            && let Some(upper) = leaf.split()
        {
            self.0.insert(index + 1, upper);
            index = self.index_of(entry.hash);
        }
        self.0[index].insert(entry);
    }

    /// Visits the entries with these hashes. Those that are still set afterwards either stay or go to `leave`.
    fn sift(
        &mut self,
        hashes: RangeInclusive<u32>,
        visit: &mut dyn FnMut(&Slot),
        stays: impl Fn(Ref) -> bool,
        mut leave: impl FnMut(Entry),
    ) {
        let indices = self.index_of(*hashes.start())..self.0.len().min(self.index_of(*hashes.end()) + 1);
        for leaf in &mut self.0[indices.clone()] {
            let goes = |entry: &mut Entry| {
                hashes.contains(&entry.hash) && {
                    visit(&entry.slot);
                    !entry.slot.get().is_some_and(&stays)
                }
            };
            leaf.entries.extract_if(goes).filter(|entry| entry.slot.get().is_some()).for_each(&mut leave);
        }
        indices.rev().for_each(|index| self.shrink(index));
    }

    fn shrink(&mut self, index: usize) {
        let length = self.0[index].entries.len();
        if index > 0 && self.0[index - 1].entries.len() + length <= LEAF_ENTRIES / 4 {
            self.0.remove(index).entries.into_iter().for_each(|entry| self.0[index - 1].insert(entry));
        } else {
            self.0[index].entries.shrink_to(4 * length, |entry| spread(entry.hash));
        }
    }
}

impl Leaf {
    fn insert(&mut self, entry: Entry) {
        self.entries.insert_unique(spread(entry.hash), entry, |entry| spread(entry.hash));
    }

    /// Gives up the upper half of its entries, unless most have the same hash.
    #[cold]
    fn split(&mut self) -> Option<Leaf> {
        let mut hashes: Vec<_> = self.entries.iter().map(|entry| entry.hash).collect();
        let (lower, &mut median, _) = hashes.select_nth_unstable(self.entries.len() / 2);
        lower.iter().find(|&&hash| hash < median)?;
        let all = std::mem::replace(&mut self.entries, HashTable::with_capacity(LEAF_ENTRIES));
        let mut upper = Leaf { first_hash: median, entries: HashTable::with_capacity(LEAF_ENTRIES) };
        all.into_iter().for_each(|entry| if entry.hash < median { self.insert(entry) } else { upper.insert(entry) });
        Some(upper)
    }
}

/// A leaf takes its tags from the top bits, in which its hashes hardly differ.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ops::Range;

    /// All in two shards.
    fn hash_of(bits: u32) -> u32 {
        bits.wrapping_mul(0x9e37_79b9) % (2 * HASHES_PER_SHARD)
    }

    fn add(table: &StringTable, all: Range<u32>, hash_of: fn(u32) -> u32) {
        for bits in all {
            // SAFETY: nothing follows the reference.
            table.shard_of(hash_of(bits)).add(hash_of(bits), unsafe { Obj::from_bits(bits.into()) }.unwrap());
        }
    }

    fn has(table: &StringTable, bits: u32, hash: u32) -> bool {
        table.shard_of(hash).find(hash, |slot| slot.get().filter(|object| object.bits() == bits)).is_some()
    }

    fn count_recent(table: &StringTable, is_settled: impl Fn(Ref) -> bool) -> usize {
        let mut count = 0;
        table.visit_recent(&mut |_| count += 1, is_settled);
        count
    }

    #[test]
    fn a_sweep_visits_each_entry_once_in_small_pieces_while_the_table_grows_and_entries_settle() {
        let table = StringTable::new();
        add(&table, 1..30_000, hash_of);
        count_recent(&table, |object| object.bits() < 20_000);
        let (mut visits, mut position, mut next) = (vec![0; 30_000], Some(0), 30_000);
        while let Some(from) = position {
            let mut count = 0;
            let mut visit = |slot: &Slot| {
                count += 1;
                let bits = slot.get().unwrap().bits();
                if let Some(visits) = visits.get_mut(bits as usize) {
                    *visits += 1;
                    if !bits.is_multiple_of(16) {
                        slot.clear();
                    }
                }
            };
            position = table.sweep_piece(from, &mut visit, |_| true);
            assert!(count <= 2 * LEAF_ENTRIES);
            add(&table, next..next + 500, hash_of);
            next += 500;
            count_recent(&table, |object| object.bits() < next - 10_000);
        }
        assert!(visits[1..].iter().all(|&count| count == 1));
        assert!((1..next).all(|bits| has(&table, bits, hash_of(bits)) == (bits >= 30_000 || bits % 16 == 0)));
    }

    #[test]
    fn an_entry_is_recent_until_it_is_visited_and_again_once_a_sweep_finds_it_unsettled() {
        let table = StringTable::new();
        add(&table, 1..101, hash_of);
        let sweep = |limit| {
            let piece = |&from: &u32| table.sweep_piece(from, &mut |_| {}, |object| object.bits() <= limit);
            std::iter::successors(Some(0), piece).count()
        };
        sweep(100);
        assert_eq!([(); 2].map(|()| count_recent(&table, |_| true)), [100, 0]);
        sweep(90);
        assert_eq!([(); 2].map(|()| count_recent(&table, |_| true)), [10, 0]);
    }

    #[test]
    fn more_entries_than_a_leaf_holds_may_have_one_hash() {
        let table = StringTable::new();
        add(&table, 1..4000, |_| 7);
        assert_eq!(count_recent(&table, |_| true), 3999);
        assert!(has(&table, 1, 7) && has(&table, 3999, 7));
    }
}
