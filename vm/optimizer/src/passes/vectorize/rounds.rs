//! The steps of a plan as nodes, for one number of lanes.

use super::plan::{Action, Step};
use super::stages::Stage;
use super::streams::Stream;
use super::writer::Writer;
use crate::ir::*;

const LEAVING_ODDS: f32 = 0.01;

/// The body of a vector loop, while it is being written.
pub struct Round {
    stage: Stage,
    /// The latest node of each step.
    vectors: Vec<Id>,
    /// For the faults of raw memory.
    pub state: Option<StateId>,
    /// How many lanes are in use, if that may be fewer than all.
    pub iterations: Option<Id>,
    /// The blocks in which the loop is left.
    pub exits: Vec<BlockId>,
}

impl Round {
    /// Writes the invariant steps.
    pub fn before(w: &mut Writer<'_>, &stage: &Stage) -> Round {
        let vectors = vec![Id::NONE; w.plan.steps.len()];
        let mut round = Round { stage, vectors, state: None, iterations: None, exits: Vec::new() };
        for (number, step) in w.plan.steps.iter().enumerate().filter(|(_, step)| step.is_invariant) {
            round.vectors[number] = round.value(w, step);
        }
        round
    }

    /// Takes the loop's phis, and gives the next values of the accumulators.
    pub fn write(&mut self, w: &mut Writer<'_>, inductions: &[Id], accumulators: &[Id]) -> Vec<Id> {
        let (plan, mut accumulated) = (w.plan, Vec::new());
        for copy in 0..self.stage.copies {
            for &number in plan.order.iter().filter(|&&it| !plan.steps[it].is_invariant) {
                let step = &plan.steps[number];
                // An access gets to its copy's elements by its offset.
                let is_access = matches!(step.action, Action::Access { .. });
                w.advance(inductions, if is_access { 0 } else { copy * self.stage.lanes });
                self.vectors[number] = match step.action {
                    Action::Accumulator(which, _) => accumulators[copy * plan.accumulated.len() + which],
                    Action::Access { stream, transfer } => self.access(w, step, stream, transfer, copy),
                    Action::Leave => self.leave_if_any(w, step),
                    _ => self.value(w, step),
                };
            }
            accumulated.extend(plan.accumulated.iter().map(|&(_, last)| self.vectors[last]));
        }
        accumulated
    }

    fn inputs(&self, step: &Step) -> Inputs {
        step.inputs.iter().map(|&it| self.vectors[it]).collect()
    }

    fn value(&self, w: &mut Writer<'_>, step: &Step) -> Id {
        let (lanes, ty) = (step.lanes(self.stage.lanes), Ty::of(step.kind));
        let scalar = match step.action {
            Action::Operation(op) => return w.to.operation(op, lanes, &self.inputs(step)),
            Action::Broadcast(value) => {
                let value = w.scalar(value);
                w.to.convert(ty, value)
            }
            Action::Constant(value) => w.to.graph.constant(ty, value),
            Action::LaneCount => w.to.graph.constant(ty, self.stage.lanes as i64),
            Action::Power(base) => w.to.graph.constant(ty, base.wrapping_pow(self.stage.lanes as u32)),
            Action::Decision(condition, a, b) => {
                let [yes, no] = [-1, 0].map(|it| w.to.graph.constant(ty, it));
                w.to.add(Op::Select(condition), ty, &[a, b, yes, no])
            }
            Action::Access { .. } | Action::Accumulator(..) | Action::Leave => {
                unreachable!("a step of the loop itself")
            }
        };
        w.to.operation(VectorOp::Broadcast, lanes, &[scalar])
    }

    fn access(&self, w: &mut Writer<'_>, step: &Step, stream: Stream, mut transfer: Transfer, copy: usize) -> Id {
        let (Stream { node, mut access, stride }, count) = (stream, self.stage.lanes);
        let (lanes, mut operands) = (step.lanes(count), self.inputs(step));
        if let Some(iterations) = self.iterations {
            let mut mask = lanes_in_use(w, lanes.integral(), iterations, stride < 0);
            if transfer == transfer.masked() {
                let own = operands.pop().expect("a mask");
                mask = w.to.operation(VectorOp::Binary(Binary::And), lanes.integral(), &[mask, own]);
            }
            operands.push(mask);
            transfer = transfer.masked();
        }
        let (base, mut index) = (w.to.graph[node].inputs[0], w.scalar(w.to.graph[node].inputs[1]));
        if transfer == transfer.masked() {
            // The first iteration may have no access, and a negative index.
            index = w.to.convert(Ty::Long, index);
        }
        let lowest = copy * count + if stride < 0 { count - 1 } else { 0 };
        access.offset += stride as i32 * lowest as i32;
        let (inputs, state) =
            ([&[base, index], &operands[..]].concat(), self.state.filter(|_| w.to.graph[node].state.is_some()));
        w.to.add_with_state(
            Op::VectorAccess(VectorAccess { transfer, lanes, access }),
            transfer.ty(lanes),
            &inputs,
            state,
        )
    }

    fn leave_if_any(&mut self, w: &mut Writer<'_>, step: &Step) -> Id {
        let mask = self.vectors[step.inputs[0]];
        let bits = match w.to.graph[mask].op {
            Op::Vector(VectorOp::Compare(relation), lanes) => {
                w.to.operation(VectorOp::CompareBits(relation), lanes, &w.to.graph[mask].inputs.clone())
            }
            _ => w.to.operation(VectorOp::MaskBits, step.lanes(self.stage.lanes), &[mask]),
        };
        let none = w.to.graph.constant(Ty::Long, 0);
        self.exits.push(w.to.go_on_if(Test::Equal.holds(), bits, none, 1.0 - LEAVING_ODDS));
        Id::NONE
    }
}

/// The mask of the first or last so many lanes, of which there is at least one.
fn lanes_in_use(w: &mut Writer<'_>, lanes: Lanes, count: Id, are_last: bool) -> Id {
    let (to, width) = (&mut w.to, if are_last { lanes.count.into() } else { 64 });
    let [all, width] = [-1, width].map(|it| to.graph.constant(Ty::Long, it));
    let unused = to.binary(Binary::Sub, width, count);
    let unused = to.convert(Ty::Int, unused);
    let bits = to.binary(if are_last { Binary::Shl } else { Binary::Ushr }, all, unused);
    to.operation(VectorOp::MaskFromBits, lanes, &[bits])
}
