//! One small project with JUnit and Mockito, built by Maven and by Gradle.

use std::fs;
use std::process::Command;

use crate::support::succeed;
use crate::{Project, assert_has};

/// JaCoCo's agent is given at the start, and Mockito's attaches later and retransforms what JaCoCo has transformed.
pub fn maven(project: &Project) -> String {
    let log = succeed(&mut project.maven("test")).stdout;
    assert_has(&log, &["Tests run: 6, Failures: 0, Errors: 0, Skipped: 0\n"]);
    let report = fs::read_to_string(project.path("target/site/jacoco/jacoco.xml")).unwrap();
    // The session, with its times, comes before the first package.
    let coverage = report.split_once("<package").unwrap().1.replace("><", ">\n<");
    assert_has(&coverage, &[r#"<counter type="BRANCH" missed="2" covered="3"/>"#]);
    coverage
}

/// Gradle listens on every interface for requests to release its locks, so it gets a network of its own.
const ON_LOOPBACK: [&str; 6] = ["--map-root-user", "--net", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"];

pub fn can_isolate() -> bool {
    Command::new("unshare").args(ON_LOOPBACK).arg("true").output().is_ok_and(|output| output.status.success())
}

/// Even with `--no-daemon`, Gradle starts a daemon for the one build, under its own agent.
pub fn gradle(project: &Project) -> String {
    let mut gradle = project.command("unshare");
    gradle.args(ON_LOOPBACK).arg("gradle").env("GRADLE_USER_HOME", project.path("gradle-home"));
    let log = succeed(gradle.args(["--no-daemon", "--offline", "--no-scan", "--console=plain", "build"])).stdout;
    let mut results: Vec<_> =
        log.lines().filter(|line| line.starts_with("> Task") || line.starts_with("TillTest >")).collect();
    // A slow task is named again when it prints more.
    results.sort_unstable();
    results.dedup();
    assert_eq!(results.iter().filter(|line| line.ends_with(" PASSED")).count(), 6, "{log}");
    results.join("\n") + "\n" + &succeed(project.tool("jar").args(["tf", "build/libs/shop.jar"])).stdout
}
