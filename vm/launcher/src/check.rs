//! `rjava --check-options`: which options of a command line have no effect.

use std::process::ExitCode;

use rjava_options::VmOptions;
use rjava_options::log::selects_nothing;

use crate::Stream;
use crate::command_line::CommandLine;

/// Prints a line for each such option: the option, a tab, and the reason. Fails as the VM would if one is refused.
pub fn run(line: &CommandLine) -> ExitCode {
    let options = match VmOptions::read(&line.vm_options, false) {
        Ok((options, _)) => options,
        Err(error) => {
            error.report();
            return ExitCode::FAILURE;
        }
    };
    let silent_logs = options.arguments.iter().filter(|word| selects_nothing(word));
    let silent_logs: Vec<_> = silent_logs.map(|word| (word.clone(), "rjava does not log this".to_owned())).collect();
    let all = line.without_effect.iter().chain(&options.without_effect).chain(&silent_logs);
    Stream::Out.print(&all.map(|(option, reason)| format!("{option}\t{reason}\n")).collect::<String>());
    ExitCode::SUCCESS
}
