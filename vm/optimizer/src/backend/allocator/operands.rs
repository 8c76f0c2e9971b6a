//! Meeting the constraints of one instruction.

use super::{Allocator, Move, registers_for};
use crate::backend::lir::*;
use crate::ir::Id;
use smallvec::SmallVec;

/// An operand that could stay in its slot is loaded if it is needed again within this distance, and there is room.
const SOON: u32 = 40;

impl Allocator<'_> {
    pub(super) fn place_operands(&mut self, instruction: u32) {
        let Instruction { node, destroys, stop, ref operands, .. } = self.lir.instructions[instruction as usize];
        let range = operands.start as usize..operands.end as usize;
        let mut operands: SmallVec<[Operand; 8]> = SmallVec::from_slice(&self.lir.operands[range.clone()]);
        self.pinned = destroys;
        if destroys != Registers::NONE {
            self.evacuate(destroys, &operands);
        }
        self.place_inputs(&mut operands);
        if destroys != Registers::NONE || operands.iter().any(|it| it.is_input() && is_fixed(it)) {
            self.copy_fixed_inputs(&operands);
            let destroyed = self.assignment.occupied().filter(|&(register, _)| destroys.contains(register));
            destroyed.for_each(|(register, _)| self.unbind(register));
            self.pinned = self.pinned.without(destroys);
        }
        let result = operands.iter().position(|it| it.role == Role::Result).map(|index| {
            let register = self.choose_result(operands[index], &operands);
            operands[index].location = Location::Register(register);
            (operands[index].value, register)
        });
        if stop != Stop::Never {
            self.take_stock(instruction, stop);
            if self.graph[node].op.may_collect() {
                self.forget_constants();
            }
        }
        if let Some((value, register)) = result {
            self.bind(value, register);
            self.info(value).frequency = self.cfg.frequency(self.block);
        }
        self.pinned = Registers::NONE;
        self.lir.operands[range].copy_from_slice(&operands);
    }

    /// Brings to safety what the destroyed registers hold. One that is only copied to a fixed register stays for now.
    fn evacuate(&mut self, destroys: Registers, operands: &[Operand]) {
        for (register, value) in self.assignment.occupied().filter(|&(register, _)| destroys.contains(register)) {
            let is_operand = operands.iter().any(|it| it.value == value && it.is_input() && !is_fixed(it));
            if !is_operand && (!self.outlives(value) || is_constant(self.graph, value)) {
                continue;
            }
            let is_worth_keeping = is_operand || !self.values[value.index()].is_stored || self.distance(value) < SOON;
            match self.free_register(self.lir.ty(value)).filter(|_| is_worth_keeping) {
                Some(other) => {
                    self.copy(value, Location::Register(other), Location::Register(register));
                    self.unbind(register);
                    self.bind(value, other);
                }
                None if is_operand => self.evict(register),
                None => self.store(value),
            }
        }
    }

    /// And the temporaries.
    fn place_inputs(&mut self, operands: &mut [Operand]) {
        for operand in operands.iter().filter(|it| it.is_input() && !is_fixed(it)) {
            if let Some(register) = self.values[operand.value.index()].register {
                self.pinned.insert(register);
            }
        }
        for operand in operands.iter_mut().filter(|it| it.constraint == Constraint::Register) {
            operand.location = Location::Register(match operand.role {
                Role::Input | Role::LateInput => self.load(operand.value),
                Role::Temporary => self.take_register(self.lir.ty(operand.value), None),
                Role::Result => continue,
            });
        }
        for operand in operands.iter_mut().filter(|it| it.is_input()) {
            let value = operand.value;
            operand.location = match (operand.constraint, self.location(value)) {
                (Constraint::Fixed(register), _) => Location::Register(register),
                (Constraint::RegisterOrSlot, Location::Constant(_)) => Location::Register(self.load(value)),
                (Constraint::RegisterOrSlot, Location::Slot(_))
                    if self.distance(value) <= SOON && self.free_register(self.lir.ty(value)).is_some() =>
                {
                    Location::Register(self.load(value))
                }
                (_, location) => location,
            };
        }
    }

    fn copy_fixed_inputs(&mut self, operands: &[Operand]) {
        let fixed = operands.iter().filter(|it| it.is_input() && is_fixed(it));
        let copy = |it: &Operand| Move {
            ty: self.lir.ty(it.value),
            to: it.location,
            from: self.location(it.value),
            stores: Id::NONE,
        };
        let moves = fixed.map(copy).collect();
        self.move_all(moves);
    }

    /// Takes the wanted register if that is free, or else that of a dying input.
    fn choose_result(&mut self, Operand { value, constraint, .. }: Operand, operands: &[Operand]) -> Register {
        if let Constraint::Fixed(register) = constraint {
            self.evict(register);
            return register;
        }
        let (ty, wanted) = (self.lir.ty(value), self.wanted_register(value));
        let is_late = |input: Id| operands.iter().any(|it| it.value == input && it.role == Role::LateInput);
        let dying =
            operands.iter().filter(|it| it.role == Role::Input && !self.outlives(it.value) && !is_late(it.value));
        let held = dying.filter_map(|it| self.values[it.value.index()].register);
        let mut reusable = held.filter(|register| registers_for(ty).contains(register));
        let reused = match reusable.clone().find(|&register| Some(register) == wanted) {
            None if wanted.is_none_or(|register| !self.is_free(register)) => reusable.next(),
            reused => reused,
        };
        reused.unwrap_or_else(|| self.take_register(ty, wanted))
    }

    /// They are made anew rather than tracked for the collector.
    fn forget_constants(&mut self) {
        for (register, value) in self.assignment.occupied() {
            if is_constant(self.graph, value) {
                self.unbind(register);
            }
        }
    }
}

fn is_fixed(operand: &Operand) -> bool {
    matches!(operand.constraint, Constraint::Fixed(_))
}
