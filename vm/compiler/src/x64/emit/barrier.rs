//! The write barrier, which follows each store of a reference into the heap before the next safepoint.
//!
//! [`Tracking`] says what it does. Its parts are apart, so that each tier can keep the rare ones out of line.

use super::memory::{Base, operands_decode};
use rjava_arch::assembler::{Alu, Assembler, Label, Shift};
use rjava_arch::operand::{Cond, LARGEST_SHIFT, Mem, Reg, Width::*};
use rjava_heap::{CARD_DIRTY, CARD_SHIFT, Cards, REGION_SHIFT, Ref, Tracking, reference_shift};
use rjava_runtime::vm;
use std::sync::atomic::Ordering::Relaxed;

/// Where a reference has just been stored.
#[derive(Clone, Copy)]
pub enum Written {
    /// Any field of this object, which is not an array.
    FieldOf(Base),
    /// Any slot of the heap.
    Slot(Mem),
}

/// All of it in line. The registers are changed, and `card` may be part of `written`.
pub fn write_barrier(a: &mut Assembler, written: Written, value: Reg, card: Reg, scratch: [Reg; 2]) {
    let [tracked, done] = [(); 2].map(|()| a.label());
    compare_with_threshold(a, value);
    a.jump_if(Cond::Below, done);
    mark_if_young(a, written, value, card, tracked);
    a.jump(done);
    a.bind(tracked);
    track_store(a, value, card, scratch);
    a.bind(done);
}

/// Gives `Below` if nothing more is needed.
pub fn compare_with_threshold(a: &mut Assembler, value: Reg) {
    a.alu(Alu::Cmp, W32, value, setting(&Tracking::get().threshold));
}

/// Leaves the card's number in `card`, and goes to `tracked` for [`track_store`] if the value is old.
pub fn mark_if_young(a: &mut Assembler, written: Written, value: Reg, card: Reg, tracked: Label) {
    match written {
        Written::FieldOf(base) => {
            base.copy_to(a, card);
            a.shift_imm(Shift::Shr, if operands_decode() { W32 } else { W64 }, card, CARD_SHIFT as u8 - LARGEST_SHIFT);
        }
        Written::Slot(slot) => {
            a.lea(W64, card, slot);
            a.shift_imm(Shift::Shr, W64, card, CARD_SHIFT as u8);
        }
    }
    a.alu_imm(Alu::Cmp, W32, value, young_start() as i32);
    a.jump_if(Cond::Below, tracked);
    let (card, marked) = (Mem::at(card, Cards::Young.table() as i32), a.label());
    if vm().options.flags.use_cond_card_mark {
        a.alu_imm(Alu::Cmp, W8, card, CARD_DIRTY.into());
        a.skip_if(Cond::Equal, marked);
    }
    a.store_imm(W8, card, CARD_DIRTY.into());
    a.bind(marked);
}

/// For an old value, during a cycle. It changes `card` and the others, but not `value`.
pub fn track_store(a: &mut Assembler, value: Reg, card: Reg, [entry, word]: [Reg; 2]) {
    let ([dirty, done], tracking) = ([(); 2].map(|()| a.label()), Tracking::get());
    let look_up = |a: &mut Assembler, table: Mem, unit_shift: u32, entry_bytes: usize| {
        a.mov(W32, entry, value);
        a.shift_imm(Shift::Shr, W32, entry, unit_shift as u8 - reference_shift());
        a.shift_imm(Shift::Shl, W64, entry, entry_bytes.ilog2() as u8);
        a.alu(Alu::Add, W64, entry, table);
        Mem::at(entry, 0)
    };
    a.alu_imm(Alu::Cmp, W32, card, (Ref::address_of(young_start()) >> CARD_SHIFT) as i32);
    a.skip_if(Cond::AboveOrEqual, done);
    let candidate = look_up(a, setting(&tracking.candidates), REGION_SHIFT, size_of::<u32>());
    a.alu_imm(Alu::Cmp, W32, candidate, 0);
    a.skip_if(Cond::NotEqual, dirty);
    let marks = look_up(a, setting(&tracking.marks), u64::BITS.ilog2() + u32::from(LARGEST_SHIFT), size_of::<u64>());
    a.mov(W64, entry, marks);
    let word = a.index_for_shift(value, reference_shift(), word);
    a.test_bit(entry, word);
    a.skip_if(Cond::Below, done);
    a.bind(dirty);
    a.alu(Alu::Add, W64, card, setting(&tracking.cards));
    a.store_imm(W8, Mem::at(card, 0), CARD_DIRTY.into());
    a.bind(done);
}

fn young_start() -> u32 {
    Tracking::get().young_start.load(Relaxed)
}

fn setting<T>(field: &'static T) -> Mem {
    Mem::absolute(std::ptr::from_ref(field).addr())
}
