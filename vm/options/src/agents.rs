//! The agents that options name.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentOption {
    /// A library's name without `lib` and `.so`, or its path.
    pub library: String,
    pub is_path: bool,
    /// What the agent is given.
    pub options: Option<String>,
    /// From `-Xrun`, which prefers `JVM_OnLoad` to `Agent_OnLoad`.
    pub is_legacy: bool,
}

impl AgentOption {
    /// The JDK's library that runs Java agents.
    pub const INSTRUMENT: &str = "instrument";

    /// `text` is a jar's path, and perhaps `=` and options.
    pub fn java(text: &str) -> AgentOption {
        AgentOption { library: Self::INSTRUMENT.into(), is_path: false, options: Some(text.into()), is_legacy: false }
    }

    pub(crate) fn native(text: &str, is_path: bool) -> AgentOption {
        let (library, options) = split(text, '=');
        AgentOption { library, is_path, options, is_legacy: false }
    }

    pub(crate) fn legacy(text: &str) -> AgentOption {
        let (library, options) = split(text, ':');
        AgentOption { library, is_path: false, options, is_legacy: true }
    }

    pub fn is_java(&self) -> bool {
        !self.is_path && self.library == Self::INSTRUMENT
    }
}

fn split(text: &str, separator: char) -> (String, Option<String>) {
    match text.split_once(separator) {
        Some((library, options)) => (library.into(), Some(options.into())),
        None => (text.into(), None),
    }
}
