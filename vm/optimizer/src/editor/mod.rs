//! Appends nodes to a graph, and simplifies each as it comes.
//!
//! Both the bytecode parser and the rebuilding pass write through an [`Editor`], so constant folding, value numbering
//! and the removal of checks and loads exist once. Blocks are written in an order in which dominators come first. What
//! a check has shown is filed under its block and holds wherever that block dominates; only the known contents of
//! memory travel along paths.

mod arithmetic;
mod conditions;
mod host;
mod memory;
mod vectors;

pub use host::Host;
pub use memory::Effects;

use crate::ir::*;
use conditions::Simplified;
use memory::Memory;
use rjava_runtime::Class;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// How many of a value's latest refinements are searched, which keeps long chains of tests linear.
const REFINEMENTS_SEARCHED: usize = 24;
const CHECKPOINT_ODDS: f32 = 0.8;
/// The block that takes what is written while nothing is reachable.
const NOWHERE: BlockId = BlockId(1);

pub struct Editor<'c, H> {
    pub graph: Graph,
    pub constants: &'c mut H,
    block: BlockId,
    /// When false, nodes go to a block that nothing leads to.
    reachable: bool,
    has_allocated: bool,
    has_wrapped: bool,
    memory: Memory,
    /// The phis that only memory knows of.
    unplaced: FxHashSet<Id>,
    numbered: FxHashMap<(Op, Ty, [Id; 4]), Id>,
    facts: FxHashMap<(Test, Id, Id), Findings>,
    /// For each value, one more than the index of its latest refinement.
    latest_refinement: Vec<u32>,
    refinements: Vec<Refinement>,
}

/// The blocks from which on a test is known to hold or to fail.
type Findings = SmallVec<[(BlockId, bool); 2]>;

struct Refinement {
    block: BlockId,
    stamp: Stamp,
    earlier: u32,
}

/// An unfinished block, put aside.
pub struct Path {
    block: BlockId,
    memory: Memory,
}

/// A condition with its operands.
#[derive(Clone, Copy)]
pub struct Check(pub Condition, pub Id, pub Id);

impl Check {
    pub fn negated(self) -> Check {
        Check(self.0.negated(), self.1, self.2)
    }
}

impl<'c, H: Host> Editor<'c, H> {
    pub fn new(tables: Tables, expected_nodes: usize, constants: &'c mut H) -> Self {
        let mut graph = Graph::new(tables, expected_nodes);
        graph.add_block(BlockId::ENTRY);
        let (memory, unplaced, numbered, facts, latest_refinement, refinements) = Default::default();
        let block = BlockId::ENTRY;
        Editor {
            graph,
            constants,
            block,
            reachable: true,
            has_allocated: false,
            has_wrapped: false,
            memory,
            unplaced,
            numbered,
            facts,
            latest_refinement,
            refinements,
        }
    }

    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    pub fn int(&mut self, value: i32) -> Id {
        self.graph.constant(Ty::Int, value.into())
    }

    pub fn long(&mut self, value: i64) -> Id {
        self.graph.constant(Ty::Long, value)
    }

    pub fn null(&mut self) -> Id {
        self.graph.constant(Ty::Ref, 0)
    }

    pub fn class(&mut self, class: &'static Class) -> Id {
        self.constants.mention(class);
        self.graph.class(class)
    }

    pub fn object(&mut self, index: u32) -> Id {
        self.graph.floating(Op::Object(index), Ty::Ref, Stamp::exactly(self.constants.class_of(index)))
    }

    pub fn mirror(&mut self, class: &'static Class) -> Id {
        let index = self.constants.mirror(class);
        self.object(index)
    }

    /// Appends any node but a terminator, a guard or a phi, or gives an equal value. `stamp` is what the caller knows.
    pub fn add(&mut self, op: Op, ty: Ty, inputs: &[Id], state: Option<StateId>, stamp: Stamp) -> Id {
        match op {
            Op::Unary(op) => self.unary(op, ty, inputs[0]),
            Op::Binary(op) => self.binary(op, inputs[0], inputs[1]),
            Op::Select(condition) => self.select(Check(condition, inputs[0], inputs[1]), inputs[2], inputs[3]),
            Op::Order(comparison) => self.order(comparison, inputs[0], inputs[1]),
            Op::ClassOf | Op::Length | Op::Mirrored | Op::Mirror | Op::Component | Op::HasFinalizer => {
                self.property(op, inputs[0])
            }
            Op::Load(access) => self.load(access, inputs[0], inputs[1], state, stamp),
            Op::Store(access) => self.store(access, [inputs[0], inputs[1], inputs[2]], state),
            Op::VectorAccess(it)
                if let access = self.classify(it.access, inputs[0])
                    && access != it.access =>
            {
                self.add(Op::VectorAccess(VectorAccess { access, ..it }), ty, inputs, state, stamp)
            }
            Op::KeepAlive if self.graph[inputs[0]].op.is_floating() => Id::NONE,
            Op::Vector(op, lanes) => self.vector(op, lanes, inputs),
            Op::Unwrap(wrapper) => self.unwrap(wrapper, inputs[0]),
            _ if op.is_repeatable() => self.number(op, ty, inputs, stamp),
            _ => {
                self.has_allocated |= matches!(op, Op::New(_) | Op::NewArray(_) | Op::Box(_));
                let id = self.append(op, ty, inputs, state, stamp);
                self.note_effects(id);
                id
            }
        }
    }

    /// Whether a [`Op::Checkpoint`] here might save an allocation: a path has just begun that is often not taken.
    pub fn wants_checkpoint(&self) -> bool {
        let block = &self.graph[self.block];
        (self.has_wrapped || self.has_allocated && block.odds < CHECKPOINT_ODDS)
            && block.nodes.iter().all(|&id| matches!(self.graph[id].op, Op::Caught | Op::ClassOf))
    }

    /// [`Editor::add`] for a node without a value.
    pub fn effect(&mut self, op: Op, inputs: &[Id], state: Option<StateId>) {
        self.add(op, Ty::Void, inputs, state, Stamp::of(Ty::Void));
    }

    fn append(&mut self, op: Op, ty: Ty, inputs: &[Id], state: Option<StateId>, stamp: Stamp) -> Id {
        let id = self.graph.create(self.block, op, ty, inputs, state);
        self.graph[id].stamp = stamp;
        self.graph[self.block].nodes.push(id);
        id
    }

    /// [`Editor::number`] with the stamp that follows from the inputs.
    fn compute(&mut self, op: Op, ty: Ty, inputs: &[Id]) -> Id {
        let stamp = self.graph.computed_stamp(op, ty, inputs).unwrap_or(Stamp::of(ty));
        self.number(op, ty, inputs, stamp)
    }

    /// Appends a repeatable node, unless a dominator has the same. The stamp must not rest on refinements.
    fn number(&mut self, op: Op, ty: Ty, inputs: &[Id], stamp: Stamp) -> Id {
        if let Some(value) = stamp.single().filter(|_| !ty.is_floating()) {
            return self.graph.constant(ty, value);
        }
        let key = (op, ty, std::array::from_fn(|index| inputs.get(index).copied().unwrap_or(Id::NONE)));
        match self.numbered.get(&key) {
            Some(&id) if self.graph.dominates(self.graph[id].block, self.block) => id,
            _ => {
                let id = self.append(op, ty, inputs, None, stamp);
                self.numbered.insert(key, id);
                id
            }
        }
    }

    /// What is known of a value here.
    pub fn stamp(&self, id: Id) -> Stamp {
        self.stamp_in(self.block, id)
    }

    fn stamp_in(&self, block: BlockId, id: Id) -> Stamp {
        let at = |link: u32| link.checked_sub(1).map(|index| &self.refinements[index as usize]);
        let latest = at(self.latest_refinement.get(id.index()).copied().unwrap_or(0));
        let mut chain = std::iter::successors(latest, |it| at(it.earlier)).take(REFINEMENTS_SEARCHED);
        chain.find(|it| self.graph.dominates(it.block, block)).map_or(self.graph[id].stamp, |it| it.stamp)
    }

    /// Notes what holds of a value from here on.
    pub fn refine(&mut self, id: Id, more: Stamp) {
        let known = self.stamp(id);
        let stamp = known.and(more);
        if stamp != known && self.reachable && !self.graph[id].op.is_floating() {
            self.latest_refinement.resize(self.graph.nodes.len(), 0);
            let earlier = self.latest_refinement[id.index()];
            self.refinements.push(Refinement { block: self.block, stamp, earlier });
            self.latest_refinement[id.index()] = self.refinements.len() as u32;
        }
    }

    /// Goes on only if the check holds.
    pub fn guard(&mut self, check: Check, trap: Trap, state: StateId) {
        match self.simplify(check) {
            Simplified::Known(true) => {}
            Simplified::Known(false) => self.end(Op::Deoptimize(trap), &[], Some(state)),
            Simplified::Open(check) if let Some([passes, fails]) = self.undo_merge(check) => {
                self.merge(fails.into_iter().collect());
                self.end(Op::Deoptimize(trap), &[], Some(state));
                self.merge(passes.into_iter().collect());
            }
            Simplified::Open(check @ Check(condition, a, b)) => {
                self.append(Op::Guard(condition, trap), Ty::Void, &[a, b], Some(state), Stamp::of(Ty::Void));
                self.learn(check);
            }
        }
    }

    /// Ends the block with a terminator that has no successors.
    pub fn end(&mut self, op: Op, inputs: &[Id], state: Option<StateId>) {
        self.append(op, Ty::Void, inputs, state, Stamp::of(Ty::Void));
        self.leave();
    }

    /// Puts the current block aside, if it can be reached.
    pub fn leave(&mut self) -> Option<Path> {
        let path = Path { block: self.block, memory: std::mem::take(&mut self.memory) };
        let was_reachable = std::mem::replace(&mut self.reachable, false);
        self.block = NOWHERE;
        was_reachable.then_some(path)
    }

    pub fn resume(&mut self, path: Path) {
        debug_assert!(!self.reachable, "an unfinished block is dropped");
        (self.block, self.memory, self.reachable) = (path.block, path.memory, true);
    }

    /// Ends the block with a terminator that has a new successor for each of `odds`.
    pub fn split(&mut self, op: Op, inputs: &[Id], odds: &[f32]) -> SmallVec<[Path; 2]> {
        self.append(op, Ty::Void, inputs, None, Stamp::of(Ty::Void));
        let Some(from) = self.leave() else { return SmallVec::new() };
        let successor = |&odds: &f32| {
            let block = self.graph.add_block(from.block);
            self.graph[block].odds = odds;
            self.graph.connect(from.block, block);
            Path { block, memory: from.memory.clone() }
        };
        odds.iter().map(successor).collect()
    }

    /// The paths on which the check holds, as it does with the given odds, and on which it fails.
    pub fn branch(&mut self, check: Check, odds: f32) -> [Option<Path>; 2] {
        match self.simplify(check) {
            Simplified::Known(true) => [self.leave(), None],
            Simplified::Known(false) => [None, self.leave()],
            Simplified::Open(check) if let Some(paths) = self.undo_merge(check) => paths,
            Simplified::Open(check @ Check(condition, a, b)) => {
                let mut paths = self.split(Op::If(condition), &[a, b], &[odds, 1.0 - odds]).into_iter();
                [check, check.negated()].map(|shown| {
                    self.resume(paths.next()?);
                    self.learn(shown);
                    self.leave()
                })
            }
        }
    }

    /// If paths have only just met, and each knows the check's outcome, sorts them by that instead of testing again.
    fn undo_merge(&mut self, Check(condition, a, b): Check) -> Option<[Option<Path>; 2]> {
        let (merged, block) = (self.block, &self.graph[self.block]);
        if !block.nodes.is_empty() || !block.phis.is_empty() || !(2..=4).contains(&block.predecessors.len()) {
            return None;
        }
        let predecessors = block.predecessors.clone();
        let outcome = |from: BlockId| {
            self.block = from;
            Some((from, self.known_outcome(condition.test, a, b)? == condition.holds))
        };
        let outcomes: Option<SmallVec<[_; 4]>> = predecessors.into_iter().map(outcome).collect();
        self.block = merged;
        let (outcomes, mut memory) = (outcomes?, self.leave()?.memory);
        memory.forget_phis_of(&self.graph, merged);
        for from in std::mem::take(&mut self.graph[merged].predecessors) {
            self.graph[from].nodes.pop();
            self.graph[from].successors.clear();
        }
        Some([true, false].map(|wanted| {
            let blocks = outcomes.iter().filter(|(_, outcome)| *outcome == wanted);
            self.merge(blocks.map(|&(block, _)| Path { block, memory: memory.clone() }).collect());
            self.learn(Check(condition.is(wanted), a, b));
            self.leave()
        }))
    }

    /// Whether the object is so new that no other thread can have seen it.
    pub fn is_unpublished(&self, object: Id) -> bool {
        let keeps = |node: &Node| match node.op {
            Op::Load(_) | Op::Store(_) => !node.inputs[1..].contains(&object),
            _ => !node.inputs.contains(&object),
        };
        let mut latest = self.graph[self.block].nodes.iter().rev().take(32);
        matches!(self.graph[object].op, Op::New(_))
            && latest.find(|&&id| id == object || !keeps(&self.graph[id])) == Some(&object)
    }

    /// Goes on where the paths meet. If there are none, nothing is reachable.
    pub fn merge(&mut self, mut paths: Vec<Path>) {
        if paths.len() <= 1 {
            return paths.pop().map_or((), |only| self.resume(only));
        }
        let dominator = paths.iter().fold(paths[0].block, |all, path| self.graph.common_dominator(all, path.block));
        let block = self.graph.add_block(dominator);
        paths.iter().for_each(|path| self.jump(path.block, block));
        let memory = self.merge_memory(block, paths.into_iter().map(|path| path.memory).collect());
        self.resume(Path { block, memory });
    }

    fn jump(&mut self, from: BlockId, to: BlockId) {
        let goto = self.graph.create(from, Op::Goto, Ty::Void, &[], None);
        self.graph[from].nodes.push(goto);
        self.graph.connect(from, to);
    }

    /// Just after a merge: the value that is one of `values`, depending on the path.
    pub fn phi(&mut self, values: &[Id]) -> Id {
        let first = values[0];
        let same = values.iter().all(|&value| value == first);
        if same && (values.len() == 1 || self.latest_refinement.get(first.index()).is_none_or(|&link| link == 0)) {
            return first;
        }
        let ty = self.graph[first].ty;
        if values.iter().any(|&value| self.graph[value].ty != ty) {
            return Id::NONE;
        }
        let stamp = self.stamp_on_edges(self.block, values);
        if same {
            self.refine(first, stamp);
            return first;
        }
        let phi = self.graph.add_phi(self.block, ty, values);
        self.graph[phi].stamp = stamp;
        phi
    }

    fn stamp_on_edges(&self, block: BlockId, values: &[Id]) -> Stamp {
        let sources = values.iter().zip(&self.graph[block].predecessors);
        sources.map(|(&value, &from)| self.stamp_in(from, value)).reduce(Stamp::or).expect("a path")
    }

    /// Starts a loop, whose body has these effects. The caller adds phis with one input, and then the poll.
    pub fn open_loop(&mut self, effects: &Effects) -> BlockId {
        let header = self.graph.add_block(self.block);
        self.jump(self.block, header);
        self.block = header;
        self.memory.enter_loop(effects);
        header
    }

    /// Ends the block as a loop's latch, with a value for each phi of the header.
    pub fn close_loop(&mut self, header: BlockId, values: &[Id]) {
        let Some(latch) = self.leave() else { return };
        self.jump(latch.block, header);
        for (index, &value) in values.iter().enumerate() {
            let phi = self.graph[header].phis[index];
            self.graph[phi].inputs.push(value);
        }
    }
}
