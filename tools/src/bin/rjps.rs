//! Lists JVMs, as `jps` does.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use rjava_tools::cli::{self, Output};
use rjava_tools::discovery::{self, Listed, Scope};
use rjava_tools::display::{duration, inert_json, or_dash, printable, table};
use rjava_tools::vitals::Vitals;
use serde::Serialize;

const EXAMPLES: &str = "Examples:
  rjps -lm            full main classes and their arguments
  rjps --long         who runs what, since when, on which JDK, with how much heap
  rjps --all --json   every JVM, for a script";

/// List the Java virtual machines of this machine and its containers
#[derive(Parser)]
#[command(name = "rjps", after_help = EXAMPLES)]
struct Arguments {
    /// Print only pids
    #[arg(short)]
    quiet: bool,
    /// Add the arguments of the main method
    #[arg(short)]
    main_arguments: bool,
    /// Print the main class's package, or the jar's path
    #[arg(short = 'l')]
    full_name: bool,
    /// Add the VM's options
    #[arg(short)]
    vm_options: bool,
    /// Add the flags from the VM's -XX:Flags file
    #[arg(short = 'V')]
    flags_file: bool,
    /// Include JVMs that have no perf data
    #[arg(long)]
    all: bool,
    /// Print a table with user, uptime, JDK version, heap, threads and container
    #[arg(long, conflicts_with_all = ["quiet", "json"])]
    long: bool,
    /// Print all that is known as JSON
    #[arg(long, conflicts_with = "quiet")]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    schema_version: u32,
    jvms: Vec<Vitals>,
}

fn main() -> ExitCode {
    cli::main(run)
}

fn run(arguments: Arguments, out: &mut Output) -> Result<()> {
    let jvms = discovery::list(if arguments.all { Scope::All } else { Scope::WithPerfData })?;
    if arguments.json {
        let listing = Listing { schema_version: 1, jvms: jvms.iter().filter_map(Vitals::of).collect() };
        writeln!(out, "{}", inert_json(&serde_json::to_string(&listing)?))?;
    } else if arguments.long {
        let heading = ["PID", "USER", "UPTIME", "JDK", "HEAP", "THREADS", "CONTAINER", "NAME"];
        write!(out, "{}", table(heading, jvms.iter().filter_map(|listed| long_row(listed, &arguments))))?;
    } else {
        for listed in &jvms {
            let pid = listed.jvm.process.pid;
            if arguments.quiet {
                writeln!(out, "{pid}")?;
            } else if listed.jvm.has_perf_data() && listed.perf.is_none() {
                writeln!(out, "{pid} -- process information unavailable")?;
            } else {
                writeln!(out, "{pid} {}", description(listed, &arguments))?;
            }
        }
    }
    Ok(())
}

fn description(listed: &Listed, arguments: &Arguments) -> String {
    let vm_options = listed.vm_options.replace('\n', "\\n").replace('\r', "\\r");
    let extras = [
        (arguments.main_arguments, listed.arguments()),
        (arguments.vm_options, &vm_options),
        (arguments.flags_file, listed.flags()),
    ];
    let name = if arguments.full_name { listed.main() } else { listed.short_name() };
    let shown = extras.into_iter().filter(|(wanted, text)| *wanted && !text.is_empty());
    shown.fold(name.to_owned(), |line, (_, text)| line + " " + text)
}

fn long_row(listed: &Listed, arguments: &Arguments) -> Option<[String; 8]> {
    let vitals = Vitals::of(listed)?;
    Some([
        vitals.pid.to_string(),
        printable(&vitals.user).into_owned(),
        duration(Duration::from_millis(vitals.uptime_ms)),
        or_dash(vitals.java_version.as_ref()),
        vitals.heap(),
        or_dash(vitals.java_threads),
        or_dash(vitals.container),
        printable(&description(listed, arguments)).into_owned(),
    ])
}
