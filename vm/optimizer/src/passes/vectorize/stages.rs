//! Which vector loops are made: how wide they are, and how often their bodies are repeated.

use super::body::Body;
use super::plan::{Action, Plan, Step};
use super::{Refusal, Result, overlap};
use crate::backend::vector::Processor;
use crate::ir::*;

/// Unrolling aims at a body of this many steps.
const UNROLLED_STEPS: usize = 20;
const MOST_COPIES: usize = 4;
/// The loop for what the widest leaves is so much narrower.
const NARROWING: usize = 4;
/// From so many rounds on, it pays to keep the stores within cache lines.
const ALIGNED_ROUNDS: f32 = 12.0;

/// One vector loop.
#[derive(Clone, Copy)]
pub struct Stage {
    pub purpose: Purpose,
    pub lanes: usize,
    pub copies: usize,
    /// How often it is expected to go round.
    pub rounds: f32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// One round of as many lanes as bring a store to a multiple of its size.
    Align,
    Whole,
    /// All the rest, whose last round may have fewer lanes.
    Finish,
}

/// None is wider than the first.
pub fn choose(
    graph: &Graph,
    body: &Body<'_>,
    plan: &Plan,
    iterations: f32,
    processor: Processor,
) -> Result<Vec<Stage>> {
    let lanes = widest(graph, body, plan, iterations, processor)?;
    let (rounds, size) =
        (iterations / lanes as f32, plan.order.iter().filter(|&&it| !plan.steps[it].is_invariant).count());
    let must_be_repeatable = plan.may_leave() || plan.may_fault(graph) && plan.stores();
    let is_sequential = must_be_repeatable || body.accumulators.iter().any(|it| it.factor.is_some());
    let copies = if is_sequential { 1 } else { (UNROLLED_STEPS / size.max(1)).min(rounds as usize / 4) };
    let copies = 1 << copies.clamp(1, MOST_COPIES).ilog2();
    let mut stages = vec![Stage { purpose: Purpose::Whole, lanes, copies, rounds: rounds / copies as f32 }];
    let single = |purpose, lanes, rounds| Stage { purpose, lanes, copies: 1, rounds };
    if can_leave_lanes_out(plan, lanes, processor) {
        if rounds >= ALIGNED_ROUNDS {
            stages.insert(0, single(Purpose::Align, lanes, 1.0));
        }
        stages.push(single(Purpose::Finish, lanes, 0.5 + copies as f32 / 2.0));
        return Ok(stages);
    }
    if copies > 1 {
        stages.push(single(Purpose::Whole, lanes, copies as f32 / 2.0));
    }
    if lanes >= 2 * NARROWING && is_supported(body, plan, lanes / NARROWING, processor) {
        stages.push(single(Purpose::Whole, lanes / NARROWING, NARROWING as f32 / 2.0));
    }
    Ok(stages)
}

fn widest(graph: &Graph, body: &Body<'_>, plan: &Plan, iterations: f32, processor: Processor) -> Result<usize> {
    let bytes_of_two = plan.steps.iter().map(|it| it.lanes(2).bytes()).max().ok_or(Refusal::Effect)?;
    let most = 2 * processor.preferred_bytes / bytes_of_two;
    let counts = (1..=most.checked_ilog2().ok_or(Refusal::Processor)?).rev().map(|power| 1usize << power);
    let independent: Vec<_> = counts.filter(|&lanes| !overlap::is_certain(graph, plan, lanes)).collect();
    let suits = |&lanes: &usize| 1.5 * lanes as f32 <= iterations && is_supported(body, plan, lanes, processor);
    let refusal = if independent.is_empty() && most > 1 { Refusal::Dependence } else { Refusal::Processor };
    independent.into_iter().find(suits).ok_or(refusal)
}

/// Lanes that are left out compute nonsense, which must come to nothing.
fn can_leave_lanes_out(plan: &Plan, count: usize, processor: Processor) -> bool {
    let can_be_masked = |step: &Step| match (step.action, step.lanes(count)) {
        (Action::Access { stream, transfer }, lanes) => processor.supports(Op::VectorAccess(VectorAccess {
            transfer: transfer.masked(),
            lanes,
            access: stream.access,
        })),
        (action, _) => !matches!(action, Action::Accumulator(..) | Action::Leave),
    };
    processor.masks_are_cheap() && plan.stores() && !plan.skips_elements() && plan.steps.iter().all(can_be_masked)
}

fn is_supported(body: &Body<'_>, plan: &Plan, count: usize, processor: Processor) -> bool {
    let has = |step: &Step| {
        let lanes = step.lanes(count);
        let has = |op| processor.supports(Op::Vector(op, lanes));
        match step.action {
            Action::Operation(op) => has(op),
            Action::Access { stream, transfer } => {
                processor.supports(Op::VectorAccess(VectorAccess { transfer, lanes, access: stream.access }))
            }
            Action::Accumulator(number, op) => {
                let can_seed = body.accumulators[number].factor.is_none() || has(VectorOp::MaskFromBits);
                can_seed && [VectorOp::Broadcast, VectorOp::Binary(op), VectorOp::Reduce(op)].into_iter().all(has)
            }
            Action::Leave => has(VectorOp::MaskBits),
            _ => has(VectorOp::Broadcast),
        }
    };
    plan.steps.iter().all(has)
}
