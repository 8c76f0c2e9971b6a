//! A loop's body as straight vector code. Both arms of a branch are done, each for the lanes of its mask.

use super::body::Body;
use super::lanes::natural_kind;
use super::{Refusal, Result};
use crate::ir::*;
use rjava_classfile::Kind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The number of the step that makes a vector.
pub type Vector = usize;

pub struct Plan {
    pub steps: Vec<Step>,
    /// The steps, in the order in which they are done.
    pub order: Vec<Vector>,
    /// For each accumulator, its vector at the start of a round and at the end.
    pub accumulated: Vec<(Vector, Vector)>,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub action: Action,
    pub kind: Kind,
    pub inputs: SmallVec<[Vector; 3]>,
    /// It has a lane for each two iterations.
    pub is_halved: bool,
    pub is_invariant: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Operation(VectorOp),
    /// In each lane: an invariant, an induction as it is in the first iteration, or the load of an invariant address.
    Broadcast(Id),
    Constant(i64),
    /// The greatest number of a lane, in each.
    LastLane,
    /// The mask of a condition between invariants.
    Decision(Condition, Id, Id),
    /// The stride is in bytes.
    Access {
        node: Id,
        access: Access,
        transfer: Transfer,
        stride: i64,
    },
    /// By its number.
    Accumulator(usize, Binary),
    /// Leaves this round to the scalar loop if the mask has any lane.
    Leave,
}

impl Step {
    pub fn lanes(&self, count: usize) -> Lanes {
        Lanes::new(self.kind, count >> u8::from(self.is_halved))
    }

    pub fn is_store(&self) -> bool {
        matches!(self.action, Action::Access { transfer, .. } if transfer.is_store())
    }
}

pub struct Planner<'a> {
    pub graph: &'a Graph,
    pub body: &'a Body<'a>,
    pub steps: Vec<Step>,
    /// Values in lanes of some kind, which hold their low bits.
    pub values: FxHashMap<(Id, Kind), Vector>,
    pub masks: FxHashMap<BlockId, Vector>,
    /// Later iterations have the lower lanes, because most addresses fall.
    pub runs_backwards: bool,
}

impl Plan {
    pub fn of(graph: &Graph, body: &Body<'_>) -> Result<Plan> {
        let nodes = || body.it.blocks.iter().flat_map(|&block| &graph[block].nodes).copied();
        let direction = |id: Id| match graph[id].op {
            Op::Load(access) | Op::Store(access) => body.stride_of_access(graph, id, access).map(i64::signum),
            _ => None,
        };
        let runs_backwards = nodes().filter_map(direction).sum::<i64>() < 0;
        let (steps, values, masks) = Default::default();
        let mut planner = Planner { graph, body, steps, values, masks, runs_backwards };
        nodes().filter(|&id| id != body.counted.test).try_for_each(|id| planner.node(id))?;
        let accumulated =
            (0..body.accumulators.len()).map(|number| planner.accumulate(number)).collect::<Result<_>>()?;
        let mut plan = Plan { order: (0..planner.steps.len()).collect(), steps: planner.steps, accumulated };
        if plan.may_leave() {
            // A round that is given up must have had no effect.
            plan.order.sort_by_key(|&it| plan.steps[it].is_store());
        }
        let stores = plan.steps.iter().filter(|it| it.is_store()).count();
        let is_repeatable = stores == 0 || stores == 1 && plan.accumulated.is_empty();
        let has_state = graph[graph[body.it.header].nodes[0]].state.is_some();
        if plan.may_fault(graph) && (plan.may_leave() || !is_repeatable || !has_state) {
            return Err(Refusal::RawMemory);
        }
        Ok(plan)
    }

    pub fn may_leave(&self) -> bool {
        self.steps.iter().any(|it| it.action == Action::Leave)
    }

    pub fn stores(&self) -> bool {
        self.steps.iter().any(Step::is_store)
    }

    pub fn may_fault(&self, graph: &Graph) -> bool {
        self.steps.iter().any(|it| matches!(it.action, Action::Access { node, .. } if graph[node].state.is_some()))
    }
}

impl Planner<'_> {
    /// Values without an effect are made when they are first wanted, and only as wide as they are wanted.
    fn node(&mut self, id: Id) -> Result<()> {
        let (graph, node) = (self.graph, &self.graph[id]);
        match node.op {
            Op::Load(access) | Op::Store(access) => self.access(id, access),
            Op::Guard(condition, _) => self.leave_if(condition.negated(), id),
            Op::If(condition) => match [0, 1].map(|side| self.body.contains(graph[node.block].successors[side])) {
                [true, true] => Ok(()),
                [stays, _] => self.leave_if(condition.is(!stays), id),
            },
            Op::Poll | Op::Goto | Op::KeepAlive if node.inputs.iter().all(|&it| self.body.is_invariant(graph, it)) => {
                Ok(())
            }
            op if op.is_repeatable() && !matches!(op, Op::Call(_)) => Ok(()),
            _ => Err(Refusal::Effect),
        }
    }

    fn access(&mut self, id: Id, access: Access) -> Result<()> {
        let (node, kind) = (&self.graph[id], Lanes::new(access.kind, 1).kind);
        if access.is_ordered() {
            return Err(Refusal::OrderedAccess);
        } else if kind == Kind::Reference || matches!(access.place, Place::Field(_)) {
            return Err(Refusal::Effect);
        }
        let stride = self.body.stride_of_access(self.graph, id, access).ok_or(Refusal::Stride)?;
        let stored = node.inputs.get(2).map(|&value| self.lanes(value, kind)).transpose()?;
        let mask = self.mask_of_block(node.block)?.map(|mask| self.mask_for(kind, mask));
        if stride == 0 && stored.or(mask).is_none() && node.state.is_none() {
            let loaded = self.append(Action::Broadcast(id), kind, &[]);
            self.values.insert((id, kind), loaded);
            return Ok(());
        } else if stride.unsigned_abs() != kind.bytes() as u64 {
            return Err(Refusal::Stride);
        }
        let transfer = match (stored, mask) {
            (None, None) => Transfer::Load,
            (None, Some(_)) => Transfer::MaskedLoad,
            (Some(_), None) => Transfer::Store,
            (Some(_), Some(_)) => Transfer::MaskedStore,
        };
        let is_reversed = (stride < 0) != self.runs_backwards;
        let inputs: Vec<_> = stored.into_iter().chain(mask).map(|it| self.reverse_if(is_reversed, kind, it)).collect();
        let loaded = self.append(Action::Access { node: id, access, transfer, stride }, kind, &inputs);
        if stored.is_none() {
            let loaded = self.reverse_if(is_reversed, kind, loaded);
            self.values.insert((id, kind), loaded);
        }
        Ok(())
    }

    fn reverse_if(&mut self, is_reversed: bool, kind: Kind, vector: Vector) -> Vector {
        if !is_reversed {
            return vector;
        }
        let indices = self.lane_numbers(Lanes::new(kind, 1).integral().kind, true);
        self.operation(VectorOp::Permute, kind, &[vector, indices])
    }

    pub fn lane_numbers(&mut self, kind: Kind, is_reversed: bool) -> Vector {
        let numbers = self.operation(VectorOp::LaneNumbers, kind, &[]);
        if !is_reversed {
            return numbers;
        }
        let last = self.step(Action::LastLane, kind, &[]);
        self.operation(VectorOp::Binary(Binary::Sub), kind, &[last, numbers])
    }

    fn accumulate(&mut self, number: usize) -> Result<(Vector, Vector)> {
        let (graph, accumulator) = (self.graph, &self.body.accumulators[number]);
        let kind = natural_kind(graph[accumulator.phi].ty)?;
        let start = self.append(Action::Accumulator(number, accumulator.op), kind, &[]);
        let Some(products) = accumulator.products_of_shorts(graph) else {
            self.values.insert((accumulator.phi, kind), start);
            return Ok((start, self.lanes(graph[accumulator.phi].inputs[1], kind)?));
        };
        self.steps[start].is_halved = true;
        let mut sum = start;
        for (a, b) in products {
            let b = match b {
                Some(b) => self.lanes(b, Kind::Short)?,
                None => self.constant(Kind::Short, 1),
            };
            let factors = [self.lanes(a, Kind::Short)?, b];
            let pairs = self.operation(VectorOp::MultiplyAddPairs, kind, &factors);
            sum = self.operation(VectorOp::Binary(Binary::Add), kind, &[sum, pairs]);
        }
        Ok((start, sum))
    }

    pub fn constant(&mut self, kind: Kind, value: i64) -> Vector {
        self.step(Action::Constant(value), kind, &[])
    }

    pub fn operation(&mut self, op: VectorOp, kind: Kind, inputs: &[Vector]) -> Vector {
        self.step(Action::Operation(op), kind, inputs)
    }

    /// Gives an earlier step that does the same.
    pub fn step(&mut self, action: Action, kind: Kind, inputs: &[Vector]) -> Vector {
        let is_same = |it: &Step| it.action == action && it.kind == kind && it.inputs[..] == *inputs;
        self.steps.iter().position(is_same).unwrap_or_else(|| self.append(action, kind, inputs))
    }

    fn append(&mut self, action: Action, kind: Kind, inputs: &[Vector]) -> Vector {
        let is_invariant = match action {
            Action::Operation(_) => inputs.iter().all(|&it| self.steps[it].is_invariant),
            Action::Broadcast(value) => self.body.is_invariant(self.graph, value),
            Action::Constant(_) | Action::LastLane | Action::Decision(..) => true,
            Action::Access { .. } | Action::Accumulator(..) | Action::Leave => false,
        };
        let is_halved = action == Action::Operation(VectorOp::MultiplyAddPairs)
            || inputs.iter().any(|&it| self.steps[it].is_halved);
        self.steps.push(Step { action, kind, inputs: SmallVec::from_slice(inputs), is_halved, is_invariant });
        self.steps.len() - 1
    }
}
