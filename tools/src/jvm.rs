//! Proof that a process is a JVM, and its perf data.
//!
//! The proof is what the process maps: `libjvm.so`, its own perf file or rjava's marker. A perf file that merely bears
//! its id proves nothing, since ids are recycled and `/tmp` is everyone's.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use attach_protocol::RJAVA_MARKER;
use attach_protocol::perf::{FOLDER_PREFIX, PerfData};
use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;
use procfs::{Lock, LockKind, LockType};

use crate::process::Process;

/// HotSpot allows no larger `PerfDataMemorySize`.
const MAX_PERF_FILE: u64 = 2 << 20;
const LIBJVM: &str = "libjvm.so";
const OPENJ9_PREFIX: &str = "libj9vm";

#[derive(Debug)]
pub struct Jvm {
    pub process: Process,
    pub kind: VmKind,
    /// The folder of its perf file, within its `/tmp`.
    perf_folder: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VmKind {
    HotSpot,
    Rjava,
    /// It has a `libjvm.so` too, but another attach protocol, and SIGQUIT makes it write a file.
    OpenJ9,
}

/// What [`Jvm::new`] found out, for a caller that keeps the process.
pub(crate) struct Evidence {
    pub kind: VmKind,
    perf_folder: Option<String>,
}

impl Jvm {
    pub fn new(process: Process) -> Result<Self> {
        let Evidence { kind, perf_folder } = Evidence::gather(&process)?;
        Ok(Self { process, kind, perf_folder })
    }

    pub fn has_perf_data(&self) -> bool {
        self.perf_folder.is_some()
    }

    /// Its counters, as of now.
    pub fn perf_data(&self) -> Result<PerfData> {
        let pid = self.process.pid;
        let Some(folder) = &self.perf_folder else {
            bail!(
                "{pid} has no perf data: it runs with -XX:-UsePerfData or -XX:+PerfDisableSharedMem, \
                 or its file in /tmp was deleted\n  try: rjcmd {pid} GC.heap_info"
            );
        };
        read_perf_data(&self.process, folder).with_context(|| format!("cannot read the perf data of {pid}"))
    }
}

impl Evidence {
    pub fn gather(process: &Process) -> Result<Self> {
        ensure_ours(process)?;
        let pid = process.pid;
        let name = || process.stat().map(|stat| stat.name).unwrap_or_default();
        match process.mapped_files(&[RJAVA_MARKER, OPENJ9_PREFIX, LIBJVM, FOLDER_PREFIX]) {
            Ok(files) => Self::from_maps(&files, process)
                .with_context(|| format!("{pid} is not a JVM: it runs \"{}\"\n  try: rjps", name())),
            Err(error) => Self::from_lock(process).with_context(|| {
                let name = name();
                format!(
                    "cannot tell whether {pid} (\"{name}\") is a JVM: {error}\n  try: sudo, or a shell in its container"
                )
            }),
        }
    }

    pub fn perf_data(&self, process: &Process) -> Option<PerfData> {
        read_perf_data(process, self.perf_folder.as_ref()?).ok()
    }

    fn from_maps(files: &[PathBuf], process: &Process) -> Option<Self> {
        let (marker, perf_name) = (format!("memfd:{RJAVA_MARKER}"), process.inner_pid.to_string());
        let (mut kind, mut perf_folder) = (None, None);
        for (before, last) in files.iter().filter_map(|path| path.to_str()?.rsplit_once('/')) {
            let file = last.strip_suffix(" (deleted)").unwrap_or(last);
            let folder = before.rsplit('/').next().unwrap_or_default();
            if file == marker {
                kind = Some(VmKind::Rjava);
            } else if file.starts_with(OPENJ9_PREFIX) {
                kind = Some(VmKind::OpenJ9);
            } else if file == LIBJVM {
                kind.get_or_insert(VmKind::HotSpot);
            } else if file == perf_name && folder.starts_with(FOLDER_PREFIX) {
                kind.get_or_insert(VmKind::HotSpot);
                if file == last {
                    perf_folder = Some(folder.to_owned());
                }
            }
        }
        Some(Self { kind: kind?, perf_folder })
    }

    /// The kernel hides the maps of a `java` with file capabilities, but not the lock that it has on its perf file.
    fn from_lock(process: &Process) -> Option<Self> {
        let folder = format!("{FOLDER_PREFIX}{}", process.user_name());
        let inode = open_perf_file(process, &folder).ok()?.metadata().ok()?.ino();
        let is_its_lock = |lock: &Lock| {
            let is_exclusive = matches!((&lock.lock_type, &lock.kind), (LockType::FLock, LockKind::Write));
            is_exclusive && lock.pid == Some(process.pid.0.cast_signed()) && lock.inode == inode
        };
        let locked = procfs::locks().ok()?.iter().any(is_its_lock);
        locked.then_some(Self { kind: VmKind::HotSpot, perf_folder: Some(folder) })
    }
}

pub(crate) fn ensure_ours(process: &Process) -> Result<()> {
    if !process.is_ours() {
        let (pid, user) = (process.pid, process.user_name());
        let command = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>().join(" ");
        bail!("{pid}: Operation not permitted: it belongs to user \"{user}\"\n  try: sudo {command}");
    }
    Ok(())
}

/// Copies the file: a mapping would fault if it shrank.
fn read_perf_data(process: &Process, folder: &str) -> Result<PerfData> {
    let mut bytes = Vec::with_capacity(attach_protocol::perf::DEFAULT_SIZE + 1);
    open_perf_file(process, folder)?.take(MAX_PERF_FILE).read_to_end(&mut bytes)?;
    Ok(PerfData::parse(&bytes)?)
}

fn open_perf_file(process: &Process, folder: &str) -> Result<File> {
    // Without NONBLOCK, opening a FIFO would hang.
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let folder = openat(process.temporary_folder()?, folder, flags | OFlag::O_DIRECTORY, Mode::empty())?;
    let file = File::from(openat(folder, process.inner_pid.to_string().as_str(), flags, Mode::empty())?);
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "the perf file is not a regular file");
    ensure!([process.user.as_raw(), 0].contains(&metadata.uid()), "the perf file belongs to another user");
    Ok(file)
}
