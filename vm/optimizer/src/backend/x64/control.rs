//! Branches, guards, polls and exits.

use super::emitter::Emitter;
use super::moves::Storage;
use super::selector::Selector;
use crate::backend::lir::Stop;
use crate::ir::*;
use crate::runtime::tables::Action;
use rjava_arch::assembler::{Alu, Label};
use rjava_arch::convention::{ENTRY_LIMIT, PENDING_EXCEPTION};
use rjava_arch::operand::{Width::*, *};
use rjava_runtime::vm;

impl<'g> Selector<'g, '_> {
    pub fn guard(&mut self, id: Id, condition: Condition, trap: Trap) {
        let inputs = &self.graph[id].inputs;
        let compare = self.comparison(condition, inputs[0], inputs[1]);
        self.stops(Stop::SlowPath);
        self.emit(move |e| {
            let holds = compare(e);
            let failure = e.slow_path(Action::Trap(trap), None);
            e.a.jump_if(holds.negated(), failure);
        });
    }

    /// The latch has the test. A poll without a state only marks its loop.
    pub fn loop_poll(&mut self, id: Id) {
        if self.graph[id].state.is_none() {
            return self.emit(|_| {});
        }
        self.stops(Stop::SlowPath);
        self.emit(|e| {
            if !e.polls.contains_key(&e.block) {
                let slow = e.slow_path(Action::Poll, Some(e.label(e.block)));
                e.polls.insert(e.block, slow);
            }
        });
    }

    pub fn entry_poll(&mut self) {
        self.stops(Stop::SlowPath);
        self.emit(|e| {
            let resume = e.a.label();
            let slow = e.slow_path(Action::Entry, Some(resume));
            e.test_poll();
            e.a.jump_if(Cond::Below, slow);
            e.a.bind(resume);
        });
    }

    pub fn goto(&mut self) {
        self.emit(|e| {
            let target = e.successor(0);
            if !e.closes_polled_loop(e.block, target) {
                return e.go_to(target);
            }
            e.test_poll();
            if e.may_repeat_dispatch() {
                e.a.jump_if(Cond::Below, e.polls[&target]);
                return e.go_to(target);
            }
            // The poll's branch is the one that closes the loop.
            e.a.jump_if(Cond::AboveOrEqual, e.label(target));
            e.a.jump(e.polls[&target]);
        });
    }

    pub fn branch(&mut self, id: Id, condition: Condition) {
        let (inputs, successors) = (&self.graph[id].inputs, &self.graph[self.block].successors);
        let is_likely = self.graph[successors[0]].odds > self.graph[successors[1]].odds;
        let compare = self.comparison(condition, inputs[0], inputs[1]);
        self.emit(move |e| {
            let (holds, yes, no) = (compare(e), e.successor(0), e.successor(1));
            let jumps_if_it_holds = Some(no) == e.next || Some(yes) != e.next && is_likely;
            let (jumps, target, other) = if jumps_if_it_holds { (holds, yes, no) } else { (holds.negated(), no, yes) };
            e.a.jump_if(jumps, e.label(target));
            e.go_to(other);
        });
    }

    pub fn jump_through(&mut self, key: Id, table: &'g [u32]) {
        let key = self.register(key);
        self.emit(move |e| {
            let start = e.jump_tables.get(&e.block).copied().unwrap_or_else(|| {
                let targets: Vec<Label> = table.iter().map(|&number| e.label(e.successor(number as usize))).collect();
                e.defer(move |e| targets.into_iter().for_each(|target| e.a.address_word(target)))
            });
            e.jump_tables.insert(e.block, start);
            e.a.mov(W32, RAX, Mem::scaled(e.reg(key), 2, 0));
            e.a.refer_back(start);
            e.a.jump_indirect(RAX);
        });
    }

    /// A `Return` or `Throw`.
    pub fn exit(&mut self, id: Id) {
        let node = &self.graph[id];
        let (value, throws) = (node.inputs.first().map(|&value| self.anywhere(value)), node.op == Op::Throw);
        self.emit(move |e| {
            if let Some(value) = value {
                e.fetch(if throws { Storage::Memory(PENDING_EXCEPTION) } else { Storage::General(RAX) }, value);
            }
            e.clear_upper_halves();
            e.a.leave();
            if throws { e.a.jump(vm().stubs.throw_pending) } else { e.a.ret() }
        });
    }

    pub fn deoptimize(&mut self, trap: Trap) {
        self.stops(Stop::SlowPath);
        self.emit(move |e| {
            let site = e.describe(Action::Trap(trap));
            e.call_slow_path(site);
        });
    }
}

impl Emitter<'_, '_> {
    /// Unlike a comparison of the poll word with zero, this fuses with its branch. Under stress it always fails.
    fn test_poll(&mut self) {
        match vm().options.flags.stress_deopt {
            0 => self.a.alu(Alu::Cmp, W64, RSP, ENTRY_LIMIT),
            _ => self.a.alu_imm(Alu::Cmp, W64, RSP, -1),
        }
    }
}
