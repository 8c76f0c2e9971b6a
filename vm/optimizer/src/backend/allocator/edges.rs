//! The allocator between blocks.
//!
//! The first edge to reach a block, which the layout makes a likely one, decides where the block finds its values.
//! Every other edge moves them there.

use super::registers::Assignment;
use super::{Allocator, Move, class_of, registers_for};
use crate::backend::lir::*;
use crate::backend::target::SCRATCH;
use crate::ir::*;

/// Registers that a loop's header leaves empty when there are not enough for all.
const SPARE_REGISTERS: usize = 2;

impl Allocator<'_> {
    /// At the current block's terminator.
    pub(super) fn leave_block(&mut self) {
        let successors = &self.graph[self.block].successors;
        if self.graph[self.graph.terminator(self.block)].op == Op::Goto {
            let moves = self.moves_to(successors[0]);
            self.move_all(moves);
        } else {
            successors.iter().for_each(|&next| self.entries[next.index()] = Some(self.assignment_for(next)));
        }
    }

    /// The current assignment, without what is dead in `to`.
    fn assignment_for(&self, to: BlockId) -> Assignment {
        let is_live = |value: Id| value != Id::NONE && self.liveness.live_in[to.index()].contains(value);
        Assignment {
            registers: self.assignment.registers.map(|value| if is_live(value) { value } else { Id::NONE }),
            stored: self.assignment.stored.iter().copied().filter(|&value| is_live(value)).collect(),
        }
    }

    fn moves_to(&mut self, to: BlockId) -> Vec<Move> {
        let entry = self.entries[to.index()].take().unwrap_or_else(|| self.decide_entry(to));
        let (graph, edge) = (self.graph, self.graph.edge_index(self.block, to));
        let as_phi = |value: Id| graph.nodes.get(value.index()).filter(|it| it.op == Op::Phi && it.block == to);
        let mut moves = Vec::new();
        for (register, value) in entry.occupied() {
            let from = self.location(as_phi(value).map_or(value, |phi| phi.inputs[edge]));
            moves.push(Move { ty: self.lir.ty(value), to: Location::Register(register), from, stores: Id::NONE });
        }
        for &value in &entry.stored {
            if let Some(phi) = as_phi(value) {
                let (to, source) = (self.slot(value), self.values[phi.inputs[edge].index()]);
                if !source.is_stored || Location::Slot(source.slot) != to {
                    moves.push(Move { ty: phi.ty, to, from: self.location(phi.inputs[edge]), stores: Id::NONE });
                }
            } else if !self.values[value.index()].is_stored {
                moves.push(self.storing(value));
            }
        }
        self.entries[to.index()] = Some(entry);
        moves
    }

    fn decide_entry(&mut self, to: BlockId) -> Assignment {
        let mut entry = self.assignment_for(to);
        let mut wanted: Vec<(Id, Id)> = phi_inputs(self.graph, self.block).collect();
        if let Some(index) = self.cfg.loop_of(to).filter(|_| self.graph.is_loop_header(to)) {
            wanted = self.prepare_for_loop(index, &mut entry, wanted);
        }
        let mut place = |value: Id, choices: &[Register]| {
            let empty = choices.iter().find(|&&it| entry.registers[usize::from(it)] == Id::NONE);
            empty.map(|&register| entry.registers[usize::from(register)] = value).is_some()
        };
        wanted.retain(|&(value, source)| !place(value, self.values[source.index()].register.as_slice()));
        wanted.retain(|&(value, _)| !place(value, self.wanted_register(value).as_slice()));
        wanted.retain(|&(value, _)| !place(value, registers_for(self.lir.ty(value))));
        entry.stored.extend(wanted.iter().filter(|(value, source)| value != source).map(|(phi, _)| phi));
        entry.occupied().for_each(|(register, value)| self.info(value).preferred = Some(register));
        entry
    }

    /// Returns the values that should be given registers, each with its source.
    fn prepare_for_loop(&self, index: usize, entry: &mut Assignment, phis: Vec<(Id, Id)>) -> Vec<(Id, Id)> {
        let (shape, header) = (&self.liveness.loops[index], self.cfg.loops[index].header);
        let invariants = self.liveness.live_in[header.index()].iter().map(|value| (value, value));
        let horizon = shape.first_call.unwrap_or(shape.end);
        let first_use = |value: Id| self.liveness.next_use(value, shape.start).filter(|&position| position <= horizon);
        let mut candidates: Vec<(Id, Id)> = phis.into_iter().chain(invariants).collect();
        // A phi that loses its register costs a store in each round as well as a load.
        candidates
            .sort_by_cached_key(|&(value, source)| (first_use(value).is_none(), value == source, first_use(value)));
        let (mut wanted, mut counts) = (Vec::new(), [0; 2]);
        for (value, source) in candidates {
            let (ty, is_phi, info) = (self.lir.ty(value), value != source, &self.values[value.index()]);
            let (class, available) = (class_of(ty), registers_for(ty).len());
            let is_tight = shape.first_call.is_some() || shape.pressure[class] as usize >= available;
            let is_used = first_use(value).is_some() || is_phi && !is_tight;
            let gets_register = is_used && (!is_tight || counts[class] < available - SPARE_REGISTERS);
            counts[class] += usize::from(gets_register);
            // Stored before the loop, an invariant can lose its register within it for free.
            let needs_slot = if is_phi { !gets_register } else { is_tight && !info.is_stored };
            if needs_slot {
                entry.stored.push(value);
            }
            match info.register.filter(|_| !is_phi) {
                Some(register) if is_tight && !gets_register => entry.registers[usize::from(register)] = Id::NONE,
                None if gets_register => wanted.push((value, source)),
                _ => {}
            }
        }
        wanted
    }

    /// Adds moves that have the effect of these, done all at once.
    pub(super) fn move_all(&mut self, mut moves: Vec<Move>) {
        moves.retain(|it| it.to != it.from);
        while !moves.is_empty() {
            if let Some(index) = moves.iter().position(|it| moves.iter().all(|other| other.from != it.to)) {
                self.allocation.moves.push(moves.swap_remove(index));
                continue;
            }
            // Only cycles are left. The one that is opened here is finished before the next.
            let Move { ty, from: opened, .. } = moves[0];
            // A move between slots goes through the general scratch register.
            let involves_slots = moves.iter().any(|it| matches!(it.to, Location::Slot(_)));
            let parked = Location::Register(SCRATCH[class_of(ty).max(involves_slots.into())]);
            self.allocation.moves.push(Move { ty, to: parked, from: opened, stores: Id::NONE });
            moves.iter_mut().filter(|it| it.from == opened).for_each(|it| it.from = parked);
        }
    }
}
