//! Loads and stores. None uses a constant, since the address may lie in `rax`.

use super::instructions::*;
use super::recipe::{Form, Operand, Recipe, Step};
use crate::ir::{Lanes, Transfer};
use Operand::{Input, Memory, Scattered};
use rjava_classfile::Kind;

impl Recipe {
    pub(super) fn transfer(&mut self, transfer: Transfer, l: Lanes) -> Operand {
        match transfer {
            Transfer::Load => self.load(l),
            Transfer::Store => self.store(l, Input(0)),
            _ if l.bytes() < 8 => self.unsupported(),
            Transfer::MaskedLoad if self.has_mask_registers() => {
                let (mask, step) =
                    (self.mask_in_register(l, Input(0)), self.step(MASKED_LOAD, l, Operand::None, Memory));
                self.add(Step { mask, ..step })
            }
            Transfer::MaskedLoad => {
                let mask = self.clear_rest(l, Input(0));
                self.two(LOAD_BY_SIGNS, l, mask, Memory)
            }
            Transfer::MaskedStore if self.has_mask_registers() => {
                let (mask, step) = (self.mask_in_register(l, Input(1)), self.writing(MASKED_STORE, l, Input(0)));
                self.add(Step { mask, ..step })
            }
            Transfer::MaskedStore => {
                let (mask, step) = (self.clear_rest(l, Input(1)), self.writing(STORE_BY_SIGNS, l, Input(0)));
                self.add(Step { a: mask, ..step })
            }
            Transfer::Gather => self.gather(l, Input(0), Input(1)),
            Transfer::Scatter => {
                let (mask, step) = (self.mask_in_register(l, Input(1)), self.writing(SCATTER, l, Input(0)));
                self.add(Step { to: scattered(l), extra: Input(2), mask, ..step })
            }
        }
    }

    fn load(&mut self, l: Lanes) -> Operand {
        match l.bytes() {
            16.. => self.one(LOAD, l, Memory),
            8 => self.one(LOAD_8, l, Memory),
            4 => self.one(MOVE_IN, as_one_lane(l), Memory),
            _ => {
                let zero = self.zero();
                self.with_byte(INSERT_LANE, as_one_lane(l), [zero, Memory], 0)
            }
        }
    }

    fn store(&mut self, l: Lanes, value: Operand) -> Operand {
        let step = match l.bytes() {
            16.. => self.writing(STORE, l, value),
            8 => self.writing(STORE_8, l, value),
            4 => self.writing(MOVE_OUT, as_one_lane(l), value),
            _ => Step { immediate: Some(0), ..self.writing(EXTRACT_LANE, as_one_lane(l), value) },
        };
        self.add(step)
    }

    fn writing(&mut self, family: impl Family, l: Lanes, value: Operand) -> Step {
        Step { form: Form::Outward, to: Memory, ..self.step(family, l, Operand::None, value) }
    }

    fn gather(&mut self, l: Lanes, mask: Operand, indices: Operand) -> Operand {
        let mut step = Step { extra: indices, ..self.step(GATHER, l, Operand::None, scattered(l)) };
        if self.has_mask_registers() {
            step.mask = self.mask_in_register(l, mask);
        } else {
            // The instruction clears its mask, so it gets a copy.
            step.a = self.pad(l.bytes(), mask);
        }
        let old = self.zero();
        self.add(Step { old, ..step })
    }
}

fn scattered(l: Lanes) -> Operand {
    Scattered(l.kind.bytes().ilog2() as u8)
}

/// For one, two or four bytes.
fn as_one_lane(l: Lanes) -> Lanes {
    Lanes::new([Kind::Byte, Kind::Short, Kind::Int][l.bytes().ilog2() as usize], 1)
}
