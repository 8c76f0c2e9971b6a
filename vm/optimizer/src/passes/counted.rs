//! Counted loops: an int or a long that moves by a constant step until it meets an invariant limit.

use crate::ir::*;

const LARGEST_STEP: i64 = 1 << 16;

#[derive(Clone, Copy)]
pub struct Counted {
    /// Its index in `Cfg::loops`.
    pub index: usize,
    pub counter: Id,
    pub start: Id,
    pub step: i64,
    pub limit: Id,
    /// Whether the test passes for the limit itself.
    pub inclusive: bool,
    /// What is added to the counter for the test, such as the step in a loop that tests last. It has the step's sign.
    pub ahead: i64,
    /// The `If` or `Guard` that compares counter and limit in every iteration.
    pub test: Id,
    /// The first block that runs only if an `If` test has passed.
    pub body: Option<BlockId>,
}

/// A phi of a loop's header that moves by a constant step.
#[derive(Clone, Copy)]
pub struct Induction {
    pub phi: Id,
    pub start: Id,
    pub step: i64,
}

pub fn inductions(graph: &Graph, header: BlockId) -> impl Iterator<Item = Induction> {
    graph[header].phis.iter().filter_map(|&phi| {
        let (stepped, step) = graph.addends(graph[phi].inputs[1]);
        let induction = Induction { phi, start: graph[phi].inputs[0], step };
        (stepped == phi && (1..=LARGEST_STEP as u64).contains(&step.unsigned_abs())).then_some(induction)
    })
}

/// The innermost counted loops.
pub fn innermost(graph: &Graph, cfg: &Cfg) -> Vec<Counted> {
    let candidates = (0..cfg.loops.len()).filter(|&index| cfg.loops[index].is_innermost);
    candidates.filter_map(|index| Counted::find(graph, cfg, index)).collect()
}

impl Counted {
    pub fn find(graph: &Graph, cfg: &Cfg, index: usize) -> Option<Counted> {
        Counted::find_by(graph, cfg, index, Test::Less)
    }

    /// With `Test::Equal`, a loop that goes on while its counter is not the limit.
    pub fn find_by(graph: &Graph, cfg: &Cfg, index: usize, kind: Test) -> Option<Counted> {
        let it = &cfg.loops[index];
        let always =
            it.blocks.iter().filter(|&&block| cfg.loop_of(block) == Some(index) && graph.dominates(block, it.latch));
        let tests = always.flat_map(|&block| &graph[block].nodes);
        let candidates = tests.filter_map(|&test| Counted::with_test(graph, cfg, index, test, kind));
        // A guard ends the loop only if no branch does.
        candidates.min_by_key(|counted| counted.body.is_none())
    }

    fn with_test(graph: &Graph, cfg: &Cfg, index: usize, test: Id, kind: Test) -> Option<Counted> {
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
        let side = node.inputs.iter().position(|&input| cfg.contains(index, graph[input].block))?;
        let ((counter, ahead), limit) = (graph.addends(node.inputs[side]), node.inputs[1 - side]);
        let Induction { start, step, .. } = inductions(graph, cfg.loops[index].header).find(|it| it.phi == counter)?;
        let approaches = match kind {
            Test::Less => (step > 0) == ((side == 0) == stays.holds),
            _ => !stays.holds && step.abs() == 1 && body.is_some(),
        };
        let is_ahead = (0..=LARGEST_STEP).contains(&ahead.saturating_mul(step.signum()));
        let inclusive = kind == Test::Less && !stays.holds;
        (stays.test == kind && approaches && is_ahead && !cfg.contains(index, graph[limit].block)).then_some(Counted {
            index,
            counter,
            start,
            step,
            limit,
            inclusive,
            ahead,
            test,
            body,
        })
    }

    /// The last value of the counter for which the test can pass, less the limit.
    pub fn last_from_limit(&self) -> i64 {
        -self.ahead - if self.inclusive { 0 } else { self.step.signum() }
    }

    /// How far beyond the limit the value that fails the test can lie.
    pub fn overshoot(&self) -> i64 {
        self.last_from_limit() + self.ahead + self.step
    }

    /// Whether a step might take the counter round the end of its type, with such a limit.
    pub fn may_wrap(&self, limit: Stamp, whole: Stamp) -> bool {
        if self.step > 0 {
            limit.high > whole.high - self.overshoot()
        } else {
            limit.low < whole.low - self.overshoot()
        }
    }

    /// How often the test can pass at most, by the stamps of start and limit.
    pub fn most_iterations(&self, graph: &Graph) -> Option<i64> {
        let (start, limit, whole) =
            (graph[self.start].stamp, graph[self.limit].stamp, Stamp::of(graph[self.counter].ty));
        let (first, end) = if self.step > 0 { (start.low, limit.high) } else { (start.high, limit.low) };
        let first_tested = Stamp::range(start.low.checked_add(self.ahead)?, start.high.checked_add(self.ahead)?);
        let span = end.checked_sub(first)?.checked_add(self.last_from_limit() + self.step)?;
        (first_tested.lies_in(whole) && !self.may_wrap(limit, whole)).then_some(span.checked_div(self.step)?.max(0))
    }
}

/// `constant + Σ factor * value` over ints and longs.
#[derive(Clone, Default)]
pub struct Linear {
    pub terms: Vec<(Id, i64)>,
    /// Exact, even for the last iteration of a loop that counts to the end of the longs.
    pub constant: i128,
}

impl Linear {
    pub fn atom(graph: &Graph, id: Id) -> Linear {
        match graph.value_of(id) {
            Some(constant) => Linear { terms: Vec::new(), constant: constant.into() },
            None => Linear { terms: vec![(id, 1)], constant: 0 },
        }
    }

    /// Splits an int or a long into a multiple of `counter` and an invariant rest. The sum equals the value if it fits
    /// its type. An int counter in a long must not wrap around.
    pub fn around(graph: &Graph, counter: Id, id: Id, is_invariant: &dyn Fn(Id) -> bool) -> Option<(i64, Linear)> {
        let is_long = graph[id].ty == Ty::Long;
        let (mut scale, mut rest, mut work) = (0, Linear::default(), vec![(id, 1i64)]);
        for _ in 0..16 {
            let Some((id, factor)) = work.pop() else { return Some((scale, rest)) };
            let Node { op, ty, ref inputs, stamp, .. } = graph[id];
            match op {
                _ if factor.unsigned_abs() > LARGEST_STEP as u64 || !matches!(ty, Ty::Int | Ty::Long) => return None,
                _ if id == counter => scale += factor,
                _ if is_invariant(id) => rest = rest.plus(factor, &Linear::atom(graph, id)),
                // What an int has lost by overflowing would show in the long.
                _ if is_long && ty == Ty::Int && stamp == Stamp::of(ty) => return None,
                Op::Binary(Binary::Add) => work.extend([(inputs[0], factor), (inputs[1], factor)]),
                Op::Binary(Binary::Sub) => work.extend([(inputs[0], factor), (inputs[1], -factor)]),
                Op::Binary(Binary::Mul) => work.push((inputs[0], factor.checked_mul(graph.value_of(inputs[1])?)?)),
                Op::Binary(Binary::Shl) => work.push((inputs[0], factor << graph.value_of(inputs[1])?.min(32))),
                Op::Unary(Unary::Negate) => work.push((inputs[0], -factor)),
                Op::Unary(Unary::Convert) => work.push((inputs[0], factor)),
                _ => return None,
            }
        }
        None
    }

    pub fn plus(mut self, factor: i64, other: &Linear) -> Linear {
        self.constant += i128::from(factor) * other.constant;
        for &(id, more) in &other.terms {
            match self.terms.iter_mut().find(|(same, _)| *same == id) {
                Some((_, known)) => *known = known.wrapping_add(factor.wrapping_mul(more)),
                None => self.terms.push((id, factor.wrapping_mul(more))),
            }
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }

    pub fn offset(self, more: i64) -> Linear {
        Linear { constant: self.constant + i128::from(more), ..self }
    }

    /// Computes it as a long at the end of a block.
    pub fn compute(&self, graph: &mut Graph, block: BlockId) -> Id {
        let mut sum = graph.constant(Ty::Long, 0);
        for &(id, factor) in &self.terms {
            let wide = match graph[id].ty {
                Ty::Long => id,
                _ => graph.insert(block, Op::Unary(Unary::Convert), Ty::Long, &[id], None),
            };
            let term = graph.insert_binary(block, Binary::Mul, wide, factor.wrapping_abs());
            let op = if factor < 0 { Binary::Sub } else { Binary::Add };
            sum = graph.insert(block, Op::Binary(op), Ty::Long, &[sum, term], None);
        }
        graph.insert_binary(block, Binary::Add, sum, self.constant as i64)
    }
}
