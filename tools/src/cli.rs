//! The command-line behaviour that all tools have: exit codes, errors, closed pipes, man pages and completions.

use std::ffi::OsString;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Arg, ArgAction, Command, Parser, value_parser};
use clap_complete::Shell;

use crate::display::printable;

pub type Output = BufWriter<StdoutLock<'static>>;

/// Parses the command line and runs `tool`. As with the JDK's tools, every failure exits with 1.
pub fn main<A: Parser>(tool: impl FnOnce(A, &mut Output) -> Result<()>) -> ExitCode {
    let mut command = with_common_flags(A::command());
    let words = with_double_dashes(&command, std::env::args_os());
    let mut out = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    let result = match command.try_get_matches_from_mut(words) {
        Ok(matches) if matches.get_flag("man") => man_page(command, &mut out),
        Ok(matches) => match matches.get_one::<Shell>("completions") {
            Some(&shell) => completions(shell, command, &mut out),
            None => A::from_arg_matches(&matches).map_err(Into::into).and_then(|arguments| tool(arguments, &mut out)),
        },
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(u8::from(usage.use_stderr()));
        }
    };
    let flushed = out.flush();
    match result.and_then(|()| Ok(flushed?)) {
        Err(error) if !is_closed_pipe(&error) => {
            warn(&format!("{}: {error:#}", A::command().get_name()));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Writes to standard error. The text may quote names that a process or a file chose.
pub fn warn(message: &str) {
    for line in message.lines() {
        let _ = writeln!(io::stderr(), "{}", printable(line));
    }
}

/// A value parser for a positive number of seconds.
pub fn seconds(text: &str) -> Result<Duration, String> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    let number = text.parse().ok().filter(|number| (0.001..=YEAR).contains(number));
    number.map(Duration::from_secs_f64).ok_or_else(|| "expected a positive number of seconds, such as 5 or 0.5".into())
}

fn with_common_flags(command: Command) -> Command {
    let flag = |name, help| Arg::new(name).long(name).help(help).help_heading("About");
    let help = flag("help", "Print this help").action(ArgAction::Help).short_alias('?');
    let h_is_taken = command.get_arguments().any(|argument| argument.get_short() == Some('h'));
    command
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_flag(true)
        .disable_version_flag(true)
        .args_override_self(true)
        .arg(if h_is_taken { help } else { help.short('h') })
        .arg(flag("version", "Print the version").action(ArgAction::Version))
        .arg(flag("man", "Print the man page").action(ArgAction::SetTrue).exclusive(true))
        .arg(
            flag("completions", "Print a completion script")
                .value_name("SHELL")
                .value_parser(value_parser!(Shell))
                .exclusive(true),
        )
}

/// The JDK writes long flags as `-gcutil` and `-histo:live`; clap wants `--gcutil` and `--histo=live`.
fn with_double_dashes(command: &Command, words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let rewrite = |word: &str| {
        let flag = word.strip_prefix('-')?;
        let name = flag.split(':').next()?;
        let is_long = command.get_arguments().any(|argument| argument.get_long() == Some(name));
        is_long.then(|| format!("--{}", flag.replacen(':', "=", 1)))
    };
    // The words of a diagnostic command belong to the VM.
    let ours = if command.get_arguments().any(Arg::is_trailing_var_arg_set) { 2 } else { usize::MAX };
    let words = words.enumerate();
    words
        .map(|(index, word)| word.to_str().filter(|_| index < ours).and_then(rewrite).map_or(word, Into::into))
        .collect()
}

fn man_page(command: Command, out: &mut Output) -> Result<()> {
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    clap_mangen::Man::new(command.after_help(None::<&str>)).render(out)?;
    // The generator would fill these lines as prose.
    for line in examples.lines() {
        match line.strip_suffix(':') {
            Some(heading) => writeln!(out, ".SH {}\n.nf", heading.to_uppercase())?,
            None => writeln!(out, "{}", line.trim_start().replace('-', "\\-"))?,
        }
    }
    Ok(())
}

fn completions(shell: Shell, mut command: Command, out: &mut Output) -> Result<()> {
    // The generator panics when a write fails, so it writes to memory.
    let mut script = Vec::new();
    let name = command.get_name().to_owned();
    clap_complete::generate(shell, &mut command, name, &mut script);
    Ok(out.write_all(&script)?)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
