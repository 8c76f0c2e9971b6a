//! Threads as every view sees them: a dump, live or saved, and how each thread has changed since the one before.

pub mod contention;
pub mod describe;
pub mod live;
pub mod saved;

use std::collections::HashMap;
use std::ops::Deref;

use attach_protocol::dump::{Deadlock, Frame, JniReferences, NativeId, State, Thread, ThreadDump, ThreadId, VmInfo};
use serde::Serialize;

use crate::process::Pid;

/// The fields are those of `rjstack --json`: a [`ThreadDump`]'s, and what only a tool can know.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Snapshot {
    pub pid: Option<Pid>,
    pub time: Option<String>,
    pub vm: Option<VmInfo>,
    /// The time that `cpu_percent` is about; `None` for each thread's whole life.
    pub cpu_window_ms: Option<u64>,
    pub jni_references: Option<JniReferences>,
    pub truncated: bool,
    pub omitted_virtual_threads: u64,
    pub deadlocks: Vec<Deadlock>,
    #[serde(skip)]
    pub threads: Vec<Observed>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Observed {
    #[serde(flatten)]
    pub thread: Thread,
    /// Whether it runs Java code, as opposed to being the VM's or a library's.
    #[serde(skip)]
    pub is_java: bool,
    /// Of one core.
    pub cpu_percent: Option<f64>,
    /// The number of dumps directly before this one in which it was at the same place.
    pub unmoved_dumps: u32,
}

/// Identifies a thread from one dump to the next. Its name may change.
pub type ThreadKey = (Option<ThreadId>, Option<NativeId>);

impl Snapshot {
    pub fn new(dump: ThreadDump, previous: Option<&Self>) -> Self {
        let ThreadDump { time, vm, threads, omitted_virtual_threads, vm_threads, jni_references, deadlocks, truncated } =
            dump;
        let earlier: HashMap<_, _> = previous.iter().flat_map(|it| &it.threads).map(|it| (it.key(), it)).collect();
        let mut cpu_window_ms = None;
        let mut observe = |thread: Thread, is_java| {
            let before = earlier.get(&(thread.id, thread.nid)).copied();
            let recent = before.and_then(|before| usage_between(before, &thread));
            cpu_window_ms = cpu_window_ms.or(recent.map(|(_, elapsed)| elapsed as u64));
            let usage = recent.or(thread.cpu_ms.zip(thread.elapsed_ms));
            let unmoved = before.filter(|before| !has_moved(before, &thread));
            Observed {
                is_java,
                cpu_percent: usage.map(|(cpu, elapsed)| percent(cpu, elapsed)),
                unmoved_dumps: unmoved.map_or(0, |before| before.unmoved_dumps + 1),
                thread,
            }
        };
        let java = threads.into_iter().map(|thread| (thread, true));
        let all = java.chain(vm_threads.into_iter().map(|thread| (thread, false)));
        let threads = all.map(|(thread, is_java)| observe(thread, is_java)).collect();
        Self {
            pid: None,
            time,
            vm,
            cpu_window_ms,
            jni_references,
            truncated,
            omitted_virtual_threads,
            deadlocks,
            threads,
        }
    }
}

impl Observed {
    pub fn key(&self) -> ThreadKey {
        (self.id, self.nid)
    }

    /// Its id in `top -H`, as far as that is known.
    pub fn tid(&self) -> Option<NativeId> {
        self.host_tid.or(self.nid)
    }
}

impl Deref for Observed {
    type Target = Thread;

    fn deref(&self) -> &Thread {
        &self.thread
    }
}

/// The busiest first; among equals, Java threads first.
pub fn sort_by_cpu(threads: &mut [&Observed]) {
    let share = |thread: &Observed| thread.cpu_percent.unwrap_or(0.0);
    threads.sort_by(|a, b| share(b).total_cmp(&share(a)));
}

/// What makes two frames the same place. Addresses and tiers change while a thread stands still.
pub fn place(frame: &Frame) -> (&str, &str, Option<u32>) {
    (&frame.class, &frame.method, frame.line)
}

/// A thread can use one core at most; clock ticks may suggest more.
fn percent(cpu_ms: f64, elapsed_ms: f64) -> f64 {
    if elapsed_ms > 0.0 { (cpu_ms / elapsed_ms * 1000.0).round().clamp(0.0, 1000.0) / 10.0 } else { 0.0 }
}

/// CPU time and elapsed time, in milliseconds.
fn usage_between(before: &Thread, now: &Thread) -> Option<(f64, f64)> {
    Some((now.cpu_ms? - before.cpu_ms?, now.elapsed_ms? - before.elapsed_ms?)).filter(|&(_, elapsed)| elapsed > 0.0)
}

fn has_moved(before: &Thread, now: &Thread) -> bool {
    // A worker that is back in its queue has moved, and only its clocks show it.
    let is_waiting = matches!(now.state, Some(State::Waiting | State::TimedWaiting));
    let between = now.elapsed_ms.zip(before.elapsed_ms).map_or(0.0, |(now, before)| now - before);
    let has_worked = match now.waiting_ms.zip(before.waiting_ms) {
        // An unbroken wait grows by the time between the dumps, less what whole milliseconds cut off.
        Some((now, before)) => now as f64 + 1.0 < before as f64 + between,
        None => is_waiting && now.cpu_ms.zip(before.cpu_ms).is_some_and(|(now, before)| now > before),
    };
    let same_stack = before.frames.iter().map(place).eq(now.frames.iter().map(place));
    now.frames.is_empty() || before.state != now.state || !same_stack || has_worked
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A thread that is `age` old and has been parked for `wait`, both in milliseconds.
    fn parked(age: f64, wait: u64) -> Thread {
        Thread {
            state: Some(State::TimedWaiting),
            frames: vec![Frame::default()],
            elapsed_ms: Some(age),
            waiting_ms: Some(wait),
            ..Thread::default()
        }
    }

    #[test]
    fn a_new_wait_is_a_move_even_if_it_is_longer() {
        for wait in [0, 9, 10, 30, 499] {
            assert!(has_moved(&parked(1000.0, 10), &parked(1500.0, wait)), "{wait}");
        }
    }

    #[test]
    fn the_same_wait_is_no_move_however_it_is_rounded() {
        for (age, wait) in [(1500.0, 510), (1500.999, 510), (1500.001, 511), (1000.0, 10)] {
            assert!(!has_moved(&parked(1000.0, 10), &parked(age, wait)), "{age} {wait}");
        }
    }
}
