//! Where a crash report goes.

use crate::perf::file::SHARED_FOLDER;
use nix::fcntl::OFlag;
use nix::sys::stat::{fstat, stat};
use rjava_runtime::vm;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{BorrowedFd, IntoRawFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// One that is never closed. It has no buffer and no lock, which a stopped thread might hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Descriptor(RawFd);

impl Descriptor {
    pub(super) const OUT: Descriptor = Descriptor(libc::STDOUT_FILENO);
    pub(super) const ERR: Descriptor = Descriptor(libc::STDERR_FILENO);

    fn borrow(self) -> BorrowedFd<'static> {
        // SAFETY: the VM closes none of these.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }

    fn is_at(self, path: &Path) -> bool {
        let (Ok(own), Ok(named)) = (fstat(self.borrow()), stat(path)) else { return false };
        (own.st_dev, own.st_ino) == (named.st_dev, named.st_ino)
    }
}

impl Write for Descriptor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(nix::unistd::write(self.borrow(), bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// With the path, if it is a file of its own. `None` if no file can be created.
pub(super) fn open() -> Option<(Descriptor, Option<PathBuf>)> {
    let flags = &vm().options.flags;
    if flags.error_file_to_stderr || flags.error_file_to_stdout {
        return Some((if flags.error_file_to_stderr { Descriptor::ERR } else { Descriptor::OUT }, None));
    }
    let here = std::env::current_dir().unwrap_or_default();
    let as_file = |file: io::Result<File>, path| Some((Descriptor(file.ok()?.into_raw_fd()), Some(path)));
    if !flags.error_file.is_empty() {
        let chosen = here.join(crate::path_with_pid(&flags.error_file));
        // Opening `/dev/stderr` anew would empty the log behind it, or fail if that is a socket.
        if let Some(stream) = [Descriptor::ERR, Descriptor::OUT].into_iter().find(|stream| stream.is_at(&chosen)) {
            return Some((stream, None));
        }
        let mut options = File::options();
        options.write(true).create(true).truncate(true).custom_flags(OFlag::O_NOFOLLOW.bits());
        if let Some(opened) = as_file(options.open(&chosen), chosen) {
            return Some(opened);
        }
    }
    // Under HotSpot's name, which scripts look for.
    let name = crate::with_pid("hs_err_pid%p.log");
    [here.join(&name), Path::new(SHARED_FOLDER).join(&name)]
        .into_iter()
        .find_map(|path| as_file(File::create_new(&path), path))
}
