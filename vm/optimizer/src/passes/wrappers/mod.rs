//! Removes the objects of the Vector API: no `Wrap` or `Unwrap` is left after this.
//!
//! It has two steps, between which the graph is rebuilt. The first finds the phis that only ever hold one class of
//! wrapper, and gives them that stamp, so that their checks fold. The second makes them phis of vectors. A wrapper that
//! a state mentions becomes a virtual object. One that any other node uses is made just for that, or else once for all
//! its uses, whichever is rarer. This differs from escape analysis in that two paths may each make their own.

mod classes;
mod objects;

pub use classes::settle_classes;

use crate::ir::*;
use objects::Anchors;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

pub fn has_wrappers(graph: &Graph) -> bool {
    graph.nodes.iter().any(|node| matches!(node.op, Op::Wrap(_) | Op::Unwrap(_)))
}

/// An object that exists only as its vector.
#[derive(Clone, Copy)]
struct Wrapped {
    wrapper: Wrapper,
    vector: Id,
}

/// Just before a node, or at a block's end if that is the terminator.
#[derive(Clone, Copy)]
struct Point {
    block: BlockId,
    before: Id,
}

/// An input of a node that needs the object itself.
struct Use {
    node: Id,
    position: usize,
    at: Point,
}

pub fn remove_wrappers(graph: &mut Graph, cfg: &Cfg) {
    let anchors = Anchors::of(graph, cfg);
    let mut wrapped = find_wraps(graph, cfg);
    let phis = classes::wrapper_phis(graph, cfg, &anchors);
    add_vector_phis(graph, &phis, &mut wrapped);
    let mut replacements = Replacements::default();
    for id in placed_nodes(graph, cfg) {
        let Op::Unwrap(wrapper) = graph[id].op else { continue };
        let (object, at) = (graph[id].inputs[0], Point { block: graph[id].block, before: id });
        // Code that cannot run may unwrap another class.
        let known = wrapped.get(&object).filter(|it| it.wrapper == wrapper).map(|it| it.vector);
        replacements.set(id, known.unwrap_or_else(|| objects::read(graph, at, wrapper, object)));
    }
    for (object, uses) in find_uses(graph, cfg, &wrapped) {
        if let Some(real) = realize(graph, cfg, &anchors, (object, wrapped[&object]), &uses) {
            wrapped.remove(&object);
            replacements.set(object, real);
        }
    }
    for &block in &cfg.order {
        graph[block].phis.retain(|phi| !wrapped.contains_key(phi));
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        nodes.retain(|&id| !matches!(graph[id].op, Op::Wrap(_) | Op::Unwrap(_)));
        graph[block].nodes = nodes;
    }
    describe_in_states(graph, cfg, &wrapped, &mut replacements);
    graph.substitute(&replacements);
}

fn placed_nodes(graph: &Graph, cfg: &Cfg) -> Vec<Id> {
    cfg.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)).copied().collect()
}

fn find_wraps(graph: &Graph, cfg: &Cfg) -> FxHashMap<Id, Wrapped> {
    let describe = |id: Id| match graph[id].op {
        Op::Wrap(wrapper) => Some((id, Wrapped { wrapper, vector: graph[id].inputs[0] })),
        _ => None,
    };
    placed_nodes(graph, cfg).into_iter().filter_map(describe).collect()
}

fn add_vector_phis(graph: &mut Graph, phis: &[(Id, Wrapper)], wrapped: &mut FxHashMap<Id, Wrapped>) {
    for &(phi, wrapper) in phis {
        let vector = graph.add_phi(graph[phi].block, wrapper.lanes.ty(), &[]);
        wrapped.insert(phi, Wrapped { wrapper, vector });
    }
    for &(phi, wrapper) in phis {
        for (position, input) in graph[phi].inputs.clone().into_iter().enumerate() {
            let known = wrapped.get(&input).filter(|it| it.wrapper == wrapper).map(|it| it.vector);
            let vector = known.unwrap_or_else(|| objects::read(graph, point_of(graph, phi, position), wrapper, input));
            graph[wrapped[&phi].vector].inputs.push(vector);
        }
    }
}

/// Where a node needs an input.
fn point_of(graph: &Graph, node: Id, position: usize) -> Point {
    let block = graph[node].block;
    if graph[node].op != Op::Phi {
        return Point { block, before: node };
    }
    let from = graph[block].predecessors[position];
    Point { block: from, before: graph.terminator(from) }
}

fn find_uses(graph: &Graph, cfg: &Cfg, wrapped: &FxHashMap<Id, Wrapped>) -> BTreeMap<Id, Vec<Use>> {
    let mut uses: BTreeMap<Id, Vec<Use>> = BTreeMap::new();
    for node in placed_nodes(graph, cfg) {
        if wrapped.contains_key(&node) || matches!(graph[node].op, Op::Unwrap(_)) {
            continue;
        }
        for (position, input) in graph[node].inputs.iter().enumerate().filter(|(_, it)| wrapped.contains_key(it)) {
            uses.entry(*input).or_default().push(Use { node, position, at: point_of(graph, node, position) });
        }
    }
    uses
}

/// Gives the uses real objects. Returns the object if states must have the same one, as for a lock.
fn realize(graph: &mut Graph, cfg: &Cfg, anchors: &Anchors, (object, it): (Id, Wrapped), uses: &[Use]) -> Option<Id> {
    let home = graph[object].block;
    let first = graph[home].nodes[usize::from(graph.is_loop_header(home))];
    let definition = Point { block: home, before: if graph[object].op == Op::Phi { first } else { object } };
    let cost = |at: Point| cfg.frequency(graph[anchors.before(graph, at).expect("an anchor")].block);
    let is_locked = uses.iter().any(|it| matches!(graph[it.node].op, Op::Lock | Op::Unlock));
    let is_shared = is_locked || uses.iter().map(|it| cost(it.at)).sum::<f32>() > cost(definition);
    let shared = is_shared.then(|| objects::make(graph, anchors, definition, it));
    for &Use { node, position, at } in uses {
        graph[node].inputs[position] = shared.unwrap_or_else(|| objects::make(graph, anchors, at, it));
    }
    shared.filter(|_| is_locked)
}

/// Puts a link for each wrapper before the states that mention it.
fn describe_in_states(graph: &mut Graph, cfg: &Cfg, wrapped: &FxHashMap<Id, Wrapped>, replacements: &mut Replacements) {
    let (mut indices, mut described) = (FxHashMap::default(), FxHashMap::default());
    for id in placed_nodes(graph, cfg) {
        let Some(state) = graph[id].state else { continue };
        let with_links = *described.entry(state).or_insert_with(|| {
            let values = graph.chain(Some(state)).flat_map(|link| &graph[link].values);
            let mentioned: BTreeSet<Id> = values.copied().filter(|value| wrapped.contains_key(value)).collect();
            mentioned.into_iter().fold(state, |parent, object| {
                let Wrapped { wrapper, vector } = wrapped[&object];
                let index = *indices.entry(object).or_insert_with(|| add_virtual(graph, wrapper, object, replacements));
                graph.add_state(State { part: Part::Object(index), values: vec![vector], parent: Some(parent) })
            })
        });
        graph[id].state = Some(with_links);
    }
}

fn add_virtual(graph: &mut Graph, wrapper: Wrapper, object: Id, replacements: &mut Replacements) -> u32 {
    let (index, class) = (graph.tables.objects.len() as u32, wrapper.class);
    graph.tables.objects.push(VirtualObject { class, form: Form::Wrapper(wrapper), fields: Vec::new() });
    replacements.set(object, graph.floating(Op::Virtual(index), Ty::Ref, Stamp::exactly(class)));
    index
}
