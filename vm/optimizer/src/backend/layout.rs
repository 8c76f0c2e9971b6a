//! The order of blocks in the code: likely successors follow at once, loops are contiguous, and rare paths go last.

use crate::ir::*;

/// A path with lower odds is moved out of line.
const RARE: f32 = 0.2;

pub struct Layout {
    /// Each block but the entry comes after one of its predecessors.
    pub order: Vec<BlockId>,
    /// For each block, how many rare branches lead there.
    rarity: Vec<u8>,
}

impl Layout {
    pub fn of(graph: &Graph, cfg: &Cfg) -> Layout {
        let mut rarity = vec![0u8; graph.blocks.len()];
        for &block in &cfg.order[1..] {
            rarity[block.index()] = match *forward_predecessors(graph, block) {
                [from] => rarity[from.index()].saturating_add(is_rare(graph, cfg, from, block).into()),
                ref all => all.iter().map(|from| rarity[from.index()]).min().unwrap_or(0),
            };
        }
        let mut order = likely_first(graph, cfg);
        order.sort_by_key(|block| rarity[block.index()]);
        Layout { order, rarity }
    }

    /// Whether a block of a loop lies in line with the loop's header.
    pub fn is_main_path(&self, it: &Loop, block: BlockId) -> bool {
        self.rarity[block.index()] == self.rarity[it.header.index()]
    }
}

fn forward_predecessors(graph: &Graph, block: BlockId) -> &[BlockId] {
    if graph.is_loop_header(block) { &graph[block].predecessors[..1] } else { &graph[block].predecessors }
}

/// Leaving a loop is measured against entering it.
fn is_rare(graph: &Graph, cfg: &Cfg, from: BlockId, to: BlockId) -> bool {
    let around = std::iter::successors(cfg.loop_of(from), |&inner| cfg.loops[inner].parent);
    match around.take_while(|&index| !cfg.contains(index, to)).last() {
        Some(left) => cfg.frequency(to) < RARE * cfg.frequency(cfg.loops[left].preheader),
        None => graph[to].odds < RARE / (graph[from].successors.len() - 1).max(1) as f32,
    }
}

/// A topological order that finishes each loop before it follows the loop's exits.
fn likely_first(graph: &Graph, cfg: &Cfg) -> Vec<BlockId> {
    let mut waiting = vec![0; graph.blocks.len()];
    cfg.order.iter().for_each(|&block| waiting[block.index()] = forward_predecessors(graph, block).len());
    let list_of = |index: Option<usize>| index.map_or(0, |index| index + 1);
    let mut ready = vec![Vec::new(); cfg.loops.len() + 1];
    ready[0].push(BlockId::ENTRY);
    let (mut order, mut open) = (Vec::with_capacity(cfg.order.len()), vec![0]);
    while let Some(&list) = open.last() {
        let Some(block) = ready[list].pop() else {
            open.pop();
            continue;
        };
        order.push(block);
        if graph.is_loop_header(block) {
            open.push(list_of(cfg.loop_of(block)));
        }
        let mut successors = graph[block].successors.clone();
        successors.sort_by(|&a, &b| graph[a].odds.total_cmp(&graph[b].odds));
        for next in successors {
            let count = &mut waiting[next.index()];
            if std::mem::replace(count, count.saturating_sub(1)) == 1 {
                let own = cfg.loop_of(next);
                let around = if graph.is_loop_header(next) { own.and_then(|it| cfg.loops[it].parent) } else { own };
                ready[list_of(around)].push(next);
            }
        }
    }
    order
}
