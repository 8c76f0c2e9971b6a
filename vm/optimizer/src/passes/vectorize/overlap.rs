//! Whether doing several iterations at once changes the order of two accesses to the same bytes.
//!
//! Two accesses that move in step do harm only if the later one is just ahead of the earlier. Any other two must keep
//! apart altogether.

use super::plan::Plan;
use super::streams::Stream;
use super::writer::Writer;
use crate::ir::*;
use std::ops::Range;

/// Two streams that may be in one array, and of which one stores.
struct Pair {
    /// The one that a round does first.
    first: Stream,
    second: Stream,
    /// The scalar loop does them the other way round.
    is_reordered: bool,
}

fn pairs(plan: &Plan) -> Vec<Pair> {
    let (mut pairs, turn_of) = (Vec::new(), |step| plan.order.iter().position(|&it| it == step));
    for (index, &(later, later_step)) in plan.streams.iter().enumerate() {
        for &(earlier, earlier_step) in &plan.streams[..index] {
            let are_apart =
                matches!((earlier.access.place, later.access.place), (Place::Element(a), Place::Element(b)) if a != b);
            let stores = [earlier_step, later_step].iter().any(|&step| plan.steps[step].is_store());
            if stores && !are_apart && earlier_step != later_step {
                let is_reordered = turn_of(later_step) < turn_of(earlier_step);
                let (first, second) = if is_reordered { (later, earlier) } else { (earlier, later) };
                pairs.push(Pair { first, second, is_reordered });
            }
        }
    }
    pairs
}

impl Pair {
    /// By how many bytes the second must not be ahead, if they move in step.
    fn harmful_leads(&self, lanes: usize) -> Option<Range<i64>> {
        let (stride, size) = (self.first.stride.abs(), self.first.element_bytes());
        let nearest = if self.is_reordered { 0 } else { stride };
        let moves_in_step = (self.first.stride, size) == (self.second.stride, self.second.element_bytes());
        moves_in_step.then(|| nearest - size + 1..stride * lanes as i64)
    }

    /// Whether they overlap if their bases are the same, where that is known.
    fn is_harmful(&self, graph: &Graph, lanes: usize) -> Option<bool> {
        Some(self.harmful_leads(lanes)?.contains(&self.second.lead_over(self.first, graph)?))
    }
}

pub fn is_certain(graph: &Graph, plan: &Plan, lanes: usize) -> bool {
    let is_certain =
        |it: &Pair| it.first.shares_base_with(it.second, graph) && it.is_harmful(graph, lanes) == Some(true);
    pairs(plan).iter().any(is_certain)
}

impl Writer<'_> {
    /// The number of iterations, or zero if the accesses of so many overlap.
    pub fn unless_overlapping(&mut self, iterations: Id, lanes: usize) -> Id {
        let (mut allowed, zero) = (iterations, self.to.graph.constant(Ty::Long, 0));
        for pair in pairs(self.plan) {
            if pair.is_harmful(self.to.graph, lanes) == Some(false) {
                continue;
            }
            let (distance, span) = match pair.harmful_leads(lanes) {
                Some(leads) => self.lead_within(&pair, leads),
                None => self.start_within_extent(&pair, iterations),
            };
            let if_one_array = self.to.add(Op::Select(Test::Below.holds()), Ty::Long, &[distance, span, zero, allowed]);
            let [a, b] = [pair.first, pair.second].map(|it| self.to.graph[it.node].inputs[0]);
            allowed = self.to.add(Op::Select(Test::Equal.holds()), Ty::Long, &[a, b, if_one_array, allowed]);
        }
        allowed
    }

    /// Two longs, of which the first is below the second if the pair overlaps.
    fn lead_within(&mut self, pair: &Pair, leads: Range<i64>) -> (Id, Id) {
        let [first, second] = [pair.first, pair.second].map(|it| self.first_address(it));
        let (ahead, behind) = if pair.first.stride > 0 { (second, first) } else { (first, second) };
        let lead = self.to.binary(Binary::Sub, ahead, behind);
        (self.to.binary_with(Binary::Sub, lead, leads.start), self.to.graph.constant(Ty::Long, leads.end - leads.start))
    }

    /// The same, for all that the two go through.
    fn start_within_extent(&mut self, pair: &Pair, iterations: Id) -> (Id, Id) {
        let [(a_start, a_bytes), (b_start, b_bytes)] = [pair.first, pair.second].map(|it| self.extent(it, iterations));
        let (gap, a_last) =
            (self.to.binary(Binary::Sub, a_start, b_start), self.to.binary_with(Binary::Sub, a_bytes, 1));
        (self.to.binary(Binary::Add, gap, a_last), self.to.binary(Binary::Add, a_last, b_bytes))
    }

    /// From the base.
    pub fn first_address(&mut self, stream: Stream) -> Id {
        let index = self.scalar(self.to.graph[stream.node].inputs[1]);
        let index = self.to.convert(Ty::Long, index);
        let bytes = self.to.binary_with(Binary::Shl, index, stream.access.scale().into());
        self.to.binary_with(Binary::Add, bytes, stream.access.offset.into())
    }

    /// The lowest address, and how many bytes follow.
    fn extent(&mut self, stream: Stream, iterations: Id) -> (Id, Id) {
        let (first, size) = (self.first_address(stream), stream.element_bytes());
        if stream.stride == 0 {
            return (first, self.to.graph.constant(Ty::Long, size));
        }
        let bytes = self.to.binary_with(Binary::Mul, iterations, stream.stride.abs());
        if stream.stride > 0 {
            return (first, bytes);
        }
        let end = self.to.binary_with(Binary::Add, first, size);
        (self.to.binary(Binary::Sub, end, bytes), bytes)
    }
}
