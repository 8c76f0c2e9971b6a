//! The opcodes. An array has one for each size of lane, from bytes to longs; a [`Floating`] is for floats and doubles.

use super::Level::{self, *};
use super::encoding::{Opcode, Wide};
use crate::ir::Lanes;
use rjava_classfile::Kind;

/// An instruction in its versions for several kinds of lane.
pub trait Family: Copy {
    fn version(self, lanes: Lanes) -> Option<Opcode>;
}

impl Family for Opcode {
    fn version(self, _: Lanes) -> Option<Opcode> {
        Some(self)
    }
}

pub type BySize = [Option<Opcode>; 4];

impl Family for BySize {
    fn version(self, lanes: Lanes) -> Option<Opcode> {
        self[lanes.kind.bytes().ilog2() as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Floating(Opcode, Opcode);

impl Family for Floating {
    fn version(self, lanes: Lanes) -> Option<Opcode> {
        lanes.is_floating().then_some(if lanes.kind == Kind::Float { self.0 } else { self.1 })
    }
}

const fn op(level: Level, map: u8, code: u8) -> Opcode {
    let has_vex = matches!(level, Sse2 | Avx2);
    Opcode { prefix: 0x66, map, code, wide: Wide::Never, level, has_vex, commutes: false }
}

const fn sse(code: u8) -> Opcode {
    op(Sse2, 1, code)
}

const fn avx(code: u8) -> Opcode {
    op(Avx2, 2, code)
}

const fn evex(code: u8) -> Opcode {
    op(Avx512, 2, code)
}

impl Opcode {
    const fn after(self, prefix: u8) -> Opcode {
        Opcode { prefix, ..self }
    }

    const fn wide(self) -> Opcode {
        Opcode { wide: Wide::Always, ..self }
    }

    const fn wide_in_evex(self) -> Opcode {
        Opcode { wide: Wide::InEvex, ..self }
    }

    const fn commuting(self) -> Opcode {
        Opcode { commutes: true, ..self }
    }

    const fn in_vex(self) -> Opcode {
        Opcode { has_vex: true, ..self }
    }
}

const fn all(bytes: Opcode, shorts: Opcode, ints: Opcode, longs: Opcode) -> BySize {
    [Some(bytes), Some(shorts), Some(ints), Some(longs)]
}

/// The W bit tells bytes from shorts, and ints from longs.
const fn paired(narrow: Opcode, broad: Opcode) -> BySize {
    all(narrow, narrow.wide(), broad, broad.wide())
}

const fn narrow_only(bytes: Opcode, shorts: Opcode) -> BySize {
    [Some(bytes), Some(shorts), None, None]
}

const fn broad_only(ints: Opcode) -> BySize {
    [None, None, Some(ints), Some(ints.wide())]
}

const fn commuting(mut family: BySize) -> BySize {
    let mut index = 0;
    while index < family.len() {
        if let Some(opcode) = &mut family[index] {
            opcode.commutes = true;
        }
        index += 1;
    }
    family
}

/// None is said to commute, since of two NaNs the first is the result.
const fn floating(code: u8) -> Floating {
    Floating(sse(code).after(0), sse(code).wide_in_evex())
}

pub const COPY: Opcode = sse(0x28).after(0);
pub const LOAD: Opcode = sse(0x10).after(0);
pub const STORE: Opcode = sse(0x11).after(0);
pub const LOAD_8: Opcode = sse(0x7e).after(0xf3);
pub const STORE_8: Opcode = sse(0xd6);
/// From and to a general register or memory.
pub const MOVE_IN: BySize = broad_only(sse(0x6e));
pub const MOVE_OUT: BySize = broad_only(sse(0x7e));
pub const INSERT_LANE: BySize = narrow_only(op(Avx2, 3, 0x20), sse(0xc4));
pub const EXTRACT_LANE: BySize = narrow_only(op(Avx2, 3, 0x14), op(Avx2, 3, 0x15));
pub const MASKED_LOAD: BySize = paired(op(Avx512, 1, 0x6f).after(0xf2), op(Avx512, 1, 0x6f).after(0xf3));
pub const MASKED_STORE: BySize = paired(op(Avx512, 1, 0x7f).after(0xf2), op(Avx512, 1, 0x7f).after(0xf3));
pub const LOAD_BY_SIGNS: BySize = broad_only(avx(0x8c));
pub const STORE_BY_SIGNS: BySize = broad_only(avx(0x8e));
pub const GATHER: BySize = broad_only(avx(0x90));
pub const SCATTER: BySize = broad_only(evex(0xa0));

pub const AND: Opcode = sse(0xdb).commuting();
/// It is the first operand that is inverted.
pub const AND_NOT: Opcode = sse(0xdf);
pub const OR: Opcode = sse(0xeb).commuting();
pub const XOR: Opcode = sse(0xef).commuting();
pub const TERNARY_LOGIC: Opcode = op(Avx512, 3, 0x25);

pub const ADD: BySize = commuting(all(sse(0xfc), sse(0xfd), sse(0xfe), sse(0xd4).wide_in_evex()));
pub const SUBTRACT: BySize = all(sse(0xf8), sse(0xf9), sse(0xfa), sse(0xfb).wide_in_evex());
pub const MULTIPLY: BySize = commuting([None, Some(sse(0xd5)), Some(avx(0x40)), Some(evex(0x40).wide())]);
pub const MULTIPLY_LOW_HALVES: Opcode = sse(0xf4).wide_in_evex().commuting();
pub const MULTIPLY_SIGNED_LOW_HALVES: Opcode = avx(0x28).wide_in_evex().commuting();
pub const MULTIPLY_HIGH: BySize = [None, Some(sse(0xe5).commuting()), None, None];
pub const MULTIPLY_ADD_SHORTS: Opcode = sse(0xf5).commuting();
pub const MULTIPLY_ADD_BYTES: Opcode = avx(0x04);
pub const SUM_DIFFERENCES: Opcode = sse(0xf6);
pub const ABS: BySize = all(avx(0x1c), avx(0x1d), avx(0x1e), evex(0x1f).wide());
pub const MIN: BySize = commuting(all(avx(0x38), sse(0xea), avx(0x39), evex(0x39).wide()));
pub const MAX: BySize = commuting(all(avx(0x3c), sse(0xee), avx(0x3d), evex(0x3d).wide()));
pub const UNSIGNED_MIN: BySize = commuting(all(sse(0xda), avx(0x3a), avx(0x3b), evex(0x3b).wide()));
pub const UNSIGNED_MAX: BySize = commuting(all(sse(0xde), avx(0x3e), avx(0x3f), evex(0x3f).wide()));
pub const SATURATING_ADD: BySize = narrow_only(sse(0xec), sse(0xed));
pub const SATURATING_SUBTRACT: BySize = narrow_only(sse(0xe8), sse(0xe9));
pub const UNSIGNED_SATURATING_ADD: BySize = narrow_only(sse(0xdc), sse(0xdd));
pub const UNSIGNED_SATURATING_SUBTRACT: BySize = narrow_only(sse(0xd8), sse(0xd9));
pub const BIT_COUNT: BySize = paired(op(Avx512Bytes, 2, 0x54), op(Avx512Bytes, 2, 0x55));
pub const LEADING_ZEROS: BySize = broad_only(evex(0x44));

/// By a constant. The `reg` field says which way.
pub const SHIFT_BY: BySize = [None, Some(sse(0x71)), Some(sse(0x72)), Some(sse(0x73).wide_in_evex())];
pub const SHIFT_WITH_SIGN_BY: BySize = [None, Some(sse(0x71)), Some(sse(0x72)), Some(op(Avx512, 1, 0x72).wide())];
pub const ROTATE_BY: BySize = broad_only(op(Avx512, 1, 0x72));
pub const SHIFT_BYTES_BY: Opcode = sse(0x73);
/// By the first long of the second operand.
pub const SHIFT_ALL_LEFT: BySize = [None, Some(sse(0xf1)), Some(sse(0xf2)), Some(sse(0xf3).wide_in_evex())];
pub const SHIFT_ALL_RIGHT: BySize = [None, Some(sse(0xd1)), Some(sse(0xd2)), Some(sse(0xd3).wide_in_evex())];
pub const SHIFT_ALL_WITH_SIGN: BySize = [None, Some(sse(0xe1)), Some(sse(0xe2)), Some(op(Avx512, 1, 0xe2).wide())];
pub const SHIFT_EACH_LEFT: BySize = [None, Some(evex(0x12).wide()), Some(avx(0x47)), Some(avx(0x47).wide())];
pub const SHIFT_EACH_RIGHT: BySize = [None, Some(evex(0x10).wide()), Some(avx(0x45)), Some(avx(0x45).wide())];
pub const SHIFT_EACH_WITH_SIGN: BySize = [None, Some(evex(0x11).wide()), Some(avx(0x46)), Some(evex(0x46).wide())];
pub const ROTATE_EACH: BySize = broad_only(evex(0x15));

pub const FLOAT_ADD: Floating = floating(0x58);
pub const FLOAT_SUBTRACT: Floating = floating(0x5c);
pub const FLOAT_MULTIPLY: Floating = floating(0x59);
pub const FLOAT_DIVIDE: Floating = floating(0x5e);
pub const FLOAT_SQRT: Floating = floating(0x51);
/// These give the second operand if the two are equal or unordered.
pub const FLOAT_MIN: Floating = floating(0x5d);
pub const FLOAT_MAX: Floating = floating(0x5f);
pub const FLOAT_RANGE: Floating = Floating(op(Avx512, 3, 0x50), op(Avx512, 3, 0x50).wide());
pub const FLOAT_ROUND: Floating = Floating(op(Avx2, 3, 0x08), op(Avx2, 3, 0x09).wide_in_evex());
/// Adds the product to its destination.
pub const FLOAT_MULTIPLY_ADD: Floating = Floating(avx(0xb8).commuting(), avx(0xb8).wide().commuting());
/// Multiplies its destination by the first operand, and adds the second.
pub const FLOAT_SCALE_AND_ADD: Floating = Floating(avx(0xa8), avx(0xa8).wide());

pub const FLOAT_COMPARE: Floating = floating(0xc2);
pub const EQUAL: BySize = commuting(all(sse(0x74), sse(0x75), sse(0x76), avx(0x29)));
pub const GREATER: BySize = all(sse(0x64), sse(0x65), sse(0x66), avx(0x37));
/// These write a mask register.
pub const FLOAT_TEST: Floating = Floating(op(Avx512, 1, 0xc2).after(0), op(Avx512, 1, 0xc2).wide());
pub const TEST: BySize = paired(op(Avx512, 3, 0x3f), op(Avx512, 3, 0x1f));
pub const UNSIGNED_TEST: BySize = paired(op(Avx512, 3, 0x3e), op(Avx512, 3, 0x1e));
pub const SIGNS_TO_MASK: BySize = paired(evex(0x29).after(0xf3), evex(0x39).after(0xf3));
pub const MASK_TO_LANES: BySize = paired(evex(0x28).after(0xf3), evex(0x38).after(0xf3));
pub const BITS_TO_MASK: Opcode = op(Avx512, 1, 0x92).after(0xf2).wide().in_vex();
pub const MASK_TO_BITS: Opcode = op(Avx512, 1, 0x93).after(0xf2).wide().in_vex();
pub const SIGNS_TO_BITS: BySize = [Some(sse(0xd7)), None, Some(sse(0x50).after(0)), Some(sse(0x50))];
pub const BLEND_BY_MASK: BySize = paired(evex(0x66), evex(0x64));
pub const BLEND_BY_SIGNS: Opcode = op(Avx2, 3, 0x4c);

/// By the size of the result's lanes, from bytes, shorts and ints.
pub const SIGN_EXTEND: [BySize; 3] = extensions(0x20);
pub const ZERO_EXTEND: [BySize; 3] = extensions(0x30);

const fn extensions(first: u8) -> [BySize; 3] {
    [
        [None, Some(avx(first)), Some(avx(first + 1)), Some(avx(first + 2))],
        [None, None, Some(avx(first + 3)), Some(avx(first + 4))],
        [None, None, None, Some(avx(first + 5))],
    ]
}

/// The reverse of an extension.
pub fn truncation(zero_extension: Opcode) -> Opcode {
    evex(zero_extension.code).after(0xf3)
}

pub const INTS_TO_FLOATING: Floating = Floating(sse(0x5b).after(0), sse(0xe6).after(0xf3));
pub const LONGS_TO_FLOATING: Floating =
    Floating(op(Avx512, 1, 0x5b).after(0).wide(), op(Avx512, 1, 0xe6).after(0xf3).wide());
pub const FLOATING_TO_INTS: Floating = Floating(sse(0x5b).after(0xf3), sse(0xe6).wide_in_evex());
pub const DOUBLES_TO_LONGS: Opcode = op(Avx512, 1, 0x7a).wide();
pub const TO_OTHER_FLOATING: Floating = floating(0x5a);

pub const BROADCAST: BySize = all(avx(0x78), avx(0x79), avx(0x58), avx(0x59).wide_in_evex());
pub const BROADCAST_GENERAL: BySize = all(evex(0x7a), evex(0x7b), evex(0x7c), evex(0x7c).wide());
pub const INTERLEAVE_LOW: BySize = all(sse(0x60), sse(0x61), sse(0x62), sse(0x6c).wide_in_evex());
pub const EXTRACT_16: Opcode = op(Avx2, 3, 0x39);
pub const EXTRACT_32: Opcode = op(Avx512, 3, 0x3b).wide();
pub const INSERT_16: Opcode = op(Avx2, 3, 0x38);
pub const INSERT_32: Opcode = op(Avx512, 3, 0x3a).wide();
pub const SHUFFLE_HALVES: Opcode = op(Avx2, 3, 0x46);
pub const SHUFFLE_QUARTERS: Opcode = op(Avx512, 3, 0x43);
/// These take the table first, and stay within each 16 bytes.
pub const SHUFFLE_BYTES: Opcode = avx(0x00);
pub const SHUFFLE_INTS: Opcode = avx(0x0c);
/// These take the indices first.
pub const PERMUTE: BySize = all(op(Avx512Bytes, 2, 0x8d), evex(0x8d).wide(), avx(0x36), evex(0x36).wide());
pub const COMPRESS: BySize = paired(op(Avx512Bytes, 2, 0x63), evex(0x8b));
pub const EXPAND: BySize = paired(op(Avx512Bytes, 2, 0x62), evex(0x89));
