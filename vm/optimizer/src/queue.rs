//! The compiler's threads, and the methods that wait for them. The one that baseline code reports most goes first.

use crate::builder::TRIVIAL;
use crate::compilation::compile;
use crate::runtime::code::LoopEntry;
use crate::runtime::history::Standing;
use crate::tiering::{Sampler, Stage};
use rjava_locks::{Condvar, Mutex, rank};
use rjava_runtime::boot::available_processors;
use rjava_runtime::threads::lifecycle;
use rjava_runtime::{Method, Thread, vm};
use std::os::unix::thread::JoinHandleExt;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

/// Inlining and long chains of states recurse.
const STACK_BYTES: usize = 16 << 20;
static MOST_THREADS: LazyLock<usize> = LazyLock::new(|| match vm().options.flags.ci_compiler_count {
    0 => threads_for(available_processors(&vm().options)),
    chosen => chosen as usize,
});
/// Another thread starts when all are busy and this many methods wait for each, or for each of the first few.
const BACKLOG: usize = 16;
const FEW_THREADS: usize = 4;

/// Half of the first processors, and a quarter of the rest.
fn threads_for(processors: usize) -> usize {
    (processors / 2).min(FEW_THREADS / 2 + processors / 4).max(1)
}

#[derive(Clone, Copy, PartialEq)]
pub struct Request {
    pub method: &'static Method,
    pub loop_entry: Option<LoopEntry>,
    pub stage: Stage,
}

impl Request {
    /// Whether it gains too little to start the first thread for, which a short program is then spared.
    fn can_wait(self) -> bool {
        let is_trivial = self.method.code().is_some_and(|code| code.bytes.len() <= TRIVIAL);
        is_trivial && self.loop_entry.is_none() && vm().options.flags.background_compilation
    }
}

struct Queue {
    waiting: Vec<Request>,
    current: Vec<Request>,
    /// Loops that cannot be entered.
    refused: Vec<Request>,
    threads: usize,
}

/// Never held across a safepoint.
static QUEUE: Mutex<rank::CompileQueue, Queue> =
    Mutex::new(Queue { waiting: Vec::new(), current: Vec::new(), refused: Vec::new(), threads: 0 });
static SUBMITTED: Condvar = Condvar::new();
static COMPILED: Condvar = Condvar::new();

/// Without background compilation, waits until it is done.
pub fn submit(t: &mut Thread, request: Request) {
    let is_pending = |queue: &mut Queue| queue.current.contains(&request) || queue.waiting.contains(&request);
    let mut queue = QUEUE.lock();
    if request.loop_entry.is_some() && (is_pending(&mut queue) || queue.refused.contains(&request)) {
        return;
    }
    queue.waiting.push(request);
    let needs_thread = match queue.threads {
        0 => !request.can_wait(),
        threads => {
            threads < *MOST_THREADS
                && queue.current.len() == threads
                && queue.waiting.len() > BACKLOG * threads.min(FEW_THREADS)
        }
    };
    if needs_thread {
        // If the system has no thread to spare, the program goes on in baseline code.
        let builder = std::thread::Builder::new().name("optimizer".into()).stack_size(STACK_BYTES);
        let is_first = queue.threads == 0;
        if let Ok(thread) = builder.spawn(move || serve(Sampler::new().filter(|_| is_first))) {
            // Until it first runs, `top -H` would show it under the name of the program's hot thread.
            // SAFETY: the handle keeps the thread's id valid.
            unsafe { libc::pthread_setname_np(thread.as_pthread_t(), c"optimizer".as_ptr()) };
            queue.threads += 1;
        }
    }
    let waits = queue.threads > 0 && !vm().options.flags.background_compilation;
    drop(queue);
    SUBMITTED.notify_one();
    if waits {
        t.blocking(|| COMPILED.wait_while(&mut QUEUE.lock(), is_pending));
    }
}

fn serve(mut sampler: Option<Sampler>) {
    let mut t = lifecycle::attach();
    t.details.is_hidden.set(true);
    loop {
        let is_empty = |queue: &mut Queue| queue.waiting.is_empty();
        match &mut sampler {
            Some(sampler) => {
                sampler.look_if_due(&mut t);
                t.blocking(|| SUBMITTED.wait_while_until(&mut QUEUE.lock(), is_empty, sampler.due));
            }
            None => t.blocking(|| SUBMITTED.wait_while(&mut QUEUE.lock(), is_empty)),
        }
        let Some(request) = take_most_urgent() else { continue };
        t.scope(|t| {
            // Keeps the method loaded.
            request.method.version().handle(t);
            let is_possible = compile(t, request);
            let mut queue = QUEUE.lock();
            match request.loop_entry {
                _ if request.stage != Stage::first() => {}
                Some(_) if !is_possible => queue.refused.push(request),
                None if !is_possible => Standing::of(request.method).give_up(),
                Some(_) => Standing::of(request.method).loop_reports.store(0, Relaxed),
                None => Standing::of(request.method).is_queued.store(false, Relaxed),
            }
            queue.current.retain(|&it| it != request);
        });
        COMPILED.notify_all();
    }
}

fn take_most_urgent() -> Option<Request> {
    let urgency = |request: &Request| match (Standing::of(request.method), request.loop_entry) {
        // Counting code is slow, and first optimized code is not.
        _ if request.stage == Stage::Thorough => u32::MAX,
        _ if request.stage != Stage::first() => 0,
        (standing, Some(_)) => standing.loop_reports.load(Relaxed),
        (standing, None) => standing.entry_reports.load(Relaxed),
    };
    let mut queue = QUEUE.lock();
    let (index, _) = queue.waiting.iter().enumerate().rev().max_by_key(|(_, request)| urgency(request))?;
    let request = queue.waiting.remove(index);
    queue.current.push(request);
    Some(request)
}

pub fn forget_dead_methods() {
    let mut queue = QUEUE.lock();
    queue.waiting.retain(|request| !request.method.version().domain.is_dead());
    queue.refused.retain(|request| !request.method.version().domain.is_dead());
}

#[cfg(test)]
mod tests {
    #[test]
    fn threads_grow_with_the_processors() {
        assert_eq!([1, 2, 3, 4, 6, 8, 16, 64].map(super::threads_for), [1, 1, 1, 2, 3, 4, 6, 18]);
    }
}
