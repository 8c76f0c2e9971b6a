//! Calls of [routines](crate::routines).

use crate::backend::cpu;
use crate::builder::calls::Invocation;
use crate::builder::{Outcome, Parser, Result};
use crate::editor::{Check, Path};
use crate::ir::*;
use crate::routines::{Leaf, UNCHANGED};
use rjava_classfile::Kind;
use rjava_compiler::intrinsics::Coder::Latin1;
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
            (Routine::Equals | Routine::EqualsChars | Routine::EqualsInts, &mut [a, b]) => {
                let lengths = [a, b].map(|array| self.length_if_given(array, &mut refusals));
                let [same, other] = self.b.e.branch(Check(Test::Equal.holds(), lengths[0], lengths[1]), 0.6);
                outcomes.extend(other.map(|path| (path, self.b.e.int(0))));
                self.b.e.merge(same.into_iter().collect());
                if matches!(routine, Routine::Equals) {
                    self.equal_if_short([a, b], lengths, &mut outcomes);
                }
            }
            (Routine::Compare(Latin1, Latin1), &mut [a, b]) if cpu().is_modern => {
                let lengths = [a, b].map(|array| self.length_if_given(array, &mut refusals));
                self.compare_first_words([a, b], lengths, &mut outcomes);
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
            None if let Some(fill) = leaf.fills => self.make_bytes(routine, fill, answer, arguments, &mut outcomes)?,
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
        self.continue_if(check, refusals);
    }

    fn length_if_given(&mut self, array: Id, refusals: &mut Vec<Path>) -> Id {
        let is_given = self.b.e.is_null(array).negated();
        if self.has_failed(Reason::NullCheck) {
            self.expect(is_given, refusals);
        } else {
            self.guard(is_given, Reason::NullCheck);
        }
        self.b.e.property(Op::Length, array)
    }

    /// The result of a method whose leaf has measured it. Adds an outcome for when there is nothing to make.
    fn make_bytes(
        &mut self,
        routine: Routine,
        fill: *const (),
        answer: Id,
        mut arguments: Inputs,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<Id> {
        let (length, string) = (self.b.e.convert(Ty::Int, answer), known().string.class);
        let value = string
            .declared_field(b"value", b"[B")
            .filter(|_| !matches!(routine, Routine::CharsToBytes | Routine::EncodeUtf8));
        if value.is_some() {
            let is_unchanged = self.b.e.compare_with(Test::Equal.holds(), length, UNCHANGED.into());
            let [unchanged, changed] = self.b.e.branch(is_unchanged, 0.5);
            let same = if matches!(routine, Routine::Replace) { self.b.e.null() } else { arguments[0] };
            outcomes.extend(unchanged.map(|path| (path, same)));
            self.b.e.merge(changed.into_iter().collect());
        }
        let bytes = self.allocate_array(known().primitive_array(Kind::Byte), length)?;
        arguments.push(bytes);
        self.b.e.effect(Op::Call(Callee::Leaf(fill as usize, Some(Kind::Byte))), &arguments, None);
        let Some(field) = value else { return Ok(bytes) };
        // Its coder stays that of Latin-1.
        let (result, (access, _), zero) = (self.allocate(string)?, self.describe_field(field), self.b.e.int(0));
        self.b.e.store(access, [result, zero, bytes], None);
        Ok(result)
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
