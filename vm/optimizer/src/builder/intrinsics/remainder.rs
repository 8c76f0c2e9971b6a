//! The remainder of floating-point numbers.

use crate::backend::cpu;
use crate::builder::Parser;
use crate::editor::Check;
use crate::ir::*;
use rjava_compiler::calls;

impl Parser<'_, '_, '_> {
    /// While every whole number up to the quotient can be represented, rounding makes it at most one too large. A fused
    /// product then gives the remainder exactly, or else something negative. All other cases are left to a function.
    pub(in crate::builder) fn floating_remainder(&mut self, dividend: Id, divisor: Id) -> Id {
        if self.b.e.graph[dividend].ty == Ty::Float {
            let [dividend, divisor] = [dividend, divisor].map(|it| self.b.e.convert(Ty::Double, it));
            let exact = self.floating_remainder(dividend, divisor);
            return self.b.e.convert(Ty::Float, exact);
        }
        let (ty, function) = (Ty::Double, calls::double_remainder as *const ());
        if !cpu().is_modern || !self.b.e.is_reachable() {
            return self.call_pure(function, ty, &[dividend, divisor]);
        }
        let e = &mut self.b.e;
        let [x, y] = [dividend, divisor].map(|it| e.unary(Unary::Abs, ty, it));
        let quotient = e.binary(Binary::Div, x, y);
        let (whole, negated) = (e.unary(Unary::Floor, ty, quotient), e.unary(Unary::Negate, ty, y));
        let rest = e.add(Op::MultiplyAdd, ty, &[whole, negated, x], None, Stamp::of(ty));
        let (limit, zero) = (e.graph.constant(ty, 2f64.powi(53).to_bits() as i64), e.graph.constant(ty, 0));
        let mut unusual = Vec::new();
        for check in
            [Check(Test::FloatLess.holds(), quotient, limit), Check(Test::FloatLessOrEqual.holds(), zero, rest)]
        {
            let [holds, fails] = e.branch(check, 0.99);
            unusual.extend(fails);
            e.merge(holds.into_iter().collect());
        }
        let [magnitude, signed] = [rest, dividend].map(|it| e.unary(Unary::Reinterpret, Ty::Long, it));
        let sign = e.binary_with(Binary::And, signed, i64::MIN);
        let both = e.binary(Binary::Or, magnitude, sign);
        let quick = e.unary(Unary::Reinterpret, ty, both);
        let mut outcomes: Vec<_> = self.outcome(quick).into_iter().collect();
        self.b.e.merge(unusual);
        let general = self.call_pure(function, ty, &[dividend, divisor]);
        outcomes.extend(self.outcome(general));
        self.join(outcomes)
    }
}
