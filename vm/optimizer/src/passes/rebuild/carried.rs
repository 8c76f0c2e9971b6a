//! The values that are made in a region which is copied several times, and used outside it.

use super::Reshaping;
use crate::ir::*;

pub fn find(graph: &Graph, cfg: &Cfg, reshaping: &Reshaping) -> Vec<Id> {
    if reshaping.is_empty() {
        return Vec::new();
    }
    // A region goes by its first block.
    let mut regions = vec![None; graph.blocks.len()];
    reshaping.threads.keys().for_each(|&block| regions[block.index()] = Some(block));
    for it in cfg.loops.iter().filter(|it| reshaping.loops.contains_key(&it.header)) {
        it.blocks.iter().for_each(|block| regions[block.index()] = Some(it.header));
    }
    let mut carried = Vec::new();
    let mut note_use = |value: Id, user: BlockId| {
        let home = regions[graph[value].block.index()];
        if home.is_some() && home != regions[user.index()] {
            carried.push(value);
        }
    };
    let mut seen_in = vec![None; graph.states.len()];
    for &block in &cfg.order {
        for &phi in &graph[block].phis {
            graph[phi].inputs.iter().zip(&graph[block].predecessors).for_each(|(&input, &from)| note_use(input, from));
        }
        let region = regions[block.index()];
        for node in graph[block].nodes.iter().map(|&id| &graph[id]) {
            let links =
                graph.chain(node.state).take_while(|link| seen_in[link.index()].replace(region) != Some(region));
            node.inputs.iter().chain(links.flat_map(|link| &graph[link].values)).for_each(|&it| note_use(it, block));
        }
    }
    carried.sort_unstable();
    carried.dedup();
    carried
}
