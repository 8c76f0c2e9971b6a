//! The collector's threads. They start at the first collection that is worth sharing and sleep between jobs.
//!
//! The thread that asks does the job too, and waits only for workers that have begun it. So a job must be able to
//! finish with any number of them, and a worker that the kernel is slow to schedule delays nothing.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rjava_locks::{Condvar, Mutex, rank};

use crate::KIB;
use crate::policy::thread_time;

pub(crate) const MAX_WORKERS: usize = 256;
/// How often a worker looks for more of its job before it sleeps.
pub(crate) const IDLE_SPINS: usize = 400;

type Job<'a> = &'a (dyn Fn() + Sync);

pub(crate) struct Workers {
    count: usize,
    board: Arc<Board>,
    threads: Mutex<rank::GcWorkers, Option<Vec<JoinHandle<()>>>>,
}

#[derive(Default)]
struct Board {
    state: Mutex<rank::Leaf, State>,
    posted: Condvar,
    finished: Condvar,
    processor_nanos: AtomicU64,
}

#[derive(Default)]
struct State {
    job: Option<Job<'static>>,
    jobs_posted: u64,
    running: usize,
    closing: bool,
    /// Each worker's number and kernel id.
    ids: Vec<(usize, i32)>,
}

impl Workers {
    pub fn new(count: usize) -> Workers {
        Workers { count, board: Arc::default(), threads: Mutex::new(None) }
    }

    /// Counting the thread that asks.
    pub fn count(&self) -> usize {
        self.count
    }

    /// What the workers have spent on jobs.
    pub fn processor_time(&self) -> Duration {
        Duration::from_nanos(self.board.processor_nanos.load(Relaxed))
    }

    pub fn ids(&self) -> Vec<i32> {
        let mut ids = self.board.state.lock().ids.clone();
        ids.sort_unstable();
        ids.into_iter().map(|(_, id)| id).collect()
    }

    /// Runs `own` here, and `job` once on each worker that wakes before `own` returns.
    pub fn run(&self, job: Job<'_>, own: impl FnOnce()) {
        self.threads.lock().get_or_insert_with(|| (0..self.count - 1).map_while(|n| self.spawn(n)).collect());
        let mut state = self.board.state.lock();
        // SAFETY: the job is withdrawn, and its last user awaited, before this function returns; a panic aborts.
        state.job = Some(unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) });
        state.jobs_posted += 1;
        drop(state);
        self.board.posted.notify_all();

        abort_on_panic(own);

        let mut state = self.board.state.lock();
        state.job = None;
        self.board.finished.wait_while(&mut state, |state| state.running > 0);
    }

    /// A process that is out of threads still has to collect, so failure only means fewer workers.
    fn spawn(&self, number: usize) -> Option<JoinHandle<()>> {
        let board = Arc::clone(&self.board);
        let builder = thread::Builder::new().name(format!("GC Thread#{number}")).stack_size(256 * KIB);
        builder.spawn(move || board.serve(number)).ok()
    }
}

impl Board {
    fn serve(&self, number: usize) {
        let mut state = self.state.lock();
        state.ids.push((number, nix::unistd::gettid().as_raw()));
        let mut last_job = 0;
        while !state.closing {
            match state.job {
                Some(job) if state.jobs_posted != last_job => {
                    last_job = state.jobs_posted;
                    state.running += 1;
                    state.unlocked(|| {
                        let before = thread_time();
                        abort_on_panic(job);
                        self.processor_nanos.fetch_add(thread_time().saturating_sub(before).as_nanos() as u64, Relaxed);
                    });
                    state.running -= 1;
                    self.finished.notify_one();
                }
                _ => self.posted.wait(&mut state),
            }
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.board.state.lock().closing = true;
        self.board.posted.notify_all();
        for thread in self.threads.get_mut().take().into_iter().flatten() {
            thread.join().expect("a worker aborts rather than unwind");
        }
    }
}

/// The other threads would wait for ever, and a half-collected heap is of no use.
fn abort_on_panic(work: impl FnOnce()) {
    if panic::catch_unwind(AssertUnwindSafe(work)).is_err() {
        std::process::abort();
    }
}
