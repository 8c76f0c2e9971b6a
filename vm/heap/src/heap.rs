//! The heap's spaces and what can be asked about them.
//!
//! ```text
//! | old | survivor 0 | eden | survivor 1 |
//! ```
//!
//! Young lies above old, so one comparison tells them apart and compaction slides everything down into old. Eden lies
//! between the survivors, so what a young collection empties is one range. Old has address space for the whole maximum
//! and more: promotion cannot fail, holes that are too small for a large array cost only addresses, and the maximum is a
//! budget that the policy shares out, not a wall.

use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rjava_arch::address_map;
use rjava_locks::{Mutex, rank};

use crate::allocation::RESERVE_BYTES;
use crate::bitmap::{Bits, bit_of};
use crate::cycle::{CandidateTable, Cycle, Notices, Pace};
use crate::destinations::Destinations;
use crate::memory::{HUGE_PAGE, Memory};
use crate::old::{Old, promotion_room};
use crate::policy::{Policy, survivor_bytes};
use crate::space::BumpSpace;
use crate::table::Reservation;
use crate::workers::{MAX_WORKERS, Workers};
use crate::{GIB, Goals, MIB, Options, Ref, ReferenceFields, Slot, WORD, cards};

/// What the largest heaps leave of their addresses, to get around what the process has mapped there.
const SPARED_ADDRESSES: usize = 256 * MIB;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub eden: Space,
    pub survivor: Space,
    pub old: Space,
}

impl Usage {
    pub fn used(&self) -> usize {
        self.eden.used + self.survivor.used + self.old.used
    }

    pub fn committed(&self) -> usize {
        self.eden.committed + self.survivor.committed + self.old.committed
    }
}

/// In bytes. `committed` is what may be used before the next collection; `max` is what that can grow to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Space {
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

/// The Java heap. There is one table of cards, so a process has one at a time.
pub struct Heap {
    pub(crate) old: Old,
    pub(crate) eden: BumpSpace,
    pub(crate) survivors: [BumpSpace; 2],
    /// Which survivor space holds objects; the other is empty.
    pub(crate) occupied_survivor: AtomicUsize,
    pub(crate) destinations: Destinations,
    pub(crate) cycle: Mutex<rank::CollectorCycle, Cycle>,
    pub(crate) candidates: CandidateTable,
    pub(crate) notices: Notices,
    pub(crate) pace: Pace,
    /// See [`Heap::cover`].
    pub(crate) covered: Mutex<rank::Leaf, Vec<Range<usize>>>,
    pub(crate) workers: Workers,
    pub(crate) policy: Mutex<rank::Leaf, Policy>,
    pub(crate) concurrent_workers: usize,
    pub(crate) pause_goal: Duration,
    pub(crate) heavy_fence: fn(),
    pub(crate) stresses_cycles: bool,
    pub(crate) verify: bool,
    pub(crate) soft_ms_per_free_mib: i64,
    pub(crate) give_up: fn(io::Error) -> !,
    max_bytes: usize,
    reference_fields: OnceLock<ReferenceFields>,
    pending_references: Slot,
    _memory: Reservation,
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: no heap is left to use them.
        unsafe { cards::uncommit() };
    }
}

impl Heap {
    pub fn new(options: Options) -> io::Result<Heap> {
        let Options { initial_bytes, max_bytes, encoding, workers, pages, .. } = options;
        let invalid = |message: String| Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        if !(MIB..=encoding.max_heap_bytes()).contains(&max_bytes) {
            return invalid(format!(
                "the maximum heap size must be from 1 MiB to {} GiB",
                encoding.max_heap_bytes() / GIB
            ));
        }
        if initial_bytes > max_bytes {
            return invalid("the initial heap size is larger than the maximum".into());
        }
        // SAFETY: a process has one heap at a time, and nothing has a use for references without one.
        unsafe { encoding.install() };
        let max_bytes = max_bytes / WORD * WORD;
        let workers = workers.clamp(1, MAX_WORKERS);
        let options = Options { max_bytes, workers, ..options };
        let max_survivor = survivor_bytes(options.max_eden());
        let young = [max_survivor, options.max_eden(), max_survivor].map(Memory::extent_for);

        let needed_old = max_bytes + RESERVE_BYTES + promotion_room(young.iter().sum::<usize>() / 2, workers);
        let wanted_old = needed_old + if address_map::limit().is_some() { 0 } else { max_bytes / 2 };
        let most_old = encoding.addresses().len() - young.iter().sum::<usize>() - SPARED_ADDRESSES;
        let sizes = [Memory::extent_for(wanted_old.min(most_old)), young[0], young[1], young[2]];
        let memory = Reservation::for_heap(sizes.iter().sum())?;
        cards::reserve()?;
        let mut end = memory.start();
        let [old, lower, eden, upper] = sizes.map(|bytes| {
            end += bytes;
            end - bytes..end
        });

        let heap = Heap {
            destinations: Destinations::new(end)?,
            candidates: CandidateTable::new(old.len())?,
            old: Old::new(Memory::new(old, 4 * HUGE_PAGE, pages), end)?,
            eden: BumpSpace::new(Memory::new(eden, 2 * HUGE_PAGE, pages)),
            survivors: [lower, upper].map(|range| BumpSpace::new(Memory::new(range, HUGE_PAGE, pages))),
            occupied_survivor: AtomicUsize::new(0),
            cycle: Mutex::default(),
            notices: Notices::default(),
            pace: Pace::new(),
            covered: Mutex::default(),
            workers: Workers::new(workers),
            policy: Mutex::new(Policy::new(options)),
            concurrent_workers: options.concurrent_workers.max(1),
            pause_goal: options.pause_goal(),
            heavy_fence: options.heavy_fence,
            stresses_cycles: options.stresses_cycles,
            verify: options.verify,
            soft_ms_per_free_mib: options.soft_ms_per_free_mib,
            give_up: options.give_up,
            max_bytes,
            reference_fields: OnceLock::new(),
            pending_references: Slot::null(),
            _memory: memory,
        };
        heap.set_up_barrier();
        let plan = heap.policy.lock().plan(heap.occupancy(), 0);
        heap.provide(plan)?;
        Ok(heap)
    }

    /// They count from the next collection on.
    pub fn set_goals(&self, goals: Goals) {
        self.policy.lock().options.goals = goals;
    }

    /// Called once, before the first `java.lang.ref.Reference` is allocated.
    pub fn set_reference_fields(&self, fields: ReferenceFields) {
        assert!(self.reference_fields.set(fields).is_ok(), "the fields of Reference are already set");
    }

    /// The head of the references that wait to be enqueued, chained through `discovered`. A strong root.
    pub fn pending_references(&self) -> &Slot {
        &self.pending_references
    }

    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    /// The age at which the next young collection promotes an object.
    pub fn tenuring_threshold(&self) -> usize {
        self.policy.lock().eden.tenuring_threshold
    }

    /// The kernel ids of the collector's threads that have been started, in the order of their numbers.
    pub fn worker_ids(&self) -> Vec<i32> {
        self.workers.ids()
    }

    /// Whether `address` is in the occupied part of a space.
    pub fn contains(&self, address: usize) -> bool {
        let is_in_hole =
            || self.old.contains(address) && self.old.occupied().block(address) >> bit_of(address) & 1 == 0;
        self.extents().iter().any(|extent| extent.contains(&address)) && !is_in_hole()
    }

    /// Buffers that threads hold count as used.
    pub fn usage(&self) -> Usage {
        let describe = |used: usize, capacity: usize, max: usize| Space {
            used: used.min(max),
            committed: capacity.clamp(used.min(max), max),
            max,
        };
        let (max_eden, survivor) = (self.policy.lock().eden.most, self.survivor());
        Usage {
            eden: describe(self.eden.used(), self.eden.capacity(), max_eden),
            survivor: describe(survivor.used(), survivor.capacity(), survivor_bytes(max_eden)),
            old: describe(self.old.used(), self.old.capacity(), self.max_bytes),
        }
    }

    /// Visits every object, dead ones too, in address order.
    ///
    /// # Safety
    /// The world is stopped and every `Tlab` is retired.
    pub unsafe fn for_each_object(&self, visit: impl FnMut(Ref)) {
        self.objects().for_each(visit);
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = Ref> {
        self.old.objects().chain(self.young_spaces().into_iter().flat_map(BumpSpace::objects))
    }

    /// In address order.
    pub(crate) fn young_spaces(&self) -> [&BumpSpace; 3] {
        [&self.survivors[0], &self.eden, &self.survivors[1]]
    }

    /// The parts of all spaces that may hold objects, in address order.
    pub(crate) fn extents(&self) -> [Range<usize>; 4] {
        let [lower, eden, upper] = self.young_spaces().map(BumpSpace::occupied);
        [self.old.extent(), lower, eden, upper]
    }

    /// The least reference to a young object, as its bits.
    #[inline(always)]
    pub(crate) fn young_start(&self) -> u32 {
        Ref::bits_at(self.old.memory.reserved.end)
    }

    pub(crate) fn survivor(&self) -> &BumpSpace {
        &self.survivors[self.occupied_survivor.load(Relaxed)]
    }

    pub(crate) fn empty_survivor(&self) -> &BumpSpace {
        &self.survivors[1 - self.occupied_survivor.load(Relaxed)]
    }

    pub(crate) fn used(&self) -> usize {
        self.old.used() + self.eden.used() + self.survivor().used()
    }

    /// All zero until the runtime has set them, when no object needs them.
    pub(crate) fn reference_fields(&self) -> ReferenceFields {
        self.reference_fields.get().copied().unwrap_or_default()
    }
}
