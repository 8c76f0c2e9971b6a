//! What all walks share: the allocations that may go, and where the values that can stand for them are live.

use super::WORTHWHILE_SHARE;
use super::heap::Object;
use crate::ir::*;
use fixedbitset::FixedBitSet;
use rjava_heap::Shape;
use rjava_runtime::Class;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const LONGEST_ARRAY: i64 = 16;
/// The rest wait for the next round.
const MOST_OBJECTS: usize = 256;

pub struct Survey {
    pub allocations: Vec<Allocation>,
    pub numbers: FxHashMap<Id, Object>,
    /// For each block, the values from before it that are still needed and may stand for one of the allocations.
    pub live_in: Vec<SmallVec<[Id; 4]>>,
    /// For each state, whether it or one of its parents has such a value.
    mentions: Vec<bool>,
}

pub struct Allocation {
    pub node: Id,
    pub class: &'static Class,
    pub form: Form,
    /// The elements, or the fields that anything writes. The others stay zero.
    pub slots: Vec<Slot>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub access: Access,
    pub index: i32,
}

impl Slot {
    pub fn offset(self) -> i32 {
        self.access.offset + (self.index << self.access.scale())
    }
}

impl Survey {
    /// `None` if every object is sure to stay.
    pub fn of(graph: &Graph, cfg: &Cfg) -> Option<Survey> {
        let nodes = || cfg.order.iter().flat_map(|&block| &graph[block].nodes).copied();
        let mut allocations: Vec<Allocation> = nodes().filter_map(|id| describe(graph, id)).collect();
        if allocations.is_empty() {
            return None;
        }
        let escaping = escaping_as_a_rule(graph, cfg, &allocations);
        allocations.retain(|it| !escaping.contains(it.node.index()));
        allocations.truncate(MOST_OBJECTS);
        if allocations.is_empty() {
            return None;
        }
        let aliases = possible_aliases(graph, cfg, &allocations);
        add_written_fields(graph, nodes(), &aliases, &mut allocations);
        let numbers = allocations.iter().enumerate().map(|(number, it)| (it.node, number)).collect();
        let mut mentions = Vec::with_capacity(graph.states.len());
        for state in &graph.states {
            let outer = state.parent.is_some_and(|parent| mentions[parent.index()]);
            mentions.push(outer || state.values.iter().any(|value| aliases.contains(value.index())));
        }
        let live_in = liveness(graph, cfg, &aliases, &mentions);
        Some(Survey { allocations, numbers, live_in, mentions })
    }

    pub fn may_mention_objects(&self, state: StateId) -> bool {
        self.mentions[state.index()]
    }

    /// Whether one virtual object can stand for both.
    pub fn are_alike(&self, a: Object, b: Object) -> bool {
        let (a, b) = (&self.allocations[a], &self.allocations[b]);
        (a.class, a.form, a.slots.len()) == (b.class, b.form, b.slots.len())
    }
}

fn describe(graph: &Graph, node: Id) -> Option<Allocation> {
    let (class, form, slots) = match graph[node].op {
        Op::New(class) if class.layout.shape == Shape::Instance => (class, Form::Instance, Vec::new()),
        Op::Box(class) => {
            let value = class.fields().iter().find(|field| !field.access.is_static())?;
            (class, Form::Box, vec![Slot { access: Access::field(value, Mode::Final), index: 0 }])
        }
        Op::NewArray(class) => {
            let length = graph.value_of(graph[node].inputs[0]).filter(|&length| length <= LONGEST_ARRAY)?;
            let access = Access::element(class.element_kind()?);
            (class, Form::Array, (0..length as i32).map(|index| Slot { access, index }).collect())
        }
        _ => return None,
    };
    Some(Allocation { node, class, form, slots })
}

/// The allocations, and the phis and loads that they can flow to.
fn possible_aliases(graph: &Graph, cfg: &Cfg, allocations: &[Allocation]) -> FixedBitSet {
    let mut aliases = FixedBitSet::with_capacity(graph.nodes.len());
    aliases.extend(allocations.iter().map(|it| it.node.index()));
    for &id in cfg.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)) {
        let node = &graph[id];
        // A loop's phi is virtual only if its first value is, so one pass is enough.
        if node.ty == Ty::Ref
            && matches!(node.op, Op::Phi | Op::Load(_) | Op::Atomic(..))
            && node.inputs.iter().any(|input| aliases.contains(input.index()))
        {
            aliases.insert(id.index());
        }
    }
    aliases
}

/// Most objects plainly escape about as often as they are made, and need no walk to show it.
fn escaping_as_a_rule(graph: &Graph, cfg: &Cfg, allocations: &[Allocation]) -> FixedBitSet {
    let aliases = possible_aliases(graph, cfg, allocations);
    let mut escaping = FixedBitSet::with_capacity(graph.nodes.len());
    let mut stores = Vec::new();
    for &block in &cfg.order {
        let is_usual = |id: Id| {
            matches!(graph[id].op, Op::New(_) | Op::NewArray(_) | Op::Box(_))
                && cfg.frequency(block) >= WORTHWHILE_SHARE * cfg.frequency(graph[id].block)
        };
        for node in graph[block].nodes.iter().map(|&id| &graph[id]) {
            match (node.op, &node.inputs[..]) {
                (Op::Store(_), &[base, _, value]) if is_usual(value) => stores.push((base, value)),
                (Op::Call(_) | Op::Return | Op::Throw, inputs) => {
                    escaping.extend(inputs.iter().filter(|&&input| is_usual(input)).map(|input| input.index()));
                }
                _ => {}
            }
        }
    }
    loop {
        let before = stores.len();
        stores.retain(|&(base, value): &(Id, Id)| {
            let is_real = !aliases.contains(base.index()) || escaping.contains(base.index());
            escaping.extend(is_real.then_some(value.index()));
            !is_real
        });
        if stores.len() == before {
            return escaping;
        }
    }
}

/// Instances of one class get the same slots, so that they can merge.
fn add_written_fields(
    graph: &Graph,
    nodes: impl Iterator<Item = Id>,
    aliases: &FixedBitSet,
    allocations: &mut [Allocation],
) {
    let mut written: FxHashMap<&'static Class, Vec<Slot>> = FxHashMap::default();
    for node in nodes.map(|id| &graph[id]) {
        if let Op::Store(access) | Op::Atomic(_, access) = node.op
            && let Place::Field(field) = access.place
            && aliases.contains(node.inputs[0].index())
        {
            // No other thread sees the object before its stores are done.
            let mode = if access.is_ordered() { Mode::Plain } else { access.mode };
            let slots = written.entry(field.class()).or_default();
            if slots.iter().all(|slot| slot.access.place != access.place) {
                slots.push(Slot { access: Access { mode, ..access }, index: 0 });
            }
        }
    }
    for allocation in allocations.iter_mut().filter(|it| it.form == Form::Instance) {
        allocation.slots.extend(allocation.class.ancestry().filter_map(|class| written.get(class)).flatten());
    }
}

fn liveness(graph: &Graph, cfg: &Cfg, aliases: &FixedBitSet, mentions: &[bool]) -> Vec<SmallVec<[Id; 4]>> {
    let mut uses: Vec<(Id, BlockId)> = Vec::new();
    let mut seen_in = vec![None; graph.states.len()];
    let is_alias = |value: &&Id| aliases.contains(value.index());
    for &block in &cfg.order {
        for &phi in &graph[block].phis {
            let sources = graph[phi].inputs.iter().zip(&graph[block].predecessors);
            uses.extend(sources.filter(|(input, _)| is_alias(input)).map(|(&input, &from)| (input, from)));
        }
        for node in graph[block].nodes.iter().map(|&id| &graph[id]) {
            let is_new = |link: &StateId| mentions[link.index()] && seen_in[link.index()].replace(block) != Some(block);
            let in_states = graph.chain(node.state).take_while(is_new).flat_map(|link| &graph[link].values);
            uses.extend(node.inputs.iter().chain(in_states).filter(is_alias).map(|&value| (value, block)));
        }
    }
    uses.sort_unstable();
    let mut live_in = vec![SmallVec::new(); graph.blocks.len()];
    let mut work = Vec::new();
    for (value, user) in uses {
        work.push(user);
        while let Some(block) = work.pop() {
            if block != graph[value].block && live_in[block.index()].last() != Some(&value) {
                live_in[block.index()].push(value);
                work.extend(&graph[block].predecessors);
            }
        }
    }
    live_in
}
