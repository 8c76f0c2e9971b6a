//! A file of `-Xlog`. The active one keeps its name; a full one becomes `name.0`, `name.1`, ... round and round.

use crate::decorations::host_name;
use crate::time::start_stamp;
use nix::errno::Errno;
use rjava_options::log::OutputOptions;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

const DEFAULT_COUNT: u32 = 5;
const DEFAULT_SIZE: u64 = 20 << 20;

pub(crate) struct LogFile {
    path: PathBuf,
    file: Appender,
    /// How many older files are kept.
    count: u32,
    /// 0 if it is only rotated on request.
    size: u64,
    next_archive: u32,
}

impl LogFile {
    pub fn open(pattern: &str, options: OutputOptions) -> Result<LogFile, String> {
        let path = expand(pattern, "");
        let kind = fs::metadata(&path).ok().map(|metadata| metadata.file_type());
        let is_stream = kind.is_some_and(|kind| kind.is_fifo() || kind.is_file() && names_descriptor(&path));
        let count = options.file_count.unwrap_or(if is_stream { 0 } else { DEFAULT_COUNT });
        let (name, mut next_archive) = (path.display(), 0);
        if count > 0 && kind.is_some() {
            if is_stream || kind.is_some_and(|kind| !kind.is_file()) {
                return Err(format!(
                    "Unable to log to file {name} with log file rotation: {name} is not a regular file"
                ));
            }
            // A number that is free, or else that of the oldest.
            let age = |number: &u32| fs::metadata(archive(&path, *number, count)).and_then(|it| it.modified()).ok();
            let number = (0..count).min_by_key(age).unwrap_or(0);
            let _ = fs::rename(&path, archive(&path, number, count));
            next_archive = (number + 1) % count;
        }
        let file = Appender::open(&path, count == 0 && !is_stream)
            .map_err(|error| format!("Error opening log file '{name}': {}", reason(&error)))?;
        Ok(LogFile { path, file, count, size: options.file_size.unwrap_or(DEFAULT_SIZE), next_archive })
    }

    pub fn write(&mut self, line: &str) {
        self.file.write(line);
        if self.size > 0 && self.file.written >= self.size {
            self.rotate();
        }
    }

    /// If no new file can be had, it goes on with the old one, and tries again when that has grown as much once more.
    pub fn rotate(&mut self) {
        if self.count > 0 {
            if fs::rename(&self.path, archive(&self.path, self.next_archive, self.count)).is_ok() {
                self.next_archive = (self.next_archive + 1) % self.count;
            }
            self.file.reopen(&self.path, false);
        }
    }

    pub fn describe(&self) -> String {
        let units = [(30, "G"), (20, "M"), (10, "K")].into_iter();
        let mut exact = units.filter(|(shift, _)| self.size > 0 && self.size.trailing_zeros() >= *shift);
        let (shift, unit) = exact.next().unwrap_or((0, "B"));
        format!("filecount={},filesize={}{unit}", self.count, self.size >> shift)
    }
}

fn archive(path: &Path, number: u32, count: u32) -> PathBuf {
    let digits = (count - 1).to_string().len();
    path.with_added_extension(format!("{number:0digits$}"))
}

/// `/dev/stdout` or `/proc/self/fd/1` looks like a regular file if the stream is redirected, but is not ours to rename.
fn names_descriptor(path: &Path) -> bool {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.is_some_and(|folder| folder == Path::new("/dev") || folder.starts_with("/proc"))
}

/// Fills in `%p`, `%t` and `%hn`.
pub(crate) fn expand(pattern: &str, before_pid: &str) -> PathBuf {
    let mut pieces = pattern.split('%');
    let mut name = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (value, rest) = match piece.as_bytes() {
            [b'p', ..] => (format!("{before_pid}{}", std::process::id()), &piece[1..]),
            [b't', ..] => (start_stamp(), &piece[1..]),
            [b'h', b'n', ..] => (host_name(), &piece[2..]),
            _ => ("%".to_owned(), piece),
        };
        name.extend([&value, rest]);
    }
    rjava_host::text::to_path(&name)
}

/// As `strerror` puts it.
pub(crate) fn reason(error: &io::Error) -> String {
    error.raw_os_error().map_or_else(|| error.to_string(), |number| Errno::from_raw(number).desc().to_owned())
}

/// An open file that loses what it cannot write, and says so once.
pub(crate) struct Appender {
    file: File,
    path: PathBuf,
    /// Since it was last opened.
    pub written: u64,
    has_complained: bool,
}

impl Appender {
    /// It appends, so that a tool may truncate the file under it.
    pub fn open(path: &Path, empties: bool) -> io::Result<Appender> {
        let file = File::options().append(true).create(true).open(path)?;
        if empties && file.metadata()?.is_file() {
            file.set_len(0)?;
        }
        Ok(Appender { file, path: path.to_owned(), written: 0, has_complained: false })
    }

    /// Keeps the old file if that fails.
    pub fn reopen(&mut self, path: &Path, empties: bool) -> bool {
        self.written = 0;
        match Appender::open(path, empties) {
            Ok(new) => *self = Appender { has_complained: self.has_complained, ..new },
            Err(error) => {
                self.complain(&error);
                return false;
            }
        }
        true
    }

    pub fn write(&mut self, text: &str) {
        match self.file.write_all(text.as_bytes()) {
            Ok(()) => self.written += text.len() as u64,
            Err(error) => self.complain(&error),
        }
    }

    fn complain(&mut self, error: &io::Error) {
        if !std::mem::replace(&mut self.has_complained, true) {
            rjava_options::tell(&format!("Could not write log: {} ({})", self.path.display(), reason(error)));
        }
    }
}
