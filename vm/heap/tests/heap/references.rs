//! `java.lang.ref`, weak roots and class loaders, in both kinds of collection.

use std::sync::atomic::Ordering::Relaxed;

use rjava_heap::*;

use crate::fake::*;
use crate::roots::Loader;

const REFERENT: usize = FIELDS.referent as usize;
const NEXT: usize = FIELDS.next as usize;

fn in_both_kinds(test: impl Fn(&mut Vm, bool)) {
    for full in [false, true] {
        test(&mut Vm::new(64 * MIB, 2), full);
    }
}

fn pair(vm: &Vm, id: usize, first: Option<Ref>) -> Ref {
    let object = vm.allocate(CLASSES.pair, 0).unwrap();
    write(object, ID, id);
    store(object, 8, first);
    object
}

fn reference(vm: &Vm, layout: &'static Layout, referent: Ref) -> Ref {
    let reference = vm.allocate(layout, 0).unwrap();
    store(reference, REFERENT, Some(referent));
    reference
}

fn kept_reference(vm: &mut Vm, layout: &'static Layout, referent: Ref) -> usize {
    vm.keep(reference(vm, layout, referent))
}

fn referent_id(reference: Ref) -> Option<usize> {
    field(reference, REFERENT).get().map(|referent| read(referent, ID))
}

/// The pending references, as the indices of their roots.
fn pending(vm: &Vm) -> Vec<usize> {
    let index = |reference| vm.roots.strong.iter().position(|slot| slot.get() == Some(reference)).unwrap();
    let mut indices: Vec<usize> = vm.take_pending().into_iter().map(index).collect();
    indices.sort();
    indices
}

#[test]
fn only_reachable_references_to_dead_objects_are_enqueued() {
    in_both_kinds(|vm, full| {
        let (live, dead) = (pair(vm, 1, None), pair(vm, 2, None));
        vm.keep(live);
        let to_live = [CLASSES.weak, CLASSES.phantom, CLASSES.finalizer].map(|class| kept_reference(vm, class, live));
        let to_dead = [CLASSES.weak, CLASSES.phantom].map(|class| kept_reference(vm, class, dead));
        reference(vm, CLASSES.weak, dead);
        vm.collect_kind(full);
        assert_eq!(to_live.map(|root| referent_id(vm.root(root))), [Some(1); 3]);
        assert_eq!(to_dead.map(|root| referent_id(vm.root(root))), [None; 2]);
        assert_eq!(pending(vm), to_dead);
    });
}

#[test]
fn the_pending_list_keeps_its_references_and_grows() {
    in_both_kinds(|vm, full| {
        for id in 0..10 {
            let root = kept_reference(vm, CLASSES.weak, pair(vm, 0, None));
            write(vm.root(root), ID, id as usize);
            vm.collect_kind(full);
            vm.roots.strong.clear();
        }
        let ids: Vec<usize> = vm.take_pending().into_iter().map(|reference| read(reference, ID)).collect();
        assert_eq!(ids, [9, 8, 7, 6, 5, 4, 3, 2, 1, 0]);
    });
}

#[test]
fn finalization_comes_after_weak_and_before_phantom() {
    in_both_kinds(|vm, full| {
        let child = pair(vm, 2, None);
        let object = pair(vm, 1, Some(child));
        let finalizer = kept_reference(vm, CLASSES.finalizer, object);
        let weak = kept_reference(vm, CLASSES.weak, child);
        let phantom = kept_reference(vm, CLASSES.phantom, child);
        vm.roots.weak.push(slot_with(child));
        vm.collect_kind(full);
        assert_eq!(pending(vm), [finalizer, weak]);
        assert_eq!(field(vm.root(finalizer), NEXT).get(), Some(vm.root(finalizer)));
        assert_eq!(vm.roots.weak[0].get(), field(vm.root(phantom), REFERENT).get());

        // An inactive finalizer holds its object strongly, and is not enqueued again.
        vm.collect_kind(full);
        assert_eq!(pending(vm), []);
        assert_eq!([finalizer, weak, phantom].map(|root| referent_id(vm.root(root))), [Some(1), None, Some(2)]);

        store(vm.root(finalizer), REFERENT, None);
        vm.collect_kind(full);
        assert_eq!(pending(vm), [phantom]);
        assert_eq!(vm.roots.weak[0].get(), None);
    });
}

#[test]
fn finalizable_objects_that_reach_each_other_are_all_finalized() {
    in_both_kinds(|vm, full| {
        let inner = pair(vm, 2, None);
        let finalizers = [pair(vm, 1, Some(inner)), inner].map(|object| kept_reference(vm, CLASSES.finalizer, object));
        vm.collect_kind(full);
        assert_eq!(pending(vm), finalizers);
    });
}

#[test]
fn a_finalizer_can_use_its_objects_weak_references() {
    in_both_kinds(|vm, full| {
        let weak = reference(vm, CLASSES.weak, pair(vm, 2, None));
        let finalizer = kept_reference(vm, CLASSES.finalizer, pair(vm, 1, Some(weak)));
        vm.collect_kind(full);
        let object = field(vm.root(finalizer), REFERENT).get().unwrap();
        assert_eq!(referent_id(field(object, 8).get().unwrap()), Some(2));
    });
}

#[test]
fn soft_referents_last_a_second_for_each_free_mebibyte() {
    in_both_kinds(|vm, full| {
        vm.clock_ms = 100_000;
        let [recent, stale] = [(1, 40_000_i64), (2, 30_000)].map(|(id, timestamp)| {
            let root = kept_reference(vm, CLASSES.soft, pair(vm, id, None));
            write(vm.root(root), FIELDS.timestamp as usize, timestamp);
            root
        });
        let weak = kept_reference(vm, CLASSES.weak, field(vm.root(recent), REFERENT).get().unwrap());
        vm.collect_kind(full);
        assert_eq!([recent, stale, weak].map(|root| referent_id(vm.root(root))), [Some(1), None, Some(1)]);
        assert_eq!(pending(vm), [stale]);

        vm.collect(Request { full, clear_soft: true, ..Request::default() });
        assert_eq!(pending(vm), [recent, weak]);
    });
}

#[test]
fn an_old_reference_holds_a_young_referent_until_a_full_collection() {
    let mut vm = Vm::new(64 * MIB, 1);
    let weak = vm.keep(vm.allocate(CLASSES.weak, 0).unwrap());
    vm.collect_kind(true);
    store(vm.root(weak), REFERENT, Some(pair(&vm, 1, None)));
    vm.collect_kind(false);
    assert_eq!(referent_id(vm.root(weak)), Some(1));
    vm.collect_kind(true);
    assert_eq!(pending(&vm), [weak]);
}

#[test]
fn loaders_live_through_other_loaders_and_through_finalization() {
    let mut vm = Vm::new(64 * MIB, 2);
    let loaders =
        [0, 1, 2, 3].map(|id| vm.allocate(CLASSES.mirror, 0).inspect(|&it| write(it, ID, id as usize)).unwrap());
    // Listed so that each is found only in a later round. The last holds itself, which does not count.
    let statics = [pair(&vm, 10, None), loaders[0], pair(&vm, 12, None), loaders[3]];
    for (object, statics) in loaders.into_iter().zip(statics) {
        vm.roots.loaders.push(Loader { object: slot_with(object), statics: slot_with(statics), ..Loader::default() });
    }
    vm.keep(loaders[1]);
    kept_reference(&mut vm, CLASSES.finalizer, loaders[2]);
    vm.collect_kind(true);
    let ids = vm.roots.loaders.iter().map(|loader| loader.statics.get().map(|object| read::<usize>(object, ID)));
    assert_eq!(ids.collect::<Vec<_>>(), [Some(10), Some(0), Some(12), None]);
}

#[test]
fn a_full_collection_notes_the_classes_of_live_objects() {
    let mut vm = Vm::new(64 * MIB, 1);
    let classes = [CLASSES.pair, CLASSES.bytes, CLASSES.wide];
    let objects = classes.map(|class| vm.allocate(class, 0).unwrap());
    store(objects[0], 8, Some(objects[1]));
    vm.keep(objects[0]);
    classes.iter().for_each(|class| class.seen.store(false, Relaxed));
    vm.collect_kind(true);
    assert_eq!(classes.map(|class| class.seen.load(Relaxed)), [true, true, false]);
}
