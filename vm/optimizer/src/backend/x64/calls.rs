//! Calls and parameters. No register survives a call, but for those that C preserves across a leaf.

use super::FIRST_XMM;
use super::emitter::Emitter;
use super::moves::Storage;
use super::selector::Selector;
use super::stubs::stubs;
use crate::backend::lir::{Registers, Stop};
use crate::ir::*;
use crate::runtime::tables::Action;
use rjava_arch::assembler::Alu;
use rjava_arch::convention::*;
use rjava_arch::operand::{Width::*, *};
use rjava_compiler::emit;
use rjava_runtime::Method;
use rjava_runtime::execution::code::CALL_BYTES;
use rjava_runtime::meta::{Dispatch, address_of};

const C_ARGUMENTS: [Reg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const C_PRESERVED: [Reg; 4] = [RBX, R12, R13, R14];

impl Selector<'_, '_> {
    /// Parameters come first, in ascending order, so none takes the register of a later one.
    pub fn parameter(&mut self, id: Id, slot: u16) {
        let ty = self.graph[id].ty;
        match ARGUMENTS.get(usize::from(slot)) {
            Some(&register) if ty.is_floating() => self.take_from(id, register),
            Some(&register) => {
                self.result_in(id, register.0);
                self.emit(move |e| {
                    if !ty.is_wide() {
                        e.a.mov(W32, register, register);
                    }
                });
            }
            None => self.read(id, argument_in_memory(slot.into()).into()),
        }
    }

    pub fn caught(&mut self, id: Id) {
        self.take_from(id, RAX);
    }

    /// The node's value lies in a register that the allocator knows nothing of.
    fn take_from(&mut self, id: Id, register: Reg) {
        let to = self.result(id);
        self.emit(move |e| e.deliver(to, Storage::General(register)));
    }

    pub fn call(&mut self, id: Id, callee: Callee) {
        let (graph, node) = (self.graph, &self.graph[id]);
        match callee {
            Callee::Direct(_) | Callee::Dispatched(_) => self.pass_to_method(&node.inputs),
            Callee::Runtime(_) => self.pass_to_function(&node.inputs, &RUNTIME_ARGUMENTS),
            Callee::Leaf(..) | Callee::Pure(_) => self.pass_to_function(&node.inputs, &C_ARGUMENTS),
        }
        if callee.is_leaf() {
            self.destroy(Registers::ALL.without(C_PRESERVED.iter().map(|it| it.0).collect()));
        } else {
            self.destroy(Registers::ALL);
            self.stops(Stop::Call);
        }
        let to = (node.ty != Ty::Void && self.is_used(id)).then(|| self.result(id));
        let from =
            if callee.is_leaf() && node.ty.is_floating() { Storage::Vector(Xmm(0)) } else { Storage::General(RAX) };
        let is_caught = graph.is_caught(id);
        let may_use_reserve = graph.chain(node.state).any(|link| graph[link].part.may_use_reserved_stack());
        self.emit(move |e| {
            e.clear_upper_halves();
            match callee {
                Callee::Direct(method) => e.call_method(method.identity(), Dispatch::Direct),
                Callee::Dispatched(method) => e.call_method(method, method.dispatch()),
                Callee::Runtime(function) => emit::call_runtime(&mut e.a, function as _),
                Callee::Leaf(function, _) | Callee::Pure(function) => rjava_arch::stubs::call_leaf(&mut e.a, function),
            }
            if !callee.is_leaf() {
                let site = e.describe(Action::Call { handler: None, repeats: matches!(callee, Callee::Runtime(_)) });
                e.recorder.add(e.a.offset(), site);
                if is_caught {
                    e.recorder.handle_last_at(e.label(e.successor(1)));
                }
                if may_use_reserve {
                    e.leave_if_reserve_is_used();
                }
            }
            to.into_iter().for_each(|to| e.deliver(to, from));
        });
    }

    fn pass_to_method(&mut self, arguments: &[Id]) {
        let graph = self.graph;
        let width = |argument: Id| 1 + usize::from(graph[argument].ty.is_wide());
        let slots = arguments.iter().scan(0, |next, &it| Some((it, std::mem::replace(next, *next + width(it)))));
        for (argument, slot) in slots.clone().filter(|&(_, slot)| slot >= ARGUMENTS.len()) {
            let from = self.anywhere(argument);
            self.emit(move |e| e.fetch(Storage::Memory(argument_in_memory(slot as u32)), from));
        }
        for (argument, slot) in slots.filter(|&(_, slot)| slot < ARGUMENTS.len()) {
            self.fixed(argument, ARGUMENTS[slot].0);
        }
    }

    fn pass_to_function(&mut self, arguments: &[Id], general: &[Reg]) {
        let (mut general, mut floating) = (general.iter().map(|it| it.0), FIRST_XMM..);
        for &argument in arguments {
            let register = if self.graph[argument].ty.is_floating() { floating.next() } else { general.next() };
            self.fixed(argument, register.expect("a register for each argument"));
        }
    }
}

impl Emitter<'_, '_> {
    /// Follows a call at once, and does what the patch of invalid code would.
    fn leave_if_reserve_is_used(&mut self) {
        let returned = self.a.here();
        let leave = self.defer(move |e| {
            e.a.mov_label(RCX, returned);
            e.a.alu_imm(Alu::Add, W64, RCX, CALL_BYTES as i32);
            e.a.push(RCX);
            e.a.jump(stubs().returned);
        });
        self.a.alu_imm(Alu::Cmp, W8, rjava_compiler::stubs::USES_RESERVED_STACK, 0);
        self.a.jump_if(Cond::NotEqual, leave);
    }

    fn call_method(&mut self, method: &'static Method, dispatch: Dispatch) {
        let entry = Mem::at(METHOD, METHOD_ENTRY_OFFSET);
        match dispatch {
            Dispatch::Direct => {
                let detour = self.detours.get(method).copied().unwrap_or_else(|| {
                    self.defer(move |e| {
                        e.a.mov_imm(METHOD, address_of(method).into());
                        e.a.jump_indirect(entry);
                    })
                });
                self.detours.insert(method, detour);
                // The distance is patched while the code runs, so it must lie in one cache line.
                if (self.a.offset() + 1) % 32 > 28 {
                    self.a.pad(31 - self.a.offset() % 32);
                }
                self.a.call(detour);
                return self.recorder.add_direct_call(method, self.a.offset(), detour);
            }
            Dispatch::Vtable(index) => {
                emit::load_class(&mut self.a, RAX, ARGUMENTS[0]);
                self.a.mov(W32, METHOD, emit::vtable_slot(RAX, index));
            }
            Dispatch::Itable(index) => {
                let call = self.a.label();
                let unselected = self.defer(move |e| {
                    e.a.mov_imm(METHOD, address_of(method).into());
                    e.a.mov_imm(RAX, rjava_compiler::stubs::stubs().dispatch as i64);
                    e.a.jump(call);
                });
                emit::load_class(&mut self.a, METHOD, ARGUMENTS[0]);
                self.select_by_interface(method.class(), index, unselected);
                self.a.mov(W64, RAX, entry);
                self.a.bind(call);
                return self.a.call_indirect(RAX);
            }
        }
        self.a.call_indirect(entry);
    }
}
