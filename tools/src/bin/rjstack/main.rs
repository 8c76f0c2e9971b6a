//! Prints a JVM's threads, as `jstack` does or in a view that answers a question.

mod flame;
mod select;
mod source;
mod summary;
mod svg;
mod views;

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use attach_protocol::dump::DumpOptions;
use clap::{ArgGroup, Parser};
use rjava_tools::attach::Client;
use rjava_tools::cli::{self, Output};
use rjava_tools::discovery;
use rjava_tools::process::Process;
use rjava_tools::threads::live::Inspector;
use rjava_tools::threads::saved::SavedDumps;
use rjava_tools::threads::{Snapshot, sort_by_cpu};

use select::Selection;
use source::{Pace, Source};

const EXAMPLES: &str = "Examples:
  rjstack -l 4711                          what jstack -l prints
  rjstack --top 3 4711                     the three busiest threads and their stacks
  rjstack --tid 4729                       the thread that top -H shows as 4729
  rjstack --summary Shop                   states, deadlocks, lock owners and equal stacks
  rjstack --summary --virtual 4711         the same with every virtual thread
  rjstack --watch 2 --state blocked 4711   who stays blocked
  rjstack --flamegraph cpu.svg --duration 10 4711
  rjstack --summary --from catalina.out    the dumps that kill -3 left in a log";

/// Print the threads of a Java virtual machine
#[derive(Parser)]
#[command(name = "rjstack", after_help = EXAMPLES)]
#[command(group = ArgGroup::new("profile").args(["flamegraph", "folded"]).multiple(true)
    .conflicts_with_all(["top", "summary", "json", "watch"]))]
struct Arguments {
    /// The JVM: its pid, the id of one of its threads, or a part of its main class that no other JVM has
    #[arg(required_unless_present_any = ["from", "tid"])]
    target: Option<String>,
    /// List the java.util.concurrent locks that each thread holds; the VM pauses to search its heap
    #[arg(short)]
    locks: bool,
    /// Show what each thread has allocated
    #[arg(short)]
    extended: bool,
    /// Add the virtual threads that have no carrier, also to the search for deadlocks; rjava only
    #[arg(long = "virtual", conflicts_with = "from")]
    virtual_threads: bool,
    /// Read saved dumps, also out of a log; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "duration"])]
    from: Option<PathBuf>,
    /// Give up on a silent VM after this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = cli::seconds)]
    timeout: Duration,

    #[command(flatten, next_help_heading = "Threads")]
    selection: Selection,

    /// Show the N threads that use most CPU
    #[arg(long, value_name = "N", help_heading = "Views")]
    top: Option<NonZeroUsize>,
    /// Show counts by state, deadlocks, lock owners and equal stacks
    #[arg(long, conflicts_with_all = ["top", "json"], help_heading = "Views")]
    summary: bool,
    /// The frames of each stack in --summary
    #[arg(long, value_name = "N", default_value = "5", requires = "summary", help_heading = "Views")]
    depth: NonZeroUsize,
    /// Print each dump as one line of JSON
    #[arg(long, help_heading = "Views")]
    json: bool,
    /// Sample the threads that use CPU and draw their stacks as SVG
    #[arg(long, value_name = "FILE", help_heading = "Views")]
    flamegraph: Option<PathBuf>,
    /// Write the same samples as folded stacks, for other viewers; - is standard output
    #[arg(long, value_name = "FILE", help_heading = "Views")]
    folded: Option<PathBuf>,
    /// Sample waiting threads too
    #[arg(long, requires = "profile", help_heading = "Views")]
    wall: bool,

    /// Repeat at this interval and mark the threads that have not moved
    #[arg(long, value_name = "SECONDS", value_parser = cli::seconds, help_heading = "Time")]
    watch: Option<Duration>,
    /// Stop after N dumps; without --watch they are a second apart
    #[arg(long, value_name = "N", help_heading = "Time")]
    count: Option<NonZeroUsize>,
    /// How long to sample [default: 1 for --top, 10 for a flame graph] or to watch
    #[arg(long, value_name = "SECONDS", value_parser = cli::seconds, help_heading = "Time")]
    duration: Option<Duration>,
    /// Samples a second for a flame graph
    #[arg(long, value_name = "N", default_value = "20", requires = "profile", help_heading = "Time")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    rate: u32,
}

const SECOND: Duration = Duration::from_secs(1);

fn main() -> ExitCode {
    cli::main(run)
}

fn run(arguments: Arguments, out: &mut Output) -> Result<()> {
    let is_timed = arguments.is_profile() || arguments.repeats() || arguments.top.is_some();
    ensure!(is_timed || arguments.duration.is_none(), "--duration needs --top, --watch, --flamegraph or --folded");
    let has_view = arguments.summary || arguments.json || arguments.from.is_some() || arguments.virtual_threads;
    if !is_timed && !has_view && arguments.selection.is_everything() {
        let text = Client::new(&arguments.process()?, arguments.timeout).thread_dump(arguments.options())?;
        return Ok(out.write_all(text.as_bytes())?);
    }
    let source = match &arguments.from {
        Some(path) => Source::saved(SavedDumps::open(path)?, arguments.count),
        None => {
            let inspector = Inspector::new(arguments.process()?, arguments.options(), arguments.timeout)?;
            Source::live(inspector, arguments.pace())?
        }
    };
    if arguments.is_profile() { flame::run(source, &arguments, out) } else { show_each(source, &arguments, out) }
}

fn show_each(mut source: Source, arguments: &Arguments, out: &mut Output) -> Result<()> {
    let redraws =
        arguments.watch.is_some() && arguments.from.is_none() && !arguments.json && io::stdout().is_terminal();
    let (mut previous, mut matched) = (None::<Snapshot>, false);
    while let Some(snapshot) = source.next(previous.as_ref())? {
        let mut shown = arguments.selection.apply(&snapshot);
        if let Some(count) = arguments.top {
            shown.retain(|thread| thread.cpu_percent.is_some());
            ensure!(
                snapshot.threads.iter().any(|thread| thread.cpu_percent.is_some()),
                "the dump has no CPU times, which HotSpot prints from 11 on\n  \
                 try: --top on the running VM, or --state runnable"
            );
            sort_by_cpu(&mut shown);
            shown.truncate(count.get());
        }
        matched |= !shown.is_empty();
        if redraws {
            out.write_all(b"\x1b[H\x1b[2J")?;
        }
        if shown.is_empty() && !arguments.repeats() {
            // Another dump of the file may have the thread.
        } else if arguments.json {
            views::json(&snapshot, &shown, out)?;
        } else if arguments.summary {
            summary::write(&snapshot, &shown, arguments.depth.get(), out)?;
        } else if arguments.top.is_some() {
            views::top(&snapshot, &shown, out)?;
        } else {
            views::stacks(&snapshot, &shown, arguments.repeats() || arguments.selection.is_everything(), out)?;
        }
        out.flush()?;
        previous = Some(snapshot);
    }
    match previous {
        Some(last) if !matched => Err(arguments.selection.no_match(&last)),
        _ => Ok(()),
    }
}

impl Arguments {
    fn process(&self) -> Result<Process> {
        let thread = self.selection.tid.first().map(|tid| tid.0.to_string());
        discovery::find(&self.target.clone().or(thread).context("no JVM is named")?)
    }

    fn options(&self) -> DumpOptions {
        DumpOptions { synchronizers: self.locks, extended: self.extended, virtual_threads: self.virtual_threads }
    }

    fn is_profile(&self) -> bool {
        self.flamegraph.is_some() || self.folded.is_some()
    }

    fn repeats(&self) -> bool {
        self.watch.is_some() || self.count.is_some()
    }

    fn pace(&self) -> Pace {
        let (count, duration) = (self.count, self.duration);
        if self.is_profile() {
            let duration = duration.or(count.is_none().then_some(10 * SECOND));
            return Pace { interval: SECOND / self.rate, count, duration, warm_up: None, measures_cpu: false };
        }
        let interval = self.watch.unwrap_or(SECOND);
        if self.repeats() {
            let warm_up = self.top.map(|_| interval.min(SECOND));
            return Pace { interval, count, duration, warm_up, measures_cpu: true };
        }
        let warm_up = self.top.map(|_| duration.unwrap_or(SECOND));
        Pace { interval, count: Some(NonZeroUsize::MIN), duration: None, warm_up, measures_cpu: true }
    }
}
