//! What is particular to a processor, and the map of the address space. It knows nothing of classes or objects.

pub mod address_map;
mod x64;

pub use x64::*;
