//! The rows that the screen and `--batch` share. Columns of free text come last, for the sake of awk.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use rjava_tools::display::{bytes, duration, or_dash, printable};
use rjava_tools::threads::describe::{self, quoted};
use rjava_tools::threads::{Observed, Snapshot, contention, sort_by_cpu};

use crate::sampler::Load;

pub const JVM_HEADING: [&str; 10] = ["PID", "USER", "CPU%", "GC%", "HEAP", "RSS", "THREADS", "UPTIME", "JDK", "NAME"];
pub const THREAD_HEADING: [&str; 6] = ["TID", "CPU%", "STATE", "BLOCKS", "NAME", "DOING"];

pub fn jvm_row(load: &Load) -> [String; 10] {
    let vitals = &load.vitals;
    [
        vitals.pid.to_string(),
        printable(&vitals.user).into_owned(),
        format!("{:.1}", load.cpu_percent),
        or_dash(load.gc_percent.map(|percent| format!("{percent:.1}"))),
        vitals.heap(),
        bytes(vitals.resident_bytes),
        or_dash(vitals.java_threads),
        duration(Duration::from_millis(vitals.uptime_ms)),
        or_dash(vitals.java_version.as_ref()),
        printable(&vitals.name).into_owned(),
    ]
}

/// The busiest first; among equals, those who hold up others and then those who are held up.
pub fn thread_rows(snapshot: &Snapshot) -> Vec<(&Observed, [String; 6])> {
    let mut threads: Vec<_> = snapshot.threads.iter().collect();
    let owners = contention::owners(snapshot, &threads);
    let held_up: HashMap<_, _> = owners.iter().filter_map(|it| Some((it.thread?.key(), it.held_up))).collect();
    let links = snapshot.deadlocks.iter().flat_map(|deadlock| &deadlock.cycle);
    let deadlocked: HashSet<_> = links.map(|link| (link.thread.id, link.thread.nid)).collect();
    threads.sort_by_key(|thread| std::cmp::Reverse((held_up.get(&thread.key()), thread.blocked_by.is_some())));
    sort_by_cpu(&mut threads);
    let cells = |thread: &Observed| {
        let doing = match &thread.blocked_by {
            Some(owner) if deadlocked.contains(&thread.key()) => format!("DEADLOCK with {}", quoted(&owner.name)),
            Some(owner) => format!("held up by {}", quoted(&owner.name)),
            None => describe::location(&thread.frames).unwrap_or_default(),
        };
        [
            or_dash(thread.tid().map(|tid| tid.0)),
            or_dash(thread.cpu_percent.map(|percent| format!("{percent:.1}"))),
            describe::state(thread).into(),
            or_dash(held_up.get(&thread.key())),
            printable(&thread.name).into_owned(),
            doing,
        ]
    };
    threads.into_iter().map(|thread| (thread, cells(thread))).collect()
}
