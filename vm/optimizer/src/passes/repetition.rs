//! Which loops are copied more than once, and how: flattened, peeled, unswitched or unrolled.

use super::counted::{self, Counted};
use super::rebuild::{Repetition, Reshaping, Unrolling};
use crate::ir::*;

/// No loop is copied in a graph of more nodes.
const LARGEST_GRAPH: usize = 4000;
const FLATTENED_NODES: usize = 240;
const MOST_FLATTENED: i64 = 10;
/// The largest loop that is peeled or unswitched.
const DOUBLED_NODES: usize = 200;
/// For each run of the method, how often a loop must go round for that.
const LEAST_FREQUENCY: f32 = 2.0;
/// Unrolling aims at a body of this many nodes.
const UNROLLED_NODES: usize = 64;
const MOST_UNROLLED: usize = 8;
/// So much work may be done between polls.
const UNPOLLED_NODES: i64 = 1 << 16;
/// Zeroing a longer one is more work than its nodes tell.
const LONGEST_UNPOLLED_ARRAY: i64 = 64;

/// Loops of a few iterations are written out. The counter becomes constants, which lets small arrays be replaced.
pub fn flatten(graph: &Graph, cfg: &Cfg) -> Reshaping {
    plan(graph, cfg, |index, it| {
        let counted = it.is_innermost.then(|| Counted::find(graph, cfg, index))??;
        graph.value_of(counted.start).and(graph.value_of(counted.limit)).and(counted.body)?;
        let count = counted.most_iterations(graph).filter(|&count| count <= MOST_FLATTENED)? as usize;
        // The header runs once more, and its test then leads out.
        (count * size(graph, it) <= FLATTENED_NODES && cfg.frequency(it.preheader) >= 0.1)
            .then_some(Repetition::Peel(count + 1))
    })
}

/// A loop whose variable holds a new object from the second iteration on need not allocate it, once the first is apart.
pub fn peel_for_objects(graph: &Graph, cfg: &Cfg) -> Reshaping {
    let is_new = |id: Id| matches!(graph[id].op, Op::New(_) | Op::NewArray(_) | Op::Box(_));
    plan(graph, cfg, |index, it| {
        let is_renewed = |&phi: &Id| {
            let [first, next] = [0, 1].map(|edge| graph[phi].inputs[edge]);
            let escapes = |node: &Node| match node.op {
                Op::Store(_) => [phi, next].contains(&node.inputs[2]),
                op => matches!(op, Op::Call(_)) && node.inputs.iter().any(|it| [phi, next].contains(it)),
            };
            !is_new(first)
                && is_new(next)
                && cfg.contains(index, graph[next].block)
                && !usual(graph, cfg, it).any(escapes)
        };
        (is_worth_doubling(graph, cfg, it) && graph[it.header].phis.iter().any(is_renewed))
            .then_some(Repetition::Peel(1))
    })
}

/// Takes invariant tests out of loops, once hoisting has moved their operands.
pub fn specialize(graph: &Graph, cfg: &Cfg) -> Reshaping {
    plan(graph, cfg, |index, it| {
        if !is_worth_doubling(graph, cfg, it) || usual(graph, cfg, it).any(|node| is_real_call(node.op)) {
            return None;
        }
        let is_invariant = |id: &Id| !cfg.contains(index, graph[*id].block);
        // Such as a variable that says whether this is the first iteration.
        let is_settled =
            |id: &Id| graph[*id].op == Op::Phi && graph[*id].block == it.header && is_invariant(&graph[*id].inputs[1]);
        let is_fixed = |node: &Node| node.inputs.iter().all(is_invariant);
        let leaves = |node: &Node| graph[node.block].successors.iter().any(|&next| !cfg.contains(index, next));
        // A check that has passed once will again. One that is still a guard has failed before the loop.
        let folds_after_first = |node: &Node| match node.op {
            Op::Guard(..) => is_fixed(node) && graph.dominates(node.block, it.latch),
            Op::If(_) if is_fixed(node) => leaves(node) && graph.dominates(node.block, it.latch),
            Op::If(_) => node.inputs.iter().all(|it| graph[*it].op.is_floating() || is_settled(it)),
            _ => false,
        };
        if usual(graph, cfg, it).any(folds_after_first) {
            return Some(Repetition::Peel(1));
        }
        let branch = usual(graph, cfg, it).find(|node| matches!(node.op, Op::If(_)) && is_fixed(node))?;
        Some(Repetition::Unswitch(graph.terminator(branch.block)))
    })
}

pub fn unroll(graph: &Graph, cfg: &Cfg, counted: &Counted) -> Option<Repetition> {
    let it = &cfg.loops[counted.index];
    let is_heavy = |node: &Node| match node.op {
        // These merge with those of the next iteration.
        Op::Lock => cfg.contains(counted.index, graph[node.inputs[0]].block),
        op => matches!(op, Op::Call(_)) || op.may_collect() && op != Op::Poll,
    };
    let iterations = cfg.iterations(it);
    let most = (UNROLLED_NODES / size(graph, it)).min(iterations as usize / 4).min(MOST_UNROLLED);
    if most < 2 || nodes(graph, it).any(is_heavy) {
        return None;
    }
    let factor = 1 << most.ilog2();
    Some(Repetition::Unroll(Unrolling { counted: *counted, factor, odds: 1.0 - factor as f32 / iterations }))
}

/// Takes the state from the poll of each loop that is sure to be short, which then does not poll. Nothing can be hoisted
/// from it afterwards.
pub fn remove_polls(graph: &mut Graph, cfg: &Cfg) {
    for counted in counted::innermost(graph, cfg) {
        let it = &cfg.loops[counted.index];
        let is_short =
            counted.most_iterations(graph).is_some_and(|most| most <= UNPOLLED_NODES / size(graph, it) as i64);
        let may_be_slow = |node: &Node| match node.op {
            Op::NewArray(_) => graph[node.inputs[0]].stamp.high > LONGEST_UNPOLLED_ARRAY,
            op => matches!(op, Op::Call(_)),
        };
        if is_short && !nodes(graph, it).any(may_be_slow) {
            let poll = graph[it.header].nodes[0];
            graph[poll].state = None;
        }
    }
}

/// Asks about inner loops first, and not about those around one that is copied.
fn plan(graph: &Graph, cfg: &Cfg, choose: impl Fn(usize, &Loop) -> Option<Repetition>) -> Reshaping {
    let mut reshaping = Reshaping::default();
    if cfg.loops.is_empty() || graph.size() > LARGEST_GRAPH {
        return reshaping;
    }
    let mut is_taken = vec![false; cfg.loops.len()];
    for (index, it) in cfg.loops.iter().enumerate() {
        // The block where an exception arrives cannot become a merge.
        let catches_outside = |&block: &BlockId| {
            graph[graph.terminator(block)].op == Op::Catch && !cfg.contains(index, graph[block].successors[1])
        };
        if !is_taken[index]
            && let Some(repetition) = choose(index, it).filter(|_| !it.blocks.iter().any(catches_outside))
        {
            reshaping.loops.insert(it.header, repetition);
            is_taken[index] = true;
        }
        if let Some(parent) = it.parent {
            is_taken[parent] |= is_taken[index];
        }
    }
    reshaping
}

fn is_worth_doubling(graph: &Graph, cfg: &Cfg, it: &Loop) -> bool {
    cfg.iterations(it) >= 3.0 && cfg.frequency(it.header) >= LEAST_FREQUENCY && size(graph, it) <= DOUBLED_NODES
}

fn is_real_call(op: Op) -> bool {
    matches!(op, Op::Call(callee) if !callee.is_leaf())
}

fn nodes<'g>(graph: &'g Graph, it: &'g Loop) -> impl Iterator<Item = &'g Node> {
    it.blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&id| &graph[id])
}

/// The nodes that run in most iterations.
fn usual<'g>(graph: &'g Graph, cfg: &'g Cfg, it: &'g Loop) -> impl Iterator<Item = &'g Node> {
    nodes(graph, it).filter(|node| cfg.frequency(node.block) >= 0.5 * cfg.frequency(it.header))
}

fn size(graph: &Graph, it: &Loop) -> usize {
    nodes(graph, it).filter(|node| !matches!(node.op, Op::KeepAlive | Op::Checkpoint)).count() + it.blocks.len()
}
