//! Whatever flags a release's `java` lists, rjava takes on that release's library.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{command, repository, rjava, run, succeed};

const UNLOCK: [&str; 2] = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions"];
/// The VMs round a share of memory differently, and `SoftMaxHeapSize` may not exceed the heap.
const HEAP: &str = "-Xmx1g";

pub fn all_are_accepted(release: u32, jdk: &Path) {
    let ours = || {
        let mut command = rjava();
        command.env("JAVA_HOME", jdk);
        command
    };
    let theirs = || command(&jdk.join("bin/java"));
    let listed = listing(theirs().args(UNLOCK).arg(HEAP));
    assert!(listed.len() > 700, "{} flags", listed.len());
    let read_back = listing(ours().args(listed.iter().map(Listed::as_option)));
    for flag in &listed {
        assert!(read_back.iter().any(|it| it.name == flag.name), "{} is not listed", flag.name);
    }

    let folder = tempfile::tempdir().unwrap();
    let source = repository("tests/launcher/fixtures/SetFlags.java");
    succeed(command(&jdk.join("bin/javac")).arg("-d").arg(folder.path()).arg(source));
    let manageable = listed.iter().filter(|flag| flag.is_manageable);
    let settings: String = manageable.map(|flag| format!("{}={}\n", flag.name, flag.value)).collect();
    fs::write(folder.path().join("settings"), &settings).unwrap();
    assert_eq!(succeed(ours().current_dir(&folder).args([HEAP, "SetFlags", "settings"])).stdout, settings);

    // Start scripts try these to learn what they may pass.
    for probe in [
        "-XX:MaxPermSize=64m",
        "-XX:+PrintGCDateStamps",
        "-XX:+UseConcMarkSweepGC",
        "-XX:-UseBiasedLocking",
        "-XX:+ZGenerational",
        "-XX:+UseCompactObjectHeaders",
    ] {
        let status = |mut vm: Command| run(vm.args([probe, "-version"])).status;
        assert_eq!(status(ours()), status(theirs()), "{probe} on {release}");
    }
}

struct Listed {
    name: String,
    value: String,
    is_switch: bool,
    is_manageable: bool,
}

impl Listed {
    fn as_option(&self) -> String {
        match (self.is_switch, self.value.as_str()) {
            (true, "true") => format!("-XX:+{}", self.name),
            (true, _) => format!("-XX:-{}", self.name),
            (false, value) => format!("-XX:{}={value}", self.name),
        }
    }
}

fn listing(vm: &mut Command) -> Vec<Listed> {
    let text = succeed(vm.args(["-XX:+PrintFlagsFinal", "-version"])).stdout;
    let parse = |line: &str| {
        let (declaration, rest) = line.split_once("= ")?;
        let (mut words, (value, marks)) = (declaration.split_whitespace(), rest.split_once('{')?);
        let (is_switch, name) = (words.next()? == "bool", words.next()?.to_owned());
        Some(Listed { name, value: value.trim().to_owned(), is_switch, is_manageable: marks.contains("manageable") })
    };
    text.lines().filter_map(parse).collect()
}
