//! `java.lang.ref`: which referents tracing leaves alone, and what becomes of them afterwards.
//!
//! A soft reference that was used recently enough counts as strong from the start. So does a reference that only a
//! finalizable object can reach, since its finalizer may use it.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use crate::{MIB, Ref, Request, Shape, Slot, barrier};

/// Byte offsets of the fields of `Reference`, and of `SoftReference.timestamp`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReferenceFields {
    pub referent: u32,
    pub next: u32,
    pub discovered: u32,
    pub timestamp: u32,
}

/// One tracer's list of the references whose referents it did not follow.
#[derive(Default)]
pub(crate) struct Discovery {
    pub fields: ReferenceFields,
    /// Soft references last used before this are cleared.
    soft_deadline_ms: i64,
    is_open: bool,
    pub found: Vec<Ref>,
}

impl Discovery {
    pub fn new(fields: ReferenceFields, request: Request, free_bytes: usize, ms_per_free_mib: i64) -> Discovery {
        let kept_ms = ms_per_free_mib.saturating_mul((free_bytes / MIB) as i64);
        let soft_deadline_ms =
            if request.clear_soft { i64::MAX } else { request.soft_clock_ms.saturating_sub(kept_ms) };
        Discovery { fields, soft_deadline_ms, is_open: true, found: Vec::new() }
    }

    /// For another tracer.
    pub fn fork(&self) -> Discovery {
        Discovery { found: Vec::new(), ..*self }
    }

    /// Notes a live reference whose referent is not null. False if the caller must treat the referent as strong.
    #[inline]
    pub fn discover(&mut self, reference: Ref, shape: Shape) -> bool {
        let discovered = self.is_open
            && match shape {
                Shape::SoftReference => self.timestamp(reference) < self.soft_deadline_ms,
                Shape::FinalReference => reference.slot(self.fields.next).get().is_none(),
                _ => true,
            };
        if discovered {
            self.found.push(reference);
        }
        discovered
    }

    /// Ends discovery and yields what it found.
    pub fn close(&mut self) -> Vec<Ref> {
        self.is_open = false;
        std::mem::take(&mut self.found)
    }

    fn timestamp(&self, reference: Ref) -> i64 {
        // SAFETY: a soft reference has this field, and a long is aligned.
        unsafe { AtomicI64::from_ptr((reference.address() + self.fields.timestamp as usize) as *mut i64) }.load(Relaxed)
    }
}

/// A collection that has traced all that is strongly reachable.
pub(crate) trait Traced {
    /// Where `object` is now, if it has been reached.
    fn survivor(&self, object: Ref) -> Option<Ref>;

    /// Keeps what the slots refer to and all that it reaches.
    fn revive(&mut self, slots: &[&Slot]);
}

/// Clears or updates the referents of `found`, and adds the references that are due to the list at `pending`.
pub(crate) fn process(traced: &mut impl Traced, found: &[Ref], fields: ReferenceFields, pending: &Slot) {
    let queue = Queue { fields, pending };
    let (finalizable, phantoms) = queue.settle_all_but_phantoms(found, |object| traced.survivor(object));
    traced.revive(&finalizable);
    queue.settle_phantoms(&phantoms, |object| traced.survivor(object));
}

/// Where references go that are due.
pub(crate) struct Queue<'a> {
    pub fields: ReferenceFields,
    pub pending: &'a Slot,
}

impl Queue<'_> {
    /// Returns the slots of the referents that must be revived for their finalizers, and the phantom references that
    /// depend on that. A reference may be listed twice, and may have been cleared since it was found.
    pub fn settle_all_but_phantoms(
        &self,
        found: &[Ref],
        survivor: impl Fn(Ref) -> Option<Ref>,
    ) -> (Vec<&'static Slot>, Vec<Ref>) {
        let (mut finalizable, mut phantoms) = (Vec::new(), Vec::new());
        for (reference, referent) in self.with_referents(found) {
            match (reference.layout().shape, survivor(referent)) {
                (Shape::FinalReference, None) if reference.slot(self.fields.next).get().is_some() => {}
                (Shape::FinalReference, None) => {
                    store(reference.slot(self.fields.next), Some(reference));
                    self.enqueue(reference);
                    finalizable.push(reference.slot(self.fields.referent));
                }
                (Shape::PhantomReference, None) => phantoms.push(reference),
                (_, survivor) => self.settle(reference, survivor),
            }
        }
        (finalizable, phantoms)
    }

    pub fn settle_phantoms(&self, phantoms: &[Ref], survivor: impl Fn(Ref) -> Option<Ref>) {
        self.with_referents(phantoms).for_each(|(reference, referent)| self.settle(reference, survivor(referent)));
    }

    fn with_referents(&self, references: &[Ref]) -> impl Iterator<Item = (Ref, Ref)> {
        const AHEAD: usize = 16;
        references.iter().enumerate().filter_map(|(index, &reference)| {
            references.get(index + AHEAD).inspect(|later| later.prefetch());
            Some((reference, reference.slot(self.fields.referent).get()?))
        })
    }

    fn settle(&self, reference: Ref, survivor: Option<Ref>) {
        store(reference.slot(self.fields.referent), survivor);
        if survivor.is_none() {
            self.enqueue(reference);
        }
    }

    fn enqueue(&self, reference: Ref) {
        store(reference.slot(self.fields.discovered), self.pending.get());
        self.pending.put(Some(reference));
    }
}

fn store(slot: &Slot, value: Option<Ref>) {
    if slot.get() != value {
        // SAFETY: the slot is a field of a reference object, and the value has survived this collection.
        unsafe { barrier::store(slot, value) };
    }
}
