//! Comparisons, and the values that are chosen by them. The flags never outlive an instruction.

use super::SCRATCH_XMM;
use super::emitter::Emitter;
use super::floats::{COMPARE, Sse};
use super::memory::width_of;
use super::moves::Storage;
use super::selector::{Selector, Source};
use crate::ir::*;
use rjava_arch::assembler::Alu;
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::bytecode::Comparison;

/// Sets the flags, and returns how they show that the condition holds. It may use `rax`.
pub type Compare<'g> = Box<dyn Fn(&mut Emitter<'g, '_>) -> Cond + 'g>;

impl<'g> Selector<'g, '_> {
    pub fn comparison(&mut self, Condition { test, holds }: Condition, a: Id, b: Id) -> Compare<'g> {
        let compare = match test {
            Test::Equal => self.compare_integers(a, b, [Cond::Equal, Cond::Equal]),
            Test::Less => self.compare_integers(a, b, [Cond::Less, Cond::Greater]),
            Test::Below => self.compare_integers(a, b, [Cond::Below, Cond::Above]),
            Test::Disjoint => self.test_bits(a, b),
            Test::FloatEqual => {
                let (ty, left, right) = (self.graph[a].ty, self.register(a), self.source(b));
                Box::new(move |e: &mut Emitter| {
                    let (left, right) = (e.xmm(left), e.rm(right));
                    Sse::scalar(ty, COMPARE).write(&mut e.a, SCRATCH_XMM, left, right);
                    e.a.raw(&[0]);
                    e.transfer(Ty::Float, Storage::General(RAX), Storage::Vector(SCRATCH_XMM));
                    e.a.test(W32, RAX, RAX);
                    Cond::NotEqual
                })
            }
            // NaN reads as "below", so the operands are swapped.
            Test::FloatLess => self.compare_floats(b, a, Cond::Above),
            Test::FloatLessOrEqual => self.compare_floats(b, a, Cond::AboveOrEqual),
            Test::Subtype => self.test_subtype(a, b),
            Test::Overflows(op) => self.test_overflow(op, a, b),
        };
        if holds { compare } else { Box::new(move |e| compare(e).negated()) }
    }

    fn compare_integers(&mut self, a: Id, b: Id, [holds, holds_if_swapped]: [Cond; 2]) -> Compare<'g> {
        let width = self.graph[a].ty.width();
        match (self.immediate(a), self.immediate(b)) {
            (Some(_), None) => self.compare_integers(b, a, [holds_if_swapped, holds]),
            (_, Some(0))
                if holds == Cond::Equal
                    && let Some([a, b]) = self.covered(a, Binary::And) =>
            {
                self.test_bits(a, b)
            }
            (_, Some(constant)) => {
                let (width, left) = match self.graph[a].op {
                    Op::Load(access)
                        if holds == Cond::Equal
                            && self.is_waiting_load(a)
                            && access.kind.bytes() == 1
                            && (0..128).contains(&constant) =>
                    {
                        (width_of(access.kind), Source::Memory(self.place_read_by(a)))
                    }
                    _ => (width, self.source(a)),
                };
                Box::new(move |e| {
                    match e.rm(left) {
                        Rm::Register(register) if constant == 0 => e.a.test(width, Reg(register), Reg(register)),
                        left => e.a.alu_imm(Alu::Cmp, width, left, constant),
                    }
                    holds
                })
            }
            _ => {
                let (left, right) = (self.source(a), self.source(b));
                Box::new(move |e| {
                    let (register, other, is_swapped) = e.with_one_in_register(width, left, right);
                    e.a.alu(Alu::Cmp, width, register, other);
                    if is_swapped { holds_if_swapped } else { holds }
                })
            }
        }
    }

    fn test_bits(&mut self, a: Id, b: Id) -> Compare<'g> {
        let (width, left) = (self.graph[a].ty.width(), self.source(a));
        let mask = self.immediate(b).ok_or_else(|| self.source(b));
        Box::new(move |e| {
            match mask {
                Ok(mask @ 0..256) => e.a.test_imm(W8, e.rm(left), mask),
                Ok(mask) => e.a.test_imm(width, e.rm(left), mask),
                Err(right) => {
                    let (register, other, _) = e.with_one_in_register(width, left, right);
                    e.a.test(width, other, register);
                }
            }
            Cond::Equal
        })
    }

    fn compare_floats(&mut self, a: Id, b: Id, holds: Cond) -> Compare<'g> {
        let (ty, left, right) = (self.graph[a].ty, self.register(a), self.source(b));
        Box::new(move |e| {
            let (left, right) = (e.xmm(left), e.rm(right));
            Sse::compare(ty).write_unary(&mut e.a, left.0, right);
            holds
        })
    }

    fn test_overflow(&mut self, op: Binary, a: Id, b: Id) -> Compare<'g> {
        let (width, left, right) = (self.graph[a].ty.width(), self.anywhere(a), self.source(b));
        Box::new(move |e| {
            e.fetch(Storage::General(RAX), left);
            match op {
                Binary::Mul => e.a.imul(width, RAX, e.rm(right)),
                _ => e.a.alu(if op == Binary::Add { Alu::Add } else { Alu::Sub }, width, RAX, e.rm(right)),
            }
            Cond::Overflow
        })
    }

    pub fn order(&mut self, id: Id, comparison: Comparison) {
        let (a, b) = (self.graph[id].inputs[0], self.graph[id].inputs[1]);
        let compare = match comparison {
            Comparison::Long => self.compare_integers(a, b, [Cond::Greater, Cond::Less]),
            Comparison::FloatG | Comparison::DoubleG => self.compare_floats(b, a, Cond::Below),
            Comparison::FloatL | Comparison::DoubleL => self.compare_floats(a, b, Cond::Above),
        };
        let to = self.result(id);
        self.emit(move |e| {
            let (greater, to) = (compare(e), e.reg(to));
            let less = match greater {
                Cond::Greater => Cond::Less,
                Cond::Less => Cond::Greater,
                Cond::Above => Cond::Below,
                _ => Cond::Above,
            };
            e.a.set(greater, RAX);
            e.a.set(less, to);
            e.a.alu(Alu::Sub, W8, RAX, to);
            e.a.movsx(W8, to, RAX);
        });
    }

    pub fn choice(&mut self, id: Id, condition: Condition) {
        let [a, b, yes, no] = self.graph[id].inputs[..] else { unreachable!("a choice has four inputs") };
        if let (Some(truth @ (0 | 1)), Some(other)) = (self.immediate(yes), self.immediate(no))
            && other == 1 - truth
        {
            let (compare, to) = (self.comparison(condition.is(truth == 1), a, b), self.result(id));
            return self.emit(move |e| {
                let holds = compare(e);
                e.a.set(holds, RAX);
                e.a.movzx(W8, e.reg(to), RAX);
            });
        }
        let (width, no, yes) = (self.graph[id].ty.width(), self.anywhere(no), self.anywhere(yes));
        let (compare, to) = (self.comparison(condition, a, b), self.result(id));
        self.emit(move |e| {
            let (holds, to) = (compare(e), e.reg(to));
            let stays = e.storage(e.operand(yes).location) == Storage::General(to);
            let (first, second, replaces) = if stays { (yes, no, holds.negated()) } else { (no, yes, holds) };
            e.fetch(Storage::General(to), first);
            let second = match e.storage(e.operand(second).location) {
                Storage::General(register) => Rm::from(register),
                Storage::Memory(place) => place.into(),
                _ => {
                    e.fetch(Storage::General(RAX), second);
                    RAX.into()
                }
            };
            e.a.cmov(replaces, width, to, second);
        });
    }
}

impl Emitter<'_, '_> {
    /// Also tells whether it is the right operand that is in the register.
    fn with_one_in_register(&mut self, width: Width, left: Source, right: Source) -> (Reg, Rm, bool) {
        match (self.rm(left), self.rm(right)) {
            (Rm::Register(left), right) => (Reg(left), right, false),
            (left, Rm::Register(right)) => (Reg(right), left, true),
            (left, right) => {
                self.a.mov(width, RAX, left);
                (RAX, right, false)
            }
        }
    }
}
