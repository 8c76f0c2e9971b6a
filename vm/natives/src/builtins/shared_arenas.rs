//! Closing a shared arena while other threads may be using its memory.
//!
//! The library has marked the arena's session as closed, so an access that starts from now on fails its check. One that
//! is past the check is waited for: it is finite, and throwing into it could tear a class's initialization or a lock.

use rjava_heap::Ref;
use rjava_runtime::execution::frames::frames;
use rjava_runtime::meta::Annotation;
use rjava_runtime::threads::StoppedThread;
use rjava_runtime::{Handle, Thread};
use std::time::Duration;

const FIRST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(5);
/// A look at a thread takes about a microsecond.
const THREADS_AT_ONCE: usize = 128;

builtins! {
    SCOPED_MEMORY = "jdk/internal/misc/ScopedMemoryAccess";

    fn registerNatives(t) {
        Ok(())
    }

    // JDK 21 asks whether it has worked.
    fn closeScope0(t, this: (), session: Handle) -> bool {
        await_accesses(t, session);
        Ok(true)
    }
}

/// Returns once each thread has been seen outside any access to the session.
fn await_accesses(t: &mut Thread, session: Handle) {
    let (mut suspects, mut nap) = (Vec::new(), FIRST_NAP);
    t.handshake_all(THREADS_AT_ONCE, |t, thread| {
        if is_accessing(thread, session.get(t).raw()) {
            suspects.push(thread.address());
        }
    });
    while !suspects.is_empty() {
        t.blocking(|| std::thread::sleep(nap));
        nap = LONGEST_NAP.min(2 * nap);
        let list = t.thread_list();
        let listed: Vec<_> = list.threads().iter().copied().filter(|it| suspects.contains(&it.address())).collect();
        suspects.clear();
        list.handshake_each(t, &listed, |thread| {
            if is_accessing(thread, session.get(t).raw()) {
                suspects.push(thread.address());
            }
        });
    }
}

/// An access keeps its session in use to its end, and calls only the boot loader's classes.
fn is_accessing(thread: StoppedThread<'_>, session: Ref) -> bool {
    for frame in frames(&thread) {
        for (depth, activation) in frame.activations().enumerate() {
            if !activation.method.class().loader.is_boot() {
                return false;
            }
            if activation.method.is_annotated(Annotation::Scoped) && frame.refers_to(depth, session) {
                return true;
            }
        }
    }
    false
}
