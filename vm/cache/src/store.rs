//! The cache's folder. Each entry is one file, named after its key and replaced only by renaming:
//!
//! ```text
//! checksum of the rest (4 bytes) | key | NUL | content
//! ```
//!
//! So a reader needs no lock, and a writer no `fsync`: a file that a crash has cut short fails its checksum. Files are
//! read rather than mapped, since a mapped one could change after it has been checked.

use nix::fcntl::OFlag;
use nix::unistd::{AccessFlags, access, geteuid};
use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::BuildHasher;
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, process};

const CAPACITY: u64 = 64 << 20;
/// Each write lists them all.
const MAX_FILES: usize = 256;
const CHECKSUM_BYTES: usize = 4;
const EXTENSION: &str = "entry";

pub struct Store {
    folder: PathBuf,
    user: u32,
    capacity: u64,
}

/// The content of an entry that has passed its checks.
pub(crate) struct Entry {
    file: Vec<u8>,
    key_end: usize,
}

/// A file of the cache, whole or not.
pub struct Listed {
    pub path: PathBuf,
    pub bytes: u64,
    written: Option<SystemTime>,
}

impl Store {
    /// `$XDG_CACHE_HOME/rjava`, else `~/.cache/rjava`. It need not exist.
    pub fn of_user() -> io::Result<Store> {
        let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let base = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let base = base.ok_or_else(|| io::Error::other("neither XDG_CACHE_HOME nor HOME is an absolute path"))?;
        Ok(Store::at(base.join("rjava")))
    }

    fn at(folder: PathBuf) -> Store {
        Store { folder, user: geteuid().as_raw(), capacity: CAPACITY }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn read(&self, key: &str) -> io::Result<Entry> {
        let entry = self.read_file(&self.path_of(key))?;
        if entry.key() == key.as_bytes() { Ok(entry) } else { Err(io::Error::other("it is another key's")) }
    }

    /// What a listed file is for, or what is wrong with it.
    pub fn key_of(&self, listed: &Listed) -> io::Result<String> {
        self.read_file(&listed.path).map(|entry| String::from_utf8_lossy(entry.key()).into_owned())
    }

    fn read_file(&self, path: &Path) -> io::Result<Entry> {
        // Opening a pipe must not wait.
        let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
        let opened = File::options().read(true).custom_flags(flags.bits()).open(path)?;
        let metadata = opened.metadata()?;
        self.check_private(&metadata)?;
        let damaged = || io::Error::other("it is damaged");
        if !metadata.is_file() || metadata.len() > self.capacity {
            return Err(damaged());
        }
        let mut file = Vec::with_capacity(metadata.len() as usize);
        (&opened).read_to_end(&mut file)?;
        let (checksum, rest) = file.split_first_chunk().ok_or_else(damaged)?;
        let key_bytes = rest.iter().position(|&byte| byte == 0).ok_or_else(damaged)?;
        if crc32fast::hash(rest) != u32::from_le_bytes(*checksum) {
            return Err(damaged());
        }
        Ok(Entry { file, key_end: CHECKSUM_BYTES + key_bytes })
    }

    /// Makes the folder, or says why nothing can be written there.
    pub fn prepare(&self) -> io::Result<()> {
        // Under sudo, HOME may still be the user's, who could not remove a folder of root's.
        let owner = self.folder.ancestors().find_map(|folder| folder.metadata().ok()).map(|folder| folder.uid());
        if owner.is_some_and(|owner| owner != self.user && owner != 0) {
            return Err(io::Error::other("it belongs to another user"));
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.check_private(&self.folder.metadata()?)?;
        Ok(access(&self.folder, AccessFlags::W_OK)?)
    }

    /// Follows [`Store::prepare`].
    pub(crate) fn write(&self, key: &str, content: &[u8]) -> io::Result<()> {
        let parts = [key.as_bytes(), &[0], content];
        let mut checksum = crc32fast::Hasher::new();
        parts.iter().for_each(|part| checksum.update(part));
        self.make_room((CHECKSUM_BYTES + key.len() + 1 + content.len()) as u64)?;

        // Containers that share the folder may also share a process id.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        let draft = self.folder.join(format!("draft-{}-{now}.{EXTENSION}", process::id()));
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        let written = file
            .write_all(&checksum.finalize().to_le_bytes())
            .and_then(|()| parts.iter().try_for_each(|part| file.write_all(part)))
            .and_then(|()| fs::rename(&draft, self.path_of(key)));
        written.inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    /// Removes the oldest files, among them the drafts of VMs that were killed.
    fn make_room(&self, bytes: u64) -> io::Result<()> {
        let mut room = self.capacity.checked_sub(bytes).ok_or(io::ErrorKind::FileTooLarge)?;
        for (newer, file) in self.list()?.into_iter().enumerate() {
            match room.checked_sub(file.bytes).filter(|_| newer + 1 < MAX_FILES) {
                Some(left) => room = left,
                None => remove(&file.path)?,
            }
        }
        Ok(())
    }

    /// Newest first.
    pub fn list(&self) -> io::Result<Vec<Listed>> {
        let files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other?,
        };
        let describe = |file: fs::DirEntry| {
            let (path, metadata) = (file.path(), file.metadata().ok()?);
            let is_ours = path.extension()? == EXTENSION && !metadata.is_dir();
            is_ours.then(|| Listed { path, bytes: metadata.len(), written: metadata.modified().ok() })
        };
        let mut listed: Vec<_> = files.flatten().filter_map(describe).collect();
        listed.sort_by_key(|file| std::cmp::Reverse(file.written));
        Ok(listed)
    }

    pub fn clear(&self) -> io::Result<()> {
        self.list()?.iter().try_for_each(|file| remove(&file.path))
    }

    fn path_of(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{:016x}.{EXTENSION}", rustc_hash::FxBuildHasher.hash_one(key)))
    }

    /// Whoever can write an entry can put objects into the VM.
    fn check_private(&self, file: &Metadata) -> io::Result<()> {
        if file.uid() != self.user {
            Err(io::Error::other("it belongs to another user"))
        } else if file.mode() & 0o022 != 0 {
            Err(io::Error::other("other users can write to it"))
        } else {
            Ok(())
        }
    }
}

impl Entry {
    fn key(&self) -> &[u8] {
        &self.file[CHECKSUM_BYTES..self.key_end]
    }

    pub fn content(&self) -> &[u8] {
        &self.file[self.key_end + 1..]
    }
}

/// Another VM may have been quicker.
fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::TestRunner;
    use std::time::Duration;

    fn filled() -> (tempfile::TempDir, Store) {
        let base = tempfile::tempdir().unwrap();
        let store = Store::at(base.path().join("cache/rjava"));
        store.prepare().unwrap();
        store.write("key", b"content").unwrap();
        (base, store)
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let (_base, store) = filled();
        assert_eq!(store.read("key").unwrap().content(), b"content");
        let path = store.path_of("key");
        let whole = fs::read(&path).unwrap();
        for bit in 0..whole.len() * 8 {
            let mut flipped = whole.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            for bad in [&flipped, &whole[..bit / 8]] {
                fs::write(&path, bad).unwrap();
                assert!(store.read("key").is_err(), "{bad:?}");
            }
        }
    }

    #[test]
    fn an_entry_with_a_damaged_stretch_is_refused() {
        let (_base, store) = filled();
        let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(2000) };
        let cases = (vec(any::<u8>(), 0..300), any::<[Index; 2]>(), vec(any::<u8>(), 0..20));
        let outcome = TestRunner::new(config).run(&cases, |(content, [start, length], replacement)| {
            store.write("key", &content).unwrap();
            let whole = fs::read(store.path_of("key")).unwrap();
            let (mut damaged, start) = (whole.clone(), start.index(whole.len()));
            damaged.splice(start..start + length.index(whole.len() - start + 1), replacement);
            fs::write(store.path_of("key"), &damaged).unwrap();
            let read = store.read("key").ok().map(|entry| entry.content().to_vec());
            prop_assert_eq!(read, (damaged == whole).then_some(content));
            Ok(())
        });
        outcome.unwrap();
    }

    #[test]
    fn an_entry_under_the_wrong_name_is_refused() {
        let (_base, store) = filled();
        fs::rename(store.path_of("key"), store.path_of("other")).unwrap();
        assert_eq!(store.read("other").err().unwrap().to_string(), "it is another key's");
    }

    #[test]
    fn another_users_cache_is_neither_read_nor_written() {
        let (_base, store) = filled();
        let stranger = Store { user: store.user + 1, ..store };
        assert_eq!(stranger.read("key").err().unwrap().to_string(), "it belongs to another user");
        assert_eq!(stranger.prepare().unwrap_err().to_string(), "it belongs to another user");
    }

    #[test]
    fn the_oldest_entries_make_room_and_other_files_stay() {
        let (_base, store) = filled();
        let store = Store { capacity: 250, ..store };
        store.clear().unwrap();
        fs::write(store.folder.join("notes.txt"), [0; 1000]).unwrap();
        for (second, key) in (1..).zip(["a", "b", "c"]) {
            store.write(key, &[0; 100]).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            File::open(store.path_of(key)).unwrap().set_modified(time).unwrap();
        }
        assert_eq!(["a", "b", "c"].map(|key| store.read(key).is_ok()), [false, true, true]);
        assert!(store.write("huge", &[0; 300]).is_err());
        store.clear().unwrap();
        assert_eq!(fs::read_dir(&store.folder).unwrap().count(), 1);
    }
}
