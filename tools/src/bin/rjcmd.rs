//! Sends diagnostic commands, as `jcmd` does.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use attach_protocol::perf::Value;
use attach_protocol::wire::{self, Request, Status};
use clap::Parser;
use rjava_tools::attach::Client;
use rjava_tools::cli::{self, Output};
use rjava_tools::discovery::{self, Scope};
use rjava_tools::jvm::Jvm;
use rjava_tools::process::Process;

const EXAMPLES: &str = "Examples:
  rjcmd 4711 help              the commands that this JVM has
  rjcmd 4711 GC.heap_info
  rjcmd Shop Thread.print -l   every JVM with Shop in its main class
  rjcmd 4711 PerfCounter.print";

/// Send a diagnostic command to Java virtual machines
#[derive(Parser)]
#[command(name = "rjcmd", after_help = EXAMPLES)]
struct Arguments {
    /// The JVMs: a pid, a part of a main class, or 0 for all
    target: Option<String>,
    /// The command and its arguments [default: help]
    #[arg(trailing_var_arg = true)]
    command: Vec<String>,
    /// List the JVMs, as without a target
    #[arg(short, conflicts_with = "target")]
    list: bool,
    /// Send the commands in this file, one a line, up to a line "stop"
    #[arg(short, value_name = "FILE", requires = "target", conflicts_with = "command")]
    file: Option<PathBuf>,
    /// Give up on a command after this long
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = cli::seconds)]
    timeout: Duration,
}

fn main() -> ExitCode {
    cli::main(run)
}

fn run(arguments: Arguments, out: &mut Output) -> Result<()> {
    let Some(target) = &arguments.target else {
        for listed in discovery::list(Scope::WithPerfData)? {
            writeln!(out, "{} {}", listed.jvm.process.pid, listed.command)?;
        }
        return Ok(());
    };
    let script = match &arguments.file {
        Some(path) => fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?,
        None if arguments.command.is_empty() => "help".into(),
        None => arguments.command.join(" "),
    };
    let script = script.trim_start_matches('\u{FEFF}');
    let mut failures = Vec::new();
    for process in discovery::find_all(target)? {
        let mut text = String::new();
        let heading = format!("{}:\n", process.pid);
        // One JVM that fails does not keep the command from the others.
        if let Err(error) = send(process, script, arguments.timeout, &mut text) {
            failures.push(format!("{error:#}"));
        }
        if !text.is_empty() {
            write!(out, "{heading}{text}")?;
            out.flush()?;
        }
    }
    if !failures.is_empty() {
        bail!("{}", failures.join("\n"));
    }
    Ok(())
}

/// Adds to `text` what the commands print, up to the first that fails.
fn send(process: Process, script: &str, timeout: Duration, text: &mut String) -> Result<()> {
    if script.trim() == "PerfCounter.print" {
        for (name, value) in Jvm::new(process)?.perf_data()?.iter() {
            text.push_str(&match value {
                Value::Long(number) => format!("{name}={number}\n"),
                Value::Text(words) => format!("{name}=\"{words}\"\n"),
            });
        }
        return Ok(());
    }
    for command in script.lines().take_while(|line| line.trim() != "stop") {
        let reply = Client::new(&process, timeout).send(&Request::new(wire::DIAGNOSTIC_COMMAND, [command]))?;
        if reply.status != Status::OK {
            bail!("{0}: {1}\n  try: rjcmd {0} help", process.pid, reply.text.trim_end());
        }
        text.push_str(if reply.text.is_empty() { "Command executed successfully\n" } else { &reply.text });
    }
    Ok(())
}
