//! The few figures that say how a JVM is doing. They come from perf data and `/proc`, so reading them disturbs nothing.

use attach_protocol::perf::{PerfData, Value};
use serde::Serialize;

use crate::discovery::Listed;
use crate::display::{bytes, or_dash};
use crate::process::Pid;

/// The fields are those of `rjps --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Vitals {
    pub pid: Pid,
    pub inner_pid: Pid,
    pub user: String,
    pub container: Option<String>,
    pub name: String,
    pub main: String,
    pub arguments: String,
    pub vm_options: String,
    pub vm_flags: String,
    pub has_perf_data: bool,
    pub vm_name: Option<String>,
    pub java_version: Option<String>,
    pub uptime_ms: u64,
    pub cpu_ms: u64,
    pub resident_bytes: u64,
    pub kernel_threads: u64,
    pub java_threads: Option<u64>,
    pub heap_used_bytes: Option<u64>,
    pub heap_committed_bytes: Option<u64>,
    pub gc_count: Option<u64>,
    pub gc_ms: Option<u64>,
}

impl Vitals {
    /// `None` once the process has ended.
    pub fn of(listed: &Listed) -> Option<Self> {
        let (process, perf) = (&listed.jvm.process, listed.perf.as_ref());
        let stat = process.stat()?;
        let text = |name| Some(perf?.text(name)?.to_owned());
        let total = |start, end| sum(perf?, start, end);
        let ticks_per_ms = total("sun.os.hrt.frequency", "").map(|frequency| frequency / 1000);
        Some(Self {
            pid: process.pid,
            inner_pid: process.inner_pid,
            user: process.user_name(),
            container: process.container(),
            name: listed.short_name().to_owned(),
            main: listed.main().to_owned(),
            arguments: listed.arguments().to_owned(),
            vm_options: listed.vm_options.clone(),
            vm_flags: listed.flags().to_owned(),
            has_perf_data: perf.is_some(),
            vm_name: text("java.property.java.vm.name"),
            java_version: text("java.property.java.version"),
            uptime_ms: stat.uptime().as_millis() as u64,
            cpu_ms: stat.cpu.as_millis() as u64,
            resident_bytes: stat.resident_bytes,
            kernel_threads: stat.threads,
            java_threads: perf.and_then(|perf| perf.long("java.threads.live")?.try_into().ok()),
            heap_used_bytes: perf.and_then(heap_used),
            heap_committed_bytes: perf.and_then(heap_committed),
            gc_count: total("sun.gc.collector.", ".invocations"),
            gc_ms: total("sun.gc.collector.", ".time")
                .zip(ticks_per_ms)
                .and_then(|(ticks, rate)| ticks.checked_div(rate)),
        })
    }

    /// Used and committed.
    pub fn heap(&self) -> String {
        let both = self.heap_used_bytes.zip(self.heap_committed_bytes);
        or_dash(both.map(|(used, committed)| format!("{}/{}", bytes(used), bytes(committed))))
    }
}

fn heap_used(perf: &PerfData) -> Option<u64> {
    sum(perf, "sun.gc.generation.", ".used")
}

/// Of the old generation, not of its space: rjava gives that the size to which it may grow.
fn heap_committed(perf: &PerfData) -> Option<u64> {
    let parts = [sum(perf, "sun.gc.generation.0.space.", ".capacity"), sum(perf, "sun.gc.generation.1.capacity", "")];
    parts.into_iter().flatten().reduce(u64::saturating_add)
}

/// The total of the counters whose names start and end so; `None` if there are none.
fn sum(perf: &PerfData, start: &str, end: &str) -> Option<u64> {
    let values = perf.iter().filter_map(|(name, value)| match value {
        Value::Long(number) if name.starts_with(start) && name.ends_with(end) => u64::try_from(*number).ok(),
        _ => None,
    });
    values.reduce(u64::saturating_add)
}
