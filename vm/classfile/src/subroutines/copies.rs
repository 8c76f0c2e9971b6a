//! The copies of a method's instructions, made as they are reached.

use std::collections::HashMap;

use super::{InlineError, has_subroutines};
use crate::Code;
use crate::bytecode::{Instruction, StackEffect, instructions};

/// More copies than this cannot fit a Code attribute.
const MAX_COPIES: usize = 0xffff;
/// The most return addresses that a frame may hold at once.
const MAX_ADDRESSES: usize = 256;
/// After so many sweeps the search for dead addresses gives up. That costs copies, not correctness.
const MAX_SWEEPS: usize = 64;

/// Copies are numbered from 0 in the order they are reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CopyId(pub u32);

/// The return addresses in a frame, each after its place, in the order of the places.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Addresses {
    locals: Vec<(u16, u32)>,
    /// Places count down from the top of the stack.
    stack: Vec<(usize, u32)>,
}

impl Addresses {
    pub fn is_empty(&self) -> bool {
        self.locals.is_empty() && self.stack.is_empty()
    }
}

pub(super) struct Copies<'a> {
    code: Code<'a>,
    copies: Vec<(u32, Addresses)>,
    /// By bytecode index, the copy that holds no address. Code without subroutines has no others.
    plain: Vec<Option<CopyId>>,
    others: HashMap<(u32, Addresses), CopyId>,
    /// The locals that some `ret` reads, and by bytecode index a bit for each that one may still read.
    ret_slots: Vec<u16>,
    needed: Vec<u64>,
}

impl<'a> Copies<'a> {
    pub const ENTRY: CopyId = CopyId(0);

    /// All branches and handlers of `code` must lead to instructions.
    pub fn new(code: Code<'a>) -> Self {
        let mut plain = vec![None; code.bytes.len() + 1];
        plain[0] = Some(Self::ENTRY);
        let copies = vec![(0, Addresses::default())];
        let mut this = Self { code, copies, plain, others: HashMap::new(), ret_slots: Vec::new(), needed: Vec::new() };
        if has_subroutines(code.bytes) {
            this.find_needed_slots();
        }
        this
    }

    pub fn count(&self) -> usize {
        self.copies.len()
    }

    /// The instruction that this is a copy of.
    pub fn bci(&self, copy: CopyId) -> u32 {
        self.copies[copy.0 as usize].0
    }

    pub fn addresses(&self, copy: CopyId) -> &Addresses {
        &self.copies[copy.0 as usize].1
    }

    /// The addresses in the frame once a copy has run. `next` is the index after its instruction.
    pub fn after(&self, copy: CopyId, instruction: Instruction, next: u32) -> Addresses {
        let mut held = self.addresses(copy).clone();
        if held.is_empty() && !matches!(instruction, Instruction::Jsr(_)) {
            return held;
        }
        match instruction {
            Instruction::Store(kind, slot) => {
                held.locals.retain(|&(at, _)| usize::from(at.wrapping_sub(slot)) >= kind.slots());
                if let Some(&(0, address)) = held.stack.first() {
                    held.locals.push((slot, address));
                    held.locals.sort_unstable();
                }
            }
            // An address can be returned to only once.
            Instruction::Ret(slot) => held.locals.retain(|&(at, _)| at != slot),
            _ => {}
        }
        let before = std::mem::take(&mut held.stack);
        let (popped, pushed) = match instruction.stack_effect(self.code.attributes.pool) {
            StackEffect::Replace(popped, kind) => (popped, kind.slots()),
            StackEffect::Shuffle(shuffle) => {
                let (popped, order) = shuffle.effect();
                for (place, from) in order.iter().rev().enumerate() {
                    let moved = before.iter().find(|(at, _)| *at == popped - 1 - from);
                    held.stack.extend(moved.map(|&(_, address)| (place, address)));
                }
                (popped, order.len())
            }
        };
        if let Instruction::Jsr(_) = instruction {
            held.stack.push((0, next));
        }
        let untouched = before.iter().filter(|(at, _)| *at >= popped);
        held.stack.extend(untouched.map(|&(at, address)| (at - popped + pushed, address)));
        held
    }

    /// Where a copy of `ret` goes.
    pub fn return_address(&self, copy: CopyId, slot: u16) -> Result<u32, InlineError> {
        let held = self.addresses(copy).locals.iter().find(|(at, _)| *at == slot);
        held.map(|&(_, address)| address).ok_or(InlineError::NoReturnAddress(slot))
    }

    /// The copy of a handler that catches what `copy` throws.
    pub fn reach_handler(&mut self, copy: CopyId, handler: u32) -> Result<CopyId, InlineError> {
        self.reach(handler, &Addresses { locals: self.addresses(copy).locals.clone(), stack: Vec::new() })
    }

    /// The copy of the instruction at `bci` for a frame that holds these addresses.
    pub fn reach(&mut self, bci: u32, held: &Addresses) -> Result<CopyId, InlineError> {
        let mut held = held.clone();
        held.locals.retain(|&(slot, _)| self.slot_bit(slot).is_none_or(|bit| self.needed[bci as usize] & bit != 0));
        let new = CopyId(self.copies.len() as u32);
        let copy = match held.is_empty() {
            true => *self.plain[bci as usize].get_or_insert(new),
            false => *self.others.entry((bci, held.clone())).or_insert(new),
        };
        if copy == new {
            if self.copies.len() == MAX_COPIES || held.locals.len() + held.stack.len() > MAX_ADDRESSES {
                return Err(InlineError::TooLarge);
            }
            self.copies.push((bci, held));
        }
        Ok(copy)
    }

    /// A local's bit in `needed`: 0 if no `ret` reads it, `None` if the bits ran out.
    fn slot_bit(&self, slot: u16) -> Option<u64> {
        self.ret_slots.binary_search(&slot).map_or(Some(0), |number| 1_u64.checked_shl(number as u32))
    }

    /// Liveness of the locals that `ret` reads, supposing that any `ret` can return after any `jsr`.
    fn find_needed_slots(&mut self) {
        let all: Vec<_> = instructions(self.code.bytes).collect();
        for (_, instruction) in &all {
            if let Instruction::Ret(slot) = instruction {
                self.ret_slots.push(*slot);
            }
        }
        self.ret_slots.sort_unstable();
        self.ret_slots.dedup();
        let mut needed = vec![0; self.code.bytes.len() + 1];
        let mut after_any_jsr = 0;
        for _ in 0..MAX_SWEEPS {
            let before = (needed.clone(), after_any_jsr);
            let mut next = self.code.bytes.len();
            for &(bci, instruction) in all.iter().rev() {
                let mut live = if instruction.falls_through() { needed[next] } else { 0 };
                instruction.for_each_target(|target| live |= needed[target as usize]);
                match instruction {
                    Instruction::Jsr(_) => after_any_jsr |= needed[next],
                    Instruction::Ret(slot) => live = after_any_jsr | self.slot_bit(slot).unwrap_or(0),
                    Instruction::Store(_, slot) => live &= !self.slot_bit(slot).unwrap_or(0),
                    _ => {}
                }
                next = bci as usize;
                needed[next] |= live;
            }
            for row in self.code.handlers() {
                let live = needed[row.handler as usize];
                needed[row.start as usize..row.end as usize].iter_mut().for_each(|covered| *covered |= live);
            }
            if before.0 == needed && before.1 == after_any_jsr {
                self.needed = needed;
                return;
            }
        }
        self.needed = vec![u64::MAX; needed.len()];
    }
}
