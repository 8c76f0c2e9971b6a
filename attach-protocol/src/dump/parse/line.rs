//! What one line of a dump says.
//!
//! A line is known by words that it contains, never by its column or indentation. So whatever a logger has put in
//! front of it needs no recognising.

use crate::dump::text::{CARRYING, MOUNTED, OMITTED};
use crate::dump::{
    Address, Frame, JniReferences, Lock, LockAction, NativeId, Object, State, StateDetail, Thread, ThreadId, VmInfo,
};

pub(super) const START: &str = "Full thread dump ";

pub(super) enum Line<'a> {
    Start(Option<VmInfo>),
    Header(Box<Thread>),
    State(Option<State>, Option<StateDetail>),
    Note(&'a str),
    Carrying(ThreadId),
    /// The frames of the carried thread follow.
    Mounted,
    Omitted(u64),
    Frame(Frame),
    Lock(Lock),
    Synchronizers,
    Synchronizer(Object),
    End(JniReferences),
    /// It starts as a frame or a lock does, but does not go on so.
    Broken,
    Other,
}

const NOTES: [&str; 2] = ["No compile task", "Compiling: "];
const ACTIONS: [LockAction; 7] = [
    LockAction::Locked,
    LockAction::Eliminated,
    LockAction::WaitingForClassInit,
    LockAction::WaitingOn,
    LockAction::WaitingToLock,
    LockAction::WaitingToRelock,
    LockAction::Parking,
];

impl<'a> Line<'a> {
    pub fn read(line: &'a str) -> Self {
        if let Some(thread) = header(line) {
            return Self::Header(Box::new(thread));
        }
        let after_at = after_word(line, "at ");
        if let Some(frame) = after_at.and_then(frame) {
            return Self::Frame(frame);
        }
        if let Some((_, state)) = line.split_once("java.lang.Thread.State: ") {
            let (name, detail) = state.split_once(" (").unwrap_or((state, ""));
            return Self::State(
                State::ALL.into_iter().find(|state| state.name() == name),
                StateDetail::ALL.into_iter().find(|known| detail.starts_with(known.words())),
            );
        }
        if let Some(annotation) = line.match_indices("- ").find_map(|(at, _)| annotation(&line[at + 2..])) {
            return annotation;
        }
        if let Some((_, vm)) = line.split_once(START).filter(|_| line.ends_with(':')) {
            return Self::Start(vm_info(vm));
        }
        if let Some((_, counts)) = line.split_once("JNI global ref") {
            let mut numbers = counts.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
            return Self::End(JniReferences { global: numbers.next().unwrap_or(0), weak: numbers.next() });
        }
        if line.ends_with("Locked ownable synchronizers:") {
            return Self::Synchronizers;
        }
        let number_after = |words| line.split_once(words).and_then(|(_, number)| number.parse().ok());
        if let Some(id) = number_after(CARRYING) {
            return Self::Carrying(ThreadId(id));
        }
        if number_after(MOUNTED).is_some() {
            return Self::Mounted;
        }
        if let Some(count) = number_after(OMITTED) {
            return Self::Omitted(count);
        }
        if let Some(start) = NOTES.iter().find_map(|note| line.find(note)) {
            return Self::Note(&line[start..]);
        }
        let is_half_a_frame =
            |rest: &str| rest.split(' ').next().is_some_and(|word| word.contains('(') && word.contains('.'));
        if after_at.is_some_and(is_half_a_frame) || line.trim_start() == "at" { Self::Broken } else { Self::Other }
    }
}

/// What follows `word`, where that is not the end of a longer word. Syslog writes a tab as `#011`.
fn after_word<'a>(line: &'a str, word: &str) -> Option<&'a str> {
    let stands_alone = |before: &str| !before.ends_with(char::is_alphabetic) || before.ends_with("\\t");
    line.match_indices(word).find(|&(at, _)| stands_alone(&line[..at])).map(|(at, _)| &line[at + word.len()..])
}

/// `NAME (VERSION INFO):`, where the name may contain `(TM)`.
fn vm_info(text: &str) -> Option<VmInfo> {
    let (name, rest) = text.strip_suffix("):")?.rsplit_once(" (")?;
    let (version, info) = rest.split_once(' ').unwrap_or((rest, ""));
    Some(VmInfo { name: name.into(), version: version.into(), info: info.into() })
}

pub(super) fn header(line: &str) -> Option<Thread> {
    let open = line.find('"')?;
    let close = line[..line.rfind("tid=0x")?].rfind('"').filter(|&close| close > open)?;
    let mut thread = Thread { name: line[open + 1..close].to_owned(), ..Thread::default() };
    let mut status = Vec::new();
    for word in line[close + 1..].split_whitespace() {
        let bracketed = word.strip_prefix('[').and_then(|word| word.strip_suffix(']'));
        let number = |value: &str, unit| value.strip_suffix(unit)?.replace(',', ".").parse::<f64>().ok();
        match (word.split_once('='), bracketed) {
            (Some(("prio", value)), _) => thread.priority = value.parse().ok(),
            (Some(("os_prio", value)), _) => thread.os_priority = value.parse().ok(),
            (Some(("cpu", value)), _) => thread.cpu_ms = number(value, "ms"),
            (Some(("elapsed", value)), _) => thread.elapsed_ms = number(value, "s").map(|s| (s * 1000.0).round()),
            (Some(("allocated", value)), _) => thread.allocated_bytes = amount(value),
            (Some(("defined_classes", value)), _) => thread.defined_classes = value.parse().ok(),
            (Some(("tid", value)), _) => thread.address = Address::parse(value),
            (Some(("nid", value)), _) => thread.nid = native_id(value),
            (Some(_), _) => {}
            (None, Some(page)) if thread.address.is_some() => thread.stack_page = Address::parse(page),
            (None, Some(nid)) => thread.nid = native_id(nid),
            (None, None) if thread.address.is_some() => status.push(word),
            (None, None) if word == "virtual" => thread.is_virtual = true,
            (None, None) if word == "daemon" => thread.daemon = true,
            (None, None) => {
                thread.id = word.strip_prefix('#').and_then(|id| id.parse().ok()).map(ThreadId).or(thread.id)
            }
        }
    }
    thread.status = status.join(" ");
    // Without either, the line was cut, perhaps in the middle of a number.
    (thread.nid.is_some() && !status.is_empty() || thread.stack_page.is_some()).then_some(thread)
}

fn native_id(text: &str) -> Option<NativeId> {
    Address::parse(text).map(|hex| hex.0).or_else(|| text.parse().ok()).map(NativeId)
}

fn amount(text: &str) -> Option<u64> {
    let mut units = [('B', 0), ('K', 10), ('M', 20), ('G', 30)].into_iter();
    units.find_map(|(unit, shift)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(1 << shift))
}

fn frame(text: &str) -> Option<Frame> {
    let (name, place) = text.strip_suffix(')')?.rsplit_once('(')?;
    // Kotlin allows spaces within the name of a method. Prose has them in other places too.
    let is_code = |(class, method): &(&str, &str)| !class.contains(' ') && !method.ends_with(' ');
    let (class, method) = name.trim_start().rsplit_once('.').filter(is_code)?;
    let has_module = |(module, _): &(&str, &str)| !module.is_empty();
    let (module, source) = place.split_once('/').filter(has_module).map_or((None, place), |(m, s)| (Some(m), s));
    let mut frame =
        Frame { class: class.into(), method: method.into(), module: module.map(Into::into), ..Frame::default() };
    match (source, source.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)))) {
        ("Native Method", _) => frame.native = true,
        ("Unknown Source", _) => {}
        (_, Some((file, line))) => (frame.file, frame.line) = (Some(file.into()), Some(line)),
        (file, None) => frame.file = Some(file.into()),
    }
    Some(frame)
}

fn annotation(text: &str) -> Option<Line<'static>> {
    if text.starts_with("<0x") {
        let owned = object(text).and_then(|(address, class)| Some(Object { address: address?, class }));
        return Some(owned.map_or(Line::Broken, Line::Synchronizer));
    }
    let (action, rest) = ACTIONS.into_iter().find_map(|action| Some((action, text.strip_prefix(action.words())?)))?;
    let rest = rest.trim_start();
    if action == LockAction::WaitingForClassInit && !rest.is_empty() {
        return Some(Line::Lock(Lock::class_init(rest.into())));
    }
    match object(rest) {
        Some((address, class)) => Some(Line::Lock(Lock { action, address, class })),
        None if rest.is_empty() || rest.contains("0x") || rest.starts_with(['<', '(']) => Some(Line::Broken),
        // Prose in a log.
        None => None,
    }
}

/// `<ADDRESS> (a CLASS)`, or words in place of the address.
fn object(text: &str) -> Option<(Option<Address>, String)> {
    let (address, rest) = text.strip_prefix('<')?.split_once('>')?;
    let address = Address::parse(address);
    match rest.trim_start().strip_prefix("(a ") {
        Some(class) => Some((address, class.strip_suffix(')')?.into())),
        None => address.is_none().then(|| (None, String::new())),
    }
}
