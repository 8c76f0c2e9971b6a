//! JDK 8's GC log, which has flags in place of tags, and a file of its own.

use super::collections::Start;
use super::heap;
use crate::gc::{self, Collection, CollectionKind};
use crate::{VM_VERSION, errors, vm};
use rjava_heap::CycleReport;
use rjava_locks::{Mutex, rank};
use rjava_log::{ISO_8601, RingFile, Zone, format_time};
use rjava_options::log::LogOption;
use rjava_options::{Flags, OptionError, Origin};
use std::time::{Duration, SystemTime};

const LEAST_FILE_BYTES: u64 = 8 << 10;

/// Without one, the log goes to standard output.
static FILE: Mutex<rank::Leaf, Option<RingFile>> = Mutex::new(None);

/// What `-Xloggc` turns on, unless the user has decided.
pub(super) fn imply_flags(flags: &mut Flags) -> Result<(), OptionError> {
    for name in ["PrintGC", "PrintGCTimeStamps"] {
        if flags.get(name).is_some_and(|flag| flag.origin == Origin::Default) {
            flags.apply(&format!("+{name}"), Origin::CommandLine)?;
        }
    }
    Ok(())
}

/// As on JDK 8, a file that cannot be opened is worth only a warning.
pub(super) fn open() {
    let (options, flags) = (&vm().options, &vm().options.flags);
    let name = options.logs.iter().rev().find_map(|option| match option {
        LogOption::GcFile(name) => Some(name),
        _ => None,
    });
    let warn = |problem: &str| errors::complain(&format!("rjava: warning: {problem}"));
    let count = if flags.use_gc_log_file_rotation { flags.number_of_gc_log_files } else { 0 };
    if flags.use_gc_log_file_rotation && (name.is_none() || count == 0) {
        warn("GC log rotation is turned off, since it needs -Xloggc:<file> and -XX:NumberOfGCLogFiles=<count>");
    }
    let Some(name) = name else { return };
    let size = if flags.gc_log_file_size == 0 { 0 } else { flags.gc_log_file_size.max(LEAST_FILE_BYTES) };
    match RingFile::open(name, count, size, header()) {
        Ok(file) => *FILE.lock() = Some(file),
        Err(problem) => warn(&problem),
    }
}

fn header() -> String {
    let flags = vm().options.flags.chosen();
    let (version, memory) = (&vm().jdk.release().java_version, super::memory() >> 10);
    // Readers know the first line by its first word.
    format!(
        "OpenJDK {version} library on rjava {VM_VERSION}\nMemory: 4k page, physical {memory}k\nCommandLine flags: {flags}"
    )
}

/// `jcmd GC.rotate_log`. False if there is no rotation.
pub fn rotate() -> bool {
    FILE.lock().as_mut().is_some_and(RingFile::rotate)
}

pub(super) fn write(record: &str) {
    let is_written = FILE.lock().as_mut().map(|file| file.write(record)).is_some();
    if !is_written {
        crate::print(record.as_bytes());
    }
}

pub(super) fn write_stamped(line: &str) {
    write(&format!("{}{line}\n", stamp(Duration::ZERO)));
}

pub(super) fn tells_of_collections() -> bool {
    let flags = &vm().options.flags;
    flags.print_gc.get() || flags.print_gc_details.get() || flags.print_heap_at_gc || flags.print_tenuring_distribution
}

pub(super) fn collected(collection: &Collection) {
    let (flags, Some(start)) = (&vm().options.flags, Start::of(collection)) else { return };
    let mut record;
    if flags.print_gc_details.get() {
        record = in_detail(collection, start);
    } else if flags.print_gc.get() {
        let whole = heap::change(heap::whole(collection.before), heap::whole(collection.after));
        record = format!("{}{} {whole}, {}]\n", title(collection), threshold(collection), seconds(collection));
    } else {
        record = threshold(collection);
    }
    if flags.print_heap_at_gc {
        let (all, full) = (collection.number + 1, gc::totals(&[CollectionKind::Full]).count);
        let before = heap::describe(collection.before, start.metadata_bytes);
        let after = heap::describe(collection.after, crate::meta::budget::used_bytes());
        record = format!(
            "{{Heap before GC invocations={all} (full {full}):\n{before}{record}\
             Heap after GC invocations={all} (full {full}):\n{after}}}\n"
        );
    }
    if !record.is_empty() {
        write(&record);
    }
}

/// Readers would take any collector's form of this line for a sign of that collector. They skip one that starts so.
pub(super) fn cycle_ended(report: &CycleReport) {
    let flags = &vm().options.flags;
    if flags.print_gc.get() || flags.print_gc_details.get() {
        let [before, after] = [report.used_before, report.used_after].map(|bytes| bytes >> 10);
        let seconds = report.started.elapsed().as_secs_f64();
        write(&format!("Finished concurrent cycle in {seconds:.7} secs, old generation from {before}K to {after}K\n"));
    }
}

fn in_detail(collection: &Collection, start: Start) -> String {
    let Collection { before, after, duration, .. } = *collection;
    let (whole, seconds) = (heap::change(heap::whole(before), heap::whole(after)), seconds(collection));
    let young = heap::change(heap::young(before), heap::young(after));
    let sizes = if collection.is_full() {
        let (old, metadata) = (heap::change(before.old, after.old), heap::metadata_change(start.metadata_bytes));
        format!("[PSYoungGen: {young}] [ParOldGen: {old}] {whole}, [Metaspace: {metadata}]")
    } else {
        format!("[PSYoungGen: {young}] {whole}")
    };
    let ([user, system], real) = (start.processor_seconds().unwrap_or_default(), duration.as_secs_f64());
    let times = format!("[Times: user={user:.2} sys={system:.2}, real={real:.2} secs]");
    format!("{}{}{sizes}, {seconds}] {times} \n", title(collection), threshold(collection))
}

fn title(collection: &Collection) -> String {
    let kind = if collection.is_full() { "Full GC" } else { "GC" };
    let cause = if vm().options.flags.print_gc_cause { format!("({}) ", collection.cause) } else { String::new() };
    let id = if vm().options.flags.print_gc_id.get() { format!("#{}: ", collection.number) } else { String::new() };
    format!("{}{id}[{kind} {cause}", stamp(collection.started.elapsed()))
}

fn threshold(collection: &Collection) -> String {
    if collection.is_full() || !vm().options.flags.print_tenuring_distribution {
        return String::new();
    }
    format!("\n{}\n", heap::describe_threshold(collection.after, "max"))
}

fn seconds(collection: &Collection) -> String {
    format!("{:.7} secs", collection.duration.as_secs_f64())
}

/// For a moment that long ago.
fn stamp(ago: Duration) -> String {
    let mut stamp = String::new();
    if vm().options.flags.print_gc_date_stamps.get() {
        stamp = format_time(SystemTime::now() - ago, Zone::Local, ISO_8601) + ": ";
    }
    if vm().options.flags.print_gc_time_stamps.get() {
        stamp += &format!("{:.3}: ", rjava_log::uptime().saturating_sub(ago).as_secs_f64());
    }
    stamp
}

pub(super) fn end() {
    if vm().options.flags.print_gc_details.get() {
        write(&heap::describe_now());
    }
}
