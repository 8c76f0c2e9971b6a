//! Which phis hold wrappers of one class, and never null.

use super::objects::Anchors;
use crate::ir::*;
use crate::passes::hoist::state_on_entry;
use rustc_hash::FxHashMap;

/// Gives such phis their stamps. What enters a loop from elsewhere, as a variable does at on-stack replacement, is
/// checked to be of the class that goes round.
pub fn settle_classes(graph: &mut Graph, cfg: &Cfg, has_failed: &dyn Fn(Trap) -> bool) {
    let mut phis = reached_by_wraps(graph, cfg);
    loop {
        let is_settled = |&(phi, wrapper): &(Id, Wrapper)| {
            let fits = |(position, &input): (usize, &Id)| {
                has_class(graph, input, wrapper)
                    || phis.contains(&(input, wrapper))
                    || position == 0 && trap_on_entry(graph, phi, wrapper, has_failed).is_some()
            };
            has_class(graph, phi, wrapper) || graph[phi].inputs.iter().enumerate().all(fits)
        };
        let settled: Vec<_> = phis.iter().copied().filter(is_settled).collect();
        if settled.len() == phis.len() {
            break;
        }
        phis = settled;
    }
    for &(phi, wrapper) in &phis {
        let first = graph[phi].inputs[0];
        let is_known = [phi, first].iter().any(|&it| has_class(graph, it, wrapper)) || phis.contains(&(first, wrapper));
        if let Some(trap) = trap_on_entry(graph, phi, wrapper, has_failed).filter(|_| !is_known) {
            check_on_entry(graph, phi, wrapper, trap);
        }
    }
    phis.into_iter().for_each(|(phi, wrapper)| graph[phi].stamp = Stamp::exactly(wrapper.class));
}

/// Those that become phis of vectors.
pub(super) fn wrapper_phis(graph: &Graph, cfg: &Cfg, anchors: &Anchors) -> Vec<(Id, Wrapper)> {
    let nodes = cfg.order.iter().flat_map(|&block| &graph[block].nodes).map(|&id| &graph[id]);
    let locked: Vec<Id> = nodes.filter(|it| matches!(it.op, Op::Lock | Op::Unlock)).map(|it| it.inputs[0]).collect();
    let mut phis = reached_by_wraps(graph, cfg);
    phis.retain(|&(phi, it)| {
        has_class(graph, phi, it) && anchors.cover(graph, graph[phi].block) && !locked.contains(&phi)
    });
    phis
}

fn has_class(graph: &Graph, value: Id, wrapper: Wrapper) -> bool {
    graph[value].stamp.exact_class() == Some(wrapper.class) && graph[value].stamp.excludes(0)
}

/// Each phi to which a `Wrap` can flow, with one such wrapper.
fn reached_by_wraps(graph: &Graph, cfg: &Cfg) -> Vec<(Id, Wrapper)> {
    let phis: Vec<Id> = cfg.order.iter().flat_map(|&block| &graph[block].phis).copied().collect();
    let mut reached: FxHashMap<Id, Wrapper> = FxHashMap::default();
    loop {
        let known = reached.len();
        for &phi in &phis {
            let wrapper_of = |input: &Id| match graph[*input].op {
                Op::Wrap(wrapper) => Some(wrapper),
                _ => reached.get(input).copied(),
            };
            if let Some(wrapper) = graph[phi].inputs.iter().find_map(wrapper_of) {
                reached.entry(phi).or_insert(wrapper);
            }
        }
        if reached.len() == known {
            return phis.into_iter().filter_map(|phi| Some((phi, *reached.get(&phi)?))).collect();
        }
    }
}

/// For the phi of a loop whose first value may well be such a wrapper.
fn trap_on_entry(graph: &Graph, phi: Id, wrapper: Wrapper, has_failed: &dyn Fn(Trap) -> bool) -> Option<Trap> {
    let (header, first) = (graph[phi].block, graph[graph[phi].inputs[0]].stamp);
    let is_possible = !first.is_null() && first.class.is_none_or(|class| wrapper.class.is_subtype_of(class));
    let poll = graph[graph[header].nodes[0]].state.filter(|_| is_possible && graph.is_loop_header(header))?;
    let Position { method, bci, .. } = graph.position(poll);
    Some(Trap { reason: Reason::UnexpectedClass, method, bci }).filter(|&trap| !has_failed(trap))
}

fn check_on_entry(graph: &mut Graph, phi: Id, wrapper: Wrapper, trap: Trap) {
    let (header, first) = (graph[phi].block, graph[phi].inputs[0]);
    let (preheader, poll) = (graph[header].predecessors[0], graph[graph[header].nodes[0]].state);
    let state = poll.map(|poll| state_on_entry(graph, header, poll));
    let (null, wanted) = (graph.constant(Ty::Ref, 0), graph.class(wrapper.class));
    graph.insert(preheader, Op::Guard(Test::Equal.fails(), trap), Ty::Void, &[first, null], state);
    let class = graph.insert(preheader, Op::ClassOf, Ty::Int, &[first], None);
    graph.insert(preheader, Op::Guard(Test::Equal.holds(), trap), Ty::Void, &[class, wanted], state);
}
