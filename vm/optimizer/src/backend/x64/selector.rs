//! Instruction selection: one walk over the nodes, in which an instruction may take over the work of its inputs.
//!
//! Those have had their instructions already, which go afterwards if nothing else wants their results.

use super::addresses::Address;
use super::emitter::{Emitter, Writer};
use crate::backend::Unit;
use crate::backend::lir::*;
use crate::ir::*;
use crate::runtime::literals::Literals;
use rjava_arch::operand::Mem;
use rjava_runtime::meta::address_of;
use smallvec::SmallVec;

/// A load is put off until its user by no more than this many other loads.
const MOST_WAITING_LOADS: usize = 6;

/// An operand of the instruction at hand.
#[derive(Clone, Copy)]
pub struct Handle(pub u8);

/// An operand that may be in memory.
#[derive(Clone, Copy)]
pub enum Source {
    Operand(Handle),
    Memory(Address),
}

pub struct Selector<'g, 'l> {
    pub unit: Unit<'g>,
    pub graph: &'g Graph,
    pub literals: &'l mut Literals,
    lir: Lir,
    writers: Vec<Writer<'g>>,
    /// As `Graph::use_counts`.
    uses: Vec<u32>,
    pub block: BlockId,
    node: Id,
    draft: Draft,
    /// The latest loads of this block that would still give the same value.
    waiting_loads: SmallVec<[Id; MOST_WAITING_LOADS]>,
    /// References that have been decoded in this block, each with the address and the number of its instruction.
    pub decoded: Vec<(Id, Id, usize)>,
}

/// The instruction at hand.
#[derive(Default)]
struct Draft {
    operands: SmallVec<[Operand; 8]>,
    destroys: Registers,
    stop: Stop,
}

pub fn select<'g>(unit: Unit<'g>, literals: &mut Literals) -> (Lir, Vec<Writer<'g>>) {
    let graph = unit.graph;
    let mut selector = Selector {
        unit,
        graph,
        literals,
        lir: Lir::new(graph),
        writers: Vec::with_capacity(graph.nodes.len()),
        uses: graph.use_counts(unit.cfg),
        block: BlockId::ENTRY,
        node: Id::NONE,
        draft: Draft::default(),
        waiting_loads: SmallVec::new(),
        decoded: Vec::new(),
    };
    for &block in &unit.layout.order {
        selector.block = block;
        selector.waiting_loads.clear();
        selector.decoded.clear();
        for &id in &graph[block].nodes {
            selector.node = id;
            selector.select_node(id);
            selector.note_effects(id);
        }
    }
    (selector.lir, selector.writers)
}

impl<'g> Selector<'g, '_> {
    fn select_node(&mut self, id: Id) {
        let node = &self.graph[id];
        match node.op {
            Op::Constant(_) | Op::Object(_) | Op::Class(_) | Op::Virtual(_) | Op::Phi => unreachable!("not in a list"),
            Op::Parameter(slot) => self.parameter(id, slot),
            Op::Local(slot) => self.read(id, rjava_arch::convention::slot(slot.into()).into()),
            Op::ThreadSlot(offset) => self.read(id, Mem::at(rjava_arch::convention::THREAD, offset).into()),
            Op::HeldLock(depth) => self.held_lock(id, depth),
            Op::Caught => self.caught(id),
            Op::Unary(op) if node.ty.is_floating() => self.float_unary(id, op),
            Op::Unary(op) => self.unary(id, op),
            Op::Binary(op) if node.ty.is_floating() => self.float_binary(id, op),
            Op::Binary(op) => self.binary(id, op),
            Op::MultiplyAdd => self.multiply_add(id),
            Op::Order(comparison) => self.order(id, comparison),
            Op::Select(condition) if node.ty.is_floating() => self.float_choice(id, condition),
            Op::Select(condition) => self.choice(id, condition),
            Op::CurrentThread
            | Op::ClassOf
            | Op::Length
            | Op::Mirrored
            | Op::Mirror
            | Op::Component
            | Op::HasFinalizer => self.property(id),
            Op::Address => self.decode(id, node.inputs[0]),
            Op::Load(access) => self.load(id, access),
            Op::Store(access) => self.store(id, access),
            Op::Wrap(_) | Op::Unwrap(_) => unreachable!("a pass has removed them"),
            Op::Vector(..) => self.vector_operation(id),
            Op::VectorAccess(it) => self.vector_access(id, it.access),
            Op::Atomic(op, access) => self.atomic(id, op, access),
            Op::WriteBarrier(access) => self.write_barrier(id, access),
            Op::Fence(fence) => self.emit(move |e| rjava_compiler::emit::fence(&mut e.a, fence)),
            Op::Pause => self.emit(|e| e.a.pause()),
            Op::Count(address) => self.emit(move |e| e.a.increment(Mem::absolute(address as usize))),
            Op::KeepAlive => {
                self.anywhere(node.inputs[0]);
                self.emit(|_| {});
            }
            Op::IsInitialized(class) => self.is_initialized(id, class),
            Op::New(class) => self.new_instance(id, class),
            Op::NewArray(class) => self.new_array(id, class),
            Op::Box(class) => self.new_box(id, class),
            Op::Lock => self.lock(id),
            Op::Unlock => self.unlock(id),
            Op::Guard(condition, trap) => self.guard(id, condition, trap),
            Op::Checkpoint => unreachable!("escape analysis is over"),
            Op::Poll => self.loop_poll(id),
            Op::EntryPoll => self.entry_poll(),
            Op::Call(callee) => self.call(id, callee),
            Op::Goto => self.goto(),
            Op::If(condition) => self.branch(id, condition),
            Op::Jump(table) => self.jump_through(node.inputs[0], &self.graph.tables.jumps[table as usize]),
            Op::Catch => self.emit(|e| e.go_to(e.successor(0))),
            Op::Return | Op::Throw => self.exit(id),
            Op::Deoptimize(trap) => self.deoptimize(trap),
            Op::Unreachable => self.emit(|e| e.a.trap()),
        }
    }

    fn note_effects(&mut self, id: Id) {
        let node = &self.graph[id];
        let is_call = node.op.may_collect() || matches!(node.op, Op::Call(_));
        if is_call {
            self.decoded.clear();
        }
        if is_call || node.op.writes() != Writes::Nothing {
            self.waiting_loads.clear();
        } else if is_load(node.op) && node.state.is_none() && self.uses[id.index()] == 1 {
            if self.waiting_loads.len() == MOST_WAITING_LOADS {
                self.waiting_loads.remove(0);
            }
            self.waiting_loads.push(id);
        }
    }

    /// Whether the value is a load that its only user can do itself.
    pub fn is_waiting_load(&self, value: Id) -> bool {
        self.waiting_loads.contains(&value)
    }

    /// The same, for an operand of the value's full width.
    pub fn can_read_in_place(&self, value: Id) -> bool {
        self.is_waiting_load(value) && !matches!(self.graph[value].op, Op::Load(access) if access.kind.bytes() < 4)
    }

    /// The operands of a value, if it is such an operation and the current node may do its work.
    pub fn covered(&self, value: Id, op: Binary) -> Option<[Id; 2]> {
        let node = &self.graph[value];
        (node.op == Op::Binary(op) && self.is_private(value)).then(|| [node.inputs[0], node.inputs[1]])
    }

    /// Whether the value is made in this block, for the current node alone.
    pub fn is_private(&self, value: Id) -> bool {
        self.graph[value].block == self.block && self.uses[value.index()] == 1
    }

    pub fn is_used(&self, value: Id) -> bool {
        self.uses[value.index()] > 0
    }

    pub fn immediate(&self, value: Id) -> Option<i32> {
        match self.graph[value].op {
            Op::Constant(bits) if matches!(self.graph[value].ty, Ty::Int | Ty::Long | Ty::Ref) => bits.try_into().ok(),
            Op::Class(class) => Some(address_of(class) as i32),
            _ => None,
        }
    }

    fn operand(&mut self, value: Id, role: Role, constraint: Constraint) -> Handle {
        self.draft.operands.push(Operand { value, role, constraint, location: Location::Constant(value) });
        Handle(u8::try_from(self.draft.operands.len() - 1).unwrap_or(u8::MAX))
    }

    pub fn register(&mut self, value: Id) -> Handle {
        self.operand(value, Role::Input, Constraint::Register)
    }

    /// In a register or in memory, where it may be a constant's cell or the place that the value is loaded from.
    pub fn source(&mut self, value: Id) -> Source {
        match self.graph[value].op {
            _ if self.can_read_in_place(value) => Source::Memory(self.place_read_by(value)),
            Op::Constant(bits) if bits != 0 && self.graph[value].ty.is_floating() => {
                Source::Memory(self.literals.cell(bits).into())
            }
            Op::Object(index) => Source::Memory(super::moves::root_cell(self.unit, index).into()),
            _ => Source::Operand(self.operand(value, Role::Input, Constraint::RegisterOrSlot)),
        }
    }

    /// For [`Emitter::fetch`].
    pub fn anywhere(&mut self, value: Id) -> Handle {
        self.operand(value, Role::Input, Constraint::Anywhere)
    }

    pub fn fixed(&mut self, value: Id, register: Register) {
        self.operand(value, Role::Input, Constraint::Fixed(register));
    }

    /// Keeps the result out of the registers of the inputs so far.
    pub fn keep_inputs(&mut self) {
        self.draft.operands.iter_mut().filter(|it| it.role == Role::Input).for_each(|it| it.role = Role::LateInput);
    }

    pub fn temporary(&mut self, ty: Ty) -> Handle {
        let value = self.lir.new_value(ty);
        self.operand(value, Role::Temporary, Constraint::Register)
    }

    pub fn result(&mut self, value: Id) -> Handle {
        self.operand(value, Role::Result, Constraint::Register)
    }

    pub fn result_in(&mut self, value: Id, register: Register) {
        self.operand(value, Role::Result, Constraint::Fixed(register));
    }

    pub fn destroy(&mut self, registers: Registers) {
        self.draft.destroys = registers;
    }

    pub fn stops(&mut self, stop: Stop) {
        self.draft.stop = stop;
    }

    pub fn instruction_count(&self) -> usize {
        self.lir.instructions.len()
    }

    /// Makes a value by instructions that come before the one at hand.
    pub fn beforehand(&mut self, ty: Ty, select: impl FnOnce(&mut Self, Id)) -> Id {
        let (value, later) = (self.lir.new_value(ty), std::mem::take(&mut self.draft));
        select(self, value);
        self.draft = later;
        value
    }

    /// Ends the instruction at hand.
    pub fn emit(&mut self, writer: impl Fn(&mut Emitter<'g, '_>) + 'g) {
        self.add(Box::new(writer));
    }

    fn add(&mut self, writer: Writer<'g>) {
        let (Draft { operands, destroys, stop }, node) = (std::mem::take(&mut self.draft), self.node);
        let is_auxiliary = operands.iter().any(|it| it.role == Role::Result && it.value != node);
        let is_removable = stop == Stop::Never && (is_auxiliary || self.graph[node].op.is_removable());
        let first = self.lir.operands.len() as u32;
        self.lir.operands.extend(operands);
        let operands = first..self.lir.operands.len() as u32;
        self.lir.blocks[self.block.index()].push(self.lir.instructions.len() as u32);
        self.lir.instructions.push(Instruction { node, operands, destroys, stop, is_removable });
        self.writers.push(writer);
    }
}

fn is_load(op: Op) -> bool {
    matches!(op, Op::Load(_) | Op::Length | Op::VectorAccess(VectorAccess { transfer: Transfer::Load, .. }))
}
