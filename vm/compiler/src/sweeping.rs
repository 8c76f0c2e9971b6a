//! Freeing the code that both tiers have given up, and the thread that does so beside the program.
//!
//! A sweep lists the code that nothing leads to, searches all stacks, and frees what has had no frame. It needs no pause.

use crate::{installed, reclaiming, tiers};
use rjava_locks::{Condvar, Mutex, rank};
use rjava_runtime::Thread;
use rjava_runtime::continuations::{FrozenMark, Unfrozen};
use rjava_runtime::execution::code_in_use::CodeInUse;
use rjava_runtime::threads::lifecycle;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A sweep reads all stacks, so it waits until this much has been given up.
const WORTHWHILE_BYTES: usize = 256 << 10;
const STACK_BYTES: usize = 1 << 20;

/// Since the last sweep.
static GIVEN_UP_BYTES: AtomicUsize = AtomicUsize::new(0);
static SWEEPER: Mutex<rank::Leaf, Sweeper> = Mutex::new(Sweeper { exists: false, is_called: false });
static CALLED: Condvar = Condvar::new();

struct Sweeper {
    exists: bool,
    is_called: bool,
}

/// Code that nothing leads to, as it was before the search.
#[derive(Clone, Copy, PartialEq)]
pub struct Candidate {
    pub start: usize,
    /// Unloading may free the code meanwhile, and other code may take its place.
    compilation: u64,
    unfrozen: Unfrozen,
}

impl Candidate {
    /// `None` if it may have frozen frames. If the result is the same after the search, it has had none in between.
    pub fn new(start: usize, compilation: u64, mark: Option<&FrozenMark>) -> Option<Candidate> {
        let unfrozen = mark.map_or(Some(Unfrozen::default()), FrozenMark::unfrozen)?;
        Some(Candidate { start, compilation, unfrozen })
    }
}

/// Reaches no safepoint.
pub fn note_given_up(bytes: usize) {
    let before = GIVEN_UP_BYTES.fetch_add(bytes, Relaxed);
    if before / WORTHWHILE_BYTES != (before + bytes) / WORTHWHILE_BYTES {
        call_sweeper();
    }
}

/// False if the system has no thread to spare.
pub(crate) fn call_sweeper() -> bool {
    let mut sweeper = SWEEPER.lock();
    sweeper.is_called = true;
    let builder = || std::thread::Builder::new().name("code sweeper".into()).stack_size(STACK_BYTES);
    sweeper.exists = sweeper.exists || builder().spawn(serve).is_ok();
    CALLED.notify_one();
    sweeper.exists
}

fn serve() {
    let t = &mut lifecycle::attach();
    t.details.is_hidden.set(true);
    loop {
        t.blocking(|| {
            let mut sweeper = SWEEPER.lock();
            CALLED.wait_while(&mut sweeper, |sweeper| !sweeper.is_called);
            sweeper.is_called = false;
        });
        reclaiming::reclaim_if_asked(t);
        if GIVEN_UP_BYTES.load(Relaxed) >= WORTHWHILE_BYTES {
            sweep(t);
        }
    }
}

/// Reaches safepoints. Returns whether frozen frames keep more code, which a collection may find dead.
pub(crate) fn sweep(t: &mut Thread) -> bool {
    GIVEN_UP_BYTES.store(0, Relaxed);
    let optimizer = tiers::optimizer();
    let (baseline, optimized) = (installed::candidates(), optimizer.map(|it| it.candidates()).unwrap_or_default());
    let has_frozen_frames = baseline.contains(&None) || optimized.contains(&None);
    if baseline.iter().chain(&optimized).any(Option::is_some) {
        let in_use = CodeInUse::find(t);
        let is_unused = |candidate: &Candidate| !in_use.contains(candidate.start);
        installed::free(baseline.into_iter().flatten().filter(is_unused));
        if let Some(optimizer) = optimizer {
            for candidate in optimized.into_iter().flatten().filter(is_unused) {
                optimizer.free(candidate);
                t.let_pause_in();
            }
        }
    }
    has_frozen_frames
}
