//! The thread that a function is about, held still, with the frames that agents see.
//!
//! A carrier and the virtual thread that it carries are two targets, which share one stack.

use super::virtual_threads::is_plumbing;
use crate::arguments::AnyThread;
use crate::error::{Error, Result, require};
use rjava_runtime::continuations::{FrozenCopy, Unmounted, VirtualThreads, runner_of};
use rjava_runtime::execution::frames::frames;
use rjava_runtime::execution::{Activation, Frame};
use rjava_runtime::threads::suspension::is_virtual_thread_suspended;
use rjava_runtime::threads::{StoppedThread, ThreadObject, World};
use rjava_runtime::{Handle, JavaThread, Obj, Thread};

pub(crate) struct Target<'a> {
    /// Its `java.lang.Thread`.
    pub object: Obj<'a>,
    pub place: Place<'a>,
    /// It is the one that has called the function.
    pub is_current: bool,
}

pub(crate) enum Place<'a> {
    Platform(StoppedThread<'a>),
    /// A platform thread whose youngest frames are a virtual thread's.
    Carrier(StoppedThread<'a>),
    /// A virtual thread, on this carrier.
    Mounted(StoppedThread<'a>),
    /// The frames are a copy, so writing to them changes nothing. There are none before the thread has first run.
    Unmounted(Unmounted<'a>, Option<FrozenCopy<'a>>),
}

/// What agents call a frame: one activation of a machine frame.
#[derive(Clone, Copy)]
pub(crate) struct VisibleFrame {
    pub frame: Frame,
    /// How many levels out from the machine frame's innermost activation it is.
    pub level: usize,
    pub activation: Activation,
}

/// The thread that an argument names, which is the current one, virtual or not, if it is null.
pub(crate) fn named_thread(t: &Thread, thread: Option<AnyThread>) -> Result<Handle> {
    let current = || t.load(&t.current).map(|current| t.handle(current));
    thread.map(|thread| thread.0).or_else(current).ok_or(Error::InvalidThread)
}

/// The same for a thread that must be alive. It may end at any moment.
pub(crate) fn live_thread(t: &Thread, thread: Option<AnyThread>) -> Result<Handle> {
    let thread = named_thread(t, thread)?;
    require(ThreadObject(thread.get(t)).is_alive(), Error::ThreadNotAlive).map(|()| thread)
}

/// Runs `action` while the thread is stopped, or is the caller. It must reach no safepoint.
pub(crate) fn with_target<R>(
    t: &mut Thread,
    thread: Option<AnyThread>,
    action: impl FnOnce(&Thread, &Target<'_>) -> Result<R>,
) -> Result<R> {
    let thread = live_thread(t, thread)?;
    if let Some(target) = Target::on(t, thread.get(t), t.as_stopped()) {
        return action(t, &target);
    }
    let list = t.thread_list();
    let (object, mut action) = (thread.get(t), Some(action));
    let mut run = |target: Target<'_>| action.take().expect("one target")(t, &target);
    if let Some(runner) = runner_of(t, list.threads(), object)
        && let Some(result) = list.handshake(t, runner, |runner| Target::on(t, object, runner).map(&mut run))
    {
        return result;
    }
    require(ThreadObject(object).is_virtual(), Error::ThreadNotAlive)?;
    // Only a pause keeps every carrier from mounting it.
    let world = list.stop(t, "GetStackTrace");
    run(Target::in_pause(t, object, &world).ok_or(Error::ThreadNotAlive)?)
}

impl<'a> Target<'a> {
    /// `None` if the thread is not alive.
    pub(crate) fn in_pause(t: &'a Thread, object: Obj<'a>, world: &'a World) -> Option<Target<'a>> {
        if !ThreadObject(object).is_virtual() {
            return Target::on(t, object, world.stopped(JavaThread::of(object)?));
        }
        let mounted = world.threads().iter().find_map(|carrier| Target::on(t, object, world.stopped(carrier)));
        mounted.or_else(|| {
            let unmounted = VirtualThreads::find(t)?.unmounted(object)?;
            Some(Target { object, place: Place::Unmounted(unmounted, unmounted.stack()), is_current: false })
        })
    }

    /// `None` unless the thread is that one, or has its frames there.
    pub(crate) fn on(t: &'a Thread, object: Obj<'a>, runner: StoppedThread<'a>) -> Option<Target<'a>> {
        let place = if t.load(&runner.object) == Some(object) {
            JavaThread::of(object)?;
            if runner.virtual_frame_count() > 0 { Place::Carrier(runner) } else { Place::Platform(runner) }
        } else if runner.carries(t, object) && runner.virtual_frame_count() > 0 {
            Place::Mounted(runner)
        } else {
            return None;
        };
        let is_current = std::ptr::eq(runner.record(), t.record()) && !matches!(place, Place::Carrier(_));
        Some(Target { object, place, is_current })
    }

    /// What `Thread.getId` returns. It follows a virtual thread from carrier to carrier.
    pub(crate) fn id(&self) -> i64 {
        ThreadObject(self.object).id()
    }

    /// The kernel thread whose youngest frames are the target's.
    pub(crate) fn runner(&self) -> Option<StoppedThread<'a>> {
        match self.place {
            Place::Platform(runner) | Place::Mounted(runner) => Some(runner),
            Place::Carrier(_) | Place::Unmounted(..) => None,
        }
    }

    pub(crate) fn is_virtual(&self) -> bool {
        matches!(self.place, Place::Mounted(_) | Place::Unmounted(..))
    }

    pub(crate) fn is_suspended(&self) -> bool {
        match self.place {
            Place::Platform(thread) | Place::Carrier(thread) => thread.is_suspended(),
            Place::Mounted(_) | Place::Unmounted(..) => is_virtual_thread_suspended(self.id()),
        }
    }

    /// Youngest first, with those that agents do not see.
    pub(crate) fn machine_frames(&self) -> Box<dyn Iterator<Item = Frame> + '_> {
        match &self.place {
            Place::Platform(thread) => Box::new(frames(thread)),
            Place::Carrier(thread) => Box::new(frames(thread).skip(thread.virtual_frame_count())),
            Place::Mounted(carrier) => Box::new(frames(carrier).take(carrier.virtual_frame_count())),
            Place::Unmounted(_, copy) => Box::new(copy.iter().flat_map(FrozenCopy::frames)),
        }
    }

    /// From depth 0 on.
    pub(crate) fn frames(&self) -> impl Iterator<Item = VisibleFrame> {
        let all = self.machine_frames().flat_map(|frame| {
            frame.activations().enumerate().map(move |(level, activation)| VisibleFrame { frame, level, activation })
        });
        all.filter(|it| it.activation.method.linker.is_none() && !it.activation.method.access.is_abstract())
            .skip_while(|it| is_plumbing(it.activation.method))
    }

    pub(crate) fn frame_at(&self, depth: i32) -> Result<VisibleFrame> {
        self.frames().nth(usize::try_from(depth).map_err(|_| Error::IllegalArgument)?).ok_or(Error::NoMoreFrames)
    }
}
