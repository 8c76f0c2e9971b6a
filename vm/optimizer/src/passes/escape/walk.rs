//! One run through the graph: what each node does to the virtual objects, and realizing them.

use super::heap::{Contents, Heap, Object, Status, Value};
use super::survey::Survey;
use super::{Verdicts, WORTHWHILE_SHARE};
use crate::ir::*;
use rustc_hash::FxHashMap;
use std::iter::zip;
use std::rc::Rc;

/// What the code for one more place where an object is realized counts as, in shares of its allocations.
const SITE_COST: f32 = 0.02;

pub struct Walk<'a> {
    /// Gains nodes, which lie in no block until the walk is committed.
    pub graph: &'a mut Graph,
    pub cfg: &'a Cfg,
    pub survey: &'a Survey,
    pub verdicts: &'a mut Verdicts,
    /// What stands for each node that goes.
    pub aliases: Vec<Option<Value>>,
    pub drafts: Vec<Draft>,
    pub anchors: Vec<Anchor>,
    pub new_inputs: Vec<(Id, Inputs)>,
    /// The nodes whose states may mention objects, each with the heap there.
    pub snapshots: Vec<(Id, Heap)>,
    /// For each open loop, the heap at its header, and what stands for each of the header's phis.
    pub headers: FxHashMap<BlockId, (Heap, Vec<(Id, Value)>)>,
    accounts: Vec<Account>,
}

/// A block as it will be, without its terminator.
#[derive(Clone, Default)]
pub struct Draft {
    pub phis: Vec<Id>,
    pub steps: Vec<Step>,
    pub heap: Heap,
    anchor: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Step {
    Node(Id),
    /// The blanks of the anchor with this index.
    Blanks(usize),
}

pub struct Anchor {
    pub node: Id,
    pub heap: Heap,
    pub blanks: Vec<Id>,
}

/// Objects that merge form a group, which is virtual or not as a whole.
#[derive(Clone, Copy)]
struct Account {
    group: Object,
    /// How often the object is realized, and in how many places.
    realized: f32,
    sites: f32,
    /// A new verdict will change those figures.
    is_unsettled: bool,
}

impl<'a> Walk<'a> {
    pub fn new(graph: &'a mut Graph, cfg: &'a Cfg, survey: &'a Survey, verdicts: &'a mut Verdicts) -> Self {
        let (aliases, drafts) = (vec![None; graph.nodes.len()], vec![Draft::default(); graph.blocks.len()]);
        let account = |group| Account { group, realized: 0.0, sites: 0.0, is_unsettled: false };
        let accounts = (0..survey.allocations.len()).map(account).collect();
        let (anchors, new_inputs, snapshots, headers) = Default::default();
        Walk { graph, cfg, survey, verdicts, aliases, drafts, anchors, new_inputs, snapshots, headers, accounts }
    }

    pub fn run(&mut self) {
        for &block in &self.cfg.order {
            self.drafts[block.index()].anchor = self.drafts[self.graph.dominator(block).index()].anchor;
            match self.graph[block].predecessors[..] {
                [preheader, _] if self.graph.is_loop_header(block) => self.open_loop(preheader, block),
                _ => self.merge(block),
            }
            for position in 0..self.graph[block].nodes.len() - 1 {
                self.visit(block, self.graph[block].nodes[position]);
            }
            let terminator = self.graph.terminator(block);
            if self.takes_object(terminator) {
                self.pass_objects(block, terminator);
            }
            self.take_snapshot(block, terminator);
            if let [header] = self.graph[block].successors[..]
                && self.headers.contains_key(&header)
            {
                self.close_loop(block, header);
            }
        }
        self.judge_groups();
    }

    #[inline]
    pub fn value(&self, id: Id) -> Value {
        self.aliases.get(id.index()).copied().flatten().unwrap_or(Value::Plain(id))
    }

    pub fn heap(&self, block: BlockId) -> &Heap {
        &self.drafts[block.index()].heap
    }

    fn visit(&mut self, block: BlockId, id: Id) {
        let op = self.graph[id].op;
        // A loop starts with its poll, and the parameters come before the entry's.
        let is_poll = matches!(op, Op::Poll | Op::EntryPoll);
        if matches!(op, Op::New(_) | Op::NewArray(_) | Op::Box(_) | Op::Checkpoint) {
            self.drop_anchor(block, id);
            if self.allocate(block, id) {
                return;
            }
        } else if self.takes_object(id) {
            if self.absorb(block, id) {
                return;
            }
            self.pass_objects(block, id);
        }
        self.take_snapshot(block, id);
        self.drafts[block.index()].steps.push(Step::Node(id));
        if is_poll {
            self.drop_anchor(block, id);
        }
    }

    fn drop_anchor(&mut self, block: BlockId, node: Id) {
        let draft = &mut self.drafts[block.index()];
        draft.anchor = Some(self.anchors.len());
        draft.steps.push(Step::Blanks(self.anchors.len()));
        self.anchors.push(Anchor { node, heap: draft.heap.clone(), blanks: Vec::new() });
    }

    fn take_snapshot(&mut self, block: BlockId, id: Id) {
        if self.graph[id].state.is_some_and(|state| self.survey.may_mention_objects(state)) {
            self.snapshots.push((id, self.heap(block).clone()));
        }
    }

    /// Whether the node works on a virtual object, and goes.
    fn absorb(&mut self, block: BlockId, id: Id) -> bool {
        let op = self.graph[id].op;
        let first = self.graph[id].inputs.first().map(|&input| self.value(input));
        let Some((object, contents)) = first.and_then(|value| self.heap(block).virtual_object(value)) else {
            return false;
        };
        let (allocation, mut contents) = (&self.survey.allocations[object], contents.clone());
        let result = match op {
            Op::ClassOf => Some(Value::Plain(self.graph.class(allocation.class))),
            Op::Length => Some(Value::Plain(self.graph.constant(Ty::Int, allocation.slots.len() as i64))),
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                return self.access(block, id, access, object, contents).is_some();
            }
            Op::Lock if allocation.form == Form::Box || self.verdicts.real_when_locked.contains(&object) => {
                return false;
            }
            Op::Lock | Op::Unlock => {
                contents.locks = if op == Op::Lock { contents.locks + 1 } else { contents.locks.saturating_sub(1) };
                self.drafts[block.index()].heap.set(object, Status::Virtual(contents));
                None
            }
            Op::KeepAlive => {
                self.keep_fields_alive(block, object, &mut Vec::new());
                None
            }
            _ => return false,
        };
        self.aliases[id.index()] = result;
        true
    }

    fn allocate(&mut self, block: BlockId, id: Id) -> bool {
        let Some(&object) = self.survey.numbers.get(&id).filter(|it| !self.verdicts.real.contains(it)) else {
            return false;
        };
        let allocation = &self.survey.allocations[object];
        let fields = match allocation.form {
            Form::Box => Rc::from([self.value(self.graph[id].inputs[0])]),
            _ => allocation.slots.iter().map(|slot| Value::Plain(self.zero(slot.access))).collect(),
        };
        self.drafts[block.index()].heap.set(object, Status::Virtual(Contents { fields, locks: 0 }));
        self.aliases[id.index()] = Some(Value::Object(object));
        true
    }

    pub fn zero(&mut self, access: Access) -> Id {
        self.graph.constant(Ty::of(access.kind), 0)
    }

    fn access(&mut self, block: BlockId, id: Id, access: Access, object: Object, mut contents: Contents) -> Option<()> {
        let (allocation, Node { op, ty, inputs, .. }) = (&self.survey.allocations[object], self.graph[id].clone());
        let Value::Plain(index) = self.value(inputs[1]) else { return None };
        let index = self.graph.value_of(index)?;
        let is_it = |slot: &super::survey::Slot| {
            (slot.access.place, slot.access.kind, slot.access.offset) == (access.place, access.kind, access.offset)
                && i64::from(slot.index) == index
        };
        let Some(position) = allocation.slots.iter().position(is_it) else {
            let is_own = matches!(access.place, Place::Field(field) if allocation.class.is_subtype_of(field.class()));
            let is_never_written = is_own && matches!(op, Op::Load(_));
            self.aliases[id.index()] = Some(Value::Plain(is_never_written.then(|| self.zero(access))?));
            return Some(());
        };
        let (old, operand) = (contents.fields[position], self.value(inputs[inputs.len() - 1]));
        let new = match (op, old, operand) {
            (Op::Load(_), ..) => old,
            _ if allocation.form == Form::Box => return None,
            (Op::Store(_) | Op::Atomic(Atomic::Exchange, _), ..) => operand,
            _ if ty == Ty::Ref || access.kind.bytes() < 4 => return None,
            (Op::Atomic(Atomic::Add, _), Value::Plain(old), Value::Plain(operand)) => {
                Value::Plain(self.append(block, Op::Binary(Binary::Add), ty, &[old, operand]))
            }
            (_, Value::Plain(old), Value::Plain(operand)) => {
                Value::Plain(self.append(block, Op::Select(Test::Equal.holds()), ty, &[old, inputs[2], operand, old]))
            }
            _ => return None,
        };
        if new != old {
            Rc::make_mut(&mut contents.fields)[position] = new;
            self.drafts[block.index()].heap.set(object, Status::Virtual(contents));
        }
        self.aliases[id.index()] = Some(old).filter(|_| ty != Ty::Void);
        Some(())
    }

    fn keep_fields_alive(&mut self, block: BlockId, object: Object, seen: &mut Vec<Object>) {
        seen.push(object);
        let heap = self.heap(block).clone();
        let (Status::Virtual(contents) | Status::Either(_, contents)) = heap.status(object) else { return };
        let existing = if let Status::Either(id, _) = *heap.status(object) { Some(Value::Plain(id)) } else { None };
        for field in contents.fields.iter().copied().chain(existing) {
            match heap.resolve(field) {
                Value::Plain(id) if self.graph[id].ty == Ty::Ref && !self.graph[id].op.is_floating() => {
                    self.append(block, Op::KeepAlive, Ty::Void, &[id]);
                }
                Value::Object(inner) if !seen.contains(&inner) => self.keep_fields_alive(block, inner, seen),
                _ => {}
            }
        }
    }

    /// Whether the node compares a virtual object, whose identity is known. It then compares numbers instead.
    fn compare(&mut self, block: BlockId, id: Id) -> bool {
        let (Op::If(condition) | Op::Guard(condition, _) | Op::Select(condition)) = self.graph[id].op else {
            return false;
        };
        let mut inputs = self.graph[id].inputs.clone();
        let [a, b] = [0, 1].map(|side| self.heap(block).resolve(self.value(inputs[side])));
        let is_unique = |value: Value, other: Value| match (value, other) {
            (Value::Plain(_), _) => false,
            (_, Value::Plain(other)) if self.graph.value_of(other) == Some(0) => true,
            // A box may be one from the cache.
            _ => (self.heap(block).virtual_object(value))
                .is_some_and(|(object, _)| self.survey.allocations[object].form != Form::Box),
        };
        if condition.test != Test::Equal || !is_unique(a, b) && !is_unique(b, a) {
            return false;
        }
        (inputs[0], inputs[1]) = (self.graph.constant(Ty::Int, 1), self.graph.constant(Ty::Int, (a == b).into()));
        inputs[2..].iter_mut().for_each(|input| *input = self.realize(block, self.value(*input)));
        self.new_inputs.push((id, inputs));
        true
    }

    #[inline]
    fn takes_object(&self, id: Id) -> bool {
        self.graph[id].inputs.iter().any(|&input| matches!(self.value(input), Value::Object(_)))
    }

    /// For a node that stays.
    fn pass_objects(&mut self, block: BlockId, id: Id) {
        if !self.compare(block, id) {
            let mut inputs = self.graph[id].inputs.clone();
            inputs.iter_mut().for_each(|input| *input = self.realize(block, self.value(*input)));
            self.new_inputs.push((id, inputs));
        }
    }

    /// Makes the value a plain one, at the end of what the block has so far.
    pub fn realize(&mut self, block: BlockId, value: Value) -> Id {
        let object = match value {
            Value::Plain(id) => return id,
            Value::Object(object) => object,
        };
        let contents = match self.heap(block).status(object).clone() {
            Status::Real(id) => return id,
            Status::Virtual(contents) => contents,
            Status::Either(_, contents) => {
                let group = self.unsettle(object);
                self.verdicts.real_when_mixed.extend(group);
                contents
            }
        };
        if contents.locks > 0 {
            let group = self.unsettle(object);
            self.verdicts.real_when_locked.extend(group);
        }
        let allocation = &self.survey.allocations[object];
        let Node { op, mut inputs, stamp, .. } = self.graph[allocation.node].clone();
        if allocation.form == Form::Box {
            inputs[0] = self.realize(block, contents.fields[0]);
        }
        let real = self.graph.create(block, op, Ty::Ref, &inputs, None);
        self.graph[real].stamp = stamp;
        self.drafts[block.index()].heap.set(object, Status::Real(real));
        if allocation.form != Form::Box {
            let values: Inputs = contents.fields.iter().map(|&field| self.realize(block, field)).collect();
            for (slot, value) in zip(&allocation.slots, values) {
                if self.graph.value_of(value) != Some(0) {
                    let index = self.graph.constant(Ty::Int, slot.index.into());
                    self.append(block, Op::Store(slot.access), Ty::Void, &[real, index, value]);
                }
            }
        }
        // The outermost object is allocated last, which spares its stores the barrier.
        self.allocate_blank(block, object, real);
        real
    }

    fn allocate_blank(&mut self, block: BlockId, object: Object, blank: Id) {
        let has_inputs = |&anchor: &usize| {
            self.graph[blank].inputs.iter().all(|&input| self.graph.precedes(input, self.anchors[anchor].node))
        };
        let Some(anchor) = self.drafts[block.index()].anchor.filter(has_inputs) else {
            let group = self.unsettle(object);
            return self.verdicts.real.extend(group);
        };
        let anchor = &mut self.anchors[anchor];
        anchor.blanks.push(blank);
        self.graph[blank].block = self.graph[anchor.node].block;
        self.accounts[object].realized += self.cfg.frequency(self.graph[blank].block);
        self.accounts[object].sites += 1.0;
    }

    fn append(&mut self, block: BlockId, op: Op, ty: Ty, inputs: &[Id]) -> Id {
        let id = self.graph.create(block, op, ty, inputs, None);
        self.drafts[block.index()].steps.push(Step::Node(id));
        id
    }

    pub fn join_groups(&mut self, a: Object, b: Object) {
        let (kept, joining) = (self.accounts[a].group, self.accounts[b].group);
        if kept != joining {
            self.accounts.iter_mut().filter(|it| it.group == joining).for_each(|it| it.group = kept);
        }
    }

    /// Returns the members of the object's group.
    pub fn unsettle(&mut self, object: Object) -> Vec<Object> {
        self.accounts[object].is_unsettled = true;
        let group = self.accounts[object].group;
        (0..self.accounts.len()).filter(|&other| self.accounts[other].group == group).collect()
    }

    fn judge_groups(&mut self) {
        let mut totals = vec![(0.0, 0.0, false); self.accounts.len()];
        for (account, allocation) in zip(&self.accounts, &self.survey.allocations) {
            let (saved, cost, is_unsettled) = &mut totals[account.group];
            let frequency = self.cfg.frequency(self.graph[allocation.node].block);
            *saved += frequency;
            *cost += account.realized + account.sites * SITE_COST * frequency;
            *is_unsettled |= account.is_unsettled;
        }
        for (object, account) in self.accounts.iter().enumerate() {
            let (saved, cost, is_unsettled) = totals[account.group];
            if !is_unsettled && cost > WORTHWHILE_SHARE * saved {
                self.verdicts.real.insert(object);
            }
        }
    }
}
