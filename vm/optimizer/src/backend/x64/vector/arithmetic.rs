//! Java's arithmetic, lane by lane, and reductions.

use super::bits::Distance;
use super::instructions::*;
use super::masks::{Choice, UNORDERED};
use super::recipe::{Operand, Recipe, Step, sign_bit};
use crate::ir::{Binary, Lanes, Relation, Sign, Unary};
use rjava_classfile::Kind;

impl Recipe {
    pub(super) fn unary(&mut self, op: Unary, l: Lanes, a: Operand) -> Operand {
        match (op, l.is_floating()) {
            (Unary::Negate, true) => self.with(XOR, l, a, sign_bit(l)),
            (Unary::Abs, true) => self.with(AND, l, a, !sign_bit(l)),
            (Unary::Sqrt, true) => self.one(FLOAT_SQRT, l, a),
            (Unary::Rint, true) => self.with_byte(FLOAT_ROUND, l, [Operand::None, a], 8),
            (Unary::Floor, true) => self.with_byte(FLOAT_ROUND, l, [Operand::None, a], 9),
            (Unary::Ceil, true) => self.with_byte(FLOAT_ROUND, l, [Operand::None, a], 10),
            (Unary::Negate, false) => {
                let zero = self.zero();
                self.two(SUBTRACT, l, zero, a)
            }
            (Unary::Abs, false) if self.has(ABS, l) => self.one(ABS, l, a),
            (Unary::Abs, false) => {
                let signs = self.signs(l, a);
                self.negate_where(l, signs, a)
            }
            (Unary::BitCount, false) => self.bit_count(l, a),
            (Unary::LeadingZeros, false) => self.leading_zeros(l, a),
            (Unary::TrailingZeros, false) => self.trailing_zeros(l, a),
            (Unary::SwapBytes, false) => self.swap_bytes(l, a),
            _ => self.unsupported(),
        }
    }

    pub(super) fn negate_where(&mut self, l: Lanes, mask: Operand, a: Operand) -> Operand {
        let inverted = self.two(XOR, l, a, mask);
        self.two(SUBTRACT, l, inverted, mask)
    }

    pub(super) fn binary(&mut self, op: Binary, l: Lanes, a: Operand, b: Operand) -> Operand {
        match (op, l.is_floating()) {
            (Binary::And, _) => self.two(AND, l, a, b),
            (Binary::Or, _) => self.two(OR, l, a, b),
            (Binary::Xor, _) => self.two(XOR, l, a, b),
            (Binary::Add, true) => self.two(FLOAT_ADD, l, a, b),
            (Binary::Sub, true) => self.two(FLOAT_SUBTRACT, l, a, b),
            (Binary::Mul, true) => self.two(FLOAT_MULTIPLY, l, a, b),
            (Binary::Div, true) => self.two(FLOAT_DIVIDE, l, a, b),
            (Binary::Min | Binary::Max, true) => self.float_extreme(op, l, a, b),
            (Binary::Add, false) => self.two(ADD, l, a, b),
            (Binary::Sub, false) => self.two(SUBTRACT, l, a, b),
            (Binary::Mul, false) => self.multiply(l, a, b),
            (Binary::MulHigh, false) => self.multiply_high(l, a, b),
            (Binary::Div, false) => self.divide(l, a, b),
            (Binary::Rem, false) => {
                let quotient = self.divide(l, a, b);
                let product = self.multiply(l, quotient, b);
                self.two(SUBTRACT, l, a, product)
            }
            (Binary::Min | Binary::Max, false) => self.extreme(op, Sign::Signed, l, a, b),
            (Binary::RotateLeft, false) => self.rotate_each(l, a, b),
            (Binary::Shl | Binary::Shr | Binary::Ushr, false) => self.shift(op, l, a, Distance::Each(b)),
            _ => self.unsupported(),
        }
    }

    pub(super) fn multiply_add(&mut self, l: Lanes, a: Operand, b: Operand, c: Operand) -> Operand {
        let step = self.step(FLOAT_MULTIPLY_ADD, l, a, b);
        self.add(Step { old: c, ..step })
    }

    pub(super) fn multiply_add_constant(&mut self, l: Lanes, a: Operand, b: Operand, c: Operand) -> Operand {
        let step = self.step(FLOAT_SCALE_AND_ADD, l, b, c);
        self.add(Step { old: a, ..step })
    }

    fn multiply(&mut self, l: Lanes, a: Operand, b: Operand) -> Operand {
        match l.kind {
            Kind::Byte => {
                let shorts = l.viewed_as(Kind::Short);
                let even = self.two(MULTIPLY, shorts, a, b);
                let even = self.with(AND, shorts, even, 0xff);
                let odd_a = self.shift_by(Binary::Ushr, shorts, a, 8);
                let odd_b = self.with(AND, shorts, b, 0xff00);
                let odd = self.two(MULTIPLY, shorts, odd_a, odd_b);
                self.two(OR, l, even, odd)
            }
            Kind::Long if !self.has(MULTIPLY, l) => {
                let [first, second] = [(a, b), (b, a)].map(|(high, low)| {
                    let high = self.shift_by(Binary::Ushr, l, high, 32);
                    self.two(MULTIPLY_LOW_HALVES, l, high, low)
                });
                let crossed = self.two(ADD, l, first, second);
                let crossed = self.shift_by(Binary::Shl, l, crossed, 32);
                let low = self.two(MULTIPLY_LOW_HALVES, l, a, b);
                self.two(ADD, l, low, crossed)
            }
            _ => self.two(MULTIPLY, l, a, b),
        }
    }

    fn multiply_high(&mut self, l: Lanes, a: Operand, b: Operand) -> Operand {
        if l.kind != Kind::Int {
            return self.two(MULTIPLY_HIGH, l, a, b);
        }
        let longs = l.viewed_as(Kind::Long);
        let [odd_a, odd_b] = [a, b].map(|it| self.shift_by(Binary::Ushr, longs, it, 32));
        let odd = self.two(MULTIPLY_SIGNED_LOW_HALVES, longs, odd_a, odd_b);
        let odd = self.with(AND, longs, odd, -1 << 32);
        let even = self.two(MULTIPLY_SIGNED_LOW_HALVES, longs, a, b);
        let even = self.shift_by(Binary::Ushr, longs, even, 32);
        self.two(OR, l, even, odd)
    }

    /// In floating point that is precise enough never to round a quotient to the next integer. The one quotient that
    /// overflows comes out as the least int, as it should.
    fn divide(&mut self, l: Lanes, a: Operand, b: Operand) -> Operand {
        let real = l.of(if l.kind == Kind::Int { Kind::Double } else { Kind::Float });
        if l.kind == Kind::Long {
            return self.unsupported();
        }
        if real.bytes() > self.level.register_bytes() {
            let low = self.divide(l.half(), a, b);
            let [high_a, high_b] = [a, b].map(|it| self.bytes_from(l.bytes() / 2, it));
            let high = self.divide(l.half(), high_a, high_b);
            return self.join(l, low, high);
        }
        let [a, b] = [a, b].map(|it| self.convert(l, real, it));
        let quotient = self.two(FLOAT_DIVIDE, real, a, b);
        let quotient = self.one(FLOATING_TO_INTS, real, quotient);
        self.convert(l.of(Kind::Int), l, quotient)
    }

    /// `Min` or `Max` of integers.
    pub(super) fn extreme(&mut self, op: Binary, sign: Sign, l: Lanes, a: Operand, b: Operand) -> Operand {
        let (family, relation) = match (op, sign) {
            _ if l.is_floating() => return self.unsupported(),
            (Binary::Min, Sign::Signed) => (MIN, Relation::Less),
            (Binary::Max, Sign::Signed) => (MAX, Relation::Less),
            (Binary::Min, Sign::Unsigned) => (UNSIGNED_MIN, Relation::Below),
            (Binary::Max, Sign::Unsigned) => (UNSIGNED_MAX, Relation::Below),
            _ => return self.unsupported(),
        };
        if self.has(family, l) {
            return self.two(family, l, a, b);
        }
        let is_less = self.test(relation, l, a, b);
        if op == Binary::Min { self.choose(l, is_less, a, b) } else { self.choose(l, is_less, b, a) }
    }

    /// A sum is the first NaN among its operands, as Java's `min` and `max` are.
    fn float_extreme(&mut self, op: Binary, l: Lanes, a: Operand, b: Operand) -> Operand {
        let extreme = if self.has(FLOAT_RANGE, l) {
            self.with_byte(FLOAT_RANGE, l, [a, b], if op == Binary::Min { 4 } else { 5 })
        } else {
            // The two orders differ only for zeros of both signs.
            let (family, merge) = if op == Binary::Min { (FLOAT_MIN, OR) } else { (FLOAT_MAX, AND) };
            let (one_way, other_way) = (self.two(family, l, a, b), self.two(family, l, b, a));
            self.two(merge, l, one_way, other_way)
        };
        let has_nan = self.float_test(UNORDERED, l, a, b);
        let sum = self.step(FLOAT_ADD, l, a, b);
        if let Choice::Register(mask) = has_nan {
            return self.add(Step { old: extreme, mask, ..sum });
        }
        let sum = self.add(sum);
        self.choose(l, has_nan, sum, extreme)
    }

    pub(super) fn saturating(&mut self, op: Binary, sign: Sign, l: Lanes, a: Operand, b: Operand) -> Operand {
        let family = match (op, sign) {
            _ if l.is_floating() => return self.unsupported(),
            (Binary::Add, Sign::Signed) => SATURATING_ADD,
            (Binary::Sub, Sign::Signed) => SATURATING_SUBTRACT,
            (Binary::Add, Sign::Unsigned) => UNSIGNED_SATURATING_ADD,
            (Binary::Sub, Sign::Unsigned) => UNSIGNED_SATURATING_SUBTRACT,
            _ => return self.unsupported(),
        };
        if self.has(family, l) {
            return self.two(family, l, a, b);
        }
        if sign == Sign::Unsigned {
            let room = if op == Binary::Add { self.not(l, a) } else { a };
            let change = self.extreme(Binary::Min, sign, l, room, b);
            return self.binary(op, l, a, change);
        }
        let wrapped = self.binary(op, l, a, b);
        let (turned, differ) = (self.two(XOR, l, a, wrapped), self.two(XOR, l, a, b));
        let overflow = self.two(if op == Binary::Add { AND_NOT } else { AND }, l, differ, turned);
        let overflow = self.signs(l, overflow);
        let is_negative = self.signs(l, a);
        let end = self.with(XOR, l, is_negative, !sign_bit(l));
        self.blend(l, overflow, end, wrapped)
    }

    pub(super) fn reduce(&mut self, op: Binary, mut l: Lanes, mut a: Operand) -> Operand {
        if !op.commutes() || op == Binary::MulHigh {
            return self.unsupported();
        }
        while l.count > 1 {
            l = l.half();
            let high = self.bytes_from(l.bytes(), a);
            a = self.binary(op, l, a, high);
        }
        self.extract(l, a, 0)
    }
}
