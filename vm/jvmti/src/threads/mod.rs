//! Threads, their stacks and their monitors.

pub(crate) mod control;
pub(crate) mod groups;
pub(crate) mod monitors;
pub(crate) mod raw_monitors;
pub(crate) mod stacks;
pub(crate) mod state;
pub(crate) mod storage;
mod target;
pub(crate) mod timers;
pub(crate) mod virtual_threads;

pub(crate) use target::{Place, Target, VisibleFrame, live_thread, named_thread, with_target};

use crate::arguments::{Object, Out};
use crate::bridge::Call;
use crate::error::Result;
use crate::events::enabling;
use crate::memory::give_array;
use rjava_runtime::threads::ThreadObject;
use rjava_runtime::{JavaThread, Obj, Thread};

/// The objects of those that are alive, and not hidden from agents.
fn visible_threads<'t>(t: &'t Thread, all: &[&'static JavaThread]) -> impl Iterator<Item = Obj<'t>> {
    let objects = all.iter().filter(|it| it.is_visible_to_agents()).filter_map(|it| t.load(&it.object));
    objects.filter(|&object| JavaThread::of(object).is_some())
}

impl Call {
    /// The usual pair of results, with local references.
    fn give_objects<'t>(
        &self,
        t: &'t Thread,
        (count, array): (Out<i32>, Out<*mut Object>),
        objects: impl IntoIterator<Item = Obj<'t>>,
    ) -> Result {
        give_array(count, array, &Vec::from_iter(objects.into_iter().map(|object| self.local(t, object))))
    }
}

/// Drops what the environments have kept for the current thread, virtual or not, which has had its last event.
pub(crate) fn forget_current(t: &mut Thread) {
    if let Some(id) = t.load(&t.current).map(|thread| ThreadObject(thread).id()) {
        storage::forget_virtual_thread(id);
        enabling::forget_thread(t, id);
    }
}
