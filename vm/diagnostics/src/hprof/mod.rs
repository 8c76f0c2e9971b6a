//! Heap dumps in the binary HPROF format, version 1.0.2. An object's id is its address, and a class's its mirror's.

mod contents;
mod records;

use flate2::Compression;
use flate2::write::GzEncoder;
use records::Records;
use rjava_runtime::{Thread, gc, vm};
use std::fs::File;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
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

/// Returns the file's size. Only its owner may read it, since a heap holds secrets.
pub fn dump(t: &mut Thread, path: &Path, options: Options) -> io::Result<u64> {
    let mut opening = File::options();
    opening
        .write(true)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW)
        .create(true)
        .truncate(true)
        .create_new(!options.overwrite);
    let mut file = t.blocking(|| opening.open(path))?;
    if options.live_only {
        gc::collect_fully(t, "Heap Dump Initiated GC");
    }
    match options.compression {
        None => write(t, &mut file)?,
        Some(level) => {
            let mut encoder = GzEncoder::new(&mut file, Compression::new(level as u32));
            write(t, &mut encoder).and_then(|()| encoder.try_finish())?;
        }
    }
    Ok(file.metadata()?.len())
}

fn write(t: &mut Thread, out: &mut dyn Write) -> io::Result<()> {
    let mut records = Records::new(out);
    let world = t.stop_the_world();
    contents::write(t, &world, &mut records);
    drop(world);
    records.finish()
}

/// Returns what jcmd and jmap print.
pub(crate) fn dump_and_describe(t: &mut Thread, path: &str, options: Options) -> String {
    announcement(path.as_ref()) + &outcome(t, path.as_ref(), options)
}

/// `-XX:+HeapDumpOnOutOfMemoryError`.
pub(crate) fn dump_on_exhaustion(t: &mut Thread) {
    let chosen = PathBuf::from(crate::with_pid(&vm().options.flags.heap_dump_path.get()));
    let is_folder = chosen == Path::new("") || chosen.is_dir();
    let path = if is_folder { chosen.join(crate::with_pid("java_pid%p.hprof")) } else { chosen };
    rjava_runtime::print(announcement(&path).as_bytes());
    rjava_runtime::print(outcome(t, &path, Options::default()).as_bytes());
}

fn announcement(path: &Path) -> String {
    format!("Dumping heap to {} ...\n", path.display())
}

fn outcome(t: &mut Thread, path: &Path, options: Options) -> String {
    let started = Instant::now();
    match dump(t, path, options) {
        Ok(bytes) => format!("Heap dump file created [{bytes} bytes in {:.3} secs]\n", started.elapsed().as_secs_f64()),
        Err(error) => {
            let reason = error.to_string();
            format!("Unable to create {}: {}\n", path.display(), reason.split(" (os error").next().unwrap_or_default())
        }
    }
}
