//! The heap dumps that flags ask for. They share `-XX:HeapDumpPath`, and are numbered from the second on.

use super::{Options, announcement, create_private, dump, summary, write_to};
use rjava_runtime::threads::World;
use rjava_runtime::{Thread, print, vm};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Instant;

/// `-XX:+HeapDumpOnOutOfMemoryError`.
pub(crate) fn on_exhaustion(t: &mut Thread) {
    let (path, compression) = next_file();
    t.blocking(|| print(announcement(&path).as_bytes()));
    let started = Instant::now();
    let outcome = dump(t, &path, Options { compression, ..Options::default() });
    t.blocking(|| print(summary(&path, &outcome, started).as_bytes()));
}

/// `-XX:+HeapDumpBeforeFullGC` and `-XX:+HeapDumpAfterFullGC`.
pub fn at_full_collection(t: &Thread, world: &World) {
    static WANTED: AtomicU32 = AtomicU32::new(0);
    let limit = vm().options.flags.full_gc_heap_dump_limit.get();
    if WANTED.fetch_update(SeqCst, SeqCst, |count| (limit == 0 || count < limit).then_some(count + 1)).is_err() {
        return;
    }
    let (path, compression) = next_file();
    print(announcement(&path).as_bytes());
    let started = Instant::now();
    let outcome = create_private(&path, false).and_then(|file| write_to(file, compression, t, world));
    outcome.iter().flat_map(|written| &written.warnings).for_each(|line| rjava_runtime::errors::complain(line));
    print(summary(&path, &outcome, started).as_bytes());
}

/// With the level of its compression.
fn next_file() -> (PathBuf, Option<i64>) {
    static WRITTEN: AtomicU32 = AtomicU32::new(0);
    let flags = &vm().options.flags;
    let compression = Some(flags.heap_dump_gzip_level.get().0.into()).filter(|&level| level != 0);
    let mut path = crate::path_with_pid(&flags.heap_dump_path.get());
    if path.as_os_str().is_empty() || path.is_dir() {
        path.push(crate::with_pid(if compression.is_some() { "java_pid%p.hprof.gz" } else { "java_pid%p.hprof" }));
    }
    match WRITTEN.fetch_add(1, SeqCst) {
        0 => {}
        number => path.as_mut_os_string().push(format!(".{number}")),
    }
    (path, compression)
}
