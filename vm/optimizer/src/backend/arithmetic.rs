//! Integer and floating-point operations.

use super::registers::{Location, SCRATCH_XMM, as_xmm};
use super::{Emitter, cpu};
use crate::ir::*;
use rjava_arch::assembler::{self, Alu, Scalar, Shift, Vex};
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::Kind;
use rjava_classfile::bytecode::Comparison;

impl Emitter<'_> {
    pub(super) fn binary(&mut self, id: Id, op: Binary) {
        let (ty, mut a, mut b) = (self.graph[id].ty, self.graph[id].inputs[0], self.graph[id].inputs[1]);
        let can_reuse = |value: Id| self.register_of(value).filter(|_| !self.outlives_node(value));
        let merit = |value: Id| can_reuse(value).map(|register| register == self.wanted_register(id));
        if op.commutes() && self.immediate(b).is_none() && merit(b) > merit(a) {
            (a, b) = (b, a);
        }
        match op {
            _ if ty.is_floating() => self.float_binary(id, op, a, b),
            Binary::Add => self.add(id, a, b),
            Binary::Sub if self.immediate(b) == Some(0) => _ = self.output_from(id, a),
            Binary::Sub => self.alu(id, Alu::Sub, a, b),
            Binary::And if self.graph.value_of(b) == Some(u32::MAX.into()) => self.extend(id, a, W32, false),
            Binary::And if self.immediate(b) == Some(0xff) => self.extend(id, a, W8, false),
            Binary::And => self.alu(id, Alu::And, a, b),
            Binary::Or => self.alu(id, Alu::Or, a, b),
            Binary::Xor => self.alu(id, Alu::Xor, a, b),
            Binary::Mul => self.multiply(id, a, b),
            Binary::MulHigh | Binary::Div | Binary::Rem => self.double_width(id, op, a, b),
            Binary::Shl => self.shift(id, Shift::Shl, a, b),
            Binary::Shr => self.shift(id, Shift::Sar, a, b),
            Binary::Ushr => self.shift(id, Shift::Shr, a, b),
            Binary::RotateLeft => self.shift(id, Shift::Rol, a, b),
            Binary::Min | Binary::Max => {
                let right = self.operand(b);
                let to = Reg(self.output_from(id, a));
                self.a.alu(Alu::Cmp, ty.width(), to, right);
                self.a.cmov(if op == Binary::Min { Cond::Greater } else { Cond::Less }, ty.width(), to, right);
            }
        }
    }

    fn alu(&mut self, id: Id, op: Alu, a: Id, b: Id) {
        let width = self.graph[id].ty.width();
        if let Some(constant) = self.immediate(b) {
            let to = Reg(self.output_from(id, a));
            return self.a.alu_imm(op, width, to, constant);
        }
        let right = self.operand(b);
        let to = Reg(self.output_from(id, a));
        self.a.alu(op, width, to, right);
    }

    fn add(&mut self, id: Id, a: Id, b: Id) {
        let (width, constant) = (self.graph[id].ty.width(), self.immediate(b));
        if self.register_of(a).is_none() || constant.is_none() && self.register_of(b).is_none() {
            return self.alu(id, Alu::Add, a, b);
        }
        let left = self.gpr(a);
        let sum = constant.map_or_else(|| Mem::indexed(left, self.gpr(b), 0, 0), |constant| Mem::at(left, constant));
        let to = self.output_gpr(id, &[a, b]);
        match sum.index {
            _ if to != left => self.a.lea(width, to, sum),
            Some(right) => self.a.alu(Alu::Add, width, to, right),
            None => self.a.alu_imm(Alu::Add, width, to, sum.offset),
        }
    }

    fn multiply(&mut self, id: Id, a: Id, b: Id) {
        let width = self.graph[id].ty.width();
        let Some(factor) = self.immediate(b) else {
            let right = self.operand(b);
            let to = Reg(self.output_from(id, a));
            return self.a.imul(width, to, right);
        };
        let from = self.gpr(a);
        let to = self.output_gpr(id, &[a]);
        match factor {
            3 | 5 | 9 => self.a.lea(width, to, Mem::indexed(from, from, factor.ilog2() as u8, 0)),
            // One cycle less than a multiplication, in the chain of every hash code.
            7 | 15 | 31 => {
                self.a.mov(width, RAX, from);
                self.copy(self.graph[id].ty, Location::Register(to.0), Location::Register(from.0));
                self.a.shift_imm(Shift::Shl, width, to, factor.ilog2() as u8 + 1);
                self.a.alu(Alu::Sub, width, to, RAX);
            }
            _ => self.a.imul_imm(width, to, from, factor),
        }
    }

    /// The operations on `rdx:rax`.
    fn double_width(&mut self, id: Id, op: Binary, a: Id, b: Id) {
        let (ty, width) = (self.graph[id].ty, self.graph[id].ty.width());
        self.claim(RDX);
        let (right, left) = (self.operand(b), self.location(a));
        self.copy(ty, Location::Register(RAX.0), left);
        self.result = Some(RDX.0);
        if op == Binary::MulHigh {
            return self.a.unary(assembler::Unary::Imul, width, right);
        }
        let done = self.a.label();
        // The least integer divided by -1 would trap.
        if !self.graph[b].stamp.excludes(-1) {
            let negate = self.defer(move |e| {
                e.a.unary(assembler::Unary::Neg, width, RAX);
                e.a.mov_imm(RDX, 0);
                e.a.jump(done);
            });
            self.a.alu_imm(Alu::Cmp, width, right, -1);
            self.a.jump_if(Cond::Equal, negate);
        }
        self.a.spread_sign(width);
        self.a.unary(assembler::Unary::Idiv, width, right);
        self.a.bind(done);
        if op == Binary::Div {
            self.a.mov(width, RDX, RAX);
        }
    }

    fn shift(&mut self, id: Id, op: Shift, a: Id, b: Id) {
        let width = self.graph[id].ty.width();
        if let Some(distance) = self.immediate(b).filter(|_| op == Shift::Rol && cpu().is_modern) {
            let from = self.operand(a);
            let to = self.output_gpr(id, &[a]);
            self.a.vex(Vex { prefix: 0xf2, map: 3, wide: width == W64, long: false }, 0xf0, to.0, 0, from);
            return self.a.raw(&[(self.graph[id].ty.bits() as i32 - distance) as u8]);
        } else if let Some(distance) = self.immediate(b) {
            let to = Reg(self.output_from(id, a));
            return self.a.shift_imm(op, width, to, distance as u8);
        }
        let (distance, from) = (self.gpr(b), self.operand(a));
        let to = self.output_gpr(id, &[a, b]);
        let prefix = [(Shift::Shl, 0x66), (Shift::Sar, 0xf3), (Shift::Shr, 0xf2)].into_iter().find(|it| it.0 == op);
        if let Some((_, prefix)) = prefix.filter(|_| cpu().is_modern) {
            return self.a.vex(Vex { prefix, map: 2, wide: width == W64, long: false }, 0xf7, to.0, distance.0, from);
        }
        self.a.mov(width, RAX, from);
        self.a.xchg(W64, RCX, distance);
        self.a.shift_cl(op, width, RAX);
        self.a.xchg(W64, RCX, distance);
        self.a.mov(width, to, RAX);
    }

    fn float_binary(&mut self, id: Id, op: Binary, a: Id, b: Id) {
        let op = match op {
            Binary::Add => Scalar::Add,
            Binary::Sub => Scalar::Sub,
            Binary::Mul => Scalar::Mul,
            Binary::Div => Scalar::Div,
            _ => unreachable!("{op:?} is a call for floating-point values"),
        };
        let (width, right) = (self.graph[id].ty.width(), self.operand(b));
        if cpu().is_modern {
            let (left, prefix) = (self.xmm(a), if width == W64 { 0xf2 } else { 0xf3 });
            let to = as_xmm(self.output(id, &[a, b]));
            return self.a.vex(Vex { prefix, map: 1, wide: false, long: false }, op as u8, to.0, left.0, right);
        }
        let to = as_xmm(self.output_from(id, a));
        self.a.scalar(op, width, to, right);
    }

    pub(super) fn multiply_add(&mut self, id: Id) {
        let node = &self.graph[id];
        let (left, right) = (self.xmm(node.inputs[0]), self.operand(node.inputs[1]));
        let to = as_xmm(self.output_from(id, node.inputs[2]));
        self.a.vex(Vex { prefix: 0x66, map: 2, wide: node.ty.is_wide(), long: false }, 0xb9, to.0, left.0, right);
    }

    pub(super) fn unary(&mut self, id: Id, op: Unary) {
        let (ty, input) = (self.graph[id].ty, self.graph[id].inputs[0]);
        let from = self.graph[input].ty;
        match op {
            Unary::Reinterpret => _ = self.output_from(id, input),
            Unary::Convert if ty.is_floating() && !from.is_floating() => {
                let value = self.operand(input);
                let to = as_xmm(self.output(id, &[]));
                self.a.clear_xmm(to);
                self.a.integer_to_float(ty.width(), to, from.width(), value);
            }
            _ if ty.is_floating() => self.float_unary(id, op, input),
            Unary::Convert if from.is_floating() => self.truncate(id, input),
            Unary::Convert => self.extend(id, input, W32, ty == Ty::Long && self.graph[input].stamp.low < 0),
            Unary::Narrow(kind) => {
                self.extend(id, input, if kind == Kind::Byte { W8 } else { W16 }, kind != Kind::Char)
            }
            Unary::Negate => {
                let to = Reg(self.output_from(id, input));
                self.a.unary(assembler::Unary::Neg, ty.width(), to);
            }
            Unary::Abs => {
                let to = Reg(self.output_from(id, input));
                self.a.mov(ty.width(), RAX, to);
                self.a.unary(assembler::Unary::Neg, ty.width(), RAX);
                self.a.cmov(Cond::NoSign, ty.width(), to, RAX);
            }
            Unary::SwapBytes => {
                let to = Reg(self.output_from(id, input));
                self.a.swap_bytes(ty.width(), to);
            }
            _ => {
                let opcode = match op {
                    Unary::LeadingZeros => 0xbd,
                    Unary::TrailingZeros => 0xbc,
                    _ => 0xb8,
                };
                let value = self.operand(input);
                let to = self.output_gpr(id, &[input]);
                self.a.encode(0xf3, from.width(), &[0x0f, opcode], to.0, value);
            }
        }
    }

    fn extend(&mut self, id: Id, input: Id, from: Width, signed: bool) {
        let value = self.operand(input);
        let to = self.output_gpr(id, &[input]);
        match from {
            _ if signed => self.a.movsx(from, to, value),
            W32 if value == to.into() && self.graph[input].ty == Ty::Int => {}
            W32 => self.a.mov(W32, to, value),
            _ => self.a.movzx(from, to, value),
        }
    }

    /// Each works in place, or it would wait for the output's old contents.
    fn float_unary(&mut self, id: Id, op: Unary, input: Id) {
        let (from, to) = (self.graph[input].ty, as_xmm(self.output_from(id, input)));
        let (width, sign) = (from.width(), 1i64 << (from.bits() - 1));
        match op {
            Unary::Sqrt => self.a.scalar(Scalar::Sqrt, width, to, to),
            Unary::Convert => self.a.scalar(Scalar::Convert, width, to, to),
            Unary::Negate | Unary::Abs => {
                let (mask, opcode) = if op == Unary::Negate { (sign, 0x57) } else { (!sign, 0x54) };
                self.a.mov_to_xmm(width, SCRATCH_XMM, self.recorder.literal(mask));
                self.a.encode(0, W32, &[0x0f, opcode], to.0, SCRATCH_XMM.into());
            }
            _ => {
                let mode =
                    [Unary::Rint, Unary::Floor, Unary::Ceil].iter().position(|&it| it == op).expect("a rounding");
                self.a.encode(0x66, W32, &[0x0f, 0x3a, 0x0b], to.0, to.into());
                self.a.raw(&[8 | mode as u8]);
            }
        }
    }

    /// The instruction gives the least integer where Java wants the greatest, or zero for NaN.
    fn truncate(&mut self, id: Id, input: Id) {
        let (integer, float) = (self.graph[id].ty.width(), self.graph[input].ty.width());
        let (from, done) = (self.xmm(input), self.a.label());
        let to = self.output_gpr(id, &[]);
        let saturate = self.defer(move |e| {
            e.a.clear_xmm(SCRATCH_XMM);
            e.a.mov(integer, RAX, to);
            e.a.unary(assembler::Unary::Not, integer, RAX);
            e.a.compare_unordered(float, from, SCRATCH_XMM);
            e.a.cmov(Cond::Above, integer, to, RAX);
            e.a.mov_imm(RAX, 0);
            e.a.cmov(Cond::Parity, integer, to, RAX);
            e.a.jump(done);
        });
        self.a.truncate_float(integer, to, float, from);
        self.a.alu_imm(Alu::Cmp, integer, to, 1);
        self.a.jump_if(Cond::Overflow, saturate);
        self.a.bind(done);
    }

    pub(super) fn order(&mut self, id: Id, comparison: Comparison) {
        let (a, b) = (self.graph[id].inputs[0], self.graph[id].inputs[1]);
        let width = self.graph[a].ty.width();
        let nan_is_greater = matches!(comparison, Comparison::FloatG | Comparison::DoubleG);
        let (greater, less) = if comparison == Comparison::Long {
            let (left, right) = (self.gpr(a), self.operand(b));
            self.a.alu(Alu::Cmp, W64, left, right);
            (Cond::Greater, Cond::Less)
        } else {
            let (a, b) = if nan_is_greater { (b, a) } else { (a, b) };
            let (left, right) = (self.xmm(a), self.operand(b));
            self.a.compare_unordered(width, left, right);
            if nan_is_greater { (Cond::Below, Cond::Above) } else { (Cond::Above, Cond::Below) }
        };
        let to = self.output_gpr(id, &[a, b]);
        self.a.set(greater, RAX);
        self.a.set(less, to);
        self.a.alu(Alu::Sub, W8, RAX, to);
        self.a.movsx(W8, to, RAX);
    }

    /// Loads and spills leave the flags alone, so they can come after the comparison.
    pub(super) fn select(&mut self, id: Id, condition: Condition) {
        let [a, b, mut yes, mut no] = self.graph[id].inputs[..] else { unreachable!("a choice has four inputs") };
        let mut holds = self.compare(condition, a, b);
        let is_reusable = self.register_of(yes).is_some() && !self.outlives_node(yes);
        if is_reusable || self.immediate(yes) == Some(0) {
            (yes, no, holds) = (no, yes, holds.negated());
        }
        if (self.immediate(yes), self.immediate(no)) == (Some(1), Some(0)) {
            let to = self.output_gpr(id, &[a, b]);
            self.a.set(holds, RAX);
            return self.a.movzx(W8, to, RAX);
        }
        let chosen = self.operand(yes);
        let to = Reg(self.output_from(id, no));
        self.a.cmov(holds, self.graph[id].ty.width(), to, chosen);
    }
}
