//! One stream or file, with what it is to get and how its lines look.

use crate::buffer::Buffer;
use crate::decorations::Moment;
use crate::file::LogFile;
use rjava_locks::{Mutex, rank};
use rjava_options::log::{Decorator, Level, OutputOptions, Selection, Target, Topic};
use std::fmt::Write;
use std::sync::Arc;

/// How to write to standard output and standard error.
#[derive(Clone, Copy)]
pub struct Streams {
    pub out: fn(&[u8]),
    pub err: fn(&[u8]),
}

pub(crate) struct Output {
    pub target: Target,
    pub decorators: Vec<Decorator>,
    pub folds_lines: bool,
    /// The first is for `all`, and none covers an earlier one.
    selections: Vec<Selection>,
    /// Each decoration is padded to the widest that it has been here.
    widths: [usize; Decorator::ALL.len()],
    sink: Sink,
    /// The lines for which the buffer has had no room, since that was last said.
    dropped: u64,
}

#[derive(Clone)]
pub(crate) enum Sink {
    Stream(fn(&[u8])),
    File(Arc<Mutex<rank::Leaf, LogFile>>),
}

impl Sink {
    pub fn write(&self, line: &str) {
        match self {
            Sink::Stream(write) => write(line.as_bytes()),
            Sink::File(file) => file.lock().write(line),
        }
    }
}

impl Output {
    pub fn stream(target: Target, write: fn(&[u8]), level: Level) -> Output {
        Output {
            target,
            decorators: Decorator::DEFAULT.into(),
            folds_lines: false,
            selections: vec![Selection::all(level)],
            widths: Default::default(),
            sink: Sink::Stream(write),
            dropped: 0,
        }
    }

    pub fn file(pattern: &str, options: OutputOptions) -> Result<Output, String> {
        let sink = Sink::File(Arc::new(Mutex::new(LogFile::open(pattern, options)?)));
        let folds_lines = options.folds_lines == Some(true);
        Ok(Output { sink, folds_lines, ..Output::stream(Target::File(pattern.into()), |_| (), Level::Off) })
    }

    pub fn select(&mut self, selections: &[Selection]) {
        for selection in selections {
            self.selections.retain(|earlier| !selection.covers(earlier));
            self.selections.push(selection.clone());
        }
    }

    pub fn level_of(&self, topic: Topic) -> Level {
        Selection::level_of(topic, &self.selections)
    }

    pub fn is_off(&self) -> bool {
        self.selections.iter().all(|selection| selection.level == Level::Off)
    }

    pub fn write(&mut self, moment: &Moment, topic: Topic, level: Level, message: &str, buffer: Option<&Buffer>) {
        let line = self.compose(moment, topic, level, message);
        let Some(buffer) = buffer else { return self.sink.write(&line) };
        if !self.confess_dropped(moment, buffer) || !buffer.push(&self.sink, line) {
            self.dropped += 1;
        }
    }

    /// Says how many lines were lost at this place. False if there is no room even for that.
    pub fn confess_dropped(&mut self, moment: &Moment, buffer: &Buffer) -> bool {
        if self.dropped > 0 {
            let message = format!("{:6} messages dropped due to async logging", self.dropped);
            let line = self.compose(moment, Topic::Logging, Level::Warning, &message);
            if buffer.push(&self.sink, line) {
                self.dropped = 0;
            }
        }
        self.dropped == 0
    }

    fn compose(&mut self, moment: &Moment, topic: Topic, level: Level, message: &str) -> String {
        let mut line = String::new();
        for &decorator in &self.decorators {
            let (text, width) = (moment.decoration(decorator, topic, level), &mut self.widths[decorator as usize]);
            *width = text.len().max(*width);
            let _ = write!(line, "[{text:width$}]");
        }
        // Empty brackets mark a further line, so that a name with a line break cannot pass for a message.
        let (gap, line_break) = match line.len().checked_sub(2) {
            Some(width) if message.contains('\n') => (" ", format!("\n[{:width$}] ", "")),
            Some(_) => (" ", String::new()),
            None => ("", "\n".to_owned()),
        };
        let message = if self.folds_lines {
            message.replace('\\', "\\\\").replace('\n', "\\n")
        } else {
            message.replace('\n', &line_break)
        };
        line + gap + &message + "\n"
    }

    pub fn rotate(&self) {
        if let Sink::File(file) = &self.sink {
            file.lock().rotate();
        }
    }

    pub fn describe(&self, is_async: bool) -> String {
        let selections: Vec<_> = self.selections.iter().map(Selection::to_string).collect();
        let decorators: Vec<_> = self.decorators.iter().map(|decorator| decorator.name()).collect();
        let decorators = if decorators.is_empty() { "none".to_owned() } else { decorators.join(",") };
        let rotation = match &self.sink {
            Sink::Stream(_) => String::new(),
            Sink::File(file) => format!(",{},async={is_async}", file.lock().describe()),
        };
        format!("{} {} {decorators} foldmultilines={}{rotation}", self.target, selections.join(","), self.folds_lines)
    }
}
