//! Copies a graph through an [`Editor`], which folds what earlier passes have exposed.
//!
//! Some regions are copied more than once on the way: loops that are peeled, unswitched or unrolled, and merges that are
//! threaded. A value that is used outside its region then has several copies. Each path *carries* those that it has
//! passed, and they get phis where paths meet.

mod carried;
mod loops;

pub use loops::{Repetition, Unrolling};

use crate::editor::{Check, Editor, Host, Path};
use crate::ir::*;
use rustc_hash::FxHashMap;
use std::iter::zip;

/// What the copy changes. No two regions overlap.
#[derive(Default)]
pub struct Reshaping {
    /// By header.
    pub loops: FxHashMap<BlockId, Repetition>,
    /// Blocks, each with a bit for the edges that get a copy of it to themselves.
    pub threads: FxHashMap<BlockId, u64>,
}

impl Reshaping {
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty() && self.threads.is_empty()
    }
}

pub fn rebuild(old: &mut Graph, cfg: &Cfg, reshaping: &Reshaping, constants: &mut impl Host) -> Graph {
    let editor = Editor::new(std::mem::take(&mut old.tables), old.nodes.len(), constants);
    let mut copier = Copier {
        old,
        cfg,
        reshaping,
        editor,
        values: vec![Id::NONE; old.nodes.len()],
        carried: carried::find(old, cfg, reshaping),
        states: vec![None; old.states.len()],
        generation: 0,
        arrivals: old.blocks.iter().map(|_| Vec::new()).collect(),
        headers: vec![None; old.blocks.len()],
        known_test: None,
    };
    copier.copy_contents(BlockId::ENTRY, 0);
    cfg.order[1..].iter().for_each(|&block| copier.copy_block(block));
    copier.editor.graph
}

struct Copier<'a, H> {
    old: &'a Graph,
    cfg: &'a Cfg,
    reshaping: &'a Reshaping,
    editor: Editor<'a, H>,
    values: Vec<Id>,
    carried: Vec<Id>,
    /// The latest copy of each state, which is current if it is of this generation.
    states: Vec<Option<(StateId, u32)>>,
    /// Changes whenever values get other copies.
    generation: u32,
    arrivals: Vec<Vec<Arrival>>,
    /// The copy of each loop header. While an iteration is being written out there is none.
    headers: Vec<Option<BlockId>>,
    /// The test that the iterations being written out are sure to pass, and where it leads if it is a branch.
    known_test: Option<(Id, Option<BlockId>)>,
}

/// A path that has reached a block.
struct Arrival {
    path: Path,
    /// The number of the old edge.
    edge: usize,
    /// The copies of the carried values, and then of the inputs of the block's phis.
    values: Inputs,
}

impl<H: Host> Copier<'_, H> {
    fn copy_block(&mut self, block: BlockId) {
        let mut arrivals = std::mem::take(&mut self.arrivals[block.index()]);
        if let Some(edges) = self.reshaping.threads.get(&block) {
            for arrival in arrivals.extract_if(.., |it| edges.unbounded_shr(it.edge as u32) & 1 != 0) {
                self.enter(block, vec![arrival]);
                self.copy_contents(block, 0);
            }
        }
        if !self.enter(block, arrivals) {
            return;
        }
        if self.old.is_loop_header(block) { self.copy_loop(block) } else { self.copy_contents(block, 0) }
    }

    /// Goes on where the paths meet, if there are any.
    fn enter(&mut self, block: BlockId, arrivals: Vec<Arrival>) -> bool {
        if arrivals.is_empty() {
            return false;
        }
        let (paths, values): (Vec<_>, Vec<_>) = arrivals.into_iter().map(|it| (it.path, it.values)).unzip();
        self.editor.merge(paths);
        for (position, &id) in self.carried.iter().chain(&self.old[block].phis).enumerate() {
            let inputs: Inputs = values.iter().map(|values| values[position]).collect();
            let copy = self.editor.phi(&inputs);
            let earlier = std::mem::replace(&mut self.values[id.index()], copy);
            self.generation += u32::from(earlier != copy && !self.reshaping.is_empty());
        }
        self.generation += u32::from(self.reshaping.threads.contains_key(&block));
        true
    }

    fn copy_contents(&mut self, block: BlockId, skipped: usize) {
        let nodes = &self.old[block].nodes;
        for &id in &nodes[skipped..nodes.len() - 1] {
            if self.editor.is_reachable() {
                self.copy_node(id);
            }
        }
        self.copy_terminator(block);
    }

    fn copy_node(&mut self, id: Id) {
        let node = &self.old[id];
        if self.known_test == Some((id, None)) {
            return;
        }
        let inputs: Inputs = node.inputs.iter().map(|&input| self.value(input)).collect();
        let state = node.state.map(|state| self.state(state));
        match (node.op, state) {
            (Op::Guard(condition, trap), Some(state)) => {
                self.editor.guard(Check(condition, inputs[0], inputs[1]), trap, state);
            }
            _ => self.values[id.index()] = self.editor.add(node.op, node.ty, &inputs, state, node.stamp),
        }
    }

    fn copy_terminator(&mut self, block: BlockId) {
        if !self.editor.is_reachable() {
            return;
        }
        let id = self.old.terminator(block);
        let (node, successors) = (&self.old[id], &self.old[block].successors);
        let inputs: Inputs = node.inputs.iter().map(|&input| self.value(input)).collect();
        match node.op {
            Op::Goto if self.old.is_loop_header(successors[0]) && self.old[successors[0]].predecessors[1] == block => {
                self.go_round(successors[0])
            }
            Op::Goto => self.arrive(block, successors[0]),
            Op::If(_) if let Some((_, Some(body))) = self.known_test.filter(|&(test, _)| test == id) => {
                self.arrive(block, body)
            }
            Op::If(condition) => self.copy_branch(block, Check(condition, inputs[0], inputs[1])),
            Op::Jump(index) if let Some(next) = self.chosen_case(index, inputs[0]) => {
                self.arrive(block, successors[next])
            }
            Op::Jump(_) | Op::Catch => {
                let odds: Vec<f32> = successors.iter().map(|&next| self.old[next].odds).collect();
                for (path, &next) in zip(self.editor.split(node.op, &inputs, &odds), successors) {
                    self.send(Some(path), block, next);
                }
            }
            op => {
                let state = node.state.map(|state| self.state(state));
                self.editor.end(op, &inputs, state);
            }
        }
    }

    fn chosen_case(&self, table: u32, key: Id) -> Option<usize> {
        let key = usize::try_from(self.editor.stamp(key).single()?).ok()?;
        self.editor.graph.tables.jumps[table as usize].get(key).map(|&number| number as usize)
    }

    fn copy_branch(&mut self, block: BlockId, check: Check) {
        let successors = &self.old[block].successors;
        for (side, other) in [(0, check.negated()), (1, check)] {
            let mut nodes = self.old[successors[side]].nodes.iter().map(|&id| &self.old[id]);
            let first = nodes.find(|node| node.op != Op::Checkpoint).expect("a terminator");
            if let (Op::Deoptimize(trap), Some(state)) = (first.op, first.state) {
                let state = self.state(state);
                self.editor.guard(other, trap, state);
                return self.arrive(block, successors[1 - side]);
            }
        }
        let odds = self.leftover_odds(block).unwrap_or(self.old[successors[0]].odds);
        for (path, &next) in zip(self.editor.branch(check, odds), successors) {
            self.send(path, block, next);
        }
    }

    fn arrive(&mut self, from: BlockId, to: BlockId) {
        let path = self.editor.leave();
        self.send(path, from, to);
    }

    fn send(&mut self, path: Option<Path>, from: BlockId, to: BlockId) {
        let Some(path) = path else { return };
        let (old, edge) = (self.old, self.old.edge_index(from, to));
        let mut values: Inputs = self.carried.iter().map(|id| self.values[id.index()]).collect();
        values.extend(old[to].phis.iter().map(|&phi| self.value(old[phi].inputs[edge])));
        self.arrivals[to.index()].push(Arrival { path, edge, values });
    }

    fn value(&mut self, id: Id) -> Id {
        let node = &self.old[id];
        if self.values[id.index()] == Id::NONE && id != Id::NONE && node.op.is_floating() {
            self.values[id.index()] = self.editor.graph.floating(node.op, node.ty, node.stamp);
        }
        self.values[id.index()]
    }

    fn state(&mut self, id: StateId) -> StateId {
        let earlier = self.states[id.index()];
        if let Some((copy, _)) = earlier.filter(|&(_, generation)| generation == self.generation) {
            return copy;
        }
        let old = &self.old[id];
        let values = old.values.iter().map(|&value| self.value(value)).collect();
        let state = State { part: old.part, values, parent: old.parent.map(|parent| self.state(parent)) };
        let unchanged = earlier.map(|(copy, _)| copy).filter(|&copy| self.editor.graph[copy] == state);
        let copy = unchanged.unwrap_or_else(|| self.editor.graph.add_state(state));
        self.states[id.index()] = Some((copy, self.generation));
        copy
    }
}
