//! Comparisons, and the choosing of lanes.
//!
//! Between operations a mask is a vector. Within one it may lie in a mask register, where the processor has those.

use super::Level;
use super::instructions::*;
use super::recipe::{Operand, Recipe, Step, sign_bit};
use crate::ir::{Lanes, Relation};
use rjava_classfile::Kind;

/// The predicate that holds if either float is NaN.
pub(super) const UNORDERED: u8 = 3;

/// The outcome of a test.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    Vector(Operand),
    Register(u8),
}

/// As the instructions for floats and those for mask registers number them.
fn predicate(relation: Relation) -> u8 {
    match relation {
        Relation::Equal => 0,
        Relation::Less | Relation::Below => 1,
        Relation::LessOrEqual | Relation::BelowOrEqual => 2,
        Relation::NotEqual => 4,
    }
}

fn is_unsigned(relation: Relation) -> bool {
    matches!(relation, Relation::Below | Relation::BelowOrEqual)
}

impl Recipe {
    /// Gives a vector.
    pub(super) fn compare(&mut self, relation: Relation, l: Lanes, a: Operand, b: Operand) -> Operand {
        let is_simple = l.bytes() < 64 && (l.is_floating() || matches!(relation, Relation::Equal | Relation::Less));
        if self.has_mask_registers() && !is_simple {
            let mask = self.test_into_register(relation, l, a, b);
            return self.one(MASK_TO_LANES, l, Operand::Mask(mask));
        }
        match relation {
            _ if l.is_floating() && is_unsigned(relation) => self.unsupported(),
            _ if l.is_floating() => self.with_byte(FLOAT_COMPARE, l, [a, b], predicate(relation)),
            Relation::Equal => self.two(EQUAL, l, a, b),
            Relation::Less => self.two(GREATER, l, b, a),
            Relation::Below => {
                let [a, b] = [a, b].map(|it| self.with(XOR, l, it, sign_bit(l)));
                self.two(GREATER, l, b, a)
            }
            Relation::NotEqual => self.compare_fails(Relation::Equal, l, a, b),
            Relation::LessOrEqual => self.compare_fails(Relation::Less, l, b, a),
            Relation::BelowOrEqual => self.compare_fails(Relation::Below, l, b, a),
        }
    }

    fn compare_fails(&mut self, relation: Relation, l: Lanes, a: Operand, b: Operand) -> Operand {
        let holds = self.compare(relation, l, a, b);
        self.not(l, holds)
    }

    pub(super) fn test(&mut self, relation: Relation, l: Lanes, a: Operand, b: Operand) -> Choice {
        if self.has_mask_registers() {
            Choice::Register(self.test_into_register(relation, l, a, b))
        } else {
            Choice::Vector(self.compare(relation, l, a, b))
        }
    }

    pub(super) fn float_test(&mut self, predicate: u8, l: Lanes, a: Operand, b: Operand) -> Choice {
        if self.has_mask_registers() {
            Choice::Register(self.fill_mask_register(FLOAT_TEST, l, [a, b], Some(predicate)))
        } else {
            Choice::Vector(self.with_byte(FLOAT_COMPARE, l, [a, b], predicate))
        }
    }

    fn test_into_register(&mut self, relation: Relation, l: Lanes, a: Operand, b: Operand) -> u8 {
        let byte = Some(predicate(relation));
        match (l.is_floating(), is_unsigned(relation)) {
            (false, false) => self.fill_mask_register(TEST, l, [a, b], byte),
            (false, true) => self.fill_mask_register(UNSIGNED_TEST, l, [a, b], byte),
            (true, false) => self.fill_mask_register(FLOAT_TEST, l, [a, b], byte),
            (true, true) => {
                self.unsupported();
                0
            }
        }
    }

    fn fill_mask_register(&mut self, family: impl Family, l: Lanes, [a, b]: [Operand; 2], immediate: Option<u8>) -> u8 {
        let (mask, step) = (self.mask_register(), self.step(family, l, a, b));
        self.add(Step { to: Operand::Mask(mask), immediate, ..step });
        mask
    }

    /// It has no bits beyond the lanes.
    pub(super) fn mask_in_register(&mut self, l: Lanes, mask: Operand) -> u8 {
        let mask = self.clear_rest(l, mask);
        self.fill_mask_register(SIGNS_TO_MASK, l, [Operand::None, mask], None)
    }

    pub(super) fn choose(&mut self, l: Lanes, choice: Choice, yes: Operand, no: Operand) -> Operand {
        match choice {
            Choice::Vector(mask) => self.blend(l, mask, yes, no),
            Choice::Register(mask) => {
                let step = self.step(BLEND_BY_MASK, l, no, yes);
                self.add(Step { mask, ..step })
            }
        }
    }

    pub(super) fn blend(&mut self, l: Lanes, mask: Operand, yes: Operand, no: Operand) -> Operand {
        match self.level {
            Level::Sse2 => {
                let (yes, no) = (self.two(AND, l, mask, yes), self.two(AND_NOT, l, mask, no));
                self.two(OR, l, yes, no)
            }
            Level::Avx2 => {
                let step = self.step(BLEND_BY_SIGNS, l, no, yes);
                self.add(Step { extra: mask, ..step })
            }
            Level::Avx512 | Level::Avx512Bytes => {
                const SECOND_CHOOSES_THIRD: u8 = 0xb8;
                let step = self.step(TERNARY_LOGIC, l, mask, yes);
                self.add(Step { old: no, immediate: Some(SECOND_CHOOSES_THIRD), ..step })
            }
        }
    }

    pub(super) fn compare_bits(&mut self, relation: Relation, l: Lanes, a: Operand, b: Operand) -> Operand {
        if self.has_mask_registers() && l.bytes() >= 16 {
            let mask = self.test_into_register(relation, l, a, b);
            return self.give_scalar(MASK_TO_BITS, Lanes::new(Kind::Long, 1), Operand::Mask(mask));
        }
        let mask = self.compare(relation, l, a, b);
        self.mask_bits(l, mask)
    }

    pub(super) fn mask_bits(&mut self, l: Lanes, mask: Operand) -> Operand {
        if l.bytes() == 64 || l.kind == Kind::Short && self.has_mask_registers() {
            let mask = self.mask_in_register(l, mask);
            self.give_scalar(MASK_TO_BITS, Lanes::new(Kind::Long, 1), Operand::Mask(mask))
        } else if l.kind == Kind::Short {
            let bytes = self.convert(l, l.of(Kind::Byte), mask);
            self.mask_bits(l.of(Kind::Byte), bytes)
        } else {
            let mask = self.clear_rest(l, mask);
            self.give_scalar(SIGNS_TO_BITS, l, mask)
        }
    }

    fn give_scalar(&mut self, family: impl Family, l: Lanes, from: Operand) -> Operand {
        let step = self.step(family, l, Operand::None, from);
        self.add(Step { to: Operand::Scalar, ..step })
    }

    pub(super) fn mask_from_bits(&mut self, l: Lanes, bits: Operand) -> Operand {
        let l = l.integral();
        if self.has_mask_registers() {
            let mask = self.fill_mask_register(BITS_TO_MASK, Lanes::new(Kind::Long, 1), [Operand::None, bits], None);
            return self.one(MASK_TO_LANES, l, Operand::Mask(mask));
        }
        // Each lane gets the part of the number that has its bit.
        let parts = if l.kind == Kind::Byte {
            let (copies, order) = (self.broadcast(l.viewed_as(Kind::Int), bits), self.table(l, |lane| lane as i64 / 8));
            self.two(SHUFFLE_BYTES, l, copies, order)
        } else {
            self.broadcast(l, bits)
        };
        let own_bits = self.table(l, |lane| 1 << (lane % usize::from(l.bits())));
        let found = self.two(AND, l, parts, own_bits);
        self.two(EQUAL, l, found, own_bits)
    }
}
