//! What the write [barrier](crate::barrier) does about a store, in Rust and in compiled code.
//!
//! | The value is | It marks the card |
//! |---|---|
//! | Young | In [`Cards::Young`] |
//! | Old, while a cycle *tracks* stores, and either unmarked or in a region that is to be evacuated | In [`Cards::Tracked`], if the slot is old |
//! | Anything else | Nowhere |
//!
//! So pauses never see a store of one old object into another, and marking sees ever fewer as it goes on. Marking every
//! store's card, with no test, was turned down: a program can dirty cards faster than any thread can scan them.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, compiler_fence};

use crate::bitmap::{BLOCK, Bitmap, bit_of};
use crate::cards::{CARD, Cards};
use crate::object::Slots;
use crate::old::REGION;
use crate::{Heap, REFERENCE_BYTES, Ref};

pub const REGION_SHIFT: u32 = REGION.ilog2();
/// Bulk copies make so many cards dirty between two pauses before they begin to look at what they have copied.
const BLINDLY_MARKED_CARDS: usize = 16_384;

/// The settings of the barrier. They lie below 2 GiB.
#[repr(C)]
pub struct Tracking {
    /// A store of a lesser reference needs nothing: one while stores are tracked, and else `young_start`.
    pub threshold: AtomicU32,
    /// The least reference to a young object. It never changes.
    pub young_start: AtomicU32,
    /// Where the `u64` of address 0 would be, in a bitmap that has a bit for each word, set if it needs no marking.
    pub marks: AtomicUsize,
    /// Where the `u32` of address 0 would be, in a table that has one for each region, zero unless it is to be evacuated.
    pub candidates: AtomicUsize,
    /// [`Cards::Tracked`].
    pub cards: AtomicUsize,
    blindly_marked: Counter,
}

/// Written often, and so on a cache line of its own.
#[repr(align(128))]
struct Counter(AtomicUsize);

impl Tracking {
    /// There is a heap.
    #[inline(always)]
    pub fn get() -> &'static Tracking {
        // SAFETY: the table's first page is committed for as long as there is a heap, and holds no cards.
        unsafe { &*(Cards::Young.table() as *const Tracking) }
    }

    /// Follows a store. `address` is the slot's or, except in arrays, the object's.
    #[inline]
    pub(crate) fn note(&self, address: usize, value: Option<Ref>) {
        // Whoever lowers the threshold supplies the fence.
        compiler_fence(SeqCst);
        match value {
            Some(value) if value.bits() >= self.threshold.load(Relaxed) => {
                if value.bits() < self.young_start.load(Relaxed) {
                    self.track(address, value);
                } else if self.is_old(address) {
                    Cards::Young.mark(address);
                }
            }
            _ => {}
        }
    }

    /// Follows stores into all these slots.
    #[inline]
    pub(crate) fn note_all(&self, slots: Range<usize>) {
        if self.is_old(slots.start) && !slots.is_empty() {
            self.note_all_old(slots);
        }
    }

    pub(crate) fn after_pause(&self) {
        self.blindly_marked.0.store(0, Relaxed);
    }

    fn note_all_old(&self, slots: Range<usize>) {
        compiler_fence(SeqCst);
        let young_start = self.young_start.load(Relaxed);
        if self.threshold.load(Relaxed) != young_start {
            Cards::Tracked.mark_all(slots.clone());
        }
        let is_blind = self.blindly_marked.0.load(Relaxed) < BLINDLY_MARKED_CARDS;
        let all = Slots::new(slots.start, slots.len() / REFERENCE_BYTES);
        let cards = (slots.start / CARD * CARD..slots.end).step_by(CARD).filter(|&card| !Cards::Young.is_dirty(card));
        let needed = cards.filter(|&card| is_blind || all.within(card..card + CARD).has_any_from(young_start));
        let count = needed.map(|card| Cards::Young.mark(card)).count();
        if is_blind && count > 0 {
            self.blindly_marked.0.fetch_add(count, Relaxed);
        }
    }

    #[inline(never)]
    fn track(&self, address: usize, value: Ref) {
        let target = value.address();
        // SAFETY: the value is old, and both tables are committed for all old objects.
        let (candidate, marks) = unsafe {
            let candidate = self.candidates.load(Relaxed).wrapping_add(target / REGION * size_of::<u32>());
            let marks = self.marks.load(Relaxed).wrapping_add(target / BLOCK * size_of::<u64>());
            (&*(candidate as *const AtomicU32), &*(marks as *const AtomicU64))
        };
        if self.is_old(address) && (candidate.load(Relaxed) != 0 || marks.load(Relaxed) >> bit_of(target) & 1 == 0) {
            Cards::Tracked.mark(address);
        }
    }

    #[inline(always)]
    fn is_old(&self, address: usize) -> bool {
        address < Ref::address_of(self.young_start.load(Relaxed))
    }
}

impl Heap {
    pub(crate) fn set_up_barrier(&self) {
        let tracking = Tracking::get();
        tracking.young_start.store(self.young_start(), Relaxed);
        tracking.candidates.store(self.candidates.origin(self.old.start()), Relaxed);
        tracking.cards.store(Cards::Tracked.table(), Relaxed);
        self.track_stores(None);
    }

    /// With the bitmap of the objects that need no marking, or not at all. To begin outside a pause takes a heavy fence.
    pub(crate) fn track_stores(&self, marks: Option<&Bitmap>) {
        let tracking = Tracking::get();
        tracking.marks.store(marks.unwrap_or(self.old.occupied()).origin(), Relaxed);
        tracking.threshold.store(if marks.is_some() { 1 } else { self.young_start() }, Release);
    }
}
