//! Moves the stores to a field from a counted loop to its exits. A deoptimization in between makes up for them.
//!
//! The field is written only if its value differs from that before the loop. Otherwise a loop that stores nothing would
//! undo another thread's store. Loops that count in longs keep their stores: others may be watching their progress.

use super::Examined;
use super::promotion::Variable;
use crate::ir::*;
use crate::passes::counted;
use rjava_classfile::Kind;

const LEAST_ITERATIONS: f32 = 8.0;

/// Whether anything changed. The graph then has blocks that `cfg` does not know.
pub fn sink_stores(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut stores = Vec::new();
    for counted in counted::innermost(graph, cfg) {
        let it = &cfg.loops[counted.index];
        if graph[counted.counter].ty != Ty::Int || cfg.iterations(it) < LEAST_ITERATIONS {
            continue;
        }
        for variable in Variable::written_in(graph, cfg, counted.index, &Examined::within(graph, it)) {
            if is_unobserved(graph, it, variable) {
                take_stores(graph, cfg, counted.index, variable, &mut stores);
            }
        }
    }
    stores.iter().for_each(|store| store.put_on_edge(graph));
    !stores.is_empty()
}

fn is_unobserved(graph: &Graph, it: &Loop, variable: Variable) -> bool {
    let mut nodes = it.blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&id| &graph[id]);
    let may_observe = |node: &Node| node.op.may_read(variable.access.place) || sets_final_reference(node.op);
    // The field would keep its old object alive.
    let may_need_room = |op: Op| variable.access.kind == Kind::Reference && op.may_collect() && op != Op::Poll;
    matches!(variable.access.place, Place::Field(_))
        && !nodes.any(|node| may_observe(node) || may_need_room(node.op) || variable.is_spoilt_by(graph, node))
}

/// A thread that reads through such a field must see all that was stored before its constructor ended.
fn sets_final_reference(op: Op) -> bool {
    matches!(op, Op::Store(Access { place: Place::Field(field), kind: Kind::Reference, .. }) if field.access.is_final())
}

fn take_stores(graph: &mut Graph, cfg: &Cfg, index: usize, variable: Variable, stores: &mut Vec<Store>) {
    let (it, Access { offset, kind, .. }) = (&cfg.loops[index], variable.access);
    let first = variable.load(graph, it.preheader);
    let at_end = variable.follow(graph, it, first, |graph, id, value| {
        graph.add_link(id, Part::Write(offset, kind), &[variable.base, value.expect("nothing spoils it"), first]);
    });
    for &block in &it.blocks {
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        nodes.retain(|&id| !variable.is_accessed_by(&graph[id]));
        graph[block].nodes = nodes;
        let (value, successors) = (at_end[&block].expect("nothing spoils it"), graph[block].successors.iter());
        for (edge, _) in successors.enumerate().filter(|&(_, &next)| !cfg.contains(index, next)) {
            stores.push(Store { from: block, edge, variable, first, value });
        }
    }
}

struct Store {
    from: BlockId,
    edge: usize,
    variable: Variable,
    first: Id,
    value: Id,
}

impl Store {
    fn put_on_edge(&self, graph: &mut Graph) {
        let (exit, test) = (graph[self.from].successors[self.edge], graph.add_block(self.from));
        graph[self.from].successors[self.edge] = test;
        graph[test].predecessors = std::mem::take(&mut graph[exit].predecessors);
        graph[test].odds = graph[exit].odds;
        let branch = graph.create(test, Op::If(Test::Equal.fails()), Ty::Void, &[], None);
        graph[test].nodes.push(branch);
        let bits = [self.value, self.first].map(|value| match graph[value].ty {
            Ty::Float => graph.insert(test, Op::Unary(Unary::Reinterpret), Ty::Int, &[value], None),
            Ty::Double => graph.insert(test, Op::Unary(Unary::Reinterpret), Ty::Long, &[value], None),
            _ => value,
        });
        graph[branch].inputs = Inputs::from_slice(&bits);
        let [changed, _] = [0.9, 0.1].map(|odds| {
            let arm = graph.add_block(test);
            let goto = graph.create(arm, Op::Goto, Ty::Void, &[], None);
            (graph[arm].odds, graph[arm].nodes) = (odds, vec![goto]);
            graph.connect(test, arm);
            graph.connect(arm, exit);
            arm
        });
        let Variable { access, base, index } = self.variable;
        graph.insert(changed, Op::Store(access), Ty::Void, &[base, index, self.value], None);
    }
}
