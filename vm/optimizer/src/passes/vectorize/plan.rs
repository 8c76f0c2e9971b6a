//! A loop's body as straight vector code. Both arms of a branch are done, each for the lanes of its mask.

use super::body::Body;
use super::streams::Stream;
use super::{Refusal, Result};
use crate::ir::*;
use rjava_classfile::Kind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The number of the step that makes a vector.
pub type Vector = usize;

pub struct Plan {
    pub steps: Vec<Step>,
    /// The steps that are needed, in the order in which they are done.
    pub order: Vec<Vector>,
    /// For each accumulator, its vector at the start of a round and at the end.
    pub accumulated: Vec<(Vector, Vector)>,
    /// In the order of the scalar body, each with the step that does it.
    pub streams: Vec<(Stream, Vector)>,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub action: Action,
    pub kind: Kind,
    pub inputs: SmallVec<[Vector; 3]>,
    /// The logarithm of its number of lanes for each iteration.
    pub scale: i8,
    pub is_invariant: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Operation(VectorOp),
    /// In each lane: an invariant, an induction as it is in the first iteration, or the load of an invariant address.
    Broadcast(Id),
    Constant(i64),
    /// How many iterations a round does.
    LaneCount,
    /// To that power.
    Power(i64),
    /// The mask of a condition between invariants.
    Decision(Condition, Id, Id),
    Access {
        stream: Stream,
        transfer: Transfer,
    },
    /// By its number.
    Accumulator(usize, Binary),
    /// Leaves this round to the scalar loop if the mask has any lane.
    Leave,
}

impl Step {
    pub fn lanes(&self, count: usize) -> Lanes {
        Lanes::new(self.kind, count << (self.scale + 1) >> 1)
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
    pub streams: Vec<(Stream, Vector)>,
    /// Stores whose group is not whole yet, with their values.
    pub waiting_stores: Vec<(Stream, Vector)>,
    /// For the elements of each load that skips others, its stream and the wider vector.
    pub picked_from: FxHashMap<Vector, (Stream, Vector)>,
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
        let (steps, values, masks, streams, waiting_stores, picked_from) = Default::default();
        let mut planner =
            Planner { graph, body, steps, values, masks, streams, waiting_stores, picked_from, runs_backwards };
        nodes().filter(|&id| id != body.counted.test).try_for_each(|id| planner.node(id))?;
        let accumulated =
            (0..body.accumulators.len()).map(|number| planner.accumulate(number)).collect::<Result<Vec<_>>>()?;
        let Planner { steps, mut streams, waiting_stores, .. } = planner;
        streams.sort_by_cached_key(|(stream, _)| nodes().position(|id| id == stream.node));
        let mut plan = Plan { order: needed_steps(&steps, &accumulated), steps, accumulated, streams };
        if !waiting_stores.is_empty() || plan.skips_elements() && plan.may_leave() {
            return Err(Refusal::Stride);
        }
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
        self.streams.iter().any(|(stream, _)| graph[stream.node].state.is_some())
    }

    pub fn skips_elements(&self) -> bool {
        self.steps.iter().any(|it| it.scale > 0)
    }
}

/// All but the operations whose vectors come to nothing.
fn needed_steps(steps: &[Step], accumulated: &[(Vector, Vector)]) -> Vec<Vector> {
    let mut is_needed: Vec<bool> = steps.iter().map(|it| !matches!(it.action, Action::Operation(_))).collect();
    accumulated.iter().for_each(|&(_, last)| is_needed[last] = true);
    for (number, step) in steps.iter().enumerate().rev() {
        if is_needed[number] {
            step.inputs.iter().for_each(|&input| is_needed[input] = true);
        }
    }
    (0..steps.len()).filter(|&number| is_needed[number]).collect()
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

    pub fn constant(&mut self, kind: Kind, value: i64) -> Vector {
        self.step(Action::Constant(value), kind, 0, &[])
    }

    /// With as many lanes as its inputs.
    pub fn operation(&mut self, op: VectorOp, kind: Kind, inputs: &[Vector]) -> Vector {
        self.step(Action::Operation(op), kind, inputs.first().map_or(0, |&it| self.steps[it].scale), inputs)
    }

    /// Gives an earlier step that does the same.
    pub fn step(&mut self, action: Action, kind: Kind, scale: i8, inputs: &[Vector]) -> Vector {
        let is_same = |it: &Step| (it.action, it.kind, it.scale, &it.inputs[..]) == (action, kind, scale, inputs);
        self.steps.iter().position(is_same).unwrap_or_else(|| self.append(action, kind, scale, inputs))
    }

    pub fn append(&mut self, action: Action, kind: Kind, scale: i8, inputs: &[Vector]) -> Vector {
        let is_invariant = match action {
            Action::Operation(_) => inputs.iter().all(|&it| self.steps[it].is_invariant),
            Action::Broadcast(value) => self.body.is_invariant(self.graph, value),
            Action::Constant(_) | Action::LaneCount | Action::Power(_) | Action::Decision(..) => true,
            Action::Access { .. } | Action::Accumulator(..) | Action::Leave => false,
        };
        self.steps.push(Step { action, kind, inputs: SmallVec::from_slice(inputs), scale, is_invariant });
        self.steps.len() - 1
    }
}
