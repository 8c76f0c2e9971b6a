//! The baseline compiler, the profiles that its code collects, and what both compiled tiers share.
//!
//! It knows the optimizer only as an [`Optimizer`].

mod baseline;
pub mod bulk;
pub mod calls;
pub mod commands;
mod discarding;
pub mod experience;
mod installed;
pub mod intrinsics;
pub mod log;
mod math;
pub mod profile;
mod reclaiming;
mod record;
pub mod sweeping;
mod tiers;
mod x64;

pub use discarding::stress as stress_discarding;
pub use math::install_entries;
pub use reclaiming::is_crowded;
pub use record::{MethodRecord, TRAP_REASONS, reset_entry, set_entry};
pub use tiers::{Optimizer, compiler};
pub use x64::{emit, stubs};

use x64::entries;
