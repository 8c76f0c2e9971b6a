//! Starting, suspending, stopping and interrupting threads.

use super::{Place, live_thread, named_thread, with_target};
use crate::arguments::{AnyThread, Argument, Array, Object, Out};
use crate::bridge::code_of;
use crate::error::{Error, Result, require};
use crate::events::run_agent;
use rjava_runtime::threads::{ThreadList, ThreadObject};
use rjava_runtime::{Exception, Handle, JavaThread, Thread, known};

const PRIORITIES: std::ops::RangeInclusive<i32> = 1..=10;

/// A thread whose suspension has changed.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    /// The address of its record.
    Platform(usize),
    Virtual(i64),
}

functions! {
    fn SuspendThread(_env, t; thread: Option<AnyThread>) {
        let (thread, list) = (named_thread(t, thread)?, t.thread_list());
        let suspended = set_suspended(t, &list, thread, true)?;
        drop(list);
        await_suspension(t, [suspended]);
        require_alive(t, thread)
    }

    fn ResumeThread(_env, t; thread: AnyThread) {
        let list = t.thread_list();
        set_suspended(t, &list, thread.0, false).map(drop)
    }

    fn SuspendThreadList(_env, t; count: i32, threads: Array<Object>, results: Option<Out<i32>>) {
        set_each_suspended(t, threads.with_length(count)?, true, results)
    }

    fn ResumeThreadList(_env, t; count: i32, threads: Array<Object>, results: Option<Out<i32>>) {
        set_each_suspended(t, threads.with_length(count)?, false, results)
    }

    fn SuspendAllVirtualThreads(_env, t; count: i32, exceptions: Array<Object>) {
        set_all_virtual_suspended(t, count, exceptions, true)?;
        t.await_suspension(|carrier| carrier.details.mount.thread_id().is_some());
        Ok(())
    }

    fn ResumeAllVirtualThreads(_env, t; count: i32, exceptions: Array<Object>) {
        set_all_virtual_suspended(t, count, exceptions, false)
    }

    fn StopThread(_env, t; thread: AnyThread, exception: Option<Handle>) {
        let exception = exception.ok_or(Error::NullPointer)?;
        require(exception.class(t).is_subtype_of(known().throwable.class), Error::InvalidObject)?;
        with_target(t, Some(thread), |t, target| {
            require(!target.is_virtual() || target.is_current || target.is_suspended(), Error::ThreadNotSuspended)?;
            match target.place {
                Place::Platform(runner) | Place::Mounted(runner) => runner.throw_later(exception.get(t)),
                Place::Carrier(_) | Place::Unmounted(..) => return Err(Error::OpaqueFrame),
            }
            Ok(())
        })
    }

    fn InterruptThread(_env, t; thread: AnyThread) {
        let thread = live_thread(t, Some(thread))?;
        if ThreadObject(thread.get(t)).is_virtual() {
            // Only the library can schedule it.
            t.call_virtual(thread, "interrupt", "()V", &[])?;
            return Ok(());
        }
        let _list = t.thread_list();
        let record = JavaThread::of(thread.get(t)).ok_or(Error::ThreadNotAlive)?;
        thread.write(t, known().thread.interrupted, true);
        record.interrupt();
        Ok(())
    }

    fn RunAgentThread(env, t; thread: AnyThread, function: usize, argument: usize, priority: i32) {
        let object = ThreadObject(thread.0.get(t));
        require(function != 0, Error::NullPointer)?;
        require(!object.is_virtual(), Error::UnsupportedOperation)?;
        require(PRIORITIES.contains(&priority), Error::InvalidPriority)?;
        let env = env.address();
        let started = t.start_for_agent(thread.0, priority, move |t| {
            // SAFETY: the agent has passed a `jvmtiStartFunction`.
            let function = unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(usize, usize, usize)>(function) };
            let jni = t.address();
            // SAFETY: it takes the two environments and its argument.
            run_agent(t, |t| t.natively(|| unsafe { function(env, jni, argument) }));
            Ok(())
        });
        require(!t.is_pending(Exception::IllegalThreadState), Error::InvalidThread)?;
        Ok(started?)
    }
}

fn set_suspended(t: &Thread, list: &ThreadList, thread: Handle, suspended: bool) -> Result<Subject> {
    let object = ThreadObject(thread.get(t));
    require_alive(t, thread)?;
    let (subject, has_changed) = if object.is_virtual() {
        (Subject::Virtual(object.id()), list.change_virtual_suspensions(|all| all.set(object.id(), suspended)))
    } else {
        let record = JavaThread::of(object.0).ok_or(Error::ThreadNotAlive)?;
        (Subject::Platform(record.address()), record.set_suspended(suspended))
    };
    require(has_changed, if suspended { Error::ThreadSuspended } else { Error::ThreadNotSuspended }).map(|()| subject)
}

fn set_each_suspended(t: &mut Thread, threads: &[Object], suspended: bool, results: Option<Out<i32>>) -> Result {
    let (results, list) = (results.ok_or(Error::NullPointer)?, t.thread_list());
    let mut subjects = Vec::new();
    let mut change = |&thread: &Object| {
        // SAFETY: the agent passes references.
        let AnyThread(thread) = unsafe { AnyThread::from_c(t, thread) }?;
        subjects.push(set_suspended(t, &list, thread, suspended)?);
        Ok(thread)
    };
    let outcomes: Vec<Result<Handle>> = threads.iter().map(&mut change).collect();
    drop(list);
    if suspended {
        await_suspension(t, subjects);
    }
    for (index, outcome) in outcomes.into_iter().enumerate() {
        let outcome = outcome.and_then(|thread| if suspended { require_alive(t, thread) } else { Ok(()) });
        // SAFETY: the agent passes room for a result for each thread.
        unsafe { results.at(index) }.set(code_of(outcome))?;
    }
    Ok(())
}

/// A thread that is asked to suspend itself may be past the last place where it would.
fn require_alive(t: &Thread, thread: Handle) -> Result {
    require(ThreadObject(thread.get(t)).is_alive(), Error::ThreadNotAlive)
}

fn set_all_virtual_suspended(t: &mut Thread, count: i32, exceptions: Array<Object>, suspended: bool) -> Result {
    let mut unchanged = Vec::new();
    for &thread in if count == 0 { &[] } else { exceptions.with_length(count)? } {
        // SAFETY: the agent passes references.
        let thread = ThreadObject(unsafe { AnyThread::from_c(t, thread) }?.0.get(t));
        require(thread.is_virtual(), Error::InvalidThread)?;
        unchanged.push(thread.id());
    }
    t.thread_list().change_virtual_suspensions(|all| all.set_all(suspended, &unchanged));
    Ok(())
}

fn await_suspension(t: &mut Thread, subjects: impl IntoIterator<Item = Subject>) {
    let subjects = rustc_hash::FxHashSet::from_iter(subjects);
    t.await_suspension(|other| {
        subjects.contains(&other.details.mount.thread_id().map_or(Subject::Platform(other.address()), Subject::Virtual))
    });
}
