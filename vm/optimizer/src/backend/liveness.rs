//! Where values are live, and where they are wanted in registers.

use super::layout::Layout;
use crate::ir::*;
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

/// Nodes are numbered along the layout in steps of this, which leaves a position for "during a call".
pub const STEP: u32 = 2;

pub struct Liveness {
    /// Without the block's phis.
    pub live_in: Vec<Values>,
    /// With the inputs of the successor's phis.
    pub live_out: Vec<Values>,
    /// The position of each block's first node.
    pub start: Vec<u32>,
    /// The positions of each value's uses as an input, ascending. States can do with a value in the frame.
    pub uses: Vec<SmallVec<[u32; 4]>>,
    /// The first and last points of each value's life in reverse postorder. Disjoint spans can share a slot.
    pub spans: Vec<(u32, u32)>,
    pub loops: Vec<LoopShape>,
}

/// In ascending order. A bit for each value in each block would grow with the square of a method's size.
#[derive(Clone, Default)]
pub struct Values(Vec<Id>);

impl Values {
    pub fn contains(&self, value: Id) -> bool {
        self.0.binary_search(&value).is_ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = Id> {
        self.0.iter().copied()
    }

    fn add(&mut self, more: impl IntoIterator<Item = Id>) {
        self.0.extend(more);
        // The stable sort merges runs that are already in order.
        self.0.sort();
        self.0.dedup();
    }
}

/// Of the main path through a loop.
pub struct LoopShape {
    pub start: u32,
    pub end: u32,
    pub first_call: Option<u32>,
    /// The most general and floating-point values that are live at once.
    pub pressure: [u32; 2],
}

impl Liveness {
    pub fn of(graph: &Graph, cfg: &Cfg, layout: &Layout) -> Liveness {
        let sets = vec![Values::default(); graph.blocks.len()];
        let mut it = Liveness {
            live_in: sets.clone(),
            live_out: sets,
            start: vec![0; graph.blocks.len()],
            uses: vec![SmallVec::new(); graph.nodes.len()],
            spans: vec![(0, 0); graph.nodes.len()],
            loops: Vec::new(),
        };
        it.number(graph, layout);
        let local_pressure = it.find_live_values(graph, cfg);
        it.close_spans(graph, cfg);
        it.loops = cfg.loops.iter().map(|each| it.shape(graph, layout, each, &local_pressure)).collect();
        it
    }

    fn number(&mut self, graph: &Graph, layout: &Layout) {
        let mut position = STEP;
        for &block in &layout.order {
            self.start[block.index()] = position;
            for &id in &graph[block].nodes {
                graph[id].inputs.iter().for_each(|input| self.uses[input.index()].push(position));
                position += STEP;
            }
            phi_inputs(graph, block).for_each(|(_, input)| self.uses[input.index()].push(position - STEP));
        }
    }

    /// In SSA form one backward pass is enough, if what lives at a loop's header is then spread over the loop.
    /// Returns how far the number of live values rises in each block above what it is at the start.
    fn find_live_values(&mut self, graph: &Graph, cfg: &Cfg) -> Vec<[i32; 2]> {
        let mut visited_in = vec![None; graph.states.len()];
        let mut rises = vec![[0; 2]; graph.blocks.len()];
        let mut point = cfg.order.iter().map(|&block| graph[block].nodes.len() as u32 + 1).sum::<u32>();
        let (mut live, mut met) = (FixedBitSet::with_capacity(graph.nodes.len()), Vec::new());
        for &block in cfg.order.iter().rev() {
            let onward = graph[block].successors.iter().flat_map(|next| self.live_in[next.index()].iter());
            let outgoing = phi_inputs(graph, block).map(|(_, input)| input);
            self.live_out[block.index()].add(onward.chain(outgoing.filter(|&input| !graph[input].op.is_floating())));
            met.extend(self.live_out[block.index()].iter());
            live.extend(met.iter().map(|value| value.index()));
            let (mut level, mut peak) = ([0i32; 2], [0i32; 2]);
            for &id in graph[block].nodes.iter().rev().chain(&graph[block].phis) {
                let node = &graph[id];
                point -= u32::from(node.op != Op::Phi);
                self.spans[id.index()].0 = point;
                level[usize::from(node.ty.is_floating())] -= i32::from(live.contains(id.index()));
                live.remove(id.index());
                let is_new = |link: &StateId| visited_in[link.index()].replace(block) != Some(block);
                let in_states = graph.chain(node.state).take_while(is_new).flat_map(|link| &graph[link].values);
                for &value in in_states.chain(node.inputs.iter().filter(|_| node.op != Op::Phi)) {
                    if !live.contains(value.index()) && !graph[value].op.is_floating() {
                        live.insert(value.index());
                        met.push(value);
                        self.spans[value.index()].1 = self.spans[value.index()].1.max(point);
                        level[usize::from(graph[value].ty.is_floating())] += 1;
                    }
                }
                peak = [0, 1].map(|class| peak[class].max(level[class]));
            }
            point -= 1;
            rises[block.index()] = [0, 1].map(|class| peak[class] - level[class]);
            self.live_in[block.index()].add(met.drain(..).filter(|value| live.contains(value.index())));
            self.live_in[block.index()].iter().for_each(|value| live.remove(value.index()));
        }
        for it in cfg.loops.iter().rev() {
            let through = self.live_in[it.header.index()].clone();
            for block in &it.blocks {
                self.live_in[block.index()].add(through.iter());
                self.live_out[block.index()].add(through.iter());
            }
        }
        rises
    }

    fn close_spans(&mut self, graph: &Graph, cfg: &Cfg) {
        for &block in &cfg.order {
            let end = self.spans[graph.terminator(block).index()].0;
            for value in self.live_out[block.index()].iter() {
                self.spans[value.index()].1 = self.spans[value.index()].1.max(end);
            }
        }
        self.spans.iter_mut().for_each(|span| span.1 = span.1.max(span.0));
    }

    fn shape(&self, graph: &Graph, layout: &Layout, it: &Loop, rises: &[[i32; 2]]) -> LoopShape {
        let start = self.start[it.header.index()];
        let mut shape = LoopShape { start, end: start, first_call: None, pressure: [0; 2] };
        for &block in it.blocks.iter().filter(|&&block| layout.is_main_path(it, block)) {
            let (nodes, start) = (&graph[block].nodes, self.start[block.index()]);
            shape.end = shape.end.max(start + STEP * (nodes.len() as u32 - 1));
            let call = nodes.iter().position(|&id| matches!(graph[id].op, Op::Call(_)));
            shape.first_call = shape.first_call.into_iter().chain(call.map(|index| start + STEP * index as u32)).min();
            let mut level = rises[block.index()].map(|rise| rise as u32);
            self.live_in[block.index()].iter().for_each(|id| level[usize::from(graph[id].ty.is_floating())] += 1);
            shape.pressure = [0, 1].map(|class| shape.pressure[class].max(level[class]));
        }
        shape
    }

    /// The first use at or after a position.
    pub fn next_use(&self, value: Id, from: u32) -> Option<u32> {
        let uses = &self.uses[value.index()];
        uses.get(uses.partition_point(|&position| position < from)).copied()
    }
}

/// The phis that a block's `Goto` leads to, each with its input from here.
pub fn phi_inputs(graph: &Graph, block: BlockId) -> impl Iterator<Item = (Id, Id)> {
    let target = graph[block].successors.first().filter(|&&next| !graph[next].phis.is_empty());
    target.into_iter().flat_map(move |&next| {
        let edge = graph.edge_index(block, next);
        graph[next].phis.iter().map(move |&phi| (phi, graph[phi].inputs[edge]))
    })
}
