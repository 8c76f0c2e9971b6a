//! What compiled code knows about references: their encoding, and the order of accesses.

use rjava_arch::assembler::{Assembler, Shift};
use rjava_arch::operand::{LARGEST_SHIFT, Mem, Reg, Width::*};
use rjava_heap::{ARRAY_LENGTH_OFFSET, reference_shift};
use rjava_runtime::object::Fence;

/// Whether an operand's scale alone decodes a reference, as in all but the largest heaps.
pub fn operands_decode() -> bool {
    reference_shift() == LARGEST_SHIFT
}

/// Turns an object's address into a reference.
pub fn encode(a: &mut Assembler, address: Reg) {
    a.shift_imm(Shift::Shr, W64, address, reference_shift());
}

/// Turns a reference into an address. Sets the zero flag for null.
pub fn decode(a: &mut Assembler, reference: Reg) {
    a.shift_imm(Shift::Shl, W64, reference, reference_shift());
}

/// Makes an object fit for operands. `scratch` may be `object`, and is needed for as long as the result. The flags stay.
pub fn base(a: &mut Assembler, object: Reg, scratch: Reg) -> Base {
    Base(a.index_for_shift(object, reference_shift(), scratch))
}

/// A register with an object's address in words. Where [operands decode](operands_decode), that is the reference itself.
#[derive(Clone, Copy)]
pub struct Base(Reg);

impl Base {
    pub const fn held_in(register: Reg) -> Base {
        Base(register)
    }

    pub fn copy_to(self, a: &mut Assembler, register: Reg) {
        if register != self.0 {
            a.mov(if operands_decode() { W32 } else { W64 }, register, self.0);
        }
    }

    pub const fn field(self, offset: usize) -> Mem {
        Mem::scaled(self.0, LARGEST_SHIFT, offset as i32)
    }

    pub const fn length(self) -> Mem {
        self.field(ARRAY_LENGTH_OFFSET)
    }

    /// So many bytes into the object, or that absolute address if the object is null.
    pub const fn offset_by(self, bytes: Reg) -> Mem {
        self.scaled_index(bytes, 0)
    }

    /// For `lea`: the address that lies `index` elements into the object, in units of elements.
    pub const fn scaled_index(self, index: Reg, element_shift: u8) -> Mem {
        Mem::indexed(index, self.0, LARGEST_SHIFT - element_shift, 0)
    }
}

/// Takes a fence, or what an [`Order`](rjava_runtime::object::Order) wants on one side of an access.
pub fn fence(a: &mut Assembler, fence: impl Into<Option<Fence>>) {
    match fence.into() {
        Some(Fence::Full) => a.full_fence(),
        // x86-64 lets nothing pass but a load an earlier store.
        Some(Fence::Acquire | Fence::Release) | None => {}
    }
}
