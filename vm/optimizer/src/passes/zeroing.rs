//! Spares zeroing the part of a new array that a copy fills at once.
//!
//! Small objects come from memory that has been zeroed in bulk, so this concerns only the slow path of a long array.

use crate::ir::*;
use crate::runtime::leaves::element_copier;
use rjava_classfile::Kind;

/// How many nodes may lie between the allocation and the copy.
const LONGEST_GAP: usize = 32;
const LEAST_LENGTH: i64 = 256;

pub fn skip_zeroing(graph: &mut Graph, cfg: &Cfg) {
    for &block in &cfg.order {
        // A node may be moved before an allocation, which must not be met again.
        for position in (0..graph[block].nodes.len()).rev() {
            if let Some(copy) = filling_copy(graph, &graph[block].nodes[position..]) {
                link(graph, block, position, position + copy);
            }
        }
    }
}

/// If the first node is an array of primitives, the position of the copy to its start that is the first to use it.
fn filling_copy(graph: &Graph, nodes: &[Id]) -> Option<usize> {
    let (array, Op::NewArray(class)) = (nodes[0], graph[nodes[0]].op) else { return None };
    let kind = Access::element(class.element_kind()?).kind;
    if kind == Kind::Reference || graph[graph[array].inputs[0]].stamp.high < LEAST_LENGTH {
        return None;
    }
    let matters = |&id: &Id| graph[id].op.may_collect() || graph[id].inputs.contains(&array);
    let position = 1 + nodes[1..].iter().take(LONGEST_GAP).position(matters)?;
    let copy = &graph[nodes[position]];
    let &[source, _, target, to, _] = &copy.inputs[..] else { return None };
    let is_copy = copy.op == Op::Call(Callee::Leaf(element_copier(kind) as usize, Some(kind)));
    (is_copy && source != array && target == array && graph.value_of(to) == Some(0)).then_some(position)
}

/// Takes the positions of the allocation and the copy.
fn link(graph: &mut Graph, block: BlockId, start: usize, end: usize) {
    let nodes = graph[block].nodes[start..end].to_vec();
    let (array, count) = (nodes[0], graph[graph[block].nodes[end]].inputs[4]);
    if let Some(distance) = nodes.iter().position(|&id| id == count) {
        let is_cheap = matches!(graph[count].op, Op::Binary(Binary::Min | Binary::Add | Binary::Sub));
        if !is_cheap || graph[count].inputs.iter().any(|input| nodes.contains(input)) {
            return;
        }
        graph[block].nodes[start..=start + distance].rotate_right(1);
    }
    graph.add_link(array, Part::Filled, &[count]);
    nodes[1..].iter().for_each(|&id| graph.add_link(id, Part::Unfilled, &[array]));
}
