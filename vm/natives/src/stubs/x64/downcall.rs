//! Foreign calls: a plan as machine code.

use super::{begin_entry, enter_frame, incoming, return_from_c, stop_running, with_slots};
use crate::foreign::downcall::Plan;
use crate::foreign::{Storage, buffer_positions};
use rjava_arch::assembler::{Alu, Assembler, Shift};
use rjava_arch::convention::slot;
use rjava_arch::operand::{Width::*, *};
use rjava_classfile::Kind;
use rjava_heap::reference_shift;
use rjava_runtime::{FieldOffset, Method, vm};
use std::mem::offset_of;

// What is needed after the call lies in registers that C preserves.
const ERRNO: Reg = R12;
const CAPTURED_STATE: Reg = R13;
const RETURN_BUFFER: Reg = R14;
const TARGET: Reg = R10;

/// For a `linkToNative`, whose last argument is the `NativeEntryPoint`.
pub fn entry(linker: &Method, plan: FieldOffset<usize>) -> Assembler {
    let mut a = begin_entry(linker);
    a.mov(W32, RAX, incoming(u32::from(linker.argument_slots) - 1));
    a.test(W32, RAX, RAX);
    a.jump_if(Cond::Equal, vm().stubs.interpreter_entry);
    let words = a.index_for_shift(RAX, reference_shift(), RAX);
    a.mov(W64, RAX, Mem::scaled(words, LARGEST_SHIFT, plan.bytes() as i32));
    a.jump_indirect(Mem::at(RAX, offset_of!(Plan, entry) as i32));
    a
}

/// `None` if the plan uses a place that no C function has.
pub fn body(plan: &Plan) -> Option<Assembler> {
    let kinds = plan.arguments.iter().map(|argument| argument.0);
    let has = |storage| plan.arguments.iter().any(|argument| argument.1 == storage);
    let mut a = enter_frame(kinds.clone().chain([Kind::Reference]), plan.stack_words);
    if has(Storage::CapturedState) {
        a.call_far(libc::__errno_location as *const () as usize);
        a.mov(W64, ERRNO, RAX);
    }
    for ((index, kind), &(_, storage)) in with_slots(kinds).zip(&plan.arguments) {
        match storage {
            Storage::TARGET => load_argument(&mut a, TARGET, index, kind),
            Storage::RETURN_BUFFER => load_argument(&mut a, RETURN_BUFFER, index, kind),
            Storage::CapturedState => load_argument(&mut a, CAPTURED_STATE, index, kind),
            Storage::Integer(number) => {
                let register = [RAX, RCX, RDX, RSI, RDI, R8, R9].into_iter().find(|it| usize::from(it.0) == number)?;
                load_argument(&mut a, register, index, kind);
            }
            Storage::Vector(number) => a.mov_to_xmm(W64, Xmm(number as u8), slot(index)),
            Storage::Stack { offset, bytes } => {
                let (_, width) = [(1, W8), (2, W16), (4, W32), (8, W64)].into_iter().find(|it| it.0 == bytes)?;
                load_argument(&mut a, R11, index, kind);
                a.store(width, Mem::at(RSP, offset as i32), R11);
            }
            Storage::OffsetIntoPrevious => {}
        }
    }
    if !plan.is_critical {
        stop_running(&mut a);
    }
    a.call_indirect(TARGET);
    if has(Storage::CapturedState) {
        a.mov(W32, RCX, Mem::at(ERRNO, 0));
        a.store(W32, Mem::at(CAPTURED_STATE, 0), RCX);
    }
    for (storage, position) in buffer_positions(&plan.results) {
        let place = Mem::at(RETURN_BUFFER, 8 * position as i32);
        match storage {
            Storage::Integer(number) => a.store(W64, place, Reg(number as u8)),
            Storage::Vector(number) => a.mov_from_xmm(W64, place, Xmm(number as u8)),
            _ => return None,
        }
    }
    return_from_c(&mut a, plan.result_kind, !plan.is_critical);
    Some(a)
}

/// A reference stands for a pointer into its array, or for an address if it is null. The next argument is the offset.
fn load_argument(a: &mut Assembler, to: Reg, index: u32, kind: Kind) {
    match kind {
        Kind::Reference => {
            a.mov(W32, to, slot(index));
            a.shift_imm(Shift::Shl, W64, to, reference_shift());
            a.alu(Alu::Add, W64, to, slot(index + 1));
        }
        Kind::Long | Kind::Double => a.mov(W64, to, slot(index)),
        _ => a.movsx(W32, to, slot(index)),
    }
}
