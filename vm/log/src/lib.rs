//! Where the lines of `-Xlog` go: outputs, decorations, rotation and the asynchronous writer.
//!
//! It knows nothing of what the lines say. Its locks come last in the order, and their holders reach no safepoint, so a
//! line may be written in a pause. A line that cannot be written is lost, and the VM goes on.

mod buffer;
mod decorations;
mod file;
mod output;
mod ring;
#[cfg(test)]
mod tests;
mod time;

pub use output::Streams;
pub use ring::RingFile;
pub use time::{ISO_8601, Zone, format_time, local_time, uptime};

use buffer::Buffer;
use decorations::Moment;
use output::Output;
use rjava_locks::{Mutex, rank};
use rjava_options::log::{Decorator, Level, OutputOptions, Selection, Setting, Target, Topic, WhenFull};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::{fmt, io};

/// Standard output and standard error come first, and are never removed.
const STREAMS: usize = 2;

pub struct Logs {
    /// For each topic, the most detailed level that any output wants.
    levels: [AtomicU8; Topic::ALL.len()],
    /// Empty until the first use, which most runs never make.
    outputs: Mutex<rank::LogOutputs, Vec<Output>>,
    buffer: OnceLock<&'static Buffer>,
    streams: Streams,
}

impl Logs {
    /// Warnings and errors go to standard output.
    pub const fn new(streams: Streams) -> Logs {
        let levels = [const { AtomicU8::new(Level::Warning as u8) }; _];
        Logs { levels, outputs: Mutex::new(Vec::new()), buffer: OnceLock::new(), streams }
    }

    #[inline(always)]
    pub fn is_on(&self, topic: Topic, level: Level) -> bool {
        self.levels[topic as usize].load(Relaxed) <= level as u8
    }

    #[cold]
    pub fn write(&self, topic: Topic, level: Level, message: fmt::Arguments<'_>) {
        // Formatting may take locks of the caller's.
        let message = message.to_string();
        let mut outputs = self.outputs();
        let moment = Moment::now();
        for output in outputs.iter_mut().filter(|output| output.level_of(topic) <= level) {
            output.write(&moment, topic, level, &message, self.buffer.get().copied());
        }
    }

    /// Applies an `-Xlog` option. A file is opened when it is first named, and closed when nothing is left on for it.
    pub fn configure(&self, setting: &Setting) -> Result<(), String> {
        let mut outputs = self.outputs();
        let known = outputs.iter().position(|output| output.target == setting.target);
        let index = match &setting.target {
            Target::Index(index) if *index < outputs.len() => *index,
            Target::Index(index) => return Err(format!("Invalid output index '#{index}'")),
            Target::File(_) if let Some(index) = known => index,
            Target::File(pattern) => {
                outputs.push(Output::file(pattern, setting.options)?);
                outputs.len() - 1
            }
        };
        let is_stream = index < STREAMS;
        let was_open = known.is_some() || matches!(setting.target, Target::Index(_));
        let output = &mut outputs[index];
        output.select(&setting.selections);
        output.decorators.clone_from(&setting.decorators);
        if is_stream && let Some(folds_lines) = setting.options.folds_lines {
            output.folds_lines = folds_lines;
        }
        if !is_stream && output.is_off() {
            outputs.remove(index);
        }
        self.derive_levels(&outputs);
        drop(outputs);
        if was_open && !is_stream && setting.options != OutputOptions::default() {
            self.write(
                Topic::Logging,
                Level::Warning,
                format_args!("Output options for existing outputs are ignored."),
            );
        }
        Ok(())
    }

    /// Changes what standard output gets, as `-verbose` does. Without decorators, it keeps those that it has.
    pub fn select_on_stdout(&self, selection: Selection, decorators: Option<&[Decorator]>) {
        let mut outputs = self.outputs();
        outputs[0].select(&[selection]);
        if let Some(decorators) = decorators {
            outputs[0].decorators = decorators.into();
        }
        self.derive_levels(&outputs);
    }

    pub fn is_on_stdout(&self, topic: Topic) -> bool {
        self.outputs()[0].level_of(topic) <= topic.level()
    }

    /// Turns everything off, warnings too, and closes the files.
    pub fn disable(&self) {
        let mut outputs = self.outputs();
        outputs.truncate(STREAMS);
        outputs.iter_mut().for_each(|output| output.select(&[Selection::all(Level::Off)]));
        self.derive_levels(&outputs);
    }

    /// From now on, a thread does the writing. Up to `capacity` bytes wait for it.
    pub fn write_asynchronously(&self, capacity: usize, when_full: WhenFull) -> io::Result<()> {
        let buffer = Buffer::start(capacity, when_full)?;
        self.buffer.get_or_init(|| buffer);
        Ok(())
    }

    /// Waits a few seconds at most for the asynchronous writer to catch up.
    pub fn flush(&self) {
        let Some(&buffer) = self.buffer.get() else { return };
        // A thread that is stalled by a full buffer holds the lock.
        if buffer.drain()
            && let Some(mut outputs) = self.outputs.try_lock()
        {
            outputs.iter_mut().for_each(|output| _ = output.confess_dropped(&Moment::now(), buffer));
            buffer.drain();
        }
    }

    pub fn rotate(&self) {
        self.flush();
        self.outputs().iter().for_each(Output::rotate);
    }

    /// A line for each output, as `jcmd VM.log list` shows them.
    pub fn describe(&self) -> String {
        let is_async = self.buffer.get().is_some();
        let outputs = self.outputs();
        outputs
            .iter()
            .enumerate()
            .map(|(index, output)| format!(" #{index}: {}\n", output.describe(is_async)))
            .collect()
    }

    fn outputs(&self) -> rjava_locks::MutexGuard<'_, Vec<Output>> {
        let mut outputs = self.outputs.lock();
        if outputs.is_empty() {
            outputs.push(Output::stream(Target::STDOUT, self.streams.out, Level::Warning));
            outputs.push(Output::stream(Target::STDERR, self.streams.err, Level::Off));
        }
        outputs
    }

    fn derive_levels(&self, outputs: &[Output]) {
        for &topic in Topic::ALL {
            let level = outputs.iter().map(|output| output.level_of(topic)).min().unwrap_or(Level::Off);
            self.levels[topic as usize].store(level as u8, Relaxed);
        }
    }
}
