//! Machine-code entries for the method-handle linkers, `Object`'s constructor and the natives that are called most.
//!
//! None has a frame or reaches a safepoint. A rare case, such as one that throws, leaves the arguments as they came and
//! jumps to the interpreter, which runs the real method.

use crate::baseline::{allocate_array, allocate_instance, load_value, stored_width};
use crate::intrinsics::{Accessor, ClassQuery, Entry, Intrinsic, Stub, Verb};
use crate::stubs::{self, jump_to_method};
use crate::{calls, emit, member};
use rjava_arch::assembler::{Alu, Assembler, Label, Scalar, Shift};
use rjava_arch::convention::{ARGUMENTS, METHOD, THREAD, argument_in_memory};
use rjava_arch::operand::{Width::*, *};
use rjava_arch::stance::Stance;
use rjava_arch::stubs::set_anchor;
use rjava_classfile::{Access, Kind};
use rjava_heap::header::{HASH_BITS, HASH_SHIFT};
use rjava_runtime::meta::{ClassState, Linker, address_of};
use rjava_runtime::object::MIRROR_CLASS_OFFSET;
use rjava_runtime::{Class, FieldOffset, JavaThread, Method, known, vm};

/// `None` if the method has no entry of its own.
pub(crate) fn generate(method: &'static Method) -> Option<Assembler> {
    let mut a = Assembler::new();
    let rare = a.label();
    match (method.linker, Intrinsic::of(method).entry) {
        (Some(linker), _) => link(&mut a, linker, method.argument_slots.into(), rare),
        (None, Some(Entry::Stub(stub))) if method.access.is_native() || method.is_root_constructor() => {
            intrinsic(&mut a, stub, method, rare)?
        }
        (None, Some(Entry::Function(function))) => return Some(crate::math::entry(function)),
        (None, Some(Entry::Bulk(_))) if method.access.is_native() => super::bulk::attempt(&mut a, method)?,
        _ => return None,
    }
    a.bind(rare);
    a.mov_imm(METHOD, address_of(method).into());
    a.jump(vm().stubs.interpreter_entry);
    Some(a)
}

/// Loads 32 bits, and goes to `zero` if they are.
fn load_or(a: &mut Assembler, to: Reg, from: impl Into<Rm>, zero: Label) {
    a.mov(W32, to, from);
    a.test(W32, to, to);
    a.jump_if(Cond::Equal, zero);
}

/// The register may no longer hold the reference afterwards.
fn field<T>(a: &mut Assembler, object: Reg, offset: FieldOffset<T>) -> Mem {
    emit::base(a, object, object).field(offset.bytes() as usize)
}

fn link(a: &mut Assembler, linker: Linker, slots: usize, rare: Label) {
    if linker == Linker::InvokeBasic {
        load_or(a, RAX, RSI, rare);
        let form = field(a, RAX, known().method_handle.form);
        a.mov(W32, RAX, form);
        let entry = field(a, RAX, known().lambda_form.entry);
        load_or(a, RAX, entry, rare);
    } else {
        let last = ARGUMENTS.get(slots - 1).map_or(argument_in_memory(slots as u32 - 1).into(), |&it| Rm::from(it));
        load_or(a, RAX, last, rare);
    }
    let target = field(a, RAX, known().member_name.vm_target);
    load_or(a, METHOD, target, rare);
    if !matches!(linker, Linker::InvokeBasic | Linker::ToStatic) {
        load_or(a, RAX, RSI, rare);
    }
    if matches!(linker, Linker::ToVirtual | Linker::ToInterface) {
        emit::load_class(a, RAX, RAX);
        stubs::select(a, RAX, METHOD, rare, jump_to_method);
    } else {
        jump_to_method(a);
    }
}

fn intrinsic(a: &mut Assembler, stub: Stub, method: &Method, rare: Label) -> Option<()> {
    match stub {
        Stub::Construct => {
            a.mov(W32, RAX, RSI);
            emit::load_class(a, RAX, RAX);
            a.alu_imm(Alu::Cmp, W8, member!(RAX, Class, has_finalizer), 0);
            a.jump_if(Cond::NotEqual, rare);
        }
        Stub::GetClass => {
            a.mov(W32, RAX, RSI);
            emit::load_class(a, RAX, RAX);
            a.mov(W32, RAX, member!(RAX, Class, mirror));
        }
        Stub::IdentityHash => {
            let done = a.label();
            load_or(a, RAX, RSI, done);
            let header = emit::base(a, RAX, RAX).field(0);
            a.mov(W64, RAX, header);
            a.shift_imm(Shift::Shr, W64, RAX, HASH_SHIFT as u8);
            a.alu_imm(Alu::And, W32, RAX, i32::MAX >> (31 - HASH_BITS));
            a.skip_if(Cond::NotEqual, done);
            call_leaf(a, calls::identity_hash as _, &[THREAD, RSI], rare);
            a.bind(done);
        }
        Stub::Clone => call_leaf(a, calls::try_clone as _, &[THREAD, RSI], rare),
        Stub::ArrayCopy => {
            call_leaf(a, calls::array_copy as _, &ARGUMENTS[..5], rare);
            a.alu_imm(Alu::Cmp, W32, RAX, calls::LONG_COPY as i32);
            a.jump_if(Cond::Equal, rare);
        }
        Stub::CurrentThread => a.mov(W32, RAX, emit::THREAD_OBJECT),
        Stub::CarrierThread => a.mov(W32, RAX, member!(THREAD, JavaThread, object)),
        Stub::SetCurrentThread => a.store(W32, emit::THREAD_OBJECT, RDX),
        Stub::ScopedValueCache => a.mov(W32, RAX, member!(THREAD, JavaThread, scoped_value_cache)),
        Stub::SetScopedValueCache => a.store(W32, member!(THREAD, JavaThread, scoped_value_cache), RSI),
        Stub::Nothing => {}
        Stub::Reinterpret => a.mov(W64, RAX, RSI),
        Stub::Sqrt => {
            a.mov_to_xmm(W64, Xmm(0), RSI);
            a.scalar(Scalar::Sqrt, W64, Xmm(0), Xmm(0));
            a.mov_from_xmm(W64, RAX, Xmm(0));
        }
        Stub::RefersTo => {
            a.mov(W32, RAX, RSI);
            let referent = field(a, RAX, known().reference.referent);
            a.alu(Alu::Cmp, W32, RDX, referent);
            answer(a, Cond::Equal);
        }
        Stub::ArrayLength => {
            load_or(a, R12, RSI, rare);
            emit::load_class(a, RAX, R12);
            load_or(a, RAX, member!(RAX, Class, component), rare);
            let length = emit::base(a, R12, R12).length();
            a.mov(W32, RAX, length);
        }
        Stub::NewArray => new_array(a, rare),
        Stub::AccessFlags => {
            mirrored(a, RAX, RSI, rare);
            a.movzx(W16, RAX, member!(RAX, Class, access));
        }
        Stub::Class(query) => class_query(a, query, rare),
        Stub::Fence(fence) => emit::fence(a, fence),
        Stub::AllocateInstance => {
            mirrored(a, RBX, RDX, rare);
            a.alu_imm(Alu::Cmp, W8, member!(RBX, Class, state), ClassState::Initialized as i32);
            a.jump_if(Cond::NotEqual, rare);
            a.test_imm(W32, member!(RBX, Class, access), (Access::ABSTRACT | Access::INTERFACE).into());
            a.jump_if(Cond::NotEqual, rare);
            a.alu_imm(Alu::Cmp, W32, RBX, address_of(known().class.class) as i32);
            a.jump_if(Cond::Equal, rare);
            allocate_instance(a, rare);
        }
        Stub::UnsafeAccess => unsafe_access(a, Accessor::of(method)?)?,
    }
    a.ret();
    Some(())
}

fn answer(a: &mut Assembler, condition: Cond) {
    a.set(condition, RAX);
    a.movzx(W8, RAX, RAX);
}

/// Calls a C function whose low 32 bits are its result, or else 0 for a rare case. The method's own arguments are among
/// `arguments`, which are given in an order that lets them be moved one by one.
fn call_leaf(a: &mut Assembler, function: *const (), arguments: &[Reg], rare: Label) {
    let saved = &ARGUMENTS[..arguments.len() | 1];
    set_anchor(a);
    saved.iter().for_each(|&register| a.push(register));
    [RDI, RSI, RDX, RCX, R8].into_iter().zip(arguments).for_each(|(to, &from)| a.mov(W64, to, from));
    a.call_far(function as usize);
    saved.iter().rev().for_each(|&register| a.pop(register));
    a.note(Stance::Called);
    a.test(W32, RAX, RAX);
    a.jump_if(Cond::Equal, rare);
}

fn mirrored(a: &mut Assembler, to: Reg, mirror: Reg, null: Label) {
    load_or(a, to, mirror, null);
    let class = emit::base(a, to, to).field(MIRROR_CLASS_OFFSET);
    a.mov(W32, to, class);
}

fn new_array(a: &mut Assembler, rare: Label) {
    let no_room = a.label();
    mirrored(a, RBX, RSI, rare);
    load_or(a, RBX, member!(RBX, Class, array), rare);
    a.xchg(W64, RSI, RDX);
    allocate_array(a, no_room);
    a.ret();
    a.bind(no_room);
    a.xchg(W64, RSI, RDX);
    a.jump(rare);
}

fn class_query(a: &mut Assembler, query: ClassQuery, rare: Label) {
    let done = a.label();
    mirrored(a, R13, RSI, rare);
    match query {
        ClassQuery::IsInstance | ClassQuery::IsAssignableFrom => {
            if query == ClassQuery::IsInstance {
                load_or(a, RAX, RDX, done);
                emit::load_class(a, RAX, RAX);
            } else {
                mirrored(a, RAX, RDX, rare);
            }
            emit::test_subtype_of(a, RAX, R13, R12);
            answer(a, Cond::Equal);
        }
        ClassQuery::IsArray => {
            a.alu_imm(Alu::Cmp, W32, member!(R13, Class, component), 0);
            answer(a, Cond::NotEqual);
        }
        ClassQuery::IsInterface => {
            a.test_imm(W32, member!(R13, Class, access), Access::INTERFACE.into());
            answer(a, Cond::NotEqual);
        }
        ClassQuery::IsPrimitive => {
            a.alu_imm(Alu::Cmp, W8, member!(R13, Class, kind), Kind::Reference as i32);
            answer(a, Cond::NotEqual);
        }
        ClassQuery::ComponentType => {
            load_or(a, RAX, member!(R13, Class, component), done);
            a.mov(W32, RAX, member!(RAX, Class, mirror));
        }
        ClassQuery::Modifiers => {
            a.movzx(W16, RAX, member!(R13, Class, known_modifiers));
            a.alu_imm(Alu::Sub, W32, RAX, 1);
            a.jump_if(Cond::Below, rare);
        }
        ClassQuery::IsHidden => a.movzx(W8, RAX, member!(R13, Class, is_hidden)),
        ClassQuery::Superclass => {
            a.mov_imm(RAX, 0);
            a.test_imm(W32, member!(R13, Class, access), Access::INTERFACE.into());
            a.jump_if(Cond::NotEqual, done);
            load_or(a, RAX, member!(R13, Class, super_class), done);
            a.mov(W32, RAX, member!(RAX, Class, mirror));
        }
    }
    a.bind(done);
}

/// The accessors take the receiver, any base, an offset in two slots, and then their values.
fn unsafe_access(a: &mut Assembler, Accessor { verb, kind, order, has_base }: Accessor) -> Option<()> {
    let (place, values) = if has_base {
        a.mov(W32, R12, RDX);
        (emit::base(a, R12, R12).offset_by(RCX), &ARGUMENTS[4..])
    } else {
        (Mem::at(RDX, 0), &ARGUMENTS[3..])
    };
    match verb {
        Verb::Get => {
            if kind == Kind::Boolean {
                a.alu_imm(Alu::Cmp, W8, place, 0);
                answer(a, Cond::NotEqual);
            } else {
                load_value(a, kind, RAX, place);
            }
            emit::fence(a, order.after_load());
        }
        Verb::Put => {
            emit::fence(a, order.before_store());
            a.store(stored_width(kind), place, values[0]);
            emit::fence(a, order.after_store());
        }
        Verb::CompareAndSet | Verb::CompareAndExchange => {
            a.mov(W64, RAX, values[0]);
            a.lock_cmpxchg(stored_width(kind), place, values[kind.slots()]);
            if verb == Verb::CompareAndSet {
                answer(a, Cond::Equal);
            }
        }
        // No library has these native.
        Verb::GetAndSet | Verb::GetAndAdd => return None,
    }
    if kind == Kind::Reference && verb != Verb::Get {
        let value = if verb == Verb::Put { values[0] } else { values[1] };
        emit::write_barrier(a, emit::Written::Slot(place), value, R12, [R13, R14]);
    }
    Some(())
}
