//! Prints a JVM's counters, as `jstat` does. It only reads the perf file, so the VM is not disturbed.

mod columns;

use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use attach_protocol::perf::PerfData;
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, Command, FromArgMatches, Parser};
use rjava_tools::cli::{self, Output};
use rjava_tools::discovery;
use rjava_tools::jvm::Jvm;
use rjava_tools::process::RunState;

use columns::{Column, REPORTS, Report};

const EXAMPLES: &str = "Examples:
  rjstat -gcutil 4711 1s          how full each space is, every second
  rjstat -gccause -t 4711 250 8   eight samples 250 ms apart, with times and causes
  rjstat -class Shop";

/// Print the heap, class and compiler counters of a Java virtual machine
#[derive(Parser)]
#[command(name = "rjstat", after_help = EXAMPLES)]
struct Arguments {
    /// The JVM: its pid, or a part of its main class that no other JVM has
    #[arg(required_unless_present = "options")]
    target: Option<String>,
    /// Repeat at this interval: 250, 250ms or 2s
    #[arg(value_parser = interval)]
    interval: Option<Duration>,
    /// Stop after this many samples
    count: Option<NonZeroUsize>,
    /// Start each line with the VM's uptime in seconds
    #[arg(short)]
    timestamp: bool,
    /// Repeat the heading after this many lines
    #[arg(short = 'h', value_name = "LINES", default_value = "0", hide_default_value = true)]
    heading_every: usize,
    /// List the reports
    #[arg(long, exclusive = true)]
    options: bool,
    #[command(flatten)]
    report: Chosen,
}

/// One flag for each of [`REPORTS`].
struct Chosen(Option<&'static Report>);

fn main() -> ExitCode {
    cli::main(run)
}

fn run(arguments: Arguments, out: &mut Output) -> Result<()> {
    let Some(target) = &arguments.target else {
        return REPORTS.iter().try_for_each(|report| Ok(writeln!(out, "-{}", report.name)?));
    };
    let report = arguments.report.0.with_context(|| format!("no report is chosen\n  try: rjstat -gcutil {target}"))?;
    let jvm = Jvm::new(discovery::find(target)?)?;
    let mut perf = jvm.perf_data()?;
    let columns = report.columns(&perf);
    let started = Instant::now();
    for line in 1.. {
        if line == 1 || arguments.heading_every > 0 && (line - 1) % arguments.heading_every == 0 {
            let time = arguments.timestamp.then(|| format!("{:15}", "Timestamp"));
            write_row(time, columns.iter().map(Column::heading), out)?;
        }
        let time = arguments.timestamp.then(|| uptime(&perf).map_or(format!("{:>15}", "-"), |s| format!("{s:15.1}")));
        write_row(time, columns.iter().map(|column| column.cell(&perf)), out)?;
        let Some(interval) = arguments.interval.filter(|_| arguments.count.is_none_or(|count| line < count.get()))
        else {
            break;
        };
        sleep(interval.mul_f64(line as f64).saturating_sub(started.elapsed()));
        perf = match jvm.perf_data() {
            // A VM that is killed leaves its file behind.
            Ok(_) if jvm.process.run_state() == RunState::Ended => break,
            Ok(perf) => perf,
            // The end of the VM is the usual end of the report. It removes its file a moment before.
            Err(_) if jvm.process.ends_within(Duration::from_secs(1)) => break,
            Err(error) => return Err(error),
        };
    }
    Ok(())
}

fn write_row(time: Option<String>, cells: impl Iterator<Item = String>, out: &mut Output) -> Result<()> {
    writeln!(out, "{}", time.into_iter().chain(cells).collect::<Vec<_>>().join(" "))?;
    Ok(out.flush()?)
}

/// In seconds. Release 25 has no counter for it.
fn uptime(perf: &PerfData) -> Option<f64> {
    match perf.long("sun.os.hrt.ticks").zip(perf.long("sun.os.hrt.frequency")) {
        Some((ticks, frequency)) => Some(ticks as f64 / frequency as f64),
        None => {
            let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs_f64();
            Some(now - perf.long("sun.rt.createVmBeginTime")? as f64 / 1000.0)
        }
    }
}

fn interval(text: &str) -> Result<Duration, String> {
    let (number, unit_ms) = match text.strip_suffix("ms") {
        Some(number) => (number, 1),
        None => text.strip_suffix('s').map_or((text, 1), |number| (number, 1000)),
    };
    let number = number.parse::<u32>().ok().filter(|&number| number > 0);
    number.map(|number| Duration::from_millis(unit_ms) * number).ok_or_else(|| "expected 250, 250ms or 2s".into())
}

impl Args for Chosen {
    fn augment_args(command: Command) -> Command {
        let flag = |report: &Report| {
            let flag = Arg::new(report.name).long(report.name).help(report.about).action(ArgAction::SetTrue);
            flag.group("report").help_heading("Reports (with one dash or two)")
        };
        command.group(ArgGroup::new("report")).args(REPORTS.iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Chosen {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(REPORTS.iter().find(|report| matches.get_flag(report.name))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|chosen| *self = chosen)
    }
}
