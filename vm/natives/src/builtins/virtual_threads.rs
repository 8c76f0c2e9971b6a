//! Continuations, virtual threads and scoped values.

use rjava_runtime::continuations::{self, transitions};
use rjava_runtime::execution::Variable;
use rjava_runtime::execution::frames::frames;
use rjava_runtime::{Handle, Method, Result, Thread, set_root, vm};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

/// The library counts in it.
static NEXT_THREAD_ID: LazyLock<AtomicU64> = LazyLock::new(|| vm().contract().first_thread_id.into());

fn binds_scoped_values(method: &Method) -> bool {
    let class = method.class().name.0;
    matches!(class, b"java/lang/Thread" | b"java/lang/VirtualThread" | b"java/lang/ScopedValue$Carrier")
        && method.name() == "runWith"
}

/// The bindings that the newest `runWith` was given, for a thread that has lost track of them. Optimized code has them
/// too: the library stores them in the thread before the operation, and uses the argument again after it.
fn newest_bindings(t: &Thread) -> Option<Handle> {
    let (frame, depth) = frames(t)
        .find_map(|frame| Some((frame, frame.activations().position(|it| binds_scoped_values(it.method))?)))?;
    match frame.variable(t, depth, 1)? {
        Variable::Reference(bindings) => bindings.map(|bindings| t.handle(bindings)),
        Variable::Primitive(_) => None,
    }
}

builtins! {
    CONTINUATION = "jdk/internal/vm/Continuation";

    fn enterSpecial(t, continuation: Handle) {
        t.enter_continuation(continuation)
    }

    fn doYield(t) -> i32 {
        t.yield_continuation().map(|pinned| pinned as i32)
    }

    fn isPinned0(t) -> i32 {
        Ok(t.pinned_reason().map_or(0, |pinned| pinned as i32))
    }

    fn pin(t) {
        t.change_pins(1)
    }

    fn unpin(t) {
        t.change_pins(-1)
    }
}

builtins! {
    THREAD = "java/lang/Thread";

    fn currentCarrierThread(t) -> Option<Handle> {
        Ok(t.java_object())
    }

    fn setCurrentThread(t, this: (), thread: Handle) {
        set_root(&t.current, thread.get(t));
        Ok(())
    }

    fn scopedValueCache(t) -> Option<Handle> {
        Ok(Handle::of_root(&t.record().scoped_value_cache))
    }

    fn setScopedValueCache(t, cache: Option<Handle>) {
        set_root(&t.scoped_value_cache, cache.map(|cache| cache.get(t)));
        Ok(())
    }

    fn findScopedValueBindings(t) -> Option<Handle> {
        Ok(newest_bindings(t))
    }

    // Passing the object is all that it takes.
    fn ensureMaterializedForStackWalk(t) {
        Ok(())
    }

    fn getNextThreadIdOffset(t) -> i64 {
        Ok(NEXT_THREAD_ID.as_ptr().expose_provenance() as i64)
    }
}

builtins! {
    UNBLOCKER = "java/lang/VirtualThread";

    fn takeVirtualThreadListToUnblock(t) -> Option<Handle> {
        Ok(continuations::next_to_unblock(t))
    }
}

/// Until an agent needs them these are intrinsics, which a call may still get past.
fn if_observed(t: &mut Thread, notify: impl FnOnce(&mut Thread)) -> Result<()> {
    if transitions::are_observed() {
        notify(t);
    }
    Ok(())
}

builtins! {
    EVENTS = "java/lang/VirtualThread";

    fn notifyJvmtiStart(t) {
        if_observed(t, |t| t.finish_mount(true))
    }

    fn notifyJvmtiEnd(t) {
        if_observed(t, |t| t.begin_unmount(true))
    }

    fn notifyJvmtiMount(t, this: Handle, begins: bool) {
        if_observed(t, |t| if begins { t.begin_mount(this) } else { t.finish_mount(false) })
    }

    fn notifyJvmtiUnmount(t, this: (), begins: bool) {
        if_observed(t, |t| if begins { t.begin_unmount(false) } else { t.finish_unmount() })
    }

    fn notifyJvmtiHideFrames(t, this: (), begins: bool) {
        if_observed(t, |t| t.pose_as_carrier(begins))
    }

    fn notifyJvmtiDisableSuspend(t, begins: bool) {
        if_observed(t, |t| t.defer_suspension(begins))
    }

    // It is for the flight recorder.
    fn postPinnedEvent(t) {
        Ok(())
    }
}
