//! The grammar of `-Xlog[:selections[:output[:decorators[:output-options]]]]`, whose parts `jcmd VM.log` shares.
//!
//! Refusals are in the words that `java` uses. Nothing is opened here.

mod decorators;
mod help;
mod selection;
#[cfg(test)]
mod tests;
mod topics;

pub use decorators::Decorator;
pub use help::{help, vocabulary};
pub use selection::Selection;
pub use topics::{Level, Topic};

use crate::{OptionError, parse_size};

const MOST_FILES: u32 = 1000;

/// An option that concerns logs. They apply in the order in which they were given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LogOption {
    /// With the option as it was spelt, for a refusal when its file is opened.
    Configure(String, Setting),
    Disable,
    Help,
    Async(WhenFull),
    /// `-verbose:`.
    Verbose(Verbose),
    /// `-Xloggc:`.
    GcFile(String),
}

/// What becomes of a line for which the buffer of `-Xlog:async` has no room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenFull {
    Drop,
    Stall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbose {
    Class,
    Gc,
    Jni,
    Module,
}

/// A change to one output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub selections: Vec<Selection>,
    pub target: Target,
    pub decorators: Vec<Decorator>,
    pub options: OutputOptions,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// Standard output is 0, standard error 1, and the files follow.
    Index(usize),
    /// The name may hold `%p`, `%t` and `%hn`.
    File(String),
}

/// `None` where nothing is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputOptions {
    pub file_count: Option<u32>,
    pub file_size: Option<u64>,
    pub folds_lines: Option<bool>,
}

/// Whether a well-formed `-Xlog` option turns on only what rjava never writes.
pub fn selects_nothing(word: &str) -> bool {
    let option = word.starts_with("-Xlog:").then(|| LogOption::parse(word));
    let Some(Ok(LogOption::Configure(_, Setting { selections, .. }))) = option else { return false };
    let is_quietening = selections.iter().all(|selection| selection.level > Level::Info);
    !is_quietening && Topic::ALL.iter().all(|&topic| Selection::level_of(topic, &selections) > topic.level())
}

impl LogOption {
    /// The word is `-Xlog`, or starts with `-Xlog:`.
    pub(crate) fn parse(word: &str) -> Result<LogOption, OptionError> {
        let refuse = |problem| OptionError::Log { option: word.to_owned(), problem };
        Ok(match word.split_once(':').map_or("", |(_, text)| text) {
            "disable" => LogOption::Disable,
            "help" => LogOption::Help,
            "async" | "async:" | "async:drop" => LogOption::Async(WhenFull::Drop),
            "async:stall" => LogOption::Async(WhenFull::Stall),
            text => {
                let setting = split_parts(text).and_then(Setting::parse).map_err(refuse)?;
                LogOption::Configure(word.to_owned(), setting)
            }
        })
    }
}

/// Splits at the colons outside quotes. Like `java`, it ignores what follows the fourth part.
fn split_parts(text: &str) -> Result<[&str; 4], String> {
    let mut is_quoted = false;
    let mut parts = text.split(|c| {
        is_quoted ^= c == '"';
        c == ':' && !is_quoted
    });
    let parts = std::array::from_fn(|_| parts.next().unwrap_or(""));
    match parts.iter().find(|part| part.matches('"').count() % 2 == 1) {
        Some(part) => Err(format!("Missing terminating quote in -Xlog option '{part}'")),
        None => Ok(parts),
    }
}

impl Setting {
    /// With the default decorators and options.
    pub fn plain(selection: Selection, target: Target) -> Setting {
        let (decorators, options) = (Decorator::DEFAULT.into(), OutputOptions::default());
        Setting { selections: vec![selection], target, decorators, options }
    }

    /// From the selections, the output, the decorators and the output's options. An empty part takes its default.
    pub fn parse([selections, output, decorators, options]: [&str; 4]) -> Result<Setting, String> {
        let (selections, decorators) = (Selection::parse_list(selections)?, Decorator::parse_list(decorators)?);
        let target = Target::parse(output)?;
        let options = OutputOptions::parse(options, &target)?;
        Ok(Setting { selections, target, decorators, options })
    }
}

impl Target {
    pub const STDOUT: Target = Target::Index(0);
    pub const STDERR: Target = Target::Index(1);

    fn parse(text: &str) -> Result<Target, String> {
        if let Some(index) = text.strip_prefix('#') {
            return index.parse().map(Target::Index).map_err(|_| format!("Invalid output index '{text}'"));
        }
        let name = match (text, text.split_once('=')) {
            ("" | "stdout", _) => return Ok(Target::STDOUT),
            ("stderr", _) => return Ok(Target::STDERR),
            (_, Some(("file", name))) => name,
            (_, Some((kind, _))) if !kind.contains('"') => return Err(format!("Unsupported log output type: {text}")),
            _ => text,
        };
        let name = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name);
        if name.contains('"') {
            return Err("Output name can not be partially quoted. Quote all of it, or none.".into());
        }
        Ok(Target::File(name.to_owned()))
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Target::Index(0) => f.write_str("stdout"),
            Target::Index(1) => f.write_str("stderr"),
            Target::Index(index) => write!(f, "#{index}"),
            Target::File(name) => write!(f, "file={name}"),
        }
    }
}

impl OutputOptions {
    fn parse(text: &str, target: &Target) -> Result<OutputOptions, String> {
        let mut options = OutputOptions::default();
        let is_file = ![Target::STDOUT, Target::STDERR].contains(target);
        let out_of_range = |name, most: u64| format!("Invalid option: {name} must be in range [0, {most}]");
        for option in text.split_terminator(',') {
            match option.split_once('=') {
                Some(("filecount", value)) if is_file => {
                    let count = value.parse().ok().filter(|count| *count <= MOST_FILES);
                    options.file_count = Some(count.ok_or_else(|| out_of_range("filecount", MOST_FILES.into()))?);
                }
                Some(("filesize", value)) if is_file => {
                    options.file_size = Some(parse_size(value).ok_or_else(|| out_of_range("filesize", u64::MAX))?);
                }
                Some(("foldmultilines", value)) => {
                    let problem = "Invalid option: foldmultilines must be 'true' or 'false'.";
                    options.folds_lines = Some(value.parse().map_err(|_| problem)?);
                }
                other => {
                    let name = other.map_or(option, |(name, _)| name);
                    return Err(format!("Invalid option '{name}' for log output ({target})."));
                }
            }
        }
        Ok(options)
    }
}
