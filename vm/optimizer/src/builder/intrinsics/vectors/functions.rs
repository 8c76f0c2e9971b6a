//! Elementary functions of vectors of doubles, from Taylor series after the usual reductions of the argument.
//!
//! For doubles the last additions are ordered so that the error stays below one unit in the last place. Floats are
//! widened first, which leaves room for fewer terms, and for functions that are composed of the others.

use crate::constants::Constants;
use crate::editor::Editor;
use crate::ir::*;
use rjava_classfile::Kind;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

/// What the doubles that are nearest to these numbers lack.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const HALF_PI_RESTS: [f64; 2] = [6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];
/// Adding this rounds a number to an integer, which is then in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
const FRACTION_BITS: u8 = 52;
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

    pub fn arity(self) -> usize {
        if matches!(self, Function::Pow | Function::Hypot) { 2 } else { 1 }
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
    pub is_for_floats: bool,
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

    fn power(&mut self, base: Id, exponent: impl Into<Term>) -> Id {
        let logarithm = self.log(base);
        let product = self.mul(logarithm, exponent);
        self.exp(product)
    }

    /// `x = k ln 2 + r`
    fn exp(&mut self, x: Id) -> Id {
        let (least, greatest) = if self.is_for_floats { (-200.0, 200.0) } else { (-746.0, 710.0) };
        let (is_small, is_large) = (self.less(x, least), self.less(greatest, x));
        let x = self.choose(is_small, least, x);
        let x = self.choose(is_large, greatest, x);
        let (k, k_bits) = self.nearest_integer(x, LOG2_E);
        let high = self.multiply_add(k, -LN_2, x);
        if self.is_for_floats {
            let series = self.polynomial(high, (0..10).map(inverse_factorial));
            let exponent = self.with_bits(Binary::Add, k_bits, 1023);
            return self.scale(series, exponent);
        }
        let low = self.mul(k, -LN_2_REST);
        let r = self.add(high, low);
        let (square, series) = (self.mul(r, r), self.polynomial(r, (2..14).map(inverse_factorial)));
        let small = self.multiply_add(square, series, low);
        let change = self.add(high, small);
        let power = self.add(change, 1.0);
        // In two steps, since neither power of two may be subnormal or infinite.
        let both = self.with_bits(Binary::Add, k_bits, 2 * 1023);
        let first = self.shift(Binary::Ushr, both, 1);
        let (second, halfway) = (self.on_bits(Binary::Sub, both, first), self.scale(power, first));
        self.scale(halfway, second)
    }

    /// Multiplies by the power of two that has the low bits of `exponent` in its field.
    fn scale(&mut self, x: Id, exponent: Id) -> Id {
        let factor = self.shift(Binary::Shl, exponent, FRACTION_BITS);
        self.mul(x, factor)
    }

    /// The integer that is nearest to a product, as a double and in the low bits of a long.
    fn nearest_integer(&mut self, x: Id, factor: f64) -> (Id, Id) {
        let bits = self.multiply_add(x, factor, ROUNDER);
        (self.sub(bits, ROUNDER), bits)
    }

    /// `x = 2^k (1 + f)`, and `ln(1 + f) = 2 artanh s` where `s = f / (2 + f)`.
    fn log(&mut self, x: Id) -> Id {
        let (k, f) = self.split_exponent(x);
        let sum = self.add(f, 2.0);
        let s = self.binary(Binary::Div, f, sum);
        let (z, coefficient) = (self.mul(s, s), |n: u32| 2.0 / f64::from(2 * n + 1));
        let usual = if self.is_for_floats {
            let series = self.polynomial(z, (0..7).map(coefficient));
            let fraction = self.mul(s, series);
            self.multiply_add(k, LN_2, fraction)
        } else {
            // 2s = f - h + sh, where h is half of f squared. The first part of ln 2 has exact products with k.
            let ln_2_high = f64::from_bits(LN_2.to_bits() >> 16 << 16);
            let (half, series) = (self.mul(f, 0.5), self.polynomial(z, (1..11).map(coefficient)));
            let h = self.mul(half, f);
            let (factor, rest) = (self.multiply_add(z, series, h), self.mul(k, LN_2 - ln_2_high + LN_2_REST));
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
        const BIAS: i64 = 1 << 11;
        let mut offset = Term::Number(ROUNDER + BIAS as f64);
        if !self.is_for_floats {
            let (is_subnormal, raised) = (self.less(x, f64::MIN_POSITIVE), self.mul(x, 2f64.powi(54)));
            x = self.choose(is_subnormal, raised, x);
            offset = self.choose(is_subnormal, ROUNDER + (BIAS + 54) as f64, offset).into();
        }
        let least = FRAC_1_SQRT_2.to_bits() as i64;
        let above = self.with_bits(Binary::Add, x, (BIAS << FRACTION_BITS).wrapping_sub(least));
        let biased = self.shift(Binary::Ushr, above, FRACTION_BITS);
        let in_low_bits = self.with_bits(Binary::Or, biased, ROUNDER.to_bits() as i64);
        let fraction = self.with_bits(Binary::And, above, (1 << FRACTION_BITS) - 1);
        let significand = self.with_bits(Binary::Add, fraction, least);
        (self.sub(in_low_bits, offset), self.sub(significand, 1.0))
    }

    /// The sine of an angle that is larger by so many right angles. `x = k π/2 + r`
    fn sine(&mut self, x: Id, right_angles: i64) -> Id {
        let (k, k_bits) = self.nearest_integer(x, FRAC_2_PI);
        let first = self.multiply_add(k, -FRAC_PI_2, x);
        let second = self.mul(k, HALF_PI_RESTS[0]);
        let r = self.sub(first, second);
        let (z, terms) = (self.mul(r, r), if self.is_for_floats { 6 } else { 9 });
        let alternating = |n: u32| if n & 2 == 0 { inverse_factorial(n) } else { -inverse_factorial(n) };
        let sine_series = self.polynomial(z, (1..terms).map(|n| alternating(2 * n + 1)));
        let cube = self.mul(r, z);
        let (sine, cosine) = if self.is_for_floats {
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
            Term::Number(number) => {
                let bits = self.e.long(number.to_bits() as i64);
                self.e.vector(VectorOp::Broadcast, self.lanes.integral(), &[bits])
            }
        }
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
        self.with_bits(Binary::And, a, i64::MAX)
    }

    fn less(&mut self, a: impl Into<Term>, b: impl Into<Term>) -> Id {
        self.operate(VectorOp::Compare(Relation::Less), [a.into(), b.into()])
    }

    fn choose(&mut self, mask: Id, yes: impl Into<Term>, no: impl Into<Term>) -> Id {
        self.operate(VectorOp::Blend, [mask.into(), yes.into(), no.into()])
    }

    /// Takes the lanes as longs.
    fn on_bits(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.e.vector(VectorOp::Binary(op), self.lanes.integral(), &[a, b])
    }

    fn with_bits(&mut self, op: Binary, a: Id, bits: i64) -> Id {
        let b = self.vector_of(Term::Number(f64::from_bits(bits as u64)));
        self.on_bits(op, a, b)
    }

    fn shift(&mut self, op: Binary, a: Id, distance: u8) -> Id {
        self.e.vector(VectorOp::ShiftBy(op, distance), self.lanes.integral(), &[a])
    }
}
