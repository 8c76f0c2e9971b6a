//! The machine code that baseline methods call. A helper has no frame: it jumps to the runtime, or calls it in the name
//! of its caller's frame. Those that take a `ClassSite` find it in `rbx`.

use super::code::PATCH_BYTES;
use super::operands::VECTOR_REGISTERS;
use super::slow_paths;
use crate::profile::{ClassSite, Row, Trigger};
use crate::stubs::{self, call_anchored, install};
use crate::{calls, emit, member, tiers};
use rjava_arch::address_map::LOW;
use rjava_arch::assembler::{Alu, Assembler, Label, Shift};
use rjava_arch::convention::{ARGUMENTS, PENDING_EXCEPTION, THREAD};
use rjava_arch::operand::{Width::*, *};
use rjava_arch::stance::Stance;
use rjava_arch::stubs::set_anchor;
use rjava_heap::ARRAY_LENGTH_OFFSET;
use rjava_heap::header::CLASS_WORD_OFFSET;
use rjava_runtime::meta::address_of;
use rjava_runtime::threads::lock_stack::{Entry, RECURSIVE};
use rjava_runtime::{Class, known, vm};
use std::sync::LazyLock;

macro_rules! helpers {
    ($($(#[$doc:meta])* $name:ident = $generate:expr;)*) => {
        pub(in crate::baseline) struct Helpers {
            /// Passes for a method's record. Its entry resolves the call that it is reached from, and then makes it.
            pub link: u32,
            /// Takes a receiver in `rsi` and a site. Leaves in `rbx` the method to call, which may be `link`.
            pub select: usize,
            $($(#[$doc])* pub $name: usize,)*
        }

        pub(in crate::baseline) fn helpers() -> &'static Helpers {
            static HELPERS: LazyLock<Helpers> = LazyLock::new(|| {
                let link = address_of(vm().boot_loader.domain.store(install("link", link)));
                let select = install("select", |a| select(a, link));
                Helpers { link, select, $($name: install(stringify!($name), $generate),)* }
            });
            &HELPERS
        }
    };
}

helpers! {
    /// Leaves in `rbx` what the instruction's constant resolves to.
    resolve = |a| {
        call_anchored(a, slow_paths::resolve as _);
        a.mov(W32, RBX, RAX);
        a.ret();
    };
    poll = |a| emit::jump_to_runtime(a, calls::poll as _);
    /// Takes a `Trigger` in `rbx`, and polls.
    entry_tick = |a| {
        tick(a);
        emit::jump_to_runtime(a, slow_paths::entry_tick as _);
    };
    /// Takes a `Trigger` in `rbx`. Does not return if optimized code takes the frame over.
    loop_tick = loop_tick;

    /// Called by the patch at each return site of discarded code. Keeps `rax`.
    returned = returned;

    /// Takes the class in `rbx`.
    new_instance = new_instance;
    /// Takes the array's class in `rbx`, and the length in `rsi`.
    new_array = new_array;
    /// Takes an object in `rax`, and a site.
    check_cast = |a| test_type(a, true);
    /// The same, with a result in `rax`.
    instance_of = |a| test_type(a, false);
    /// Takes an array's address in `rax`, an element's in `r13`, the value in `r12` and, when profiling, a site.
    store_reference = store_reference;
    /// Takes the base of the object that has been stored into in `rax`, and the value in `r12`.
    write_barrier = |a| {
        emit::write_barrier(a, emit::Written::FieldOf(emit::Base::held_in(RAX)), R12, RAX, [R13, R14]);
        a.ret();
    };

    /// Takes an object in `rsi`.
    lock = |a| monitor(a, emit::lock, calls::lock as _);
    unlock = |a| monitor(a, emit::unlock, calls::unlock as _);
    /// Releases the method's monitor. Keeps `rax`.
    leave_synchronized = |a| leave(a, true);
    /// Insists that the frame holds no monitor. Keeps `rax`.
    leave_unlocked = |a| leave(a, false);
    /// Throws in the caller if the frame has kept an overflow back. Keeps `rax`.
    leave_reserved_stack = |a| {
        a.mov(W64, RSI, RAX);
        emit::jump_to_runtime(a, slow_paths::leave_reserved_stack as _);
    };

    /// Takes the exception in `rax`.
    throw = |a| {
        a.store(W32, PENDING_EXCEPTION, RAX);
        a.test(W32, RAX, RAX);
        a.jump_if(Cond::NotEqual, vm().stubs.throw_pending);
        emit::jump_to_runtime(a, calls::throw_null_pointer as _);
    };
    throw_null_pointer = |a| emit::jump_to_runtime(a, calls::throw_null_pointer as _);
    throw_division_by_zero = |a| emit::jump_to_runtime(a, calls::throw_division_by_zero as _);
    /// Takes the array's address in `rax`, and the index in `rbx`.
    throw_bad_index = |a| {
        a.mov(W32, RSI, RBX);
        a.mov(W32, RDX, Mem::at(RAX, ARRAY_LENGTH_OFFSET as i32));
        emit::jump_to_runtime(a, calls::throw_bad_index as _);
    };
}

fn link(a: &mut Assembler) {
    stubs::save_arguments(a);
    stubs::link_and_jump(a, slow_paths::link_call as _);
}

fn returned(a: &mut Assembler) {
    a.alu_imm(Alu::Sub, W64, Mem::at(RSP, 0), PATCH_BYTES as i32);
    set_anchor(a);
    a.mov(W64, RDI, THREAD);
    a.mov(W64, RSI, RAX);
    a.push(RAX);
    a.call_far(slow_paths::returned as *const () as usize);
    a.alu_imm(Alu::Add, W64, RSP, 16);
    a.jump_indirect(RDX);
}

/// Adds the carry out of the count's low byte. Returns unless the runtime is needed.
fn tick(a: &mut Assembler) {
    if tiers::ticks_always() {
        return;
    }
    let look = a.label();
    a.alu_imm(Alu::Add, W32, member!(RBX, Trigger, count), tiers::TICK as i32);
    a.mov(W32, RAX, member!(RBX, Trigger, count));
    a.alu(Alu::Cmp, W32, RAX, member!(RBX, Trigger, next_look));
    a.skip_if(Cond::AboveOrEqual, look);
    emit::poll(a, look);
    a.ret();
    a.bind(look);
}

fn loop_tick(a: &mut Assembler) {
    let taken_over = a.label();
    tick(a);
    call_anchored(a, slow_paths::loop_tick as _);
    a.test(W64, RAX, RAX);
    a.skip_if(Cond::NotEqual, taken_over);
    a.ret();
    a.bind(taken_over);
    a.note(Stance::Anchored);
    a.pop(RCX);
    a.jump_indirect(RAX);
}

/// Counts the class. Emits `hit`, which must not fall through, with the row's answer; goes on if there is no row.
fn probe(a: &mut Assembler, class: Reg, has_free_row: Label, hit: impl Fn(&mut Assembler, Mem)) {
    let rows = [0, size_of::<Row>() as i32];
    for row in rows {
        let other = a.label();
        a.alu(Alu::Cmp, W32, class, member!(RBX, Row, class).plus(row));
        a.skip_if(Cond::NotEqual, other);
        if tiers::is_profiling() {
            a.increment(member!(RBX, Row, count).plus(row));
        }
        hit(a, member!(RBX, Row, answer).plus(row));
        a.bind(other);
    }
    for row in rows {
        a.alu_imm(Alu::Cmp, W32, member!(RBX, Row, class).plus(row), 0);
        a.jump_if(Cond::Equal, has_free_row);
    }
    if tiers::is_profiling() {
        a.increment(member!(RBX, ClassSite, others));
    }
}

fn select(a: &mut Assembler, link: u32) {
    let [slow, by_method, implements] = [(); 3].map(|()| a.label());
    a.mov(W32, RAX, RSI);
    a.test(W32, RAX, RAX);
    a.jump_if(Cond::Equal, slow);
    emit::load_class(a, RAX, RAX);
    probe(a, RAX, slow, |a, answer| {
        a.mov(W32, RBX, answer);
        a.ret();
    });
    a.mov(W32, R12, member!(RBX, ClassSite, subject));
    a.alu_imm(Alu::Cmp, W32, R12, LOW.start as i32);
    a.skip_if(Cond::AboveOrEqual, by_method);
    a.mov(W32, RBX, Mem::indexed(RAX, R12, 0, 0));
    a.ret();

    a.bind(by_method);
    a.mov(W32, RBX, member!(RBX, ClassSite, interface));
    a.test(W32, RBX, RBX);
    a.skip_if(Cond::Equal, implements);
    a.mov(W32, R13, RAX);
    emit::search_itables(a, R13, R14, slow, |a, held| a.alu(Alu::Cmp, W32, RBX, held));
    a.bind(implements);
    stubs::select(a, RAX, R12, slow, Assembler::ret);
    a.bind(slow);
    a.mov_imm(RBX, link.into());
    a.ret();
}

/// Gives the class in `r13` a row and goes back to `again`, with every operand as it was.
fn learn_class(a: &mut Assembler, again: Label) {
    let vectors = || (0..VECTOR_REGISTERS).map(|number| (Xmm(number), Mem::at(RSP, 8 * i32::from(number))));
    let saved = || ARGUMENTS.into_iter().chain([RAX]);
    set_anchor(a);
    saved().for_each(|register| a.push(register));
    a.alu_imm(Alu::Sub, W64, RSP, 8 * i32::from(VECTOR_REGISTERS));
    vectors().for_each(|(register, place)| a.mov_from_xmm(W64, place, register));
    a.mov(W32, RDI, RBX);
    a.mov(W32, RSI, R13);
    a.call_far(slow_paths::learn_class as *const () as usize);
    vectors().for_each(|(register, place)| a.mov_to_xmm(W64, register, place));
    a.alu_imm(Alu::Add, W64, RSP, 8 * i32::from(VECTOR_REGISTERS));
    saved().rev().for_each(|register| a.pop(register));
    a.note(Stance::Called);
    a.jump(again);
}

fn test_type(a: &mut Assembler, is_cast: bool) {
    let [null, learn, failed] = [(); 3].map(|()| a.label());
    a.mov(W32, RAX, RAX);
    a.test(W32, RAX, RAX);
    a.jump_if(Cond::Equal, null);
    emit::load_class(a, R13, RAX);
    let again = a.here();
    probe(a, R13, learn, |a, answer| {
        if is_cast {
            a.alu_imm(Alu::Cmp, W32, answer, 0);
            a.jump_if(Cond::Equal, failed);
        } else {
            a.mov(W32, RAX, answer);
        }
        a.ret();
    });
    a.mov(W32, RAX, R13);
    a.mov(W32, R14, member!(RBX, ClassSite, subject));
    emit::test_subtype_of(a, RAX, R14, R12);
    if is_cast {
        a.jump_if(Cond::NotEqual, failed);
    } else {
        a.set(Cond::Equal, RAX);
        a.movzx(W8, RAX, RAX);
    }
    a.ret();

    a.bind(null);
    a.store_imm(W32, member!(RBX, ClassSite, null_seen), 1);
    a.ret();
    a.bind(learn);
    learn_class(a, again);
    a.bind(failed);
    a.mov(W32, RSI, R13);
    a.mov(W32, RDX, member!(RBX, ClassSite, subject));
    emit::jump_to_runtime(a, calls::throw_bad_cast as _);
}

fn store_reference(a: &mut Assembler) {
    let [null, learn, check, store, failed] = [(); 5].map(|()| a.label());
    a.test(W32, R12, R12);
    a.jump_if(Cond::Equal, null);
    a.mov(W64, R14, R13);
    emit::load_class(a, R13, R12);
    let again = a.here();
    if tiers::is_profiling() {
        probe(a, R13, learn, |a, _| a.skip(check));
    }
    a.bind(check);
    a.mov(W32, RBX, Mem::at(RAX, CLASS_WORD_OFFSET as i32));
    a.alu_imm(Alu::And, W32, RBX, rjava_heap::header::CLASS_WORD_MASK as i32);
    a.alu_imm(Alu::Cmp, W32, RBX, address_of(known().object_array) as i32);
    a.jump_if(Cond::Equal, store);
    a.mov(W32, RBX, member!(RBX, Class, component));
    emit::test_subtype_of(a, R13, RBX, RAX);
    a.jump_if(Cond::NotEqual, failed);
    a.bind(store);
    a.store(W32, Mem::at(R14, 0), R12);
    emit::write_barrier(a, emit::Written::Slot(Mem::at(R14, 0)), R12, RAX, [R13, R14]);
    a.ret();

    a.bind(failed);
    emit::load_class(a, RSI, R12);
    emit::jump_to_runtime(a, calls::throw_bad_store as _);
    a.bind(null);
    if tiers::is_profiling() {
        a.store_imm(W32, member!(RBX, ClassSite, null_seen), 1);
    }
    a.store(W32, Mem::at(R13, 0), R12);
    a.ret();
    a.bind(learn);
    learn_class(a, again);
}

/// Ends an allocation of the class in `rbx`, from `rax` up to `r12`.
fn claim_object(a: &mut Assembler, slow: Label) {
    emit::claim(a, R12, slow);
    a.store(W32, Mem::at(RAX, CLASS_WORD_OFFSET as i32), RBX);
}

fn new_instance(a: &mut Assembler) {
    let slow = a.label();
    allocate_instance(a, slow);
    a.ret();
    a.bind(slow);
    a.mov(W32, RSI, RBX);
    emit::jump_to_runtime(a, calls::new_instance as _);
}

/// The fast path of `new_instance`. Changes `rax` and `r12`.
pub(crate) fn allocate_instance(a: &mut Assembler, slow: Label) {
    a.mov(W64, RAX, emit::TLAB_TOP);
    a.mov(W32, R12, member!(RBX, Class, layout.instance_bytes));
    a.alu(Alu::Add, W64, R12, RAX);
    claim_object(a, slow);
    emit::encode(a, RAX);
}

fn new_array(a: &mut Assembler) {
    let slow = a.label();
    allocate_array(a, slow);
    a.ret();
    a.bind(slow);
    a.mov(W32, RDX, RSI);
    a.mov(W32, RSI, RBX);
    emit::jump_to_runtime(a, calls::new_array as _);
}

/// The fast path of `new_array`. Changes `rax`, `rcx` and `r12`.
pub(crate) fn allocate_array(a: &mut Assembler, slow: Label) {
    a.mov(W64, RAX, emit::TLAB_TOP);
    a.movzx(W8, RCX, member!(RBX, Class, layout.element_shift));
    a.mov(W32, R12, RSI);
    a.shift_cl(Shift::Shl, W64, R12);
    emit::end_of_array(a, R12, Mem::indexed(RAX, R12, 0, 0));
    claim_object(a, slow);
    a.store(W32, Mem::at(RAX, ARRAY_LENGTH_OFFSET as i32), RSI);
    emit::encode(a, RAX);
}

fn monitor(a: &mut Assembler, fast_path: fn(&mut Assembler, Reg, [Reg; 2], Label), slow_path: *const ()) {
    let slow = a.label();
    a.alu(Alu::And, W32, RSI, RSI);
    a.jump_if(Cond::Equal, slow);
    fast_path(a, RSI, [RBX, R12], slow);
    a.ret();
    a.bind(slow);
    emit::jump_to_runtime(a, slow_path);
}

fn leave(a: &mut Assembler, is_synchronized: bool) {
    let slow = a.label();
    let entry = |member: Mem, from_top: i32| member.plus(-from_top * size_of::<Entry>() as i32);
    let test_owner = |a: &mut Assembler, from_top: i32| {
        a.mov(W32, R12, entry(member!(RBX, Entry, tag), from_top));
        a.alu_imm(Alu::And, W32, R12, !RECURSIVE as i32);
        a.alu(Alu::Cmp, W32, R12, RBP);
    };
    a.mov(W64, RSI, RAX);
    a.mov(W64, RBX, emit::LOCKS_TOP);
    test_owner(a, 1);
    if is_synchronized {
        a.jump_if(Cond::NotEqual, slow);
        test_owner(a, 2);
    }
    a.jump_if(Cond::Equal, slow);
    if is_synchronized {
        a.mov(W32, RDX, entry(member!(RBX, Entry, object), 1));
        emit::unlock(a, RDX, [RBX, R12], slow);
        a.mov(W64, RAX, RSI);
    }
    a.ret();
    a.bind(slow);
    emit::jump_to_runtime(a, slow_paths::unlock_at_return as _);
}
