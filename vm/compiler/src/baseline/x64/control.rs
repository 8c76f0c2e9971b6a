//! Blocks, comparisons, branches, switches, returns and throws.

use super::Compiler;
use super::arithmetic::SCRATCH_VECTORS;
use super::operands::{Item, width};
use crate::profile::{SiteKind, Trigger};
use rjava_arch::assembler::{Alu, Label, Target, Unary};
use rjava_arch::operand::{Cond, Mem, RAX, RBX, Width, Width::*};
use rjava_classfile::Kind;
use rjava_classfile::bytecode::{self, Comparison, Condition, Instruction, Switch};
use rjava_runtime::object::narrow;
use std::ops::Range;

/// Up to this many cases are tried in turn.
const LINEAR_CASES: usize = 4;

fn signed(condition: Condition) -> Cond {
    match condition {
        Condition::Eq => Cond::Equal,
        Condition::Ne => Cond::NotEqual,
        Condition::Lt => Cond::Less,
        Condition::Ge => Cond::GreaterOrEqual,
        Condition::Gt => Cond::Greater,
        Condition::Le => Cond::LessOrEqual,
    }
}

impl Compiler {
    /// Returns whether the block can be reached.
    pub(super) fn start_block(&mut self, is_fallen_into: bool) -> bool {
        if is_fallen_into {
            self.flush();
            self.edge_to(self.bci);
        }
        let block = self.blocks.at(self.bci);
        // Only a block that is first reached by a jump from further on needs the analysis.
        let Some(depth) = block.depth.or_else(|| Some(self.method.flow().at(self.bci)?.depth() as u16)) else {
            return false;
        };
        let (is_loop, counter) = (block.is_loop, block.counter);
        self.a.bind(block.label);
        self.reset_stack(depth);
        (self.non_null, self.counter) = (self.blocks.always_non_null, None);
        if let Some(place) = counter {
            self.count(place);
        }
        if is_loop && self.is_profiling {
            let place = self.profile.add(self.bci, SiteKind::Loop, Trigger::WORDS);
            self.count_towards(place, self.helpers.loop_tick);
        }
        if is_loop {
            self.poll();
        }
        true
    }

    /// The operands have been flushed.
    pub(super) fn edge_to(&mut self, target: u32) -> Label {
        let block = self.blocks.at(target);
        block.depth = Some(self.stack.len() as u16);
        block.label
    }

    pub(super) fn compare_and_branch(&mut self, kind: Kind, condition: Condition, target: u32) {
        let (right, left) = (self.pop(kind), self.pop(kind));
        self.flush();
        self.compare_integers(W32, left, right);
        self.branch(signed(condition), target);
        if let (Item::Local(local, Kind::Reference), Condition::Eq, Item::Constant(0)) = (left, condition, right) {
            self.set_non_null(local, true);
        }
    }

    fn compare_integers(&mut self, width: Width, left: Item, right: Item) {
        match (left, right.immediate()) {
            (Item::Register(left), Some(0)) => self.a.test(width, left, left),
            (_, Some(right)) => {
                let left = self.operand(width, left, RAX);
                self.a.alu_imm(Alu::Cmp, width, left, right);
            }
            (_, None) => {
                let right = self.operand(width, right, RBX);
                let left = self.in_register(width, left, rjava_arch::operand::R12);
                self.a.alu(Alu::Cmp, width, left, right);
            }
        }
    }

    fn branch(&mut self, condition: Cond, target: u32) {
        let label = self.edge_to(target);
        if !self.is_profiling {
            return self.a.jump_if(condition, label);
        }
        let taken = self.profile.add(self.bci, SiteKind::Branch, 2);
        if self.blocks.at(target).has_one_predecessor() {
            self.blocks.at(target).counter = Some(taken);
            self.a.jump_if(condition, label);
        } else {
            self.count_and_jump_if(condition, taken, label);
        }
        self.count(taken + 4);
    }

    /// Keeps the flags if it does not jump.
    fn count_and_jump_if(&mut self, condition: Cond, counter: u32, label: Label) {
        let otherwise = self.a.label();
        self.a.skip_if(condition.negated(), otherwise);
        self.count(counter);
        self.a.jump(label);
        self.a.bind(otherwise);
    }

    /// `lcmp` and its kin, together with the branch that nearly always follows.
    pub(super) fn compare(&mut self, comparison: Comparison) {
        let kind = comparison.kind();
        let (right, left) = (self.pop(kind), self.pop(kind));
        let branch = match self.follower() {
            Some(Instruction::If(_, Condition::Eq | Condition::Ne, _)) if kind != Kind::Long => None,
            Some(Instruction::If(_, condition, target)) => Some((condition, target)),
            _ => None,
        };
        if branch.is_some() {
            self.flush();
        }
        // To the processor, NaN is below everything. So a comparison that wants it above is made backwards.
        let is_backwards = matches!(comparison, Comparison::FloatG | Comparison::DoubleG);
        if kind == Kind::Long {
            self.compare_integers(W64, left, right);
        } else {
            let (left, right) = if is_backwards { (right, left) } else { (left, right) };
            let left = self.in_vector(width(kind), left, SCRATCH_VECTORS[0]);
            let right = self.vector_operand(width(kind), right, SCRATCH_VECTORS[1]);
            self.a.compare_unordered(width(kind), left, right);
        }
        let Some((condition, target)) = branch else { return self.push_order(kind, is_backwards) };
        self.bci = self.next_bci;
        self.next_bci = bytecode::decode(self.bytecode, self.bci).1;
        let condition = match (condition, is_backwards) {
            _ if kind == Kind::Long => signed(condition),
            (Condition::Gt, false) | (Condition::Lt, true) => Cond::Above,
            (Condition::Ge, false) | (Condition::Le, true) => Cond::AboveOrEqual,
            (Condition::Lt, false) | (Condition::Gt, true) => Cond::Below,
            _ => Cond::BelowOrEqual,
        };
        self.branch(condition, target);
    }

    /// Turns the flags into -1, 0 or 1.
    fn push_order(&mut self, kind: Kind, is_backwards: bool) {
        let (more, less) = if kind == Kind::Long { (Cond::Greater, Cond::Less) } else { (Cond::Above, Cond::Below) };
        self.a.set(more, RAX);
        self.a.set(less, RBX);
        self.a.alu(Alu::Sub, W8, RAX, RBX);
        if is_backwards {
            self.a.unary(Unary::Neg, W8, RAX);
        }
        let result = self.result_register();
        self.a.movsx(W8, result, RAX);
        self.push(Kind::Int, Item::Register(result));
    }

    pub(super) fn switch(&mut self, switch: Switch<'static>) {
        let key = self.pop(Kind::Int);
        self.flush();
        self.load(W32, RAX, key);
        let cases = switch.case_count();
        let counts = self.is_profiling.then(|| self.profile.add(self.bci, SiteKind::Switch, 1 + cases));
        let default = self.a.label();
        if switch.is_table() && cases > LINEAR_CASES {
            self.jump_table(switch, counts, default);
        } else {
            self.search_cases(switch, 0..cases, counts, default);
        }
        self.a.bind(default);
        counts.into_iter().for_each(|place| self.count(place));
        let label = self.edge_to(switch.default_target());
        self.a.jump(label);
    }

    fn jump_table(&mut self, switch: Switch<'static>, counts: Option<u32>, default: Label) {
        let (table, by_index) = (self.a.label(), Mem::scaled(RAX, 2, 0));
        self.a.alu_imm(Alu::Sub, W32, RAX, switch.case(0).0);
        self.a.alu_imm(Alu::Cmp, W32, RAX, switch.case_count() as i32);
        self.a.jump_if(Cond::AboveOrEqual, default);
        if let Some(place) = counts {
            self.a.increment(by_index);
            self.a.refer_back(Target::Data(place + 4));
        }
        self.a.mov(W32, RAX, by_index);
        self.a.refer_back(table);
        self.a.jump_indirect(RAX);
        self.a.trap();
        self.a.bind(table);
        for (_, target) in switch.cases() {
            let label = self.edge_to(target);
            self.a.address_word(label);
        }
    }

    /// Falls through if none of the cases matches.
    fn search_cases(&mut self, switch: Switch<'static>, cases: Range<usize>, counts: Option<u32>, default: Label) {
        if cases.len() <= LINEAR_CASES {
            return cases.for_each(|index| self.try_case(switch, index, counts));
        }
        let (middle, above) = (cases.start.midpoint(cases.end), self.a.label());
        self.try_case(switch, middle, counts);
        self.a.jump_if(Cond::Greater, above);
        self.search_cases(switch, cases.start..middle, counts, default);
        self.a.jump(default);
        self.a.bind(above);
        self.search_cases(switch, middle + 1..cases.end, counts, default);
    }

    fn try_case(&mut self, switch: Switch<'static>, index: usize, counts: Option<u32>) {
        let (key, target) = switch.case(index);
        let label = self.edge_to(target);
        self.a.alu_imm(Alu::Cmp, W32, RAX, key);
        match counts {
            Some(place) => self.count_and_jump_if(Cond::Equal, place + 4 + 4 * index as u32, label),
            None => self.a.jump_if(Cond::Equal, label),
        }
    }

    pub(super) fn leave(&mut self, kind: Kind) {
        if kind != Kind::Void {
            let (value, result) = (self.pop(kind), self.method.result);
            if let (Item::Constant(constant), Kind::Int) = (value, kind) {
                self.load(W32, RAX, Item::Constant(narrow(result, constant as i32).into()));
            } else {
                self.load(width(kind), RAX, value);
                match result {
                    Kind::Boolean => self.a.alu_imm(Alu::And, W32, RAX, 1),
                    Kind::Byte => self.a.movsx(W8, RAX, RAX),
                    Kind::Short => self.a.movsx(W16, RAX, RAX),
                    Kind::Char => self.a.movzx(W16, RAX, RAX),
                    _ => {}
                }
            }
        }
        if self.method.access.is_synchronized() {
            self.call_check(self.helpers.leave_synchronized);
        } else if self.blocks.has_monitors {
            self.call_check(self.helpers.leave_unlocked);
        }
        if self.method.may_use_reserved_stack() {
            self.a.alu_imm(Alu::Cmp, W8, crate::stubs::USES_RESERVED_STACK, 0);
            self.detour_if(Cond::NotEqual, self.helpers.leave_reserved_stack, None);
        }
        self.a.leave();
        self.a.ret();
    }

    pub(super) fn throw(&mut self) {
        let exception = self.pop(Kind::Reference);
        self.load(W32, RAX, exception);
        self.call_check(self.helpers.throw);
    }
}
