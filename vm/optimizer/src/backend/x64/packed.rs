//! Vector instructions, in AVX2 or SSE2, and the loops that are made of them.

use super::emitter::Emitter;
use super::moves::Storage;
use super::selector::{Handle, Selector};
use super::{SCRATCH_XMM, cpu};
use crate::ir::*;
use crate::passes::vectorize::{Step, VectorLoop};
use rjava_arch::assembler::{self, Alu, Vex};
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::Kind;
use rjava_heap::ARRAY_BASE_OFFSET;

/// A prefix, an opcode map and an opcode.
#[derive(Clone, Copy)]
pub struct Instruction(u8, u8, u8);

/// An opcode and its extension.
#[derive(Clone, Copy)]
pub struct Shift(u8, u8);

pub const MOVE: Instruction = Instruction(0, 1, 0x10);
/// Its mask is the register in a last byte.
const BLEND: Instruction = Instruction(0x66, 3, 0x4c);
const STORE: Instruction = Instruction(0, 1, 0x11);

/// Lanes that are narrower than the type hold its low bits, so only operations that need no others are offered.
pub fn binary(op: Binary, ty: Ty, lane_bytes: usize) -> Option<Instruction> {
    let (is_whole, size) = (ty.bits() as usize == 8 * lane_bytes, lane_bytes.ilog2() as usize);
    let integer = |opcode| Some(Instruction(0x66, 1, opcode));
    let float = |opcode| is_whole.then_some(Instruction(if ty.is_wide() { 0x66 } else { 0 }, 1, opcode));
    let modern = |opcode| cpu().is_modern.then_some(Instruction(0x66, 2, opcode));
    match (op, ty.is_floating(), lane_bytes) {
        (Binary::Add, true, _) => float(0x58),
        (Binary::Mul, true, _) => float(0x59),
        (Binary::Sub, true, _) => float(0x5c),
        (Binary::Div, true, _) => float(0x5e),
        (Binary::Add, ..) => integer([0xfc, 0xfd, 0xfe, 0xd4][size]),
        (Binary::Sub, ..) => integer([0xf8, 0xf9, 0xfa, 0xfb][size]),
        (Binary::And, ..) => integer(0xdb),
        (Binary::Or, ..) => integer(0xeb),
        (Binary::Xor, ..) => integer(0xef),
        (Binary::Mul, _, 2) => integer(0xd5),
        (Binary::Mul, _, 4) => modern(0x40),
        (Binary::Min, false, 4) => modern(0x39),
        (Binary::Max, false, 4) => modern(0x3d),
        _ => None,
    }
}

/// Narrower elements are widened as a scalar load would.
pub fn load(kind: Kind, lane_bytes: usize) -> Option<Instruction> {
    let opcode = match (kind, lane_bytes) {
        _ if kind.bytes() == lane_bytes => return Some(MOVE),
        (Kind::Byte, _) => 0x1f + lane_bytes.ilog2() as u8,
        (Kind::Short, _) => 0x21 + lane_bytes.ilog2() as u8,
        (Kind::Char, _) => 0x31 + lane_bytes.ilog2() as u8,
        (Kind::Int, _) => 0x25,
        _ => return None,
    };
    cpu().is_modern.then_some(Instruction(0x66, 2, opcode))
}

/// For a result that fills its lane.
pub fn unary(op: Unary, from: Ty, to: Ty) -> Option<Instruction> {
    match (op, from, to) {
        (Unary::Sqrt, ..) => Some(Instruction(if to.is_wide() { 0x66 } else { 0 }, 1, 0x51)),
        (Unary::Convert, Ty::Int, Ty::Float) => Some(Instruction(0, 1, 0x5b)),
        (Unary::Abs, Ty::Int, _) if cpu().is_modern => Some(Instruction(0x66, 2, 0x1e)),
        _ => None,
    }
}

/// Makes a mask of the lanes in which the test holds between its second operand and its first.
pub fn swapped_test(test: Test, ty: Ty, lane_bytes: usize) -> Option<Instruction> {
    let (map, opcode) = match (test, ty, lane_bytes) {
        (Test::Equal, Ty::Int, 4) => (1, 0x76),
        (Test::Less, Ty::Int, 4) => (1, 0x66),
        (Test::Equal, Ty::Long, 8) => (2, 0x29),
        (Test::Less, Ty::Long, 8) => (2, 0x37),
        _ => return None,
    };
    cpu().is_modern.then_some(Instruction(0x66, map, opcode))
}

pub fn shift(op: Binary, ty: Ty, lane_bytes: usize) -> Option<Shift> {
    match (op, ty, lane_bytes) {
        (Binary::Shl, Ty::Int, 2) => Some(Shift(0x71, 6)),
        (Binary::Shl, Ty::Int, 4) => Some(Shift(0x72, 6)),
        (Binary::Shr, Ty::Int, 4) => Some(Shift(0x72, 4)),
        (Binary::Ushr, Ty::Int, 4) => Some(Shift(0x72, 2)),
        (Binary::Shl, Ty::Long, 8) => Some(Shift(0x73, 6)),
        (Binary::Ushr, Ty::Long, 8) => Some(Shift(0x73, 2)),
        _ => None,
    }
}

impl<'g> Selector<'g, '_> {
    pub(super) fn vector_loop(&mut self, id: Id, program: &'g VectorLoop) {
        let inputs: Vec<_> = self.graph[id].inputs.iter().map(|&input| self.anywhere(input)).collect();
        self.keep_inputs();
        let vectors: Vec<_> = (0..program.registers).map(|_| self.temporary(Ty::Double)).collect();
        let general: Vec<_> = (0..=program.scales.len()).map(|_| self.temporary(Ty::Long)).collect();
        let (ty, result) = (self.graph[id].ty, program.reduction.map(|_| self.result(id)));
        self.emit(move |e| {
            let vectors: Vec<_> = vectors.iter().map(|&it| e.xmm(it)).collect();
            let general: Vec<_> = general.iter().map(|&it| e.reg(it)).collect();
            e.vector_loop(program, &inputs, &vectors, &general, result.map(|it| (ty, e.reg(it))));
        });
    }
}

impl Emitter<'_, '_> {
    fn vector_loop(
        &mut self,
        program: &VectorLoop,
        inputs: &[Handle],
        vectors: &[Xmm],
        general: &[Reg],
        result: Option<(Ty, Reg)>,
    ) {
        let bytes = cpu().vector_bytes() as i32;
        let (streams, held) = inputs[1..].split_at(2 * program.scales.len());
        // The index runs from minus the count up to zero, from the end of each stream.
        let (index, ends) = (general[0], &general[1..]);
        self.fetch(Storage::General(index), inputs[0]);
        for ((stream, &end), &scale) in streams.chunks(2).zip(ends).zip(&program.scales) {
            self.fetch(Storage::General(RAX), stream[0]);
            self.fetch(Storage::General(end), stream[1]);
            self.a.alu(Alu::Add, W64, end, index);
            self.a.shift_imm(assembler::Shift::Shl, W64, end, scale);
            self.a.lea(W64, end, rjava_compiler::emit::offset_by(RAX, end).plus(ARRAY_BASE_OFFSET as i32));
        }
        let lane_scale = program.lane_bytes.ilog2() as u8;
        held.iter().zip(vectors).for_each(|(&value, &to)| self.fill_low_lanes(to, value, lane_scale));
        for &vector in vectors[..held.len()].iter().filter(|_| cpu().is_modern) {
            self.a.vex(Vex { prefix: 0x66, map: 2, wide: false, long: true }, 0x59, vector.0, 0, vector.into());
        }
        if let Some((counter, add)) = program.counter.map(|it| vectors[it]).zip(binary(Binary::Add, Ty::Int, 4)) {
            let numbers = self.defer(|e| (0..8i32).for_each(|lane| e.a.raw(&lane.to_le_bytes())));
            self.a.mov_label(RAX, numbers);
            self.packed(MOVE, SCRATCH_XMM, None, Mem::at(RAX, 0).into());
            self.packed(add, counter, Some(counter), SCRATCH_XMM.into());
        }

        let done = self.a.label();
        self.a.unary(assembler::Unary::Neg, W64, index);
        self.a.jump_if(Cond::Equal, done);
        self.a.align(32);
        let top = self.a.here();
        let at = |stream: usize, element: i32| {
            Mem::indexed(ends[stream], index, program.scales[stream], element << program.scales[stream]).into()
        };
        for step in &program.steps {
            match *step {
                Step::Load { op, to, stream, element } => self.packed(op, vectors[to], None, at(stream, element)),
                Step::Store { from, stream, element } => self.packed(STORE, vectors[from], None, at(stream, element)),
                Step::Map { op, to, a } => self.packed(op, vectors[to], None, vectors[a].into()),
                Step::Combine { op, to, a, b } => self.packed(op, vectors[to], Some(vectors[a]), vectors[b].into()),
                Step::Shift { op, to, a, distance } => self.packed_shift(op, vectors[to], vectors[a], distance),
                Step::Choose { test, to, a, b, yes, no } => {
                    self.packed(test, SCRATCH_XMM, Some(vectors[a]), vectors[b].into());
                    self.packed(BLEND, vectors[to], Some(vectors[no]), vectors[yes].into());
                    self.a.raw(&[SCRATCH_XMM.0 << 4]);
                }
            }
        }
        self.a.alu_imm(Alu::Add, W64, index, bytes >> lane_scale);
        self.a.jump_if(Cond::NotEqual, top);
        self.a.bind(done);

        if let (Some(op), Some((ty, to))) = (program.reduction, result) {
            self.fold_lanes(op, ty, to, vectors[held.len() - 1]);
        }
        if cpu().is_modern {
            self.a.clear_upper_halves();
        }
    }

    /// Copies a value to each lane of the low 16 bytes.
    fn fill_low_lanes(&mut self, to: Xmm, value: Handle, scale: u8) {
        self.fetch(Storage::General(RAX), value);
        self.a.mov_to_xmm(W64, to, RAX);
        for interleave in &[0x60, 0x61, 0x62, 0x6c][usize::from(scale)..] {
            self.a.encode(0x66, W32, &[0x0f, *interleave], to.0, to.into());
        }
    }

    /// Goes through the red zone.
    fn fold_lanes(&mut self, op: Binary, ty: Ty, to: Reg, accumulator: Xmm) {
        let (bytes, lane) = (cpu().vector_bytes() as i32, ty.bits() as usize / 8);
        let width = ty.width();
        self.packed(STORE, accumulator, None, Mem::at(RSP, -bytes).into());
        self.a.mov(width, to, Mem::at(RSP, -bytes));
        for next in (-bytes..0).step_by(lane).skip(1).map(|offset| Mem::at(RSP, offset)) {
            match op {
                Binary::Add => self.a.alu(Alu::Add, width, to, next),
                Binary::And => self.a.alu(Alu::And, width, to, next),
                Binary::Or => self.a.alu(Alu::Or, width, to, next),
                Binary::Xor => self.a.alu(Alu::Xor, width, to, next),
                _ => {
                    self.a.alu(Alu::Cmp, width, to, next);
                    self.a.cmov(if op == Binary::Min { Cond::Greater } else { Cond::Less }, width, to, next);
                }
            }
        }
    }

    /// Without AVX, `to` must differ from `b` unless it is also `a`.
    fn packed(&mut self, Instruction(prefix, map, opcode): Instruction, to: Xmm, a: Option<Xmm>, b: Rm) {
        if cpu().is_modern {
            return self.a.vex(Vex { prefix, map, wide: false, long: true }, opcode, to.0, a.map_or(0, |a| a.0), b);
        }
        a.into_iter().filter(|&a| a != to).for_each(|a| self.a.copy_xmm(to, a));
        self.a.encode(prefix, W32, &[0x0f, opcode], to.0, b);
    }

    fn packed_shift(&mut self, Shift(opcode, extension): Shift, to: Xmm, a: Xmm, distance: u8) {
        if cpu().is_modern {
            self.a.vex(Vex { prefix: 0x66, map: 1, wide: false, long: true }, opcode, extension, to.0, a.into());
        } else {
            self.a.copy_xmm(to, a);
            self.a.encode(0x66, W32, &[0x0f, opcode], extension, to.into());
        }
        self.a.raw(&[distance]);
    }
}
