//! Reads the text of HotSpot 7 to 25 and of rjava, a line at a time, out of whatever surrounds it.
//!
//! Only the dump in hand is kept, so a log of any size takes one pass. Lines that are no part of a dump are passed
//! over; where that may have cost a part of it, the result carries a [`Doubt`].

mod line;
mod report;

use std::collections::HashSet;
use std::fmt;

use super::{Address, LockAction, Mounted, NativeId, Thread, ThreadDump, ThreadRef, VmInfo};
use line::Line;
use report::Report;

#[derive(Default)]
pub struct TextReader {
    number: usize,
    /// The time at the end of the last line that had one, and that line's number.
    time: Option<(String, usize)>,
    partial: Option<Partial>,
}

#[derive(Debug)]
pub struct ParsedDump {
    /// Already analysed.
    pub dump: ThreadDump,
    pub first_line: usize,
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub line: usize,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    BrokenLine,
    MissingHeader,
    ForeignTrace,
}

impl ThreadDump {
    /// The first dump in `text`.
    pub fn from_text(text: &str) -> Option<Self> {
        let mut reader = TextReader::default();
        let parsed = text.lines().find_map(|line| reader.read(line)).or_else(|| reader.finish());
        Some(parsed?.dump)
    }
}

impl TextReader {
    /// Takes the next line. Returns a dump once a line shows that it is over.
    pub fn read(&mut self, line: &str) -> Option<ParsedDump> {
        self.number += 1;
        let line = line.trim_end();
        let mut ended = None;
        // Up to 17, no line end follows the lock of an object that the compiler has removed.
        let glued = line.find("scalar replaced> (a ").and_then(|at| Some(at + line[at..].find(')')? + 1));
        let (first, second) = line.split_at(glued.unwrap_or(line.len()));
        for part in [Some(first), Some(second).filter(|second| !second.is_empty())].into_iter().flatten() {
            ended = self.read_part(part).or(ended);
        }
        if let Some(time) = time_at_end(line) {
            self.time = Some((time.into(), self.number));
        }
        ended
    }

    /// The dump that the text ends in.
    pub fn finish(&mut self) -> Option<ParsedDump> {
        let mut parsed = self.partial.take()?.finish()?;
        // That the last line is broken is already said by `truncated`.
        parsed.doubts.retain(|doubt| doubt.line < self.number);
        Some(parsed)
    }

    fn read_part(&mut self, text: &str) -> Option<ParsedDump> {
        let within = self.partial.as_mut().filter(|partial| partial.report.is_none());
        if within.is_none() && !text.contains(line::START) && !text.contains("tid=0x") {
            let goes_on = self.partial.as_mut()?.report.as_mut()?.read(text);
            return if goes_on { None } else { self.finish() };
        }
        let mut ended = None;
        let line = Line::read(text);
        match (&line, within) {
            (Line::Start(vm), _) => return self.start(vm.clone()),
            (Line::Header(thread), Some(partial)) if !partial.seen.contains(&identity(thread)) => {}
            // An excerpt, or the next of several.
            (Line::Header(_), _) => ended = self.start(None),
            (_, None) => return None,
            (_, Some(_)) => {}
        }
        self.partial.as_mut()?.read(line, text, self.number);
        ended
    }

    fn start(&mut self, vm: Option<VmInfo>) -> Option<ParsedDump> {
        let ended = self.finish();
        let time = self.time.take().filter(|(_, line)| vm.is_some() && self.number - line <= 3);
        let dump = ThreadDump { time: time.map(|(time, _)| time), vm, ..ThreadDump::default() };
        self.partial = Some(Partial { dump, first_line: self.number, ..Partial::default() });
        ended
    }
}

#[derive(Default)]
struct Partial {
    dump: ThreadDump,
    first_line: usize,
    doubts: Vec<Doubt>,
    seen: HashSet<(Option<Address>, Option<NativeId>)>,
    thread: Option<Thread>,
    /// The number of frames that belong to a carrier, if those of its virtual thread follow.
    carrier_frames: Option<usize>,
    /// The length of what a logger has put before the last header.
    margin: usize,
    /// The lines since one that opened a quotation: a name may contain line ends.
    open_name: Option<String>,
    /// Whether a blank line has followed the last line of the thread.
    after_gap: bool,
    /// Whether frames now belong to an exception that the program has logged.
    in_foreign_trace: bool,
    /// Once the threads have ended.
    report: Option<Report>,
}

impl Partial {
    const LONGEST_NAME: usize = 4096;

    fn read(&mut self, line: Line<'_>, text: &str, number: usize) {
        let mut doubt = |problem| self.doubts.push(Doubt { line: number, problem });
        match (line, &mut self.thread) {
            (Line::Other, _) => return self.read_other(text),
            (Line::Header(thread), _) => {
                self.margin = text.find('"').unwrap_or(0);
                self.open(*thread);
            }
            (Line::End(references), _) => {
                self.dump.jni_references = Some(references);
                self.report = Some(Report::default());
            }
            (Line::Frame(_) | Line::Broken, thread) if self.in_foreign_trace => {
                if thread.is_some() && !self.after_gap {
                    doubt(Problem::ForeignTrace);
                }
                self.after_gap = true;
                return;
            }
            (Line::Broken, _) => doubt(Problem::BrokenLine),
            (Line::State(state, detail), Some(thread)) if thread.state.is_none() && is_fresh(thread) => {
                (thread.state, thread.state_detail) = (state, detail);
            }
            (Line::State(..), _) => {
                doubt(Problem::MissingHeader);
                self.close();
            }
            (Line::Frame(frame), Some(thread)) => thread.frames.push(frame),
            (Line::Lock(mut lock), Some(thread)) => {
                // HotSpot 11 says so of the frame that entered the monitor.
                if lock.action == LockAction::WaitingToRelock
                    && thread.frames.len() > self.carrier_frames.unwrap_or(0) + 1
                {
                    lock.action = LockAction::Locked;
                }
                if let Some(frame) = thread.frames.last_mut() {
                    frame.locks.push(lock);
                }
            }
            (Line::Note(note), Some(thread)) => thread.notes.push(note.into()),
            (Line::Carrying(id), Some(thread)) => {
                thread.mounted = Some(Mounted { thread: ThreadRef::by_id(id), frames: 0 });
            }
            (Line::Mounted, Some(thread)) => self.carrier_frames = Some(thread.frames.len()),
            (Line::Omitted(count), _) => self.dump.omitted_virtual_threads = count,
            (Line::Synchronizers, Some(thread)) => thread.synchronizers = Some(Vec::new()),
            (Line::Synchronizer(owned), Some(thread)) => thread.synchronizers.get_or_insert_default().push(owned),
            (Line::Start(_), _) | (_, None) => {}
        }
        (self.open_name, self.after_gap, self.in_foreign_trace) = (None, false, false);
    }

    fn read_other(&mut self, text: &str) {
        let own = text.get(self.margin..).unwrap_or_default();
        self.after_gap |= own.is_empty();
        self.in_foreign_trace |= names_a_throwable(text);
        if own.trim_start().starts_with('"') && !own.contains("tid=0x") {
            self.open_name = Some(own.into());
        } else if let Some(lines) = self.open_name.take().filter(|lines| lines.len() < Self::LONGEST_NAME) {
            let lines = format!("{lines}\n{own}");
            match line::header(&lines) {
                Some(thread) => self.open(thread),
                None => self.open_name = Some(lines),
            }
        }
    }

    fn open(&mut self, thread: Thread) {
        self.close();
        self.seen.insert(identity(&thread));
        (self.thread, self.after_gap, self.in_foreign_trace) = (Some(thread), false, false);
    }

    fn close(&mut self) {
        let Some(mut thread) = self.thread.take() else { return };
        if let Some(own) = self.carrier_frames.take() {
            thread.frames.rotate_left(own);
            thread.mounted.get_or_insert_default().frames = thread.frames.len() - own;
        }
        let is_java = thread.id.is_some() || thread.state.is_some() || !thread.frames.is_empty();
        if is_java { &mut self.dump.threads } else { &mut self.dump.vm_threads }.push(thread);
    }

    /// `None` if it has not got as far as a thread.
    fn finish(mut self) -> Option<ParsedDump> {
        self.close();
        let Self { mut dump, first_line, doubts, report, .. } = self;
        if dump.threads.is_empty() && dump.vm_threads.is_empty() {
            return None;
        }
        // Up to 8 the newest thread comes first, and 7 has no ids.
        dump.threads.reverse();
        dump.threads.sort_by_key(|thread| (thread.is_virtual, thread.id));
        dump.truncated = report.is_none();
        report.unwrap_or_default().name_owners(&mut dump.threads);
        dump.analyze();
        Some(ParsedDump { dump, first_line, doubts })
    }
}

fn identity(thread: &Thread) -> (Option<Address>, Option<NativeId>) {
    (thread.address, thread.nid)
}

fn is_fresh(thread: &Thread) -> bool {
    thread.frames.is_empty() && thread.synchronizers.is_none()
}

fn names_a_throwable(text: &str) -> bool {
    let is_throwable = |word: &str| ["Exception", "Error", "Throwable"].iter().any(|end| word.ends_with(end));
    text.split([' ', ':']).any(|word| word.contains('.') && is_throwable(word))
}

fn time_at_end(line: &str) -> Option<&str> {
    const SHAPE: &str = "0000-00-00 00:00:00";
    let end = line.get(line.len().checked_sub(SHAPE.len())?..)?;
    let fits = |(byte, shape): (u8, u8)| if shape == b'0' { byte.is_ascii_digit() } else { byte == shape };
    end.bytes().zip(SHAPE.bytes()).all(fits).then_some(end)
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BrokenLine => "a frame or lock is left out: its line is wrapped, cut or altered",
            Self::MissingHeader => "a thread is left out: its first line is missing, wrapped or altered",
            Self::ForeignTrace => "a logged exception interrupts a stack, whose rest is left out",
        })
    }
}

#[cfg(test)]
mod tests;
