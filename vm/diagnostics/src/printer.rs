//! Printing for the threads that answer signals and tools, which must go on while nobody reads the VM's output.
//!
//! A write to a full pipe blocks, and the pipe is shared with other processes, so it cannot be made non-blocking.
//! A thread that starts at first need does the writing. Whoever asks waits a little, so that a dump is whole if the
//! next signal ends the VM.

use crossbeam_channel::Sender;
use rjava_arch::address_map;
use rjava_locks::{Mutex, rank};
use rjava_runtime::{Thread, errors};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(2);
/// Further texts are dropped.
const MOST_WAITING: usize = 8;
const STACK_BYTES: usize = 256 << 10;

struct Job {
    write: fn(&str),
    text: String,
    /// Closed once the text is written.
    _done: Sender<()>,
}

static QUEUE: Mutex<rank::Leaf, Option<Sender<Job>>> = Mutex::new(None);
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);

/// On the VM's output.
pub(crate) fn print(t: &mut Thread, text: String) {
    t.blocking(|| submit(|text| rjava_runtime::print(text.as_bytes()), text));
}

/// A line on standard error.
pub(crate) fn complain(t: &mut Thread, line: String) {
    t.blocking(|| submit(errors::complain, line));
}

fn submit(write: fn(&str), text: String) {
    // A process that is out of threads is just the one whose dump is wanted.
    let Some(queue) = queue() else { return write(&text) };
    let (_done, outcome) = crossbeam_channel::bounded(0);
    let is_backed_up = UNFINISHED.fetch_add(1, SeqCst) > 0;
    if queue.try_send(Job { write, text, _done }).is_err() {
        UNFINISHED.fetch_sub(1, SeqCst);
    } else if !is_backed_up {
        let _ = outcome.recv_timeout(PATIENCE);
    }
}

fn queue() -> Option<Sender<Job>> {
    let mut queue = QUEUE.lock();
    // Rust aborts if a thread that has started finds no room for its signal stack.
    if queue.is_none() && address_map::has_room_for(4 * STACK_BYTES) {
        let (sender, jobs) = crossbeam_channel::bounded::<Job>(MOST_WAITING);
        let builder = std::thread::Builder::new().name("Dump Printer".into()).stack_size(STACK_BYTES);
        let started = builder.spawn(move || {
            for job in jobs {
                (job.write)(&job.text);
                UNFINISHED.fetch_sub(1, SeqCst);
            }
        });
        *queue = started.is_ok().then_some(sender);
    }
    queue.clone()
}
