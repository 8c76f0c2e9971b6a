//! What each thread is doing at one instant, in the runtime's own terms.
//!
//! Taking it is all that needs the pause. It borrows the calling thread, so that no collection can move its objects or
//! unload its methods, and can be turned into a dump or into `ThreadInfo`s once the world runs again.

use rjava_heap::Ref;
use rjava_runtime::continuations::{Unmounted, VirtualThreads};
use rjava_runtime::execution::frames::{HeldLock, frames};
use rjava_runtime::execution::{Activation, Frame};
use rjava_runtime::threads::lock_stack::Entry;
use rjava_runtime::threads::{Activity, StoppedThread, ThreadObject, World};
use rjava_runtime::{Class, FieldOffset, JavaThread, Obj, Thread, known, vm};
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::{Duration, Instant};

pub use attach_protocol::dump::Tier;

pub struct ThreadSnapshot<'t> {
    /// May be another thread's by the time that the pause is over.
    pub record: &'static JavaThread,
    /// Its `java.lang.Thread`.
    pub object: Obj<'t>,
    /// The virtual thread that it carries.
    pub mounted: Option<Obj<'t>>,
    /// How many of the innermost frames are that thread's.
    pub mounted_frames: usize,
    pub kernel_id: i32,
    pub is_hidden: bool,
    pub is_in_native: bool,
    pub activity: Activity,
    /// How long it has been blocked or waiting.
    pub activity_time: Option<Duration>,
    pub age: Duration,
    pub allocated_bytes: u64,
    pub defined_classes: u64,
    /// The monitor that it wants or waits on, or what it is parked for.
    pub blocker: Option<Obj<'t>>,
    /// The `java.lang.Thread` that owns the blocker, or that initializes the class which it awaits.
    pub blocked_by: Option<Obj<'t>>,
    /// The base of its youngest frame.
    pub stack_top: Option<usize>,
    /// Innermost first.
    pub frames: Vec<FrameSnapshot<'t>>,
}

/// A virtual thread that has no carrier.
pub struct UnmountedSnapshot<'t> {
    pub thread: Unmounted<'t>,
    pub blocked_by: Option<Obj<'t>>,
    pub frames: Vec<FrameSnapshot<'t>>,
}

pub struct Everyone<'t> {
    pub platform: Vec<ThreadSnapshot<'t>>,
    pub unmounted: Vec<UnmountedSnapshot<'t>>,
    /// The number of unmounted threads beyond the limit.
    pub omitted: usize,
}

pub struct FrameSnapshot<'t> {
    pub activation: Activation,
    pub tier: Tier,
    /// The monitors that it has entered, innermost first, even one that `wait` has released.
    pub monitors: Vec<Monitor<'t>>,
}

#[derive(Clone, Copy)]
pub enum Monitor<'t> {
    Locked(Obj<'t>),
    Eliminated(Obj<'t>),
    ScalarReplaced(&'static Class),
}

impl ThreadSnapshot<'_> {
    /// A carrier as the library sees it: waiting for the virtual thread that it carries, and with its own frames alone.
    pub fn without_mounted_thread(mut self) -> Self {
        if self.mounted.is_some() {
            self.frames.drain(..std::mem::take(&mut self.mounted_frames));
            (self.blocker, self.blocked_by) = (self.mounted, self.mounted);
            (self.activity, self.is_in_native) = (Activity::Parked { timed: false }, false);
        }
        self
    }
}

/// The threads that `wanted` picks by their `java.lang.Thread`, oldest first, with at most `depth` frames each,
/// and as many of a mounted thread.
pub fn threads<'t>(
    t: &'t Thread,
    world: &World,
    depth: usize,
    wanted: impl Fn(Obj<'t>) -> bool,
) -> Vec<ThreadSnapshot<'t>> {
    platform_threads(t, world, depth, &Owners::new(t, world, &[]), wanted)
}

/// With the unmounted virtual threads, for which it walks the heap. Past `limit` of those, only the ones that hold up
/// another thread are kept, so that no deadlock is missed.
pub fn everyone<'t>(t: &'t Thread, world: &World, depth: usize, limit: usize) -> Everyone<'t> {
    let mounted: FxHashSet<_> = world.threads().iter().filter_map(|it| Some(mounted_on(t, it)?.address())).collect();
    let mut all = Vec::new();
    if let Some(reader) = VirtualThreads::find(t) {
        let is_unmounted = |thread: &Unmounted<'_>| !mounted.contains(&thread.object.address());
        world.for_each_object(t, |object| all.extend(reader.unmounted(object).filter(is_unmounted)));
    }
    all.sort_by_cached_key(|thread| ThreadObject(thread.object).id());
    let owners = Owners::new(t, world, &all);
    let platform = platform_threads(t, world, depth, &owners, |_| true);
    let owner_for = |thread: &Unmounted<'t>| owners.of(t, thread.activity, thread.blocker);
    let awaited = all.iter().map(owner_for).chain(platform.iter().map(|thread| thread.blocked_by));
    let awaited: FxHashSet<_> = awaited.flatten().map(Obj::address).collect();
    let kept = all.iter().enumerate().filter(|(index, it)| *index < limit || awaited.contains(&it.object.address()));
    let capture = |(_, thread): (usize, &Unmounted<'t>)| UnmountedSnapshot {
        thread: *thread,
        blocked_by: owner_for(thread),
        frames: unmounted_stack(t, *thread, depth),
    };
    let unmounted: Vec<_> = kept.map(capture).collect();
    Everyone { platform, omitted: all.len() - unmounted.len(), unmounted }
}

fn platform_threads<'t>(
    t: &'t Thread,
    world: &World,
    depth: usize,
    owners: &Owners<'t>,
    wanted: impl Fn(Obj<'t>) -> bool,
) -> Vec<ThreadSnapshot<'t>> {
    let capture = |record: &'static JavaThread| {
        t.load(&record.object).filter(|object| wanted(*object))?;
        let thread = platform_thread(t, world.stopped(record), depth)?;
        Some(ThreadSnapshot { blocked_by: owners.of(t, thread.activity, thread.blocker), ..thread })
    };
    world.threads().iter().copied().filter_map(capture).collect()
}

/// Without `blocked_by`, which takes a look at every thread. `None` if it has no `java.lang.Thread`.
pub fn platform_thread<'t>(t: &'t Thread, thread: StoppedThread<'_>, depth: usize) -> Option<ThreadSnapshot<'t>> {
    let record = thread.record();
    let (object, mounted, details) = (t.load(&record.object)?, mounted_on(t, record), &record.details);
    let activity = details.activity.get();
    let blocker = match activity {
        Activity::Parked { .. } => mounted.unwrap_or(object).reference(known().thread.park_blocker),
        Activity::EnteringMonitor | Activity::ReenteringMonitor | Activity::Waiting { .. } => {
            t.load(&record.blocked_on)
        }
        _ => None,
    };
    record.thaw_all();
    let (locks, mounted_count) = (Vec::from_iter(record.locks.entries()), record.virtual_frame_count());
    let mut all_frames = stack(t, frames(record).take(mounted_count), &locks, depth);
    let mounted_frames = all_frames.len();
    all_frames.extend(stack(t, frames(record).skip(mounted_count), &locks, depth));
    // One reading for both times: tools compare their growth to tell one long wait from many short ones.
    let now = Instant::now();
    Some(ThreadSnapshot {
        record,
        object,
        mounted,
        mounted_frames,
        kernel_id: record.kernel_id(),
        is_hidden: details.is_hidden.get(),
        is_in_native: details.in_native.get(),
        activity,
        activity_time: details.activity_since.get().map(|since| now - since),
        age: details.started.get().map_or(Duration::ZERO, |started| now - started),
        allocated_bytes: record.allocated_bytes(),
        defined_classes: details.defined_classes.load(std::sync::atomic::Ordering::Relaxed),
        blocker,
        blocked_by: None,
        stack_top: frames(record).next().map(|frame| frame.base()),
        frames: all_frames,
    })
}

/// While a virtual thread is being mounted or unmounted, it is the current thread but its frames are elsewhere.
pub fn mounted_on<'t>(t: &'t Thread, record: &JavaThread) -> Option<Obj<'t>> {
    t.load(&record.current).filter(|_| record.virtual_frame_count() > 0)
}

pub fn unmounted_stack<'t>(t: &'t Thread, thread: Unmounted<'t>, depth: usize) -> Vec<FrameSnapshot<'t>> {
    thread.stack().map_or(Vec::new(), |copy| stack(t, copy.frames(), &copy.locks, depth))
}

/// The exclusively owned `java.util.concurrent` locks, by the address of the owning `java.lang.Thread`. Walks the heap.
pub fn owned_synchronizers<'t>(t: &'t Thread, world: &World) -> FxHashMap<usize, Vec<Obj<'t>>> {
    let mut owned = FxHashMap::<usize, Vec<Obj<'t>>>::default();
    if let Some(synchronizer) = ownable_synchronizer() {
        world.for_each_object(t, |object| {
            if let Some(owner) = owner_of(object, synchronizer) {
                owned.entry(owner.address()).or_default().push(object);
            }
        });
    }
    owned
}

fn stack<'t>(
    t: &'t Thread,
    frames: impl Iterator<Item = Frame>,
    locks: &[Entry],
    limit: usize,
) -> Vec<FrameSnapshot<'t>> {
    let mut by_frame = FxHashMap::<u32, Vec<Ref>>::default();
    for entry in locks {
        by_frame.entry(entry.owner()).or_default().extend(entry.object);
    }
    let all = frames.flat_map(move |frame| {
        let activations = frame.activations_with_locks(by_frame.remove(&frame.lock_tag()).unwrap_or_default());
        let outermost = activations.len().saturating_sub(1);
        activations.into_iter().enumerate().map(move |(depth, (activation, locks))| {
            let tier = match frame.code() {
                _ if activation.method.access.is_native() => Tier::Native,
                None => Tier::Interpreter,
                Some(_) if depth < outermost => Tier::Inlined,
                Some(code) if code.is_optimized() => Tier::Optimized,
                Some(_) => Tier::Baseline,
            };
            let monitors = locks.into_iter().rev().map(|lock| match lock {
                HeldLock::Taken(raw) => Monitor::Locked(rooted(t, raw)),
                HeldLock::Eliminated(raw) => Monitor::Eliminated(rooted(t, raw)),
                HeldLock::ScalarReplaced(class) => Monitor::ScalarReplaced(class),
            });
            FrameSnapshot { activation, tier, monitors: monitors.collect() }
        })
    });
    all.take(limit).collect()
}

/// For a reference that was read from a stopped thread.
fn rooted(_: &Thread, raw: Ref) -> Obj<'_> {
    // SAFETY: the reference is current, and stays so until the borrowed thread reaches a safepoint.
    unsafe { Obj::from_raw(raw) }
}

struct Owners<'t> {
    /// By the address of the locked object.
    monitors: FxHashMap<usize, Obj<'t>>,
    synchronizer: Option<OwnableSynchronizer>,
}

impl<'t> Owners<'t> {
    fn new(t: &'t Thread, world: &World, unmounted: &[Unmounted<'t>]) -> Owners<'t> {
        let mut monitors = FxHashMap::default();
        for record in world.threads() {
            let Some(thread) = t.load(&record.object) else { continue };
            monitors.extend(record.held_locks().map(|object| (object.address(), thread)));
        }
        for thread in unmounted {
            monitors.extend(thread.held_locks().map(|object| (object.address(), thread.object)));
        }
        Owners { monitors, synchronizer: ownable_synchronizer() }
    }

    fn of(&self, t: &'t Thread, activity: Activity, blocker: Option<Obj<'t>>) -> Option<Obj<'t>> {
        match activity {
            Activity::AwaitingClassInit(class) => t.load(&class.initializing_thread()?.object),
            Activity::Parked { .. } => owner_of(blocker?, self.synchronizer?),
            _ => self.monitors.get(&blocker?.address()).copied(),
        }
    }
}

/// The class, and its field for the owner.
type OwnableSynchronizer = (&'static Class, FieldOffset);

/// `None` if it is not loaded, and so has no instances.
fn ownable_synchronizer() -> Option<OwnableSynchronizer> {
    let class = vm().boot_loader.find(b"java/util/concurrent/locks/AbstractOwnableSynchronizer")?;
    Some((class, class.declared_field(b"exclusiveOwnerThread", b"Ljava/lang/Thread;")?.typed()?))
}

fn owner_of(object: Obj<'_>, (class, owner): OwnableSynchronizer) -> Option<Obj<'_>> {
    object.is_instance_of(class).then(|| object.reference(owner))?
}
