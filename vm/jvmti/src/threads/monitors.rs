//! Who owns, wants and waits on Java's monitors.

use super::{Place, Target, with_target};
use crate::arguments::{AnyThread, Object, Out};
use crate::memory::{copy_for_agent, give_array};
use rjava_heap::Ref;
use rjava_runtime::execution::frames::HeldLock;
use rjava_runtime::threads::lock_stack::{Entry, UNFRAMED};
use rjava_runtime::threads::{Activity, World};
use rjava_runtime::{Handle, JavaThread, Obj, Thread, vm};
use rustc_hash::{FxHashMap, FxHashSet};

/// The depth of a monitor that was entered through JNI.
const NO_FRAME: i32 = -1;

/// A `jvmtiMonitorStackDepthInfo`.
#[repr(C)]
#[derive(Clone, Copy)]
struct DepthInfo {
    monitor: Object,
    depth: i32,
}

/// A `jvmtiMonitorUsage`.
#[repr(C)]
struct Usage {
    owner: Object,
    entry_count: i32,
    entrant_count: i32,
    entrants: *mut Object,
    waiter_count: i32,
    waiters: *mut Object,
}

functions! {
    fn GetOwnedMonitorInfo(env, t; thread: Option<AnyThread>, count: Out<i32>, monitors: Out<*mut Object>) {
        with_target(t, thread, |t, target| {
            env.give_objects(t, (count, monitors), target.owned_monitors(t).map(|(monitor, _)| monitor))
        })
    }

    fn GetOwnedMonitorStackDepthInfo(env, t; thread: Option<AnyThread>, count: Out<i32>, infos: Out<*mut DepthInfo>) {
        with_target(t, thread, |t, target| {
            let describe = |(monitor, depth)| DepthInfo { monitor: env.local(t, monitor), depth };
            give_array(count, infos, &Vec::from_iter(target.owned_monitors(t).map(describe)))
        })
    }

    fn GetCurrentContendedMonitor(env, t; thread: Option<AnyThread>, monitor: Out<Object>) {
        with_target(t, thread, |t, target| {
            let contended = target.awaited_monitor(t).filter(|&(_, activity)| is_contending(activity));
            monitor.set(env.local(t, contended.map(|(object, _)| object)))
        })
    }

    fn GetObjectMonitorUsage(env, t; object: Handle, usage: Out<Usage>) {
        let world = t.stop_the_world("GetObjectMonitorUsage");
        let object = object.get(t);
        let mut queued: Vec<_> = world.threads().iter().filter(|it| t.load(&it.blocked_on) == Some(object)).collect();
        queued.sort_by_key(|it| (is_waiting(it.details.activity.get()), it.details.activity_since.get()));
        let those = |is_wanted: fn(Activity) -> bool| {
            let threads = queued.iter().filter(|it| is_wanted(it.details.activity.get()));
            Vec::from_iter(threads.filter_map(|it| as_user_of_monitors(t, it)).map(|thread| env.local(t, thread)))
        };
        let (entrants, waiters) = (those(is_contending), those(is_waiting));
        let owner = owner_of(t, object, &world);
        usage.set(Usage {
            owner: env.local(t, owner.map(|(owner, _)| owner)),
            entry_count: owner.map_or(0, |(_, entries)| entries as i32),
            entrant_count: entrants.len() as i32,
            entrants: copy_for_agent(&entrants)?,
            waiter_count: waiters.len() as i32,
            waiters: copy_for_agent(&waiters)?,
        })
    }
}

fn is_waiting(activity: Activity) -> bool {
    matches!(activity, Activity::Waiting { .. })
}

fn is_contending(activity: Activity) -> bool {
    matches!(activity, Activity::EnteringMonitor | Activity::ReenteringMonitor)
        || is_waiting(activity) && vm().contract().agents.waiting_is_contending
}

/// `None` for a virtual thread, in the releases whose usage of a monitor leaves those out.
fn as_user_of_monitors<'t>(t: &'t Thread, thread: &JavaThread) -> Option<Obj<'t>> {
    t.load(&thread.current).filter(|_| !thread.carries_virtual_thread() || !vm().contract().monitors_unmount)
}

/// With the number of its entries.
fn owner_of<'t>(t: &'t Thread, monitor: Obj<'t>, world: &World) -> Option<(Obj<'t>, usize)> {
    let record = world.threads().iter().find(|it| it.held_locks().any(|held| held == monitor.raw()))?;
    [as_user_of_monitors(t, record), t.load(&record.object)].into_iter().flatten().find_map(|thread| {
        let entries = Target::on(t, thread, world.stopped(record))?.entries(t);
        Some((thread, entries.iter().filter(|entry| entry.0 == monitor).count())).filter(|&(_, count)| count > 0)
    })
}

impl<'a> Target<'a> {
    /// The one that it wants or waits on, and so does not own.
    fn awaited_monitor(&self, t: &'a Thread) -> Option<(Obj<'a>, Activity)> {
        match self.place {
            Place::Platform(it) | Place::Mounted(it) => Some((t.load(&it.blocked_on)?, it.details.activity.get())),
            Place::Unmounted(it, _) => Some((it.monitor()?, it.activity)),
            Place::Carrier(_) => None,
        }
    }

    /// Each once, with the depth of the youngest frame that has entered it.
    fn owned_monitors(&self, t: &'a Thread) -> impl Iterator<Item = (Obj<'a>, i32)> {
        let mut seen = FxHashSet::from_iter(self.awaited_monitor(t).map(|(monitor, _)| monitor.address()));
        self.entries(t).into_iter().filter(move |(monitor, _)| seen.insert(monitor.address()))
    }

    /// Each time that it has entered a monitor, by depth.
    fn entries(&self, _: &'a Thread) -> Vec<(Obj<'a>, i32)> {
        let mut by_frame = FxHashMap::<u32, Vec<Ref>>::default();
        for entry in self.lock_entries() {
            by_frame.entry(entry.owner()).or_default().extend(entry.object);
        }
        let mut found = Vec::new();
        for (visible, depth) in self.frames().zip(0..) {
            let taken = by_frame.get(&visible.frame.lock_tag()).cloned().unwrap_or_default();
            let (_, locks) = visible.frame.activations_with_locks(taken).swap_remove(visible.level);
            found.extend(locks.into_iter().filter_map(|lock| match lock {
                HeldLock::Taken(raw) | HeldLock::Eliminated(raw) => Some((raw, depth)),
                HeldLock::ScalarReplaced(_) => None,
            }));
        }
        if self.runner().is_some() {
            found.extend(by_frame.remove(&UNFRAMED).into_iter().flatten().map(|raw| (raw, NO_FRAME)));
        }
        // SAFETY: the references are of a thread that is held still, and the borrowed one reaches no safepoint.
        found.into_iter().map(|(raw, depth)| (unsafe { Obj::from_raw(raw) }, depth)).collect()
    }

    fn lock_entries(&self) -> Vec<Entry> {
        match &self.place {
            Place::Platform(thread) | Place::Carrier(thread) | Place::Mounted(thread) => {
                thread.thaw_all();
                thread.locks.entries().collect()
            }
            Place::Unmounted(_, copy) => copy.as_ref().map(|copy| copy.locks.clone()).unwrap_or_default(),
        }
    }
}
