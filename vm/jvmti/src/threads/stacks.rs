//! Stack traces.

use super::state::state_outside_life;
use super::{Target, VisibleFrame, visible_threads, with_target};
use crate::arguments::{AnyThread, Argument, Array, Object, Out};
use crate::bridge::Call;
use crate::error::{Error, Result, require};
use crate::ids::{MethodId, method_id};
use crate::memory::allocate;
use rjava_runtime::threads::World;
use rjava_runtime::{Obj, Thread};

/// A `jvmtiFrameInfo`.
#[repr(C)]
#[derive(Clone, Copy)]
struct FrameInfo {
    method: MethodId,
    location: i64,
}

/// A `jvmtiStackInfo`.
#[repr(C)]
struct StackInfo {
    thread: Object,
    state: i32,
    frames: *mut FrameInfo,
    frame_count: i32,
}

functions! {
    fn GetFrameCount(_env, t; thread: Option<AnyThread>, count: Out<i32>) {
        with_target(t, thread, |_, target| count.set(target.frames().count() as i32))
    }

    fn GetFrameLocation(_env, t; thread: Option<AnyThread>, depth: i32, method: Out<MethodId>, location: Out<i64>) {
        let frame = with_target(t, thread, |_, target| target.frame_at(depth).map(FrameInfo::from))?;
        method.set(frame.method)?;
        location.set(frame.location)
    }

    fn GetStackTrace(_env, t; thread: Option<AnyThread>, start: i32, most: i32, buffer: Out<FrameInfo>, count: Out<i32>) {
        let most = usize::try_from(most).map_err(|_| Error::IllegalArgument)?;
        with_target(t, thread, |_, target| {
            let skipped = match usize::try_from(start) {
                Ok(depth) => Some(depth),
                Err(_) => target.frames().count().checked_sub(start.unsigned_abs() as usize),
            };
            let mut frames = target.frames().skip(skipped.ok_or(Error::IllegalArgument)?).peekable();
            require(start == 0 || frames.peek().is_some(), Error::IllegalArgument)?;
            let mut written = 0;
            for frame in frames.take(most) {
                // SAFETY: the agent passes room for that many.
                unsafe { buffer.at(written) }.set(frame.into())?;
                written += 1;
            }
            count.set(written as i32)
        })
    }

    fn GetAllStackTraces(env, t; most: i32, stacks: Out<*mut StackInfo>, count: Out<i32>) {
        let most = usize::try_from(most).map_err(|_| Error::IllegalArgument)?;
        let world = t.stop_the_world("GetAllStackTraces");
        let all: Vec<_> = visible_threads(t, world.threads()).map(|it| Trace::in_pause(t, it, &world, most)).collect();
        drop(world);
        stacks.set(pack(env, t, &all)?)?;
        count.set(all.len() as i32)
    }

    fn GetThreadListStackTraces(env, t; count: i32, threads: Array<Object>, most: i32, stacks: Out<*mut StackInfo>) {
        let threads = threads.with_length(count)?;
        let most = usize::try_from(most).map_err(|_| Error::IllegalArgument)?;
        // SAFETY: the agent passes references.
        let threads = threads.iter().map(|&it| unsafe { AnyThread::from_c(t, it) }).collect::<Result<Vec<_>>>()?;
        if let [only] = threads[..] {
            match with_target(t, Some(only), |t, target| pack(env, t, &[Trace::of(target, most)])) {
                Err(Error::ThreadNotAlive) => {}
                packed => return stacks.set(packed?),
            }
        }
        let world = t.stop_the_world("GetThreadListStackTraces");
        let all: Vec<_> = threads.iter().map(|it| Trace::in_pause(t, it.0.get(t), &world, most)).collect();
        drop(world);
        stacks.set(pack(env, t, &all)?)
    }
}

impl From<VisibleFrame> for FrameInfo {
    fn from(VisibleFrame { activation, .. }: VisibleFrame) -> FrameInfo {
        let location = if activation.method.access.is_native() { -1 } else { activation.bci.into() };
        FrameInfo { method: method_id(activation.method), location }
    }
}

struct Trace<'t> {
    thread: Obj<'t>,
    state: i32,
    frames: Vec<FrameInfo>,
}

impl<'t> Trace<'t> {
    fn of(target: &Target<'t>, most: usize) -> Trace<'t> {
        let frames = target.frames().take(most).map(FrameInfo::from).collect();
        Trace { thread: target.object, state: target.state(), frames }
    }

    fn in_pause(t: &'t Thread, thread: Obj<'t>, world: &World, most: usize) -> Trace<'t> {
        let Some(target) = Target::in_pause(t, thread, world) else {
            return Trace { thread, state: state_outside_life(thread), frames: Vec::new() };
        };
        let Trace { state, frames, .. } = Trace::of(&target, most);
        Trace { thread, state, frames }
    }
}

/// One allocation, as the agent frees only one: a record for each thread, and then the frames.
fn pack(env: &Call, t: &Thread, traces: &[Trace<'_>]) -> Result<*mut StackInfo> {
    let bytes = traces.iter().map(|trace| size_of::<StackInfo>() + size_of_val(&trace.frames[..])).sum();
    let records = allocate(bytes)?.cast::<StackInfo>();
    let mut frames = records.wrapping_add(traces.len()).cast::<FrameInfo>();
    for (index, trace) in traces.iter().enumerate() {
        let (thread, count) = (env.local(t, trace.thread), trace.frames.len());
        // SAFETY: the memory is new, and has room for all of them.
        unsafe {
            records.add(index).write(StackInfo { thread, state: trace.state, frames, frame_count: count as i32 });
            frames.copy_from_nonoverlapping(trace.frames.as_ptr(), count);
        }
        frames = frames.wrapping_add(count);
    }
    Ok(records)
}
