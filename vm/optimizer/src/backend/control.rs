//! Comparisons, branches, guards and polls.

use super::Emitter;
use super::registers::{Location, SCRATCH_XMM};
use crate::ir::*;
use crate::runtime::tables::Action;
use rjava_arch::assembler::{Alu, Label};
use rjava_arch::convention::{ENTRY_LIMIT, PENDING_EXCEPTION};
use rjava_arch::operand::{Width::*, *};
use rjava_runtime::vm;

/// How a block ends: on a condition to one block, otherwise to another.
#[derive(Clone, Copy)]
pub struct Exit {
    conditional: Option<(Cond, BlockId)>,
    otherwise: BlockId,
}

impl Emitter<'_> {
    /// Sets the flags, and returns how they show that the condition holds.
    pub(super) fn compare(&mut self, condition: Condition, a: Id, b: Id) -> Cond {
        let width = self.graph[a].ty.width();
        let holds = match condition.test {
            Test::Equal => self.compare_integers(a, b, Cond::Equal, Cond::Equal),
            Test::Less => self.compare_integers(a, b, Cond::Less, Cond::Greater),
            Test::Below => self.compare_integers(a, b, Cond::Below, Cond::Above),
            Test::Disjoint => {
                let left = self.operand(a);
                match self.immediate(b) {
                    Some(mask) => self.a.test_imm(width, left, mask),
                    None => {
                        let right = self.gpr(b);
                        self.a.test(width, left, right);
                    }
                }
                Cond::Equal
            }
            Test::FloatEqual => {
                let (left, right) = (self.xmm(a), self.operand(b));
                self.a.copy_xmm(SCRATCH_XMM, left);
                self.a.mask_if_equal(width, SCRATCH_XMM, right);
                self.a.mov_from_xmm(W32, RAX, SCRATCH_XMM);
                self.a.test(W32, RAX, RAX);
                Cond::NotEqual
            }
            // NaN reads as "below", so the operands are swapped.
            Test::FloatLess | Test::FloatLessOrEqual => {
                let (right, left) = (self.xmm(b), self.operand(a));
                self.a.compare_unordered(width, right, left);
                if condition.test == Test::FloatLess { Cond::Above } else { Cond::AboveOrEqual }
            }
            Test::Subtype => self.test_subtype(a, b),
            Test::Overflows(op) => {
                let (right, left) = (self.operand(b), self.location(a));
                self.copy(self.graph[a].ty, Location::Register(RAX.0), left);
                match op {
                    Binary::Mul => self.a.imul(width, RAX, right),
                    _ => self.a.alu(if op == Binary::Add { Alu::Add } else { Alu::Sub }, width, RAX, right),
                }
                Cond::Overflow
            }
        };
        if condition.holds { holds } else { holds.negated() }
    }

    fn compare_integers(&mut self, a: Id, b: Id, holds: Cond, holds_if_swapped: Cond) -> Cond {
        let width = self.graph[a].ty.width();
        match (self.immediate(a), self.immediate(b)) {
            (Some(_), None) => return self.compare_integers(b, a, holds_if_swapped, holds),
            (_, Some(constant)) => match self.operand(a) {
                Rm::Register(register) if constant == 0 => self.a.test(width, Reg(register), Reg(register)),
                left => self.a.alu_imm(Alu::Cmp, width, left, constant),
            },
            _ if self.register_of(a).is_none() && self.register_of(b).is_some() => {
                return self.compare_integers(b, a, holds_if_swapped, holds);
            }
            _ => {
                let (left, right) = (self.gpr(a), self.operand(b));
                self.a.alu(Alu::Cmp, width, left, right);
            }
        }
        holds
    }

    pub(super) fn guard(&mut self, id: Id, condition: Condition, trap: Trap) {
        let inputs = &self.graph[id].inputs;
        let holds = self.compare(condition, inputs[0], inputs[1]);
        let failure = self.slow_path(id, Action::Trap(trap), None);
        self.a.jump_if(holds.negated(), failure);
    }

    pub(super) fn poll(&mut self, id: Id) {
        if self.graph[id].op == Op::Poll {
            let slow = self.slow_path(id, Action::Poll, Some(self.labels[self.block.index()]));
            self.polls.insert(self.block, slow);
        } else {
            let resume = self.a.label();
            let slow = self.slow_path(id, Action::Entry, Some(resume));
            self.test_poll();
            self.a.jump_if(Cond::Below, slow);
            self.a.bind(resume);
        }
    }

    /// Unlike a comparison of the poll word with zero, this fuses with its branch. Under stress it always fails.
    fn test_poll(&mut self) {
        match vm().options.flags.stress_deopt {
            0 => self.a.alu(Alu::Cmp, W64, RSP, ENTRY_LIMIT),
            _ => self.a.alu_imm(Alu::Cmp, W64, RSP, -1),
        }
    }

    pub(super) fn branch(&mut self, id: Id) {
        let (node, successors) = (&self.graph[id], &self.graph[self.block].successors);
        let mut conditional = None;
        match node.op {
            Op::Goto => {
                let moves = self.moves_to(successors[0]);
                self.move_all(moves);
                if let Some(&slow) = self.polls.get(&successors[0]) {
                    // The poll's branch is the one that closes the loop.
                    self.test_poll();
                    self.a.jump_if(Cond::AboveOrEqual, self.labels[successors[0].index()]);
                    return self.a.jump(slow);
                }
            }
            Op::If(condition) => {
                conditional = Some((self.compare(condition, node.inputs[0], node.inputs[1]), successors[1]))
            }
            Op::Jump(table) => self.jump_through(node.inputs[0], &self.graph.tables.jumps[table as usize]),
            _ => {}
        }
        if node.op != Op::Goto {
            successors.iter().for_each(|&next| self.entries[next.index()] = Some(self.assignment_for(next)));
        }
        if !matches!(node.op, Op::Jump(_)) {
            let conditional = conditional.map(|(holds, if_not)| (holds.negated(), if_not));
            self.pending_jump = Some(Exit { conditional, otherwise: successors[0] });
        }
    }

    fn jump_through(&mut self, key: Id, table: &[u32]) {
        let (key, successors) = (self.gpr(key), &self.graph[self.block].successors);
        let targets: Vec<Label> = table.iter().map(|&next| self.labels[successors[next as usize].index()]).collect();
        let start = self.defer(move |e| targets.into_iter().for_each(|target| e.a.address_word(target)));
        self.a.mov_label(RAX, start);
        self.a.mov(W32, RAX, Mem::indexed(RAX, key, 2, 0));
        self.a.jump_indirect(RAX);
    }

    /// Leaves out the current block if it would be nothing but a jump.
    pub(super) fn bypass(&mut self) -> bool {
        let (block, graph) = (self.block, self.graph);
        let (&[only], &[to]) = (&graph[block].nodes[..], &graph[block].successors[..]) else { return false };
        if graph[only].op != Op::Goto
            || graph.is_loop_header(to)
            || block == BlockId::ENTRY
            || !self.moves_to(to).is_empty()
        {
            return false;
        }
        self.a.alias(self.labels[block.index()], self.labels[to.index()]);
        if let Some(Exit { conditional, otherwise }) = &mut self.pending_jump {
            let targets = conditional.iter_mut().map(|(_, target)| target).chain([otherwise]);
            targets.filter(|target| **target == block).for_each(|target| *target = to);
        }
        true
    }

    /// Ends the previous block, now that `next` is known to follow it.
    pub(super) fn flush_jump(&mut self, next: Option<BlockId>) {
        let Some(Exit { conditional, mut otherwise }) = self.pending_jump.take() else { return };
        if let Some((mut condition, mut target)) = conditional {
            let is_likelier = |a: BlockId, b: BlockId| self.cfg.frequency(a) > self.cfg.frequency(b);
            if Some(target) == next || Some(otherwise) != next && is_likelier(otherwise, target) {
                (condition, target, otherwise) = (condition.negated(), otherwise, target);
            }
            self.a.jump_if(condition, self.labels[target.index()]);
        }
        if Some(otherwise) != next {
            self.a.jump(self.labels[otherwise.index()]);
        }
    }

    pub(super) fn align_if_hot_loop(&mut self) {
        let it = self.cfg.loop_of(self.block).map(|index| &self.cfg.loops[index]);
        if let Some(it) = it.filter(|it| it.header == self.block && it.is_innermost) {
            match self.cfg.iterations(it) {
                24.0.. => self.a.align(32),
                6.0.. => self.a.align(16),
                _ => {}
            }
        }
    }

    pub(super) fn exit(&mut self, id: Id) {
        let node = &self.graph[id];
        if let Some(&value) = node.inputs.first() {
            let to = if node.op == Op::Throw { Location::Memory(PENDING_EXCEPTION) } else { Location::Register(RAX.0) };
            let from = self.location(value);
            self.copy(self.graph[value].ty, to, from);
        }
        match node.op {
            Op::Return => {
                self.a.leave();
                self.a.ret();
            }
            Op::Throw => {
                self.a.leave();
                self.a.jump(vm().stubs.throw_pending);
            }
            Op::Deoptimize(trap) => {
                let site = self.describe(id, Action::Trap(trap));
                self.call_slow_path(site);
            }
            _ => self.a.trap(),
        }
    }
}
