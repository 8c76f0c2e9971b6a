//! Threads that move the only reference to an object while a cycle marks. When that has ended, the object must be live.

use std::model::race;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rjava_heap::*;

use crate::fake::*;
use crate::{beside, check};

const FIELDS: [usize; 2] = [8, 12];

/// Where a reference can be. Marking finds the roots' objects in either order, and `Inner` only through `Second`.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    First,
    Second,
    Inner,
    Register,
}

use Holder::*;

/// All objects are old and have cards of their own.
struct Scene {
    vm: Vm,
    holders: [Ref; 3],
    prizes: [Ref; 2],
    garbage: Ref,
}

impl Scene {
    /// A cycle is about to turn tracking on.
    fn new() -> Scene {
        let mut vm = Vm::with(Options { pause_goal: Some(Duration::ZERO), ..Vm::options(4 * MIB) });
        // Classes outlast an execution, and the first must be like the others.
        CLASSES.wide.seen.store(true, Relaxed);
        for _ in 0..6 {
            vm.keep(vm.allocate(CLASSES.wide, 0).unwrap());
        }
        vm.collect(Request { starts_cycle: true, needed_bytes: 8, ..Request::default() });
        let [first, second, inner, prize, other_prize, garbage] = std::array::from_fn(|index| vm.root(index));
        vm.roots.strong.truncate(2);
        store(second, 1588, Some(inner));
        // The roots settle.
        vm.collect(Request::default());
        assert!(matches!(vm.work(usize::MAX), Chore::Continue));
        Scene { vm, holders: [first, second, inner], prizes: [prize, other_prize], garbage }
    }

    fn place(&self, holder: Holder, prize: usize) {
        if holder != Register {
            store(self.holders[holder as usize], FIELDS[prize], Some(self.prizes[prize]));
        }
    }

    /// Where the next old object will lie.
    fn end(&self) -> usize {
        let last = self.holders.into_iter().chain(self.prizes).fold(self.garbage, Ord::max);
        last.address() + look(last).size()
    }

    fn work_until(&mut self, is_last: fn(&Chore) -> bool) {
        while !is_last(&self.vm.work(usize::MAX)) {}
    }

    /// A thread's program, which returns its register.
    fn mover(&self, prize: usize, from: Holder, to: Holder) -> impl FnOnce() -> Option<Ref> + use<> {
        let ([from, to], value) = ([from, to].map(|it| self.holders.get(it as usize).copied()), self.prizes[prize]);
        move || {
            let value = from.map_or(Some(value), |from| field(from, FIELDS[prize]).get());
            to.inspect(|&to| store(to, FIELDS[prize], value));
            from.inspect(|&from| store(from, FIELDS[prize], None));
            value.filter(|_| to.is_none())
        }
    }

    /// Marks until the final pause is due, and then ends marking.
    fn mark_beside(&mut self, threads: Vec<impl FnOnce() -> Option<Ref>>, live_prizes: usize) {
        let cards: Vec<_> = self.holders.iter().map(|it| it.address()).chain([self.end()]).map(card_of).collect();
        let registers = race(&cards, || beside(threads, || self.work_until(|it| matches!(it, Chore::EndMarking))));
        registers.into_iter().flatten().for_each(|object| _ = self.vm.keep(object));
        while !self.vm.collect(Request::default()).has_ended_marking {
            self.work_until(|it| matches!(it, Chore::EndMarking));
        }
        let mut live = self.holders.iter().chain(&self.prizes[..live_prizes]);
        assert!(live.all(|&object| !self.vm.heap.is_doomed(object)), "a reachable object is lost");
        assert!(self.vm.heap.is_doomed(self.garbage));
    }
}

fn card_of(address: usize) -> &'static AtomicU8 {
    // SAFETY: the address is in the old generation, whose cards are committed.
    unsafe { AtomicU8::from_ptr((Cards::Tracked.table() + (address >> CARD_SHIFT)) as *mut u8) }
}

fn finds_roots(chore: &Chore) -> bool {
    matches!(chore, Chore::FindRoots(_))
}

#[test]
fn an_object_is_marked_wherever_it_is_moved() {
    let all = [First, Second, Inner, Register];
    for (from, to) in all.into_iter().flat_map(|from| all.map(|to| (from, to))) {
        if from != to {
            check(3, move || {
                let mut scene = Scene::new();
                scene.place(from, 0);
                scene.work_until(finds_roots);
                let mover = scene.mover(0, from, to);
                scene.mark_beside(vec![mover], 1);
            });
        }
    }
}

#[test]
fn a_store_is_seen_or_tracked_while_tracking_is_turned_on() {
    for from in [Inner, Register] {
        check(4, move || {
            let mut scene = Scene::new();
            scene.place(from, 0);
            let mover = scene.mover(0, from, First);
            scene.mark_beside(vec![mover], 1);
        });
    }
}

#[test]
fn a_store_is_seen_or_its_card_ends_dirty_while_that_is_cleaned() {
    check(5, || {
        let mut scene = Scene::new();
        scene.work_until(finds_roots);
        scene.vm.work(usize::MAX);
        scene.place(First, 1);
        let mover = scene.mover(0, Register, First);
        scene.mark_beside(vec![mover], 2);
    });
}

#[test]
fn two_threads_share_a_card() {
    check(2, || {
        let mut scene = Scene::new();
        scene.place(Inner, 0);
        scene.work_until(finds_roots);
        let movers = vec![scene.mover(0, Inner, First), scene.mover(1, Register, First)];
        scene.mark_beside(movers, 2);
    });
}

#[test]
fn a_card_scan_sees_all_of_a_new_object_or_nothing() {
    check(2, || {
        let mut scene = Scene::new();
        scene.work_until(finds_roots);
        scene.vm.work(usize::MAX);
        // SAFETY: the scene stays where it is for as long as the thread runs.
        let heap = unsafe { &*std::ptr::from_ref(&scene.vm.heap) };
        let Some(Room::Old(mut claim)) = heap.allocate_in_reserve(24) else { panic!("the reserve is old") };
        heap.prepare(&mut claim);
        let (prize, border) = (scene.prizes[0], scene.end());
        card_of(border).store(CARD_DIRTY, Relaxed);
        let publisher = move || {
            // SAFETY: the claim has the size of such an object.
            let object = unsafe { heap.publish(claim, header::new(std::ptr::from_ref(CLASSES.pair).addr())) }?;
            assert_eq!(object.address(), border);
            store(object, FIELDS[0], Some(prize));
            Some(object)
        };
        scene.mark_beside(vec![publisher], 1);
    });
}
