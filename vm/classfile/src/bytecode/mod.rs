//! The instruction set (JVMS 6).
//!
//! One table gives each opcode's constant, mnemonic, length and meaning. [`decode`] folds the 202 opcodes into the
//! few cases of [`Instruction`]: short and wide forms disappear, and branch targets are absolute.

mod effect;
mod instruction;
mod table;

pub use effect::StackEffect;
pub use instruction::{BinaryOp, Comparison, Condition, Instruction, InvokeKind, Shuffle, Switch};
pub use table::{fixed_length, mnemonic, op};

/// Why the bytes at some index are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    UnknownOpcode,
    Truncated,
    BadWide,
    BadArrayType,
    /// A `tableswitch` whose low bound is above its high bound, or a `lookupswitch` with a negative count.
    BadSwitch,
}

/// The instruction at `bci`, and the index of the next.
///
/// # Panics
/// If no instruction starts there, which cannot happen on a walk through verified code.
#[inline]
pub fn decode(code: &[u8], bci: u32) -> (Instruction<'_>, u32) {
    try_decode(code, bci).expect("verified code holds only whole instructions")
}

/// [`decode`] for code that is not verified yet. Operands and branch targets may still be out of range.
#[inline]
pub fn try_decode(code: &[u8], bci: u32) -> Result<(Instruction<'_>, u32), DecodeError> {
    table::decode(code, bci)
}

/// Each instruction of verified code, with its index.
pub fn instructions(code: &[u8]) -> impl Iterator<Item = (u32, Instruction<'_>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (instruction, after) = try_decode(code, next).ok()?;
        Some((std::mem::replace(&mut next, after), instruction))
    })
}
