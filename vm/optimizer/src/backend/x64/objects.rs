//! Allocation, locking and subtype tests: the shared fast paths, with slow paths that keep all registers.

use super::conditions::Compare;
use super::emitter::Emitter;
use super::interfaces::table_of;
use super::moves::Storage;
use super::selector::Selector;
use super::stubs::stubs;
use crate::backend::lir::Stop;
use crate::constants::LEAST_CACHED;
use crate::ir::*;
use crate::runtime::tables::Action;
use rjava_arch::assembler::{Alu, Label};
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::Kind;
use rjava_compiler::{emit, member};
use rjava_runtime::Class;
use rjava_runtime::meta::{DISPLAY_DEPTH, address_of};
use rjava_runtime::threads::lock_stack::Entry;

impl<'g> Selector<'g, '_> {
    pub fn new_instance(&mut self, id: Id, class: &'static Class) {
        let to = self.result(id);
        self.stops(Stop::SlowPath);
        self.emit(move |e| e.allocate(class, e.reg(to)));
    }

    pub fn new_array(&mut self, id: Id, class: &'static Class) {
        let input = self.graph[id].inputs[0];
        let (length, count) = (self.register(input), self.immediate(input));
        let is_filled = self.graph.chain(self.graph[id].state).any(|link| self.graph[link].part == Part::Filled);
        self.keep_inputs();
        let to = self.result(id);
        self.stops(Stop::SlowPath);
        self.emit(move |e| {
            let (length, to, done) = (e.reg(length), e.reg(to), e.a.label());
            let action = Action::NewArray { class, length: length.0, to: to.0 };
            let slow = if is_filled { e.slow_path(action, Some(done)) } else { e.allocation_path(action, done) };
            if let Some(count @ 0..=1024) = count {
                emit::allocate(&mut e.a, class, rjava_heap::array_bytes(&class.layout, count as usize), to, RAX, slow);
                let array = emit::base(&mut e.a, to, RAX);
                e.a.store(W32, array.length(), length);
            } else {
                emit::allocate_array(&mut e.a, class, length, to, RAX, slow);
            }
            e.a.bind(done);
        });
    }

    pub fn new_box(&mut self, id: Id, class: &'static Class) {
        let [input, cache, length] = self.graph[id].inputs[..] else { unreachable!("a box has three inputs") };
        let (width, cached) = (self.graph[input].ty.width(), self.immediate(length).expect("a constant"));
        let (value, cache) = (self.register(input), self.anywhere(cache));
        self.keep_inputs();
        let to = self.result(id);
        self.stops(Stop::SlowPath);
        self.emit(move |e| {
            let (value, to, uncached, done) = (e.reg(value), e.reg(to), e.a.label(), e.a.label());
            e.a.lea(width, RAX, Mem::at(value, -LEAST_CACHED));
            e.a.alu_imm(Alu::Cmp, width, RAX, cached);
            e.a.skip_if(Cond::AboveOrEqual, uncached);
            e.fetch(Storage::General(to), cache);
            let elements = Access::element(Kind::Reference);
            let array = emit::base(&mut e.a, to, to);
            e.a.lea(W64, RAX, array.scaled_index(RAX, elements.scale()));
            e.a.mov(W32, to, Mem::scaled(RAX, elements.scale(), elements.offset));
            e.a.jump(done);
            e.a.bind(uncached);
            e.allocate(class, to);
            let field = class.fields().iter().find(|field| !field.access.is_static()).expect("a box has a value");
            let object = emit::base(&mut e.a, to, RAX);
            e.a.store(width, object.field(field.offset as usize), value);
            e.a.bind(done);
        });
    }

    pub fn lock(&mut self, id: Id) {
        let (object, top) = (self.register(self.graph[id].inputs[0]), self.temporary(Ty::Long));
        self.stops(Stop::SlowPath);
        self.emit(move |e| {
            let (object, top, done) = (e.reg(object), e.reg(top), e.a.label());
            let slow = e.slow_path(Action::Lock(object.0), Some(done));
            emit::lock(&mut e.a, object, [top, RAX], slow);
            e.a.bind(done);
        });
    }

    pub fn unlock(&mut self, id: Id) {
        let (object, scratch) = (self.register(self.graph[id].inputs[0]), [(); 2].map(|()| self.temporary(Ty::Long)));
        self.stops(Stop::SlowPath);
        self.emit(move |e| {
            let (object, scratch, done) = (e.reg(object), scratch.map(|it| e.reg(it)), e.a.label());
            let slow = e.slow_path(Action::Unlock(object.0), Some(done));
            emit::unlock(&mut e.a, object, scratch, slow);
            e.a.bind(done);
        });
    }

    pub fn held_lock(&mut self, id: Id, depth: u8) {
        let to = self.result(id);
        self.emit(move |e| {
            e.a.mov(W64, RAX, emit::LOCKS_TOP);
            e.a.mov(W32, e.reg(to), Mem::at(RAX, -(size_of::<Entry>() as i32) * (i32::from(depth) + 1)));
        });
    }

    pub fn test_subtype(&mut self, class: Id, wanted: Id) -> Compare<'g> {
        let (is_of_object, class) = (self.graph[class].op == Op::ClassOf, self.register(class));
        let Op::Class(wanted) = self.graph[wanted].op else {
            let (wanted, scratch) = (self.register(wanted), [(); 2].map(|()| self.temporary(Ty::Int)));
            return Box::new(move |e| e.test_any_subtype(e.reg(class), e.reg(wanted), scratch.map(|it| e.reg(it))));
        };
        if is_of_object
            && wanted.is_interface()
            && let Some(table) = table_of(wanted)
        {
            return Box::new(move |e| {
                e.ask_interface(e.reg(class), table);
                Cond::NotEqual
            });
        }
        let is_plain = !wanted.is_interface() && !wanted.is_array() && !wanted.is_primitive();
        if is_plain && (wanted.depth as usize) < DISPLAY_DEPTH {
            return Box::new(move |e| {
                let ancestor = member!(e.reg(class), Class, display).plus(4 * wanted.depth as i32);
                e.a.alu_imm(Alu::Cmp, W32, ancestor, address_of(wanted) as i32);
                Cond::Equal
            });
        }
        let scratch = self.temporary(Ty::Int);
        Box::new(move |e| {
            let scratch = e.reg(scratch);
            e.a.mov(W32, RAX, e.reg(class));
            emit::test_subtype(&mut e.a, RAX, wanted, scratch);
            Cond::Equal
        })
    }
}

impl Emitter<'_, '_> {
    fn allocate(&mut self, class: &'static Class, to: Reg) {
        let done = self.a.label();
        let slow = self.allocation_path(Action::New { class, to: to.0 }, done);
        emit::allocate(&mut self.a, class, class.layout.instance_bytes as usize, to, RAX, slow);
        self.a.bind(done);
    }

    /// The slow path of the allocation that starts here, and leaves in `rax` where it would end.
    fn allocation_path(&mut self, action: Action, done: Label) -> Label {
        let (again, site) = (self.a.here(), self.describe(action));
        self.defer(move |e| {
            e.a.call(stubs().zero_step);
            e.a.jump_if(Cond::BelowOrEqual, again);
            e.call_slow_path(site);
            e.a.jump(done);
        })
    }

    fn test_any_subtype(&mut self, class: Reg, wanted: Reg, [copy, scratch]: [Reg; 2]) -> Cond {
        let done = self.a.label();
        let search = self.defer(move |e| {
            e.a.mov(W32, RAX, class);
            e.a.mov(W32, copy, wanted);
            emit::test_subtype_of(&mut e.a, RAX, copy, scratch);
            e.a.jump(done);
        });
        // The test may have moved before the one that an array class has this component.
        self.a.alu_imm(Alu::Cmp, W32, wanted, 1);
        self.a.skip_if(Cond::Below, done);
        // The display answers for most classes. Interfaces and arrays have depths that lead to no match.
        self.a.mov(W32, RAX, member!(wanted, Class, depth));
        self.a.alu_imm(Alu::And, W32, RAX, DISPLAY_DEPTH as i32 - 1);
        self.a.alu(Alu::Cmp, W32, wanted, Mem::indexed(class, RAX, 2, std::mem::offset_of!(Class, display) as i32));
        self.a.jump_if(Cond::NotEqual, search);
        self.a.bind(done);
        Cond::Equal
    }
}
