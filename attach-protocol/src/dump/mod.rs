//! A thread dump as data.
//!
//! A VM fills a [`ThreadDump`] during its pause. Afterwards it calls [`ThreadDump::analyze`] and then
//! [`ThreadDump::to_text`] or [`ThreadDump::to_json`]. Tools get the same data from either form.
//!
//! What some VM or release does not tell is an `Option`. Fields marked "rjava only" never show in the classic text.

mod json;
mod locks;
mod parse;
mod text;

use serde::{Deserialize, Serialize};

pub use json::{JsonError, SCHEMA_VERSION};
pub use locks::{Deadlock, DeadlockLink, ThreadFinder};
pub use parse::{Doubt, ParsedDump, Problem, TextReader};

/// The flags of `jstack` and `Thread.print`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DumpOptions {
    /// `-l`: list the ownable synchronizers of each thread.
    pub synchronizers: bool,
    /// `-e`: show what each thread has allocated and defined.
    pub extended: bool,
    /// `-v`: add the virtual threads that have no carrier. rjava only.
    pub virtual_threads: bool,
}

impl DumpOptions {
    /// From the first argument of the attach operation.
    pub fn from_argument(argument: &str) -> Self {
        let has = |letter| argument.contains(letter);
        Self { synchronizers: has('l'), extended: has('e'), virtual_threads: has('v') }
    }

    pub fn to_argument(self) -> String {
        let flags = [(self.extended, "-e"), (self.synchronizers, "-l"), (self.virtual_threads, "-v")];
        flags.into_iter().filter_map(|(is_on, flag)| is_on.then_some(flag)).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadDump {
    /// The VM's local time, as `2026-01-31 23:59:59`.
    pub time: Option<String>,
    pub vm: Option<VmInfo>,
    /// Platform threads, oldest first, then any unmounted virtual threads.
    pub threads: Vec<Thread>,
    /// How many more unmounted threads there were than the VM lists. None of them holds up another thread.
    pub omitted_virtual_threads: u64,
    /// The VM's own threads, which have no id, state or stack.
    pub vm_threads: Vec<Thread>,
    pub jni_references: Option<JniReferences>,
    /// Filled in by [`ThreadDump::analyze`].
    pub deadlocks: Vec<Deadlock>,
    /// Whether this was read from text that ends before the dump does.
    pub truncated: bool,
}

/// The properties `java.vm.name`, `java.vm.version` and `java.vm.info`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VmInfo {
    pub name: String,
    pub version: String,
    pub info: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JniReferences {
    pub global: u64,
    pub weak: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub name: String,
    pub id: Option<ThreadId>,
    pub nid: Option<NativeId>,
    /// The kernel's id as the reading tool's `top -H` shows it; in a container it differs from `nid`. Set by tools.
    pub host_tid: Option<NativeId>,
    /// A virtual thread that has no carrier. rjava only.
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
    /// The virtual thread that it carries. The carrier stands for both: it has that thread's state and locks.
    pub mounted: Option<Mounted>,
    pub daemon: bool,
    pub priority: Option<i32>,
    pub os_priority: Option<i32>,
    pub cpu_ms: Option<f64>,
    pub elapsed_ms: Option<f64>,
    pub allocated_bytes: Option<u64>,
    pub defined_classes: Option<u64>,
    /// The VM's record of the thread: `tid=`.
    pub address: Option<Address>,
    /// The page of the top Java frame.
    pub stack_page: Option<Address>,
    /// The words after `nid=`. This and the next two are best set with [`Thread::set_activity`].
    pub status: String,
    pub state: Option<State>,
    pub state_detail: Option<StateDetail>,
    /// Lines between the state and the stack, such as `No compile task`.
    pub notes: Vec<String>,
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// The ownable synchronizers that it holds; `None` unless they were asked for.
    pub synchronizers: Option<Vec<Object>>,
    /// Who holds the lock, or runs the class initialiser, that this thread wants (see [`Thread::wanted_lock`]).
    /// Where the VM leaves it out, [`ThreadDump::analyze`] infers it from the stacks if it can.
    pub blocked_by: Option<ThreadRef>,
    /// How long it has been blocked or waiting. rjava only.
    pub waiting_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mounted {
    /// Text has only its id.
    #[serde(flatten)]
    pub thread: ThreadRef,
    /// How many of the innermost frames are its own. HotSpot 21 shows none.
    pub frames: usize,
}

impl Thread {
    pub fn set_activity(&mut self, activity: Activity) {
        use StateDetail::{OnObjectMonitor, Parking, Sleeping};
        let waiting = |timed| if timed { State::TimedWaiting } else { State::Waiting };
        let (state, detail, status) = match activity {
            Activity::Running => (State::Runnable, None, "runnable"),
            Activity::IdleInVm => (State::Runnable, None, "waiting on condition"),
            Activity::AwaitingClassInit => (State::Runnable, None, "in Object.wait()"),
            Activity::EnteringMonitor => (State::Blocked, Some(OnObjectMonitor), "waiting for monitor entry"),
            Activity::ReenteringMonitor => (State::Blocked, Some(OnObjectMonitor), "in Object.wait()"),
            Activity::Waiting { timed } => (waiting(timed), Some(OnObjectMonitor), "in Object.wait()"),
            Activity::Parked { timed } => (waiting(timed), Some(Parking), "waiting on condition"),
            Activity::Sleeping => (State::TimedWaiting, Some(Sleeping), "waiting on condition"),
        };
        (self.state, self.state_detail, self.status) = (Some(state), detail, status.to_owned());
    }

    pub fn reference(&self) -> ThreadRef {
        ThreadRef { name: self.name.clone(), id: self.id, nid: self.nid }
    }
}

/// What a Java thread can be doing, as far as a dump tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// In Java or native code, blocking I/O included.
    Running,
    /// A service thread that waits inside the VM for work.
    IdleInVm,
    AwaitingClassInit,
    EnteringMonitor,
    /// Notified, and waiting to get the monitor back.
    ReenteringMonitor,
    Waiting {
        timed: bool,
    },
    Parked {
        timed: bool,
    },
    Sleeping,
}

/// `java.lang.Thread.State`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    New,
    Runnable,
    Blocked,
    Waiting,
    TimedWaiting,
    Terminated,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::New, Self::Runnable, Self::Blocked, Self::Waiting, Self::TimedWaiting, Self::Terminated];

    pub fn name(self) -> &'static str {
        match self {
            Self::New => "NEW",
            Self::Runnable => "RUNNABLE",
            Self::Blocked => "BLOCKED",
            Self::Waiting => "WAITING",
            Self::TimedWaiting => "TIMED_WAITING",
            Self::Terminated => "TERMINATED",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StateDetail {
    OnObjectMonitor,
    Parking,
    Sleeping,
}

impl StateDetail {
    pub const ALL: [Self; 3] = [Self::OnObjectMonitor, Self::Parking, Self::Sleeping];

    pub fn words(self) -> &'static str {
        match self {
            Self::OnObjectMonitor => "on object monitor",
            Self::Parking => "parking",
            Self::Sleeping => "sleeping",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    /// The binary name, with dots.
    pub class: String,
    pub method: String,
    /// The name of a named module, and `@version` if it has one.
    pub module: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub native: bool,
    /// In the order printed: what the thread waits for (top frame only), then monitors entered, innermost first.
    pub locks: Vec<Lock>,
    /// The bytecode index. rjava only.
    pub bci: Option<u32>,
    /// rjava only.
    pub tier: Option<Tier>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Interpreter,
    Baseline,
    Optimized,
    /// Part of the optimized frame of a caller.
    Inlined,
    Native,
}

/// A line under a frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lock {
    pub action: LockAction,
    /// `None` for a class initialiser, and for an object that the compiler removed or the VM lost.
    pub address: Option<Address>,
    /// The object's class (`java.lang.Class for C` if it is a class), or the class that is being initialised.
    pub class: String,
}

impl Lock {
    pub fn new(action: LockAction, object: Object) -> Self {
        Self { action, address: Some(object.address), class: object.class }
    }

    pub fn class_init(class: String) -> Self {
        Self { action: LockAction::WaitingForClassInit, address: None, class }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LockAction {
    /// The frame entered the monitor, though `wait()` may have released it since.
    Locked,
    Eliminated,
    WaitingOn,
    WaitingToLock,
    WaitingToRelock,
    Parking,
    WaitingForClassInit,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub address: Address,
    /// As [`Lock::class`].
    pub class: String,
}

/// Names a thread. One that has ended while holding a lock is not among the dump's threads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadRef {
    pub name: String,
    pub id: Option<ThreadId>,
    pub nid: Option<NativeId>,
}

impl ThreadRef {
    /// For a thread of the same dump; [`ThreadDump::analyze`] fills in the rest.
    pub fn by_id(id: ThreadId) -> Self {
        Self { id: Some(id), ..Self::default() }
    }
}

/// `Thread.getId()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ThreadId(pub u64);

/// The kernel's id of a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NativeId(pub u64);

/// Identifies an object within one dump only. A string in JSON, since a double cannot hold it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

#[cfg(test)]
mod tests;
