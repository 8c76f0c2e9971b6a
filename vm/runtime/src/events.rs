//! The one table of what the VM can tell a listener, such as an agent or a log.
//!
//! A place where something happens asks [`is_wanted`] first, so that without a listener it costs one untaken branch.

use crate::execution::Activation;
use crate::execution::code::Block;
use crate::{Class, Field, Handle, Loader, Method, Thread, Value, vm};
use rjava_locks::{Mutex, rank};
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

macro_rules! events {
    (
        $(#[$event_doc:meta])* enum Event<'a> { $($(#[$doc:meta])* $event:ident $({ $($fields:tt)* })?,)* }
        $(#[$report_doc:meta])* enum Report { $($(#[$more:meta])* $report:ident $({ $($details:tt)* })?,)* }
    ) => {
        $(#[$event_doc])*
        pub enum Event<'a> {
            $($(#[$doc])* $event $({ $($fields)* })?,)*
        }

        $(#[$report_doc])*
        pub enum Report {
            $($(#[$more])* $report $({ $($details)* })?,)*
        }

        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Kind {
            $($event,)*
            $($report,)*
        }
    };
}

events! {
    /// What happens in a thread that can run a listener's code, and so Java code, there and then.
    enum Event<'a> {
        ThreadStart,
        ThreadEnd,
        VirtualThreadStart,
        VirtualThreadEnd,
        VirtualThreadMount,
        VirtualThreadUnmount,
        MonitorContended { object: Handle },
        MonitorEntered { object: Handle },
        MonitorWait { object: Handle, milliseconds: i64 },
        MonitorWaited { object: Handle, timed_out: bool },

        /// A class is about to be defined or redefined from these bytes, which listeners may replace.
        ClassFile { file: &'a mut ClassFileInTransit<'a> },
        ClassLoad { class: &'static Class },
        ClassPrepare { class: &'static Class },
        /// Listeners may put another function in its place.
        NativeBind { method: &'static Method, function: &'a Cell<usize> },

        SingleStep { at: Activation },
        Breakpoint { at: Activation },
        MethodEntry { method: &'static Method },
        /// There is no result if an exception ends it.
        MethodExit { method: &'static Method, result: Option<Value> },
        /// For the one listener that has asked.
        FramePop { method: &'static Method, by_exception: bool, listener: usize },
        Exception { at: Activation, exception: Handle, handler: Option<Activation> },
        ExceptionCatch { at: Activation, exception: Handle },
        FieldAccess { at: Activation, holder: Option<Handle>, field: &'static Field },
        FieldModification { at: Activation, holder: Option<Handle>, field: &'static Field, value: Value },

        /// An object that no bytecode has asked for.
        VmAllocation { object: Handle },
        SampledAllocation { object: Handle },
        Exhaustion { resource: Resource, description: &'a str },
        /// `SIGQUIT`, or the command that stands for it.
        DumpRequest,
    }

    /// What may happen under any lock, or in a pause.
    enum Report {
        CollectionStart { number: u64, full: bool, cause: &'static str },
        CollectionFinish,
        /// All threads are about to be stopped.
        PauseStart { reason: &'static str },
        /// They run again. The last of them had stopped at `stopped`.
        PauseEnd { reason: &'static str, began: Instant, stopped: Instant },
        /// Its record is freed before the pause ends.
        ClassUnload { class: &'static Class },
        CodeLoad { block: Block },
        CodeUnload { method: &'static Method, start: usize },
        StubLoad { block: Block },
    }
}

pub struct ClassFileInTransit<'a> {
    pub loader: &'static Loader,
    /// The internal name, if the definer has given one.
    pub name: Option<&'a [u8]>,
    pub protection_domain: Option<Handle>,
    pub being_redefined: Option<&'static Class>,
    /// Only those listeners see it that can retransform.
    pub is_retransformation: bool,
    pub bytes: &'a [u8],
    pub outcome: &'a mut Transformation,
}

/// What listeners have made of a class file.
#[derive(Default)]
pub struct Transformation {
    /// `None` if none has changed it.
    pub bytes: Option<Vec<u8>>,
    /// Where a later retransformation starts, if one of the listeners that can retransform has changed that.
    pub retransformable_from: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    Heap,
    ArrayLength,
    Metadata,
    Threads,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Kinds(u64);

impl Extend<Kind> for Kinds {
    fn extend<I: IntoIterator<Item = Kind>>(&mut self, kinds: I) {
        kinds.into_iter().for_each(|kind| self.0 |= 1 << kind as u8);
    }
}

#[derive(Clone, Copy)]
pub enum Listener {
    Agents,
    Logs,
}

static WANTED: AtomicU64 = AtomicU64::new(0);

/// Whether any listener wants it, in any thread.
#[inline(always)]
pub fn is_wanted(kind: Kind) -> bool {
    WANTED.load(Relaxed) & 1 << kind as u8 != 0
}

/// A listener also gets what only the other one wants.
pub fn set_wanted(listener: Listener, kinds: Kinds) {
    static BY_LISTENER: Mutex<rank::Leaf, [u64; 2]> = Mutex::new([0; 2]);
    let mut by_listener = BY_LISTENER.lock();
    by_listener[listener as usize] = kinds.0;
    WANTED.store(by_listener[0] | by_listener[1], Relaxed);
}

/// May reach a safepoint and run Java code, which changes the thread's argument slots. A pending exception stays so.
#[cold]
pub fn post(t: &mut Thread, event: Event<'_>) {
    vm().hooks.observer.event(t, event);
}

/// Reaches no safepoint.
#[cold]
pub fn report(report: Report) {
    vm().hooks.observer.report(report);
}
