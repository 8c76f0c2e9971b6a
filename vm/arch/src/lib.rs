//! Everything that is particular to x86-64 Linux. It knows nothing of classes or objects.

pub mod address_map;
pub mod assembler;
pub mod convention;
pub mod float_mode;
pub mod operand;
pub mod stance;
pub mod stubs;
