//! What the launcher does to a class path before the library sees it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use rjava_host::text::{from_os, to_path};

/// Replaces each `folder/*` by the jars in that folder. They stay in the directory's order, as with `java`, so that
/// the same copy of a duplicated class wins.
pub fn expand_wildcards(path: &str) -> String {
    let entries = path.split(':').map(|entry| jars_matching(entry).unwrap_or_else(|| entry.to_owned()));
    entries.collect::<Vec<_>>().join(":")
}

fn jars_matching(entry: &str) -> Option<String> {
    let folder = entry.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
    if to_path(entry).exists() {
        return None;
    }
    let jars: Vec<_> = fs::read_dir(Path::new(".").join(to_path(folder)))
        .ok()?
        .filter_map(|file| Some(from_os(file.ok()?.file_name())))
        .filter(|name| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':'))
        .map(|name| format!("{folder}{name}"))
        .collect();
    (!jars.is_empty()).then(|| jars.join(":"))
}

/// Tells a missing jar from a damaged one, which the library reports alike. Only the file's end is read: the library
/// is about to parse the directory, which can be large.
pub fn check_jar(path: &Path) -> Result<(), String> {
    const END_RECORD: &[u8] = b"PK\x05\x06";
    const END_RECORD_AND_COMMENT: u64 = 22 + u16::MAX as u64;

    let read_tail = || -> io::Result<Vec<u8>> {
        let (mut file, mut tail) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(END_RECORD_AND_COMMENT)))?;
        file.take(END_RECORD_AND_COMMENT).read_to_end(&mut tail)?;
        Ok(tail)
    };
    let path = from_os(path);
    let tail = read_tail().map_err(|error| format!("Unable to access jarfile {path}\n  {error}"))?;
    if tail.windows(END_RECORD.len()).rev().any(|bytes| bytes == END_RECORD) {
        Ok(())
    } else {
        Err(format!("Invalid or corrupt jarfile {path}\n  it is not a zip archive, or its end is missing"))
    }
}
