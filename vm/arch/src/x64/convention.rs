//! How Java methods of every tier call one another, and the frame that interpreter and baseline code share.
//!
//! Arguments go by JVM slot: slot `i` in `ARGUMENTS[i]`, and from the ninth on in `Context::arguments[i]`, which the
//! callee copies before it can reach a safepoint. A long or double fills its first slot and leaves the second
//! undefined. Floats travel as their bits. The upper half of a 32-bit value is undefined. The result is in `rax`, with
//! booleans, bytes, chars and shorts already narrowed. So stubs need no signatures, a method-handle linker is a jump,
//! and no frame holds another's data. A call preserves only `rbp`, `rsp` and `THREAD`.
//!
//! ```text
//! rbp + 8    return address
//! rbp        the caller's rbp
//! rbp - 16   FrameHeader
//! rbp - 24   slot 0, then downwards the other locals and the operand stack
//! rsp        rbp - frame_bytes(slots): 16-aligned, and the same at every call that the frame makes
//! ```
//! Optimized frames share only the first two rows and the last.

use crate::operand::{Mem, R8, R9, R10, R11, R15, RBP, RBX, RCX, RDI, RDX, RSI, Reg};
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};

/// Points to the thread's `Context`.
pub const THREAD: Reg = R15;
/// Holds the callee's method record at its entry.
pub const METHOD: Reg = RBX;
pub const ARGUMENTS: [Reg; 8] = [RSI, RDX, RCX, R8, R9, RDI, R10, R11];
/// The arguments of a runtime function after the thread.
pub const RUNTIME_ARGUMENTS: [Reg; 5] = [RSI, RDX, RCX, R8, R9];

/// Where a method record holds its entry address, a `usize`.
pub const METHOD_ENTRY_OFFSET: i32 = 0;
/// Where a method record holds its `frame_bytes`, a `u32`.
pub const METHOD_FRAME_BYTES_OFFSET: i32 = 8;

/// Baseline code leaves all of it unwritten: its return addresses say the same.
#[repr(C)]
pub struct FrameHeader {
    /// While an interpreted frame calls a method: the first slot of the arguments, where the result will go.
    pub result_slot: u32,
    pub result_slots: u32,
    pub method: u32,
    pub bci: u32,
}

pub const FRAME_HEADER_OFFSET: i32 = -(size_of::<FrameHeader>() as i32);

/// Code lies below 2 GiB, so a return address is the low half of its word. While a stub's address stands in for the one
/// into a frame, that one waits here, from `rbp`: in the high half of the frame's own.
pub const DISPLACED_RETURN_OFFSET: usize = 12;

#[inline]
pub const fn slot_offset(slot: u32) -> i32 {
    FRAME_HEADER_OFFSET - 8 - 8 * slot as i32
}

pub const fn slot(slot: u32) -> Mem {
    Mem::at(RBP, slot_offset(slot))
}

pub const fn frame_bytes(slots: u32) -> u32 {
    (size_of::<FrameHeader>() as u32 + 8 * slots).next_multiple_of(16)
}

/// The youngest Java frame of a thread that has left Java code. `frame` is 0 if there is none.
#[repr(C)]
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub frame: usize,
    /// The address of the return address into that frame.
    pub return_slot: usize,
}

/// Changed by one instruction, so that a signal handler never finds half of each of two anchors.
#[repr(transparent)]
#[derive(Default)]
pub struct AnchorCell(Cell<Anchor>);

impl AnchorCell {
    #[inline]
    pub fn get(&self) -> Anchor {
        self.0.get()
    }

    #[inline]
    pub fn set(&self, Anchor { frame, return_slot }: Anchor) {
        // SAFETY: every x86-64 has these instructions, and the store fills the cell with two words.
        unsafe {
            let both = std::arch::x86_64::_mm_set_epi64x(return_slot as i64, frame as i64);
            std::arch::asm!("movups [{}], {}", in(reg) self.0.as_ptr(), in(xmm_reg) both, options(nostack, preserves_flags));
        }
    }
}

/// The start of a thread's record: what the stubs use.
#[repr(C)]
pub struct Context {
    /// First, so that the record's address is the thread's `JNIEnv *`.
    pub jni_functions: Cell<usize>,
    /// Not 0 when the thread should call the runtime at its next loop or return.
    pub poll: AtomicU32,
    /// The reference that is being thrown, or 0.
    pub pending_exception: AtomicU32,
    /// No Java frame may reach below this address.
    pub stack_limit: Cell<usize>,
    pub anchor: AnchorCell,
    /// The stack limit, or the highest address once `poll` has been set: one comparison with `rsp` tests both.
    pub entry_limit: AtomicUsize,
    /// Counted by stubs that do something only now and then.
    pub turn: Cell<u8>,
}

impl Context {
    /// Sets bits of `poll`.
    pub fn request(&self, bits: u32) {
        self.poll.fetch_or(bits, SeqCst);
        self.entry_limit.store(usize::MAX, SeqCst);
    }
}

/// Where a thread's record holds its `[u64; 256]` of arguments; what lies before is reached by short offsets.
pub const THREAD_ARGUMENTS_OFFSET: i32 = 256;

pub const fn argument_in_memory(slot: u32) -> Mem {
    Mem::at(THREAD, THREAD_ARGUMENTS_OFFSET + 8 * slot as i32)
}

pub const POLL: Mem = Mem::at(THREAD, std::mem::offset_of!(Context, poll) as i32);
pub const PENDING_EXCEPTION: Mem = Mem::at(THREAD, std::mem::offset_of!(Context, pending_exception) as i32);
pub const STACK_LIMIT: Mem = Mem::at(THREAD, std::mem::offset_of!(Context, stack_limit) as i32);
pub const ENTRY_LIMIT: Mem = Mem::at(THREAD, std::mem::offset_of!(Context, entry_limit) as i32);
pub const TURN: Mem = Mem::at(THREAD, std::mem::offset_of!(Context, turn) as i32);
pub const ANCHOR_FRAME: Mem = Mem::at(THREAD, std::mem::offset_of!(Context, anchor) as i32);
pub const ANCHOR_RETURN_SLOT: Mem = ANCHOR_FRAME.plus(8);
