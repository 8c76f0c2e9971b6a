//! Real tools that need an agent, a debugger or a log, each run from a JDK and from a home of rjava on that JDK.
//! A case checks that its run did the work, and returns a report that must be the same for both.

mod builds;
mod dialogue;
mod jdk_tools;
mod readers;
mod service;
#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use support::{EACH_JDK, command, repository, rjava, succeed};
use tempfile::TempDir;

type Case = fn(&Project) -> String;

fn main() -> ExitCode {
    let has_maven = libraries().is_some() && is_installed("mvn");
    let has_gradle = libraries().is_some() && is_installed("gradle") && builds::can_isolate();
    let cases: [(&str, &str, Case, bool, &[u32]); _] = [
        ("gradle", "shop", builds::gradle, has_gradle, &[17, 25]),
        ("maven", "shop", builds::maven, has_maven, &[17, 25]),
        ("opentelemetry", "service", service::traced, has_maven, &[17, 25]),
        ("jshell", "sessions", jdk_tools::jshell, true, &[17, 25]),
        ("jdb", "sessions", jdk_tools::jdb, true, &[17, 25]),
        ("gc-log-readers", "readers", readers::classic, has_maven, &[8]),
        ("gc-log-readers", "readers", readers::unified, has_maven, &[11, 17, 21, 25]),
    ];
    let mut trials = Vec::new();
    for (name, fixture, case, can_run, releases) in cases {
        for &wanted in releases {
            let jdk = EACH_JDK.iter().find(|(release, _)| can_run && *release == wanted).map(|(_, jdk)| jdk);
            let test = move || jdk.map(|jdk| compare(jdk, fixture, case)).ok_or("it cannot run here".into());
            trials.push(Trial::test(format!("{name} on {wanted}"), test).with_ignored_flag(jdk.is_none()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn compare(jdk: &Path, fixture: &str, case: Case) {
    let expected = case(&Project::new(jdk, fixture));
    let home = tempfile::tempdir().unwrap();
    succeed(rjava().env("JAVA_HOME", jdk).arg("--make-home").arg(home.path()));
    let ours = case(&Project::new(home.path(), fixture));
    assert!(ours == expected, "--- HotSpot\n{expected}\n--- rjava\n{ours}");
}

/// The Maven repository that `scripts/fetch-libraries` has filled.
fn libraries() -> Option<PathBuf> {
    env::var_os("RJAVA_TEST_LIBRARIES").map(PathBuf::from)
}

fn is_installed(program: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).exists())
}

/// A fresh copy of a fixture, and the Java home to work on it with.
struct Project {
    home: PathBuf,
    folder: TempDir,
}

impl Project {
    fn new(home: &Path, fixture: &str) -> Project {
        let folder = tempfile::tempdir().unwrap();
        succeed(Command::new("cp").arg("-rT").arg(repository("tests/ecosystem").join(fixture)).arg(folder.path()));
        Project { home: home.to_owned(), folder }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// A command of the home, such as `javac`.
    fn tool(&self, name: &str) -> Command {
        self.command(self.home.join("bin").join(name))
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = command(program.as_ref());
        command.current_dir(&self.folder).env("JAVA_HOME", &self.home);
        command
    }

    fn maven(&self, phase: &str) -> Command {
        let mut maven = self.command("mvn");
        let libraries = format!("-Dmaven.repo.local={}", libraries().unwrap().display());
        maven.env("MAVEN_SKIP_RC", "1").args(["--batch-mode", "--offline", &libraries, phase]);
        maven
    }
}

#[track_caller]
fn assert_has(report: &str, parts: &[&str]) {
    for part in parts {
        assert!(report.contains(part), "no {part:?} in:\n{report}");
    }
}

/// The text between the first `start` and the next `end`.
fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}
