//! Whether doing several iterations at once changes the order of two accesses to the same bytes.
//!
//! Two accesses that move in step do harm only if the later one is just ahead of the earlier. Any other two must keep
//! apart altogether.

use super::plan::{Action, Plan};
use super::writer::Writer;
use crate::ir::*;

/// The places that one load or store goes through.
#[derive(Clone, Copy)]
struct Stream {
    node: Id,
    access: Access,
    stride: i64,
    is_store: bool,
    /// Its place in the scalar body.
    rank: usize,
}

/// Two streams that may be in one array, and of which one stores. A round does the first before the second.
struct Pair(Stream, Stream);

fn pairs(graph: &Graph, plan: &Plan) -> Vec<Pair> {
    let stream = |&rank: &usize| match plan.steps[rank].action {
        Action::Access { node, access, transfer, stride } => {
            Some(Stream { node, access, stride, is_store: transfer.is_store(), rank })
        }
        Action::Broadcast(node) if let (Op::Load(access), false) = (graph[node].op, plan.steps[rank].is_invariant) => {
            Some(Stream { node, access, stride: 0, is_store: false, rank })
        }
        _ => None,
    };
    let streams: Vec<Stream> = plan.order.iter().filter_map(stream).collect();
    let may_meet = |Pair(a, b): &Pair| {
        let are_apart = matches!((a.access.place, b.access.place), (Place::Element(x), Place::Element(y)) if x != y);
        (a.is_store || b.is_store) && !are_apart
    };
    let all =
        streams.iter().enumerate().flat_map(|(index, &later)| streams[..index].iter().map(move |&it| Pair(it, later)));
    all.filter(may_meet).collect()
}

impl Pair {
    fn moves_in_step(&self) -> bool {
        self.0.stride == self.1.stride
    }

    /// By how many bytes the second must not be ahead, if they move in step.
    fn harmful_leads(&self, lanes: usize) -> std::ops::Range<i64> {
        let size = self.0.stride.abs();
        let least = if self.0.rank < self.1.rank { 1 } else { 1 - size };
        least..size * lanes as i64
    }

    fn constant_lead(&self, graph: &Graph) -> Option<i64> {
        let [(a, a_bytes), (b, b_bytes)] = [self.0, self.1].map(|it| {
            let (root, addend) = graph.addends(graph[it.node].inputs[1]);
            ((root, it.access.scale()), (addend << it.access.scale()).wrapping_add(it.access.offset.into()))
        });
        (a == b && self.moves_in_step()).then(|| b_bytes.wrapping_sub(a_bytes).wrapping_mul(self.0.stride.signum()))
    }
}

pub fn is_certain(graph: &Graph, plan: &Plan, lanes: usize) -> bool {
    pairs(graph, plan).iter().any(|pair| {
        let is_one_array = graph[pair.0.node].inputs[0] == graph[pair.1.node].inputs[0];
        is_one_array && pair.constant_lead(graph).is_some_and(|lead| pair.harmful_leads(lanes).contains(&lead))
    })
}

impl Writer<'_> {
    /// The number of iterations, a long, or zero if the accesses of so many overlap.
    pub fn unless_overlapping(&mut self, iterations: Id, lanes: usize) -> Id {
        let (mut allowed, zero) = (iterations, self.graph.constant(Ty::Long, 0));
        for pair in pairs(self.graph, self.plan) {
            let leads = pair.harmful_leads(lanes);
            if pair.constant_lead(self.graph).is_some_and(|lead| !leads.contains(&lead)) {
                continue;
            }
            // They overlap if the first is below the second, without sign.
            let (distance, span) = if pair.moves_in_step() {
                let [earlier, later] = [pair.0, pair.1].map(|it| self.first_address(it));
                let (ahead, behind) = if pair.0.stride > 0 { (later, earlier) } else { (earlier, later) };
                let lead = self.binary(Binary::Sub, ahead, behind);
                (
                    self.binary_with(Binary::Sub, lead, leads.start),
                    self.graph.constant(Ty::Long, leads.end - leads.start),
                )
            } else {
                let [(a_start, a_bytes), (b_start, b_bytes)] = [pair.0, pair.1].map(|it| self.extent(it, iterations));
                let (gap, a_last) =
                    (self.binary(Binary::Sub, a_start, b_start), self.binary_with(Binary::Sub, a_bytes, 1));
                (self.binary(Binary::Add, gap, a_last), self.binary(Binary::Add, a_last, b_bytes))
            };
            let if_one_array = self.add(Op::Select(Test::Below.holds()), Ty::Long, &[distance, span, zero, allowed]);
            let [a, b] = [pair.0, pair.1].map(|it| self.graph[it.node].inputs[0]);
            allowed = self.add(Op::Select(Test::Equal.holds()), Ty::Long, &[a, b, if_one_array, allowed]);
        }
        allowed
    }

    /// From the base.
    fn first_address(&mut self, stream: Stream) -> Id {
        let index = self.scalar(self.graph[stream.node].inputs[1]);
        let index = self.convert(Ty::Long, index);
        let bytes = self.binary_with(Binary::Shl, index, stream.access.scale().into());
        self.binary_with(Binary::Add, bytes, stream.access.offset.into())
    }

    /// The lowest address, and how many bytes follow.
    fn extent(&mut self, stream: Stream, iterations: Id) -> (Id, Id) {
        let (first, size) = (self.first_address(stream), stream.access.kind.bytes() as i64);
        if stream.stride == 0 {
            return (first, self.graph.constant(Ty::Long, size));
        }
        let bytes = self.binary_with(Binary::Mul, iterations, size);
        if stream.stride > 0 {
            return (first, bytes);
        }
        let end = self.binary_with(Binary::Add, first, size);
        (self.binary(Binary::Sub, end, bytes), bytes)
    }
}
