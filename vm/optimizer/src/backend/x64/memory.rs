//! Loads, stores and atomic operations.

use super::addresses::Address;
use super::emitter::Emitter;
use super::moves::Storage;
use super::selector::Selector;
use super::stubs::stubs;
use crate::backend::lir::Stop;
use crate::ir::*;
use crate::runtime::tables::Action;
use rjava_arch::assembler::Alu;
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::Kind;
use rjava_compiler::emit::{self, Written};
use rjava_heap::{ARRAY_LENGTH_OFFSET, header};
use rjava_runtime::Class;
use rjava_runtime::meta::{ClassState, address_of};
use rjava_runtime::object::MIRROR_CLASS_OFFSET;
use std::mem::offset_of;

pub fn width_of(kind: Kind) -> Width {
    [W8, W16, W32, W64][kind.bytes().ilog2() as usize]
}

impl Selector<'_, '_> {
    /// What the fault of a node's access stands for, if it has a state.
    pub fn fault(&mut self, id: Id, is_raw: bool) -> Option<Trap> {
        let Position { method, bci, .. } = self.graph.position(self.graph[id].state?);
        self.stops(Stop::SlowPath);
        Some(Trap { reason: if is_raw { Reason::Unsupported } else { Reason::NullCheck }, method, bci })
    }

    pub fn read(&mut self, id: Id, from: Address) {
        let (fault, to) = (self.fault(id, false), self.result(id));
        self.emit(move |e| {
            e.expect(fault);
            e.deliver(to, Storage::Memory(e.mem(from)));
        });
    }

    pub fn property(&mut self, id: Id) {
        let node = &self.graph[id];
        let mut of_class = |offset: usize| Address::new(Some(self.register(node.inputs[0])), None, 0, offset as i32);
        let from = match node.op {
            Op::Mirror => of_class(offset_of!(Class, mirror)),
            Op::HasFinalizer => of_class(offset_of!(Class, has_finalizer)),
            Op::Component => of_class(offset_of!(Class, component)),
            Op::ClassOf => self.field_of(node.inputs[0], header::CLASS_WORD_OFFSET as i32),
            Op::Length => self.field_of(node.inputs[0], ARRAY_LENGTH_OFFSET as i32),
            Op::Mirrored => self.field_of(node.inputs[0], MIRROR_CLASS_OFFSET as i32),
            _ => emit::THREAD_OBJECT.into(),
        };
        let (op, fault, to) = (node.op, self.fault(id, false), self.result(id));
        self.emit(move |e| {
            e.expect(fault);
            e.load_integer(
                if op == Op::HasFinalizer { Kind::Boolean } else { Kind::Int },
                e.reg(to),
                e.mem(from).into(),
            );
            if op == Op::ClassOf {
                e.a.alu_imm(Alu::And, W32, e.reg(to), header::CLASS_WORD_MASK as i32);
            }
        });
    }

    pub fn is_initialized(&mut self, id: Id, class: &'static Class) {
        let (to, state) = (self.result(id), address_of(class) as usize + offset_of!(Class, state));
        self.emit(move |e| {
            e.a.alu_imm(Alu::Cmp, W8, Mem::absolute(state), ClassState::Initialized as i32);
            e.a.set(Cond::Equal, RAX);
            e.a.movzx(W8, e.reg(to), RAX);
        });
    }

    pub fn load(&mut self, id: Id, access: Access) {
        let (from, fault, to) = (self.address(id, access), self.fault(id, access.place == Place::Raw), self.result(id));
        self.emit(move |e| {
            e.expect(fault);
            match access.kind.bytes() {
                4.. => e.deliver(to, Storage::Memory(e.mem(from))),
                _ => e.load_integer(access.kind, e.reg(to), e.mem(from).into()),
            }
            emit::fence(&mut e.a, access.order().after_load());
        });
    }

    pub fn store(&mut self, id: Id, access: Access) {
        if let Some((op, operand)) = self.update_in_place(id, access) {
            return self.update(id, access, op, operand);
        }
        let (value, width) = (self.graph[id].inputs[2], width_of(access.kind));
        let bits = self.graph.value_of(value).and_then(|bits| i32::try_from(bits).ok());
        let from = bits.or(self.immediate(value)).ok_or_else(|| self.register(value));
        let (to, fault) = (self.address(id, access), self.fault(id, access.place == Place::Raw));
        self.emit(move |e| {
            emit::fence(&mut e.a, access.order().before_store());
            e.expect(fault);
            match from {
                Ok(constant) => e.a.store_imm(width, e.mem(to), constant),
                Err(from) if access.kind.bytes() >= 4 => e.fetch(Storage::Memory(e.mem(to)), from),
                Err(from) => e.a.store(width, e.mem(to), e.reg(from)),
            }
            emit::fence(&mut e.a, access.order().after_store());
        });
    }

    /// The operation and its other operand, if the store puts back what it has made of the old value.
    fn update_in_place(&self, id: Id, access: Access) -> Option<(Alu, Id)> {
        let store = &self.graph[id];
        if store.state.is_some() || access.is_ordered() || Ty::of(access.kind).is_floating() {
            return None;
        }
        let is_old = |value: Id| {
            let load = &self.graph[value];
            self.is_waiting_load(value) && load.op == Op::Load(access) && load.inputs[..] == store.inputs[..2]
        };
        super::arithmetic::PLAIN_OPERATIONS.into_iter().find_map(|(op, alu)| {
            match self.covered(store.inputs[2], op)? {
                [a, b] if is_old(a) => Some((alu, b)),
                [a, b] if is_old(b) && op.commutes() => Some((alu, a)),
                _ => None,
            }
        })
    }

    fn update(&mut self, id: Id, access: Access, op: Alu, operand: Id) {
        let operand = self.immediate(operand).ok_or_else(|| self.register(operand));
        let (place, width) = (self.address(id, access), width_of(access.kind));
        self.emit(move |e| match operand {
            Ok(constant) => e.a.alu_imm(op, width, e.mem(place), constant),
            Err(operand) => {
                e.a.encode(0, width, &[(op as u8) << 3 | u8::from(width != W8)], e.reg(operand).0, e.mem(place).into())
            }
        });
    }

    pub fn write_barrier(&mut self, id: Id, access: Access) {
        let value = self.register(self.graph[id].inputs[2]);
        let place = match access.place {
            Place::Field(_) => Ok(self.register(self.graph[id].inputs[0])),
            _ => Err(self.address(id, access)),
        };
        self.emit(move |e| {
            let (value, done) = (e.reg(value), e.a.label());
            emit::compare_with_threshold(&mut e.a, value);
            e.a.skip_if(Cond::Below, done);
            let tracked = e.defer(move |e| {
                stubs().call_track_store(&mut e.a, value);
                e.a.jump(done);
            });
            let written = match place {
                Ok(object) => {
                    let object = e.reg(object);
                    Written::FieldOf(emit::base(&mut e.a, object, RAX))
                }
                Err(slot) => Written::Slot(e.mem(slot)),
            };
            emit::mark_if_young(&mut e.a, written, value, RAX, tracked);
            e.a.bind(done);
        });
    }

    /// A locked instruction is a full fence, which serves every order.
    pub fn atomic(&mut self, id: Id, op: Atomic, access: Access) {
        let (inputs, width) = (&self.graph[id].inputs, width_of(access.kind));
        let (place, operand) = (self.address(id, access), self.anywhere(inputs[2]));
        let new = (op == Atomic::CompareExchange).then(|| self.register(inputs[3]));
        let (fault, to) = (self.fault(id, access.place == Place::Raw), self.result(id));
        self.emit(move |e| {
            e.fetch(Storage::General(RAX), operand);
            e.expect(fault);
            match new {
                Some(new) => e.a.lock_cmpxchg(width, e.mem(place), e.reg(new)),
                None if op == Atomic::Add => e.a.lock_xadd(width, e.mem(place), RAX),
                None => e.a.xchg(width, e.mem(place), RAX),
            }
            e.load_integer(access.kind, e.reg(to), RAX.into());
        });
    }
}

impl Emitter<'_, '_> {
    /// The next machine instruction may fault.
    pub fn expect(&mut self, fault: Option<Trap>) {
        if let Some(trap) = fault {
            let site = self.describe(Action::Fault(trap));
            self.recorder.add(self.a.offset() + 1, site);
        }
    }

    fn load_integer(&mut self, kind: Kind, to: Reg, from: Rm) {
        match kind {
            Kind::Byte | Kind::Short => self.a.movsx(width_of(kind), to, from),
            Kind::Boolean | Kind::Char => self.a.movzx(width_of(kind), to, from),
            _ => self.a.mov(width_of(kind), to, from),
        }
    }
}
