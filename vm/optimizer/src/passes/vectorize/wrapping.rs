//! An address moves in even steps only while each int that is widened for it stays clear of the ends of the ints.

use super::body::Body;
use super::plan::Plan;
use super::writer::Writer;
use crate::ir::*;

impl Writer<'_> {
    /// The number of iterations, or zero if an address would jump within so many. That includes the step to the next
    /// iteration, up to which a load that skips elements reads.
    pub fn unless_wrapping(&mut self, iterations: Id) -> Id {
        let (mut allowed, zero) = (iterations, self.to.graph.constant(Ty::Long, 0));
        for (int, stride) in ints_that_may_wrap(self.to.graph, self.body, self.plan) {
            let (first, to) = (self.scalar(int), &mut self.to);
            let (first, distance) = (to.convert(Ty::Long, first), to.binary_with(Binary::Mul, iterations, stride));
            let end = to.binary(Binary::Add, first, distance);
            let wrapped = to.convert(Ty::Int, end);
            let wrapped = to.convert(Ty::Long, wrapped);
            allowed = to.add(Op::Select(Test::Equal.holds()), Ty::Long, &[end, wrapped, allowed, zero]);
        }
        allowed
    }
}

/// Each with its stride.
fn ints_that_may_wrap(graph: &Graph, body: &Body<'_>, plan: &Plan) -> Vec<(Id, i64)> {
    let mut ints = Vec::new();
    for (stream, _) in &plan.streams {
        let (access, index) = (&graph[stream.node], graph[stream.node].inputs[1]);
        // An index that is within an array in every iteration has not wrapped.
        if graph[index].ty == Ty::Long || !graph.dominates(access.block, body.it.latch) {
            find_ints(graph, body, index, &mut ints);
        }
    }
    let with_stride = |id: Id| (id, body.stride(graph, id).expect("a part of an index that has a stride"));
    let may_wrap = |&(id, stride): &(Id, i64)| {
        let Stamp { low, high, .. } = graph[id].stamp;
        stride != 0 && high - low + stride.abs() >= 1 << 32
    };
    ints.into_iter().map(with_stride).filter(may_wrap).collect()
}

/// The outermost ints of a value that vary. What wraps within one of them comes out right in its 32 bits.
fn find_ints(graph: &Graph, body: &Body<'_>, id: Id, ints: &mut Vec<Id>) {
    match graph[id] {
        _ if body.is_invariant(graph, id) || ints.contains(&id) => {}
        Node { ty: Ty::Int, .. } => ints.push(id),
        Node { op: Op::Phi, .. } => {}
        Node { ref inputs, .. } => inputs.iter().for_each(|&input| find_ints(graph, body, input, ints)),
    }
}
