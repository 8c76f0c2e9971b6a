//! Escape analysis and scalar replacement.
//!
//! An object that is only read, written, locked and mentioned by states is never allocated: its fields become SSA
//! values and its locking goes. Each state that mentions it gains a link with the fields' values at that point. Paths
//! that the profile never saw are not compiled, so an object that escapes only there does not escape.

use crate::ir::*;
use rjava_classfile::Kind;
use rjava_heap::Shape;
use rustc_hash::FxHashMap;
use std::ops::Range;

const LONGEST_ARRAY: i64 = 16;
/// As many as a mask has bits; the rest wait for the next round.
const MOST_OBJECTS: usize = 64;

/// Whether anything changed.
pub fn replace_objects(graph: &mut Graph, cfg: &Cfg) -> bool {
    let confined = confined_objects(graph, cfg);
    if confined.is_empty() {
        return false;
    }
    let (objects, numbers, replacements, wrapped) = Default::default();
    let mentions = vec![None; graph.states.len()];
    let mut replacer = Replacer { graph, objects, numbers, replacements, mentions, wrapped };
    confined.into_iter().take(MOST_OBJECTS).for_each(|(node, object)| replacer.enlist(node, object));
    replacer.run(cfg);
    true
}

fn confined_objects(graph: &Graph, cfg: &Cfg) -> Vec<(Id, VirtualObject)> {
    let mut found: FxHashMap<Id, VirtualObject> = FxHashMap::default();
    let nodes = || cfg.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes));
    found.extend(nodes().filter_map(|&id| Some((id, describe(graph, id)?))));
    if found.is_empty() {
        return Vec::new();
    }
    for node in nodes().map(|&id| &graph[id]) {
        for (position, input) in node.inputs.iter().enumerate() {
            let Some(object) = found.get_mut(input) else { continue };
            let stays = match node.op {
                _ if object.form == Form::Box => false,
                Op::Lock | Op::Unlock => true,
                Op::Load(access) | Op::Store(access) if position == 0 => {
                    location(graph, access, node.inputs[1]).is_some_and(|field| admit(object, access, field))
                }
                _ => false,
            };
            if !stays {
                found.remove(input);
            }
        }
    }
    let mut confined: Vec<_> = found.into_iter().collect();
    confined.sort_unstable_by_key(|(id, _)| *id);
    confined
}

/// An instance starts without fields, and gains those that are used.
fn describe(graph: &Graph, id: Id) -> Option<VirtualObject> {
    let (class, form, fields) = match graph[id].op {
        Op::New(class) if class.layout.shape == Shape::Instance => (class, Form::Instance, Vec::new()),
        Op::Box(class) => {
            let value = class.fields().iter().find(|field| !field.access.is_static())?;
            (class, Form::Box, vec![(value.offset as i32, value.kind)])
        }
        Op::NewArray(class) => {
            let length = graph.value_of(graph[id].inputs[0]).filter(|&length| length <= LONGEST_ARRAY)?;
            let access = Access::element(class.element_kind()?);
            let element = |index| (access.offset + ((index as i32) << access.scale()), access.kind);
            (class, Form::Array, (0..length).map(element).collect())
        }
        _ => return None,
    };
    Some(VirtualObject { class, form, fields })
}

fn location(graph: &Graph, access: Access, index: Id) -> Option<(i32, Kind)> {
    let index = graph.value_of(index).filter(|index| (0..LONGEST_ARRAY).contains(index))?;
    (access.place != Place::Raw).then(|| (access.offset + ((index as i32) << access.scale()), access.kind))
}

fn admit(object: &mut VirtualObject, access: Access, location: (i32, Kind)) -> bool {
    let is_own = matches!(access.place, Place::Field(field) if object.class.is_subtype_of(field.class()));
    if is_own && !object.fields.contains(&location) {
        object.fields.push(location);
    }
    object.fields.contains(&location)
}

struct Replacer<'g> {
    graph: &'g mut Graph,
    /// For each object its index in `Tables::objects`, and its part of a vector of field values.
    objects: Vec<(u32, Range<usize>)>,
    numbers: FxHashMap<Id, usize>,
    replacements: Replacements,
    /// The objects that each chain of states mentions.
    mentions: Vec<Option<u64>>,
    /// The latest state that has been given links, with the result.
    wrapped: Option<(StateId, Vec<Id>, StateId)>,
}

impl Replacer<'_> {
    fn field_count(&self) -> usize {
        self.objects.last().map_or(0, |(_, fields)| fields.end)
    }

    fn enlist(&mut self, node: Id, object: VirtualObject) {
        let (index, start) = (self.graph.tables.objects.len() as u32, self.field_count());
        let stand_in = self.graph.floating(Op::Virtual(index), Ty::Ref, Stamp::exactly(object.class));
        self.replacements.set(node, stand_in);
        self.numbers.insert(node, self.objects.len());
        self.objects.push((index, start..start + object.fields.len()));
        self.graph.tables.objects.push(object);
    }

    fn run(&mut self, cfg: &Cfg) {
        // Fields of objects that have not been allocated on every path are `NONE`.
        let mut at_end: Vec<Vec<Id>> = vec![Vec::new(); self.graph.blocks.len()];
        let mut loop_phis = Vec::new();
        for &block in &cfg.order {
            let predecessors = self.graph[block].predecessors.clone();
            let mut fields = match predecessors.first() {
                Some(first) => at_end[first.index()].clone(),
                None => vec![Id::NONE; self.field_count()],
            };
            if let Some(index) = cfg.loop_of(block).filter(|_| self.graph.is_loop_header(block)) {
                for field in self
                    .written_in(&cfg.loops[index])
                    .into_iter()
                    .filter(|&it| fields[it] != Id::NONE)
                    .collect::<Vec<_>>()
                {
                    fields[field] = self.graph.add_phi(block, self.graph[fields[field]].ty, &[fields[field]]);
                    loop_phis.push((fields[field], predecessors[1], field));
                }
            } else if predecessors.len() > 1 {
                for (field, value) in fields.iter_mut().enumerate() {
                    let inputs: Inputs = predecessors.iter().map(|from| at_end[from.index()][field]).collect();
                    if inputs.contains(&Id::NONE) {
                        *value = Id::NONE;
                    } else if inputs.iter().any(|input| input != value) {
                        *value = self.graph.add_phi(block, self.graph[*value].ty, &inputs);
                    }
                }
            }
            let mut nodes = std::mem::take(&mut self.graph[block].nodes);
            nodes.retain(|&id| self.visit(id, &mut fields));
            self.graph[block].nodes = nodes;
            at_end[block.index()] = fields;
        }
        for (phi, latch, field) in loop_phis {
            self.graph[phi].inputs.push(at_end[latch.index()][field]);
        }
        self.graph.substitute(&self.replacements);
    }

    fn written_in(&self, it: &Loop) -> Vec<usize> {
        let nodes = it.blocks.iter().flat_map(|&block| &self.graph[block].nodes).map(|&id| &self.graph[id]);
        let stores = nodes.filter(|node| matches!(node.op, Op::Store(_)));
        let mut fields: Vec<usize> = stores.filter_map(|node| self.field_of(node)).collect();
        fields.sort_unstable();
        fields.dedup();
        fields
    }

    /// The field that a load or store accesses, if it is one of those being replaced.
    fn field_of(&self, node: &Node) -> Option<usize> {
        let (Op::Load(access) | Op::Store(access)) = node.op else { return None };
        let (index, fields) = &self.objects[*self.numbers.get(&node.inputs[0])?];
        let wanted = location(self.graph, access, node.inputs[1])?;
        Some(fields.start + self.graph.tables.objects[*index as usize].fields.iter().position(|&it| it == wanted)?)
    }

    /// Whether the node stays.
    fn visit(&mut self, id: Id, fields: &mut [Id]) -> bool {
        let node = &self.graph[id];
        match (node.op, self.field_of(node)) {
            (Op::Load(_), Some(field)) => self.replacements.set(id, fields[field]),
            (Op::Store(_), Some(field)) => fields[field] = node.inputs[2],
            (Op::Lock | Op::Unlock, _) if self.numbers.contains_key(&node.inputs[0]) => {}
            (Op::New(_) | Op::NewArray(_) | Op::Box(_), _) if let Some(&number) = self.numbers.get(&id) => {
                let boxed = matches!(node.op, Op::Box(_)).then(|| node.inputs[0]);
                let (index, range) = self.objects[number].clone();
                for (position, value) in fields[range].iter_mut().enumerate() {
                    let ty = Ty::of(self.graph.tables.objects[index as usize].fields[position].1);
                    *value = boxed.unwrap_or_else(|| self.graph.constant(ty, 0));
                }
            }
            _ => {
                if let Some(state) = node.state {
                    self.graph[id].state = Some(self.describe_objects(state, fields));
                }
                return true;
            }
        }
        false
    }

    fn describe_objects(&mut self, original: StateId, fields: &[Id]) -> StateId {
        let mentioned = self.mentioned_by(original);
        if mentioned == 0 {
            return original;
        } else if let Some((.., result)) = self.wrapped.as_ref().filter(|it| it.0 == original && it.1 == fields) {
            return *result;
        }
        let mut state = original;
        for (_, (index, range)) in self.objects.iter().enumerate().filter(|(number, _)| mentioned >> number & 1 != 0) {
            let values = fields[range.clone()].to_vec();
            state = self.graph.add_state(State { part: Part::Object(*index), values, parent: Some(state) });
        }
        self.wrapped = Some((original, fields.to_vec(), state));
        state
    }

    fn mentioned_by(&mut self, state: StateId) -> u64 {
        if let Some(mask) = self.mentions[state.index()] {
            return mask;
        }
        let outer = self.graph[state].parent.map_or(0, |parent| self.mentioned_by(parent));
        let references = self.graph[state].values.iter().filter(|&&value| self.graph[value].ty == Ty::Ref);
        let mask =
            references.filter_map(|value| self.numbers.get(value)).fold(outer, |mask, number| mask | 1 << number);
        *self.mentions[state.index()].insert(mask)
    }
}
