//! What one run keeps for the next. It is only ever a cache: whatever is wrong with it, the VM does the work again.
//!
//! [`Store`] knows files and nothing of Java. The rest turns parts of a VM into entries and back. `docs/cache.md`
//! gives the overview.

mod application;
mod boot_layer;
mod capture;
mod key;
mod modules;
mod restore;
mod snapshot;
mod store;

pub use application::{close_application, open_application, verified_classes};
pub use boot_layer::{has_restored_boot_layer, is_filled, start_modules};
pub use store::{Listed, Store};

use key::key;
use std::fmt;

/// `-XX:+PrintCache`.
fn log(text: fmt::Arguments<'_>) {
    rjava_runtime::log!(Cache, "{text}");
}
