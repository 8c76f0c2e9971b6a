//! Jump threading: a path that knows how the tests after a merge will go gets its own copy of them.
//!
//! A switch on strings or patterns is two switches with such a merge between. Besides the tests, threading saves the
//! phis, and an object that would have met null there can stay virtual.

use super::rebuild::Reshaping;
use crate::ir::*;

/// For all copies of one block, not counting the nodes that will fold.
const MOST_COPIED_NODES: usize = 32;
const LEAST_FREQUENCY: f32 = 0.05;
/// How many merges may lie between a value and its test.
const DEEPEST: usize = 3;

/// Leaves out the loops that are copied already.
pub fn thread_jumps(graph: &Graph, cfg: &Cfg, reshaping: &mut Reshaping) {
    for &block in cfg.order.iter().filter(|&&block| !graph[block].phis.is_empty()) {
        let mut around = std::iter::successors(cfg.loop_of(block), |&inner| cfg.loops[inner].parent);
        let is_copied = around.any(|it| reshaping.loops.contains_key(&cfg.loops[it].header));
        if let Some(question) = Question::ending(graph, block)
            && cfg.frequency(block) >= LEAST_FREQUENCY
            && !is_copied
        {
            let mut threader = Threader { graph, cfg, reshaping, question };
            if threader.thread_merge(block, question.subject, 0) {
                threader.thread_successors(block, graph[block].predecessors.len());
            }
        }
    }
}

/// A test of a value against constants.
#[derive(Clone, Copy)]
struct Question {
    subject: Id,
    asks_class: bool,
    /// What the value itself is compared with.
    other: Option<Stamp>,
}

impl Question {
    fn ending(graph: &Graph, block: BlockId) -> Option<Question> {
        let branch = &graph[graph.terminator(block)];
        let (tested, other) = match (branch.op, &branch.inputs[..]) {
            (Op::If(condition), &[tested, other] | &[other, tested]) if graph[other].op.is_floating() => {
                (tested, matches!(condition.test, Test::Equal | Test::Less).then_some(graph[other].stamp))
            }
            (Op::Jump(_), &[key]) => (key, None),
            _ => return None,
        };
        let asks_class = graph[tested].op == Op::ClassOf;
        let subject = if asks_class { graph[tested].inputs[0] } else { graph.addends(tested).0 };
        Some(Question { subject, asks_class, other: other.filter(|_| subject == tested) })
    }

    fn is_answered_by(self, value: &Node) -> bool {
        let stamp = value.stamp;
        value.op.is_floating()
            || self.asks_class && stamp.exact
            || self.other.is_some_and(|other| stamp.high < other.low || stamp.low > other.high)
    }
}

struct Threader<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    reshaping: &'a mut Reshaping,
    question: Question,
}

impl Threader<'_> {
    /// Whether `phi` is one of the block's, and some edges to that are threaded.
    fn thread_merge(&mut self, block: BlockId, phi: Id, depth: usize) -> bool {
        let (graph, sources) = (self.graph, &self.graph[block].predecessors);
        if graph[phi].op != Op::Phi || graph[phi].block != block || !self.may_copy(block, sources.len()) {
            return false;
        }
        let mut edges = 0;
        for (edge, (&input, &from)) in graph[phi].inputs.iter().zip(sources).enumerate().take(u64::BITS as usize) {
            let may_go_on = depth < DEEPEST && self.cfg.loop_of(from) == self.cfg.loop_of(block);
            if self.question.is_answered_by(&graph[input]) || may_go_on && self.thread_merge(from, input, depth + 1) {
                edges |= 1 << edge;
            }
        }
        if edges != 0 {
            self.reshaping.threads.insert(block, edges);
        }
        edges != 0
    }

    /// The paths stay apart for further tests of the same value.
    fn thread_successors(&mut self, block: BlockId, copies: usize) {
        for &next in &self.graph[block].successors {
            let asks_again = Question::ending(self.graph, next).is_some_and(|it| it.subject == self.question.subject);
            if asks_again && self.may_copy(next, copies) {
                self.reshaping.threads.insert(next, 1);
                self.thread_successors(next, copies);
            }
        }
    }

    fn may_copy(&self, block: BlockId, copies: usize) -> bool {
        let graph = self.graph;
        let nodes = || graph[block].nodes[..graph[block].nodes.len() - 1].iter();
        let stays = |&&id: &&Id| graph[id].op != Op::Checkpoint && graph.addends(id).0 != self.question.subject;
        let is_heavy = |&id: &Id| matches!(graph[id].op, Op::Poll | Op::Call(_) | Op::Lock | Op::Unlock);
        nodes().filter(stays).count() * copies <= MOST_COPIED_NODES && !nodes().any(is_heavy)
    }
}
