//! Takes dumps of a running JVM and joins them with what the kernel knows of its threads.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use attach_protocol::dump::{DumpOptions, NativeId, Thread, ThreadDump};
use attach_protocol::wire::{self, Request};

use super::{Snapshot, percent};
use crate::attach::Client;
use crate::jvm::{Jvm, VmKind};
use crate::process::{Process, Stat};

pub struct Inspector {
    pub jvm: Jvm,
    pub options: DumpOptions,
    timeout: Duration,
}

/// Each thread's own `stat`. The process's `stat` would give its first thread the time of all.
pub struct KernelThreads {
    taken: Instant,
    stats: HashMap<NativeId, Stat>,
}

impl Inspector {
    pub fn new(process: Process, options: DumpOptions, timeout: Duration) -> Result<Self> {
        let jvm = Jvm::new(process)?;
        ensure!(
            !options.virtual_threads || jvm.kind == VmKind::Rjava,
            "only rjava lists unmounted virtual threads in a dump, and {0} is another VM\n  \
             try: rjcmd {0} Thread.dump_to_file FILE, from JDK 21 on",
            jvm.process.pid
        );
        Ok(Self { jvm, options, timeout })
    }

    /// Fails now if a dump would, without pausing the VM.
    pub fn greet(&self) -> Result<()> {
        self.client().send(&Request::new("getversion", [])).map(drop)
    }

    /// The dump, with each thread's `host_tid`.
    pub fn dump(&self) -> Result<ThreadDump> {
        let (process, argument) = (&self.jvm.process, self.options.to_argument());
        let unreadable = || format!("cannot understand the thread dump of {0}\n  try: rjstack {0}", process.pid);
        let mut dump = if self.jvm.kind == VmKind::Rjava {
            let json = self.client().output(&Request::new(wire::THREAD_DUMP_JSON, [&argument]))?;
            ThreadDump::from_json(&json).with_context(unreadable)?
        } else {
            let text = self.client().thread_dump(self.options)?;
            ThreadDump::from_text(&text).with_context(unreadable)?
        };
        let host_ids = process.has_own_ids().then(|| {
            let pair = |id| Some((process.inner_thread_id(id)?, id));
            process.thread_ids().into_iter().filter_map(pair).collect::<HashMap<_, _>>()
        });
        for thread in dump.threads.iter_mut().chain(&mut dump.vm_threads) {
            thread.host_tid = host_ids.as_ref().map_or(thread.nid, |ids| ids.get(&thread.nid?).copied());
        }
        Ok(dump)
    }

    pub fn kernel_threads(&self) -> KernelThreads {
        let process = &self.jvm.process;
        let stats = process.thread_ids().into_iter().filter_map(|id| Some((id, process.thread_stat(id)?)));
        KernelThreads { taken: Instant::now(), stats: stats.collect() }
    }

    /// Completes `dump` with the threads that only the kernel knows, and with CPU shares since `since`.
    pub fn snapshot(
        &self,
        mut dump: ThreadDump,
        previous: Option<&Snapshot>,
        since: Option<&KernelThreads>,
        now: &KernelThreads,
    ) -> Snapshot {
        let known: HashSet<_> = dump.threads.iter().chain(&dump.vm_threads).filter_map(|it| it.host_tid).collect();
        let mut unknown: Vec<_> = now.stats.iter().filter(|(id, _)| !known.contains(id)).collect();
        unknown.sort_by_key(|&(id, _)| id);
        dump.vm_threads.extend(unknown.into_iter().map(|(&id, stat)| Thread {
            name: stat.name.clone(),
            nid: self.jvm.process.inner_thread_id(id),
            host_tid: Some(id),
            status: "native".into(),
            ..Thread::default()
        }));
        // HotSpot 8 tells no times.
        for thread in dump.threads.iter_mut().chain(&mut dump.vm_threads).filter(|thread| thread.cpu_ms.is_none()) {
            if let Some(stat) = thread.host_tid.and_then(|id| now.stats.get(&id)) {
                (thread.cpu_ms, thread.elapsed_ms) = (Some(millis(stat.cpu)), Some(millis(stat.uptime())));
            }
        }
        let mut snapshot = Snapshot { pid: Some(self.jvm.process.pid), ..Snapshot::new(dump, previous) };
        if let Some(since) = since {
            let window = now.taken - since.taken;
            snapshot.cpu_window_ms = Some(window.as_millis() as u64);
            for thread in &mut snapshot.threads {
                let cpu = |threads: &KernelThreads| Some(threads.stats.get(&thread.host_tid?)?.cpu);
                let used = cpu(now).map(|now| now.saturating_sub(cpu(since).unwrap_or_default()));
                thread.cpu_percent = used.map(|used| percent(millis(used), millis(window)));
            }
        }
        snapshot
    }

    fn client(&self) -> Client<'_> {
        Client::new(&self.jvm.process, self.timeout)
    }
}

fn millis(time: Duration) -> f64 {
    time.as_millis() as f64
}
