//! Java objects as Rust sees them.

pub mod allocate;
pub mod arrays;
pub mod boxes;
mod handle;
mod known;
mod locals;
mod obj;
pub mod strings;
mod value;

pub use handle::{GlobalTable, Handle, HandleMark, HandleStack, STRONG_GLOBALS, WEAK_GLOBALS};
pub use known::{Known, injected_fields, known};
pub(crate) use known::{is_known, load_known};
pub(crate) use locals::Locals;
pub use obj::{FieldOffset, MIRROR_CLASS_OFFSET, Obj, Primitive};
pub use value::{Value, narrow};
