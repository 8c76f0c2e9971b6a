//! Where paths meet, and loops.
//!
//! Virtual objects that are alike become one, if nothing can tell them apart afterwards: each must have the same partners
//! wherever it is referred to. A loop starts by assuming that all objects come back round as they went in, in that sense.

use super::heap::{Contents, Heap, Object, Status, Value};
use super::walk::Walk;
use crate::ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::iter::zip;

/// One for each edge.
type PerEdge<T> = SmallVec<[T; 4]>;

/// An attempt to merge heaps.
#[derive(Default)]
struct Meeting {
    heap: Heap,
    phis: Vec<Id>,
    /// By edge and object, the objects on all edges that it merges with.
    partners: FxHashMap<(usize, Object), PerEdge<Object>>,
    /// What has to be realized on which edge before the next attempt.
    obstacles: Vec<(usize, Value)>,
}

/// The comparison of the heap at a loop's header with that at its latch.
#[derive(Default)]
struct Return {
    /// Objects at the header, each with the one that takes its place.
    pairs: Vec<(Object, Object)>,
    /// Phis, each with its value from the latch.
    inputs: Vec<(Id, Value)>,
    failures: Vec<Object>,
}

impl Walk<'_> {
    pub fn merge(&mut self, block: BlockId) {
        let (sources, phis) = (self.graph[block].predecessors.clone(), self.graph[block].phis.clone());
        if let ([only], []) = (&sources[..], &phis[..]) {
            self.drafts[block.index()].heap = self.heap(*only).clone();
            return;
        }
        loop {
            let mut meeting = Meeting::default();
            for &live in &self.survey.live_in[block.index()] {
                if let Value::Object(object) = self.value(live) {
                    self.meet_itself(block, object, &mut meeting);
                }
            }
            for &phi in &phis {
                let values: PerEdge<Value> = self.graph[phi].inputs.iter().map(|&input| self.value(input)).collect();
                if values.iter().all(|value| matches!(value, Value::Plain(_))) {
                    meeting.phis.push(phi);
                } else {
                    self.aliases[phi.index()] = Some(self.meet(block, &values, &mut meeting));
                }
            }
            if meeting.obstacles.is_empty() {
                let draft = &mut self.drafts[block.index()];
                return (draft.heap, draft.phis) = (meeting.heap, meeting.phis);
            }
            for (edge, value) in meeting.obstacles {
                self.realize(sources[edge], value);
            }
        }
    }

    fn heap_on(&self, block: BlockId, edge: usize) -> &Heap {
        self.heap(self.graph[block].predecessors[edge])
    }

    fn meet(&mut self, block: BlockId, values: &[Value], meeting: &mut Meeting) -> Value {
        if values.iter().all(|&value| value == values[0]) {
            if let Value::Object(object) = values[0] {
                self.meet_itself(block, object, meeting);
            }
            return values[0];
        }
        let resolved = values.iter().enumerate().map(|(edge, &value)| self.heap_on(block, edge).resolve(value));
        let plain = |value| if let Value::Plain(id) = value { Some(id) } else { None };
        match resolved.map(plain).collect::<Option<Inputs>>() {
            Some(inputs) => Value::Plain(self.meet_plain(block, &inputs, meeting)),
            None => self.meet_virtual(block, values, meeting),
        }
    }

    fn meet_plain(&mut self, block: BlockId, inputs: &[Id], meeting: &mut Meeting) -> Id {
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        let phi = self.graph.create(block, Op::Phi, self.graph[inputs[0]].ty, inputs, None);
        meeting.phis.push(phi);
        phi
    }

    /// For an object that all edges have.
    fn meet_itself(&mut self, block: BlockId, object: Object, meeting: &mut Meeting) {
        let edges = 0..self.graph[block].predecessors.len();
        let statuses: PerEdge<Status> = edges.map(|edge| self.heap_on(block, edge).status(object).clone()).collect();
        let values: PerEdge<Value> = statuses.iter().map(|_| Value::Object(object)).collect();
        let real = |status: &Status| if let Status::Real(id) = *status { Some(id) } else { None };
        if let Some(inputs) = statuses.iter().map(real).collect::<Option<Inputs>>() {
            if meeting.heap.find(object).is_none() {
                let real = self.meet_plain(block, &inputs, meeting);
                meeting.heap.set(object, Status::Real(real));
            }
        } else if statuses.iter().all(|status| matches!(status, Status::Virtual(_))) {
            self.meet_virtual(block, &values, meeting);
        } else if self.meet_mixed(block, object, &statuses, meeting).is_none() {
            meeting.obstacles.extend(values.into_iter().enumerate());
        }
    }

    fn meet_virtual(&mut self, block: BlockId, values: &[Value], meeting: &mut Meeting) -> Value {
        let on_edge = |(edge, &value): (usize, &Value)| {
            self.heap_on(block, edge).virtual_object(value).map(|(object, contents)| (object, contents.clone()))
        };
        let all: Option<PerEdge<(Object, Contents)>> = values.iter().enumerate().map(on_edge).collect();
        let are_alike = |all: &PerEdge<(Object, Contents)>| {
            all.iter()
                .all(|(object, contents)| self.survey.are_alike(*object, all[0].0) && contents.locks == all[0].1.locks)
        };
        let all = all.filter(are_alike).unwrap_or_default();
        let objects: PerEdge<Object> = all.iter().map(|&(object, _)| object).collect();
        match meeting.pair(&objects).filter(|_| !all.is_empty()) {
            None => meeting.obstacles.extend(values.iter().copied().enumerate()),
            Some(Pairing::Known) => {}
            Some(Pairing::New) => {
                objects.iter().for_each(|&other| self.join_groups(objects[0], other));
                let field = |position: usize| {
                    let values: PerEdge<Value> = all.iter().map(|(_, contents)| contents.fields[position]).collect();
                    self.meet(block, &values, meeting)
                };
                let fields = (0..all[0].1.fields.len()).map(field).collect();
                meeting.heap.set(objects[0], Status::Virtual(Contents { fields, locks: all[0].1.locks }));
            }
        }
        values[0]
    }

    /// An object that has escaped on some edges need not be realized on the others for the sake of states.
    fn meet_mixed(&mut self, block: BlockId, object: Object, statuses: &[Status], meeting: &mut Meeting) -> Option<()> {
        if self.verdicts.real_when_mixed.contains(&object) {
            return None;
        }
        let slots = &self.survey.allocations[object].slots;
        let null = self.graph.constant(Ty::Ref, 0);
        let (mut existing, mut fields) = (Inputs::new(), vec![PerEdge::<Option<Id>>::new(); slots.len()]);
        for (edge, status) in statuses.iter().enumerate() {
            let (real, contents) = match status {
                Status::Virtual(contents) => (null, Some(contents)),
                Status::Either(real, contents) => (*real, Some(contents)),
                Status::Real(real) => (*real, None),
            };
            existing.push(real);
            for (position, inputs) in fields.iter_mut().enumerate() {
                inputs.push(match contents.map(|it| self.heap_on(block, edge).resolve(it.fields[position])) {
                    Some(Value::Object(_)) => return None,
                    Some(Value::Plain(id)) => Some(id),
                    None => None,
                });
            }
            if contents.is_some_and(|it| it.locks > 0) {
                return None;
            }
        }
        if meeting.pair(&statuses.iter().map(|_| object).collect())? == Pairing::New {
            let field = |(slot, inputs): (&super::survey::Slot, PerEdge<Option<Id>>)| {
                // Where the object is real any value will do.
                let is_at_hand = |&id: &Id| self.graph.reaches(id, block);
                let any = inputs.iter().flatten().copied().find(is_at_hand).unwrap_or_else(|| self.zero(slot.access));
                let inputs: Inputs = inputs.iter().map(|input| input.unwrap_or(any)).collect();
                Value::Plain(self.meet_plain(block, &inputs, meeting))
            };
            let contents = Contents { fields: zip(slots, fields).map(field).collect(), locks: 0 };
            let existing = self.meet_plain(block, &existing, meeting);
            meeting.heap.set(object, Status::Either(existing, contents));
        }
        Some(())
    }

    pub fn open_loop(&mut self, preheader: BlockId, header: BlockId) {
        let doomed = self.verdicts.real_in_loop.iter().filter(|&&(it, _)| it == header);
        for object in doomed.map(|&(_, object)| object).collect::<Vec<_>>() {
            if self.heap(preheader).find(object).is_some() {
                self.realize(preheader, Value::Object(object));
            }
        }
        let entry = self.heap(preheader).clone();
        for &live in &self.survey.live_in[header.index()] {
            if let Value::Object(object) = self.value(live) {
                self.carry_object(header, &entry, object);
            }
        }
        let mut carried = Vec::new();
        for phi in self.graph[header].phis.clone() {
            let value = self.carry(header, &entry, self.value(self.graph[phi].inputs[0]), self.graph[phi].stamp);
            self.aliases[phi.index()] = Some(value);
            carried.push((self.graph[phi].inputs[1], value));
        }
        self.headers.insert(header, (self.heap(header).clone(), carried));
    }

    /// What stands in the loop for a variable that has this value before it.
    fn carry(&mut self, header: BlockId, entry: &Heap, value: Value, stamp: Stamp) -> Value {
        match entry.resolve(value) {
            Value::Object(object) => self.carry_object(header, entry, object),
            Value::Plain(first) => {
                let phi = self.graph.create(header, Op::Phi, self.graph[first].ty, &[first], None);
                self.graph[phi].stamp = stamp;
                self.drafts[header.index()].phis.push(phi);
                return Value::Plain(phi);
            }
        }
        value
    }

    fn carry_object(&mut self, header: BlockId, entry: &Heap, object: Object) {
        if self.heap(header).find(object).is_some() {
            return;
        }
        self.drafts[header.index()].heap.set(object, entry.status(object).clone());
        if let Status::Virtual(contents) = entry.status(object) {
            let fields = zip(&self.survey.allocations[object].slots, contents.fields.iter());
            let fields = fields.map(|(slot, &it)| self.carry(header, entry, it, Stamp::of_kind(slot.access.kind)));
            let contents = Contents { fields: fields.collect(), locks: contents.locks };
            self.drafts[header.index()].heap.set(object, Status::Virtual(contents));
        }
    }

    pub fn close_loop(&mut self, latch: BlockId, header: BlockId) {
        let (assumed, carried) = self.headers.remove(&header).expect("an open loop");
        let mut back = Return::default();
        for &live in &self.survey.live_in[header.index()] {
            if let value @ Value::Object(_) = assumed.resolve(self.value(live)) {
                self.expect(latch, &assumed, value, value, &mut back);
            }
        }
        for (input, value) in carried {
            self.expect(latch, &assumed, value, self.value(input), &mut back);
        }
        for (phi, value) in back.inputs {
            let input = self.realize(latch, value);
            self.graph[phi].inputs.push(input);
        }
        for (object, successor) in back.pairs {
            self.join_groups(object, successor);
            if matches!(self.heap(latch).status(successor), Status::Real(_)) {
                back.failures.push(object);
            }
        }
        for object in back.failures {
            self.unsettle(object);
            self.verdicts.real_in_loop.insert((header, object));
        }
    }

    fn expect(&self, latch: BlockId, assumed: &Heap, expected: Value, found: Value, back: &mut Return) {
        let (object, successor) = match (expected, found) {
            (Value::Plain(phi), _) => return back.inputs.push((phi, found)),
            (Value::Object(object), Value::Plain(_)) => return back.failures.push(object),
            (Value::Object(object), Value::Object(successor)) => (object, successor),
        };
        if let Some(&pair) = back.pairs.iter().find(|pair| pair.0 == object || pair.1 == successor) {
            return back.failures.extend((pair != (object, successor)).then_some(object));
        }
        back.pairs.push((object, successor));
        match (assumed.status(object), self.heap(latch).status(successor)) {
            (Status::Either(..), Status::Either(..)) if object == successor => {}
            (Status::Virtual(before), Status::Virtual(after))
                if self.survey.are_alike(object, successor) && before.locks == after.locks =>
            {
                for (&expected, &found) in zip(before.fields.iter(), after.fields.iter()) {
                    self.expect(latch, assumed, expected, found, back);
                }
            }
            _ => back.failures.push(object),
        }
    }
}

#[derive(PartialEq)]
enum Pairing {
    New,
    Known,
}

impl Meeting {
    /// `None` if one of the objects has other partners.
    fn pair(&mut self, objects: &PerEdge<Object>) -> Option<Pairing> {
        let keys = || objects.iter().copied().enumerate();
        if let Some(partners) = keys().find_map(|key| self.partners.get(&key)) {
            return (partners == objects).then_some(Pairing::Known);
        }
        self.partners.extend(keys().map(|key| (key, objects.clone())));
        Some(Pairing::New)
    }
}
