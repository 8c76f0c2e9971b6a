//! Watched fields. Only the methods that name such a field are interpreted, whichever class they look for it in.

use crate::events::{self, Event, Kind};
use crate::execution::code;
use crate::meta::{ClassState, domains};
use crate::{Class, Field, Handle, Method, Thread, Value};
use rjava_classfile::bytecode::{Instruction, instructions};
use rjava_classfile::{Constant, MemberRef};
use rjava_locks::{Mutex, rank};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Access,
    Modification,
}

static WATCHED: Mutex<rank::Leaf, Vec<(&'static Field, Usage)>> = Mutex::new(Vec::new());

/// Begins or ends a watch. Returns false if it is so already.
pub fn change(t: &mut Thread, field: &'static Field, usage: Usage, is_set: bool) -> bool {
    let mut has_changed = false;
    code::discard(t, &|body| is_set && body.must_be_interpreted(), &mut |_, _| {
        has_changed = is_watched(field, usage) != is_set;
        if !has_changed {
            return;
        }
        WATCHED.lock().retain(|it| !(std::ptr::eq(it.0, field) && it.1 == usage));
        WATCHED.lock().extend(is_set.then_some((field, usage)));
        let all: Vec<_> = domains().iter().flat_map(|domain| domain.classes_and_versions()).collect();
        let linked = all.into_iter().filter(|version| version.real().state() != ClassState::Loaded);
        linked.filter(|version| may_name(version, field)).flat_map(|it| it.methods).for_each(super::choose_tier);
    });
    has_changed
}

/// A class, or a later version, is about to become able to run. No safepoint comes before that.
pub(crate) fn note_linked(version: &'static Class) {
    if super::is_enabled() && WATCHED.lock().iter().any(|(field, _)| may_name(version, field)) {
        version.methods.iter().for_each(super::choose_tier);
    }
}

/// The world is stopped, and the dead domains are about to be freed.
pub(crate) fn forget_dead() {
    WATCHED.lock().retain(|(field, _)| !field.class().domain.is_dead());
}

/// For the JNI and the interpreter, before they read a field or, with a value, write it. A static one has no holder.
#[inline]
pub fn announce(t: &mut Thread, holder: Option<Handle>, field: &'static Field, value: Option<Value>) {
    if is_wanted(if value.is_some() { Usage::Modification } else { Usage::Access }, field) {
        post(t, holder, field, value);
    }
}

#[inline]
pub fn is_wanted(usage: Usage, field: &Field) -> bool {
    let kind = if usage == Usage::Access { Kind::FieldAccess } else { Kind::FieldModification };
    events::is_wanted(kind) && is_watched(field, usage)
}

#[cold]
fn post(t: &mut Thread, holder: Option<Handle>, field: &'static Field, value: Option<Value>) {
    let Some(at) = t.current_activations().next() else { return };
    match value {
        Some(value) => events::post(t, Event::FieldModification { at, holder, field, value }),
        None => events::post(t, Event::FieldAccess { at, holder, field }),
    }
}

#[cold]
fn is_watched(field: &Field, usage: Usage) -> bool {
    WATCHED.lock().iter().any(|it| std::ptr::eq(it.0, field) && it.1 == usage)
}

/// Whether the body has an instruction that may use a field in the way that is watched.
pub(super) fn concern(body: &Method) -> bool {
    let watched = WATCHED.lock();
    let Some(code) = body.code().filter(|_| !watched.is_empty()) else { return false };
    instructions(code.bytes).any(|(_, instruction)| {
        let (index, usage) = match instruction {
            Instruction::GetField(index) | Instruction::GetStatic(index) => (index, Usage::Access),
            Instruction::PutField(index) | Instruction::PutStatic(index) => (index, Usage::Modification),
            _ => return false,
        };
        watched.iter().any(|it| it.1 == usage && names(body.version().pool.member(index), it.0))
    })
}

fn may_name(version: &Class, field: &Field) -> bool {
    let is_field = |&index: &u16| matches!(version.pool.get(index), Some(Constant::Field { .. }));
    (1..version.pool.len() as u16).filter(is_field).any(|index| names(version.pool.member(index), field))
}

fn names(member: MemberRef<'_>, field: &Field) -> bool {
    member.name == field.name && member.descriptor == field.descriptor
}
