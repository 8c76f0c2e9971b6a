//! The installed JDK, whose class library rjava runs on: where it is, which release it is, and what its image holds.
//!
//! This crate hands out bytes and paths. It does not know what a class file means.

mod archives;
mod class_path;
mod compression;
mod error;
mod image;
mod jmod;
mod release;
pub mod renames;

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub use archives::{Archives, FieldName, Subgraph};
pub use class_path::ClassPathEntry;
pub use error::{JdkError, Source};
pub use image::{Image, ImageError};
pub use jmod::{BASE_JMOD, copy_with_vm};
pub use release::{Contract, LogHabits, MainProtocol, Release};

const IMAGE: &str = "lib/modules";
const RUNTIME_JAR: &str = "lib/rt.jar";
/// What takes the image's place in a release without modules.
const BOOT_JARS: [&str; 7] = ["resources", "rt", "sunrsasign", "jsse", "jce", "charsets", "jfr"];

/// A JDK of a supported release, with its image mapped.
#[derive(Debug)]
pub struct Jdk {
    home: PathBuf,
    release: Release,
    image: Option<Image>,
}

impl Jdk {
    /// Opens `explicit_home`, else the JDK whose launcher this process is, else the one whose `libjvm.so` this code is,
    /// else `JAVA_HOME`, else the JDK of the `java` on `PATH`.
    pub fn find(explicit_home: Option<&Path>) -> Result<Jdk, JdkError> {
        if let Some(home) = explicit_home {
            return Jdk::open(home, Source::Option);
        }
        if let Some(home) = env::current_exe().ok().as_deref().and_then(home_of) {
            return Jdk::open(&home, Source::Launcher);
        }
        if let Some(home) = home_of_this_library() {
            return Jdk::open(&home, Source::Library);
        }
        if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
            return Jdk::open(home.as_ref(), Source::JavaHome);
        }
        let home = home_on_path(&env::var_os("PATH").unwrap_or_default()).ok_or(JdkError::NotFound)?;
        Jdk::open(&home, Source::Path)
    }

    fn open(given: &Path, source: Source) -> Result<Jdk, JdkError> {
        let not_a_jdk = |reason: String| JdkError::NotAJdk { home: given.to_owned(), source, reason };
        let home = given.canonicalize().map_err(|error| not_a_jdk(error.to_string()))?;
        let home = Some(home.join("jre")).filter(|jre| jre.join(RUNTIME_JAR).is_file()).unwrap_or(home);
        let version = version_in(&home).map_err(not_a_jdk)?;
        let Some(release) = Release::of(&version) else { return Err(JdkError::Unsupported { home, source, version }) };
        if !release.contract.has_modules && !home.join(RUNTIME_JAR).is_file() {
            return Err(not_a_jdk(format!("it has no {RUNTIME_JAR}")));
        }
        let path = home.join(IMAGE);
        let image = release.contract.has_modules.then(|| Image::open(&path)).transpose();
        Ok(Jdk { image: image.map_err(|error| JdkError::Image { path, error })?, home, release })
    }

    /// The folder that holds `bin/javac`.
    pub fn root(&self) -> &Path {
        root_of(&self.home)
    }

    /// The value of `java.home`, a canonical path. In JDK 8 it is the root's `jre`.
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn release(&self) -> &Release {
        &self.release
    }

    /// `None` in a release without modules.
    pub fn image(&self) -> Option<&Image> {
        self.image.as_ref()
    }

    /// What the boot loader reads if there is no image. Some of them may not exist.
    pub fn boot_jars(&self) -> Vec<PathBuf> {
        BOOT_JARS.iter().filter(|_| self.image.is_none()).map(|jar| self.home.join(format!("lib/{jar}.jar"))).collect()
    }

    pub fn native_libraries(&self) -> PathBuf {
        self.home.join(if self.image.is_some() { "lib" } else { "lib/amd64" })
    }

    /// Of the image, or of the jar that is in its place.
    pub fn image_path(&self) -> PathBuf {
        self.home.join(if self.image.is_some() { IMAGE } else { RUNTIME_JAR })
    }

    /// Where the JDK keeps a native library: `"java"` gives `<home>/lib/libjava.so`.
    pub fn library_path(&self, name: &str) -> PathBuf {
        self.native_libraries().join(format!("lib{name}.so"))
    }
}

fn root_of(home: &Path) -> &Path {
    home.parent().filter(|root| home.ends_with("jre") && root.join("bin").is_dir()).unwrap_or(home)
}

/// From the `release` file or, since some packagers leave that out, from the library itself.
fn version_in(home: &Path) -> Result<String, String> {
    let error = match std::fs::read_to_string(root_of(home).join("release")) {
        Ok(text) => {
            return release::java_version(&text)
                .map(str::to_owned)
                .ok_or("its `release` file has no JAVA_VERSION".into());
        }
        Err(error) => error,
    };
    let of_image =
        || Image::open(&home.join(IMAGE)).ok()?.find_class(b"java.base", b"java/lang/Object")?.get(7)?.checked_sub(44);
    // The time zone database came with 8.
    let of_jars = || [RUNTIME_JAR, "lib/tzdb.dat"].iter().all(|file| home.join(file).is_file()).then_some(8);
    of_image()
        .or_else(of_jars)
        .map(u32::from)
        .map(release::version_of_feature)
        .ok_or_else(|| format!("cannot read its `release` file: {error}"))
}

/// The home of the first `java` that lies in one. Wrapper scripts, and links to rjava itself, do not.
fn home_on_path(path: &OsStr) -> Option<PathBuf> {
    env::split_paths(path).find_map(|folder| home_of(&folder.join("java").canonicalize().ok()?))
}

fn home_of(program: &Path) -> Option<PathBuf> {
    program.parent()?.parent().filter(|home| is_home(home)).map(Path::to_owned)
}

/// Above `lib/server/libjvm.so`, or `lib/amd64/server/libjvm.so`.
fn home_of_this_library() -> Option<PathBuf> {
    let file = rjava_host::LoadedFile::own().map(|file| file.name).filter(|file| file.ends_with("libjvm.so"))?;
    let file = file.canonicalize().ok().filter(|file| file.ends_with("server/libjvm.so"))?;
    file.ancestors().skip(3).take(2).find(|home| is_home(home)).map(Path::to_owned)
}

fn is_home(folder: &Path) -> bool {
    ["release", IMAGE, RUNTIME_JAR, "jre/lib/rt.jar"].iter().any(|mark| folder.join(mark).is_file())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn a_java_outside_any_home_is_passed_over() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in ["tools/shims/bin/java", "jdk/bin/java", "jdk/release"] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), "").unwrap();
        }
        let shims = root.join("tools/shims/bin");
        let path = env::join_paths([&shims, &root.join("jdk/bin")]).unwrap();
        assert_eq!(home_on_path(&path), Some(root.join("jdk")));
        assert_eq!(home_on_path(shims.as_os_str()), None);
    }
}
