//! The register allocator between blocks.
//!
//! The first edge to reach a block, which the layout makes a likely one, decides where the block finds its values.
//! Every other edge moves them there.

use super::Emitter;
use super::liveness::phi_inputs;
use super::registers::*;
use crate::ir::*;
use rjava_arch::operand::{Width::*, *};

/// Registers that a loop's header leaves empty when there are not enough for all.
const SPARE_REGISTERS: usize = 2;

#[derive(Clone, Copy)]
pub struct Move {
    pub ty: Ty,
    pub to: Location,
    pub from: Location,
}

impl Emitter<'_> {
    /// The current assignment, without what is dead in `to`.
    pub(super) fn assignment_for(&self, to: BlockId) -> Assignment {
        let is_live = |value: Id| self.liveness.live_in[to.index()].contains(value);
        Assignment {
            registers: self.assignment.registers.map(|value| if is_live(value) { value } else { Id::NONE }),
            stored: self.assignment.stored.iter().copied().filter(|&value| is_live(value)).collect(),
        }
    }

    /// What must happen on the edge from the current block, which ends in a `Goto`.
    pub(super) fn moves_to(&mut self, to: BlockId) -> Vec<Move> {
        let entry = self.entries[to.index()].take().unwrap_or_else(|| self.decide_entry(to));
        let (graph, edge) = (self.graph, self.graph.edge_index(self.block, to));
        let is_phi = |value: Id| graph[value].op == Op::Phi && graph[value].block == to;
        let source = |value: Id| if is_phi(value) { graph[value].inputs[edge] } else { value };
        let mut moves = Vec::new();
        for (register, value) in entry.occupied() {
            moves.push(Move {
                ty: graph[value].ty,
                to: Location::Register(register),
                from: self.location(source(value)),
            });
        }
        for &value in &entry.stored {
            let (to, from) = (self.slot(value), self.values[source(value).index()]);
            if !from.is_stored || from.slot != to.offset {
                moves.push(Move { ty: graph[value].ty, to: Location::Memory(to), from: self.location(source(value)) });
            }
        }
        moves.retain(|it| it.to != it.from);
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
            let is_empty = |&&it: &&Register| entry.registers.get(usize::from(it)) == Some(&Id::NONE);
            choices.iter().find(is_empty).map(|&register| entry.registers[usize::from(register)] = value).is_some()
        };
        wanted.retain(|&(value, source)| !place(value, &[self.values[source.index()].register]));
        wanted.retain(|&(value, _)| !place(value, &[self.wanted_register(value)]));
        wanted.retain(|&(value, _)| !place(value, registers_for(self.graph[value].ty)));
        entry.stored.extend(wanted.iter().filter(|(value, source)| value != source).map(|(phi, _)| phi));
        entry.occupied().for_each(|(register, value)| self.info(value).preferred = register);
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
            let (ty, is_phi) = (self.graph[value].ty, value != source);
            let (class, available) = (usize::from(ty.is_floating()), registers_for(ty).len());
            let is_tight = shape.first_call.is_some() || shape.pressure[class] as usize >= available;
            let is_used = first_use(value).is_some() || is_phi && !is_tight;
            let gets_register = is_used && (!is_tight || counts[class] < available - SPARE_REGISTERS);
            counts[class] += usize::from(gets_register);
            // Stored before the loop, an invariant can lose its register within it for free.
            if if is_phi { !gets_register } else { is_tight && !self.values[value.index()].is_stored } {
                entry.stored.push(value);
            }
            match self.register_of(value).filter(|_| !is_phi) {
                Some(register) if is_tight && !gets_register => entry.registers[usize::from(register)] = Id::NONE,
                None if gets_register => wanted.push((value, source)),
                _ => {}
            }
        }
        wanted
    }

    /// Does the moves as if all at once.
    pub(super) fn move_all(&mut self, mut moves: Vec<Move>) {
        moves.retain(|it| it.to != it.from);
        while !moves.is_empty() {
            if let Some(index) = moves.iter().position(|it| moves.iter().all(|other| other.from != it.to)) {
                let Move { ty, to, from } = moves.swap_remove(index);
                self.copy(ty, to, from);
                continue;
            }
            // Only cycles are left. The one that is opened here is finished before the next.
            let Move { ty, from: opened, .. } = moves[0];
            let involves_memory = moves.iter().any(|it| matches!(it.to, Location::Memory(_)));
            let parked = Location::Register(if involves_memory { FIRST_XMM + SCRATCH_XMM.0 } else { RAX.0 });
            self.copy(ty, parked, opened);
            moves.iter_mut().filter(|it| it.from == opened).for_each(|it| it.from = parked);
        }
    }

    /// Leaves the flags alone.
    pub(super) fn copy(&mut self, ty: Ty, to: Location, from: Location) {
        use Location::*;
        let (a, width) = (&mut self.a, ty.width());
        match (to, from) {
            _ if to == from => {}
            (Register(to @ ..FIRST_XMM), Register(from @ ..FIRST_XMM)) => a.mov(width, Reg(to), Reg(from)),
            (Register(to @ ..FIRST_XMM), Register(from)) => a.mov_from_xmm(width, Reg(to), as_xmm(from)),
            (Register(to @ ..FIRST_XMM), Memory(from)) => a.mov(width, Reg(to), from),
            (Register(to @ ..FIRST_XMM), Immediate(bits)) => {
                a.mov_imm(Reg(to), if width == W64 { bits } else { (bits as u32).into() });
            }
            (Register(to), Register(from @ ..FIRST_XMM)) => a.mov_to_xmm(width, as_xmm(to), Reg(from)),
            (Register(to), Register(from)) => a.copy_xmm(as_xmm(to), as_xmm(from)),
            (Register(to), Memory(from)) => a.mov_to_xmm(width, as_xmm(to), from),
            (Register(to), Immediate(0)) => a.clear_xmm(as_xmm(to)),
            (Memory(to), Register(from @ ..FIRST_XMM)) => a.store(width, to, Reg(from)),
            (Memory(to), Register(from)) => a.mov_from_xmm(width, to, as_xmm(from)),
            (Memory(to), Immediate(bits)) if bits == i64::from(bits as i32) => a.store_imm(width, to, bits as i32),
            _ => {
                self.copy(ty, Register(RAX.0), from);
                self.copy(ty, to, Register(RAX.0));
            }
        }
    }
}
