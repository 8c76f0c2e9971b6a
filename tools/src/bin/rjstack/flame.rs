//! Adds up the stacks of many dumps. What has been sampled is kept if the VM ends or the user presses Ctrl-C.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use attach_protocol::dump::{Frame, State};
use rjava_tools::cli::{Output, warn};
use rjava_tools::destination::Destination;
use rjava_tools::display::{counted, duration, printable};
use rjava_tools::threads::{Observed, Snapshot};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::source::Source;
use crate::{Arguments, svg};

#[derive(Default)]
struct Profile {
    /// How often each stack was seen, outermost frame first.
    stacks: BTreeMap<Vec<String>, usize>,
    samples: usize,
    dumps: usize,
    last: Option<Snapshot>,
}

pub fn run(mut source: Source, arguments: &Arguments, out: &mut Output) -> Result<()> {
    let picture = arguments.flamegraph.as_deref().map(Destination::open).transpose()?;
    let folded = arguments.folded.as_deref().map(Destination::open).transpose()?;
    let counts_waiting = arguments.wall || !arguments.selection.state.is_empty();
    let mut profile = Profile::default();
    let sampled = profile.sample(&mut source, arguments, counts_waiting);
    if profile.samples == 0 {
        sampled?;
        match profile.last {
            Some(last) if arguments.selection.apply(&last).is_empty() => {
                return Err(arguments.selection.no_match(&last));
            }
            _ => bail!(
                "no thread was running Java code in {}\n  try: --wall, which counts waiting threads too",
                counted(profile.dumps, "dump")
            ),
        }
    }
    let totals = format!("{} in {}", counted(profile.samples, "sample"), counted(profile.dumps, "dump"));
    if let Some(folded) = folded {
        let lines: String =
            profile.stacks.iter().map(|(stack, count)| format!("{} {count}\n", stack.join(";"))).collect();
        folded.write(lines.as_bytes(), out)?;
    }
    if let Some(picture) = picture {
        let subject = profile.last.and_then(|last| last.pid).map_or("saved dumps".into(), |pid| format!("pid {pid}"));
        let title = format!("{} threads of {subject}: {totals}", if counts_waiting { "Sampled" } else { "Running" });
        picture.write(svg::flame_graph(&profile.stacks, &title).as_bytes(), out)?;
    }
    warn(&totals);
    sampled.context("sampling ended early")
}

impl Profile {
    fn sample(&mut self, source: &mut Source, arguments: &Arguments, counts_waiting: bool) -> Result<()> {
        let interrupted = Arc::new(AtomicBool::new(false));
        if source.progress().is_some() {
            for signal in [SIGINT, SIGTERM] {
                // A second signal ends the program, should it be waiting for a silent VM.
                signal_hook::flag::register_conditional_default(signal, Arc::clone(&interrupted))?;
                signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
            }
        }
        while !interrupted.load(Ordering::Relaxed) {
            let next = source.next(self.last.as_ref());
            show_progress("");
            let Some(snapshot) = next? else { break };
            let with_stacks = arguments.selection.apply(&snapshot).into_iter().filter(|it| !it.frames.is_empty());
            for thread in with_stacks.filter(|thread| counts_waiting || is_running(thread, source)) {
                let frames: Vec<_> = thread.frames.iter().rev().map(label).collect();
                *self.stacks.entry(frames).or_default() += 1;
                self.samples += 1;
            }
            (self.dumps, self.last) = (self.dumps + 1, Some(snapshot));
            if let Some((passed, planned)) = source.progress() {
                let planned = planned.map(|planned| format!(" of {}", duration(planned))).unwrap_or_default();
                show_progress(&format!("{}{planned}, {} samples; Ctrl-C ends early", duration(passed), self.samples));
            }
        }
        show_progress("");
        Ok(())
    }
}

fn is_running(thread: &Observed, source: &Source) -> bool {
    thread.state.is_none_or(|state| state == State::Runnable)
        && thread.wanted_lock().is_none()
        && (!thread.frames[0].native || source.is_working(thread))
}

/// Without the address in the name of a hidden class, and without the separators of the folded format.
fn label(frame: &Frame) -> String {
    let class = frame.class.split('/').next().unwrap_or_default();
    printable(&format!("{class}.{}", frame.method)).replace([';', ' '], "_")
}

fn show_progress(text: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[K{text}");
    }
}
