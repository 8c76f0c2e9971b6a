//! Runs `Logged.java`, and reads its logs.

use crate::compile;
use crate::support::{Outcome, run};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

/// What `rjcmd` says of a command without output.
pub const DONE: &str = "Command executed successfully\n";

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| compile(&["Logged"], ""));

pub fn prepare(mut vm: Command, options: &str, steps: &str) -> Command {
    if !options.contains("UseParallelGC") {
        vm.arg("-XX:+UseSerialGC");
    }
    vm.arg("-Xmx32m").args(options.split_whitespace());
    vm.arg("-cp").arg(&*CLASSES).arg("Logged").args(steps.split_whitespace());
    vm
}

/// Runs the steps of `Logged.java` in an empty folder.
pub fn launch(vm: Command, options: &str, steps: &str) -> (Outcome, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (run(prepare(vm, options, steps).current_dir(&folder)), folder)
}

pub fn output(vm: Command, options: &str, steps: &str) -> String {
    let (outcome, _) = launch(vm, options, steps);
    assert!(outcome.status == 0 && outcome.stderr.is_empty(), "{options}: {outcome}");
    outcome.stdout
}

pub fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// With one `0` for each number, and no padding.
pub fn shape(text: &str) -> String {
    let mut shape: Vec<_> = text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    shape.dedup_by(|next, last| next == last && matches!(next, '0' | ' '));
    String::from_iter(shape).replace(" ]", "]")
}

/// The shapes of the lines that hold one of these.
pub fn shapes(text: &str, marks: &[&str]) -> BTreeSet<String> {
    text.lines().filter(|line| marks.iter().any(|mark| line.contains(mark))).map(shape).collect()
}
