//! Integer operations.

use super::cpu;
use super::emitter::Emitter;
use super::memory::width_of;
use super::moves::Storage;
use super::selector::{Selector, Source};
use crate::ir::*;
use rjava_arch::assembler::{self, Alu, Assembler, Shift, Vex};
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::Kind;

/// Those that x86 can do on memory.
pub const PLAIN_OPERATIONS: [(Binary, Alu); 5] = [
    (Binary::Add, Alu::Add),
    (Binary::Sub, Alu::Sub),
    (Binary::And, Alu::And),
    (Binary::Or, Alu::Or),
    (Binary::Xor, Alu::Xor),
];

impl<'g> Selector<'g, '_> {
    pub fn binary(&mut self, id: Id, op: Binary) {
        let (width, a, b) = (self.graph[id].ty.width(), self.graph[id].inputs[0], self.graph[id].inputs[1]);
        match op {
            Binary::Add => self.addition(id, a, b),
            Binary::Sub if self.immediate(b) == Some(0) => self.in_place(id, a, |_, _| {}),
            Binary::Sub => self.alu(id, Alu::Sub, a, b),
            Binary::And => self.conjunction(id, a, b),
            Binary::Or => self.alu(id, Alu::Or, a, b),
            Binary::Xor => self.alu(id, Alu::Xor, a, b),
            Binary::Mul => self.multiply(id, a, b),
            Binary::MulHigh => self.multiply_high(id, assembler::Unary::Imul, a, b),
            Binary::UnsignedMulHigh => self.multiply_high(id, assembler::Unary::Mul, a, b),
            Binary::Div | Binary::Rem | Binary::UnsignedDiv | Binary::UnsignedRem => self.divide(id, op, a, b),
            Binary::Shl => self.shift(id, Shift::Shl, a, b),
            Binary::Shr => self.shift(id, Shift::Sar, a, b),
            Binary::Ushr => self.shift(id, Shift::Shr, a, b),
            Binary::RotateLeft => self.shift(id, Shift::Rol, a, b),
            Binary::Compress => self.with_three_operands(id, 0xf3, 0xf5, a, b),
            Binary::Expand => self.with_three_operands(id, 0xf2, 0xf5, a, b),
            Binary::Min | Binary::Max => {
                let loses = if op == Binary::Min { Cond::Greater } else { Cond::Less };
                // The operand is read twice, so it must not be memory that another thread can write.
                let [left, right] = [a, b].map(|it| Source::Operand(self.register(it)));
                self.with_two_operands(id, left, right, move |a, to, other| {
                    a.alu(Alu::Cmp, width, to, other);
                    a.cmov(loses, width, to, other);
                });
            }
        }
    }

    /// An operation on the result's register, which starts as a copy of the input.
    fn in_place(&mut self, id: Id, input: Id, write: impl Fn(&mut Assembler, Reg) + 'g) {
        let (from, to) = (self.anywhere(input), self.result(id));
        self.emit(move |e| {
            let to = e.reg(to);
            e.fetch(Storage::General(to), from);
            write(&mut e.a, to);
        });
    }

    /// The same with a second operand. If the result may have its register, the two must commute.
    fn with_two_operands(&mut self, id: Id, a: Source, b: Source, write: impl Fn(&mut Assembler, Reg, Rm) + 'g) {
        let (width, to) = (self.graph[id].ty.width(), self.result(id));
        self.emit(move |e| {
            let (to, a, b) = (e.reg(to), e.rm(a), e.rm(b));
            let (a, b) = if a != to.into() && mentions(b, to) { (b, a) } else { (a, b) };
            let work = if a != to.into() && mentions(b, to) { RAX } else { to };
            e.mov_unless_there(width, work, a);
            write(&mut e.a, work, b);
            e.mov_unless_there(width, to, work.into());
        });
    }

    /// One of BMI's.
    fn with_three_operands(&mut self, id: Id, prefix: u8, opcode: u8, a: Id, b: Id) {
        let form = Vex { prefix, map: 2, wide: self.graph[id].ty.is_wide(), long: false };
        let (left, right, to) = (self.register(a), self.source(b), self.result(id));
        self.emit(move |e| e.a.vex(form, opcode, e.reg(to).0, e.reg(left).0, e.rm(right)));
    }

    fn alu(&mut self, id: Id, op: Alu, a: Id, b: Id) {
        let width = self.graph[id].ty.width();
        if let Some(constant) = self.immediate(b) {
            return self.in_place(id, a, move |a, to| a.alu_imm(op, width, to, constant));
        }
        let (left, right) = self.both_sources(a, b, op != Alu::Sub);
        self.with_two_operands(id, left, right, move |a, to, other| a.alu(op, width, to, other));
    }

    fn both_sources(&mut self, a: Id, b: Id, commutes: bool) -> (Source, Source) {
        let (a, b) = if commutes && self.can_read_in_place(a) { (b, a) } else { (a, b) };
        let right = self.source(b);
        if !commutes || matches!(right, Source::Memory(_)) {
            self.keep_inputs();
        }
        (self.source(a), right)
    }

    fn addition(&mut self, id: Id, a: Id, b: Id) {
        let width = self.graph[id].ty.width();
        let sum = match self.immediate(b) {
            Some(constant) if let Some((index, shift)) = self.scaled(a) => {
                super::addresses::Address::new(None, Some(self.register(index)), shift, constant)
            }
            Some(constant) => self.sum(a, constant),
            None if self.scaled(a).or(self.scaled(b)).is_some() => self.sum_of(a, b, 0),
            None if self.can_read_in_place(a) || self.can_read_in_place(b) => return self.alu(id, Alu::Add, a, b),
            None => {
                let (left, right, to) = (self.source(a), self.source(b), self.result(id));
                return self.emit(move |e| e.add(width, e.reg(to), e.rm(left), e.rm(right)));
            }
        };
        let to = self.result(id);
        self.emit(move |e| match (e.reg(to), e.mem(sum)) {
            (to, sum) if sum == Mem::at(to, sum.offset) => e.a.alu_imm(Alu::Add, width, to, sum.offset),
            (to, sum) => e.a.lea(width, to, sum),
        });
    }

    fn conjunction(&mut self, id: Id, a: Id, b: Id) {
        let is_int = self.graph[id].ty == Ty::Int;
        match self.graph.value_of(b) {
            Some(0xffff_ffff) if let Some(int) = self.widened(a) => return self.extend(id, int, W32, false),
            Some(0xffff_ffff) => return self.extend(id, a, W32, false),
            Some(0xff) => return self.extend(id, a, W8, false),
            Some(0xffff) if is_int => return self.extend(id, a, W16, false),
            _ if !cpu().is_modern => return self.alu(id, Alu::And, a, b),
            _ => {}
        }
        let with_minus_one = |value, op| self.covered(value, op).filter(|&[_, it]| self.immediate(it) == Some(-1));
        for (one, other) in [(a, b), (b, a)] {
            if let Some([inverted, _]) = with_minus_one(one, Binary::Xor) {
                return self.with_three_operands(id, 0, 0xf2, inverted, other);
            } else if with_minus_one(one, Binary::Add).is_some_and(|[it, _]| it == other) {
                // `blsr`
                let (from, to, form) =
                    (self.register(other), self.result(id), Vex { prefix: 0, map: 2, wide: !is_int, long: false });
                return self.emit(move |e| e.a.vex(form, 0xf3, 1, e.reg(to).0, e.reg(from).into()));
            }
        }
        self.alu(id, Alu::And, a, b);
    }

    /// The int that a long has been made of.
    fn widened(&self, value: Id) -> Option<Id> {
        let node = &self.graph[value];
        let is_widening = node.op == Op::Unary(Unary::Convert) && self.graph[node.inputs[0]].ty == Ty::Int;
        (is_widening && self.is_private(value)).then(|| node.inputs[0])
    }

    fn multiply(&mut self, id: Id, a: Id, b: Id) {
        let width = self.graph[id].ty.width();
        let Some(factor) = self.immediate(b) else {
            let (left, right) = self.both_sources(a, b, true);
            return self.with_two_operands(id, left, right, move |a, to, other| a.imul(width, to, other));
        };
        let (from, to) = (self.register(a), self.result(id));
        self.emit(move |e| {
            let (from, to) = (e.reg(from), e.reg(to));
            match factor {
                3 | 5 | 9 => e.a.lea(width, to, Mem::indexed(from, from, factor.ilog2() as u8, 0)),
                // One cycle less than a multiplication, in the chain of every hash code.
                7 | 15 | 31 => {
                    let copy = if to == from { RAX } else { from };
                    e.a.mov(width, if to == from { RAX } else { to }, from);
                    e.a.shift_imm(Shift::Shl, width, to, factor.ilog2() as u8 + 1);
                    e.a.alu(Alu::Sub, width, to, copy);
                }
                _ => e.a.imul_imm(width, to, from, factor),
            }
        });
    }

    fn multiply_high(&mut self, id: Id, op: assembler::Unary, a: Id, b: Id) {
        let (a, b) = if self.graph[b].op.is_floating() { (b, a) } else { (a, b) };
        let (width, right) = (self.graph[id].ty.width(), self.source(b));
        self.fixed(a, RAX.0);
        self.destroy([RDX.0].into_iter().collect());
        self.result_in(id, RDX.0);
        self.emit(move |e| e.a.unary(op, width, e.rm(right)));
    }

    fn divide(&mut self, id: Id, op: Binary, a: Id, b: Id) {
        let (width, is_signed) = (self.graph[id].ty.width(), matches!(op, Binary::Div | Binary::Rem));
        let (divisor, may_overflow) = (self.register(b), is_signed && !self.graph[b].stamp.excludes(-1));
        self.fixed(a, RAX.0);
        self.destroy([RDX.0].into_iter().collect());
        let to = self.result(id);
        self.emit(move |e| {
            let done = e.a.label();
            // The least integer divided by -1 would trap.
            if may_overflow {
                let negate = e.defer(move |e| {
                    e.a.unary(assembler::Unary::Neg, width, RAX);
                    e.a.mov_imm(RDX, 0);
                    e.a.jump(done);
                });
                e.a.alu_imm(Alu::Cmp, width, e.reg(divisor), -1);
                e.a.jump_if(Cond::Equal, negate);
            }
            if is_signed {
                e.a.spread_sign(width);
                e.a.unary(assembler::Unary::Idiv, width, e.reg(divisor));
            } else {
                e.a.alu(Alu::Xor, W32, RDX, RDX);
                e.a.unary(assembler::Unary::Div, width, e.reg(divisor));
            }
            e.a.bind(done);
            e.deliver(to, Storage::General(if matches!(op, Binary::Div | Binary::UnsignedDiv) { RAX } else { RDX }));
        });
    }

    fn shift(&mut self, id: Id, op: Shift, a: Id, b: Id) {
        let (ty, width) = (self.graph[id].ty, self.graph[id].ty.width());
        let form = move |prefix, map| Vex { prefix, map, wide: ty.is_wide(), long: false };
        let prefix = [(Shift::Shl, 0x66), (Shift::Sar, 0xf3), (Shift::Shr, 0xf2)].into_iter().find(|it| it.0 == op);
        match (self.immediate(b), prefix) {
            (Some(distance), None) if cpu().is_modern => {
                let (from, to) = (self.source(a), self.result(id));
                self.emit(move |e| {
                    e.a.vex(form(0xf2, 3), 0xf0, e.reg(to).0, 0, e.rm(from));
                    e.a.raw(&[(ty.bits() as i32 - distance) as u8]);
                });
            }
            (Some(distance), _) => self.in_place(id, a, move |a, to| a.shift_imm(op, width, to, distance as u8)),
            (None, Some((_, prefix))) if cpu().is_modern => {
                let (from, distance, to) = (self.source(a), self.register(b), self.result(id));
                self.emit(move |e| e.a.vex(form(prefix, 2), 0xf7, e.reg(to).0, e.reg(distance).0, e.rm(from)));
            }
            (None, _) => {
                let from = self.anywhere(a);
                self.fixed(b, RCX.0);
                self.destroy([RCX.0].into_iter().collect());
                let to = self.result(id);
                self.emit(move |e| {
                    e.fetch(Storage::General(RAX), from);
                    e.a.shift_cl(op, width, RAX);
                    e.a.mov(width, e.reg(to), RAX);
                });
            }
        }
    }

    pub fn unary(&mut self, id: Id, op: Unary) {
        let (ty, input) = (self.graph[id].ty, self.graph[id].inputs[0]);
        let (from, width) = (self.graph[input].ty, ty.width());
        match op {
            Unary::Reinterpret => self.reinterpret(id, input),
            Unary::Convert if from.is_floating() => self.truncate(id, input),
            Unary::ConvertHalf => self.halve(id, input),
            Unary::Round => self.round(id, input),
            Unary::Convert => self.extend(id, input, W32, ty == Ty::Long && self.graph[input].stamp.low < 0),
            Unary::Narrow(kind) => self.extend(id, input, width_of(kind), kind != Kind::Char),
            Unary::Negate => self.in_place(id, input, move |a, to| a.unary(assembler::Unary::Neg, width, to)),
            Unary::Abs => self.in_place(id, input, move |a, to| {
                a.mov(width, RAX, to);
                a.unary(assembler::Unary::Neg, width, RAX);
                a.cmov(Cond::NoSign, width, to, RAX);
            }),
            Unary::SwapBytes => self.in_place(id, input, move |a, to| a.swap_bytes(width, to)),
            Unary::LeadingZeros => self.count_bits(id, 0xbd, input),
            Unary::TrailingZeros => self.count_bits(id, 0xbc, input),
            Unary::BitCount => self.count_bits(id, 0xb8, input),
            Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint => unreachable!("{op:?} of an integer"),
        }
    }

    fn count_bits(&mut self, id: Id, opcode: u8, input: Id) {
        let (width, from, to) = (self.graph[input].ty.width(), self.source(input), self.result(id));
        self.emit(move |e| e.a.encode(0xf3, width, &[0x0f, opcode], e.reg(to).0, e.rm(from)));
    }

    /// Takes the input's low part.
    fn extend(&mut self, id: Id, input: Id, part: Width, is_signed: bool) {
        let is_loaded_whole = match self.graph[input].op {
            Op::Load(access) => self.is_waiting_load(input) && width_of(access.kind) == part,
            _ => false,
        };
        let from = if is_loaded_whole { Source::Memory(self.place_read_by(input)) } else { self.source(input) };
        let (to, is_clean) = (self.result(id), self.graph[input].ty == Ty::Int);
        self.emit(move |e| match (e.reg(to), e.rm(from)) {
            (to, from) if is_signed => e.a.movsx(part, to, from),
            (to, from) if part != W32 => e.a.movzx(part, to, from),
            (to, from) if is_clean => e.mov_unless_there(W32, to, from),
            (to, from) => e.a.mov(W32, to, from),
        });
    }
}

fn mentions(operand: Rm, register: Reg) -> bool {
    match operand {
        Rm::Register(number) => number == register.0,
        Rm::Memory(Mem { base, index, .. }) => [base, index].contains(&Some(register)),
    }
}

impl Emitter<'_, '_> {
    pub fn mov_unless_there(&mut self, width: Width, to: Reg, from: Rm) {
        if from != to.into() {
            self.a.mov(width, to, from);
        }
    }

    /// Each addend is in a register or a slot.
    fn add(&mut self, width: Width, to: Reg, a: Rm, b: Rm) {
        match (a, b) {
            _ if b == to.into() => self.a.alu(Alu::Add, width, to, a),
            (Rm::Register(a), Rm::Register(b)) if a != to.0 => {
                self.a.lea(width, to, Mem::indexed(Reg(a), Reg(b), 0, 0))
            }
            _ => {
                self.mov_unless_there(width, to, a);
                self.a.alu(Alu::Add, width, to, b);
            }
        }
    }
}
