//! Lists the machine's JVMs and finds the one that a user means.
//!
//! The search starts from processes, not from perf files, so containers need no special case and stale files are
//! never seen.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::os::fd::OwnedFd;

use anyhow::{Result, bail};
use attach_protocol::perf::{FOLDER_PREFIX, PerfData};
use nix::dir::Dir;
use nix::fcntl::{AtFlags, open};
use nix::sys::stat::{FileStat, Mode, fstat, fstatat, lstat, stat};

use crate::jvm::Jvm;
use crate::launch::Launch;
use crate::process::{FOLDER, Pid, Process};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those that `jps` lists.
    WithPerfData,
    All,
}

/// A JVM and what it was started with.
pub struct Listed {
    pub jvm: Jvm,
    /// `None` if it has none, or none that can be used.
    pub perf: Option<PerfData>,
    /// The main class or jar, and its arguments.
    pub command: String,
    pub vm_options: String,
}

/// The JVMs that we may look at, by pid.
pub fn list(scope: Scope) -> Result<Vec<Listed>> {
    let mut folders = PerfFolders::default();
    // Reading the status of a process is slow, and reading its maps slower, so a cheap test comes before each.
    let mut pids = Process::multithreaded()?;
    if scope == Scope::WithPerfData
        && let Ok(ours) = Surroundings::of_this_process()
    {
        pids.retain(|&pid| !ours.are_those_of(pid) || folders.search(&ours.tmp, pid).unwrap_or(true));
    }
    let processes = pids.into_iter().filter_map(|pid| Process::open(pid).ok());
    let likely =
        processes.filter(|process| process.is_ours() && (scope == Scope::All || folders.have_file_of(process)));
    let jvms = likely.filter_map(|process| Jvm::new(process).ok());
    Ok(jvms.filter(|jvm| scope == Scope::All || jvm.has_perf_data()).map(Listed::new).collect())
}

/// The process that `target` names: by its id, a thread's id, or a part of its main class that no other JVM has.
pub fn find(target: &str) -> Result<Process> {
    if let Some(pid) = as_pid(target)? {
        return Process::open(pid);
    }
    let mut found = matching(target)?;
    let is_exact = |listed: &Listed| listed.main() == target || listed.short_name() == target;
    if found.iter().any(is_exact) {
        found.retain(is_exact);
    }
    if found.len() > 1 {
        let lines: String = found.iter().map(|one| format!("\n  {} {}", one.jvm.process.pid, one.main())).collect();
        bail!("\"{target}\" matches {} JVMs; give one of these pids:{lines}", found.len());
    }
    Ok(found.remove(0).jvm.process)
}

/// The processes that `target` names for `jcmd`: every match of a name, and for `0` every JVM.
pub fn find_all(target: &str) -> Result<Vec<Process>> {
    let listed = match as_pid(target)? {
        Some(Pid(0)) => list(Scope::WithPerfData)?,
        Some(pid) => return Ok(vec![Process::open(pid)?]),
        None => matching(target)?,
    };
    Ok(listed.into_iter().map(|listed| listed.jvm.process).collect())
}

fn as_pid(target: &str) -> Result<Option<Pid>> {
    if target.trim().is_empty() {
        bail!("the pid is empty\n  try: rjps");
    }
    match target.trim().parse() {
        Ok(id) => Ok(Some(Pid(id))),
        Err(_) if target.bytes().all(|byte| byte.is_ascii_digit()) => bail!("{target}: No such process\n  try: rjps"),
        Err(_) => Ok(None),
    }
}

/// At least one.
fn matching(name: &str) -> Result<Vec<Listed>> {
    let mut found = list(Scope::All)?;
    found.retain(|listed| listed.main().contains(name));
    if found.is_empty() {
        bail!("no JVM has \"{name}\" in its main class or jar\n  try: rjps -l --all");
    }
    Ok(found)
}

impl Listed {
    pub fn new(jvm: Jvm) -> Self {
        let perf = jvm.perf_data().ok().filter(PerfData::is_accessible);
        let (command, vm_options) = match &perf {
            Some(perf) => (
                perf.text("sun.rt.javaCommand").unwrap_or("Unknown").to_owned(),
                perf.text("java.rt.vmArgs").unwrap_or_default().to_owned(),
            ),
            None => {
                let launch = Launch::of(&jvm.process);
                (launch.command, launch.options.join(" "))
            }
        };
        Self { jvm, perf, command, vm_options }
    }

    /// The main class or the jar's path.
    pub fn main(&self) -> &str {
        self.command.split(' ').next().unwrap_or_default()
    }

    pub fn arguments(&self) -> &str {
        self.command.split_once(' ').map_or("", |(_, arguments)| arguments)
    }

    pub fn short_name(&self) -> &str {
        short_name(self.main())
    }

    /// The contents of its `-XX:Flags=` file.
    pub fn flags(&self) -> &str {
        self.perf.as_ref().and_then(|perf| perf.text("java.rt.vmFlags")).unwrap_or_default()
    }
}

/// As `jps` shortens it, which turns `app.war` into `war`.
fn short_name(main: &str) -> &str {
    let file = main.rsplit(['/', '\\']).next().unwrap_or_default();
    file.rsplit_once('.').map(|(_, last)| last).filter(|&last| last != "jar").unwrap_or(file)
}

/// A pid namespace and a `/tmp`. The perf file of a process that shares both with us is where its pid says.
struct Surroundings {
    namespace: FileStat,
    tmp: OwnedFd,
    tmp_stat: FileStat,
}

impl Surroundings {
    fn of_this_process() -> Result<Self> {
        let tmp = open("/tmp", FOLDER, Mode::empty())?;
        Ok(Self { namespace: stat("/proc/self/ns/pid")?, tmp_stat: fstat(&tmp)?, tmp })
    }

    fn are_those_of(&self, pid: Pid) -> bool {
        let is_same = |ours: &FileStat, its: FileStat| (ours.st_dev, ours.st_ino) == (its.st_dev, its.st_ino);
        stat(format!("/proc/{pid}/ns/pid").as_str()).is_ok_and(|its| is_same(&self.namespace, its))
            && lstat(format!("/proc/{pid}/root/tmp").as_str()).is_ok_and(|its| is_same(&self.tmp_stat, its))
    }
}

/// The `hsperfdata_` folders in each `/tmp`, by its device and inode.
#[derive(Default)]
struct PerfFolders(HashMap<(u64, u64), Vec<String>>);

impl PerfFolders {
    fn have_file_of(&mut self, process: &Process) -> bool {
        process.temporary_folder().is_ok_and(|tmp| self.search(&tmp, process.inner_pid).unwrap_or(false))
    }

    fn search(&mut self, tmp: &OwnedFd, inner_pid: Pid) -> Result<bool> {
        let stat = fstat(tmp)?;
        let folders = match self.0.entry((stat.st_dev, stat.st_ino)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let entries = Dir::openat(tmp, ".", FOLDER, Mode::empty())?.into_iter().map_while(Result::ok);
                let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
                new.insert(names.filter(|name| name.starts_with(FOLDER_PREFIX)).collect())
            }
        };
        // Only a hint: the file is opened later, and then through no link.
        let exists =
            |folder| fstatat(tmp, format!("{folder}/{inner_pid}").as_str(), AtFlags::AT_SYMLINK_NOFOLLOW).is_ok();
        Ok(folders.iter().any(exists))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_shortened_as_jps_does() {
        let names = ["a.b.Main", "Main", "/srv/shop-1.2.jar", "app.war", "mod/a.Main", "C:\\x\\y.jar", ""];
        assert_eq!(names.map(super::short_name), ["Main", "Main", "shop-1.2.jar", "war", "Main", "y.jar", ""]);
    }
}
