//! The perf files in `/tmp`. Anyone can write there, so no link is followed and no folder is trusted unchecked.

use crate::leftovers;
use attach_protocol::perf::{DEFAULT_SIZE, FOLDER_PREFIX};
use memmap2::{Mmap, MmapMut};
use rustix::fs::{self, AtFlags, FlockOperation, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Pid, geteuid, test_kill_process};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Tools look here whatever `java.io.tmpdir` says.
pub(crate) const SHARED_FOLDER: &str = "/tmp";
const READ: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

static OWN_FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Creates and maps this VM's file. It stays locked for as long as it is mapped.
pub(super) fn create() -> io::Result<MmapMut> {
    let path = folder_of(uzers::get_effective_username().ok_or(io::ErrorKind::NotFound)?);
    let _ = fs::mkdir(&path, Mode::from_raw_mode(0o755));
    let (folder, name) = (open_folder(&path)?, std::process::id().to_string());
    if fs::fstat(&folder)?.st_uid != geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    remove_unless_locked(&folder, &name);
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(fs::openat(&folder, &name, flags, Mode::from_raw_mode(0o600))?);
    leftovers::PERF_FILE.is_at(&path.join(&name));
    OWN_FOLDER.get_or_init(|| path);
    let _ = fs::flock(&file, FlockOperation::NonBlockingLockExclusive);
    // Written out, so that a full disk is an error here rather than a fault later.
    file.write_all(&[0; DEFAULT_SIZE]).inspect_err(|_| remove(&folder, &name))?;
    // SAFETY: the file is new, and only its owner can open it.
    unsafe { MmapMut::map_mut(&file) }
}

/// Removes the files that this user's killed VMs have left.
pub(crate) fn sweep() {
    let Some(folder) = OWN_FOLDER.get().and_then(|path| open_folder(path).ok()) else { return };
    for entry in fs::Dir::read_from(&folder).into_iter().flatten().map_while(Result::ok) {
        let name = entry.file_name().to_string_lossy();
        let pid = name.parse().ok().filter(|pid| *pid > 0).and_then(Pid::from_raw);
        if pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH)) {
            remove_unless_locked(&folder, &name);
        }
    }
}

/// Maps another VM's file for reading. Without a user name, it is that of the process's owner.
pub fn map_other(user: Option<&str>, pid: i32) -> io::Result<Mmap> {
    let owner = || uzers::get_user_by_uid(fs::stat(format!("/proc/{pid}")).ok()?.st_uid);
    let user = user.map(OsString::from).or_else(|| Some(owner()?.name().into())).ok_or(io::ErrorKind::NotFound)?;
    let file = fs::openat(open_folder(&folder_of(user))?, pid.to_string(), READ, Mode::empty())?;
    if fs::fstat(&file)?.st_size == 0 {
        return Err(io::Error::other("Could not determine PerfMemory size"));
    }
    // SAFETY: only Java code reads the mapping, as a buffer whose contents may change.
    unsafe { Mmap::map(&file) }
}

fn folder_of(user: OsString) -> PathBuf {
    Path::new(SHARED_FOLDER).join(OsString::from_iter([FOLDER_PREFIX.into(), user]))
}

fn open_folder(path: &Path) -> io::Result<OwnedFd> {
    let folder = fs::open(path, READ | OFlags::DIRECTORY, Mode::empty())?;
    let others_may_write = fs::fstat(&folder)?.st_mode & 0o022 != 0;
    if others_may_write { Err(io::ErrorKind::PermissionDenied.into()) } else { Ok(folder) }
}

/// A locked file belongs to a live VM in another pid namespace.
fn remove_unless_locked(folder: &OwnedFd, name: &str) {
    let file = fs::openat(folder, name, READ, Mode::empty());
    let lock =
        file.as_ref().map_err(|error| *error).and_then(|it| fs::flock(it, FlockOperation::NonBlockingLockExclusive));
    if !matches!(lock, Err(Errno::WOULDBLOCK | Errno::NOENT)) {
        remove(folder, name);
    }
}

fn remove(folder: &OwnedFd, name: &str) {
    let _ = fs::unlinkat(folder, name, AtFlags::empty());
}
