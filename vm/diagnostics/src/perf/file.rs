//! The perf files in `/tmp`. Anyone can write there, so no link is followed and no folder is trusted unchecked.

use crate::leftovers;
use attach_protocol::perf::{DEFAULT_SIZE, FOLDER_PREFIX};
use memmap2::{Mmap, MmapMut};
use nix::dir::Dir;
use nix::errno::Errno;
use nix::fcntl::{OFlag, open, openat};
use nix::sys::signal::kill;
use nix::sys::stat::{Mode, fstat};
use nix::unistd::{Pid, Uid, UnlinkatFlags, User, geteuid, mkdir, unlinkat};
use procfs::process::Process;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Tools look here whatever `java.io.tmpdir` says.
pub(crate) const SHARED_FOLDER: &str = "/tmp";
const READ: OFlag = OFlag::O_NOFOLLOW.union(OFlag::O_CLOEXEC).union(OFlag::O_NONBLOCK);

static OWN_FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Creates and maps this VM's file. It stays locked for as long as it is mapped.
pub(super) fn create() -> io::Result<MmapMut> {
    let path = folder_of(&name_of(geteuid()).ok_or(io::ErrorKind::NotFound)?);
    let _ = mkdir(&path, Mode::from_bits_truncate(0o755));
    let (folder, name) = (open_folder(&path)?, std::process::id().to_string());
    if fstat(&folder)?.st_uid != geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    remove_unless_locked(&folder, &name);
    let flags = OFlag::O_RDWR | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
    let mut file = File::from(openat(&folder, name.as_str(), flags, Mode::S_IRUSR | Mode::S_IWUSR)?);
    leftovers::PERF_FILE.is_at(&path.join(&name));
    OWN_FOLDER.get_or_init(|| path);
    let _ = file.try_lock();
    // Written out, so that a full disk is an error here rather than a fault later.
    file.write_all(&[0; DEFAULT_SIZE]).inspect_err(|_| remove(&folder, &name))?;
    // SAFETY: the file is new, and only its owner can open it.
    unsafe { MmapMut::map_mut(&file) }
}

/// Removes the files that this user's killed VMs have left.
pub(crate) fn sweep() {
    let Some(path) = OWN_FOLDER.get() else { return };
    let Ok(folder) = open_folder(path) else { return };
    let Ok(listing) = Dir::openat(&folder, ".", READ, Mode::empty()) else { return };
    for entry in listing.into_iter().map_while(Result::ok) {
        let name = entry.file_name().to_string_lossy();
        let pid = name.parse().ok().filter(|pid| *pid > 0).map(Pid::from_raw);
        if pid.is_some_and(|pid| kill(pid, None) == Err(Errno::ESRCH)) {
            remove_unless_locked(&folder, &name);
        }
    }
}

/// Maps another VM's file for reading. Without a user name, it is that of the process's owner.
pub fn map_other(user: Option<&str>, pid: i32) -> io::Result<Mmap> {
    let owner = || name_of(Uid::from_raw(Process::new(pid).ok()?.uid().ok()?));
    let user = user.map(String::from).or_else(owner).ok_or(io::ErrorKind::NotFound)?;
    let file = openat(open_folder(&folder_of(&user))?, pid.to_string().as_str(), READ, Mode::empty())?;
    if fstat(&file)?.st_size == 0 {
        return Err(io::Error::other("Could not determine PerfMemory size"));
    }
    // SAFETY: only Java code reads the mapping, as a buffer whose contents may change.
    unsafe { Mmap::map(&file) }
}

fn name_of(user: Uid) -> Option<String> {
    Some(User::from_uid(user).ok()??.name)
}

fn folder_of(user: &str) -> PathBuf {
    Path::new(SHARED_FOLDER).join(format!("{FOLDER_PREFIX}{user}"))
}

fn open_folder(path: &Path) -> io::Result<OwnedFd> {
    let folder = open(path, READ | OFlag::O_DIRECTORY, Mode::empty())?;
    let others_may_write = fstat(&folder)?.st_mode & 0o022 != 0;
    if others_may_write { Err(io::ErrorKind::PermissionDenied.into()) } else { Ok(folder) }
}

/// A locked file belongs to a live VM in another pid namespace.
fn remove_unless_locked(folder: &OwnedFd, name: &str) {
    let file = openat(folder, name, READ, Mode::empty()).map(File::from);
    let stays = match &file {
        Ok(file) => matches!(file.try_lock(), Err(TryLockError::WouldBlock)),
        Err(error) => matches!(error, Errno::ENOENT | Errno::EAGAIN),
    };
    if !stays {
        remove(folder, name);
    }
}

fn remove(folder: &OwnedFd, name: &str) {
    let _ = unlinkat(folder, name, UnlinkatFlags::NoRemoveDir);
}
