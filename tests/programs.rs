//! Each `tests/java/<area>/<Name>.java` is a test: it must print the same, and exit alike, on rjava as on the JDK's
//! `java`. `tests/README.md` describes the header lines.

mod releases;
// The launcher's tests use the rest of it.
#[allow(dead_code)]
mod support;

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::{Arc, Once, OnceLock};

use libtest_mimic::{Arguments, Failed, Trial};
use rjava_jdk::Jdk;
use rjava_options::split_words;
use support::{EACH_JDK, JDK, Outcome, command, repository, rjava, run, succeed};

/// What a program can say that it `needs`, and the option that takes that away.
const HINDRANCES: [(&str, &str); 2] = [("optimizer", "-XX:TieredStopAtLevel=1"), ("garbage", "-XX:+StressCycles")];

/// What `RJAVA_TEST_STRESS` can name. Each makes a rare event common, or checks what is normally trusted.
const STRESS_MODES: [(&str, &str); 8] = [
    ("gc", "-XX:StressGC=20000 -XX:+VerifyHeap"),
    ("cycles", "-XX:+StressCycles -XX:StressGC=50000 -XX:+VerifyHeap"),
    ("deopt", "-XX:StressDeopt=1000"),
    ("discard", "-XX:StressDiscard=2000"),
    ("compile", "-Xcomp -XX:+VerifyIR"),
    ("contexts", "-Xbatch -XX:ReoptimizeThreshold=0 -XX:OptimizeThreshold=300 -XX:+VerifyIR"),
    ("baseline", "-Xcomp -XX:TieredStopAtLevel=1"),
    ("wide", "-XX:ObjectAlignmentInBytes=32 -XX:+StressHighAddresses -XX:+UseCondCardMark"),
];

fn main() -> ExitCode {
    let programs: Arc<[Program]> = find_programs().into();
    let stress_modes = chosen_stress_modes();
    let mut trials = Vec::new();
    for (index, program) in programs.iter().enumerate() {
        let mut add = |name: String, modes: Vec<Vec<String>>| {
            let is_hindered = |&(need, hindrance): &(&str, &str)| {
                program.words("needs") == [need] && modes.iter().flatten().any(|option| option == hindrance)
            };
            let cannot_run = program.jdk.is_none() || HINDRANCES.iter().any(is_hindered);
            let programs = programs.clone();
            let trial = Trial::test(name, move || {
                static COMPILE: Once = Once::new();
                COMPILE.call_once(|| compile_what_changed(&programs));
                programs[index].check(&modes)
            });
            trials.push(trial.with_ignored_flag(cannot_run));
        };
        if stress_modes.is_empty() {
            add(program.name.clone(), program.own_modes());
        }
        for (name, options) in &stress_modes {
            add(format!("{} under {name}", program.name), vec![options.split(' ').map(String::from).collect()]);
        }
    }
    if stress_modes.is_empty() {
        trials.extend(releases::trials());
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn chosen_stress_modes() -> Vec<(&'static str, &'static str)> {
    let choice = std::env::var("RJAVA_TEST_STRESS").unwrap_or_default();
    let chosen: Vec<_> = STRESS_MODES.into_iter().filter(|(name, _)| choice == "all" || choice == *name).collect();
    assert!(choice.is_empty() || !chosen.is_empty(), "RJAVA_TEST_STRESS is `all` or one of {STRESS_MODES:?}");
    chosen
}

struct Program {
    /// Such as `threads/Interrupts`.
    name: String,
    source: PathBuf,
    text: String,
    /// Where it is compiled to. The name changes with the source.
    built: PathBuf,
    /// `None` if it needs a newer JDK than there is.
    jdk: Option<(u32, PathBuf)>,
    /// What the JDK's `java` makes of it.
    expected: OnceLock<Outcome>,
}

fn find_programs() -> Vec<Program> {
    let children = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let root = repository("tests/java");
    let files = children(&root).filter(|area| area.is_dir()).flat_map(|area| children(&area));
    let mut sources: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == "java")).collect();
    sources.sort();
    sources.into_iter().flat_map(|source| Program::read(&root, source).on_each_jdk()).collect()
}

fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs")
}

fn compile_what_changed(programs: &[Program]) {
    fs::create_dir_all(cache()).unwrap();
    // Some test runners start a process for each test.
    let lock = File::create(cache().join("lock")).unwrap();
    lock.lock().unwrap();

    for home in [&*JDK].into_iter().chain(EACH_JDK.iter().map(|(_, home)| home)) {
        let is_stale = |program: &&Program| {
            program.jdk.as_ref().is_some_and(|jdk| jdk.1 == *home) && !program.built.join("compiled").exists()
        };
        let stale: Vec<_> = programs.iter().filter(is_stale).collect();
        for program in &stale {
            fs::create_dir_all(&program.built).unwrap();
            fs::write(program.built.join("options"), program.javac_options().join("\n")).unwrap();
        }
        if !stale.is_empty() {
            let folders = stale.iter().map(|program| &program.built);
            let classes = tempfile::tempdir().unwrap();
            let source = repository("tests/support/CompileEach.java");
            succeed(command(&home.join("bin/javac")).arg("-d").args([classes.path(), &source]));
            succeed(command(&home.join("bin/java")).arg("-cp").arg(classes.path()).arg("CompileEach").args(folders));
        }
    }
}

impl Program {
    fn read(root: &Path, source: PathBuf) -> Program {
        let name = source.strip_prefix(root).unwrap().with_extension("").display().to_string();
        let text = fs::read_to_string(&source).unwrap();
        Program { name, source, text, built: PathBuf::new(), jdk: None, expected: OnceLock::new() }
    }

    /// A program that names a release runs on each JDK from that one on; any other on the default JDK.
    fn on_each_jdk(&self) -> Vec<Program> {
        let on = |name: String, jdk: Option<&(u32, PathBuf)>| {
            let mut hasher = DefaultHasher::new();
            (&self.text, jdk).hash(&mut hasher);
            let built = cache().join(format!("{}-{:016x}", self.name, hasher.finish()));
            Program {
                name,
                source: self.source.clone(),
                text: self.text.clone(),
                built,
                jdk: jdk.cloned(),
                expected: OnceLock::new(),
            }
        };
        let Some(oldest) = self.words("jdk").first().map(|release| release.parse::<u32>().unwrap()) else {
            return vec![on(self.name.clone(), Some(&(Jdk::find(Some(&JDK)).unwrap().release().feature, JDK.clone())))];
        };
        let suitable = EACH_JDK.iter().filter(|(release, _)| *release >= oldest);
        let programs: Vec<_> = suitable.map(|jdk| on(format!("{} on {}", self.name, jdk.0), Some(jdk))).collect();
        if programs.is_empty() { vec![on(format!("{} (needs JDK {oldest})", self.name), None)] } else { programs }
    }

    fn needs_compiler(&self) -> bool {
        self.words("needs") == ["compiler"] || self.words("needs") == ["optimizer"]
    }

    /// The options of each of its runs on rjava.
    fn own_modes(&self) -> Vec<Vec<String>> {
        let interpreted = (!self.needs_compiler()).then(|| vec!["-Xint".to_owned()]);
        [vec![]].into_iter().chain(interpreted).chain(self.header("mode")).collect()
    }

    fn check(&self, modes: &[Vec<String>]) -> Result<(), Failed> {
        if !self.built.join("compiled").exists() {
            return Err(fs::read_to_string(self.built.join("errors"))?.into());
        }
        let (_, home) = self.jdk.as_ref().ok_or("there is no such JDK")?;
        let expected = self.expected.get_or_init(|| {
            self.build_native_library(home);
            self.build_agent_jar(home);
            // HotSpot's background compiler changes messages and keeps loaders alive, at moments that vary by run.
            let repeatable = if self.needs_compiler() { "-Xbatch" } else { "-Xint" };
            self.run_on(&mut command(&home.join("bin/java")), &[repeatable.to_owned()])
        });
        let status = self.words("exit").first().map_or(Ok(0), |status| status.parse())?;
        if expected.status != status || expected.stdout.is_empty() {
            return Err(format!("on `java` it must print something and exit with {status}, but: {expected}").into());
        }
        let compares_stderr = self.words("compare") == ["stderr"];
        for mode in modes {
            let mut command = rjava();
            command.env("JAVA_HOME", home);
            let actual = self.run_on(&mut command, mode);
            let difference = first_difference("stdout", &expected.stdout, &actual.stdout)
                .or_else(|| first_difference("stderr", &expected.stderr, &actual.stderr).filter(|_| compares_stderr))
                .or_else(|| (actual.status != status).then(|| format!("`java` exits with {status}")));
            if let Some(difference) = difference {
                let (words, Outcome { status, stderr, .. }) = (command.get_args().collect::<Vec<_>>(), actual);
                return Err(format!("{difference}\nrjava {words:?} exits with {status}\n--- stderr\n{stderr}").into());
            }
        }
        Ok(())
    }

    fn run_on(&self, vm: &mut Command, mode: &[String]) -> Outcome {
        let empty_folder = tempfile::tempdir().unwrap();
        vm.current_dir(&empty_folder).args(self.words("vm")).args(mode).args(["-cp", &self.class_path()]);
        if self.uses_preview() {
            vm.arg("--enable-preview");
        }
        if self.native_source().is_some() {
            vm.arg(format!("-Djava.library.path={}", self.built.display()));
        }
        run(vm.args(self.agent_options()).arg(self.class_name()).args(self.words("args")))
    }

    fn javac_options(&self) -> Vec<String> {
        let (built, source) = (self.built.display().to_string(), self.source.display().to_string());
        let fixed = ["-g", "-proc:none", "-encoding", "UTF-8", "-d", &built, "-cp", &self.class_path(), &source];
        let mut options = fixed.map(String::from).to_vec();
        if let Some((release, _)) = self.jdk.as_ref().filter(|_| self.uses_preview()) {
            options.extend(["--enable-preview".to_owned(), format!("--source={release}")]);
        }
        [options, self.words("javac")].concat()
    }

    fn uses_preview(&self) -> bool {
        self.words("preview") == ["yes"]
    }

    fn build_native_library(&self, home: &Path) {
        if let Some(source) = self.native_source() {
            let headers = [home.join("include"), home.join("include/linux"), repository("tests/support")];
            let mut gcc = Command::new("gcc");
            gcc.args(headers.map(|folder| format!("-I{}", folder.display())));
            succeed(gcc.args(["-shared", "-fPIC", "-pthread", "-o"]).args([self.library(), source]));
        }
    }

    fn library(&self) -> PathBuf {
        self.built.join(format!("lib{}.so", self.class_name()))
    }

    /// It holds only a manifest, since the agent's class is the program's.
    fn build_agent_jar(&self, home: &Path) {
        if self.header("agent").any(|words| words[0] != "native") {
            let roles = ["Premain-Class", "Agent-Class"].map(|role| format!("{role}: {}\n", self.class_name()));
            let rights = ["Redefine-Classes", "Retransform-Classes", "Set-Native-Method-Prefix"];
            let manifest = self.built.join("manifest");
            fs::write(&manifest, roles.concat() + &rights.map(|it| format!("Can-{it}: true\n")).concat()).unwrap();
            succeed(command(&home.join("bin/jar")).arg("cfm").args([self.built.join("agent.jar"), manifest]));
        }
    }

    fn agent_options(&self) -> impl Iterator<Item = String> {
        self.header("agent").map(|words| {
            let (jar, options) =
                (self.built.join("agent.jar"), words.get(1).map_or(String::new(), |it| format!("={it}")));
            match &*words[0] {
                "native" => format!("-agentpath:{}{options}", self.library().display()),
                "java" => format!("-javaagent:{}{options}", jar.display()),
                "later" => format!("-Dagent.jar={}", jar.display()),
                other => panic!("unknown kind of agent {other} in {}", self.name),
            }
        })
    }

    fn native_source(&self) -> Option<PathBuf> {
        Some(self.source.with_extension("c")).filter(|source| source.exists())
    }

    fn class_name(&self) -> &str {
        self.source.file_stem().unwrap().to_str().unwrap()
    }

    fn class_path(&self) -> String {
        [vec![self.built.display().to_string()], self.words("classpath")].concat().join(":")
    }

    /// The words of each `// key:` line in the comment that opens the file.
    fn header(&self, key: &str) -> impl Iterator<Item = Vec<String>> {
        let comment = self.text.lines().filter(|line| !line.is_empty()).map_while(|line| line.strip_prefix("//"));
        let values = comment.filter_map(move |line| line.trim_start().strip_prefix(key)?.strip_prefix(':'));
        values.map(|value| split_words(value, false).unwrap_or_else(|| panic!("unmatched quote in {}", self.name)))
    }

    fn words(&self, key: &str) -> Vec<String> {
        self.header(key).flatten().collect()
    }
}

fn first_difference(stream: &str, expected: &str, actual: &str) -> Option<String> {
    let (mut expected, mut actual) = (expected.split_inclusive('\n'), actual.split_inclusive('\n'));
    let pairs = (1..).map(|number| (number, expected.next(), actual.next()));
    let (number, expected, actual) =
        pairs.take_while(|(_, left, right)| left.or(*right).is_some()).find(|(_, left, right)| left != right)?;
    let show = |line: Option<&str>| line.map_or("(the end)".to_owned(), |line| format!("{line:?}"));
    Some(format!("{stream} differs at line {number}\n   java: {}\n  rjava: {}", show(expected), show(actual)))
}
