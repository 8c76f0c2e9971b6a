//! The dumps in a file: text in any surroundings, a container's JSON log, or our own JSON.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use attach_protocol::dump::{ParsedDump, TextReader, ThreadDump};
use attach_protocol::wire::decode_text;
use encoding_rs_io::DecodeReaderBytesBuilder;
use regex_lite::Regex;
use serde::Deserialize;

use crate::cli::warn;

/// A dump in JSON is one line.
const LONGEST_LINE: u64 = 256 << 20;
const DOUBTS_SHOWN: usize = 3;

pub struct SavedDumps {
    name: String,
    input: Box<dyn BufRead>,
    reader: TextReader,
    ready: VecDeque<ThreadDump>,
    /// The lines so far of a JSON object that has been indented.
    indented_json: Option<String>,
    found_any: bool,
}

/// A line of Docker's `json-file` log.
#[derive(Deserialize)]
struct LogRecord {
    log: String,
}

impl SavedDumps {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, bytes): (_, Box<dyn Read>) = if path == "-" {
            ("standard input".into(), Box::new(io::stdin()))
        } else {
            let name = path.display().to_string();
            let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
            (name, Box::new(file))
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self {
            name,
            input: Box::new(BufReader::with_capacity(64 * 1024, text)),
            reader: TextReader::default(),
            ready: VecDeque::new(),
            indented_json: None,
            found_any: false,
        })
    }

    /// `None` after the last. A file without any is an error. Doubts about a dump go to standard error.
    pub fn next_dump(&mut self) -> Result<Option<ThreadDump>> {
        let mut bytes = Vec::new();
        while self.ready.is_empty() {
            bytes.clear();
            let read = self.input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes);
            let length = read.with_context(|| format!("cannot read {}", self.name))?;
            ensure!((length as u64) < LONGEST_LINE, "{} is not text: it has a line of over 256 MiB", self.name);
            if length == 0 {
                let last = self.reader.finish();
                self.accept(last);
                break;
            }
            self.read_line(decode_text(&bytes).trim_end())?;
        }
        self.found_any |= !self.ready.is_empty();
        if !self.found_any {
            bail!(
                "{} has no thread dump: no line like \"main\" #1 prio=5 … tid=0x… nid=…\n  \
                 try: the output of jstack, kill -3, jcmd Thread.print or rjstack --json; \
                 for a compressed file, zcat FILE | rjstack --from -",
                self.name
            );
        }
        Ok(self.ready.pop_front())
    }

    fn read_line(&mut self, line: &str) -> Result<()> {
        if line.starts_with("{\"schema_version\"") {
            return self.read_json(line);
        }
        if line.trim_start().starts_with("\"schema_version\":") {
            self.indented_json = Some("{".into());
        }
        if let Some(mut json) = self.indented_json.take() {
            json.push_str(line);
            if line == "}" {
                return self.read_json(&json);
            }
            self.indented_json = Some(json).filter(|json| (json.len() as u64) < LONGEST_LINE);
        }
        let record = line.starts_with("{\"log\":").then(|| serde_json::from_str::<LogRecord>(line).ok()).flatten();
        for line in record.as_ref().map_or(line, |record| record.log.trim_end()).split('\r') {
            let ended = self.reader.read(&without_styling(line));
            self.accept(ended);
        }
        Ok(())
    }

    fn read_json(&mut self, json: &str) -> Result<()> {
        let before = self.reader.finish();
        self.accept(before);
        self.ready.push_back(ThreadDump::from_json(json).with_context(|| format!("cannot read {}", self.name))?);
        Ok(())
    }

    fn accept(&mut self, parsed: Option<ParsedDump>) {
        let Some(ParsedDump { dump, first_line, doubts }) = parsed else { return };
        let name = &self.name;
        for doubt in doubts.iter().take(DOUBTS_SHOWN) {
            warn(&format!("warning: {name}, line {}: {}", doubt.line, doubt.problem));
        }
        if doubts.len() > DOUBTS_SHOWN {
            warn(&format!("warning: {name}: {} more lines of this dump are damaged", doubts.len() - DOUBTS_SHOWN));
        }
        if dump.truncated {
            warn(&format!("warning: {name}: the dump from line {first_line} is cut off, so threads may be missing"));
        }
        self.ready.push_back(dump);
    }
}

/// Undoes the colours of a console log and the no-break spaces of a web page.
fn without_styling(line: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*[mK]").expect("the pattern is valid"));
    if !line.contains('\x1b') && !line.contains('\u{A0}') {
        return line.into();
    }
    COLOUR.replace_all(line, "").replace('\u{A0}', " ").into()
}
