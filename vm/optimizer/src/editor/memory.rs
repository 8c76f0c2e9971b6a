//! Loads and stores: what memory is known to hold, and what constant objects say.

use super::{Editor, Host};
use crate::constants::Contents;
use crate::ir::*;
use rjava_classfile::Kind;
use smallvec::SmallVec;

/// Bounds the cost of copying and merging paths. The oldest cells are forgotten first.
const MOST_CELLS: usize = 48;
const MOST_FRESH_OBJECTS: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Memory {
    cells: Vec<Cell>,
    /// New objects, with a bit for each of their first bytes at which a field may have been written.
    fresh: SmallVec<[(Id, u128); 2]>,
}

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    base: Id,
    index: Id,
    value: Id,
    access: Access,
}

/// All that a loop writes.
#[derive(Default)]
pub struct Effects {
    everything: bool,
    places: SmallVec<[Place; 8]>,
}

impl Effects {
    pub fn unknown() -> Effects {
        Effects { everything: true, ..Effects::default() }
    }

    pub fn of(graph: &Graph, blocks: &[BlockId]) -> Effects {
        let mut effects = Effects::default();
        for &id in blocks.iter().flat_map(|&block| &graph[block].nodes) {
            match graph[id].op.writes() {
                Writes::One(place) if !effects.places.contains(&place) => effects.places.push(place),
                Writes::All => effects.everything = true,
                _ => {}
            }
        }
        effects
    }

    pub fn may_change(&self, access: Access) -> bool {
        self.everything && access.mode != Mode::Final || self.places.iter().any(|it| it.overlaps(access.place))
    }
}

impl Memory {
    /// For paths that part again, from a merge that goes.
    pub(super) fn forget_phis_of(&mut self, graph: &Graph, block: BlockId) {
        self.cells.retain(|cell| graph[cell.value].block != block);
    }

    pub(super) fn enter_loop(&mut self, effects: &Effects) {
        self.cells.retain(|cell| !effects.may_change(cell.access));
        self.fresh.clear();
    }

    fn find(&self, access: Access, base: Id, index: Id) -> Option<Id> {
        let same = |cell: &&Cell| cell.base == base && cell.index == index && cell.access == access;
        self.cells.iter().rev().find(same).map(|cell| cell.value)
    }

    fn remember(&mut self, cell: Cell) {
        if self.cells.len() == MOST_CELLS {
            self.cells.remove(0);
        }
        self.cells.push(cell);
    }
}

fn field_bit(access: Access) -> Option<u128> {
    1u128.checked_shl(access.offset as u32).filter(|_| matches!(access.place, Place::Field(_)))
}

impl<H: Host> Editor<'_, H> {
    /// What is known where paths meet. A cell that they disagree on gets a phi, which joins its block once it is read.
    pub(super) fn merge_memory(&mut self, block: BlockId, mut all: Vec<Memory>) -> Memory {
        let mut memory = all.remove(0);
        memory.cells.retain_mut(|cell| {
            let values = all.iter().map(|other| other.find(cell.access, cell.base, cell.index));
            let Some(values) = [Some(cell.value)].into_iter().chain(values).collect::<Option<Inputs>>() else {
                return false;
            };
            if values.iter().any(|&value| value != cell.value) {
                cell.value = self.graph.create(block, Op::Phi, Ty::of(cell.access.kind), &values, None);
                self.unplaced.insert(cell.value);
            }
            true
        });
        for other in all {
            memory.fresh.retain(|(object, written)| {
                other.fresh.iter().find(|(same, _)| same == object).map(|(_, more)| *written |= more).is_some()
            });
        }
        memory
    }

    fn place_phis(&mut self, value: Id) {
        if self.graph[value].op != Op::Phi || !self.unplaced.remove(&value) {
            return;
        }
        let Node { block, inputs, .. } = self.graph[value].clone();
        inputs.iter().for_each(|&input| self.place_phis(input));
        self.graph[value].stamp = self.stamp_on_edges(block, &inputs);
        self.graph[block].phis.push(value);
    }

    /// A raw access is to data if that is all that its base can hold.
    pub(super) fn classify(&self, access: Access, base: Id) -> Access {
        let holds_data = || {
            let stamp = self.stamp(base);
            stamp.is_null() || stamp.class.and_then(|it| it.element_kind()).is_some_and(|it| it != Kind::Reference)
        };
        let is_data = access.place == Place::Raw && access.mode == Mode::Plain && holds_data();
        if is_data { Access { mode: Mode::Data, ..access } } else { access }
    }

    /// `ClassOf`, `Length`, `Mirrored`, `Mirror`, `Component` or `HasFinalizer`.
    pub fn property(&mut self, op: Op, of: Id) -> Id {
        let input = &self.graph[of];
        match (op, input.op) {
            (Op::Length, Op::NewArray(_)) => input.inputs[0],
            // Other classes may be zero elsewhere, and a test of subtypes can move to wherever its operands are.
            (Op::Mirrored, Op::Mirror) if matches!(self.graph[input.inputs[0]].op, Op::ClassOf | Op::Mirrored) => {
                input.inputs[0]
            }
            (Op::Length, Op::Object(index)) if self.constants.class_of(index).is_array() => {
                self.int(self.constants.length(index))
            }
            (Op::Length, _) => self.number(op, Ty::Int, &[of], Stamp::LENGTH),
            (Op::Mirror, Op::Class(class)) => self.mirror(class),
            (Op::Mirror, _) => self.number(op, Ty::Ref, &[of], Stamp::exactly(self.constants.mirror_class())),
            (Op::Component, Op::Class(class)) => match class.component.get() {
                Some(component) => self.class(component),
                None => self.int(0),
            },
            (Op::HasFinalizer, Op::Class(class)) => self.int(class.has_finalizer().into()),
            (Op::Mirrored, Op::Object(index)) if let Some(class) = self.constants.mirrored(index) => self.class(class),
            (Op::ClassOf, _) if let Some(class) = self.stamp(of).exact_class() => self.class(class),
            _ => self.number(op, Ty::Int, &[of], Stamp::range(0, i32::MAX.into())),
        }
    }

    pub fn load(&mut self, access: Access, base: Id, index: Id, state: Option<StateId>, stamp: Stamp) -> Id {
        if let Some(value) = self.constant_contents(access, base, index) {
            return value;
        }
        let access = self.classify(access, base);
        let is_tracked = !access.is_ordered() && access.place != Place::Raw;
        if let Some(value) = is_tracked.then(|| self.contents(access, base, index)).flatten() {
            self.place_phis(value);
            // A path that cannot run may expect another class of an element, and must not be given such an object.
            if stamp.class.is_none_or(|class| self.stamp(value).is_instance_of(class) != Some(false)) {
                self.refine(value, stamp);
                return value;
            }
        }
        let value = self.append(Op::Load(access), Ty::of(access.kind), &[base, index], state, stamp);
        if is_tracked {
            self.memory.remember(Cell { access, base, index, value })
        } else {
            self.note_effects(value)
        }
        value
    }

    fn constant_contents(&mut self, access: Access, base: Id, index: Id) -> Option<Id> {
        match self.graph[base].op {
            Op::Object(object) => Some(match self.constants.contents(object, access, self.graph.value_of(index)?)? {
                Contents::Bits(bits) => self.graph.constant(Ty::of(access.kind), bits),
                Contents::Object(object) => self.object(object),
            }),
            Op::Box(class) => matches!(access.place, Place::Field(field) if field.class() == class)
                .then(|| self.graph[base].inputs[0]),
            _ => None,
        }
    }

    fn contents(&mut self, access: Access, base: Id, index: Id) -> Option<Id> {
        if let Some(value) = self.memory.find(access, base, index) {
            return Some(value);
        }
        let (_, written) = self.memory.fresh.iter().find(|(object, _)| *object == base)?;
        (written & field_bit(access)? == 0).then(|| self.graph.constant(Ty::of(access.kind), 0))
    }

    /// The value has been narrowed to the access's kind.
    pub fn store(&mut self, access: Access, inputs @ [base, index, value]: [Id; 3], state: Option<StateId>) -> Id {
        let access = self.classify(access, base);
        let is_tracked = !access.is_ordered() && access.place != Place::Raw;
        if is_tracked && self.contents(access, base, index) == Some(value) {
            return Id::NONE;
        }
        let id = self.append(Op::Store(access), Ty::Void, &inputs, state, Stamp::of(Ty::Void));
        if !is_tracked {
            self.note_effects(id);
            return id;
        }
        let mut memory = std::mem::take(&mut self.memory);
        let (root, offset) = self.index_parts(index);
        memory.cells.retain(|cell| {
            let other_element = || {
                let (other_root, other_offset) = self.index_parts(cell.index);
                cell.access == access && other_root == root && other_offset != offset
            };
            cell.access.place != access.place || self.differ(cell.base, base) || other_element()
        });
        for (_, written) in memory.fresh.iter_mut().filter(|(object, _)| !self.differ(*object, base)) {
            *written |= field_bit(access).unwrap_or(0);
        }
        memory.remember(Cell { access, base, index, value });
        self.memory = memory;
        id
    }

    fn index_parts(&self, index: Id) -> (Id, i64) {
        self.graph.value_of(index).map_or_else(|| self.graph.addends(index), |constant| (Id::NONE, constant))
    }

    pub(super) fn note_effects(&mut self, id: Id) {
        let (op, memory) = (self.graph[id].op, &mut self.memory);
        match op.writes() {
            Writes::Nothing => {}
            Writes::One(place) => memory.cells.retain(|cell| !cell.access.place.overlaps(place)),
            Writes::All => {
                memory.cells.retain(|cell| cell.access.mode == Mode::Final);
                memory.fresh.clear();
            }
        }
        // An allocation may yet be put at a checkpoint.
        if op.may_collect() || op == Op::Checkpoint {
            memory.cells.retain(|cell| cell.access.mode != Mode::Polled);
        }
        if let Op::New(_) = op {
            if memory.fresh.len() == MOST_FRESH_OBJECTS {
                memory.fresh.remove(0);
            }
            memory.fresh.push((id, 0));
        }
    }
}
