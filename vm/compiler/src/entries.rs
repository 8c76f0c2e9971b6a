//! Machine-code entries for the method-handle linkers, `Object`'s constructor and the natives that are called most.
//!
//! None has a frame or reaches a safepoint. A rare case, such as one that throws, leaves the arguments as they came and
//! jumps to the interpreter, which runs the real method.

use crate::baseline::{allocate_array, allocate_instance, load_value, stored_width};
use crate::stubs::{self, jump_to_method};
use crate::{calls, emit, member};
use rjava_arch::assembler::{Alu, Assembler, Label, Scalar, Shift};
use rjava_arch::convention::{ARGUMENTS, METHOD, THREAD, argument_in_memory};
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::{Access, Kind};
use rjava_heap::header::{HASH_BITS, HASH_SHIFT};
use rjava_runtime::meta::{ClassState, Linker, address_of};
use rjava_runtime::object::MIRROR_CLASS_OFFSET;
use rjava_runtime::{Class, FieldOffset, JavaThread, Method, known, vm};

/// `None` if the method has no entry of its own.
pub(crate) fn generate(method: &'static Method) -> Option<Assembler> {
    let mut a = Assembler::new();
    let rare = a.label();
    match method.linker {
        Some(linker) => link(&mut a, linker, method.argument_slots.into(), rare),
        None if method.class().loader.is_boot() => native(&mut a, method, rare)?,
        None => return None,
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

fn field<T>(object: Reg, offset: FieldOffset<T>) -> Mem {
    emit::field(object, offset.bytes() as usize)
}

fn link(a: &mut Assembler, linker: Linker, slots: usize, rare: Label) {
    if linker == Linker::InvokeBasic {
        load_or(a, RAX, RSI, rare);
        a.mov(W32, RAX, field(RAX, known().method_handle.form));
        load_or(a, RAX, field(RAX, known().lambda_form.entry), rare);
    } else {
        let last = ARGUMENTS.get(slots - 1).map_or(argument_in_memory(slots as u32 - 1).into(), |&it| Rm::from(it));
        load_or(a, RAX, last, rare);
    }
    load_or(a, METHOD, field(RAX, known().member_name.vm_target), rare);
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

fn native(a: &mut Assembler, method: &'static Method, rare: Label) -> Option<()> {
    match (method.class().library_name().0, method.library_name().0) {
        (b"java/lang/Object", b"<init>") => {
            a.mov(W32, RAX, RSI);
            emit::load_class(a, RAX, RAX);
            a.alu_imm(Alu::Cmp, W8, member!(RAX, Class, has_finalizer), 0);
            a.jump_if(Cond::NotEqual, rare);
        }
        (b"java/lang/Object", b"getClass") => {
            a.mov(W32, RAX, RSI);
            emit::load_class(a, RAX, RAX);
            a.mov(W32, RAX, member!(RAX, Class, mirror));
        }
        (b"java/lang/Object", b"hashCode") | (b"java/lang/System", b"identityHashCode") => {
            let done = a.label();
            load_or(a, RAX, RSI, done);
            a.mov(W64, RAX, emit::field(RAX, 0));
            a.shift_imm(Shift::Shr, W64, RAX, HASH_SHIFT as u8);
            a.alu_imm(Alu::And, W32, RAX, i32::MAX >> (31 - HASH_BITS));
            a.skip_if(Cond::NotEqual, done);
            call_leaf(a, calls::identity_hash as _, &[THREAD, RSI], rare);
            a.bind(done);
        }
        (b"java/lang/Object", b"clone") => call_leaf(a, calls::try_clone as _, &[THREAD, RSI], rare),
        (b"java/lang/System", b"arraycopy") => call_leaf(a, calls::array_copy as _, &ARGUMENTS[..5], rare),
        (b"java/lang/Thread", b"currentThread") => a.mov(W32, RAX, emit::THREAD_OBJECT),
        (b"java/lang/Thread", b"currentCarrierThread") => a.mov(W32, RAX, member!(THREAD, JavaThread, object)),
        (b"java/lang/Thread", b"setCurrentThread") => a.store(W32, emit::THREAD_OBJECT, RDX),
        (b"java/lang/Thread", b"scopedValueCache") => a.mov(W32, RAX, member!(THREAD, JavaThread, scoped_value_cache)),
        (b"java/lang/Thread", b"setScopedValueCache") => {
            a.store(W32, member!(THREAD, JavaThread, scoped_value_cache), RSI)
        }
        (b"java/lang/Thread", b"ensureMaterializedForStackWalk") => {}
        (b"java/lang/VirtualThread", name) if name.starts_with(b"notifyJvmti") => {}
        (b"java/lang/Float", b"floatToRawIntBits" | b"intBitsToFloat")
        | (b"java/lang/Double", b"doubleToRawLongBits" | b"longBitsToDouble") => a.mov(W64, RAX, RSI),
        (b"java/lang/StrictMath", b"sqrt") => {
            a.mov_to_xmm(W64, Xmm(0), RSI);
            a.scalar(Scalar::Sqrt, W64, Xmm(0), Xmm(0));
            a.mov_from_xmm(W64, RAX, Xmm(0));
        }
        (b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference", b"refersTo0") => {
            a.mov(W32, RAX, RSI);
            a.alu(Alu::Cmp, W32, RDX, field(RAX, known().reference.referent));
            answer(a, Cond::Equal);
        }
        (b"java/lang/reflect/Array", b"getLength") => {
            load_or(a, R12, RSI, rare);
            emit::load_class(a, RAX, R12);
            load_or(a, RAX, member!(RAX, Class, component), rare);
            a.mov(W32, RAX, emit::length(R12));
        }
        (b"java/lang/reflect/Array", b"newArray") => new_array(a, rare),
        (b"jdk/internal/reflect/Reflection", b"getClassAccessFlags") => {
            mirrored(a, RAX, RSI, rare);
            a.movzx(W16, RAX, member!(RAX, Class, access));
        }
        (b"java/lang/Class", name) => class_query(a, name, rare)?,
        (b"jdk/internal/misc/Unsafe", b"loadFence" | b"storeFence") => {}
        (b"jdk/internal/misc/Unsafe", b"allocateInstance") => {
            mirrored(a, RBX, RDX, rare);
            a.alu_imm(Alu::Cmp, W8, member!(RBX, Class, state), ClassState::Initialized as i32);
            a.jump_if(Cond::NotEqual, rare);
            a.test_imm(W32, member!(RBX, Class, access), (Access::ABSTRACT | Access::INTERFACE).into());
            a.jump_if(Cond::NotEqual, rare);
            a.alu_imm(Alu::Cmp, W32, RBX, address_of(known().class.class) as i32);
            a.jump_if(Cond::Equal, rare);
            allocate_instance(a, rare);
        }
        (b"jdk/internal/misc/Unsafe", b"fullFence") => a.full_fence(),
        (b"jdk/internal/misc/Unsafe", _) => unsafe_access(a, method)?,
        _ => return None,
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
    saved.iter().for_each(|&register| a.push(register));
    [RDI, RSI, RDX, RCX, R8].into_iter().zip(arguments).for_each(|(to, &from)| a.mov(W64, to, from));
    a.call_far(function as usize);
    saved.iter().rev().for_each(|&register| a.pop(register));
    a.test(W32, RAX, RAX);
    a.jump_if(Cond::Equal, rare);
}

fn mirrored(a: &mut Assembler, to: Reg, mirror: Reg, null: Label) {
    load_or(a, to, mirror, null);
    a.mov(W32, to, emit::field(to, MIRROR_CLASS_OFFSET));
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

fn class_query(a: &mut Assembler, name: &[u8], rare: Label) -> Option<()> {
    let done = a.label();
    mirrored(a, R13, RSI, rare);
    match name {
        b"isInstance" | b"isAssignableFrom" => {
            if name == b"isInstance" {
                load_or(a, RAX, RDX, done);
                emit::load_class(a, RAX, RAX);
            } else {
                mirrored(a, RAX, RDX, rare);
            }
            emit::test_subtype_of(a, RAX, R13, R12);
            answer(a, Cond::Equal);
        }
        b"isArray" => {
            a.alu_imm(Alu::Cmp, W32, member!(R13, Class, component), 0);
            answer(a, Cond::NotEqual);
        }
        b"isInterface" => {
            a.test_imm(W32, member!(R13, Class, access), Access::INTERFACE.into());
            answer(a, Cond::NotEqual);
        }
        b"isPrimitive" => {
            a.alu_imm(Alu::Cmp, W8, member!(R13, Class, kind), Kind::Reference as i32);
            answer(a, Cond::NotEqual);
        }
        b"getComponentType" => {
            load_or(a, RAX, member!(R13, Class, component), done);
            a.mov(W32, RAX, member!(RAX, Class, mirror));
        }
        b"getModifiers" => {
            a.movzx(W16, RAX, member!(R13, Class, known_modifiers));
            a.alu_imm(Alu::Sub, W32, RAX, 1);
            a.jump_if(Cond::Below, rare);
        }
        b"isHidden" => a.movzx(W8, RAX, member!(R13, Class, is_hidden)),
        b"getSuperclass" => {
            a.mov_imm(RAX, 0);
            a.test_imm(W32, member!(R13, Class, access), Access::INTERFACE.into());
            a.jump_if(Cond::NotEqual, done);
            load_or(a, RAX, member!(R13, Class, super_class), done);
            a.mov(W32, RAX, member!(RAX, Class, mirror));
        }
        _ => return None,
    }
    a.bind(done);
    Some(())
}

/// The accessors take the receiver, a base, an offset in two slots, and then their values. Some of JDK 8 have no base.
fn unsafe_access(a: &mut Assembler, method: &Method) -> Option<()> {
    let (name, descriptor) = (method.library_name().0, method.descriptor().0);
    let (kind, place, values) = if let Some(rest) = descriptor.strip_prefix(b"(Ljava/lang/Object;J") {
        a.mov(W32, R12, RDX);
        (Kind::of(rest[0]), Mem::indexed(RCX, R12, 3, 0), &ARGUMENTS[4..])
    } else {
        (Kind::of(descriptor.strip_prefix(b"(J")?[0]), Mem::at(RDX, 0), &ARGUMENTS[3..])
    };
    if name.starts_with(b"get") && method.result == Kind::Boolean {
        a.alu_imm(Alu::Cmp, W8, place, 0);
        answer(a, Cond::NotEqual);
        return Some(());
    } else if name.starts_with(b"get") {
        load_value(a, method.result, RAX, place);
        return Some(());
    } else if name.starts_with(b"put") {
        a.store(stored_width(kind), place, values[0]);
        if name.ends_with(b"Volatile") {
            a.full_fence();
        }
    } else if name.starts_with(b"compareAnd") {
        a.mov(W64, RAX, values[0]);
        a.lock_cmpxchg(stored_width(kind), place, values[kind.slots()]);
        if method.result == Kind::Boolean {
            answer(a, Cond::Equal);
        }
    } else {
        return None;
    }
    if kind == Kind::Reference {
        emit::mark_slot(a, place, R12);
    }
    Some(())
}
