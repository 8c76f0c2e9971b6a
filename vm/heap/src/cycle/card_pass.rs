//! One pass of marking over the cards of tracked stores, which markers share and which may be interrupted.
//!
//! A card is cleaned before it is scanned, and the barrier marks it after the store. So either the scan sees a store, or
//! the card ends dirty. That relies on the processor's keeping a thread's stores in order: Rust's own model would
//! want a fence in the barrier too.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};

use crate::{Cards, Heap, KIB};

/// The part of the old generation whose cards a marker takes at a time.
const SPAN: usize = 512 * KIB;

#[derive(Default)]
pub(crate) struct CardPass {
    next_span: AtomicUsize,
    cards: AtomicUsize,
}

impl CardPass {
    /// Cleans some cards, and returns those that were dirty. `None` once all have been taken.
    pub fn take_some(&self, heap: &Heap) -> Option<Vec<usize>> {
        let extent = heap.old.extent();
        let start =
            Some(extent.start + self.next_span.fetch_add(1, Relaxed) * SPAN).filter(|it| extent.contains(it))?;
        let mut taken = Vec::new();
        Cards::Tracked.take(start..extent.end.min(start + SPAN), |card| taken.push(card));
        if !taken.is_empty() {
            self.cards.fetch_add(taken.len(), Relaxed);
            fence(SeqCst);
        }
        Some(taken)
    }

    pub fn is_over(&self, heap: &Heap) -> bool {
        self.next_span.load(Relaxed) * SPAN >= heap.old.extent().len()
    }

    pub fn cards(&self) -> usize {
        self.cards.load(Relaxed)
    }
}
