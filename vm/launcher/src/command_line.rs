//! `java`'s grammar: options, what to run, and that program's arguments.
//!
//! The launcher's own options are consumed here. All others go to the VM, which is the one to refuse them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rjava_host::text::{from_os, to_os_string, to_path};
use rjava_jdk::{Contract, Jdk};

use crate::Stream;
use crate::arguments::{Arguments, VARIABLE, Word};
use crate::class_path::expand_wildcards;
use crate::help::Page;

#[derive(Debug)]
pub enum Request {
    Launch(CommandLine),
    Check(CommandLine),
    Help(Page, Stream),
    Cache { action: String, line: CommandLine },
    MakeHome { folder: PathBuf, java_home: Option<PathBuf> },
}

#[derive(Debug, Default)]
pub struct CommandLine {
    pub vm_options: Vec<String>,
    /// The whole `-XshowSettings` option.
    pub show_settings: Option<String>,
    pub show_version: Option<Stream>,
    pub dry_run: bool,
    /// The launcher's own options that do nothing, and why.
    pub without_effect: Vec<(String, String)>,
    pub task: Task,
}

/// What to do once the VM is up.
#[derive(Debug, Default, PartialEq)]
pub enum Task {
    /// Nothing was named.
    #[default]
    Usage,
    /// Starting was all, as for `-version`.
    Exit,
    FullVersion(Stream),
    ListModules,
    DescribeModule(String),
    Run {
        mode: Mode,
        target: OsString,
        arguments: Vec<OsString>,
    },
}

/// The numbers are those that `LauncherHelper.checkAndLoadMain` takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Class = 1,
    Jar = 2,
    Module = 3,
    Source = 4,
}

const CLASS_PATH: &str = "-Djava.class.path=";

impl CommandLine {
    /// `None` if there is no usable JDK, which the VM will explain.
    pub fn contract(&self) -> Option<Contract> {
        let home = self.vm_options.iter().rev().find_map(|option| option.strip_prefix("--java-home="));
        Jdk::find(home.map(to_path).as_deref()).ok().map(|jdk| jdk.release().contract)
    }
}

/// Options whose value may be the next word: the long name, its synonyms, and what the value is.
const WITH_VALUE: &[(&str, &[&str], &str)] = &[
    ("--class-path", &["-cp", "-classpath"], "class path specification"),
    ("--module", &["-m"], "module name"),
    ("--describe-module", &["-d"], "module name"),
    ("--module-path", &["-p"], "module path specification"),
    ("--upgrade-module-path", &[], "module path specification"),
    ("--add-modules", &[], "modules to be specified"),
    ("--limit-modules", &[], "modules to be specified"),
    ("--add-exports", &[], "modules to be specified"),
    ("--add-opens", &[], "modules to be specified"),
    ("--add-reads", &[], "modules to be specified"),
    ("--patch-module", &[], "modules to be specified"),
    ("--enable-native-access", &[], "modules to be specified"),
    ("--source", &[], "source version"),
    ("--java-home", &[], "the folder of a JDK"),
    ("--cache", &[], "show, fill or clear"),
    ("--make-home", &[], "the folder to make"),
];

/// Other spellings of VM options.
const SYNONYMS: &[(&str, &str)] = &[
    ("-verbosegc", "-verbose:gc"),
    ("-noverify", "-Xverify:none"),
    ("-verify", "-Xverify:all"),
    ("-verifyremote", "-Xverify:remote"),
    ("-noclassgc", "-Xnoclassgc"),
    ("-debug", "-Xdebug"),
    ("-Xdiag", "-Dsun.java.launcher.diag=true"),
    ("--show-module-resolution", "-Djdk.module.showModuleResolution=true"),
];

/// Whatever follows one of these is not looked at.
const ENDS_PARSING: &[&str] = &["-version", "--version", "-fullversion", "--full-version"];

/// Options that decide what runs, which the variable must leave to the command line.
#[rustfmt::skip]
const NOT_IN_VARIABLE: &[&str] = &[
    "-jar", "-m", "--module", "--dry-run", "--make-home", "-h", "-?", "-help", "--help", "-X", "--help-extra",
    "-version", "--version", "-fullversion", "--full-version", "--cache",
];

/// `class_path` is the value of `CLASSPATH`.
pub fn parse(arguments: Arguments, class_path: Option<String>, home: Option<&Path>) -> Result<Request, String> {
    let vm_options = home.map(|home| format!("--java-home={}", from_os(home))).into_iter().collect();
    let class_path = class_path.as_deref().map(expand_wildcards);
    Parser {
        arguments,
        class_path,
        line: CommandLine { vm_options, ..CommandLine::default() },
        mode: Mode::Class,
        cache_action: None,
        home_to_make: None,
        only_checks: false,
    }
    .parse()
}

struct Parser {
    arguments: Arguments,
    line: CommandLine,
    class_path: Option<String>,
    mode: Mode,
    cache_action: Option<String>,
    home_to_make: Option<PathBuf>,
    only_checks: bool,
}

impl Parser {
    fn parse(mut self) -> Result<Request, String> {
        while let Some(word) = self.arguments.next()? {
            let option = from_os(&word.text);
            if word.from_environment {
                check_allowed_in_variable(&option)?;
            }
            if !option.starts_with('-') {
                return self.finish(Some(word.text));
            }
            match self.name_and_value(&option)? {
                Some(("--module", module)) => {
                    self.set_mode(Mode::Module)?;
                    let name = module.split_once('/').map_or(&*module, |(name, _)| name);
                    self.line.vm_options.push(format!("-Djdk.module.main={name}"));
                    return self.finish(Some(to_os_string(&module)));
                }
                Some((name, value)) => self.apply_value(name, value)?,
                None => {
                    if let Some(page) = Page::for_option(&option) {
                        return Ok(Request::Help(page, Stream::for_option(&option)));
                    }
                    self.apply(&option)?;
                    if ENDS_PARSING.contains(&&*option) {
                        break;
                    }
                }
            }
        }
        self.finish(None)
    }

    /// `None` if the option is not one of `WITH_VALUE`.
    fn name_and_value(&mut self, option: &str) -> Result<Option<(&'static str, String)>, String> {
        for &(name, synonyms, what) in WITH_VALUE {
            if let Some(value) = option.strip_prefix(name).and_then(|rest| rest.strip_prefix('=')) {
                return Ok(Some((name, value.to_owned())));
            }
            if option == name || synonyms.contains(&option) {
                let value = self.arguments.next()?.map(|Word { text, .. }| from_os(text));
                let value = value.filter(|value| !value.starts_with('-') || name == "--class-path");
                return Ok(Some((name, value.ok_or_else(|| format!("{option} requires {what}"))?)));
            }
        }
        Ok(None)
    }

    fn apply_value(&mut self, name: &str, value: String) -> Result<(), String> {
        match name {
            "--class-path" => self.class_path = Some(expand_wildcards(&value)),
            "--describe-module" => self.line.task = Task::DescribeModule(value),
            "--cache" => self.cache_action = Some(value),
            "--make-home" => self.home_to_make = Some(to_path(&value)),
            "--source" => {
                self.set_mode(Mode::Source)?;
                self.line.vm_options.push(format!("-Djdk.internal.javac.source={value}"));
            }
            _ => self.line.vm_options.push(format!("{name}={value}")),
        }
        Ok(())
    }

    fn apply(&mut self, option: &str) -> Result<(), String> {
        let (line, stream) = (&mut self.line, Stream::for_option(option));
        match option {
            "-jar" => self.set_mode(Mode::Jar)?,
            "-version" | "--version" => (line.show_version, line.task) = (Some(stream), Task::Exit),
            "-showversion" | "--show-version" => line.show_version = Some(stream),
            "-fullversion" | "--full-version" => line.task = Task::FullVersion(stream),
            "--dry-run" => line.dry_run = true,
            "--list-modules" => line.task = Task::ListModules,
            "--validate-modules" => {
                line.vm_options.push("-Djdk.module.validation=true".into());
                line.task = Task::Exit;
            }
            "--disable-@files" => self.arguments.stop_reading_files(),
            "--check-options" => self.only_checks = true,
            "-Xinternalversion" => (line.show_version, line.task) = (Some(Stream::Out), Task::Exit),
            // These make HotSpot's archives, in place of running anything.
            "-Xshare:dump" | "-XX:AOTMode=create" => self.cache_action = Some("fill".into()),
            "-server" | "-client" | "-d64" => line.without_effect.push((option.into(), "rjava has one VM".into())),
            _ if option.starts_with("-splash:") => {
                line.without_effect.push((option.into(), "rjava shows no splash screen".into()));
            }
            _ if option == "-XshowSettings" || option.starts_with("-XshowSettings:") => {
                line.show_settings = Some(option.into());
            }
            _ if option.starts_with(CLASS_PATH) => self.class_path = Some(option[CLASS_PATH.len()..].into()),
            _ if ["-ms", "-mx", "-ss"].iter().any(|old| option.starts_with(old)) => {
                line.vm_options.push(format!("-X{}", &option[1..]));
            }
            _ => {
                let synonym = SYNONYMS.iter().find(|(spelling, _)| *spelling == option);
                line.vm_options.push(synonym.map_or(option, |(_, meaning)| meaning).into());
            }
        }
        Ok(())
    }

    fn set_mode(&mut self, mode: Mode) -> Result<(), String> {
        if self.mode != Mode::Class && (self.mode == Mode::Source) != (mode == Mode::Source) {
            return Err("option --source is not allowed with -jar or --module".into());
        }
        self.mode = mode;
        Ok(())
    }

    fn finish(self, target: Option<OsString>) -> Result<Request, String> {
        let Parser { arguments, mut line, mut class_path, mut mode, cache_action, home_to_make, only_checks } = self;
        if only_checks {
            return Ok(Request::Check(line));
        }
        if let Some(action) = cache_action {
            if let Some(extra) = target {
                return Err(format!("--cache runs no program, but `{}' follows it", extra.display()));
            }
            return Ok(Request::Cache { action, line: CommandLine { task: Task::Exit, ..line } });
        }
        if let Some(folder) = home_to_make {
            if let Some(extra) = target {
                return Err(format!("--make-home runs no program, but `{}' follows it", extra.display()));
            }
            let java_home = line.vm_options.iter().rev().find_map(|option| option.strip_prefix("--java-home="));
            return Ok(Request::MakeHome { folder, java_home: java_home.map(to_path) });
        }
        match (target, &line.task, mode) {
            (Some(mut target), Task::Usage, _) => {
                let mut arguments: Vec<_> = arguments.into_rest().collect();
                if mode == Mode::Jar {
                    class_path = Some(from_os(&target));
                } else if mode == Mode::Class {
                    class_path.get_or_insert_with(|| ".".into());
                    if target.as_encoded_bytes().ends_with(b".java") && Path::new(&target).exists() {
                        mode = Mode::Source;
                    }
                }
                if mode == Mode::Source {
                    line.vm_options.push("--add-modules=ALL-DEFAULT".into());
                    let launcher = line.contract().map_or(Some(""), |contract| contract.source_launcher);
                    let launcher =
                        launcher.ok_or("JDK 8 cannot run a source file: compile it, or choose a newer JDK")?;
                    arguments.insert(0, std::mem::replace(&mut target, launcher.into()));
                }
                let command: Vec<_> = [&target].into_iter().chain(&arguments).map(from_os).collect();
                line.vm_options.push(format!("-Dsun.java.command={}", command.join(" ")));
                line.task = Task::Run { mode, target, arguments };
            }
            (None, Task::Usage, Mode::Jar) => return Err("-jar requires jar file specification".into()),
            (None, Task::Usage, Mode::Source) => return Err("--source requires a source file".into()),
            _ => {}
        }
        line.vm_options.push(format!("{CLASS_PATH}{}", class_path.unwrap_or_default()));
        line.vm_options.push("-Dsun.java.launcher=SUN_STANDARD".into());
        Ok(Request::Launch(line))
    }
}

fn check_allowed_in_variable(word: &str) -> Result<(), String> {
    if !word.starts_with('-') {
        return Err(format!("Cannot specify main class in environment variable {VARIABLE}"));
    }
    if NOT_IN_VARIABLE.contains(&word.split_once('=').map_or(word, |(name, _)| name)) {
        return Err(format!("Option {word} is not allowed in environment variable {VARIABLE}"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;
    use proptest::test_runner::{Config, TestRunner};
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    #[test]
    fn random_command_lines_are_refused_or_keep_the_programs_arguments() {
        let with_value = WITH_VALUE.iter().flat_map(|(name, synonyms, _)| synonyms.iter().chain([name]));
        let others = ["-", "=", "/", "*", "", "é", "-ms", "-XshowSettings", "-splash:", "-Dp", "Main", "A.java"];
        let mut parts: Vec<&[u8]> = with_value.chain(NOT_IN_VARIABLE).chain(&others).map(|it| it.as_bytes()).collect();
        parts.extend([&b"\xff"[..], CLASS_PATH.as_bytes()]);
        let config = Config { failure_persistence: None, ..Config::with_cases(20_000) };
        let runs = std::cell::Cell::new(0);
        let outcome = TestRunner::new(config).run(&vec(vec(select(parts), 1..3), 0..6), |words| {
            let words: Vec<_> = words.iter().map(|parts| OsString::from_vec(parts.concat())).collect();
            match parse(Arguments::literal(words.clone()), None, None) {
                Ok(Request::Launch(CommandLine { task: Task::Run { arguments, .. }, .. })) => {
                    runs.set(runs.get() + 1);
                    assert!(words.ends_with(&arguments));
                }
                Ok(_) => {}
                Err(message) => assert!(!message.is_empty()),
            }
            Ok(())
        });
        outcome.unwrap();
        assert!(runs.get() > 1000, "{} ran a program", runs.get());
    }
}
