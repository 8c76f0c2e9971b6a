//! The operators that stand for methods of `Math`. Arguments that a formula does not cover go to the library.

use super::arguments::usable_wrapper;
use super::functions::{Formulas, Function};
use super::{Attempt, Expansion, Refusal::*, require_support};
use crate::backend::vector::Processor;
use crate::builder::Parser;
use crate::ir::*;
use rjava_classfile::Kind;

impl Parser<'_, '_, '_> {
    /// From JDK 25 on these operators have methods of their own, which name no class.
    pub(super) fn math_operator(&mut self, arguments: &[Id]) -> Attempt<Expansion> {
        let [_, operator, _, _, objects @ ..] = arguments else { return Err(VectorUnknown) };
        let wrapper = usable_wrapper(self.b.e.stamp(objects[0]).exact_class().ok_or(VectorNotConstant)?)?;
        let function = Function::named(self.operator_name(*operator)?, wrapper.lanes.kind).ok_or(VectorUnknown)?;
        let inputs: Inputs = objects.iter().map(|&object| self.unwrap(wrapper, object)).collect();
        let (result, exceptions) = self.apply_function(function, wrapper.lanes, &inputs)?;
        Ok(Expansion { value: self.wrap(wrapper, result), exceptions })
    }

    /// Also gives a long that is zero unless the result is wrong.
    pub(super) fn apply_function(
        &mut self,
        function: Function,
        lanes: Lanes,
        inputs: &[Id],
    ) -> Attempt<(Id, Option<Id>)> {
        let working = if function.needs_doubles() { lanes.of(Kind::Double) } else { lanes };
        if lanes != working
            && lanes.count > 1
            && !Processor::current().supports(Op::Vector(VectorOp::MultiplyAdd, working))
        {
            return self.apply_to_halves(function, lanes, inputs);
        }
        require_support(Op::Vector(VectorOp::MultiplyAdd, working))?;
        let e = &mut self.b.e;
        let arguments: Inputs =
            inputs.iter().map(|&it| e.vector(VectorOp::Convert(lanes.kind), working, &[it])).collect();
        let mut formulas = Formulas { e, lanes: working, is_widened: lanes != working };
        let (result, exceptions) = (formulas.apply(function, &arguments), formulas.exceptions(function, &arguments));
        let exceptions = exceptions.map(|mask| e.vector(VectorOp::MaskBits, working, &[mask]));
        Ok((e.vector(VectorOp::Convert(working.kind), lanes, &[result]), exceptions))
    }

    fn apply_to_halves(&mut self, function: Function, lanes: Lanes, inputs: &[Id]) -> Attempt<(Id, Option<Id>)> {
        let mut apply_to = |part: u8| {
            let halves = inputs.iter().map(|&input| self.vector(VectorOp::Part(part), lanes.half(), &[input]));
            let halves: Inputs = halves.collect::<Attempt<_>>()?;
            self.apply_function(function, lanes.half(), &halves)
        };
        let (low, high) = (apply_to(0)?, apply_to(1)?);
        let exceptions = low.1.zip(high.1).map(|(a, b)| self.b.e.binary(Binary::Or, a, b));
        Ok((self.vector(VectorOp::Join, lanes, &[low.0, high.0])?, exceptions))
    }
}
