//! The members of a group that are all computed alike, as in a loop that was unrolled by hand. One wide operation then
//! does each step for all of them, and their elements need not be shuffled apart and together again.

use super::plan::{Action, Planner, Step, Vector};
use crate::ir::*;
use rjava_classfile::Kind;
use rustc_hash::FxHashMap;

impl Planner<'_> {
    /// The members' values as they are to lie in memory.
    pub fn compute_alike(&mut self, members: &[Vector], kind: Kind) -> Option<Vector> {
        let known_steps = self.steps.len();
        let whole = self.whole(members, kind, &mut FxHashMap::default());
        if whole.is_none() {
            self.steps.truncate(known_steps);
        }
        whole
    }

    fn whole(&mut self, members: &[Vector], kind: Kind, made: &mut FxHashMap<Vec<Vector>, Vector>) -> Option<Vector> {
        if let Some(&known) = made.get(members) {
            return Some(known);
        }
        let (Step { action, inputs, is_invariant, .. }, scale) =
            (self.steps[members[0]].clone(), members.len().ilog2() as i8);
        if members.iter().any(|&it| (self.steps[it].action, self.steps[it].kind) != (action, kind)) {
            return None;
        }
        let whole = match action {
            Action::Broadcast(_) | Action::Constant(_) if is_invariant => self.step(action, kind, scale, &[]),
            Action::Operation(VectorOp::Part(0)) => self.load_of_all(members)?,
            Action::Operation(
                VectorOp::Unary(_) | VectorOp::Binary(_) | VectorOp::ShiftBy(..) | VectorOp::MultiplyAdd,
            ) => {
                let mut operands = Vec::new();
                for number in 0..inputs.len() {
                    let parts: Vec<Vector> = members.iter().map(|&it| self.steps[it].inputs[number]).collect();
                    operands.push(self.whole(&parts, kind, made)?);
                }
                self.step(action, kind, scale, &operands)
            }
            _ => return None,
        };
        made.insert(members.to_vec(), whole);
        Some(whole)
    }

    /// The load from which the first member was picked, if it has the others' elements too, and in their order.
    fn load_of_all(&self, members: &[Vector]) -> Option<Vector> {
        let loads: Vec<_> = members.iter().map(|it| self.picked_from.get(it).copied()).collect::<Option<_>>()?;
        let (first, load) = loads[0];
        let are_in_order = loads.iter().zip(0..).all(|(&(stream, _), number)| {
            stream.shares_base_with(first, self.graph)
                && stream.lead_over(first, self.graph) == Some(number * first.element_bytes())
        });
        let turns = || loads.iter().map(|&(_, load)| load);
        let is_undisturbed = !self.steps[turns().min()?..turns().max()?].iter().any(Step::is_store);
        (are_in_order && is_undisturbed && 1 << self.steps[load].scale == members.len()).then_some(load)
    }
}
