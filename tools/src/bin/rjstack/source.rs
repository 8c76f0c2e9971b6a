//! Where snapshots come from, and when. The views are the same for a running VM and for a file.

use std::num::NonZeroUsize;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use rjava_tools::process::RunState;
use rjava_tools::threads::live::{Inspector, KernelThreads};
use rjava_tools::threads::saved::SavedDumps;
use rjava_tools::threads::{Observed, Snapshot};

pub struct Pace {
    pub interval: Duration,
    pub count: Option<NonZeroUsize>,
    pub duration: Option<Duration>,
    /// How long to measure CPU before the first dump.
    pub warm_up: Option<Duration>,
    /// Whether to read the kernel's clock of every thread at each dump.
    pub measures_cpu: bool,
}

pub struct Source {
    origin: Origin,
    remaining: usize,
}

enum Origin {
    Saved(Box<SavedDumps>),
    Live(Box<Live>),
}

struct Live {
    inspector: Inspector,
    pace: Pace,
    started: Instant,
    due: Instant,
    clocks: Option<KernelThreads>,
}

impl Source {
    pub fn saved(dumps: SavedDumps, count: Option<NonZeroUsize>) -> Self {
        Self { origin: Origin::Saved(Box::new(dumps)), remaining: count.map_or(usize::MAX, NonZeroUsize::get) }
    }

    pub fn live(inspector: Inspector, pace: Pace) -> Result<Self> {
        let clocks = pace.warm_up.map(|_| inspector.greet().map(|()| inspector.kernel_threads())).transpose()?;
        let (started, remaining) = (Instant::now(), pace.count.map_or(usize::MAX, NonZeroUsize::get));
        let due = started + pace.warm_up.unwrap_or_default();
        Ok(Self { origin: Origin::Live(Box::new(Live { inspector, pace, started, due, clocks })), remaining })
    }

    pub fn next(&mut self, previous: Option<&Snapshot>) -> Result<Option<Snapshot>> {
        let Some(remaining) = self.remaining.checked_sub(1) else { return Ok(None) };
        self.remaining = remaining;
        match &mut self.origin {
            Origin::Saved(dumps) => Ok(dumps.next_dump()?.map(|dump| Snapshot::new(dump, previous))),
            Origin::Live(live) => live.next(previous),
        }
    }

    /// The time that has passed and the time that is planned, for a running VM.
    pub fn progress(&self) -> Option<(Duration, Option<Duration>)> {
        match &self.origin {
            Origin::Saved(_) => None,
            Origin::Live(live) => Some((live.started.elapsed(), live.pace.duration)),
        }
    }

    /// Whether a thread in a native method is working. A dump calls it RUNNABLE even if it waits for input.
    pub fn is_working(&self, thread: &Observed) -> bool {
        match &self.origin {
            Origin::Saved(_) => thread.cpu_percent.is_none_or(|percent| percent >= 10.0),
            Origin::Live(live) => {
                let stat = thread.host_tid.and_then(|id| live.inspector.jvm.process.thread_stat(id));
                stat.is_some_and(|stat| stat.state == RunState::Running)
            }
        }
    }
}

impl Live {
    fn next(&mut self, previous: Option<&Snapshot>) -> Result<Option<Snapshot>> {
        if previous.is_some() && self.pace.duration.is_some_and(|duration| self.due > self.started + duration) {
            return Ok(None);
        }
        sleep(self.due.saturating_duration_since(Instant::now()));
        // Before the dump, so that its cost is not counted.
        let clocks = self.pace.measures_cpu.then(|| self.inspector.kernel_threads());
        let asked = Instant::now();
        let dump = self.inspector.dump()?;
        // However slow dumps are, the VM gets at least half of the time for itself.
        self.due = (self.due + self.pace.interval).max(Instant::now() + asked.elapsed());
        let snapshot = match &clocks {
            Some(now) => self.inspector.snapshot(dump, previous, self.clocks.as_ref(), now),
            None => Snapshot { pid: Some(self.inspector.jvm.process.pid), ..Snapshot::new(dump, None) },
        };
        self.clocks = clocks;
        Ok(Some(snapshot))
    }
}
