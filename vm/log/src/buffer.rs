//! `-Xlog:async`: finished lines wait here for a thread that writes them, so that a slow disk or pipe delays no other.

use crate::output::Sink;
use rjava_locks::{Condvar, Mutex, rank};
use rjava_options::log::WhenFull;
use std::io;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(3);
const STACK_BYTES: usize = 256 << 10;

pub(crate) struct Buffer {
    waiting: Mutex<rank::Leaf, Waiting>,
    changed: Condvar,
    capacity: usize,
    when_full: WhenFull,
}

#[derive(Default)]
struct Waiting {
    lines: Vec<(Sink, String)>,
    /// Of those, and of the ones that are being written.
    bytes: usize,
}

impl Buffer {
    pub fn start(capacity: usize, when_full: WhenFull) -> io::Result<&'static Buffer> {
        let buffer = Buffer { waiting: Mutex::default(), changed: Condvar::new(), capacity, when_full };
        let buffer = &*Box::leak(Box::new(buffer));
        std::thread::Builder::new().name("AsyncLog Thread".into()).stack_size(STACK_BYTES).spawn(|| buffer.serve())?;
        Ok(buffer)
    }

    /// False if the line is dropped. An empty buffer takes a line of any length.
    pub fn push(&self, sink: &Sink, line: String) -> bool {
        let is_full = |waiting: &mut Waiting| waiting.bytes > 0 && waiting.bytes + line.len() > self.capacity;
        let mut waiting = self.waiting.lock();
        if self.when_full == WhenFull::Drop && is_full(&mut waiting) {
            return false;
        }
        self.changed.wait_while(&mut waiting, is_full);
        waiting.bytes += line.len();
        waiting.lines.push((sink.clone(), line));
        self.changed.notify_all();
        true
    }

    /// Waits until all is written. False if that takes too long.
    pub fn drain(&self) -> bool {
        let mut waiting = self.waiting.lock();
        self.changed.wait_while_until(&mut waiting, |waiting| waiting.bytes > 0, Instant::now() + PATIENCE);
        waiting.bytes == 0
    }

    fn serve(&self) {
        let mut waiting = self.waiting.lock();
        loop {
            self.changed.wait_while(&mut waiting, |waiting| waiting.lines.is_empty());
            let (lines, bytes) = (std::mem::take(&mut waiting.lines), waiting.bytes);
            waiting.unlocked(|| lines.into_iter().for_each(|(sink, line)| sink.write(&line)));
            waiting.bytes -= bytes;
            self.changed.notify_all();
        }
    }
}
