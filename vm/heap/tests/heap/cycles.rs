//! Collecting the old generation between the program's steps.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rjava_heap::*;

use crate::fake::*;
use crate::roots::Loader;

const REFERENT: usize = FIELDS.referent as usize;

/// No full collection is short enough for its goal.
fn vm(max_bytes: usize) -> Vm {
    let young = Some(6 * MIB);
    let options = Options { min_young_bytes: young, max_young_bytes: young, workers: 2, ..Vm::options(max_bytes) };
    Vm::with(Options { pause_goal: Some(Duration::ZERO), ..options })
}

/// Makes everything old while the `kept` objects are held, lets go of them, and starts a cycle.
fn start_cycle(vm: &mut Vm, kept: &[Ref]) {
    let roots = vm.roots.strong.len();
    kept.iter().for_each(|&object| _ = vm.keep(object));
    vm.roots.never_settle = true;
    assert!(!vm.collect(Request { starts_cycle: true, needed_bytes: 8, ..Request::default() }).full);
    vm.roots.strong.truncate(roots);
}

fn mark_until_dry(vm: &mut Vm) {
    while !matches!(vm.work(usize::MAX), Chore::EndMarking) {}
}

fn object(vm: &Vm, layout: &'static Layout, offset: usize, target: Option<Ref>) -> Ref {
    let object = vm.allocate(layout, 0).unwrap();
    store(object, offset, target);
    object
}

/// Fills an array in a new root with byte arrays.
fn table_of(vm: &mut Vm, count: usize, length: usize) -> usize {
    let table = vm.make(CLASSES.objects, count);
    let root = vm.keep(table);
    (0..count).for_each(|index| replace(vm, root, index, length));
    root
}

fn replace(vm: &mut Vm, table: usize, index: usize, length: usize) {
    let value = vm.make(CLASSES.bytes, length);
    write(value, ARRAY_BASE_OFFSET, index);
    store(vm.root(table), ARRAY_BASE_OFFSET + 4 * index, Some(value));
}

fn entries(vm: &Vm, table: usize, count: usize) -> impl Iterator<Item = (usize, Ref)> {
    (0..count).filter_map(move |index| Some((index, field(vm.root(table), ARRAY_BASE_OFFSET + 4 * index).get()?)))
}

#[test]
fn data_that_is_replaced_at_random_needs_no_full_collection_and_little_room() {
    for (count, lengths) in [(100_000, 8..600_usize), (600, 33_000..70_000)] {
        let mut vm = Vm::with(Options { verify: false, ..Vm::options(96 * MIB) });
        let (table, mut random) = (table_of(&mut vm, count, lengths.start.midpoint(lengths.end)), Random(1 << 40));
        let earlier = vm.count(true);
        for _ in 0..20 * count {
            replace(&mut vm, table, random.below(count), lengths.start + random.below(lengths.len()));
        }
        assert_eq!(vm.count(true), earlier, "{lengths:?}");
        assert!(entries(&vm, table, count).all(|(index, value)| read::<usize>(value, ARRAY_BASE_OFFSET) == index));
    }
}

#[test]
fn an_object_that_is_moved_behind_the_marker_survives() {
    for stresses_cycles in [false, true] {
        let mut vm = Vm::with(Options { stresses_cycles, pause_goal: Some(Duration::ZERO), ..Vm::options(64 * MIB) });
        let hidden = object(&vm, CLASSES.pair, 8, vm.allocate(CLASSES.pair, 0));
        let holder = vm.keep(object(&vm, CLASSES.pair, 8, None));
        vm.roots.weak.push(slot_with(hidden));
        start_cycle(&mut vm, &[hidden]);
        vm.roots.never_settle = false;
        mark_until_dry(&mut vm);
        store(vm.root(holder), 8, vm.roots.weak[0].get());
        vm.finish_cycle();
        assert!(vm.roots.weak[0].get().is_some());
        assert_eq!(vm.heap.usage().old.used, 3 * 24);
    }
}

#[test]
fn a_referent_is_cleared_unless_the_program_takes_it_during_marking() {
    let mut vm = vm(64 * MIB);
    let referents = [(); 2].map(|()| vm.allocate(CLASSES.pair, 0).unwrap());
    let [taken, lost] = referents.map(|referent| vm.keep(object(&vm, CLASSES.weak, REFERENT, Some(referent))));
    start_cycle(&mut vm, &referents);
    vm.collect(Request::default());
    mark_until_dry(&mut vm);
    let young = object(&vm, CLASSES.pair, 8, field(vm.root(taken), REFERENT).get());
    vm.keep(young);
    vm.finish_cycle();
    assert_eq!(vm.take_pending(), [vm.root(lost)]);
    assert_eq!([taken, lost].map(|root| field(vm.root(root), REFERENT).get().is_some()), [true, false]);
}

#[test]
fn finalization_comes_between_weak_and_phantom_even_over_several_pauses() {
    let mut vm = vm(256 * MIB);
    let last = vm.keep(vm.allocate(CLASSES.pair, 0).unwrap());
    let head = vm.keep(vm.root(last));
    for _ in 0..2_000_000 {
        let node = vm.make(CLASSES.pair, 0);
        store(node, 8, Some(vm.root(head)));
        put(&vm.roots.strong[head], Some(node));
    }
    vm.collect_kind(true);
    let [last, head] = [last, head].map(|root| vm.root(root));
    vm.roots.strong.clear();
    let [finalizer, weak, phantom] = [(CLASSES.finalizer, head), (CLASSES.weak, last), (CLASSES.phantom, last)]
        .map(|(class, referent)| vm.keep(object(&vm, class, REFERENT, Some(referent))));
    start_cycle(&mut vm, &[]);
    vm.finish_cycle();
    assert_eq!(
        [finalizer, weak, phantom].map(|root| field(vm.root(root), REFERENT).get()),
        [Some(head), None, Some(last)]
    );
    assert_eq!(vm.take_pending().len(), 2);

    store(vm.root(finalizer), REFERENT, None);
    start_cycle(&mut vm, &[]);
    vm.finish_cycle();
    assert_eq!(vm.take_pending(), [vm.root(phantom)]);
}

#[test]
fn a_cycle_finds_loaders_and_classes_through_young_objects_too() {
    let mut vm = vm(64 * MIB);
    for _ in 0..2 {
        let [object, statics] = [CLASSES.mirror, CLASSES.pair].map(|it| slot_with(vm.allocate(it, 0).unwrap()));
        vm.roots.loaders.push(Loader { object, statics, ..Loader::default() });
    }
    start_cycle(&mut vm, &[]);
    [CLASSES.wide, CLASSES.bytes].iter().for_each(|class| class.seen.store(false, Relaxed));
    mark_until_dry(&mut vm);
    let young = object(&vm, CLASSES.wide, 8, vm.roots.loaders[1].object.get());
    vm.keep(young);
    vm.finish_cycle();
    assert_eq!(vm.roots.loaders.iter().map(|it| it.statics.get().is_some()).collect::<Vec<_>>(), [false, true]);
    assert_eq!([CLASSES.wide, CLASSES.bytes].map(|class| class.seen.load(Relaxed)), [true, false]);
}

#[test]
fn tidying_up_moves_scattered_objects_together_except_those_of_settled_roots() {
    const COUNT: usize = 100_000;
    let mut vm = Vm::with(Options { pause_goal: Some(Duration::from_millis(4)), ..Vm::options(256 * MIB) });
    let table = table_of(&mut vm, COUNT, 800);
    vm.collect_kind(true);
    for index in (0..COUNT).filter(|index| index % 10 != 0) {
        store(vm.root(table), ARRAY_BASE_OFFSET + 4 * index, None);
    }
    let highest = entries(&vm, table, COUNT).map(|entry| entry.1).max().unwrap();
    let (pinned, full_collections) = (vm.keep(highest), vm.count(true));
    vm.collect(Request { starts_cycle: true, ..Request::default() });
    vm.finish_chores();
    assert_eq!((vm.count(true), vm.root(pinned)), (full_collections, highest));
    assert!(resident_bytes() < 14 * MIB, "{}", resident_bytes());
    assert!(entries(&vm, table, COUNT).all(|(index, value)| read::<usize>(value, ARRAY_BASE_OFFSET) == index));
}

#[test]
fn holes_that_are_too_small_cause_no_failure() {
    const COUNT: usize = 50_000;
    let mut vm = vm(64 * MIB);
    let table = table_of(&mut vm, COUNT, 1000);
    (0..COUNT).step_by(2).for_each(|index| store(vm.root(table), ARRAY_BASE_OFFSET + 4 * index, None));
    start_cycle(&mut vm, &[]);
    vm.finish_cycle();
    assert!(vm.try_make(CLASSES.bytes, 38 * MIB).is_some());
}

#[test]
fn a_claim_outlasts_a_cycle_but_not_a_compaction() {
    let mut vm = vm(64 * MIB);
    for full in [false, true] {
        let Some(Room::Old(mut claim)) = vm.heap.allocate(&vm.tlab, 3 * MIB) else { panic!("a large object is old") };
        let neighbour = vm.keep(vm.allocate(CLASSES.bytes, 100).unwrap());
        bytes_of(vm.root(neighbour), ARRAY_BASE_OFFSET).fill(1);
        vm.collect(Request { full, starts_cycle: true, ..Request::default() });
        vm.finish_cycle();
        vm.heap.prepare(&mut claim);
        // SAFETY: an array can have that size.
        let array = unsafe { vm.heap.publish(claim, header::new(std::ptr::from_ref(CLASSES.bytes).addr())) };
        assert_eq!(array.map(|array| look(array).size()), (!full).then_some(3 * MIB));
        assert!(bytes_of(vm.root(neighbour), ARRAY_BASE_OFFSET)[..100].iter().all(|&byte| byte == 1));
    }
}

#[test]
fn a_covered_object_needs_no_barrier_even_during_a_cycle() {
    let mut vm = Vm::with(Options { stresses_cycles: true, ..Vm::options(64 * MIB) });
    let root = vm.keep(vm.allocate(CLASSES.pair, 0).unwrap());
    vm.collect_kind(true);
    vm.heap.cover(look(vm.root(root)));
    vm.work(usize::MAX);
    let young = vm.allocate(CLASSES.pair, 0).inspect(|&it| write(it, ID, 7_usize));
    put(field(vm.root(root), 8), young);
    vm.collect_kind(false);
    assert_eq!(read::<usize>(field(vm.root(root), 8).get().unwrap(), ID), 7);
}

#[test]
fn cycles_go_on_after_an_array_that_was_too_large() {
    const COUNT: usize = 20_000;
    let mut vm = vm(256 * MIB);
    let table = table_of(&mut vm, COUNT, 1000);
    assert_eq!(vm.try_make(CLASSES.bytes, 250 * MIB), None);
    for index in 0..10 * COUNT {
        replace(&mut vm, table, index % COUNT, 1000);
        assert!(vm.heap.usage().used() < 128 * MIB);
    }
}
