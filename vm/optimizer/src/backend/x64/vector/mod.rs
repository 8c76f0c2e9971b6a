//! The machine code of vector operations. It knows nothing of the register allocator.
//!
//! An operation is first written as a [`Recipe`]: a few instructions on values that have no registers yet. That one
//! description says whether the processor has the operation and how many temporaries it needs, and gives the code.
//! Besides the temporaries, a recipe may use `rax`, `xmm15` and the mask registers. It leaves the flags alone.

mod arithmetic;
mod bits;
mod conversions;
mod emission;
mod encoding;
mod instructions;
mod masks;
mod memory;
mod movement;
mod recipe;
#[cfg(test)]
mod tests;

pub use emission::Places;
pub use recipe::Recipe;

use crate::ir::{Lanes, Op, Sign, Transfer, VectorAccess, VectorOp};
use recipe::Operand::{self, Input};
use rjava_arch::assembler::Assembler;
use rjava_arch::operand::{Rm, Xmm};
use rjava_classfile::Kind;
use rjava_runtime::vm;
use std::sync::LazyLock;

/// The sets of instructions, each of which includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Level {
    Sse2,
    Avx2,
    /// F, BW, CD, DQ and VL.
    Avx512,
    /// With VBMI, VBMI2, BITALG and VPOPCNTDQ.
    Avx512Bytes,
}

impl Level {
    fn of(avx_level: u32) -> Level {
        use std::is_x86_feature_detected as has;
        match avx_level {
            0 | 1 => Level::Sse2,
            2 => Level::Avx2,
            _ if has!("avx512vbmi") && has!("avx512vbmi2") && has!("avx512bitalg") && has!("avx512vpopcntdq") => {
                Level::Avx512Bytes
            }
            _ => Level::Avx512,
        }
    }

    fn register_bytes(self) -> usize {
        match self {
            Level::Sse2 => 16,
            Level::Avx2 => 32,
            Level::Avx512 | Level::Avx512Bytes => 64,
        }
    }
}

/// The vectors that code may use.
#[derive(Clone, Copy)]
pub struct Processor {
    level: Level,
    pub preferred_bytes: usize,
}

impl Processor {
    /// This machine's, as far as the options allow.
    pub fn current() -> Processor {
        static CURRENT: LazyLock<Processor> = LazyLock::new(|| {
            let flags = &vm().options.flags;
            Processor { level: Level::of(flags.avx_level()), preferred_bytes: flags.vector_bytes() }
        });
        *CURRENT
    }

    /// For tests that must come out the same on any machine: the least one that has vectors of that size.
    #[cfg(test)]
    pub fn with_vectors_of(preferred_bytes: usize) -> Option<Processor> {
        let level =
            [Level::Sse2, Level::Avx2, Level::Avx512].into_iter().find(|it| it.register_bytes() == preferred_bytes)?;
        Some(Processor { level, preferred_bytes })
    }

    /// Whether a masked access costs little more than a plain one.
    pub fn masks_are_cheap(self) -> bool {
        self.level >= Level::Avx512
    }

    /// Whether it has an `Op::Vector` or an `Op::VectorAccess`.
    pub fn supports(self, op: Op) -> bool {
        self.recipe(op).is_some()
    }

    /// The recipe of an access counts its inputs without the base and the index.
    pub fn recipe(self, op: Op) -> Option<Recipe> {
        match op {
            Op::Vector(op, lanes) => Recipe::of_operation(self.level, op, lanes),
            Op::VectorAccess(VectorAccess { transfer, lanes, .. }) => Recipe::of_transfer(self.level, transfer, lanes),
            _ => None,
        }
    }
}

/// Moves a whole vector of 8 bytes or more between two registers, or between a register and memory.
pub fn copy(a: &mut Assembler, bytes: usize, to: Rm, from: Rm) {
    let (is_legacy, size) = (Processor::current().level == Level::Sse2, bytes.max(16));
    let (opcode, register, other) = match (to, from) {
        (Rm::Register(to), Rm::Register(_)) => (instructions::COPY, to, from),
        (Rm::Register(to), _) => (if bytes == 8 { instructions::LOAD_8 } else { instructions::LOAD }, to, from),
        (_, Rm::Register(from)) => (if bytes == 8 { instructions::STORE_8 } else { instructions::STORE }, from, to),
        _ => unreachable!("a move from memory to memory"),
    };
    encoding::Instruction::plain(opcode, size, Xmm(register), other).encode(a, is_legacy);
}

impl Recipe {
    fn of_operation(level: Level, op: VectorOp, lanes: Lanes) -> Option<Recipe> {
        let mut recipe = Recipe::new(level, lanes);
        let result = recipe.operation(op, lanes);
        recipe.finish(result)
    }

    fn of_transfer(level: Level, transfer: Transfer, lanes: Lanes) -> Option<Recipe> {
        let mut recipe = Recipe::new(level, lanes);
        let result = recipe.transfer(transfer, lanes);
        recipe.finish(result)
    }

    fn operation(&mut self, op: VectorOp, l: Lanes) -> Operand {
        let (a, b, c) = (Input(0), Input(1), Input(2));
        match op {
            VectorOp::Zero => self.zero(),
            VectorOp::LaneNumbers => self.lane_numbers(l),
            VectorOp::Broadcast => self.broadcast(l, a),
            VectorOp::Unary(op) => self.unary(op, l, a),
            VectorOp::ReverseBits => self.reverse_bits(l, a),
            VectorOp::Round => self.round(l, a),
            VectorOp::Binary(op) => self.binary(op, l, a, b),
            VectorOp::Unsigned(op) => self.extreme(op, Sign::Unsigned, l, a, b),
            VectorOp::Saturating(op, sign) => self.saturating(op, sign, l, a, b),
            VectorOp::ShiftBy(op, distance) => self.shift_by(op, l, a, distance),
            VectorOp::ShiftAll(op) => self.shift_all(op, l, a, b),
            VectorOp::MultiplyAdd => self.multiply_add(l, a, b, c),
            VectorOp::MultiplyAddConstant => self.multiply_add_constant(l, a, b, c),
            VectorOp::MultiplyAddPairs if l.kind == Kind::Int => self.two(instructions::MULTIPLY_ADD_SHORTS, l, a, b),
            VectorOp::MultiplyAddPairs => self.unsupported(),
            VectorOp::Compare(relation) => self.compare(relation, l, a, b),
            VectorOp::CompareBits(relation) => self.compare_bits(relation, l, a, b),
            VectorOp::Choose(relation) => {
                let choice = self.test(relation, l, a, b);
                self.choose(l, choice, c, Input(3))
            }
            VectorOp::Blend => self.blend(l, a, b, c),
            VectorOp::Convert(from) => self.convert(l.of(from), l, a),
            VectorOp::ZeroExtend(from) => self.widen(Sign::Unsigned, l.of(from), l, a),
            VectorOp::Part(number) => self.bytes_from(usize::from(number) * l.bytes(), a),
            VectorOp::Join => self.join(l, a, b),
            VectorOp::Pad(bytes) => self.pad(bytes.into(), a),
            VectorOp::Extract(lane) => self.extract(l, a, lane),
            VectorOp::Reduce(op) => self.reduce(op, l, a),
            VectorOp::MaskBits => self.mask_bits(l, a),
            VectorOp::MaskFromBits => self.mask_from_bits(l, a),
            VectorOp::Permute => self.permute(l, a, b),
            VectorOp::Compress => self.compress(l, a, b),
            VectorOp::Expand => self.expand(l, a, b),
        }
    }
}
