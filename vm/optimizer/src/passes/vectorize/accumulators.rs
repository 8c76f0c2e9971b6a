//! Sums and the like. Each lane can keep its own, if the order does not matter and nothing looks at a partial result.

use super::{Refusal, Result};
use crate::ir::*;

pub struct Accumulator {
    pub phi: Id,
    /// How the lanes combine in the end.
    pub op: Binary,
    /// The values that are made from the phi, in order.
    pub chain: Vec<Id>,
}

impl Accumulator {
    pub fn of(graph: &Graph, it: &Loop, phi: Id, others: &[Accumulator]) -> Result<Accumulator> {
        use Binary::*;
        let (mut chain, mut combination) = (Vec::new(), None);
        let blocks = it.blocks.iter().map(|&block| (block, &graph[block]));
        let nodes =
            blocks.flat_map(|(id, block)| block.phis.iter().filter(move |_| id != it.header).chain(&block.nodes));
        for &id in nodes {
            let node = &graph[id];
            let is_partial: Vec<bool> = node.inputs.iter().map(|it| *it == phi || chain.contains(it)).collect();
            let op = match (node.op, &is_partial[..]) {
                _ if !is_partial.contains(&true) => continue,
                (Op::Phi, all) if !all.contains(&false) => None,
                (Op::Select(_), [false, false, true, true]) => None,
                (Op::Binary(op @ (Min | Max)), [a, b]) if a != b => Some(op),
                _ if node.ty.is_floating() => return Err(Refusal::Recurrence),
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
        Ok(Accumulator { phi, op, chain })
    }

    /// What each lane starts with, unless it can take in the phi's first value any number of times.
    pub fn neutral_element(&self) -> Option<i64> {
        match self.op {
            Binary::Add | Binary::Xor => Some(0),
            Binary::Mul => Some(1),
            _ => None,
        }
    }

    /// For a sum of nothing but products of shorts, their factors. The second is `None` for 1.
    pub fn products_of_shorts(&self, graph: &Graph) -> Option<Vec<(Id, Option<Id>)>> {
        let is_short = |id: Id| graph[id].stamp.lies_in(Stamp::of_kind(rjava_classfile::Kind::Short));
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
