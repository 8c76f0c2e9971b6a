//! Scanning dirty cards beside the program, so that a pause finds few.
//!
//! The barrier tells nobody, so the table is sampled now and then, and gone through when it has more dirty cards than a
//! pause should get. A card is cleaned before it is scanned, and the barrier marks it after the store. So either the
//! scan sees a store, or the card ends dirty.

use std::time::{Duration, Instant};

use crate::cards::{self, CARD, Marked, STRIPE};
use crate::mark::Marker;
use crate::{Heap, MIB, card_scan};

/// What a pause is left, for each millisecond of its goal.
const CARDS_PER_MS: usize = 1000;
const SAMPLED_STRIPES: usize = 2048;
const CARDS_IN_A_STEP: usize = 4096;
const HEAP_IN_A_STEP: usize = 512 * MIB;
/// It looks out for a pause after so many cards.
const BATCH: usize = 256;
const INTERVALS: [Duration; 2] = [Duration::from_micros(500), Duration::from_millis(50)];
/// After so many samples that were alike, it waits for the program to allocate.
const QUIET_SAMPLES: u32 = 25;

#[derive(Default)]
pub(super) struct Refiner {
    pass: Option<Pass>,
    due: Option<Instant>,
    interval: Duration,
    last_sample: usize,
    quiet_samples: u32,
    taken: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Pass {
    began: Instant,
    next: usize,
    cards: usize,
}

impl Refiner {
    pub fn may_be_needed(heap: &Heap) -> bool {
        heap.old.extent().len() / CARD > 4 * tolerated_cards(heap)
    }

    /// When it next has something to do. `None` is once the program allocates.
    pub fn rest(&mut self, heap: &Heap) -> Option<Duration> {
        if self.pass.is_some() {
            return Some(Duration::ZERO);
        } else if !Refiner::may_be_needed(heap) {
            return None;
        } else if self.quiet_samples >= QUIET_SAMPLES {
            self.quiet_samples = 0;
            heap.call_for_worker();
            return None;
        }
        Some(self.due.map_or(Duration::ZERO, |due| due.saturating_duration_since(Instant::now())))
    }

    /// Does a little, if anything is due.
    pub fn step(&mut self, heap: &Heap, marker: &mut Marker<'_>, must_yield: &dyn Fn() -> bool) {
        let now = Instant::now();
        if self.pass.is_none() && Refiner::may_be_needed(heap) && self.due.is_none_or(|due| due <= now) {
            let (sample, tolerated) = (sample(heap), tolerated_cards(heap));
            let is_quiet = std::mem::replace(&mut self.last_sample, sample) == sample;
            self.quiet_samples = if is_quiet { self.quiet_samples + 1 } else { 0 };
            if sample > tolerated {
                self.interval /= 2;
                self.pass = Some(Pass { began: now, next: heap.old.start(), cards: 0 });
            } else if sample < tolerated / 2 || is_quiet {
                self.interval += self.interval / 2;
            }
            self.interval = self.interval.clamp(INTERVALS[0], INTERVALS[1]);
            self.due = Some(now + self.interval);
        }
        self.pass = self.pass.and_then(|pass| self.continue_pass(heap, pass, marker, must_yield));
    }

    fn continue_pass(
        &mut self,
        heap: &Heap,
        mut pass: Pass,
        marker: &mut Marker<'_>,
        must_yield: &dyn Fn() -> bool,
    ) -> Option<Pass> {
        let end = heap.old.extent().end.min(pass.next + HEAP_IN_A_STEP);
        self.taken.clear();
        while pass.next < end && self.taken.len() < CARDS_IN_A_STEP {
            let span = pass.next..end.min(pass.next + 8 * STRIPE);
            pass.next = span.end;
            cards::take(span, Marked::Dirty, &mut self.taken);
        }
        pass.cards += self.taken.len();
        if !self.taken.is_empty() {
            (heap.fence_barriers)();
        }
        for batch in self.taken.chunks(BATCH) {
            if must_yield() {
                batch.iter().copied().for_each(cards::mark_card);
            } else {
                card_scan::scan(heap, batch, marker, |slot, _| cards::remember(slot.address()));
            }
        }
        if pass.next < heap.old.extent().end {
            return Some(pass);
        }
        // A program that dirties the same cards faster than they are cleaned would only lose a processor.
        if pass.cards > 8 * tolerated_cards(heap) && sample(heap) > pass.cards / 8 * 7 {
            self.due = Some(Instant::now() + 4 * pass.began.elapsed());
        }
        None
    }
}

fn tolerated_cards(heap: &Heap) -> usize {
    if heap.stresses_cycles { 0 } else { (heap.pause_goal.as_secs_f64() * 1000.0) as usize * CARDS_PER_MS }
}

/// About how many cards are dirty.
fn sample(heap: &Heap) -> usize {
    let extent = heap.old.extent();
    // An odd stride does not fall in with arrays whose sizes are powers of two.
    let stride = (extent.len() / STRIPE / SAMPLED_STRIPES) | 1;
    stride * extent.step_by(stride * STRIPE).map(cards::count_dirty).sum::<usize>()
}
