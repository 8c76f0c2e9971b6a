//! Puts the vector loops between a loop's preheader and its header.
//!
//! They do not poll. If there may be many iterations, a loop around them takes those in strips, and polls between.

use super::body::Body;
use super::cursor::Cursor;
use super::plan::{Action, Plan};
use super::rounds::Round;
use super::stages::{Purpose, Stage};
use crate::ir::*;
use rustc_hash::FxHashMap;
use std::iter::zip;

/// Between two polls, a loop does no more iterations than this, nor more nodes. Either is about a millisecond of work.
const STRIP_ITERATIONS: i64 = 1 << 18;
const STRIP_NODES: i64 = 1 << 23;
const ANOTHER_STRIP_ODDS: f32 = 0.001;
/// That the scalar loop goes round.
const LEFTOVER_ODDS: f32 = 0.6;

pub struct Writer<'a> {
    pub to: Cursor<'a>,
    pub body: &'a Body<'a>,
    pub plan: &'a Plan,
    /// What each phi of the scalar loop stands at.
    pub current: FxHashMap<Id, Id>,
    strip_iterations: i64,
}

pub fn write_loops(graph: &mut Graph, body: &Body<'_>, plan: &Plan, stages: &[Stage]) {
    let (it, counted) = (body.it, body.counted);
    let phis = graph[it.header].phis.clone();
    let current = phis.iter().map(|&phi| (phi, graph[phi].inputs[0])).collect();
    graph[it.preheader].nodes.pop();
    graph[it.preheader].successors.clear();
    let (start, limit) = (graph[counted.start].stamp, graph[counted.limit].stamp);
    let (first, last) = if counted.step > 0 { (start.low, limit.high) } else { (limit.low, start.high) };
    let nodes: usize = it.blocks.iter().map(|&block| graph[block].nodes.len()).sum();
    let strip_iterations = STRIP_ITERATIONS.min(1 << (STRIP_NODES / nodes as i64).ilog2());
    let mut writer = Writer { to: Cursor { graph, block: it.preheader }, body, plan, current, strip_iterations };
    if last.saturating_sub(first) / counted.step.abs() < strip_iterations || writer.poll_state().is_none() {
        writer.strip(stages);
    } else {
        writer.strips(&phis, stages);
    }
    writer.to.add(Op::Goto, Ty::Void, &[]);
    let Writer { to: Cursor { block, .. }, current, .. } = writer;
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
        let (header, copies) = self.to.open_loop(&first);
        self.current.extend(zip(phis.iter().copied(), copies));
        let state = self.current_state();
        self.to.add_with_state(Op::Poll, Ty::Void, &[], state);
        let end = self.to.binary_with(Binary::Add, self.counter(), self.strip_iterations * self.body.counted.step);
        self.strip(stages);
        let rest = self.to.go_on_if(Test::Equal.holds(), self.counter(), end, ANOTHER_STRIP_ODDS);
        let next: Vec<Id> = phis.iter().map(|phi| self.current[phi]).collect();
        self.to.close_loop(header, &next);
        self.to.block = rest;
    }

    fn strip(&mut self, stages: &[Stage]) {
        let iterations = self.iterations_of_strip();
        let iterations = self.unless_wrapping(iterations);
        let iterations = self.unless_overlapping(iterations, stages[0].lanes);
        let end = self.counter_after(iterations);
        for stage in stages {
            let left = self.iterations_until(end);
            let iterations = match stage.purpose {
                Purpose::Align => {
                    let misfits = self.iterations_until_aligned(stage.lanes);
                    self.to.binary(Binary::Min, misfits, left)
                }
                Purpose::Whole => self.to.binary_with(Binary::And, left, -((stage.lanes * stage.copies) as i64)),
                Purpose::Finish => left,
            };
            let end = self.counter_after(iterations);
            self.stage(stage, end);
        }
    }

    fn counter(&self) -> Id {
        self.current[&self.body.counted.counter]
    }

    /// A long, as are the other numbers of iterations.
    fn iterations_of_strip(&mut self) -> Id {
        let (counted, counter, to) = (self.body.counted, self.counter(), &mut self.to);
        let (low, high) = if counted.step > 0 { (counter, counted.limit) } else { (counted.limit, counter) };
        let [low, high] = [low, high].map(|it| to.convert(Ty::Long, it));
        let (distance, size) = (to.binary(Binary::Sub, high, low), counted.step.abs());
        // A load that skips elements reads on to the next iteration's, so there must be one.
        let spared = if self.plan.skips_elements() { size } else { 0 };
        let rounded = to.binary_with(Binary::Add, distance, size - i64::from(!counted.inclusive) - spared);
        let all = to.binary_with(Binary::Ushr, rounded, size.ilog2().into());
        let [none, most] = [0, self.strip_iterations].map(|it| to.graph.constant(Ty::Long, it));
        // A difference of longs may have no room for a sign.
        let limited = to.add(Op::Select(Test::Below.holds()), Ty::Long, &[all, most, all, most]);
        to.add(Op::Select(Test::Less.holds()), Ty::Long, &[low, high, limited, none])
    }

    fn counter_after(&mut self, iterations: Id) -> Id {
        let iterations = self.to.convert(self.to.graph[self.counter()].ty, iterations);
        let distance = self.to.binary_with(Binary::Mul, iterations, self.body.counted.step);
        self.to.binary(Binary::Add, self.counter(), distance)
    }

    fn iterations_until(&mut self, end: Id) -> Id {
        let step = self.body.counted.step;
        let (low, high) = if step > 0 { (self.counter(), end) } else { (end, self.counter()) };
        let distance = self.to.binary(Binary::Sub, high, low);
        let iterations = self.to.binary_with(Binary::Ushr, distance, step.abs().ilog2().into());
        self.to.convert(Ty::Long, iterations)
    }

    /// Until the first store starts at a multiple of its size. If a collection moves the array, it is only slower.
    fn iterations_until_aligned(&mut self, lanes: usize) -> Id {
        let store = self.plan.steps.iter().find(|it| it.is_store()).map(|it| it.action);
        let Some(Action::Access { stream, .. }) = store else { unreachable!("a loop that stores") };
        let (offset, to) = (self.first_address(stream), &mut self.to);
        let base = to.add(Op::Unary(Unary::Reinterpret), Ty::Int, &[to.graph[stream.node].inputs[0]]);
        let base = to.convert(Ty::Long, base);
        let base = to.binary_with(Binary::Shl, base, rjava_heap::reference_shift().into());
        let address = to.binary(Binary::Add, base, offset);
        let element = to.binary_with(Binary::Ushr, address, stream.stride.abs().ilog2().into());
        let misfits = if stream.stride > 0 {
            to.binary_with(Binary::Mul, element, -1)
        } else {
            to.binary_with(Binary::Add, element, 1)
        };
        to.binary_with(Binary::And, misfits, lanes as i64 - 1)
    }

    /// A loop that runs until the counter is at `end`.
    fn stage(&mut self, stage: &Stage, end: Id) {
        let (plan, body, may_fault) = (self.plan, self.body, self.plan.may_fault(self.to.graph));
        let mut round = Round::before(self, stage);
        // Without stores, all that the loop has done can be done again.
        round.state = (may_fault && !plan.stores()).then(|| self.current_state()).flatten();
        let mut first: Vec<Id> = body.inductions.iter().map(|(phi, _)| self.current[phi]).collect();
        let seeds: Vec<Id> = (0..body.accumulators.len()).map(|number| self.seed(number, stage.lanes)).collect();
        (0..stage.copies).for_each(|_| first.extend(&seeds));
        let (header, phis) = self.to.open_loop(&first);
        let (inductions, accumulators) = phis.split_at(body.inductions.len());
        self.to.add(Op::Poll, Ty::Void, &[]);
        self.advance(inductions, 0);
        if may_fault && plan.stores() {
            round.state = self.current_state();
        }
        round.exits.push(self.to.go_on_if(
            Test::Equal.fails(),
            self.counter(),
            end,
            stage.rounds / (stage.rounds + 1.0),
        ));
        let mut done = self.to.graph.constant(Ty::Long, (stage.copies * stage.lanes) as i64);
        if stage.purpose != Purpose::Whole {
            let left = self.iterations_until(end);
            done = self.to.binary(Binary::Min, left, done);
            round.iterations = Some(done);
        }
        let accumulated = round.write(self, inductions, accumulators);
        let mut next = Vec::new();
        for (&(_, step), &value) in zip(&body.inductions, inductions) {
            let iterations = self.to.convert(self.to.graph[value].ty, done);
            let distance = self.to.binary_with(Binary::Mul, iterations, step);
            next.push(self.to.binary(Binary::Add, value, distance));
        }
        next.extend(accumulated);
        self.to.close_loop(header, &next);
        self.to.meet(header, &round.exits);
        self.advance(inductions, 0);
        (0..seeds.len()).for_each(|number| self.collect(number, stage.lanes, accumulators));
    }

    /// Sets the inductions to so many iterations after these values.
    pub fn advance(&mut self, values: &[Id], iterations: usize) {
        for (&(phi, step), &value) in zip(&self.body.inductions, values) {
            let later = self.to.binary_with(Binary::Add, value, step.wrapping_mul(iterations as i64));
            self.current.insert(phi, later);
        }
    }

    /// A value of the scalar loop, as the current inductions give it.
    pub fn scalar(&mut self, id: Id) -> Id {
        match self.current.get(&id) {
            Some(&value) => value,
            None if self.body.is_invariant(self.to.graph, id) => id,
            None => {
                let Node { op, ty, inputs, .. } = self.to.graph[id].clone();
                let inputs: Inputs = inputs.iter().map(|&input| self.scalar(input)).collect();
                self.to.add(op, ty, &inputs)
            }
        }
    }

    fn poll_state(&self) -> Option<StateId> {
        self.to.graph[self.to.graph[self.body.it.header].nodes[0]].state
    }

    /// For going on at the scalar loop's header.
    fn current_state(&mut self) -> Option<StateId> {
        let links: Vec<StateId> = self.to.graph.chain(self.poll_state()).collect();
        let graph = &mut *self.to.graph;
        links.into_iter().rev().fold(None, |parent, link| {
            let values = graph[link].values.iter().map(|it| *self.current.get(it).unwrap_or(it)).collect();
            let state = State { part: graph[link].part, values, parent };
            Some(if state == graph[link] { link } else { graph.add_state(state) })
        })
    }
}
