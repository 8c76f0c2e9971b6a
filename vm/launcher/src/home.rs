//! A folder to point `JAVA_HOME` at: links to a JDK's files, except that `bin` holds rjava and HotSpot is left out.
//!
//! The commands are hard links to one copy of rjava. Symbolic links would not do, because scripts find the home by
//! resolving the path of `java`, and so does rjava.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rjava_jdk::Jdk;

use crate::tools::TOOLS;

/// A link to the real JDK. It marks a folder as one that `make` may write to again.
const MARKER: &str = ".rjava-jdk";

/// Where this program lies, if that is in a home.
pub struct Installation {
    pub home: PathBuf,
    /// The name of the command, such as `javac`.
    pub program: String,
}

impl Installation {
    pub fn of_this_program() -> Option<Installation> {
        let path = env::current_exe().ok()?;
        let home = path.parent()?.parent().filter(|home| home.join(MARKER).is_symlink())?;
        Some(Installation { home: home.to_owned(), program: path.file_name()?.to_str()?.to_owned() })
    }
}

/// Makes a home in `folder`, or brings the one that is there up to date.
pub fn make(folder: &Path, java_home: Option<&Path>) -> Result<(), String> {
    let jdk = Jdk::find(java_home).map_err(|error| error.to_string())?;
    let jdk = fs::read_link(jdk.root().join(MARKER)).unwrap_or_else(|_| jdk.root().to_owned());
    let shown = folder.display();
    if !folder.join(MARKER).is_symlink() && fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some()) {
        return Err(format!("{shown} is not empty, and is not a home that rjava made; name a new folder"));
    }
    let home = fill(folder, &jdk).map_err(|error| format!("cannot make a home in {shown}: {error}"))?;
    crate::Stream::Out.print(&format!("Made {}, on the library of {}\n", home.display(), jdk.display()));
    Ok(())
}

fn fill(folder: &Path, jdk: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let home = folder.canonicalize()?;
    link(jdk, &home.join(MARKER))?;
    link_all(jdk, &home, &["bin", "lib", "jre"])?;
    if jdk.join("jre").is_dir() {
        fill(&home.join("jre"), &jdk.join("jre"))?;
    }
    link_all(&jdk.join("lib"), &home.join("lib"), &["server", "client", "zero"])?;

    // Each command is renamed into place, so that VMs that are running from this home are not disturbed.
    let bin = home.join("bin");
    fs::create_dir_all(&bin)?;
    let (java, new) = (bin.join("java"), bin.join(".new"));
    remove_if_present(&new)?;
    fs::copy(env::current_exe()?, &new)?;
    fs::rename(&new, &java)?;
    for tool in TOOLS.iter().filter(|tool| jdk.join("bin").join(tool.name).exists()) {
        fs::hard_link(&java, &new)?;
        fs::rename(&new, bin.join(tool.name))?;
    }
    Ok(home)
}

fn link_all(from: &Path, to: &Path, except: &[&str]) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if !except.iter().any(|excepted| name == *excepted) {
            link(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}

/// What the user has put in a link's place stays.
fn link(target: &Path, path: &Path) -> io::Result<()> {
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    if path.exists() { Ok(()) } else { symlink(target, path) }
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    if path.exists() { fs::remove_file(path) } else { Ok(()) }
}
