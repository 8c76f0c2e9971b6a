//! Putting versions in place, with the world stopped. Nothing here can fail.

use super::checks::has_same_modifiers;
use super::history::{self, History};
use crate::debugger::{breakpoints, watchpoints};
use crate::execution::code;
use crate::meta::versions::{Forwarder, Standing};
use crate::threads::World;
use crate::{Class, Method, Thread, known, linking, loading, vm};
use rjava_classfile::bytecode::op;
use rjava_classfile::equivalence::Comparison;
use rustc_hash::FxHashSet;
use std::borrow::Cow;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct Replacement {
    pub version: &'static Class,
    pub base: Option<Cow<'static, [u8]>>,
}

pub(super) fn install(t: &mut Thread, mut replacements: Vec<Replacement>, forwarder: Forwarder) {
    let classes: FxHashSet<&Class> = replacements.iter().map(|it| it.version.real()).collect();
    let affects_all_code = Cell::new(false);
    let mut change = |t: &mut Thread, _: &World| {
        for Replacement { version, base } in replacements.drain(..) {
            history::with(version, |history| {
                history.versions.iter().copied().chain([version.real()]).for_each(breakpoints::clear_all);
                watchpoints::note_linked(version);
                replace_methods(t, history, version, forwarder);
                make_current(t, history, version);
                let first = history.retransformation_base.take().filter(|_| vm().contract().agents.keeps_first_base);
                history.retransformation_base = first.or(base);
            });
            if version.forfeit_trust_in_finals() | gain_finalizer(version) {
                affects_all_code.set(true);
            }
            if let Some(compiler) = vm().hooks.compiler {
                compiler.class_linked(t, version);
            }
        }
    };
    let is_affected =
        |body: &'static Method| affects_all_code.get() || body.is_replaced() && classes.contains(body.class());
    code::discard(t, &is_affected, &mut change);
}

fn make_current(t: &Thread, history: &mut History, version: &'static Class) {
    let class = version.real();
    let root = history.root.get_or_insert_with(|| class.domain.new_far_root(None));
    class.domain.set_root(root, Some(version.mirror(t)));
    history.versions.push(version);
    class.successor.set(Some(version));
}

fn replace_methods(t: &Thread, history: &mut History, version: &'static Class, forwarder: Forwarder) {
    let (class, previous) = (version.real(), version.current());
    let (mut with_previous, mut with_first) = (comparison(previous, version), comparison(class, version));
    for body in version.methods {
        let Some(identity) = identity_for(history, body) else {
            history.added.push(body);
            class.domain.keep_alive(t, version);
            continue;
        };
        let old = identity.current();
        let is_equivalent = !identity.is_deleted() && are_equivalent(&mut with_previous, old, body);
        if !is_equivalent {
            make_obsolete(history, identity);
        }
        if class.loader.is_boot() {
            let mut is_as_first = || identity.version() == class && are_equivalent(&mut with_first, identity, body);
            let is_altered = if is_equivalent { old.is_altered() } else { identity.is_altered() || !is_as_first() };
            if is_altered {
                alter(body);
            }
        }
        body.declare(identity);
        if identity.is_replaced() || identity.code().is_some() || body.code().is_some() {
            old.retire(forwarder);
            identity.retire(forwarder);
        }
    }
    for old in previous.methods {
        if version.own_method_like(old).is_none_or(|new| new.identity() != old.identity()) {
            delete(history, old.identity(), forwarder);
        }
    }
}

/// A method that was deleted gets its identity back.
fn identity_for(history: &History, body: &Method) -> Option<&'static Method> {
    let mut candidates = body.class().own_method_like(body).into_iter().chain(history.added.iter().copied());
    candidates.find(|it| it.is_named_like(body) && has_same_modifiers(it.access, body.access))
}

fn make_obsolete(history: &History, identity: &'static Method) {
    history.equivalent_bodies(identity).for_each(|body| body.add_standing(Standing::Obsolete));
}

/// Old frames and method handles can still call it, and then reach its tombstone.
fn delete(history: &History, identity: &'static Method, forwarder: Forwarder) {
    make_obsolete(history, identity);
    let old = identity.current();
    let tombstone = identity.class().domain.store(identity.as_tombstone());
    tombstone.add_standing(Standing::Tombstone);
    tombstone.add_standing(Standing::Altered);
    tombstone.declare(identity);
    old.retire(forwarder);
    identity.retire(forwarder);
}

/// Notes that a body of the library's is not what the VM knows.
pub(super) fn alter(body: &Method) {
    body.add_standing(Standing::Altered);
    linking::note_altered(body.class());
    loading::note_altered(body);
}

fn comparison(first: &Class, second: &Class) -> Comparison<'static> {
    let [first, second] = [first, second].map(|class| class.attributes().expect("a class with a class file"));
    Comparison::new(first, second)
}

/// Goes by the class files, in which no subroutine is inlined and no breakpoint set.
fn are_equivalent(comparison: &mut Comparison<'_>, first: &Method, second: &Method) -> bool {
    let [first, second] = [first, second].map(|method| method.attributes().code().map_or(&[][..], |code| code.bytes));
    comparison.is_equivalent(first, second)
}

/// Whether an empty `finalize` has got something to do, so that new instances need it. `Object`'s does not count: an
/// agent that instruments every method would make finalization itself finalizable.
fn gain_finalizer(version: &'static Class) -> bool {
    let class = version.real();
    let Some(finalize) = version.own_method(b"finalize", b"()V").filter(|it| !it.access.is_static()) else {
        return false;
    };
    let is_empty = finalize.attributes().code().is_some_and(|code| code.bytes == [op::RETURN]);
    if is_empty || class.has_finalizer() || class == known().object.class || vm().options.skips_finalizers {
        return false;
    }
    let heirs = super::all_classes().filter(|it| it.is_subtype_of(class));
    for heir in heirs.filter(|it| it.find_method(b"finalize", b"()V") == Some(finalize.identity())) {
        heir.has_finalizer.store(true, Relaxed);
    }
    true
}
