//! Measures. The list of JVMs comes from perf data and `/proc`; only the JVM in focus is attached to.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use attach_protocol::dump::{DumpOptions, ThreadDump};
use rjava_tools::discovery::{self, Listed, Scope};
use rjava_tools::jvm::Jvm;
use rjava_tools::process::{Pid, Process};
use rjava_tools::threads::Snapshot;
use rjava_tools::threads::live::{Inspector, KernelThreads};
use rjava_tools::vitals::Vitals;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Focus {
    /// `None` for the list of JVMs.
    pub pid: Option<Pid>,
    pub locks: bool,
}

pub enum Sample {
    /// The busiest first.
    Jvms(Vec<Load>),
    /// With a `problem` there is no dump, and the threads are as the kernel knows them.
    Threads {
        load: Box<Load>,
        snapshot: Box<Snapshot>,
        problem: Option<String>,
    },
    Failed(String),
}

/// The shares are of the time since the last sample, or at first since the VM started.
pub struct Load {
    pub vitals: Vitals,
    pub cpu_percent: f64,
    pub gc_percent: Option<f64>,
}

pub struct Sampler {
    timeout: Duration,
    earlier: HashMap<Pid, (Instant, Vitals)>,
    watched: Option<Watched>,
}

struct Watched {
    inspector: Inspector,
    last: Option<(Snapshot, KernelThreads)>,
    /// A VM that has once failed to open its socket is not signalled again.
    refusal: Option<String>,
}

impl Sampler {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, earlier: HashMap::new(), watched: None }
    }

    pub fn sample(&mut self, focus: Focus) -> Sample {
        self.watched.take_if(|watched| Some(watched.inspector.jvm.process.pid) != focus.pid);
        let sample = match focus.pid {
            Some(pid) => self.threads(pid, focus.locks),
            None => self.jvms(),
        };
        sample.unwrap_or_else(|error| Sample::Failed(format!("{error:#}")))
    }

    fn jvms(&mut self) -> Result<Sample> {
        let mut loads: Vec<_> = discovery::list(Scope::All)?.iter().filter_map(|listed| self.load(listed)).collect();
        self.earlier.retain(|&pid, _| loads.iter().any(|load| load.vitals.pid == pid));
        loads.sort_by(|a, b| b.cpu_percent.total_cmp(&a.cpu_percent));
        Ok(Sample::Jvms(loads))
    }

    fn threads(&mut self, pid: Pid, locks: bool) -> Result<Sample> {
        let listed = Listed::new(Jvm::new(Process::open(pid)?)?);
        let load = Box::new(self.load(&listed).with_context(|| format!("{pid} has ended"))?);
        let watched = match &mut self.watched {
            Some(watched) => watched,
            empty => {
                let inspector = Inspector::new(listed.jvm.process, DumpOptions::default(), self.timeout)?;
                let refusal = inspector.greet().err().map(|error| format!("{error:#}"));
                empty.insert(Watched { inspector, last: None, refusal })
            }
        };
        watched.inspector.options.synchronizers = locks;
        let clocks = watched.inspector.kernel_threads();
        let dump =
            watched.refusal.clone().map_or_else(|| watched.inspector.dump().map_err(|it| format!("{it:#}")), Err);
        let (dump, problem) = dump.map_or_else(|problem| (ThreadDump::default(), Some(problem)), |dump| (dump, None));
        let (previous, since) = watched.last.as_ref().map(|(snapshot, clocks)| (snapshot, clocks)).unzip();
        let snapshot = watched.inspector.snapshot(dump, previous, since, &clocks);
        watched.last = Some((snapshot.clone(), clocks));
        Ok(Sample::Threads { load, snapshot: Box::new(snapshot), problem })
    }

    fn load(&mut self, listed: &Listed) -> Option<Load> {
        let vitals = Vitals::of(listed)?;
        let earlier = self.earlier.insert(vitals.pid, (Instant::now(), vitals.clone()));
        let (window_ms, cpu_before, gc_before) = match earlier {
            Some((taken, before)) => (taken.elapsed().as_millis() as u64, before.cpu_ms, before.gc_ms.unwrap_or(0)),
            None => (vitals.uptime_ms, 0, 0),
        };
        let share = |now: u64, before| now.saturating_sub(before) as f64 * 100.0 / window_ms.max(1) as f64;
        let gc_percent = vitals.gc_ms.map(|now| share(now, gc_before).min(100.0));
        Some(Load { cpu_percent: share(vitals.cpu_ms, cpu_before), gc_percent, vitals })
    }
}
