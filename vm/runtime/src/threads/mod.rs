//! Java threads: one kernel thread and one record each.
//!
//! A thread is *running* while it may touch the heap. In native code, or blocked, it is not, and so counts as stopped.

mod dormancy;
mod event;
pub mod fences;
mod futex;
pub mod kept_locks;
pub mod lifecycle;
pub mod lock_stack;
pub mod monitor;
mod monitor_events;
mod object;
mod parking;
mod processors;
mod queues;
mod roots;
mod rounds;
pub mod safepoint;
pub mod suspension;
mod unmounting;
pub mod yielding;

pub use event::Event;
pub use object::ThreadObject;
pub use parking::Activity;
pub(crate) use queues::Ticket;
pub use roots::SettledRoots;
pub(crate) use rounds::FRAMES_IN_A_PIECE;
pub use safepoint::{StoppedThread, ThreadList, World};

use crate::object::HandleStack;
use crate::{Handle, Obj, known};
use lock_stack::LockStack;
use rjava_arch::convention::{Context, THREAD_ARGUMENTS_OFFSET};
use rjava_heap::{Slot, Tlab};
use rjava_locks::{Mutex, rank};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering::*};
use std::time::{Duration, Instant};

/// Records are used again but never freed, so a stale pointer to one can at worst cause a spurious wake-up.
#[repr(C)]
pub struct JavaThread {
    pub context: Context,
    pub tlab: Tlab,
    pub locks: LockStack,
    /// 1 or 0.
    pub running: AtomicU32,
    /// Its `java.lang.Thread`.
    pub object: Slot,
    /// What `Thread.currentThread` returns: `object`, or a virtual thread that it carries.
    pub current: Slot,
    pub scoped_value_cache: Slot,
    pub handles: HandleStack,
    pub arguments: ArgumentSlots,
    /// The object whose monitor it wants or waits on.
    pub blocked_on: Slot,
    /// What `Thread.stop` has asked it to throw.
    pub(crate) stop_exception: Slot,
    pub(crate) queue_state: AtomicU8,
    pub wakeup: Event,
    pub(crate) permit: AtomicBool,
    kernel_id: AtomicU32,
    pub details: Details,
}

#[repr(C, align(256))]
pub struct ArgumentSlots(pub [Cell<u64>; 256]);

const _: () = assert!(std::mem::offset_of!(JavaThread, arguments) == THREAD_ARGUMENTS_OFFSET as usize);

/// What starts afresh with each thread that uses a record.
#[derive(Default)]
pub struct Details {
    pub activity: Cell<Activity>,
    /// When the activity began, unless it is running.
    pub activity_since: Cell<Option<Instant>>,
    /// How many more times the thread parks before it watches for its permit again.
    unwatched_parks: Cell<u8>,
    /// How often it has wanted a locked monitor since spinning last got it one.
    vain_spins: Cell<u32>,
    pub started: Cell<Option<Instant>>,
    pub is_daemon: Cell<bool>,
    /// One of the VM's own service threads, which `Thread.getAllStackTraces` leaves out.
    pub is_hidden: Cell<bool>,
    /// It is compiling, and gives up on the method if that panics.
    pub catches_panics: Cell<bool>,
    /// An agent has started it. It is hidden from all but agents.
    pub runs_agent: Cell<bool>,
    /// In a native library's code.
    pub in_native: Cell<bool>,
    /// That code is blocked in one of JVMTI's raw monitors.
    pub awaits_raw_monitor: AtomicBool,
    pub agent_words: Mutex<rank::Leaf, AgentWords>,
    pub(crate) suspension: suspension::Suspension,
    pub mount: crate::continuations::transitions::Mount,
    /// How many JNI critical sections it is in.
    pub critical_depth: Cell<u32>,
    pub(crate) locals: RefCell<crate::object::Locals>,
    /// The base of the Java frame that the youngest frame of local references belongs to, or 0.
    pub locals_owner: Cell<usize>,
    pub kept_locks: kept_locks::KeptLocks,
    pub defined_classes: AtomicU64,
    pub blocked: Tally,
    pub waited: Tally,
    /// What the record's earlier threads allocated.
    allocated_before: Cell<u64>,
    pub(crate) throwing_depth: Cell<u32>,
    pub(crate) is_reporting_exhaustion: Cell<bool>,
    /// It is making the objects that optimized code has left out, and may take them from the heap's reserve.
    pub is_deoptimizing: Cell<bool>,
    pub uses_reserved_stack: Cell<bool>,
    /// How often the mounted continuation has been pinned.
    pub(crate) pins: Cell<u32>,
    pub(crate) switch: Cell<Option<crate::continuations::Switch>>,
    /// What stands in for the mounted continuation's frames that are still frozen.
    pub(crate) barrier: Cell<Option<crate::execution::Frame>>,
    pub(crate) watermark: crate::execution::watermark::Watermark,
    /// The pause in progress has found all of its roots settled, so it is about to become dormant.
    is_settled: AtomicBool,
    pub(crate) debuggee: crate::debugger::attention::Debuggee,
    /// While frames are being thawed, the base of their continuation. Otherwise 0.
    pub(crate) thawing_below: std::sync::atomic::AtomicUsize,
    /// Its lowest address, and the one after its highest.
    pub(crate) stack: Cell<(usize, usize)>,
    pub(crate) announcements: crate::object::Announcements,
    random: Cell<u32>,
}

/// JVMTI's thread-local storage, by the address of the environment.
pub type AgentWords = std::collections::BTreeMap<usize, usize>;

#[derive(Default)]
pub struct Tally {
    pub count: AtomicU64,
    pub nanoseconds: AtomicU64,
}

// SAFETY: other threads use the cells only while this one is stopped, or hold the lock that guards them.
unsafe impl Sync for JavaThread {}
// SAFETY: a record changes hands only through the thread list's lock.
unsafe impl Send for JavaThread {}

/// The right to act as the current thread. It has the layout of a pointer, so compiled code can pass it.
#[repr(transparent)]
pub struct Thread(&'static JavaThread, std::marker::PhantomData<*const ()>);

thread_local! {
    static CURRENT: Cell<Option<&'static JavaThread>> = const { Cell::new(None) };
}

impl Thread {
    /// # Safety
    /// The record is the calling thread's, and no object borrowed from another `Thread` is used after this one is.
    #[inline]
    pub unsafe fn from_record(record: &'static JavaThread) -> Thread {
        Thread(record, std::marker::PhantomData)
    }

    #[inline]
    pub fn record(&self) -> &'static JavaThread {
        self.0
    }

    /// Its `java.lang.Thread`.
    pub fn java_object(&self) -> Option<Handle> {
        Handle::of_root(&self.0.object)
    }

    /// For identity hashes.
    pub fn next_random(&self) -> u32 {
        let mut state = self.details.random.get();
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        self.details.random.set(state);
        state
    }
}

impl std::ops::Deref for Thread {
    type Target = JavaThread;

    #[inline]
    fn deref(&self) -> &JavaThread {
        self.0
    }
}

impl JavaThread {
    /// The calling thread's record, if it is attached.
    #[inline]
    pub fn current() -> Option<&'static JavaThread> {
        CURRENT.get()
    }

    /// The record of a `java.lang.Thread` that has started and not ended. Only while the thread list is locked is it
    /// certain to stay that thread's.
    pub fn of(object: Obj<'_>) -> Option<&'static JavaThread> {
        // SAFETY: the field holds 0 or the address of a record, and records are never freed.
        unsafe { (object.read(known().thread.record) as *const JavaThread).as_ref() }
    }

    pub fn is_visible_to_agents(&self) -> bool {
        !self.details.is_hidden.get() || self.details.runs_agent.get()
    }

    /// Also its `JNIEnv *`.
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    #[inline]
    pub(crate) fn pending_slot(&self) -> &'static Slot {
        // SAFETY: the word holds a reference or null, and records are never freed.
        unsafe { Slot::at(self.context.pending_exception.as_ptr().addr()) }
    }

    /// The dump's `nid`. For a thread that was started a moment ago, this waits until it has one.
    pub fn kernel_id(&self) -> i32 {
        loop {
            match self.kernel_id.load(Acquire) {
                0 => std::thread::yield_now(),
                id => return id as i32,
            }
        }
    }

    /// User and system time.
    pub fn cpu_time(&self) -> Option<Duration> {
        cpu_time_of(self.kernel_id())
    }

    pub fn allocated_bytes(&self) -> u64 {
        self.tlab.allocated_bytes().saturating_sub(self.details.allocated_before.get())
    }
}

/// The processor time of any thread of this process.
pub fn cpu_time_of(kernel_id: i32) -> Option<Duration> {
    read_thread_clock(kernel_id, 2)
}

/// The part of it that was spent outside the kernel.
pub fn user_time_of(kernel_id: i32) -> Option<Duration> {
    read_thread_clock(kernel_id, 1)
}

fn read_thread_clock(kernel_id: i32, which: i32) -> Option<Duration> {
    // The kernel's encoding of a thread's clocks, as `pthread_getcpuclockid` would give it for a handle.
    let clock = !kernel_id << 3 | 4 | which;
    nix::time::ClockId::from_raw(clock).now().ok().map(Duration::from)
}
