//! The register allocator: one scan over the laid-out blocks, in time linear in their size.
//!
//! A value's life is split wherever registers run out, and the value whose next use is farthest loses its register
//! (Braun and Hack, "Register spilling and live-range splitting for SSA-form programs"). The layout puts rare uses far
//! away, and likely paths come first and decide where values are at a merge. So stores and reloads fall on the paths
//! that need them, and a rare path pays for its own calls. A value that would be stored more often than it is made is
//! stored once, where it is made.
//!
//! States do not count as uses: a slot will do for them. `regalloc2` needs an operand for each of their values, and knows
//! no profile. On javac's methods it took three times as long, and its spills and reloads ran twice as often.

mod edges;
mod listing;
mod liveness;
mod operands;
mod registers;
mod slots;

pub use listing::Listing;

use super::Unit;
use super::lir::*;
use super::target::{GENERAL, VECTOR};
use crate::ir::*;
use liveness::{Liveness, STEP};
use registers::{Assignment, ValueInfo};
use slots::Slots;
use std::ops::Range;

/// What the allocator has decided, beside the locations of the operands.
#[derive(Default)]
pub struct Allocation {
    /// For each instruction.
    pub notes: Vec<Notes>,
    moves: Vec<Move>,
    in_registers: Vec<Held>,
    in_slots: Vec<Id>,
    /// For each value, or 0 if it has none.
    pub slots: Vec<i32>,
    /// The values that are stored just after the instruction that makes them, and nowhere else.
    is_stored_early: Vec<bool>,
    pub frame_bytes: u32,
}

#[derive(Clone, Default)]
pub struct Notes {
    moves: Range<u32>,
    in_registers: Range<u32>,
    in_slots: Range<u32>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub ty: Ty,
    pub to: Location,
    pub from: Location,
    /// The value, if this puts it into its slot and it is no phi.
    stores: Id,
}

/// A value in a register, where the code can stop.
#[derive(Clone, Copy)]
pub struct Held {
    pub value: Id,
    pub register: Register,
    is_stored: bool,
}

impl Allocation {
    /// In order.
    pub fn moves_before(&self, instruction: u32) -> impl Iterator<Item = Move> {
        let moves = part(&self.moves, &self.notes[instruction as usize].moves);
        moves.iter().copied().filter(|it| !self.is_stored_early[it.stores.index()])
    }

    pub fn move_after(&self, lir: &Lir, instruction: u32) -> Option<Move> {
        let &Operand { value, location, .. } = lir.result(instruction)?;
        let to = Location::Slot(self.slots[value.index()]);
        self.is_stored_early[value.index()].then(|| Move { ty: lir.ty(value), to, from: location, stores: value })
    }

    /// The live values in registers, where the instruction stops.
    pub fn in_registers(&self, instruction: u32) -> &[Held] {
        part(&self.in_registers, &self.notes[instruction as usize].in_registers)
    }

    /// The live values in slots there. Numbers may be left out.
    pub fn in_slots(&self, instruction: u32) -> impl Iterator<Item = Id> {
        let is_also_stored = |it: &&Held| !it.is_stored && self.is_stored_early[it.value.index()];
        let early = self.in_registers(instruction).iter().filter(is_also_stored).map(|it| it.value);
        part(&self.in_slots, &self.notes[instruction as usize].in_slots).iter().copied().chain(early)
    }
}

fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

/// 0 for general registers, and 1 for those of floating-point numbers and vectors.
fn class_of(ty: Ty) -> usize {
    usize::from(ty.is_floating() || ty.is_vector())
}

/// In the order in which they are handed out.
fn registers_for(ty: Ty) -> &'static [Register] {
    [GENERAL, VECTOR][class_of(ty)]
}

/// The frame's first `reserved_bytes` are taken.
pub fn allocate(unit: Unit<'_>, lir: &mut Lir, reserved_bytes: u32) -> Allocation {
    let (Unit { graph, cfg, layout, .. }, liveness) = (unit, Liveness::of(unit, lir));
    let mut allocator = Allocator {
        graph,
        cfg,
        liveness: &liveness,
        block: BlockId::ENTRY,
        position: 0,
        assignment: Assignment::EMPTY,
        entries: vec![None; graph.blocks.len()],
        values: vec![ValueInfo::UNPLACED; lir.types.len()],
        pinned: Registers::NONE,
        promised: Registers::NONE,
        slots: Slots::below(reserved_bytes),
        state_seen_in: vec![None; graph.states.len()],
        allocation: Allocation { notes: vec![Notes::default(); lir.instructions.len()], ..Allocation::default() },
        lir,
    };
    layout.order.iter().rev().for_each(|&block| allocator.note_wishes(block));
    allocator.entries[0] = Some(Assignment::EMPTY);
    layout.order.iter().for_each(|&block| allocator.block(block));
    let Allocator { values, slots, mut allocation, .. } = allocator;
    allocation.slots = values.iter().map(|it| it.slot).collect();
    allocation.is_stored_early = values.iter().map(|it| it.store_frequency > it.frequency).collect();
    allocation.frame_bytes = slots.frame_bytes();
    allocation
}

struct Allocator<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    lir: &'a mut Lir,
    liveness: &'a Liveness,
    block: BlockId,
    position: u32,

    assignment: Assignment,
    /// For each block that an edge has reached.
    entries: Vec<Option<Assignment>>,
    values: Vec<ValueInfo>,
    /// The registers that the current instruction uses.
    pinned: Registers,
    /// The registers that hold something at the current loop's header.
    promised: Registers,
    slots: Slots,
    state_seen_in: Vec<Option<BlockId>>,
    allocation: Allocation,
}

impl Allocator<'_> {
    /// Goes backwards, so a value's earliest fixed use has the last word, and its last use the first.
    fn note_wishes(&mut self, block: BlockId) {
        for (phi, input) in phi_inputs(self.graph, block) {
            self.values[input.index()].becomes = phi;
        }
        for &instruction in self.lir.blocks[block.index()].iter().rev() {
            let mut heir = self.lir.result(instruction).map(|result| result.value);
            for operand in self.lir.operands_of(instruction).iter().filter(|it| it.is_input()) {
                let (info, ty) = (&mut self.values[operand.value.index()], self.lir.ty(operand.value));
                let is_last_use = !std::mem::replace(&mut info.is_used, true) && info.becomes == Id::NONE;
                match operand.constraint {
                    Constraint::Fixed(register) if registers_for(ty).contains(&register) => {
                        info.preferred = Some(register);
                    }
                    _ if is_last_use && operand.role == Role::Input => {
                        let is_alike = |heir: &mut Id| class_of(self.lir.ty(*heir)) == class_of(ty);
                        info.becomes = heir.take_if(is_alike).unwrap_or(Id::NONE);
                    }
                    _ => {}
                }
            }
        }
    }

    fn block(&mut self, block: BlockId) {
        let entry = &mut self.entries[block.index()];
        let entry = if self.graph[block].predecessors.len() > 1 { entry.clone() } else { entry.take() };
        self.adopt(entry.expect("a block follows one of its predecessors"));
        let header = self.cfg.loop_of(block).and_then(|it| self.entries[self.cfg.loops[it].header.index()].as_ref());
        self.promised = header.iter().flat_map(|entry| entry.occupied()).map(|(register, _)| register).collect();
        (self.block, self.position) = (block, self.liveness.start[block.index()]);
        self.find_last_uses();
        let count = self.lir.blocks[block.index()].len();
        for index in 0..count {
            let (instruction, first_move) = (self.lir.blocks[block.index()][index], self.allocation.moves.len());
            self.place_operands(instruction);
            if index + 1 == count {
                self.leave_block();
            }
            self.allocation.notes[instruction as usize].moves = first_move as u32..self.allocation.moves.len() as u32;
            self.position += STEP;
        }
    }

    fn find_last_uses(&mut self) {
        let (graph, block) = (self.graph, self.block);
        for (index, &instruction) in self.lir.blocks[block.index()].iter().enumerate().rev() {
            let position = self.position + STEP * index as u32;
            let mut note = |value: Id, position: u32| {
                let last_use = &mut self.values[value.index()].last_use;
                *last_use = position.max(*last_use);
            };
            self.lir.inputs(instruction).for_each(|input| note(input, position));
            let is_call = self.lir.instructions[instruction as usize].stop == Stop::Call;
            let is_new = |link: &StateId| self.state_seen_in[link.index()].replace(block) != Some(block);
            let links = graph.chain(self.lir.state(graph, instruction)).take_while(is_new);
            links.flat_map(|link| &graph[link].values).for_each(|&value| note(value, position + u32::from(is_call)));
        }
    }

    /// Records where the live values are while the instruction stops.
    fn take_stock(&mut self, instruction: u32, stop: Stop) {
        let counts = |it: &Self, value| if stop == Stop::Call { it.outlives(value) } else { it.is_needed(value) };
        let (first_register, first_slot) = (self.allocation.in_registers.len(), self.allocation.in_slots.len());
        for (register, value) in self.assignment.occupied() {
            if counts(self, value) && !is_constant(self.graph, value) {
                let is_stored = self.values[value.index()].is_stored;
                self.allocation.in_registers.push(Held { value, register, is_stored });
            }
        }
        let mut stored = std::mem::take(&mut self.assignment.stored);
        stored.retain(|&value| {
            let is_needed = self.is_needed(value);
            self.info(value).is_stored = is_needed;
            if matches!(self.lir.ty(value), Ty::Ref | Ty::Address) && counts(self, value) {
                self.allocation.in_slots.push(value);
            }
            is_needed
        });
        self.assignment.stored = stored;
        let Allocation { notes, in_registers, in_slots, .. } = &mut self.allocation;
        notes[instruction as usize].in_registers = first_register as u32..in_registers.len() as u32;
        notes[instruction as usize].in_slots = first_slot as u32..in_slots.len() as u32;
    }
}
