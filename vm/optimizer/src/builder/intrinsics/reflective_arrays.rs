//! The methods of `java.lang.reflect.Array` that read and write. Whatever needs a conversion or throws is a call.

use crate::builder::calls::Invocation;
use crate::builder::{Outcome, Parser, Result};
use crate::editor::{Check, Path};
use crate::ir::*;
use rjava_classfile::Kind;
use rjava_runtime::{Method, known};

/// How often each test leads on.
const ODDS: f32 = 0.95;

impl Parser<'_, '_, '_> {
    pub(super) fn length_of_any(&mut self, array: Id) -> Id {
        let is_given = self.b.e.is_null(array).negated();
        self.guard(is_given, Reason::Intrinsic);
        let class = self.b.e.property(Op::ClassOf, array);
        let component = self.b.e.property(Op::Component, class);
        let is_array = self.b.e.compare_with(Test::Equal.fails(), component, 0);
        self.guard(is_array, Reason::Intrinsic);
        self.b.e.property(Op::Length, array)
    }

    /// Takes an array, an index, and for a store a value.
    pub(super) fn reflective_element(
        &mut self,
        method: &'static Method,
        call: &Invocation,
    ) -> Result<Option<Vec<Outcome>>> {
        let (array, index, stored) = (call.arguments[0], call.arguments[1], call.arguments.get(2).copied());
        let last_parameter = || rjava_runtime::execution::argument_kinds(method).last().map(|(_, kind)| kind);
        let kind = if stored.is_some() { last_parameter().unwrap_or(Kind::Void) } else { method.result };
        let class = if kind == Kind::Reference {
            known().object.class.array.get()
        } else {
            Some(known().primitive_array(kind))
        };
        let (Some(class), mut others) = (class, Vec::new()) else { return Ok(None) };
        let is_given = self.b.e.is_null(array).negated();
        self.continue_if(is_given, &mut others);
        let is_of_kind = self.is_instance(array, class);
        self.continue_if(is_of_kind, &mut others);
        let length = self.b.e.property(Op::Length, array);
        self.continue_if(Check(Test::Below.holds(), index, length), &mut others);
        let value = match stored {
            Some(value) => {
                if kind == Kind::Reference {
                    self.continue_if_storable(array, value, &mut others);
                }
                let value = self.b.e.narrow(kind, value);
                self.b.e.store(Access::element(kind), [array, index, value], None);
                Id::NONE
            }
            None => self.b.e.load(Access::element(kind), array, index, None, Stamp::of_kind(kind)),
        };
        let mut outcomes: Vec<_> = self.outcome(value).into_iter().collect();
        if !others.is_empty() {
            self.b.e.merge(others);
            outcomes.extend(self.call_out(Callee::Direct(method), call)?);
        }
        Ok(Some(outcomes))
    }

    fn continue_if_storable(&mut self, array: Id, value: Id, others: &mut Vec<Path>) {
        let is_null = self.b.e.is_null(value);
        let [null, given] = self.b.e.branch(is_null, 0.1);
        self.b.e.merge(given.into_iter().collect());
        let [of_array, of_value] = [array, value].map(|it| self.b.e.property(Op::ClassOf, it));
        let component = self.b.e.property(Op::Component, of_array);
        self.continue_if(Check(Test::Subtype.holds(), of_value, component), others);
        let paths = self.b.e.leave().into_iter().chain(null).collect();
        self.b.e.merge(paths);
    }

    pub(super) fn continue_if(&mut self, check: Check, others: &mut Vec<Path>) {
        let [holds, fails] = self.b.e.branch(check, ODDS);
        others.extend(fails);
        self.b.e.merge(holds.into_iter().collect());
    }
}
