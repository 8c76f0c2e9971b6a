//! Puts the write barrier after each store of a reference that needs it. Nothing may move nodes afterwards.
//!
//! Only a collection makes objects old, so a new object needs none until the next call: the slow paths in between
//! see to its cards instead.

use crate::ir::*;
use rjava_classfile::Kind;
use rjava_heap::Shape;

/// The longest array whose cards the slow paths mark.
pub const LONGEST_COVERED: i64 = 64;
/// How many nodes are searched for the paths from an allocation to a store.
const FARTHEST_ALLOCATION: usize = 200;

pub fn add_barriers(graph: &mut Graph, cfg: &Cfg) {
    for &block in &cfg.order {
        let mut with_barriers = Vec::with_capacity(graph[block].nodes.len());
        for position in 0..graph[block].nodes.len() {
            let id = graph[block].nodes[position];
            with_barriers.push(id);
            let Some(access) = storing_reference(graph, id) else { continue };
            let inputs = [0, 1, graph[id].inputs.len() - 1].map(|input| graph[id].inputs[input]);
            if !cover(graph, inputs[0], block, position) {
                with_barriers.push(graph.create(block, Op::WriteBarrier(access), Ty::Void, &inputs, None));
            }
        }
        graph[block].nodes = with_barriers;
    }
}

fn storing_reference(graph: &Graph, id: Id) -> Option<Access> {
    let access = match graph[id].op {
        Op::Atomic(_, access) | Op::Store(access) => access,
        _ => return None,
    };
    Some(access).filter(|access| {
        access.kind == Kind::Reference && graph.value_of(graph[id].inputs[graph[id].inputs.len() - 1]) != Some(0)
    })
}

/// Whether the object is new, and all safepoints from its allocation to this position now see to its cards.
fn cover(graph: &mut Graph, object: Id, block: BlockId, position: usize) -> bool {
    let is_small = match graph[object].op {
        Op::New(class) => class.layout.shape == Shape::Instance,
        Op::NewArray(_) => graph[graph[object].inputs[0]].stamp.high <= LONGEST_COVERED,
        _ => false,
    };
    let Some(safepoints) = is_small.then(|| safepoints_since(graph, object, block, position)).flatten() else {
        return false;
    };
    for id in safepoints {
        if !graph.chain(graph[id].state).any(|link| graph[link].part == Part::Cover && graph[link].values == [object]) {
            graph.add_link(id, Part::Cover, &[object]);
        }
    }
    true
}

/// `None` if one of them has no slow path of ours.
fn safepoints_since(graph: &Graph, object: Id, block: BlockId, position: usize) -> Option<Vec<Id>> {
    let (mut safepoints, mut seen, mut budget) = (Vec::new(), Vec::new(), FARTHEST_ALLOCATION);
    let mut work = vec![(block, position)];
    while let Some((block, end)) = work.pop() {
        for &id in graph[block].nodes[..end].iter().rev().take_while(|&&id| id != object) {
            budget = budget.checked_sub(1)?;
            match graph[id].op {
                Op::New(_) | Op::NewArray(_) | Op::Box(_) | Op::Poll | Op::Lock => safepoints.push(id),
                op if op.may_collect() => return None,
                _ => {}
            }
        }
        for &from in graph[block].predecessors.iter().filter(|_| block != graph[object].block) {
            if !seen.contains(&from) {
                seen.push(from);
                work.push((from, graph[from].nodes.len()));
            }
        }
    }
    Some(safepoints)
}
