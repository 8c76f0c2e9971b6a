//! Starts VMs and runs the tools.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User, geteuid};
use serde_json::Value;
use tempfile::TempDir;

pub const TOOLS: [&str; 6] = ["rjps", "rjstack", "rjcmd", "rjstat", "rjmap", "rjtop"];

pub struct Runtime {
    pub java: PathBuf,
    /// The home of its JDK; `None` for rjava.
    pub home: Option<PathBuf>,
}

pub static RUNTIMES: LazyLock<Vec<Runtime>> = LazyLock::new(|| {
    let on_path = || {
        let java = env::split_paths(&env::var_os("PATH")?).find_map(|it| it.join("javac").canonicalize().ok())?;
        Some(java.parent()?.parent()?.to_owned())
    };
    let first = env::var_os("JAVA_HOME").map(PathBuf::from).or_else(on_path).expect("the tests need a JDK");
    let more = env::var_os("RJAVA_TEST_JDKS").unwrap_or_default();
    let homes = std::iter::once(first).chain(env::split_paths(&more).filter(|home| home != ""));
    let rjava = env::var_os("RJAVA_TEST_VM").map(|java| Runtime { java: binaries().join(java), home: None });
    homes.map(|home| Runtime { java: home.join("bin/java"), home: Some(home) }).chain(rjava).collect()
});

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    // A background job inherits SIGQUIT ignored, which would shield our children. A handler is not inherited.
    signal_hook::flag::register_conditional_default(signal_hook::consts::SIGQUIT, Arc::new(true.into())).unwrap();
    let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("scene");
    fs::create_dir_all(&classes).unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/Scene.java");
    run(RUNTIMES[0].jdk_tool("javac").args(["-source", "8", "-target", "8", source, "-d"]).arg(&classes)).success();
    classes
});

#[expect(clippy::print_stdout, reason = "it is shown with a failure")]
pub fn on_each_vm(check: impl Fn(&Runtime)) {
    for runtime in RUNTIMES.iter() {
        println!("on {}", runtime.java.display());
        check(runtime);
    }
}

pub fn on_each_hotspot(check: impl Fn(&Runtime)) {
    on_each_vm(|runtime| runtime.home.iter().for_each(|_| check(runtime)));
}

impl Runtime {
    pub fn start(&self, options: &[&str], scene: &[&str]) -> Target {
        let mut command = Command::new(&self.java);
        // So that no thread comes, goes or works unasked.
        command.arg("-Xint").args(self.home.as_ref().map(|_| "-XX:+UseSerialGC"));
        Target::start(command.args(options).args(["-Xmx64m", "Scene"]).args(scene))
    }

    pub fn jdk_tool(&self, name: &str) -> Command {
        let mut command = Command::new(self.home.as_ref().unwrap().join("bin").join(name));
        command.args([
            "-J-XX:TieredStopAtLevel=1",
            "-J-XX:+UseSerialGC",
            "-J-Duser.language=en",
            "-J-Duser.country=US",
        ]);
        command
    }
}

/// A process that has printed "ready", in a folder of its own with the classes of `Scene`.
pub struct Target {
    pub child: Child,
    pub pid: String,
    pub folder: TempDir,
}

impl Target {
    pub fn start(command: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        for class in fs::read_dir(&*CLASSES).unwrap().map(Result::unwrap) {
            fs::copy(class.path(), folder.path().join(class.file_name())).unwrap();
        }
        for variable in ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH"] {
            command.env_remove(variable);
        }
        let log = File::create(folder.path().join("log")).unwrap();
        let child = command.current_dir(&folder).stdin(Stdio::piped()).stdout(log).spawn().unwrap();
        let mut target = Self { pid: child.id().to_string(), child, folder };
        eventually("the target is ready", || {
            assert_eq!(target.child.try_wait().unwrap(), None);
            target.log().contains("ready\n")
        });
        target
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join("log")).unwrap()).into_owned()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    pub fn socket(&self) -> PathBuf {
        format!("/tmp/.java_pid{}", self.pid).into()
    }

    pub fn perf_file(&self) -> PathBuf {
        let user = User::from_uid(geteuid()).unwrap().unwrap();
        format!("/tmp/hsperfdata_{}/{}", user.name, self.pid).into()
    }

    /// The kernel's id of the thread with this name.
    pub fn tid(&self, name: &str) -> String {
        thread_named(&json(&["--json", &self.pid]), name)["host_tid"].to_string()
    }

    /// It lives, was not made to print a dump, and has no trigger file left over.
    pub fn assert_undisturbed(&mut self) {
        thread::sleep(Duration::from_millis(100));
        assert_eq!(self.child.try_wait().unwrap(), None);
        assert!(!self.log().contains("Full thread dump"), "{}", self.log());
        let trigger = format!(".attach_pid{}", self.pid);
        assert!(![Path::new("/tmp"), self.folder.path()].iter().any(|folder| folder.join(&trigger).exists()));
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = fs::remove_file(self.socket());
        let _ = fs::remove_file(self.perf_file());
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Outcome {
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.out
    }

    #[track_caller]
    pub fn refusal(self, cause: &str) {
        assert!(self.code == Some(1) && self.out.is_empty() && self.err.contains(cause), "no \"{cause}\" in {self:?}");
    }
}

pub fn binaries() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_rjstack")).parent().unwrap()
}

pub fn tool(name: &str, arguments: &[&str]) -> Outcome {
    run(Command::new(binaries().join(name)).args(arguments))
}

pub fn rjstack(arguments: &[&str]) -> Outcome {
    tool("rjstack", arguments)
}

#[track_caller]
pub fn json(arguments: &[&str]) -> Value {
    serde_json::from_str(&rjstack(arguments).success()).unwrap()
}

pub fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Outcome { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
}

/// What `rjps` prints after this pid, if it lists it.
pub fn listed(flags: &[&str], pid: &str) -> Option<String> {
    line_of(&tool("rjps", flags).success(), pid)
}

pub fn line_of(listing: &str, pid: &str) -> Option<String> {
    listing.lines().find_map(|line| Some(line.strip_prefix(pid)?.strip_prefix(' ')?.trim_start().to_owned()))
}

#[track_caller]
pub fn thread_named<'a>(dump: &'a Value, name: &str) -> &'a Value {
    let found = dump["threads"].as_array().unwrap().iter().find(|thread| thread["name"] == name);
    found.unwrap_or_else(|| panic!("no thread {name} in {dump}"))
}

/// The names in the header lines of a text dump.
pub fn names(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| Some(line.strip_prefix('"')?.rsplit_once("\" ")?.0)).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
