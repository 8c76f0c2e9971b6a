//! Checks the whole heap and the roots, and panics at the first fault with what it knows about the culprit.

use std::sync::atomic::Ordering::Relaxed;

use rjava_arch::address_map::LOW;

use crate::cards::{self, CARD};
use crate::encoding::addresses;
use crate::space::BumpSpace;
use crate::{Heap, Ref, Roots, Shape, Slot, WORD, header, object_alignment};

/// Where objects start: a bit for each word.
pub(crate) struct Objects(Vec<u64>);

/// `moment` is "before" or "after": a fault before a collection is the runtime's, one after it the collector's.
pub(crate) fn check(heap: &Heap, moment: &str) -> Objects {
    let mut objects = Objects(vec![0; (heap.survivors[1].reserved.end - addresses().start) / WORD / 64]);
    let checked = (heap.spaces().into_iter().try_for_each(|space| check_headers(heap, space, &mut objects)))
        .and_then(|()| heap.spaces().into_iter().flat_map(BumpSpace::objects).try_for_each(|o| objects.check(heap, o)));
    if let Err(fault) = checked {
        panic!("the heap is damaged {moment} a collection: {fault}");
    }
    objects.check_root("pending", heap.pending_references());
    objects
}

fn check_headers(heap: &Heap, space: &BumpSpace, objects: &mut Objects) -> Result<(), String> {
    let (mut address, mut previous) = (space.start(), 0);
    while address < space.top() {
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
        if size == 0 || !size.is_multiple_of(object_alignment()) || address + size > space.top() {
            return Err(format!("{object:?} with the header {header:#x} has the size {size}"));
        }
        let mut covered_cards = (address.next_multiple_of(CARD)..address + size).step_by(CARD);
        if address < heap.old.reserved.end && covered_cards.any(|card| heap.starts.covering(card) != address) {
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
        let is_old = |object: Ref| object.address() < heap.old.reserved.end;
        let start_is_dirty = layout.shape != Shape::ReferenceArray && cards::is_dirty(object.address());
        let mut result = Ok(());
        object.for_each_run(layout, heap.reference_fields().referent, |slots| {
            for slot in slots.all() {
                let Some(target) = slot.get() else { continue };
                let fault = if !self.contains(target) {
                    "is no object"
                } else if is_old(object) && !is_old(target) && !start_is_dirty && !cards::is_dirty(slot.address()) {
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
    pub objects: Objects,
    pub roots: &'a mut dyn Roots,
}

impl Roots for CheckedRoots<'_> {
    fn strong(&mut self, full: bool, visit: &mut dyn FnMut(&Slot)) {
        let mut visited = std::collections::HashSet::new();
        self.roots.strong(full, &mut |slot| {
            self.objects.check_root("strong", slot);
            assert!(slot.get().is_none() || visited.insert(slot.address()), "the root at {slot:p} is visited twice");
            visit(slot);
        });
    }

    fn dependent(&mut self, sighted: &[Ref], visit: &mut dyn FnMut(&Slot)) {
        self.roots.dependent(sighted, &mut |slot| {
            self.objects.check_root("dependent", slot);
            visit(slot);
        })
    }

    fn weak(&mut self, full: bool, visit: &mut dyn FnMut(&Slot)) {
        self.roots.weak(full, &mut |slot| {
            self.objects.check_root("weak", slot);
            visit(slot);
        });
    }
}
