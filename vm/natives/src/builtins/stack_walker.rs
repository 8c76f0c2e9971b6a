//! `StackWalker`. Its natives and frame objects differ between releases, in shapes that their own signatures tell.

use crate::reflection::member_name::{self, CALLER_SENSITIVE};
use rjava_classfile::Kind;
use rjava_runtime::Exception::UnsupportedOperation;
use rjava_runtime::continuations::frozen_activations;
use rjava_runtime::execution::{Activation, Arguments};
use rjava_runtime::linking::handles;
use rjava_runtime::meta::{Annotation, address_of, record_at};
use rjava_runtime::{Class, Field, FieldOffset, Handle, Method, Result, Thread, Value, known, throw, vm};
use std::ops::Range;
use std::sync::OnceLock;

const CLASSES_ONLY: u64 = 0x2;
const FINDING_CALLER: u64 = 0x4;
const SHOW_HIDDEN: u64 = 0x20;
const HIDDEN_MEMBER: i32 = 0x40_0000;

/// The rest of a walk. It lives in `callStackWalk`, above all the frames that it yields.
type Walk<'a> = &'a mut dyn Iterator<Item = Activation>;

pub(super) const WALKER: super::Table = (
    "java/lang/StackStreamFactory$AbstractStackWalker",
    // A walk already runs through all of a thread's continuations.
    &[("callStackWalk", start), ("fetchStackFrames", fetch), ("setContinuation", |_, _| Ok(Value::Void))],
);

/// Both natives start with the mode, and end with a count, a first index and a buffer.
struct Request {
    /// The slots of the arguments between those.
    others: Range<usize>,
    mode: u64,
    count: i32,
    indices: Range<i32>,
    buffer: Handle,
}

impl Request {
    fn read(t: &mut Thread, arguments: Arguments) -> Result<Request> {
        let method = super::running(arguments);
        let mode_slots = Kind::of_descriptor(&method.descriptor()[1..]).slots();
        let others = 1 + mode_slots..usize::from(method.argument_slots) - 3;
        let (count, start) = (arguments.bits(others.end) as i32, arguments.bits(others.end + 1) as i32);
        let buffer = t.non_null(arguments.handle(others.end + 2))?;
        let end = if vm().contract().stack_walk_counts_frames { count } else { start + count };
        Ok(Request { mode: (arguments.bits(1) as u32).into(), count, indices: start..end, buffer, others })
    }

    /// Returns the index after the last that it filled.
    fn fill(&self, t: &mut Thread, walk: Walk<'_>) -> Result<i32> {
        let shows_hidden = self.mode & SHOW_HIDDEN != 0 && self.mode & FINDING_CALLER == 0;
        let holds_classes = self.buffer.class(t).component.get() == Some(known().class.class);
        let mut end = self.indices.start;
        for (index, activation) in self.indices.clone().zip(walk.filter(|it| shows_hidden || !it.method.is_hidden())) {
            let method = activation.method;
            if self.mode & FINDING_CALLER != 0
                && index == self.indices.start
                && method.is_annotated(Annotation::CallerSensitive)
            {
                throw!(
                    t,
                    UnsupportedOperation,
                    "StackWalker::getCallerClass called from @CallerSensitive '{}' method",
                    method.describe()
                );
            } else if holds_classes {
                self.buffer.set_element(t, index as usize, method.class().handle(t));
            } else {
                let info = t.non_null(self.buffer.element(t, index as usize))?;
                describe(t, info, activation, self.mode & CLASSES_ONLY != 0)?;
            }
            end = index + 1;
        }
        Ok(end)
    }
}

fn start(t: &mut Thread, arguments: Arguments) -> Result<Value> {
    static CONSUME: OnceLock<&Method> = OnceLock::new();
    let request = Request::read(t, arguments)?;
    let (walker, skipped) = (t.non_null(arguments.handle(0))?, arguments.bits(request.others.start) as i32);
    let base = super::running(arguments).class();
    let is_walker = |class: &'static Class| class.is_subtype_of(base) || class.name == "java/lang/StackWalker";
    let unmounted = request.others.clone().nth(2).and_then(|continuation| arguments.handle(continuation));
    let all: Box<dyn Iterator<Item = Activation>> = match unmounted {
        Some(continuation) => Box::new(frozen_activations(continuation.get(t)).into_iter()),
        None => Box::new(t.current_activations().skip_while(|it| is_walker(it.method.class()))),
    };
    let mut walk: Walk<'_> = &mut all.skip(skipped as usize);
    let (start, end) = (request.indices.start, request.fill(t, walk)?);
    let anchor = std::ptr::from_mut(&mut walk).expose_provenance() as i64;
    let count = if vm().contract().stack_walk_counts_frames { end - start } else { request.count };
    let consume = once(&CONSUME, || t.find_method(base, "doStackWalk", "(JIIII)Ljava/lang/Object;"))?;
    t.call_on(walker, consume, &[anchor.into(), skipped.into(), count.into(), start.into(), end.into()])
}

fn fetch(t: &mut Thread, arguments: Arguments) -> Result<Value> {
    let request = Request::read(t, arguments)?;
    // SAFETY: the library passes the anchor only on the walking thread, and only during `doStackWalk`.
    let end = request.fill(t, unsafe { *(arguments.bits(request.others.start) as *mut Walk<'_>) })?;
    Ok((if vm().contract().stack_walk_counts_frames { end - request.indices.start } else { end }).into())
}

/// Where a `StackFrameInfo` has what the VM tells it. A `ClassFrameInfo` is its first part.
struct FrameFields {
    /// It is a `short` in some libraries, and never needs more.
    bci: &'static Field,
    naming: Naming,
}

/// A frame names its method by a `MemberName` of its own or, where it has none, by a new `ResolvedMethodName`.
enum Naming {
    Member(FieldOffset),
    Resolved {
        flags: FieldOffset<i32>,
        target: FieldOffset,
        class: &'static Class,
        holder: FieldOffset,
        address: FieldOffset<u32>,
    },
}

impl FrameFields {
    fn get(t: &mut Thread) -> Result<&'static FrameFields> {
        static FIELDS: OnceLock<FrameFields> = OnceLock::new();
        once(&FIELDS, || {
            let info = t.boot_class(FRAME.0)?;
            let bci = t.non_null(info.field_named("bci"))?;
            if let Some(member) = info.field_offset("memberName") {
                return Ok(FrameFields { bci, naming: Naming::Member(member) });
            }
            let class = t.boot_class("java/lang/invoke/ResolvedMethodName")?;
            let (flags, target) = (t.field_offset(info, "flags")?, t.field_offset(info, "classOrMemberName")?);
            let (holder, address) = (t.field_offset(class, "vmholder")?, t.field_offset(class, "vm_target")?);
            Ok(FrameFields { bci, naming: Naming::Resolved { flags, target, class, holder, address } })
        })
    }
}

/// No lock is held while `find` runs, since it may load classes.
fn once<T>(cell: &'static OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<&'static T> {
    cell.get().map_or_else(|| find().map(|found| cell.get_or_init(|| found)), Ok)
}

fn describe(t: &mut Thread, info: Handle, Activation { method, bci }: Activation, is_class_only: bool) -> Result<()> {
    let (fields, mirror) = (FrameFields::get(t)?, method.class().handle(t));
    if !is_class_only {
        info.get(t).set_value(fields.bci, (bci as i32).into());
    }
    match fields.naming {
        Naming::Member(member) => {
            let member = t.non_null(info.field(t, member))?;
            member_name::set_method(t, member, method);
            keep_version(t, member, method)
        }
        Naming::Resolved { flags, target, class, holder, address } => {
            let sensitive = if method.is_annotated(Annotation::CallerSensitive) { CALLER_SENSITIVE } else { 0 };
            let hidden = if method.is_hidden() { HIDDEN_MEMBER } else { 0 };
            info.write(t, flags, info.read(t, flags) & !0xff_ffff | i32::from(method.access.0) | sensitive | hidden);
            if is_class_only {
                info.set_field(t, target, mirror);
                return Ok(());
            }
            let resolved = t.new_instance(class)?;
            resolved.set_field(t, holder, mirror);
            resolved.write(t, address, address_of(method));
            info.set_field(t, target, resolved);
            keep_version(t, resolved, method)
        }
    }
}

fn keep_version(t: &mut Thread, name: Handle, body: &Method) -> Result<()> {
    if body.version().is_later_version() {
        let offset = t.field_offset(name.class(t), "vm_version")?;
        name.set_field(t, offset, body.version().handle(t));
    }
    Ok(())
}

/// What [`describe`] has put in a `StackFrameInfo`.
pub fn activation_of(t: &mut Thread, info: Handle) -> Result<Activation> {
    let fields = FrameFields::get(t)?;
    let method: &'static Method = match fields.naming {
        Naming::Member(member) => t.non_null(info.get(t).reference(member).and_then(handles::target_method))?,
        Naming::Resolved { target, address, .. } => {
            let resolved = t.non_null(info.field(t, target))?;
            // SAFETY: `describe` wrote the address, and `vmholder` keeps the method loaded.
            unsafe { record_at(resolved.read(t, address)) }
        }
    };
    Ok(Activation { method, bci: (info.get(t).value(t, fields.bci).to_bits() as u16).into() })
}

builtins! {
    FRAME = "java/lang/StackFrameInfo";

    fn expandStackFrameInfo(t, this: Handle) {
        static FIELDS: OnceLock<[FieldOffset; 2]> = OnceLock::new();
        let (method, class) = (activation_of(t, this)?.method, this.class(t));
        let fields = once(&FIELDS, || Ok([t.field_offset(class, "name")?, t.field_offset(class, "type")?]))?;
        for (&offset, text) in fields.iter().zip([method.name(), method.descriptor()]) {
            if this.field(t, offset).is_none() {
                let text = t.intern_mutf8(&text)?;
                this.set_field(t, offset, text);
            }
        }
        Ok(())
    }
}
