//! Threads, frames and locks in words. All that is returned here is safe to print on a terminal.

use std::time::Duration;

use attach_protocol::dump::{Frame, Lock, LockAction, State, Tier};

use super::Observed;
use crate::display::{counted, duration, printable};

const LIBRARY_PACKAGES: [&str; 4] = ["java.", "javax.", "jdk.", "sun."];

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", printable(name))
}

pub fn state(thread: &Observed) -> &'static str {
    match thread.state {
        Some(state) => State::name(state),
        None if thread.mounted.is_some() => "CARRIER",
        None if thread.is_java => "UNKNOWN",
        None => "NATIVE",
    }
}

/// With the time in it, if the VM tells.
pub fn timed_state(thread: &Observed) -> String {
    let time = thread.waiting_ms.map(|ms| format!(" for {}", duration(Duration::from_millis(ms))));
    format!("{}{}", state(thread), time.unwrap_or_default())
}

pub fn share(thread: &Observed) -> String {
    thread.cpu_percent.map_or_else(|| "-".into(), |percent| format!("{percent:.1}%"))
}

/// The mark of a thread that has not moved.
pub fn stillness(thread: &Observed) -> Option<String> {
    let busy = thread.cpu_percent.filter(|&percent| percent >= 1.0).map(|_| format!(", at {} CPU", share(thread)));
    let dumps = thread.unmoved_dumps as usize + 1;
    (dumps > 1).then(|| format!("not moved in {dumps} dumps{}", busy.unwrap_or_default()))
}

/// The object that is wanted, without the verb.
pub fn lock(lock: &Lock) -> String {
    let class = printable(&lock.class);
    match (lock.action, lock.address) {
        (LockAction::WaitingForClassInit, _) => format!("the initialisation of {class}"),
        (_, Some(address)) => format!("<{address}> (a {class})"),
        (_, None) => "a monitor".into(),
    }
}

/// With its bytecode index and tier, if the VM tells.
pub fn frame(frame: &Frame) -> String {
    let tier = frame.tier.and_then(|tier| match tier {
        Tier::Interpreter => Some("interpreter"),
        Tier::Baseline => Some("baseline"),
        Tier::Optimized => Some("optimized"),
        Tier::Inlined => Some("inlined"),
        Tier::Native => None,
    });
    let details: Vec<_> = frame.bci.map(|bci| format!("bci {bci}")).into_iter().chain(tier.map(Into::into)).collect();
    let details = if details.is_empty() { String::new() } else { format!(" [{}]", details.join(", ")) };
    format!("at {}{details}", printable(&frame.to_string()))
}

/// The position of the innermost frame that is the program's own.
pub fn own_frame(frames: &[Frame]) -> Option<usize> {
    frames.iter().position(|frame| !LIBRARY_PACKAGES.iter().any(|package| frame.class.starts_with(package)))
}

/// The one frame that says most about a thread.
pub fn location(frames: &[Frame]) -> Option<String> {
    frames.get(own_frame(frames).unwrap_or(0)).map(frame)
}

/// At most `depth` frames. The library's frames give way to the program's, except for the top one.
pub fn short_stack(frames: &[Frame], depth: usize) -> Vec<String> {
    let resume = own_frame(frames).filter(|&own| own > 2 && frames.len() > depth && depth > 1).unwrap_or(1);
    let mut lines: Vec<_> = frames.first().map(frame).into_iter().collect();
    if resume > 1 {
        lines.push(format!("... {} of the library", counted(resume - 1, "frame")));
    }
    let rest = frames.get(resume..).unwrap_or_default();
    lines.extend(rest.iter().take(depth - 1).map(frame));
    if rest.len() >= depth {
        lines.push(format!("... {} more", rest.len() + 1 - depth));
    }
    lines
}

/// Every frame, each followed by its locks.
pub fn full_stack(frames: &[Frame]) -> impl Iterator<Item = String> {
    frames.iter().flat_map(|one| {
        let locks = one.locks.iter().map(|lock| format!("- {}", printable(&lock.to_string())));
        std::iter::once(frame(one)).chain(locks)
    })
}
