//! Calls and parameters. No register survives a call, but for those that C preserves across a leaf.

use super::Emitter;
use super::edges::Move;
use super::registers::{FIRST_XMM, Location, Register};
use crate::ir::*;
use crate::runtime::stubs::stubs;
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

/// Each argument of a Java call with its first slot.
pub fn argument_slots<'g>(graph: &'g Graph, call: &'g Node) -> impl Iterator<Item = (Id, usize)> + 'g {
    let width = |argument: Id| 1 + usize::from(graph[argument].ty.is_wide());
    call.inputs
        .iter()
        .scan(0, move |next, &argument| Some((argument, std::mem::replace(next, *next + width(argument)))))
}

fn argument_location(slot: usize) -> Location {
    ARGUMENTS.get(slot).map_or(Location::Memory(argument_in_memory(slot as u32)), |it| Location::Register(it.0))
}

impl Emitter<'_> {
    /// Parameters come first, in ascending order, so none takes the register of a later one.
    pub(super) fn parameter(&mut self, id: Id, slot: u16) {
        match argument_location(slot.into()) {
            Location::Register(register) if self.graph[id].ty.is_floating() => self.take_from(id, register),
            Location::Register(register) => {
                if !self.graph[id].ty.is_wide() {
                    self.a.mov(W32, Reg(register), Reg(register));
                }
                self.result = Some(register);
            }
            _ => self.read(id, argument_in_memory(slot.into())),
        }
    }

    /// The node's value lies in a register that the allocator knows nothing of.
    pub(super) fn take_from(&mut self, id: Id, register: Register) {
        let to = self.output(id, &[]);
        self.copy(self.graph[id].ty, Location::Register(to), Location::Register(register));
    }

    pub(super) fn call(&mut self, id: Id, callee: Callee) {
        let node = &self.graph[id];
        let is_lost = |&(register, _): &(Register, Id)| !callee.is_leaf() || !C_PRESERVED.contains(&Reg(register));
        let lost: Vec<_> = self.assignment.occupied().filter(is_lost).collect();
        for &(_, value) in &lost {
            if self.outlives_node(value) {
                self.store(value);
            }
        }
        let moves = self.argument_moves(node, callee);
        self.move_all(moves);
        lost.into_iter().for_each(|(register, _)| self.unbind(register));
        match callee {
            Callee::Direct(method) => self.call_method(method.identity(), Dispatch::Direct),
            Callee::Dispatched(method) => self.call_method(method, method.dispatch()),
            Callee::Runtime(function) => emit::call_runtime(&mut self.a, function as _),
            Callee::Leaf(function, _) | Callee::Pure(function) => rjava_arch::stubs::call_leaf(&mut self.a, function),
        }
        if !callee.is_leaf() {
            let site = self.describe(id, Action::Call { handler: None, repeats: matches!(callee, Callee::Runtime(_)) });
            self.recorder.add(self.a.offset(), site);
            let block = &self.graph[self.block];
            if block.nodes[block.nodes.len() - 2] == id && self.graph[self.graph.terminator(self.block)].op == Op::Catch
            {
                self.recorder.handle_last_at(self.labels[block.successors[1].index()]);
            }
            if self.graph.chain(node.state).any(|link| self.graph[link].part.may_use_reserved_stack()) {
                self.leave_if_reserve_is_used();
            }
        }
        if node.ty != Ty::Void && self.outlives_node(id) {
            self.take_from(id, if callee.is_leaf() && node.ty.is_floating() { FIRST_XMM } else { RAX.0 });
        }
    }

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

    fn argument_moves(&mut self, node: &Node, callee: Callee) -> Vec<Move> {
        let graph = self.graph;
        let mut general = if callee.is_leaf() { C_ARGUMENTS.iter() } else { RUNTIME_ARGUMENTS.iter() }.map(|it| it.0);
        let mut floating = FIRST_XMM..;
        let place = |(argument, slot): (Id, usize)| {
            let ty = graph[argument].ty;
            let to = match callee {
                Callee::Direct(_) | Callee::Dispatched(_) => argument_location(slot),
                _ => Location::Register(
                    if ty.is_floating() { floating.next() } else { general.next() }.expect("a register"),
                ),
            };
            Move { ty, to, from: self.location(argument) }
        };
        argument_slots(graph, node).map(place).collect()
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
