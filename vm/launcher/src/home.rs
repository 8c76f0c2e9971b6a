//! A folder to point `JAVA_HOME` at: links to a JDK's files, except for those that are or would start HotSpot.
//!
//! The commands are hard links to one copy of rjava. Symbolic links would not do, because scripts find the home by
//! resolving the path of `java`, and so does rjava. Each file is renamed into place, so that VMs that are running from
//! the home are not disturbed.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use rjava_jdk::Jdk;

use crate::tools;

/// Holds the real JDK's path, and marks a folder as one that `make` may write to again. It is no link, so that a search
/// for `libjvm.so` cannot follow it to HotSpot.
const MARKER: &str = ".rjava-jdk";
const LIBJVM: &str = "libjvm.so";

/// Where this program lies, if that is in a home, or in an image that has a home's commands.
pub struct Installation {
    pub home: PathBuf,
    /// The name of the command, such as `javac`.
    pub program: String,
}

impl Installation {
    pub fn of_this_program() -> Option<Installation> {
        let path = env::current_exe().ok()?;
        let is_home = |home: &&Path| home.join(MARKER).exists() || home.join("lib/modules").is_file();
        let home = path.parent()?.parent().filter(is_home)?;
        Some(Installation { home: home.to_owned(), program: path.file_name()?.to_str()?.to_owned() })
    }

    pub fn jdk(&self) -> PathBuf {
        jdk_behind(&self.home)
    }
}

fn jdk_behind(home: &Path) -> PathBuf {
    // In a home that an earlier rjava made, it is a link.
    let marker = home.join(MARKER);
    let path = fs::read_link(&marker).or_else(|_| fs::read(&marker).map(|path| OsString::from_vec(path).into()));
    path.unwrap_or_else(|_| home.to_owned())
}

fn mark(home: &Path, jdk: &Path) -> io::Result<()> {
    replace(&home.join(MARKER), |new| fs::write(new, jdk.as_os_str().as_bytes()))
}

/// Makes a home in `folder`, or brings the one that is there up to date.
pub fn make(folder: &Path, java_home: Option<&Path>, libjvm: &[u8]) -> Result<(), String> {
    let found = Jdk::find(java_home).map_err(|error| error.to_string())?;
    let (jdk, libraries) = (jdk_behind(found.root()), found.native_libraries());
    let shown = folder.display();
    if folder.join(MARKER).symlink_metadata().is_err()
        && fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some())
    {
        return Err(format!("{shown} is not empty, and is not a home that rjava made; name a new folder"));
    }
    let fill = || {
        fs::create_dir_all(folder)?;
        let maker = Maker { home: folder.canonicalize()?, jdk: &jdk, libjvm };
        maker.fill(&libraries.strip_prefix(found.root()).map_err(io::Error::other)?.join("server"))?;
        Ok(maker.home)
    };
    let home = fill().map_err(|error: io::Error| format!("cannot make a home in {shown}: {error}"))?;
    crate::Stream::Out.print(&format!("Made {}, on the library of {}\n", home.display(), jdk.display()));
    Ok(())
}

pub fn write_vm(folder: &Path, libjvm: &[u8]) -> io::Result<()> {
    replace(&folder.join(LIBJVM), |new| {
        fs::write(new, libjvm)?;
        fs::set_permissions(new, Permissions::from_mode(0o755))
    })
}

/// Its methods take paths that are relative to both the home and the JDK.
struct Maker<'a> {
    home: PathBuf,
    jdk: &'a Path,
    libjvm: &'a [u8],
}

impl Maker<'_> {
    fn fill(&self, vm_folder: &Path) -> io::Result<()> {
        mark(&self.home, self.jdk)?;
        own_folder(&self.home.join("bin"))?;
        // The link leads to what runs, even if this has just replaced it.
        copy("/proc/self/exe".as_ref(), &self.home.join("bin/java"))?;
        self.mirror("".as_ref())?;

        own_folder(&self.home.join(vm_folder))?;
        let chaining = vm_folder.join("libjsig.so");
        if self.jdk.join(&chaining).exists() {
            link(&self.jdk.join(&chaining), &self.home.join(&chaining))?;
        }
        write_vm(&self.home.join(vm_folder), self.libjvm)
    }

    fn mirror(&self, folder: &Path) -> io::Result<()> {
        own_folder(&self.home.join(folder))?;
        fs::read_dir(self.jdk.join(folder))?.try_for_each(|entry| self.place(&folder.join(entry?.file_name())))
    }

    fn place(&self, path: &Path) -> io::Result<()> {
        let (theirs, ours) = (self.jdk.join(path), self.home.join(path));
        let name = path.to_string_lossy();
        let name = name.strip_prefix("jre/").unwrap_or(&name);
        let command = name.strip_prefix("bin/").filter(|_| theirs.is_file());
        match name {
            _ if path == "bin/java" => Ok(()),
            "jre" if theirs.is_dir() => self.mirror(path).and_then(|()| mark(&ours, &theirs)),
            "bin" | "lib" | "lib/amd64" | "jmods" if theirs.is_dir() => self.mirror(path),
            _ if name.starts_with("lib/") && theirs.join(LIBJVM).exists() => unlink(&ours),
            "jmods/java.base.jmod" => replace(&ours, |new| {
                rjava_jdk::copy_with_vm(&theirs, new, self.libjvm)?;
                // By which `jlink` notices that the JDK has been upgraded.
                File::open(new)?.set_modified(theirs.metadata()?.modified()?)
            }),
            _ if command.is_some_and(|it| it == "java" || tools::find(it).is_some()) => {
                replace(&ours, |new| fs::hard_link(self.home.join("bin/java"), new))
            }
            // These start the VM that lies beside their real path.
            "lib/libjli.so" | "lib/jexec" if theirs.is_file() => copy(&theirs, &ours),
            _ if command.is_some() && is_launcher(&theirs)? => copy(&theirs, &ours),
            _ => link(&theirs, &ours),
        }
    }
}

/// Whether a program is a JDK's launcher with a main class built in. Those are small.
fn is_launcher(program: &Path) -> io::Result<bool> {
    const ENTRY: &[u8] = b"JLI_Launch";
    Ok(program.metadata()?.len() < 1 << 20 && fs::read(program)?.windows(ENTRY.len()).any(|bytes| bytes == ENTRY))
}

/// Through a link, one would write to the JDK.
fn own_folder(path: &Path) -> io::Result<()> {
    unlink(path)?;
    fs::create_dir_all(path)
}

/// What the user has put in a link's place stays.
fn link(target: &Path, path: &Path) -> io::Result<()> {
    unlink(path)?;
    if path.exists() { Ok(()) } else { symlink(target, path) }
}

fn unlink(path: &Path) -> io::Result<()> {
    if path.is_symlink() { fs::remove_file(path) } else { Ok(()) }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    replace(to, |new| fs::copy(from, new).map(drop))
}

fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let new = path.with_file_name(".new");
    if new.symlink_metadata().is_ok() {
        fs::remove_file(&new)?;
    }
    create(&new)?;
    fs::rename(&new, path)
}
