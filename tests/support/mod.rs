//! Running rjava and the JDK's commands, for the tests that compare them.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use rjava_jdk::Jdk;
use wait_timeout::ChildExt;

/// Only a hang should get this far.
pub const PATIENCE: Duration = Duration::from_secs(300);

pub static JDK: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = Jdk::find(None).unwrap_or_else(|error| panic!("{error}")).home().to_owned();
    let has_hotspot = home.join("lib/server/libjvm.so").exists() && !home.join(".rjava-jdk").exists();
    assert!(has_hotspot, "{home:?} has no HotSpot to compare with: set JAVA_HOME");
    home
});

/// One JDK of each release that rjava supports, from `RJAVA_TEST_JDKS` and `/usr/lib/jvm`.
#[allow(dead_code, reason = "not every test binary runs on several")]
pub static EACH_JDK: LazyLock<Vec<(u32, PathBuf)>> = LazyLock::new(|| {
    let listed = std::env::var_os("RJAVA_TEST_JDKS").unwrap_or_default();
    let installed = std::fs::read_dir("/usr/lib/jvm").into_iter().flatten().map(|entry| entry.unwrap().path());
    let homes = std::env::split_paths(&listed).chain(installed).filter(|home| home.join("bin/javac").exists());
    let mut found: Vec<_> =
        homes.filter_map(|home| Some((Jdk::find(Some(&home)).ok()?.release().feature, home))).collect();
    found.sort_by_key(|(release, _)| *release);
    found.dedup_by_key(|(release, _)| *release);
    found
});

/// A path from the top of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

pub fn rjava() -> Command {
    command(Path::new(env!("CARGO_BIN_EXE_rjava")))
}

/// One of the JDK's commands, such as `java`.
pub fn jdk(name: &str) -> Command {
    command(&JDK.join("bin").join(name))
}

/// A command that the user's own Java settings do not reach.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    for variable in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(variable);
    }
    command.env("LC_ALL", "C.UTF-8").env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
}

pub struct Outcome {
    /// As a shell has it: 128 and more for a signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
pub fn run(command: &mut Command) -> Outcome {
    let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
    command.stdin(Stdio::null()).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let Some(status) = child.wait_timeout(PATIENCE).unwrap() else {
        child.kill().unwrap();
        child.wait().unwrap();
        panic!("{command:?} did not end\n--- stdout\n{}--- stderr\n{}", content(stdout), content(stderr));
    };
    let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
    Outcome { status, stdout: content(stdout), stderr: content(stderr) }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> Outcome {
    let outcome = run(command);
    assert!(outcome.status == 0, "{command:?} failed: {outcome}");
    outcome
}

fn content(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "status {}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}
