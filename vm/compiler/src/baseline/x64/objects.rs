//! Constants, fields, arrays, allocation, type tests and monitors.

use super::Compiler;
use super::code::Progress;
use super::operands::{Item, width};
use crate::profile::{ClassSite, SiteKind};
use crate::{calls, emit, member};
use rjava_arch::assembler::{Alu, Assembler};
use rjava_arch::convention::argument_in_memory;
use rjava_arch::operand::{Cond, Mem, R12, R13, RAX, RBX, RDX, RSI, Reg, Width, Width::*};
use rjava_classfile::{Access, Constant, Kind};
use rjava_heap::header::{CLASS_ALIGNMENT, CLASS_WORD_OFFSET};
use rjava_heap::{ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET};
use rjava_runtime::meta::address_of;
use rjava_runtime::object::Order;
use rjava_runtime::{Class, Field, Obj, known};
use std::mem::offset_of;

/// Reads a field or element as its value on the operand stack.
pub(crate) fn load_value(a: &mut Assembler, kind: Kind, to: Reg, from: Mem) {
    match kind {
        Kind::Boolean | Kind::Byte => a.movsx(W8, to, from),
        Kind::Short => a.movsx(W16, to, from),
        Kind::Char => a.movzx(W16, to, from),
        _ => a.mov(width(kind), to, from),
    }
}

/// Of a field or element.
pub(crate) fn stored_width(kind: Kind) -> Width {
    [W8, W16, W32, W64][kind.bytes().ilog2() as usize]
}

/// A field that is not resolved yet may be volatile.
fn order_of(field: Option<&Field>) -> Order {
    field.map_or(Order::Volatile, Field::order)
}

impl Compiler {
    pub(super) fn load_constant(&mut self, index: u16) {
        let pool = self.method.version().pool;
        let root = match pool.get(index) {
            Some(Constant::Integer(value)) => return self.push_constant(Kind::Int, value as u64),
            Some(Constant::Long(value)) => return self.push_constant(Kind::Long, value as u64),
            Some(Constant::Float(value)) => return self.push_constant(Kind::Float, value.to_bits().into()),
            Some(Constant::Double(value)) => return self.push_constant(Kind::Double, value.to_bits()),
            Some(Constant::Class(_)) => self.resolved(index).class().map(|class| &class.mirror),
            Some(Constant::Dynamic { .. }) if self.kind_of(index) != Kind::Reference => {
                self.flush();
                self.a.mov_imm(RSI, address_of(self.method.version()).into());
                self.a.mov_imm(RDX, index.into());
                emit::call_runtime(&mut self.a, super::slow_paths::primitive_constant as _);
                self.note_return(Progress::Done);
                return self.push_result(self.kind_of(index));
            }
            _ => self.resolved(index).root(),
        };
        if let Some(root) = root {
            return self.push(Kind::Reference, Item::Root(address_of(root)));
        }
        self.load_record(None);
        self.push_loaded(Kind::Reference, Mem::at(RBX, 0));
    }

    /// Of a field or dynamic constant.
    fn kind_of(&self, index: u16) -> Kind {
        Kind::of_descriptor(&self.method.version().pool.descriptor_of(index))
    }

    fn push_loaded(&mut self, kind: Kind, from: Mem) {
        let item = if matches!(kind, Kind::Float | Kind::Double) {
            let result = self.new_vector();
            self.a.mov_to_xmm(width(kind), result, from);
            Item::Vector(result)
        } else {
            let result = self.result_register();
            load_value(&mut self.a, kind, result, from);
            Item::Register(result)
        };
        self.push(kind, item);
    }

    /// Throws if the zero flag that `test` sets says null, unless the item cannot be.
    pub(super) fn check_null(&mut self, item: Item, test: impl FnOnce(&mut Assembler)) {
        if !self.is_non_null(item) {
            test(&mut self.a);
            self.throw_if(Cond::Equal, self.helpers.throw_null_pointer, RBX);
            if let Item::Local(local, _) = item {
                self.set_non_null(local, true);
            }
        }
    }

    /// Into its own register or `rax`.
    fn pop_object(&mut self) -> Reg {
        let item = self.pop(Kind::Reference);
        let object = self.in_register(W32, item, RAX);
        self.check_null(item, |a| a.test(W32, object, object));
        object
    }

    /// Gives the field's holder and its place. A field that was not known is in `rbx`.
    fn locate_field(&mut self, field: Option<&Field>, is_static: bool) -> (emit::Base, Mem) {
        let holder = if is_static { RAX } else { self.pop_object() };
        let Some(field) = field else {
            if is_static {
                self.a.mov(W32, RAX, member!(RBX, Field, class));
                self.a.mov(W32, RAX, member!(RAX, Class, mirror));
            }
            self.a.mov(W32, R13, member!(RBX, Field, offset));
            let holder = emit::base(&mut self.a, holder, RAX);
            return (holder, holder.offset_by(R13));
        };
        if is_static {
            self.a.mov(W32, RAX, emit::mirror(field.class()));
        }
        let holder = emit::base(&mut self.a, holder, RAX);
        (holder, holder.field(field.offset as usize))
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) {
        let Some(field) = self.resolved(index).field_to_get(is_static) else {
            self.load_record(None);
            let (_, place) = self.locate_field(None, is_static);
            self.push_loaded(self.kind_of(index), place);
            return emit::fence(&mut self.a, order_of(None).after_load());
        };
        self.get_known_field(field);
    }

    pub(super) fn get_known_field(&mut self, field: &Field) {
        let is_static = field.access.is_static();
        if is_static && field.kind != Kind::Reference && field.is_set_once() {
            let mirror = field.class().mirror.get().expect("a defined class has a mirror");
            // SAFETY: compiling reaches no safepoint, and the mirror has the field.
            let bits = unsafe { Obj::from_raw(mirror).field_bits(field) };
            return self.push_constant(field.kind, bits);
        }
        let (_, place) = self.locate_field(Some(field), is_static);
        self.push_loaded(field.kind, place);
        emit::fence(&mut self.a, field.order().after_load());
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) {
        let field = self.resolved(index).field_to_put(self.method, is_static);
        if field.is_none() {
            self.load_record(None);
        }
        let kind = field.map_or_else(|| self.kind_of(index), |field| field.kind);
        let mut value = self.pop(kind);
        let (holder, place) = self.locate_field(field, is_static);
        if kind == Kind::Boolean && !matches!(value, Item::Constant(0 | 1)) {
            self.load(W32, R12, value);
            self.a.alu_imm(Alu::And, W32, R12, 1);
            value = Item::Register(R12);
        }
        if kind == Kind::Reference && value != Item::Constant(0) {
            self.load(W32, R12, value);
            value = Item::Register(R12);
        }
        emit::fence(&mut self.a, order_of(field).before_store());
        self.store(stored_width(kind), place, value);
        if kind == Kind::Reference && value != Item::Constant(0) {
            self.write_barrier(holder);
        }
        let ordered = self.a.label();
        if field.is_none() {
            self.a.test_imm(W8, member!(RBX, Field, access), Access::VOLATILE.into());
            self.a.skip_if(Cond::Equal, ordered);
        }
        emit::fence(&mut self.a, order_of(field).after_store());
        self.a.bind(ordered);
    }

    /// The value is in `r12`.
    fn write_barrier(&mut self, holder: emit::Base) {
        let done = self.a.label();
        emit::compare_with_threshold(&mut self.a, R12);
        self.a.skip_if(Cond::Below, done);
        holder.copy_to(&mut self.a, RAX);
        self.a.call(self.helpers.write_barrier);
        self.a.bind(done);
    }

    pub(super) fn array_length(&mut self) {
        let array = self.pop_object();
        let length = emit::base(&mut self.a, array, RAX).length();
        self.push_loaded(Kind::Int, length);
    }

    /// Pops an index and an array, and checks them. Leaves the array's address in `rax`.
    fn pop_element(&mut self, kind: Kind) -> Mem {
        let (index, array) = (self.pop(Kind::Int), self.pop(Kind::Reference));
        let index = self.in_register(W32, index, RBX);
        self.load(W32, RAX, array);
        emit::decode(&mut self.a, RAX);
        self.check_null(array, |_| {});
        self.a.alu(Alu::Cmp, W32, index, Mem::at(RAX, ARRAY_LENGTH_OFFSET as i32));
        self.throw_if(Cond::AboveOrEqual, self.helpers.throw_bad_index, index);
        Mem::indexed(RAX, index, kind.bytes().ilog2() as u8, ARRAY_BASE_OFFSET as i32)
    }

    pub(super) fn load_element(&mut self, kind: Kind) {
        let place = self.pop_element(kind);
        self.push_loaded(kind, place);
    }

    pub(super) fn store_element(&mut self, kind: Kind) {
        let mut value = self.pop(kind);
        let place = self.pop_element(kind);
        if kind == Kind::Reference && value != Item::Constant(0) {
            self.a.lea(W64, R13, place);
            self.load(W32, R12, value);
            if self.is_profiling {
                let site = self.profile.add(self.bci, SiteKind::Classes, ClassSite::WORDS);
                self.load_place(RBX, site);
            }
            return self.call_check(self.helpers.store_reference);
        }
        if kind == Kind::Byte && !matches!(value, Item::Constant(0 | 1)) {
            let (is_bytes, booleans) = (self.a.label(), address_of(known().primitive_array(Kind::Boolean)));
            self.load(W32, R12, value);
            self.a.mov(W32, R13, Mem::at(RAX, CLASS_WORD_OFFSET as i32));
            self.a.alu_imm(Alu::Xor, W32, R13, booleans as i32);
            self.a.alu_imm(Alu::Cmp, W32, R13, CLASS_ALIGNMENT as i32);
            self.a.skip_if(Cond::AboveOrEqual, is_bytes);
            self.a.alu_imm(Alu::And, W32, R12, 1);
            self.a.bind(is_bytes);
            value = Item::Register(R12);
        }
        self.store(stored_width(kind), place, value);
    }

    pub(super) fn new_instance(&mut self, index: u16) {
        self.flush();
        self.load_record(self.resolved(index).class_to_instantiate().map(address_of));
        self.call_helper(self.helpers.new_instance, Progress::Done);
        self.push_result(Kind::Reference);
    }

    pub(super) fn new_array(&mut self, array_class: Option<&'static Class>) {
        self.load_record(array_class.map(address_of));
        self.pass_arguments(1);
        self.call_helper(self.helpers.new_array, Progress::Done);
        self.push_result(Kind::Reference);
    }

    pub(super) fn new_multi_array(&mut self, index: u16, dimensions: u8) {
        self.load_record(self.resolved(index).class().map(address_of));
        for dimension in (0..dimensions.into()).rev() {
            let length = self.pop(Kind::Int);
            self.store(W64, argument_in_memory(dimension), length);
        }
        self.flush();
        self.a.mov(W32, RSI, RBX);
        self.a.mov_imm(RDX, dimensions.into());
        emit::call_runtime(&mut self.a, calls::new_multi_array as _);
        self.note_return(Progress::Done);
        self.push_result(Kind::Reference);
    }

    /// `checkcast` or `instanceof`.
    pub(super) fn test_type(&mut self, index: u16, is_cast: bool) {
        let site = self.profile.add(self.bci, SiteKind::Classes, ClassSite::WORDS);
        let subject = site + offset_of!(ClassSite, subject) as u32;
        if let Some(class) = self.resolved(index).class() {
            self.profile.preset(subject, address_of(class));
        } else {
            // Null resolves nothing.
            let is_null = self.a.label();
            self.flush();
            self.load(W32, RAX, self.stack[self.stack.len() - 1]);
            self.a.test(W32, RAX, RAX);
            self.a.skip_if(Cond::Equal, is_null);
            self.resolve_into(subject);
            self.a.bind(is_null);
        }
        let object = self.pop(Kind::Reference);
        self.load(W32, RAX, object);
        self.load_place(RBX, site);
        if is_cast {
            self.call_check(self.helpers.check_cast);
            self.push(Kind::Reference, object);
        } else {
            self.a.call(self.helpers.instance_of);
            self.push_result(Kind::Int);
        }
    }

    pub(super) fn monitor(&mut self, helper: usize) {
        self.pass_arguments(1);
        self.call_helper(helper, Progress::Done);
    }
}
