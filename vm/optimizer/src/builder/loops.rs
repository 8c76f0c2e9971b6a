//! Opening and closing loops, and parsing their first iterations on their own where that tells more.
//!
//! Within a loop the parser knows nothing of memory, or of what the loop assigns. So an iteration is peeled if the
//! profile has never seen a second, as when a lost race is retried, and for as long as the loop walks along objects
//! that are new or constant, as a stream does along its stages.

use super::inlining::MOST_NODES;
use super::shape::BytecodeLoop;
use super::{Parser, Result};
use crate::editor::Effects;
use crate::ir::*;
use crate::tiering::Stage;
use fixedbitset::FixedBitSet;
use rjava_classfile::Kind;
use rjava_classfile::bytecode::{self, Instruction};
use smallvec::SmallVec;

const MOST_PEELED_ITERATIONS: u32 = 12;
/// For the whole compilation, since the copies of nested loops multiply.
const MOST_LOOP_COPIES: usize = 64;
/// In bytes of bytecode.
const LARGEST_WALKING_LOOP: u32 = 100;

pub(super) struct OpenLoop {
    block: usize,
    header: BlockId,
    /// The slots that have phis.
    slots: Vec<usize>,
    locks: SmallVec<[Id; 2]>,
    nested_locks: u32,
}

impl Parser<'_, '_, '_> {
    /// Parses the whole loop, whose entries have been merged.
    pub(super) fn parse_loop(&mut self, it: &BytecodeLoop) -> Result {
        let outer = self.iteration;
        if self.peel(it)? {
            let open = self.open_loop(it);
            self.parse_iteration(it)?;
            self.close_loop(open)?;
        }
        self.iteration = outer;
        Ok(())
    }

    /// Whether the loop may go on after that.
    fn peel(&mut self, it: &BytecodeLoop) -> Result<bool> {
        let mut walked = Vec::new();
        for number in 0..MOST_PEELED_ITERATIONS {
            let next = self.known_link(it).filter(|link| !walked.contains(link));
            let is_spent = self.b.loop_copies >= MOST_LOOP_COPIES || self.nodes() >= MOST_NODES;
            if is_spent || next.is_none() && (number > 0 || self.may_repeat(it)) {
                break;
            }
            walked.extend(next);
            let exits = self.exit_count(it);
            self.parse_iteration(it)?;
            self.iteration = self.iteration.wrapping_add(1 + it.header as u32 * MOST_PEELED_ITERATIONS);
            if !self.merge_arrivals(it.header)? {
                return Ok(false);
            }
            self.b.loop_copies += 1;
            self.offer_checkpoint(self.shape.blocks[it.header].start);
            if self.exit_count(it) > exits {
                break;
            }
        }
        Ok(true)
    }

    fn parse_iteration(&mut self, it: &BytecodeLoop) -> Result {
        self.parse_instructions(it.header)?;
        it.blocks.ones().skip(1).try_for_each(|block| self.parse_block(block))
    }

    /// The variable that the header examines first, if the loop changes it and it now holds a new or constant object.
    fn known_link(&self, it: &BytecodeLoop) -> Option<Id> {
        let first = bytecode::decode(self.code.bytes, self.shape.blocks[it.header].start).0;
        let Instruction::Load(Kind::Reference, local) = first else { return None };
        let bytes = || it.blocks.ones().map(|block| self.shape.blocks[block].length());
        let value = self.frame.slots[usize::from(local)];
        let is_worthwhile = self.b.stage != Stage::Quick
            && it.assigned_locals.contains(local.into())
            && matches!(self.b.e.graph[value].op, Op::New(_) | Op::Object(_) | Op::Constant(0))
            && bytes().sum::<u32>() <= LARGEST_WALKING_LOOP;
        is_worthwhile.then_some(value)
    }

    /// How many paths have left the loop, or wait beyond it.
    fn exit_count(&self, it: &BytecodeLoop) -> usize {
        it.blocks.zeroes().map(|block| self.arrivals[block].len()).sum::<usize>() + self.returns.len()
    }

    /// Whether a back edge can be reached without a branch that will be left out.
    fn may_repeat(&self, it: &BytecodeLoop) -> bool {
        let mut reached = FixedBitSet::with_capacity(self.shape.blocks.len());
        reached.insert(it.header);
        for number in it.blocks.ones() {
            let block = &self.shape.blocks[number];
            if !reached.contains(number) {
                continue;
            }
            let is_taken = self.ways_taken(block);
            for &next in block.successors.iter().filter(|&&next| is_taken(self.shape.blocks[next].start)) {
                if next == it.header {
                    return true;
                }
                reached.insert(next);
            }
        }
        false
    }

    fn open_loop(&mut self, it: &BytecodeLoop) -> OpenLoop {
        self.bci = self.shape.blocks[it.header].start;
        let header = self.b.e.open_loop(&Effects::unknown());
        let varies = |slot: usize| slot >= self.code.max_locals.into() || it.assigned_locals.contains(slot);
        let slots: Vec<usize> =
            (0..self.frame.slots.len()).filter(|&it| self.frame.slots[it] != Id::NONE && varies(it)).collect();
        for &slot in &slots {
            let (graph, value) = (&mut self.b.e.graph, &mut self.frame.slots[slot]);
            *value = graph.add_phi(header, graph[*value].ty, &[*value]);
            self.expect_same_species(self.frame.slots[slot]);
        }
        let state = self.state_at(self.bci, self.frame.slots.len());
        self.b.e.effect(Op::Poll, &[], Some(state));
        self.count_iteration();
        OpenLoop {
            block: it.header,
            header,
            slots,
            locks: self.frame.locks.clone(),
            nested_locks: self.frame.nested_locks,
        }
    }

    fn close_loop(&mut self, open: OpenLoop) -> Result {
        if self.merge_arrivals(open.block)? {
            // Locks have no phis: the body has been parsed for the objects that were held on entry.
            if self.frame.locks != open.locks || self.frame.nested_locks != open.nested_locks {
                return Err(self.unbalanced());
            }
            let graph = &self.b.e.graph;
            let carried = |(&slot, &phi): (&usize, &Id)| {
                let value = self.frame.slots[slot];
                // An operand may come back with another type. The verifier then lets nothing use it.
                if graph[value].ty == graph[phi].ty { value } else { phi }
            };
            let values: Vec<Id> = open.slots.iter().zip(&graph[open.header].phis).map(carried).collect();
            self.bci = self.shape.blocks[open.block].start;
            self.check_species(open.header, &values);
            self.b.e.close_loop(open.header, &values);
        }
        Ok(())
    }
}
