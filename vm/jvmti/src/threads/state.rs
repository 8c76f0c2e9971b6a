//! Which threads there are, and what they are doing.

use super::{Place, Target, named_thread, visible_threads};
use crate::arguments::{AnyThread, Object, Out};
use crate::error::Result;
use crate::memory::text_for_agent;
use rjava_runtime::continuations::{VirtualThreads, runner_of};
use rjava_runtime::object::strings;
use rjava_runtime::threads::{StoppedThread, ThreadObject};
use rjava_runtime::{Handle, Obj, Thread, known};
use std::ffi::c_char;
use std::sync::atomic::Ordering::Relaxed;

const NEW: i32 = 0;
const TERMINATED: i32 = 0x2;
/// Alive, and waiting without a timeout.
const CARRYING: i32 = 0x91;
const SUSPENDED: i32 = 0x10_0000;
const INTERRUPTED: i32 = 0x20_0000;
const IN_NATIVE: i32 = 0x40_0000;

const VIRTUAL_PRIORITY: i32 = 5;

/// A `jvmtiThreadInfo`.
#[repr(C)]
struct Info {
    name: *mut c_char,
    priority: i32,
    is_daemon: bool,
    group: Object,
    context_loader: Object,
}

functions! {
    fn GetCurrentThread(env, t; thread: Out<Object>) {
        thread.set(env.local(t, t.load(&t.current)))
    }

    fn GetAllThreads(env, t; count: Out<i32>, threads: Out<*mut Object>) {
        let list = t.thread_list();
        env.give_objects(t, (count, threads), visible_threads(t, list.threads()))
    }

    fn GetThreadState(_env, t; thread: Option<AnyThread>, state: Out<i32>) {
        let (thread, list) = (named_thread(t, thread)?, t.thread_list());
        let object = thread.get(t);
        let on = |runner: StoppedThread<'_>| Target::on(t, object, runner).map(|target| target.state());
        let of_runner = runner_of(t, list.threads(), object).and_then(|runner| list.handshake(t, runner, on));
        // Without its frames, an unmounted thread is not worth a pause.
        let of_unmounted = || {
            let place = Place::Unmounted(VirtualThreads::find(t)?.unmounted(object)?, None);
            Some(Target { object, place, is_current: false }.state())
        };
        state.set(of_runner.or_else(of_unmounted).unwrap_or_else(|| state_outside_life(object)))
    }

    fn GetThreadInfo(env, t; thread: Option<AnyThread>, info: Out<Info>) {
        let thread = named_thread(t, thread)?;
        let loader = t.field_offset(known().thread.class, "contextClassLoader")?;
        let group = group_of(t, thread)?;
        let object = ThreadObject(thread.get(t));
        let name = object.0.reference(known().thread.name).map(strings::to_mutf8).unwrap_or_default();
        info.set(Info {
            name: text_for_agent(&name)?,
            priority: if object.is_virtual() { VIRTUAL_PRIORITY } else { object.priority() },
            is_daemon: object.is_virtual() || object.is_daemon(),
            group: env.local(t, group.map(|group| group.get(t))),
            context_loader: env.local(t, object.0.reference(loader)),
        })
    }
}

impl Target<'_> {
    /// As `GetThreadState` gives it.
    pub(super) fn state(&self) -> i32 {
        let activity = match self.place {
            Place::Platform(thread) | Place::Mounted(thread) => thread.details.activity.get().status(),
            Place::Carrier(_) => CARRYING,
            Place::Unmounted(thread, _) => thread.activity.status(),
        };
        let flag = |is_set, bit| if is_set { bit } else { 0 };
        activity
            | flag(self.is_suspended(), SUSPENDED)
            | flag(self.object.read(known().thread.interrupted), INTERRUPTED)
            | flag(self.runner().is_some_and(runs_native_code), IN_NATIVE)
    }
}

fn runs_native_code(thread: StoppedThread<'_>) -> bool {
    let details = &thread.details;
    details.in_native.get() && !details.awaits_raw_monitor.load(Relaxed) && !thread.has_stopped_for_suspension()
}

/// Of a thread that was not alive a moment ago.
pub(super) fn state_outside_life(thread: Obj<'_>) -> i32 {
    if ThreadObject(thread).has_ended() { TERMINATED } else { NEW }
}

fn group_of(t: &mut Thread, thread: Handle) -> Result<Option<Handle>> {
    let object = ThreadObject(thread.get(t));
    if object.has_ended() {
        return Ok(None);
    }
    if !object.is_virtual() {
        return Ok(object.group().map(|group| t.handle(group)));
    }
    // Running no Java code, such as `getThreadGroup`, keeps events out of a debugger's own calls.
    let constants = t.boot_class("java/lang/Thread$Constants")?;
    constants.initialize(t)?;
    let group = t.field_offset(constants, "VTHREAD_GROUP")?;
    Ok(constants.handle(t).field(t, group))
}
