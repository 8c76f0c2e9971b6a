//! The three encodings of a vector instruction: the legacy one of SSE2, VEX and EVEX.

use super::Level;
use rjava_arch::assembler::{Assembler, Vex, rm_extension};
use rjava_arch::operand::{Mem, Rm, Width, Xmm};

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Opcode {
    /// The mandatory prefix, or 0.
    pub prefix: u8,
    /// 1 for `0f`, 2 for `0f 38`, 3 for `0f 3a`.
    pub map: u8,
    pub code: u8,
    pub wide: Wide,
    /// Where it first appears.
    pub level: Level,
    /// It has a VEX form.
    pub has_vex: bool,
    /// Its operands may be swapped.
    pub commutes: bool,
}

/// When the W bit is set.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Wide {
    Never,
    Always,
    InEvex,
}

/// The operands are named after the fields that hold them. Only the first 16 vector registers are used.
pub struct Instruction {
    pub opcode: Opcode,
    /// 16, 32 or 64.
    pub size: usize,
    pub reg: u8,
    /// 0 if there is none.
    pub vvvv: u8,
    pub rm: Rm,
    /// The mask register that chooses the lanes to write, or 0 for all.
    pub mask: u8,
    /// The other lanes are cleared.
    pub zeroes: bool,
    /// What EVEX multiplies a short displacement by.
    pub displacement_unit: usize,
}

impl Instruction {
    pub fn plain(opcode: Opcode, size: usize, reg: Xmm, rm: Rm) -> Instruction {
        Instruction { opcode, size, reg: reg.0, vvvv: 0, rm, mask: 0, zeroes: false, displacement_unit: size }
    }

    /// The legacy encoding has no `vvvv`.
    pub fn encode(&self, a: &mut Assembler, is_legacy: bool) {
        let Opcode { prefix, map, code, wide, has_vex, .. } = self.opcode;
        if is_legacy {
            let width = if wide == Wide::Always { Width::W64 } else { Width::W32 };
            a.encode(prefix, width, &[0x0f, code], self.reg, self.rm);
        } else if has_vex && self.size < 64 && self.mask == 0 {
            let vex = Vex { prefix, map, wide: wide == Wide::Always, long: self.size == 32 };
            a.vex(vex, code, self.reg, self.vvvv, self.rm);
        } else {
            self.encode_evex(a);
        }
    }

    fn encode_evex(&self, a: &mut Assembler) {
        let Opcode { prefix, map, code, wide, .. } = self.opcode;
        let implied = [0, 0x66, 0xf3, 0xf2].iter().position(|&it| it == prefix).expect("a mandatory prefix") as u8;
        let extensions = (self.reg >> 3) << 2 | rm_extension(self.rm);
        a.raw(&[
            0x62,
            !extensions << 5 | 0x10 | map,
            u8::from(wide != Wide::Never) << 7 | (!self.vvvv & 15) << 3 | 4 | implied,
            u8::from(self.zeroes) << 7 | (self.size as u8 / 32) << 5 | 8 | self.mask,
            code,
        ]);
        let Rm::Memory(memory @ Mem { base: Some(_), offset, .. }) = self.rm else {
            return a.operands(self.reg, self.rm);
        };
        let unit = self.displacement_unit as i32;
        if offset % unit == 0 && i8::try_from(offset / unit).is_ok() {
            return a.operands(self.reg, Mem { offset: offset / unit, ..memory }.into());
        }
        // A small displacement must take four bytes too.
        a.operands(self.reg, Mem { offset: i32::MAX, ..memory }.into());
        a.patch(a.offset() - 4, offset);
    }
}
