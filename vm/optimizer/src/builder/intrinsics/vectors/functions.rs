//! Elementary functions of vectors, from Taylor series after the usual reductions of the argument.
//!
//! The last additions are ordered so that the error stays below one unit in the last place. For most functions floats
//! are widened to doubles first, which needs no such care, and leaves room for composing one function of others.

use crate::constants::Constants;
use crate::editor::Editor;
use crate::ir::*;
use rjava_classfile::Kind;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

/// What the doubles that are nearest to these numbers lack.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const HALF_PI_RESTS: [f64; 2] = [6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];
/// Beyond this an angle needs more of π.
const LARGEST_ANGLE: f64 = 1e9;
/// For a float below this, a function that has the slope 1 at 0 gives its argument.
const TINY: f64 = 1.0 / (1 << 26) as f64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Function {
    Exp,
    Log,
    Sin,
    Cos,
    // For floats only.
    Tan,
    Expm1,
    Log1p,
    Log10,
    Sinh,
    Cosh,
    Tanh,
    Cbrt,
    Pow,
    Hypot,
}

impl Function {
    pub fn named(name: &[u8], kind: Kind) -> Option<Function> {
        Some(match name {
            b"EXP" => Function::Exp,
            b"LOG" => Function::Log,
            b"SIN" => Function::Sin,
            b"COS" => Function::Cos,
            _ if kind != Kind::Float => return None,
            b"TAN" => Function::Tan,
            b"EXPM1" => Function::Expm1,
            b"LOG1P" => Function::Log1p,
            b"LOG10" => Function::Log10,
            b"SINH" => Function::Sinh,
            b"COSH" => Function::Cosh,
            b"TANH" => Function::Tanh,
            b"CBRT" => Function::Cbrt,
            b"POW" => Function::Pow,
            b"HYPOT" => Function::Hypot,
            _ => return None,
        })
    }

    pub fn needs_doubles(self) -> bool {
        !matches!(self, Function::Exp | Function::Log)
    }

    pub fn arity(self) -> usize {
        if matches!(self, Function::Pow | Function::Hypot) { 2 } else { 1 }
    }
}

/// What the formulas need to know of floats or doubles.
struct Format {
    fraction_bits: u8,
    bias: i64,
    /// The exponential function is zero or infinite beyond these.
    exp_range: (f64, f64),
    exp_terms: u32,
    log_terms: u32,
}

const FLOAT: Format = Format { fraction_bits: 23, bias: 127, exp_range: (-105.0, 89.0), exp_terms: 9, log_terms: 5 };
const DOUBLE: Format =
    Format { fraction_bits: 52, bias: 1023, exp_range: (-746.0, 710.0), exp_terms: 14, log_terms: 11 };

impl Format {
    /// Adding this rounds a number to an integer, which is then in the low bits.
    fn rounder(&self) -> f64 {
        (3u64 << (self.fraction_bits - 1)) as f64
    }

    /// The first so many bits of ln 2, and the rest.
    fn split_ln_2(bits: u8) -> (f64, f64) {
        let dropped = DOUBLE.fraction_bits + 1 - bits;
        let high = f64::from_bits(LN_2.to_bits() >> dropped << dropped);
        (high, LN_2 - high + LN_2_REST)
    }
}

/// A vector, or a number for each of its lanes.
#[derive(Clone, Copy)]
enum Term {
    Vector(Id),
    Number(f64),
}

impl From<Id> for Term {
    fn from(vector: Id) -> Term {
        Term::Vector(vector)
    }
}

impl From<f64> for Term {
    fn from(number: f64) -> Term {
        Term::Number(number)
    }
}

fn inverse_factorial(n: u32) -> f64 {
    1.0 / (1..=n).map(f64::from).product::<f64>()
}

/// Writes formulas, on a processor that has all their operations.
pub(super) struct Formulas<'a, 'c, 't> {
    pub e: &'a mut Editor<'c, Constants<'t>>,
    pub lanes: Lanes,
    pub is_widened: bool,
}

impl Formulas<'_, '_, '_> {
    /// A mask of the lanes for which [`Formulas::apply`] is wrong, if there can be any.
    pub fn exceptions(&mut self, function: Function, arguments: &[Id]) -> Option<Id> {
        let mut exceeds = |x: Id, limit: f64| {
            let size = self.abs(x);
            self.less(limit, size)
        };
        let masks = match function {
            Function::Sin | Function::Cos | Function::Tan => return Some(exceeds(arguments[0], LARGEST_ANGLE)),
            Function::Hypot => [0, 1].map(|index| exceeds(arguments[index], f64::MAX)),
            // The formula fails for a negative base, and where it multiplies zero and infinity.
            Function::Pow => {
                let infinite = [0, 1].map(|index| exceeds(arguments[index], f64::MAX));
                let is_positive = self.less(0.0, arguments[0]);
                [self.binary(Binary::Or, infinite[0], infinite[1]), self.with_bits(Binary::Xor, is_positive, -1)]
            }
            _ => return None,
        };
        Some(self.binary(Binary::Or, masks[0], masks[1]))
    }

    pub fn apply(&mut self, function: Function, arguments: &[Id]) -> Id {
        let x = arguments[0];
        let result = match function {
            Function::Exp => self.exp(x),
            Function::Log => self.log(x),
            Function::Sin => self.sine(x, 0),
            Function::Cos => self.sine(x, 1),
            Function::Tan => {
                let (sine, cosine) = (self.sine(x, 0), self.sine(x, 1));
                self.binary(Binary::Div, sine, cosine)
            }
            Function::Expm1 => {
                let power = self.exp(x);
                self.sub(power, 1.0)
            }
            Function::Log1p => {
                let sum = self.add(x, 1.0);
                self.log(sum)
            }
            Function::Log10 => {
                let natural = self.log(x);
                self.mul(natural, LOG10_E)
            }
            Function::Sinh | Function::Cosh => {
                let power = self.exp(x);
                let inverse = self.binary(Binary::Div, if function == Function::Sinh { -0.5 } else { 0.5 }, power);
                self.multiply_add(power, 0.5, inverse)
            }
            Function::Tanh => {
                let limited = self.binary(Binary::Min, x, 20.0);
                let twice = self.add(limited, limited);
                let power = self.exp(twice);
                let (above, below) = (self.sub(power, 1.0), self.add(power, 1.0));
                self.binary(Binary::Div, above, below)
            }
            Function::Cbrt => {
                let size = self.abs(x);
                let (root, sign) = (self.power(size, 1.0 / 3.0), self.with_bits(Binary::And, x, i64::MIN));
                self.binary(Binary::Or, root, sign)
            }
            Function::Pow => self.power(x, arguments[1]),
            Function::Hypot => {
                let square = self.mul(x, x);
                let sum = self.multiply_add(arguments[1], arguments[1], square);
                self.operate(VectorOp::Unary(Unary::Sqrt), [sum.into()])
            }
        };
        use Function::*;
        if !matches!(function, Sin | Tan | Expm1 | Log1p | Sinh | Tanh) {
            return result;
        }
        let size = self.abs(x);
        let is_tiny = self.less(size, TINY);
        self.choose(is_tiny, x, result)
    }

    fn format(&self) -> &'static Format {
        if self.lanes.kind == Kind::Float { &FLOAT } else { &DOUBLE }
    }

    fn power(&mut self, base: Id, exponent: impl Into<Term>) -> Id {
        let logarithm = self.log(base);
        let product = self.mul(logarithm, exponent);
        self.exp(product)
    }

    /// `x = k ln 2 + r`
    fn exp(&mut self, x: Id) -> Id {
        let format = self.format();
        let (least, greatest) = if self.is_widened { (-200.0, 200.0) } else { format.exp_range };
        let (ln_2_high, ln_2_low) = Format::split_ln_2(format.fraction_bits + 1);
        let (is_small, is_large) = (self.less(x, least), self.less(greatest, x));
        let x = self.choose(is_small, least, x);
        let x = self.choose(is_large, greatest, x);
        let (k, k_bits) = self.nearest_integer(x, LOG2_E);
        let high = self.multiply_add(k, -ln_2_high, x);
        if self.is_widened {
            let series = self.polynomial(high, (0..10).map(inverse_factorial));
            let exponent = self.with_bits(Binary::Add, k_bits, format.bias);
            return self.scale(series, exponent);
        }
        let low = self.mul(k, -ln_2_low);
        let r = self.add(high, low);
        let (square, series) = (self.mul(r, r), self.polynomial(r, (2..format.exp_terms).map(inverse_factorial)));
        let small = self.multiply_add(square, series, low);
        let change = self.add(high, small);
        let power = self.add(change, 1.0);
        // In two steps, since neither power of two may be subnormal or infinite.
        let both = self.with_bits(Binary::Add, k_bits, 2 * format.bias);
        let first = self.shift(Binary::Ushr, both, 1);
        let (second, halfway) = (self.on_bits(Binary::Sub, both, first), self.scale(power, first));
        self.scale(halfway, second)
    }

    /// Multiplies by the power of two that has the low bits of `exponent` in its field.
    fn scale(&mut self, x: Id, exponent: Id) -> Id {
        let factor = self.shift(Binary::Shl, exponent, self.format().fraction_bits);
        self.mul(x, factor)
    }

    /// The integer that is nearest to a product, as a number and in the low bits of one.
    fn nearest_integer(&mut self, x: Id, factor: f64) -> (Id, Id) {
        let rounder = self.format().rounder();
        let bits = self.multiply_add(x, factor, rounder);
        (self.sub(bits, rounder), bits)
    }

    /// `x = 2^k (1 + f)`, and `ln(1 + f) = 2 artanh s` where `s = f / (2 + f)`.
    fn log(&mut self, x: Id) -> Id {
        let (k, f) = self.split_exponent(x);
        let sum = self.add(f, 2.0);
        let s = self.binary(Binary::Div, f, sum);
        let (z, coefficient) = (self.mul(s, s), |n: u32| 2.0 / f64::from(2 * n + 1));
        let usual = if self.is_widened {
            let series = self.polynomial(z, (0..7).map(coefficient));
            let fraction = self.mul(s, series);
            self.multiply_add(k, LN_2, fraction)
        } else {
            // 2s = f - h + sh, where h is half of f squared. The first part of ln 2 has exact products with k.
            let (ln_2_high, ln_2_low) = Format::split_ln_2(self.format().fraction_bits - 10);
            let (half, series) = (self.mul(f, 0.5), self.polynomial(z, (1..self.format().log_terms).map(coefficient)));
            let h = self.mul(half, f);
            let (factor, rest) = (self.multiply_add(z, series, h), self.mul(k, ln_2_low));
            let small = self.multiply_add(s, factor, rest);
            let correction = self.sub(small, h);
            let fraction = self.add(f, correction);
            self.multiply_add(k, ln_2_high, fraction)
        };
        let (is_finite, is_positive) = (self.less(x, f64::INFINITY), self.less(0.0, x));
        let is_zero = self.operate(VectorOp::Compare(Relation::Equal), [x.into(), 0.0.into()]);
        let (if_positive, otherwise) =
            (self.choose(is_finite, usual, x), self.choose(is_zero, f64::NEG_INFINITY, f64::NAN));
        self.choose(is_positive, if_positive, otherwise)
    }

    /// For a positive number, `k` and `f` such that `1 + f` is within a factor of √2 of 1.
    fn split_exponent(&mut self, mut x: Id) -> (Id, Id) {
        let format @ &Format { fraction_bits, bias, .. } = self.format();
        // With this added, the exponent is never negative.
        let excess = 2 * (bias + 1);
        let base = format.rounder() + excess as f64;
        let mut offset = Term::Number(base);
        if !self.is_widened {
            let is_subnormal = self.less(x, 2f64.powi(1 - bias as i32));
            let raised = self.mul(x, 2f64.powi(fraction_bits.into()));
            x = self.choose(is_subnormal, raised, x);
            offset = self.choose(is_subnormal, base + f64::from(fraction_bits), offset).into();
        }
        let least = self.lanes.bits_of(FRAC_1_SQRT_2);
        let above = self.with_bits(Binary::Add, x, (excess << fraction_bits).wrapping_sub(least));
        let biased = self.shift(Binary::Ushr, above, fraction_bits);
        let in_low_bits = self.binary(Binary::Or, biased, format.rounder());
        let fraction = self.with_bits(Binary::And, above, (1 << fraction_bits) - 1);
        let significand = self.with_bits(Binary::Add, fraction, least);
        (self.sub(in_low_bits, offset), self.sub(significand, 1.0))
    }

    /// The sine of an angle that is larger by so many right angles. `x = k π/2 + r`
    fn sine(&mut self, x: Id, right_angles: i64) -> Id {
        let (k, k_bits) = self.nearest_integer(x, FRAC_2_PI);
        let first = self.multiply_add(k, -FRAC_PI_2, x);
        let second = self.mul(k, HALF_PI_RESTS[0]);
        let r = self.sub(first, second);
        let (z, terms) = (self.mul(r, r), if self.is_widened { 6 } else { 9 });
        let alternating = |n: u32| if n & 2 == 0 { inverse_factorial(n) } else { -inverse_factorial(n) };
        let sine_series = self.polynomial(z, (1..terms).map(|n| alternating(2 * n + 1)));
        let cube = self.mul(r, z);
        let (sine, cosine) = if self.is_widened {
            (self.multiply_add(cube, sine_series, r), self.polynomial(z, (0..terms).map(|n| alternating(2 * n))))
        } else {
            let series = self.polynomial(z, (2..terms).map(|n| alternating(2 * n)));
            let tail = self.rest_of_angle(k, [first, second], r);
            self.sine_and_cosine([r, tail], [z, cube], [sine_series, series])
        };
        let quadrant = self.with_bits(Binary::Add, k_bits, right_angles);
        let (odd, zero) = (self.with_bits(Binary::And, quadrant, 1), self.vector_of(0.0.into()));
        let is_even = self.e.vector(VectorOp::Compare(Relation::Equal), self.lanes.integral(), &[odd, zero]);
        let (size, turns) = (self.choose(is_even, sine, cosine), self.shift(Binary::Shl, quadrant, 62));
        let sign = self.with_bits(Binary::And, turns, i64::MIN);
        self.binary(Binary::Xor, size, sign)
    }

    /// What `r = first - second` lacks: the roundings of that difference and of `second`, and the third part of `k π/2`.
    fn rest_of_angle(&mut self, k: Id, [first, second]: [Id; 2], r: Id) -> Id {
        let taken = self.sub(first, r);
        let (of_difference, of_second) = (self.sub(taken, second), self.multiply_add(k, -HALF_PI_RESTS[0], second));
        let roundings = self.add(of_difference, of_second);
        self.multiply_add(k, -HALF_PI_RESTS[1], roundings)
    }

    /// Of `r + tail`, given the powers of `r` and the later terms of both series.
    fn sine_and_cosine(&mut self, [r, tail]: [Id; 2], [z, cube]: [Id; 2], series: [Id; 2]) -> (Id, Id) {
        let rough = self.multiply_add(z, -0.5, 1.0);
        let shift = self.mul(tail, rough);
        let small = self.multiply_add(cube, series[0], shift);
        let (drop, half) = (self.sub(1.0, rough), self.mul(r, -0.5));
        let rounding = self.multiply_add(half, r, drop);
        let (fourth, slope) = (self.mul(z, z), self.mul(r, tail));
        let smallest = self.sub(rounding, slope);
        let rest = self.multiply_add(fourth, series[1], smallest);
        (self.add(r, small), self.add(rough, rest))
    }

    /// The coefficients start with the constant one.
    fn polynomial(&mut self, x: Id, coefficients: impl DoubleEndedIterator<Item = f64>) -> Id {
        let mut coefficients = coefficients.rev();
        let highest = self.vector_of(coefficients.next().expect("a coefficient").into());
        coefficients.fold(highest, |sum, coefficient| self.multiply_add(sum, x, coefficient))
    }

    fn vector_of(&mut self, term: Term) -> Id {
        match term {
            Term::Vector(vector) => vector,
            Term::Number(number) => self.splat(self.lanes.bits_of(number)),
        }
    }

    fn splat(&mut self, bits: i64) -> Id {
        let integers = self.lanes.integral();
        let scalar = self.e.graph.constant(Ty::of(integers.kind), bits);
        self.e.vector(VectorOp::Broadcast, integers, &[scalar])
    }

    fn operate<const N: usize>(&mut self, op: VectorOp, terms: [Term; N]) -> Id {
        let inputs = terms.map(|term| self.vector_of(term));
        self.e.vector(op, self.lanes, &inputs)
    }

    fn binary(&mut self, op: Binary, a: impl Into<Term>, b: impl Into<Term>) -> Id {
        self.operate(VectorOp::Binary(op), [a.into(), b.into()])
    }

    fn add(&mut self, a: Id, b: impl Into<Term>) -> Id {
        self.binary(Binary::Add, a, b)
    }

    fn sub(&mut self, a: impl Into<Term>, b: impl Into<Term>) -> Id {
        self.binary(Binary::Sub, a, b)
    }

    fn mul(&mut self, a: Id, b: impl Into<Term>) -> Id {
        self.binary(Binary::Mul, a, b)
    }

    fn multiply_add(&mut self, a: Id, b: impl Into<Term>, c: impl Into<Term>) -> Id {
        self.operate(VectorOp::MultiplyAdd, [a.into(), b.into(), c.into()])
    }

    fn abs(&mut self, a: Id) -> Id {
        self.with_bits(Binary::And, a, !self.lanes.bits_of(-0.0))
    }

    fn less(&mut self, a: impl Into<Term>, b: impl Into<Term>) -> Id {
        self.operate(VectorOp::Compare(Relation::Less), [a.into(), b.into()])
    }

    fn choose(&mut self, mask: Id, yes: impl Into<Term>, no: impl Into<Term>) -> Id {
        self.operate(VectorOp::Blend, [mask.into(), yes.into(), no.into()])
    }

    /// Takes the lanes as integers.
    fn on_bits(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.e.vector(VectorOp::Binary(op), self.lanes.integral(), &[a, b])
    }

    fn with_bits(&mut self, op: Binary, a: Id, bits: i64) -> Id {
        let b = self.splat(bits);
        self.on_bits(op, a, b)
    }

    fn shift(&mut self, op: Binary, a: Id, distance: u8) -> Id {
        self.e.vector(VectorOp::ShiftBy(op, distance), self.lanes.integral(), &[a])
    }
}
