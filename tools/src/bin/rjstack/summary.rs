//! A whole dump on one screen, the most alarming part first.

use std::collections::HashSet;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use attach_protocol::dump::LockAction;
use rjava_tools::cli::Output;
use rjava_tools::display::{counted, duration};
use rjava_tools::threads::contention::{self, Queue, grouped};
use rjava_tools::threads::describe::{self, quoted};
use rjava_tools::threads::{Observed, Snapshot, place};

use crate::views::heading;

const NAMES_SHOWN: usize = 3;
const OWNERS_SHOWN: usize = 10;

pub fn write(snapshot: &Snapshot, shown: &[&Observed], depth: usize, out: &mut Output) -> Result<()> {
    let java: Vec<_> = shown.iter().copied().filter(|thread| thread.is_java).collect();
    let states = grouped(java.iter(), |thread| describe::state(thread));
    let counts: Vec<_> = states.iter().map(|group| format!("{} {}", group.len(), describe::state(group[0]))).collect();
    writeln!(out, "{}\n{}: {}\n", heading(snapshot), counted(java.len(), "Java thread"), counts.join(", "))?;
    write_deadlocks(snapshot, &java, out)?;
    write_owners(snapshot, &java, out)?;
    write_stacks(&java, depth, out)
}

/// Those that one of `shown` is part of.
pub fn write_deadlocks(snapshot: &Snapshot, shown: &[&Observed], out: &mut Output) -> Result<()> {
    let keys: HashSet<_> = shown.iter().map(|thread| thread.key()).collect();
    for deadlock in &snapshot.deadlocks {
        if !deadlock.cycle.iter().any(|link| keys.contains(&(link.thread.id, link.thread.nid))) {
            continue;
        }
        writeln!(out, "Deadlock of {}:", counted(deadlock.cycle.len(), "thread"))?;
        for link in &deadlock.cycle {
            let (name, lock, owner) = (quoted(&link.thread.name), describe::lock(&link.lock), quoted(&link.owner.name));
            writeln!(out, "  {name} wants {lock}, held by {owner}")?;
            let thread = snapshot.threads.iter().find(|thread| thread.key() == (link.thread.id, link.thread.nid));
            if let Some(location) = thread.and_then(|thread| describe::location(&thread.frames)) {
                writeln!(out, "      {location}")?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_owners(snapshot: &Snapshot, java: &[&Observed], out: &mut Output) -> Result<()> {
    let (owners, ownerless) = (contention::owners(snapshot, java), contention::ownerless(java));
    if owners.is_empty() && ownerless.is_empty() {
        return Ok(());
    }
    writeln!(out, "Lock owners:")?;
    for owner in owners.iter().take(OWNERS_SHOWN) {
        let doing =
            owner.thread.map_or_else(|| "is not in the dump".into(), |thread| format!("is {}", one_line(thread)));
        writeln!(out, "  {} holds up {} and {doing}", quoted(&owner.reference.name), counted(owner.held_up, "thread"))?;
        for queue in &owner.queues {
            writeln!(out, "      {}", queue_line(queue))?;
        }
    }
    if owners.len() > OWNERS_SHOWN {
        writeln!(out, "  and {} more, none of which holds up more threads", owners.len() - OWNERS_SHOWN)?;
    }
    for queue in &ownerless {
        let was_not_asked = queue.lock.action == LockAction::Parking && queue.waiters[0].synchronizers.is_none();
        let why = if was_not_asked {
            "a dump with -l names an exclusive owner"
        } else {
            "no thread shows as its owner, which may be a virtual one"
        };
        writeln!(out, "  {}; {why}", queue_line(queue))?;
    }
    Ok(writeln!(out)?)
}

fn write_stacks(java: &[&Observed], depth: usize, out: &mut Output) -> Result<()> {
    let (stackless, stacked): (Vec<&Observed>, Vec<_>) = java.iter().partition(|thread| thread.frames.is_empty());
    let groups =
        grouped(stacked.into_iter(), |thread| (thread.state, thread.frames.iter().map(place).collect::<Vec<_>>()));
    let (crowds, mut loners): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| group.len() > 1);
    for crowd in &crowds {
        let unmoved = crowd.iter().filter(|thread| thread.unmoved_dumps > 0).count();
        let unmoved = if unmoved > 0 { format!(", {unmoved} not moved") } else { String::new() };
        let (size, state) = (crowd.len(), describe::state(crowd[0]));
        writeln!(out, "{size} threads {state}{}{unmoved}: {}", longest_wait(crowd), names(crowd))?;
        for line in describe::short_stack(&crowd[0].frames, depth) {
            writeln!(out, "      {line}")?;
        }
        writeln!(out)?;
    }
    if loners.is_empty() && stackless.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", if crowds.is_empty() { "Threads:" } else { "Other threads:" })?;
    loners.sort_by_key(|alone| (describe::own_frame(&alone[0].frames).is_none(), alone[0].state));
    for alone in loners {
        writeln!(out, "  {} {}", quoted(&alone[0].name), one_line(alone[0]))?;
    }
    if !stackless.is_empty() {
        writeln!(out, "  {} without a Java stack: {}", stackless.len(), names(&stackless))?;
    }
    Ok(writeln!(out)?)
}

fn one_line(thread: &Observed) -> String {
    let stillness = describe::stillness(thread).map(|mark| format!("({mark})"));
    let parts = [Some(describe::timed_state(thread)), describe::location(&thread.frames), stillness];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn queue_line(queue: &Queue<'_>) -> String {
    format!("{} waiting{} for {}", queue.waiters.len(), longest_wait(&queue.waiters), describe::lock(queue.lock))
}

fn longest_wait(threads: &[&Observed]) -> String {
    let longest = threads.iter().filter_map(|thread| thread.waiting_ms).max();
    longest.map(|ms| format!(" (up to {})", duration(Duration::from_millis(ms)))).unwrap_or_default()
}

fn names(threads: &[&Observed]) -> String {
    let names: Vec<_> = threads.iter().take(NAMES_SHOWN).map(|thread| quoted(&thread.name)).collect();
    let more =
        if threads.len() > NAMES_SHOWN { format!(" and {} more", threads.len() - NAMES_SHOWN) } else { String::new() };
    names.join(", ") + &more
}
