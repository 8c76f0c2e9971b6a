//! Random programs change the heap and a model of it alike; after each collection the two must be the same graph.
//!
//! Every object ever made has a weak root, which tells the model what survived and where it is. A young collection may
//! keep more than is reachable, but a full one must keep exactly that.

use std::sync::atomic::Ordering::Relaxed;

use rjava_heap::*;

use crate::fake::*;

const ROOTS: usize = 300;
const REFERENT: usize = FIELDS.referent as usize;

#[test]
fn random_graphs_survive_one_worker() {
    (1..=2).for_each(|seed| Program::run(seed, 24 * MIB, 1));
}

#[test]
fn random_graphs_survive_several_workers() {
    (3..=6).for_each(|seed| Program::run(seed, 48 * MIB, seed as usize - 1));
}

#[test]
fn random_graphs_survive_a_cramped_heap() {
    (7..=8).for_each(|seed| Program::run(seed, 3 * MIB, 2));
}

#[test]
fn random_graphs_survive_cycles() {
    for (seed, max_bytes, workers) in [(9, 48 * MIB, 1), (10, 48 * MIB, 3), (11, 96 * MIB, 64), (12, 6 * MIB, 2)] {
        let options = Options { workers, concurrent_workers: 2, stresses_cycles: true, ..Vm::options(max_bytes) };
        let program = Program::run_on(Vm::with(options), seed);
        assert!(program.cycles >= 5 && program.evacuations >= 5, "{} {}", program.cycles, program.evacuations);
    }
}

type Id = usize;

struct Node {
    /// Without the age.
    header: u64,
    size: usize,
    /// The offset of each slot, and what it refers to.
    slots: Vec<(usize, Option<Id>)>,
}

struct Program {
    vm: Vm,
    random: Random,
    nodes: Vec<Node>,
    roots: Vec<Option<Id>>,
    /// Nodes that have not been collected.
    present: Vec<Id>,
    cycles: usize,
    evacuations: usize,
}

impl Program {
    fn run(seed: u64, max_bytes: usize, workers: usize) {
        let vm = Program::run_on(Vm::new(max_bytes, workers), seed).vm;
        assert!(vm.count(true) >= 2 && vm.count(false) >= 5, "too few collections to tell: {:?}", vm.pauses);
    }

    fn run_on(mut vm: Vm, seed: u64) -> Program {
        vm.roots.strong.resize_with(ROOTS, Slot::null);
        let random = Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let (nodes, present, cycles, evacuations) = Default::default();
        let mut program = Program { vm, random, nodes, roots: vec![None; ROOTS], present, cycles, evacuations };
        for _ in 0..250_000 {
            program.step();
        }
        program.finish_cycle();
        program.collect(Request { starts_cycle: true, ..Request::default() });
        program.finish_cycle();
        assert_eq!(program.present.len(), program.reachable().into_iter().filter(|&it| it).count());
        program.collect(Request { full: true, ..Request::default() });
        program
    }

    fn finish_cycle(&mut self) {
        while self.vm.heap.cycle_in_progress().is_some() {
            self.work();
        }
    }

    fn work(&mut self) {
        let chore = self.vm.work(self.random.below(8));
        self.cycles += usize::from(matches!(chore, Chore::Report(_)));
        self.evacuations += usize::from(matches!(chore, Chore::Evacuate));
        if let Chore::EndMarking | Chore::Evacuate = chore {
            self.collect(Request::default());
        }
    }

    fn step(&mut self) {
        match self.random.below(60_000) {
            0 => self.collect(Request { full: true, ..Request::default() }),
            1..4 => self.collect(Request::default()),
            4..150 => self.work(),
            150..1000 => {
                let (index, target) = (self.random.below(ROOTS), self.pick());
                self.set_root(index, target);
            }
            1000..20_000 => {
                let target = self.pick().filter(|_| self.random.below(8) > 0);
                self.link(target);
            }
            _ => {
                let node = self.make();
                self.link(node);
            }
        }
    }

    /// Prefers recent nodes. Picking an unreachable one revives it, as reading a weak root does.
    fn pick(&mut self) -> Option<Id> {
        let among = if self.random.below(2) == 0 { self.present.len().min(50) } else { self.present.len() };
        self.present.iter().rev().nth(self.random.below(among)).copied()
    }

    fn object(&self, node: Option<Id>) -> Option<Ref> {
        node.map(|id| self.vm.roots.weak[id].get().unwrap_or_else(|| panic!("node {id} was lost")))
    }

    fn set_root(&mut self, index: usize, target: Option<Id>) {
        self.roots[index] = target;
        put(&self.vm.roots.strong[index], self.object(target));
    }

    fn link(&mut self, target: Option<Id>) {
        let Some(owner) = self.pick().filter(|&id| !self.nodes[id].slots.is_empty()) else { return };
        let (object, value) = (self.object(Some(owner)).unwrap(), self.object(target));
        let slots = &mut self.nodes[owner].slots;
        let index = self.random.below(slots.len());
        slots[index].1 = target;
        let by_start = look(object).layout().shape != Shape::ReferenceArray && self.random.below(2) == 0;
        let store = if by_start { store_marking_start } else { store };
        store(object, slots[index].0, value);
    }

    fn make(&mut self) -> Option<Id> {
        let classes = &*CLASSES;
        let (layout, length) = match self.random.below(40_000) {
            0 => (classes.bytes, self.random.below(self.vm.heap.max_bytes() / 6)),
            1..4 => (classes.objects, self.random.below(self.vm.heap.max_bytes() / 400)),
            4..400 => (classes.wide, 0),
            400..600 => (classes.mirror, self.random.below(600)),
            600..900 => (classes.objects, self.random.below(700)),
            900..1200 => (classes.bytes, self.random.below(5000)),
            1200..2500 => (classes.weak, 0),
            2500..5000 => (classes.empty, 0),
            5000..8000 => (classes.bytes, self.random.below(60)),
            8000..16_000 => (classes.objects, self.random.below(12)),
            _ => (classes.pair, 0),
        };
        let size = size_for(layout, length);
        let object = self.vm.allocate(layout, length).or_else(|| {
            self.collect(Request { needed_bytes: size, ..Request::default() });
            self.vm.allocate(layout, length)
        });
        let object = object.or_else(|| {
            self.collect(Request { full: true, needed_bytes: size, ..Request::default() });
            self.vm.allocate(layout, length)
        });
        let Some(object) = object else {
            assert!(self.vm.heap.usage().used() + size > self.vm.heap.max_bytes(), "{size} bytes should have fitted");
            (0..ROOTS).for_each(|index| self.set_root(index, None));
            return None;
        };
        assert!(bytes_of(object, size.min(16)).iter().all(|&byte| byte == 0), "new memory is not zero");

        let id = self.nodes.len();
        let runtime_bits = (self.random.below(1 << 31) as u64) << header::HASH_SHIFT | self.random.below(8) as u64;
        let header = look(object).header().fetch_or(runtime_bits, Relaxed) | runtime_bits;
        let run = |offset: usize, count: usize| (0..count).map(move |index| offset + 4 * index);
        let offsets: Vec<usize> = match layout.shape {
            Shape::ReferenceArray => run(ARRAY_BASE_OFFSET, length).collect(),
            Shape::Mirror => run(24, 2 + length).collect(),
            Shape::WeakReference => vec![8, 12, REFERENT],
            _ => layout.reference_runs.iter().flat_map(|r| run(r.offset as usize, r.count as usize)).collect(),
        };
        match layout.shape {
            Shape::PrimitiveArray => bytes_of(object, ARRAY_BASE_OFFSET).fill(id as u8),
            Shape::Instance | Shape::Mirror | Shape::WeakReference if size > ID => write(object, ID, id),
            _ => {}
        }
        self.nodes.push(Node { header, size, slots: offsets.into_iter().map(|offset| (offset, None)).collect() });
        self.vm.roots.weak.push(slot_with(object));
        self.present.push(id);
        Some(id)
    }

    fn collect(&mut self, request: Request) {
        let outcome = self.vm.collect(request);
        let reachable = self.reachable();
        let weak = &self.vm.roots.weak;
        for &id in &self.present {
            let kept = weak[id].get().is_some();
            assert!(kept == reachable[id] || kept && !outcome.full, "node {id}: kept {kept}, {outcome:?}");
        }
        self.present.retain(|&id| weak[id].get().is_some());

        let mut cleared = Vec::new();
        for &id in &self.present {
            let object = weak[id].get().unwrap();
            if let (Shape::WeakReference, Some((_, referent))) =
                (look(object).layout().shape, self.nodes[id].slots.last_mut())
                && referent.take_if(|referent| weak[*referent].get().is_none()).is_some()
            {
                cleared.push(object);
            }
        }
        let mut pending = self.vm.take_pending();
        pending.sort();
        cleared.sort();
        assert_eq!(pending, cleared);

        self.present.iter().for_each(|&id| self.compare(id));
        assert!(self.roots.iter().zip(&self.vm.roots.strong).all(|(&node, slot)| slot.get() == self.object(node)));
        if outcome.full {
            assert_eq!(outcome.used_after, self.present.iter().map(|&id| self.nodes[id].size).sum::<usize>());
        }
        assert!(outcome.used_after <= outcome.committed && outcome.committed <= self.vm.heap.max_bytes());
    }

    fn reachable(&self) -> Vec<bool> {
        let mut reachable = vec![false; self.nodes.len()];
        let mut open: Vec<Id> = self.roots.iter().flatten().copied().collect();
        while let Some(id) = open.pop() {
            if !std::mem::replace(&mut reachable[id], true) {
                let node = &self.nodes[id];
                let is_weak = header::layout_address(node.header) == std::ptr::from_ref(CLASSES.weak) as usize;
                open.extend(node.slots.iter().filter(|slot| !is_weak || slot.0 != REFERENT).filter_map(|slot| slot.1));
            }
        }
        reachable
    }

    fn compare(&self, id: Id) {
        let (node, object) = (&self.nodes[id], self.object(Some(id)).unwrap());
        assert_eq!(look(object).header().load(Relaxed) & !header::AGE_MASK, node.header);
        assert_eq!(look(object).size(), node.size);
        match look(object).layout().shape {
            Shape::PrimitiveArray => assert!(bytes_of(object, ARRAY_BASE_OFFSET).iter().all(|&byte| byte == id as u8)),
            Shape::ReferenceArray => {}
            _ => assert!(node.size <= ID || read::<usize>(object, ID) == id),
        }
        for &(offset, target) in &node.slots {
            assert_eq!(field(object, offset).get(), self.object(target), "node {id} at {offset}");
        }
    }
}
