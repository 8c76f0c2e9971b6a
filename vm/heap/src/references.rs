//! `java.lang.ref`: which referents tracing leaves alone, and what becomes of them afterwards.
//!
//! A soft reference that was used recently enough counts as strong from the start. So does a reference that only a
//! finalizable object can reach, since its finalizer may use it.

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
#[derive(Clone)]
pub(crate) struct Discovery {
    pub fields: ReferenceFields,
    /// Soft references last used before this are cleared.
    soft_deadline_ms: i64,
    open: bool,
    found: Vec<Ref>,
}

impl Discovery {
    pub fn new(fields: ReferenceFields, request: Request, free_bytes: usize, ms_per_free_mib: i64) -> Discovery {
        let kept_ms = ms_per_free_mib.saturating_mul((free_bytes / MIB) as i64);
        let soft_deadline_ms =
            if request.clear_soft { i64::MAX } else { request.soft_clock_ms.saturating_sub(kept_ms) };
        Discovery { fields, soft_deadline_ms, open: true, found: Vec::new() }
    }

    /// Notes a live reference whose referent is not null. False if the caller must treat the referent as strong.
    #[inline]
    pub fn discover(&mut self, reference: Ref, shape: Shape) -> bool {
        let discovered = self.open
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
        self.open = false;
        std::mem::take(&mut self.found)
    }

    fn timestamp(&self, reference: Ref) -> i64 {
        // SAFETY: a soft reference has this field, and the world is stopped.
        unsafe { ((reference.address() + self.fields.timestamp as usize) as *const i64).read_unaligned() }
    }
}

/// A collection that has traced all that is strongly reachable.
pub(crate) trait Traced {
    /// Where `object` is now, if it has been reached.
    fn survivor(&self, object: Ref) -> Option<Ref>;

    /// Keeps what the slots refer to and all that it reaches.
    fn revive(&mut self, slots: &[&'static Slot]);
}

/// Clears or updates the referents of `found`, and adds the references that are due to the list at `pending`.
pub(crate) fn process(traced: &mut impl Traced, found: &[Ref], fields: ReferenceFields, pending: &Slot) {
    let enqueue = |reference: Ref| {
        store(reference.slot(fields.discovered), pending.get());
        pending.put(Some(reference));
    };
    let settle = |reference: Ref, survivor: Option<Ref>| {
        store(reference.slot(fields.referent), survivor);
        if survivor.is_none() {
            enqueue(reference);
        }
    };

    let (mut finalizable, mut phantoms) = (Vec::new(), Vec::new());
    for &reference in found {
        let referent = reference.slot(fields.referent);
        match (reference.layout().shape, referent.get().and_then(|object| traced.survivor(object))) {
            (Shape::FinalReference, None) => {
                store(reference.slot(fields.next), Some(reference));
                enqueue(reference);
                finalizable.push(referent);
            }
            (Shape::PhantomReference, None) => phantoms.push(reference),
            (_, survivor) => settle(reference, survivor),
        }
    }
    traced.revive(&finalizable);
    for reference in phantoms {
        settle(reference, reference.slot(fields.referent).get().and_then(|object| traced.survivor(object)));
    }
}

fn store(slot: &Slot, value: Option<Ref>) {
    if slot.get() != value {
        // SAFETY: the slot is a field of a reference object, and the value has survived this collection.
        unsafe { barrier::store(slot, value) };
    }
}
