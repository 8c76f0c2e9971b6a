//! Sums and the like. Each lane can keep its own, if the order does not matter and nothing looks at a partial result.

use super::lanes::natural_kind;
use super::plan::{Action, Planner, Vector};
use super::writer::Writer;
use super::{Refusal, Result};
use crate::ir::*;
use rjava_classfile::Kind;

pub struct Accumulator {
    pub phi: Id,
    /// How the lanes combine in the end.
    pub op: Binary,
    /// The values that are made from the phi, in order.
    chain: Vec<Id>,
    /// What a sum is multiplied by in each iteration, as for a hash code. That product is the first of the chain.
    pub factor: Option<i64>,
}

impl Accumulator {
    pub fn of(graph: &Graph, it: &Loop, phi: Id, others: &[Accumulator]) -> Result<Accumulator> {
        use Binary::*;
        let (mut chain, mut combination, mut factor) = (Vec::new(), None, None);
        let blocks = it.blocks.iter().map(|&block| (block, &graph[block]));
        let nodes =
            blocks.flat_map(|(id, block)| block.phis.iter().filter(move |_| id != it.header).chain(&block.nodes));
        for &id in nodes {
            let node = &graph[id];
            let is_partial: Vec<bool> = node.inputs.iter().map(|it| *it == phi || chain.contains(it)).collect();
            let op = match (node.op, &is_partial[..]) {
                _ if !is_partial.contains(&true) => continue,
                // Each iteration must multiply.
                _ if factor.is_some() && node.inputs.contains(&phi) => return Err(Refusal::Recurrence),
                (Op::Phi, all) if !all.contains(&false) => None,
                (Op::Select(_), [false, false, true, true]) => None,
                (Op::Binary(op @ (Min | Max)), [a, b]) if a != b => Some(op),
                _ if node.ty.is_floating() => return Err(Refusal::Recurrence),
                (Op::Binary(Mul), [true, false])
                    if chain.is_empty()
                        && let Some(constant) = graph.value_of(node.inputs[1]) =>
                {
                    factor = Some(constant);
                    Some(Add)
                }
                (Op::Binary(op @ (Add | Mul | And | Or | Xor)), [a, b]) if a != b => Some(op),
                (Op::Binary(Sub), [true, false]) => Some(Add),
                _ => return Err(Refusal::Recurrence),
            };
            let is_mixed = op.is_some_and(|op| *combination.get_or_insert(op) != op);
            if is_mixed || others.iter().any(|other| other.chain.contains(&id)) {
                return Err(Refusal::Recurrence);
            }
            chain.push(id);
        }
        let op = combination.filter(|_| chain.contains(&graph[phi].inputs[1])).ok_or(Refusal::Recurrence)?;
        Ok(Accumulator { phi, op, chain, factor })
    }

    /// What each lane starts with, unless it can take in the phi's first value any number of times.
    fn neutral_element(&self) -> Option<i64> {
        match self.op {
            Binary::Add | Binary::Xor => Some(0),
            Binary::Mul => Some(1),
            _ => None,
        }
    }

    /// For a sum of nothing but products of shorts, their factors. The second is `None` for 1.
    fn products_of_shorts(&self, graph: &Graph) -> Option<Vec<(Id, Option<Id>)>> {
        let is_short = |id: Id| graph[id].stamp.lies_in(Stamp::of_kind(Kind::Short));
        let (mut sum, mut products) = (self.phi, Vec::new());
        for &id in &self.chain {
            let (Op::Binary(Binary::Add), Ty::Int, &[a, b]) = (graph[id].op, graph[id].ty, &graph[id].inputs[..])
            else {
                return None;
            };
            let term = [(a, b), (b, a)].into_iter().find(|&(earlier, _)| earlier == sum)?.1;
            products.push(match (graph[term].op, &graph[term].inputs[..]) {
                (Op::Binary(Binary::Mul), &[a, b]) if is_short(a) && is_short(b) => (a, Some(b)),
                _ => (Some(term).filter(|&it| is_short(it))?, None),
            });
            sum = id;
        }
        (sum == graph[self.phi].inputs[1]).then_some(products)
    }
}

impl Planner<'_> {
    /// Gives the accumulator's vector at the start of a round and at the end.
    pub fn accumulate(&mut self, number: usize) -> Result<(Vector, Vector)> {
        let (graph, accumulator) = (self.graph, &self.body.accumulators[number]);
        let (kind, products) = (natural_kind(graph[accumulator.phi].ty)?, accumulator.products_of_shorts(graph));
        let start = self.append(Action::Accumulator(number, accumulator.op), kind, -i8::from(products.is_some()), &[]);
        if let Some(products) = products {
            return Ok((start, products.into_iter().try_fold(start, |sum, (a, b)| self.add_product(sum, a, b))?));
        }
        self.values.insert((accumulator.phi, kind), start);
        if let Some(factor) = accumulator.factor {
            if self.runs_backwards {
                return Err(Refusal::Recurrence);
            }
            let power = self.step(Action::Power(factor), kind, 0, &[]);
            let product = self.operation(VectorOp::Binary(Binary::Mul), kind, &[start, power]);
            self.values.insert((accumulator.chain[0], kind), product);
        }
        Ok((start, self.lanes(graph[accumulator.phi].inputs[1], kind)?))
    }

    fn add_product(&mut self, sum: Vector, a: Id, b: Option<Id>) -> Result<Vector> {
        let b = match b {
            Some(b) => self.lanes(b, Kind::Short)?,
            None => self.constant(Kind::Short, 1),
        };
        let factors = [self.lanes(a, Kind::Short)?, b];
        let pairs = self.step(Action::Operation(VectorOp::MultiplyAddPairs), Kind::Int, -1, &factors);
        Ok(self.operation(VectorOp::Binary(Binary::Add), Kind::Int, &[sum, pairs]))
    }
}

impl Writer<'_> {
    /// An accumulator's vector before a loop of so many lanes.
    pub fn seed(&mut self, number: usize, count: usize) -> Id {
        let (accumulator, lanes) =
            (&self.body.accumulators[number], self.plan.steps[self.plan.accumulated[number].0].lanes(count));
        let (to, so_far) = (&mut self.to, self.current[&accumulator.phi]);
        let neutral = accumulator.neutral_element().map(|it| to.graph.constant(to.graph[so_far].ty, it));
        let seed = to.operation(VectorOp::Broadcast, lanes, &[neutral.unwrap_or(so_far)]);
        if accumulator.factor.is_none() {
            return seed;
        }
        // The value so far counts as that of the latest iteration.
        let last = to.graph.constant(Ty::Long, 1 << (count - 1));
        let (last, so_far) =
            (to.operation(VectorOp::MaskFromBits, lanes, &[last]), to.operation(VectorOp::Broadcast, lanes, &[so_far]));
        to.operation(VectorOp::Binary(Binary::And), lanes, &[last, so_far])
    }

    /// Folds the lanes of each copy of an accumulator into the scalar. `all` has each accumulator's first copy, then
    /// each one's second, and so on.
    pub fn collect(&mut self, number: usize, count: usize, all: &[Id]) {
        let (accumulator, mut lanes) =
            (&self.body.accumulators[number], self.plan.steps[self.plan.accumulated[number].0].lanes(count));
        let (to, op) = (&mut self.to, accumulator.op);
        let copies = all[number..].iter().copied().step_by(self.body.accumulators.len());
        let mut vector = copies.reduce(|a, b| to.operation(VectorOp::Binary(op), lanes, &[a, b])).expect("a copy");
        let scalar = if let Some(factor) = accumulator.factor {
            while lanes.count > 1 {
                lanes = lanes.half();
                let [earlier, later] = [0, 1].map(|half| to.operation(VectorOp::Part(half), lanes, &[vector]));
                let power = to.graph.constant(Ty::of(lanes.kind), factor.wrapping_pow(lanes.count.into()));
                let power = to.operation(VectorOp::Broadcast, lanes, &[power]);
                let earlier = to.operation(VectorOp::Binary(Binary::Mul), lanes, &[earlier, power]);
                vector = to.operation(VectorOp::Binary(Binary::Add), lanes, &[earlier, later]);
            }
            to.operation(VectorOp::Extract(0), lanes, &[vector])
        } else {
            let folded = to.operation(VectorOp::Reduce(op), lanes, &[vector]);
            if accumulator.neutral_element().is_some() {
                to.binary(op, self.current[&accumulator.phi], folded)
            } else {
                folded
            }
        };
        self.current.insert(accumulator.phi, scalar);
    }
}
