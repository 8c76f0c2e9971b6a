//! Arithmetic, bits and boxes.

use crate::backend::cpu;
use crate::builder::Parser;
use crate::constants::{LEAST_CACHED, box_cache};
use crate::editor::Check;
use crate::ir::*;
use crate::runtime::leaves;
use rjava_classfile::Kind;
use rjava_classfile::bytecode::Comparison;
use rjava_compiler::intrinsics::{Arithmetic, Function};
use rjava_runtime::{Class, Method};
use std::sync::LazyLock;

static POWERS_OF_TEN: LazyLock<[u64; 20]> =
    LazyLock::new(|| std::array::from_fn(|exponent| 10_u64.pow(exponent as u32)));

impl Parser<'_, '_, '_> {
    pub(super) fn call_function(&mut self, function: Function, arguments: &[Id]) -> Id {
        if function == Function::Pow && self.is_two(arguments[1]) {
            return self.b.e.binary(Binary::Mul, arguments[0], arguments[0]);
        }
        self.call_pure(function.address(), Ty::Double, arguments)
    }

    pub(super) fn arithmetic_intrinsic(
        &mut self,
        operation: Arithmetic,
        method: &Method,
        arguments: &[Id],
    ) -> Option<Id> {
        use Arithmetic::*;
        if matches!(operation, LibraryPow) && self.is_two(arguments[1]) {
            return Some(self.b.e.binary(Binary::Mul, arguments[0], arguments[0]));
        }
        let (e, ty, is_modern) = (&mut self.b.e, Ty::of(method.result), cpu().is_modern);
        Some(match (operation, arguments) {
            (AddExact, &[a, b]) => self.exactly(Binary::Add, a, b),
            (SubtractExact, &[a, b]) => self.exactly(Binary::Sub, a, b),
            (MultiplyExact, &[a, b]) if e.graph[b].ty == ty => self.exactly(Binary::Mul, a, b),
            (Sqrt, &[a]) => e.unary(Unary::Sqrt, ty, a),
            (Abs, &[a]) => e.unary(Unary::Abs, ty, a),
            (Floor, &[a]) if is_modern => e.unary(Unary::Floor, ty, a),
            (Ceil, &[a]) if is_modern => e.unary(Unary::Ceil, ty, a),
            (Rint, &[a]) if is_modern => e.unary(Unary::Rint, ty, a),
            (MultiplyAdd, _) if is_modern => e.add(Op::MultiplyAdd, ty, arguments, None, Stamp::of(ty)),
            (ConvertHalf, &[a]) if is_modern => e.unary(Unary::ConvertHalf, ty, a),
            (Round, &[a]) if is_modern => e.unary(Unary::Round, ty, a),
            (Min, &[a, b]) => e.binary(Binary::Min, a, b),
            (Max, &[a, b]) => e.binary(Binary::Max, a, b),
            (UnsignedMultiplyHigh, &[a, b]) => e.binary(Binary::UnsignedMulHigh, a, b),
            (DivideUnsigned, &[a, b]) => self.divide(Binary::UnsignedDiv, a, b),
            (RemainderUnsigned, &[a, b]) => self.divide(Binary::UnsignedRem, a, b),
            (Compress, &[a, mask]) if cpu().packs_bits_quickly => e.binary(Binary::Compress, a, mask),
            (Expand, &[a, mask]) if cpu().packs_bits_quickly => e.binary(Binary::Expand, a, mask),
            (MultiplyHigh, &[a, b]) => e.binary(Binary::MulHigh, a, b),
            (Library | LibraryPow, _) if method.access.is_native() => {
                self.call_pure(leaves::strict_math(method)?, ty, arguments)
            }
            (LeadingZeros, &[a]) if is_modern => e.unary(Unary::LeadingZeros, ty, a),
            (DecimalLength, &[a]) if is_modern => self.decimal_length(a),
            (TrailingZeros, &[a]) if is_modern => e.unary(Unary::TrailingZeros, ty, a),
            (BitCount, &[a]) if is_modern => e.unary(Unary::BitCount, ty, a),
            (SwapBytes, &[a]) => e.unary(Unary::SwapBytes, ty, a),
            (RotateLeft, &[a, distance]) => e.binary(Binary::RotateLeft, a, distance),
            (RotateRight, &[a, distance]) => {
                let distance = e.unary(Unary::Negate, Ty::Int, distance);
                e.binary(Binary::RotateLeft, a, distance)
            }
            (Reinterpret, &[a]) => e.unary(Unary::Reinterpret, ty, a),
            (Compare, &[a, b]) => {
                let [a, b] = [a, b].map(|it| if e.graph[it].ty == Ty::Int { e.convert(Ty::Long, it) } else { it });
                e.order(Comparison::Long, a, b)
            }
            _ => return None,
        })
    }

    /// The count of bits leaves two lengths, between which a power of ten decides.
    fn decimal_length(&mut self, value: Id) -> Id {
        /// The decimal logarithm of two, in 4096ths.
        const DIGITS_PER_BIT: i64 = 1233;
        let e = &mut self.b.e;
        let value = if e.graph[value].ty == Ty::Int { e.convert(Ty::Long, value) } else { value };
        // Zero is as long as one, and the least long is its own magnitude when taken without a sign.
        let magnitude = e.unary(Unary::Abs, Ty::Long, value);
        let magnitude = e.binary_with(Binary::Or, magnitude, 1);
        let (zeros, width) = (e.unary(Unary::LeadingZeros, Ty::Int, magnitude), e.int(64));
        let bits = e.binary(Binary::Sub, width, zeros);
        let scaled = e.binary_with(Binary::Mul, bits, DIGITS_PER_BIT);
        let least = e.binary_with(Binary::Ushr, scaled, 12);

        let index = e.convert(Ty::Long, least);
        let offset = e.binary_with(Binary::Shl, index, 3);
        let (null, address) = (e.null(), e.binary_with(Binary::Add, offset, POWERS_OF_TEN.as_ptr() as i64));
        let access = Access { place: Place::Raw, kind: Kind::Long, mode: Mode::Data, offset: 0 };
        let power = e.load(access, null, address, None, Stamp::of(Ty::Long));
        let extra = e.truth(Check(Test::Below.fails(), magnitude, power));
        let sign = e.binary_with(Binary::Ushr, value, 63);
        let (digits, sign) = (e.binary(Binary::Add, least, extra), e.convert(Ty::Int, sign));
        e.binary(Binary::Add, digits, sign)
    }

    fn is_two(&self, double: Id) -> bool {
        self.b.e.graph.value_of(double) == Some(2f64.to_bits() as i64)
    }

    fn exactly(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.guard(Check(Test::Overflows(op).fails(), a, b), Reason::Intrinsic);
        self.b.e.binary(op, a, b)
    }

    fn divide(&mut self, op: Binary, dividend: Id, divisor: Id) -> Id {
        let is_not_zero = self.b.e.compare_with(Test::Equal.fails(), divisor, 0);
        self.guard(is_not_zero, Reason::Intrinsic);
        self.b.e.binary(op, dividend, divisor)
    }

    pub(super) fn boxed(&mut self, class: &'static Class, value: Id) -> Option<Id> {
        // A debugger may stop in the constructor or watch the field, and an agent may have changed the constructor.
        let is_altered = class.current().methods.iter().any(|it| it.is_constructor() && it.is_altered());
        let field = box_cache(class).filter(|_| !is_altered && !rjava_runtime::debugger::is_enabled())?;
        let ((access, stamp), holder, zero) =
            (self.describe_field(field), self.b.e.mirror(field.class()), self.b.e.int(0));
        let cache = self.b.e.load(access, holder, zero, None, stamp);
        let (length, state) = (self.b.e.property(Op::Length, cache), self.state_before());
        self.b.e.graph.value_of(length).filter(|&length| length > -i64::from(LEAST_CACHED))?;
        Some(self.b.e.add(Op::Box(class), Ty::Ref, &[value, cache, length], Some(state), Stamp::exactly(class)))
    }
}
