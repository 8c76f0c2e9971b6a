//! Replacing an optimized frame by an interpreter frame for each method that is inlined at its site.
//!
//! First the objects that were never allocated are made, which may collect while the old frame can still be walked.
//! The program has got past their allocation already, so they may come from the heap's reserve.
//! From then on there is no safepoint until the stub has put the new frames in place.

use super::code::{Stopped, Value};
use super::wrappers::make_wrapper;
use super::{deferred_writes, history, links};
use crate::constants::{LEAST_CACHED, box_cache};
use crate::ir::{Form, Part, Position, Reason, VirtualObject};
use rjava_arch::convention::{FRAME_HEADER_OFFSET, slot_offset};
use rjava_classfile::{Kind, bytecode};
use rjava_heap::Ref;
use rjava_runtime::execution::Frame;
use rjava_runtime::meta::address_of;
use rjava_runtime::object::Order;
use rjava_runtime::threads::lock_stack::{Entry, RECURSIVE, UNFRAMED};
use rjava_runtime::threads::monitor::LOCKED;
use rjava_runtime::{Handle, Obj, Result, Thread, vm};
use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

/// How far the new frames may reach into the stack that lies below the limit for Rust and C.
const LARGEST_OVERSHOOT: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Resume {
    /// With the instruction at the state's position.
    Before,
    /// The call or allocation at that position has its result. The state still has that many of its operands.
    Returned { result: u64, operands: usize },
    /// The pending exception is thrown at that position.
    Throwing,
    /// The last lock of the state has yet to be taken.
    Locking,
}

/// Tells the stub to copy `words` to a new stack pointer, and jump to `target` with `value` in `rax`.
#[repr(C)]
#[derive(Default)]
pub struct Replacement {
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    pub words: usize,
    pub word_count: usize,
    pub target: usize,
    pub value: u64,
}

thread_local! {
    static LATEST: RefCell<(Replacement, Vec<u64>)> = RefCell::default();
}

/// Handles that it makes belong to the caller's scope.
pub fn deoptimize(t: &mut Thread, stopped: Stopped, resume: Resume, reason: Reason) -> *const Replacement {
    let (innermost, values) = stopped.frames().next().expect("a state has a frame");
    history::count_deoptimization(stopped.code, innermost, reason);
    let exception = t.take_pending();
    links::catch_up(t, stopped);
    let returned = match resume {
        // SAFETY: the callee has just returned the reference.
        Resume::Returned { result, operands } if returns_reference(innermost, values.len() - operands) => unsafe {
            Obj::from_bits(result)
        },
        _ => None,
    };
    let returned = returned.map(|object| t.handle(object));
    t.details.is_deoptimizing.set(true);
    let objects = check_stack(t, stopped).and_then(|()| allocate_objects(t, stopped));
    t.details.is_deoptimizing.set(false);
    let Ok(objects) = objects else {
        // The frames cannot be rebuilt, so the error leaves them all.
        return leave_frame(t, stopped.frame);
    };
    let rebuilder = Rebuilder { t, stopped, objects };
    rebuilder.fill_objects();
    let (mut words, bases, free_slot) = rebuilder.lay_out_frames(resume);
    rebuilder.hand_over_locks(&bases, resume);
    let stubs = &vm().stubs;
    let (target, value) = match resume {
        Resume::Before => (stubs.interpreter_resume, free_slot),
        Resume::Returned { result, .. } => {
            (stubs.interpreter_called, returned.map_or(result, |it| it.get(t).raw().bits().into()))
        }
        Resume::Locking => {
            words.push(stubs.interpreter_running as u64);
            (crate::backend::stubs::stubs().locking, rebuilder.bits(values[values.len() - 1]))
        }
        Resume::Throwing => {
            t.rethrow(exception.expect("an exception to throw"));
            let is_calling = matches!(stopped.site.action, super::tables::Action::Call { repeats: false, .. });
            words.push(if is_calling { stubs.interpreter_called } else { stubs.interpreter_running } as u64);
            (stubs.throw_pending, 0)
        }
    };
    words.reverse();
    let (stack_pointer, frame_pointer) = (stopped.frame.base() - 8 * words.len(), bases[bases.len() - 1]);
    publish(Replacement { stack_pointer, frame_pointer, words: 0, word_count: words.len(), target, value }, words)
}

/// The code has made sure of room when it was entered, but a virtual thread may since have moved to a fuller stack.
fn check_stack(t: &mut Thread, stopped: Stopped) -> Result<()> {
    let bytes: usize = stopped.frames().map(|(at, _)| at.method.frame_bytes as usize).sum();
    if stopped.frame.base() + LARGEST_OVERSHOOT < t.context.stack_limit.get() + bytes {
        return Err(t.throw_stack_overflow());
    }
    Ok(())
}

/// Has the pending exception thrown in the frame's caller.
pub fn leave_frame(t: &mut Thread, frame: Frame) -> *const Replacement {
    deferred_writes::take(frame);
    t.release_locks_of(frame);
    if let Some(left) = frame.activations().last() {
        let _ = t.throw_delayed_overflow(left.method);
    }
    t.anchor_at_caller_of(frame);
    publish(
        Replacement { stack_pointer: frame.base(), target: vm().stubs.unwind, ..Replacement::default() },
        Vec::new(),
    )
}

fn publish(replacement: Replacement, words: Vec<u64>) -> *const Replacement {
    LATEST.with_borrow_mut(|latest| {
        *latest = (Replacement { words: words.as_ptr().expose_provenance(), ..replacement }, words);
        &raw const latest.0
    })
}

/// How many slots the frame has in use once the call at its position has returned.
fn slots_after_call(at: Position) -> Option<usize> {
    let code = at.method.code()?;
    Some(usize::from(code.max_locals) + at.method.flow().at(bytecode::decode(code.bytes, at.bci).1)?.depth())
}

fn returns_reference(at: Position, value_count: usize) -> bool {
    let result_slot = value_count - usize::from(at.locks);
    let next = at.method.code().and_then(|code| at.method.flow().at(bytecode::decode(code.bytes, at.bci).1));
    slots_after_call(at) > Some(result_slot) && next.is_some_and(|state| state.is_reference(result_slot))
}

fn virtual_objects(stopped: Stopped) -> impl Iterator<Item = (u32, &'static VirtualObject, &'static [u32])> {
    stopped.code.tables.chain(stopped.site).filter_map(move |(part, values)| match part {
        Part::Object(index) if existing_objects(stopped).all(|(existing, _)| existing != index) => {
            Some((index, &stopped.code.tables.objects[index as usize], values))
        }
        _ => None,
    })
}

/// The objects that are virtual on other paths than the one which was taken. Good until the next safepoint.
fn existing_objects(stopped: Stopped) -> impl Iterator<Item = (u32, Value)> {
    stopped.code.tables.chain(stopped.site).filter_map(move |(part, values)| {
        let Part::Existing(index) = part else { return None };
        match stopped.value(values[0]) {
            Value::Bits(bits) if bits as u32 == 0 => None,
            value => Some((index, value)),
        }
    })
}

fn allocate_objects(t: &mut Thread, stopped: Stopped) -> Result<Vec<(u32, Handle)>> {
    let mut objects: Vec<(u32, Handle)> = Vec::new();
    for (index, value) in existing_objects(stopped) {
        let Value::Bits(bits) = value else { continue };
        // SAFETY: the value is a reference, and no safepoint comes between reading and rooting it.
        let object = unsafe { Obj::from_raw(Ref::from_bits(bits as u32).expect("an object that exists")) };
        objects.push((index, t.handle(object)));
    }
    for (index, object, values) in virtual_objects(stopped) {
        let raw = match object.form {
            Form::Array => t.new_raw_array(object.class, object.fields.len() as i32)?,
            Form::Wrapper(it) => make_wrapper(t, it, &stopped.vector(values[0], it.lanes.bytes()))?,
            Form::Box if let Some(shared) = cached_box(t, object, stopped.value(values[0])) => shared,
            _ => t.new_raw_instance(object.class)?,
        };
        // SAFETY: there has been no safepoint since it was allocated or read.
        objects.push((index, t.handle(unsafe { Obj::from_raw(raw) })));
    }
    // A later round of escape analysis may have removed the path's allocation too. Its links come first.
    for (index, value) in existing_objects(stopped) {
        let Value::Virtual(same) = value else { continue };
        let handle = objects.iter().find(|(it, _)| *it == same).expect("a state describes its objects").1;
        objects.push((index, handle));
    }
    Ok(objects)
}

fn cached_box(t: &Thread, object: &VirtualObject, value: Value) -> Option<Ref> {
    let Value::Bits(bits) = value else { return None };
    let number = if object.fields[0].1 == Kind::Long { bits as i64 } else { (bits as i32).into() };
    let field = box_cache(object.class)?;
    let cache = field.class().mirror(t).reference(field.typed()?)?;
    let index = usize::try_from(number.wrapping_sub(LEAST_CACHED.into())).ok().filter(|&it| it < cache.length())?;
    cache.element(index).map(Obj::raw)
}

struct Rebuilder<'t> {
    t: &'t Thread,
    stopped: Stopped,
    objects: Vec<(u32, Handle)>,
}

impl Rebuilder<'_> {
    fn object(&self, index: u32) -> Obj<'_> {
        self.objects.iter().find(|(it, _)| *it == index).expect("a state describes its objects").1.get(self.t)
    }

    fn bits(&self, home: u32) -> u64 {
        match self.stopped.value(home) {
            Value::Bits(bits) => bits,
            Value::Virtual(index) => self.object(index).raw().bits().into(),
        }
    }

    fn fill_objects(&self) {
        for (index, object, values) in virtual_objects(self.stopped) {
            for (&(offset, kind), &home) in object.fields.iter().zip(values) {
                // SAFETY: the compiled code would have stored that value there.
                unsafe { self.object(index).store_bits(offset as usize, kind, Order::Plain, self.bits(home)) };
            }
        }
    }

    /// The words below the old frame's `rbp`, going down; each new frame's `rbp`, outermost first; and the innermost
    /// frame's first free slot.
    fn lay_out_frames(&self, resume: Resume) -> (Vec<u64>, Vec<usize>, u64) {
        let (mut words, mut bases, mut free_slot) = (Vec::new(), Vec::new(), 0);
        let frames: Vec<_> = self.stopped.frames().collect();
        let writes = deferred_writes::take(self.stopped.frame);
        for (depth, &(mut at, values)) in frames.iter().enumerate().rev() {
            if let Some(&caller) = bases.last() {
                words.extend([vm().stubs.interpreter_called as u64, caller as u64]);
            }
            let start = words.len();
            bases.push(self.stopped.frame.base() - 8 * start);
            words.resize(start + at.method.frame_bytes as usize / 8, 0);
            let index_of = |offset: i32| start + (-offset / 8 - 1) as usize;
            let taken = match resume {
                Resume::Returned { operands, .. } if depth == 0 => operands,
                _ => 0,
            };
            let slots = &values[..values.len() - usize::from(at.locks) - taken];
            (0..).zip(slots).for_each(|(slot, &home)| words[index_of(slot_offset(slot))] = self.bits(home));
            for write in writes.iter().filter(|write| write.depth == depth) {
                words[index_of(slot_offset(write.slot as u32))] = write.bits();
            }
            free_slot = slots.len() as u64;
            if depth == 0 && matches!(resume, Resume::Locking) && at.bci > 0 {
                // Back to the `monitorenter`, with its operand.
                words[index_of(slot_offset(free_slot as u32))] = self.bits(values[values.len() - 1]);
                at.bci -= 1;
            }
            let is_calling = depth > 0 || matches!(resume, Resume::Returned { .. });
            let result_slots = is_calling.then(|| slots_after_call(at)).flatten().map_or(0, |all| all - slots.len());
            // The fields of `FrameHeader`, two to a word.
            words[index_of(FRAME_HEADER_OFFSET)] = free_slot | (result_slots as u64) << 32;
            words[index_of(FRAME_HEADER_OFFSET + 8)] = u64::from(address_of(at.method)) | u64::from(at.bci) << 32;
        }
        (words, bases, free_slot)
    }

    /// Gives each lock to the frame that took it, and takes those that were left out.
    fn hand_over_locks(&self, bases: &[usize], resume: Resume) {
        let frames: Vec<_> = self.stopped.frames().collect();
        if frames.iter().all(|(at, _)| at.locks == 0) {
            return;
        }
        let stack = &self.t.locks;
        let old: Vec<Entry> = stack.entries_from(stack.start_of(self.stopped.frame)).collect();
        stack.forget_newest(old.len());
        let mut old = old.into_iter().peekable();
        for (&(at, values), &base) in frames.iter().rev().zip(bases) {
            for (number, &home) in values[values.len() - usize::from(at.locks)..].iter().enumerate() {
                // SAFETY: a state's locks are objects, and no safepoint comes while frames are rebuilt.
                let object = unsafe { Ref::from_bits(self.bits(home) as u32).expect("a locked object").follow() };
                let is_recursive = match self.stopped.value(home) {
                    Value::Virtual(_) => object.header().fetch_or(LOCKED, Relaxed) & LOCKED != 0,
                    _ if at.nested_locks >> number & 1 != 0 => true,
                    _ => {
                        // What JNI has locked in between keeps its place.
                        while let Some(entry) = old.next_if(|entry| entry.tag & !RECURSIVE == UNFRAMED) {
                            // SAFETY: there has been no safepoint since the entry was taken off.
                            unsafe { stack.push_entry(entry) };
                        }
                        old.next().is_some_and(|entry| entry.tag & RECURSIVE != 0)
                    }
                };
                let tag = base as u32 | if is_recursive { RECURSIVE } else { 0 };
                // SAFETY: as for the object.
                unsafe { stack.push_entry(Entry { object: Some(object.raw()), tag }) };
            }
        }
        stack.forget_newest(usize::from(matches!(resume, Resume::Locking)));
        // SAFETY: as above.
        old.for_each(|entry| unsafe { stack.push_entry(entry) });
    }
}
