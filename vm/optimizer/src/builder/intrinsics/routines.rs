//! Calls of [routines](crate::routines).

use crate::builder::{Outcome, Parser, Result};
use crate::editor::Check;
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
        method: &Method,
        mut arguments: Inputs,
    ) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        match (routine, &mut arguments[..]) {
            // Strings that differ mostly do so in length.
            (Routine::Equals, &mut [a, b]) => {
                let lengths = [a, b].map(|array| {
                    let is_given = self.b.e.is_null(array).negated();
                    self.guard(
                        is_given,
                        if self.has_failed(Reason::NullCheck) { Reason::Intrinsic } else { Reason::NullCheck },
                    );
                    self.b.e.property(Op::Length, array)
                });
                let [same, other] = self.b.e.branch(Check(Test::Equal.holds(), lengths[0], lengths[1]), 0.6);
                outcomes.extend(other.map(|path| (path, self.b.e.int(0))));
                self.b.e.merge(same.into_iter().collect());
            }
            (Routine::Multiply, [_, x_count, _, y_count, product]) => {
                let digits = self.b.e.binary(Binary::Add, *x_count, *y_count);
                *product = self.ints_with_room(*product, digits)?;
            }
            _ => {}
        }
        let call = Op::Call(Callee::Leaf(leaf.function as usize, leaf.writes));
        let answer = self.b.e.add(call, Ty::Long, &arguments, None, Stamp::of(Ty::Long));
        // Only the refusal lies below every int.
        let is_done = self.b.e.compare_with(Test::Less.fails(), answer, i32::MIN.into());
        self.guard(is_done, Reason::Intrinsic);
        let value = match leaf.returns {
            Some(argument) => arguments[argument],
            None if method.result == Kind::Void => Id::NONE,
            None => self.b.e.convert(Ty::Int, answer),
        };
        if method.result == Kind::Boolean {
            self.b.e.refine(value, Stamp::of_kind(Kind::Boolean));
        }
        outcomes.extend(self.outcome(value));
        Ok(outcomes)
    }

    /// The array if it is that long, or else a new one.
    fn ints_with_room(&mut self, array: Id, length: Id) -> Result<Id> {
        let (is_natural, is_null) = (self.b.e.compare_with(Test::Less.fails(), length, 0), self.b.e.is_null(array));
        self.guard(is_natural, Reason::Intrinsic);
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
