//! Diagnostic commands, as jcmd sends them. Each is declared once; parsing and `help` derive from the declaration.

mod loaders;
mod logs;
mod memory;
mod standard;

pub use standard::change_flag;
pub(crate) use standard::{DUMP_TO_FILE, describe_command_line, describe_heap, serialized_properties};

use rjava_locks::{Mutex, rank};
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::{Result, Thread, throw};
use std::fmt::Write;

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    /// What it costs the program: `Low`, `Medium` or `High`, and why.
    pub impact: &'static str,
    pub access: Access,
    pub parameters: &'static [Parameter],
    /// Returns the output.
    pub run: fn(&mut Thread, &Arguments) -> Result<String>,
}

/// Who may run a command through the `DiagnosticCommand` bean. A tool that has attached may run them all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The bean does not offer it.
    ToolsOnly,
    Anyone,
    /// These two need the `ManagementPermission` of that name.
    Monitor,
    Control,
    /// Needs the `PropertyPermission` to read these.
    ReadProperty(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    Tool,
    Bean,
}

pub struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub description: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `name`, `name=true` or `name=false`.
    Switch,
    /// `name=3`.
    Number,
    /// `name=text`.
    Text,
    /// A word that stands alone.
    Positional { is_mandatory: bool },
}

/// The values given, checked against the parameters.
pub struct Arguments {
    values: Vec<(&'static str, String)>,
    caller: Caller,
}

static ADDED: Mutex<rank::Leaf, Vec<&'static Command>> = Mutex::new(Vec::new());

/// For the commands of other crates.
pub fn register(command: &'static Command) {
    ADDED.lock().push(command);
}

/// Those that the caller is offered, sorted by name.
pub fn all(caller: Caller) -> Vec<&'static Command> {
    let mut all: Vec<_> = standard::COMMANDS.iter().chain(memory::COMMANDS).collect();
    all.extend(ADDED.lock().iter().copied());
    all.extend(logs::command());
    all.retain(|command| caller == Caller::Tool || command.access != Access::ToolsOnly);
    all.sort_by_key(|command| command.name);
    all
}

pub fn find(name: &str, caller: Caller) -> Option<&'static Command> {
    all(caller).into_iter().find(|command| command.name == name)
}

/// Runs a command line. A mistake in it is an `IllegalArgumentException`.
pub fn execute(t: &mut Thread, line: &str, caller: Caller) -> Result<String> {
    let Some(words) = rjava_options::split_words(line, false) else {
        throw!(t, IllegalArgument, "Format error in diagnostic command arguments");
    };
    let Some((name, words)) = words.split_first() else { return Ok(String::new()) };
    let Some(command) = find(name, caller) else { throw!(t, IllegalArgument, "Unknown diagnostic command") };
    let arguments = command.parse(words, caller).map_err(|problem| t.throw(IllegalArgument, &problem))?;
    (command.run)(t, &arguments)
}

impl Command {
    fn parse(&self, words: &[String], caller: Caller) -> std::result::Result<Arguments, String> {
        let mut positionals = self.parameters.iter().filter(|parameter| parameter.is_positional());
        let mut given = Vec::new();
        for word in words {
            let (key, value) = word.split_once('=').map_or((word.as_str(), None), |(key, value)| (key, Some(value)));
            let Some(option) = self.parameters.iter().find(|it| it.name == key && !it.is_positional()) else {
                let next =
                    positionals.next().ok_or_else(|| format!("Unknown argument '{key}' in diagnostic command."))?;
                given.push((next.name, word.clone()));
                continue;
            };
            let value = match (option.kind, value) {
                (Kind::Switch, None) => "true",
                (Kind::Switch, Some(value @ ("true" | "false"))) | (Kind::Text, Some(value)) => value,
                (Kind::Number, Some(value)) if value.parse::<i64>().is_ok() => value,
                _ => return Err(format!("The option '{key}' needs a value of type {}.", option.type_name())),
            };
            given.push((option.name, value.to_owned()));
        }
        match positionals.find(|parameter| parameter.is_mandatory()) {
            Some(missing) => Err(format!("The argument '{}' is mandatory.", missing.name)),
            None => Ok(Arguments { values: given, caller }),
        }
    }

    pub fn help(&self) -> String {
        let Command { name, description, impact, .. } = self;
        let (positionals, options): (Vec<_>, Vec<_>) = self.parameters.iter().partition(|it| it.is_positional());
        let mut text = format!("{name}\n{description}\n\nImpact: {impact}\n\nSyntax : {name}");
        text += if options.is_empty() { "" } else { " [options]" };
        for it in &positionals {
            let _ = if it.is_mandatory() { write!(text, " <{}>", it.name) } else { write!(text, " [<{}>]", it.name) };
        }
        text += "\n";
        for (title, parameters) in [("Arguments", positionals), ("Options", options)] {
            if !parameters.is_empty() {
                let _ = writeln!(text, "\n{title}:");
            }
            for it in parameters {
                let optional = if it.is_mandatory() { "" } else { "[optional] " };
                let _ = writeln!(text, "\t{} : {optional}{} ({})", it.name, it.description, it.type_name());
            }
        }
        text
    }
}

impl Parameter {
    pub fn is_positional(&self) -> bool {
        matches!(self.kind, Kind::Positional { .. })
    }

    pub fn is_mandatory(&self) -> bool {
        self.kind == Kind::Positional { is_mandatory: true }
    }

    pub fn type_name(&self) -> &'static str {
        match self.kind {
            Kind::Switch => "BOOLEAN",
            Kind::Number => "INT",
            Kind::Text | Kind::Positional { .. } => "STRING",
        }
    }
}

impl Arguments {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.iter().rev().find(|(given, _)| *given == name).map(|(_, value)| value.as_str())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.text(name) == Some("true")
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.text(name)?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(words: &[&str]) -> std::result::Result<Arguments, String> {
        let words: Vec<_> = words.iter().map(|word| word.to_string()).collect();
        find("GC.heap_dump", Caller::Tool).unwrap().parse(&words, Caller::Tool)
    }

    #[test]
    fn options_and_arguments_mix() {
        let arguments = parse(&["-all", "a=b.hprof", "-gz=3", "-overwrite=false"]).unwrap();
        assert_eq!((arguments.text("filename"), arguments.number("-gz")), (Some("a=b.hprof"), Some(3)));
        assert_eq!((arguments.is_on("-all"), arguments.is_on("-overwrite")), (true, false));
    }

    #[test]
    fn mistakes_are_named() {
        let problem = |words| parse(words).err().unwrap();
        assert_eq!(problem(&["-all"]), "The argument 'filename' is mandatory.");
        assert_eq!(problem(&["one", "two"]), "Unknown argument 'two' in diagnostic command.");
        assert_eq!(problem(&["one", "-gz=fast"]), "The option '-gz' needs a value of type INT.");
    }
}
