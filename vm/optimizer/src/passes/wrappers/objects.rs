//! The nodes that read a wrapper's vector from the heap, and those that make a wrapper there.

use super::{Point, Wrapped};
use crate::ir::*;
use rjava_classfile::Kind;

/// Finds the nodes after which an allocation may be put, because the interpreter could go on from their states. Each
/// loop starts with one, so what follows an anchor runs at most once before the anchor runs again.
pub(super) struct Anchors {
    /// For each block, the last anchor in those that dominate it.
    on_entry: Vec<Option<Id>>,
}

fn is_anchor(graph: &Graph, id: Id) -> bool {
    matches!(graph[id].op, Op::Checkpoint | Op::Poll | Op::EntryPoll)
}

impl Anchors {
    pub fn of(graph: &Graph, cfg: &Cfg) -> Anchors {
        let mut anchors = Anchors { on_entry: vec![None; graph.blocks.len()] };
        for &block in &cfg.order[1..] {
            let above = graph.dominator(block);
            anchors.on_entry[block.index()] =
                anchors.before(graph, Point { block: above, before: graph.terminator(above) });
        }
        anchors
    }

    pub fn before(&self, graph: &Graph, at: Point) -> Option<Id> {
        let earlier = graph[at.block].nodes.iter().copied().take_while(|&id| id != at.before);
        earlier.filter(|&id| is_anchor(graph, id)).last().or(self.on_entry[at.block.index()])
    }

    /// Whether there is one for each node of the block but a first poll.
    pub fn cover(&self, graph: &Graph, block: BlockId) -> bool {
        self.on_entry[block.index()].is_some() || graph.is_loop_header(block)
    }
}

fn insert(graph: &mut Graph, at: Point, op: Op, ty: Ty, inputs: &[Id]) -> Id {
    let id = graph.create(at.block, op, ty, inputs, None);
    let nodes = &mut graph[at.block].nodes;
    nodes.insert(nodes.iter().position(|&it| it == at.before).expect("a node of the block"), id);
    id
}

fn apply(graph: &mut Graph, at: Point, op: VectorOp, lanes: Lanes, input: Id) -> Id {
    insert(graph, at, Op::Vector(op, lanes), lanes.ty(), &[input])
}

fn whole_array(transfer: Transfer, wrapper: Wrapper, mode: Mode) -> VectorAccess {
    let kind = wrapper.element_kind();
    VectorAccess { transfer, lanes: wrapper.lanes.of(kind), access: Access { mode, ..Access::element(kind) } }
}

pub(super) fn read(graph: &mut Graph, at: Point, wrapper: Wrapper, object: Id) -> Id {
    let (zero, payload) = (graph.constant(Ty::Int, 0), Access::field(wrapper.payload(), Mode::Final));
    let array = insert(graph, at, Op::Load(payload), Ty::Ref, &[object, zero]);
    graph[array].stamp = Stamp::exactly(wrapper.array_class);
    let load = whole_array(Transfer::Load, wrapper, Mode::Final);
    let stored = insert(graph, at, Op::VectorAccess(load), load.lanes.ty(), &[array, zero]);
    if wrapper.purpose != Purpose::Mask {
        return stored;
    }
    let narrow = apply(graph, at, VectorOp::Unary(Unary::Negate), load.lanes, stored);
    apply(graph, at, VectorOp::Convert(Kind::Byte), wrapper.lanes, narrow)
}

/// Allocates at the latest anchor, and fills at the point.
pub(super) fn make(graph: &mut Graph, anchors: &Anchors, at: Point, Wrapped { wrapper, mut vector }: Wrapped) -> Id {
    let anchor = anchors.before(graph, at).expect("an anchor");
    let block = graph[anchor].block;
    let mut following = graph[block].nodes.iter().skip_while(|&&id| id != anchor);
    let after_anchor = Point { block, before: *following.nth(1).expect("a terminator") };
    let state = graph.add_state(State { part: Part::Replay, values: Vec::new(), parent: graph[anchor].state });
    let (array_class, zero) = (wrapper.array_class, graph.constant(Ty::Int, 0));
    let length = graph.constant(Ty::Int, wrapper.lanes.count.into());
    let array = insert(graph, after_anchor, Op::NewArray(array_class), Ty::Ref, &[length]);
    let object = insert(graph, after_anchor, Op::New(wrapper.class), Ty::Ref, &[]);
    for (id, class) in [(array, array_class), (object, wrapper.class)] {
        (graph[id].state, graph[id].stamp) = (Some(state), Stamp::exactly(class));
    }
    let payload = Access::field(wrapper.payload(), Mode::Final);
    insert(graph, after_anchor, Op::Store(payload), Ty::Void, &[object, zero, array]);
    let store = whole_array(Transfer::Store, wrapper, Mode::Plain);
    if wrapper.purpose == Purpose::Mask {
        let narrow = apply(graph, at, VectorOp::Convert(wrapper.lanes.kind), store.lanes, vector);
        vector = apply(graph, at, VectorOp::Unary(Unary::Negate), store.lanes, narrow);
    }
    insert(graph, at, Op::VectorAccess(store), Ty::Void, &[array, zero, vector]);
    object
}
