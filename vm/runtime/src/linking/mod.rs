//! Resolving symbolic references (JVMS 5.4.3), checking access (5.4.4) and selecting methods (5.4.6).

pub mod access;
mod describe;
mod direct;
pub mod dynamic;
pub mod handles;
mod outcome;
pub mod pool;
mod resolve;
mod select;

pub use describe::{describe_lineage, describe_method, describe_missing, describe_place, describe_places};
pub(crate) use direct::note_altered;
pub use resolve::{constrain_field, find_field, find_inherited_method, resolve_field, resolve_method};
pub use select::{Unselectable, check_special_receiver, find_implementation, itable_slot, select, select_special};
