//! `FollowReferences` and `IterateThroughHeap`. The agent's callbacks run in the pause, on the thread that has asked.

use super::contents::{Part, Primitive, Reader};
use super::tags::Tags;
use super::traversal::{self, Follower, Origin, RootKind};
use crate::arguments::{Argument, Object};
use crate::error::{Error, Result};
use crate::ids::{MethodId, method_id};
use rjava_runtime::object::strings;
use rjava_runtime::threads::ThreadObject;
use rjava_runtime::{Class, Handle, Obj, Thread};
use std::ops::ControlFlow::{self, Break, Continue};
use std::ptr::{from_ref, null, null_mut};

const SKIP_TAGGED: i32 = 0x4;
const SKIP_UNTAGGED: i32 = 0x8;
const SKIP_CLASS_TAGGED: i32 = 0x10;
const SKIP_CLASS_UNTAGGED: i32 = 0x20;
const VISIT_OBJECTS: i32 = 0x100;
const VISIT_ABORT: i32 = 0x8000;
/// A root's `jvmtiHeapReferenceKind` is this more than its `jvmtiHeapRootKind`.
const ROOT_KINDS: i32 = 20;

/// The start of a `jvmtiHeapCallbacks`. The agent vouches for each by passing it.
#[repr(C)]
#[derive(Clone, Copy)]
struct Callbacks {
    object: Option<extern "C" fn(i64, i64, *mut i64, i32, usize) -> i32>,
    reference: Option<ReferenceCallback>,
    field: Option<FieldCallback>,
    elements: Option<ElementsCallback>,
    characters: Option<CharactersCallback>,
}

type ReferenceCallback = extern "C" fn(i32, *const Info, i64, i64, i64, *mut i64, *mut i64, i32, usize) -> i32;
type FieldCallback = extern "C" fn(i32, *const Info, i64, *mut i64, u64, i32, usize) -> i32;
type ElementsCallback = extern "C" fn(i64, i64, *mut i64, i32, i32, *const u8, usize) -> i32;
type CharactersCallback = extern "C" fn(i64, i64, *mut i64, *const u16, i32, usize) -> i32;

/// A `jvmtiHeapReferenceInfo`, as its member for a stack's local. Every other member is a prefix of that.
#[repr(C)]
struct Info {
    /// For an object's reference, the index.
    thread_tag: i64,
    thread_id: i64,
    depth: u32,
    method: MethodId,
    location: i64,
    slot: u32,
    reserved: [i64; 2],
}

functions! {
    fn FollowReferences(
        env, t; filter: i32, class: Object, start: Option<Handle>, callbacks: *const Callbacks, user_data: usize,
    ) {
        // SAFETY: the agent passes what the function's contract says.
        let (class, callbacks) = unsafe { read_arguments(t, class, callbacks) }?;
        let world = t.stop_the_world("HeapIterateOperation");
        let mut walk = Walk { t, tags: &env.tags, filter, class, callbacks, user_data };
        traversal::follow(t, &world, start.map(|start| start.get(t)), &mut walk);
        Ok(())
    }

    fn IterateThroughHeap(env, t; filter: i32, class: Object, callbacks: *const Callbacks, user_data: usize) {
        // SAFETY: the agent passes what the function's contract says.
        let (class, callbacks) = unsafe { read_arguments(t, class, callbacks) }?;
        let world = t.stop_the_world("HeapWalkOperation");
        let (walk, mut reader) = (Walk { t, tags: &env.tags, filter, class, callbacks, user_data }, Reader::default());
        traversal::each_object(t, &world, |object| walk.object(&mut reader, object));
        Ok(())
    }
}

/// # Safety
/// `class` is a `jobject`, and `callbacks` is null or valid.
unsafe fn read_arguments(
    t: &Thread,
    class: Object,
    callbacks: *const Callbacks,
) -> Result<(Option<&'static Class>, Callbacks)> {
    // SAFETY: by the caller's word.
    unsafe {
        let callbacks = *callbacks.as_ref().ok_or(Error::NullPointer)?;
        let class = if class.is_null() { None } else { Some(<&Class>::from_c(t, class)?) };
        Ok((class, callbacks))
    }
}

struct Walk<'t> {
    t: &'t Thread,
    tags: &'t Tags,
    filter: i32,
    class: Option<&'static Class>,
    callbacks: Callbacks,
    user_data: usize,
}

impl<'t> Walk<'t> {
    /// The tag of its class, unless the filters leave it out.
    fn admit(&self, object: Obj<'t>) -> Option<i64> {
        if self.class.is_some_and(|class| class != object.class()) {
            return None;
        }
        let is_skipped = |tag, if_tagged, otherwise| self.filter & if tag != 0 { if_tagged } else { otherwise } != 0;
        if self.filter & (SKIP_TAGGED | SKIP_UNTAGGED) != 0
            && is_skipped(self.tags.get(object), SKIP_TAGGED, SKIP_UNTAGGED)
        {
            return None;
        }
        Some(self.tags.of_class(self.t, object)).filter(|&tag| !is_skipped(tag, SKIP_CLASS_TAGGED, SKIP_CLASS_UNTAGGED))
    }

    fn object(&self, reader: &mut Reader, object: Obj<'t>) -> ControlFlow<()> {
        let Some(class_tag) = self.admit(object) else { return Continue(()) };
        let Callbacks { field, elements, characters, .. } = self.callbacks;
        if let Some(callback) = self.callbacks.object {
            let (size, length) = (object.size() as i64, length_of(object));
            go_on(self.tags.change(object, |tag| callback(class_tag, size, tag, length, self.user_data)))?;
        }
        if field.is_none() && elements.is_none() && characters.is_none() {
            return Continue(());
        }
        reader.visit(self.t, object, &mut |part| match part {
            Part::Primitive(value) => self.report_primitive(object, value, || Some(class_tag)),
            Part::Reference(..) => Continue(()),
        })
    }

    fn report_primitive(&self, holder: Obj<'t>, value: Primitive, admit: impl Fn() -> Option<i64>) -> ControlFlow<()> {
        let (size, data) = (holder.size() as i64, self.user_data);
        let report = |call: &dyn Fn(i64, *mut i64) -> i32| match admit() {
            Some(class_tag) => go_on(self.tags.change(holder, |tag| call(class_tag, tag))),
            None => Continue(()),
        };
        match (value, self.callbacks) {
            (Primitive::Field { link, kind, bits }, Callbacks { field: Some(callback), .. }) => {
                let (code, index) = link.code();
                let info = Info::of_index(index.unwrap_or_default());
                report(&|class_tag, tag| callback(code, &info, class_tag, tag, bits, kind.letter().into(), data))
            }
            (Primitive::Elements(kind), Callbacks { elements: Some(callback), .. }) => report(&|class_tag, tag| {
                callback(class_tag, size, tag, length_of(holder), kind.letter().into(), holder.data(), data)
            }),
            (Primitive::Characters, Callbacks { characters: Some(callback), .. }) => report(&|class_tag, tag| {
                let units: Vec<u16> = strings::units(holder).chain([0]).collect();
                callback(class_tag, size, tag, units.as_ptr(), units.len() as i32 - 1, data)
            }),
            _ => Continue(()),
        }
    }

    /// Its `jvmtiHeapReferenceKind`, and the details.
    fn describe(&self, origin: Origin<'t>) -> (i32, Option<Info>) {
        match origin {
            Origin::Root(kind) => (ROOT_KINDS + kind as i32, None),
            Origin::Object(_, link) => (link.code().0, link.code().1.map(Info::of_index)),
            Origin::Stack { thread, at, slot } => {
                let info = Info {
                    thread_tag: thread.map_or(0, |thread| self.tags.get(thread)),
                    thread_id: thread.map_or(0, |thread| ThreadObject(thread).id()),
                    depth: at.map_or(0, |at| at.depth),
                    method: at.map_or(null(), |at| method_id(at.activation.method)),
                    location: at.map_or(0, |at| at.activation.bci.into()),
                    slot: slot.unwrap_or_default(),
                    reserved: [0; 2],
                };
                let kind = if slot.is_some() { RootKind::StackLocal } else { RootKind::JniLocal };
                (ROOT_KINDS + kind as i32, Some(info))
            }
        }
    }
}

impl<'t> Follower<'t> for Walk<'t> {
    fn reference(&mut self, origin: Origin<'t>, target: Obj<'t>) -> ControlFlow<(), bool> {
        let Some(callback) = self.callbacks.reference else { return Continue(true) };
        let Some(class_tag) = self.admit(target) else { return Continue(true) };
        let (kind, info) = self.describe(origin);
        let (info, size, length) = (info.as_ref().map_or(null(), from_ref), target.size() as i64, length_of(target));
        let answer = self.tags.change(target, |tag| {
            let call = |referrer_class_tag, referrer_tag| {
                callback(kind, info, class_tag, referrer_class_tag, size, tag, referrer_tag, length, self.user_data)
            };
            match origin {
                Origin::Object(referrer, _) if referrer == target => call(class_tag, tag),
                Origin::Object(referrer, _) => {
                    self.tags.change(referrer, |its_tag| call(self.tags.of_class(self.t, referrer), its_tag))
                }
                _ => call(0, null_mut()),
            }
        });
        go_on(answer)?;
        Continue(answer & VISIT_OBJECTS != 0)
    }

    fn primitive(&mut self, holder: Obj<'t>, value: Primitive) -> ControlFlow<()> {
        self.report_primitive(holder, value, || self.admit(holder))
    }
}

impl Info {
    fn of_index(index: u32) -> Info {
        Info {
            thread_tag: index.into(),
            thread_id: 0,
            depth: 0,
            method: null(),
            location: 0,
            slot: 0,
            reserved: [0; 2],
        }
    }
}

fn go_on(answer: i32) -> ControlFlow<()> {
    if answer & VISIT_ABORT != 0 { Break(()) } else { Continue(()) }
}

fn length_of(object: Obj<'_>) -> i32 {
    if object.class().is_array() { object.length() as i32 } else { -1 }
}
