//! Shifts, rotations, and the counting and reordering of bits.

use super::instructions::*;
use super::recipe::{Form, Operand, Recipe, Step, sign_bit};
use crate::ir::{Binary, Lanes, Relation};
use rjava_classfile::Kind;

/// A shift without sign may go by as many bits as a lane has, and then gives zero.
#[derive(Clone, Copy)]
pub(super) enum Distance {
    Constant(u8),
    /// The first long of a vector.
    Common(Operand),
    Each(Operand),
}

impl Recipe {
    pub(super) fn not(&mut self, l: Lanes, a: Operand) -> Operand {
        self.with(XOR, l, a, -1)
    }

    /// A mask of the negative lanes.
    pub(super) fn signs(&mut self, l: Lanes, a: Operand) -> Operand {
        if self.has(SHIFT_WITH_SIGN_BY, l) {
            return self.shift_by(Binary::Shr, l, a, l.bits() - 1);
        }
        let zero = self.zero();
        self.compare(Relation::Less, l, a, zero)
    }

    pub(super) fn shift_by(&mut self, op: Binary, l: Lanes, a: Operand, distance: u8) -> Operand {
        match op {
            Binary::RotateLeft if self.has(ROTATE_BY, l) => self.by_constant(ROTATE_BY, 1, l, a, distance),
            Binary::RotateLeft => self.rotate(l, a, [distance, l.bits() - distance].map(Distance::Constant)),
            _ => self.shift(op, l, a, Distance::Constant(distance)),
        }
    }

    /// The distance is in a general register.
    pub(super) fn shift_all(&mut self, op: Binary, l: Lanes, a: Operand, distance: Operand) -> Operand {
        if op == Binary::RotateLeft {
            let distances = self.broadcast(l, distance);
            return self.rotate_each(l, a, distances);
        }
        let distance = self.one(MOVE_IN, Lanes::new(Kind::Int, 1), distance);
        self.shift(op, l, a, Distance::Common(distance))
    }

    pub(super) fn rotate_each(&mut self, l: Lanes, a: Operand, distances: Operand) -> Operand {
        if self.has(ROTATE_EACH, l) {
            return self.two(ROTATE_EACH, l, a, distances);
        }
        let left = self.with(AND, l, distances, i64::from(l.bits()) - 1);
        let bits = self.splat(l, l.bits().into());
        let right = self.two(SUBTRACT, l, bits, left);
        self.rotate(l, a, [left, right].map(Distance::Each))
    }

    fn rotate(&mut self, l: Lanes, a: Operand, [left, right]: [Distance; 2]) -> Operand {
        let (high, low) = (self.shift(Binary::Shl, l, a, left), self.shift(Binary::Ushr, l, a, right));
        self.two(OR, l, high, low)
    }

    pub(super) fn shift(&mut self, op: Binary, l: Lanes, a: Operand, distance: Distance) -> Operand {
        let (by_constant, extension, all, each) = match op {
            Binary::Shl => (SHIFT_BY, 6, SHIFT_ALL_LEFT, SHIFT_EACH_LEFT),
            Binary::Ushr => (SHIFT_BY, 2, SHIFT_ALL_RIGHT, SHIFT_EACH_RIGHT),
            Binary::Shr => (SHIFT_WITH_SIGN_BY, 4, SHIFT_ALL_WITH_SIGN, SHIFT_EACH_WITH_SIGN),
            _ => return self.unsupported(),
        };
        match distance {
            _ if l.is_floating() => self.unsupported(),
            Distance::Constant(by) if self.has(by_constant, l) => self.by_constant(by_constant, extension, l, a, by),
            Distance::Common(by) if self.has(all, l) => self.two(all, l, a, by),
            Distance::Each(by) if self.has(each, l) => self.two(each, l, a, by),
            _ if op == Binary::Shr => self.shift_with_sign(l, a, distance),
            Distance::Constant(by) => {
                let shifted = self.shift(op, l.viewed_as(Kind::Short), a, distance);
                self.with(AND, l, shifted, if op == Binary::Shl { 0xff << by } else { 0xff >> by })
            }
            _ if l.bits() < 32 => self.shift_in_pairs(op, l, a, distance),
            _ => self.unsupported(),
        }
    }

    pub(super) fn by_constant(&mut self, family: impl Family, extension: u8, l: Lanes, a: Operand, by: u8) -> Operand {
        let step = self.step(family, l, Operand::None, a);
        self.add(Step { form: Form::Extended(extension), immediate: Some(by), ..step })
    }

    /// Shifts without sign, and then spreads the bit that was the sign.
    fn shift_with_sign(&mut self, l: Lanes, a: Operand, distance: Distance) -> Operand {
        let shifted = self.shift(Binary::Ushr, l, a, distance);
        let sign = if let Distance::Constant(by) = distance {
            self.splat(l, 1 << (l.bits() - 1 - by))
        } else {
            let sign = self.splat(l, sign_bit(l));
            self.shift(Binary::Ushr, l, sign, distance)
        };
        self.negate_where(l, sign, shifted)
    }

    /// With the instruction for lanes of twice the size, once for their low halves and once for their high ones.
    fn shift_in_pairs(&mut self, op: Binary, l: Lanes, a: Operand, distance: Distance) -> Operand {
        let pairs = l.viewed_as(if l.kind == Kind::Byte { Kind::Short } else { Kind::Int });
        let low_half = (1 << l.bits()) - 1;
        let [even, odd] = [low_half, !low_half].map(|half| {
            let distance = match distance {
                Distance::Each(by) if half == low_half => Distance::Each(self.with(AND, pairs, by, half)),
                Distance::Each(by) => Distance::Each(self.shift_by(Binary::Ushr, pairs, by, l.bits())),
                _ => distance,
            };
            let alone = self.with(AND, pairs, a, half);
            let shifted = self.shift(op, pairs, alone, distance);
            let spills = (op == Binary::Shl) == (half == low_half);
            if spills { self.with(AND, pairs, shifted, half) } else { shifted }
        });
        self.two(OR, l, even, odd)
    }

    pub(super) fn bit_count(&mut self, l: Lanes, a: Operand) -> Operand {
        if self.has(BIT_COUNT, l) {
            return self.one(BIT_COUNT, l, a);
        }
        let (bytes, shorts) = (l.viewed_as(Kind::Byte), l.viewed_as(Kind::Short));
        let counts = self.sum_of_nibbles(bytes, a, |byte| byte.count_ones() as u8);
        match l.kind {
            Kind::Byte => counts,
            Kind::Short => self.with(MULTIPLY_ADD_BYTES, bytes, counts, 1),
            Kind::Int => {
                let counts = self.with(MULTIPLY_ADD_BYTES, bytes, counts, 1);
                self.with(MULTIPLY_ADD_SHORTS, shorts, counts, 1)
            }
            _ => self.with(SUM_DIFFERENCES, bytes, counts, 0),
        }
    }

    /// Looks up a function of a byte that is the sum of its values for the two nibbles.
    fn sum_of_nibbles(&mut self, bytes: Lanes, a: Operand, function: impl Fn(u8) -> u8) -> Operand {
        let [low, high] = [0, 4].map(|place| {
            let nibbles =
                if place == 0 { self.with(AND, bytes, a, 15) } else { self.shift_by(Binary::Ushr, bytes, a, 4) };
            let table = self.table(bytes, |index| function((index as u8 & 15) << place).into());
            self.two(SHUFFLE_BYTES, bytes, table, nibbles)
        });
        self.two(ADD, bytes, low, high)
    }

    pub(super) fn leading_zeros(&mut self, l: Lanes, mut a: Operand) -> Operand {
        if self.has(LEADING_ZEROS, l) {
            return self.one(LEADING_ZEROS, l, a);
        }
        for step in 0..l.bits().ilog2() {
            let lower = self.shift_by(Binary::Ushr, l, a, 1 << step);
            a = self.two(OR, l, lower, a);
        }
        let leading = self.not(l, a);
        self.bit_count(l, leading)
    }

    pub(super) fn trailing_zeros(&mut self, l: Lanes, a: Operand) -> Operand {
        let less = self.with(ADD, l, a, -1);
        let trailing = self.two(AND_NOT, l, a, less);
        self.bit_count(l, trailing)
    }

    pub(super) fn swap_bytes(&mut self, l: Lanes, a: Operand) -> Operand {
        if l.kind == Kind::Byte {
            return a;
        }
        let order = self.table(l.viewed_as(Kind::Byte), |byte| ((byte % 16) ^ (l.kind.bytes() - 1)) as i64);
        self.two(SHUFFLE_BYTES, l, a, order)
    }

    pub(super) fn reverse_bits(&mut self, l: Lanes, a: Operand) -> Operand {
        let within_bytes = self.sum_of_nibbles(l.viewed_as(Kind::Byte), a, u8::reverse_bits);
        self.swap_bytes(l, within_bytes)
    }
}
