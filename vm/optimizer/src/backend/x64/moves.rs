//! Moves between registers, slots and constants. None changes the flags.

use super::emitter::Emitter;
use super::floats::Sse;
use super::selector::Handle;
use super::{FIRST_XMM, vector};
use crate::backend::Unit;
use crate::backend::lir::{Location, Register};
use crate::ir::{Op, Ty};
use crate::runtime::literals::Literals;
use rjava_arch::operand::{Width::*, *};
use rjava_runtime::meta::address_of;

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    General(Reg),
    Vector(Xmm),
    Memory(Mem),
    Immediate(i64),
}

impl Storage {
    pub fn of(register: Register) -> Storage {
        if register < FIRST_XMM { Storage::General(Reg(register)) } else { Storage::Vector(Xmm(register - FIRST_XMM)) }
    }
}

impl Ty {
    pub fn width(self) -> Width {
        if self.is_wide() { Width::W64 } else { Width::W32 }
    }
}

impl Literals {
    pub fn cell(&mut self, bits: i64) -> Mem {
        Mem::absolute(self.address_of(bits))
    }
}

pub fn root_cell(unit: Unit<'_>, index: u32) -> Mem {
    Mem::absolute(address_of(unit.root(index)) as usize)
}

impl Emitter<'_, '_> {
    pub fn copy(&mut self, ty: Ty, to: Location, from: Location) {
        let (to, from) = (self.storage(to), self.storage(from));
        self.transfer(ty, to, from);
    }

    /// Copies an operand that may be anywhere.
    pub fn fetch(&mut self, to: Storage, from: Handle) {
        let operand = self.operand(from);
        let from = self.storage(operand.location);
        self.transfer(self.lir.ty(operand.value), to, from);
    }

    /// Fills the result.
    pub fn deliver(&mut self, to: Handle, from: Storage) {
        let operand = self.operand(to);
        let to = self.storage(operand.location);
        self.transfer(self.lir.ty(operand.value), to, from);
    }

    pub fn storage(&mut self, location: Location) -> Storage {
        let node = match location {
            Location::Register(register) => return Storage::of(register),
            Location::Slot(offset) => return Storage::Memory(Mem::at(RBP, offset)),
            Location::Constant(value) => &self.unit.graph[value],
        };
        match node.op {
            Op::Constant(bits) if bits != 0 && node.ty.is_floating() => {
                Storage::Memory(self.recorder.tables.literals.cell(bits))
            }
            Op::Constant(bits) => Storage::Immediate(bits),
            Op::Class(class) => Storage::Immediate(address_of(class).into()),
            Op::Object(index) => Storage::Memory(root_cell(self.unit, index)),
            op => unreachable!("only states mention {op:?}"),
        }
    }

    /// May use `rax`, unless one side is a register.
    pub fn transfer(&mut self, ty: Ty, to: Storage, from: Storage) {
        use Storage::*;
        let (a, width) = (&mut self.a, ty.width());
        let (into_vector, out_of_vector) = (Sse::new(0x66, 0x6e).sized(width), Sse::new(0x66, 0x7e).sized(width));
        match (ty, to, from) {
            _ if to == from => {}
            (_, Vector(to), Immediate(0)) => Sse::XOR.write(a, to, to, to.into()),
            (Ty::Vector(bytes), Vector(to), Vector(from)) => vector::copy(a, bytes.into(), to.into(), from.into()),
            (Ty::Vector(bytes), Vector(to), Memory(from)) => vector::copy(a, bytes.into(), to.into(), from.into()),
            (Ty::Vector(bytes), Memory(to), Vector(from)) => vector::copy(a, bytes.into(), to.into(), from.into()),
            (Ty::Vector(bytes), Memory(to), _) => {
                for offset in (0..bytes.into()).step_by(8) {
                    let part = if let Memory(whole) = from { Memory(whole.plus(offset)) } else { from };
                    self.transfer(Ty::Long, Memory(to.plus(offset)), part);
                }
            }
            (_, General(to), General(from)) => a.mov(width, to, from),
            (_, General(to), Vector(from)) => out_of_vector.write_unary(a, from.0, to.into()),
            (_, General(to), Memory(from)) => a.mov(width, to, from),
            (_, General(to), Immediate(bits)) => a.mov_imm(to, if width == W64 { bits } else { (bits as u32).into() }),
            (_, Vector(to), General(from)) => into_vector.write_unary(a, to.0, from.into()),
            (_, Vector(to), Vector(from)) => Sse::COPY.write_unary(a, to.0, from.into()),
            (_, Vector(to), Memory(from)) => into_vector.write_unary(a, to.0, from.into()),
            (_, Memory(to), General(from)) => a.store(width, to, from),
            (_, Memory(to), Vector(from)) => out_of_vector.write_unary(a, from.0, to.into()),
            (_, Memory(to), Immediate(bits)) if let Ok(bits) = i32::try_from(bits) => a.store_imm(width, to, bits),
            _ => {
                self.transfer(ty, General(RAX), from);
                self.transfer(ty, to, General(RAX));
            }
        }
    }
}
