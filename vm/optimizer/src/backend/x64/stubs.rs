//! The ways from optimized code into the runtime.
//!
//! Every slow path is the same five-byte call. The stub saves all registers below the return address, and the site's
//! entry in the side tables says what to do. Afterwards the stub either restores them, or replaces the frame by the
//! interpreter frames that the runtime has laid out.

use super::{FIRST_XMM, vector};
use crate::backend::Register;
use crate::runtime::code::OptimizedCode;
use crate::runtime::deoptimization::Replacement;
use crate::runtime::slow_paths::{Arrival, lock_in_interpreter, serve};
use crate::runtime::tables::Action;
use rjava_arch::assembler::{Alu, Assembler, Label};
use rjava_arch::convention::THREAD;
use rjava_arch::operand::{Width::*, *};
use rjava_arch::stance::Stance;
use rjava_arch::stubs::set_anchor;
use rjava_compiler::emit;
use rjava_runtime::execution::Frame;
use rjava_runtime::execution::code::{self, CALL_BYTES};
use std::mem::offset_of;
use std::sync::LazyLock;

/// How much of each vector register the slow paths keep. Each piece of code takes the first that is enough.
const VECTOR_BYTES: [u8; 4] = [8, 16, 32, 64];
/// With a word that aligns the stack.
const SAVED_BYTES: i32 = depth_of(FIRST_XMM + 14) + 8;

/// Where `track_store` finds the value, in its red zone.
const TRACKED_VALUE: i32 = -8;

pub struct Stubs {
    slow_paths: [usize; VECTOR_BYTES.len()],
    /// Called by the patch that follows each call of invalid code.
    pub returned: usize,
    /// A transfer target for the unwinder: the interpreter is to handle the pending exception.
    pub unwinding: usize,
    /// Called, as it were, by an interpreter frame that is to lock the object in `rax`.
    pub locking: usize,
    /// A leaf with the arguments of `Unsafe.copyMemory`. Only in the code region does a fault become an `InternalError`.
    pub copy_memory: usize,
    /// Zeroes one more step of the thread's buffer, if it then reaches to `rax`, and says so by `BelowOrEqual`. It changes
    /// only `rax`, and spares most allocations that miss the fast path the search for their site.
    pub zero_step: usize,
    track_store: usize,
}

impl Stubs {
    /// Takes the card's number in `rax`, and changes nothing else.
    pub fn call_track_store(&self, a: &mut Assembler, value: Reg) {
        a.store(W32, Mem::at(RSP, TRACKED_VALUE - 8), value);
        a.call(self.track_store);
    }

    pub fn slow_path(&self, vector_bytes: u8) -> usize {
        self.slow_paths[VECTOR_BYTES.partition_point(|&bytes| bytes < vector_bytes)]
    }
}

pub fn stubs() -> &'static Stubs {
    static STUBS: LazyLock<Stubs> = LazyLock::new(generate);
    &STUBS
}

/// Where the stub has put a register.
pub fn saved(frame: Frame, register: Register) -> *mut u64 {
    (frame.anchor().return_slot - depth_of(register) as usize) as *mut u64
}

/// Below the return address.
const fn depth_of(register: Register) -> i32 {
    let (general, vectors) = (FIRST_XMM as i32, register as i32 + 1 - FIRST_XMM as i32);
    if register < FIRST_XMM { 8 * (register as i32 + 1) } else { 8 * general + 64 * vectors }
}

fn generate() -> Stubs {
    let a = &mut Assembler::new();
    let [returned, unwinding, common, replace, locking] = std::array::from_fn(|_| a.label());
    a.bind(returned);
    a.alu_imm(Alu::Sub, W64, Mem::at(RSP, 0), CALL_BYTES as i32);
    a.mov(W64, RDX, RAX);
    a.mov_imm(RAX, Arrival::Returned as i64);
    a.jump(common);
    a.bind(unwinding);
    a.note(Stance::Anchored);
    a.alu_imm(Alu::Sub, W64, RSP, 8);
    a.mov_imm(RAX, Arrival::Unwinding as i64);
    a.jump(common);
    let slow_paths = VECTOR_BYTES.map(|bytes| {
        let start = a.here();
        a.note(Stance::Called);
        a.mov_imm(RAX, Arrival::SlowPath as i64);
        if bytes == VECTOR_BYTES[0] {
            a.bind(common);
        }
        serve_with_registers_saved(a, bytes, replace);
        start
    });

    a.bind(replace);
    a.note(Stance::Deoptimizing);
    let field = |offset: usize| Mem::at(RAX, offset as i32);
    a.mov(W64, RSP, field(offset_of!(Replacement, stack_pointer)));
    a.mov(W64, RBP, field(offset_of!(Replacement, frame_pointer)));
    a.mov(W64, RDI, RSP);
    a.mov(W64, RSI, field(offset_of!(Replacement, words)));
    a.mov(W64, RCX, field(offset_of!(Replacement, word_count)));
    a.copy_words();
    a.mov(W64, RDX, field(offset_of!(Replacement, target)));
    a.mov(W64, RAX, field(offset_of!(Replacement, value)));
    a.jump_indirect(RDX);

    a.bind(locking);
    a.note(Stance::Called);
    a.mov(W32, RSI, RAX);
    rjava_compiler::emit::jump_to_runtime(a, lock_in_interpreter as _);

    let copying = a.here();
    copy_memory(a);
    let zeroing = a.here();
    zero_step(a);
    let tracking = a.here();
    track_store(a);

    let base = code::install_stub(a, code::Content::Stub("optimizer's stubs")).expect("room for the optimizer's stubs");
    let address = |label| base + a.offset_of(label).expect("a bound stub") as usize;
    let [returned, unwinding, locking, copy_memory, zero_step, track_store] =
        [returned, unwinding, locking, copying, zeroing, tracking].map(address);
    Stubs { slow_paths: slow_paths.map(address), returned, unwinding, locking, copy_memory, zero_step, track_store }
}

fn serve_with_registers_saved(a: &mut Assembler, vector_bytes: u8, replace: Label) {
    set_anchor(a);
    a.alu_imm(Alu::Sub, W64, RSP, SAVED_BYTES);
    let place = |register: Register| Mem::at(RSP, SAVED_BYTES - depth_of(register));
    let general = (1..15).map(Reg).filter(|register| ![RSP, RBP].contains(register));
    general.clone().for_each(|register| a.store(W64, place(register.0), register));
    (0..15)
        .for_each(|number| vector::copy(a, vector_bytes.into(), place(FIRST_XMM + number).into(), Xmm(number).into()));
    if vector_bytes > 16 {
        a.clear_upper_halves();
    }
    a.mov(W64, RDI, THREAD);
    a.mov(W32, RSI, RAX);
    a.call_far(serve as *const () as usize);
    a.test(W64, RAX, RAX);
    a.jump_if(Cond::NotEqual, replace);
    general.for_each(|register| a.mov(W64, register, place(register.0)));
    (0..15)
        .for_each(|number| vector::copy(a, vector_bytes.into(), Xmm(number).into(), place(FIRST_XMM + number).into()));
    a.alu_imm(Alu::Add, W64, RSP, SAVED_BYTES);
    a.ret();
}

fn zero_step(a: &mut Assembler) {
    const STEP: i32 = rjava_heap::ZEROING_STEP as i32;
    // In the red zone, so that the return address stays on top for a signal handler.
    let (kept, done) = ([(RDI, Mem::at(RSP, -8)), (RCX, Mem::at(RSP, -16))], a.label());
    kept.iter().for_each(|&(register, place)| a.store(W64, place, register));
    a.mov(W64, RDI, emit::TLAB_END);
    a.lea(W64, RCX, Mem::at(RDI, STEP));
    a.alu(Alu::Cmp, W64, RAX, RCX);
    a.skip_if(Cond::Above, done);
    a.alu(Alu::Cmp, W64, RCX, emit::TLAB_STEP_LIMIT);
    a.skip_if(Cond::Above, done);
    a.store(W64, emit::TLAB_END, RCX);
    a.mov_imm(RCX, i64::from(STEP / 8));
    a.alu(Alu::Xor, W32, RAX, RAX);
    a.fill_words();
    a.bind(done);
    kept.iter().for_each(|&(register, place)| a.mov(W64, register, place));
    a.ret();
}

fn track_store(a: &mut Assembler) {
    let kept = [(RDI, Mem::at(RSP, -16)), (RCX, Mem::at(RSP, -24)), (RDX, Mem::at(RSP, -32))];
    kept.iter().for_each(|&(register, place)| a.store(W64, place, register));
    a.mov(W32, RDI, Mem::at(RSP, TRACKED_VALUE));
    emit::track_store(a, RDI, RAX, [RCX, RDX]);
    kept.iter().for_each(|&(register, place)| a.mov(W64, register, place));
    a.ret();
}

fn copy_memory(a: &mut Assembler) {
    let (from, to, bytes, backwards) = (RSI, RDI, R8, a.label());
    for (address, object, offset) in [(from, RDI, RSI), (to, RDX, RCX)] {
        let object = emit::base(a, object, object);
        a.lea(W64, address, object.offset_by(offset));
    }
    a.mov(W64, RAX, to);
    a.alu(Alu::Sub, W64, RAX, from);
    a.alu(Alu::Cmp, W64, RAX, bytes);
    a.jump_if(Cond::Below, backwards);
    for is_backwards in [false, true] {
        if is_backwards {
            a.bind(backwards);
        }
        for (size, width) in [(16, None), (8, Some(W64)), (4, Some(W32)), (2, Some(W16)), (1, Some(W8))] {
            let (again, done) = (a.here(), a.label());
            a.alu_imm(Alu::Cmp, W32, bytes, size);
            a.skip_if(Cond::Below, done);
            a.alu_imm(Alu::Sub, W32, bytes, size);
            let [source, target] = [from, to].map(|it| Mem { index: is_backwards.then_some(bytes), ..Mem::at(it, 0) });
            if let Some(width) = width {
                a.mov(width, RAX, source);
                a.store(width, target, RAX);
            } else {
                a.encode(0, W32, &[0x0f, 0x10], 0, source.into());
                a.encode(0, W32, &[0x0f, 0x11], 0, target.into());
            }
            [from, to].iter().filter(|_| !is_backwards).for_each(|&it| a.alu_imm(Alu::Add, W64, it, size));
            if width.is_none() {
                a.jump(again);
            }
            a.bind(done);
        }
        a.ret();
    }
}

/// Runs in a signal handler. If the fault is one that optimized code expects, makes it look like a call of the slow path.
pub fn claim_fault(signal: libc::c_int, context: &mut libc::ucontext_t) -> bool {
    let registers = &mut context.uc_mcontext.gregs;
    let site = registers[libc::REG_RIP as usize] as usize + 1;
    let is_expected = |code: &&OptimizedCode| matches!(code.site_at(site).map(|it| it.action), Some(Action::Fault(_)));
    let code = OptimizedCode::at(site).filter(|_| matches!(signal, libc::SIGSEGV | libc::SIGBUS));
    let Some(code) = code.filter(is_expected) else { return false };
    registers[libc::REG_RSP as usize] -= 8;
    // SAFETY: the word lies in the red zone, which the kernel has left alone.
    unsafe { *(registers[libc::REG_RSP as usize] as *mut usize) = site };
    registers[libc::REG_RIP as usize] = stubs().slow_path(code.tables.vector_bytes) as i64;
    true
}
