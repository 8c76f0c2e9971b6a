//! Checks of a counted loop's whole range, made once before it.
//!
//! A value that is linear in a counter has its extremes in the first and the last iteration. Those are worked out as
//! longs, from terms so small that nothing overflows. If both pass the check and fit the value's type, all between do.

use super::Hoister;
use crate::ir::*;
use crate::passes::counted::{Counted, Induction, Linear, inductions};

/// A long in a sum is required to be no larger than this, either way.
const LARGEST_TERM: i64 = 1 << 40;

/// A counted loop whose counter cannot wrap around.
struct Range {
    counted: Counted,
    inductions: Vec<Induction>,
    /// How often the test passes, once that is needed.
    passes: Option<Id>,
}

impl Hoister<'_> {
    pub(super) fn hoist_range_checks(&mut self) {
        let found = Counted::find(self.graph, self.cfg, self.index).or_else(|| self.order_inequality());
        let Some(counted) = found.filter(|counted| self.bound_counter(counted)) else { return };
        if self.cfg.iterations(self.it) < 2.0 {
            return;
        }
        let mut range = Range { counted, inductions: inductions(self.graph, self.it.header).collect(), passes: None };
        let tested_in = self.graph[counted.test].block;
        for &block in &self.it.blocks {
            let is_usual = self.cfg.frequency(block) >= 0.3 * self.cfg.frequency(self.it.header);
            let trap = match self.graph.dominates(block, self.it.latch) {
                true => self.permit(Reason::LoopRange),
                false => self.permit(Reason::LoopBranch).filter(|_| is_usual),
            };
            let Some(trap) = trap else { continue };
            let mut has_passed = block != tested_in && self.graph.dominates(counted.body.unwrap_or(tested_in), block);
            let mut nodes = std::mem::take(&mut self.graph[block].nodes);
            nodes.retain(|&id| {
                has_passed |= id == counted.test;
                id == counted.test || self.hoist_check(id, &mut range, has_passed, trap).is_none()
            });
            self.graph[block].nodes = nodes;
        }
    }

    /// A loop that goes on until its counter is the limit goes on while it is before the limit, if it starts there.
    fn order_inequality(&mut self) -> Option<Counted> {
        let counted = Counted::find_by(self.graph, self.cfg, self.index, Test::Equal)?;
        let trap = self.permit(Reason::LoopRange)?;
        let Node { op: Op::If(condition), ref inputs, .. } = self.graph[counted.test] else { return None };
        let tested = if inputs[0] == counted.limit { inputs[1] } else { inputs[0] };
        let first = self.graph.insert_binary(self.it.preheader, Binary::Add, counted.start, counted.ahead);
        let in_order = |a, b| if counted.step > 0 { [a, b] } else { [b, a] };
        let [low, high] = in_order(first, counted.limit);
        self.guard(Test::Less.fails(), high, low, trap);
        self.graph[counted.test].op = Op::If(Test::Less.holds().is(!condition.holds));
        self.graph[counted.test].inputs = Inputs::from_slice(&in_order(tested, counted.limit));
        Some(counted)
    }

    /// Makes sure that the counter cannot wrap around, and so stays on one side of its start.
    fn bound_counter(&mut self, counted: &Counted) -> bool {
        let whole = Stamp::of(self.graph[counted.counter].ty);
        for (value, more) in [(counted.limit, counted.overshoot()), (counted.start, counted.ahead)] {
            let room = Stamp::range(whole.low - more.min(0), whole.high - more.max(0));
            if !self.graph[value].stamp.lies_in(room) {
                let Some(trap) = self.permit(Reason::LoopRange) else { return false };
                self.require_within(value, room, trap);
            }
        }
        let (start, limit) = (self.graph[counted.start].stamp, self.graph[counted.limit].stamp);
        let beyond = counted.last_from_limit() + counted.step;
        let reach = match counted.step > 0 {
            true => Stamp::range(start.low, start.high.max(limit.high.saturating_add(beyond))),
            false => Stamp::range(start.low.min(limit.low.saturating_add(beyond)), start.high),
        };
        self.graph[counted.counter].stamp = reach.and(self.graph[counted.counter].stamp);
        true
    }

    fn hoist_check(&mut self, id: Id, range: &mut Range, has_passed: bool, trap: Trap) -> Option<()> {
        let Op::Guard(Condition { test, holds }, _) = self.graph[id].op else { return None };
        let inputs = &self.graph[id].inputs;
        let side = inputs.iter().position(|&input| !self.is_invariant(input))?;
        let (varying, bound) = (inputs[side], Some(inputs[1 - side]).filter(|&it| self.is_invariant(it))?);
        match (test, side, holds) {
            (Test::Equal, 0, true) => return self.hoist_alignment_check(varying, bound, range, trap),
            (Test::Below, 0, true) | (Test::Less, ..) => {}
            _ => return None,
        }
        let (induction, scale, rest) = self.split(varying, range)?;
        let last = self.last_value(induction, range, has_passed, trap)?;
        let [first, last] = [Linear::atom(self.graph, induction.start), last].map(|it| rest.clone().plus(scale, &it));
        let [low, high] = if (scale < 0) == (induction.step < 0) { [first, last] } else { [last, first] };
        self.bound_terms([&low, &high], trap)?;
        let ty = self.graph[varying].ty;
        let whole = Stamp::of(ty);
        if test == Test::Below || (side == 0) == holds {
            self.require_order(&high, &Linear::atom(self.graph, bound), holds, trap);
            let least = Linear::default().offset(if test == Test::Below { 0 } else { whole.low });
            self.require_order(&least, &low, false, trap);
        } else {
            self.require_order(&Linear::atom(self.graph, bound), &low, holds, trap);
            self.require_order(&high, &Linear::default().offset(whole.high), false, trap);
        }
        if test == Test::Below && varying == range.counted.counter && induction.step > 0 {
            self.graph[varying].stamp.low = self.graph[varying].stamp.low.max(0);
        }
        Some(())
    }

    /// Into an induction variable, its factor, and the rest.
    fn split(&self, id: Id, range: &Range) -> Option<(Induction, i64, Linear)> {
        // Only the counter is known not to wrap around, which an int in a long must not.
        let fits = |it: &&Induction| it.phi == range.counted.counter || self.graph[it.phi].ty == self.graph[id].ty;
        range.inductions.iter().filter(fits).find_map(|&induction| {
            let (scale, rest) = Linear::around(self.graph, induction.phi, id, &|id| self.is_invariant(id))?;
            Some((induction, scale, rest))
        })
    }

    /// The low bits of an address stay the same if its steps are whole multiples.
    fn hoist_alignment_check(&mut self, masked: Id, expected: Id, range: &Range, trap: Trap) -> Option<()> {
        let (Op::Binary(Binary::And), &[value, mask]) = (self.graph[masked].op, &self.graph[masked].inputs[..]) else {
            return None;
        };
        let mask = self.graph.value_of(mask).filter(|&mask| mask > 0 && mask & mask.wrapping_add(1) == 0)?;
        let (induction, scale, rest) = self.split(value, range)?;
        if (scale * induction.step) & mask != 0 {
            return None;
        }
        let first = rest.plus(scale, &Linear::atom(self.graph, induction.start)).compute(self.graph, self.it.preheader);
        let low_bits = self.graph.insert_binary(self.it.preheader, Binary::And, first, mask);
        let expected = Linear::atom(self.graph, expected).compute(self.graph, self.it.preheader);
        self.guard(Test::Equal.holds(), low_bits, expected, trap);
        Some(())
    }

    /// In the last iteration that reaches a place before the test, or after it.
    fn last_value(&mut self, induction: Induction, range: &mut Range, has_passed: bool, trap: Trap) -> Option<Linear> {
        let counted = range.counted;
        let last = Linear::atom(self.graph, counted.limit).offset(counted.last_from_limit());
        let start = Linear::atom(self.graph, counted.start);
        let steps = if has_passed && counted.step.abs() == 1 {
            Linear::default().plus(counted.step, &last.plus(-1, &start))
        } else {
            if range.passes.is_none() {
                let span = Linear::default().plus(counted.step.signum(), &last.plus(-1, &start).offset(counted.step));
                let most = self.bound_terms([&span], trap)?;
                let (block, span) = (self.it.preheader, span.compute(self.graph, self.it.preheader));
                let span = self.graph.insert_binary(block, Binary::Max, span, 0);
                let passes = self.graph.insert_binary(block, Binary::Div, span, counted.step.abs());
                self.graph[passes].stamp = Stamp::range(0, most);
                range.passes = Some(passes);
            }
            Linear::atom(self.graph, range.passes?).offset(-i64::from(has_passed))
        };
        Some(Linear::atom(self.graph, induction.start).plus(induction.step, &steps))
    }

    /// Makes sure that the sums do not overflow, and returns how large they can be.
    fn bound_terms<const N: usize>(&mut self, sums: [&Linear; N], trap: Trap) -> Option<i64> {
        let room = Stamp::range(-LARGEST_TERM, LARGEST_TERM);
        let largest = |sum: &&Linear| {
            sum.terms.iter().try_fold(i64::try_from(sum.constant.abs()).ok()?, |total, &(id, factor)| {
                let Stamp { low, high, .. } = self.graph[id].stamp.and(room);
                (low <= high).then(|| total.checked_add(factor.checked_abs()?.checked_mul(high.max(-low))?))?
            })
        };
        let most = sums.iter().map(largest).try_fold(0, |most, it| Some(it?.max(most))).filter(|&it| it < 1 << 62)?;
        sums.iter().flat_map(|sum| &sum.terms).for_each(|&(id, _)| self.require_within(id, room, trap));
        Some(most)
    }

    fn require_within(&mut self, value: Id, room: Stamp, trap: Trap) {
        let Node { ty, stamp, .. } = self.graph[value];
        if stamp.low < room.low {
            let least = self.graph.constant(ty, room.low);
            self.guard(Test::Less.fails(), value, least, trap);
        }
        if stamp.high > room.high {
            let most = self.graph.constant(ty, room.high);
            self.guard(Test::Less.fails(), most, value, trap);
        }
    }

    /// That `low` is less than `high`, or at most that. Each is a single value, or has bounded terms.
    fn require_order(&mut self, low: &Linear, high: &Linear, is_strict: bool, trap: Trap) {
        let (mut low, mut high, mut is_strict) = (low.clone(), high.clone(), is_strict);
        // Most checks so become a comparison of two ints, which the editor may know already.
        if is_strict && low.constant == -1 && !low.terms.is_empty() {
            (low.constant, is_strict) = (0, false);
        } else if low.terms.is_empty() && low.constant.unsigned_abs() < 1 << 32 && !high.terms.is_empty() {
            (low.constant, high.constant) = (low.constant - high.constant, 0);
        } else if high.terms.is_empty() && high.constant.unsigned_abs() < 1 << 32 && !low.terms.is_empty() {
            (low.constant, high.constant) = (0, high.constant - low.constant);
        }
        let [low, high] = [low, high].map(|sum| sum.compute(self.graph, self.it.preheader));
        if is_strict {
            self.guard(Test::Less.holds(), low, high, trap)
        } else {
            self.guard(Test::Less.fails(), high, low, trap)
        }
    }
}
