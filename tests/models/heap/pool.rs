//! Tracers that share their tasks, stop when told to, and race for the bits of one bitmap.

use std::model::race;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};

use crate::bitmap::{BLOCK, Bitmap, Bits};
use crate::tracing::{Task, Tracer, drain_until};
use crate::workers::Workers;
use crate::{Slot, beside, check};

/// The first two are roots, and both lead to the last. The second reaches into the block where that lies.
const OBJECTS: [Range<usize>; 3] = [16..32, 32..BLOCK + 16, BLOCK + 16..BLOCK + 32];

struct Marker<'a> {
    marks: &'a Bitmap,
    roots: Vec<Task>,
    tasks: Vec<Task>,
    marked: Vec<usize>,
}

impl Tracer for Marker<'_> {
    fn tasks(&mut self) -> &mut Vec<Task> {
        &mut self.tasks
    }

    fn push(&mut self, _: &Slot) {
        unreachable!("these objects have no slots")
    }

    fn follow<const SHARED: bool>(&mut self, address: usize) {
        let index = OBJECTS.iter().position(|object| object.start == address).unwrap();
        if self.marks.mark::<SHARED>(address, OBJECTS[index].len()) {
            self.marked.push(index);
            self.tasks.extend((index < 2).then(|| Task::single(OBJECTS[2].start)));
        }
    }

    /// It claims to have worked for long, so that the others are woken.
    fn take_roots(&mut self) -> Option<usize> {
        self.tasks.append(&mut self.roots);
        (!self.tasks.is_empty()).then_some(1 << 20)
    }
}

/// If one of them `is_told_to_stop`, a single tracer goes on with the backlog.
fn mark_all(count: usize, is_told_to_stop: bool) {
    let marks = &Bitmap::new(2 * BLOCK, 0).unwrap();
    let marker = |_| Marker { marks, roots: Vec::new(), tasks: Vec::new(), marked: Vec::new() };
    let (mut markers, mut backlog): (Vec<_>, _) = ((0..count).map(marker).collect(), Vec::new());
    markers[0].roots.extend(OBJECTS[..2].iter().map(|object| Task::single(object.start)));
    let has_looked = AtomicBool::new(false);
    let must_stop = || is_told_to_stop && has_looked.swap(true, Relaxed);
    race(&[], || drain_until(&Workers(count), &mut markers, &mut backlog, &must_stop));
    assert!(markers.iter().all(|marker| marker.tasks.is_empty()) && (is_told_to_stop || backlog.is_empty()));
    drain_until(&Workers(1), &mut markers[..1], &mut backlog, &|| false);

    let mut marked: Vec<_> = markers.into_iter().flat_map(|marker| marker.marked).collect();
    marked.sort_unstable();
    assert_eq!(marked, [0, 1, 2]);
    assert!(marks.runs(true, 0..2 * BLOCK).eq(std::iter::once(OBJECTS[0].start..OBJECTS[2].end)));
}

#[test]
fn tracers_mark_each_object_once_and_all_come_to_an_end() {
    check(3, || mark_all(2, false));
    check(2, || mark_all(3, false));
}

#[test]
fn tracers_that_stop_lose_no_task() {
    check(4, || mark_all(2, true));
    check(2, || mark_all(3, true));
}

/// A tracer that has cleaned a card passes over its unmarked objects, so whoever marks one must see what that card stood for.
#[test]
fn a_holder_is_seen_to_be_marked_or_its_marker_sees_the_store() {
    check(3, || {
        let (marks, is_stored, mut is_scanned) = (Bitmap::new(BLOCK, 0).unwrap(), AtomicBool::new(false), false);
        let marker = || marks.mark::<true>(OBJECTS[0].start, OBJECTS[0].len()) && is_stored.load(Relaxed);
        let scanner = || {
            is_stored.store(true, Relaxed);
            fence(SeqCst);
            is_scanned = marks.block(OBJECTS[0].start) != 0;
        };
        let is_seen = race(&[], || beside([marker], scanner))[0];
        assert!(is_seen || is_scanned);
    });
}
