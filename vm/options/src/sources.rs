//! Where options come from besides the arguments: the JDK's image, variables and files.

use std::io::Read;
use std::{env, fs};

use rjava_host::text::{from_bytes, from_os, to_path};
use rjava_jdk::Jdk;

use crate::{MIB, OptionError, Origin, split_words, tell};

/// For `-XX:VMOptionsFile=`, `-XX:Flags=` and `-XX:CompileCommandFile=`.
const MAX_FILE_MIB: u64 = 1;

pub(crate) type Words = Vec<(String, Origin)>;

/// `JAVA_TOOL_OPTIONS`, `arguments` and `_JAVA_OPTIONS`, in that order. Like `java`, it announces those variables.
pub(crate) fn from_user(arguments: &[String]) -> Result<Words, OptionError> {
    let mut words = from_environment("JAVA_TOOL_OPTIONS")?;
    words.extend(expanded(arguments, Origin::CommandLine)?);
    words.extend(from_environment("_JAVA_OPTIONS")?);
    Ok(words)
}

/// What `jlink --add-options` has stored.
pub(crate) fn from_image(jdk: &Jdk) -> Result<Words, OptionError> {
    let stored = jdk.image().and_then(|image| image.find(b"java.base", b"jdk/internal/vm/options"));
    let Some(stored) = stored else { return Ok(Words::new()) };
    let words = split_words(&from_bytes(&stored), false);
    expanded(&words.ok_or_else(|| unmatched_quote("the options of the run-time image"))?, Origin::Image)
}

fn from_environment(variable: &str) -> Result<Words, OptionError> {
    let Some(value) = env::var_os(variable) else { return Ok(Words::new()) };
    let value = from_os(value);
    tell(&format!("Picked up {variable}: {value}"));
    expanded(&split_words(&value, false).ok_or_else(|| unmatched_quote(variable))?, Origin::Environment)
}

/// With the options of each `-XX:VMOptionsFile=` in its place.
pub(crate) fn expanded(given: &[String], origin: Origin) -> Result<Words, OptionError> {
    let mut words = Words::new();
    for word in given {
        match word.strip_prefix("-XX:VMOptionsFile=") {
            Some(path) => {
                let options = read_words(path, format!("Could not open options file '{path}'"))?;
                words.extend(options.into_iter().map(|option| (option, origin)));
            }
            None => words.push((word.clone(), origin)),
        }
    }
    Ok(words)
}

pub(crate) fn read_words(path: &str, if_unreadable: String) -> Result<Vec<String>, OptionError> {
    split_words(&read_text(path, if_unreadable)?, true).ok_or_else(|| unmatched_quote(path))
}

pub(crate) fn read_text(path: &str, if_unreadable: String) -> Result<String, OptionError> {
    let (limit, mut bytes) = (MAX_FILE_MIB * MIB, Vec::new());
    let read = fs::File::open(to_path(path)).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|_| OptionError::Invalid(if_unreadable))? as u64 > limit {
        return Err(OptionError::Invalid(format!("Options file '{path}' is larger than {MAX_FILE_MIB} MiB")));
    }
    // Some editors start a file with a byte order mark.
    Ok(from_bytes(&bytes).trim_start_matches('\u{feff}').to_owned())
}

fn unmatched_quote(place: &str) -> OptionError {
    OptionError::Invalid(format!("Unmatched quote in {place}"))
}
