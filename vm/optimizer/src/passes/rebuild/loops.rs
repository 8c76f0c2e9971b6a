//! Copying loops: as they are, or with iterations or versions written out before them.

use super::Copier;
use crate::editor::{Check, Effects, Host};
use crate::ir::*;
use crate::passes::counted::Counted;

/// That the loop which follows an unrolled one goes round.
const LEFTOVER_ODDS: f32 = 0.6;

pub enum Repetition {
    /// So many iterations come before the loop. If their tests fold, nothing is left of it.
    Peel(usize),
    /// There is a version of the loop for each outcome of this `If`, whose operands are invariant.
    Unswitch(Id),
    /// A loop that does several iterations at a time comes before the original, which does the rest.
    Unroll(Unrolling),
}

pub struct Unrolling {
    pub counted: Counted,
    pub factor: usize,
    /// That the unrolled loop goes round.
    pub odds: f32,
}

impl<H: Host> Copier<'_, H> {
    /// The header's phis have their first values. The other blocks of the last version are left to the caller.
    pub(super) fn copy_loop(&mut self, header: BlockId) {
        let it = &self.cfg.loops[self.cfg.loop_of(header).expect("a header lies in its loop")];
        let effects = Effects::of(self.old, &it.blocks);
        let mut polls = true;
        match self.reshaping.loops.get(&header) {
            Some(&Repetition::Peel(count)) => self.copy_iterations(it, count),
            Some(&Repetition::Unswitch(test)) => self.unswitch(it, test, &effects),
            Some(Repetition::Unroll(unrolling)) => polls = !self.unroll(it, unrolling, &effects),
            None => {}
        }
        if self.editor.is_reachable() {
            self.headers[header.index()] = Some(self.open_loop(header, &effects));
            if !polls {
                self.editor.effect(Op::Poll, &[], None);
            }
            self.copy_contents(header, usize::from(!polls));
        }
    }

    /// Replaces the entry value of each phi by a new phi.
    fn open_loop(&mut self, block: BlockId, effects: &Effects) -> BlockId {
        let header = self.editor.open_loop(effects);
        for &phi in &self.old[block].phis {
            let copy = self.editor.graph.add_phi(header, self.old[phi].ty, &[self.values[phi.index()]]);
            self.editor.graph[copy].stamp = self.old[phi].stamp;
            self.values[phi.index()] = copy;
        }
        self.generation += u32::from(!self.reshaping.is_empty());
        header
    }

    /// Ends the latch. That of an iteration which is written out stays open, with the next values for the phis.
    pub(super) fn go_round(&mut self, header: BlockId) {
        let phis = &self.old[header].phis;
        let values: Vec<Id> = phis.iter().map(|&phi| self.value(self.old[phi].inputs[1])).collect();
        match self.headers[header.index()] {
            Some(copy) => self.editor.close_loop(copy, &values),
            None => {
                let path = self.editor.leave();
                self.send(path, self.old[header].predecessors[1], header);
            }
        }
    }

    /// Without the loop's poll.
    fn copy_iterations(&mut self, it: &Loop, count: usize) {
        self.headers[it.header.index()] = None;
        for _ in 0..count {
            if !self.editor.is_reachable() {
                break;
            }
            self.generation += 1;
            self.copy_contents(it.header, 1);
            it.blocks[1..].iter().for_each(|&block| self.copy_block(block));
            let next = std::mem::take(&mut self.arrivals[it.header.index()]);
            self.enter(it.header, next);
        }
    }

    /// What the variables of a loop stand for now, to go on with after a detour.
    fn save(&self, header: BlockId) -> Vec<(Id, Id)> {
        self.carried.iter().chain(&self.old[header].phis).map(|&id| (id, self.values[id.index()])).collect()
    }

    fn restore(&mut self, saved: Vec<(Id, Id)>) {
        saved.into_iter().for_each(|(id, copy)| self.values[id.index()] = copy);
        self.generation += 1;
    }

    /// In each version the editor knows the outcome of the test.
    fn unswitch(&mut self, it: &Loop, test: Id, effects: &Effects) {
        let (node, saved) = (&self.old[test], self.save(it.header));
        let Op::If(condition) = node.op else { unreachable!("a loop is unswitched on a branch") };
        let check = Check(condition, self.value(node.inputs[0]), self.value(node.inputs[1]));
        let [holds, fails] = self.editor.branch(check, self.old[self.old[node.block].successors[0]].odds);
        if let Some(path) = holds {
            self.editor.resume(path);
            self.headers[it.header.index()] = Some(self.open_loop(it.header, effects));
            self.copy_contents(it.header, 0);
            it.blocks[1..].iter().for_each(|&block| self.copy_block(block));
        }
        self.restore(saved);
        self.editor.merge(fails.into_iter().collect());
    }

    /// Returns whether only a few iterations can be left.
    fn unroll(&mut self, it: &Loop, unrolling: &Unrolling, effects: &Effects) -> bool {
        let &Unrolling { counted, factor, odds } = unrolling;
        let (limit, whole) = (self.value(counted.limit), Stamp::of(self.old[counted.counter].ty));
        let is_finite = !counted.may_wrap(self.editor.stamp(limit), whole);
        // The unrolled body runs while the counter is more than this from the limit.
        let margin = counted.step * (factor as i64 - 1) + counted.ahead;
        let (clamp, end) = if counted.step > 0 { (Binary::Max, whole.low) } else { (Binary::Min, whole.high) };
        let limit = self.editor.binary_with(clamp, limit, end + margin);
        let limit = self.editor.binary_with(Binary::Sub, limit, margin);
        let header = self.open_loop(it.header, effects);
        self.copy_node(self.old[it.header].nodes[0]);
        let (saved, counter) = (self.save(it.header), self.value(counted.counter));
        let (a, b) = if counted.step > 0 { (counter, limit) } else { (limit, counter) };
        let [body, rest] = self.editor.branch(Check(Test::Less.holds(), a, b), odds);
        self.editor.merge(body.into_iter().collect());
        self.known_test = Some((counted.test, counted.body));
        self.copy_iterations(it, factor);
        self.known_test = None;
        let next: Vec<Id> = self.old[it.header].phis.iter().map(|phi| self.values[phi.index()]).collect();
        self.editor.close_loop(header, &next);
        self.restore(saved);
        self.editor.merge(rest.into_iter().collect());
        is_finite && counted.ahead == 0
    }

    /// For the branch that ends the block, if it is the test of the loop which follows an unrolled one.
    pub(super) fn leftover_odds(&self, block: BlockId) -> Option<f32> {
        let header = self.cfg.loops[self.cfg.loop_of(block)?].header;
        let Repetition::Unroll(Unrolling { counted, .. }) = self.reshaping.loops.get(&header)? else { return None };
        let stays = counted.body == Some(self.old[block].successors[0]);
        (counted.test == self.old.terminator(block)).then_some(if stays { LEFTOVER_ODDS } else { 1.0 - LEFTOVER_ODDS })
    }
}
