//! Removes a store that another overwrites before anything can have looked.

use crate::ir::*;
use rjava_classfile::Kind;

const MOST_PENDING: usize = 16;

pub fn remove_dead_stores(graph: &mut Graph, cfg: &Cfg) {
    for &block in &cfg.order {
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        // Going backwards: the stores that are sure to come.
        let mut later: Vec<(Access, &[Id])> = Vec::new();
        nodes.reverse();
        nodes.retain(|&id| {
            let node = &graph[id];
            match node.op {
                // With a state, the interpreter might look.
                _ if node.state.is_some() => later.clear(),
                Op::Store(access) if !access.is_ordered() && access.place != Place::Raw => {
                    if later.contains(&(access, &node.inputs[..2])) {
                        return false;
                    }
                    if access.kind == Kind::Reference {
                        // It may publish an object, through whose final fields others must see the earlier stores.
                        later.clear();
                    }
                    if later.len() < MOST_PENDING {
                        later.push((access, &node.inputs[..2]));
                    }
                }
                op => later.retain(|(access, _)| !op.may_read(access.place)),
            }
            true
        });
        nodes.reverse();
        graph[block].nodes = nodes;
    }
}
