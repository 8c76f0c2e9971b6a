//! Conversions between kinds of lane, with Java's rules.

use super::bits::Distance;
use super::instructions::*;
use super::masks::UNORDERED;
use super::recipe::{Form, Operand, Recipe, Step, sign_bit};
use crate::ir::{Binary, Lanes, Relation, Sign, Unary};
use rjava_classfile::Kind;

impl Recipe {
    pub(super) fn convert(&mut self, from: Lanes, to: Lanes, a: Operand) -> Operand {
        use Kind::*;
        let wider = if from.bytes() > to.bytes() { from } else { to };
        match (from.kind, to.kind) {
            _ if from == to => a,
            (Float, Double) | (Double, Float) => self.converted(TO_OTHER_FLOATING.version(from), wider, a),
            (Int, Float | Double) => self.converted(INTS_TO_FLOATING.version(to), wider, a),
            (Long, Double) if !self.has(LONGS_TO_FLOATING, to) => self.longs_to_doubles(from, a),
            (Long, Float | Double) => self.converted(LONGS_TO_FLOATING.version(to), wider, a),
            (Float, Int) | (Double, Long) => self.truncate(from, a),
            (Double, Int) => {
                let numbers = self.without_nan(from, a);
                let clamped = self.with(FLOAT_MIN, from, numbers, from.bits_of(i32::MAX.into()));
                self.one(FLOATING_TO_INTS, from, clamped)
            }
            (Float | Double, _) | (_, Float | Double) => {
                let between = from.of(if to.kind == Long { Double } else { Int });
                let halfway = self.convert(from, between, a);
                self.convert(between, to, halfway)
            }
            _ if wider == to => self.widen(Sign::Signed, from, to, a),
            _ => self.narrow(from, to, a),
        }
    }

    fn converted(&mut self, opcode: Option<super::encoding::Opcode>, wider: Lanes, a: Operand) -> Operand {
        self.one([opcode; 4], wider, a)
    }

    pub(super) fn widen(&mut self, sign: Sign, from: Lanes, to: Lanes, a: Operand) -> Operand {
        let families = if sign == Sign::Signed { SIGN_EXTEND } else { ZERO_EXTEND };
        match families.get(from.kind.bytes().ilog2() as usize) {
            Some(&family) if !from.is_floating() && !to.is_floating() => self.one(family, to, a),
            _ => self.unsupported(),
        }
    }

    fn narrow(&mut self, from: Lanes, to: Lanes, a: Operand) -> Operand {
        let (old_size, new_size) = (from.kind.bytes(), to.kind.bytes());
        if self.has_mask_registers() {
            let opcode = ZERO_EXTEND[new_size.ilog2() as usize].version(from).map(truncation);
            let step = self.step([opcode; 4], from, Operand::None, a);
            return self.add(Step { form: Form::Outward, ..step });
        }
        let order = self.table(from.of(Kind::Byte), |byte| (byte / new_size * old_size + byte % new_size) as i64 % 16);
        let packed = self.two(SHUFFLE_BYTES, from, a, order);
        if from.bytes() <= 16 {
            return packed;
        }
        let high = self.bytes_from(16, packed);
        self.join(to, packed, high)
    }

    fn without_nan(&mut self, l: Lanes, a: Operand) -> Operand {
        let (is_nan, zero) = (self.float_test(UNORDERED, l, a, a), self.splat(l, 0));
        self.choose(l, is_nan, zero, a)
    }

    /// To integers of the same size. The instruction gives the least of them for NaN and for what is out of range.
    fn truncate(&mut self, l: Lanes, a: Operand) -> Operand {
        let numbers = self.without_nan(l, a);
        let integers = match l.kind {
            Kind::Float => self.one(FLOATING_TO_INTS, l, numbers),
            _ if self.has(DOUBLES_TO_LONGS, l) => self.one(DOUBLES_TO_LONGS, l, numbers),
            _ => self.doubles_to_longs(l, numbers),
        };
        let limit = self.splat_number(l, 2f64.powi(i32::from(l.bits()) - 1));
        let is_too_large = self.test(Relation::LessOrEqual, l, limit, a);
        let greatest = self.splat(l, !sign_bit(l));
        self.choose(l, is_too_large, greatest, integers)
    }

    /// Shifts the significand into place. Its result for what is too large is of no use.
    fn doubles_to_longs(&mut self, l: Lanes, a: Operand) -> Operand {
        const EXPONENT_OF_TOP_BIT: i64 = 1023 + 63;
        let longs = l.integral();
        let a = self.with(FLOAT_MAX, l, a, l.bits_of(i64::MIN as f64));
        let fraction = self.shift_by(Binary::Shl, longs, a, 11);
        let significand = self.with(OR, longs, fraction, i64::MIN);
        let magnitude = self.unary(Unary::Abs, l, a);
        let (exponent, top) = (self.shift_by(Binary::Ushr, longs, magnitude, 52), self.splat(l, EXPONENT_OF_TOP_BIT));
        let distance = self.two(SUBTRACT, longs, top, exponent);
        let whole = self.shift(Binary::Ushr, longs, significand, Distance::Each(distance));
        let signs = self.signs(longs, a);
        self.negate_where(longs, signs, whole)
    }

    /// Each half becomes the low bits of a double's significand. Only their sum is rounded.
    fn longs_to_doubles(&mut self, longs: Lanes, a: Operand) -> Operand {
        let doubles = longs.of(Kind::Double);
        let (low_base, high_base) = (2f64.powi(52), 2f64.powi(84) + 2f64.powi(63));
        let high = self.shift_by(Binary::Ushr, longs, a, 32);
        let high = self.with(XOR, longs, high, doubles.bits_of(high_base));
        let high = self.with(FLOAT_SUBTRACT, doubles, high, doubles.bits_of(high_base + low_base));
        let low = self.with(AND, longs, a, u32::MAX.into());
        let low = self.with(OR, longs, low, doubles.bits_of(low_base));
        self.two(FLOAT_ADD, doubles, high, low)
    }

    /// Adding a half first could itself round up.
    pub(super) fn round(&mut self, integers: Lanes, a: Operand) -> Operand {
        let l = match integers.kind {
            Kind::Int => integers.of(Kind::Float),
            Kind::Long => integers.of(Kind::Double),
            _ => return self.unsupported(),
        };
        let floor = self.unary(Unary::Floor, l, a);
        let (fraction, half) = (self.two(FLOAT_SUBTRACT, l, a, floor), self.splat_number(l, 0.5));
        let stays = self.test(Relation::Less, l, fraction, half);
        let next = self.with(FLOAT_ADD, l, floor, l.bits_of(1.0));
        let nearest = self.choose(l, stays, floor, next);
        self.truncate(l, nearest)
    }
}
