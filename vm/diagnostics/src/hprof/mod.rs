//! Heap dumps in the binary HPROF format, version 1.0.2. An object's id is its address, and a class's its mirror's.

pub mod automatic;
mod contents;
mod records;

use crate::printer;
use flate2::Compression;
use flate2::write::GzEncoder;
use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::unistd::geteuid;
use records::Records;
use rjava_runtime::threads::World;
use rjava_runtime::{Thread, gc};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::ops::RangeInclusive;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Instant;

pub const COMPRESSION_LEVELS: RangeInclusive<i64> = 1..=9;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Collect first.
    pub live_only: bool,
    /// One of `COMPRESSION_LEVELS`, for gzip.
    pub compression: Option<i64>,
    pub overwrite: bool,
}

pub struct Written {
    pub bytes: u64,
    /// A line for each array that the format cannot hold whole.
    pub warnings: Vec<String>,
}

/// The warnings also go to standard error.
pub fn dump(t: &mut Thread, path: &Path, options: Options) -> io::Result<Written> {
    let file = t.blocking(|| create_private(path, options.overwrite))?;
    if options.live_only {
        gc::collect_fully(t, "Heap Dump Initiated GC");
    }
    let world = t.stop_the_world("HeapDumper");
    let written = write_to(file, options.compression, t, &world);
    drop(world);
    if let Some(warnings) = written.as_ref().ok().map(|it| &it.warnings).filter(|it| !it.is_empty()) {
        printer::complain(t, warnings.join("\n"));
    }
    written
}

fn write_to(mut file: File, compression: Option<i64>, t: &Thread, world: &World) -> io::Result<Written> {
    let write = |out: &mut dyn Write| {
        let mut records = Records::new(out);
        let warnings = contents::write(t, world, &mut records);
        records.finish().map(|()| warnings)
    };
    let warnings = match compression {
        None => write(&mut file)?,
        Some(level) => {
            let mut encoder = GzEncoder::new(&mut file, Compression::new(level as u32));
            let warnings = write(&mut encoder)?;
            encoder.try_finish()?;
            warnings
        }
    };
    Ok(Written { bytes: file.metadata()?.len(), warnings })
}

/// Only its owner may read it, since a heap holds secrets. A link is never followed.
fn create_private(path: &Path, overwrite: bool) -> io::Result<File> {
    const PRIVATE: u32 = 0o600;
    // Others may have the old file open, or have another name for it.
    if overwrite && path.symlink_metadata().is_ok_and(|old| old.is_file()) {
        let _ = fs::remove_file(path);
    }
    match File::options().write(true).create_new(true).mode(PRIVATE).open(path) {
        Err(error) if overwrite && error.kind() == ErrorKind::AlreadyExists => {}
        created => return created,
    }
    // A pipe, a device, or a file that cannot be removed.
    let file = File::options().write(true).custom_flags(OFlag::O_NOFOLLOW.bits()).open(path)?;
    let old = file.metadata()?;
    if old.uid() != 0 && old.uid() != geteuid().as_raw() {
        return Err(Errno::EACCES.into());
    }
    if old.is_file() {
        file.set_permissions(Permissions::from_mode(PRIVATE))?;
        file.set_len(0)?;
    }
    Ok(file)
}

/// Returns what jcmd and jmap print.
pub(crate) fn dump_and_describe(t: &mut Thread, path: &str, options: Options) -> String {
    let (path, started) = (Path::new(path), Instant::now());
    let outcome = dump(t, path, options);
    let warnings: String = outcome.iter().flat_map(|it| &it.warnings).map(|line| format!("{line}\n")).collect();
    announcement(path) + &warnings + &summary(path, &outcome, started)
}

fn announcement(path: &Path) -> String {
    format!("Dumping heap to {} ...\n", rjava_host::text::from_os(path))
}

fn summary(path: &Path, outcome: &io::Result<Written>, started: Instant) -> String {
    match outcome {
        Ok(Written { bytes, .. }) => {
            format!("Heap dump file created [{bytes} bytes in {:.3} secs]\n", started.elapsed().as_secs_f64())
        }
        Err(error) => {
            let reason = error.to_string();
            format!("Unable to create {}: {}\n", path.display(), reason.split(" (os error").next().unwrap_or_default())
        }
    }
}
