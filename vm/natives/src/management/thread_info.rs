//! `ThreadInfo` objects and deadlocks. Facts are gathered in a pause, and objects are made after it.

use super::attributes::SHOWS_CONTENTION;
use super::thread_usage::id_of;
use rjava_classfile::Kind;
use rjava_diagnostics::snapshot::{self, Monitor, ThreadSnapshot};
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::threads::Activity;
use rjava_runtime::threads::lock_stack::UNFRAMED;
use rjava_runtime::{Class, Handle, JavaThread, Method, Obj, Result, Thread, Value, backtrace, known, throw};
use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;

const THREAD_INFO: &str = "java/lang/management/ThreadInfo";
const SUSPENDED: i32 = 0x10_0000;
const IN_NATIVE: i32 = 0x40_0000;

c_functions! {
    fn fill_thread_infos(t, ids: Handle, depth: i32, infos: Handle) -> i32 {
        if ids.length(t) != infos.length(t) {
            throw!(t, IllegalArgument, "{} thread ids, but room for {} answers", ids.length(t), infos.length(t));
        }
        let made = new_infos(t, Some(ids), Wanted { depth, monitors: false, synchronizers: false })?;
        (0..infos.length(t)).for_each(|index| infos.set_element(t, index, made.element(t, index)));
        Ok(0)
    }

    fn dump_threads(t, ids: Option<Handle>, monitors: bool, synchronizers: bool, depth: i32) -> Handle {
        new_infos(t, ids, Wanted { depth, monitors, synchronizers })
    }

    fn dump_whole_threads(t, ids: Option<Handle>, monitors: bool, synchronizers: bool) -> Handle {
        new_infos(t, ids, Wanted { depth: i32::MAX, monitors, synchronizers })
    }

    fn monitor_deadlocks(t) -> Option<Handle> {
        deadlocked(t, true)
    }

    fn deadlocks(t, only_monitors: bool) -> Option<Handle> {
        deadlocked(t, only_monitors)
    }
}

#[derive(Clone, Copy)]
struct Wanted {
    /// -1 is all frames.
    depth: i32,
    monitors: bool,
    synchronizers: bool,
}

/// A thread's snapshot with its objects rooted.
#[derive(Clone)]
struct Facts {
    thread: Handle,
    state: i32,
    lock: Option<Handle>,
    owner: Option<Handle>,
    /// The count and the milliseconds of blocking, then of waiting.
    tallies: [i64; 4],
    frames: Vec<(&'static Method, u32)>,
    /// Each with the depth of the frame that took it, or -1.
    monitors: Vec<(Handle, i32)>,
    synchronizers: Vec<Handle>,
}

/// Of the threads with those ids, or of all.
fn new_infos(t: &mut Thread, ids: Option<Handle>, wanted: Wanted) -> Result<Handle> {
    let ids: Option<Vec<i64>> = ids.map(|ids| ids.get(t).to_vec());
    let chosen: Option<HashSet<&i64>> = ids.as_ref().map(|ids| ids.iter().collect());
    let is_chosen = |it: Obj<'_>| chosen.as_ref().is_none_or(|ids| ids.contains(&it.read(known().thread.id)));
    let world = t.stop_the_world("ThreadDump");
    let owned = if wanted.synchronizers { snapshot::owned_synchronizers(t, &world) } else { Default::default() };
    let gather = |it: ThreadSnapshot<'_>| {
        let owned = owned.get(&it.object.address()).map_or(&[][..], Vec::as_slice);
        Some((id_of(t, it.record)?, Facts::of(t, &it.without_mounted_thread(), wanted, owned)))
    };
    let snapshots = snapshot::threads(t, &world, wanted.depth.try_into().unwrap_or(usize::MAX), is_chosen);
    let found: Vec<(i64, Facts)> = snapshots.into_iter().filter_map(gather).collect();
    drop(world);
    let ids = ids.unwrap_or_else(|| found.iter().map(|it| it.0).collect());
    let found: HashMap<i64, Facts> = found.into_iter().collect();
    let class = t.boot_class(THREAD_INFO)?;
    t.new_array_from(class, ids, |t, id| found.get(&id).map(|it| it.clone().into_info(t, class)).transpose())
}

impl Facts {
    /// The world is still stopped.
    fn of(t: &Thread, snapshot: &ThreadSnapshot<'_>, wanted: Wanted, synchronizers: &[Obj<'_>]) -> Facts {
        let (record, details) = (snapshot.record, &snapshot.record.details);
        let [blocked, waited] = ongoing_nanoseconds(record);
        let [blocked, waited] = [(&details.blocked, blocked), (&details.waited, waited)].map(|(tally, ongoing)| {
            let milliseconds = tally.nanoseconds.load(Relaxed).wrapping_add(ongoing) as i64 / 1_000_000;
            (tally.count.load(Relaxed) as i64, if SHOWS_CONTENTION.is_on() { milliseconds } else { -1 })
        });
        // A frame may be gone, and its class with it, by the time that its element is made.
        snapshot.frames.iter().for_each(|frame| _ = frame.activation.method.version().handle(t));
        let flag = |is_set: bool, bit: i32| if is_set { bit } else { 0 };
        Facts {
            thread: t.handle(snapshot.object),
            state: snapshot.activity.status()
                | flag(record.is_suspended(), SUSPENDED)
                | flag(snapshot.is_in_native, IN_NATIVE),
            lock: snapshot.blocker.map(|it| t.handle(it)),
            owner: snapshot.blocker.and(snapshot.blocked_by).map(|it| t.handle(it)),
            tallies: [blocked.0, blocked.1, waited.0, waited.1],
            frames: snapshot.frames.iter().map(|frame| (frame.activation.method, frame.activation.bci)).collect(),
            monitors: if wanted.monitors { owned_monitors(t, snapshot) } else { Vec::new() },
            synchronizers: synchronizers.iter().map(|&it| t.handle(it)).collect(),
        }
    }

    fn into_info(self, t: &mut Thread, class: &'static Class) -> Result<Handle> {
        let (monitors, depths): (Vec<Handle>, Vec<i32>) = self.monitors.into_iter().unzip();
        let mut arguments = vec![Value::from(self.thread), self.state.into(), self.lock.into(), self.owner.into()];
        arguments.extend(self.tallies.map(Value::Long));
        let arrays = [
            backtrace::new_elements(t, &self.frames)?,
            t.new_array_from(known().object.class, monitors, |_, it| Ok(it))?,
            t.new_primitive_array(Kind::Int, &depths)?,
            t.new_array_from(known().object.class, self.synchronizers, |_, it| Ok(it))?,
        ];
        arguments.extend(arrays.map(Value::from));
        let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
            [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
        t.construct(class, descriptor, &arguments)
    }
}

/// How long a stopped thread has been blocked, and how long waiting, this time.
pub(super) fn ongoing_nanoseconds(thread: &JavaThread) -> [u64; 2] {
    let elapsed = thread.details.activity_since.get().map_or(0, |since| since.elapsed().as_nanos() as u64);
    match thread.details.activity.get() {
        Activity::EnteringMonitor | Activity::ReenteringMonitor => [elapsed, 0],
        Activity::Waiting { .. } | Activity::Parked { .. } | Activity::Sleeping => [0, elapsed],
        _ => [0, 0],
    }
}

fn owned_monitors(t: &Thread, snapshot: &ThreadSnapshot<'_>) -> Vec<(Handle, i32)> {
    let in_frames = snapshot.frames.iter().zip(0..).flat_map(|(frame, depth)| {
        frame.monitors.iter().filter_map(move |monitor| match *monitor {
            Monitor::Locked(object) | Monitor::Eliminated(object) => Some((object, depth)),
            Monitor::ScalarReplaced(_) => None,
        })
    });
    // The tags cannot tell which entry is an object's first, since all those of a kept lock are recursive.
    let mut seen = HashSet::new();
    let outermost = snapshot.record.locks.entries().filter(|entry| seen.insert(entry.object.map(|it| it.bits())));
    let through_jni = outermost.filter(|entry| entry.owner() == UNFRAMED);
    // SAFETY: the world is stopped, and a thread's locks are roots.
    let through_jni = through_jni.filter_map(|entry| Some((unsafe { Obj::from_raw(entry.object?) }, -1)));
    let is_held = |(object, _): &(Obj<'_>, i32)| snapshot.record.blocked_on.get() != Some(object.raw());
    in_frames.chain(through_jni).filter(is_held).map(|(object, depth)| (t.handle(object), depth)).collect()
}

/// A `Thread[]` of those that wait for each other in circles, if there are any.
fn deadlocked(t: &mut Thread, only_monitors: bool) -> Result<Option<Handle>> {
    let world = t.stop_the_world("FindDeadlocks");
    let threads = snapshot::threads(t, &world, 0, |_| true);
    let waits_for = |thread: &ThreadSnapshot<'_>| {
        let is_stuck = match thread.activity {
            Activity::EnteringMonitor | Activity::ReenteringMonitor => true,
            Activity::Parked { .. } => !only_monitors,
            _ => false,
        };
        thread.blocked_by.filter(|_| is_stuck).and_then(|owner| threads.iter().position(|it| it.object == owner))
    };
    let members = in_cycles(&threads.iter().map(waits_for).collect::<Vec<_>>());
    let members: Vec<Handle> = members.into_iter().map(|index| t.handle(threads[index].object)).collect();
    drop(world);
    (!members.is_empty()).then(|| t.new_array_from(known().thread.class, members, |_, it| Ok(it))).transpose()
}

/// The nodes that lie on a cycle, in a graph where each has at most one successor.
fn in_cycles(successors: &[Option<usize>]) -> Vec<usize> {
    let (mut is_seen, mut members) = (vec![false; successors.len()], Vec::new());
    for start in 0..successors.len() {
        let (mut path, mut next) = (Vec::new(), Some(start));
        while let Some(node) = next.filter(|&node| !std::mem::replace(&mut is_seen[node], true)) {
            path.push(node);
            next = successors[node];
        }
        members.extend(path.into_iter().skip_while(|&node| Some(node) != next));
    }
    members
}

#[cfg(test)]
mod tests {
    #[test]
    fn threads_that_only_wait_for_a_cycle_are_not_in_it() {
        let successors = [Some(1), Some(2), Some(1), None, Some(3), Some(5), Some(2)];
        assert_eq!(super::in_cycles(&successors), [1, 2, 5]);
    }
}
