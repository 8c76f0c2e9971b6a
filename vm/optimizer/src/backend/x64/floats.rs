//! Floating-point operations and conversions.

use super::emitter::Emitter;
use super::moves::Storage;
use super::selector::Selector;
use super::{SCRATCH_XMM, cpu};
use crate::ir::*;
use rjava_arch::assembler::{self, Alu, Assembler, Vex};
use rjava_arch::operand::{Width::*, *};

/// An instruction on 128 bits or fewer. It gets its VEX form where there is one, which leaves no upper half to merge.
#[derive(Clone, Copy)]
pub struct Sse {
    form: Vex,
    opcode: u8,
}

impl Sse {
    pub const COPY: Sse = Sse::new(0, 0x28);
    pub const AND: Sse = Sse::new(0, 0x54);
    pub const OR: Sse = Sse::new(0, 0x56);
    pub const XOR: Sse = Sse::new(0, 0x57);

    pub const fn new(prefix: u8, opcode: u8) -> Sse {
        Sse { form: Vex { prefix, map: 1, wide: false, long: false }, opcode }
    }

    pub fn scalar(ty: Ty, opcode: u8) -> Sse {
        Sse::new(if ty.is_wide() { 0xf2 } else { 0xf3 }, opcode)
    }

    /// Sets the flags as for unsigned numbers, and the parity flag for NaN.
    pub fn compare(ty: Ty) -> Sse {
        Sse::new(if ty.is_wide() { 0x66 } else { 0 }, 0x2e)
    }

    /// For one with an integer operand.
    pub fn sized(self, width: Width) -> Sse {
        Sse { form: Vex { wide: width == W64, ..self.form }, ..self }
    }

    fn in_map(self, map: u8) -> Sse {
        Sse { form: Vex { map, ..self.form }, ..self }
    }

    /// Without AVX, `to` must differ from `right` unless it is also `left`.
    pub fn write(self, a: &mut Assembler, to: Xmm, left: Xmm, right: Rm) {
        if cpu().is_modern {
            return a.vex(self.form, self.opcode, to.0, left.0, right);
        } else if to != left {
            a.copy_xmm(to, left);
        }
        self.write_unary(a, to.0, right);
    }

    pub fn write_unary(self, a: &mut Assembler, register: u8, other: Rm) {
        if cpu().is_modern {
            a.vex(self.form, self.opcode, register, 0, other);
        } else {
            a.encode(self.form.prefix, if self.form.wide { W64 } else { W32 }, &[0x0f, self.opcode], register, other);
        }
    }
}

const ADD: u8 = 0x58;
const SUBTRACT: u8 = 0x5c;
const CONVERT: u8 = 0x5a;
/// Takes a predicate, and gives a mask.
pub const COMPARE: u8 = 0xc2;

impl Selector<'_, '_> {
    pub fn float_binary(&mut self, id: Id, op: Binary) {
        let (ty, mut a, mut b) = (self.graph[id].ty, self.graph[id].inputs[0], self.graph[id].inputs[1]);
        let opcode = match op {
            Binary::Add => ADD,
            Binary::Mul => 0x59,
            Binary::Sub => SUBTRACT,
            Binary::Div => 0x5e,
            Binary::Min | Binary::Max => return self.extreme(id, op, a, b),
            _ => unreachable!("{op:?} is a call for floating-point values"),
        };
        if op.commutes() && (self.can_read_in_place(a) || self.graph[a].op.is_floating()) {
            (a, b) = (b, a);
        }
        let right = self.source(b);
        if !cpu().is_modern {
            self.keep_inputs();
        }
        let (left, to) = (self.register(a), self.result(id));
        self.emit(move |e| {
            let (to, left, right) = (e.xmm(to), e.xmm(left), e.rm(right));
            Sse::scalar(ty, opcode).write(&mut e.a, to, left, right);
        });
    }

    /// Of two zeros the instruction gives the second, so it is done both ways round.
    fn extreme(&mut self, id: Id, op: Binary, a: Id, b: Id) {
        let (ty, right) = (self.graph[id].ty, self.register(b));
        if !cpu().is_modern {
            self.keep_inputs();
        }
        let (left, to) = (self.register(a), self.result(id));
        let (opcode, join) = if op == Binary::Min { (0x5d, Sse::OR) } else { (0x5f, Sse::AND) };
        self.emit(move |e| {
            let (to, left, right, done) = (e.xmm(to), e.xmm(left), e.xmm(right), e.a.label());
            let unordered = e.defer(move |e| {
                let found = e.a.label();
                Sse::compare(ty).write_unary(&mut e.a, left.0, left.into());
                Sse::COPY.write_unary(&mut e.a, SCRATCH_XMM.0, left.into());
                e.a.skip_if(Cond::Parity, found);
                Sse::COPY.write_unary(&mut e.a, SCRATCH_XMM.0, right.into());
                e.a.bind(found);
                Sse::COPY.write_unary(&mut e.a, to.0, SCRATCH_XMM.into());
                e.a.jump(done);
            });
            Sse::compare(ty).write_unary(&mut e.a, left.0, right.into());
            e.a.jump_if(Cond::Parity, unordered);
            Sse::scalar(ty, opcode).write(&mut e.a, SCRATCH_XMM, right, left.into());
            Sse::scalar(ty, opcode).write(&mut e.a, to, left, right.into());
            join.write(&mut e.a, to, to, SCRATCH_XMM.into());
            e.a.bind(done);
        });
    }

    pub fn multiply_add(&mut self, id: Id) {
        let (ty, &[a, b, addend]) = (self.graph[id].ty, &self.graph[id].inputs[..]) else {
            unreachable!("three inputs")
        };
        let (a, b) = if self.can_read_in_place(a) || self.graph[a].op.is_floating() { (b, a) } else { (a, b) };
        let right = self.source(b);
        self.keep_inputs();
        let (addend, left, to) = (self.register(addend), self.register(a), self.result(id));
        self.emit(move |e| {
            let form = Vex { prefix: 0x66, map: 2, wide: ty.is_wide(), long: false };
            if e.xmm(to) == e.xmm(left) {
                return e.a.vex(form, 0x99, e.xmm(to).0, e.xmm(addend).0, e.rm(right));
            }
            e.fetch(Storage::Vector(e.xmm(to)), addend);
            e.a.vex(form, 0xb9, e.xmm(to).0, e.xmm(left).0, e.rm(right));
        });
    }

    /// For a floating-point result.
    pub fn float_unary(&mut self, id: Id, op: Unary) {
        let (ty, input) = (self.graph[id].ty, self.graph[id].inputs[0]);
        let given = self.graph[input].ty;
        if op == Unary::Reinterpret {
            return self.reinterpret(id, input);
        } else if op == Unary::ConvertHalf {
            let (from, to) = (self.register(input), self.result(id));
            return self.emit(move |e| {
                let to = e.xmm(to);
                e.fetch(Storage::Vector(to), from);
                Sse::new(0x66, 0x13).in_map(2).write_unary(&mut e.a, to.0, to.into());
            });
        } else if !given.is_floating() {
            let (from, to) = (self.source(input), self.result(id));
            return self.emit(move |e| {
                let (to, from) = (e.xmm(to), e.rm(from));
                // Or it would wait for the old contents.
                Sse::XOR.write(&mut e.a, to, to, to.into());
                Sse::scalar(ty, 0x2a).sized(given.width()).write(&mut e.a, to, to, from);
            });
        }
        let (from, to, sign) = (self.register(input), self.result(id), 1i64 << (given.bits() - 1));
        self.emit(move |e| {
            let (to, from) = (e.xmm(to), e.xmm(from));
            match op {
                Unary::Sqrt => Sse::scalar(given, 0x51).write(&mut e.a, to, from, from.into()),
                Unary::Convert => Sse::scalar(given, CONVERT).write(&mut e.a, to, from, from.into()),
                Unary::Negate | Unary::Abs => {
                    let (mask, apply) = if op == Unary::Negate { (sign, Sse::XOR) } else { (!sign, Sse::AND) };
                    e.load_scratch(ty, mask);
                    apply.write(&mut e.a, to, from, SCRATCH_XMM.into());
                }
                _ => round_as(op, &mut e.a, ty, to, from),
            }
        });
    }

    pub fn reinterpret(&mut self, id: Id, input: Id) {
        if self.can_read_in_place(input) {
            let from = self.place_read_by(input);
            return self.read(id, from);
        }
        let (from, to) = (self.anywhere(input), self.result(id));
        self.emit(move |e| e.fetch(Storage::of(e.reg(to).0), from));
    }

    pub fn halve(&mut self, id: Id, input: Id) {
        const TO_NEAREST: u8 = 0;
        let (from, to) = (self.register(input), self.result(id));
        self.emit(move |e| {
            let from = e.xmm(from);
            Sse::new(0x66, 0x1d).in_map(3).write_unary(&mut e.a, from.0, SCRATCH_XMM.into());
            e.a.raw(&[TO_NEAREST]);
            e.deliver(to, Storage::Vector(SCRATCH_XMM));
            e.a.movsx(W16, e.reg(to), e.reg(to));
        });
    }

    pub fn truncate(&mut self, id: Id, input: Id) {
        let (integer, float) = (self.graph[id].ty.width(), self.graph[input].ty);
        let (from, to) = (self.register(input), self.result(id));
        self.emit(move |e| e.truncate(integer, e.reg(to), float, e.xmm(from)));
    }

    /// The floor, or one more if the rest is at least a half. Adding a half first could round up.
    pub fn round(&mut self, id: Id, input: Id) {
        let (integer, ty) = (self.graph[id].ty.width(), self.graph[input].ty);
        let (from, floor, to) = (self.register(input), self.temporary(ty), self.result(id));
        let half = self.literals.cell(if ty.is_wide() { 0.5f64.to_bits() as i64 } else { 0.5f32.to_bits().into() });
        self.emit(move |e| {
            let (from, floor, to) = (e.xmm(from), e.xmm(floor), e.reg(to));
            round_as(Unary::Floor, &mut e.a, ty, floor, from);
            e.truncate(integer, to, ty, floor);
            Sse::scalar(ty, SUBTRACT).write(&mut e.a, floor, from, floor.into());
            Sse::compare(ty).write_unary(&mut e.a, floor.0, half.into());
            // The carry is set for less than a half, and for NaN.
            e.a.alu_imm(Alu::Sbb, integer, to, -1);
        });
    }

    pub fn float_choice(&mut self, id: Id, condition: Condition) {
        let [a, b, yes, no] = self.graph[id].inputs[..] else { unreachable!("a choice has four inputs") };
        let (ty, (yes, no)) = (self.graph[id].ty, if condition.holds { (yes, no) } else { (no, yes) });
        let predicate =
            [Test::FloatEqual, Test::FloatLess, Test::FloatLessOrEqual].iter().position(|&it| it == condition.test);
        let (yes, no) = (self.register(yes), self.register(no));
        if let Some(predicate) = predicate.filter(|_| cpu().is_modern && self.graph[a].ty == ty) {
            let (left, right, to) = (self.register(a), self.source(b), self.result(id));
            return self.emit(move |e| {
                let (left, right, to, yes, no) = (e.xmm(left), e.rm(right), e.xmm(to), e.xmm(yes), e.xmm(no));
                Sse::scalar(ty, COMPARE).write(&mut e.a, SCRATCH_XMM, left, right);
                e.a.raw(&[predicate as u8]);
                Sse::new(0x66, 0x4a + u8::from(ty.is_wide())).in_map(3).write(&mut e.a, to, no, yes.into());
                e.a.raw(&[SCRATCH_XMM.0 << 4]);
            });
        }
        let (compare, to) = (self.comparison(condition.test.holds(), a, b), self.result(id));
        self.emit(move |e| {
            let (holds, done) = (compare(e), e.a.label());
            let (first, second, keeps) =
                if e.xmm(to) == e.xmm(no) { (no, yes, holds.negated()) } else { (yes, no, holds) };
            e.fetch(Storage::Vector(e.xmm(to)), first);
            e.a.skip_if(keeps, done);
            e.fetch(Storage::Vector(e.xmm(to)), second);
            e.a.bind(done);
        });
    }
}

fn round_as(op: Unary, a: &mut Assembler, ty: Ty, to: Xmm, from: Xmm) {
    const QUIETLY: u8 = 8;
    let mode = [Unary::Rint, Unary::Floor, Unary::Ceil].iter().position(|&it| it == op).expect("a rounding");
    Sse::new(0x66, 0x0a + u8::from(ty.is_wide())).in_map(3).write(a, to, from, from.into());
    a.raw(&[QUIETLY | mode as u8]);
}

impl Emitter<'_, '_> {
    fn load_scratch(&mut self, ty: Ty, bits: i64) {
        let cell = self.recorder.tables.literals.cell(bits);
        self.transfer(ty, Storage::Vector(SCRATCH_XMM), Storage::Memory(cell));
    }

    /// The instruction gives the least integer where Java wants the greatest, or zero for NaN.
    fn truncate(&mut self, integer: Width, to: Reg, float: Ty, from: Xmm) {
        let done = self.a.label();
        let saturate = self.defer(move |e| {
            e.transfer(float, Storage::Vector(SCRATCH_XMM), Storage::Immediate(0));
            e.a.mov(integer, RAX, to);
            e.a.unary(assembler::Unary::Not, integer, RAX);
            Sse::compare(float).write_unary(&mut e.a, from.0, SCRATCH_XMM.into());
            e.a.cmov(Cond::Above, integer, to, RAX);
            e.a.mov_imm(RAX, 0);
            e.a.cmov(Cond::Parity, integer, to, RAX);
            e.a.jump(done);
        });
        Sse::scalar(float, 0x2c).sized(integer).write_unary(&mut self.a, to.0, from.into());
        self.a.alu_imm(Alu::Cmp, integer, to, 1);
        self.a.jump_if(Cond::Overflow, saturate);
        self.a.bind(done);
    }
}
