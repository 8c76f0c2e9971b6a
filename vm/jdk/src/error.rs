//! Why there is no JDK to run on, and what the user can do about it.

use std::fmt;
use std::path::PathBuf;

use crate::ImageError;
use crate::release::SUPPORTED;

const ADVICE: &str = "  install JDK 8, 11, 17, 21 or 25 (Debian, Ubuntu: apt install openjdk-17-jdk-headless),\n  \
                      or choose one with --java-home=DIR or JAVA_HOME";

/// What chose a JDK's folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Option,
    Launcher,
    Library,
    JavaHome,
    Path,
}

/// Displays as a complete message, advice included, to follow "rjava: ".
#[derive(Debug)]
pub enum JdkError {
    NotFound,
    NotAJdk { home: PathBuf, source: Source, reason: String },
    Unsupported { home: PathBuf, source: Source, version: String },
    Image { path: PathBuf, error: ImageError },
}

impl fmt::Display for JdkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            JdkError::NotFound => write!(f, "no JDK found: JAVA_HOME is not set, and no JDK's `java` is on PATH"),
            JdkError::NotAJdk { home, source, reason } => {
                write!(f, "{} (from {source}) is not a JDK: {reason}", home.display())
            }
            JdkError::Unsupported { home, source, version } => {
                let supported: Vec<_> = SUPPORTED.iter().map(|(feature, _)| feature.to_string()).collect();
                let (home, supported) = (home.display(), supported.join(", "));
                write!(
                    f,
                    "{home} (from {source}) is JDK {version}, which is not supported; rjava needs JDK {supported}"
                )
            }
            JdkError::Image { path, error } => write!(f, "cannot use the JDK's image {}: {error}", path.display()),
        }?;
        write!(f, "\n{ADVICE}")
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Source::Option => "--java-home",
            Source::Launcher => "the launcher's own folder",
            Source::Library => "the folder of libjvm.so",
            Source::JavaHome => "JAVA_HOME",
            Source::Path => "the `java` on PATH",
        })
    }
}

impl std::error::Error for JdkError {}
