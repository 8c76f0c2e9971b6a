//! Writes a walk's drafts into the graph, and describes the virtual objects in states.

use super::heap::{Heap, Object, Status, Value};
use super::walk::{Step, Walk};
use crate::ir::*;
use smallvec::SmallVec;
use std::mem::take;

impl Walk<'_> {
    pub fn commit(mut self) {
        let (first_index, copies) = (self.graph.tables.objects.len(), vec![None; self.graph.states.len()]);
        for allocation in &self.survey.allocations {
            let fields = allocation.slots.iter().map(|slot| (slot.offset(), slot.access.kind)).collect();
            self.graph.tables.objects.push(VirtualObject { class: allocation.class, form: allocation.form, fields });
        }
        let (anchors, snapshots) = (take(&mut self.anchors), take(&mut self.snapshots));
        let mut describer = Describer { walk: &mut self, first_index, copies, latest: None };
        for anchor in anchors.iter().filter(|anchor| !anchor.blanks.is_empty()) {
            let parent = Some(describer.describe(anchor.node, &anchor.heap));
            let graph = &mut *describer.walk.graph;
            let state = graph.add_state(State { part: Part::Replay, values: Vec::new(), parent });
            anchor.blanks.iter().for_each(|&blank| graph[blank].state = Some(state));
        }
        for (id, heap) in snapshots {
            describer.walk.graph[id].state = Some(describer.describe(id, &heap));
        }
        for (id, inputs) in self.new_inputs {
            self.graph[id].inputs = inputs;
        }
        for &block in &self.cfg.order {
            let draft = take(&mut self.drafts[block.index()]);
            let nodes = draft.steps.iter().flat_map(|step| match step {
                Step::Node(id) => std::slice::from_ref(id),
                Step::Blanks(anchor) => &anchors[*anchor].blanks,
            });
            self.graph[block].nodes = nodes.copied().chain([self.graph.terminator(block)]).collect();
            self.graph[block].phis = draft.phis;
        }
        let mut replacements = Replacements::default();
        for (id, alias) in (0..).map(Id).zip(self.aliases) {
            if let Some(Value::Plain(value)) = alias {
                replacements.set(id, value);
            }
        }
        self.graph.substitute(&replacements);
    }
}

struct Describer<'w, 'a> {
    walk: &'w mut Walk<'a>,
    /// Where the allocations start in `Tables::objects`.
    first_index: usize,
    /// The latest copy of each link, so that states go on sharing their callers' frames.
    copies: Vec<Option<StateId>>,
    latest: Option<(StateId, Heap, StateId)>,
}

type Mentioned = SmallVec<[Object; 8]>;

impl Describer<'_, '_> {
    /// The node's state, as it is with this heap.
    fn describe(&mut self, node: Id, heap: &Heap) -> StateId {
        let original = self.walk.graph[node].state.expect("a state to describe");
        if let Some((.., result)) = self.latest.as_ref().filter(|it| it.0 == original && it.1.is_same(heap)) {
            return *result;
        }
        let mut mentioned = Mentioned::new();
        let mut state = self.copy(original, heap, &mut mentioned);
        let mut done = 0;
        while let Some(&object) = mentioned.get(done) {
            let index = (self.first_index + object) as u32;
            let (Status::Virtual(contents) | Status::Either(_, contents)) = heap.status(object) else {
                unreachable!("a real object is a plain value")
            };
            let values = contents.fields.iter().map(|&field| self.name(field, heap, &mut mentioned)).collect();
            state = self.walk.graph.add_state(State { part: Part::Object(index), values, parent: Some(state) });
            if let Status::Either(existing, _) = *heap.status(object) {
                let link = State { part: Part::Existing(index), values: vec![existing], parent: Some(state) };
                state = self.walk.graph.add_state(link);
            }
            done += 1;
        }
        self.latest = Some((original, heap.clone(), state));
        state
    }

    fn copy(&mut self, link: StateId, heap: &Heap, mentioned: &mut Mentioned) -> StateId {
        if !self.walk.survey.may_mention_objects(link) {
            return link;
        }
        let mut state = self.walk.graph[link].clone();
        state.parent = state.parent.map(|parent| self.copy(parent, heap, mentioned));
        state.values.iter_mut().for_each(|value| *value = self.name(self.walk.value(*value), heap, mentioned));
        let unchanged = self.copies[link.index()].filter(|&copy| self.walk.graph[copy] == state);
        *self.copies[link.index()].insert(unchanged.unwrap_or_else(|| self.walk.graph.add_state(state)))
    }

    fn name(&mut self, value: Value, heap: &Heap, mentioned: &mut Mentioned) -> Id {
        match heap.resolve(value) {
            Value::Plain(id) => id,
            Value::Object(object) => {
                if !mentioned.contains(&object) {
                    mentioned.push(object);
                }
                let stamp = Stamp::exactly(self.walk.survey.allocations[object].class);
                self.walk.graph.floating(Op::Virtual((self.first_index + object) as u32), Ty::Ref, stamp)
            }
        }
    }
}
