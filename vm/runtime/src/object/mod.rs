//! Java objects as Rust sees them.

pub mod allocate;
mod announcements;
pub mod arrays;
pub mod boxes;
mod elements;
mod fields;
mod globals;
mod handle;
mod known;
mod locals;
mod obj;
mod order;
mod primitive;
mod string_table;
pub mod strings;
mod value;

pub(crate) use announcements::Announcements;

pub use fields::{FieldOffset, FieldType, Reference};
pub use globals::{GlobalTable, GlobalsReading, STRONG_GLOBALS, WEAK_GLOBALS};
pub use handle::{Handle, HandleMark, HandleStack};
pub use known::{Known, injected_fields, known};
pub(crate) use known::{is_known, load_known};
pub(crate) use locals::Locals;
pub use obj::{MIRROR_CLASS_OFFSET, Obj, set_root};
pub use order::{Fence, Order};
pub use primitive::{Primitive, Shared};
pub use value::{Value, narrow, narrow_bits};
