//! What the VM writes in its logs. `rjava_log` has where the lines go, and `rjava_options::log` the table of topics.
//!
//! Collections, pauses and unloading arrive as [`Report`]s. A place that knows more than its event carries uses
//! [`log!`](crate::log!). Either way, a topic that is off costs one untaken branch.

mod classic;
mod collections;
mod heap;
mod pauses;
mod setup;

pub use classic::rotate as rotate_classic;
pub use rjava_options::log::{Level, Topic, Verbose};
pub use setup::{configure, disable, is_verbose, open, set_verbose};

use crate::events::Report;
use crate::execution::{Activation, Frame};
use crate::gc::Collection;
use crate::object::strings;
use crate::{Class, Thread, known, vm};
use rjava_heap::CycleReport;
use rjava_host::Stream;
use rjava_jdk::LogHabits;
use rjava_log::{Logs, Streams};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub static LOGS: Logs = Logs::new(Streams {
    out: |line| rjava_host::write(Stream::Out, line),
    err: |line| rjava_host::write(Stream::Err, line),
});

/// Writes a line under a topic, at the topic's own level. The arguments are evaluated only if it is on.
#[macro_export]
macro_rules! log {
    ($topic:ident, $($message:tt)*) => {
        if $crate::log::is_on($crate::log::Topic::$topic) {
            $crate::log::write($crate::log::Topic::$topic, format_args!($($message)*));
        }
    };
}

#[inline(always)]
pub fn is_on(topic: Topic) -> bool {
    LOGS.is_on(topic, topic.level())
}

pub fn write(topic: Topic, message: std::fmt::Arguments<'_>) {
    if is_on(topic) {
        LOGS.write(topic, topic.level(), message);
    }
}

/// The VM exists, and has loaded no class yet.
pub fn begin() {
    if is_on(Topic::OsContainer) {
        describe_container();
    }
    if habits().is_unified {
        collections::describe_setting();
    } else {
        classic::open();
    }
}

pub fn hear(report: &Report) {
    match *report {
        Report::CollectionStart { .. } if !habits().is_unified && !classic::tells_of_collections() => {}
        Report::CollectionStart { number, full, cause } => collections::started(number, full, cause),
        Report::PauseStart { reason } => pauses::started(reason),
        Report::PauseEnd { reason, began, stopped } => pauses::ended(reason, began, stopped),
        Report::ClassUnload { class } if is_on(Topic::ClassUnload) => unloaded(class),
        _ => {}
    }
}

/// The world is still stopped.
pub fn collected(collection: &Collection) {
    if habits().is_unified {
        collections::finished(collection);
    } else {
        classic::collected(collection);
    }
}

/// The program is running. `number` is that of the collection in which marking has ended.
pub(crate) fn cycle_ended(number: u64, report: &CycleReport) {
    if habits().is_unified {
        collections::cycle_ended(number, report);
    } else {
        classic::cycle_ended(report);
    }
}

/// The program has ended or halted.
pub fn end() {
    static HAS_ENDED: AtomicBool = AtomicBool::new(false);
    if HAS_ENDED.swap(true, Relaxed) {
        return;
    }
    let topic = if habits().exit_is_under_heap { Topic::GcHeapExit } else { Topic::GcExit };
    if !habits().is_unified {
        classic::end();
    } else if is_on(topic) {
        heap::describe_now().lines().for_each(|line| write(topic, format_args!("{line}")));
    }
}

pub(crate) fn loaded(class: &Class, source: &str) {
    if habits().is_unified {
        log!(ClassLoad, "{class} source: {source}");
    } else {
        log!(ClassLoad, "[Loaded {class} from {source}]");
    }
}

fn unloaded(class: &Class) {
    let address = std::ptr::from_ref(class).addr();
    if habits().is_unified {
        log!(ClassUnload, "unloading class {class} {address:#018x}");
    } else {
        classic::write(&format!("[Unloading class {class} {address:#018x}]\n"));
    }
}

pub(crate) fn initializing(class: &Class, has_initializer: bool) {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let (name, address) = (&class.name, std::ptr::from_ref(class).addr());
    let remark = if has_initializer { "" } else { "(no method)" };
    log!(ClassInit, "{} Initializing '{name}'{remark} ({address:#018x})", COUNT.fetch_add(1, Relaxed));
}

#[cold]
pub(crate) fn unwinding(t: &Thread, frame: Frame) {
    let (Some(exception), Some(Activation { method, bci, .. })) = (t.pending_exception(), frame.activations().next())
    else {
        return;
    };
    let message = exception.reference(known().throwable.message).map(|text| format!(": {}", strings::to_string(text)));
    log!(
        Exceptions,
        "Exception <a '{}'{}>\n thrown in method <'{}' '{}' in '{}'>\n at bci {bci} for thread {:#018x}",
        exception.class().name,
        message.unwrap_or_default(),
        method.name(),
        method.descriptor(),
        method.class().name,
        t.address()
    );
}

/// What has become of the calling thread: it `is alive`, `attached` or `finished`.
pub(crate) fn thread(news: &str) {
    log!(
        OsThread,
        "Thread {news} (tid: {}, pthread id: {}).",
        nix::unistd::gettid(),
        nix::sys::pthread::pthread_self()
    );
}

fn describe_container() {
    let (is_obeyed, is_container) = (vm().options.flags.use_container_support, rjava_container::is_container());
    log!(OsContainer, "In a container: {is_container}, UseContainerSupport: {is_obeyed}");
    log!(OsContainer, "Memory: {} bytes of {}", memory(), rjava_container::memory(false));
    let [usable, allowed] = [crate::boot::available_processors(&vm().options), rjava_container::processors(false)];
    log!(OsContainer, "Processors: {usable} of {allowed}");
}

fn memory() -> u64 {
    rjava_container::memory(vm().options.flags.use_container_support)
}

fn habits() -> LogHabits {
    vm().contract().logs
}
