//! The VM's options, as `JNI_CreateJavaVM` receives them.
//!
//! Each is declared once: `-XX` flags in `flags`, the others in `standard`. Parsing, help and flag listings derive
//! from those tables. What only the launcher understands (`-jar`, `-cp`, `@files`) never arrives here.

#![forbid(unsafe_code)]

mod agents;
mod assertions;
mod by_name;
mod compile_commands;
mod error;
mod flag;
mod flags;
mod hotspot;
mod inert;
pub mod log;
mod sources;
mod standard;
mod suggestions;
#[cfg(test)]
mod tests;
mod text;
mod x64;

use by_name::NoEffect;
use compile_commands::Ignored;
use rjava_host::Stream;
use rjava_host::text::to_path;
use rjava_jdk::{Contract, Jdk, Release};
use standard::warn;
use std::path::PathBuf;

pub use agents::AgentOption;
pub use assertions::Assertions;
pub use by_name::Refusal;
pub use compile_commands::{CompileCommands, MethodName, Verb};
pub use error::OptionError;
pub use flag::{Flag, Manageable, Origin, Value};
pub use flags::Flags;
pub use standard::help;
pub use text::{parse_size, split_words};

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;

pub const DEFAULT_THREAD_STACK: u64 = MIB;
pub const MIN_THREAD_STACK: u64 = 136 * KIB;
pub const MAX_THREAD_STACK: u64 = 1024 * MIB;

const MAX_OPTIONS: usize = 16_384;

/// What the launcher adds for the VM's sake, and so is not among the user's arguments.
const FROM_LAUNCHER: &[&str] = &["-Djava.class.path=", "-Dsun.java.command=", "-Dsun.java.launcher", "--java-home="];

#[derive(Debug, Default)]
pub struct VmOptions {
    /// System properties, those that carry the module options included. Each key appears once.
    pub properties: Vec<(String, String)>,
    /// The options as `jps -v` shows them. `RuntimeMXBean` shows `flags_file_entries`, then these.
    pub arguments: Vec<String>,
    /// The words of the `-XX:Flags=` file, such as `+UsePerfData`.
    pub flags_file_entries: Vec<String>,
    pub logs: Vec<log::LogOption>,
    pub enable_preview: bool,
    pub agents: Vec<AgentOption>,
    pub boot_append: Vec<PathBuf>,
    pub skips_finalizers: bool,
    /// These two are for JDK 8 alone.
    pub boot_path: Option<Vec<PathBuf>>,
    pub boot_prepend: Vec<PathBuf>,
    illegal_access: Option<String>,
    pub patch_modules: Vec<(String, Vec<PathBuf>)>,
    pub assertions: Assertions,
    pub flags: Flags,
    pub compile_commands: CompileCommands,
    /// Each option that does nothing, and why.
    pub without_effect: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl VmOptions {
    /// Finds the JDK, and reads the options as its `java` would: those in its image, `JAVA_TOOL_OPTIONS`, `arguments`
    /// and `_JAVA_OPTIONS`. Later options win.
    pub fn read(arguments: &[String], ignore_unrecognized: bool) -> Result<(VmOptions, Jdk), OptionError> {
        let given = sources::from_user(arguments)?;
        let home = given.iter().rev().find_map(|(word, _)| word.strip_prefix("--java-home="));
        let jdk =
            Jdk::find(home.map(to_path).as_deref()).map_err(|error| OptionError::Invalid(format!("rjava: {error}")))?;
        let words = [sources::from_image(&jdk)?, given].concat();
        Ok((VmOptions::from_words(&words, ignore_unrecognized, jdk.release())?, jdk))
    }

    /// Of the ignored options that someone may count on.
    pub fn print_warnings(&self) {
        self.warnings.iter().filter(|_| self.flags.print_warnings).for_each(|warning| warn(warning));
    }

    /// What the flags ask to be printed at start, once the VM has chosen the values that were left to it.
    pub fn announcement(&self) -> String {
        let (flags, mut text) = (&self.flags, String::new());
        if flags.print_vm_options {
            let settings = self.arguments.iter().filter_map(|word| word.strip_prefix("-XX:"));
            text.extend(settings.map(|setting| format!("VM option '{setting}'\n")));
        }
        if flags.print_command_line_flags {
            text += &flags.chosen();
        }
        text += &self.compile_commands.echo;
        if flags.print_flags_initial {
            text += &Flags::of_release(flags.release).listing();
        } else if flags.print_flags_final {
            text += &flags.listing();
        }
        text
    }

    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.iter().find(|(known, _)| known == key).map(|(_, value)| value.as_str())
    }

    fn from_words(
        words: &[(String, Origin)],
        ignore_unrecognized: bool,
        release: &Release,
    ) -> Result<VmOptions, OptionError> {
        if words.len() > MAX_OPTIONS {
            return Err(OptionError::Invalid(format!("There are more than {MAX_OPTIONS} VM options")));
        }
        let last = |prefix: &str| words.iter().rev().find_map(|(word, _)| word.strip_prefix(prefix));
        let switch = words.iter().rev().find_map(|(word, _)| word.strip_suffix("IgnoreUnrecognizedVMOptions"));
        let lenient = ignore_unrecognized || switch == Some("-XX:+");
        let excuse = |options: &mut VmOptions, word: &str, result| match result {
            Err(OptionError::UnknownOption(_) | OptionError::UnknownFlag { .. }) if lenient => {
                options.without_effect.push((word.to_owned(), format!("JDK {} does not have it", release.feature)));
                Ok(())
            }
            other => other,
        };

        let mut options = VmOptions { flags: Flags::of_release(release.feature), ..VmOptions::default() };
        if let Some(path) = last("-XX:Flags=") {
            for entry in sources::read_words(path, format!("Could not open settings file {path}"))? {
                let result = options.apply_flag(&entry, Origin::ConfigFile);
                excuse(&mut options, &format!("-XX:{entry}"), result)?;
                options.flags_file_entries.push(entry);
            }
        }
        for (word, origin) in words {
            let result = standard::apply(&mut options, word, *origin);
            excuse(&mut options, word, result)?;
            if word.starts_with('-') && !FROM_LAUNCHER.iter().any(|prefix| word.starts_with(prefix)) {
                options.arguments.push(word.clone());
            }
        }
        options.derive_properties();
        options.check_sizes()?;
        options.settle_compilation()?;
        options.fit_library(&release.contract)?;
        Ok(options)
    }

    fn apply_flag(&mut self, setting: &str, origin: Origin) -> Result<(), OptionError> {
        match self.flags.apply_given(setting, origin)? {
            Some(NoEffect { reason, deserves_warning: true }) => self.ignore(&format!("-XX:{setting}"), &reason),
            Some(NoEffect { reason, .. }) => self.without_effect.push((format!("-XX:{setting}"), reason)),
            None => {}
        }
        Ok(())
    }

    /// With a warning.
    fn ignore(&mut self, option: &str, reason: &str) {
        self.warnings.push(format!("Ignoring option {option}; {reason}"));
        self.without_effect.push((option.to_owned(), reason.to_owned()));
    }

    fn settle_compilation(&mut self) -> Result<(), OptionError> {
        let (mut lines, path) = (self.flags.compile_command.0.clone(), self.flags.compile_command_file.clone());
        if !path.is_empty() {
            match sources::read_text(&path, "the file cannot be read".into()) {
                Ok(text) => lines = format!("{lines}\n{text}"),
                Err(error) => self.ignore(&format!("-XX:CompileCommandFile={path}"), &error.to_string()),
            }
        }
        for line in lines.lines() {
            let option = format!("-XX:CompileCommand={line}");
            match self.compile_commands.add(line) {
                Err(Ignored::Pattern) => self.ignore(&option, "name the method as in java.lang.String::indexOf"),
                Err(Ignored::Verb) => self.without_effect.push((option, "rjava has no such command".into())),
                Ok(()) => {}
            }
        }
        self.compile_commands.add_compile_only(&self.flags.compile_only);

        let scale = self.flags.compile_threshold_scaling;
        if scale == 0.0 {
            self.flags.apply("-UseCompiler", Origin::Ergonomic)?;
        } else if scale != 1.0 {
            let thresholds = [("Baseline", self.flags.baseline_threshold), ("Optimize", self.flags.optimize_threshold)];
            for (tier, count) in thresholds {
                let scaled = (f64::from(count) * scale).min(1e8) as u32;
                self.flags.apply(&format!("{tier}Threshold={scaled}"), Origin::Ergonomic)?;
            }
        }
        Ok(())
    }

    fn derive_properties(&mut self) {
        if self.flags.management_server {
            standard::add_numbered(self, "jdk.module.addmods", "jdk.management.agent");
        }
        // Otherwise it is a root anyway, and naming it would only keep the boot layer from being cached.
        let has_few_roots = ["jdk.module.main", "jdk.module.limitmods"].iter().any(|key| self.property(key).is_some());
        if has_few_roots && self.agents.iter().any(AgentOption::is_java) {
            standard::add_numbered(self, "jdk.module.addmods", "java.instrument");
        }
        for (name, key) in [
            ("MaxDirectMemorySize", "sun.nio.MaxDirectMemorySize"),
            ("AutoBoxCacheMax", "java.lang.Integer.IntegerCache.high"),
        ] {
            if let Some(flag) = self.flags.get(name).filter(|flag| flag.origin != Origin::Default) {
                self.set_property(key, &flag.value.to_string());
            }
        }
    }

    fn check_sizes(&self) -> Result<(), OptionError> {
        if self.flags.thread_stack() < MIN_THREAD_STACK {
            return Err(OptionError::StackTooSmall);
        }
        let problem = match (self.flags.initial_heap(), self.flags.max_heap()) {
            (Some(initial), Some(max)) if initial > max => {
                "Initial heap size set to a larger value than the maximum heap size"
            }
            (_, Some(max)) if max < 2 * MIB => "Too small maximum heap",
            (Some(initial), _) if initial < MIB => "Too small initial heap",
            _ => return Ok(()),
        };
        Err(OptionError::Initialization(problem))
    }

    /// Settles the options that only some releases have.
    fn fit_library(&mut self, contract: &Contract) -> Result<(), OptionError> {
        match self.illegal_access.take() {
            Some(mode) if contract.may_relax_encapsulation => self.set_property("jdk.module.illegalAccess", &mode),
            Some(mode) => self.ignore(&format!("--illegal-access={mode}"), "support was removed in 17.0"),
            None => {}
        }
        let folders = |key| self.property(key).filter(|value| !matches!(*value, "" | "\"\""));
        let refusal = match () {
            () if !contract.has_modules => return Ok(()),
            () if self.boot_path.is_some() => "-Xbootclasspath is no longer a supported option.".into(),
            () if !self.boot_prepend.is_empty() => "-Xbootclasspath/p is no longer a supported option.".into(),
            () if let Some(value) = folders("java.ext.dirs") => {
                format!("-Djava.ext.dirs={value} is not supported.  Use -classpath instead.")
            }
            () if let Some(value) = folders("java.endorsed.dirs") => {
                format!("-Djava.endorsed.dirs={value} is not supported. Use --upgrade-module-path.")
            }
            () => return Ok(()),
        };
        Err(OptionError::Invalid(refusal))
    }

    fn set_property(&mut self, key: &str, value: &str) {
        match self.properties.iter_mut().find(|(known, _)| known == key) {
            Some((_, old)) => value.clone_into(old),
            None => self.properties.push((key.to_owned(), value.to_owned())),
        }
    }
}

/// Prints a line on standard error. The VM starts just the same if that cannot be written.
pub fn tell(line: &str) {
    rjava_host::write_message(Stream::Err, format!("{line}\n").as_bytes());
}
