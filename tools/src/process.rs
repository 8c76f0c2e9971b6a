//! A process, as `/proc` shows it.
//!
//! A [`Process`] holds its `/proc` folder open and reads and signals through that descriptor, so it can never reach
//! another process that inherits the id. Names are arbitrary bytes (the kernel cuts them in mid-character), which is
//! why the few fields needed are picked out here, from lossily decoded text.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use attach_protocol::dump::NativeId;
use rustix::fs::{self, CWD, Dir, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::process::{Gid, Signal, Uid};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Pid(pub u32);

#[derive(Debug)]
pub struct Process {
    folder: OwnedFd,
    pub pid: Pid,
    /// Its id in its own namespace, after which its files are named.
    pub inner_pid: Pid,
    pub name: String,
    /// The effective ids.
    pub user: Uid,
    pub group: Gid,
}

/// The changing facts about a process or one of its threads.
#[derive(Clone, Debug)]
pub struct Stat {
    pub name: String,
    pub state: RunState,
    pub cpu: Duration,
    pub threads: u64,
    pub resident_bytes: u64,
    started_after_boot: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    Running,
    Asleep,
    /// By a signal or a debugger.
    Stopped,
    Ended,
}

impl Process {
    /// `id` may also be that of one of its threads.
    pub fn open(id: Pid) -> Result<Self> {
        let gone = || anyhow!("{id}: No such process\n  try: rjps");
        let folder = open_folder(CWD, &format!("/proc/{id}")).map_err(|_| gone())?;
        let status = read_text(&folder, "status").map_err(|_| gone())?;
        let number = |key, index| field(&status, key)?.split_whitespace().nth(index)?.parse().ok();
        let (pid, (user, group)) = (number("Tgid", 0).zip(number("Uid", 1).zip(number("Gid", 1))))
            .with_context(|| format!("cannot understand /proc/{id}/status"))?;
        if Pid(pid) != id {
            return Self::open(Pid(pid));
        }
        Ok(Self {
            folder,
            pid: id,
            inner_pid: innermost_id(&status).map_or(id, Pid),
            name: field(&status, "Name").unwrap_or_default().to_owned(),
            user: Uid::from_raw(user),
            group: Gid::from_raw(group),
        })
    }

    /// The ids of all processes that have several threads, as every JVM does. In ascending order.
    pub fn multithreaded() -> Result<Vec<Pid>> {
        let proc = open_folder(CWD, "/proc").context("cannot read /proc")?;
        // A `task` folder has two links and one for each thread.
        let has_threads = |id: &u32| {
            fs::statat(&proc, format!("{id}/task"), fs::AtFlags::empty()).is_ok_and(|task| task.st_nlink > 3)
        };
        Ok(numbered_entries(&proc)?.into_iter().filter(has_threads).map(Pid).collect())
    }

    /// A file in its `/proc` folder.
    pub fn read(&self, name: &str) -> io::Result<String> {
        read_text(&self.folder, name)
    }

    pub fn stat(&self) -> Option<Stat> {
        Stat::parse(&self.read("stat").ok()?)
    }

    /// The state of its first thread, which in a JVM lives as long as the process.
    pub fn run_state(&self) -> RunState {
        // The process's own `stat` would add up the times of all threads.
        self.thread_stat(NativeId(self.pid.0.into())).map_or(RunState::Ended, |stat| stat.state)
    }

    pub fn ends_within(&self, patience: Duration) -> bool {
        let start = Instant::now();
        while self.run_state() != RunState::Ended {
            if start.elapsed() > patience {
                return false;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        true
    }

    /// The ids of its threads, as our `top -H` shows them.
    pub fn thread_ids(&self) -> Vec<NativeId> {
        let ids = open_folder(&self.folder, "task").and_then(|tasks| numbered_entries(&tasks)).unwrap_or_default();
        ids.into_iter().map(|id| NativeId(id.into())).collect()
    }

    pub fn thread_stat(&self, id: NativeId) -> Option<Stat> {
        Stat::parse(&self.read(&format!("task/{}/stat", id.0)).ok()?)
    }

    /// The id that the thread has in its own namespace: a dump's `nid`.
    pub fn inner_thread_id(&self, id: NativeId) -> Option<NativeId> {
        Some(NativeId(innermost_id(&self.read(&format!("task/{}/status", id.0)).ok()?)?.into()))
    }

    /// Whether it is in a pid namespace below ours.
    pub fn has_own_ids(&self) -> bool {
        self.read("status").is_ok_and(|status| field(&status, "NSpid").is_some_and(|ids| ids.contains('\t')))
    }

    /// The short id of its container, or else the name of its pid namespace if that is not ours.
    pub fn container(&self) -> Option<String> {
        let cgroups = self.read("cgroup").unwrap_or_default();
        let id = cgroups.split(|c: char| !c.is_ascii_hexdigit()).rfind(|word| word.len() == 64);
        id.map(|id| id[..12].to_owned()).or_else(|| {
            let namespace = fs::readlinkat(&self.folder, "ns/pid", Vec::new()).ok().filter(|_| self.has_own_ids())?;
            Some(namespace.to_string_lossy().into_owned())
        })
    }

    pub fn user_name(&self) -> String {
        let id = self.user.as_raw();
        uzers::get_user_by_uid(id).map_or_else(|| id.to_string(), |user| user.name().to_string_lossy().into_owned())
    }

    /// Whether we are its owner or root.
    pub fn is_ours(&self) -> bool {
        let we = rustix::process::geteuid();
        we.is_root() || we == self.user
    }

    pub fn handles_quit(&self) -> bool {
        let status = self.read("status").unwrap_or_default();
        let caught = field(&status, "SigCgt").and_then(|mask| u64::from_str_radix(mask, 16).ok());
        caught.is_some_and(|mask| mask & 1 << (Signal::QUIT.as_raw() - 1) != 0)
    }

    pub(crate) fn send_quit(&self) -> io::Result<()> {
        Ok(rustix::process::pidfd_send_signal(&self.folder, Signal::QUIT)?)
    }

    /// Its `/tmp`, which in a container is not ours.
    pub fn temporary_folder(&self) -> io::Result<OwnedFd> {
        // The kernel hides the root of a program that has file capabilities, even from its owner.
        let root = open_folder(&self.folder, "root").or_else(|_| open_folder(CWD, "/"))?;
        match fs::openat(&root, "tmp", FOLDER | OFlags::NOFOLLOW, Mode::empty()) {
            // A link must not lead out of its root.
            Err(Errno::LOOP | Errno::NOTDIR) => {
                Ok(fs::openat2(&root, "tmp", FOLDER, Mode::empty(), ResolveFlags::IN_ROOT)?)
            }
            opened => Ok(opened?),
        }
    }

    pub fn working_folder(&self) -> io::Result<OwnedFd> {
        open_folder(&self.folder, "cwd")
    }
}

impl Stat {
    fn parse(line: &str) -> Option<Self> {
        let (name, rest) = line.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = rest.split_whitespace().collect();
        // Numbered as in proc_pid_stat(5), where the state is field 3.
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let time = |ticks: u64| Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second());
        Some(Self {
            name: name.to_owned(),
            state: match *fields.first()? {
                "R" => RunState::Running,
                "T" | "t" => RunState::Stopped,
                "Z" | "X" => RunState::Ended,
                _ => RunState::Asleep,
            },
            cpu: time(number(14)? + number(15)?),
            threads: number(20)?,
            started_after_boot: time(number(22)?),
            resident_bytes: number(24)? * rustix::param::page_size() as u64,
        })
    }

    pub fn uptime(&self) -> Duration {
        let now = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
        Duration::try_from(now).unwrap_or_default().saturating_sub(self.started_after_boot)
    }
}

impl fmt::Display for Pid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

fn open_folder(within: impl AsFd, path: &str) -> io::Result<OwnedFd> {
    Ok(fs::openat(within, path, FOLDER, Mode::empty())?)
}

fn numbered_entries(folder: &OwnedFd) -> io::Result<Vec<u32>> {
    Ok(Dir::read_from(folder)?.flatten().filter_map(|entry| entry.file_name().to_str().ok()?.parse().ok()).collect())
}

fn read_text(folder: &OwnedFd, name: &str) -> io::Result<String> {
    let file = File::from(fs::openat(folder, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?);
    let mut bytes = Vec::with_capacity(4096);
    (&file).read_to_end(&mut bytes)?;
    Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

fn field<'a>(status: &'a str, key: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(":\t"))
}

fn innermost_id(status: &str) -> Option<u32> {
    field(status, "NSpid")?.split_whitespace().next_back()?.parse().ok()
}
