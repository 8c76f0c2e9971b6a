//! A process, as `/proc` shows it.
//!
//! A [`Process`] holds its `/proc` folder open and reads and signals through that descriptor, so it can never reach
//! another process that inherits the id. Names, paths and arguments are arbitrary bytes (the kernel cuts a name in
//! mid-character), and `procfs` refuses a file that is not UTF-8. So it is given lossily decoded text to parse.

use std::fmt;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use attach_protocol::dump::NativeId;
use nix::dir::Dir;
use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, OpenHow, ResolveFlag, open, openat, openat2};
use nix::libc;
use nix::sys::stat::{Mode, fstatat};
use nix::time::ClockId;
use nix::unistd::{Gid, Uid, User, geteuid};
use procfs::process::{MMapPath, MemoryMaps, Status};
use procfs::{FromBufRead, ProcResult, ProcessCGroups};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Pid(pub u32);

#[derive(Debug)]
pub struct Process {
    folder: procfs::process::Process,
    pub pid: Pid,
    /// Its id in its own namespace, after which its files are named.
    pub inner_pid: Pid,
    /// The effective ids.
    pub user: Uid,
    pub group: Gid,
    has_own_ids: bool,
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
        let folder = procfs::process::Process::new(id.0.try_into().map_err(|_| gone())?).map_err(|_| gone())?;
        let status = read_text(&folder, "status").map_err(|_| gone())?;
        let status =
            Status::from_buf_read(status.as_bytes()).with_context(|| format!("cannot understand /proc/{id}/status"))?;
        let pid = Pid(status.tgid.cast_unsigned());
        if pid != id {
            return Self::open(pid);
        }
        Ok(Self {
            folder,
            pid,
            inner_pid: innermost_id(&status).map_or(pid, Pid),
            user: Uid::from_raw(status.euid),
            group: Gid::from_raw(status.egid),
            has_own_ids: status.nspid.is_some_and(|ids| ids.len() > 1),
        })
    }

    /// The ids of all processes that have several threads, as every JVM does. In ascending order.
    pub fn multithreaded() -> Result<Vec<Pid>> {
        let mut proc = Dir::open("/proc", FOLDER, Mode::empty()).context("cannot read /proc")?;
        let ids = numbered_entries(&mut proc);
        // A `task` folder has two links and one for each thread.
        let has_threads = |id: &u32| {
            fstatat(&proc, format!("{id}/task").as_str(), AtFlags::empty()).is_ok_and(|task| task.st_nlink > 3)
        };
        Ok(ids.into_iter().filter(has_threads).map(Pid).collect())
    }

    /// A file in its `/proc` folder.
    pub fn read(&self, name: &str) -> ProcResult<String> {
        read_text(&self.folder, name)
    }

    fn parse<T: FromBufRead>(&self, name: &str) -> Option<T> {
        T::from_buf_read(self.read(name).ok()?.as_bytes()).ok()
    }

    pub fn stat(&self) -> Option<Stat> {
        self.folder.stat().ok().map(Stat::from)
    }

    /// The mapped files whose paths contain one of `parts`. A deleted file's ends in ` (deleted)`.
    pub fn mapped_files(&self, parts: &[&str]) -> ProcResult<Vec<PathBuf>> {
        // A JVM has thousands of other lines, which are not worth parsing. `procfs` panics on some that name SYSV.
        let is_wanted = |line: &&str| {
            line.find('/')
                .is_some_and(|at| parts.iter().any(|part| line[at..].contains(part)) && !line.contains("/SYSV"))
        };
        let wanted: String = self.read("maps")?.split_inclusive('\n').filter(is_wanted).collect();
        let maps = MemoryMaps::from_buf_read(wanted.as_bytes())?;
        let path = |name| if let MMapPath::Path(path) = name { Some(path) } else { None };
        Ok(maps.into_iter().filter_map(|map| path(map.pathname)).collect())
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
        // The listing of `procfs` would open each one's folder.
        let tasks = self.open_folder("task").ok().and_then(|tasks| Dir::from_fd(tasks).ok());
        let ids = tasks.map(|mut tasks| numbered_entries(&mut tasks)).unwrap_or_default();
        ids.into_iter().map(|id| NativeId(id.into())).collect()
    }

    pub fn thread_stat(&self, id: NativeId) -> Option<Stat> {
        self.folder.read::<_, procfs::process::Stat>(format!("task/{}/stat", id.0)).ok().map(Stat::from)
    }

    /// The id that the thread has in its own namespace: a dump's `nid`.
    pub fn inner_thread_id(&self, id: NativeId) -> Option<NativeId> {
        Some(NativeId(innermost_id(&self.parse(&format!("task/{}/status", id.0))?)?.into()))
    }

    /// Whether it is in a pid namespace below ours.
    pub fn has_own_ids(&self) -> bool {
        self.has_own_ids
    }

    /// The short id of its container, or else the name of its pid namespace if that is not ours.
    pub fn container(&self) -> Option<String> {
        let groups = self.parse("cgroup").map_or(Vec::new(), |ProcessCGroups(groups)| groups);
        let mut words = groups.iter().flat_map(|group| group.pathname.split(|c: char| !c.is_ascii_hexdigit()));
        if let Some(id) = words.rfind(|word| word.len() == 64) {
            return Some(id[..12].to_owned());
        }
        if !self.has_own_ids {
            return None;
        }
        Some(format!("pid:[{}]", self.folder.open_relative("ns/pid").ok()?.metadata().ok()?.ino()))
    }

    pub fn user_name(&self) -> String {
        User::from_uid(self.user).ok().flatten().map_or_else(|| self.user.to_string(), |user| user.name)
    }

    /// Whether we are its owner or root.
    pub fn is_ours(&self) -> bool {
        let we = geteuid();
        we.is_root() || we == self.user
    }

    pub fn handles_quit(&self) -> bool {
        self.parse("status").is_some_and(|status: Status| status.sigcgt & 1 << (libc::SIGQUIT - 1) != 0)
    }

    #[expect(unsafe_code, reason = "nix lacks this system call")]
    pub(crate) fn send_quit(&self) -> io::Result<()> {
        let (folder, no_details) = (self.open_folder(".")?, std::ptr::null::<libc::siginfo_t>());
        // SAFETY: the call reads no memory of ours.
        let status =
            unsafe { libc::syscall(libc::SYS_pidfd_send_signal, folder.as_raw_fd(), libc::SIGQUIT, no_details, 0) };
        Ok(Errno::result(status).map(drop)?)
    }

    /// Its `/tmp`, which in a container is not ours.
    pub fn temporary_folder(&self) -> io::Result<OwnedFd> {
        // The kernel hides the root of a program that has file capabilities, even from its owner.
        let root = self.open_folder("root").or_else(|_| open("/", FOLDER, Mode::empty()))?;
        match openat(&root, "tmp", FOLDER | OFlag::O_NOFOLLOW, Mode::empty()) {
            // A link must not lead out of its root.
            Err(Errno::ELOOP | Errno::ENOTDIR) => {
                Ok(openat2(&root, "tmp", OpenHow::new().flags(FOLDER).resolve(ResolveFlag::RESOLVE_IN_ROOT))?)
            }
            opened => Ok(opened?),
        }
    }

    pub fn working_folder(&self) -> io::Result<OwnedFd> {
        self.open_folder("cwd")
    }

    fn open_folder(&self, name: &str) -> io::Result<OwnedFd> {
        self.folder.open_relative(name).map(OwnedFd::from).map_err(io::Error::other)
    }
}

impl From<procfs::process::Stat> for Stat {
    fn from(stat: procfs::process::Stat) -> Self {
        let time = |ticks: u64| Duration::from_millis(ticks * 1000 / procfs::ticks_per_second());
        Self {
            state: match stat.state {
                'R' => RunState::Running,
                'T' | 't' => RunState::Stopped,
                'Z' | 'X' => RunState::Ended,
                _ => RunState::Asleep,
            },
            cpu: time(stat.utime + stat.stime),
            threads: stat.num_threads.cast_unsigned(),
            started_after_boot: time(stat.starttime),
            resident_bytes: stat.rss * procfs::page_size(),
            name: stat.comm,
        }
    }
}

impl Stat {
    pub fn uptime(&self) -> Duration {
        ClockId::CLOCK_BOOTTIME.now().map(Duration::from).unwrap_or_default().saturating_sub(self.started_after_boot)
    }
}

impl fmt::Display for Pid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(crate) const FOLDER: OFlag = OFlag::O_RDONLY.union(OFlag::O_DIRECTORY).union(OFlag::O_CLOEXEC);

fn numbered_entries(folder: &mut Dir) -> Vec<u32> {
    folder.iter().map_while(Result::ok).filter_map(|entry| entry.file_name().to_str().ok()?.parse().ok()).collect()
}

fn read_text(folder: &procfs::process::Process, name: &str) -> ProcResult<String> {
    let mut bytes = Vec::with_capacity(4096);
    folder.open_relative(name)?.read_to_end(&mut bytes)?;
    Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

fn innermost_id(status: &Status) -> Option<u32> {
    Some(status.nspid.as_ref()?.last()?.cast_unsigned())
}
