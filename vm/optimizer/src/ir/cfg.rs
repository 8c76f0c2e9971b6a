//! The order, loops and execution frequencies of a graph's blocks.

use super::{BlockId, Graph};

/// A loop that the profile never saw end is taken to run this often.
const MOST_ITERATIONS: f32 = 10_000.0;

pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<BlockId>,
    /// Inner loops come before those around them.
    pub loops: Vec<Loop>,
    innermost: Vec<Option<usize>>,
    frequencies: Vec<f32>,
}

pub struct Loop {
    pub preheader: BlockId,
    pub header: BlockId,
    pub latch: BlockId,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<BlockId>,
    pub parent: Option<usize>,
    pub is_innermost: bool,
}

impl Cfg {
    pub fn of(graph: &Graph) -> Cfg {
        let count = graph.blocks.len();
        let order = reverse_postorder(graph);
        let mut cfg = Cfg { order, loops: Vec::new(), innermost: vec![None; count], frequencies: vec![0.0; count] };
        cfg.find_loops(graph);
        cfg.estimate_frequencies(graph);
        cfg
    }

    pub fn loop_of(&self, block: BlockId) -> Option<usize> {
        self.innermost[block.index()]
    }

    pub fn contains(&self, index: usize, block: BlockId) -> bool {
        std::iter::successors(self.loop_of(block), |&inner| self.loops[inner].parent).any(|around| around == index)
    }

    /// How often the block runs for each run of the entry.
    pub fn frequency(&self, block: BlockId) -> f32 {
        self.frequencies[block.index()]
    }

    pub fn iterations(&self, of: &Loop) -> f32 {
        self.frequency(of.header) / self.frequency(of.preheader).max(f32::MIN_POSITIVE)
    }

    fn find_loops(&mut self, graph: &Graph) {
        let mut rank = vec![0; graph.blocks.len()];
        self.order.iter().enumerate().for_each(|(position, block)| rank[block.index()] = position);
        let mut member_of = vec![usize::MAX; graph.blocks.len()];
        for &header in self.order.iter().rev().filter(|&&block| graph.is_loop_header(block)) {
            let (index, [preheader, latch]) = (self.loops.len(), [0, 1].map(|edge| graph[header].predecessors[edge]));
            let (mut blocks, mut work) = (vec![header], vec![latch]);
            member_of[header.index()] = index;
            while let Some(block) = work.pop() {
                if std::mem::replace(&mut member_of[block.index()], index) != index {
                    blocks.push(block);
                    work.extend(&graph[block].predecessors);
                }
            }
            blocks.sort_unstable_by_key(|block| rank[block.index()]);
            let mut is_innermost = true;
            for block in &blocks {
                let inner = *self.innermost[block.index()].get_or_insert(index);
                if inner != index {
                    self.loops[inner].parent.get_or_insert(index);
                    is_innermost = false;
                }
            }
            self.loops.push(Loop { preheader, header, latch, blocks, parent: None, is_innermost });
        }
    }

    /// Each loop is first run once on its own, which gives the odds of its going round again.
    fn estimate_frequencies(&mut self, graph: &Graph) {
        let mut iterations = vec![1.0; graph.blocks.len()];
        let frequencies = &mut self.frequencies;
        let spread = |frequencies: &mut [f32], blocks: &[BlockId], iterations: &[f32]| {
            frequencies[blocks[0].index()] = 1.0;
            for &block in &blocks[1..] {
                frequencies[block.index()] = match graph[block].predecessors[..] {
                    [only] => frequencies[only.index()] * graph[block].odds,
                    [entry, _] if graph.is_loop_header(block) => {
                        (frequencies[entry.index()] * iterations[block.index()]).min(1e30)
                    }
                    ref all => all.iter().map(|from| frequencies[from.index()]).sum(),
                };
            }
        };
        for it in &self.loops {
            spread(frequencies, &it.blocks, &iterations);
            iterations[it.header.index()] = 1.0 / (1.0 - frequencies[it.latch.index()]).max(1.0 / MOST_ITERATIONS);
        }
        spread(frequencies, &self.order, &iterations);
    }
}

pub(super) fn reverse_postorder(graph: &Graph) -> Vec<BlockId> {
    let mut seen = vec![false; graph.blocks.len()];
    let mut order = Vec::with_capacity(graph.blocks.len());
    let mut stack = vec![(BlockId::ENTRY, graph[BlockId::ENTRY].successors.iter())];
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next_back() {
            Some(&next) if !std::mem::replace(&mut seen[next.index()], true) => {
                stack.push((next, graph[next].successors.iter()));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
