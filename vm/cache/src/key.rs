//! What an entry is filed under: its subject, the JDK, and the file that holds this VM's code.

use procfs::FromRead;
use procfs::process::{MMapPath, MemoryMaps};
use rjava_host::LoadedFile;
use rjava_runtime::vm;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, io};

/// The key of an entry that only this build of the VM may use, and only on this JDK.
pub(crate) fn key(what: &str) -> io::Result<String> {
    static OWN_FILE: LazyLock<io::Result<String>> = LazyLock::new(describe_own_file);
    let own_file = OWN_FILE.as_ref().map_err(|error| io::Error::other(format!("the VM's own file: {error}")))?;
    let jdk = &vm().jdk;
    let (version, home, image) = (&jdk.release().java_version, jdk.home().display(), stamp(&jdk.image_path())?);
    Ok(format!("{what}\nJDK {version} in {home} ({image})\nVM {own_file}"))
}

/// Container images keep neither inodes nor fractions of a second.
fn stamp(path: &Path) -> io::Result<String> {
    path.metadata().map(|file| format!("{} bytes, time {}", file.size(), file.mtime()))
}

fn describe_own_file() -> io::Result<String> {
    let base = LoadedFile::own().ok_or(io::ErrorKind::NotFound)?.base;
    // This spares `rjava` the reading of its memory map.
    if LoadedFile::executable().is_some_and(|file| file.base == base) {
        // The link leads to what runs, even if an upgrade has replaced it.
        return Ok(format!("{} ({})", env::current_exe()?.display(), stamp(Path::new("/proc/self/exe"))?));
    }
    let library = file_mapped_at(base as u64)?;
    Ok(format!("{} ({})", library.display(), stamp(&library)?))
}

/// The loader's name for a library may be relative, or by now be another file's. The kernel's is absolute, and ends in
/// ` (deleted)` once the file has been replaced, so that nothing is found under it.
fn file_mapped_at(address: u64) -> io::Result<PathBuf> {
    let maps = MemoryMaps::from_file("/proc/self/maps").map_err(io::Error::other)?;
    match maps.into_iter().find(|map| (map.address.0..map.address.1).contains(&address)).map(|map| map.pathname) {
        Some(MMapPath::Path(path)) => Ok(path),
        _ => Err(io::ErrorKind::NotFound.into()),
    }
}
