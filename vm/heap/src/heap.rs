//! The heap's spaces and what can be asked about them.
//!
//! ```text
//! | old | survivor 0 | eden | survivor 1 |
//! ```
//!
//! Young lies above old, so one comparison tells them apart and compaction slides everything down into old. Eden lies
//! between the survivors, so what a young collection empties is one range. Old has address space for the whole maximum
//! and more: promotion cannot fail, and the maximum is a budget that the policy shares out, not a wall.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rjava_locks::{Mutex, rank};

use crate::allocation::RESERVE_BYTES;
use crate::bitmap::LiveMap;
use crate::policy::Policy;
use crate::space::{BumpSpace, HUGE_PAGE};
use crate::starts::Starts;
use crate::table::Reservation;
use crate::workers::{MAX_WORKERS, Workers};
use crate::{GIB, Goals, MIB, Options, Ref, ReferenceFields, Slot, WORD, cards, young};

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
    pub(crate) old: BumpSpace,
    pub(crate) eden: BumpSpace,
    pub(crate) survivors: [BumpSpace; 2],
    /// Which survivor space holds objects; the other is empty.
    pub(crate) occupied_survivor: AtomicUsize,
    pub(crate) starts: Starts,
    pub(crate) live: LiveMap,
    pub(crate) workers: Workers,
    pub(crate) policy: Mutex<rank::Leaf, Policy>,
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
        let max_eden = options.max_eden();
        let max_survivor = Policy::survivor_bytes(max_eden);

        let max_old = max_bytes + RESERVE_BYTES + young::promotion_waste(max_eden + max_survivor, workers);
        let sizes = [max_old, max_survivor, max_eden, max_survivor].map(BumpSpace::extent_for);
        let memory = Reservation::for_heap(sizes.iter().sum())?;
        cards::reserve()?;
        let mut end = memory.start();
        let [old, lower, eden, upper] = sizes.map(|bytes| {
            end += bytes;
            end - bytes..end
        });

        let heap = Heap {
            starts: Starts::new(old.end)?,
            live: LiveMap::new(end)?,
            old: BumpSpace::new(old, 4 * HUGE_PAGE, pages),
            eden: BumpSpace::new(eden, 2 * HUGE_PAGE, pages),
            survivors: [lower, upper].map(|range| BumpSpace::new(range, HUGE_PAGE, pages)),
            occupied_survivor: AtomicUsize::new(0),
            workers: Workers::new(workers),
            policy: Mutex::new(Policy::new(Options { max_bytes, workers, ..options })),
            verify: options.verify,
            soft_ms_per_free_mib: options.soft_ms_per_free_mib,
            give_up: options.give_up,
            max_bytes,
            reference_fields: OnceLock::new(),
            pending_references: Slot::null(),
            _memory: memory,
        };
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
        self.policy.lock().tenuring_threshold
    }

    /// The kernel ids of the collector's threads that have been started, in the order of their numbers.
    pub fn worker_ids(&self) -> Vec<i32> {
        self.workers.ids()
    }

    /// Whether `address` is in the occupied part of a space.
    pub fn contains(&self, address: usize) -> bool {
        self.spaces().iter().any(|space| space.occupied().contains(&address))
    }

    /// Whether young collections leave the object where it is, so that they need not visit a root that holds it.
    #[inline]
    pub fn is_settled(&self, object: Ref) -> bool {
        object.address() < self.old.reserved.end
    }

    /// Buffers that threads hold count as used.
    pub fn usage(&self) -> Usage {
        let describe = |space: &BumpSpace, max: usize| {
            let used = space.used().min(max);
            Space { used, committed: space.capacity().clamp(used, max), max }
        };
        let max_eden = self.policy.lock().max_eden;
        Usage {
            eden: describe(&self.eden, max_eden),
            survivor: describe(self.survivor(), Policy::survivor_bytes(max_eden)),
            old: describe(&self.old, self.max_bytes),
        }
    }

    /// Visits every object, dead ones too, in address order.
    ///
    /// # Safety
    /// The world is stopped and every `Tlab` is retired.
    pub unsafe fn for_each_object(&self, visit: impl FnMut(Ref)) {
        self.spaces().into_iter().flat_map(BumpSpace::objects).for_each(visit);
    }

    /// In address order.
    pub(crate) fn spaces(&self) -> [&BumpSpace; 4] {
        [&self.old, &self.survivors[0], &self.eden, &self.survivors[1]]
    }

    pub(crate) fn survivor(&self) -> &BumpSpace {
        &self.survivors[self.occupied_survivor.load(Relaxed)]
    }

    pub(crate) fn empty_survivor(&self) -> &BumpSpace {
        &self.survivors[1 - self.occupied_survivor.load(Relaxed)]
    }

    pub(crate) fn used(&self) -> usize {
        self.spaces().iter().map(|space| space.used()).sum()
    }

    /// All zero until the runtime has set them, when no object needs them.
    pub(crate) fn reference_fields(&self) -> ReferenceFields {
        self.reference_fields.get().copied().unwrap_or_default()
    }
}
