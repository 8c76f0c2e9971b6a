//! Runs the bulk of a simple counted loop on vectors.
//!
//! The loop must be one straight run of element-wise operations with its checks hoisted. A lane is as wide as the
//! widest element, and narrower ones can only be read. A single node before it then does as many whole vectors as it
//! can, and the loop does what is left. That node does not poll, so it takes a long loop in strips.

use super::counted::{Counted, Linear};
use crate::backend::{cpu, packed};
use crate::ir::*;
use rustc_hash::FxHashMap;

/// About a millisecond of work.
pub const STRIP_ELEMENTS: i64 = 1 << 20;
const MOST_STREAMS: usize = 8;
const MOST_REGISTERS: usize = 14;
const LEAST_ITERATIONS: f32 = 12.0;

/// The node's inputs are the element count, then an array and a first index for each stream, then the values that the
/// first vector registers start with in each lane. The last of those is the accumulator, if there is one.
#[derive(Clone, Default)]
pub struct VectorLoop {
    pub lane_bytes: usize,
    /// For each stream, how far its index is shifted.
    pub scales: Vec<u8>,
    pub steps: Vec<Step>,
    pub registers: usize,
    /// The register whose lanes start with their own numbers added.
    pub counter: Option<usize>,
    /// How the accumulator's lanes combine into the node's value.
    pub reduction: Option<Binary>,
}

/// Names vector registers by number.
#[derive(Clone, Copy)]
pub enum Step {
    Load { op: packed::Instruction, to: usize, stream: usize, element: i32 },
    Store { from: usize, stream: usize, element: i32 },
    Map { op: packed::Instruction, to: usize, a: usize },
    Combine { op: packed::Instruction, to: usize, a: usize, b: usize },
    Shift { op: packed::Shift, to: usize, a: usize, distance: u8 },
    Choose { test: packed::Instruction, to: usize, a: usize, b: usize, yes: usize, no: usize },
}

/// The nodes that end a preheader, from the first stand-in on. Copying makes a loop of them, which polls and goes round
/// again after each full strip.
pub struct Strips {
    /// The header of the scalar loop, whose poll serves this one too.
    pub header: BlockId,
    /// For each phi there, a copy of its first value. It stands for the value at the start of a strip.
    pub stand_ins: Vec<Id>,
    /// How many elements the strip has done.
    pub count: Id,
}

/// Whether the loop was vectorized. If it may be longer than a strip, that is added to `long`.
pub fn vectorize(graph: &mut Graph, cfg: &Cfg, counted: &Counted, long: &mut Vec<Strips>) -> bool {
    let it = &cfg.loops[counted.index];
    if counted.step != 1 || it.blocks.len() > 2 || cfg.iterations(it) < LEAST_ITERATIONS {
        return false;
    }
    let Some(plan) = Plan::make(graph, cfg, counted) else { return false };
    let mut stand_ins = Vec::new();
    if graph[counted.limit].stamp.high - graph[counted.start].stamp.low > STRIP_ELEMENTS {
        for phi in graph[it.header].phis.clone() {
            let (ty, first) = (graph[phi].ty, graph[phi].inputs[0]);
            graph[phi].inputs[0] = graph.insert(it.preheader, Op::Binary(Binary::Or), ty, &[first, first], None);
            stand_ins.push(graph[phi].inputs[0]);
        }
    }
    let count = plan.apply(graph, it, &Counted { start: graph[counted.counter].inputs[0], ..*counted });
    if !stand_ins.is_empty() {
        long.push(Strips { header: it.header, stand_ins, count });
    }
    true
}

#[derive(Default)]
struct Plan {
    program: VectorLoop,
    /// Arrays, each with the invariant part of its indices.
    streams: Vec<(Id, Linear)>,
    /// For each access its stream, its constant distance from that, and whether it stores.
    accesses: Vec<(usize, i64, bool)>,
    /// What the first registers stand for: invariants, elements at invariant places, the counter, the loop's test for
    /// the counter's stride, and the accumulator.
    held: Vec<Id>,
    accumulator: Option<Id>,
}

impl Plan {
    fn make(graph: &Graph, cfg: &Cfg, counted: &Counted) -> Option<Plan> {
        let it = &cfg.loops[counted.index];
        let is_invariant = |id: Id| !cfg.contains(counted.index, graph[id].block);
        let is_fixed_element = |id: Id| {
            matches!(graph[id].op, Op::Load(access) if access == Access::element(access.kind))
                && graph[id].inputs.iter().all(|&input| is_invariant(input))
        };
        let body = it.blocks.iter().flat_map(|&block| &graph[block].nodes).copied();
        let body: Vec<Id> =
            body.filter(|&id| id != counted.test && !matches!(graph[id].op, Op::Poll | Op::Goto)).collect();
        let mut plan = Plan::default();
        match graph[it.header].phis[..] {
            [_] => {}
            [a, b] => plan.accumulator = Some(if a == counted.counter { b } else { a }),
            _ => return None,
        }

        // Work back from what the loop leaves behind, so that the arithmetic of indices stays out.
        let next = plan.accumulator.map(|phi| graph[phi].inputs[1]);
        let mut last_use: FxHashMap<Id, Id> = next.map(|next| (next, Id::NONE)).into_iter().collect();
        let mut wanted = Vec::new();
        for &id in body.iter().rev().filter(|&&id| !is_fixed_element(id)) {
            if matches!(graph[id].op, Op::Store(_)) || last_use.contains_key(&id) {
                vector_operands(graph, id).for_each(|operand| _ = last_use.entry(operand).or_insert(id));
                wanted.push(id);
            } else if !graph[id].op.is_removable() {
                return None;
            }
        }
        let widest = wanted.iter().filter_map(|&id| access_of(graph, id)).map(|access| access.kind.bytes()).max()?;
        plan.program.lane_bytes = widest.max(plan.accumulator.map_or(0, |phi| graph[phi].ty.bits() as usize / 8));
        plan.held = last_use.keys().copied().filter(|&id| is_invariant(id) || is_fixed_element(id)).collect();
        if last_use.contains_key(&counted.counter) {
            plan.program.counter = Some(Some(plan.held.len()).filter(|_| plan.program.lane_bytes == 4)?);
            plan.held.extend([counted.counter, counted.test]);
        }
        plan.held.extend(plan.accumulator);
        let (mut registers, reserved) = (plan.held.clone(), plan.held.len());
        for &id in wanted.iter().rev() {
            let operands: Option<Vec<usize>> =
                vector_operands(graph, id).map(|operand| registers.iter().position(|&it| it == operand)).collect();
            let to = registers.iter().position(|&it| it == Id::NONE).unwrap_or(registers.len());
            let to = if next == Some(id) { plan.reduce(graph, id, &wanted).map(|()| reserved - 1)? } else { to };
            let step = plan.step(graph, id, to, &operands?, counted.counter, &is_invariant)?;
            plan.program.steps.push(step);
            if next != Some(id) {
                registers.resize(registers.len().max(to + 1), Id::NONE);
                registers[to] = id;
            }
            let is_spent = |value: &&mut Id| last_use.get(*value).is_none_or(|&user| user == id);
            registers[reserved..].iter_mut().filter(is_spent).for_each(|value| *value = Id::NONE);
        }
        if let Some(to) = plan.program.counter {
            plan.program.steps.push(Step::Combine {
                op: packed::binary(Binary::Add, Ty::Int, 4)?,
                to,
                a: to,
                b: to + 1,
            });
        }
        plan.program.registers = registers.len();
        let fits = registers.len() <= MOST_REGISTERS && (1..=MOST_STREAMS).contains(&plan.streams.len());
        (fits && plan.accumulator.is_some() == plan.program.reduction.is_some()).then_some(plan)
    }

    /// Integers can be combined in any order, if nothing else looks at the partial results.
    fn reduce(&mut self, graph: &Graph, id: Id, users: &[Id]) -> Option<()> {
        use Binary::*;
        let (phi, node) = (self.accumulator?, &graph[id]);
        let Op::Binary(op @ (Add | Or | Xor | And | Min | Max)) = node.op else { return None };
        let others = users.iter().filter(|&&user| user != id);
        let is_private = !others.flat_map(|&user| vector_operands(graph, user)).any(|it| it == phi || it == id);
        let is_whole = !node.ty.is_floating() && node.ty.bits() as usize == 8 * self.program.lane_bytes;
        (is_private && is_whole && (node.inputs[0] == phi) != (node.inputs[1] == phi))
            .then(|| self.program.reduction = Some(op))
    }

    fn step(
        &mut self,
        graph: &Graph,
        id: Id,
        to: usize,
        operands: &[usize],
        counter: Id,
        is_invariant: &dyn Fn(Id) -> bool,
    ) -> Option<Step> {
        let (node, bytes) = (&graph[id], self.program.lane_bytes);
        let (first, fills_lane) = (&graph[*node.inputs.first()?], |ty: Ty| ty.bits() as usize == 8 * bytes);
        Some(match (node.op, operands) {
            (Op::Load(access) | Op::Store(access), _) => {
                let (scale, rest) = Linear::around(graph, counter, node.inputs[1], is_invariant)?;
                let is_plain = access == Access::element(access.kind) && Ty::of(access.kind) != Ty::Ref;
                let element = i32::try_from(rest.constant).ok().filter(|it| it.unsigned_abs() < 1 << 24)?;
                if !is_plain || scale != 1 || !is_invariant(node.inputs[0]) {
                    return None;
                }
                let same = |(array, known): &(Id, Linear)| *array == node.inputs[0] && known.terms == rest.terms;
                let stream = self.streams.iter().position(same).unwrap_or_else(|| {
                    self.streams.push((node.inputs[0], Linear { constant: 0, ..rest }));
                    self.program.scales.push(access.scale());
                    self.streams.len() - 1
                });
                self.accesses.push((stream, element.into(), !operands.is_empty()));
                match operands.first() {
                    Some(&from) => (access.kind.bytes() == bytes).then_some(Step::Store { from, stream, element })?,
                    None => Step::Load { op: packed::load(access.kind, bytes)?, to, stream, element },
                }
            }
            (Op::Binary(op), &[a]) => {
                let distance = graph.value_of(node.inputs[1])? as u8;
                Step::Shift { op: packed::shift(op, node.ty, bytes)?, to, a, distance }
            }
            (Op::Binary(op), &[a, b]) => {
                let (a, b) = if b == to { (b, a) } else { (a, b) };
                Step::Combine { op: packed::binary(op, node.ty, bytes)?, to, a, b }
            }
            (Op::Select(Condition { test, holds: true }), &[b, a, yes, no]) if fills_lane(node.ty) => {
                Step::Choose { test: packed::swapped_test(test, first.ty, bytes)?, to, a, b, yes, no }
            }
            // A lane is no wider than what is kept.
            (Op::Unary(Unary::Narrow(kind)), &[a]) if kind.bytes() >= bytes => Step::Map { op: packed::MOVE, to, a },
            // The load has widened it.
            (Op::Unary(Unary::Convert), &[a]) if (first.ty, node.ty) == (Ty::Int, Ty::Long) => {
                let is_loaded = matches!(first.op, Op::Load(_)) && a >= self.held.len();
                is_loaded.then_some(Step::Map { op: packed::MOVE, to, a })?
            }
            (Op::Unary(Unary::Abs), &[a]) if node.ty.is_floating() && fills_lane(node.ty) => {
                let integer = if node.ty.is_wide() { Ty::Long } else { Ty::Int };
                self.program.steps.push(Step::Shift {
                    op: packed::shift(Binary::Shl, integer, bytes)?,
                    to,
                    a,
                    distance: 1,
                });
                Step::Shift { op: packed::shift(Binary::Ushr, integer, bytes)?, to, a: to, distance: 1 }
            }
            (Op::Unary(op), &[a]) if fills_lane(node.ty) => {
                Step::Map { op: packed::unary(op, first.ty, node.ty)?, to, a }
            }
            _ => return None,
        })
    }

    /// Returns the number of elements that are done on vectors.
    fn apply(self, graph: &mut Graph, it: &Loop, counted: &Counted) -> Id {
        let (block, lanes) = (it.preheader, (cpu().vector_bytes() / self.program.lane_bytes) as i64);
        let start = Linear::atom(graph, counted.start);
        let mut count = Linear::atom(graph, counted.limit).plus(-1, &start).compute(graph, block);
        for (op, constant) in [(Binary::Max, 0), (Binary::Min, STRIP_ELEMENTS), (Binary::And, -lanes)] {
            let constant = graph.constant(Ty::Long, constant);
            count = graph.insert(block, Op::Binary(op), Ty::Long, &[count, constant], None);
        }
        count = self.unless_overlapping(graph, block, count, lanes);
        let ty = self.accumulator.map_or(Ty::Void, |phi| graph[phi].ty);
        let mut inputs = vec![Id::NONE];
        for (array, rest) in &self.streams {
            inputs.extend([*array, rest.clone().plus(1, &start).compute(graph, block)]);
        }
        for &value in &self.held {
            inputs.push(match self.program.reduction {
                _ if value == counted.counter => counted.start,
                _ if value == counted.test => graph.constant(Ty::Int, lanes),
                Some(Binary::Add | Binary::Xor) if Some(value) == self.accumulator => graph.constant(ty, 0),
                // The others can take in the first value any number of times.
                _ if Some(value) == self.accumulator => graph[value].inputs[0],
                _ if it.blocks.contains(&graph[value].block) => self.load_early(graph, block, value, &mut count),
                _ => value,
            });
        }
        inputs[0] = count;
        let value = graph.insert(block, Op::VectorLoop(graph.tables.vector_loops.len() as u32), ty, &inputs, None);
        if let Some((phi, op)) = self.accumulator.zip(self.program.reduction) {
            graph[phi].inputs[0] = graph.insert(block, Op::Binary(op), ty, &[graph[phi].inputs[0], value], None);
        }
        let done = graph.insert(block, Op::Unary(Unary::Convert), Ty::Int, &[count], None);
        graph[counted.counter].inputs[0] =
            graph.insert(block, Op::Binary(Binary::Add), Ty::Int, &[counted.start, done], None);
        graph.tables.vector_loops.push(self.program);
        count
    }

    /// Reads an element at an invariant place before the loop. The count becomes zero if the loop writes its array.
    fn load_early(&self, graph: &mut Graph, block: BlockId, load: Id, count: &mut Id) -> Id {
        let (array, index) = (graph[load].inputs[0], graph[load].inputs[1]);
        let (none, outside) = (graph.constant(Ty::Long, 0), graph.constant(Ty::Int, -1));
        for &(stream, ..) in self.accesses.iter().filter(|(.., is_store)| *is_store) {
            let inputs = [array, self.streams[stream].0, none, *count];
            *count = graph.insert(block, Op::Select(Test::Equal.holds()), Ty::Long, &inputs, None);
        }
        // The index is known to be good only if the loop runs. Otherwise what lies before the elements will do.
        let length = graph.insert(block, Op::Length, Ty::Int, &[array], None);
        let index =
            graph.insert(block, Op::Select(Test::Below.holds()), Ty::Int, &[index, length, index, outside], None);
        let one = graph.constant(Ty::Int, 1);
        let next = graph.insert(block, Op::Binary(Binary::Add), Ty::Int, &[index, one], None);
        let access = access_of(graph, load).expect("a load");
        let earlier = Access { offset: access.offset - access.kind.bytes() as i32, ..access };
        graph.insert(block, Op::Load(earlier), graph[load].ty, &[array, next], None)
    }

    /// Zero, if a store and another access are to different elements of one array that a vector spans.
    fn unless_overlapping(&self, graph: &mut Graph, block: BlockId, mut count: Id, lanes: i64) -> Id {
        let (zero, span) = (graph.constant(Ty::Long, 0), graph.constant(Ty::Long, 2 * lanes - 1));
        for &(stored, stored_at, _) in self.accesses.iter().filter(|(.., is_store)| *is_store) {
            for &(other, other_at, _) in &self.accesses {
                let ((array, index), (other_array, other_index)) = (&self.streams[stored], &self.streams[other]);
                let distance = index.clone().plus(-1, other_index).offset(stored_at - other_at);
                if !distance.terms.is_empty() || distance.constant != 0 {
                    let shifted = distance.offset(lanes - 1).compute(graph, block);
                    let near = graph.insert(
                        block,
                        Op::Select(Test::Below.holds()),
                        Ty::Long,
                        &[shifted, span, zero, count],
                        None,
                    );
                    let inputs = [*array, *other_array, near, count];
                    count = graph.insert(block, Op::Select(Test::Equal.holds()), Ty::Long, &inputs, None);
                }
            }
        }
        count
    }
}

fn access_of(graph: &Graph, id: Id) -> Option<Access> {
    if let Op::Load(access) | Op::Store(access) = graph[id].op { Some(access) } else { None }
}

/// The inputs that differ from lane to lane, or are copied to each.
fn vector_operands(graph: &Graph, id: Id) -> impl Iterator<Item = Id> {
    let inputs = &graph[id].inputs[..];
    let operands = match graph[id].op {
        Op::Store(_) => &inputs[2..],
        Op::Binary(op) if op.is_shift() => &inputs[..1],
        Op::Binary(_) | Op::Unary(_) | Op::Select(_) => inputs,
        _ => &[],
    };
    operands.iter().copied()
}
