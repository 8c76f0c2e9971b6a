//! Clocks, and the number of processors.

use super::named_thread;
use crate::arguments::{AnyThread, Out};
use crate::error::{Error, Result, require};
use rjava_runtime::threads::ThreadObject;
use rjava_runtime::{JavaThread, Thread, boot, clock, vm};

/// A `jvmtiTimerInfo`.
#[repr(C)]
struct Info {
    max_value: u64,
    may_skip_forward: bool,
    may_skip_backward: bool,
    kind: i32,
    reserved: [i64; 2],
}

const PROCESSOR_TIME: Info =
    Info { max_value: u64::MAX, may_skip_forward: false, may_skip_backward: false, kind: 31, reserved: [0; 2] };
const ELAPSED_TIME: Info = Info { kind: 32, ..PROCESSOR_TIME };

functions! {
    fn GetCurrentThreadCpuTimerInfo(_env; info: Out<Info>) {
        info.set(PROCESSOR_TIME)
    }

    fn GetCurrentThreadCpuTime(_env, t; nanoseconds: Out<i64>) {
        nanoseconds.set(own_processor_time(t)?)
    }

    fn GetThreadCpuTimerInfo(_env; info: Out<Info>) {
        info.set(PROCESSOR_TIME)
    }

    fn GetThreadCpuTime(_env, t; thread: Option<AnyThread>, nanoseconds: Out<i64>) {
        if thread.is_none() {
            return nanoseconds.set(own_processor_time(t)?);
        }
        let (thread, _list) = (named_thread(t, thread)?, t.thread_list());
        require(!ThreadObject(thread.get(t)).is_virtual(), Error::UnsupportedOperation)?;
        nanoseconds.set(processor_time(JavaThread::of(thread.get(t)).ok_or(Error::ThreadNotAlive)?)?)
    }

    fn GetTimerInfo(_env; info: Out<Info>) {
        info.set(ELAPSED_TIME)
    }

    fn GetTime(_env; nanoseconds: Out<i64>) {
        nanoseconds.set(clock::nano_time())
    }

    fn GetAvailableProcessors(_env; count: Out<i32>) {
        count.set(boot::available_processors(&vm().options) as i32)
    }
}

fn own_processor_time(t: &Thread) -> Result<i64> {
    require(!t.carries_virtual_thread(), Error::UnsupportedOperation)?;
    processor_time(t)
}

fn processor_time(thread: &JavaThread) -> Result<i64> {
    thread.cpu_time().map(|time| time.as_nanos() as i64).ok_or(Error::ThreadNotAlive)
}
