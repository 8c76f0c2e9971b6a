//! A cycle's marking, from its first roots to the references that it clears.
//!
//! References are cleared only in a pause in which marking has run dry, so `Reference.get` needs no barrier. Objects that
//! wait for their finalizers may reach much, so marking goes on after that pause if it has to, and phantom references wait
//! for the next in which it runs dry.

use std::time::{Duration, Instant};

use super::CardPass;
use super::candidates::Candidates;
use crate::mark::Marker;
use crate::policy::Marked;
use crate::references::{Discovery, Queue};
use crate::tracing::{self, Backlog, Tracer};
use crate::{Heap, Ref, Slot};

/// Does what [`Roots::dependent`](crate::Roots::dependent) does.
pub type Dependent<'a> = &'a dyn Fn(&[Ref], &mut dyn FnMut(&Slot));

const FEW_CARDS: usize = 2000;
/// So many references are looked at again in one step.
const RECHECKED: usize = 8192;
/// A pause marks for at least this long, and for half as long again after each that was not enough.
const LEAST_ATTEMPT: Duration = Duration::from_micros(500);

#[derive(Default)]
pub(super) struct Marking {
    backlog: Backlog,
    /// There is none until marking first runs dry.
    pass: Option<CardPass>,
    sighted: Vec<Ref>,
    /// What it has found has not been looked at again.
    discovery: Discovery,
    /// References whose referents were still unmarked when marking first ran dry.
    doubtful: Vec<Ref>,
    /// Set once all other kinds of references have been cleared.
    phantoms: Option<Vec<Ref>>,
    /// What the pass before the last found.
    cards_before: Option<usize>,
    pauses: u32,
    attempts: i32,
    pub totals: Marked,
}

impl Marking {
    pub fn new(discovery: Discovery) -> Marking {
        Marking { discovery, ..Marking::default() }
    }

    pub fn marker<'h>(&self, heap: &'h Heap) -> Marker<'h> {
        Marker::of_old(heap, self.discovery.fork())
    }

    pub fn absorb(&mut self, mut marker: Marker<'_>, candidates: &mut Candidates) {
        self.backlog.extend(Some(marker.tasks).filter(|tasks| !tasks.is_empty()));
        self.sighted.append(&mut marker.sighted);
        self.discovery.found.append(&mut marker.discovery.found);
        self.totals.traced += marker.marked_bytes;
        candidates.note(marker.incoming);
    }

    /// A young collection has marked what it promoted. The survivors that it has sighted will move again.
    pub fn add_promoted(&mut self, heap: &Heap, bytes: usize, dependent: Dependent<'_>, candidates: &mut Candidates) {
        (self.totals.promoted, self.pauses) = (self.totals.promoted + bytes, self.pauses + 1);
        self.follow_sightings(heap, dependent, candidates);
    }

    /// Marks with so many threads until it `must_stop`. Returns whether it has run dry.
    pub fn advance(
        &mut self,
        heap: &Heap,
        dependent: Dependent<'_>,
        candidates: &mut Candidates,
        threads: usize,
        must_stop: &(dyn Fn() -> bool + Sync),
    ) -> bool {
        loop {
            let pass = self.pass.take();
            let mut markers: Vec<_> = (0..threads).map(|_| self.marker(heap).with_pass(pass.as_ref())).collect();
            tracing::drain_until(&heap.workers, &mut markers, &mut self.backlog, must_stop);
            self.backlog.retain(|packet| !packet.is_empty());
            markers.into_iter().for_each(|marker| self.absorb(marker, candidates));
            self.pass = pass;
            self.follow_sightings(heap, dependent, candidates);
            let is_dry = self.backlog.is_empty() && self.pass.as_ref().is_none_or(|pass| pass.is_over(heap));
            if is_dry || must_stop() {
                return is_dry;
            }
        }
    }

    /// Marking has run dry. Returns whether it has begun another pass over the cards, which is likely to spare the pause work.
    pub fn pass_again(&mut self) -> bool {
        let cards = self.pass.as_ref().map_or(usize::MAX, CardPass::cards);
        let is_worthwhile =
            cards > FEW_CARDS && self.cards_before.replace(cards).is_none_or(|before| cards < before / 4 * 3);
        if is_worthwhile {
            self.pass = Some(CardPass::default());
        }
        is_worthwhile
    }

    /// Spares the pause some references whose referents have been marked since. Returns whether that was all.
    pub fn recheck_references(&mut self, heap: &Heap) -> bool {
        let (found, offset) = (&mut self.discovery.found, self.discovery.fields.referent);
        let is_in_doubt = |reference: &Ref| reference.slot(offset).get().is_some_and(|it| !is_kept(heap, it));
        self.doubtful.extend(found.drain(found.len().saturating_sub(RECHECKED)..).filter(is_in_doubt));
        found.is_empty()
    }

    /// Follows a young collection in its pause.
    pub fn try_to_finish(
        &mut self,
        heap: &Heap,
        dependent: Dependent<'_>,
        candidates: &mut Candidates,
        deadline: Instant,
    ) -> Option<Marked> {
        // The first pause has only just shown the recent roots, which may lead to most of the heap.
        let deadline = if self.pauses > 1 { deadline } else { Instant::now() };
        // A program that keeps making huge arrays of references would otherwise always be a step ahead.
        let deadline = deadline.max(Instant::now() + LEAST_ATTEMPT.mul_f64(1.5_f64.powi(self.attempts.min(40))));
        (self.attempts, self.pass, self.cards_before) = (self.attempts + 1, Some(CardPass::default()), None);
        let queue = Queue { fields: self.discovery.fields, pending: heap.pending_references() };
        let survivor = |object| Some(object).filter(|&object| is_kept(heap, object));
        while self.advance(heap, dependent, candidates, heap.workers.count(), &|| Instant::now() >= deadline) {
            if let Some(phantoms) = &self.phantoms {
                queue.settle_phantoms(phantoms, survivor);
                return Some(self.totals);
            }
            self.doubtful.append(&mut self.discovery.close());
            self.totals.references = self.doubtful.len();
            let (finalizable, phantoms) = queue.settle_all_but_phantoms(&std::mem::take(&mut self.doubtful), survivor);
            self.phantoms = Some(phantoms);
            let mut marker = self.marker(heap);
            finalizable.into_iter().for_each(|slot| marker.push(slot));
            self.absorb(marker, candidates);
        }
        None
    }

    fn follow_sightings(&mut self, heap: &Heap, dependent: Dependent<'_>, candidates: &mut Candidates) {
        let mut marker = self.marker(heap);
        dependent(&std::mem::take(&mut self.sighted), &mut |slot| {
            slot.get().into_iter().for_each(|object| marker.keep_in_place(object));
        });
        self.absorb(marker, candidates);
    }
}

fn is_kept(heap: &Heap, object: Ref) -> bool {
    object.bits() >= heap.young_start() || heap.old.marks().has(object)
}
