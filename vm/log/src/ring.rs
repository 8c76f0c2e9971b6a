//! The file of JDK 8's `-Xloggc`. With rotation the files are `name.0`, `name.1`, ..., and the active one ends in `.current`.

use crate::file::{Appender, expand, reason};
use crate::local_time;
use std::path::PathBuf;

pub struct RingFile {
    base: PathBuf,
    file: Appender,
    /// 0 for a single file under its plain name.
    count: u32,
    /// 0 if it is only rotated on request.
    size: u64,
    current: u32,
    /// What each file starts with.
    header: String,
}

impl RingFile {
    pub fn open(pattern: &str, count: u32, size: u64, header: String) -> Result<RingFile, String> {
        let base = expand(pattern, "pid");
        let path = if count == 0 { base.clone() } else { base.with_added_extension("0.current") };
        let mut file = Appender::open(&path, true)
            .map_err(|error| format!("Cannot open file {} due to {}", path.display(), reason(&error)))?;
        file.write(&header);
        Ok(RingFile { base, file, count, size, current: 0, header })
    }

    /// A record is never split between two files.
    pub fn write(&mut self, record: &str) {
        self.file.write(record);
        if self.size > 0 && self.file.written >= self.size {
            self.turn("GC log file has reached the maximum size.");
        }
    }

    /// False if it is a single file.
    pub fn rotate(&mut self) -> bool {
        self.turn("GC log rotation request has been received.");
        self.count > 0
    }

    fn turn(&mut self, why: &str) {
        let Some(next) = (self.current + 1).checked_rem(self.count) else { return };
        let [saved, created] = [self.current, next].map(|number| self.base.with_added_extension(number.to_string()));
        let now = local_time(c"%Y-%m-%d %H:%M:%S");
        self.file.write(&format!("{now} {why} Saved as {}\n", saved.display()));
        if !self.file.reopen(&created.with_added_extension("current"), true) {
            return;
        }
        if next != self.current {
            let _ = std::fs::rename(saved.with_added_extension("current"), saved);
            let _ = std::fs::remove_file(&created);
        }
        self.current = next;
        self.file.write(&format!("{now} GC log file created {}\n{}", created.display(), self.header));
        // Or a long header would fill each file by itself.
        self.file.written = 0;
    }
}
