//! The VM's options, as `JNI_CreateJavaVM` receives them.
//!
//! Each is declared once: `-XX` flags in `flags`, the others in `standard`. Parsing, help and flag listings derive
//! from those tables. What only the launcher understands (`-jar`, `-cp`, `@files`) never arrives here.

#![forbid(unsafe_code)]

mod agents;
mod assertions;
mod error;
mod flag;
mod flags;
mod inert;
pub mod log;
mod standard;
#[cfg(test)]
mod tests;
mod text;

use rjava_host::Stream;
use rjava_host::text::{from_bytes, from_os, to_path};
use standard::warn;
use std::io::Read;
use std::path::PathBuf;
use std::{env, fs};

pub use agents::AgentOption;
pub use assertions::Assertions;
pub use error::OptionError;
pub use flag::{Flag, Manageable, Origin, Value};
pub use flags::{Flags, Refusal};
pub use standard::help;
pub use text::{parse_size, split_words};

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;

pub const DEFAULT_THREAD_STACK: u64 = MIB;
pub const MIN_THREAD_STACK: u64 = 136 * KIB;
pub const MAX_THREAD_STACK: u64 = 1024 * MIB;

/// For `-XX:VMOptionsFile=` and `-XX:Flags=`.
const MAX_FILE_MIB: u64 = 1;
const MAX_OPTIONS: usize = 16_384;

/// What the launcher adds for the VM's sake, and so is not among the user's arguments.
const FROM_LAUNCHER: &[&str] = &["-Djava.class.path=", "-Dsun.java.command=", "-Dsun.java.launcher", "--java-home="];

#[derive(Debug, Default)]
pub struct VmOptions {
    pub java_home: Option<PathBuf>,
    /// System properties, those that carry the module options included. Each key appears once.
    pub properties: Vec<(String, String)>,
    /// The options as `jps -v` shows them. `RuntimeMXBean` shows `flags_file_entries`, then these.
    pub arguments: Vec<String>,
    /// The words of the `-XX:Flags=` file, such as `+UsePerfData`.
    pub flags_file_entries: Vec<String>,
    pub logs: Vec<log::LogOption>,
    pub enable_preview: bool,
    /// A `com.sun.management` property is set.
    pub starts_management_agent: bool,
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
    warnings: Vec<String>,
}

impl VmOptions {
    /// Reads `JAVA_TOOL_OPTIONS`, `arguments` and `_JAVA_OPTIONS`, in that order; later options win.
    /// Like `java`, it announces those variables and prints warnings on stderr.
    pub fn parse(arguments: &[String], ignore_unrecognized: bool) -> Result<VmOptions, OptionError> {
        let mut words = from_environment("JAVA_TOOL_OPTIONS")?;
        for argument in arguments {
            push_expanded(&mut words, argument, Origin::CommandLine)?;
        }
        words.extend(from_environment("_JAVA_OPTIONS")?);
        let options = VmOptions::from_words(&words, ignore_unrecognized)?;
        if options.flags.display_vm_output_to_stdout {
            rjava_host::send_messages_to(Stream::Out);
        } else if options.flags.display_vm_output_to_stderr {
            rjava_host::send_messages_to(Stream::Err);
        }
        for warning in options.warnings.iter().filter(|_| options.flags.print_warnings) {
            warn(warning);
        }
        Ok(options)
    }

    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.iter().find(|(known, _)| known == key).map(|(_, value)| value.as_str())
    }

    fn from_words(words: &[(String, Origin)], ignore_unrecognized: bool) -> Result<VmOptions, OptionError> {
        if words.len() > MAX_OPTIONS {
            return Err(OptionError::Invalid(format!("There are more than {MAX_OPTIONS} VM options")));
        }
        let last = |prefix: &str| words.iter().rev().find_map(|(word, _)| word.strip_prefix(prefix));
        let switch = words.iter().rev().find_map(|(word, _)| word.strip_suffix("IgnoreUnrecognizedVMOptions"));
        let lenient = ignore_unrecognized || switch == Some("-XX:+");
        let excuse = |result| match result {
            Err(OptionError::Unrecognized(_)) if lenient => Ok(()),
            other => other,
        };

        let mut options = VmOptions::default();
        if let Some(path) = last("-XX:Flags=") {
            options.flags_file_entries = read_words(path, format!("Could not open settings file {path}"))?;
            for entry in &options.flags_file_entries {
                excuse(options.flags.apply(entry, Origin::ConfigFile))?;
            }
        }
        for (word, origin) in words {
            excuse(standard::apply(&mut options, word, *origin))?;
            if word.starts_with('-') && !FROM_LAUNCHER.iter().any(|prefix| word.starts_with(prefix)) {
                options.arguments.push(word.clone());
            }
        }
        options.derive_properties();
        options.check_sizes()?;
        Ok(options)
    }

    fn derive_properties(&mut self) {
        // Otherwise it is a root anyway, and naming it would only keep the boot layer from being cached.
        let has_few_roots = ["jdk.module.main", "jdk.module.limitmods"].iter().any(|key| self.property(key).is_some());
        if has_few_roots && self.agents.iter().any(AgentOption::is_java) {
            standard::add_numbered(self, "jdk.module.addmods", "java.instrument");
        }
        if self.flags.get("MaxDirectMemorySize").is_some_and(|flag| flag.origin != Origin::Default) {
            self.set_property("sun.nio.MaxDirectMemorySize", &self.flags.max_direct_memory_size.to_string());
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

    /// Settles the options whose meaning depends on the JDK, once that is known.
    pub fn fit_library(&mut self, has_modules: bool, may_relax_encapsulation: bool) -> Result<(), OptionError> {
        match self.illegal_access.take() {
            Some(mode) if may_relax_encapsulation => self.set_property("jdk.module.illegalAccess", &mode),
            Some(mode) => warn(&format!("Ignoring option --illegal-access={mode}; support was removed in 17.0")),
            None => {}
        }
        let folders = |key| self.property(key).filter(|value| !matches!(*value, "" | "\"\""));
        let refusal = match () {
            () if !has_modules => return Ok(()),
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

fn from_environment(variable: &str) -> Result<Vec<(String, Origin)>, OptionError> {
    let mut words = Vec::new();
    if let Some(value) = env::var_os(variable) {
        let value = from_os(value);
        tell(&format!("Picked up {variable}: {value}"));
        for word in split_words(&value, false).ok_or_else(|| unmatched_quote(variable))? {
            push_expanded(&mut words, &word, Origin::Environment)?;
        }
    }
    Ok(words)
}

/// Appends `word`, or the options in the file if it is `-XX:VMOptionsFile=`.
fn push_expanded(words: &mut Vec<(String, Origin)>, word: &str, origin: Origin) -> Result<(), OptionError> {
    match word.strip_prefix("-XX:VMOptionsFile=") {
        Some(path) => {
            let options = read_words(path, format!("Could not open options file '{path}'"))?;
            words.extend(options.into_iter().map(|option| (option, origin)));
        }
        None => words.push((word.to_owned(), origin)),
    }
    Ok(())
}

fn read_words(path: &str, if_unreadable: String) -> Result<Vec<String>, OptionError> {
    let (limit, mut bytes) = (MAX_FILE_MIB * MIB, Vec::new());
    let read = fs::File::open(to_path(path)).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|_| OptionError::Invalid(if_unreadable))? as u64 > limit {
        return Err(OptionError::Invalid(format!("Options file '{path}' is larger than {MAX_FILE_MIB} MiB")));
    }
    split_words(&from_bytes(&bytes), true).ok_or_else(|| unmatched_quote(path))
}

/// Prints a line on standard error. The VM starts just the same if that cannot be written.
pub fn tell(line: &str) {
    rjava_host::write_message(Stream::Err, format!("{line}\n").as_bytes());
}

fn unmatched_quote(place: &str) -> OptionError {
    OptionError::Invalid(format!("Unmatched quote in {place}"))
}
