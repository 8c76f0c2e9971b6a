//! What a debugger wants of each thread.
//!
//! That is kept by thread id, so it follows a virtual thread. A record has a summary for the thread that it runs now.
//!
//! A followed thread enters no compiled code: its calls go to the interpreter's entry. Its compiled frames leave their
//! code one by one, each when it is about to be the top frame again, so a step costs nothing for a deep stack.

use super::exits::{Exits, Retry};
use crate::events::{self, Kind};
use crate::execution::Activation;
use crate::execution::frames::{activations, frames};
use crate::meta::address_of;
use crate::threads::{ThreadObject, World};
use crate::{JavaThread, Obj, Thread, set_root};
use rjava_heap::Slot;
use rjava_locks::{Mutex, rank};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::Cell;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

pub(crate) const STEPS: u8 = 1;
/// Method entries or exits.
pub(crate) const METHODS: u8 = 2;
pub(crate) const FRAME_POPS: u8 = 4;
/// A frame is to end at once.
pub(crate) const FORCED: u8 = 8;

/// For all threads.
static EVERYWHERE: AtomicU8 = AtomicU8::new(0);
static WISHES: Mutex<rank::Debuggees, FxHashMap<i64, Wishes>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Default)]
struct Wishes {
    following: Following,
    exits: Exits,
}

/// Which of the events that only the interpreter can post are wanted.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Following {
    pub steps: bool,
    pub methods: bool,
}

/// The debugger's part of a thread's record.
pub(crate) struct Debuggee {
    attention: AtomicU8,
    /// The method and bci of the last step, or of where stepping began. A step must lead elsewhere.
    last_step: Cell<(u32, u32)>,
    /// The VM is running Java code in order to link an instruction.
    pub hides_steps: Cell<bool>,
    pub retry: Cell<Option<Box<Retry>>>,
    /// The exception that has been reported and not yet caught.
    pub in_flight: Slot,
}

impl Default for Debuggee {
    fn default() -> Debuggee {
        let (attention, last_step, hides_steps, retry) = Default::default();
        Debuggee { attention, last_step, hides_steps, retry, in_flight: Slot::null() }
    }
}

impl Debuggee {
    /// Returns whether that is a new place.
    pub fn step_to(&self, at: Activation) -> bool {
        let place = (address_of(at.method), at.bci);
        self.last_step.replace(place) != place
    }

    pub fn forget_last_step(&self) {
        self.last_step.take();
    }
}

impl Following {
    fn bits(self) -> u8 {
        (u8::from(self.steps) * STEPS) | (u8::from(self.methods) * METHODS)
    }
}

impl JavaThread {
    /// Whether any of those bits is set for the current thread.
    #[inline(always)]
    pub(crate) fn needs_attention(&self, bits: u8) -> bool {
        (EVERYWHERE.load(Relaxed) | self.details.debuggee.attention.load(Relaxed)) & bits != 0
    }

    #[inline(always)]
    pub fn is_followed(&self) -> bool {
        self.needs_attention(STEPS | METHODS)
    }

    pub(crate) fn must_end_frame(&self) -> bool {
        self.needs_attention(FORCED)
    }

    /// Compiled code has taken an exception that it turns out not to handle. When it throws it on, that is no news.
    pub fn note_reported_exception(&self, exception: Obj<'_>) {
        if events::is_wanted(Kind::Exception) {
            set_root(&self.details.debuggee.in_flight, exception);
        }
    }

    /// The JNI's `ExceptionClear`: if the same object is thrown again, that is news.
    pub fn forget_reported_exception(&self) {
        self.details.debuggee.in_flight.clear();
    }
}

/// Brings the threads in line with `wanted`, which gives what holds for all threads, and for some by their ids. It is
/// asked again once the world is stopped, if that is needed.
pub fn follow(t: &mut Thread, wanted: &dyn Fn() -> (Following, FxHashMap<i64, Following>)) {
    let (everywhere, by_thread) = wanted();
    let followed = |wishes: &FxHashMap<i64, Wishes>| -> FxHashMap<i64, Following> {
        wishes.iter().map(|(&id, it)| (id, it.following)).filter(|it| it.1.bits() != 0).collect()
    };
    if everywhere.bits() == EVERYWHERE.load(Relaxed) && followed(&WISHES.lock()) == by_thread {
        return;
    }
    let world = t.stop_the_world("EnterInterpOnlyMode");
    let (everywhere, by_thread) = wanted();
    let before: Vec<_> = world.threads().iter().map(|it| (it.needs_attention(STEPS), it.is_followed())).collect();
    EVERYWHERE.store(everywhere.bits(), Relaxed);
    let mut wishes = WISHES.lock();
    wishes.values_mut().for_each(|it| it.following = Following::default());
    by_thread.into_iter().for_each(|(id, following)| wishes.entry(id).or_default().following = following);
    wishes.retain(|_, it| it.bits() != 0);
    drop(wishes);
    for (thread, (was_stepping, was_followed)) in world.threads().iter().zip(before) {
        summarize(t, thread);
        if thread.needs_attention(STEPS)
            && !was_stepping
            && let Some(at) = activations(thread).next()
        {
            thread.details.debuggee.step_to(at);
        }
        if thread.is_followed()
            && !was_followed
            && let Some(top) = frames(thread).next()
        {
            top.leave_compiled_code(&world);
        }
    }
}

impl Wishes {
    fn bits(&self) -> u8 {
        self.following.bits() | self.exits.attention()
    }
}

fn current_id(t: &Thread, thread: &JavaThread) -> Option<i64> {
    t.load(&thread.current).map(|object| ThreadObject(object).id())
}

fn summarize(t: &Thread, thread: &JavaThread) {
    let bits = current_id(t, thread).and_then(|id| WISHES.lock().get(&id).map(Wishes::bits));
    thread.details.debuggee.attention.store(bits.unwrap_or(0), Relaxed);
}

/// A virtual thread has been mounted or unmounted. May stop the world.
pub(crate) fn note_current_thread(t: &mut Thread) {
    if !super::is_enabled() {
        return;
    }
    summarize(t, t);
    // It was another thread's, or that of an earlier mount.
    t.details.debuggee.forget_last_step();
    if t.is_followed() {
        interpret_frame(t, 0);
    }
}

/// For a thread that has ended.
pub fn forget_thread(id: i64) {
    if super::is_enabled() {
        WISHES.lock().remove(&id);
    }
}

/// Changes what is wanted of any thread's frames.
pub(super) fn change_exits<R>(t: &Thread, world: &World, id: i64, change: impl FnOnce(&mut Exits) -> R) -> R {
    let result = change(&mut WISHES.lock().entry(id).or_default().exits);
    world.threads().iter().for_each(|thread| summarize(t, thread));
    result
}

/// The same for the current thread. `None` if nothing is wanted.
pub(super) fn own_exits<R>(t: &Thread, change: impl FnOnce(&mut Exits) -> R) -> Option<R> {
    let mut all = WISHES.lock();
    let wishes = all.get_mut(&current_id(t, t)?)?;
    let result = change(&mut wishes.exits);
    t.details.debuggee.attention.store(wishes.bits(), Relaxed);
    Some(result)
}

/// Makes sure that the frame with that position from the top runs no more compiled code. May stop the world.
pub(crate) fn interpret_frame(t: &mut Thread, position: usize) {
    if let Some(frame) = frames(t).nth(position).filter(|frame| frame.code().is_some()) {
        frame.leave_compiled_code(&t.stop_the_world("DeoptimizeFrame"));
    }
}
