//! The four heap walks of JVMTI 1.0.

use super::contents::Link;
use super::tags::Tags;
use super::traversal::{self, Follower, Origin, RootKind};
use crate::arguments::Plain;
use crate::error::{Error, Result, require};
use crate::ids::{MethodId, method_id};
use rjava_runtime::{Class, Handle, Obj, Thread};
use std::ops::ControlFlow::{self, Break, Continue};

/// The bits of a `jvmtiHeapObjectFilter`.
const TAGGED: i32 = 1;
const UNTAGGED: i32 = 2;
/// Of `jvmtiIterationControl`.
const ABORT: i32 = 0;
const CONTINUE: i32 = 1;

// The agent vouches for each by passing it.
type ObjectCallback = extern "C" fn(i64, i64, *mut i64, usize) -> i32;
type RootCallback = extern "C" fn(i32, i64, i64, *mut i64, usize) -> i32;
type StackCallback = extern "C" fn(i32, i64, i64, *mut i64, i64, u32, MethodId, i32, usize) -> i32;
type ReferenceCallback = extern "C" fn(i32, i64, i64, *mut i64, i64, i32, usize) -> i32;

/// One that may be null.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct Callback<F>(Option<F>);

impl<F: Copy> Plain for Callback<F> {
    type Raw = Callback<F>;

    unsafe fn from_c(raw: Callback<F>) -> Result<Self> {
        Ok(raw)
    }
}

functions! {
    fn IterateOverHeap(env, t; filter: i32, callback: Callback<ObjectCallback>, user_data: usize) {
        iterate(t, &env.tags, None, filter, callback, user_data)
    }

    fn IterateOverInstancesOfClass(
        env, t; class: &'static Class, filter: i32, callback: Callback<ObjectCallback>, user_data: usize,
    ) {
        iterate(t, &env.tags, Some(class), filter, callback, user_data)
    }

    fn IterateOverReachableObjects(
        env, t; on_root: Callback<RootCallback>, on_stack: Callback<StackCallback>,
        on_reference: Callback<ReferenceCallback>, user_data: usize,
    ) {
        let world = t.stop_the_world("HeapWalkOperation");
        let (on_root, on_stack, on_reference) = (on_root.0, on_stack.0, on_reference.0);
        traversal::follow(t, &world, None, &mut Walk { t, tags: &env.tags, on_root, on_stack, on_reference, user_data });
        Ok(())
    }

    fn IterateOverObjectsReachableFromObject(
        env, t; start: Handle, on_reference: Callback<ReferenceCallback>, user_data: usize,
    ) {
        let on_reference = Some(on_reference.0.ok_or(Error::NullPointer)?);
        let world = t.stop_the_world("HeapWalkOperation");
        let mut walk = Walk { t, tags: &env.tags, on_root: None, on_stack: None, on_reference, user_data };
        traversal::follow(t, &world, Some(start.get(t)), &mut walk);
        Ok(())
    }
}

fn iterate(
    t: &mut Thread,
    tags: &Tags,
    class: Option<&'static Class>,
    filter: i32,
    callback: Callback<ObjectCallback>,
    user_data: usize,
) -> Result {
    let callback = callback.0.ok_or(Error::NullPointer)?;
    require((TAGGED..=TAGGED | UNTAGGED).contains(&filter), Error::IllegalArgument)?;
    let world = t.stop_the_world("HeapIterateOperation");
    traversal::each_object(t, &world, |object| {
        let passes_filter = || filter & if tags.get(object) != 0 { TAGGED } else { UNTAGGED } != 0;
        if class.is_some_and(|class| !object.is_instance_of(class)) || !passes_filter() {
            return Continue(());
        }
        let answer =
            tags.change(object, |tag| callback(tags.of_class(t, object), object.size() as i64, tag, user_data));
        if answer == ABORT { Break(()) } else { Continue(()) }
    });
    Ok(())
}

struct Walk<'t> {
    t: &'t Thread,
    tags: &'t Tags,
    on_root: Option<RootCallback>,
    on_stack: Option<StackCallback>,
    on_reference: Option<ReferenceCallback>,
    user_data: usize,
}

impl<'t> Follower<'t> for Walk<'t> {
    fn reference(&mut self, origin: Origin<'t>, target: Obj<'t>) -> ControlFlow<(), bool> {
        let (class_tag, size, data) = (self.tags.of_class(self.t, target), target.size() as i64, self.user_data);
        let number = |index: Option<u32>| index.map_or(-1, |index| index as i32);
        let answer = self.tags.change(target, |tag| match origin {
            Origin::Root(kind) => Some(self.on_root?(kind as i32, class_tag, size, tag, data)),
            Origin::Stack { thread, at, slot } => {
                let kind = if slot.is_some() { RootKind::StackLocal } else { RootKind::JniLocal };
                let thread_tag = thread.map_or(0, |thread| self.tags.get(thread));
                let (depth, method) =
                    at.map_or((0, std::ptr::null()), |at| (at.depth, method_id(at.activation.method)));
                Some(self.on_stack?(kind as i32, class_tag, size, tag, thread_tag, depth, method, number(slot), data))
            }
            Origin::Object(referrer, link) => {
                // This version has no kind for a superclass.
                let (kind, index) = if let Link::Superclass = link { Link::Class } else { link }.code();
                Some(self.on_reference?(kind, class_tag, size, tag, self.tags.get(referrer), number(index), data))
            }
        });
        match answer.unwrap_or(CONTINUE) {
            ABORT => Break(()),
            answer => Continue(answer == CONTINUE && self.on_reference.is_some()),
        }
    }
}
