//! What compiled code knows about references: their encoding, the write barrier, and the order of accesses.

use rjava_arch::assembler::{Alu, Assembler, Shift};
use rjava_arch::operand::{Cond, LARGEST_SHIFT, Mem, Reg, Width::*};
use rjava_heap::{ARRAY_LENGTH_OFFSET, CARD_DIRTY, CARD_SHIFT, reference_shift};
use rjava_runtime::object::Fence;
use rjava_runtime::vm;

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

/// Where a reference has just been stored.
#[derive(Clone, Copy)]
pub enum Written {
    /// Any field of this object, which is not an array.
    FieldOf(Base),
    /// Any slot of the heap.
    Slot(Mem),
}

/// Follows each store of a reference into the heap, before the next safepoint. `scratch` may be part of `written`.
pub fn write_barrier(a: &mut Assembler, written: Written, scratch: Reg) {
    match written {
        Written::FieldOf(Base(words)) => {
            let width = if operands_decode() { W32 } else { W64 };
            if scratch != words {
                a.mov(width, scratch, words);
            }
            a.shift_imm(Shift::Shr, width, scratch, CARD_SHIFT as u8 - LARGEST_SHIFT);
        }
        Written::Slot(slot) => {
            a.lea(W64, scratch, slot);
            a.shift_imm(Shift::Shr, W64, scratch, CARD_SHIFT as u8);
        }
    }
    let (card, marked) = (Mem::at(scratch, rjava_heap::card_table() as i32), a.label());
    if vm().options.flags.use_cond_card_mark {
        a.alu_imm(Alu::Cmp, W8, card, CARD_DIRTY.into());
        a.skip_if(Cond::Equal, marked);
    }
    a.store_imm(W8, card, CARD_DIRTY.into());
    a.bind(marked);
}

/// Takes a fence, or what an [`Order`](rjava_runtime::object::Order) wants on one side of an access.
pub fn fence(a: &mut Assembler, fence: impl Into<Option<Fence>>) {
    match fence.into() {
        Some(Fence::Full) => a.full_fence(),
        // x86-64 lets nothing pass but a load an earlier store.
        Some(Fence::Acquire | Fence::Release) | None => {}
    }
}
