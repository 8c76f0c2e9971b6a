//! Allocation-heavy programs on the tests' fake runtime: `cargo bench -p rjava-heap -- [WORKLOAD] [WORKERS]`.

#![expect(clippy::print_stdout, reason = "the figures are its output")]

#[allow(dead_code)]
#[path = "../tests/heap/fake.rs"]
mod fake;
#[path = "../tests/heap/roots.rs"]
mod roots;

use std::time::{Duration, Instant};

use fake::*;
use rjava_heap::*;

const ENCODING: rjava_heap::Encoding = rjava_heap::Encoding::NARROWEST;

type Workload = fn(&mut Vm);

const WORKLOADS: [(&str, Workload); 4] = [("trees", trees), ("table", table), ("steady", steady), ("full", full)];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let workers = arguments.get(1).map_or(2, |count| count.parse().expect("WORKERS is a number"));
    for (name, workload) in WORKLOADS.into_iter().filter(|(name, _)| arguments.first().is_none_or(|only| only == name))
    {
        let started = Instant::now();
        let mut vm = Vm::with(Options { workers, ..Options::new(4096 * MIB) });
        println!("{name}: heap made in {:.2?}", started.elapsed());
        workload(&mut vm);
        println!("  {:.2?} in all, eden {} MiB", started.elapsed(), vm.heap.usage().eden.committed / MIB);
        for (kind, full) in [("young", false), ("full", true)] {
            let mut pauses: Vec<Duration> = vm.pauses.iter().filter(|p| p.0 == full).map(|p| p.1).collect();
            pauses.sort();
            if let Some(longest) = pauses.last() {
                let (count, sum, median) = (pauses.len(), pauses.iter().sum::<Duration>(), pauses[pauses.len() / 2]);
                println!("  {count} {kind}: {sum:.2?}, median {median:.2?}, longest {longest:.2?}");
            }
        }
    }
}

/// Short-lived binary trees of many sizes beside a long-lived one.
fn trees(vm: &mut Vm) {
    push_tree(vm, 20);
    for depth in (4..=20).step_by(4) {
        for _ in 0..1 << (24 - depth) {
            push_tree(vm, depth);
            vm.roots.strong.pop();
        }
    }
}

/// New objects stored at random into a large old array.
fn table(vm: &mut Vm) {
    const LENGTH: usize = 4 << 20;
    let array = vm.make(CLASSES.objects, LENGTH);
    let (root, mut random) = (vm.keep(array), Random(1));
    for _ in 0..30_000_000 {
        let entry = vm.make(CLASSES.pair, 0);
        store(vm.root(root), ARRAY_BASE_OFFSET + 4 * random.below(LENGTH), Some(entry));
    }
}

/// Short-lived objects beside 1 GiB of live data. Only the pauses after that is built count.
fn steady(vm: &mut Vm) {
    (0..341).for_each(|_| push_tree(vm, 16));
    vm.collect_kind(true);
    vm.pauses.clear();
    for _ in 0..100_000 {
        push_tree(vm, 10);
        vm.roots.strong.pop();
    }
}

/// Full collections that move nearly all of 8 million live objects.
fn full(vm: &mut Vm) {
    (0..69).for_each(|_| push_tree(vm, 16));
    vm.collect_kind(true);
    vm.pauses.clear();
    for index in 0..5 {
        vm.roots.strong[index].clear();
        vm.collect_kind(true);
    }
}

/// Leaves the tree on the stack of roots.
fn push_tree(vm: &mut Vm, depth: u32) {
    if depth > 0 {
        push_tree(vm, depth - 1);
        push_tree(vm, depth - 1);
    }
    let node = vm.make(CLASSES.pair, 0);
    if depth > 0 {
        for offset in [12, 8] {
            put(field(node, offset), vm.roots.strong.pop().and_then(|child| child.get()));
        }
    }
    vm.keep(node);
}
