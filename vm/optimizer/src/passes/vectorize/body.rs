//! What a loop's phis are, and how its values change from one iteration to the next.

use super::accumulators::Accumulator;
use super::{Refusal, Result};
use crate::ir::*;
use crate::passes::counted::Counted;

const MOST_NODES: usize = 400;
const LARGEST_STRIDE: i64 = 1 << 20;
const DEEPEST_INDEX: usize = 8;

pub struct Body<'a> {
    pub it: &'a Loop,
    pub counted: &'a Counted,
    /// The phis that move by a constant step, with that step. The counter is one.
    pub inductions: Vec<(Id, i64)>,
    /// All other phis.
    pub accumulators: Vec<Accumulator>,
}

impl<'a> Body<'a> {
    pub fn of(graph: &Graph, cfg: &'a Cfg, counted: &'a Counted) -> Result<Body<'a>> {
        let it = &cfg.loops[counted.index];
        if !counted.step.unsigned_abs().is_power_of_two() {
            return Err(Refusal::OddStep);
        } else if it.blocks.iter().map(|&block| graph[block].nodes.len()).sum::<usize>() > MOST_NODES {
            return Err(Refusal::LargeBody);
        }
        let (mut inductions, mut accumulators) = (Vec::new(), Vec::new());
        for &phi in &graph[it.header].phis {
            match graph.addends(graph[phi].inputs[1]) {
                (base, step) if base == phi && matches!(graph[phi].ty, Ty::Int | Ty::Long) => {
                    inductions.push((phi, step))
                }
                _ => accumulators.push(Accumulator::of(graph, it, phi, &accumulators)?),
            }
        }
        Ok(Body { it, counted, inductions, accumulators })
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.it.blocks.contains(&block)
    }

    pub fn is_invariant(&self, graph: &Graph, id: Id) -> bool {
        !self.contains(graph[id].block)
    }

    pub fn step_of(&self, phi: Id) -> Option<i64> {
        self.inductions.iter().find(|(it, _)| *it == phi).map(|&(_, step)| step)
    }

    /// By how many bytes the address of a load or store moves in each iteration.
    pub fn stride_of_access(&self, graph: &Graph, id: Id, access: Access) -> Option<i64> {
        let (base, index) = (graph[id].inputs[0], graph[id].inputs[1]);
        Some(self.stride(graph, index).filter(|_| self.is_invariant(graph, base))? << access.scale())
    }

    /// By how much an int or a long moves in each iteration, unless an int [wraps around](super::wrapping).
    pub fn stride(&self, graph: &Graph, id: Id) -> Option<i64> {
        self.stride_within(graph, id, DEEPEST_INDEX)
    }

    fn stride_within(&self, graph: &Graph, id: Id, depth: usize) -> Option<i64> {
        let node = &graph[id];
        let of_input = |number: usize| self.stride_within(graph, node.inputs[number], depth.checked_sub(1)?);
        let stride = match node.op {
            _ if self.is_invariant(graph, id) => 0,
            Op::Phi => self.step_of(id)?,
            _ if node.ty.is_floating() => return None,
            Op::Binary(Binary::Add) => of_input(0)? + of_input(1)?,
            Op::Binary(Binary::Sub) => of_input(0)? - of_input(1)?,
            Op::Binary(Binary::Mul) => of_input(0)?.checked_mul(graph.value_of(node.inputs[1])?)?,
            Op::Binary(Binary::Shl) => of_input(0)?.checked_mul(1 << graph.value_of(node.inputs[1])?.min(30))?,
            Op::Unary(Unary::Negate) => -of_input(0)?,
            Op::Unary(Unary::Convert) if !graph[node.inputs[0]].ty.is_floating() => of_input(0)?,
            _ => return None,
        };
        (stride.unsigned_abs() <= LARGEST_STRIDE as u64).then_some(stride)
    }
}
