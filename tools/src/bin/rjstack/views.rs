//! The views that list threads one by one.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use attach_protocol::dump::{DumpOptions, SCHEMA_VERSION, Thread};
use rjava_tools::cli::Output;
use rjava_tools::display::{duration, inert_json, or_dash, printable};
use rjava_tools::threads::{Observed, Snapshot, describe};
use serde::Serialize;

use crate::summary;

/// Threads in the classic form, with our remarks between the state and the stack.
pub fn stacks(snapshot: &Snapshot, shown: &[&Observed], with_heading: bool, out: &mut Output) -> Result<()> {
    if with_heading {
        writeln!(out, "{}\n", heading(snapshot))?;
    }
    for observed in shown {
        let mut thread = Thread { name: printable(&observed.name).into_owned(), ..observed.thread.clone() };
        thread.notes.extend(remarks(snapshot, observed));
        for line in thread.to_text(DumpOptions { synchronizers: true, extended: true, virtual_threads: true }).lines() {
            let (indent, rest) = line.split_at(usize::from(line.starts_with('\t')));
            writeln!(out, "{indent}{}", printable(rest))?;
        }
    }
    if with_heading {
        summary::write_deadlocks(snapshot, shown, out)?;
    }
    Ok(())
}

pub fn top(snapshot: &Snapshot, shown: &[&Observed], out: &mut Output) -> Result<()> {
    let window = snapshot.cpu_window_ms.map(|ms| format!("over {}", duration(Duration::from_millis(ms))));
    let window = window.unwrap_or_else(|| "since each thread started".into());
    writeln!(out, "{}\nCPU {window}; 100% is one core\n", heading(snapshot))?;
    for thread in shown {
        let (share, name, state) =
            (describe::share(thread), describe::quoted(&thread.name), describe::timed_state(thread));
        writeln!(out, "{share} {name} tid {} {state}", or_dash(thread.tid().map(|tid| tid.0)))?;
        for remark in waiting_remarks(thread) {
            writeln!(out, "   {remark}")?;
        }
        for line in describe::full_stack(&thread.frames) {
            writeln!(out, "\t{line}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn json(snapshot: &Snapshot, shown: &[&Observed], out: &mut Output) -> Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        schema_version: u32,
        #[serde(flatten)]
        snapshot: &'a Snapshot,
        threads: Vec<&'a Observed>,
        vm_threads: Vec<&'a Observed>,
    }
    let (threads, vm_threads) = shown.iter().partition(|thread| thread.is_java);
    let document = Document { schema_version: SCHEMA_VERSION, snapshot, threads, vm_threads };
    Ok(writeln!(out, "{}", inert_json(&serde_json::to_string(&document)?))?)
}

/// When and of what the dump was taken.
pub fn heading(snapshot: &Snapshot) -> String {
    let parts = [
        snapshot.time.clone(),
        snapshot.pid.map(|pid| format!("pid {pid}")),
        snapshot.vm.as_ref().map(|vm| format!("{} {}", vm.name, vm.version)),
        snapshot.truncated.then(|| "(cut off)".into()),
        Some(snapshot.omitted_virtual_threads)
            .filter(|&count| count > 0)
            .map(|count| format!("({count} more virtual threads not shown)")),
    ];
    printable(&parts.into_iter().flatten().collect::<Vec<_>>().join("  ")).into_owned()
}

fn remarks(snapshot: &Snapshot, thread: &Observed) -> impl Iterator<Item = String> {
    let outer_id = thread.host_tid.filter(|&id| Some(id) != thread.nid).map(|id| format!("tid {} on the host", id.0));
    let is_first =
        snapshot.pid.is_some_and(|pid| !thread.is_java && thread.host_tid.is_some_and(|id| id.0 == u64::from(pid.0)));
    let launcher = is_first.then(|| "the launcher's thread, to which top -H may add the CPU of all others".into());
    outer_id.into_iter().chain(launcher).chain(waiting_remarks(thread))
}

fn waiting_remarks(thread: &Observed) -> impl Iterator<Item = String> + use<> {
    let owner = thread.blocked_by.as_ref().map(|owner| format!("held up by {}", describe::quoted(&owner.name)));
    let carried = thread.mounted.as_ref().map(|mounted| &mounted.thread.name).filter(|name| !name.is_empty());
    let carried = carried.map(|name| format!("carries {}", describe::quoted(name)));
    carried.into_iter().chain(owner).chain(describe::stillness(thread))
}
