//! Builds the benchmark programs, and measures whole processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use rjava_jdk::Jdk;
use tempfile::TempDir;

pub struct Vm {
    java: PathBuf,
    options: Vec<String>,
    keeps_cache: bool,
}

impl Vm {
    pub fn rjava(options: &[&str]) -> Vm {
        Vm::new(env!("CARGO_BIN_EXE_rjava").into(), options)
    }

    pub fn hotspot(jdk: &Jdk, options: &[&str]) -> Vm {
        Vm::new(jdk.root().join("bin/java"), options)
    }

    pub fn with_empty_cache(self) -> Vm {
        Vm { keeps_cache: false, ..self }
    }

    fn new(java: PathBuf, options: &[&str]) -> Vm {
        Vm { java, options: options.iter().map(|it| it.to_string()).collect(), keeps_cache: true }
    }
}

pub struct Run {
    pub seconds: f64,
    pub mebibytes: f64,
    pub output: String,
}

pub struct Program {
    pub class: String,
    /// Holds its jar, and rjava's cache.
    pub folder: TempDir,
}

impl Program {
    /// The programs in the folder `group` whose `group/Name` contains `filter`.
    pub fn build_all(jdk: &Jdk, group: &str, filter: &str) -> Vec<Program> {
        let wanted = sources_in(group).into_iter().filter(|(class, _)| format!("{group}/{class}").contains(filter));
        wanted.map(|(class, file)| Program::build(jdk, [file], class)).collect()
    }

    /// Into a jar, since HotSpot archives no classes from folders.
    pub fn build(jdk: &Jdk, sources: impl IntoIterator<Item = PathBuf>, class: String) -> Program {
        let (classes, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let tool = |name| Command::new(jdk.root().join("bin").join(name));
        succeed(tool("javac").arg("-d").arg(classes.path()).args(sources));
        succeed(tool("jar").current_dir(&classes).arg("cf").arg(folder.path().join("program.jar")).arg("."));
        Program { class, folder }
    }

    /// A first, unmeasured round fills the caches.
    pub fn run_in_turns<const N: usize>(&self, vms: &[Vm; N], rounds: usize) -> [Vec<Run>; N] {
        let expected = vms.each_ref().map(|vm| self.run(vm).output);
        let mut runs = vms.each_ref().map(|_| Vec::new());
        for _ in 0..rounds {
            for (vm, runs) in vms.iter().zip(&mut runs) {
                let run = self.run(vm);
                assert!(expected.iter().all(|output| *output == run.output), "the VMs disagree on {}", self.class);
                runs.push(run);
            }
        }
        runs
    }

    pub fn run(&self, vm: &Vm) -> Run {
        self.run_with(vm, &[root().to_str().unwrap()])
    }

    pub fn run_with(&self, vm: &Vm, arguments: &[&str]) -> Run {
        let scratch = tempfile::tempdir().unwrap();
        // Linux would count our own memory into the peak of a direct child.
        let mut command = Command::new("time");
        command.current_dir(&scratch).args(["-f", "%M", "-o", "peak"]).arg(&vm.java).args(&vm.options);
        command.arg("-cp").arg(self.folder.path().join("program.jar")).arg(&self.class).args(arguments);
        command.env("XDG_CACHE_HOME", if vm.keeps_cache { self.folder.path() } else { scratch.path() });
        let started = Instant::now();
        let output = succeed(&mut command);
        let seconds = started.elapsed().as_secs_f64();
        let kibibytes: f64 = fs::read_to_string(scratch.path().join("peak")).unwrap().trim().parse().unwrap();
        Run { seconds, mebibytes: kibibytes / 1024.0, output }
    }
}

/// Each class in the folder, with its file, in order.
pub fn sources_in(group: &str) -> Vec<(String, PathBuf)> {
    let files = fs::read_dir(root().join(group)).unwrap().map(|file| file.unwrap().path());
    let mut sources: Vec<_> = files.map(|it| (it.file_stem().unwrap().to_str().unwrap().to_owned(), it)).collect();
    sources.sort();
    sources
}

pub fn percentile(figures: impl Iterator<Item = f64>, percent: usize) -> f64 {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() * percent / 100]
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../benchmarks")
}

fn succeed(command: &mut Command) -> String {
    let outcome = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(outcome.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&outcome.stderr));
    String::from_utf8(outcome.stdout).unwrap()
}
