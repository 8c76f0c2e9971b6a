//! How wide the vector loops are, and how often their bodies are repeated.

use super::plan::{Action, Plan, Step};
use super::{Refusal, Result, overlap};
use crate::backend::vector::supports;
use crate::ir::*;

/// Unrolling aims at a body of this many steps.
const UNROLLED_STEPS: usize = 20;
const MOST_COPIES: usize = 4;
/// The loop for what the widest leaves is so much narrower.
const NARROWING: usize = 4;

/// One vector loop.
#[derive(Clone, Copy)]
pub struct Stage {
    pub lanes: usize,
    pub copies: usize,
    /// How often it is expected to go round.
    pub rounds: f32,
}

/// The widest comes first.
pub fn choose(graph: &Graph, plan: &Plan, iterations: f32) -> Result<Vec<Stage>> {
    let lane_bytes =
        plan.steps.iter().map(|it| it.kind.bytes() >> u8::from(it.is_halved)).max().ok_or(Refusal::Effect)?;
    let (most, is_supported) =
        (rjava_runtime::vm().options.flags.vector_bytes() / lane_bytes, |lanes| is_supported(plan, lanes));
    let counts = (1..=most.max(1).ilog2()).rev().map(|power| 1usize << power);
    let independent: Vec<_> = counts.filter(|&lanes| !overlap::is_certain(graph, plan, lanes)).collect();
    let suits = |&lanes: &usize| 1.5 * lanes as f32 <= iterations && is_supported(lanes);
    let Some(lanes) = independent.iter().copied().find(suits) else {
        return Err(if independent.is_empty() { Refusal::Dependence } else { Refusal::Processor });
    };
    let (rounds, size) = (iterations / lanes as f32, plan.steps.iter().filter(|it| !it.is_invariant).count());
    let must_be_repeatable = plan.may_leave() || plan.may_fault(graph) && plan.stores();
    let copies = if must_be_repeatable { 1 } else { (UNROLLED_STEPS / size.max(1)).min(rounds as usize / 4) };
    let copies = 1 << copies.clamp(1, MOST_COPIES).ilog2();
    let mut stages = vec![Stage { lanes, copies, rounds: rounds / copies as f32 }];
    if copies > 1 {
        stages.push(Stage { lanes, copies: 1, rounds: copies as f32 / 2.0 });
    }
    if lanes >= 2 * NARROWING && is_supported(lanes / NARROWING) {
        stages.push(Stage { lanes: lanes / NARROWING, copies: 1, rounds: NARROWING as f32 / 2.0 });
    }
    Ok(stages)
}

fn is_supported(plan: &Plan, count: usize) -> bool {
    let has = |step: &Step| {
        let (lanes, has) = (step.lanes(count), |op, lanes| supports(Op::Vector(op, lanes)));
        match step.action {
            Action::Operation(op) => has(op, lanes),
            Action::Access { access, transfer, .. } => {
                supports(Op::VectorAccess(VectorAccess { transfer, lanes, access }))
            }
            Action::Accumulator(_, op) => {
                has(VectorOp::Broadcast, lanes) && has(VectorOp::Reduce(op), lanes) && has(VectorOp::Binary(op), lanes)
            }
            Action::Leave => has(VectorOp::MaskBits, lanes),
            Action::Broadcast(_) | Action::Constant(_) | Action::LastLane | Action::Decision(..) => {
                has(VectorOp::Broadcast, lanes)
            }
        }
    };
    plan.steps.iter().all(has)
}
