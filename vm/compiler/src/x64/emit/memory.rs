//! What compiled code knows about references: their encoding, the write barrier, and the order of accesses.

use rjava_arch::assembler::{Alu, Assembler, Shift};
use rjava_arch::operand::{Cond, Mem, Reg, Width::*};
use rjava_heap::{ARRAY_LENGTH_OFFSET, CARD_DIRTY, CARD_SHIFT, REFERENCE_SHIFT};
use rjava_runtime::object::Fence;
use rjava_runtime::vm;

// The operands below decode a reference by the scale of an address, which x86-64 has up to eight.
const _: () = assert!(REFERENCE_SHIFT <= 3);

/// Turns an object's address into a reference.
pub fn encode(a: &mut Assembler, address: Reg) {
    a.shift_imm(Shift::Shr, W64, address, REFERENCE_SHIFT);
}

/// Turns a reference into an address. Sets the zero flag for null.
pub fn decode(a: &mut Assembler, reference: Reg) {
    a.shift_imm(Shift::Shl, W64, reference, REFERENCE_SHIFT);
}

pub const fn field(object: Reg, offset: usize) -> Mem {
    Mem::scaled(object, REFERENCE_SHIFT, offset as i32)
}

pub const fn length(array: Reg) -> Mem {
    field(array, ARRAY_LENGTH_OFFSET)
}

/// So many bytes into an object, or that absolute address if the object is null.
pub const fn offset_by(object: Reg, bytes: Reg) -> Mem {
    scaled_index(object, bytes, 0)
}

/// For `lea`: the address that lies `index` elements into an object, in units of elements.
pub const fn scaled_index(object: Reg, index: Reg, element_shift: u8) -> Mem {
    Mem::indexed(index, object, REFERENCE_SHIFT - element_shift, 0)
}

/// Where a reference has just been stored.
#[derive(Clone, Copy)]
pub enum Written {
    /// Any field of this object, which is not an array.
    FieldOf(Reg),
    /// Any slot of the heap.
    Slot(Mem),
}

/// Follows each store of a reference into the heap, before the next safepoint. `scratch` may be part of `written`.
pub fn write_barrier(a: &mut Assembler, written: Written, scratch: Reg) {
    match written {
        Written::FieldOf(object) => {
            if scratch != object {
                a.mov(W32, scratch, object);
            }
            a.shift_imm(Shift::Shr, W32, scratch, CARD_SHIFT as u8 - REFERENCE_SHIFT);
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
