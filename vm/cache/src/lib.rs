//! What one run keeps for the next. It is only ever a cache: whatever is wrong with it, the VM does the work again.
//!
//! [`Store`] knows files and nothing of Java. The rest turns parts of a VM into entries and back. `docs/cache.md`
//! gives the overview.

mod application;
mod boot_layer;
mod capture;
mod modules;
mod restore;
mod snapshot;
mod store;

pub use application::{close_application, open_application, verified_classes};
pub use boot_layer::{has_restored_boot_layer, is_filled, start_modules};
pub use store::{Listed, Store};

use rjava_runtime::vm;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{env, fmt, io};

/// The key of an entry that only this build of the VM may use, and only on this JDK.
fn key(what: &str) -> io::Result<String> {
    // Container images keep neither inodes nor fractions of a second.
    let stamp = |path: &Path| path.metadata().map(|file| format!("{} bytes, time {}", file.size(), file.mtime()));
    let jdk = &vm().jdk;
    Ok(format!(
        "{what}\nJDK {} in {} ({})\nVM {} ({})",
        jdk.release().java_version,
        jdk.home().display(),
        stamp(&jdk.image_path())?,
        env::current_exe()?.display(),
        stamp(Path::new("/proc/self/exe"))?,
    ))
}

/// `-XX:+PrintCache`.
fn log(text: fmt::Arguments<'_>) {
    if vm().options.flags.print_cache {
        vm().log("cache", text);
    }
}
