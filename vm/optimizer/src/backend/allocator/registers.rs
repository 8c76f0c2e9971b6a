//! Which value is in which register, and which one must give way.

use super::{Allocator, Move, registers_for};
use crate::backend::lir::*;
use crate::ir::{Id, Ty};

/// Farther than any use within the current loop.
const BEYOND: u32 = 1 << 28;
/// How many values ahead a wish for a register is looked for.
const LONGEST_LINE: usize = 8;

/// Where the live values are. One can be in a register and in its slot.
#[derive(Clone)]
pub struct Assignment {
    pub registers: [Id; 32],
    pub stored: Vec<Id>,
}

impl Assignment {
    pub const EMPTY: Assignment = Assignment { registers: [Id::NONE; 32], stored: Vec::new() };

    pub fn occupied(&self) -> impl Iterator<Item = (Register, Id)> + use<> {
        (0..).zip(self.registers).filter(|&(_, value)| value != Id::NONE)
    }
}

#[derive(Clone, Copy)]
pub struct ValueInfo {
    pub register: Option<Register>,
    pub is_stored: bool,
    /// 0 until it has one.
    pub slot: i32,
    /// Where it is wanted: by a fixed operand, or by a block that the code will jump back to.
    pub preferred: Option<Register>,
    /// A phi that takes it, or a result that can take its register.
    pub becomes: Id,
    pub is_used: bool,
    /// The position of its last use in the block that last used it.
    pub last_use: u32,
    /// How often an instruction makes it, and how often it is put into its slot.
    pub frequency: f32,
    pub store_frequency: f32,
}

impl ValueInfo {
    pub const UNPLACED: ValueInfo = ValueInfo {
        register: None,
        is_stored: false,
        slot: 0,
        preferred: None,
        becomes: Id::NONE,
        is_used: false,
        last_use: 0,
        frequency: f32::INFINITY,
        store_frequency: 0.0,
    };
}

impl Allocator<'_> {
    pub(super) fn info(&mut self, value: Id) -> &mut ValueInfo {
        &mut self.values[value.index()]
    }

    /// Whether the current instruction or a later one may use the value.
    pub(super) fn is_needed(&self, value: Id) -> bool {
        self.values[value.index()].last_use >= self.position || self.is_live_out(value)
    }

    pub(super) fn outlives(&self, value: Id) -> bool {
        self.values[value.index()].last_use > self.position || self.is_live_out(value)
    }

    fn is_live_out(&self, value: Id) -> bool {
        self.liveness.live_out[self.block.index()].contains(value)
    }

    /// The cheapest place to get the value from.
    pub(super) fn location(&self, value: Id) -> Location {
        match self.values[value.index()] {
            ValueInfo { register: Some(register), .. } => Location::Register(register),
            ValueInfo { is_stored: true, slot, .. } => Location::Slot(slot),
            _ => {
                assert!(is_constant(self.graph, value), "{value:?} is nowhere in {:?}", self.block);
                Location::Constant(value)
            }
        }
    }

    /// The value in a register, which is pinned until the instruction ends.
    pub(super) fn load(&mut self, value: Id) -> Register {
        self.values[value.index()].register.unwrap_or_else(|| {
            let from = self.location(value);
            let register = self.take_register(self.lir.ty(value), self.wanted_register(value));
            self.copy(value, Location::Register(register), from);
            self.bind(value, register);
            register
        })
    }

    pub(super) fn wanted_register(&self, value: Id) -> Option<Register> {
        let next = |it: &Id| Some(self.values[it.index()].becomes).filter(|&heir| heir != Id::NONE);
        std::iter::successors(Some(value), next).take(LONGEST_LINE).find_map(|it| self.values[it.index()].preferred)
    }

    pub(super) fn is_free(&self, register: Register) -> bool {
        let occupant = self.assignment.registers[usize::from(register)];
        !self.pinned.contains(register) && (occupant == Id::NONE || !self.is_needed(occupant))
    }

    /// Keeps clear, if it can, of the registers that the loop's next round will want.
    pub(super) fn free_register(&self, ty: Ty) -> Option<Register> {
        let mut free = registers_for(ty).iter().copied().filter(|&register| self.is_free(register));
        free.clone().find(|&register| !self.promised.contains(register)).or_else(|| free.next())
    }

    /// An empty, pinned register.
    pub(super) fn take_register(&mut self, ty: Ty, wanted: Option<Register>) -> Register {
        let wanted = wanted.filter(|&register| self.is_free(register));
        let register = wanted.or_else(|| self.free_register(ty)).unwrap_or_else(|| {
            let unpinned = registers_for(ty).iter().copied().filter(|&register| !self.pinned.contains(register));
            let dispensability = |&register: &Register| {
                let value = self.assignment.registers[usize::from(register)];
                let is_cheap = self.values[value.index()].is_stored || is_constant(self.graph, value);
                self.distance(value) << u32::from(is_cheap)
            };
            unpinned.max_by_key(dispensability).expect("no instruction pins every register")
        });
        self.evict(register);
        self.pinned.insert(register);
        register
    }

    /// How far off the value's next use after this instruction is.
    pub(super) fn distance(&self, value: Id) -> u32 {
        let (here, next) = (self.position, self.liveness.next_use(value, self.position + 1));
        let Some(index) = self.cfg.loop_of(self.block).filter(|&index| here <= self.liveness.loops[index].end) else {
            return next.map_or(2 * BEYOND, |next| next - here);
        };
        let shape = &self.liveness.loops[index];
        let is_invariant = || self.liveness.live_in[self.cfg.loops[index].header.index()].contains(value);
        match (next, self.liveness.next_use(value, shape.start)) {
            (Some(next), _) if next <= shape.end => next - here,
            (_, Some(first)) if first <= here && is_invariant() => shape.end - here + first - shape.start,
            _ => next.map_or(2 * BEYOND, |next| BEYOND + next - here),
        }
    }

    pub(super) fn evict(&mut self, register: Register) {
        let value = self.assignment.registers[usize::from(register)];
        if value != Id::NONE && self.is_needed(value) {
            self.store(value);
        }
        self.unbind(register);
    }

    /// Makes sure that the value survives the loss of its register.
    pub(super) fn store(&mut self, value: Id) {
        if !self.values[value.index()].is_stored && !is_constant(self.graph, value) {
            let store = self.storing(value);
            self.allocation.moves.push(store);
            self.info(value).is_stored = true;
            self.assignment.stored.push(value);
        }
    }

    /// The move that puts a value from its register into its slot, counted as made.
    pub(super) fn storing(&mut self, value: Id) -> Move {
        self.info(value).store_frequency += self.cfg.frequency(self.block);
        Move { ty: self.lir.ty(value), to: self.slot(value), from: self.location(value), stores: value }
    }

    pub(super) fn slot(&mut self, value: Id) -> Location {
        if self.values[value.index()].slot == 0 {
            self.info(value).slot = self.slots.take(self.lir.ty(value), self.liveness.spans[value.index()]);
        }
        Location::Slot(self.values[value.index()].slot)
    }

    pub(super) fn copy(&mut self, value: Id, to: Location, from: Location) {
        self.allocation.moves.push(Move { ty: self.lir.ty(value), to, from, stores: Id::NONE });
    }

    pub(super) fn bind(&mut self, value: Id, register: Register) {
        self.unbind(register);
        self.assignment.registers[usize::from(register)] = value;
        self.info(value).register = Some(register);
    }

    pub(super) fn unbind(&mut self, register: Register) {
        let value = std::mem::replace(&mut self.assignment.registers[usize::from(register)], Id::NONE);
        self.info(value).register = None;
    }

    pub(super) fn adopt(&mut self, assignment: Assignment) {
        (0..32).for_each(|register| self.unbind(register));
        self.assignment.stored.iter().for_each(|value| self.values[value.index()].is_stored = false);
        assignment.stored.iter().for_each(|value| self.values[value.index()].is_stored = true);
        assignment.occupied().for_each(|(register, value)| self.info(value).register = Some(register));
        self.assignment = assignment;
    }
}
