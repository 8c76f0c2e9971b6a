//! Copies a graph through an [`Editor`], which folds what earlier passes have exposed. Loops are unrolled on the way.

use super::counted::Unrolling;
use crate::constants::Constants;
use crate::editor::{Check, Editor, Effects, Path};
use crate::ir::*;

/// That the loop which follows an unrolled one goes round.
const LEFTOVER_ODDS: f32 = 0.6;

/// The loops that the copy changes.
#[derive(Default)]
pub struct Reshaping<'a> {
    pub unrolled: &'a [Unrolling],
}

pub fn rebuild(old: &mut Graph, cfg: &Cfg, reshaping: Reshaping<'_>, constants: &mut Constants<'_>) -> Graph {
    let Reshaping { unrolled } = reshaping;
    constants.pause();
    let editor = Editor::new(std::mem::take(&mut old.tables), old.nodes.len(), constants);
    let mut copier = Copier {
        old,
        cfg,
        unrolled,
        editor,
        values: vec![Id::NONE; old.nodes.len()],
        states: vec![None; old.states.len()],
        generation: 0,
        arrivals: old.blocks.iter().map(|_| Vec::new()).collect(),
        headers: vec![BlockId::ENTRY; old.blocks.len()],
    };
    copier.copy_nodes(BlockId::ENTRY, 0);
    copier.copy_terminator(BlockId::ENTRY);
    cfg.order[1..].iter().for_each(|&block| copier.copy_block(block));
    copier.editor.graph
}

struct Copier<'a, 'c, 't> {
    old: &'a Graph,
    cfg: &'a Cfg,
    unrolled: &'a [Unrolling],
    editor: Editor<'c, 't>,
    values: Vec<Id>,
    /// The latest copy of each state, which is current if it is of this generation.
    states: Vec<Option<(StateId, u32)>>,
    /// Changes whenever unrolling gives values new copies.
    generation: u32,
    /// The paths that have reached each block, with the numbers of their old edges.
    arrivals: Vec<Vec<(Path, usize)>>,
    /// The copy of each loop header.
    headers: Vec<BlockId>,
}

impl Copier<'_, '_, '_> {
    fn copy_block(&mut self, block: BlockId) {
        let (paths, edges): (Vec<_>, Vec<_>) = std::mem::take(&mut self.arrivals[block.index()]).into_iter().unzip();
        if paths.is_empty() {
            return;
        }
        self.editor.merge(paths);
        for &phi in &self.old[block].phis {
            let inputs: Inputs = edges.iter().map(|&edge| self.value(self.old[phi].inputs[edge])).collect();
            self.values[phi.index()] = self.editor.phi(&inputs);
        }
        if self.old.is_loop_header(block) {
            let it = &self.cfg.loops[self.cfg.loop_of(block).expect("a header lies in its loop")];
            let effects = Effects::of(self.old, &it.blocks);
            match self.unrolled.iter().find(|unrolling| unrolling.header == block) {
                Some(unrolling) if unrolling.is_complete => {
                    self.generation += 1;
                    self.copy_iterations(it, unrolling);
                    // The header runs once more, and its test now leads out.
                    self.copy_nodes(block, 1);
                    let mut exits = self.old[block].successors.iter().filter(|&&next| Some(next) != unrolling.body);
                    return self.arrive(block, *exits.next().expect("an exit"));
                }
                Some(unrolling) => self.unroll(it, unrolling, &effects),
                None => {}
            }
            self.headers[block.index()] = self.open_loop(block, &effects);
        }
        self.copy_nodes(block, 0);
        self.copy_terminator(block);
    }

    /// Replaces the entry value of each phi by a new phi.
    fn open_loop(&mut self, block: BlockId, effects: &Effects) -> BlockId {
        let header = self.editor.open_loop(effects);
        for &phi in &self.old[block].phis {
            let copy = self.editor.graph.add_phi(header, self.old[phi].ty, &[self.values[phi.index()]]);
            self.editor.graph[copy].stamp = self.old[phi].stamp;
            self.values[phi.index()] = copy;
        }
        self.generation += u32::from(!self.unrolled.is_empty());
        header
    }

    fn latch_values(&mut self, header: BlockId) -> Vec<Id> {
        self.old[header].phis.iter().map(|&phi| self.value(self.old[phi].inputs[1])).collect()
    }

    /// Puts a loop that does several iterations at a time before the original, which does the rest.
    fn unroll(&mut self, it: &Loop, unrolling: &Unrolling, effects: &Effects) {
        let limit = self.value(unrolling.limit);
        let (clamp, end) = if unrolling.margin > 0 { (Binary::Max, i32::MIN) } else { (Binary::Min, i32::MAX) };
        let limit = self.editor.binary_with(clamp, limit, i64::from(end) + unrolling.margin);
        let limit = self.editor.binary_with(Binary::Sub, limit, unrolling.margin);
        let header = self.open_loop(it.header, effects);
        self.copy_node(self.old[it.header].nodes[0]);
        let (phis, counter) = (&self.old[it.header].phis, self.value(unrolling.counter));
        let (a, b) = if unrolling.margin > 0 { (counter, limit) } else { (limit, counter) };
        let [body, rest] = self.editor.branch(Check(Test::Less.holds(), a, b), unrolling.odds);
        self.editor.merge(body.into_iter().collect());
        self.copy_iterations(it, unrolling);
        let next: Vec<Id> = phis.iter().map(|phi| self.values[phi.index()]).collect();
        self.editor.close_loop(header, &next);
        self.editor.merge(rest.into_iter().collect());
        phis.iter().zip(&self.editor.graph[header].phis).for_each(|(phi, &copy)| self.values[phi.index()] = copy);
    }

    /// Without the loop's poll and test.
    fn copy_iterations(&mut self, it: &Loop, unrolling: &Unrolling) {
        self.headers[it.header.index()] = BlockId::ENTRY;
        for _ in 0..unrolling.factor {
            self.copy_nodes(it.header, 1);
            match unrolling.body {
                Some(first) => self.arrive(it.header, first),
                None if it.latch != it.header => self.copy_terminator(it.header),
                None => {}
            }
            it.blocks[1..].iter().for_each(|&block| self.copy_block(block));
            if self.editor.is_reachable() {
                let next = self.latch_values(it.header);
                self.old[it.header].phis.iter().zip(next).for_each(|(phi, value)| self.values[phi.index()] = value);
            }
            self.generation += 1;
        }
    }

    fn copy_nodes(&mut self, block: BlockId, skipped: usize) {
        let nodes = &self.old[block].nodes;
        for &id in &nodes[skipped..nodes.len() - 1] {
            if self.editor.is_reachable() {
                self.copy_node(id);
            }
        }
    }

    fn copy_node(&mut self, id: Id) {
        let node = &self.old[id];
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
        let (node, successors) = (&self.old[self.old.terminator(block)], &self.old[block].successors);
        let inputs: Inputs = node.inputs.iter().map(|&input| self.value(input)).collect();
        let odds: Vec<f32> = successors.iter().map(|&next| self.old[next].odds).collect();
        match node.op {
            Op::Goto if self.old.is_loop_header(successors[0]) && self.old[successors[0]].predecessors[1] == block => {
                // While it is being unrolled a loop has no header, and its latch stays open.
                if self.headers[successors[0].index()] != BlockId::ENTRY {
                    let values = self.latch_values(successors[0]);
                    self.editor.close_loop(self.headers[successors[0].index()], &values);
                }
            }
            Op::Goto => self.arrive(block, successors[0]),
            Op::If(condition) => {
                let odds = match self.unrolled.iter().find(|it| it.header == block) {
                    Some(it) if it.body == Some(successors[0]) => LEFTOVER_ODDS,
                    Some(_) => 1.0 - LEFTOVER_ODDS,
                    None => odds[0],
                };
                self.copy_branch(block, Check(condition, inputs[0], inputs[1]), odds)
            }
            Op::Jump(_) | Op::Catch => {
                for (path, next) in self.editor.split(node.op, &inputs, &odds).into_iter().zip(successors) {
                    self.arrivals[next.index()].push((path, 0));
                }
            }
            op => {
                let state = node.state.map(|state| self.state(state));
                self.editor.end(op, &inputs, state);
            }
        }
    }

    fn copy_branch(&mut self, block: BlockId, check: Check, odds: f32) {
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
        for (path, next) in self.editor.branch(check, odds).into_iter().zip(successors) {
            self.arrivals[next.index()].extend(path.map(|path| (path, 0)));
        }
    }

    fn arrive(&mut self, from: BlockId, to: BlockId) {
        let edge = self.old.edge_index(from, to);
        self.arrivals[to.index()].extend(self.editor.leave().map(|path| (path, edge)));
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
