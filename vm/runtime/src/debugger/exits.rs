//! The ends of frames: reporting them, and forcing them.
//!
//! A frame is known by its [`Level`], which neither deoptimization nor a move to another carrier changes. A request
//! makes the frame leave compiled code, but what it calls may still run there.
//!
//! A popped frame returns a dummy, which brings its caller to the interpreter by the usual way. There the [`Retry`]
//! puts the arguments back on the stack, in place of the result.

use super::attention::{self, FORCED, FRAME_POPS, METHODS};
use crate::events::{self, Event, Kind};
use crate::execution::{Frame, HeldVariable, Variable, argument_kinds};
use crate::meta::{Origin, address_of};
use crate::threads::World;
use crate::{Method, Result, Thread, Value, vm};
use rjava_arch::stubs::Transfer;

/// An activation among those of its thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Level {
    method: u32,
    /// How many activations the thread has while this is the innermost.
    height: usize,
}

/// How a top frame is to end.
pub enum Ending {
    /// Its caller will call again.
    Pop,
    /// With a value of its method's result type.
    Return(HeldVariable),
}

/// What is wanted of one thread's frames.
#[derive(Default)]
pub(super) struct Exits {
    /// Each with the listener that has asked.
    notices: Vec<(Level, usize)>,
    forced: Option<(Level, Ending)>,
}

/// The call that has just been popped.
pub(crate) struct Retry {
    pub callee: &'static Method,
    /// By slot.
    pub arguments: Vec<HeldVariable>,
}

impl Level {
    pub fn new(method: &Method, height: usize) -> Level {
        Level { method: address_of(method), height }
    }
}

impl Exits {
    pub(super) fn attention(&self) -> u8 {
        (u8::from(!self.notices.is_empty()) * FRAME_POPS) | (u8::from(self.forced.is_some()) * FORCED)
    }

    fn concern(&self, method: &Method) -> bool {
        let levels = self.notices.iter().map(|it| it.0).chain(self.forced.as_ref().map(|it| it.0));
        levels.into_iter().any(|level| level.method == address_of(method))
    }
}

/// Asks for a `FramePop` event for an activation in `frame`. Returns false if that listener has asked already.
pub fn notify(t: &Thread, world: &World, thread: i64, (frame, level): (Frame, Level), listener: usize) -> bool {
    frame.leave_compiled_code(world);
    attention::change_exits(t, world, thread, |exits| {
        let is_new = !exits.notices.contains(&(level, listener));
        exits.notices.extend(is_new.then_some((level, listener)));
        is_new
    })
}

pub fn cancel_notices(t: &Thread, world: &World, thread: i64, listener: usize) {
    attention::change_exits(t, world, thread, |exits| exits.notices.retain(|it| it.1 != listener));
}

/// Has a top frame end before its next instruction. Returns false if it is to end already. It has bytecode, and so has
/// its direct caller if it is to be popped.
pub fn force(t: &Thread, world: &World, thread: i64, (frame, level): (Frame, Level), ending: Ending) -> bool {
    frame.leave_compiled_code(world);
    attention::change_exits(t, world, thread, |exits| {
        let is_first = exits.forced.is_none();
        exits.forced.get_or_insert((level, ending));
        is_first
    })
}

/// Whether the frame's innermost activation still has something in each of its arguments that its caller could pass.
pub fn has_arguments(t: &Thread, frame: Frame, method: &Method) -> bool {
    argument_kinds(method).all(|(slot, kind)| {
        frame.variable(t, 0, slot).is_some_and(|it| it.is_reference() == (kind == rjava_classfile::Kind::Reference))
    })
}

/// Whether the current thread may have a frame of the method that must stay in the interpreter.
pub(crate) fn concern(t: &Thread, method: &Method) -> bool {
    t.needs_attention(FRAME_POPS | FORCED) && attention::own_exits(t, |exits| exits.concern(method)) == Some(true)
}

/// The top frame's level, if anything may be wanted of it. Counting takes long, so the method is looked at first.
fn top_level(t: &Thread, method: &Method) -> Option<Level> {
    concern(t, method).then(|| Level::new(method, t.current_activations().count()))
}

/// The top frame has been entered.
pub(crate) fn announce_entry(t: &mut Thread, method: &'static Method) {
    if t.needs_attention(METHODS) && events::is_wanted(Kind::MethodEntry) && is_announced(method) {
        events::post(t, Event::MethodEntry { method });
    }
}

/// The top frame is about to end, without a result if by an exception.
pub(crate) fn announce_exit(t: &mut Thread, method: &'static Method, result: Option<Value>) {
    if t.needs_attention(METHODS) && events::is_wanted(Kind::MethodExit) && is_announced(method) {
        events::post(t, Event::MethodExit { method, result });
    }
    for listener in take_notices(t, method) {
        events::post(t, Event::FramePop { method, by_exception: result.is_none(), listener });
    }
}

/// The adapters that the VM writes for call sites stand for the library's method handles, which debuggers filter out.
fn is_announced(method: &Method) -> bool {
    let class = method.class();
    let is_written_by_vm = class.is_hidden && class.origin == Origin::Trusted && !class.loader.is_boot();
    let is_adapter = is_written_by_vm && method.access.is_static();
    method.linker.is_none() && !method.access.is_abstract() && !is_adapter
}

fn take_notices(t: &Thread, method: &Method) -> Vec<usize> {
    let Some(top) = top_level(t, method) else { return Vec::new() };
    let take = |exits: &mut Exits| {
        let ended = exits.notices.extract_if(.., |it| it.0.height >= top.height);
        ended.filter(|it| it.0 == top).map(|it| it.1).collect()
    };
    attention::own_exits(t, take).unwrap_or_default()
}

fn take_ending(t: &Thread, method: &Method) -> Option<Ending> {
    let top = t.needs_attention(FORCED).then(|| top_level(t, method))??;
    let (_, ending) = attention::own_exits(t, |exits| exits.forced.take_if(|it| it.0 == top))??;
    // In a recursion, the caller may be at the same place.
    t.details.debuggee.forget_last_step();
    Some(ending)
}

/// Ends the top frame, which has the shared layout, if that has been asked for. Any pending exception is then dropped.
pub(crate) fn end_if_forced(t: &mut Thread, frame: Frame, method: &'static Method) -> Result<Option<Transfer>> {
    let Some(ending) = take_ending(t, method) else { return Ok(None) };
    t.pending_slot().clear();
    t.forget_reported_exception();
    t.release_locks_of(frame);
    if t.uses_reserved_stack() {
        t.throw_delayed_overflow(method)?;
    }
    Ok(Some(match ending {
        Ending::Pop => pop(t, frame, method),
        Ending::Return(value) => return_from(t, frame, method, value.bits()),
    }))
}

/// Returns from the top frame, which holds no more locks. A reference among the bits is current.
pub(crate) fn return_from(t: &mut Thread, frame: Frame, method: &'static Method, bits: u64) -> Transfer {
    t.scope(|t| {
        // SAFETY: it is the method's result.
        let value_of = |t: &Thread, bits| unsafe { Value::from_bits(t, method.result, bits) };
        let mut result = value_of(t, bits);
        announce_exit(t, method, Some(result));
        match take_ending(t, method) {
            Some(Ending::Pop) => return pop(t, frame, method),
            Some(Ending::Return(value)) => result = value_of(t, value.bits()),
            None => {}
        }
        if t.is_followed() {
            attention::interpret_frame(t, 1);
        }
        Transfer { value: result.to_bits(), target: vm().stubs.return_reported }
    })
}

fn pop(t: &mut Thread, frame: Frame, method: &'static Method) -> Transfer {
    take_notices(t, method);
    attention::interpret_frame(t, 1);
    let argument = |slot| frame.variable(t, 0, slot).unwrap_or(Variable::Primitive(0)).hold();
    let retry =
        Retry { callee: method.identity(), arguments: (0..method.argument_slots.into()).map(argument).collect() };
    t.details.debuggee.retry.set(Some(Box::new(retry)));
    Transfer { value: 0, target: vm().stubs.return_reported }
}
