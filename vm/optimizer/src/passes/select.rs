//! Turns short branches that are hard to predict into conditional moves.

use crate::ir::*;

/// Below these odds for its rarer side, a branch is predicted well enough.
const LEAST_ODDS: f32 = 0.15;
const MOST_WORK: usize = 5;

/// Whether anything changed.
pub fn convert_branches(graph: &mut Graph, cfg: &Cfg) -> bool {
    cfg.order.iter().rev().filter(|&&block| convert(graph, block).is_some()).count() > 0
}

fn convert(graph: &mut Graph, block: BlockId) -> Option<()> {
    let branch = graph.terminator(block);
    let (Op::If(condition), &[yes, no]) = (graph[branch].op, &graph[block].successors[..]) else { return None };
    let (&[merge], true) = (&graph[yes].successors[..], graph[yes].successors == graph[no].successors) else {
        return None;
    };
    let [from_yes, from_no] = [yes, no].map(|arm| graph.edge_index(arm, merge));
    let moved: Vec<Id> =
        [yes, no].iter().flat_map(|&arm| &graph[arm].nodes[..graph[arm].nodes.len() - 1]).copied().collect();
    let choice = |phi: Id| [from_yes, from_no].map(|edge| graph[phi].inputs[edge]);
    let chosen: Vec<Id> = graph[merge].phis.iter().copied().filter(|&phi| choice(phi)[0] != choice(phi)[1]).collect();
    let is_free = moved.is_empty() && chosen.iter().flat_map(|&phi| choice(phi)).all(|it| graph.value_of(it).is_some());
    let (a, b) = (graph[branch].inputs[0], graph[branch].inputs[1]);
    // Vectors can find an extreme, but cannot take a branch.
    let is_extreme = |&phi: &Id| condition.test == Test::Less && [[a, b], [b, a]].contains(&choice(phi));
    let is_free = is_free || moved.is_empty() && matches!(chosen[..], [only] if is_extreme(&only));
    let can_choose =
        |&phi: &Id| !graph[phi].ty.is_vector() && (!graph[phi].ty.is_floating() || graph[phi].ty == graph[a].ty);
    if moved.len() + chosen.len() > MOST_WORK
        || !moved.iter().all(|&id| is_cheap(&graph[id]))
        || !chosen.iter().all(can_choose)
        || condition.test == Test::Subtype && chosen.len() > 1
        || graph[yes].odds.min(graph[no].odds) < LEAST_ODDS && !is_free
    {
        return None;
    }
    moved.into_iter().for_each(|id| graph.move_up(id, block));
    for phi in chosen {
        let inputs = [a, b, graph[phi].inputs[from_yes], graph[phi].inputs[from_no]];
        graph[phi].inputs[from_yes] = graph.insert(block, Op::Select(condition), graph[phi].ty, &inputs, None);
    }
    for index in 0..graph[merge].phis.len() {
        let phi = graph[merge].phis[index];
        graph[phi].inputs.remove(from_no);
    }
    graph[merge].predecessors[from_yes] = block;
    graph[merge].predecessors.remove(from_no);
    (graph[branch].op, graph[branch].inputs) = (Op::Goto, Inputs::new());
    graph[block].successors = [merge][..].into();
    graph[merge].odds = 1.0;
    Some(())
}

fn is_cheap(node: &Node) -> bool {
    match node.op {
        Op::Binary(op) => !op.divides() && !matches!(op, Binary::MulHigh | Binary::UnsignedMulHigh),
        op => matches!(op, Op::Unary(Unary::Negate | Unary::Narrow(_)) | Op::Select(_)),
    }
}
