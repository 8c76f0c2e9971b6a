//! Calls of [routines](crate::routines).

use crate::builder::calls::Invocation;
use crate::builder::{Outcome, Parser, Result};
use crate::editor::{Check, Path};
use crate::ir::*;
use crate::routines::Leaf;
use rjava_classfile::Kind;
use rjava_compiler::intrinsics::Routine;
use rjava_runtime::{Method, known};

impl Parser<'_, '_, '_> {
    pub(super) fn call_routine(
        &mut self,
        routine: Routine,
        leaf: Leaf,
        method: &'static Method,
        call: &Invocation,
    ) -> Result<Vec<Outcome>> {
        let (mut outcomes, mut refusals, mut arguments) = (Vec::new(), Vec::new(), call.arguments.clone());
        match (routine, &mut arguments[..]) {
            // Strings that differ mostly do so in length.
            (Routine::Equals, &mut [a, b]) => {
                let lengths = [a, b].map(|array| {
                    let is_given = self.b.e.is_null(array).negated();
                    if self.has_failed(Reason::NullCheck) {
                        self.expect(is_given, &mut refusals);
                    } else {
                        self.guard(is_given, Reason::NullCheck);
                    }
                    self.b.e.property(Op::Length, array)
                });
                let [same, other] = self.b.e.branch(Check(Test::Equal.holds(), lengths[0], lengths[1]), 0.6);
                outcomes.extend(other.map(|path| (path, self.b.e.int(0))));
                self.b.e.merge(same.into_iter().collect());
            }
            (Routine::Multiply, [_, x_count, _, y_count, product]) => {
                let digits = self.b.e.binary(Binary::Add, *x_count, *y_count);
                let is_natural = self.b.e.compare_with(Test::Less.fails(), digits, 0);
                self.expect(is_natural, &mut refusals);
                *product = self.ints_with_room(*product, digits)?;
            }
            _ => {}
        }
        let op = Op::Call(Callee::Leaf(leaf.function as usize, leaf.writes));
        let answer = self.b.e.add(op, Ty::Long, &arguments, None, Stamp::of(Ty::Long));
        // Only the refusal lies below every int.
        let is_done = self.b.e.compare_with(Test::Less.fails(), answer, i32::MIN.into());
        self.expect(is_done, &mut refusals);
        let value = match leaf.returns {
            Some(argument) => arguments[argument],
            None if method.result == Kind::Void => Id::NONE,
            None => self.b.e.convert(Ty::Int, answer),
        };
        if method.result == Kind::Boolean {
            self.b.e.refine(value, Stamp::of_kind(Kind::Boolean));
        }
        outcomes.extend(self.outcome(value));
        if !refusals.is_empty() {
            self.b.e.merge(refusals);
            outcomes.extend(self.call_out(Callee::Direct(method), call)?);
        }
        Ok(outcomes)
    }

    /// Goes on if the check holds. It is a guard until that has failed, and from then on leads to a call of the method.
    fn expect(&mut self, check: Check, refusals: &mut Vec<Path>) {
        if !self.has_failed(Reason::Intrinsic) {
            return self.guard(check, Reason::Intrinsic);
        }
        let [holds, fails] = self.b.e.branch(check, 0.9);
        refusals.extend(fails);
        self.b.e.merge(holds.into_iter().collect());
    }

    /// The array if it is that long, or else a new one.
    fn ints_with_room(&mut self, array: Id, length: Id) -> Result<Id> {
        let is_null = self.b.e.is_null(array);
        let [null, given] = self.b.e.branch(is_null, 0.5);
        self.b.e.merge(given.into_iter().collect());
        let room = self.b.e.property(Op::Length, array);
        let [short, enough] = self.b.e.branch(Check(Test::Less.holds(), room, length), 0.1);
        self.b.e.merge(short.into_iter().chain(null).collect());
        let fresh = self.allocate_array(known().primitive_array(Kind::Int), length)?;
        let outcomes = self.outcome(fresh).into_iter().chain(enough.map(|path| (path, array))).collect();
        Ok(self.join(outcomes))
    }
}
