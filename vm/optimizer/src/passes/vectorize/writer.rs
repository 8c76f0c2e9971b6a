//! Puts the vector loops between a loop's preheader and its header.
//!
//! They do not poll. If there may be many iterations, a loop around them takes those in strips, and polls between.

use super::body::Body;
use super::plan::{Action, Plan, Step};
use super::stages::Stage;
use crate::ir::*;
use rustc_hash::FxHashMap;
use std::iter::zip;

/// At most a millisecond of work.
const STRIP_ITERATIONS: i64 = 1 << 18;
const ANOTHER_STRIP_ODDS: f32 = 0.001;
const LEAVING_ODDS: f32 = 0.01;
/// That the scalar loop goes round.
const LEFTOVER_ODDS: f32 = 0.6;

pub struct Writer<'a> {
    pub graph: &'a mut Graph,
    body: &'a Body<'a>,
    pub plan: &'a Plan,
    block: BlockId,
    /// What each phi of the scalar loop stands at.
    current: FxHashMap<Id, Id>,
}

pub fn write_loops(graph: &mut Graph, body: &Body<'_>, plan: &Plan, stages: &[Stage]) {
    let (it, counted) = (body.it, body.counted);
    let phis = graph[it.header].phis.clone();
    let current = phis.iter().map(|&phi| (phi, graph[phi].inputs[0])).collect();
    graph[it.preheader].nodes.pop();
    graph[it.preheader].successors.clear();
    let (start, limit) = (graph[counted.start].stamp, graph[counted.limit].stamp);
    let longest =
        if counted.step > 0 { limit.high.saturating_sub(start.low) } else { start.high.saturating_sub(limit.low) };
    let mut writer = Writer { graph, body, plan, block: it.preheader, current };
    if longest / counted.step.abs() < STRIP_ITERATIONS || writer.poll_state().is_none() {
        writer.strip(stages);
    } else {
        writer.strips(&phis, stages);
    }
    writer.add(Op::Goto, Ty::Void, &[]);
    let Writer { block, current, .. } = writer;
    graph[block].successors.push(it.header);
    graph[it.header].predecessors[0] = block;
    phis.iter().for_each(|&phi| graph[phi].inputs[0] = current[&phi]);
    if let Some(first) = counted.body.filter(|_| !plan.may_leave()) {
        for next in graph[graph[counted.test].block].successors.clone() {
            graph[next].odds = if next == first { LEFTOVER_ODDS } else { 1.0 - LEFTOVER_ODDS };
        }
    }
}

impl Writer<'_> {
    fn strips(&mut self, phis: &[Id], stages: &[Stage]) {
        let first: Vec<Id> = phis.iter().map(|phi| self.current[phi]).collect();
        let (header, copies) = self.open_loop(&first);
        self.current.extend(zip(phis.iter().copied(), copies.iter().copied()));
        let state = self.current_state();
        self.add_with_state(Op::Poll, Ty::Void, &[], state);
        let (counter, step) = (self.body.counted.counter, self.body.counted.step);
        let end = self.binary_with(Binary::Add, self.current[&counter], STRIP_ITERATIONS * step);
        self.strip(stages);
        let rest = self.go_on_if(Test::Equal.holds(), self.current[&counter], end, ANOTHER_STRIP_ODDS);
        let next: Vec<Id> = phis.iter().map(|phi| self.current[phi]).collect();
        self.close_loop(header, &next);
        self.block = rest;
    }

    fn strip(&mut self, stages: &[Stage]) {
        let (counted, counter) = (self.body.counted, self.current[&self.body.counted.counter]);
        let (low, high) = if counted.step > 0 { (counter, counted.limit) } else { (counted.limit, counter) };
        let [low, high] = [low, high].map(|it| self.convert(Ty::Long, it));
        let (distance, size) = (self.binary(Binary::Sub, high, low), counted.step.abs());
        let rounded_up = self.binary_with(Binary::Add, distance, size - i64::from(!counted.inclusive));
        let iterations = self.binary_with(Binary::Ushr, rounded_up, size.ilog2().into());
        let [none, most] = [0, STRIP_ITERATIONS].map(|it| self.graph.constant(Ty::Long, it));
        // A difference of longs may have no room for a sign.
        let iterations = self.add(Op::Select(Test::Below.holds()), Ty::Long, &[iterations, most, iterations, most]);
        let iterations = self.add(Op::Select(Test::Less.holds()), Ty::Long, &[low, high, iterations, none]);
        let iterations = self.unless_overlapping(iterations, stages[0].lanes);
        let iterations = self.convert(self.graph[counter].ty, iterations);
        for stage in stages {
            // Each stage's round is a whole number of the next one's.
            let whole = self.binary_with(Binary::And, iterations, -((stage.lanes * stage.copies) as i64));
            let distance = self.binary_with(Binary::Mul, whole, counted.step);
            let end = self.binary(Binary::Add, counter, distance);
            self.stage(stage, end);
        }
    }

    /// A loop that runs until the counter is at `end`.
    fn stage(&mut self, stage: &Stage, end: Id) {
        let (plan, body) = (self.plan, self.body);
        let mut vectors = vec![Id::NONE; plan.steps.len()];
        for (number, step) in plan.steps.iter().enumerate().filter(|(_, step)| step.is_invariant) {
            vectors[number] = self.vector(step, &vectors, stage.lanes);
        }
        // Without stores, all that the loop has done can be done again.
        let mut state = (plan.may_fault(self.graph) && !plan.stores()).then(|| self.current_state()).flatten();
        let mut first: Vec<Id> = body.inductions.iter().map(|(phi, _)| self.current[phi]).collect();
        let seeds: Vec<Id> = (0..plan.accumulated.len()).map(|number| self.seed(number, stage.lanes)).collect();
        (0..stage.copies).for_each(|_| first.extend(&seeds));
        let (header, phis) = self.open_loop(&first);
        let (inductions, accumulators) = phis.split_at(body.inductions.len());
        self.add(Op::Poll, Ty::Void, &[]);
        self.advance(inductions, 0);
        if plan.may_fault(self.graph) && plan.stores() {
            state = self.current_state();
        }
        let counter = self.current[&body.counted.counter];
        let mut exits = vec![self.go_on_if(Test::Equal.fails(), counter, end, stage.rounds / (stage.rounds + 1.0))];
        let mut accumulated = Vec::new();
        for copy in 0..stage.copies {
            for &number in plan.order.iter().filter(|&&it| !plan.steps[it].is_invariant) {
                let step = &plan.steps[number];
                vectors[number] = match step.action {
                    Action::Accumulator(which, _) => accumulators[copy * seeds.len() + which],
                    Action::Access { .. } => {
                        self.advance(inductions, 0);
                        self.access(step, &vectors, stage.lanes, copy, state)
                    }
                    Action::Leave => {
                        exits.push(self.leave_if_any(step.lanes(stage.lanes), vectors[step.inputs[0]]));
                        Id::NONE
                    }
                    _ => {
                        self.advance(inductions, copy * stage.lanes);
                        self.vector(step, &vectors, stage.lanes)
                    }
                };
            }
            accumulated.extend(plan.accumulated.iter().map(|&(_, last)| vectors[last]));
        }
        self.advance(inductions, stage.copies * stage.lanes);
        let next: Vec<Id> = body.inductions.iter().map(|(phi, _)| self.current[phi]).chain(accumulated).collect();
        self.close_loop(header, &next);
        self.meet(header, &exits);
        self.advance(inductions, 0);
        (0..seeds.len()).for_each(|number| self.collect(number, stage, accumulators));
    }

    /// Sets the inductions to so many iterations after these values.
    fn advance(&mut self, values: &[Id], iterations: usize) {
        for (&(phi, step), &value) in zip(&self.body.inductions, values) {
            let later = self.binary_with(Binary::Add, value, step.wrapping_mul(iterations as i64));
            self.current.insert(phi, later);
        }
    }

    fn seed(&mut self, number: usize, count: usize) -> Id {
        let (accumulator, step) = (&self.body.accumulators[number], &self.plan.steps[self.plan.accumulated[number].0]);
        let neutral = accumulator.neutral_element().map(|it| self.graph.constant(self.graph[accumulator.phi].ty, it));
        self.operation(VectorOp::Broadcast, step.lanes(count), &[neutral.unwrap_or(self.current[&accumulator.phi])])
    }

    /// Folds the lanes of each copy of an accumulator into the scalar.
    fn collect(&mut self, number: usize, stage: &Stage, all: &[Id]) {
        let (accumulator, step) = (&self.body.accumulators[number], &self.plan.steps[self.plan.accumulated[number].0]);
        let (op, lanes) = (accumulator.op, step.lanes(stage.lanes));
        let copies = all[number..].iter().copied().step_by(self.body.accumulators.len());
        let vector = copies.reduce(|a, b| self.operation(VectorOp::Binary(op), lanes, &[a, b])).expect("a copy");
        let mut scalar = self.operation(VectorOp::Reduce(op), lanes, &[vector]);
        if accumulator.neutral_element().is_some() {
            scalar = self.binary(op, self.current[&accumulator.phi], scalar);
        }
        self.current.insert(accumulator.phi, scalar);
    }

    fn vector(&mut self, step: &Step, vectors: &[Id], count: usize) -> Id {
        let (lanes, ty) = (step.lanes(count), Ty::of(step.kind));
        let scalar = match step.action {
            Action::Operation(op) => {
                let inputs: Inputs = step.inputs.iter().map(|&it| vectors[it]).collect();
                return self.operation(op, lanes, &inputs);
            }
            Action::Broadcast(value) => {
                let value = self.scalar(value);
                self.convert(ty, value)
            }
            Action::Constant(value) => self.graph.constant(ty, value),
            Action::LastLane => self.graph.constant(ty, count as i64 - 1),
            Action::Decision(condition, a, b) => {
                let [yes, no] = [-1, 0].map(|it| self.graph.constant(ty, it));
                self.add(Op::Select(condition), ty, &[a, b, yes, no])
            }
            Action::Access { .. } | Action::Accumulator(..) | Action::Leave => {
                unreachable!("a step of the loop itself")
            }
        };
        self.operation(VectorOp::Broadcast, lanes, &[scalar])
    }

    fn access(&mut self, step: &Step, vectors: &[Id], count: usize, copy: usize, state: Option<StateId>) -> Id {
        let Action::Access { node, mut access, transfer, stride } = step.action else { unreachable!("an access") };
        let (base, mut index) = (self.graph[node].inputs[0], self.scalar(self.graph[node].inputs[1]));
        if matches!(transfer, Transfer::MaskedLoad | Transfer::MaskedStore) {
            // The first iteration may have no access, and a negative index.
            index = self.convert(Ty::Long, index);
        }
        let lowest = copy * count + if stride < 0 { count - 1 } else { 0 };
        access.offset += stride as i32 * lowest as i32;
        let inputs: Inputs = [base, index].into_iter().chain(step.inputs.iter().map(|&it| vectors[it])).collect();
        let (lanes, state) = (step.lanes(count), state.filter(|_| self.graph[node].state.is_some()));
        self.add_with_state(
            Op::VectorAccess(VectorAccess { transfer, lanes, access }),
            transfer.ty(lanes),
            &inputs,
            state,
        )
    }

    /// Returns the block in which it leaves.
    fn leave_if_any(&mut self, lanes: Lanes, mask: Id) -> BlockId {
        let bits = match self.graph[mask].op {
            Op::Vector(VectorOp::Compare(relation), lanes) => {
                self.operation(VectorOp::CompareBits(relation), lanes, &self.graph[mask].inputs.clone())
            }
            _ => self.operation(VectorOp::MaskBits, lanes, &[mask]),
        };
        let none = self.graph.constant(Ty::Long, 0);
        self.go_on_if(Test::Equal.holds(), bits, none, 1.0 - LEAVING_ODDS)
    }

    /// A value of the scalar loop, as the current inductions give it.
    pub fn scalar(&mut self, id: Id) -> Id {
        match self.current.get(&id) {
            Some(&value) => value,
            None if self.body.is_invariant(self.graph, id) => id,
            None => {
                let Node { op, ty, inputs, .. } = self.graph[id].clone();
                let inputs: Inputs = inputs.iter().map(|&input| self.scalar(input)).collect();
                self.add(op, ty, &inputs)
            }
        }
    }

    fn poll_state(&self) -> Option<StateId> {
        self.graph[self.graph[self.body.it.header].nodes[0]].state
    }

    /// For going on at the scalar loop's header.
    fn current_state(&mut self) -> Option<StateId> {
        let links: Vec<StateId> = self.graph.chain(self.poll_state()).collect();
        links.into_iter().rev().fold(None, |parent, link| {
            let values = self.graph[link].values.iter().map(|it| *self.current.get(it).unwrap_or(it)).collect();
            let state = State { part: self.graph[link].part, values, parent };
            Some(if state == self.graph[link] { link } else { self.graph.add_state(state) })
        })
    }

    /// Returns the header and its phis.
    fn open_loop(&mut self, first: &[Id]) -> (BlockId, Vec<Id>) {
        let header = self.graph.add_block(self.block);
        self.jump(header);
        self.block = header;
        (header, first.iter().map(|&value| self.graph.add_phi(header, self.graph[value].ty, &[value])).collect())
    }

    fn close_loop(&mut self, header: BlockId, next: &[Id]) {
        self.jump(header);
        zip(self.graph[header].phis.clone(), next).for_each(|(phi, &value)| self.graph[phi].inputs.push(value));
    }

    /// Returns the block in which the condition fails.
    fn go_on_if(&mut self, condition: Condition, a: Id, b: Id, odds: f32) -> BlockId {
        self.add(Op::If(condition), Ty::Void, &[a, b]);
        let [holds, fails] = [odds, 1.0 - odds].map(|odds| {
            let next = self.graph.add_block(self.block);
            self.graph[next].odds = odds;
            self.graph.connect(self.block, next);
            next
        });
        self.block = holds;
        fails
    }

    fn meet(&mut self, dominator: BlockId, blocks: &[BlockId]) {
        let merge = self.graph.add_block(dominator);
        for &block in blocks {
            self.block = block;
            self.jump(merge);
        }
        self.block = merge;
    }

    fn jump(&mut self, to: BlockId) {
        self.add(Op::Goto, Ty::Void, &[]);
        self.graph.connect(self.block, to);
    }

    fn operation(&mut self, op: VectorOp, lanes: Lanes, inputs: &[Id]) -> Id {
        self.add(Op::Vector(op, lanes), op.ty(lanes), inputs)
    }

    pub fn convert(&mut self, ty: Ty, value: Id) -> Id {
        if self.graph[value].ty == ty { value } else { self.add(Op::Unary(Unary::Convert), ty, &[value]) }
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.add(Op::Binary(op), self.graph[a].ty, &[a, b])
    }

    pub fn binary_with(&mut self, op: Binary, a: Id, constant: i64) -> Id {
        if op == Binary::Add && constant == 0 {
            return a;
        }
        let b = self.graph.constant(if op.is_shift() { Ty::Int } else { self.graph[a].ty }, constant);
        self.binary(op, a, b)
    }

    pub fn add(&mut self, op: Op, ty: Ty, inputs: &[Id]) -> Id {
        self.add_with_state(op, ty, inputs, None)
    }

    fn add_with_state(&mut self, op: Op, ty: Ty, inputs: &[Id], state: Option<StateId>) -> Id {
        let id = self.graph.create(self.block, op, ty, inputs, state);
        self.graph[self.block].nodes.push(id);
        id
    }
}
