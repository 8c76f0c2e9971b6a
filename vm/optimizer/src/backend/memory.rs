//! Loads, stores and atomic operations.

use super::Emitter;
use super::registers::{Location, as_xmm};
use crate::ir::*;
use crate::runtime::tables::Action;
use rjava_arch::assembler::Alu;
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::Kind;
use rjava_compiler::emit::{self, Written, field};
use rjava_heap::{ARRAY_LENGTH_OFFSET, header};
use rjava_runtime::Class;
use rjava_runtime::meta::{ClassState, address_of};
use rjava_runtime::object::MIRROR_CLASS_OFFSET;
use std::mem::offset_of;

/// Whether `rax` is sure to come through the node unchanged, or with `scratch_holds` kept true.
pub fn spares_scratch(node: &Node) -> bool {
    match node.op {
        Op::Binary(op) => {
            node.ty.is_floating() || matches!(op, Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor)
        }
        op => matches!(op, Op::Load(_) | Op::Store(_) | Op::WriteBarrier(_)),
    }
}

/// It fills a whole operand, and cannot fault.
pub fn is_plain_load(node: &Node) -> bool {
    let is_plain = |access: Access| access.kind.bytes() >= 4 && !access.is_ordered();
    node.state.is_none() && (node.op == Op::Length || matches!(node.op, Op::Load(access) if is_plain(access)))
}

/// Its code reads each input once, and before it touches `rax`.
pub fn takes_memory_operand(node: &Node) -> bool {
    use Binary::*;
    match node.op {
        Op::Binary(op) => matches!(op, Add | Sub | Mul | And | Or | Xor) || op == Div && node.ty.is_floating(),
        Op::Unary(Unary::Convert) => node.ty == Ty::Long,
        Op::If(it) | Op::Guard(it, _) => matches!(it.test, Test::Equal | Test::Less | Test::Below | Test::Disjoint),
        _ => false,
    }
}

fn width_of(kind: Kind) -> Width {
    [W8, W16, W32, W64][kind.bytes().ilog2() as usize]
}

impl Emitter<'_> {
    /// May use `rax`, since a reference and an index cannot both be scaled in one operand.
    fn address(&mut self, id: Id, access: Access) -> Mem {
        let (base, index, scale) = (self.graph[id].inputs[0], self.graph[id].inputs[1], access.scale());
        if self.graph[base].ty == Ty::Address {
            let index = self.immediate(index).is_none_or(|it| it != 0).then(|| self.gpr(index));
            return Mem { base: Some(self.gpr(base)), index, shift: index.map_or(0, |_| scale), offset: access.offset };
        } else if self.immediate(index) == Some(0) {
            return field(self.gpr(base), 0).plus(access.offset);
        } else if self.immediate(base) == Some(0) {
            return Mem::at(self.gpr(index), access.offset);
        }
        if scale == 0 || self.scratch_holds != Some((base, index, scale)) {
            let index_register = self.gpr(index);
            let sum = emit::scaled_index(self.gpr(base), index_register, scale);
            if scale == 0 {
                return sum.plus(access.offset);
            }
            self.a.lea(W64, RAX, sum);
            self.scratch_holds = Some((base, index, scale));
        }
        Mem::scaled(RAX, scale, access.offset)
    }

    /// The next instruction may fault, if the node has a state.
    fn expect_fault(&mut self, id: Id) {
        if let Some(state) = self.graph[id].state {
            let at = self.graph.position(state);
            let is_raw =
                matches!(self.graph[id].op, Op::Load(it) | Op::Store(it) | Op::Atomic(_, it) if it.place == Place::Raw);
            let reason = if is_raw { Reason::Unsupported } else { Reason::NullCheck };
            let site = self.describe(id, Action::Fault(Trap { reason, method: at.method, bci: at.bci }));
            self.recorder.add(self.a.offset() + 1, site);
        }
    }

    pub(super) fn array_address(&mut self, id: Id) {
        let to = Reg(self.output_from(id, self.graph[id].inputs[0]));
        emit::decode(&mut self.a, to);
    }

    /// Whether the next node is the only one to need this load, and can take it as an operand in memory.
    fn can_leave_to_next(&self, id: Id) -> bool {
        let (graph, done) = (self.graph, (self.position - self.liveness.start[self.block.index()]) / super::STEP);
        let user = &graph[graph[self.block].nodes[done as usize + 1]];
        is_plain_load(&graph[id])
            && takes_memory_operand(user)
            && self.liveness.uses[id.index()][..] == [self.position + super::STEP]
            && self.values[id.index()].last_use == self.position + super::STEP
            && !self.is_live_out(id)
            && !graph.chain(user.state).any(|link| graph[link].values.contains(&id))
    }

    pub(super) fn read(&mut self, id: Id, from: Mem) {
        if self.can_leave_to_next(id) {
            return self.unloaded = Some((id, from));
        }
        let to = self.output(id, &self.graph[id].inputs);
        self.expect_fault(id);
        self.copy(self.graph[id].ty, Location::Register(to), Location::Memory(from));
    }

    pub(super) fn property(&mut self, id: Id) {
        let node = &self.graph[id];
        let from = match (node.op, node.inputs.first().map(|&input| self.gpr(input))) {
            (Op::ClassOf, Some(object)) => field(object, header::CLASS_WORD_OFFSET),
            (Op::Length, Some(array)) => field(array, ARRAY_LENGTH_OFFSET),
            (Op::Mirrored, Some(mirror)) => field(mirror, MIRROR_CLASS_OFFSET),
            (Op::Mirror, Some(class)) => Mem::at(class, offset_of!(Class, mirror) as i32),
            (Op::HasFinalizer, Some(class)) => Mem::at(class, offset_of!(Class, has_finalizer) as i32),
            (_, Some(class)) => Mem::at(class, offset_of!(Class, component) as i32),
            (_, None) => emit::THREAD_OBJECT,
        };
        self.read(id, from);
        match (node.op, self.result) {
            (Op::ClassOf, Some(to)) => self.a.alu_imm(Alu::And, W32, Reg(to), header::CLASS_WORD_MASK as i32),
            (Op::HasFinalizer, Some(to)) => self.a.movzx(W8, Reg(to), Reg(to)),
            _ => {}
        }
    }

    pub(super) fn is_initialized(&mut self, id: Id, class: &'static Class) {
        let (to, state) = (self.output_gpr(id, &[]), address_of(class) as usize + offset_of!(Class, state));
        self.a.alu_imm(Alu::Cmp, W8, Mem::absolute(state), ClassState::Initialized as i32);
        self.a.set(Cond::Equal, to);
        self.a.movzx(W8, to, to);
    }

    pub(super) fn load_memory(&mut self, id: Id, access: Access) {
        let from = self.address(id, access);
        if access.kind.bytes() >= 4 {
            self.read(id, from);
        } else {
            let to = self.output_gpr(id, &self.graph[id].inputs);
            self.expect_fault(id);
            self.load_small(access.kind, to, from.into());
        }
        emit::fence(&mut self.a, access.order().after_load());
    }

    fn load_small(&mut self, kind: Kind, to: Reg, from: Rm) {
        match kind {
            Kind::Byte | Kind::Short => self.a.movsx(width_of(kind), to, from),
            Kind::Boolean | Kind::Char => self.a.movzx(width_of(kind), to, from),
            _ => self.a.mov(width_of(kind), to, from),
        }
    }

    pub(super) fn store_memory(&mut self, id: Id, access: Access) {
        let (value, width) = (self.graph[id].inputs[2], width_of(access.kind));
        let from = match self.immediate(value) {
            Some(constant) => Location::Immediate(constant.into()),
            None if self.graph[value].ty.is_floating() => Location::Register(self.xmm(value).0 + 16),
            None => Location::Register(self.gpr(value).0),
        };
        let to = self.address(id, access);
        emit::fence(&mut self.a, access.order().before_store());
        self.expect_fault(id);
        match from {
            Location::Register(register @ 16..) => self.a.mov_from_xmm(width, to, as_xmm(register)),
            Location::Register(register) => self.a.store(width, to, Reg(register)),
            _ => self.a.store_imm(width, to, self.immediate(value).expect("a constant")),
        }
        emit::fence(&mut self.a, access.order().after_store());
    }

    pub(super) fn write_barrier(&mut self, id: Id, access: Access) {
        let written = match access.place {
            Place::Field(_) => Written::FieldOf(self.gpr(self.graph[id].inputs[0])),
            Place::Element(_) | Place::Raw => Written::Slot(self.address(id, access)),
        };
        emit::write_barrier(&mut self.a, written, RAX);
        self.scratch_holds = None;
    }

    /// A locked instruction is a full fence, which serves every order.
    pub(super) fn atomic(&mut self, id: Id, op: Atomic, access: Access) {
        let (inputs, width) = (&self.graph[id].inputs, width_of(access.kind));
        let mut place = self.address(id, access);
        if place.index == Some(RAX) {
            let address = self.temporary();
            self.a.lea(W64, address, place);
            place = Mem::at(address, 0);
        }
        let new = (op == Atomic::CompareExchange).then(|| self.gpr(inputs[3]));
        let to = self.output_gpr(id, &[]);
        let from = self.location(inputs[2]);
        self.copy(self.graph[id].ty, Location::Register(RAX.0), from);
        self.expect_fault(id);
        match new {
            Some(new) => self.a.lock_cmpxchg(width, place, new),
            None if op == Atomic::Add => self.a.lock_xadd(width, place, RAX),
            None => self.a.xchg(width, place, RAX),
        }
        self.load_small(access.kind, to, RAX.into());
    }
}
