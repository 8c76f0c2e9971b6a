//! Removes `jsr` and `ret`, so that no execution tier or analysis has to know them.
//!
//! An instruction is copied once for each set of return addresses that the frame can hold there. In a copy every
//! `ret` has a single destination and becomes a `goto`; a `jsr` becomes `aconst_null` and a `goto`. An address that
//! no `ret` can use any more is forgotten, which joins the copies again. Nothing needs to decide where a subroutine
//! ends, so those left by a jump, an exception or an outer `ret` are no special case.

mod copies;
mod emit;

use std::fmt;

use crate::Code;
use crate::bytecode::{Instruction, instructions, op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineError {
    /// The result would not fit a Code attribute.
    TooLarge,
    /// A `ret` through a local that holds no return address.
    NoReturnAddress(u16),
}

impl fmt::Display for InlineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => f.write_str("Method is too large once its subroutines are inlined"),
            Self::NoReturnAddress(slot) => write!(f, "Register {slot} does not contain return address"),
        }
    }
}

impl std::error::Error for InlineError {}

/// The body of an equivalent Code attribute without subroutines, or `None` if the verified `code` has none.
pub fn inline(code: Code) -> Result<Option<Vec<u8>>, InlineError> {
    has_subroutines(code.bytes).then(|| emit::without_subroutines(code)).transpose()
}

fn has_subroutines(code: &[u8]) -> bool {
    code.iter().any(|byte| matches!(*byte, op::JSR | op::JSR_W | op::RET))
        && instructions(code).any(|(_, instruction)| matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_)))
}
