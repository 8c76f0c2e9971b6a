//! Allocation, limits, and the memory that the heap takes and gives back.

use std::sync::atomic::Ordering::Relaxed;

use rjava_heap::*;

use crate::fake::*;

/// Builds a list in root `head` until the heap is full.
fn fill_with_list(vm: &mut Vm, head: usize) -> usize {
    let mut count = 0;
    while let Some(node) = vm.try_make(CLASSES.pair, 0) {
        store(node, 8, vm.roots.strong[head].get());
        put(&vm.roots.strong[head], Some(node));
        count += 1;
    }
    count
}

#[test]
fn live_data_can_fill_the_heap_and_the_heap_recovers() {
    let mut vm = Vm::new(16 * MIB, 2);
    vm.roots.strong.push(Slot::null());
    for _ in 0..2 {
        assert_eq!(fill_with_list(&mut vm, 0), 16 * MIB / 24);
        vm.roots.strong[0].clear();
    }
    assert!(vm.count(true) < 40, "{} full collections", vm.count(true));
}

/// Allocates garbage and, if it `leaks`, a list in root 0. Returns whether a collection was futile before `most` had run.
fn becomes_futile(vm: &mut Vm, leaks: bool, most: usize) -> bool {
    for _ in 0..most {
        while let Some(node) = vm.allocate(CLASSES.bytes, 200).and_then(|_| vm.allocate(CLASSES.pair, 0)) {
            if leaks {
                store(node, 8, vm.roots.strong[0].get());
                put(&vm.roots.strong[0], Some(node));
            }
        }
        let outcome = vm.collect(Request { needed_bytes: 256, ..Request::default() });
        if outcome.is_futile {
            return true;
        }
    }
    false
}

#[test]
fn collecting_is_futile_only_while_a_full_heap_keeps_filling() {
    let mut vm = Vm::new(16 * MIB, 1);
    vm.roots.strong.push(Slot::null());
    let ballast = vm.make(CLASSES.bytes, 16 * MIB - 40_000);
    vm.keep(ballast);
    assert!(!becomes_futile(&mut vm, false, 20));
    assert!(becomes_futile(&mut vm, true, 20));
}

#[test]
fn one_array_can_take_the_whole_heap() {
    let mut vm = Vm::new(32 * MIB, 2);
    for _ in 0..3 {
        let array = vm.make(CLASSES.bytes, 32 * MIB - ARRAY_BASE_OFFSET);
        assert!(bytes_of(array, ARRAY_BASE_OFFSET).iter().all(|&byte| byte == 0));
        bytes_of(array, ARRAY_BASE_OFFSET).fill(7);
    }
    assert_eq!(vm.try_make(CLASSES.bytes, 32 * MIB), None);
    assert_eq!(vm.try_make(CLASSES.objects, i32::MAX as usize), None);
    assert!(vm.try_make(CLASSES.pair, 0).is_some());
}

#[test]
fn the_largest_heap_fits_the_address_map() {
    for encoding in [Encoding::NARROWEST, Encoding::NARROWEST.at_the_top(), Encoding::WIDEST] {
        let mut vm = Vm::with(Options { workers: 1000, encoding, ..Options::new(encoding.max_heap_bytes()) });
        let object = vm.make(CLASSES.bytes, 8);
        write(object, ID, 7_usize);
        let root = vm.keep(object);
        for full in [false, false, true] {
            vm.collect_kind(full);
            let address = vm.root(root).address();
            assert!(encoding.addresses().contains(&address) && vm.heap.contains(address));
            assert_eq!(read::<usize>(vm.root(root), ID), 7);
        }
    }
}

#[test]
fn impossible_sizes_are_refused() {
    for (initial_bytes, max_bytes) in [(0, 0), (0, Encoding::WIDEST.max_heap_bytes() + 1), (9 * MIB, 8 * MIB)] {
        let error = Heap::new(Options { initial_bytes, ..Options::new(max_bytes) }).err().unwrap();
        assert_eq!(error.kind(), std::io::ErrorKind::InvalidInput);
    }
}

#[test]
fn the_initial_size_stays_committed() {
    let mut vm = Vm::with(Options { initial_bytes: 96 * MIB, verify: true, ..Options::new(96 * MIB) });
    assert_eq!(vm.heap.usage().committed(), 96 * MIB);
    assert_eq!(vm.collect(Request { full: true, ..Request::default() }).committed, 96 * MIB);
}

#[test]
fn tidying_up_shrinks_the_heap_from_its_initial_size_to_its_minimum() {
    let mut vm = Vm::with(Options { initial_bytes: 192 * MIB, min_bytes: Some(96 * MIB), ..Options::new(256 * MIB) });
    assert_eq!(vm.collect(Request::default()).committed, 192 * MIB);
    assert_eq!(vm.collect(Request { full: true, ..Request::default() }).committed, 96 * MIB);
}

#[test]
fn the_young_generation_keeps_the_size_that_it_is_given() {
    let young = Some(12 * MIB);
    let mut vm = Vm::with(Options { min_young_bytes: young, max_young_bytes: young, ..Options::new(256 * MIB) });
    for _ in 0..100 * 64 {
        let array = vm.make(CLASSES.bytes, MIB / 64);
        vm.keep(array);
        assert_eq!(vm.heap.usage().eden.committed, 8 * MIB);
    }
}

#[test]
fn the_heap_passes_its_soft_maximum_only_for_live_data() {
    let goals = Goals { soft_max_bytes: 40 * MIB, ..Goals::default() };
    let mut vm = Vm::with(Options { goals, ..Options::new(256 * MIB) });
    for count in 0..300 * 64 {
        let array = vm.make(CLASSES.bytes, MIB / 64);
        vm.keep(array);
        if count % (16 * 64) == 0 {
            vm.roots.strong.clear();
        }
        // The young generation keeps 4 MiB even when the old one has filled up.
        assert!(vm.heap.usage().committed() <= 44 * MIB, "{:?}", vm.heap.usage());
    }
    for _ in 0..200 {
        let array = vm.make(CLASSES.bytes, MIB);
        vm.keep(array);
    }
}

#[test]
fn garbage_leaves_a_tenth_of_the_heap_free() {
    const MAX: usize = 128 * MIB;
    let mut vm = Vm::with(Options { initial_bytes: MAX, ..Options::new(MAX) });
    let live = MAX / 2 / (MIB / 64);
    vm.roots.strong.resize_with(live, Slot::null);
    for count in 0..8 * live {
        let array = vm.make(CLASSES.bytes, MIB / 64);
        put(&vm.roots.strong[count % live], Some(array));
        // The young generation keeps 4 MiB in any case.
        assert!(vm.heap.usage().used() <= MAX / 10 * 9 + 4 * MIB, "{:?}", vm.heap.usage());
    }
}

#[test]
fn a_full_collection_leaves_the_share_free_that_is_asked_for() {
    let mut vm = Vm::new(512 * MIB, 1);
    let array = vm.make(CLASSES.bytes, 60 * MIB - ARRAY_BASE_OFFSET);
    vm.keep(array);
    for (min_free_percent, max_free_percent, expected) in [(0, 100, 90), (0, 20, 75), (70, 100, 200)] {
        vm.heap.set_goals(Goals { min_free_percent, max_free_percent, ..Goals::default() });
        vm.collect(Request { full: true, ..Request::default() });
        assert_eq!(vm.heap.usage().old.committed, expected * MIB);
    }
}

#[test]
fn pre_touched_pages_are_resident_and_stay_so() {
    let pages = Pages { pre_touch: true, ..Pages::default() };
    let mut vm = Vm::with(Options { initial_bytes: 48 * MIB, pages, ..Options::new(48 * MIB) });
    assert!(resident_bytes() >= 48 * MIB);
    while vm.pauses.len() < 2 {
        vm.make(CLASSES.bytes, 1000);
    }
    vm.collect(Request { full: true, ..Request::default() });
    assert!(resident_bytes() >= 48 * MIB);
}

#[test]
fn a_requested_full_collection_returns_memory() {
    let mut vm = Vm::new(256 * MIB, 2);
    for _ in 0..60 {
        let array = vm.make(CLASSES.bytes, MIB);
        bytes_of(array, ARRAY_BASE_OFFSET).fill(1);
        vm.keep(array);
    }
    assert!(resident_bytes() >= 60 * MIB);
    vm.roots.strong.truncate(1);
    let outcome = vm.collect(Request { full: true, ..Request::default() });
    assert_eq!(outcome.used_after, MIB + ARRAY_BASE_OFFSET);
    assert!(resident_bytes() <= 2 * MIB);
}

#[test]
fn eden_stays_small_while_everything_survives() {
    let mut vm = Vm::with(Options::new(2048 * MIB));
    for _ in 0..200 * 64 {
        let array = vm.make(CLASSES.bytes, MIB / 64);
        vm.keep(array);
        assert!(vm.heap.usage().eden.committed <= 32 * MIB);
    }
}

#[test]
fn moving_what_start_up_has_made_does_not_grow_eden() {
    let mut vm = Vm::new(256 * MIB, 1);
    for _ in 0..30_000 {
        vm.keep(vm.allocate(CLASSES.pair, 0).unwrap());
    }
    while vm.pauses.len() < 2 {
        vm.make(CLASSES.bytes, 1000);
    }
    assert_eq!(vm.heap.usage().eden.committed, 4 * MIB);
}

#[test]
fn data_that_does_not_die_is_promoted_early() {
    let mut vm = Vm::new(64 * MIB, 1);
    let array = vm.make(CLASSES.bytes, MIB / 4);
    vm.keep(array);
    (0..3).for_each(|_| vm.collect_kind(false));
    assert_eq!(vm.heap.usage().survivor.used, 0);
    vm.collect_kind(false);
    assert_eq!(vm.heap.tenuring_threshold(), MAX_TENURING_THRESHOLD);
}

#[test]
fn garbage_needs_neither_full_collections_nor_workers() {
    let mut vm = Vm::new(64 * MIB, 4);
    while vm.pauses.len() < 5 {
        vm.make(CLASSES.bytes, 1000);
    }
    assert_eq!((vm.count(true), vm.heap.usage().old.used, vm.heap.worker_ids()), (0, 0, vec![]));
}

#[test]
fn an_object_is_promoted_at_the_tenuring_threshold() {
    let mut vm = Vm::new(64 * MIB, 1);
    let root = vm.keep(vm.allocate(CLASSES.pair, 0).unwrap());
    for age in 1..=vm.heap.tenuring_threshold() {
        vm.collect_kind(false);
        assert_eq!(header::age(look(vm.root(root)).header().load(Relaxed)), age);
        assert_eq!(vm.heap.usage().survivor.used, 24);
    }
    vm.collect_kind(false);
    assert_eq!((vm.heap.usage().survivor.used, vm.heap.usage().old.used), (0, 24));
}

#[test]
fn idle_threads_take_little_of_eden() {
    let vm = Vm::new(64 * MIB, 1);
    let tlabs: Vec<Tlab> = (0..10_000).map(|_| Tlab::default()).collect();
    assert!(tlabs.iter().all(|tlab| allocate(&vm.heap, tlab, CLASSES.pair, 0).is_some()));
}

#[test]
fn threads_allocate_side_by_side_and_a_walk_finds_it_all() {
    let vm = Vm::new(256 * MIB, 1);
    let heap = &vm.heap;
    let fill = |seed| {
        let (tlab, mut random) = (Tlab::default(), Random(seed));
        let lengths = [3 * MIB].into_iter().chain(std::iter::repeat_with(|| 1 << random.below(14)));
        let objects: Vec<Ref> = lengths.map_while(|length| allocate(heap, &tlab, CLASSES.bytes, length)).collect();
        heap.retire(&tlab);
        assert_eq!(tlab.allocated_bytes(), objects.iter().map(|&object| look(object).size() as u64).sum::<u64>());
        objects
    };
    let mut made: Vec<Ref> = std::thread::scope(|scope| {
        let threads = [11, 22, 33, 44].map(|seed| scope.spawn(move || fill(seed << 40)));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    made.sort();
    let mut found = Vec::new();
    // SAFETY: the threads have retired their buffers and ended.
    unsafe { heap.for_each_object(|object| found.push(object)) };
    assert_eq!(found, made);
}

#[test]
fn a_bulk_copy_into_an_old_array_is_remembered() {
    let mut vm = Vm::new(64 * MIB, 3);
    let array = vm.make(CLASSES.objects, 2_000_000);
    let root = vm.keep(array);
    let offsets = (12_345..100_000).map(|index| ARRAY_BASE_OFFSET + 4 * index);
    let elements = offsets.clone().map(|offset| vm.allocate(CLASSES.pair, 0).inspect(|&it| write(it, ID, offset)));
    // SAFETY: those are elements of the array, and allocating does not collect.
    unsafe {
        let first = (array.address() + ARRAY_BASE_OFFSET) as *const Slot;
        barrier::store_all(&std::slice::from_raw_parts(first, 100_000)[12_345..], elements);
    }
    for _ in 0..3 {
        vm.collect_kind(false);
        assert!(offsets.clone().all(|offset| read::<usize>(field(vm.root(root), offset).get().unwrap(), ID) == offset));
    }
}

#[test]
#[should_panic(expected = "is young, but the card is clean")]
fn verification_finds_a_missing_barrier() {
    let mut vm = Vm::new(64 * MIB, 1);
    let root = vm.keep(vm.allocate(CLASSES.pair, 0).unwrap());
    vm.collect_kind(true);
    put(field(vm.root(root), 8), vm.allocate(CLASSES.pair, 0));
    vm.collect_kind(false);
}

#[test]
#[should_panic(expected = "which is no object")]
fn verification_finds_a_stale_root() {
    let mut vm = Vm::new(64 * MIB, 1);
    let object = vm.make(CLASSES.pair, 0);
    vm.collect_kind(false);
    vm.keep(object);
    vm.collect_kind(false);
}
