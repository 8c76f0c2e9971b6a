//! The x86-64 code that is no single tier's.

pub mod bulk;
pub mod emit;
pub mod entries;
pub mod stubs;
