//! The dump in the words of HotSpot 17, which scripts and analysers parse. `nid` is always hex.

use std::fmt::{self, Display, Formatter};

use super::{Address, Deadlock, DumpOptions, Frame, Lock, LockAction, Thread, ThreadDump, ThreadFinder, ThreadId};

pub(super) const CARRYING: &str = "Carrying virtual thread #";
pub(super) const MOUNTED: &str = "Mounted virtual thread #";
pub(super) const OMITTED: &str = "Virtual threads not shown: ";

impl ThreadDump {
    pub fn to_text(&self, options: DumpOptions) -> String {
        fmt::from_fn(|f| self.write_text(f, options)).to_string()
    }

    fn write_text(&self, f: &mut Formatter<'_>, options: DumpOptions) -> fmt::Result {
        if let Some(time) = &self.time {
            writeln!(f, "{time}")?;
        }
        if let Some(vm) = &self.vm {
            writeln!(f, "Full thread dump {} ({} {}):\n", vm.name, vm.version, vm.info)?;
        }
        for thread in self.threads.iter().chain(&self.vm_threads) {
            thread.write_text(f, options)?;
        }
        if self.omitted_virtual_threads > 0 {
            writeln!(f, "{OMITTED}{}\n", self.omitted_virtual_threads)?;
        }
        if let Some(references) = self.jni_references {
            match references.weak {
                Some(weak) => writeln!(f, "JNI global refs: {}, weak refs: {weak}\n", references.global)?,
                None => writeln!(f, "JNI global references: {}\n", references.global)?,
            }
        }
        let classic: Vec<_> = self.deadlocks.iter().filter(|deadlock| !deadlock.involves_class_init()).collect();
        if classic.is_empty() {
            return Ok(());
        }
        let finder = ThreadFinder::new(&self.threads);
        for deadlock in &classic {
            self.write_deadlock(f, deadlock, &finder)?;
        }
        writeln!(f, "\nFound {} deadlock{}.\n", classic.len(), if classic.len() == 1 { "" } else { "s" })
    }

    fn write_deadlock(&self, f: &mut Formatter<'_>, deadlock: &Deadlock, finder: &ThreadFinder) -> fmt::Result {
        writeln!(f, "\nFound one Java-level deadlock:\n{:=<29}", "")?;
        for link in &deadlock.cycle {
            let (object, class) = (link.lock.address.unwrap_or_default(), &link.lock.class);
            writeln!(f, "\"{}\":", link.thread.name)?;
            if link.lock.action == LockAction::Parking {
                writeln!(f, "  waiting for ownable synchronizer {object}, (a {class}),")?;
            } else {
                // A monitor is identified by its object, and this report does not say which class a `Class` is for.
                let class = class.split_once(" for ").map_or(class.as_str(), |(class, _)| class);
                writeln!(f, "  waiting to lock monitor {object} (object {object}, a {class}),")?;
            }
            writeln!(f, "  which is held by \"{}\"\n", link.owner.name)?;
        }
        writeln!(f, "Java stack information for the threads listed above:\n{:=<51}", "")?;
        for link in &deadlock.cycle {
            writeln!(f, "\"{}\":", link.thread.name)?;
            if let Some(position) = finder.position(&link.thread) {
                self.threads[position].write_stack(f)?;
            }
        }
        Ok(())
    }
}

impl Thread {
    /// This thread's part of the dump, with the blank line that ends it.
    pub fn to_text(&self, options: DumpOptions) -> String {
        fmt::from_fn(|f| self.write_text(f, options)).to_string()
    }

    fn write_text(&self, f: &mut Formatter<'_>, options: DumpOptions) -> fmt::Result {
        self.write_header(f, options)?;
        if let Some(state) = self.state {
            write!(f, "   java.lang.Thread.State: {}", state.name())?;
            match self.state_detail {
                Some(detail) => writeln!(f, " ({})", detail.words())?,
                None => writeln!(f)?,
            }
        }
        for note in &self.notes {
            writeln!(f, "   {note}")?;
        }
        self.write_stack(f)?;
        writeln!(f)?;
        if let Some(owned) = self.synchronizers.as_ref().filter(|_| options.synchronizers) {
            writeln!(f, "   Locked ownable synchronizers:")?;
            if owned.is_empty() {
                writeln!(f, "\t- None")?;
            }
            for object in owned {
                writeln!(f, "\t- <{}> (a {})", object.address, object.class)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }

    fn write_header(&self, f: &mut Formatter<'_>, options: DumpOptions) -> fmt::Result {
        write!(f, "\"{}\" ", self.name)?;
        if let Some(ThreadId(id)) = self.id {
            write!(f, "#{id} ")?;
        }
        if self.is_virtual {
            f.write_str("virtual ")?;
        }
        if self.daemon {
            f.write_str("daemon ")?;
        }
        if let Some(priority) = self.priority {
            write!(f, "prio={priority} ")?;
        }
        if let Some(priority) = self.os_priority {
            write!(f, "os_prio={priority} ")?;
        }
        if let Some((cpu, elapsed)) = self.cpu_ms.zip(self.elapsed_ms) {
            write!(f, "cpu={cpu:.2}ms elapsed={:.2}s ", elapsed / 1000.0)?;
        }
        if let Some((bytes, classes)) = self.allocated_bytes.zip(self.defined_classes).filter(|_| options.extended) {
            let (amount, unit) = scaled(bytes);
            write!(f, "allocated={amount}{unit} defined_classes={classes} ")?;
        }
        write!(f, "tid={} ", self.address.unwrap_or_default())?;
        if let Some(nid) = self.nid {
            write!(f, "nid={:#x} ", nid.0)?;
        }
        write!(f, "{}  ", self.status)?;
        if self.id.is_some() || self.state.is_some() || self.stack_page.is_some() {
            write!(f, "[{}]", self.stack_page.unwrap_or_default())?;
        }
        writeln!(f)
    }

    /// A carrier's own frames come first, as in HotSpot 25.
    fn write_stack(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(mounted) = &self.mounted else { return write_frames(f, &self.frames) };
        let (carried, own) = self.frames.split_at(mounted.frames.min(self.frames.len()));
        let id = mounted.thread.id.map_or(0, |id| id.0);
        writeln!(f, "   {CARRYING}{id}")?;
        write_frames(f, own)?;
        if !carried.is_empty() {
            writeln!(f, "   {MOUNTED}{id}")?;
        }
        write_frames(f, carried)
    }
}

fn write_frames(f: &mut Formatter<'_>, frames: &[Frame]) -> fmt::Result {
    for frame in frames {
        writeln!(f, "\tat {frame}")?;
        for lock in &frame.locks {
            writeln!(f, "\t- {lock}")?;
        }
    }
    Ok(())
}

/// In the largest unit that leaves at least three digits.
fn scaled(bytes: u64) -> (u64, char) {
    let units = [(30, 'G'), (20, 'M'), (10, 'K')].into_iter();
    units.map(|(shift, unit)| (bytes >> shift, unit)).find(|&(amount, _)| amount >= 100).unwrap_or((bytes, 'B'))
}

/// What follows `at `.
impl Display for Frame {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}(", self.class, self.method)?;
        if let Some(module) = &self.module {
            write!(f, "{module}/")?;
        }
        match (self.native, &self.file, self.line) {
            (true, ..) => f.write_str("Native Method)"),
            (false, Some(file), Some(line)) => write!(f, "{file}:{line})"),
            (false, Some(file), None) => write!(f, "{file})"),
            (false, None, _) => f.write_str("Unknown Source)"),
        }
    }
}

/// What follows `- `.
impl Display for Lock {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (words, class) = (self.action.words(), &self.class);
        match (self.action, self.address) {
            (LockAction::WaitingForClassInit, _) => write!(f, "{words} {class}"),
            (LockAction::Parking, Some(address)) => write!(f, "{words}  <{address}> (a {class})"),
            (_, Some(address)) => write!(f, "{words} <{address}> (a {class})"),
            (LockAction::Eliminated, None) => write!(f, "{words} <owner is scalar replaced> (a {class})"),
            (_, None) => write!(f, "{words} <no object reference available>"),
        }
    }
}

impl LockAction {
    pub fn words(self) -> &'static str {
        match self {
            Self::Locked => "locked",
            Self::Eliminated => "eliminated",
            Self::WaitingOn => "waiting on",
            Self::WaitingToLock => "waiting to lock",
            Self::WaitingToRelock => "waiting to re-lock in wait()",
            Self::Parking => "parking to wait for",
            Self::WaitingForClassInit => "waiting on the Class initialization monitor for",
        }
    }
}

impl Address {
    pub(super) fn parse(text: &str) -> Option<Self> {
        u64::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(Self)
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}
