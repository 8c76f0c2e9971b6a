//! The baseline tier: one walk over the bytecode, in the interpreter's frame layout.
//!
//! Locals always lie in their slots. Operands stay virtual within a block (see `operands`), and lie in their slots
//! between blocks. Whatever is long or rare is a call of a shared helper, because this code is seldom run often enough
//! to stay in the instruction cache. It is patched only when it is discarded: what an instruction learns later goes
//! into the profile.

mod blocks;
mod code;
mod slow_paths;
mod x64;

pub(crate) use code::BaselineCode;
pub(crate) use x64::*;
