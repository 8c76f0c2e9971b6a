//! Lock coarsening: a monitor that is taken again right after it was released stays locked.

use crate::ir::*;

/// How many nodes may lie between.
const LONGEST_GAP: usize = 48;

/// Whether anything changed.
pub fn coarsen_locks(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut has_changed = false;
    for &block in &cfg.order {
        let mut kept: Vec<Id> = Vec::with_capacity(graph[block].nodes.len());
        for id in std::mem::take(&mut graph[block].nodes) {
            let Some(position) = matching_unlock(graph, id, &kept) else {
                kept.push(id);
                continue;
            };
            kept.remove(position);
            let object = graph[id].inputs[0];
            kept[position..].iter().for_each(|&between| graph.add_link(between, Part::Unlock, &[object]));
            has_changed = true;
        }
        graph[block].nodes = kept;
    }
    has_changed
}

/// Nothing between may wait, or show the thread's locks to another.
fn matching_unlock(graph: &Graph, lock: Id, earlier: &[Id]) -> Option<usize> {
    if graph[lock].op != Op::Lock {
        return None;
    }
    let is_quiet = |op: Op| op.writes() != Writes::All && !op.may_collect() && !matches!(op, Op::Call(_));
    let distance = earlier.iter().rev().take(LONGEST_GAP).position(|&id| !is_quiet(graph[id].op))?;
    let position = earlier.len() - 1 - distance;
    let unlock = &graph[earlier[position]];
    (unlock.op == Op::Unlock && unlock.inputs == graph[lock].inputs).then_some(position)
}
