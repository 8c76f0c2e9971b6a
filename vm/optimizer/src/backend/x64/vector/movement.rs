//! Moving lanes: within a vector, between vectors, and from and to scalars.

use super::instructions::*;
use super::recipe::{Form, Operand, Recipe, Step, size_of};
use crate::ir::{Binary, Lanes, Relation, Sign};
use rjava_classfile::Kind;

fn bytes(count: usize) -> Lanes {
    Lanes::new(Kind::Byte, count)
}

impl Recipe {
    pub(super) fn lane_numbers(&mut self, l: Lanes) -> Operand {
        self.table(l, |lane| if l.is_floating() { l.bits_of(lane as f64) } else { lane as i64 })
    }

    pub(super) fn broadcast(&mut self, l: Lanes, scalar: Operand) -> Operand {
        if !l.is_floating() && self.has(BROADCAST_GENERAL, l) {
            return self.one(BROADCAST_GENERAL, l, scalar);
        }
        let word = Lanes::new(if l.kind == Kind::Long { Kind::Long } else { Kind::Int }, 1);
        let mut vector = if l.is_floating() { scalar } else { self.one(MOVE_IN, word, scalar) };
        if self.has(BROADCAST, l) {
            return self.one(BROADCAST, l, vector);
        }
        for &opcode in &INTERLEAVE_LOW[l.kind.bytes().ilog2() as usize..] {
            vector = self.two([opcode; 4], l, vector, vector);
        }
        vector
    }

    /// Moves to the start the part at that offset, which is a multiple of the part's size.
    pub(super) fn bytes_from(&mut self, offset: usize, mut a: Operand) -> Operand {
        for (opcode, size) in [(EXTRACT_32, 32), (EXTRACT_16, 16)] {
            if offset & size != 0 {
                let step = self.step(opcode, bytes(2 * size), Operand::None, a);
                a = self.add(Step { form: Form::Outward, immediate: Some(1), ..step });
            }
        }
        match offset % 16 {
            0 => a,
            rest => self.by_constant(SHIFT_BYTES_BY, 3, bytes(16), a, rest as u8),
        }
    }

    pub(super) fn join(&mut self, l: Lanes, low: Operand, high: Operand) -> Operand {
        match l.bytes() {
            _ if l.count == 1 => self.unsupported(),
            64 => self.with_byte(INSERT_32, l, [low, high], 1),
            32 => self.with_byte(INSERT_16, l, [low, high], 1),
            size => self.two([INTERLEAVE_LOW[size.ilog2() as usize - 1]; 4], l, low, high),
        }
    }

    /// Clears all of the register but its first bytes.
    pub(super) fn pad(&mut self, kept: usize, a: Operand) -> Operand {
        match kept {
            16.. => self.one(LOAD, bytes(kept), a),
            8 => self.one(LOAD_8, bytes(kept), a),
            _ => {
                let first = self.table(bytes(16), |byte| -i64::from(byte < kept));
                self.two(AND, bytes(16), a, first)
            }
        }
    }

    /// For an instruction that looks at more of a register than the lanes take.
    pub(super) fn clear_rest(&mut self, l: Lanes, a: Operand) -> Operand {
        if l.bytes() < size_of(l) { self.pad(l.bytes(), a) } else { a }
    }

    pub(super) fn extract(&mut self, l: Lanes, a: Operand, lane: u8) -> Operand {
        let (mut first, mut one) = (self.bytes_from(usize::from(lane) * l.kind.bytes(), a), Lanes { count: 1, ..l });
        if l.is_floating() {
            return first;
        }
        if l.bits() < 32 {
            first = self.widen(Sign::Signed, one, one.of(Kind::Int), first);
            one = one.of(Kind::Int);
        }
        let step = self.step(MOVE_OUT, one, Operand::None, first);
        self.add(Step { form: Form::Outward, to: Operand::Scalar, ..step })
    }

    pub(super) fn permute(&mut self, l: Lanes, table: Operand, indices: Operand) -> Operand {
        let l = l.integral();
        match (l.kind, size_of(l)) {
            (Kind::Byte, 16) => self.two(SHUFFLE_BYTES, l, table, indices),
            (Kind::Int, 16) => self.two(SHUFFLE_INTS, l, table, indices),
            (Kind::Short, _) | (_, 32..) if self.has(PERMUTE, l) => self.two(PERMUTE, l, indices, table),
            (Kind::Byte, _) => self.permute_bytes_by_parts(l, table, indices),
            _ => {
                // Each lane moves as two of half its size.
                let halves = l.viewed_as(if l.kind == Kind::Long { Kind::Int } else { Kind::Byte });
                let low = self.two(ADD, l, indices, indices);
                let high = self.shift_by(Binary::Shl, l, low, halves.bits());
                let both = self.two(OR, l, low, high);
                let indices = self.with(OR, l, both, 1 << halves.bits());
                self.permute(halves, table, indices)
            }
        }
    }

    /// Looks into each 16 bytes of the table in turn.
    fn permute_bytes_by_parts(&mut self, l: Lanes, table: Operand, indices: Operand) -> Operand {
        let mut result = Operand::None;
        for part in 0..l.count / 16 {
            let (opcode, everywhere) = if l.count == 32 { (SHUFFLE_HALVES, 0x11) } else { (SHUFFLE_QUARTERS, 0x55) };
            let repeated = self.with_byte(opcode, l, [table, table], part * everywhere);
            let found = self.two(SHUFFLE_BYTES, l, repeated, indices);
            result = if part == 0 {
                found
            } else {
                let start = self.splat(l, 16 * i64::from(part));
                let is_earlier = self.test(Relation::Less, l, indices, start);
                self.choose(l, is_earlier, result, found)
            };
        }
        result
    }

    pub(super) fn compress(&mut self, l: Lanes, a: Operand, mask: Operand) -> Operand {
        let (mask, step) = (self.mask_in_register(l, mask), self.step(COMPRESS, l, Operand::None, a));
        // On some processors the form that clears the other lanes waits for its destination.
        let old = self.zero();
        self.add(Step { form: Form::Outward, old, mask, ..step })
    }

    pub(super) fn expand(&mut self, l: Lanes, a: Operand, mask: Operand) -> Operand {
        let (mask, step) = (self.mask_in_register(l, mask), self.step(EXPAND, l, Operand::None, a));
        let old = self.zero();
        self.add(Step { old, mask, ..step })
    }
}
