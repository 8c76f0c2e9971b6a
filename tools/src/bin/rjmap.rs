//! Counts or dumps the objects of a heap, as `jmap` does.

use std::io::Write;
use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use attach_protocol::wire::{self, Request};
use clap::{ArgGroup, Parser};
use rjava_tools::attach::Client;
use rjava_tools::cli::{self, Output};
use rjava_tools::destination::Destination;
use rjava_tools::discovery;
use rjava_tools::process::Process;

const EXAMPLES: &str = "Examples:
  rjmap -histo:live 4711 | head -20       the classes that take most of the heap
  rjmap -dump:live,file=heap.hprof 4711   a heap dump for VisualVM or Eclipse MAT";

/// Count or dump the objects in the heap of a Java virtual machine
#[derive(Parser)]
#[command(name = "rjmap", after_help = EXAMPLES, group = ArgGroup::new("action"))]
struct Arguments {
    /// The JVM: its pid, or a part of its main class that no other JVM has
    target: String,
    /// Count objects by class; also written -histo[:live]. Options: live, all, file=FILE, parallel=N
    #[arg(long, group = "action", value_name = "OPTIONS")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "")]
    histo: Option<String>,
    /// Write a heap dump; also written -dump:OPTIONS. Options: file=FILE, live, all, format=b, gz=LEVEL
    #[arg(long, group = "action", value_name = "OPTIONS", require_equals = true)]
    dump: Option<String>,
    /// Print statistics of the class loaders
    #[arg(long, group = "action")]
    clstats: bool,
    /// Print the objects that await finalization
    #[arg(long, group = "action")]
    finalizerinfo: bool,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = cli::seconds)]
    timeout: Duration,
}

struct Options<'a> {
    /// As the VM takes it.
    objects: &'static str,
    file: Option<PathBuf>,
    /// The value of `parallel=` or `gz=`, or empty.
    number: &'a str,
}

fn main() -> ExitCode {
    cli::main(run)
}

fn run(arguments: Arguments, out: &mut Output) -> Result<()> {
    let histogram = arguments.histo.as_deref().map(|text| Options::parse(text, "parallel")).transpose()?;
    let dump = arguments.dump.as_deref().map(|text| Options::parse(text, "gz")).transpose()?;
    let has_action = histogram.is_some() || dump.is_some() || arguments.clstats || arguments.finalizerinfo;
    ensure!(has_action, "no action is chosen\n  try: rjmap -histo {}", arguments.target);
    let process = discovery::find(&arguments.target)?;
    let client = Client::new(&process, arguments.timeout);
    if let Some(options) = histogram {
        return count_objects(client, &options, out);
    }
    if let Some(options) = dump {
        return dump_heap(client, &process, &options, out);
    }
    let command = if arguments.clstats { "VM.classloader_stats" } else { "GC.finalizer_info" };
    Ok(out.write_all(client.output(&Request::new(wire::DIAGNOSTIC_COMMAND, [command]))?.as_bytes())?)
}

/// We write the file ourselves: older VMs cannot, and in a container it would land elsewhere.
fn count_objects(client: Client<'_>, options: &Options<'_>, out: &mut Output) -> Result<()> {
    let file = options.file.as_deref().map(Destination::open).transpose()?;
    let text = client.output(&Request::new("inspectheap", [options.objects, "", options.number]))?;
    match file.zip(options.file.as_ref()) {
        Some((file, path)) => {
            file.write(text.as_bytes(), out)?;
            Ok(writeln!(out, "Heap inspection file created: {}", path.display())?)
        }
        None => Ok(out.write_all(text.as_bytes())?),
    }
}

fn dump_heap(client: Client<'_>, process: &Process, options: &Options<'_>, out: &mut Output) -> Result<()> {
    let path = options.file.as_ref().context("-dump needs a file\n  try: -dump:live,file=heap.hprof")?;
    let (pid, path) = (process.pid, path.to_str().context("the path of the dump is not UTF-8")?);
    let text = client.output(&Request::new("dumpheap", [path, options.objects, options.number]))?;
    let announcement = format!("Dumping heap to {path} ...\n");
    let outcome = text.strip_prefix(&announcement).unwrap_or(&text);
    // The status is 0 even when the VM could not write.
    ensure!(
        outcome.contains("Heap dump file created"),
        "{pid} wrote no heap dump: {}\n  try: a new file, in a folder that the VM can see and user \"{}\" can write to",
        outcome.trim_end(),
        process.user_name()
    );
    write!(out, "{announcement}{outcome}")?;
    if !std::fs::exists(path).unwrap_or(true) {
        cli::warn(&format!("the VM has its own file system; from here the dump is /proc/{pid}/root{path}"));
    }
    Ok(())
}

impl<'a> Options<'a> {
    fn parse(text: &'a str, number_name: &str) -> Result<Self> {
        let mut options = Self { objects: "-all", file: None, number: "" };
        for option in text.split(',') {
            match option.split_once('=').unwrap_or((option, "")) {
                ("" | "all", "") | ("format", "b") => {}
                ("live", "") => options.objects = "-live",
                // The VM would resolve a relative path in its own working directory.
                ("file", path) if !path.is_empty() => options.file = Some(path::absolute(path)?),
                (name, number) if name == number_name && number.parse::<u16>().is_ok() => options.number = number,
                _ => bail!("invalid option \"{option}\"\n  try: live, all, file=FILE or {number_name}=NUMBER"),
            }
        }
        Ok(options)
    }
}
