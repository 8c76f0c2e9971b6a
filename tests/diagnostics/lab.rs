//! Starts VMs, and looks at them.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::support::{command, jdk, repository, rjava, succeed};
use procfs::process::{MMPermissions, MemoryMap, Process};
use tempfile::TempDir;
use wait_timeout::ChildExt;

/// Only a hang should get this far.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| compile(&["Target", "Starved", "Virtual"], ""));

/// Compiles those of these fixtures that have changed, and returns the folder of their classes.
pub fn compile(names: &[&str], class_path: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("diagnostics");
    fs::create_dir_all(&folder).unwrap();
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let source = |name: &&str| repository(&format!("tests/diagnostics/fixtures/{name}.java"));
    let modified = |path: PathBuf| path.metadata().and_then(|it| it.modified()).ok();
    let is_stale = |name: &&&str| modified(folder.join(format!("{name}.class"))) < modified(source(name));
    let stale: Vec<_> = names.iter().filter(is_stale).map(source).collect();
    if !stale.is_empty() {
        // For the oldest JDK that they run on.
        succeed(jdk("javac").args(["-source", "8", "-target", "8", "-cp", class_path, "-d"]).arg(&folder).args(stale));
    }
    folder
}

/// Builds a C fixture into a library in that folder.
pub fn compile_library(name: &str, folder: &Path) -> PathBuf {
    let library = folder.join(format!("lib{name}.so"));
    let source = repository(&format!("tests/diagnostics/fixtures/{name}.c"));
    succeed(command("gcc".as_ref()).args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source));
    library
}

/// A number from the text of `-XX:+PrintFlagsFinal`.
pub fn flag_in(listing: &str, name: &str) -> u64 {
    let line = listing.lines().find(|line| line.split_whitespace().nth(1) == Some(name)).expect(name);
    line.split_whitespace().nth(3).unwrap().parse().unwrap()
}

/// A VM in a folder of its own. It is killed when dropped.
pub struct Vm {
    pub child: Child,
    pub folder: TempDir,
    pub pid: String,
}

impl Vm {
    /// Runs a scene of `Target.java`, and waits until it is set up.
    pub fn scene(options: &str, scene: &str) -> Vm {
        let mut command = rjava();
        command.args(options.split_whitespace()).arg("-cp").arg(&*CLASSES).arg("Target").args(scene.split(' '));
        Vm::start(command, "ready\n")
    }

    pub fn start(mut command: Command, awaited: &str) -> Vm {
        let folder = tempfile::tempdir().unwrap();
        let output = File::create(folder.path().join("output")).unwrap();
        command.current_dir(&folder).stdin(Stdio::piped()).stdout(output.try_clone().unwrap()).stderr(output);
        let child = command.spawn().unwrap();
        let mut vm = Vm { pid: child.id().to_string(), child, folder };
        vm.await_output(awaited);
        vm
    }

    /// Both streams.
    pub fn output(&self) -> String {
        fs::read_to_string(self.folder.path().join("output")).unwrap()
    }

    pub fn await_output(&mut self, text: &str) {
        eventually(text, || {
            let status = self.child.try_wait().unwrap();
            let is_there = self.output().contains(text);
            assert!(is_there || status.is_none(), "the VM ended with {status:?}:\n{}", self.output());
            is_there
        });
    }

    pub fn send_line(&mut self) {
        self.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    pub fn signal(&self, name: &str) {
        succeed(command("sh".as_ref()).args(["-c", &format!("kill -{name} {}", self.pid)]));
    }

    pub fn await_exit(&mut self) -> ExitStatus {
        // Waiting would close its input, and so end the scene.
        let _input = self.child.stdin.take();
        self.child.wait_timeout(PATIENCE).unwrap().expect("the VM to end")
    }

    /// Closes its input, which ends every scene.
    pub fn finish(&mut self) -> ExitStatus {
        self.child.stdin = None;
        self.await_exit()
    }

    pub fn process(&self) -> Process {
        Process::new(self.child.id().cast_signed()).unwrap()
    }

    /// The size of all mappings that are more than reserved.
    pub fn accessible_bytes(&self) -> u64 {
        let any_access = MMPermissions::READ | MMPermissions::WRITE | MMPermissions::EXECUTE;
        let size = |map: &MemoryMap| map.address.1 - map.address.0;
        self.process().maps().unwrap().iter().filter(|map| map.perms.intersects(any_access)).map(size).sum()
    }

    pub fn socket(&self) -> PathBuf {
        format!("/tmp/.java_pid{}", self.pid).into()
    }

    /// The output of a tool that takes the pid last.
    pub fn seen_by(&self, mut tool: Command, options: &str) -> String {
        let outcome = succeed(tool.args(options.split_whitespace()).arg(&self.pid));
        assert_eq!(outcome.stderr, "");
        outcome.stdout
    }

    pub fn jcmd(&self, line: &str) -> String {
        let stdout = succeed(tool("rjcmd").arg(&self.pid).args(line.split(' '))).stdout;
        stdout.split_once('\n').unwrap().1.to_owned()
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = fs::remove_file(self.socket());
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}

impl Vm {
    /// Takes `Starved.java` through its steps, and calls `meanwhile` when nothing is left.
    pub fn starve(mut self, error: &str, meanwhile: impl FnOnce(&mut Vm)) {
        self.send_line();
        self.await_output(&format!("counted 50000 after {error}"));
        meanwhile(&mut self);
        self.send_line();
        self.await_output("recovered\n");
        assert!(self.finish().success(), "{}", self.output());
    }

    /// For a VM that runs `Starved.java`.
    pub fn dump_by_signal(&mut self) {
        self.signal("QUIT");
        self.await_output(" Metaspace ");
        assert_has(block(&self.output(), "main"), &["\tat Starved.work("]);
    }
}

/// One of rjava's own.
pub fn tool(name: &str) -> Command {
    let path = Path::new(env!("CARGO_BIN_EXE_rjava")).with_file_name(name);
    assert!(path.exists(), "{name} is not built: run `cargo build -p rjava-tools`");
    command(&path)
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what:?}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// A thread's part of a dump.
#[track_caller]
pub fn block<'d>(dump: &'d str, name: &str) -> &'d str {
    let found = dump.split("\n\n").find(|block| block.starts_with(&format!("\"{name}\" #")));
    found.unwrap_or_else(|| panic!("no thread {name} in:\n{dump}"))
}
