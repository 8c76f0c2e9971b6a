//! The sparse regions that a cycle evacuates, a few in each young collection once marking is over.
//!
//! From their choice on, each slot of an old object that is seen to refer into one has its card noted: by marking, and
//! then through the barrier, or when the object is promoted. To evacuate a region is to dirty its cards again and treat it as
//! young. Cards, unlike slots, do no harm if they are out of date. A region that a settled root refers to is let off.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use crate::cards::{CARD, Cards};
use crate::old::{REGION, State};
use crate::table::Table;
use crate::{Heap, Ref, Slot, WORD};

const MOST_CANDIDATES: usize = 1 << 16;
/// A region with more would take a pause to itself.
const MOST_CARDS: usize = 8192;
/// How far a region's last object may reach beyond it.
const LONGEST_OVERHANG: usize = 4 * REGION;
pub(super) const MOST_BYTES_OF_A_CANDIDATE: usize = REGION + LONGEST_OVERHANG;
const NANOS_PER_BYTE: usize = 2;
const NANOS_PER_CARD: usize = 150;

/// For each region an [`Entry`], or zero if it is no candidate.
pub(crate) struct CandidateTable {
    entries: Table<AtomicU32>,
    has_any: AtomicBool,
    is_evacuating: AtomicBool,
}

/// From the top: whether it is leaving in this pause, its number from 1 on, and the word where its own objects begin.
#[derive(Clone, Copy)]
struct Entry(u32);

impl Entry {
    const LEAVING: u32 = 1 << 31;
    const NUMBER_SHIFT: u32 = (REGION / WORD).ilog2();

    fn new(index: usize, own_offset: usize) -> Entry {
        Entry(((index + 1) << Entry::NUMBER_SHIFT | (own_offset / WORD)) as u32)
    }

    fn index(self) -> u32 {
        ((self.0 & !Entry::LEAVING) >> Entry::NUMBER_SHIFT) - 1
    }

    fn own_offset(self) -> usize {
        self.0 as usize * WORD % REGION
    }
}

/// A card with a reference into a candidate.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Incoming {
    candidate: u32,
    card: u32,
}

impl CandidateTable {
    pub fn new(old_bytes: usize) -> io::Result<CandidateTable> {
        let entries = Table::new(old_bytes / REGION)?;
        entries.commit(0..entries.len())?;
        Ok(CandidateTable { entries, has_any: false.into(), is_evacuating: false.into() })
    }

    /// Where the entry for address 0 would be.
    pub fn origin(&self, old_start: usize) -> usize {
        self.entries.as_ptr().addr().wrapping_sub(old_start / REGION * size_of::<u32>())
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.has_any.load(Relaxed)
    }
}

impl Heap {
    /// Whether young collections leave the object where it is, so that they need not visit a root that holds it.
    #[inline]
    pub fn is_settled(&self, object: Ref) -> bool {
        object.bits() < self.young_start() && !(self.candidates.any() && self.entry_of(object).is_some())
    }

    /// Whether this young collection evacuates any region.
    #[inline(always)]
    pub(crate) fn is_evacuating(&self) -> bool {
        self.candidates.is_evacuating.load(Relaxed)
    }

    /// Whether it evacuates the object from the old generation.
    #[inline(always)]
    pub(crate) fn is_leaving(&self, object: Ref) -> bool {
        self.is_evacuating() && self.entry_of(object).is_some_and(|it| it.0 & Entry::LEAVING != 0)
    }

    /// Keeps the object from being evacuated in this cycle.
    #[inline]
    pub(crate) fn pin(&self, object: Ref) {
        if self.candidates.any() && self.entry_of(object).is_some() {
            self.candidates.entries[self.old.region_of(object.address())].store(0, Relaxed);
        }
    }

    /// What must be noted of a slot that refers to `object`.
    #[inline(always)]
    pub(crate) fn incoming(&self, slot: &Slot, object: Ref) -> Option<Incoming> {
        let (entry, address) = (self.entry_of(object)?, slot.address());
        let leaves_with_it = address ^ object.address() < REGION && address % REGION >= entry.own_offset();
        let is_noted = self.old.contains(address) && !leaves_with_it;
        is_noted.then(|| Incoming { candidate: entry.index(), card: (address / CARD) as u32 })
    }

    #[inline(always)]
    fn entry_of(&self, object: Ref) -> Option<Entry> {
        let entry = self.candidates.entries.get(self.old.region_of(object.address()))?.load(Relaxed);
        (entry != 0).then_some(Entry(entry))
    }
}

/// From the highest address down.
#[derive(Default)]
pub(super) struct Candidates {
    list: Vec<Candidate>,
    /// The regions that this pause has taken for evacuation, with those that their objects reach into.
    taken: Vec<usize>,
    /// What this pause's evacuation was thought to take, before the correction.
    estimate: Duration,
    /// By how much estimates have been too low of late.
    correction: Option<f64>,
}

struct Candidate {
    region: usize,
    /// `None` if there were too many.
    cards: Option<Vec<u32>>,
}

impl Candidates {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Takes a region that is lower than all before. Marking has not begun. False if the region is not to be had.
    pub fn add(&mut self, heap: &Heap, region: usize) -> bool {
        let (old, is_in_use) = (&heap.old, |state: State| state.is_available() && !state.is_vacant());
        if self.list.len() == MOST_CANDIDATES || !old.set_state_if(region, is_in_use, State::Candidate) {
            return false;
        }
        let start = old.region(region).start;
        let own_offset = old.own_start(start) - start;
        if own_offset >= REGION {
            old.give_up(region);
            return false;
        }
        heap.candidates.entries[region].store(Entry::new(self.list.len(), own_offset).0, Relaxed);
        heap.candidates.has_any.store(true, Relaxed);
        self.list.push(Candidate { region, cards: Some(Vec::new()) });
        true
    }

    pub fn note(&mut self, incoming: Vec<Incoming>) {
        for Incoming { candidate, card } in incoming {
            let noted = &mut self.list[candidate as usize].cards;
            let Some(cards) = noted.as_mut().filter(|cards| cards.last() != Some(&card)) else { continue };
            cards.push(card);
            if cards.len() == 2 * MOST_CARDS {
                cards.sort_unstable();
                cards.dedup();
                noted.take_if(|cards| cards.len() > MOST_CARDS);
            }
        }
    }

    /// Condemns the lowest candidates, as many as can be evacuated in about that time. The world is stopped.
    pub fn begin_evacuation(&mut self, heap: &Heap, time: Duration, most_bytes: usize) {
        let (old, time, mut nanos, mut bytes) = (&heap.old, time.div_f64(self.correction.unwrap_or(2.0)), 0, 0);
        while nanos < time.as_nanos() as usize && bytes + MOST_BYTES_OF_A_CANDIDATE <= most_bytes {
            let Some(Candidate { region, cards }) = self.list.pop() else { break };
            nanos += 1000;
            let (entry, whole) = (&heap.candidates.entries[region], old.region(region));
            let chosen = entry.swap(0, Relaxed);
            let own = whole.start + Entry(chosen).own_offset()..old.own_start(whole.end);
            let reached = region + 1..old.regions_of(whole.start..own.end).end;
            let may_leave = chosen != 0
                && own.end - whole.end <= LONGEST_OVERHANG
                && reached.clone().all(|region| old.state(region) != State::Taken);
            self.taken.push(region);
            let Some(cards) = cards.filter(|_| may_leave) else { continue };
            // Nothing may be placed where the objects are, although cards must no longer find them there.
            let taken = reached.filter(|&region| old.set_state_if(region, State::is_available, State::Taken));
            self.taken.extend(taken);
            let size = old.vacate(own);
            (nanos, bytes) = (nanos + size * NANOS_PER_BYTE + cards.len() * NANOS_PER_CARD, bytes + size);
            cards.into_iter().for_each(|card| Cards::Young.mark(card as usize * CARD));
            entry.store(chosen | Entry::LEAVING, Relaxed);
            heap.candidates.is_evacuating.store(true, Relaxed);
        }
        self.estimate = Duration::from_nanos(nanos as u64);
    }

    /// Takes how much longer the pause was for its evacuation.
    pub fn note_cost(&mut self, cost: Duration) {
        let latest = cost.div_duration_f64(self.estimate.max(Duration::from_micros(100))).clamp(0.25, 8.0);
        self.correction = Some(self.correction.map_or(latest, |earlier| earlier.midpoint(latest)));
    }

    pub fn finish_evacuation(&mut self, heap: &Heap) {
        heap.candidates.is_evacuating.store(false, Relaxed);
        for region in self.taken.drain(..) {
            heap.candidates.entries[region].store(0, Relaxed);
            heap.old.give_up(region);
        }
        heap.candidates.has_any.store(!self.list.is_empty(), Relaxed);
    }

    /// Lets off some of those that are left.
    pub fn dismiss(&mut self, heap: &Heap, most: usize) {
        let dismissed = self.list.drain(self.list.len().saturating_sub(most)..);
        self.taken.extend(dismissed.map(|candidate| candidate.region));
        self.finish_evacuation(heap);
    }
}
