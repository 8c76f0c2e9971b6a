//! Tags, and telling agents of tagged objects that have died.
//!
//! A collection only notes the tags that it frees. Debuggers use JNI in their `ObjectFree` callbacks, so the service
//! thread sends them afterwards, unless another thread needs them to have arrived and so does it first.

use crate::arguments::{Array, Object, Out};
use crate::environment::{Environment, environments};
use crate::error::{Error, require};
use crate::events::EventType::ObjectFree;
use crate::events::{deferred, send_plainly, send_to};
use crate::memory::copy_for_agent;
use rjava_heap::Slot;
use rjava_locks::{Condvar, Mutex, rank};
use rjava_runtime::gc::{self, WeakMap};
use rjava_runtime::{Handle, Obj, Thread, vm};
use rustc_hash::FxHashSet;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// Those of one environment. Zero stands for none.
#[derive(Default)]
pub(crate) struct Tags {
    map: Mutex<rank::Leaf, WeakMap<i64>>,
    freed: Mutex<rank::Leaf, Freed>,
    sender_finished: Condvar,
}

#[derive(Default)]
struct Freed {
    unsent: Vec<i64>,
    /// The threads that have taken some, and are still sending them.
    senders: Vec<usize>,
}

/// Threads in `ForceGarbageCollection`, which send what is freed meanwhile.
static FORCING: AtomicU32 = AtomicU32::new(0);

functions! {
    fn GetTag(env, t; object: Option<Handle>, tag: Out<i64>) {
        tag.set(env.tags.get(object.ok_or(Error::InvalidObject)?.get(t)))
    }

    fn SetTag(env, t; object: Handle, tag: i64) {
        env.tags.set(object.get(t), tag);
        Ok(())
    }

    fn GetObjectsWithTags(
        env, t; tag_count: i32, wanted: Array<i64>, count: Out<i32>,
        objects: Option<Out<*mut Object>>, tags: Option<Out<*mut i64>>,
    ) {
        let wanted: FxHashSet<i64> = wanted.with_length(tag_count)?.iter().copied().collect();
        require(!wanted.contains(&0), Error::IllegalArgument)?;
        let (found, their_tags): (Vec<_>, Vec<_>) =
            env.tags.map.lock().entries(t).filter(|(_, tag)| wanted.contains(tag)).unzip();
        if let Some(objects) = objects {
            let references: Vec<_> = found.iter().map(|&object| env.local(t, object)).collect();
            objects.set(copy_for_agent(&references)?)?;
        }
        if let Some(tags) = tags {
            tags.set(copy_for_agent(&their_tags)?)?;
        }
        count.set(found.len() as i32)
    }

    fn ForceGarbageCollection(_env, t;) {
        FORCING.fetch_add(1, SeqCst);
        gc::collect_fully(t, "JvmtiEnv ForceGarbageCollection");
        FORCING.fetch_sub(1, SeqCst);
        send_freed(t);
        Ok(())
    }
}

impl Tags {
    pub(super) fn get(&self, object: Obj<'_>) -> i64 {
        self.map.lock().get(object).unwrap_or(0)
    }

    pub(super) fn set(&self, object: Obj<'_>, tag: i64) {
        let mut map = self.map.lock();
        if tag == 0 { map.remove(object) } else { map.insert(object, tag) }
    }

    pub(super) fn of_class(&self, t: &Thread, object: Obj<'_>) -> i64 {
        t.load(&object.class().mirror).map_or(0, |mirror| self.get(mirror))
    }

    /// Lets a callback read and write the object's tag.
    pub(super) fn change<R>(&self, object: Obj<'_>, callback: impl FnOnce(*mut i64) -> R) -> R {
        let before = self.get(object);
        let mut tag = before;
        let answer = callback(&raw mut tag);
        if tag != before {
            self.set(object, tag);
        }
        answer
    }

    /// For an environment that has been disposed of.
    pub(crate) fn forget(&self) {
        *self.map.lock() = WeakMap::default();
        self.freed.lock().unsent = Vec::new();
    }
}

/// The agents' part of a collection's weak roots.
pub fn sweep_tags(full: bool, visit: &mut dyn FnMut(&Slot)) {
    for env in environments() {
        let mut freed = Vec::new();
        env.tags.map.lock().sweep(full, visit, |tag| freed.push(tag));
        if freed.is_empty() || !env.wants(ObjectFree) {
            continue;
        }
        if vm().contract().frees_tags_in_pause {
            freed.into_iter().for_each(|tag| send_plainly(env, ObjectFree, &[tag as u64]));
            continue;
        }
        env.tags.freed.lock().unsent.append(&mut freed);
        if FORCING.load(SeqCst) == 0 {
            deferred::defer(send_freed);
        }
    }
}

/// On return the agent has been told of all that has died. Comes before it stops listening.
pub(crate) fn settle_freed(t: &mut Thread, env: &Environment) {
    send_freed_to(t, env);
    let me = t.address();
    let is_another_sending = |freed: &mut Freed| !freed.senders.is_empty() && !freed.senders.contains(&me);
    if is_another_sending(&mut env.tags.freed.lock()) {
        t.blocking(|| env.tags.sender_finished.wait_while(&mut env.tags.freed.lock(), is_another_sending));
    }
}

fn send_freed(t: &mut Thread) {
    environments().for_each(|env| send_freed_to(t, env));
}

fn send_freed_to(t: &mut Thread, env: &Environment) {
    let mut freed = env.tags.freed.lock();
    let tags = std::mem::take(&mut freed.unsent);
    if tags.is_empty() {
        return;
    }
    freed.senders.push(t.address());
    drop(freed);
    tags.into_iter().for_each(|tag| send_to(t, env, ObjectFree, &[tag.into()]));
    let mut freed = env.tags.freed.lock();
    if let Some(place) = freed.senders.iter().position(|&sender| sender == t.address()) {
        freed.senders.swap_remove(place);
    }
    env.tags.sender_finished.notify_all();
}
