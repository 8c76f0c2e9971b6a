//! Which events each environment gets: those that it has enabled, for all threads or for some, has a callback and the
//! capability for, and that belong to the phase.

use super::types::{END, EventType, FIRST_STANDARD, LOWEST};
use crate::arguments::{AnyThread, Array};
use crate::environment::{Environment, environments};
use crate::error::{Error, require};
use crate::heap::tags::settle_freed;
use rjava_locks::{Mutex, rank};
use rjava_runtime::Thread;
use rjava_runtime::events::{self, Kind, Kinds};
use rjava_runtime::threads::ThreadObject;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

/// The sets are of `EventType::bit`.
pub(crate) struct Interests {
    callbacks: [AtomicUsize; END - LOWEST],
    everywhere: AtomicU64,
    /// By thread id, which follows a virtual thread from carrier to carrier.
    by_thread: Mutex<rank::Leaf, FxHashMap<i64, u64>>,
    /// What `update` has found can be sent: in some thread at least.
    deliverable: AtomicU64,
}

impl Default for Interests {
    fn default() -> Interests {
        let (everywhere, by_thread, deliverable) = Default::default();
        Interests { callbacks: [const { AtomicUsize::new(0) }; _], everywhere, by_thread, deliverable }
    }
}

functions! {
    fn SetEventCallbacks(env, t; callbacks: *const usize, bytes: i32) {
        let count = usize::try_from(bytes).map_err(|_| Error::IllegalArgument)? / size_of::<usize>();
        // SAFETY: the agent passes null, or a structure of that size.
        let callbacks = unsafe { <Array<usize> as crate::arguments::Plain>::from_c(callbacks) }?;
        let given = callbacks.with_length(count as i32).unwrap_or_default();
        if given.get(EventType::ObjectFree as usize - FIRST_STANDARD).is_none_or(|&callback| callback == 0) {
            settle_freed(t, env);
        }
        for (index, callback) in env.interests.callbacks[FIRST_STANDARD - LOWEST..].iter().enumerate() {
            callback.store(given.get(index).copied().unwrap_or(0), SeqCst);
        }
        update(t);
        Ok(())
    }

    /// C declares further arguments, which are reserved.
    fn SetEventNotificationMode(env, t; mode: i32, number: i32, thread: Option<AnyThread>) {
        let thread = thread.map(|thread| ThreadObject(thread.0.get(t)));
        require(thread.is_none_or(ThreadObject::is_alive), Error::ThreadNotAlive)?;
        let event = *EventType::ALL.iter().find(|&&it| it as i32 == number).ok_or(Error::InvalidEventType)?;
        require(thread.is_none() || event.properties().is_filtered, Error::IllegalArgument)?;
        let is_on = mode == 1;
        if let Some(capability) = event.properties().capability.filter(|_| is_on) {
            env.needs(capability)?;
        }
        let thread = thread.map(ThreadObject::id);
        if event == EventType::ObjectFree && !is_on {
            settle_freed(t, env);
        }
        if is_on && event == EventType::ClassFileLoadHook {
            let retransforms = env.retransforms();
            env.settled_to_retransform.get_or_init(|| retransforms);
        }
        if is_on {
            crate::heap::prepare_for(t, event);
        }
        env.interests.set_enabled(event, thread, is_on);
        update(t);
        Ok(())
    }
}

/// To be called after any change to what an environment gets.
pub(crate) fn update(t: &mut Thread) {
    static UPDATING: Mutex<rank::AgentInterests, ()> = Mutex::new(());
    let alone = UPDATING.lock();
    let mut wanted = Kinds::default();
    for env in environments() {
        // What is kept for a thread is dropped at its end.
        wanted.extend([Kind::ThreadEnd, Kind::VirtualThreadEnd]);
        let interests = &env.interests;
        let enabled = interests.by_thread.lock().values().fold(interests.everywhere.load(SeqCst), |all, it| all | it);
        let mut deliverable = 0;
        for &event in EventType::ALL.iter().filter(|event| enabled & event.bit() != 0) {
            let properties = event.properties();
            let is_allowed =
                properties.phases.include(env.phase()) && properties.capability.is_none_or(|it| env.can(it));
            let is_too_early = event == EventType::ClassFileLoadHook && !env.may_see_class_files();
            if is_allowed && !is_too_early && interests.callback(event) != 0 {
                deliverable |= event.bit();
                wanted.extend(properties.source);
            }
        }
        interests.deliverable.store(deliverable, SeqCst);
    }
    events::set_wanted(events::Listener::Agents, wanted);
    drop(alone);
    crate::debugging::update(t);
    super::deferred::start_if_needed(t);
}

/// Drops what was enabled for a thread that has ended.
pub(crate) fn forget_thread(t: &mut Thread, id: i64) {
    rjava_runtime::debugger::forget_thread(id);
    if environments().filter(|env| env.interests.by_thread.lock().remove(&id).is_some()).count() > 0 {
        update(t);
    }
}

impl Interests {
    /// The ids of those for which some event has been enabled alone.
    pub(crate) fn threads(&self) -> Vec<i64> {
        self.by_thread.lock().keys().copied().collect()
    }

    pub(super) fn callback(&self, event: EventType) -> usize {
        self.callbacks[event as usize - LOWEST].load(SeqCst)
    }

    /// For the extension events. Call `update` afterwards, as for the next.
    pub(crate) fn set_callback(&self, event: EventType, callback: usize) {
        self.callbacks[event as usize - LOWEST].store(callback, SeqCst);
    }

    pub(crate) fn set_enabled(&self, event: EventType, thread: Option<i64>, is_on: bool) {
        let change = |set: u64| if is_on { set | event.bit() } else { set & !event.bit() };
        let mut by_thread = self.by_thread.lock();
        let Some(id) = thread else { return self.everywhere.store(change(self.everywhere.load(SeqCst)), SeqCst) };
        match change(by_thread.remove(&id).unwrap_or(0)) {
            0 => {}
            set => _ = by_thread.insert(id, set),
        }
    }
}

impl Environment {
    /// Whether it gets the event in any thread.
    pub(crate) fn wants(&self, event: EventType) -> bool {
        self.interests.deliverable.load(SeqCst) & event.bit() != 0
    }

    /// Whether it gets the event in the thread with that id or, without one, in every thread.
    pub(crate) fn wants_in(&self, event: EventType, thread: Option<i64>) -> bool {
        let has = |set: u64| set & event.bit() != 0;
        let is_enabled_for = |id| self.interests.by_thread.lock().get(&id).copied().is_some_and(has);
        self.wants(event) && (has(self.interests.everywhere.load(SeqCst)) || thread.is_some_and(is_enabled_for))
    }
}
