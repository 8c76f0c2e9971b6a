//! The interpreter's position in a frame and in its bytecode.
//!
//! Nothing here checks a bound: [`Cursor::resume`] is unsafe, and its caller vouches that the code is verified.

use crate::execution::Frame;
use crate::meta::Resolved;
use crate::{Method, Obj};
use rjava_arch::stubs::Resumption;
use rjava_classfile::bytecode::fixed_length;
use rjava_heap::{Ref, Slot};

#[derive(Clone)]
pub(super) struct Cursor {
    pub frame: Frame,
    pub method: &'static Method,
    pub code: &'static [u8],
    pub bci: usize,
    resolved: &'static [Resolved],
    /// The first free slot. The stack grows downwards.
    free: *mut u64,
}

/// A value as it lies in the first of its slots.
pub(super) trait Operand: Copy {
    const SLOTS: usize;
    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
}

macro_rules! operands {
    ($($name:ty, $slots:literal, $from:expr, $to:expr;)*) => {$(
        impl Operand for $name {
            const SLOTS: usize = $slots;

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                $from(bits)
            }

            #[inline(always)]
            fn to_bits(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

operands! {
    i32, 1, |bits| bits as i32, |value| u64::from(value as u32);
    i64, 2, |bits| bits as i64, |value| value as u64;
    f32, 1, |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    f64, 2, f64::from_bits, f64::to_bits;
    Option<Ref>, 1, reference_in, |value| Ref::encode(value).into();
}

#[inline(always)]
fn reference_in(bits: u64) -> Option<Ref> {
    // SAFETY: verified code takes a reference only from a slot that holds one, which collections keep current.
    unsafe { Ref::from_bits(bits as u32) }
}

impl Cursor {
    /// # Safety
    /// `frame` is an interpreted frame of `method`, whose code is verified or trusted.
    #[inline(always)]
    pub unsafe fn resume(frame: Frame, method: &'static Method, value: u64, resumption: Resumption) -> Cursor {
        let (locals, code) = method.locals_and_bytecode().unwrap_or_default();
        // SAFETY: an interpreted frame has a header.
        let header = unsafe { &*frame.header() };
        let (bci, resolved) = (header.bci as usize, method.version().resolved);
        let mut cursor = Cursor { frame, method, code, bci, resolved, free: frame.slot(locals as usize) };
        match resumption {
            Resumption::Entered => {}
            Resumption::AtBci => cursor.free = frame.slot(value as usize),
            Resumption::Returned => {
                cursor.free = frame.slot(header.result_slot as usize);
                cursor.push_bits(value, header.result_slots as usize);
                cursor.bci += fixed_length(cursor.byte(0)) as usize;
            }
        }
        cursor
    }

    /// Tells stack walks which instruction is running.
    #[inline(always)]
    pub fn publish(&self) {
        // SAFETY: an interpreted frame has a header.
        unsafe { (*self.frame.header()).bci = self.bci as u32 };
    }

    /// Notes that the popped slots are a callee's now, and how many its result will fill.
    #[inline(always)]
    pub fn expect_result(&self, slots: usize) {
        // SAFETY: an interpreted frame has a header.
        let header = unsafe { &mut *self.frame.header() };
        (header.result_slot, header.result_slots) =
            (((self.frame.slot(0).addr() - self.free.addr()) / 8) as u32, slots as u32);
    }

    #[inline(always)]
    pub fn byte(&self, offset: usize) -> u8 {
        // SAFETY: instructions lie within the code.
        unsafe { *self.code.get_unchecked(self.bci + offset) }
    }

    #[inline(always)]
    pub fn short(&self, offset: usize) -> u16 {
        u16::from_be_bytes([self.byte(offset), self.byte(offset + 1)])
    }

    /// What the instruction's constant has resolved to.
    #[inline(always)]
    pub fn resolved(&self) -> &'static Resolved {
        // SAFETY: the table is parallel to the pool, and the index is valid.
        unsafe { self.resolved.get_unchecked(usize::from(self.short(1))) }
    }

    #[inline(always)]
    pub fn push_bits(&mut self, bits: u64, slots: usize) {
        if slots > 0 {
            // SAFETY: the stack never outgrows `max_stack`.
            unsafe { *self.free = bits };
            self.free = self.free.wrapping_sub(slots);
        }
    }

    #[inline(always)]
    pub fn pop_bits(&mut self, slots: usize) -> u64 {
        self.discard(slots);
        // SAFETY: the stack never underflows.
        unsafe { *self.free }
    }

    #[inline(always)]
    pub fn discard(&mut self, slots: usize) {
        self.free = self.free.wrapping_add(slots);
    }

    /// The slot that `depth` pops would take last.
    #[inline(always)]
    pub fn peek_bits(&self, depth: usize) -> u64 {
        // SAFETY: the stack never underflows.
        unsafe { *self.free.add(depth) }
    }

    #[inline(always)]
    pub fn peek_root(&self, depth: usize) -> &'static Slot {
        // SAFETY: the instruction takes a reference there.
        unsafe { Slot::at(self.free.add(depth).addr()) }
    }

    #[inline(always)]
    pub fn push<T: Operand>(&mut self, value: T) {
        self.push_bits(value.to_bits(), T::SLOTS);
    }

    #[inline(always)]
    pub fn pop<T: Operand>(&mut self) -> T {
        T::from_bits(self.pop_bits(T::SLOTS))
    }

    /// The result must not be used after a safepoint.
    #[inline(always)]
    pub fn pop_object<'t>(&mut self) -> Option<Obj<'t>> {
        // SAFETY: references on the stack are current.
        self.pop::<Option<Ref>>().map(|raw| unsafe { Obj::from_raw(raw) })
    }

    #[inline(always)]
    pub fn load(&mut self, local: usize, slots: usize) {
        self.push_bits(self.frame.read(local), slots);
    }

    #[inline(always)]
    pub fn store(&mut self, local: usize, slots: usize) {
        let bits = self.pop_bits(slots);
        self.set_local(local, bits);
    }

    #[inline(always)]
    pub fn set_local(&mut self, local: usize, bits: u64) {
        // SAFETY: the local is below `max_locals`.
        unsafe { *self.frame.slot(local) = bits };
    }
}
