//! Puts the write barrier after each store of a reference that needs it. Nothing may move nodes afterwards.
//!
//! A card may be cleaned at any time, so a barrier serves only the stores before it. The last one serves all fields of an
//! object, if the code can neither stop nor be left on the way there. Only a collection makes objects old, so a new object
//! needs none until the next call: the slow paths in between mark its cards instead.

use crate::ir::*;
use rjava_classfile::Kind;
use rjava_heap::Shape;
use smallvec::SmallVec;

/// The longest array whose cards the slow paths mark.
pub const LONGEST_COVERED: i64 = 64;
/// How many nodes are searched for the paths from an allocation to a store.
const FARTHEST_ALLOCATION: usize = 200;

pub fn add_barriers(graph: &mut Graph, cfg: &Cfg) {
    // The objects whose cards are sure to be marked, from the start of each block on. A back edge finds none.
    let mut at_start: Vec<SmallVec<[Id; 4]>> = vec![SmallVec::new(); graph.blocks.len()];
    for &block in cfg.order.iter().rev() {
        let mut onward = graph[block].successors.iter().map(|to| &at_start[to.index()]);
        let mut marked_later = onward.next().cloned().unwrap_or_default();
        onward.for_each(|other| marked_later.retain(|object| other.contains(object)));
        let mut backwards = Vec::with_capacity(graph[block].nodes.len());
        for position in (0..graph[block].nodes.len()).rev() {
            let id = graph[block].nodes[position];
            if let Some(access) = storing_reference(graph, id) {
                let [base, index] = [0, 1].map(|input| graph[id].inputs[input]);
                let is_field = matches!(access.place, Place::Field(_));
                if !(is_field && marked_later.contains(&base) || cover(graph, base, block, position)) {
                    backwards.push(graph.create(block, Op::WriteBarrier(access), Ty::Void, &[base, index], None));
                    marked_later.extend(is_field.then_some(base));
                }
            }
            backwards.push(id);
            if graph[id].op.may_collect() || graph[id].state.is_some() {
                marked_later.clear();
            }
        }
        backwards.reverse();
        graph[block].nodes = backwards;
        at_start[block.index()] = marked_later;
    }
}

fn storing_reference(graph: &Graph, id: Id) -> Option<Access> {
    let access = match graph[id].op {
        Op::Atomic(_, access) => access,
        Op::Store(access) if graph.value_of(graph[id].inputs[2]) != Some(0) => access,
        _ => return None,
    };
    Some(access).filter(|access| access.kind == Kind::Reference)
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
