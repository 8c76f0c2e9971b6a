//! Refusals, in the words that `java` uses, since scripts look for them.

use rjava_host::Stream;
use std::fmt;

use crate::{KIB, MIN_THREAD_STACK, suggestions};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OptionError {
    /// No such option. `-XX:+IgnoreUnrecognizedVMOptions` excuses this and the next.
    UnknownOption(String),
    UnknownFlag {
        shown: String,
        release: u32,
    },
    /// A known option with a wrong value, or one that rjava cannot honour.
    Invalid(String),
    /// What `java` finds only once it has begun to start, such as sizes that no heap can have.
    Initialization(&'static str),
    StackTooSmall,
    /// An `-Xlog` option that is malformed, or whose file cannot be opened.
    Log {
        option: String,
        problem: String,
    },
}

impl OptionError {
    /// Tells the user as `java` does. An `Initialization` error ends the process with status 1;
    /// after any other, `JNI_CreateJavaVM` is to fail.
    pub fn report(&self) {
        if let OptionError::Log { problem, .. } = self {
            rjava_host::write(Stream::Out, format!("[0.000s][error][logging] {problem}\n").as_bytes());
        }
        let is_late = matches!(self, OptionError::Initialization(_) | OptionError::StackTooSmall);
        rjava_host::write_message(if is_late { Stream::Out } else { Stream::Err }, format!("{self}\n").as_bytes());
        if let OptionError::Initialization(_) = self {
            rjava_host::fail();
        }
    }
}

impl fmt::Display for OptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let on_next_line = |advice: Option<String>| advice.map(|it| format!("\n{it}")).unwrap_or_default();
        match self {
            OptionError::UnknownOption(word) => {
                write!(f, "Unrecognized option: {word}{}", on_next_line(suggestions::for_option(word)))
            }
            OptionError::UnknownFlag { shown, release } => {
                write!(f, "Unrecognized VM option '{shown}'{}", on_next_line(suggestions::for_flag(shown, *release)))
            }
            OptionError::Invalid(message) => f.write_str(message),
            OptionError::Initialization(problem) => write!(f, "Error occurred during initialization of VM\n{problem}"),
            OptionError::Log { option, .. } => write!(f, "Invalid -Xlog option '{option}', see error log for details."),
            OptionError::StackTooSmall => {
                let least = MIN_THREAD_STACK / KIB;
                write!(f, "\nThe Java thread stack size specified is too small. Specify at least {least}k")
            }
        }
    }
}

impl std::error::Error for OptionError {}
