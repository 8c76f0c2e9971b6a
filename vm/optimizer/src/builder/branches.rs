//! Conditional branches and switches, shaped by their counts.

use super::{Outcome, Parser, Result};
use crate::editor::{Check, Path};
use crate::ir::*;
use rjava_classfile::bytecode::{self, Condition as Relation, Instruction, Switch};
use std::iter::zip;

const MOST_SEPARATE_OUTCOMES: usize = 32;
/// The share of the keys with which a case is tested before a table, and before a search.
const DOMINANT_AMONG_DENSE: f32 = 0.4;
const DOMINANT_AMONG_SPARSE: f32 = 0.2;
const LONGEST_TABLE: i64 = 4096;

/// A bci, or why it is left to the interpreter.
type Target = std::result::Result<u32, Reason>;

/// The keys from `low` up to the next case's.
#[derive(Clone, Copy)]
struct Case {
    low: i64,
    target: Target,
    weight: f32,
}

impl Parser<'_, '_, '_> {
    pub(super) fn conditional(&mut self, relation: Relation, [a, b]: [Id; 2], popped: usize, target: u32) -> Result {
        let check = match relation {
            Relation::Eq => Check(Test::Equal.holds(), a, b),
            Relation::Ne => Check(Test::Equal.fails(), a, b),
            Relation::Lt => Check(Test::Less.holds(), a, b),
            Relation::Ge => Check(Test::Less.fails(), a, b),
            Relation::Gt => Check(Test::Less.holds(), b, a),
            Relation::Le => Check(Test::Less.fails(), b, a),
        };
        self.replace(popped, Id::NONE);
        let next = self.next_bci;
        if let Some(is_taken) = self.b.e.decide(check) {
            return self.go_to(if is_taken { target } else { next });
        }
        let odds = self.branch_odds(self.bci);
        if let Some((is_taken, reason)) = odds.only_way {
            let (usual, way, other_way) =
                if is_taken { (check, target, next) } else { (check.negated(), next, target) };
            // The interpreter goes on past the branch, so the operands need not be kept for it.
            let (state, trap) = (self.state_at(other_way, self.frame.slots.len()), self.trap(reason));
            self.b.e.guard(usual, trap, state);
            return self.go_to(way);
        }
        self.b.findings.could_improve |= self.caller.state.is_some();
        for (path, (bci, is_taken)) in zip(self.b.e.branch(check, odds.taken), [(target, true), (next, false)]) {
            self.go_on(path, |parser| {
                parser.count_branch(is_taken);
                parser.go_to(bci)
            })?;
        }
        Ok(())
    }

    /// Resumes a path, if it exists.
    pub(super) fn go_on(&mut self, path: Option<Path>, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let Some(path) = path else { return Ok(()) };
        self.b.e.resume(path);
        body(self)
    }

    /// The current path, if it can be reached, as an outcome.
    pub(super) fn outcome(&mut self, value: Id) -> Option<Outcome> {
        self.b.e.leave().map(|path| (path, value))
    }

    /// Goes on where the outcomes meet, and gives their value.
    pub(super) fn join(&mut self, outcomes: Vec<Outcome>) -> Id {
        let (paths, values): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        self.b.e.merge(paths);
        if values.is_empty() { Id::NONE } else { self.b.e.phi(&values) }
    }

    /// Ends an instruction that pops slots and pushes the value of an outcome. A test of that value, or its return, is
    /// done for each outcome on its own: most of them know the answer already.
    pub(super) fn finish(&mut self, popped: usize, outcomes: Vec<Outcome>) -> Result {
        let is_known = |(_, value): &Outcome| *value != Id::NONE && self.b.e.graph.value_of(*value).is_some();
        let is_tested = match bytecode::decode(self.code.bytes, self.next_bci).0 {
            Instruction::If(..) | Instruction::Goto(_) => true,
            Instruction::Switch(_) => outcomes.iter().all(is_known),
            Instruction::Return(_) => self.frame.locks.is_empty(),
            _ => false,
        };
        if is_tested && (2..=MOST_SEPARATE_OUTCOMES).contains(&outcomes.len()) && outcomes.iter().any(is_known) {
            let frame = std::mem::take(&mut self.frame);
            for (path, value) in outcomes {
                self.b.e.resume(path);
                self.frame.clone_from(&frame);
                self.replace(popped, value);
                if self.flow.is_block_start(self.next_bci) {
                    self.go_to(self.next_bci)?;
                } else {
                    self.execute_at(self.next_bci)?;
                }
            }
        } else {
            let value = self.join(outcomes);
            self.replace(popped, value);
        }
        Ok(())
    }

    pub(super) fn switch(&mut self, switch: Switch<'static>) -> Result {
        let key = self.peek(1);
        if let Some(key) = self.b.e.stamp(key).single() {
            self.replace(1, Id::NONE);
            return self.go_to(switch.target(key as i32));
        }
        let cases = self.cases_of(switch);
        if cases.iter().any(|case| case.target.is_err()) {
            self.state_before();
        }
        self.replace(1, Id::NONE);
        self.dispatch(key, &cases)
    }

    /// Covers every int.
    fn cases_of(&self, switch: Switch<'static>) -> Vec<Case> {
        let weights = self.case_weights(self.bci, switch);
        let case = |low, target, weight: std::result::Result<f32, Reason>, share: f32| Case {
            low,
            target: weight.map(|_| target),
            weight: weight.unwrap_or(0.0) * share + 0.01,
        };
        let gaps = 2 + zip(switch.cases(), switch.cases().skip(1)).filter(|(a, b)| a.0 + 1 != b.0).count();
        let default = |low| case(low, switch.default_target(), weights[weights.len() - 1], 1.0 / gaps as f32);
        let mut cases = vec![default(i32::MIN.into())];
        for (index, (key, target)) in switch.cases().enumerate() {
            cases.pop_if(|gap| gap.low == key.into());
            cases.push(case(key.into(), target, weights[index], 1.0));
            cases.extend((key < i32::MAX).then(|| default(i64::from(key) + 1)));
        }
        merge_neighbours(cases)
    }

    fn dispatch(&mut self, key: Id, cases: &[Case]) -> Result {
        let weight = |cases: &[Case]| cases.iter().map(|case| case.weight).sum::<f32>();
        let (total, last) = (weight(cases), cases.len() - 1);
        let heaviest = (1..last).max_by(|&a, &b| cases[a].weight.total_cmp(&cases[b].weight));
        let is_dense = last > 6 && cases[last].low - cases[1].low <= LONGEST_TABLE.min(8 * last as i64);
        let dominant = total * if is_dense { DOMINANT_AMONG_DENSE } else { DOMINANT_AMONG_SPARSE };
        if last == 0 {
            self.take_case(cases[0].target)
        } else if let Some(index) = heaviest.filter(|&index| cases[index].weight > dominant) {
            let check = self.lies_between(key, cases[index].low, cases[index + 1].low);
            let [inside, outside] = self.b.e.branch(check, cases[index].weight / total);
            self.go_on(inside, |parser| parser.take_case(cases[index].target))?;
            let others = merge_neighbours([&cases[..index], &cases[index + 1..]].concat());
            self.go_on(outside, |parser| parser.dispatch(key, &others))
        } else if is_dense {
            let check = self.lies_between(key, cases[1].low, cases[last].low);
            let [inside, outside] = self.b.e.branch(check, weight(&cases[1..last]) / total);
            self.go_on(inside, |parser| parser.jump_by_table(key, &cases[1..]))?;
            self.go_on(outside, |parser| parser.dispatch(key, &merge_neighbours(vec![cases[0], cases[last]])))
        } else {
            let sums = cases
                .iter()
                .scan(0.0, |sum, case| Some(std::mem::replace(sum, *sum + case.weight) + case.weight / 2.0));
            let (lower, upper) = cases.split_at(sums.take_while(|&middle| middle < total / 2.0).count().clamp(1, last));
            let check = self.b.e.compare_with(Test::Less.holds(), key, upper[0].low);
            let [below, above] = self.b.e.branch(check, weight(lower) / total);
            self.go_on(below, |parser| parser.dispatch(key, lower))?;
            self.go_on(above, |parser| parser.dispatch(key, upper))
        }
    }

    fn lies_between(&mut self, key: Id, low: i64, end: i64) -> Check {
        if end == low + 1 {
            return self.b.e.compare_with(Test::Equal.holds(), key, low);
        }
        let offset = self.b.e.binary_with(Binary::Sub, key, low);
        self.b.e.compare_with(Test::Below.holds(), offset, end - low)
    }

    /// The last case only marks the end.
    fn jump_by_table(&mut self, key: Id, cases: &[Case]) -> Result {
        let (mut targets, mut odds, mut table) = (Vec::new(), Vec::new(), Vec::new());
        let total: f32 = cases[..cases.len() - 1].iter().map(|case| case.weight).sum();
        for (case, next) in zip(cases, &cases[1..]) {
            let number = targets.iter().position(|&target| target == case.target).unwrap_or_else(|| {
                targets.push(case.target);
                odds.push(0.0);
                targets.len() - 1
            });
            odds[number] += case.weight / total;
            table.extend((case.low..next.low).map(|_| number as u32));
        }
        let e = &mut self.b.e;
        let (offset, op) = (e.binary_with(Binary::Sub, key, cases[0].low), Op::Jump(e.graph.tables.jumps.len() as u32));
        e.graph.tables.jumps.push(table);
        let paths = e.split(op, &[offset], &odds);
        zip(paths, targets).try_for_each(|(path, target)| self.go_on(Some(path), |parser| parser.take_case(target)))
    }

    fn take_case(&mut self, target: Target) -> Result {
        match target {
            Ok(target) => {
                self.count_case(target);
                self.go_to(target)?;
            }
            Err(reason) => self.deoptimize(reason),
        }
        Ok(())
    }
}

fn merge_neighbours(mut cases: Vec<Case>) -> Vec<Case> {
    cases.dedup_by(|later, earlier| {
        let is_same = later.target == earlier.target;
        earlier.weight += if is_same { later.weight } else { 0.0 };
        is_same
    });
    cases
}
