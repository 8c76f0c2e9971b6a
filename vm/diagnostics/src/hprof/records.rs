//! HPROF's framing: big-endian records, of which the heap's are grouped in segments.

use rustc_hash::FxHashMap;
use std::io::{self, Write};
use std::time::{SystemTime, UNIX_EPOCH};

const TEXT: u8 = 0x01;
const HEAP_SEGMENT: u8 = 0x1c;
const HEAP_END: u8 = 0x2c;
const BUFFER_BYTES: usize = 1 << 20;

/// Keeps the first error and drops all output after it, so that the walk over the heap needs no way out.
pub(super) struct Records<'o> {
    out: &'o mut dyn Write,
    outcome: io::Result<()>,
    buffer: Vec<u8>,
    /// Where in the buffer the open segment has its length.
    segment_length_at: Option<usize>,
    texts: FxHashMap<&'static [u8], u64>,
}

impl<'o> Records<'o> {
    pub fn new(out: &'o mut dyn Write) -> Records<'o> {
        let buffer = b"JAVA PROFILE 1.0.2\0".to_vec();
        let mut records =
            Records { out, outcome: Ok(()), buffer, segment_length_at: None, texts: FxHashMap::default() };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        records.u32(size_of::<u64>() as u32).u64(now.as_millis() as u64);
        records
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.record(HEAP_END, 0).flush();
        self.outcome
    }

    /// Starts a record outside the heap. The caller adds `length` bytes.
    pub fn record(&mut self, tag: u8, length: usize) -> &mut Self {
        self.close_segment();
        self.u8(tag).u32(0).u32(length as u32)
    }

    /// The id of a name. Readers want each name to be met before the heap begins.
    pub fn text(&mut self, text: &'static [u8]) -> u64 {
        self.texts.get(text).copied().unwrap_or_else(|| {
            let id = self.texts.len() as u64 + 1;
            self.texts.insert(text, id);
            self.record(TEXT, 8 + text.len()).u64(id).bytes(text);
            id
        })
    }

    /// Starts a record of the heap.
    pub fn item(&mut self, tag: u8) -> &mut Self {
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
        if self.segment_length_at.is_none() {
            self.record(HEAP_SEGMENT, 0);
            self.segment_length_at = Some(self.buffer.len() - 4);
        }
        self.u8(tag)
    }

    /// Like `item`, for one that the caller follows with `length` bytes. A long one gets a segment to itself, so that
    /// it can be written in pieces.
    pub fn array_item(&mut self, tag: u8, length: usize) -> &mut Self {
        if length < BUFFER_BYTES { self.item(tag) } else { self.record(HEAP_SEGMENT, 1 + length).u8(tag) }
    }

    pub fn flush_long_item(&mut self) {
        if self.segment_length_at.is_none() && self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
    }

    fn close_segment(&mut self) {
        if let Some(at) = self.segment_length_at.take() {
            let length = (self.buffer.len() - at - 4) as u32;
            self.buffer[at..at + 4].copy_from_slice(&length.to_be_bytes());
        }
    }

    fn flush(&mut self) {
        self.close_segment();
        if self.outcome.is_ok() {
            self.outcome = self.out.write_all(&self.buffer);
        }
        self.buffer.clear();
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.buffer.extend_from_slice(bytes);
        self
    }

    pub fn u8(&mut self, value: u8) -> &mut Self {
        self.bytes(&[value])
    }

    pub fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    pub fn u64(&mut self, value: u64) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }
}
