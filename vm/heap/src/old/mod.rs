//! The old generation: objects stay in place unless they are evacuated or compacted, and new ones go into the holes.
//!
//! One bitmap says which words are *occupied*, and is all that tells an object from a hole: dead objects are never read
//! or written. Marking fills the other. Then the two change places, and the former one keeps the dead objects' memory from
//! being used until sweeping has cleared it.
//!
//! [`Regions`] only index the holes. An object may reach across their borders, and belongs to the one where it starts.

mod claims;
mod promotion;
mod regions;
mod starts;

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rjava_arch::address_map;
use rjava_locks::{Mutex, RwLock, rank};

pub use claims::Claim;
pub(crate) use promotion::{Promoter, promotion_room};
pub(crate) use regions::{REGION, State};

use crate::bitmap::{Bitmap, Bits};
use crate::memory::{HUGE_PAGE, Memory};
use crate::{Cards, MIB, Ref, space};
use regions::Regions;
use starts::Starts;

/// So much goes back to the system in one call.
const RELEASE_STEP: usize = 8 * MIB;

pub(crate) struct Old {
    pub memory: Memory,
    pub starts: Starts,
    bitmaps: [Bitmap; 2],
    occupied_bitmap: AtomicUsize,
    /// The other bitmap still has objects that marking has found dead.
    is_unswept: AtomicBool,
    index: Mutex<rank::OldRegions, Index>,
    /// Read by threads that prepare a [`Claim`], so that a compaction can wait for them.
    compactions: RwLock<rank::OldClaims, ()>,
    used: AtomicUsize,
    /// The size of the regions that are not vacant.
    footprint: AtomicUsize,
    /// The end of the last region that is not released.
    top: AtomicUsize,
    /// How far claims may raise what is used: the policy's choice.
    capacity: AtomicUsize,
}

#[derive(Default)]
struct Index {
    regions: Regions,
    /// For each power of two, where the search for a hole of that size goes on.
    rovers: Vec<usize>,
    /// Counts compactions, which make claims void.
    epoch: u64,
}

/// The words that nothing may be placed in.
struct Blocked<'a>(&'a Bitmap, Option<&'a Bitmap>);

impl Bits for Blocked<'_> {
    #[inline(always)]
    fn block(&self, address: usize) -> u64 {
        self.0.block(address) | self.1.map_or(0, |unswept| unswept.block(address))
    }
}

impl Old {
    /// The bitmaps reach to `heap_end`, since a full collection marks young objects too.
    pub fn new(memory: Memory, heap_end: usize) -> io::Result<Old> {
        let (occupied_bitmap, is_unswept, index, compactions, used, footprint, capacity) = Default::default();
        let huge_end = if memory.has_huge_pages() { memory.reserved.end } else { memory.reserved.start };
        Ok(Old {
            starts: Starts::new(memory.reserved.end, huge_end)?,
            bitmaps: [Bitmap::new(heap_end, huge_end)?, Bitmap::new(heap_end, huge_end)?],
            top: memory.reserved.start.into(),
            memory,
            occupied_bitmap,
            is_unswept,
            index,
            compactions,
            used,
            footprint,
            capacity,
        })
    }

    /// For a part of any space.
    pub fn commit_tables(&self, range: Range<usize>) -> io::Result<()> {
        if range.start < self.memory.reserved.end {
            self.starts.commit(range.clone())?;
            Cards::Tracked.commit(range.clone())?;
        }
        self.bitmaps.iter().try_for_each(|bitmap| bitmap.commit(range.clone()))
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.memory.reserved.start
    }

    /// No object lies beyond it.
    pub fn extent(&self) -> Range<usize> {
        self.start()..self.top.load(Relaxed)
    }

    #[inline]
    pub fn contains(&self, address: usize) -> bool {
        self.memory.reserved.contains(&address)
    }

    /// The size of the objects.
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// What counts against the heap's maximum: the objects, and the holes between them but for one region's worth.
    pub fn held(&self) -> usize {
        self.used().max(self.footprint.load(Relaxed).saturating_sub(REGION))
    }

    pub fn capacity(&self) -> usize {
        self.capacity.load(Relaxed)
    }

    pub fn set_capacity(&self, bytes: usize) {
        self.capacity.store(bytes, Relaxed);
    }

    pub fn raise_capacity(&self, bytes: usize) {
        self.capacity.fetch_max(bytes, Relaxed);
    }

    #[inline]
    pub fn occupied(&self) -> &Bitmap {
        &self.bitmaps[self.occupied_bitmap.load(Relaxed) & 1]
    }

    #[inline]
    pub fn marks(&self) -> &Bitmap {
        &self.bitmaps[!self.occupied_bitmap.load(Relaxed) & 1]
    }

    #[inline]
    pub fn is_unswept(&self) -> bool {
        self.is_unswept.load(Relaxed)
    }

    #[inline]
    fn blocked(&self) -> Blocked<'_> {
        Blocked(self.occupied(), self.is_unswept().then(|| self.marks()))
    }

    /// In address order. The world is stopped.
    pub fn objects(&self) -> impl Iterator<Item = Ref> {
        self.occupied().runs(true, self.extent()).flat_map(space::objects_in)
    }

    /// The first address from `border`, the start of a card, on that is not inside an object from below.
    pub fn own_start(&self, border: usize) -> usize {
        if border >= self.extent().end || self.occupied().block(border) & 1 == 0 {
            return border;
        }
        let covering = self.starts.covering(border);
        if covering == border { border } else { covering + Ref::at(covering).size() }
    }

    #[inline]
    pub fn region_of(&self, address: usize) -> usize {
        (address - self.start()) / REGION
    }

    /// The regions that `range`, which is not empty, touches.
    pub fn regions_of(&self, range: Range<usize>) -> Range<usize> {
        self.region_of(range.start)..self.region_of(range.end - 1) + 1
    }

    pub fn region(&self, region: usize) -> Range<usize> {
        self.addresses_of(region..region + 1)
    }

    fn addresses_of(&self, regions: Range<usize>) -> Range<usize> {
        self.start() + regions.start * REGION..self.start() + regions.end * REGION
    }

    pub fn state(&self, region: usize) -> State {
        self.index.lock().regions.state(region)
    }

    /// Changes a region's state if it is `suitable`.
    pub fn set_state_if(&self, region: usize, suitable: impl FnOnce(State) -> bool, state: State) -> bool {
        self.change(|Index { regions, .. }| {
            let is_suitable = suitable(regions.state(region));
            if is_suitable {
                regions.set(region, state);
            }
            is_suitable
        })
    }

    /// Makes a region that the caller has taken available.
    pub fn give_up(&self, region: usize) {
        let state = self.survey(region);
        self.change(|index| index.regions.set(region, state));
    }

    /// Takes back the memory of objects that are being evacuated. The caller has their regions. Returns their size.
    pub fn vacate(&self, range: Range<usize>) -> usize {
        let bytes: usize = self.occupied().runs(true, range.clone()).map(|run| run.len()).sum();
        self.used.fetch_sub(bytes, Relaxed);
        self.occupied().unset(range);
        bytes
    }

    /// What is not marked is dead from now on. The world is stopped.
    pub fn adopt_marks(&self, marked_bytes: usize) {
        self.occupied_bitmap.fetch_xor(1, Relaxed);
        self.is_unswept.store(true, Relaxed);
        self.used.store(marked_bytes, Relaxed);
    }

    /// Frees the dead objects' memory in some regions. Returns whether there are any beyond them.
    pub fn sweep(&self, regions: Range<usize>, releases_bitmap: bool) -> bool {
        self.change(|index| {
            let swept = regions.start..regions.end.min(index.regions.len());
            if releases_bitmap {
                self.marks().discard(self.addresses_of(swept.clone()));
            }
            for region in swept {
                let state = index.regions.state(region);
                if !state.is_vacant() {
                    self.marks().unset(self.region(region));
                    if state.is_available() {
                        index.regions.set(region, self.survey(region));
                    }
                }
            }
            index.rovers.clear();
            let has_more = regions.end < index.regions.len();
            self.is_unswept.store(has_more, Relaxed);
            has_more
        })
    }

    /// Forgets all marks and claims. The world is stopped.
    pub fn prepare_compaction(&self) {
        let _no_claim_is_being_prepared = self.compactions.write();
        self.index.lock().epoch += 1;
        self.is_unswept.store(false, Relaxed);
        self.marks().discard(self.extent());
    }

    /// The objects now lie end to end up to `top`.
    pub fn finish_compaction(&self, top: usize) {
        let (occupied, filled) = (self.occupied(), self.region_of(top.next_multiple_of(REGION)));
        occupied.discard(top..self.extent().end);
        occupied.set(self.start()..top);
        self.used.store(top - self.start(), Relaxed);
        self.change(|Index { regions, rovers, .. }| {
            rovers.clear();
            (0..filled).for_each(|region| regions.set(region, State::Full));
            filled.checked_sub(1).inspect(|&last| regions.set(last, self.survey(last)));
            for region in filled..regions.len() {
                if regions.state(region) != State::Released {
                    regions.set(region, State::Empty);
                }
            }
        });
    }

    /// The size of the empty regions whose pages have not gone back to the system.
    pub fn spare(&self) -> usize {
        self.index.lock().regions.count(State::Empty) * REGION
    }

    /// Gives some empty regions back to the system, if the generation has more memory than `kept_bytes`. Returns whether it did.
    pub fn release_some(&self, kept_bytes: usize) -> bool {
        let surplus = (self.footprint.load(Relaxed) + self.spare()).saturating_sub(kept_bytes);
        self.release_highest(if self.memory.pre_touch { Memory::extent_for(kept_bytes) } else { 0 }, surplus)
    }

    /// Gives back all empty regions beyond the first `kept_bytes` of addresses.
    pub fn release_beyond(&self, kept_bytes: usize) {
        while self.release_highest(
            if self.memory.pre_touch { Memory::extent_for(kept_bytes) } else { kept_bytes },
            usize::MAX,
        ) {}
    }

    fn release_highest(&self, spared_bytes: usize, most_bytes: usize) -> bool {
        self.change(|Index { regions, .. }| {
            let run =
                regions.last_empty(spared_bytes.div_ceil(REGION)..regions.len(), most_bytes.min(RELEASE_STEP) / REGION);
            let Some(run) = run.filter(|run| !run.is_empty()) else { return false };
            let mut pages = self.addresses_of(run.clone());
            if run.end == regions.len() {
                pages.end = pages.end.next_multiple_of(HUGE_PAGE);
            }
            // SAFETY: the regions are empty and cannot be taken meanwhile, and memory is committed in whole huge pages.
            unsafe { address_map::discard(pages) };
            run.for_each(|region| regions.set(region, State::Released));
            regions.trim();
            true
        })
    }

    /// Counts the lowest stretch of released regions as empty, if they can be `committed`. The caller faults their pages in.
    pub fn reclaim_some(&self, commit: impl FnOnce(usize) -> bool) -> Option<Range<usize>> {
        self.change(|Index { regions, .. }| {
            let first = regions.first_released();
            let end = (first + 1).next_multiple_of(HUGE_PAGE / REGION);
            let run = first..(first..end).find(|&region| regions.state(region) != State::Released).unwrap_or(end);
            let pages = Some(self.addresses_of(run.clone())).filter(|pages| commit(pages.end))?;
            run.for_each(|region| regions.set(region, State::Empty));
            Some(pages)
        })
    }

    /// The state that a region's holes call for.
    fn survey(&self, region: usize) -> State {
        let blocked = self.blocked();
        let holes = blocked.runs(false, self.region(region));
        State::with_hole(holes.map(|hole| hole.len()).max().unwrap_or(0))
    }

    fn change<R>(&self, change: impl FnOnce(&mut Index) -> R) -> R {
        let mut index = self.index.lock();
        let result = change(&mut index);
        let regions = &index.regions;
        let vacant = regions.count(State::Empty) + regions.count(State::Released);
        self.footprint.store((regions.len() - vacant) * REGION, Relaxed);
        self.top.store(self.addresses_of(0..regions.len()).end, Relaxed);
        result
    }
}
