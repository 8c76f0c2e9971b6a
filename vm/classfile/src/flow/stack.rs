//! The forward pass: reachability, flags and the stack.

use super::graph::Graph;
use super::{BLOCK_START, Budget, COST_OF_KEEPING, DEPTH_MASK, FIRST_STACK_BIT, LOOP_HEADER, REACHABLE, bit};
use crate::Kind;

/// The stack words of each step.
pub(super) struct Stacks {
    words: Vec<u32>,
    pub width: usize,
}

enum Stop {
    /// The stack has more slots than a record has bits.
    TooDeep,
    OverBudget,
}

impl Stacks {
    pub fn find(graph: &Graph, max_stack: usize, budget: &mut Budget) -> Option<Stacks> {
        // Some generators declare a far larger stack than they use, so the room for it grows on demand.
        let (mut width, declared) = (1, (FIRST_STACK_BIT + max_stack).div_ceil(32));
        loop {
            budget.spend(graph.steps.len() * width * COST_OF_KEEPING)?;
            let mut stacks = Stacks { words: vec![0; graph.steps.len() * width], width };
            match stacks.model(graph, budget) {
                Ok(()) => return Some(stacks),
                Err(Stop::TooDeep) if width < declared => width = declared.min(4 * width),
                // Code that was not verified may declare too little.
                Err(Stop::TooDeep) => width *= 2,
                Err(Stop::OverBudget) => return None,
            }
        }
    }

    pub fn of(&self, number: usize) -> &[u32] {
        &self.words[number * self.width..][..self.width]
    }

    #[inline]
    pub fn has_flag(&self, number: usize, flag: u32) -> bool {
        self.words[number * self.width] & flag != 0
    }

    fn flags(&mut self, number: usize) -> &mut u32 {
        &mut self.words[number * self.width]
    }

    fn model(&mut self, graph: &Graph, budget: &mut Budget) -> Result<(), Stop> {
        let (mut pending, mut stack, mut is_reached) = (vec![0], Vec::new(), vec![false; graph.segments.len()]);
        *self.flags(0) = REACHABLE | BLOCK_START;
        // Each walk goes straight on from an instruction for as long as that tells something new.
        while let Some(start) = pending.pop() {
            let record = self.of(start);
            stack.clear();
            stack.extend((0..(record[0] & DEPTH_MASK) as usize).map(|slot| bit(record, FIRST_STACK_BIT + slot)));
            budget.spend(stack.len()).ok_or(Stop::OverBudget)?;
            for (number, step) in graph.steps.iter().enumerate().skip(start) {
                if !std::mem::replace(&mut is_reached[step.segment], true) {
                    for &handler in &graph.segments[step.segment].handlers {
                        self.enter(handler as usize, BLOCK_START, &[true], &mut pending)?;
                    }
                }
                step.effect.apply(&mut stack, |kind| kind == Kind::Reference);
                let targets = graph.targets(step);
                budget.spend((1 + targets.len()) * (1 + stack.len() / 8)).ok_or(Stop::OverBudget)?;
                for &target in targets {
                    let flags = if target <= number { BLOCK_START | LOOP_HEADER } else { BLOCK_START };
                    self.enter(target, flags, &stack, &mut pending)?;
                }
                if step.falls_through && !targets.is_empty() {
                    *self.flags(number + 1) |= BLOCK_START;
                }
                if !step.falls_through || !self.merge(number + 1, &stack)? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, number: usize, flags: u32, stack: &[bool], pending: &mut Vec<usize>) -> Result<(), Stop> {
        *self.flags(number) |= flags;
        if self.merge(number, stack)? {
            pending.push(number);
        }
        Ok(())
    }

    /// Says whether the record changed. A stack map may merge a reference and a primitive into an unusable slot.
    #[inline]
    fn merge(&mut self, number: usize, stack: &[bool]) -> Result<bool, Stop> {
        if FIRST_STACK_BIT + stack.len() > self.width * 32 {
            return Err(Stop::TooDeep);
        }
        let record = &mut self.words[number * self.width..];
        let is_first = record[0] & REACHABLE == 0;
        let mut changed = is_first;
        record[0] |= REACHABLE | stack.len() as u32;
        let (mut at, mut rest) = (FIRST_STACK_BIT, stack);
        while !rest.is_empty() {
            let (slots, word) = (rest.len().min(32 - at % 32), &mut record[at / 32]);
            let references = pack(&rest[..slots]) << (at % 32);
            if is_first {
                *word |= references;
            } else {
                let lost = *word & !references & u32::MAX >> (32 - slots) << (at % 32);
                *word &= !lost;
                changed |= lost != 0;
            }
            (at, rest) = (at + slots, &rest[slots..]);
        }
        Ok(changed)
    }
}

/// A bit for each of at most 32 flags. Generated code can have hundreds of operands at every instruction.
#[inline]
fn pack(flags: &[bool]) -> u32 {
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |eight: &[bool; 8]| u64::from_le_bytes(eight.map(u8::from)).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let (eights, last) = flags.as_chunks();
    let last = last.iter().rev().fold(0, |bits, &flag| bits << 1 | u32::from(flag));
    eights.iter().rev().fold(last, |bits, eight| bits << 8 | gather(eight) as u32)
}
