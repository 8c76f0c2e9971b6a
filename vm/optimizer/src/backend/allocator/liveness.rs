//! Where values are live, and where they are wanted in registers.

use super::class_of;
use crate::backend::Unit;
use crate::backend::lir::*;
use crate::ir::*;
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

/// Instructions are numbered along the layout in steps of this, which leaves a position for "during a call".
pub const STEP: u32 = 2;

pub struct Liveness {
    /// Without the block's phis.
    pub live_in: Vec<Values>,
    /// With the inputs of the successor's phis.
    pub live_out: Vec<Values>,
    /// The position of each block's first instruction.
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
    pub fn of(unit: Unit<'_>, lir: &Lir) -> Liveness {
        let sets = vec![Values::default(); lir.blocks.len()];
        let mut it = Liveness {
            live_in: sets.clone(),
            live_out: sets,
            start: vec![0; lir.blocks.len()],
            uses: vec![SmallVec::new(); lir.types.len()],
            spans: vec![(0, 0); lir.types.len()],
            loops: Vec::new(),
        };
        it.number(unit, lir);
        let local_pressure = it.find_live_values(unit, lir);
        it.close_spans(unit.cfg, lir);
        it.loops = unit.cfg.loops.iter().map(|each| it.shape(unit, lir, each, &local_pressure)).collect();
        it
    }

    fn number(&mut self, Unit { graph, layout, .. }: Unit<'_>, lir: &Lir) {
        let mut position = STEP;
        for &block in &layout.order {
            self.start[block.index()] = position;
            for &instruction in &lir.blocks[block.index()] {
                lir.inputs(instruction).for_each(|input| self.uses[input.index()].push(position));
                position += STEP;
            }
            phi_inputs(graph, block).for_each(|(_, input)| self.uses[input.index()].push(position - STEP));
        }
    }

    /// In SSA form one backward pass is enough, if what lives at a loop's header is then spread over the loop.
    /// Returns how far the number of live values rises in each block above what it is at the start.
    fn find_live_values(&mut self, Unit { graph, cfg, .. }: Unit<'_>, lir: &Lir) -> Vec<[i32; 2]> {
        let mut visited_in = vec![None; graph.states.len()];
        let mut rises = vec![[0; 2]; graph.blocks.len()];
        let mut point = cfg.order.iter().map(|&block| lir.blocks[block.index()].len() as u32 + 1).sum::<u32>();
        let (mut live, mut met) = (FixedBitSet::with_capacity(lir.types.len()), Vec::new());
        for &block in cfg.order.iter().rev() {
            let onward = graph[block].successors.iter().flat_map(|next| self.live_in[next.index()].iter());
            let outgoing = phi_inputs(graph, block).map(|(_, input)| input);
            self.live_out[block.index()].add(onward.chain(outgoing.filter(|&input| !is_constant(graph, input))));
            met.extend(self.live_out[block.index()].iter());
            live.extend(met.iter().map(|value| value.index()));
            let (mut level, mut peak) = ([0i32; 2], [0i32; 2]);
            for &instruction in lir.blocks[block.index()].iter().rev() {
                point -= 1;
                if let Some(&Operand { value, .. }) = lir.result(instruction) {
                    self.spans[value.index()].0 = point;
                    level[class_of(lir.ty(value))] -= i32::from(live.contains(value.index()));
                    live.remove(value.index());
                }
                let is_new = |link: &StateId| visited_in[link.index()].replace(block) != Some(block);
                let links = graph.chain(lir.state(graph, instruction)).take_while(is_new);
                for value in links.flat_map(|link| graph[link].values.iter().copied()).chain(lir.inputs(instruction)) {
                    if !live.contains(value.index()) && !is_constant(graph, value) {
                        live.insert(value.index());
                        met.push(value);
                        self.spans[value.index()].1 = self.spans[value.index()].1.max(point);
                        level[class_of(lir.ty(value))] += 1;
                    }
                }
                peak = [0, 1].map(|class| peak[class].max(level[class]));
            }
            point -= 1;
            for &phi in &graph[block].phis {
                self.spans[phi.index()].0 = point;
                live.remove(phi.index());
            }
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

    fn close_spans(&mut self, cfg: &Cfg, lir: &Lir) {
        let mut point = 0;
        for &block in &cfg.order {
            point += lir.blocks[block.index()].len() as u32 + 1;
            for value in self.live_out[block.index()].iter() {
                self.spans[value.index()].1 = self.spans[value.index()].1.max(point - 1);
            }
        }
        self.spans.iter_mut().for_each(|span| span.1 = span.1.max(span.0));
    }

    fn shape(&self, Unit { graph, layout, .. }: Unit<'_>, lir: &Lir, it: &Loop, rises: &[[i32; 2]]) -> LoopShape {
        let start = self.start[it.header.index()];
        let mut shape = LoopShape { start, end: start, first_call: None, pressure: [0; 2] };
        for &block in it.blocks.iter().filter(|&&block| layout.is_main_path(it, block)) {
            let (instructions, start) = (&lir.blocks[block.index()], self.start[block.index()]);
            shape.end = shape.end.max(start + STEP * (instructions.len() as u32 - 1));
            let is_call = |&it: &u32| matches!(graph[lir.instructions[it as usize].node].op, Op::Call(_));
            let call = instructions.iter().position(is_call).map(|index| start + STEP * index as u32);
            shape.first_call = shape.first_call.into_iter().chain(call).min();
            let mut level = rises[block.index()].map(|rise| rise as u32);
            let on_entry = self.live_in[block.index()].iter().chain(graph[block].phis.iter().copied());
            on_entry.for_each(|value| level[class_of(lir.ty(value))] += 1);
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
