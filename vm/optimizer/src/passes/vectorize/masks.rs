//! Conditions and control flow as masks.

use super::plan::{Action, Planner, Vector};
use super::streams::integral;
use super::{Refusal, Result};
use crate::ir::*;
use rjava_classfile::Kind;

impl Planner<'_> {
    /// `test` is a guard or a branch, with the operands.
    pub fn leave_if(&mut self, condition: Condition, test: Id) -> Result<()> {
        let leaving = self.mask_at(test, condition)?;
        self.step(Action::Leave, self.steps[leaving].kind, 0, &[leaving]);
        Ok(())
    }

    /// The lanes that get to a test, and in which the condition holds between its operands.
    fn mask_at(&mut self, test: Id, condition: Condition) -> Result<Vector> {
        let node = &self.graph[test];
        let holds = self.mask(condition, node.inputs[0], node.inputs[1])?;
        Ok(self.mask_of_block(node.block)?.map_or(holds, |reached| self.combine(Binary::And, holds, reached)))
    }

    /// `None` for all lanes.
    pub fn mask_of_block(&mut self, block: BlockId) -> Result<Option<Vector>> {
        let graph = self.graph;
        if graph.dominates(block, self.body.it.latch) {
            return Ok(None);
        } else if let Some(&known) = self.masks.get(&block) {
            return Ok(Some(known));
        }
        let mut all = None;
        for &from in &graph[block].predecessors {
            let (branch, successors) = (graph.terminator(from), &graph[from].successors);
            let mask = match graph[branch].op {
                Op::If(condition) if successors.iter().all(|&next| self.body.contains(next)) => {
                    self.mask_at(branch, condition.is(successors[0] == block))?
                }
                _ => self.mask_of_block(from)?.ok_or(Refusal::Operation)?,
            };
            all = Some(all.map_or(mask, |others| self.combine(Binary::Or, others, mask)));
        }
        self.masks.extend(all.map(|mask| (block, mask)));
        Ok(all)
    }

    fn combine(&mut self, op: Binary, a: Vector, b: Vector) -> Vector {
        let kind = self.kind_of_mask(a);
        let b = self.mask_for(kind, b);
        self.operation(VectorOp::Binary(op), kind, &[a, b])
    }

    fn kind_of_mask(&self, mask: Vector) -> Kind {
        integral(self.steps[mask].kind)
    }

    /// The same mask, for lanes of this kind.
    pub fn mask_for(&mut self, kind: Kind, mask: Vector) -> Vector {
        self.resize(mask, self.kind_of_mask(mask), integral(kind))
    }

    pub fn mask(&mut self, condition @ Condition { test, holds }: Condition, a: Id, b: Id) -> Result<Vector> {
        if self.body.is_invariant(self.graph, a) && self.body.is_invariant(self.graph, b) {
            return Ok(self.step(Action::Decision(condition, a, b), Kind::Byte, 0, &[]));
        }
        let both_lie_in = |low, high| [a, b].iter().all(|&it| self.graph[it].stamp.lies_in(Stamp::range(low, high)));
        let kind = match test {
            Test::Equal if both_lie_in(0, 0xff) => Kind::Byte,
            Test::Equal if both_lie_in(0, 0xffff) => Kind::Short,
            // Extending the sign keeps the order of unsigned numbers too.
            _ => self.exact_kind(&[a, b], Kind::Byte)?,
        };
        let (relation, operands) = match (test, holds) {
            (Test::Equal | Test::FloatEqual, true) => (Relation::Equal, [a, b]),
            (Test::Equal | Test::FloatEqual, false) => (Relation::NotEqual, [a, b]),
            (Test::Less | Test::FloatLess, true) => (Relation::Less, [a, b]),
            (Test::Less, false) => (Relation::LessOrEqual, [b, a]),
            (Test::Below, true) => (Relation::Below, [a, b]),
            (Test::Below, false) => (Relation::BelowOrEqual, [b, a]),
            (Test::FloatLessOrEqual, true) => (Relation::LessOrEqual, [a, b]),
            (Test::FloatLess | Test::FloatLessOrEqual, false) => {
                let opposite = self.mask(condition.negated(), a, b)?;
                let all = self.constant(self.kind_of_mask(opposite), -1);
                return Ok(self.combine(Binary::Xor, opposite, all));
            }
            _ => return Err(Refusal::Operation),
        };
        self.apply(VectorOp::Compare(relation), kind, &operands)
    }
}
