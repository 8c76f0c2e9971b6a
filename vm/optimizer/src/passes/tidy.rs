//! Removes what serves no purpose: loops that never repeat, phis of one value or with a twin, and unused nodes.

use crate::ir::*;

const FARTHEST_TWIN: usize = 32;

pub fn tidy(graph: &mut Graph) -> Cfg {
    let cfg = Cfg::of(graph);
    remove_redundant_phis(graph, &cfg);
    remove_unused_nodes(graph, &cfg);
    cfg
}

fn remove_redundant_phis(graph: &mut Graph, cfg: &Cfg) {
    let mut replacements = Replacements::default();
    let mut phis: Vec<Id> = cfg.order.iter().flat_map(|&block| &graph[block].phis).copied().collect();
    loop {
        let before = phis.len();
        phis.retain(|&phi| {
            let inputs = graph[phi].inputs.iter().map(|&input| replacements.resolve(input));
            let mut others = inputs.filter(|&input| input != phi);
            let only = others.next().filter(|&first| others.all(|input| input == first));
            only.map(|only| replacements.set(phi, only)).is_none()
        });
        if phis.len() == before {
            break;
        }
    }
    for block in phis.chunk_by(|&a, &b| graph[a].block == graph[b].block) {
        for (position, &phi) in block.iter().enumerate() {
            let inputs = |id: Id| graph[id].inputs.iter().map(|&input| replacements.resolve(input));
            let is_twin = |&&other: &&Id| replacements.resolve(other) == other && inputs(other).eq(inputs(phi));
            if let Some(&twin) = block[..position].iter().rev().take(FARTHEST_TWIN).find(is_twin) {
                replacements.set(phi, twin);
            }
        }
    }
    if !replacements.is_empty() {
        graph.substitute(&replacements);
    }
}

pub(super) fn remove_unused_nodes(graph: &mut Graph, cfg: &Cfg) {
    let (mut used, mut visited) = (vec![false; graph.nodes.len()], vec![false; graph.states.len()]);
    let mut work = Vec::new();
    for &block in &cfg.order {
        let is_needed = |id: &&Id| match graph[**id].op {
            Op::Poll => graph.is_loop_header(block),
            // A load with a state stands for a null check too.
            Op::Load(_) | Op::ClassOf | Op::Length if graph[**id].state.is_some() => true,
            op => !op.is_removable(),
        };
        work.extend(graph[block].nodes.iter().filter(is_needed));
    }
    while let Some(id) = work.pop() {
        let id: Id = id;
        if !std::mem::replace(&mut used[id.index()], true) {
            work.extend(&graph[id].inputs);
            let chain = graph.chain(graph[id].state);
            for link in chain.take_while(|link| !std::mem::replace(&mut visited[link.index()], true)) {
                work.extend(graph[link].values.iter().filter(|value| !used[value.index()]));
            }
        }
    }
    for &block in &cfg.order {
        graph[block].phis.retain(|id| used[id.index()]);
        graph[block].nodes.retain(|id| used[id.index()]);
    }
}
