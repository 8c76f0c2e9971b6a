//! A file that a tool writes for the user.
//!
//! It is opened before the work, so that a wrong path costs no time, and emptied only after it, so that a failure
//! costs no earlier result. A link is not followed: root may be writing into a shared folder.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use nix::fcntl::OFlag;

use crate::cli::Output;

pub struct Destination {
    path: PathBuf,
    /// `None` for standard output.
    file: Option<File>,
    is_placeholder: bool,
}

impl Destination {
    /// `-` is standard output.
    pub fn open(path: &Path) -> Result<Self> {
        if path == "-" {
            return Ok(Self { path: path.into(), file: None, is_placeholder: false });
        }
        let existing = path.symlink_metadata().ok();
        if existing.as_ref().is_some_and(|existing| existing.is_symlink()) {
            bail!(
                "will not write through the link {}\n  try: the file's own path, or - for standard output",
                path.display()
            );
        }
        let flags = OFlag::O_NOFOLLOW.bits();
        let file = File::options().write(true).create(true).truncate(false).custom_flags(flags).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: path.into(), file: Some(file), is_placeholder: existing.is_none() })
    }

    pub fn write(mut self, bytes: &[u8], out: &mut Output) -> Result<()> {
        let Some(mut file) = self.file.as_ref() else { return Ok(out.write_all(bytes)?) };
        let emptied = if file.metadata()?.is_file() { file.set_len(0) } else { Ok(()) };
        emptied
            .and_then(|()| file.write_all(bytes))
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        self.is_placeholder = false;
        Ok(())
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        if self.is_placeholder {
            let _ = fs::remove_file(&self.path);
        }
    }
}
