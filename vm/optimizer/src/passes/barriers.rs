//! Puts the write barrier after each store of a reference that needs it. Nothing may move nodes afterwards.

use crate::ir::*;
use rjava_classfile::Kind;
use rjava_heap::Shape;

/// How many nodes before a store the allocation of its object is looked for.
const FARTHEST_ALLOCATION: usize = 64;

pub fn add_barriers(graph: &mut Graph, cfg: &Cfg) {
    for &block in &cfg.order {
        let nodes = std::mem::take(&mut graph[block].nodes);
        let mut with_barriers = Vec::with_capacity(nodes.len());
        for (position, &id) in nodes.iter().enumerate() {
            with_barriers.push(id);
            if let Some(access) = needing_barrier(graph, id, &nodes[..position]) {
                let place = [graph[id].inputs[0], graph[id].inputs[1]];
                with_barriers.push(graph.create(block, Op::WriteBarrier(access), Ty::Void, &place, None));
            }
        }
        graph[block].nodes = with_barriers;
    }
}

fn needing_barrier(graph: &Graph, id: Id, earlier: &[Id]) -> Option<Access> {
    let node = &graph[id];
    match node.op {
        Op::Atomic(_, access) if access.kind == Kind::Reference => Some(access),
        Op::Store(access) if access.kind == Kind::Reference => {
            let stores_null = graph.value_of(node.inputs[2]) == Some(0);
            (!stores_null && !is_newest(graph, node.inputs[0], earlier)).then_some(access)
        }
        _ => None,
    }
}

/// Whether the object is an instance that has been allocated since the last safepoint, and so is young or covered.
fn is_newest(graph: &Graph, object: Id, earlier: &[Id]) -> bool {
    matches!(graph[object].op, Op::New(class) if class.layout.shape == Shape::Instance)
        && earlier.iter().rev().take(FARTHEST_ALLOCATION).find(|&&id| graph[id].op.may_collect()) == Some(&object)
}
