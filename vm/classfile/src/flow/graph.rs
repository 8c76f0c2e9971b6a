//! The code as the passes see it: instructions known by their number, so that there are no blocks to build.

use std::ops::Range;

use super::{Budget, COST_OF_KEEPING, instruction_number};
use crate::bytecode::{Instruction, StackEffect, instructions};
use crate::{Code, Kind, Pool};

pub(super) struct Graph {
    pub index: Vec<u32>,
    pub steps: Vec<Step>,
    targets: Vec<usize>,
    /// They cover all steps, in order.
    pub segments: Vec<Segment>,
    pub used_locals: usize,
    pub has_monitors: bool,
}

pub(super) struct Step {
    pub effect: StackEffect,
    pub local: LocalUse,
    pub falls_through: bool,
    pub segment: usize,
    /// Its part of [`Graph::targets`].
    targets: Range<u32>,
}

/// Steps that have the same handlers. Exceptions go by way of it, so that the edges are not steps times handlers.
pub(super) struct Segment {
    pub end: usize,
    pub handlers: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) enum LocalUse {
    None,
    Read(Kind, u16),
    Write(Kind, u16),
}

impl Graph {
    pub fn new(pool: Pool, code: Code, budget: &mut Budget) -> Option<Self> {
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
                segment: 0,
                targets: first_target..targets.len() as u32,
            });
        }
        // Only the end of a handler's range can lie past the last instruction.
        let number = |bci| instruction_number(&index, bci).unwrap_or(steps.len());
        targets.iter_mut().for_each(|target| *target = number(*target as u32));
        let rows: Vec<_> =
            code.handlers().map(|row| (number(row.start)..number(row.end), number(row.handler))).collect();
        let segments = cut_into_segments(&mut steps, &rows, budget)?;
        Some(Self { index, steps, targets, segments, used_locals, has_monitors })
    }

    pub fn targets(&self, step: &Step) -> &[usize] {
        &self.targets[step.targets.start as usize..step.targets.end as usize]
    }

    /// Steps, branches and the edges from segments to handlers.
    pub fn size(&self) -> usize {
        self.steps.len() + self.targets.len() + self.segments.iter().map(|it| it.handlers.len()).sum::<usize>()
    }
}

/// Each row has the steps that it covers, and its handler.
fn cut_into_segments(steps: &mut [Step], rows: &[(Range<usize>, usize)], budget: &mut Budget) -> Option<Vec<Segment>> {
    let mut ends: Vec<usize> = rows.iter().flat_map(|(it, _)| [it.start, it.end]).chain([steps.len()]).collect();
    ends.sort_unstable();
    ends.dedup();
    let mut start = 0;
    for (segment, &end) in ends.iter().enumerate() {
        steps[start..end].iter_mut().for_each(|step| step.segment = segment);
        start = end;
    }
    let covered =
        |row: &Range<usize>| ends.partition_point(|&end| end <= row.start)..ends.partition_point(|&end| end <= row.end);
    // An edge is kept in both directions.
    budget.spend(rows.iter().map(|(row, _)| covered(row).len()).sum::<usize>() * 4 * COST_OF_KEEPING)?;
    let mut segments: Vec<_> = ends.iter().map(|&end| Segment { end, handlers: Vec::new() }).collect();
    for (row, handler) in rows {
        covered(row).for_each(|segment| segments[segment].handlers.push(*handler as u32));
    }
    Some(segments)
}
