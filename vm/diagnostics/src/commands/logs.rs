//! The commands that change the logs of a running VM.

use super::{Access, Arguments, Command, Kind, Parameter};
use rjava_options::log::{Setting, vocabulary};
use rjava_runtime::log::{self, LOGS};
use rjava_runtime::{Vm, vm};

/// The one that the release has.
pub(super) fn command() -> Option<&'static Command> {
    Vm::exists().then(|| if vm().contract().logs.is_unified { &LOG } else { &ROTATE_LOG })
}

const fn parameter(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
    Parameter { name, kind, description }
}

static LOG: Command = Command {
    name: "VM.log",
    description: "List or change what is logged and where, or rotate the log files.",
    impact: "Low",
    access: Access::Control,
    parameters: &[
        parameter("output", Kind::Text, "The output to change: its name, or # and its number in the list"),
        parameter("output_options", Kind::Text, "The options of a new output, such as filecount=3"),
        parameter("what", Kind::Text, "The selections, such as gc*=debug"),
        parameter("decorators", Kind::Text, "What stands before each line, or none"),
        parameter("disable", Kind::Switch, "Turn all logs off, and close the files"),
        parameter("list", Kind::Switch, "Show the tags and the outputs"),
        parameter("rotate", Kind::Switch, "Start a new file for each output that keeps older ones"),
    ],
    run: |t, arguments| Ok(t.blocking(|| change_logs(arguments))),
};

static ROTATE_LOG: Command = Command {
    name: "GC.rotate_log",
    description: "Start the next file of the GC log.",
    impact: "Low",
    access: Access::Control,
    parameters: &[],
    run: |t, _| {
        let has_rotated = t.blocking(log::rotate_classic);
        Ok(if has_rotated { "" } else { "Target VM does not support GC log file rotation.\n" }.to_owned())
    },
};

fn change_logs(arguments: &Arguments) -> String {
    let parts = ["what", "output", "decorators", "output_options"].map(|name| arguments.text(name));
    let [disables, lists, rotates] = ["disable", "list", "rotate"].map(|name| arguments.is_on(name));
    let configures = parts.iter().any(Option::is_some);
    if !(disables || configures || lists || rotates) {
        return LOG.help();
    }
    if disables {
        log::disable();
    }
    if configures {
        let setting = Setting::parse(parts.map(Option::unwrap_or_default));
        if let Err(problem) = setting.and_then(|setting| log::configure(&setting)) {
            return problem + "\n";
        }
    }
    if rotates {
        LOGS.rotate();
    }
    if lists { format!("{}Log output configuration:\n{}", vocabulary(), LOGS.describe()) } else { String::new() }
}
