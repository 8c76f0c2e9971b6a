//! Checks the whole heap and the roots, and panics at the first fault with what it knows about the culprit.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use rjava_arch::address_map::LOW;
use rjava_locks::{Mutex, rank};

use crate::bitmap::Bits;
use crate::cards::{CARD, Cards};
use crate::encoding::addresses;
use crate::{Heap, Ref, Roots, Shape, Slot, WORD, WeakRoots, header, object_alignment};

/// Where objects start: a bit for each word.
pub(crate) struct Objects(Vec<u64>);

/// `moment` is "before" or "after": a fault before a collection is the runtime's, one after it the collector's.
pub(crate) fn check(heap: &Heap, moment: &str) -> Objects {
    let mut objects = Objects(vec![0; (heap.survivors[1].memory.reserved.end - addresses().start) / WORD / 64]);
    let old_runs = || heap.old.occupied().runs(true, heap.old.extent());
    let mut filled = old_runs().chain(heap.young_spaces().map(|space| space.occupied()));
    let checked = (filled.try_for_each(|range| check_headers(heap, range, &mut objects)))
        .and_then(|()| heap.objects().try_for_each(|object| objects.check(heap, object)));
    assert_eq!(
        heap.old.used(),
        old_runs().map(|run| run.len()).sum(),
        "the old generation's size {moment} a collection"
    );
    if let Err(fault) = checked {
        panic!("the heap is damaged {moment} a collection: {fault}");
    }
    objects.check_root("pending", heap.pending_references());
    objects
}

fn check_headers(heap: &Heap, filled: Range<usize>, objects: &mut Objects) -> Result<(), String> {
    let (mut address, mut previous) = (filled.start, 0);
    while address < filled.end {
        let object = Ref::at(address);
        let header = object.header().load(Relaxed);
        let size = match header::filler_bytes(header) {
            Some(bytes) => bytes,
            None if header & header::COLLECTOR_MASK == 0 && LOW.contains(&header::layout_address(header)) => {
                objects.insert(object);
                object.size()
            }
            None => return Err(format!("{object:?} has the header {header:#x}; it follows {previous:#x}")),
        };
        if size == 0 || !size.is_multiple_of(object_alignment()) || address + size > filled.end {
            return Err(format!("{object:?} with the header {header:#x} has the size {size}"));
        }
        let mut covered_cards = (address.next_multiple_of(CARD)..address + size).step_by(CARD);
        if heap.old.contains(address) && covered_cards.any(|card| heap.old.starts.covering(card) != address) {
            return Err(format!("{object:?} is missing from the table of starts"));
        }
        (previous, address) = (address, address + size);
    }
    Ok(())
}

impl Objects {
    fn insert(&mut self, object: Ref) {
        let word = (object.address() - addresses().start) / WORD;
        self.0[word / 64] |= 1 << (word % 64);
    }

    fn contains(&self, object: Ref) -> bool {
        let word = object.address().wrapping_sub(addresses().start) / WORD;
        self.0.get(word / 64).is_some_and(|bits| bits >> (word % 64) & 1 != 0)
    }

    fn check(&self, heap: &Heap, object: Ref) -> Result<(), String> {
        let layout = object.layout();
        let is_old = |object: Ref| heap.old.contains(object.address());
        let start_is_dirty = layout.shape != Shape::ReferenceArray && Cards::Young.is_dirty(object.address());
        let mut result = Ok(());
        object.for_each_run(layout, heap.reference_fields().referent, |slots| {
            for slot in slots.all() {
                let Some(target) = slot.get() else { continue };
                let fault = if !self.contains(target) {
                    "is no object"
                } else if is_old(object) && !is_old(target) && !start_is_dirty && !Cards::Young.is_dirty(slot.address())
                {
                    "is young, but the card is clean"
                } else {
                    continue;
                };
                let (offset, shape) = (slot.address() - object.address(), layout.shape);
                result = Err(format!("{target:?}, at {offset} in {object:?} ({shape:?}, class {layout:p}), {fault}"));
            }
        });
        result
    }

    fn check_root(&self, kind: &str, slot: &Slot) {
        if let Some(target) = slot.get() {
            assert!(self.contains(target), "the {kind} root at {slot:p} holds {target:?}, which is no object");
        }
    }
}

/// Checks each root on its way to the collector.
pub(crate) struct CheckedRoots<'a> {
    heap: &'a Heap,
    /// Some weak roots have yet to be swept.
    may_have_doomed: bool,
    objects: Objects,
    roots: &'a dyn Roots,
    visited: Mutex<rank::Leaf, HashSet<usize>>,
}

impl<'a> CheckedRoots<'a> {
    pub fn new(heap: &'a Heap, objects: Objects, roots: &'a dyn Roots) -> CheckedRoots<'a> {
        CheckedRoots { heap, may_have_doomed: heap.old.is_unswept(), objects, roots, visited: Mutex::default() }
    }

    fn check_strong(&self, slot: &Slot, visit: &mut dyn FnMut(&Slot)) {
        let is_new = slot.get().is_none() || self.visited.lock().insert(slot.address());
        assert!(is_new, "the root at {slot:p} is visited twice");
        self.objects.check_root("strong", slot);
        visit(slot);
    }
}

impl Roots for CheckedRoots<'_> {
    fn recent_parts(&self) -> usize {
        self.roots.recent_parts()
    }

    fn recent(&self, part: usize, is_marking: bool, visit: &mut dyn FnMut(&Slot)) {
        self.roots.recent(part, is_marking, &mut |slot| self.check_strong(slot, visit));
    }

    fn all(&self, visit: &mut dyn FnMut(&Slot)) {
        self.roots.all(&mut |slot| self.check_strong(slot, visit));
    }

    fn dependent(&self, sighted: &[Ref], visit: &mut dyn FnMut(&Slot)) {
        self.roots.dependent(sighted, &mut |slot| self.check_strong(slot, visit));
    }

    fn weak(&self, which: WeakRoots, visit: &mut dyn FnMut(&Slot)) {
        self.roots.weak(which, &mut |slot| {
            if !(self.may_have_doomed && slot.get().is_some_and(|object| self.heap.is_in_hole(object))) {
                self.objects.check_root("weak", slot);
            }
            visit(slot);
        });
    }
}
