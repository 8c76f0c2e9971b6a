//! The machine code for objects, classes and threads that both tiers emit.
//!
//! A reference in a register is encoded, with a zero upper half; a class is its address. Each helper changes the flags
//! and the registers that it names as result or scratch, which differ from all other operands unless it says so.

mod barrier;
mod memory;

pub use barrier::{Written, compare_with_threshold, mark_if_young, track_store, write_barrier};
pub use memory::{Base, base, decode, encode, fence, operands_decode};

use rjava_arch::assembler::{Alu, Assembler, Label, Target};
use rjava_arch::convention::{POLL, THREAD};
use rjava_arch::operand::{Cond, Mem, RAX, RBP, Reg, Width::*};
use rjava_classfile::Access;
use rjava_heap::header::{CLASS_WORD_MASK, CLASS_WORD_OFFSET};
use rjava_heap::{ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET, object_alignment};
use rjava_runtime::meta::{DISPLAY_DEPTH, Itable, VTABLE_OFFSET, address_of};
use rjava_runtime::threads::fences;
use rjava_runtime::threads::lock_stack::{Entry, LockStack, RECURSIVE};
use rjava_runtime::threads::monitor::{CONTENDED, LOCKED};
use rjava_runtime::{Class, JavaThread, vm};
use std::mem::offset_of;

pub const TLAB_TOP: Mem = Mem::at(THREAD, offset_of!(JavaThread, tlab.top) as i32);
pub const TLAB_END: Mem = Mem::at(THREAD, offset_of!(JavaThread, tlab.end) as i32);
pub const TLAB_STEP_LIMIT: Mem = Mem::at(THREAD, offset_of!(JavaThread, tlab.step_limit) as i32);
pub const LOCKS_TOP: Mem = Mem::at(THREAD, (offset_of!(JavaThread, locks) + LockStack::TOP_OFFSET) as i32);
pub const LOCKS_END: Mem = Mem::at(THREAD, (offset_of!(JavaThread, locks) + LockStack::END_OFFSET) as i32);
/// The current `java.lang.Thread`.
pub const THREAD_OBJECT: Mem = Mem::at(THREAD, offset_of!(JavaThread, current) as i32);

/// A field of a metadata record whose address is in a register.
#[macro_export]
macro_rules! member {
    ($base:expr, $record:ty, $($field:tt)+) => {
        rjava_arch::operand::Mem::at($base, std::mem::offset_of!($record, $($field)+) as i32)
    };
}

/// The root that holds a class's mirror, and so its static fields.
pub fn mirror(class: &Class) -> Mem {
    Mem::absolute(address_of(&class.mirror) as usize)
}

/// Calls a function of [`calls`](crate::calls) that takes the thread. Every register is lost.
pub fn call_runtime(a: &mut Assembler, function: *const ()) {
    a.mov_imm(RAX, function as i64);
    a.call(vm().stubs.call_runtime);
}

/// The same as the last act of a stub that has no frame.
pub fn jump_to_runtime(a: &mut Assembler, function: *const ()) {
    a.mov_imm(RAX, function as i64);
    a.jump(vm().stubs.call_runtime);
}

/// `slow` should call [`calls::poll`](crate::calls::poll).
pub fn poll(a: &mut Assembler, slow: Label) {
    a.alu_imm(Alu::Cmp, W32, POLL, 0);
    a.jump_if(Cond::NotEqual, slow);
}

/// The registers may be the same.
pub fn load_class(a: &mut Assembler, result: Reg, object: Reg) {
    let object = base(a, object, result);
    a.mov(W32, result, object.field(CLASS_WORD_OFFSET));
    a.alu_imm(Alu::And, W32, result, CLASS_WORD_MASK as i32);
}

/// A zeroed, young object of `bytes` bytes with its header set.
pub fn allocate(a: &mut Assembler, class: &Class, bytes: usize, result: Reg, scratch: Reg, slow: Label) {
    a.mov(W64, result, TLAB_TOP);
    a.lea(W64, scratch, Mem::at(result, bytes as i32));
    claim(a, scratch, slow);
    a.store_imm(W32, Mem::at(result, CLASS_WORD_OFFSET as i32), address_of(class) as i32);
    encode(a, result);
}

/// Goes to `slow` for a negative length too: without its sign, that fits no buffer.
pub fn allocate_array(a: &mut Assembler, class: &Class, length: Reg, result: Reg, scratch: Reg, slow: Label) {
    a.mov(W64, result, TLAB_TOP);
    a.mov(W32, scratch, length);
    end_of_array(a, scratch, Mem::indexed(result, scratch, class.layout.element_shift, 0));
    claim(a, scratch, slow);
    a.store_imm(W32, Mem::at(result, CLASS_WORD_OFFSET as i32), address_of(class) as i32);
    a.store(W32, Mem::at(result, ARRAY_LENGTH_OFFSET as i32), length);
    a.prefetch(Mem::at(result, rjava_heap::ZEROING_STEP as i32 + 64));
    encode(a, result);
}

/// Where an array ends, given the sum of its address and the bytes of its elements.
pub(crate) fn end_of_array(a: &mut Assembler, result: Reg, sum: Mem) {
    let alignment = object_alignment() as i32;
    a.lea(W64, result, sum.plus(ARRAY_BASE_OFFSET as i32 + alignment - 1));
    a.alu_imm(Alu::And, W64, result, -alignment);
}

/// Moves the top of the thread's buffer, if there is room.
pub(crate) fn claim(a: &mut Assembler, new_top: Reg, slow: Label) {
    if vm().options.flags.stress_gc != 0 {
        a.jump(slow);
    }
    a.alu(Alu::Cmp, W64, new_top, TLAB_END);
    a.jump_if(Cond::Above, slow);
    a.store(W64, TLAB_TOP, new_top);
    a.prefetch(Mem::at(new_top, rjava_heap::ZEROING_STEP as i32));
}

/// Sets the zero flag if `class` is a subtype of `wanted`. Changes `class` too.
pub fn test_subtype(a: &mut Assembler, class: Reg, wanted: &'static Class, scratch: Reg) {
    let done = a.label();
    let mut wanted = wanted;
    while let Some(component) = wanted.component.get().filter(|_| !has_no_subtypes(wanted)) {
        a.mov(W32, class, member!(class, Class, component));
        a.alu_imm(Alu::Cmp, W32, class, 1);
        a.jump_if(Cond::Below, done);
        wanted = component;
    }
    let address = address_of(wanted) as i32;
    if has_no_subtypes(wanted) {
        a.alu_imm(Alu::Cmp, W32, class, address);
    } else if wanted.is_interface() {
        a.alu_imm(Alu::Cmp, W32, class, address);
        a.skip_if(Cond::Equal, done);
        search_itables(a, class, scratch, done, |a, held| a.alu_imm(Alu::Cmp, W32, held, address));
    } else if (wanted.depth as usize) < DISPLAY_DEPTH {
        a.alu_imm(Alu::Cmp, W32, member!(class, Class, display).plus(4 * wanted.depth as i32), address);
    } else {
        search_superclasses(a, class, done, |a| a.alu_imm(Alu::Cmp, W32, class, address));
    }
    a.bind(done);
}

fn has_no_subtypes(class: &'static Class) -> bool {
    class.innermost().access.is_final()
}

/// The same for a class that is only known at run time. Changes `wanted` too.
pub fn test_subtype_of(a: &mut Assembler, class: Reg, wanted: Reg, scratch: Reg) {
    let [done, interface, array, deep] = [(); 4].map(|()| a.label());
    let again = a.here();
    a.alu(Alu::Cmp, W32, class, wanted);
    a.jump_if(Cond::Equal, done);
    a.test_imm(W32, member!(wanted, Class, access), Access::INTERFACE.into());
    a.skip_if(Cond::NotEqual, interface);
    a.alu_imm(Alu::Cmp, W32, member!(wanted, Class, component), 0);
    a.skip_if(Cond::NotEqual, array);
    a.mov(W32, scratch, member!(wanted, Class, depth));
    a.alu_imm(Alu::Cmp, W32, scratch, DISPLAY_DEPTH as i32);
    a.skip_if(Cond::AboveOrEqual, deep);
    a.alu(Alu::Cmp, W32, wanted, Mem::indexed(class, scratch, 2, offset_of!(Class, display) as i32));
    a.skip(done);

    a.bind(array);
    a.mov(W32, wanted, member!(wanted, Class, component));
    a.mov(W32, class, member!(class, Class, component));
    a.alu_imm(Alu::Cmp, W32, class, 1);
    a.jump_if(Cond::AboveOrEqual, again);
    a.skip(done);

    a.bind(deep);
    search_superclasses(a, class, done, |a| a.alu(Alu::Cmp, W32, class, wanted));
    a.skip(done);

    a.bind(interface);
    search_itables(a, class, scratch, done, |a, held| a.alu(Alu::Cmp, W32, wanted, held));
    a.bind(done);
}

/// Goes to `found`, which is near, with the zero flag set; or goes on with it clear.
fn search_superclasses(a: &mut Assembler, class: Reg, found: Label, compare: impl FnOnce(&mut Assembler)) {
    let again = a.here();
    compare(a);
    a.skip_if(Cond::Equal, found);
    a.mov(W32, class, member!(class, Class, super_class));
    a.alu_imm(Alu::Cmp, W32, class, 1);
    a.jump_if(Cond::AboveOrEqual, again);
}

/// Goes on with the zero flag set and the `Itable` in `class`, or goes to `missing` with it clear.
pub fn search_itables(
    a: &mut Assembler,
    class: Reg,
    left: Reg,
    missing: impl Into<Target>,
    compare: impl FnOnce(&mut Assembler, Mem),
) {
    // SAFETY: a reference to a slice is two words; this finds out which is the length.
    const LENGTH_FIRST: bool = unsafe { std::mem::transmute::<&[u8], [*const u8; 2]>(&[])[0].is_null() };
    let (itables, step) = (member!(class, Class, itables), size_of::<Itable>() as i32);
    a.mov(W32, left, itables.plus(if LENGTH_FIRST { 0 } else { 8 }));
    a.mov(W32, class, itables.plus(if LENGTH_FIRST { 8 } else { 0 }));
    a.alu_imm(Alu::Sub, W32, class, step);
    let again = a.here();
    a.alu_imm(Alu::Add, W32, class, step);
    a.alu_imm(Alu::Sub, W32, left, 1);
    a.jump_if(Cond::Below, missing);
    compare(a, member!(class, Itable, interface));
    a.jump_if(Cond::NotEqual, again);
}

/// Holds the address of the method, 32 bits wide.
pub const fn vtable_slot(class: Reg, index: u16) -> Mem {
    Mem::at(class, VTABLE_OFFSET as i32 + 4 * index as i32)
}

/// Replaces `class` by the method that it selects. Goes to `slow` if that is not known yet, or is an error.
pub fn select_by_itable(a: &mut Assembler, class: Reg, interface: &Class, index: u16, scratch: Reg, slow: Label) {
    search_itables(a, class, scratch, slow, |a, held| a.alu_imm(Alu::Cmp, W32, held, address_of(interface) as i32));
    a.mov(W32, class, member!(class, Itable, methods));
    a.mov(W32, class, Mem::at(class, 4 * i32::from(index)));
    a.test(W32, class, class);
    a.jump_if(Cond::Equal, slow);
}

const ENTRY_BYTES: i32 = size_of::<Entry>() as i32;

/// Enters the monitor of an object that is not null, for the frame in `rbp`. `slow` finds nothing changed,
/// and is also taken now and then so that the thread can keep the lock.
pub fn lock(a: &mut Assembler, object: Reg, [top, tag]: [Reg; 2], slow: Label) {
    let push = a.label();
    a.mov(W64, top, LOCKS_TOP);
    a.alu(Alu::Cmp, W64, top, LOCKS_END);
    a.jump_if(Cond::AboveOrEqual, slow);
    a.movzx(W8, tag, object);
    a.alu(
        Alu::Cmp,
        W32,
        object,
        Mem::indexed(THREAD, tag, 2, offset_of!(JavaThread, details.kept_locks.objects) as i32),
    );
    a.lea(W32, tag, Mem::at(RBP, RECURSIVE as i32));
    a.skip_if(Cond::Equal, push);
    a.alu(Alu::Cmp, W32, object, member!(top, Entry, object).plus(-ENTRY_BYTES));
    a.skip_if(Cond::Equal, push);
    a.alu_imm(Alu::Sub, W32, member!(THREAD, JavaThread, details.kept_locks.countdown), 1);
    a.jump_if(Cond::Sign, slow);
    let header = base(a, object, tag).field(0);
    a.lock_bit_set(header, LOCKED.ilog2() as u8);
    a.jump_if(Cond::Below, slow);
    a.mov(W32, tag, RBP);
    a.bind(push);
    a.store(W32, member!(top, Entry, object), object);
    a.store(W32, member!(top, Entry, tag), tag);
    a.alu_imm(Alu::Add, W64, top, ENTRY_BYTES);
    a.store(W64, LOCKS_TOP, top);
}

/// Leaves it again. `slow` finds nothing changed.
pub fn unlock(a: &mut Assembler, object: Reg, [top, tag]: [Reg; 2], slow: Label) {
    let pop = a.label();
    a.mov(W64, top, LOCKS_TOP);
    a.alu_imm(Alu::Sub, W64, top, ENTRY_BYTES);
    a.alu(Alu::Cmp, W32, object, member!(top, Entry, object));
    a.jump_if(Cond::NotEqual, slow);
    a.mov(W32, tag, member!(top, Entry, tag));
    a.alu(Alu::Sub, W32, tag, RBP);
    a.alu_imm(Alu::Cmp, W32, tag, RECURSIVE as i32);
    a.jump_if(Cond::Above, slow);
    a.skip_if(Cond::Equal, pop);
    let header = base(a, object, tag).field(0);
    a.alu_imm(Alu::And, W8, header, !LOCKED as i32);
    if !fences::is_light_free() {
        a.full_fence();
    }
    a.test_imm(W8, header.plus(1), (CONTENDED >> 8) as i32);
    a.skip_if(Cond::Equal, pop);
    // Take the lock back for the slow path. If another thread has been quicker, waking an heir falls to that one.
    a.lock_bit_set(header, LOCKED.ilog2() as u8);
    a.jump_if(Cond::AboveOrEqual, slow);
    a.bind(pop);
    a.store(W64, LOCKS_TOP, top);
}
