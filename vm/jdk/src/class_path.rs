//! Folders and jars that the boot loader reads besides the image: those of JDK 8, `-Xbootclasspath/a` and `--patch-module`.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use zip::ZipArchive;

#[derive(Debug)]
pub struct ClassPathEntry {
    path: PathBuf,
    /// `None` for a folder.
    jar: Option<Mutex<ZipArchive<BufReader<File>>>>,
}

impl ClassPathEntry {
    /// Fails if `path` is neither a folder nor a readable jar. `java` passes over such entries in silence.
    pub fn open(path: impl AsRef<Path>) -> io::Result<ClassPathEntry> {
        let path = path.as_ref().to_owned();
        if path.is_dir() {
            return Ok(ClassPathEntry { path, jar: None });
        }
        let jar = ZipArchive::new(BufReader::new(File::open(&path)?))?;
        Ok(ClassPathEntry { path, jar: Some(Mutex::new(jar)) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The content of `resource`, such as `com/example/Main.class`.
    pub fn read(&self, resource: &str) -> Option<Vec<u8>> {
        let Some(jar) = &self.jar else {
            let inside = Path::new(resource).components().all(|part| matches!(part, Component::Normal(_)));
            return inside.then(|| fs::read(self.path.join(resource)).ok())?;
        };
        let mut content = Vec::new();
        let mut jar = jar.lock().unwrap_or_else(PoisonError::into_inner);
        jar.by_name(resource).ok()?.read_to_end(&mut content).ok()?;
        Some(content)
    }
}
