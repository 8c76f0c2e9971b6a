//! The `rjava` command as a user meets it. Wherever `java` defines the behaviour, `java` is run to say what it is.

mod agents;
mod bad_input;
mod examples;
mod flags;
mod grammar;
mod home;
mod locales;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use support::{Outcome, jdk, repository, rjava, run, succeed};

/// The working folder of the tests: `classes/`, `modules/app/`, `lib/show.jar` and what is written below.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let files: &[(&str, &[u8])] = &[
        ("Show.java", include_bytes!("fixtures/Show.java")),
        ("script", concat!("#!/usr/bin/env rjava\n", include_str!("fixtures/Show.java")).as_bytes()),
        ("Spy.java", include_bytes!("fixtures/Spy.java")),
        ("spy.mf", b"Main-Class: Spy\nPremain-Class: Spy\nLauncher-Agent-Class: Spy\n"),
        ("entries.c", include_bytes!("fixtures/entries.c")),
        ("options", b"# a comment\n-cp classes\n\"-Dp=a b\\tc\\\n   d\"\n"),
        ("nested", b"@options"),
        ("with-main", b"-cp classes Show '' @options ''"),
        ("binary", b"-Dp=\0 Show"),
        ("lib/notes.txt", b"not a jar"),
        ("Damaged.class", b"\xca\xfe\xba\xbe\0\0\0\x3d\0"),
    ];
    // Named after its content and built under a lock, since some test runners start a process for each test.
    let name = format!("launcher-{:016x}", hash(&(files, APP, include_str!("main.rs"), &*support::JDK)));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(folder.join("lib")).unwrap();
    let lock = fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join("cut.jar").exists() {
        files.iter().for_each(|(name, content)| fs::write(folder.join(name), content).unwrap());
        build(&folder);
    }
    folder
});

const APP: [&str; 2] = [include_str!("fixtures/app/module-info.java"), include_str!("fixtures/app/greeter/Main.java")];

fn build(folder: &Path) {
    let tool = |name: &str, line: &str| {
        let mut command = jdk(name);
        command.current_dir(folder).args(line.split(' '));
        command
    };
    let app =
        ["module-info.java", "greeter/Main.java"].map(|file| repository("tests/launcher/fixtures/app").join(file));
    succeed(&mut tool("javac", "-d classes Show.java"));
    succeed(tool("javac", "-d modules/app").args(app));
    succeed(&mut tool("jar", "cfe lib/show.jar Show -C classes ."));
    succeed(&mut tool("jar", "cf plain.jar -C classes ."));
    succeed(&mut tool("javac", "-d spy Spy.java"));
    succeed(&mut tool("jar", "cfm spy.jar spy.mf -C spy ."));
    succeed(Command::new("gcc").current_dir(folder).args(["-shared", "-fPIC", "-o", "libentries.so", "entries.c"]));
    fs::write(folder.join("cut.jar"), &fs::read(folder.join("plain.jar")).unwrap()[..200]).unwrap();
}

fn hash(value: &impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// `line` is as in a shell: it may start with `VARIABLE=value`, and may have quotes.
fn launch(mut vm: Command, line: &str) -> Outcome {
    let mut words = rjava_options::split_words(line, false).unwrap();
    if let Some((variable, value)) = words.first().and_then(|word| word.split_once('='))
        && !variable.starts_with('-')
    {
        vm.env(variable, value);
        words.remove(0);
    }
    run(vm.current_dir(&*FOLDER).args(words))
}

/// Both VMs exit with `status` and print the same on stdout. Each line of `java`'s stderr starts one of ours.
#[track_caller]
fn assert_like_java(status: i32, line: &str) {
    let (theirs, ours) = (launch(jdk("java"), line), launch(rjava(), line));
    assert!(theirs.status == status, "java {line}: {theirs}");
    let mut our_lines = ours.stderr.lines();
    let same_complaints = theirs.stderr.lines().all(|expected| our_lines.any(|actual| actual.starts_with(expected)))
        && theirs.stderr.is_empty() == ours.stderr.is_empty();
    assert!(
        ours.status == status && ours.stdout == theirs.stdout && same_complaints,
        "{line}\njava: {theirs}\nrjava: {ours}"
    );
}
