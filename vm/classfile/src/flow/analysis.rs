//! The passes. They work on the finished layout, an instruction at a time, so there are no blocks to build.

use std::ops::Range;

use super::{
    BLOCK_START, DEPTH_MASK, FIRST_STACK_BIT, HAS_MONITORS, HEADER, LOOP_HEADER, MAX_LOCALS, REACHABLE, RECORD_WORDS,
    RECORDS_AT, STACK_WORDS, bit, instruction_number,
};
use crate::bytecode::{Instruction, StackEffect, instructions};
use crate::{Code, Kind, Pool};

/// `None` if it takes more than `budget` steps, each about one word read.
///
/// With `arguments`, which says of each slot whether it is a reference, dead references are retained.
pub(super) fn run(pool: Pool, code: Code, arguments: Option<&[bool]>, budget: u64) -> Option<Vec<u32>> {
    let mut graph = Graph::new(pool, code);
    graph.used_locals = graph.used_locals.max(arguments.map_or(0, <[bool]>::len));
    // Some generators declare a far larger stack than they use, so the room for it grows on demand.
    let mut stack_words = 1;
    let mut records = loop {
        let mut records = Records::new(&graph, stack_words, budget).ok()?;
        match records.model_stack(&graph) {
            Ok(()) => break records,
            Err(Stop::TooDeep) => stack_words *= 2,
            Err(Stop::OverBudget) => return None,
        }
    };
    records.find_live_locals(&graph).ok()?;
    if let Some(arguments) = arguments {
        records.retain_references(&graph, arguments).ok()?;
    }

    let mut header = [0; HEADER];
    header[MAX_LOCALS] = code.max_locals.into();
    header[STACK_WORDS] = records.stack_words as u32;
    header[RECORD_WORDS] = records.record_words as u32;
    header[RECORDS_AT] = (HEADER + graph.index.len()) as u32;
    header[HAS_MONITORS] = graph.has_monitors.into();
    Some([&header[..], &graph.index, &records.words].concat())
}

/// The code, with instructions known by their number.
struct Graph {
    index: Vec<u32>,
    steps: Vec<Step>,
    targets: Vec<usize>,
    /// The instructions covered, and the handler.
    handlers: Vec<(Range<usize>, usize)>,
    used_locals: usize,
    has_monitors: bool,
}

struct Step {
    effect: StackEffect,
    local: LocalUse,
    falls_through: bool,
    /// Its part of [`Graph::targets`].
    targets: Range<u32>,
}

#[derive(Clone, Copy)]
enum LocalUse {
    None,
    Read(Kind, u16),
    Write(Kind, u16),
}

impl Graph {
    fn new(pool: Pool, code: Code) -> Self {
        let mut index = vec![0_u32; code.bytes.len().div_ceil(32) * 2];
        let mut steps = Vec::with_capacity(code.bytes.len() * 2 / 3);
        let (mut targets, mut used_locals, mut has_monitors) = (Vec::new(), 0, false);
        for (bci, instruction) in instructions(code.bytes) {
            let chunk = &mut index[bci as usize / 32 * 2..];
            if chunk[0] == 0 {
                chunk[1] = steps.len() as u32;
            }
            chunk[0] |= 1 << (bci % 32);
            let local = match instruction {
                Instruction::Load(kind, slot) => LocalUse::Read(kind, slot),
                Instruction::Increment(slot, _) => LocalUse::Read(Kind::Int, slot),
                Instruction::Store(kind, slot) => LocalUse::Write(kind, slot),
                _ => LocalUse::None,
            };
            if let LocalUse::Read(kind, slot) | LocalUse::Write(kind, slot) = local {
                used_locals = used_locals.max(usize::from(slot) + kind.slots());
            }
            has_monitors |= matches!(instruction, Instruction::MonitorEnter | Instruction::MonitorExit);
            let first_target = targets.len() as u32;
            instruction.for_each_target(|target| targets.push(target as usize));
            steps.push(Step {
                effect: instruction.stack_effect(pool),
                local,
                falls_through: instruction.falls_through(),
                targets: first_target..targets.len() as u32,
            });
        }
        // Only the end of a handler's range can lie past the last instruction.
        let number = |bci| instruction_number(&index, bci).unwrap_or(steps.len());
        targets.iter_mut().for_each(|target| *target = number(*target as u32));
        let handlers = code.handlers().map(|row| (number(row.start)..number(row.end), number(row.handler))).collect();
        Self { index, steps, targets, handlers, used_locals, has_monitors }
    }

    fn targets(&self, step: &Step) -> &[usize] {
        &self.targets[step.targets.start as usize..step.targets.end as usize]
    }
}

struct Records {
    words: Vec<u32>,
    stack_words: usize,
    record_words: usize,
    budget: u64,
}

enum Stop {
    /// The stack has more slots than a record has bits.
    TooDeep,
    OverBudget,
}

/// What it costs to keep a word, so that the budget bounds memory too.
const COST_OF_KEEPING: usize = 16;

/// A way into an instruction other than from the one before it.
struct Edge {
    to: usize,
    from: Range<usize>,
}

impl Records {
    fn new(graph: &Graph, stack_words: usize, budget: u64) -> Result<Self, Stop> {
        let record_words = stack_words + graph.used_locals.div_ceil(16);
        let mut records = Self { words: Vec::new(), stack_words, record_words, budget };
        records.spend(graph.steps.len() * record_words * COST_OF_KEEPING)?;
        records.words = vec![0; graph.steps.len() * record_words];
        Ok(records)
    }

    #[inline]
    fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        self.budget = self.budget.checked_sub(steps as u64).ok_or(Stop::OverBudget)?;
        Ok(())
    }

    fn flags(&mut self, number: usize) -> &mut u32 {
        &mut self.words[number * self.record_words]
    }

    fn is_reachable(&self, number: usize) -> bool {
        self.words[number * self.record_words] & REACHABLE != 0
    }

    /// The forward pass: reachability, flags and the stack.
    fn model_stack(&mut self, graph: &Graph) -> Result<(), Stop> {
        let (mut pending, mut stack) = (vec![0], Vec::new());
        *self.flags(0) = REACHABLE | BLOCK_START;
        let mut unreached_handlers = graph.handlers.clone();
        while !pending.is_empty() {
            while let Some(number) = pending.pop() {
                self.walk(graph, number, &mut stack, &mut pending)?;
            }
            self.spend(unreached_handlers.iter().map(|(covered, _)| covered.len()).sum())?;
            let reached = |(covered, _): &mut (Range<usize>, _)| covered.clone().any(|at| self.is_reachable(at));
            for (_, handler) in unreached_handlers.extract_if(.., reached).collect::<Vec<_>>() {
                *self.flags(handler) |= BLOCK_START;
                if self.merge_stack(handler, &[true])? {
                    pending.push(handler);
                }
            }
        }
        Ok(())
    }

    /// Goes straight on from an instruction for as long as that tells something new.
    fn walk(
        &mut self,
        graph: &Graph,
        start: usize,
        stack: &mut Vec<bool>,
        pending: &mut Vec<usize>,
    ) -> Result<(), Stop> {
        let record = &self.words[start * self.record_words..];
        stack.clear();
        stack.extend((0..(record[0] & DEPTH_MASK) as usize).map(|slot| bit(record, FIRST_STACK_BIT + slot)));
        for (number, step) in graph.steps.iter().enumerate().skip(start) {
            step.effect.apply(stack, |kind| kind == Kind::Reference);
            for &target in graph.targets(step) {
                *self.flags(target) |= if target <= number { BLOCK_START | LOOP_HEADER } else { BLOCK_START };
                if self.merge_stack(target, stack)? {
                    pending.push(target);
                }
            }
            if step.falls_through && !step.targets.is_empty() {
                *self.flags(number + 1) |= BLOCK_START;
            }
            if !step.falls_through || !self.merge_stack(number + 1, stack)? {
                break;
            }
        }
        Ok(())
    }

    /// Says whether the record changed. A stack map may merge a reference and a primitive into an unusable slot.
    #[inline]
    fn merge_stack(&mut self, number: usize, stack: &[bool]) -> Result<bool, Stop> {
        if FIRST_STACK_BIT + stack.len() > self.stack_words * 32 {
            return Err(Stop::TooDeep);
        }
        self.spend(1 + stack.len())?;
        let record = &mut self.words[number * self.record_words..];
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

    /// The backward pass: each read spreads to its predecessors until it meets a write.
    fn find_live_locals(&mut self, graph: &Graph) -> Result<(), Stop> {
        let mut edges: Vec<_> = graph.handlers.iter().map(|(from, to)| Edge { to: *to, from: from.clone() }).collect();
        let mut changed = vec![false; graph.steps.len()];
        for (number, step) in graph.steps.iter().enumerate() {
            if !self.is_reachable(number) {
                continue;
            }
            edges.extend(graph.targets(step).iter().map(|&to| Edge { to, from: number..number + 1 }));
            if let LocalUse::Read(kind, slot) = step.local {
                let bits = if kind == Kind::Reference { 0b11 } else { 0b01 };
                for slot in (usize::from(slot)..).take(kind.slots()) {
                    self.words[number * self.record_words + self.stack_words + slot / 16] |= bits << (slot % 16 * 2);
                }
                changed[number] = true;
            }
        }
        edges.sort_unstable_by_key(|edge| edge.to);

        let mut sweep_end = graph.steps.len();
        while sweep_end > 0 {
            self.spend(sweep_end)?;
            for number in (0..std::mem::take(&mut sweep_end)).rev() {
                if !std::mem::take(&mut changed[number]) {
                    continue;
                }
                self.spend(self.record_words)?;
                if number > 0 && graph.steps[number - 1].falls_through {
                    changed[number - 1] |= self.spread(number, number - 1, graph.steps[number - 1].local);
                }
                if *self.flags(number) & BLOCK_START == 0 {
                    continue;
                }
                let incoming = edges[edges.partition_point(|edge| edge.to < number)..].iter();
                // Branches write no local, and an exception comes before its instruction's write.
                for from in incoming.take_while(|edge| edge.to == number).flat_map(|edge| edge.from.clone()) {
                    self.spend(self.record_words)?;
                    if self.spread(number, from, LocalUse::None) {
                        changed[from] = true;
                        sweep_end = sweep_end.max(if from >= number { from + 1 } else { 0 });
                    }
                }
            }
        }
        Ok(())
    }

    /// Marks each local that holds a reference on every path, live or not. Sweeps until no path has news.
    fn retain_references(&mut self, graph: &Graph, arguments: &[bool]) -> Result<(), Stop> {
        const ALL: u32 = 0xaaaa_aaaa;
        let width = self.record_words - self.stack_words;
        let set = |words: &mut [u32], slot: usize, is_reference: bool| {
            words[slot / 16] =
                words[slot / 16] & !(2 << (slot % 16 * 2)) | u32::from(is_reference) << (slot % 16 * 2 + 1);
        };
        let (mut held, mut passed) = (vec![ALL; graph.steps.len() * width], vec![0; width]);
        held[..width].fill(0);
        arguments.iter().enumerate().for_each(|(slot, &is_reference)| set(&mut held, slot, is_reference));
        let merge = |held: &mut [u32], to: usize, passed: &[u32]| {
            let words = held[to * width..].iter_mut().zip(passed);
            words.fold(false, |changed, (word, new)| (std::mem::replace(word, *word & new) != *word) | changed)
        };
        let mut has_news = width > 0;
        while std::mem::take(&mut has_news) {
            let covered: usize = graph.handlers.iter().map(|(covered, _)| covered.len()).sum();
            self.spend((graph.steps.len() + graph.targets.len() + covered) * width)?;
            for (number, step) in graph.steps.iter().enumerate().filter(|&(number, _)| self.is_reachable(number)) {
                passed.copy_from_slice(&held[number * width..][..width]);
                if let LocalUse::Write(kind, slot) = step.local {
                    (usize::from(slot)..)
                        .take(kind.slots())
                        .for_each(|slot| set(&mut passed, slot, kind == Kind::Reference));
                }
                for &to in graph.targets(step).iter().chain(step.falls_through.then_some(&(number + 1))) {
                    has_news |= merge(&mut held, to, &passed) && to <= number;
                }
            }
            for (covered, handler) in &graph.handlers {
                for number in covered.clone().filter(|&number| self.is_reachable(number)) {
                    passed.copy_from_slice(&held[number * width..][..width]);
                    has_news |= merge(&mut held, *handler, &passed);
                }
            }
        }
        for (at, word) in held.into_iter().enumerate() {
            self.words[at / width * self.record_words + self.stack_words + at % width] |= word;
        }
        Ok(())
    }

    /// Makes what is live at `number` live at `predecessor`, except what that writes. Says whether that is news.
    #[inline]
    fn spread(&mut self, number: usize, predecessor: usize, local: LocalUse) -> bool {
        if !self.is_reachable(predecessor) {
            return false;
        }
        let written = match local {
            LocalUse::Write(kind, slot) => usize::from(slot)..usize::from(slot) + kind.slots(),
            _ => 0..0,
        };
        let (source, destination) = (number * self.record_words, predecessor * self.record_words);
        let mut news = 0;
        for word in self.stack_words..self.record_words {
            let mut live = self.words[source + word];
            for slot in written.clone().filter(|slot| self.stack_words + slot / 16 == word) {
                live &= !(0b11 << (slot % 16 * 2));
            }
            news |= live & !self.words[destination + word];
            self.words[destination + word] |= live;
        }
        news != 0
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
