//! The x86-64 encoder that stubs and compilers share.
//!
//! Operands are run-time values and each gets its shortest encoding, which a macro assembler cannot do for registers
//! that an allocator chooses. Code is position independent until `finish` is told where it will lie.

use crate::operand::{Cond, LARGEST_SHIFT, Mem, RAX, Reg, Rm, Width, Width::*, Xmm};
use crate::stance::{Note, Stance};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Label(u32);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Target {
    Label(Label),
    /// An address in the code region.
    Address(usize),
    /// An offset into data below 2 GiB whose place is not known yet: see [`Assembler::place_data`].
    Data(u32),
}

impl From<Label> for Target {
    fn from(label: Label) -> Target {
        Target::Label(label)
    }
}

impl From<usize> for Target {
    fn from(address: usize) -> Target {
        Target::Address(address)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Alu {
    Add,
    Or,
    Adc,
    Sbb,
    And,
    Sub,
    Xor,
    Cmp,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unary {
    Not = 2,
    Neg,
    Mul,
    Imul,
    Div,
    Idiv,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scalar {
    Sqrt = 0x51,
    Add = 0x58,
    Mul = 0x59,
    /// To the other floating-point width.
    Convert = 0x5a,
    Sub = 0x5c,
    Div = 0x5e,
}

/// The fields of a VEX prefix that do not name registers.
#[derive(Clone, Copy)]
pub struct Vex {
    /// The legacy prefix that it stands for, or 0.
    pub prefix: u8,
    /// 1 for `0f`, 2 for `0f 38`, 3 for `0f 3a`.
    pub map: u8,
    pub wide: bool,
    /// 256 bits.
    pub long: bool,
}

enum Fixup {
    Relative8,
    Relative32,
    Absolute32,
}

const UNBOUND: u32 = u32::MAX;
/// Marks a label's entry as the number of another label.
const ALIAS: u32 = 1 << 31;

#[derive(Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    labels: Vec<u32>,
    fixups: Vec<(u32, Fixup, Target)>,
    data: usize,
    notes: Vec<Note>,
}

impl Assembler {
    pub fn new() -> Assembler {
        Assembler { bytes: Vec::with_capacity(1024), ..Assembler::default() }
    }

    pub fn offset(&self) -> u32 {
        self.bytes.len() as u32
    }

    /// For a stub: where the youngest frame is from the next instruction on.
    pub fn note(&mut self, stance: Stance) {
        self.notes.push(Note { offset: self.offset().try_into().expect("a short stub"), stance });
    }

    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.offset();
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    pub fn offset_of(&self, label: Label) -> Option<u32> {
        match self.labels[label.0 as usize] {
            UNBOUND => None,
            other @ ALIAS.. => self.offset_of(Label(other - ALIAS)),
            offset => Some(offset),
        }
    }

    /// Binds a label wherever another is or will be bound.
    pub fn alias(&mut self, label: Label, other: Label) {
        self.labels[label.0 as usize] = ALIAS + other.0;
    }

    /// Overwrites a 32-bit immediate or displacement.
    pub fn patch(&mut self, offset: u32, value: i32) {
        self.bytes[offset as usize..][..4].copy_from_slice(&value.to_le_bytes());
    }

    pub fn place_data(&mut self, address: usize) {
        self.data = address;
    }

    /// The machine code as it must be at address `base`.
    pub fn finish(&mut self, base: usize) -> &[u8] {
        for (at, fixup, target) in &self.fixups {
            let at = *at as usize;
            let address = match *target {
                Target::Label(label) => base + self.offset_of(label).expect("a bound label") as usize,
                Target::Address(address) => address,
                Target::Data(offset) => self.data + offset as usize,
            } as isize;
            let distance = address - (base + at) as isize;
            match fixup {
                Fixup::Relative8 => self.bytes[at] = i8::try_from(distance - 1).expect("a short jump") as u8,
                Fixup::Relative32 => self.bytes[at..at + 4].copy_from_slice(&((distance - 4) as i32).to_le_bytes()),
                Fixup::Absolute32 => self.bytes[at..at + 4].copy_from_slice(&(address as u32).to_le_bytes()),
            }
        }
        &self.bytes
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn align(&mut self, boundary: u32) {
        self.pad(self.offset().wrapping_neg() % boundary);
    }

    /// With as few no-ops as it can.
    pub fn pad(&mut self, bytes: u32) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        let end = self.offset() + bytes;
        while let gap @ 1.. = end - self.offset() {
            self.raw(NOPS[gap.min(8) as usize - 1]);
        }
    }

    /// Any legacy instruction: a mandatory prefix (or 0), REX, the opcode and the two operands.
    #[inline]
    pub fn encode(&mut self, prefix: u8, width: Width, opcode: &[u8], reg: u8, rm: Rm) {
        if width == W16 {
            self.bytes.push(0x66);
        }
        if prefix != 0 {
            self.bytes.push(prefix);
        }
        let rex = u8::from(width == W64) << 3 | (reg >> 3) << 2 | rm_extension(rm);
        let names_low_byte = width == W8 && (reg >= 4 || matches!(rm, Rm::Register(4..)));
        if rex != 0 || names_low_byte {
            self.bytes.push(0x40 | rex);
        }
        self.raw(opcode);
        self.operands(reg, rm);
    }

    /// A 32-bit or 8-bit instruction without an immediate, whose memory operand is relative to the instruction pointer.
    pub fn encode_relative(&mut self, opcode: u8, reg: u8, place: impl Into<Target>) {
        if reg >= 8 {
            self.bytes.push(0x44);
        }
        self.raw(&[opcode, (reg & 7) << 3 | 5]);
        self.refer(Fixup::Relative32, place.into());
    }

    /// Makes the last four bytes, an immediate or a displacement, the target's address.
    pub fn refer_back(&mut self, target: impl Into<Target>) {
        self.fixups.push((self.offset() - 4, Fixup::Absolute32, target.into()));
    }

    /// Any VEX instruction. `extra` is its third register, or 0 if it has none.
    pub fn vex(&mut self, Vex { prefix, map, wide, long }: Vex, opcode: u8, reg: u8, extra: u8, rm: Rm) {
        let implied = [0, 0x66, 0xf3, 0xf2].iter().position(|&it| it == prefix).expect("a mandatory prefix") as u8;
        let (extensions, last) =
            ((reg >> 3) << 2 | rm_extension(rm), (!extra & 15) << 3 | u8::from(long) << 2 | implied);
        if map == 1 && !wide && extensions & 3 == 0 {
            self.raw(&[0xc5, !extensions << 5 & 0x80 | last, opcode]);
        } else {
            self.raw(&[0xc4, !extensions << 5 | map, u8::from(wide) << 7 | last, opcode]);
        }
        self.operands(reg, rm);
    }

    /// The ModRM byte and what follows it.
    pub fn operands(&mut self, reg: u8, rm: Rm) {
        let reg = (reg & 7) << 3;
        let memory = match rm {
            Rm::Register(number) => return self.bytes.push(0xc0 | reg | number & 7),
            Rm::Memory(memory) => memory,
        };
        let index = memory.shift << 6 | memory.index.map_or(4, |index| index.0 & 7) << 3;
        let Some(base) = memory.base.map(|base| base.0 & 7) else {
            self.raw(&[reg | 4, index | 5]);
            return self.raw(&memory.offset.to_le_bytes());
        };
        let (mode, length) = match memory.offset {
            0 if base != 5 => (0, 0),
            -128..=127 => (0x40, 1),
            _ => (0x80, 4),
        };
        if memory.index.is_some() || base == 4 {
            self.raw(&[mode | reg | 4, index | base]);
        } else {
            self.bytes.push(mode | reg | base);
        }
        self.raw(&memory.offset.to_le_bytes()[..length]);
    }

    /// For instructions whose byte form is the opcode before the wider forms'.
    fn sized(&mut self, width: Width, opcode: u8, reg: u8, rm: Rm) {
        self.encode(0, width, &[opcode - u8::from(width == W8)], reg, rm);
    }

    fn immediate(&mut self, width: Width, value: i32) {
        self.raw(&value.to_le_bytes()[..(1 << width as usize).min(4)]);
    }

    fn refer(&mut self, fixup: Fixup, target: Target) {
        let length = if matches!(fixup, Fixup::Relative8) { 1 } else { 4 };
        self.fixups.push((self.offset(), fixup, target));
        self.raw(&[0; 4][..length]);
    }

    pub fn mov(&mut self, width: Width, to: Reg, from: impl Into<Rm>) {
        self.sized(width, 0x8b, to.0, from.into());
    }

    pub fn store(&mut self, width: Width, to: Mem, from: Reg) {
        self.sized(width, 0x89, from.0, to.into());
    }

    /// Leaves the flags alone.
    pub fn mov_imm(&mut self, to: Reg, value: i64) {
        if let Ok(unsigned) = u32::try_from(value) {
            self.with_register(0xb8, to);
            self.raw(&unsigned.to_le_bytes());
        } else if let Ok(signed) = i32::try_from(value) {
            self.store_imm(W64, to, signed);
        } else {
            self.raw(&[0x48 | to.0 >> 3, 0xb8 | to.0 & 7]);
            self.raw(&value.to_le_bytes());
        }
    }

    pub fn mov_label(&mut self, to: Reg, label: Label) {
        self.with_register(0xb8, to);
        self.address_word(label);
    }

    /// Four bytes of data that hold a label's address, as in a jump table.
    pub fn address_word(&mut self, label: Label) {
        self.refer(Fixup::Absolute32, label.into());
    }

    pub fn store_imm(&mut self, width: Width, to: impl Into<Rm>, value: i32) {
        self.sized(width, 0xc7, 0, to.into());
        self.immediate(width, value);
    }

    /// Extends an 8- or 16-bit operand with zeros.
    pub fn movzx(&mut self, from_width: Width, to: Reg, from: impl Into<Rm>) {
        let (width, opcode) = if from_width == W8 { (W8, 0xb6) } else { (W32, 0xb7) };
        self.encode(0, width, &[0x0f, opcode], to.0, from.into());
    }

    /// Extends 8 or 16 bits to 32, or 32 to 64, with the sign.
    pub fn movsx(&mut self, from_width: Width, to: Reg, from: impl Into<Rm>) {
        match from_width {
            W8 => self.encode(0, W8, &[0x0f, 0xbe], to.0, from.into()),
            W16 => self.encode(0, W32, &[0x0f, 0xbf], to.0, from.into()),
            W32 | W64 => self.encode(0, W64, &[0x63], to.0, from.into()),
        }
    }

    pub fn lea(&mut self, width: Width, to: Reg, address: Mem) {
        self.encode(0, width, &[0x8d], to.0, address.into());
    }

    /// The index with which an operand's [`LARGEST_SHIFT`] gives `value << shift`, for a shift from that to twice that.
    /// It is `value` or `scratch`, which may be the same. The flags stay.
    pub fn index_for_shift(&mut self, value: Reg, shift: u8, scratch: Reg) -> Reg {
        match shift - LARGEST_SHIFT {
            0 => return value,
            1 => self.lea(W64, scratch, Mem::indexed(value, value, 0, 0)),
            rest => self.lea(W64, scratch, Mem::scaled(value, rest, 0)),
        }
        scratch
    }

    /// Into every level of the cache. It never faults.
    pub fn prefetch(&mut self, address: Mem) {
        self.encode(0, W32, &[0x0f, 0x18], 1, address.into());
    }

    pub fn alu(&mut self, op: Alu, width: Width, to: Reg, from: impl Into<Rm>) {
        self.sized(width, (op as u8) << 3 | 3, to.0, from.into());
    }

    pub fn alu_imm(&mut self, op: Alu, width: Width, to: impl Into<Rm>, value: i32) {
        let short = width != W8 && i8::try_from(value).is_ok();
        self.sized(width, if short { 0x83 } else { 0x81 }, op as u8, to.into());
        self.immediate(if short { W8 } else { width }, value);
    }

    pub fn test(&mut self, width: Width, left: impl Into<Rm>, right: Reg) {
        self.sized(width, 0x85, right.0, left.into());
    }

    pub fn test_imm(&mut self, width: Width, left: impl Into<Rm>, mask: i32) {
        self.sized(width, 0xf7, 0, left.into());
        self.immediate(width, mask);
    }

    pub fn increment(&mut self, counter: Mem) {
        self.sized(W32, 0xff, 0, counter.into());
    }

    pub fn unary(&mut self, op: Unary, width: Width, operand: impl Into<Rm>) {
        self.sized(width, 0xf7, op as u8, operand.into());
    }

    pub fn imul(&mut self, width: Width, to: Reg, from: impl Into<Rm>) {
        self.encode(0, width, &[0x0f, 0xaf], to.0, from.into());
    }

    pub fn imul_imm(&mut self, width: Width, to: Reg, from: impl Into<Rm>, factor: i32) {
        self.encode(0, width, &[0x69], to.0, from.into());
        self.immediate(W32, factor);
    }

    pub fn shift_imm(&mut self, op: Shift, width: Width, operand: impl Into<Rm>, count: u8) {
        self.sized(width, 0xc1, op as u8, operand.into());
        self.bytes.push(count);
    }

    pub fn shift_cl(&mut self, op: Shift, width: Width, operand: impl Into<Rm>) {
        self.sized(width, 0xd3, op as u8, operand.into());
    }

    /// `cdq` or `cqo`.
    pub fn spread_sign(&mut self, width: Width) {
        self.raw(if width == W64 { &[0x48, 0x99] } else { &[0x99] });
    }

    pub fn set(&mut self, condition: Cond, to: Reg) {
        self.encode(0, W8, &[0x0f, 0x90 | condition as u8], 0, to.into());
    }

    pub fn cmov(&mut self, condition: Cond, width: Width, to: Reg, from: impl Into<Rm>) {
        self.encode(0, width, &[0x0f, 0x40 | condition as u8], to.0, from.into());
    }

    pub fn xchg(&mut self, width: Width, left: impl Into<Rm>, right: Reg) {
        self.sized(width, 0x87, right.0, left.into());
    }

    pub fn lock_cmpxchg(&mut self, width: Width, place: Mem, new: Reg) {
        self.encode(0xf0, width, &[0x0f, 0xb1 - u8::from(width == W8)], new.0, place.into());
    }

    pub fn lock_xadd(&mut self, width: Width, place: Mem, addend: Reg) {
        self.encode(0xf0, width, &[0x0f, 0xc1 - u8::from(width == W8)], addend.0, place.into());
    }

    /// Leaves the bit's old value in the carry flag.
    pub fn lock_bit_set(&mut self, place: Mem, bit: u8) {
        self.encode(0xf0, W32, &[0x0f, 0xba], 5, place.into());
        self.bytes.push(bit);
    }

    /// Orders earlier stores before later loads. A locked add below the stack pointer is cheaper than `mfence`.
    /// Gives `Below` if the bit is set. Its number counts modulo 64.
    pub fn test_bit(&mut self, bits: Reg, number: Reg) {
        self.encode(0, W64, &[0x0f, 0xa3], number.0, bits.into());
    }

    pub fn full_fence(&mut self) {
        self.raw(&[0xf0, 0x83, 0x44, 0x24, 0xc0, 0]);
    }

    pub fn pause(&mut self) {
        self.raw(&[0xf3, 0x90]);
    }

    /// Moves 32 or 64 bits from a general register or memory.
    pub fn mov_to_xmm(&mut self, width: Width, to: Xmm, from: impl Into<Rm>) {
        self.encode(0x66, width, &[0x0f, 0x6e], to.0, from.into());
    }

    pub fn mov_from_xmm(&mut self, width: Width, to: impl Into<Rm>, from: Xmm) {
        self.encode(0x66, width, &[0x0f, 0x7e], from.0, to.into());
    }

    pub fn copy_xmm(&mut self, to: Xmm, from: Xmm) {
        self.encode(0, W32, &[0x0f, 0x28], to.0, from.into());
    }

    pub fn clear_xmm(&mut self, register: Xmm) {
        self.encode(0, W32, &[0x0f, 0x57], register.0, register.into());
    }

    /// `vzeroupper`, without which SSE instructions are slow after 256-bit ones.
    pub fn clear_upper_halves(&mut self) {
        self.raw(&[0xc5, 0xf8, 0x77]);
    }

    /// Sets every bit of the scalar `left` if it equals `right`, and clears them otherwise.
    pub fn mask_if_equal(&mut self, width: Width, left: Xmm, right: impl Into<Rm>) {
        self.encode(scalar_prefix(width), W32, &[0x0f, 0xc2], left.0, right.into());
        self.bytes.push(0);
    }

    pub fn swap_bytes(&mut self, width: Width, register: Reg) {
        self.raw(&[0x40 | u8::from(width == W64) << 3 | register.0 >> 3, 0x0f, 0xc8 | register.0 & 7]);
    }

    /// `rep stosq`: `rax` into `rcx` words from `rdi` on.
    pub fn fill_words(&mut self) {
        self.raw(&[0xf3, 0x48, 0xab]);
    }

    /// `rep movsq`: `rcx` words from `rsi` to `rdi`.
    pub fn copy_words(&mut self) {
        self.raw(&[0xf3, 0x48, 0xa5]);
    }

    pub fn scalar(&mut self, op: Scalar, width: Width, to: Xmm, from: impl Into<Rm>) {
        self.encode(scalar_prefix(width), W32, &[0x0f, op as u8], to.0, from.into());
    }

    pub fn compare_unordered(&mut self, width: Width, left: Xmm, right: impl Into<Rm>) {
        self.encode(if width == W64 { 0x66 } else { 0 }, W32, &[0x0f, 0x2e], left.0, right.into());
    }

    pub fn integer_to_float(&mut self, float: Width, to: Xmm, integer: Width, from: impl Into<Rm>) {
        self.encode(scalar_prefix(float), integer, &[0x0f, 0x2a], to.0, from.into());
    }

    /// Gives the integer's minimum for NaN and for values out of range.
    pub fn truncate_float(&mut self, integer: Width, to: Reg, float: Width, from: impl Into<Rm>) {
        self.encode(scalar_prefix(float), integer, &[0x0f, 0x2c], to.0, from.into());
    }

    fn with_register(&mut self, opcode: u8, register: Reg) {
        if register.0 >= 8 {
            self.bytes.push(0x41);
        }
        self.bytes.push(opcode | register.0 & 7);
    }

    pub fn push(&mut self, register: Reg) {
        self.with_register(0x50, register);
    }

    pub fn pop(&mut self, register: Reg) {
        self.with_register(0x58, register);
    }

    pub fn call(&mut self, target: impl Into<Target>) {
        self.bytes.push(0xe8);
        self.refer(Fixup::Relative32, target.into());
    }

    pub fn call_indirect(&mut self, target: impl Into<Rm>) {
        self.encode(0, W32, &[0xff], 2, target.into());
    }

    /// Calls a function anywhere in the address space, through `rax`.
    pub fn call_far(&mut self, address: usize) {
        self.mov_imm(RAX, address as i64);
        self.call_indirect(RAX);
    }

    pub fn jump(&mut self, target: impl Into<Target>) {
        self.branch(0xeb, &[0xe9], target.into());
    }

    pub fn jump_if(&mut self, condition: Cond, target: impl Into<Target>) {
        self.branch(0x70 | condition as u8, &[0x0f, 0x80 | condition as u8], target.into());
    }

    /// A forward jump that the caller knows to span under 128 bytes.
    pub fn skip_if(&mut self, condition: Cond, label: Label) {
        self.bytes.push(0x70 | condition as u8);
        self.refer(Fixup::Relative8, label.into());
    }

    pub fn skip(&mut self, label: Label) {
        self.bytes.push(0xeb);
        self.refer(Fixup::Relative8, label.into());
    }

    pub fn jump_indirect(&mut self, target: impl Into<Rm>) {
        self.encode(0, W32, &[0xff], 4, target.into());
    }

    fn branch(&mut self, short: u8, long: &[u8], target: Target) {
        if matches!(target, Target::Label(label) if self.offset_of(label).is_some_and(|to| self.offset() - to <= 126)) {
            self.bytes.push(short);
            self.refer(Fixup::Relative8, target);
        } else {
            self.raw(long);
            self.refer(Fixup::Relative32, target);
        }
    }

    pub fn leave(&mut self) {
        self.bytes.push(0xc9);
    }

    pub fn ret(&mut self) {
        self.bytes.push(0xc3);
    }

    pub fn trap(&mut self) {
        self.raw(&[0x0f, 0x0b]);
    }
}

/// The X and B bits of a REX or VEX prefix.
pub fn rm_extension(rm: Rm) -> u8 {
    match rm {
        Rm::Register(number) => number >> 3,
        Rm::Memory(Mem { base, index, .. }) => index.map_or(0, |r| r.0 >> 3) << 1 | base.map_or(0, |r| r.0 >> 3),
    }
}

fn scalar_prefix(width: Width) -> u8 {
    if width == W64 { 0xf2 } else { 0xf3 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operand::*;

    fn encoded(emit: impl FnOnce(&mut Assembler)) -> Vec<u8> {
        let mut assembler = Assembler::new();
        emit(&mut assembler);
        assembler.finish(0x1000).to_vec()
    }

    #[test]
    fn awkward_bases_get_their_extra_bytes() {
        assert_eq!(encoded(|a| a.mov(W64, RAX, Mem::at(R12, 0))), [0x49, 0x8b, 0x04, 0x24]);
        assert_eq!(encoded(|a| a.mov(W32, R9, Mem::at(R13, 0))), [0x45, 0x8b, 0x4d, 0]);
        assert_eq!(encoded(|a| a.mov(W32, RAX, Mem::scaled(R12, 3, 4))), [0x42, 0x8b, 0x04, 0xe5, 4, 0, 0, 0]);
        assert_eq!(encoded(|a| a.store(W8, Mem::at(RAX, 0), RSI)), [0x40, 0x88, 0x30]);
    }

    #[test]
    fn vex_prefixes_are_short_when_they_can_be() {
        let add = Vex { prefix: 0x66, map: 1, wide: false, long: true };
        assert_eq!(encoded(|a| a.vex(add, 0xfe, 9, 2, Xmm(3).into())), [0xc5, 0x6d, 0xfe, 0xcb]);
        assert_eq!(encoded(|a| a.vex(add, 0xfe, 1, 2, Xmm(11).into())), [0xc4, 0xc1, 0x6d, 0xfe, 0xcb]);
    }

    #[test]
    fn backward_jumps_are_short_and_calls_are_relative_to_the_base() {
        let code = encoded(|a| {
            let top = a.here();
            a.call(0x2000);
            a.jump_if(Cond::Less.negated(), top);
        });
        assert_eq!(code, [0xe8, 0xfb, 0x0f, 0, 0, 0x7d, 0xf9]);
    }
}
