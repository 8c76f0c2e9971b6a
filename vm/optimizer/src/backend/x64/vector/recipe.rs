//! A sequence of instructions in SSA form, and the means to write one.
//!
//! Asking for an instruction that the processor lacks spoils the recipe, so those who write one need not check.

use super::Level;
use super::encoding::Opcode;
use super::instructions::{COPY, Family, LOAD, XOR};
use crate::ir::Lanes;

pub struct Recipe {
    pub(super) level: Level,
    pub(super) steps: Vec<Step>,
    pub(super) constants: Vec<[u8; 64]>,
    /// The size of the operation's own registers.
    pub(super) size: usize,
    is_spoilt: bool,
    masks_used: u8,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Operand {
    None,
    /// One of the operation's inputs, in a vector register or a general one.
    Input(u8),
    /// The vector that the step of this number makes.
    Made(u16),
    /// The general register for the operation's result.
    Scalar,
    /// A mask register.
    Mask(u8),
    /// An index into the constants.
    Constant(u16),
    /// What the operation accesses.
    Memory,
    /// The same with a scaled vector of indices: the step's `extra`.
    Scattered(u8),
}

/// Which fields of the instruction hold the step's result and its operands `a` and `b`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// `reg`, `vvvv` and `rm`.
    Usual,
    /// `rm`, `vvvv` and `reg`.
    Outward,
    /// The result is in `vvvv` and `b` in `rm`, while `reg` holds this extension of the opcode.
    Extended(u8),
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub opcode: Opcode,
    pub form: Form,
    pub size: usize,
    /// `None` for a new vector.
    pub to: Operand,
    /// What the result's register must hold beforehand.
    pub old: Operand,
    pub a: Operand,
    pub b: Operand,
    /// A further register: the indices of scattered memory, or else one that is named in the last byte.
    pub extra: Operand,
    pub immediate: Option<u8>,
    /// The mask register, or 0. Lanes that it leaves out are those of `old` or `a`, or else are cleared.
    pub mask: u8,
}

impl Step {
    pub fn sources(&self) -> [Operand; 4] {
        [self.old, self.a, self.b, self.extra]
    }
}

/// Of the registers that hold such lanes.
pub(super) fn size_of(lanes: Lanes) -> usize {
    lanes.bytes().max(16)
}

impl Recipe {
    pub(super) fn new(level: Level, lanes: Lanes) -> Recipe {
        let (size, is_spoilt) = (size_of(lanes), size_of(lanes) > level.register_bytes());
        Recipe { level, steps: Vec::new(), constants: Vec::new(), size, is_spoilt, masks_used: 0 }
    }

    /// The last step then gives the result.
    pub(super) fn finish(mut self, result: Operand) -> Option<Recipe> {
        match result {
            Operand::Made(number) if usize::from(number) + 1 == self.steps.len() => {}
            Operand::Made(_) | Operand::Input(_) | Operand::Constant(_) => _ = self.copy(self.size, result),
            _ => {}
        }
        (!self.is_spoilt).then_some(self)
    }

    pub(super) fn unsupported(&mut self) -> Operand {
        self.is_spoilt = true;
        Operand::None
    }

    pub(super) fn has(&self, family: impl Family, lanes: Lanes) -> bool {
        family.version(lanes).is_some_and(|opcode| opcode.level <= self.level)
    }

    pub(super) fn has_mask_registers(&self) -> bool {
        self.level >= Level::Avx512
    }

    /// They are used in turn, and none is needed for long.
    pub(super) fn mask_register(&mut self) -> u8 {
        self.masks_used = self.masks_used % 7 + 1;
        self.masks_used
    }

    /// A step for the caller to complete and [`Recipe::add`].
    pub(super) fn step(&mut self, family: impl Family, lanes: Lanes, a: Operand, b: Operand) -> Step {
        self.is_spoilt |= !self.has(family, lanes);
        Step { a, b, ..blank(family.version(lanes).unwrap_or(COPY), size_of(lanes)) }
    }

    pub(super) fn add(&mut self, mut step: Step) -> Operand {
        self.is_spoilt |= step.size > self.level.register_bytes();
        if step.opcode.commutes && matches!(step.a, Operand::Constant(_)) {
            (step.a, step.b) = (step.b, step.a);
        }
        let reads_memory = step.form == Form::Usual;
        for (source, is_rm) in
            [(&mut step.old, false), (&mut step.a, false), (&mut step.b, reads_memory), (&mut step.extra, false)]
        {
            if matches!(source, Operand::Constant(_)) && !is_rm {
                *source = self.copy(step.size, *source);
            }
        }
        // A legacy instruction overwrites its first operand.
        if self.level == Level::Sse2 && step.to == Operand::None && step.old == Operand::None {
            step.old = if reads_memory { step.a } else { step.b };
        }
        self.steps.push(step);
        if step.to == Operand::None { Operand::Made(self.steps.len() as u16 - 1) } else { step.to }
    }

    pub(super) fn copy(&mut self, size: usize, b: Operand) -> Operand {
        self.add(Step { b, ..blank(if matches!(b, Operand::Constant(_)) { LOAD } else { COPY }, size) })
    }

    /// Of any size.
    pub(super) fn zero(&mut self) -> Operand {
        self.add(blank(XOR, 16))
    }

    pub(super) fn one(&mut self, family: impl Family, lanes: Lanes, b: Operand) -> Operand {
        self.two(family, lanes, Operand::None, b)
    }

    pub(super) fn two(&mut self, family: impl Family, lanes: Lanes, a: Operand, b: Operand) -> Operand {
        let step = self.step(family, lanes, a, b);
        self.add(step)
    }

    pub(super) fn with_byte(&mut self, family: impl Family, lanes: Lanes, [a, b]: [Operand; 2], byte: u8) -> Operand {
        let step = self.step(family, lanes, a, b);
        self.add(Step { immediate: Some(byte), ..step })
    }

    /// A constant with the low bits of `value` in each lane.
    pub(super) fn splat(&mut self, lanes: Lanes, value: i64) -> Operand {
        self.table(lanes, |_| value)
    }

    /// The same for floats or doubles.
    pub(super) fn splat_number(&mut self, lanes: Lanes, value: f64) -> Operand {
        self.splat(lanes, lanes.bits_of(value))
    }

    pub(super) fn table(&mut self, lanes: Lanes, lane: impl Fn(usize) -> i64) -> Operand {
        let size = lanes.kind.bytes();
        self.constants.push(std::array::from_fn(|byte| lane(byte / size).to_le_bytes()[byte % size]));
        Operand::Constant(self.constants.len() as u16 - 1)
    }

    /// An operation with a constant in each lane of its second operand.
    pub(super) fn with(&mut self, family: impl Family, lanes: Lanes, a: Operand, value: i64) -> Operand {
        let constant = self.splat(lanes, value);
        self.two(family, lanes, a, constant)
    }
}

/// Without operands, as it stands, an instruction takes its own result's register for them.
fn blank(opcode: Opcode, size: usize) -> Step {
    let none = Operand::None;
    Step {
        opcode,
        form: Form::Usual,
        size,
        to: none,
        old: none,
        a: none,
        b: none,
        extra: none,
        immediate: None,
        mask: 0,
    }
}

pub(super) fn sign_bit(lanes: Lanes) -> i64 {
    1 << (lanes.bits() - 1)
}
