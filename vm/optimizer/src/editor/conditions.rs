//! Deciding checks, and learning from those that stay.

use super::arithmetic::to_double;
use super::{Check, Editor, Host};
use crate::ir::*;
use rjava_classfile::bytecode::Comparison;

pub(super) enum Simplified {
    Known(bool),
    Open(Check),
}

impl<H: Host> Editor<'_, H> {
    pub fn is_null(&mut self, value: Id) -> Check {
        Check(Test::Equal.holds(), value, self.null())
    }

    pub fn compare_with(&mut self, condition: Condition, value: Id, constant: i64) -> Check {
        Check(condition, value, self.graph.constant(self.graph[value].ty, constant))
    }

    pub fn decide(&mut self, check: Check) -> Option<bool> {
        if let Simplified::Known(outcome) = self.simplify(check) { Some(outcome) } else { None }
    }

    pub fn select(&mut self, check: Check, yes: Id, no: Id) -> Id {
        let Check(condition, a, b) = match self.simplify(check) {
            _ if yes == no => return yes,
            Simplified::Known(outcome) => return if outcome { yes } else { no },
            Simplified::Open(check) => check,
        };
        let (yes, no) = if condition.holds { (yes, no) } else { (no, yes) };
        match condition.test {
            Test::Less if (yes, no) == (a, b) => self.binary(Binary::Min, a, b),
            Test::Less if (yes, no) == (b, a) => self.binary(Binary::Max, a, b),
            // Counting on a condition leaves only an addition in the counter's chain.
            _ if let Some(((base, if_yes), (_, if_no))) = self.steps_from_one_base(yes, no) => {
                let [if_yes, if_no] = [if_yes, if_no].map(|step| self.graph.constant(self.graph[base].ty, step));
                let step = self.select(Check(condition.test.holds(), a, b), if_yes, if_no);
                self.binary(Binary::Add, base, step)
            }
            test => self.compute(Op::Select(test.holds()), self.graph[yes].ty, &[a, b, yes, no]),
        }
    }

    fn steps_from_one_base(&self, a: Id, b: Id) -> Option<((Id, i64), (Id, i64))> {
        Some((self.graph.addends(a), self.graph.addends(b)))
            .filter(|(a, b)| a.0 == b.0 && self.graph[a.0].op == Op::Phi)
    }

    /// 1 if the check holds, else 0.
    pub fn truth(&mut self, check: Check) -> Id {
        let (one, zero) = (self.int(1), self.int(0));
        self.select(check, one, zero)
    }

    pub(super) fn simplify(&mut self, mut check: Check) -> Simplified {
        while let Some(simpler) = self.rewrite(check) {
            check = simpler;
        }
        let Check(condition, a, b) = check;
        match self.known_outcome(condition.test, a, b) {
            Some(outcome) => Simplified::Known(outcome == condition.holds),
            None => Simplified::Open(check),
        }
    }

    pub(super) fn known_outcome(&self, test: Test, a: Id, b: Id) -> Option<bool> {
        self.evaluate(test, a, b).or_else(|| self.recall(test, a, b))
    }

    /// An equivalent check that is nearer to the normal form.
    fn rewrite(&mut self, Check(condition, a, b): Check) -> Option<Check> {
        let same = |test: Test, a, b| Some(Check(test.holds().is(condition.holds), a, b));
        let opposite = |test: Test, a, b| Some(Check(test.fails().is(condition.holds), a, b));
        let (left, right) = (&self.graph[a], &self.graph[b]);
        let (x, y) = (self.graph.value_of(a), self.graph.value_of(b));
        let first = |node: &Node| node.inputs[0];
        let widens = |node: &Node| node.op == Op::Unary(Unary::Convert) && self.graph[first(node)].ty == Ty::Int;
        match (condition.test, left.op, right.op) {
            (Test::Equal, ..) if (left.op.is_floating(), a) > (right.op.is_floating(), b) => same(Test::Equal, b, a),
            (Test::Equal, Op::Order(comparison), Op::Constant(0)) => {
                let test = if comparison == Comparison::Long { Test::Equal } else { Test::FloatEqual };
                same(test, left.inputs[0], left.inputs[1])
            }
            (Test::Less, Op::Order(comparison), Op::Constant(0)) => match (comparison, &left.inputs) {
                (Comparison::Long, it) => same(Test::Less, it[0], it[1]),
                (Comparison::FloatG | Comparison::DoubleG, it) => same(Test::FloatLess, it[0], it[1]),
                (_, it) => opposite(Test::FloatLessOrEqual, it[1], it[0]),
            },
            (Test::Less, Op::Constant(0), Op::Order(comparison)) => match (comparison, &right.inputs) {
                (Comparison::Long, it) => same(Test::Less, it[1], it[0]),
                (Comparison::FloatL | Comparison::DoubleL, it) => same(Test::FloatLess, it[1], it[0]),
                (_, it) => opposite(Test::FloatLessOrEqual, it[0], it[1]),
            },
            (Test::Equal | Test::Less, Op::Select(_), Op::Constant(_)) => {
                self.through_select(condition, a, |it| (it, b))
            }
            (Test::Less, Op::Constant(_), Op::Select(_)) => self.through_select(condition, b, |it| (a, it)),
            (Test::Equal, Op::Binary(Binary::Rem), Op::Constant(0)) => {
                let (dividend, divisor) =
                    self.operands_of(Binary::Rem, a).filter(|it| it.1 > 0 && it.1.count_ones() == 1)?;
                same(Test::Equal, self.binary_with(Binary::And, dividend, divisor - 1), b)
            }
            (Test::Equal, Op::Mirror, Op::Mirror) => same(Test::Equal, first(left), first(right)),
            (Test::Equal, Op::Mirror, Op::Object(index)) => {
                let (class, wanted) = (first(left), self.constants.mirrored(index)?);
                same(Test::Equal, class, self.class(wanted))
            }
            (Test::Subtype, _, Op::Class(class)) if Stamp::instance_of(class).exact => same(Test::Equal, a, b),
            (Test::Equal | Test::Less, ..) if left.ty == Ty::Long => {
                let fits = |value: Option<i64>| value.and_then(|value| i32::try_from(value).ok());
                let [narrow_a, narrow_b] = [left, right].map(|node| widens(node).then(|| first(node)));
                match (narrow_a, narrow_b) {
                    (Some(a), Some(b)) => same(condition.test, a, b),
                    (Some(a), None) => same(condition.test, a, self.int(fits(y)?)),
                    (None, Some(b)) => same(condition.test, self.int(fits(x)?), b),
                    (None, None) => None,
                }
            }
            _ => None,
        }
    }

    /// A test of a choice between constants is a test of what chose.
    fn through_select(&self, condition: Condition, select: Id, operands: impl Fn(Id) -> (Id, Id)) -> Option<Check> {
        let (Op::Select(inner), &[a, b, yes, no]) = (self.graph[select].op, &self.graph[select].inputs[..]) else {
            return None;
        };
        let outcome = |choice| Some(operands(choice)).and_then(|(a, b)| self.evaluate(condition.test, a, b));
        let (if_yes, if_no) = (outcome(yes)?, outcome(no)?);
        (if_yes != if_no).then(|| Check(inner.is(if_yes == condition.holds), a, b))
    }

    fn evaluate(&self, test: Test, a: Id, b: Id) -> Option<bool> {
        let (left, right) = (self.stamp(a), self.stamp(b));
        let less = || (left.high < right.low).then_some(true).or((a == b || left.low >= right.high).then_some(false));
        let floats = || {
            let value = |id| self.graph.value_of(id).map(|bits| to_double(self.graph[id].ty, bits));
            value(a).zip(value(b))
        };
        match test {
            Test::Equal if a == b || left.single().is_some_and(|it| right.single() == Some(it)) => Some(true),
            Test::Equal if left.high < right.low || right.high < left.low || self.differ(a, b) => Some(false),
            Test::Equal => self.relate_classes(test, a, b),
            Test::Less => less().or_else(|| self.follows_less(a, b)),
            Test::Below if left.low >= 0 && right.low >= 0 => less()
                .or_else(|| self.recall(Test::Less, a, b))
                .or_else(|| (self.follows_less(a, b) == Some(true) || self.is_masked_by(a, b)).then_some(true)),
            Test::Below if left.high < 0 && right.low >= 0 => Some(false),
            Test::Below => self.is_masked_by(a, b).then_some(true),
            Test::Disjoint => Some(left.single()? & right.single()? == 0),
            Test::FloatEqual => floats().map(|(x, y)| x == y),
            Test::FloatLess => floats().map(|(x, y)| x < y),
            Test::FloatLessOrEqual => floats().map(|(x, y)| x <= y),
            Test::Overflows(op) => {
                let ty = self.graph[a].ty;
                (Stamp::after(op, ty, left, right) != Stamp::of(ty)).then_some(false)
            }
            Test::Subtype if a == b => Some(true),
            Test::Subtype => self.relate_classes(test, a, b),
        }
    }

    /// Whether `a < b` follows from what has been checked of the same operands.
    fn follows_less(&self, a: Id, b: Id) -> Option<bool> {
        let (base, addend) = self.graph.addends(a);
        let steps_down = addend < 0 && self.stamp(base).low >= Stamp::of(self.graph[a].ty).low - addend;
        if steps_down && (base == b || self.recall(Test::Less, base, b) == Some(true))
            || self.stamp(b).low >= 0 && self.recall(Test::Below, a, b) == Some(true)
        {
            return Some(true);
        }
        (self.recall(Test::Less, b, a) == Some(true)).then_some(false)
    }

    /// Whether `index` is `x & (length - 1)` for a positive length, as in a hash table.
    fn is_masked_by(&self, index: Id, length: Id) -> bool {
        self.graph[index].op == Op::Binary(Binary::And)
            && self.stamp(length).low > 0
            && self.graph[index].inputs.iter().any(|&mask| self.graph.addends(mask) == (length, -1))
    }

    /// Whether two different nodes are sure to be different objects or classes.
    pub(super) fn differ(&self, a: Id, b: Id) -> bool {
        let is_new = |op| matches!(op, Op::New(_) | Op::NewArray(_));
        let is_old = |op| matches!(op, Op::Object(_) | Op::Parameter(_) | Op::Local(_));
        match (self.graph[a].op, self.graph[b].op) {
            _ if a == b => false,
            (Op::Object(_), Op::Object(_)) | (Op::Class(_), Op::Class(_)) => true,
            (x, y) => is_new(x) && (is_new(y) || is_old(y)) || is_new(y) && is_old(x),
        }
    }

    fn relate_classes(&self, test: Test, a: Id, b: Id) -> Option<bool> {
        let Op::Class(wanted) = self.graph[b].op else { return None };
        match (test, self.graph[a].op) {
            (Test::Subtype, Op::Class(class)) => Some(class.is_subtype_of(wanted)),
            (Test::Subtype, _) if wanted == self.constants.object_class() && self.graph[a].op == Op::ClassOf => {
                Some(true)
            }
            (Test::Subtype, Op::ClassOf) => self.stamp(self.graph[a].inputs[0]).is_instance_of(wanted),
            (_, Op::ClassOf) => {
                let object = self.stamp(self.graph[a].inputs[0]);
                let known = object.class?;
                if object.exact { Some(known == wanted) } else { (!wanted.is_subtype_of(known)).then_some(false) }
            }
            _ => None,
        }
    }

    fn recall(&self, test: Test, a: Id, b: Id) -> Option<bool> {
        let mut latest = self.facts.get(&(test, a, b))?.iter().rev().take(8);
        latest.find(|(block, _)| self.graph.dominates(*block, self.block)).map(|&(_, outcome)| outcome)
    }

    pub(super) fn learn(&mut self, Check(Condition { test, holds }, a, b): Check) {
        if !self.reachable {
            return;
        }
        self.facts.entry((test, a, b)).or_default().push((self.block, holds));
        let (left, right) = (self.stamp(a), self.stamp(b));
        let (at_least, at_most) = (|low| Stamp::range(low, i64::MAX), |high| Stamp::range(i64::MIN, high));
        match (test, holds, self.graph[a].op, self.graph[b].op) {
            (Test::Equal, true, Op::ClassOf, Op::Class(class)) => {
                self.refine(self.graph[a].inputs[0], Stamp::exactly(class));
            }
            (Test::Subtype, true, Op::ClassOf, Op::Class(class)) => {
                self.refine(self.graph[a].inputs[0], Stamp::instance_of(class));
            }
            // Only null is learnt of equal references: a load must be safe by checks of its own base.
            (Test::Equal, true, ..) if self.graph[a].ty != Ty::Ref || right.is_null() => self.refine(a, right),
            (Test::Equal, false, _, Op::Constant(value)) if value == left.low => self.refine(a, at_least(value + 1)),
            (Test::Equal, false, _, Op::Constant(value)) if value == left.high => self.refine(a, at_most(value - 1)),
            (Test::Less, true, ..) => {
                self.refine(a, at_most(right.high.saturating_sub(1)));
                self.refine(b, at_least(left.low.saturating_add(1)));
            }
            (Test::Less, false, ..) => {
                self.refine(a, at_least(right.low));
                self.refine(b, at_most(left.high));
            }
            (Test::Below, true, ..) if right.low >= 0 => {
                self.refine(a, Stamp::range(0, right.high - 1));
                self.refine(b, at_least(left.low.max(0).saturating_add(1)));
            }
            _ => {}
        }
    }
}
