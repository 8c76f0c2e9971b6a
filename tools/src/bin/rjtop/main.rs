//! The machine's JVMs, and one JVM's threads, as they change.
//!
//! [`sampler`] measures on a thread of its own, so that a silent VM never holds up the keyboard. [`screen`] draws
//! what it sends, and `--batch` prints the same [`tables`].

mod app;
mod sampler;
mod screen;
mod tables;

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Parser;
use rjava_tools::cli::{self, Output};
use rjava_tools::discovery;
use rjava_tools::display::table;
use rjava_tools::jvm::Jvm;

use sampler::{Focus, Sample, Sampler};

const EXAMPLES: &str = "Keys:
  Up, Down, j, k   choose a JVM or a thread      Enter, Esc   into a JVM, back to the list
  PgUp, PgDn       scroll the stack              Space        pause
  l                find owners of java.util.concurrent locks      q   quit

Examples:
  rjtop
  rjtop Shop                     start at the threads of one JVM
  rjtop --batch --count 3 4711   three reports as plain text";

/// Watch Java virtual machines and their threads
#[derive(Parser)]
#[command(name = "rjtop", after_help = EXAMPLES)]
struct Arguments {
    /// Start at this JVM: its pid, or a part of its main class that no other JVM has
    target: Option<String>,
    /// Print plain text, for scripts
    #[arg(short, long)]
    batch: bool,
    /// The number of reports in batch mode
    #[arg(short = 'n', long, value_name = "N", default_value = "1", requires = "batch")]
    count: NonZeroUsize,
    /// The time between samples
    #[arg(short = 'd', long, value_name = "SECONDS", default_value = "1", value_parser = cli::seconds)]
    interval: Duration,
    /// Find the owners of java.util.concurrent locks; HotSpot pauses to search its heap at each sample
    #[arg(short)]
    locks: bool,
    /// Give up on a silent VM after this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = cli::seconds)]
    timeout: Duration,
}

fn main() -> ExitCode {
    cli::main(run)
}

fn run(arguments: Arguments, out: &mut Output) -> Result<()> {
    let jvm = arguments.target.as_deref().map(|target| Jvm::new(discovery::find(target)?)).transpose()?;
    let focus = Focus { pid: jvm.map(|jvm| jvm.process.pid), locks: arguments.locks };
    let mut sampler = Sampler::new(arguments.timeout);
    if !arguments.batch {
        let has_terminal = io::stdout().is_terminal() && io::stdin().is_terminal();
        ensure!(has_terminal, "there is no terminal to draw on\n  try: rjtop --batch");
        return app::run(sampler, focus, arguments.interval);
    }
    // The first sample only sets the clocks.
    report(sampler.sample(focus))?;
    for _ in 0..arguments.count.get() {
        sleep(arguments.interval);
        writeln!(out, "{}", report(sampler.sample(focus))?)?;
        out.flush()?;
    }
    Ok(())
}

fn report(sample: Sample) -> Result<String> {
    match sample {
        Sample::Jvms(jvms) => Ok(table(tables::JVM_HEADING, jvms.iter().map(tables::jvm_row))),
        Sample::Threads { problem: Some(problem), .. } | Sample::Failed(problem) => bail!(problem),
        Sample::Threads { load, snapshot, problem: None } => {
            let jvm = table(tables::JVM_HEADING, [tables::jvm_row(&load)].into_iter());
            let threads = table(tables::THREAD_HEADING, tables::thread_rows(&snapshot).into_iter().map(|row| row.1));
            Ok(format!("{jvm}\n{threads}"))
        }
    }
}
