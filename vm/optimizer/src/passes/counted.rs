//! Counted loops: an int that moves by a constant step until it meets an invariant limit.

use crate::ir::*;

/// Unrolling aims at a body of this many nodes.
const UNROLLED_NODES: usize = 64;
const FLATTENED_NODES: usize = 240;
const MOST_FLATTENED: i64 = 10;
const LARGEST_STEP: i64 = 1 << 16;

pub struct Counted {
    /// Its index in `Cfg::loops`.
    pub index: usize,
    pub counter: Id,
    pub start: Id,
    pub step: i64,
    pub limit: Id,
    /// Whether the body runs for the limit itself.
    pub inclusive: bool,
    /// The `If` or `Guard` that compares counter and limit in every iteration.
    pub test: Id,
    /// The first block that runs only if an `If` test has passed.
    pub body: Option<BlockId>,
}

pub struct Unrolling {
    pub header: BlockId,
    pub body: Option<BlockId>,
    pub counter: Id,
    pub limit: Id,
    pub factor: usize,
    /// The loop is sure to run just that often, so none is left.
    pub is_complete: bool,
    /// The unrolled body runs while the counter is more than this from the limit. It has the sign of the step.
    pub margin: i64,
    pub odds: f32,
}

/// The innermost counted loops that test first and have no other exits than guards.
pub fn innermost(graph: &Graph, cfg: &Cfg) -> Vec<Counted> {
    let candidates = (0..cfg.loops.len()).filter(|&index| cfg.loops[index].is_innermost);
    let is_simple = |counted: &Counted| {
        let it = &cfg.loops[counted.index];
        let exits = it.blocks.iter().flat_map(|&block| &graph[block].successors);
        graph[counted.test].block == it.header
            && exits.filter(|&&next| !cfg.contains(counted.index, next)).count() == usize::from(counted.body.is_some())
    };
    candidates.filter_map(|index| Counted::find(graph, cfg, index)).filter(is_simple).collect()
}

impl Counted {
    pub fn find(graph: &Graph, cfg: &Cfg, index: usize) -> Option<Counted> {
        let it = &cfg.loops[index];
        let always =
            it.blocks.iter().filter(|&&block| cfg.loop_of(block) == Some(index) && graph.dominates(block, it.latch));
        always.flat_map(|&block| &graph[block].nodes).find_map(|&test| Counted::with_test(graph, cfg, index, test))
    }

    fn with_test(graph: &Graph, cfg: &Cfg, index: usize, test: Id) -> Option<Counted> {
        let node = &graph[test];
        let (stays, body) = match node.op {
            Op::Guard(condition, trap) if trap.reason == Reason::UntakenBranch => (condition, None),
            Op::If(condition) => match [0, 1].map(|side| graph[node.block].successors[side]) {
                [yes, no] if !cfg.contains(index, no) => (condition, Some(yes)),
                [yes, no] if !cfg.contains(index, yes) => (condition.negated(), Some(no)),
                _ => return None,
            },
            _ => return None,
        };
        let is_counter = |id: Id| graph[id].op == Op::Phi && graph[id].block == cfg.loops[index].header;
        let side = node.inputs.iter().position(|&input| is_counter(input) && graph[input].ty == Ty::Int)?;
        let (counter, limit) = (node.inputs[side], node.inputs[1 - side]);
        let (stepped, step) = graph.addends(graph[counter].inputs[1]);
        let rises = (side == 0) == stays.holds;
        let counts = stays.test == Test::Less && stepped == counter && step != 0 && (step > 0) == rises;
        (counts && step.abs() <= LARGEST_STEP && !cfg.contains(index, graph[limit].block)).then(|| Counted {
            index,
            counter,
            start: graph[counter].inputs[0],
            step,
            limit,
            inclusive: !stays.holds,
            test,
            body,
        })
    }

    /// The last value for which the body can run, less the limit.
    pub fn last_from_limit(&self) -> i64 {
        if self.inclusive { 0 } else { -self.step.signum() }
    }

    /// For a loop of a few iterations. Its counter becomes constants, which lets small arrays be replaced.
    pub fn flattening(&self, graph: &Graph, cfg: &Cfg) -> Option<Unrolling> {
        let (it, &Counted { counter, limit, body, step, .. }) = (&cfg.loops[self.index], self);
        let (start, last) = (graph.value_of(self.start)?, graph.value_of(limit)? + self.last_from_limit());
        let count = Some((last - start + step) / step).filter(|count| (1..=MOST_FLATTENED).contains(count))?;
        i32::try_from(start + count * step).ok()?;
        let (factor, size) = (count as usize, it.blocks.iter().map(|&block| graph[block].nodes.len()).sum::<usize>());
        let is_worthwhile = factor * size <= FLATTENED_NODES && cfg.frequency(it.preheader) >= 0.1;
        let unrolling =
            Unrolling { header: it.header, body, counter, limit, factor, is_complete: true, margin: 0, odds: 1.0 };
        (is_worthwhile && body.is_some()).then_some(unrolling)
    }

    pub fn unrolling(&self, graph: &Graph, cfg: &Cfg) -> Option<Unrolling> {
        let it = &cfg.loops[self.index];
        let nodes = || it.blocks.iter().flat_map(|&block| &graph[block].nodes[..graph[block].nodes.len() - 1]);
        let is_heavy =
            |&id: &Id| matches!(graph[id].op, Op::Call(_)) || graph[id].op.may_collect() && graph[id].op != Op::Poll;
        let iterations = cfg.iterations(it);
        let most = (UNROLLED_NODES / (nodes().count() + 2 * it.blocks.len())).min(iterations as usize / 4).min(4);
        if most < 2 || nodes().any(is_heavy) {
            return None;
        }
        let factor = 1 << most.ilog2();
        let Counted { counter, limit, body, .. } = *self;
        let margin = self.step * (factor as i64 - 1);
        Some(Unrolling {
            header: it.header,
            body,
            counter,
            limit,
            factor,
            is_complete: false,
            margin,
            odds: 1.0 - factor as f32 / iterations,
        })
    }
}

/// `constant + Σ factor * value` over ints, without overflow.
#[derive(Clone, Default)]
pub struct Linear {
    pub terms: Vec<(Id, i64)>,
    pub constant: i64,
}

impl Linear {
    pub fn atom(graph: &Graph, id: Id) -> Linear {
        match graph.value_of(id) {
            Some(constant) => Linear { terms: Vec::new(), constant },
            None => Linear { terms: vec![(id, 1)], constant: 0 },
        }
    }

    /// Splits an int into a multiple of `counter` and an invariant rest. The sum equals the int if it fits one.
    pub fn around(graph: &Graph, counter: Id, id: Id, is_invariant: &dyn Fn(Id) -> bool) -> Option<(i64, Linear)> {
        let (mut scale, mut rest, mut work) = (0, Linear::default(), vec![(id, 1i64)]);
        for _ in 0..16 {
            let Some((id, factor)) = work.pop() else { return Some((scale, rest)) };
            let inputs = &graph[id].inputs;
            match graph[id].op {
                _ if factor.abs() > LARGEST_STEP => return None,
                _ if id == counter => scale += factor,
                _ if is_invariant(id) => rest = rest.plus(factor, &Linear::atom(graph, id)),
                Op::Binary(Binary::Add) => work.extend([(inputs[0], factor), (inputs[1], factor)]),
                Op::Binary(Binary::Sub) => work.extend([(inputs[0], factor), (inputs[1], -factor)]),
                Op::Binary(Binary::Mul) => work.push((inputs[0], factor * graph.value_of(inputs[1])?)),
                Op::Binary(Binary::Shl) => work.push((inputs[0], factor << graph.value_of(inputs[1])?)),
                Op::Unary(Unary::Negate) => work.push((inputs[0], -factor)),
                _ => return None,
            }
        }
        None
    }

    pub fn plus(mut self, factor: i64, other: &Linear) -> Linear {
        self.constant += factor * other.constant;
        for &(id, more) in &other.terms {
            match self.terms.iter_mut().find(|(same, _)| *same == id) {
                Some((_, known)) => *known += factor * more,
                None => self.terms.push((id, factor * more)),
            }
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }

    pub fn offset(self, more: i64) -> Linear {
        Linear { constant: self.constant + more, ..self }
    }

    /// Computes it as a long at the end of a block.
    pub fn compute(&self, graph: &mut Graph, block: BlockId) -> Id {
        let start = graph.constant(Ty::Long, self.constant);
        self.terms.iter().fold(start, |sum, &(id, factor)| {
            let wide = graph.insert(block, Op::Unary(Unary::Convert), Ty::Long, &[id], None);
            let size = graph.constant(Ty::Long, factor.abs());
            let term = graph.insert(block, Op::Binary(Binary::Mul), Ty::Long, &[wide, size], None);
            let op = if factor < 0 { Binary::Sub } else { Binary::Add };
            graph.insert(block, Op::Binary(op), Ty::Long, &[sum, term], None)
        })
    }
}
