//! Allocation, locking and subtype tests: the shared fast paths, with slow paths that keep all registers.

use super::Emitter;
use super::registers::Location;
use crate::constants::LEAST_CACHED;
use crate::ir::*;
use crate::runtime::tables::Action;
use rjava_arch::assembler::Alu;
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::Kind;
use rjava_compiler::emit;
use rjava_heap::ARRAY_LENGTH_OFFSET;
use rjava_runtime::Class;
use rjava_runtime::meta::{DISPLAY_DEPTH, address_of};
use rjava_runtime::threads::lock_stack::Entry;

impl Emitter<'_> {
    pub(super) fn new_instance(&mut self, id: Id, class: &'static Class) {
        let to = self.output_gpr(id, &[]);
        self.allocate(id, class, to);
    }

    fn allocate(&mut self, id: Id, class: &'static Class, to: Reg) {
        let done = self.a.label();
        let slow = self.slow_path(id, Action::New { class, to: to.0 }, Some(done));
        emit::allocate(&mut self.a, class, class.layout.instance_bytes as usize, to, RAX, slow);
        self.a.bind(done);
    }

    pub(super) fn new_array(&mut self, id: Id, class: &'static Class) {
        let input = self.graph[id].inputs[0];
        let (length, done) = (self.gpr(input), self.a.label());
        let to = self.output_gpr(id, &[]);
        let slow = self.slow_path(id, Action::NewArray { class, length: length.0, to: to.0 }, Some(done));
        match self.immediate(input) {
            Some(count @ 0..=1024) => {
                emit::allocate(
                    &mut self.a,
                    class,
                    rjava_heap::array_bytes(&class.layout, count as usize),
                    to,
                    RAX,
                    slow,
                );
                self.a.store(W32, emit::field(to, ARRAY_LENGTH_OFFSET), length);
            }
            _ => emit::allocate_array(&mut self.a, class, length, to, RAX, slow),
        }
        self.a.bind(done);
    }

    pub(super) fn new_box(&mut self, id: Id, class: &'static Class) {
        let [input, cache, length] = self.graph[id].inputs[..] else { unreachable!("a box has three inputs") };
        let (ty, value, cached) = (self.graph[input].ty, self.gpr(input), self.immediate(length).expect("a constant"));
        let (to, uncached, done) = (self.output_gpr(id, &[]), self.a.label(), self.a.label());
        self.a.lea(ty.width(), RAX, Mem::at(value, -LEAST_CACHED));
        self.a.alu_imm(Alu::Cmp, ty.width(), RAX, cached);
        self.a.skip_if(Cond::AboveOrEqual, uncached);
        let from = self.location(cache);
        self.copy(Ty::Ref, Location::Register(to.0), from);
        let elements = Access::element(Kind::Reference);
        self.a.lea(W64, RAX, emit::scaled_index(to, RAX, elements.scale()));
        self.a.mov(W32, to, Mem::scaled(RAX, elements.scale(), elements.offset));
        self.a.jump(done);
        self.a.bind(uncached);
        self.allocate(id, class, to);
        let field = class.fields().iter().find(|field| !field.access.is_static()).expect("a box has a value");
        self.a.store(ty.width(), emit::field(to, field.offset as usize), value);
        self.a.bind(done);
    }

    pub(super) fn lock(&mut self, id: Id) {
        let (object, top, done) = (self.gpr(self.graph[id].inputs[0]), self.temporary(), self.a.label());
        let slow = self.slow_path(id, Action::Lock(object.0), Some(done));
        emit::lock(&mut self.a, object, [top, RAX], slow);
        self.a.bind(done);
    }

    pub(super) fn unlock(&mut self, id: Id) {
        let (object, done) = (self.gpr(self.graph[id].inputs[0]), self.a.label());
        let scratch = [self.temporary(), self.temporary()];
        let slow = self.slow_path(id, Action::Unlock(object.0), Some(done));
        emit::unlock(&mut self.a, object, scratch, slow);
        self.a.bind(done);
    }

    pub(super) fn held_lock(&mut self, id: Id, depth: u8) {
        self.a.mov(W64, RAX, emit::LOCKS_TOP);
        self.read(id, Mem::at(RAX, -(size_of::<Entry>() as i32) * (i32::from(depth) + 1)));
    }

    pub(super) fn test_subtype(&mut self, class: Id, wanted: Id) -> Cond {
        if let (Op::ClassOf, Op::Class(wanted)) = (self.graph[class].op, self.graph[wanted].op)
            && wanted.is_interface()
            && let class = self.gpr(class)
            && self.ask_interface(class, wanted)
        {
            return Cond::NotEqual;
        }
        match self.graph[wanted].op {
            Op::Class(it)
                if !it.is_interface()
                    && !it.is_array()
                    && !it.is_primitive()
                    && (it.depth as usize) < DISPLAY_DEPTH =>
            {
                let display = rjava_compiler::member!(self.gpr(class), Class, display);
                self.a.alu_imm(Alu::Cmp, W32, display.plus(4 * it.depth as i32), address_of(it) as i32);
            }
            Op::Class(wanted) => {
                let (class, scratch) = (self.gpr(class), self.temporary());
                self.a.mov(W32, RAX, class);
                emit::test_subtype(&mut self.a, RAX, wanted, scratch);
            }
            _ => {
                let (class, wanted) = (self.gpr(class), self.gpr(wanted));
                let (copy, scratch, done) = (self.temporary(), self.temporary(), self.a.label());
                let search = self.defer(move |e| {
                    e.a.mov(W32, RAX, class);
                    e.a.mov(W32, copy, wanted);
                    emit::test_subtype_of(&mut e.a, RAX, copy, scratch);
                    e.a.jump(done);
                });
                // The display answers for most classes. Interfaces and arrays have depths that lead to no match.
                self.a.mov(W32, RAX, rjava_compiler::member!(wanted, Class, depth));
                self.a.alu_imm(Alu::And, W32, RAX, DISPLAY_DEPTH as i32 - 1);
                self.a.alu(
                    Alu::Cmp,
                    W32,
                    wanted,
                    Mem::indexed(class, RAX, 2, std::mem::offset_of!(Class, display) as i32),
                );
                self.a.jump_if(Cond::NotEqual, search);
                self.a.bind(done);
            }
        }
        Cond::Equal
    }
}
