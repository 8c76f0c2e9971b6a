//! The intermediate representation: SSA values, scheduled in the blocks of a reducible control-flow graph.
//!
//! A check is a [`Op::Guard`] that leaves compiled code when it fails, so it adds no control flow. It carries the
//! [`State`] from which the interpreter goes on. Nothing ties a load to the checks that make it safe but their order;
//! the one pass that moves loads takes care of that.
//!
//! Every edge into a block with several predecessors is a `Goto`. A loop header has two predecessors, the preheader
//! and the latch, and starts with a `Poll`.

mod cfg;
mod check;
mod op;
#[cfg(test)]
pub mod parse;
mod print;
mod stamp;
mod vector;
mod wrapper;

pub use cfg::{Cfg, Loop};
pub use op::*;
pub use stamp::Stamp;
pub use vector::*;
pub use wrapper::{Purpose, Wrapper, is_in_vector_api, is_vector_signature};

use rjava_classfile::Kind;
use rjava_runtime::{Class, Method};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

macro_rules! entities {
    ($($id:ident $letter:literal in $table:ident: $entity:ty;)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl $id {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $id {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($letter, "{}"), self.0)
            }
        }

        impl Index<$id> for Graph {
            type Output = $entity;
            #[inline]
            fn index(&self, id: $id) -> &$entity {
                &self.$table[id.index()]
            }
        }

        impl IndexMut<$id> for Graph {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $entity {
                &mut self.$table[id.index()]
            }
        }
    )*};
}

entities! {
    Id "v" in nodes: Node;
    BlockId "b" in blocks: Block;
    StateId "s" in states: State;
}

impl Id {
    /// No value: a dead slot, or the second half of a long or double. It is a floating node in every graph.
    pub const NONE: Id = Id(0);
}

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
}

pub type Inputs = SmallVec<[Id; 4]>;

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub ty: Ty,
    pub inputs: Inputs,
    pub state: Option<StateId>,
    /// The entry block, for a floating node.
    pub block: BlockId,
    /// What holds for the value wherever it is used, as long as the node is not moved up.
    pub stamp: Stamp,
}

#[derive(Default)]
pub struct Block {
    pub phis: Vec<Id>,
    /// The last is the terminator.
    pub nodes: Vec<Id>,
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub successors: SmallVec<[BlockId; 2]>,
    /// For a block with one predecessor, how likely that one is to go here.
    pub odds: f32,
    dominator: u32,
    /// A dominator far enough up to make searches logarithmic.
    far_dominator: u32,
    depth: u32,
}

/// A link in the chain that describes the interpreter's frames, innermost first.
#[derive(Clone, PartialEq)]
pub struct State {
    pub part: Part,
    pub values: Vec<Id>,
    pub parent: Option<StateId>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Part {
    /// The values are the locals, the stack, and then the objects that the frame has locked, oldest first.
    Frame(Position),
    /// The values are the fields of the object that `Op::Virtual` with this index stands for.
    Object(u32),
    /// Unless the value is null, it is that object, which has been made already.
    Existing(u32),
    /// An allocation has been moved here from another instruction. It neither finishes this one nor throws in it.
    Replay,
    /// A store to the field at this offset has been put off. The values are the object, what the field should hold, and
    /// what it does.
    Write(i32, Kind),
    /// The value is locked, though no frame has locked it any more.
    Unlock,
    /// The code relies on the int field at this offset of the first value being the second.
    Unchanged(i32),
    /// The value is a new object that will be stored into without barriers.
    Cover,
    /// So many elements at the start of the new array need not be zeroed.
    Filled,
    /// The value is such an array, which has yet to be filled.
    Unfilled,
}

impl Part {
    pub fn may_use_reserved_stack(self) -> bool {
        matches!(self, Part::Frame(at) if at.method.may_use_reserved_stack())
    }
}

/// Before an instruction or, for a caller and for the state of a call, within it with its arguments popped.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Position {
    pub method: &'static Method,
    pub bci: u32,
    pub locks: u8,
    /// A bit for each lock that was never taken, because the thread holds it already.
    pub nested_locks: u32,
}

/// An allocation that has been removed, and is made only if compiled code is left.
#[derive(Clone)]
pub struct VirtualObject {
    pub class: &'static Class,
    pub form: Form,
    pub fields: Vec<(i32, Kind)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Instance,
    Array,
    /// The result of `valueOf`, which may have to come from the library's cache.
    Box,
    /// It has no fields here, and its one value is its vector.
    Wrapper(Wrapper),
}

/// What nodes refer to by index, and so outlives the rebuilding of a graph.
#[derive(Default)]
pub struct Tables {
    pub objects: Vec<VirtualObject>,
    /// For each key of a jump table, the number of its successor.
    pub jumps: Vec<Vec<u32>>,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub states: Vec<State>,
    pub tables: Tables,
    floating: FxHashMap<(Op, Ty), Id>,
}

impl Graph {
    pub fn new(tables: Tables, expected_nodes: usize) -> Graph {
        let (nodes, blocks) = (Vec::with_capacity(expected_nodes), vec![Block::default()]);
        let mut graph = Graph { nodes, blocks, states: Vec::new(), tables, floating: FxHashMap::default() };
        graph.floating(Op::Constant(0), Ty::Void, Stamp::of(Ty::Void));
        graph
    }

    /// A node that the caller must still put into the block's lists.
    pub fn create(&mut self, block: BlockId, op: Op, ty: Ty, inputs: &[Id], state: Option<StateId>) -> Id {
        self.nodes.push(Node { op, ty, inputs: Inputs::from_slice(inputs), state, block, stamp: Stamp::of(ty) });
        Id(self.nodes.len() as u32 - 1)
    }

    /// Adds a node to a finished block, just before its terminator.
    pub fn insert(&mut self, block: BlockId, op: Op, ty: Ty, inputs: &[Id], state: Option<StateId>) -> Id {
        let id = self.create(block, op, ty, inputs, state);
        self.place(block, id);
        id
    }

    /// [`Graph::insert`] for an operation with a constant on the right.
    pub fn insert_binary(&mut self, block: BlockId, op: Binary, a: Id, constant: i64) -> Id {
        let b = self.constant(if op.is_shift() { Ty::Int } else { self[a].ty }, constant);
        self.insert(block, Op::Binary(op), self[a].ty, &[a, b], None)
    }

    /// Moves a node, which the caller takes out of its old block, up to the end of another. What was known of its inputs
    /// there may have followed from tests that it now precedes.
    pub fn move_up(&mut self, id: Id, block: BlockId) {
        let Node { op, ty, ref inputs, stamp, .. } = self[id];
        self[id].stamp = self.computed_stamp(op, ty, inputs).unwrap_or(stamp);
        self.place(block, id);
    }

    fn place(&mut self, block: BlockId, id: Id) {
        self[id].block = block;
        let nodes = &mut self[block].nodes;
        nodes.insert(nodes.len() - 1, id);
    }

    pub fn add_phi(&mut self, block: BlockId, ty: Ty, inputs: &[Id]) -> Id {
        let phi = self.create(block, Op::Phi, ty, inputs, None);
        self[block].phis.push(phi);
        phi
    }

    pub fn floating(&mut self, op: Op, ty: Ty, stamp: Stamp) -> Id {
        if let Some(&id) = self.floating.get(&(op, ty)) {
            return id;
        }
        let id = self.create(BlockId::ENTRY, op, ty, &[], None);
        self[id].stamp = stamp;
        self.floating.insert((op, ty), id);
        id
    }

    /// Floating-point constants are given as their bits, and null as zero.
    pub fn constant(&mut self, ty: Ty, value: i64) -> Id {
        let value = if ty.is_wide() { value } else { i64::from(value as i32) };
        let stamp = if ty.is_floating() { Stamp::of(ty) } else { Stamp::range(value, value) };
        self.floating(Op::Constant(value), ty, stamp)
    }

    pub fn class(&mut self, class: &'static Class) -> Id {
        self.floating(Op::Class(class), Ty::Int, Stamp::range(1, i32::MAX.into()))
    }

    #[inline]
    pub fn value_of(&self, id: Id) -> Option<i64> {
        if let Op::Constant(value) = self[id].op { Some(value) } else { None }
    }

    /// Splits off a constant addend.
    pub fn addends(&self, id: Id) -> (Id, i64) {
        match (self[id].op, &self[id].inputs[..]) {
            (Op::Binary(Binary::Add), &[a, b]) if !self[id].ty.is_floating() => {
                self.value_of(b).map_or((id, 0), |addend| (a, addend))
            }
            _ => (id, 0),
        }
    }

    pub fn add_state(&mut self, state: State) -> StateId {
        self.states.push(state);
        StateId(self.states.len() as u32 - 1)
    }

    /// Puts a link before the node's state, if it has one.
    pub fn add_link(&mut self, node: Id, part: Part, values: &[Id]) {
        if let parent @ Some(_) = self[node].state {
            self[node].state = Some(self.add_state(State { part, values: values.to_vec(), parent }));
        }
    }

    pub fn chain(&self, state: Option<StateId>) -> impl Iterator<Item = StateId> {
        std::iter::successors(state, |&state| self[state].parent)
    }

    /// Where the innermost frame of a state stands.
    pub fn position(&self, state: StateId) -> Position {
        let frame = |link: StateId| if let Part::Frame(position) = self[link].part { Some(position) } else { None };
        self.chain(Some(state)).find_map(frame).expect("a state has a frame")
    }

    pub fn terminator(&self, block: BlockId) -> Id {
        *self[block].nodes.last().expect("a finished block")
    }

    pub fn is_loop_header(&self, block: BlockId) -> bool {
        self[block].predecessors.len() == 2 && self[self[block].nodes[0]].op == Op::Poll
    }

    /// How many nodes lie in blocks.
    pub fn size(&self) -> usize {
        let reachable =
            self.blocks.iter().filter(|block| !block.predecessors.is_empty()).chain([&self[BlockId::ENTRY]]);
        // A barrier counts as a part of its store.
        reachable.flat_map(|block| &block.nodes).filter(|&&id| !matches!(self[id].op, Op::WriteBarrier(_))).count()
    }

    pub fn has_calls(&self, cfg: &Cfg) -> bool {
        let mut nodes = cfg.order.iter().flat_map(|&block| &self[block].nodes);
        nodes.any(|&id| matches!(self[id].op, Op::Call(callee) if !callee.is_leaf()))
    }

    /// Which input of `to`'s phis comes from `from`.
    pub fn edge_index(&self, from: BlockId, to: BlockId) -> usize {
        self[to].predecessors.iter().position(|&block| block == from).expect("an edge")
    }

    pub fn add_block(&mut self, dominator: BlockId) -> BlockId {
        let block = BlockId(self.blocks.len() as u32);
        self.blocks.push(Block { odds: 1.0, ..Block::default() });
        self.set_dominator(block, dominator);
        block
    }

    /// After blocks have been put in between others.
    pub fn find_dominators(&mut self) {
        for block in cfg::reverse_postorder(self).into_iter().skip(1) {
            let forward = self[block].predecessors.iter().take(if self.is_loop_header(block) { 1 } else { usize::MAX });
            let dominator = forward.copied().reduce(|a, b| self.common_dominator(a, b));
            self.set_dominator(block, dominator.expect("a reachable block"));
        }
    }

    fn set_dominator(&mut self, block: BlockId, dominator: BlockId) {
        let depth_of = |block: u32| self.blocks[block as usize].depth;
        let (depth, far) = (self[dominator].depth, self[dominator].far_dominator);
        let farther = self.blocks[far as usize].far_dominator;
        let far_dominator =
            if depth - depth_of(far) == depth_of(far) - depth_of(farther) { farther } else { dominator.0 };
        let block = &mut self[block];
        (block.dominator, block.far_dominator, block.depth) = (dominator.0, far_dominator, depth + 1);
    }

    pub fn connect(&mut self, from: BlockId, to: BlockId) {
        self[from].successors.push(to);
        self[to].predecessors.push(from);
    }

    #[inline]
    pub fn dominates(&self, upper: BlockId, mut lower: BlockId) -> bool {
        let depth = self[upper].depth;
        while self[lower].depth > depth {
            let far = BlockId(self[lower].far_dominator);
            lower = if self[far].depth >= depth { far } else { BlockId(self[lower].dominator) };
        }
        lower == upper
    }

    /// The entry is its own.
    pub fn dominator(&self, block: BlockId) -> BlockId {
        BlockId(self[block].dominator)
    }

    /// Whether the node is a call whose exceptions go to a handler in this graph.
    pub fn is_caught(&self, id: Id) -> bool {
        matches!(self[self[id].block].nodes[..], [.., call, end] if call == id && self[end].op == Op::Catch)
    }

    /// Whether the value has been computed by the end of the block. A call's block dominates its handler too, where there
    /// is no result.
    pub fn reaches(&self, value: Id, block: BlockId) -> bool {
        let home = self[value].block;
        self.dominates(if self.is_caught(value) { self[home].successors[0] } else { home }, block)
    }

    /// Whether the value has been computed whenever the node is reached.
    pub fn precedes(&self, value: Id, node: Id) -> bool {
        let (from, to) = (self[value].block, self[node].block);
        if from != to || self[value].op == Op::Phi || self[value].op.is_floating() {
            return self.reaches(value, to);
        }
        self[to].nodes.iter().take_while(|&&id| id != node).any(|&id| id == value)
    }

    pub fn common_dominator(&self, mut a: BlockId, b: BlockId) -> BlockId {
        while !self.dominates(a, b) {
            let far = BlockId(self[a].far_dominator);
            a = if self.dominates(far, b) { BlockId(self[a].dominator) } else { far };
        }
        a
    }

    /// Rewrites every use.
    pub fn substitute(&mut self, replacements: &Replacements) {
        let inputs = self.nodes.iter_mut().flat_map(|node| &mut node.inputs);
        for value in inputs.chain(self.states.iter_mut().flat_map(|state| &mut state.values)) {
            *value = replacements.resolve(*value);
        }
    }

    /// How many nodes take each value as an input. A value that any state mentions counts as used twice more.
    pub fn use_counts(&self, cfg: &Cfg) -> Vec<u32> {
        let mut counts = vec![0; self.nodes.len()];
        let mut seen = vec![false; self.states.len()];
        for &id in cfg.order.iter().flat_map(|&block| self[block].phis.iter().chain(&self[block].nodes)) {
            self[id].inputs.iter().for_each(|input| counts[input.index()] += 1);
            for link in self.chain(self[id].state).take_while(|link| !std::mem::replace(&mut seen[link.index()], true))
            {
                self[link].values.iter().for_each(|value| counts[value.index()] += 2);
            }
        }
        counts
    }
}

/// Values that give way to others, perhaps in several steps.
#[derive(Default)]
pub struct Replacements(Vec<Id>);

impl Replacements {
    pub fn set(&mut self, old: Id, new: Id) {
        if self.0.len() <= old.index() {
            self.0.resize(old.index() + 1, Id::NONE);
        }
        self.0[old.index()] = new;
    }

    #[inline]
    pub fn resolve(&self, mut id: Id) -> Id {
        while let Some(&next) = self.0.get(id.index()).filter(|&&next| next != Id::NONE) {
            id = next;
        }
        id
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
