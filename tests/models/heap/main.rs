//! The collector's own source, built against loom and run in every interleaving with a few preemptions.
//!
//! Loads may be as stale as Rust's model allows, but the barrier's compiler fence counts as a full one. That stands for the
//! heavy fence, and for x86-64's keeping stores in order, on which the cleaning of cards relies.

extern crate rjava_modelled_heap as rjava_heap;

mod barrier;
#[expect(dead_code, reason = "the heap's own tests use the rest")]
#[path = "../../../vm/heap/tests/heap/fake.rs"]
mod fake;
mod pool;
#[path = "../../../vm/heap/tests/heap/roots.rs"]
mod roots;

// The pool is private to the heap and starts only for much work, so it is built once more, among stand-ins.
#[expect(dead_code, reason = "only marking is needed")]
#[path = "../../../vm/heap/src/bitmap.rs"]
mod bitmap;
mod stand_ins;
#[expect(dead_code, reason = "only the pool is needed")]
#[path = "../../../vm/heap/src/tracing.rs"]
mod tracing;

use loom::thread::JoinHandle;
use rjava_heap::{Encoding, Ref, Slot};
use stand_ins::{WORD, encoding, object, table, workers};
use std::sync::{Arc, Mutex, PoisonError};

const ENCODING: Encoding = Encoding::NARROWEST;
const STACK_WORDS: usize = 1 << 15;

/// Runs `scene` with at most that many preemptions, or `LOOM_MAX_PREEMPTIONS`.
#[expect(clippy::print_stdout, reason = "the count shows how deep the search went")]
fn check(preemptions: usize, scene: impl Fn() + Copy + Send + Sync + 'static) {
    // A process has one heap at a time.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut model, executions) = (loom::model::Builder::new(), Arc::new(Mutex::new(0)));
    model.preemption_bound.get_or_insert(preemptions);
    model.max_branches = 20_000;
    let counter = executions.clone();
    model.check(move || {
        *counter.lock().unwrap() += 1;
        // The first thread's stack is too small.
        loom::thread::Builder::new().stack_size(STACK_WORDS).spawn(scene).unwrap().join().unwrap();
    });
    let executions = *executions.lock().unwrap();
    println!("{executions} executions");
    assert!(executions > 1);
}

/// Runs `own` here and each of the `others` on a new thread. Returns what those return.
fn beside<'a, R: 'static>(others: impl IntoIterator<Item = impl FnOnce() -> R + 'a>, own: impl FnOnce()) -> Vec<R> {
    let spawn = |body: Box<dyn FnOnce() -> R + 'a>| {
        // SAFETY: the thread is joined below, or never runs again if this one panics.
        loom::thread::spawn(unsafe { std::mem::transmute::<Box<dyn FnOnce() -> R + 'a>, Box<dyn FnOnce() -> R>>(body) })
    };
    let threads: Vec<JoinHandle<R>> = others.into_iter().map(|body| spawn(Box::new(body))).collect();
    own();
    threads.into_iter().map(|thread| thread.join().unwrap()).collect()
}
